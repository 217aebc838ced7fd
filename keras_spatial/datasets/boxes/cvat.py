"""CVAT's own format: one XML file for all the images, or for the frames of a video."""

import math
import re
from pathlib import Path
from xml.etree.ElementTree import Element

from keras_spatial.datasets.boxes.annotations import (
    NO_AREA,
    Annotated,
    Box,
    Collection,
    around,
    to_box,
    to_class_name,
    to_numbers,
)
from keras_spatial.datasets.folder import Folder
from keras_spatial.datasets.text_files import read_xml

_FIELDS = {
    "box": ("xtl", "ytl", "xbr", "ybr"),
    "ellipse": ("cx", "cy", "rx", "ry"),
    "mask": ("left", "top", "width", "height"),
}
_WITH_AREA = (*_FIELDS, "polygon")


def read_cvat(folder: Folder) -> Collection:
    images, labels = [], set()
    for file in folder.ending_in(".xml"):
        if (root := read_xml(file)).tag == "annotations":
            images += [*_images(folder, file, root), *_frames(folder, file, root)]
            labels |= {
                to_class_name(label.findtext("name"), f"{file}, labels")
                for label in root.iterfind("meta/*/labels/label")
                if label.findtext("type", "any") in ("any", "rectangle", "bbox", *_WITH_AREA)
            }
    return Collection(images, sorted(labels))


def _images(folder: Folder, file: Path, root: Element) -> list[Annotated]:
    images = []
    for image in root.iterfind("image"):
        name, subset = image.get("name", ""), image.get("subset", "")
        where, sides = f"{file}, image {name}", [image.get(x) or 0 for x in ("width", "height")]
        boxes = [box for x in image for box in _boxes(folder, x, x.get("label"), where)]
        size = to_numbers(sides, f"{where}: the width and height")
        found = folder.need_image(name, file, [subset])
        images.append(Annotated(found, file, boxes, size, group=(file.stem, subset)))
    return images


def _frames(folder: Folder, file: Path, root: Element) -> list[Annotated]:
    frames: dict[Path, Annotated] = {}
    for track in root.iterfind("track"):
        subset = track.get("subset", "")
        for shape in track:
            if shape.get("outside") != "1":
                name = f"frame_{shape.get('frame', ''):0>6}"
                image = folder.need_image(name, file, [subset])
                frame = frames.setdefault(image, Annotated(image, file, group=(file.stem, subset)))
                frame.boxes += _boxes(folder, shape, track.get("label"), f"{file}, {name}")
    return list(frames.values())


def _boxes(folder: Folder, shape: Element, label: str | None, where: str) -> list[Box]:
    """Return a shape's box, if it has one."""
    if shape.tag not in _WITH_AREA:
        folder.notes.add(NO_AREA, [where])
        return []
    where = f"{where}, {shape.tag}"
    attributes = {x.get("name", ""): x.text for x in shape.iterfind("attribute")} | shape.attrib
    if shape.tag == "polygon":
        points = to_numbers(re.split("[;,]", shape.get("points", "")), f"{where}: the points")
        if len(points) % 2:
            raise ValueError(f"{where}: the points must be pairs. Found: {len(points)} numbers")
        return [to_box(label, around(points), attributes, where)]
    fields = _FIELDS[shape.tag]
    numbers = to_numbers(map(shape.get, fields), f"{where}: {', '.join(fields)}")
    box = to_box(label, numbers, attributes, where)
    x, y, across, down = numbers
    if shape.tag == "mask":
        return [box._replace(corners=(x, y, x + across, y + down))]
    if shape.tag == "ellipse":
        cos, sin = math.cos(math.radians(box.rotation)), math.sin(math.radians(box.rotation))
        across, down = math.hypot(across * cos, down * sin), math.hypot(across * sin, down * cos)
        return [box._replace(corners=(x - across, y - down, x + across, y + down), rotation=0)]
    return [box]
