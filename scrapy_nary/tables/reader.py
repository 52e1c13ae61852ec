"""Reading a file of rows lazily: labels, a watch list, or the output of an earlier crawl."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from scrapy_nary.errors import TableError
from scrapy_nary.page.text import collapse
from scrapy_nary.tables import delimited, records
from scrapy_nary.tables.cells import Cell, fold, is_nested, respell, to_cell
from scrapy_nary.tables.header import SAMPLE_ROWS, Hints, Line, filled, find_header, lacks_header

SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
JSON_SUFFIXES = (".json", ".jsonl", ".jl", ".ndjson")

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class FileRow:
    """Values by column. A file's have white space collapsed. `place` is like "a.csv:3" or "a.json, row 2"."""

    values: dict[str, Cell]
    place: str
    follows_gap: bool = field(default=False, compare=False)  # The line above it in its sheet is empty.


@dataclass(frozen=True, slots=True)
class Table:
    """`rows` can be gone through once, and raises TableError at a bad row.

    Every row has all of `columns`. In JSON and XML these are the keys of the first rows, and a
    later row may bring more.
    """

    columns: tuple[str, ...]
    rows: Iterator[FileRow]


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] = (),
    source: str = "",
    allows_nesting: bool = False,
) -> Table:
    """Open a CSV, TSV, XLSX, JSON, JSON Lines or XML file of rows.

    `columns` are the names that the caller hopes for. They point out the header, and the file's
    names take their spelling where only case or spacing differs. `source` is the text that the
    values were copied from, without white space; it tells code pages apart. With `allows_nesting`,
    an object in a JSON file is its JSON text, as in a CSV file, and not an error.
    """
    file, hints = Path(path), Hints(columns, source)
    suffix = file.suffix.lower()
    if suffix in SHEET_SUFFIXES:
        return from_lines(sheet_lines(file, hints, is_workbook=suffix == ".xlsx"), hints, file)
    if suffix in JSON_SUFFIXES:
        entries = readable(records.read_json(file, hints), file)
        return from_records(map(_flattened, entries) if allows_nesting else entries, columns)
    if suffix == ".xml":
        return from_records(readable(records.read_xml(file), file), columns)
    raise TableError(f"{file}: rows are read from .csv, .tsv, .xlsx, .json, .jsonl or .xml; save it as one")


def sheet_lines(path: Path, hints: Hints, *, is_workbook: bool) -> Iterator[Line]:
    if is_workbook:
        from scrapy_nary.tables import workbook  # openpyxl takes 0.1 s to import.
    return readable((workbook if is_workbook else delimited).read_lines(path, hints), path)


def read_sent_table(content: bytes | str, name: str) -> Table:
    """Read CSV or TSV that came in a response. It is text if its encoding was declared.

    Nobody can edit it, so a column that has no name of its own is given one. Cells keep their white space.
    """
    hints = Hints((), "")
    lines = delimited.sent_lines(content, name, hints)
    if not (head := list(islice(lines, SAMPLE_ROWS))):
        return Table((), iter(()))
    head = head[find_header(head, hints) :]
    header = [""] * len(head[0][1]) if lacks_header(head) else head.pop(0)[1]
    used = set().union(*(filled(cells) for _, cells in head))
    columns: dict[int, str] = {}
    taken = set()
    for position, written in enumerate(map(collapse, header)):
        if written or position in used or not any(header):
            is_own = written and written not in taken
            columns[position] = written if is_own else f"{written or 'column'}_{position + 1}"
            taken.add(written)
    names = _distinct(list(columns.values()), name)
    return Table(tuple(names), _rows(chain(head, lines), columns, name, is_raw=True))


def _flattened(entry: records.Entry) -> records.Entry:
    place, record = entry
    if not isinstance(record, dict) or not any(map(is_nested, record.values())):
        return entry
    return place, {
        key: json.dumps(it, ensure_ascii=False) if is_nested(it) else it for key, it in record.items()
    }


def from_records(source: Iterable[records.Entry], known: Sequence[str] = ()) -> Table:
    """Make a table of (place, mapping) pairs, whose keys may differ from one to the next."""
    columns: dict[str, None] = {}

    def to_row(place: str, record: object) -> FileRow:
        if not isinstance(record, Mapping) or not all(isinstance(key, str) and key.strip() for key in record):
            raise TableError(f'{place}: a row must have named values, such as {{"name": "Lamp"}}')
        names: Iterable[str] = record.keys()
        if not record.keys() <= columns.keys():
            names = respell([collapse(key) for key in record], [*columns, *known])
            columns.update(dict.fromkeys(_distinct(names, place)))
        cells = {
            name: to_cell(value, place, name) for name, value in zip(names, record.values(), strict=True)
        }
        return FileRow(cells, place)

    rows = (to_row(*record) for record in source)
    head = list(islice(rows, SAMPLE_ROWS))
    whole = (
        FileRow(columns | row.values, row.place) for row in chain(head, rows) if any(row.values.values())
    )
    return Table(tuple(columns), whole)


def readable(items: Iterator[_T], path: Path) -> Iterator[_T]:
    try:
        yield from items
    except OSError as error:
        raise TableError(f"{path}: cannot be read: {error.strerror or error}") from error


def from_lines(lines: Iterator[Line], hints: Hints, path: Path, *, is_raw: bool = False) -> Table:
    """If it `is_raw`, the cells keep their white space."""
    if not (head := list(islice(lines, SAMPLE_ROWS))):
        return Table((), iter(()))
    index = find_header(head, hints)
    number, header = head[index]
    written = {position: collapse(name) for position, name in enumerate(header) if name}
    names = _distinct(respell(list(written.values()), hints.columns), f"{path}:{number}")
    positions = dict(zip(written, names, strict=True))
    return Table(tuple(names), _rows(chain(head[index + 1 :], lines), positions, path, is_raw=is_raw))


def _distinct(names: list[str], place: str) -> list[str]:
    for name, count in Counter(names).items():
        if count > 1:
            raise TableError(f"{place}: {count} columns are called {name!r}; give each its own name")
    return names


def _rows(
    lines: Iterable[Line], columns: Mapping[int, str], path: Path | str, *, is_raw: bool = False
) -> Iterator[FileRow]:
    header = [fold(name) for name in columns.values()]
    next_number = None
    for number, cells in lines:
        follows_gap = next_number is not None and number > next_number
        next_number = number + 1 + "".join(cells).count("\n")
        place = f"{path}:{number}"
        values: dict[str, Cell] = dict.fromkeys(columns.values())
        for position, cell in enumerate(cells):
            if position in columns:
                values[columns[position]] = (
                    (cell.replace("\0", "") or None) if is_raw else to_cell(cell, place, columns[position])
                )
            elif cell:
                advice = "; name the column, or put quotes around a value that holds the separator"
                raise TableError(
                    f"{place}: {cell[:60]!r} is in column {position + 1}, which has no name in the header "
                    f"({', '.join(columns.values())}){'' if is_raw else advice}"
                )
        # Files that were joined end to end repeat their header.
        if len(header) == 1 or any(fold(str(a)) != b for a, b in zip(values.values(), header, strict=True)):
            yield FileRow(values, place, follows_gap)
