"""Finding a data set's files, and reading them all with one error for those that fail."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeAlias, TypeVar

from keras_spatial.datasets.images import SUFFIXES

MAX_FILES = 2_000_000
_UNREADABLE_SUFFIXES = (".heic", ".heif", ".jxl")
_CHUNK = 256

Progress: TypeAlias = Callable[[range], Iterable[int]]
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def find_images(folder: Path) -> list[Path]:
    return [file for file in image_folder_files(folder) if file.suffix.lower() in SUFFIXES]


def image_folder_files(folder: Path) -> list[Path]:
    """Return the visible files of a folder that must have images."""
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is not a folder. Give a folder of images.")
    files = list(visible_files(folder))
    if not any(file.suffix.lower() in SUFFIXES for file in files):
        raise ValueError(f"{folder} has no images. Their names end in {', '.join(SUFFIXES)}.")
    return files


def visible_files(folder: Path) -> Iterator[Path]:
    """Yield the files in a folder and below it, sorted, apart from hidden ones."""
    images = 0
    for file in _walk(folder, ancestors=set()):
        if file.suffix.lower() in _UNREADABLE_SUFFIXES:
            raise ValueError(f"{file} is in a format that cannot be read. Save it as JPEG or PNG.")
        images += file.suffix.lower() in SUFFIXES
        if images > MAX_FILES:
            raise ValueError(f"{folder} has more than the limit of {MAX_FILES:,} images.")
        yield file


def visible_images(folder: Path) -> Iterator[Path]:
    return (file for file in visible_files(folder) if file.suffix.lower() in SUFFIXES)


def _walk(folder: Path, ancestors: set[Path]) -> Iterator[Path]:
    """Follows links, as long as they do not lead in a circle."""
    real = folder.resolve()
    if real in ancestors:
        return
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith("."):
            yield from _walk(entry, ancestors | {real}) if entry.is_dir() else [entry]


def repeated_files(files: set[Path], others: set[Path]) -> set[Path]:
    """Return the files that are among `others`, or have a copy of the same name there."""

    def outline(file: Path) -> tuple[str, int]:
        return file.name, file.stat().st_size

    def content(file: Path) -> tuple[str, bytes]:
        return file.name, hashlib.sha256(file.read_bytes()).digest()

    # Only files that agree in name and size are read.
    names = {file.name for file in files} & {file.name for file in others}
    own, theirs = ({x: outline(x) for x in side if x.name in names} for side in (files, others))
    shared = {*own.values()} & {*theirs.values()}
    contents = {content(file) for file in theirs if theirs[file] in shared}
    return {file for file in own if own[file] in shared and content(file) in contents}


def read_each(
    read: Callable[[_Item], _Result], images: Sequence[_Item], progress: Progress
) -> Iterator[_Result]:
    """Yield the results in order, from a thread for each core. Failures are raised at the end."""

    def attempt(image: _Item) -> _Result | Exception:
        try:
            return read(image)
        except (OSError, ValueError) as error:
            return error

    problems = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for start in progress(range(0, len(images), _CHUNK)):
            for result in pool.map(attempt, images[start : start + _CHUNK]):
                if isinstance(result, Exception):
                    problems.append(str(result))
                else:
                    yield result
    if problems:
        listed = "".join(f"\n  {problem}" for problem in problems[:10])
        raise ValueError(f"Mend or remove {len(problems)} of {len(images)} images:{listed}")
