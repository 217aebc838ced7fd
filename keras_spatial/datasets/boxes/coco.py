"""COCO: JSON files of images, categories and annotations."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial.datasets.boxes.annotations import (
    Annotated,
    Box,
    Collection,
    Folder,
    to_class_name,
    to_numbers,
)
from keras_spatial.datasets.boxes.scores import coco_annotations
from keras_spatial.datasets.images import open_picture
from keras_spatial.datasets.text_files import read_bytes
from keras_spatial.files import PathLike, staged_file

_OTHER_TASKS = ("captions_", "person_keypoints_", "panoptic_", "stuff_")  # beside `instances_`


def read_coco(folder: Folder) -> Collection:
    files = folder.ending_in(".json")
    if any(file.name.startswith("instances_") for file in files):
        files = [file for file in files if not file.name.startswith(_OTHER_TASKS)]
    pictures: list[Annotated] = []
    labels: set[str] = set()
    for file in files:
        try:
            content = json.loads(read_bytes(file))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{file} is not valid JSON: {error}. Mend or remove it.") from None
        if not isinstance(content, dict) or not {"images", "annotations"} <= set(content):
            continue
        try:
            names = _by_id(content["categories"], "name", file)
            names = {
                key: to_class_name(name, f"{file}, category {key}") for key, name in names.items()
            }
            pictures += _pictures(folder, file, content, names)
        except (KeyError, TypeError, AttributeError) as error:
            problem = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(f"{file} is not in COCO's layout: {problem}.") from None
        # Roboflow lists the name of the whole project as a category, and as the others' parent.
        parents = {str(x.get("supercategory")) for x in content["categories"]}
        roots = {x["name"] for x in content["categories"] if x.get("supercategory") == "none"}
        labels.update(set(names.values()) - (parents & roots))
    # Ids often differ between a data set's files, so only the names count.
    return Collection(pictures, sorted(labels))


def _key(identifier: Any) -> str:
    """The same for 3, 3.0 and "3"."""
    return str(identifier).removesuffix(".0")


def _by_id(entries: list[dict[str, Any]], field: str, file: Path) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for entry in entries:
        value = entry[field]
        if (first := values.setdefault(_key(entry["id"]), value)) != value:
            raise ValueError(f"{file} gives the id {entry['id']} to both '{first}' and '{value}'.")
    return values


def _pictures(
    folder: Folder, file: Path, content: dict[str, Any], names: dict[str, str]
) -> list[Annotated]:
    hints = [file.stem, *file.stem.split("_")]
    _by_id(content["images"], "file_name", file)
    pictures = {}
    for image in content["images"]:
        name, sides = image["file_name"], [image.get(side) or 0 for side in ("width", "height")]
        size = to_numbers(sides, f"{file}: the width and height of {name}")
        picture = folder.need_picture(name, file, hints)
        pictures[_key(image["id"])] = Annotated(picture, file, [], size)

    for number, annotation in enumerate(content["annotations"], 1):
        where = f"{file}, annotation {annotation.get('id', number)}"
        for field, listed, known in [
            ("image", "images", pictures.keys()),
            ("category", "categories", names.keys()),
        ]:
            if (key := _key(annotation[f"{field}_id"])) not in known:
                raise ValueError(f"{where} has the {field}_id {key}. Add that to `{listed}`.")
        bbox = annotation.get("bbox") or ()
        if len(bbox) != 4:
            raise ValueError(f"{where}: `bbox` must be [x, y, width, height]. Found: {bbox}")
        x, y, width, height = to_numbers(bbox, f"{where}: `bbox`")
        if isinstance(extra := annotation.get("attributes"), dict) and extra.get("rotation"):
            raise ValueError(f"{where} is a rotated box. Export it as an upright one.")
        is_crowd = str(annotation.get("iscrowd")).lower() in ("1", "1.0", "true")
        box = Box(names[_key(annotation["category_id"])], (x, y, x + width, y + height), is_crowd)
        pictures[_key(annotation["image_id"])].boxes.append(box)
    return list(pictures.values())


def write_coco(
    path: PathLike,
    files: Sequence[PathLike],
    predictions: Mapping[str, np.ndarray],
    labels: Sequence[str],
) -> None:
    """Write what `predict(files)` returned as COCO JSON. Each annotation has its `score`."""
    if len(files) != len(predictions["labels"]):
        raise ValueError(
            f"{len(files)} files do not match {len(predictions['labels'])} predictions."
        )
    if predictions["labels"].max(initial=-1) >= len(labels):
        raise ValueError(f"The predictions have more classes than `labels`. Received: {labels}")
    sizes = [open_picture(file, needed_side=1)[1] for file in files]
    content = {
        "info": {"description": "Model-labelled"},
        "images": [
            {"id": index, "file_name": Path(file).as_posix(), "width": size[0], "height": size[1]}
            for index, (file, size) in enumerate(zip(files, sizes, strict=True), 1)
        ],
        "categories": [{"id": index, "name": name} for index, name in enumerate(labels, 1)],
        "annotations": coco_annotations(
            *(predictions[x] for x in ("boxes", "labels", "confidence"))
        ),
    }
    with staged_file(path) as staged:
        staged.write_text(json.dumps(content), encoding="utf-8")
