"""Opening annotations, tables and stories."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO
from xml.etree import ElementTree

MAX_TEXT_BYTES = 2 * 2**30


def read_bytes(path: Path) -> bytes:
    """For the formats that state their own encoding."""
    return _within_limit(path).read_bytes()


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}. Mend or remove it.") from None


def read_xml(path: Path) -> ElementTree.Element:
    """Return the root, with all tags in lower case and without namespaces."""
    content = read_bytes(path).lstrip()
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        declared = re.search(rb"""encoding\s*=\s*["']([\w.-]+)""", content[:100])
        if declared and not isinstance(error, ElementTree.ParseError):
            raise ValueError(
                f"{path} declares the encoding {declared[1].decode()}, which cannot be read. "
                "Save it as UTF-8, and declare that."
            ) from None
        raise ValueError(f"{path} is not valid XML: {error}. Mend it, or save it again.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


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
