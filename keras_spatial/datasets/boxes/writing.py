"""Detections as COCO JSON."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from keras_spatial.datasets.boxes.annotations import layout_errors
from keras_spatial.datasets.boxes.coco import real_categories
from keras_spatial.datasets.boxes.scores import coco_annotations
from keras_spatial.datasets.class_names import indices_in, key
from keras_spatial.datasets.images import open_image
from keras_spatial.datasets.text_files import read_json
from keras_spatial.files import PathLike, staged_file


def write_coco(
    path: PathLike,
    files: Sequence[PathLike],
    predictions: Mapping[str, np.ndarray],
    labels: Sequence[str],
    *,
    source: PathLike | None = None,
) -> None:
    """Write a detector's predictions as COCO JSON. Each annotation has its `score`.

    Args:
        path: The file to write. It is a data set of its own, unless there is a `source`.
        files: The images.
        predictions: What `predict(files)` returned.
        labels: The model's classes.
        source: The COCO file that lists the images. If given, `path` is a list of results with
            that file's image and category ids, as pycocotools' `COCO.loadRes` takes it.

    >>> from PIL import Image
    >>> Image.new("RGB", (64, 32)).save("road.png")
    >>> boxes, labels, confidence = np.array([[[8, 4, 24, 12]]]), np.array([[0]]), np.ones((1, 1))
    >>> found = {"boxes": boxes, "labels": labels, "confidence": confidence}
    >>> write_coco("found.json", ["road.png"], found, ["cone"])
    >>> json.loads(Path("found.json").read_text())["categories"]
    [{'id': 1, 'name': 'cone'}]
    """
    if len(files) != len(predictions["labels"]):
        raise ValueError(
            f"{len(files)} files do not match {len(predictions['labels'])} predictions."
        )
    if predictions["labels"].max(initial=-1) >= len(labels):
        raise ValueError(f"The predictions have more classes than `labels`. Received: {labels}")
    annotations = coco_annotations(*(predictions[x] for x in ("boxes", "labels", "confidence")))
    content: object
    if source is None:
        content = _data_set(annotations, files, labels)
    else:
        source, target = Path(source).expanduser(), Path(path).expanduser()
        if target.exists() and target.samefile(source):
            raise ValueError(f"The results would replace their source, {source}. Give a new path.")
        with layout_errors(source, "COCO"):
            content = _results(annotations, files, labels, source)
    with staged_file(path) as staged:
        staged.write_text(json.dumps(content), encoding="utf-8")


def _data_set(
    annotations: list[dict[str, Any]], files: Sequence[PathLike], labels: Sequence[str]
) -> dict[str, Any]:
    sizes = [open_image(file, needed_side=1)[1] for file in files]
    return {
        "info": {"description": "Model-labelled"},
        "images": [
            {"id": index, "file_name": Path(file).as_posix(), "width": size[0], "height": size[1]}
            for index, (file, size) in enumerate(zip(files, sizes, strict=True), 1)
        ],
        "categories": [{"id": index, "name": name} for index, name in enumerate(labels, 1)],
        "annotations": annotations,
    }


def _results(
    annotations: list[dict[str, Any]],
    files: Sequence[PathLike],
    labels: Sequence[str],
    source: Path,
) -> list[dict[str, Any]]:
    content = read_json(source)
    categories = real_categories(content)
    found = {labels[x["category_id"] - 1] for x in annotations}
    fix = f"Add them to {source}, or leave those predictions out."
    index = indices_in([str(x["name"]) for x in categories], found, fix)
    image_ids = _image_ids(content["images"], files, source)
    return [
        {
            "image_id": image_ids[x["image_id"] - 1],
            "category_id": categories[index[labels[x["category_id"] - 1]]]["id"],
            "bbox": x["bbox"],
            "score": x["score"],
        }
        for x in annotations
    ]


def _image_ids(images: list[dict[str, Any]], files: Sequence[PathLike], source: Path) -> list[Any]:
    """Return each file's id: that of the entry whose path ends most like its own."""
    by_end = defaultdict(set)
    for image in images:
        for end in _ends(image["file_name"]):
            by_end[end].add(image["id"])
    ids = []
    for file in files:
        fitting = next(filter(None, map(by_end.get, _ends(str(Path(file).absolute())))), set())
        if len(fitting) != 1:
            raise ValueError(f"{source} must list {file} once. Found: {len(fitting)} such images")
        ids.append(min(fitting))
    if twice := [files[ids.index(x)] for x, count in Counter(ids).most_common(1) if count > 1]:
        raise ValueError(f"{source} has one id for {twice[0]} and another file. Give only its own.")
    return ids


def _ends(path: str) -> list[tuple[str, ...]]:
    """Return the ends of a path, the longest first. Last is its stem, for converted images."""
    whole = PureWindowsPath(key(path))
    return [*(whole.parts[start:] for start in range(len(whole.parts))), (whole.stem,)]
