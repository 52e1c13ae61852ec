"""Scrapy item exporters whose output stays data, whatever the values and the column names.

Values may be text, None, int, Decimal, date, datetime, or lists of these.
"""

import codecs
import csv
import json
import logging
import math
import os
import re
import weakref
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

from itemadapter import ItemAdapter, is_item
from scrapy.exporters import BaseItemExporter

from scrapy_nary.errors import OutputError
from scrapy_nary.files import replacing
from scrapy_nary.tables.cells import LIST_SEPARATOR, guard_formula

logger = logging.getLogger(__name__)

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_XLSX_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
_XLSX_ROWS = 1_048_576
_XLSX_CELL_CHARACTERS = 32_767


class _Exporter(BaseItemExporter):
    """Nothing is held back: when `export_item` returns, the row has been given to the file."""

    _unencodable = "backslashreplace"

    def __init__(self, file: IO[bytes], **options: Any) -> None:
        super().__init__(dont_fail=True, **options)
        self.file = file
        chosen = self.fields_to_export or ()
        self._headings = dict(chosen) if isinstance(chosen, Mapping) else {name: name for name in chosen}
        self.encoding = self.encoding or "utf-8"
        self._encode = codecs.getincrementalencoder(self.encoding)(self._unencodable).encode
        if file.seekable() and file.tell():
            self._encode("")  # A byte order mark belongs only at the start of a file.

    def write(self, text: str) -> None:
        self.file.write(self._encode(text))

    def _row(self, item: Any) -> dict[str, Any]:
        if type(item) is dict and not self._headings:
            return item
        fields = ItemAdapter(item)
        return {
            heading: self.serialize_field(fields.get_field_meta(name), heading, fields[name])
            if name in fields
            else None
            for name, heading in (self._headings or {it: it for it in fields.field_names()}).items()
        }


class JsonLinesExporter(_Exporter):
    def __init__(self, file: IO[bytes], **options: Any) -> None:
        super().__init__(file, **options)
        is_unicode = codecs.lookup(str(self.encoding)).name.startswith("utf")
        self._to_json = json.JSONEncoder(ensure_ascii=not is_unicode).encode

    def export_item(self, item: Any) -> None:
        self.write(f"{self._to_json(_plain(self._row(item)))}\n")


class JsonExporter(JsonLinesExporter):
    _before_row = "\n"

    def start_exporting(self) -> None:
        self.write("[")

    def export_item(self, item: Any) -> None:
        self.write(self._before_row + self._to_json(_plain(self._row(item))))
        self._before_row = ",\n"

    def finish_exporting(self) -> None:
        self.write("\n]\n")


class XmlExporter(_Exporter):
    _unencodable = "xmlcharrefreplace"

    def start_exporting(self) -> None:
        self.write(f'<?xml version="1.0" encoding="{str(self.encoding).removesuffix("-sig")}"?>\n<Items>\n')

    def export_item(self, item: Any) -> None:
        self.write(f"<Item>{_NOT_IN_XML.sub('', _xml_content(self._row(item)))}</Item>\n")

    def finish_exporting(self) -> None:
        self.write("</Items>\n")


class _SheetExporter(_Exporter):
    """The first row fixes the columns. `columns` go first, and are the header if no row comes."""

    def __init__(self, file: IO[bytes], *, columns: Sequence[str] = (), **options: Any) -> None:
        super().__init__(file, **options)
        self._columns = dict.fromkeys(self._headings.values() or columns)
        self._has_header = not options.get("include_headers_line", True)
        self.left_out: set[str] = set()

    def export_item(self, item: Any) -> None:
        row = self._row(item)
        if not self._columns or not self._has_header:
            self._columns.update(dict.fromkeys(row))
        self._write_header()
        if late := row.keys() - self._columns.keys() - self.left_out:
            self.left_out |= late
            logger.error("Left out of the feed, as its header is already written: %s", sorted(late))
        self._write_cells([row.get(column) for column in self._columns])

    def finish_exporting(self) -> None:
        self._write_header()

    def _write_header(self) -> None:
        if self._columns and not self._has_header:
            self._has_header = True
            self._write_cells(list(self._columns))

    def _write_cells(self, cells: list[Any]) -> None:
        raise NotImplementedError


class CsvExporter(_SheetExporter):
    """To append, give `include_headers_line=False`, and the file's header as `columns`."""

    _delimiter = ","

    def __init__(self, file: IO[bytes], **options: Any) -> None:
        super().__init__(file, **options)
        self._writer = csv.writer(self, delimiter=options.get("delimiter", self._delimiter))

    def _write_cells(self, cells: list[Any]) -> None:
        self._writer.writerow([guard_formula(as_text(cell)) for cell in cells])


class TsvExporter(CsvExporter):
    _delimiter = "\t"


class XlsxExporter(_SheetExporter):
    """A workbook reaches its file only at the end. Until then its rows wait on disk."""

    def start_exporting(self) -> None:
        from openpyxl import Workbook  # It takes 0.1 s to import.

        self._book = Workbook(write_only=True)
        self._add_sheet()

    def finish_exporting(self) -> None:
        super().finish_exporting()
        self._book.save(self.file)

    def _add_sheet(self) -> None:
        self._sheet = self._book.create_sheet("Rows")
        self._sheet.freeze_panes = "A2"
        self._rows_in_sheet = 0
        # After an error, a sheet that is left open would print a traceback at exit.
        weakref.finalize(self, lambda sheet: sheet.closed or sheet.close(), self._sheet)

    def _write_cells(self, cells: list[Any]) -> None:
        if self._rows_in_sheet == _XLSX_ROWS:
            self._add_sheet()
            self._write_cells(list(self._columns))
        self._sheet.append([self._cell(*pair) for pair in zip(self._columns, cells, strict=True)])
        self._rows_in_sheet += 1

    def _cell(self, column: str, value: Any) -> Any:
        from openpyxl.cell import WriteOnlyCell

        if isinstance(value, datetime) and value.tzinfo:
            value = value.astimezone(UTC).replace(tzinfo=None)
        if value is None or _fits_a_spreadsheet(value):
            return value
        text = _XLSX_ESCAPE.sub("_x005F_", _NOT_IN_XML.sub("", as_text(value)))
        if len(text) > _XLSX_CELL_CHARACTERS:
            raise OutputError(
                f"column {column!r} has a value of {len(text):,} characters, and an XLSX cell holds "
                f"{_XLSX_CELL_CHARACTERS:,}; write .jsonl or .csv instead"
            )
        cell = WriteOnlyCell(self._sheet, text)
        cell.data_type, cell.number_format = "s", "@"
        return cell


EXPORTERS: dict[str, type[_Exporter]] = {
    "csv": CsvExporter,
    "tsv": TsvExporter,
    "json": JsonExporter,
    "jsonl": JsonLinesExporter,
    "jsonlines": JsonLinesExporter,
    "jl": JsonLinesExporter,
    "xml": XmlExporter,
    "xlsx": XlsxExporter,
}


def format_of(path: str | os.PathLike[str]) -> str:
    """The key in `EXPORTERS` that a file's name asks for."""
    name = Path(path).suffix.lower().removeprefix(".")
    if name not in EXPORTERS:
        raise OutputError(
            f"{path}: unknown format; end the name with .csv, .tsv, .json, .jsonl, .xml or .xlsx"
        )
    return name


def write_rows(
    path: str | os.PathLike[str], columns: Sequence[str], rows: Iterable[Mapping[str, Any]]
) -> None:
    """Replace a file with these rows, or leave it as it was if anything goes wrong."""
    kind = EXPORTERS[format_of(path)]
    with replacing(path) as file:
        export(kind(file, columns=columns), rows)


def export(exporter: BaseItemExporter, rows: Iterable[Mapping[str, Any]]) -> None:
    exporter.start_exporting()
    for row in rows:
        exporter.export_item(row)
    exporter.finish_exporting()


def as_text(value: Any) -> str:
    """A value as it stands in a CSV cell."""
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, list | tuple):
        return LIST_SEPARATOR.join(map(as_text, value))
    plain = _plain(value)
    return "" if plain is None else plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _plain(value: Any) -> Any:
    """A value made of what JSON has. A number that a float would change stays whole, as text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(key): it if type(it) is str else _plain(it) for key, it in value.items()}
    if isinstance(value, list | tuple | set):
        return [_plain(it) for it in value]
    if isinstance(value, float | Decimal) and not math.isfinite(value):
        return None
    if isinstance(value, Decimal) and Decimal(repr(float(value))) != value:
        return format(value, "f")
    if isinstance(value, float | Decimal):
        return float(value)
    if isinstance(value, date):
        return value.isoformat()
    return _plain(ItemAdapter(value).asdict()) if is_item(value) else str(value)


def _fits_a_spreadsheet(value: Any) -> bool:
    """Spreadsheets keep 15 digits, and their calendar starts in 1900."""
    if isinstance(value, int | float | Decimal):
        return math.isfinite(value) and Decimal(f"{value:.15g}") == Decimal(str(value))
    return isinstance(value, date) and value.year >= 1900


@lru_cache
def xml_names(columns: tuple[str, ...]) -> tuple[str, ...]:
    """A distinct element name for each column. Where it differs, a `name` attribute holds the column's."""
    names: list[str] = []
    for column in columns:
        name = "".join(letter if _is_xml_name(f"a{letter}") else "_" for letter in column)
        name = name if _is_xml_name(name) else f"_{name}"
        while name in names or (name != column and name in columns):
            name += "_"
        names.append(name)
    return tuple(names)


def _is_xml_name(name: str) -> bool:
    """Ask expat, whose idea of a name is narrower than that of other parsers."""
    try:
        return ElementTree.fromstring(f"<{name}/>").tag == name
    except (ElementTree.ParseError, UnicodeError):
        return False


def _xml_content(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "".join(f"<value>{_xml_content(it)}</value>" for it in value)
    if not isinstance(value, dict):
        return escape(as_text(value), {"\r": "&#13;"})
    columns = tuple(map(str, value))
    fields = []
    for column, name, it in zip(columns, xml_names(columns), value.values(), strict=True):
        start = name if name == column else f"{name} name={quoteattr(column)}"
        fields.append(f"<{start}/>" if it is None else f"<{start}>{_xml_content(it)}</{name}>")
    return "".join(fields)
