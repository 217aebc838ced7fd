"""Which images a folder has, and their splits and classes. Nothing is decoded."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_spatial.datasets.class_names import key, normalised
from keras_spatial.datasets.files import image_folder_files, repeated_files, visible_images
from keras_spatial.datasets.folder import Folder
from keras_spatial.datasets.notes import Notes
from keras_spatial.datasets.split_lists import listed_splits
from keras_spatial.datasets.splits import Location, Names, Splits, grouped, locate, plain_split
from keras_spatial.files import PathLike

CLASSES_FILE = ".classes.json"
"""Names, in order, for class folders that are numbered: not every name suits a folder."""


class ImageSet:
    """A folder of images, whose subfolders are splits or classes.

    Args:
        path: The folder.
        images_only: Look for no classes.

    Attributes:
        labels: The classes of all its splits.
        splits: Its images by split.
        notes: What was left out so far.
    """

    def __init__(self, path: PathLike, images_only: bool = False) -> None:
        self.root, self.notes = Path(path).expanduser(), Notes()
        folder = Folder(self.root, image_folder_files(self.root), self.notes)
        paths = {image: folder.folders(image) for image in folder.images}
        locations = locate(paths.values(), may_be_classes=True)
        found = listed_splits(folder) or grouped((locations[paths[x]].split, x) for x in paths)
        self.splits = Splits(self.root, paths, found, self.notes, repeated_files)

        homes = {} if images_only else self._class_folders(list(paths.values()), locations)
        names, self.labels = self._class_names(homes, locations)
        index = {label: position for position, label in enumerate(self.labels)}
        self._classes = {image: index[names[x]] for image, x in paths.items() if x in names}
        self._note_odd_classes(homes)

    def has_targets(self, split: str) -> bool:
        """Whether there is such a split, with classes."""
        return not self._classes.keys().isdisjoint(self.splits.members(split))

    def files(self, split: str | None = None) -> list[Path]:
        """Return a split's images, sorted. If any has a class, all that are returned have one."""
        files = self.splits.choose(split)
        if not (labelled := [file for file in files if file in self._classes]):
            return files
        if strays := [file for file in files if file not in self._classes]:
            self.notes["Images in no class folder, left out"] = strays
        return labelled

    def classes(self, files: Sequence[Path]) -> np.ndarray | None:
        """Return the indices into `labels` of a split's `files`, or None if they have none."""
        if files[0] not in self._classes:
            return None
        return np.array([self._classes[file] for file in files], "int32")

    def _class_folders(
        self, paths: list[Names], locations: dict[Names, Location]
    ) -> dict[Names, Names]:
        """Return the class folder that each folder is, or is in. `paths` has one for each image."""
        depths = {
            folder: [depth for depth in range(len(folder)) if depth not in location.split_depths]
            for folder, location in locations.items()
        }
        # A folder that only wraps all the others, as an archive's does, is no class.
        while len({folder[own[0]] for folder, own in depths.items() if own}) == 1:
            inside = [len(depths[folder]) > 1 for folder in paths if depths[folder]]
            if 2 * sum(inside) <= len(inside):
                break
            depths = {folder: own[1:] for folder, own in depths.items()}
        homes = {folder: folder[: own[0] + 1] for folder, own in depths.items() if own}

        labelled = {locations[folder].split for folder in homes}
        inside = [folder in homes for folder in paths if locations[folder].split in labelled]
        if 2 * sum(inside) < len(inside):
            kind = "Subfolders that are not taken for classes, since most images are outside them"
            self.notes.add(kind, sorted({self.root.joinpath(*x) for x in homes.values()}))
            return {}
        return homes

    def _class_names(
        self, homes: dict[Names, Names], locations: dict[Names, Location]
    ) -> tuple[dict[Names, str], list[str]]:
        """Return each folder's class, and all classes in order."""
        if homes and (self.root / CLASSES_FILE).exists():
            labels = [*map(normalised, json.loads((self.root / CLASSES_FILE).read_bytes()))]
            return {folder: labels[int(home[-1])] for folder, home in homes.items()}, labels
        names = {folder: normalised(home[-1]) for folder, home in homes.items()}
        # Letter case counts only where it tells two classes of one split apart.
        spellings = defaultdict(set)
        for folder, name in names.items():
            spellings[key(name), locations[folder].split].add(name)
        apart = {name for alike in spellings.values() if len(alike) > 1 for name in alike}
        self.notes.add("Classes that differ only in letter case, kept apart", sorted(apart))
        training_last = sorted(names, key=lambda x: (locations[x].split in (None, "train"), x))
        usual = {key(names[folder]): names[folder] for folder in training_last}
        names = {folder: x if x in apart else usual[key(x)] for folder, x in names.items()}
        return names, sorted(set(names.values()))

    def _note_odd_classes(self, homes: dict[Names, Names]) -> None:
        used = {self.root.joinpath(*home) for home in homes.values()}
        empty = (
            folder
            for parent in sorted({folder.parent for folder in used})
            for folder in sorted(parent.iterdir())
            if folder.is_dir() and folder not in used and not folder.name.startswith((".", "__"))
            if not any(visible_images(folder))
        )
        self.notes.add("Class folders with no images", empty)
        # A train is a thing, so it is odd only if its images are in several folders.
        like_splits = (
            home[-1]
            for home, count in sorted(Counter(homes.values()).items())
            if (split := plain_split(home[-1])) and (split != "train" or count > 1)
        )
        self.notes.add("Folders named like a split, read as classes", like_splits)
        trained = {self._classes.get(file) for file in self.splits.members("train")}
        if trained and self.splits.names != ["all", "train"]:
            untrained = (x for index, x in enumerate(self.labels) if index not in trained)
            self.notes.add("Classes with no training images", untrained)
