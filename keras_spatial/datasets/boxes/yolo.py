"""YOLO: a text file for each picture, with a row for each box, and a list of the classes' names."""

import re
from pathlib import Path
from typing import Any

import yaml

from keras_spatial.datasets.boxes.annotations import (
    Annotated,
    Box,
    Collection,
    Folder,
    to_class_name,
    to_numbers,
)
from keras_spatial.datasets.text_files import read_bytes, read_lines

_NAME_FILES = ("classes.txt", "labels.txt", "names.txt", "classes.labels", "_darknet.labels")
_MAX_UNNAMED_CLASSES = 10_000
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")


def read_yolo(folder: Folder) -> Collection:
    sources = _match_label_files(folder)
    if not sources:
        return Collection([], [])
    settings = read_settings(folder)
    names = _declared_names(folder, settings)
    pictures = []
    for picture in folder.pictures:  # one with no label file is a background picture
        source = sources.get(picture)
        rows = [(n, line) for n, line in read_lines(source) if line[0] != "#"] if source else []
        has_points = "kpt_shape" in settings
        boxes = [_box(line, f"{source}, line {n}", names, has_points) for n, line in rows]
        pictures.append(Annotated(picture, source or picture, boxes, in_fractions=True))
    found = {box.name for picture in pictures for box in picture.boxes}
    if not names and all(map(str.isdecimal, found)):
        names = {index: str(index) for index in range(max(map(int, found), default=-1) + 1)}
    return Collection(pictures, [names[index] for index in sorted(names)])


def read_settings(folder: Folder) -> dict[str, Any]:
    """Return the content of the YAML file that names the classes, if there is one."""
    found: dict[Path, dict[str, Any]] = {}
    for file in folder.ending_in(".yaml", ".yml"):
        try:
            content = yaml.load(read_bytes(file), yaml.BaseLoader)  # all text: a class may be "no"
        except yaml.YAMLError as error:
            raise ValueError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
        if isinstance(content, dict):
            content = {str(key).lower(): value for key, value in content.items()}
            found |= {file: content} if "names" in content else {}
    _refuse_disagreement({file: content["names"] for file, content in found.items()})
    return next(iter(found.values()), {})


def _match_label_files(folder: Folder) -> dict[Path, Path]:
    sources: dict[Path, Path] = {}
    for file in folder.ending_in(".txt"):
        if picture := folder.find_picture(file.stem, file):
            if (other := sources.setdefault(picture, file)) != file:
                raise ValueError(f"Both {other} and {file} are labels for {picture}. Remove one.")
        elif file.name.lower() not in _NAME_FILES and _starts_with_a_row(file):
            folder.need_picture(file.stem, file)
    return sources


def _starts_with_a_row(file: Path) -> bool:
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        return bool(re.match(r"\s*\d+([ \t;,]+[01]\.\d+){4}", text.read(200)))


def _declared_names(folder: Folder, settings: dict[str, Any]) -> dict[int, str]:
    declared = settings.get("names")
    if not isinstance(declared, dict | list):
        files = [x for x in folder.files if x.name.lower() in _NAME_FILES or x.suffix == ".names"]
        lists = {file: [line for _, line in read_lines(file)] for file in files}
        _refuse_disagreement(lists)
        declared = next(iter(lists.values()), [])
        empty = [x for x in [*files, *folder.ending_in(".yaml", ".yml")] if not x.stat().st_size]
        if empty and not declared:
            raise ValueError(f"{empty[0]} is empty. List the classes' names in it, or remove it.")
    pairs = list(declared.items() if isinstance(declared, dict) else enumerate(declared))
    if not all(str(index).isdecimal() for index, _ in pairs):
        raise ValueError(f"In {folder.root}, `names` must list or number the classes: {declared}")
    return {
        int(index): to_class_name(name, f"{folder.root}, class {index}") for index, name in pairs
    }


def _refuse_disagreement(names: dict[Path, Any]) -> None:
    first = next(iter(names), None)
    for file, others in names.items():
        if first and others != names[first]:
            raise ValueError(f"{first} and {file} list different classes. Keep the one that holds.")


def _box(line: str, where: str, names: dict[int, str], has_points: bool) -> Box:
    # A comma between digits is a decimal one, if the row has other separators and no points.
    fields = re.findall(r"[^\s;]*[^\s;,]", line)
    if "." in line or len(fields) < 5:
        fields = re.findall(r"[^\s;,]+", line)
    words = next((n for n in range(1, len(fields)) if _NUMBER.fullmatch(fields[n])), len(fields))
    numbers = to_numbers(fields[words:], f"{where}: the values after the class")
    numbers = numbers[:4] if has_points else numbers
    if len(numbers) % 2 or len(numbers) < 4:
        raise ValueError(
            f"{where}: expected a class, then the 4 numbers of a box or a polygon's points. "
            f"Found: {len(numbers)} numbers. Mend it, or remove any confidence column."
        )
    if max(numbers) > 1.5:
        raise ValueError(
            f"{where}: YOLO's numbers are fractions of the picture's sides, not pixels. "
            f"Found: {max(numbers):g}"
        )
    if len(numbers) == 4:
        x, y, width, height = numbers
        numbers = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    else:
        numbers = min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2])
    return Box(_class_name(" ".join(fields[:words]).strip("\"'"), where, names), numbers)


def _class_name(field: str, where: str, names: dict[int, str]) -> str:
    if _NUMBER.fullmatch(field):
        (index,) = to_numbers([field], where)
        if index in (names or range(_MAX_UNNAMED_CLASSES)):
            return names.get(int(index), str(int(index)))
    elif not names or field in names.values():
        return to_class_name(field, where)
    known = f"the {len(names)} that are named" if names else "0, 1, 2 and so on"
    raise ValueError(f"{where}: the class {field} is not one of {known}. Mend it, or name it.")
