"""COCO: JSON files of images, categories and annotations."""

import re
from pathlib import Path
from typing import Any

from keras_spatial.datasets.boxes.annotations import (
    Annotated,
    Collection,
    layout_errors,
    to_box,
    to_class_name,
    to_numbers,
)
from keras_spatial.datasets.folder import Folder
from keras_spatial.datasets.text_files import read_json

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
        with layout_errors(file, "COCO"):
            entries = content["annotations"]
            if entries and len(files) > 1 and not any("bbox" in entry for entry in entries):
                folder.notes.add("COCO files with no boxes, passed over", [file])
                continue
            names = _by_id(content["categories"], "name", file)
            names = {
                key: to_class_name(name, f"{file}, category {key}") for key, name in names.items()
            }
            images += _images(folder, file, content, names)
            labels.update(names[_key(x["id"])] for x in real_categories(content))
    # Ids often differ between a data set's files, so only the names count.
    return Collection(images, sorted(labels))


def real_categories(content: dict[str, Any]) -> list[dict[str, Any]]:
    """Roboflow lists the name of the whole project as a category, and as the others' parent."""
    parents = {str(x.get("supercategory")) for x in content["categories"]}
    return [
        category
        for category in content["categories"]
        if category.get("supercategory") != "none" or category["name"] not in parents
    ]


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
