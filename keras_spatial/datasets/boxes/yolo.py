"""YOLO: a text file for each image, with a row for each box, and a list of the classes' names."""

import re
from pathlib import Path

from keras_spatial.datasets.boxes.annotations import (
    Annotated,
    Box,
    Collection,
    around,
    to_class_name,
    to_numbers,
)
from keras_spatial.datasets.boxes.yolo_settings import Settings, find_settings, open_data
from keras_spatial.datasets.class_names import normalised
from keras_spatial.datasets.folder import Folder
from keras_spatial.datasets.split_lists import listed_splits
from keras_spatial.datasets.text_files import read_lines

_NAME_FILES = ("classes.txt", "labels.txt", "names.txt", "classes.labels", "_darknet.labels")
_MAX_UNNAMED_CLASSES = 10_000
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")


def has_label_files(folder: Folder) -> bool:
    texts = folder.ending_in(".txt")
    return any(folder.has_image_named(file.stem) or _starts_with_a_row(file) for file in texts)


def read_yolo(folder: Folder) -> Collection:
    settings = find_settings(folder)
    folder, splits, seen = open_data(folder, settings)
    sources = _match_label_files(folder)
    if not sources:
        return Collection([])
    names, has_points = _declared_names(folder, settings), "kpt_shape" in settings.values
    images = []
    for image in folder.images:
        source = sources.get(image)
        if not source and folder.folders(image) in folder.derived:
            continue  # any other image with no label file is background
        rows = [(n, line) for n, line in read_lines(source) if line[0] != "#"] if source else []
        boxes = [_box(line, f"{source}, line {n}", names, has_points) for n, line in rows]
        images.append(Annotated(image, source or image, boxes, in_fractions=True))
    found = {box.name for image in images for box in image.boxes}
    if not names and all(map(str.isdecimal, found)):
        names = {index: str(index) for index in range(max(map(int, found), default=-1) + 1)}
    if splits and settings.is_darknet:  # whose settings have no key for a test list
        splits = listed_splits(folder) | splits
    return Collection(images, [names[index] for index in sorted(names)], splits, folder, seen)


def _match_label_files(folder: Folder) -> dict[Path, Path]:
    sources: dict[Path, Path] = {}
    for file in folder.ending_in(".txt"):
        if image := folder.find_image(file.stem, file):
            if (other := sources.setdefault(image, file)) != file:
                raise ValueError(f"Both {other} and {file} are labels for {image}. Remove one.")
        elif file.name.lower() not in _NAME_FILES and _starts_with_a_row(file):
            folder.need_image(file.stem, file)
    return sources


def _starts_with_a_row(file: Path) -> bool:
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        return bool(re.match(r"\s*\d+([ \t;,]+[01]\.\d+){4}", text.read(200)))


def _declared_names(folder: Folder, settings: Settings) -> dict[int, str]:
    declared = settings.values.get("names")
    if not isinstance(declared, dict | list):
        declared = _listed_names(folder, settings)
    count = str(settings.values.get("nc", settings.values.get("classes")))
    if not declared and count.isdecimal():
        declared = list(range(min(int(count), _MAX_UNNAMED_CLASSES)))
    pairs = list(declared.items() if isinstance(declared, dict) else enumerate(declared))
    if not all(str(index).isdecimal() for index, _ in pairs):
        raise ValueError(f"In {settings.file}, `names` must list or number the classes: {declared}")
    where = settings.file or folder.root
    return {int(index): to_class_name(name, f"{where}, class {index}") for index, name in pairs}


def _listed_names(folder: Folder, settings: Settings) -> list[str]:
    """Return the lines of the file that the settings name, or else of those with a usual name."""
    files = settings.names_file() or [
        file for file in folder.files if file.name.lower() in _NAME_FILES or file.suffix == ".names"
    ]
    names, *others = [[line for _, line in read_lines(file)] for file in files] or [[]]
    for file, other in zip(files[1:], others, strict=True):
        if other != names:
            raise ValueError(f"{files[0]} and {file} list different classes. Keep the right one.")
    empty = [x for x in [*files, *folder.ending_in(".yaml", ".yml")] if not x.stat().st_size]
    if empty and not names:
        raise ValueError(f"{empty[0]} is empty. List the classes' names in it, or remove it.")
    return names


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
            f"{where}: YOLO's numbers are fractions of the image's sides, not pixels. "
            f"Found: {max(numbers):g}"
        )
    if len(numbers) == 4:
        x, y, width, height = numbers
        numbers = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    else:
        numbers = around(numbers)
    return Box(_class_name(" ".join(fields[:words]).strip("\"'"), where, names), numbers)


def _class_name(field: str, where: str, names: dict[int, str]) -> str:
    if _NUMBER.fullmatch(field):
        (index,) = to_numbers([field], where)
        if index in (names or range(_MAX_UNNAMED_CLASSES)):
            return names.get(int(index), str(int(index)))
    elif not names or normalised(field) in names.values():
        return to_class_name(field, where)
    known = f"the {len(names)} that are named" if names else "0, 1, 2 and so on"
    raise ValueError(f"{where}: the class {field} is not one of {known}. Mend it, or name it.")
