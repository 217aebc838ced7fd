"""`read_boxes`: from a labelling tool's folder to batches for `fit`."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_spatial.common import ImageSize, check_choice, check_count, check_image_size
from keras_spatial.datasets.boxes.annotations import Annotated, Collection, Folder, split_in
from keras_spatial.datasets.boxes.batches import Batching, BoxBatches
from keras_spatial.datasets.boxes.checking import Example, Notes, check_all
from keras_spatial.datasets.boxes.coco import read_coco
from keras_spatial.datasets.boxes.splits import find_splits
from keras_spatial.datasets.boxes.voc import read_voc
from keras_spatial.datasets.boxes.yolo import read_yolo
from keras_spatial.datasets.files import Progress, visible_files
from keras_spatial.datasets.images import SUFFIXES
from keras_spatial.files import PathLike

_FORMATS = {"voc": read_voc, "coco": read_coco, "yolo": read_yolo}
_FILE_FORMATS = {".json": "coco", ".yaml": "yolo", ".yml": "yolo"}
_SMALL_BOX_SIDE = 16  # what the default size makes of the smallest twentieth of the boxes
_SIDE_RANGE = (128, 640)


def read_boxes(
    path: PathLike,
    image_size: ImageSize | None = None,
    *,
    split: str | None = None,
    batch_size: int = 8,
    shuffle: bool = True,
    flip: bool | str = False,
    scale: Sequence[float] | None = None,
    seed: int = 0,
    format: str | None = None,
    progress: Progress = iter,
) -> BoxBatches:
    """Read Pascal VOC, COCO JSON or YOLO annotations with their pictures.

    Everything is checked now. What cannot be mended is an error that names the file. What was
    mended or left out is a warning, and stays in `.notes`.

    Args:
        path: The folder that holds pictures and annotations, or a COCO JSON or YOLO YAML in it.
        image_size: One number or `(height, width)`, into which each picture is fitted. Defaults to
            the smallest size in the pictures' usual shape at which small boxes stay 16 pixels wide.
        split: `"train"`, `"val"`, `"trainval"`, `"test"` or `"all"`. Defaults to `"train"` if the
            data has such a split, and else to all but a test split.
        batch_size: Pictures per batch. The last batch may be shorter.
        shuffle: Whether each epoch has a new order. If False it is that of `.files`.
        flip: True mirrors half of the pictures. `"both"` also turns half upside down.
        scale: `(least, most)`, such as `(0.8, 1.25)`: zooms each picture and moves it at random.
        seed: Of the order and the augmentation.
        format: `"voc"`, `"coco"` or `"yolo"`, for a folder that has more than one.
        progress: Wraps the loop over the files, as `rich.progress.track` or `tqdm` would.
    """
    if flip not in (False, True, "both"):
        raise ValueError(f"`flip` must be True, False or 'both'. Received: flip={flip!r}")
    if scale is not None and (np.shape(scale) != (2,) or not 0.1 <= scale[0] <= scale[1] <= 10):
        raise ValueError(f"`scale` must be (least, most), within 0.1-10. Received: scale={scale}")
    size = None if image_size is None else check_image_size(image_size)
    batch_size, seed = check_count("batch_size", batch_size), check_count("seed", seed, 0)

    data = BoxSet(path, format)
    examples = data.examples(split, progress)
    for note in data.notes.lines():
        warnings.warn(note, stacklevel=2)
    zoom = None if scale is None else (scale[0], scale[1])
    how = Batching(size or suitable_size(examples), batch_size, shuffle, flip, zoom, seed)
    return BoxBatches(examples, data.labels, how, data.notes.lines())


class BoxSet:
    """A data set's annotations, parsed.

    Attributes:
        labels: The classes of all its splits.
        splits: The pictures of each split that it defines.
        notes: What was mended or left out so far.
    """

    def __init__(self, path: PathLike, format: str | None = None) -> None:
        given = Path(path).expanduser().absolute()
        folder = _open_folder(given)
        format = format or (_FILE_FORMATS[given.suffix.lower()] if given.is_file() else None)
        pictures, declared = _read_format(folder, format)
        self.root, self.notes = folder.root, Notes()
        self.pictures = _each_once(pictures)
        found = {box.name for item in pictures for box in item.boxes}
        if not found:
            raise ValueError(f"The annotations in {path} have no boxes.")
        self.labels = list(dict.fromkeys([*declared, *sorted(found)]))
        self.splits = find_splits(folder, pictures)

        spellings = Counter(map(str.casefold, self.labels))
        alike = [name for name in self.labels if spellings[name.casefold()] > 1]
        self.notes.add("Classes that differ only in letter case, kept apart", alike)
        bare = (item.picture for item in pictures if item.source == item.picture)
        self.notes.add("Pictures with no label file, kept as background", bare)
        train, unseen = (
            set().union(*(self.splits.get(name, ()) for name in names))
            for names in (["train"], ["val", "test"])
        )
        self.notes.add("Training pictures that are also in val or test", sorted(train & unseen))
        files = sorted({item.source for item in pictures if item.source.suffix == ".json"})
        if len(files) > 1 and not self.splits:
            self.notes.add("JSON files that name no split, read as one", files)
        if given.is_dir():
            unused = (file for file in folder.pictures if file not in self.pictures)
            self.notes.add("Pictures that no annotation names, left out", unused)

    def has_boxes(self, split: str) -> bool:
        return any(
            x in self.pictures and self.pictures[x].boxes for x in self.splits.get(split, ())
        )

    def examples(self, split: str | None, progress: Progress = iter) -> list[Example]:
        """Check and return a split's pictures, sorted."""
        everything = set(self.pictures)
        splits = {**self.splits, "all": everything}
        if "train" in splits and "val" in splits:
            splits.setdefault("trainval", splits["train"] | splits["val"])
        name = (
            (split_in(split) or split)
            if split
            else min({"train", "trainval"} & {*splits}, default="")
        )
        if name and name not in splits:
            raise ValueError(f"{self.root} has the splits {sorted(splits)}. Received: {split!r}")
        if name in ("train", "trainval"):
            in_none = everything.difference(*self.splits.values())
            self.notes.add("Pictures in no split, left out", sorted(in_none))
        chosen = splits[name] if name else (everything - splits.get("test", set()) or everything)
        files = sorted(chosen & everything)
        if not files:
            raise ValueError(f"In {self.root}, no picture of the split '{name}' is annotated.")
        return check_all([self.pictures[file] for file in files], self.notes, progress)


def suitable_size(examples: list[Example]) -> tuple[int, int]:
    """Return the default `image_size`: no larger than the usual picture, in multiples of 16."""
    usual = np.median([example.size[::-1] for example in examples], axis=0)
    relative = np.concatenate(
        [np.sqrt(np.prod(x.boxes[:, 2:] - x.boxes[:, :2], axis=1)) / max(x.size) for x in examples]
    )
    needed = _SMALL_BOX_SIDE / np.quantile(relative, 0.05) if len(relative) else 0
    longest = min(np.clip(needed, *_SIDE_RANGE), usual.max())
    height, width = (16 * math.ceil(side * longest / usual.max() / 16) for side in usual)
    return height, width


def _open_folder(path: Path) -> Folder:
    if path.is_dir():
        return Folder(path, visible_files(path))
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if path.suffix.lower() not in _FILE_FORMATS:
        raise ValueError(
            f"{path} is not a folder, a COCO .json or a YOLO .yaml. Unpack any archive."
        )
    needed = (*SUFFIXES, *([] if path.suffix.lower() == ".json" else [".txt", ".names"]))
    for root in path.parents[:2]:  # the pictures are beside it, or beside its folder
        others = (x for x in visible_files(root) if x.suffix.lower() in needed)
        if (folder := Folder(root, [path, *others])).pictures:
            break
    return folder


def _read_format(folder: Folder, format: str | None) -> Collection:
    names = [check_choice("format", format, _FORMATS)] if format else _FORMATS
    found = {name: read for name in names if (read := _FORMATS[name](folder)).pictures}
    if len(found) > 1:
        sources = ", ".join(f"{name} ({read.pictures[0].source})" for name, read in found.items())
        raise ValueError(
            f"{folder.root} has more than one format: {sources}. Choose with `format=`, give the "
            "JSON or YAML file as the path, or move the others away."
        )
    if not found:
        raise ValueError(
            f"{folder.root} has {len(folder.pictures)} pictures and no annotations for them. "
            "Expected Pascal VOC or YOLO (an .xml or a .txt with each picture's name), or a COCO "
            ".json with `images`, `annotations` and `categories`."
        )
    return next(iter(found.values()))


def _each_once(pictures: list[Annotated]) -> dict[Path, Annotated]:
    """A picture may be in two files, such as train.json and trainval.json, if they agree."""
    by_file: dict[Path, Annotated] = {}
    for item in pictures:
        first = by_file.setdefault(item.picture, item)
        if sorted(first.boxes) != sorted(item.boxes):
            raise ValueError(
                f"{first.source} and {item.source} give different boxes for {item.picture}. "
                "Remove one, or give the one to use as the path."
            )
    return by_file
