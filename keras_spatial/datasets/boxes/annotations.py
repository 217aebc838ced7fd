"""What each format's reader produces, and the values that they all parse."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from keras_spatial.datasets.class_names import normalised
from keras_spatial.datasets.folder import Folder

NO_AREA = "Points, lines and tags, which have no box, left out"


class Box(NamedTuple):
    """An object's `(x1, y1, x2, y2)`, before a `rotation` in degrees about its centre."""

    name: str
    corners: tuple[float, ...]
    is_crowd: bool = False
    is_difficult: bool = False
    rotation: float = 0


@dataclass
class Annotated:
    """One image's boxes as its annotation gives them, not yet checked.

    Attributes:
        source: The annotation file, for messages.
        recorded_size: `(width, height)`, if the annotation states it.
        in_fractions: Whether the corners are fractions of the image's sides, not pixels.
        group: Names that may tell its split, as folders would: that of a file for many images.
    """

    image: Path
    source: Path
    boxes: list[Box] = field(default_factory=list)
    recorded_size: tuple[float, ...] = (0, 0)
    in_fractions: bool = False
    group: tuple[str, ...] = ()


@dataclass
class Collection:
    """What a format's files say.

    Attributes:
        labels: The classes that they declare, in order.
        splits: The splits that they declare.
        folder: The files that were read, if settings led away from the given ones.
        seen: The images around those.
    """

    images: list[Annotated]
    labels: list[str] = field(default_factory=list)
    splits: dict[str, set[Path]] = field(default_factory=dict)
    folder: Folder | None = None
    seen: list[Path] = field(default_factory=list)


def to_box(name: Any, corners: Sequence[float], attributes: Mapping[str, Any], where: str) -> Box:
    """Return a box with a checked class name, and the attributes that change what it means."""
    is_crowd, is_difficult = (
        str(attributes.get(flag)).strip().lower() in ("1", "1.0", "true", "yes")
        for flag in ("iscrowd", "difficult")
    )
    (rotation,) = to_numbers([attributes.get("rotation") or 0], f"{where}: rotations")
    return Box(to_class_name(name, where), tuple(corners), is_crowd, is_difficult, rotation)


@contextmanager
def layout_errors(file: Path, format: str) -> Iterator[None]:
    """Name the file whose JSON lacks a key, or has a value of another type."""
    try:
        yield
    except (KeyError, TypeError, AttributeError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"{file} is not in {format}'s layout: {problem}.") from None


def around(points: Sequence[float]) -> tuple[float, ...]:
    """Return the corners of the box around `x, y, x, y, …`."""
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def to_numbers(values: Iterable[Any], what: str) -> tuple[float, ...]:
    """Return finite numbers, written with a decimal point or comma, or say that `what` is not."""
    values = list(values)
    try:
        numbers = tuple(float(str(value).replace(",", ".")) for value in values)
        if all(map(math.isfinite, numbers)):
            return numbers
    except ValueError:
        pass
    raise ValueError(f"{what} must be numbers. Found: {values}")


def to_class_name(value: Any, where: str) -> str:
    """Return a name on one line, with single spaces."""
    name = normalised(str(value)) if isinstance(value, str | int) else ""
    if not name or min(name) < " ":
        raise ValueError(f"{where}: a class needs a name of plain text. Found: {value!r}")
    return name
