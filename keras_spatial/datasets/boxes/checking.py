"""Comparing annotations with their pictures before training, and mending what can be mended."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_spatial.datasets.boxes.annotations import Annotated
from keras_spatial.datasets.files import Progress, read_each
from keras_spatial.datasets.images import open_picture

MAX_BOXES = 2000
"""For one picture."""


@dataclass(frozen=True)
class Example:
    """A picture, its `(width, height)`, and its `(N, 4)` boxes with their names and crowd flags."""

    file: Path
    size: tuple[int, int]
    boxes: np.ndarray
    names: tuple[str, ...]
    is_crowd: np.ndarray


class Notes:
    """What was changed or left out, by kind, with the files concerned."""

    def __init__(self) -> None:
        self._cases: dict[str, list[object]] = defaultdict(list)

    def add(self, kind: str, cases: Iterable[object]) -> None:
        self._cases[kind].extend(cases)

    def lines(self) -> list[str]:
        return [
            f"{kind} ({len(cases)}): {', '.join(map(str, cases[:10]))}{', …' * (len(cases) > 10)}"
            for kind, cases in self._cases.items()
            if cases
        ]


def check_all(pictures: list[Annotated], notes: Notes, progress: Progress) -> list[Example]:
    """Decode every picture once, and raise one error for all that is wrong."""
    sizes = list(read_each(_checked_size, pictures, progress))
    return [_mended(item, size, notes) for item, size in zip(pictures, sizes, strict=True)]


def _checked_size(item: Annotated) -> tuple[int, int]:
    _, size = open_picture(item.picture, needed_side=1)
    if len(item.boxes) > MAX_BOXES:
        raise ValueError(f"{item.picture} has over the limit of {MAX_BOXES:,} boxes. Cut it up.")
    if all(item.recorded_size) and item.recorded_size != size:
        turned = item.recorded_size == size[::-1]
        raise ValueError(
            "{} is {}×{} when upright, ".format(item.picture, *size)
            + "and {} says {:g}×{:g}. ".format(item.source, *item.recorded_size)
            + ("Its boxes may be for the unturned pixels: remove its EXIF orientation. " * turned)
            + "If the boxes fit the picture as it is, set the recorded size to 0."
        )
    if item.boxes and not item.in_fractions and max(max(x.corners) for x in item.boxes) <= 1:
        raise ValueError(f"{item.source} has boxes within 0-1 for {item.picture}. Give pixels.")
    return size


def _mended(item: Annotated, size: tuple[int, int], notes: Notes) -> Example:
    frame = np.tile(size, 2)
    given = np.reshape([box.corners for box in item.boxes], (-1, 2, 2))
    given = given * size if item.in_fractions else given
    ordered = np.sort(given, axis=1).reshape(-1, 4)
    boxes = ordered.clip(0, frame)
    kept = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    changes = {
        "Boxes with no area in their picture, left out": ~kept,
        "Boxes with swapped corners, put in order": kept & (given[:, 0] > given[:, 1]).any(axis=1),
        "Boxes over the edge, cut to the picture": kept & (abs(ordered - boxes) > 1).any(axis=1),
    }
    for kind, changed in changes.items():
        notes.add(kind, [item.picture.name] * changed.sum())
    real = [item.boxes[index] for index in np.flatnonzero(kept)]
    names, is_crowd = tuple(box.name for box in real), np.array([x.is_crowd for x in real], bool)
    return Example(item.picture, size, boxes[kept].astype("float32"), names, is_crowd)
