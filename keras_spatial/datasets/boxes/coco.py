"""COCO: JSON files of images, categories and annotations."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial.datasets.boxes.annotations import (
    Annotated,
    Collection,
    to_box,
    to_class_name,
    to_numbers,
)
from keras_spatial.datasets.boxes.scores import coco_annotations
from keras_spatial.datasets.folder import Folder
from keras_spatial.datasets.images import open_picture
from keras_spatial.datasets.text_files import read_json
from keras_spatial.files import PathLike, staged_file

_OTHER_TASK = re.compile(r"^(captions|person_keypoints|panoptic|stuff|labels|image_info)_")


def read_coco(folder: Folder) -> Collection:
    files = folder.ending_in(".json")
    present = set(files)
    images: list[Annotated] = []
    labels: set[str] = set()
    for file in files:
        instances = file.with_name(_OTHER_TASK.sub("instances_", file.name))
        if instances != file and instances in present:
            continue
        content = read_json(file)
        if not isinstance(content, dict) or not {"images", "annotations"} <= set(content):
            continue
        try:
            entries = content["annotations"]
            if entries and len(files) > 1 and not any("bbox" in entry for entry in entries):
                folder.notes.add("COCO files with no boxes, passed over", [file])
                continue
            names = _by_id(content["categories"], "name", file)
            names = {
                key: to_class_name(name, f"{file}, category {key}") for key, name in names.items()
            }
            images += _images(folder, file, content, names)
        except (KeyError, TypeError, AttributeError) as error:
            problem = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(f"{file} is not in COCO's layout: {problem}.") from None
        # Roboflow lists the name of the whole project as a category, and as the others' parent.
        parents = {str(x.get("supercategory")) for x in content["categories"]}
        roots = {x["name"] for x in content["categories"] if x.get("supercategory") == "none"}
        labels.update(set(names.values()) - (parents & roots))
    # Ids often differ between a data set's files, so only the names count.
    return Collection(images, sorted(labels))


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


def _images(
    folder: Folder, file: Path, content: dict[str, Any], names: dict[str, str]
) -> list[Annotated]:
    hints = [file.stem, *file.stem.split("_")]
    _by_id(content["images"], "file_name", file)
    images = {}
    for image in content["images"]:
        name, sides = image["file_name"], [image.get(side) or 0 for side in ("width", "height")]
        size = to_numbers(sides, f"{file}: the width and height of {name}")
        found = folder.need_image(name, file, hints)
        images[_key(image["id"])] = Annotated(found, file, [], size, group=(file.stem,))

    for number, annotation in enumerate(content["annotations"], 1):
        where = f"{file}, annotation {annotation.get('id', number)}"
        for field, listed, known in [
            ("image", "images", images.keys()),
            ("category", "categories", names.keys()),
        ]:
            if (key := _key(annotation[f"{field}_id"])) not in known:
                raise ValueError(f"{where} has the {field}_id {key}. Add that to `{listed}`.")
        bbox = annotation.get("bbox") or ()
        if len(bbox) != 4:
            raise ValueError(f"{where}: `bbox` must be [x, y, width, height]. Found: {bbox}")
        x, y, width, height = to_numbers(bbox, f"{where}: `bbox`")
        extra = annotation.get("attributes")  # CVAT's
        attributes = annotation | extra if isinstance(extra, dict) else annotation
        name = names[_key(annotation["category_id"])]
        box = to_box(name, (x, y, x + width, y + height), attributes, where)
        images[_key(annotation["image_id"])].boxes.append(box)
    return list(images.values())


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
