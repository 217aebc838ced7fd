"""labelme: a JSON file of shapes for each image."""

import math
from pathlib import Path
from typing import Any

from keras_spatial.datasets.boxes.annotations import (
    NO_AREA,
    Annotated,
    Box,
    Collection,
    around,
    layout_errors,
    to_class_name,
    to_numbers,
)
from keras_spatial.datasets.class_names import key
from keras_spatial.datasets.folder import Folder
from keras_spatial.datasets.text_files import read_json

_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def read_labelme(folder: Folder) -> Collection:
    images = []
    for file in folder.ending_in(".json"):
        content = read_json(file)
        if isinstance(content, dict) and "shapes" in content:
            with layout_errors(file, "labelme"):
                images.append(_image(folder, file, content))
    return Collection(images)


def _image(folder: Folder, file: Path, content: dict[str, Any]) -> Annotated:
    # The shapes of one label and group are the parts of one object.
    objects: dict[tuple[str, object], list[float]] = {}
    difficult = set()
    for number, shape in enumerate(content["shapes"], 1):
        where = f"{file}, shape {number}"
        kind = key(shape.get("shape_type") or "polygon")
        if kind in _WITHOUT_AREA:
            folder.notes.add(NO_AREA, [where])
            continue
        group = shape.get("group_id")
        identity = to_class_name(shape["label"], where), where if group is None else group
        objects.setdefault(identity, []).extend(_points(kind, shape["points"], where))
        if shape.get("difficult") or (shape.get("flags") or {}).get("difficult"):
            difficult.add(identity)
    boxes = [
        Box(identity[0], around(points), is_difficult=identity in difficult)
        for identity, points in objects.items()
        if identity[0] != "__ignore__"
    ]
    folder.notes.add("Shapes labelled __ignore__, left out", [file] * (len(objects) - len(boxes)))
    sides = [content.get(side) or 0 for side in ("imageWidth", "imageHeight")]
    size = to_numbers(sides, f"{file}: the width and height")
    return Annotated(folder.image_of(file, content.get("imagePath") or ""), file, boxes, size)


def _points(kind: str, pairs: list[Any], where: str) -> tuple[float, ...]:
    if len(pairs) < 2 or any(len(pair) != 2 for pair in pairs):
        raise ValueError(f"{where}: `points` must be two or more [x, y]. Found: {pairs!r:.100}")
    points = to_numbers((value for pair in pairs for value in pair), f"{where}: `points`")
    if kind != "circle":
        return points
    (x, y), radius = points[:2], math.dist(points[:2], points[2:4])
    return x - radius, y - radius, x + radius, y + radius
