"""Finding a data set's files, and reading them all with one error for those that fail."""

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


def find_pictures(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is not a folder. Give a folder of pictures.")
    files = [file for file in visible_files(folder) if file.suffix.lower() in SUFFIXES]
    if not files:
        raise ValueError(f"{folder} has no pictures. Their names end in {', '.join(SUFFIXES)}.")
    return files


def visible_files(folder: Path) -> Iterator[Path]:
    """Yield the files in a folder and below it, sorted, apart from hidden ones."""
    pictures = 0
    for file in _walk(folder, ancestors=set()):
        if file.suffix.lower() in _UNREADABLE_SUFFIXES:
            raise ValueError(f"{file} is in a format that cannot be read. Save it as JPEG or PNG.")
        pictures += file.suffix.lower() in SUFFIXES
        if pictures > MAX_FILES:
            raise ValueError(f"{folder} has more than the limit of {MAX_FILES:,} pictures.")
        yield file


def _walk(folder: Path, ancestors: set[Path]) -> Iterator[Path]:
    """Follows links, as long as they do not lead in a circle."""
    real = folder.resolve()
    if real in ancestors:
        return
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith("."):
            yield from _walk(entry, ancestors | {real}) if entry.is_dir() else [entry]


def read_each(
    read: Callable[[_Item], _Result], pictures: Sequence[_Item], progress: Progress
) -> Iterator[_Result]:
    """Yield the results in order, from a thread for each core. Failures are raised at the end."""

    def attempt(picture: _Item) -> _Result | Exception:
        try:
            return read(picture)
        except (OSError, ValueError) as error:
            return error

    problems = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for start in progress(range(0, len(pictures), _CHUNK)):
            for result in pool.map(attempt, pictures[start : start + _CHUNK]):
                if isinstance(result, Exception):
                    problems.append(str(result))
                else:
                    yield result
    if problems:
        listed = "".join(f"\n  {problem}" for problem in problems[:10])
        raise ValueError(f"Mend or remove {len(problems)} of {len(pictures)} pictures:{listed}")
