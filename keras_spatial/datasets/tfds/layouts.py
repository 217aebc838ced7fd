"""TFDS's feature layouts, each written out in the form that one of this package's readers takes."""

import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import ExifTags, Image

from keras_spatial.datasets.arrays import MAX_BYTES
from keras_spatial.datasets.image_sets import CLASSES_FILE
from keras_spatial.datasets.images import SUFFIXES

Example: TypeAlias = dict[str, Any]


class Layout:
    """One kind of data set. This one is of images alone.

    Attributes:
        labels: The classes' names, in TFDS's order.
        entry: What a reader is given, within the folder.
    """

    labels: Sequence[str] = ()
    entry = "."

    def has_targets(self, example: Example) -> bool:
        """Many test splits have none."""
        return True

    def write(self, examples: Iterable[Example], folder: Path) -> None:
        for index, example in enumerate(examples):
            _write_image(example, folder, index)


class Classes(Layout):
    """As `mnist`, `cifar10` and `imagenette`."""

    def __init__(self, features: Any) -> None:
        self.labels = features["label"].names

    def has_targets(self, example: Example) -> bool:
        return example["label"] >= 0

    def write(self, examples: Iterable[Example], folder: Path) -> None:
        (folder / CLASSES_FILE).write_text(json.dumps(self.labels), encoding="utf-8")
        for index, example in enumerate(examples):
            subfolder = str(example["label"]) if self.has_targets(example) else "."
            _write_image(example, folder / subfolder, index)


class Boxes(Layout):
    """As `voc` and `coco`, whose boxes are `(y1, x1, y2, x2)` in fractions of the sides."""

    def __init__(self, features: Any) -> None:
        self.labels = features["objects"]["label"].names

    def has_targets(self, example: Example) -> bool:
        return len(example["objects"]["label"]) > 0

    def write(self, examples: Iterable[Example], folder: Path) -> None:
        images, annotations = [], []
        for index, example in enumerate(examples):
            name, size = _write_image(example, folder, index)
            images.append({"id": index, "file_name": name})
            objects = example["objects"]
            corners = objects["bbox"].reshape(-1, 2, 2)[..., ::-1] * size
            crowds, difficult = (
                objects.get(flag, np.zeros(len(corners))) for flag in ("is_crowd", "is_difficult")
            )
            annotations += [
                {
                    "image_id": index,
                    "category_id": int(label),
                    "bbox": np.round([*start, *(end - start)], 3).tolist(),
                    "iscrowd": int(is_crowd),
                    "difficult": int(is_difficult),
                }
                for (start, end), label, is_crowd, is_difficult in zip(
                    corners, objects["label"], crowds, difficult, strict=True
                )
            ]
        categories = [{"id": index, "name": name} for index, name in enumerate(self.labels)]
        coco = {"images": images, "categories": categories, "annotations": annotations}
        (folder / "boxes.json").write_text(json.dumps(coco), encoding="utf-8")


class Questions(Layout):
    """As `clevr`: each image with its questions and answers in words."""

    entry = "questions.jsonl"

    def has_targets(self, example: Example) -> bool:
        return any(example["question_answer"]["answer"])

    def write(self, examples: Iterable[Example], folder: Path) -> None:
        with (folder / self.entry).open("w", encoding="utf-8") as table:
            for index, example in enumerate(examples):
                name, _ = _write_image(example, folder, index)
                pairs = example["question_answer"]
                for question, answer in zip(pairs["question"], pairs["answer"], strict=True):
                    row = {"image": name, "question": question, "answer": answer}
                    print(json.dumps(row, default=bytes.decode), file=table)


class Arrays(Layout):
    """Numbers of a fixed shape, as `not_so_clevr` and `sort_of_clevr/bits`."""

    def __init__(self, features: Any, name: str) -> None:
        self.keys = [key for key in features.keys() if _is_array(features[key])]  # noqa: SIM118
        named = [features[key].names for key in self.keys if hasattr(features[key], "names")]
        self.labels = named[0] if len(named) == 1 else ()
        self.entry = f"{name}.npz"

    def write(self, examples: Iterable[Example], folder: Path) -> None:
        columns: dict[str, list[np.ndarray]] = {key: [] for key in self.keys}
        size = 0
        for example in examples:
            for key, column in columns.items():
                column.append(np.asarray(example[key]))
                size += column[-1].nbytes
            if size > MAX_BYTES:
                raise ValueError(
                    f"A split of arrays may take {MAX_BYTES:,} bytes. Use a part, as `train[:10%]`."
                )
        arrays: dict[str, Any] = {key: np.stack(column) for key, column in columns.items()}
        np.savez_compressed(folder / self.entry, **{"labels": np.array(self.labels, str), **arrays})


def find_layout(features: Any, name: str, images_only: bool) -> Layout:
    """Go by the names of the features."""
    keys = {*features.keys()}
    has_image = "image" in keys and hasattr(features["image"], "encoding_format")
    if images_only:
        if not has_image:
            raise ValueError(f"{name} has no image named 'image'. It has {sorted(keys)}.")
        return Layout()
    if has_image:
        if "objects" in keys and {"bbox", "label"} <= {*features["objects"].keys()}:
            return Boxes(features)
        if "question_answer" in keys:
            return Questions()
        if "label" in keys and hasattr(features["label"], "names") and not features["label"].shape:
            return Classes(features)
        if not {"question", "answer"} <= keys:
            return Layout()
    if not (arrays := Arrays(features, name)).keys:
        raise ValueError(
            f"{name} has no image named 'image', and no numbers of a fixed shape. Its features "
            f"are {sorted(keys)}."
        )
    return arrays


def _is_array(feature: Any) -> bool:
    shape = feature.shape  # a dictionary, for nested features
    return (
        isinstance(shape, tuple) and None not in shape and np.dtype(feature.np_dtype).kind in "biuf"
    )


def _write_image(example: Example, folder: Path, index: int) -> tuple[str, tuple[int, int]]:
    """Write the stored bytes, and return the file's name and the image's `(width, height)`."""
    folder.mkdir(exist_ok=True)
    with Image.open(io.BytesIO(example["image"])) as image:
        name = f"{index:08d}.{str(image.format).lower()}"
        # TFDS's boxes are for the pixels as stored, which the readers would turn upright.
        is_turned = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
        if is_turned or not name.endswith(SUFFIXES):
            name = f"{index:08d}.png"
            Image.fromarray(np.asarray(image.convert("RGB"))).save(folder / name)
        else:
            (folder / name).write_bytes(example["image"])
        return name, image.size
