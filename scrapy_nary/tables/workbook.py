"""The lines of an XLSX workbook, each cell as the spreadsheet shows it."""

import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import closing
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from scrapy_nary.errors import TableError
from scrapy_nary.tables.cells import to_cell
from scrapy_nary.tables.exporters import XLSX_ROWS
from scrapy_nary.tables.header import SAMPLE_ROWS, Hints, Line, filled, find_header

MAX_UNPACKED_BYTES = 1 << 30

_DIGITS = re.compile(r"(0+)(?:\.(0+))?")
# openpyxl lets through whatever its parts raise. XML errors are SyntaxErrors.
_DAMAGE = (BadZipFile, zlib.error, EOFError, LookupError, SyntaxError, TypeError, ValueError)


def read_lines(path: Path, hints: Hints) -> Iterator[Line]:
    try:
        with path.open("rb") as file:
            if sum(part.file_size for part in ZipFile(file).infolist()) > MAX_UNPACKED_BYTES:
                raise TableError(f"{path}: unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
            with warnings.catch_warnings(action="ignore"):  # About styles and extensions that we do not use.
                book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
            with closing(book):
                sheet = max(book.worksheets, key=lambda sheet: _promise(sheet, hints))
                for line in _lines(sheet):
                    yield line
                    if line[0] == XLSX_ROWS:  # Our exporter goes on in further sheets.
                        yield from chain.from_iterable(map(_lines, book.worksheets[book.index(sheet) + 1 :]))
    except _DAMAGE as error:
        raise TableError(
            f'{path}: is not a workbook that can be opened; save it as "Excel Workbook" with no password'
        ) from error


def _promise(sheet: Any, hints: Hints) -> tuple[bool | int, ...]:
    """Of several sheets, the first that looks like the table is the table."""
    lines = list(islice(_lines(sheet), SAMPLE_ROWS))
    if not lines or sheet.sheet_state != "visible":
        return ()
    index = find_header(lines, hints)
    header = lines[index][1]
    copied = any(hints.is_copied(cell) for _, cells in lines[index + 1 :] for cell in cells)
    return hints.names_in(header), copied, len(filled(header)) > 1


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs state a size that is too small.
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_shown(cell) for cell in row]
        if any(cells):
            yield number, cells


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return unescape(value).strip()
    text = str(to_cell(value, "", "") or "")
    if type(value) not in (int, float):
        return text
    pattern = cell.number_format.partition(";")[0]
    number, unit = (Decimal(text).scaleb(2), "%") if pattern.endswith("%") else (Decimal(text), "")
    whole, _, fraction = format(abs(number), "f").partition(".")
    if zeros := _DIGITS.search(pattern):  # Such a format shows 7 as 007, or 12.5 as 12.50.
        whole, fraction = whole.zfill(len(zeros[1])), fraction.ljust(len(zeros[2] or ""), "0")
    return f"{'-' * (number < 0)}{whole}{'.' * bool(fraction)}{fraction}{unit}"
