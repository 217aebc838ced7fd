"""The named columns of a CSV, Excel or JSON Lines file, as people and scripts write them."""

import csv
import itertools
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeAlias

from keras_spatial.datasets.images import SUFFIXES
from keras_spatial.datasets.text_files import open_text
from keras_spatial.datasets.words import split_words

Columns: TypeAlias = Mapping[str, Sequence[str]]
"""For each column, the headings that it may have, the preferred first."""

Row: TypeAlias = tuple[str, dict[str, str]]
"""Where a row is, for messages, and its cells by column."""

IMAGE_HEADINGS = (
    *("image", "imagepath", "imagefile", "imagefilename", "imagename", "images", "img"),
    *("picture", "photo", "filename", "filepath", "file", "path"),
)
SPLIT_HEADINGS = ("split", "subset")

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 20
_DECIMAL_COMMA = re.compile(r"(-?\d+),(\d\d?)")
_MISSING = {"nan", "NaN", "#N/A", "#VALUE!", "#REF!", "#NAME?", "#DIV/0!"}  # pandas' and Excel's


class NoHeaderError(ValueError):
    """The file does not have the required columns."""


def read_table(
    path: Path, columns: Columns, required: Sequence[str], needs_header: bool = True
) -> Iterator[Row]:
    """Yield the rows that are not empty. A row has only the columns that the file has.

    Unless it `needs_header`, a CSV may have just the `required` columns, of which the first holds
    images' names.
    """
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not a file. Give a CSV, .xlsx or JSON Lines table.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        yield from _excel_rows(path, columns, required)
        return
    with open_text(path) as file:
        if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
            yield from _json_rows(path, file, columns, required)
        else:
            yield from _csv_rows(path, file, columns, required, needs_header)


def _csv_rows(
    path: Path, lines: Iterator[str], columns: Columns, required: Sequence[str], needs_header: bool
) -> Iterator[Row]:
    top = list(itertools.islice(lines, _MOST_TITLE_LINES))
    above, separator, heading = _find_header(path, top, columns, required, needs_header)
    positions = _positions(heading, columns, f"{path}, line {above}")
    rest = itertools.chain(top[above:], lines)
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    where = f"{path}, line {above + 1}"
    try:
        for cells in reader:
            if any(map(str.strip, cells[len(heading) :])):
                raise ValueError(
                    f"{where} has more cells than the header. Put quotes around a text that "
                    f"has {separator!r} in it."
                )
            if row := _row(cells, heading, positions):
                yield where, row if separator == "," else _with_decimal_points(row)
            where = f"{path}, line {above + reader.line_num + 1}"
    except csv.Error as error:
        raise ValueError(f"{where} is not CSV ({error}). Check its quotes.") from None


def _find_header(
    path: Path, lines: list[str], columns: Columns, required: Sequence[str], needs_header: bool
) -> tuple[int, str, list[str]]:
    """Return how many lines come before the first row, the separator, and the headings."""
    for (index, line), separator in itertools.product(enumerate(lines), _SEPARATORS):
        cells = [cell.strip().strip('"') for cell in line.split(separator)]
        if _is_header(cells, columns, required):
            return index + 1, separator, cells
        if not needs_header and cells[0].lower().endswith(SUFFIXES) and len(cells) >= len(required):
            return index, separator, list(required)
    raise NoHeaderError(f"{path} needs a header line with the columns {', '.join(required)}.")


def _excel_rows(path: Path, columns: Columns, required: Sequence[str]) -> Iterator[Row]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise ValueError(f"{path} is not an Excel workbook ({error}). Save it again.") from None
    with closing(book):
        tables = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs record a wrong size
            rows = enumerate(([*map(_text, cells)] for cells in sheet.values), 1)
            top = (cells for _, cells in itertools.islice(rows, _MOST_TITLE_LINES))
            if heading := next((x for x in top if _is_header(x, columns, required)), None):
                tables[sheet.title] = heading, rows
        if len(tables) != 1:
            raise ValueError(
                f"{path} needs just one sheet with a header of the columns {', '.join(required)}. "
                f"Found: {list(tables)}"
            )
        ((heading, rows),) = tables.values()
        positions = _positions(heading, columns, str(path))
        for number, cells in rows:
            if row := _row(cells, heading, positions):
                yield f"{path}, row {number}", row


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
        positions, values = _positions(list(item), columns, where), list(item.values())
        if missing := [name for name in required if name not in positions]:
            raise ValueError(f"{where} has no '{missing[0]}'. Found: {list(item)}")
        yield where, {name: _json_text(values[at], where) for name, at in positions.items()}


def _is_header(cells: Sequence[str], columns: Columns, required: Sequence[str]) -> bool:
    keys = {*map(_key, cells)}
    return all(keys & {*columns[name]} for name in required)


def _row(cells: list[str], heading: list[str], positions: dict[str, int]) -> dict[str, str]:
    """Return nothing for an empty row, or for the header, which joined files repeat."""
    cells = [*map(_text, cells)]
    if not any(cells) or cells == heading:
        return {}
    return {name: "".join(cells[at : at + 1]) for name, at in positions.items()}


def _positions(heading: Sequence[str], columns: Columns, where: str) -> dict[str, int]:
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
    return _text(value)


def _text(value: Any) -> str:
    text = "" if value is None else str(value).strip()
    return "" if text in _MISSING else text


def _with_decimal_points(row: dict[str, str]) -> dict[str, str]:
    return {
        name: cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell
        for name, cell in row.items()
    }
