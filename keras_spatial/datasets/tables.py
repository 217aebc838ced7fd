"""The named columns of a CSV or JSON Lines file, as spreadsheets and scripts write them."""

import csv
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from keras_spatial.datasets.text_files import open_text
from keras_spatial.datasets.words import split_words

Columns: TypeAlias = Mapping[str, Sequence[str]]
"""For each column, the headings that it may have, the preferred first."""

Row: TypeAlias = tuple[str, dict[str, str]]
"""Where a row is, for messages, and its cells by column."""

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 20
_DECIMAL_COMMA = re.compile(r"(-?\d+),(\d\d?)")


def read_table(path: Path, columns: Columns, required: Sequence[str]) -> Iterator[Row]:
    """Yield the rows that are not empty. A row has only the columns that the file has."""
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not a file. Give a CSV or a JSON Lines table.")
    read = _json_rows if path.suffix.lower() in (".jsonl", ".ndjson", ".json") else _csv_rows
    with open_text(path) as file:
        yield from read(path, file, columns, required)


def _csv_rows(
    path: Path, lines: Iterator[str], columns: Columns, required: Sequence[str]
) -> Iterator[Row]:
    above, separator, heading = _find_header(path, lines, columns, required)
    places = _places(heading, columns, f"{path}, line {above}")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    where = f"{path}, line {above + 1}"
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells[len(heading) :]):
                raise ValueError(
                    f"{where} has more cells than the header. Put quotes around a text that "
                    f"has {separator!r} in it."
                )
            if any(cells) and cells != heading:  # joined files repeat their header
                row = {name: "".join(cells[at : at + 1]) for name, at in places.items()}
                yield where, row if separator == "," else _with_decimal_points(row)
            where = f"{path}, line {above + reader.line_num + 1}"
    except csv.Error as error:
        raise ValueError(f"{where} is not CSV ({error}). Check its quotes.") from None


def _find_header(
    path: Path, lines: Iterator[str], columns: Columns, required: Sequence[str]
) -> tuple[int, str, list[str]]:
    """Read up to the header, and return its line's number, its separator and its cells."""
    for number, line in enumerate(itertools.islice(lines, _MOST_TITLE_LINES), 1):
        for separator in _SEPARATORS:
            cells = [cell.strip().strip('"') for cell in line.split(separator)]
            keys = {*map(_key, cells)}
            if all(keys & {*columns[name]} for name in required):
                return number, separator, cells
    raise ValueError(f"{path} needs a header line with the columns {', '.join(columns)}.")


def _json_rows(
    path: Path, lines: Iterable[str], columns: Columns, required: Sequence[str]
) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        where = f"{path}, line {number}"
        if not line.strip():
            continue
        try:
            item = json.loads(line)
        except ValueError:
            item = None
        if not isinstance(item, dict):
            raise ValueError(f"{where}: JSON Lines has one whole {{...}} object on each line.")
        places, values = _places(list(item), columns, where), list(item.values())
        if missing := [name for name in required if name not in places]:
            raise ValueError(f"{where} has no '{missing[0]}'. Found: {list(item)}")
        yield where, {name: _json_text(values[at], where) for name, at in places.items()}


def _places(heading: Sequence[str], columns: Columns, where: str) -> dict[str, int]:
    keys = [*map(_key, heading)]
    found = {name: next((x for x in known if x in keys), None) for name, known in columns.items()}
    if twice := [key for key in found.values() if key and keys.count(key) > 1]:
        raise ValueError(f"{where} has the column '{twice[0]}' twice. Rename one.")
    return {name: keys.index(key) for name, key in found.items() if key}


def _key(heading: str) -> str:
    return "".join(split_words(heading))


def _json_text(value: Any, where: str) -> str:
    if isinstance(value, list | dict):
        raise ValueError(f"{where}: expected one text or number. Found: {value!r:.100}")
    return "" if value is None else str(value).strip()


def _with_decimal_points(row: dict[str, str]) -> dict[str, str]:
    return {
        name: cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell
        for name, cell in row.items()
    }
