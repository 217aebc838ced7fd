"""Which images a folder of annotations has, and their splits and classes. Nothing is decoded."""

import os
from collections import Counter
from pathlib import Path

from keras_spatial.common import check_choice
from keras_spatial.datasets.boxes.annotations import Annotated, Collection
from keras_spatial.datasets.boxes.box_tables import read_csv
from keras_spatial.datasets.boxes.checking import Example, check_all
from keras_spatial.datasets.boxes.coco import read_coco
from keras_spatial.datasets.boxes.cvat import read_cvat
from keras_spatial.datasets.boxes.labelme import read_labelme
from keras_spatial.datasets.boxes.voc import read_voc
from keras_spatial.datasets.boxes.yolo import has_label_files, read_yolo
from keras_spatial.datasets.boxes.yolo_settings import SETTINGS_SUFFIXES
from keras_spatial.datasets.class_names import key
from keras_spatial.datasets.files import Progress, repeated_files, visible_files, visible_images
from keras_spatial.datasets.folder import Folder
from keras_spatial.datasets.notes import Notes
from keras_spatial.datasets.split_lists import listed_splits
from keras_spatial.datasets.splits import Splits, grouped, locate
from keras_spatial.files import PathLike

_FORMATS = {
    "voc": read_voc,
    "coco": read_coco,
    "yolo": read_yolo,
    "labelme": read_labelme,
    "cvat": read_cvat,
    "csv": read_csv,
}
_FILE_SUFFIXES = (".json", ".xml", ".csv", *SETTINGS_SUFFIXES)
_VOC_MASKS = {"segmentationclass", "segmentationobject"}


class BoxSet:
    """A data set's annotations, parsed. `read_boxes` describes the arguments.

    Attributes:
        labels: The classes of all its splits.
        splits: Its images by split.
        notes: What was mended or left out so far.
    """

    def __init__(self, path: PathLike, format: str | None = None) -> None:
        given, self.notes = Path(os.path.normpath(Path(path).expanduser().absolute())), Notes()
        folder = _open_folder(given, self.notes)
        read = _read_format(folder, format)
        used = read.folder or folder
        self.root, self._annotated = used.root, _each_once(read.images)
        found = {box.name for item in read.images for box in item.boxes}
        if not found:
            raise ValueError(f"The annotations in {path} have no boxes.")
        self.labels = list(dict.fromkeys([*read.labels, *sorted(found)]))
        splits = read.splits or listed_splits(used) or _splits_by_path(read.images, self.root)
        self.splits = Splits(self.root, sorted(self._annotated), splits, self.notes, repeated_files)

        spellings = Counter(map(key, self.labels))
        alike = [name for name in self.labels if spellings[key(name)] > 1]
        self.notes.add("Classes that differ only in letter case, kept apart", alike)
        bare = (item.image for item in read.images if item.source == item.image)
        self.notes.add("Images with no label file, kept as background", bare)
        files = sorted({item.source for item in read.images if item.group})
        if len(files) > 1 and not splits:
            self.notes.add("Annotation files that name no split, read as one", files)
        # One file of several speaks only for the folders that it uses.
        parents = {image.parent for image in self._annotated}
        near = (image for image in folder.images if given.is_dir() or image.parent in parents)
        unused = sorted({*near, *read.seen} - self._annotated.keys())
        self.notes.add(
            "Images that no annotation names, left out",
            (image for image in unused if key(image.parent.name) not in _VOC_MASKS),
        )

    def has_targets(self, split: str) -> bool:
        """Whether there is such a split, with boxes."""
        return any(self._annotated[image].boxes for image in self.splits.members(split))

    def files(self, split: str | None = None) -> list[Path]:
        """Return a split's images, sorted."""
        return self.splits.choose(split)

    def examples(self, split: str | None = None, progress: Progress = iter) -> list[Example]:
        """Decode and check a split's images, and return them with their boxes."""
        return check_all([self._annotated[x] for x in self.files(split)], self.notes, progress)


def _open_folder(path: Path, notes: Notes) -> Folder:
    if path.is_dir():
        return Folder(path, visible_files(path), notes)
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if path.suffix.lower() not in _FILE_SUFFIXES:
        raise ValueError(
            f"{path} is not a folder, or a file that ends in {', '.join(_FILE_SUFFIXES)}. Unpack "
            "any archive."
        )
    if path.suffix.lower() in SETTINGS_SUFFIXES:  # which say where the rest is
        return Folder(path.parent, [path], notes)
    for root in path.parents[:2]:  # the images are beside it, or beside its folder
        if images := list(visible_images(root)):
            break
    return Folder(root, [path, *images], notes)


def _read_format(folder: Folder, format: str | None) -> Collection:
    rounds = [
        ["voc", "coco", *["yolo"] * has_label_files(folder)],
        ["labelme", "cvat", "csv"],  # which often lie beside their conversion to one of those
        ["yolo"],  # whose settings may lead to files elsewhere
    ]
    for names in [[check_choice("format", format, _FORMATS)]] if format else rounds:
        found = {name: read for name in names if (read := _FORMATS[name](folder)).images}
        if len(found) > 1:
            sources = ", ".join(f"{name} ({read.images[0].source})" for name, read in found.items())
            raise ValueError(
                f"{folder.root} has more than one format: {sources}. Choose with `format=`, give "
                "one annotation file as the path, or move the others away."
            )
        if found:
            return next(iter(found.values()))
    raise ValueError(
        f"{folder.root} has {len(folder.images)} images and no annotations for them. "
        "Expected a file for each image (Pascal VOC's .xml, YOLO's .txt or labelme's .json), or "
        "one for all (COCO's .json, CVAT's .xml, or a .csv with the columns filename, class, "
        "xmin, ymin, xmax and ymax)."
    )


def _each_once(images: list[Annotated]) -> dict[Path, Annotated]:
    """An image may be in two files, such as train.json and trainval.json, if they agree."""
    by_file: dict[Path, Annotated] = {}
    for item in images:
        first = by_file.setdefault(item.image, item)
        if sorted(first.boxes) != sorted(item.boxes):
            raise ValueError(
                f"{first.source} and {item.source} give different boxes for {item.image}. "
                "Remove one, or give the one to use as the path."
            )
    return by_file


def _splits_by_path(images: list[Annotated], root: Path) -> dict[str, set[Path]]:
    """The annotation's path comes first: val.json may list images in a folder "train"."""
    start = len(root.parts)
    sources = [(*item.source.parts[start:-1], *filter(None, item.group)) for item in images]
    folders = [item.image.parts[start:-1] for item in images]
    labelled = (x for x, item in zip(sources, images, strict=True) if item.source != item.image)
    by_source, by_folder = (
        {path: x.split for path, x in locate(paths).items()} for paths in (labelled, folders)
    )
    return grouped(
        (by_source.get(source) or by_folder[folder], item.image)
        for source, folder, item in zip(sources, folders, images, strict=True)
    )
