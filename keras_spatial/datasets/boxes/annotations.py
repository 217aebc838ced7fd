"""What each format's reader produces, and how it finds the picture that an annotation means."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from keras_spatial.datasets.images import SUFFIXES

_MASK_FOLDERS = {"segmentationclass", "segmentationobject"}  # VOC's, with the pictures' own names
_SPLIT_WORD = re.compile(
    r"(?<![a-z])(?:(?P<trainval>train[_ -]?val)|(?P<train>train(?:ing)?)"
    r"|(?P<val>val(?:id(?:ation)?)?)|(?P<test>test(?:ing)?))(?:set|data)?(?![a-z])"
)


def split_in(*names: str) -> str | None:
    """Return the last split that these names of folders or files speak of."""
    matches = list(_SPLIT_WORD.finditer("/".join(names).casefold()))
    return matches[-1].lastgroup if matches else None


class Box(NamedTuple):
    name: str
    corners: tuple[float, ...]
    is_crowd: bool = False


@dataclass
class Annotated:
    """One picture's boxes as its annotation gives them, not yet checked.

    Attributes:
        source: The annotation file, for messages.
        recorded_size: `(width, height)`, if the annotation states it.
        in_fractions: Whether the corners are fractions of the picture's sides, not pixels.
    """

    picture: Path
    source: Path
    boxes: list[Box] = field(default_factory=list)
    recorded_size: tuple[float, ...] = (0, 0)
    in_fractions: bool = False


class Collection(NamedTuple):
    """A format's pictures, and the classes that it declares, in order."""

    pictures: list[Annotated]
    labels: list[str]


class Folder:
    """The visible files of a data set, whatever its subfolders are called."""

    def __init__(self, root: Path, files: Iterable[Path]) -> None:
        self.root = root
        self.files = list(files)
        self.pictures = [
            file for file in self.ending_in(*SUFFIXES) if not _MASK_FOLDERS & {*self.parts(file)}
        ]
        self._picture_splits = {self.split_of(picture) for picture in self.pictures}
        # By stem, then by every other part of the path, and under "" all of that stem.
        self._index: dict[str, dict[str, set[Path]]] = defaultdict(lambda: defaultdict(set))
        for picture in self.pictures:
            for part in ("", *self.parts(picture)):
                self._index[picture.stem.casefold()][part].add(picture)

    def ending_in(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def parts(self, file: Path) -> list[str]:
        return [part.casefold() for part in file.parts[len(self.root.parts) :]]

    def split_of(self, file: Path) -> str | None:
        """Return the split that a file's folders name, or a JSON file itself."""
        return split_in(*self.parts(file)[: None if file.suffix.lower() == ".json" else -1])

    def find_picture(self, name: str, source: Path, hints: Sequence[str] = ()) -> Path | None:
        """Return the picture that `source` calls `name`, a path or a stem, or None.

        Of several with that stem, the one that shares most of `name`'s path, and then of
        `source`'s and of `hints`, is meant.
        """
        path = PureWindowsPath(name.strip().casefold())  # reads both kinds of slash
        by_part = self._index.get(path.stem if path.suffix in SUFFIXES else path.name)
        if not by_part:
            return None
        found = by_part[""]
        for parts in (path.parts, [*self.parts(source)[:-1], *map(str.casefold, hints)]):
            for sharing in sorted((by_part[part] for part in parts if part in by_part), key=len):
                found = found & sharing or found
        # If the picture is missing from its own split's folder, its namesake in another is not it.
        split = split_in(*path.parts[:-1]) or self.split_of(source)
        if split and split in self._picture_splits:
            found = {picture for picture in found if self.split_of(picture) in (split, None)}
        if len(found) > 1:
            first, second, *_ = sorted(found)
            raise ValueError(
                f"{source} may mean {first} or {second}. Give them different names, or keep each "
                "annotation in a folder with the name of its picture's folder."
            )
        return next(iter(found), None)

    def need_picture(self, name: str, source: Path, hints: Sequence[str] = ()) -> Path:
        if picture := self.find_picture(name, source, hints):
            return picture
        raise ValueError(
            f"{source} has boxes for '{name}', and {self.root} has no such picture. Add it, or "
            "give the folder that holds both the pictures and the annotations."
        )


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
    name = " ".join(str(value).split()) if isinstance(value, str | int) else ""
    if not name or min(name) < " ":
        raise ValueError(f"{where}: a class needs a name of plain text. Found: {value!r}")
    return name
