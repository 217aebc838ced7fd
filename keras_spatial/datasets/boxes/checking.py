"""Comparing annotations with their images before training, and mending what can be mended."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_spatial.datasets.boxes.annotations import Annotated
from keras_spatial.datasets.files import Progress, read_each
from keras_spatial.datasets.images import open_image
from keras_spatial.datasets.notes import Notes

MAX_BOXES = 2000
"""For one image."""


@dataclass(frozen=True)
class Example:
    """An image, its `(width, height)`, and its `(N, 4)` boxes with their names and flags."""

    file: Path
    size: tuple[int, int]
    boxes: np.ndarray
    names: tuple[str, ...]
    is_crowd: np.ndarray
    is_difficult: np.ndarray


def check_all(images: list[Annotated], notes: Notes, progress: Progress) -> list[Example]:
    """Decode every image once, and raise one error for all that is wrong."""
    sizes = list(read_each(_checked_size, images, progress))
    return [_mended(item, size, notes) for item, size in zip(images, sizes, strict=True)]


def _checked_size(item: Annotated) -> tuple[int, int]:
    _, size = open_image(item.image, needed_side=1)
    if len(item.boxes) > MAX_BOXES:
        raise ValueError(f"{item.image} has over the limit of {MAX_BOXES:,} boxes. Cut it up.")
    if all(item.recorded_size) and item.recorded_size != size:
        turned = item.recorded_size == size[::-1]
        raise ValueError(
            "{} is {}×{} when upright, ".format(item.image, *size)
            + "and {} says {:g}×{:g}. ".format(item.source, *item.recorded_size)
            + ("Its boxes may be for the unturned pixels: remove its EXIF orientation. " * turned)
            + "If the boxes fit the image as it is, set the recorded size to 0."
        )
    if item.boxes and not item.in_fractions and max(max(x.corners) for x in item.boxes) <= 1:
        raise ValueError(f"{item.source} has boxes within 0-1 for {item.image}. Give pixels.")
    return size


def _mended(item: Annotated, size: tuple[int, int], notes: Notes) -> Example:
    frame = np.tile(size, 2)
    given = np.reshape([box.corners for box in item.boxes], (-1, 2, 2))
    given = given * size if item.in_fractions else given
    angles = np.radians([box.rotation % 180 for box in item.boxes])
    ordered = _upright(np.sort(given, axis=1), angles)
    boxes = ordered.clip(0, frame)
    kept = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    changes = {
        "Boxes with no area in their image, left out": ~kept,
        "Boxes with swapped corners, put in order": kept & (given[:, 0] > given[:, 1]).any(axis=1),
        "Rotated boxes, read as the upright box around them": kept & (angles != 0),
        "Boxes over the edge, cut to the image": kept & (abs(ordered - boxes) > 1).any(axis=1),
    }
    for kind, changed in changes.items():
        notes.add(kind, [item.image.name] * changed.sum())
    real = [item.boxes[index] for index in np.flatnonzero(kept)]
    return Example(
        item.image,
        size,
        boxes[kept].astype("float32"),
        names=tuple(box.name for box in real),
        is_crowd=np.array([box.is_crowd for box in real], bool),
        is_difficult=np.array([box.is_difficult for box in real], bool),
    )


def _upright(corners: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Return the `(N, 4)` boxes around `(N, 2, 2)` ones that are turned about their centres."""
    sides = corners[:, 1] - corners[:, 0]
    turned = sides * abs(np.cos(angles))[:, None] + sides[:, ::-1] * abs(np.sin(angles))[:, None]
    growth = (turned - sides) / 2
    return np.hstack([corners[:, 0] - growth, corners[:, 1] + growth])
