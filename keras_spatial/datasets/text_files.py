"""Opening annotations, tables and stories."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

MAX_TEXT_BYTES = 2 * 2**30


def read_bytes(path: Path) -> bytes:
    """For the formats that state their own encoding."""
    return _within_limit(path).read_bytes()


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with _within_limit(path).open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Give a text file, saved as UTF-8.") from None


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, stripped, with their numbers."""
    with open_text(path) as file:
        yield from ((number, line) for number, line in enumerate(map(str.strip, file), 1) if line)


def _within_limit(path: Path) -> Path:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_TEXT_BYTES:,} bytes. Split it.")
    return path
