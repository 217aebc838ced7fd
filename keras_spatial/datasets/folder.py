"""A data set's files, and how to find the image that an annotation or a list means."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from keras_spatial.datasets.class_names import key
from keras_spatial.datasets.images import SUFFIXES
from keras_spatial.datasets.notes import Notes
from keras_spatial.datasets.splits import Names, locate, split_word

_HOMES = {"images", "jpegimages"}  # where the formats keep their images


class Folder:
    """The visible files of a data set, whatever its subfolders are called."""

    def __init__(self, root: Path, files: Iterable[Path], notes: Notes) -> None:
        self.root, self.files, self.notes = root, list(files), notes
        self.images = self.ending_in(*SUFFIXES)
        self._suffixes = {image.suffix.lower() for image in self.images}
        locations = locate(map(self.folders, self.images))
        self._splits = {folder: location.split for folder, location in locations.items()}
        self._split_names = set(self._splits.values())
        self._folder_names = {key(name) for folder in locations for name in folder}

    def ending_in(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def folders(self, file: Path) -> Names:
        """Return the names of the folders that lead from the root to a file."""
        return file.parts[len(self.root.parts) : -1]

    def has_image_named(self, stem: str) -> bool:
        return key(stem) in self._index

    def find_image(self, name: str, source: Path, hints: Sequence[str] = ()) -> Path | None:
        """Return the image that `source` calls `name`, a path or a stem, or None.

        Of several with that stem, the one that shares most of `name`'s path, and then of
        `source`'s and of `hints`, is meant. A namesake does not stand in for a missing image.
        """
        *stated, last = re.split(r"[\\/]+", key(name))
        suffix = next(filter(last.endswith, (*SUFFIXES, ".")), "")  # a list may be cut off there
        if not (by_part := self._index.get(last.removesuffix(suffix)) or self._index.get(last)):
            return None
        context = [key(part) for part in (*self.folders(source), *hints) if part]
        found = by_part[""]
        for parts in ([*stated, last], context):
            for sharing in sorted((by_part[part] for part in parts if part in by_part), key=len):
                found = found & sharing or found

        is_elsewhere = stated and found.isdisjoint(by_part.get(stated[-1], ()))
        is_converted = suffix and found.isdisjoint(by_part.get(last, ()))
        if is_converted and (is_elsewhere or suffix in self._suffixes):
            return None
        if is_elsewhere and stated[-1] in self._folder_names:
            return None
        is_for_one = source.suffix.lower() in (".txt", ".xml") or source.stem == name
        own_name = [] if is_for_one else [source.stem]
        own_folders = (part for part in stated[-2:] if part in self._folder_names)
        split = split_word(*self.folders(source), *own_name, *own_folders)
        if split and split in self._split_names:
            found = {x for x in found if self._splits[self.folders(x)] in (split, None)}
        named = {*stated, *context}
        found = {x for x in found if x.parent == source.parent or not self._is_copy(x, named)}
        if len(found) > 1:
            first, second, *_ = sorted(found)
            raise ValueError(
                f"{source} may mean {first} or {second}. Give them different names, or keep each "
                "annotation in a folder with the name of its image's folder."
            )
        return next(iter(found), None)

    def need_image(self, name: str, source: Path, hints: Sequence[str] = ()) -> Path:
        if image := self.find_image(name, source, hints):
            return image
        raise ValueError(
            f"{source} names '{name}', and {self.root} has no such image. Add it, or give the "
            "folder that holds both the images and the annotations."
        )

    def image_of(self, source: Path, stated: str, hints: Sequence[str] = ()) -> Path:
        """Return the image of an annotation that is for one image, and calls it `stated`."""
        # Files are often renamed after labelling, so the annotation's own name comes first.
        hints = [*re.split(r"[\\/]+", stated), *hints]
        found = self.find_image(source.stem, source, hints)
        return found or self.need_image(stated.strip() or source.stem, source, hints)

    @functools.cached_property
    def derived(self) -> dict[Names, set[str]]:
        """The folders of masks or drawings, each with the names that set its path apart.

        They are those that mostly repeat the stems in the format's own folder of images.
        """
        stems: dict[Names, set[str]] = defaultdict(set)
        for image in self.images:
            stems[self.folders(image)].add(key(image.stem))
        homes = {folder for folder in stems if _HOMES & {*map(key, folder)}}
        at_home = {stem for folder in homes for stem in stems[folder]}
        home_names = {key(name) for folder in homes for name in folder}
        return {
            folder: {*map(key, folder)} - home_names
            for folder, own in stems.items()
            if folder not in homes and 2 * len(own & at_home) >= len(own)
        }

    def _is_copy(self, image: Path, named: set[str]) -> bool:
        marks = self.derived.get(self.folders(image))
        return marks is not None and marks.isdisjoint(named)

    @functools.cached_property
    def _index(self) -> dict[str, dict[str, set[Path]]]:
        """Images by stem, then by every other part of the path, and under "" all of that stem."""
        index: dict[str, dict[str, set[Path]]] = defaultdict(lambda: defaultdict(set))
        for image in self.images:
            by_part = index[key(image.stem)]
            for part in ("", *self.folders(image), image.name):
                by_part[key(part)].add(image)
        return index
