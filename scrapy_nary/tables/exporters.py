"""Scrapy item exporters whose output stays data, whatever the values and the column names.

Values may be text, None, bool, int, Decimal, date, datetime, or lists and dicts of values.
"""

import codecs
import csv
import errno
import io
import json
import logging
import math
import os
import re
import weakref
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import lru_cache
from tempfile import gettempdir
from typing import IO, Any, Self
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

from itemadapter import ItemAdapter, is_item
from lxml import etree
from scrapy.exporters import BaseItemExporter
from scrapy.settings import BaseSettings

from scrapy_nary.errors import OutputError
from scrapy_nary.tables.cells import LIST_SEPARATOR, guard_formula, is_nested

logger = logging.getLogger(__name__)

NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_XLSX_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
_SHEET_END = b"</worksheet>"
XLSX_ROWS = 1_048_576
_XLSX_CELL_CHARACTERS = 32_767


class UnfitRowError(OutputError):
    """A format cannot hold this row. Nothing of it was written, so the next one can follow."""


class Exporter(BaseItemExporter):
    """Nothing is held back: when `export_item` returns, the row has been given to the file.

    The options are those of Scrapy's exporter for the format. `faults` says what the file lacks.
    `nested` are the columns that hold lists of objects, which an empty list cannot show. `samples` are values
    that give their type to a column of nothing but nulls.
    """

    _unencodable = "backslashreplace"

    def __init__(
        self,
        file: IO[bytes],
        *,
        columns: Sequence[str] = (),
        nested: Collection[str] = (),
        samples: Mapping[str, Any] | None = None,
        escapes_formulas: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(dont_fail=True, **{"indent": 0, **options})
        self.file = file
        self.faults: set[str] = set()
        chosen = self.fields_to_export or ()
        self._headings = dict(chosen) if isinstance(chosen, Mapping) else {name: name for name in chosen}
        self._columns = list(columns or self._headings.values())
        self._nested = [self._headings.get(name, name) for name in nested]
        self._samples = {self._headings.get(name, name): it for name, it in (samples or {}).items()}
        self._guard = guard_formula if escapes_formulas else str
        self.encoding = self.encoding or "utf-8"
        self._is_unicode = codecs.lookup(self.encoding).name.startswith("utf")
        self._set_options(**self._kwargs)
        self._encode = codecs.getincrementalencoder(self.encoding)(self._unencodable).encode
        if file.seekable() and file.tell():
            self._encode("")  # A byte order mark belongs only at the start of a file.

    @classmethod
    def from_crawler(cls, crawler: Any, file: IO[bytes], **options: Any) -> Self:
        return cls(file, **{"escapes_formulas": escapes_formulas(crawler.settings), **options})

    def _set_options(self, *args: Any, **options: Any) -> None:
        raise NotImplementedError

    def write(self, text: str) -> None:
        try:
            self.file.write(self._encode(text))
        except UnicodeEncodeError as error:
            raise UnfitRowError(f"{self.encoding} has no {error.object[error.start]!r}; use utf-8") from error

    def row_of(self, item: Any) -> dict[str, Any]:
        if type(item) is dict and not self._headings:
            return item
        fields = ItemAdapter(item)
        return {
            heading: self.serialize_field(fields.get_field_meta(name), heading, fields[name])
            if name in fields
            else None
            for name, heading in (self._headings or {it: it for it in fields.field_names()}).items()
        }


class JsonLinesExporter(Exporter):
    def _set_options(self, **options: Any) -> None:
        options["ensure_ascii"] = options.get("ensure_ascii") or not self._is_unicode
        self._to_json = json.JSONEncoder(**options).encode

    def export_item(self, item: Any) -> None:
        self.write(f"{self._to_json(plain(self.row_of(item)))}\n")


class JsonExporter(JsonLinesExporter):
    def _set_options(self, **options: Any) -> None:
        super()._set_options(indent=max(self.indent or 0, 0) or None, **options)
        self._before_row = self._newline = "" if self.indent is None else "\n"

    def start_exporting(self) -> None:
        self.write("[")

    def export_item(self, item: Any) -> None:
        self.write(self._before_row + self._to_json(plain(self.row_of(item))))
        self._before_row = f",{self._newline}"

    def finish_exporting(self) -> None:
        self.write(f"{self._newline}]\n")


class XmlExporter(Exporter):
    _unencodable = "xmlcharrefreplace"

    def _set_options(self, root_element: str = "Items", item_element: str = "Item") -> None:
        for name in (root_element, item_element):
            if not all(map(_is_xml_name, name.split(":", 1))):
                raise ValueError(f"{name!r} cannot be the name of an XML element")
        self._root, self._item = root_element, item_element
        self._step = " " * (self.indent or 0)
        self._newline = "" if self.indent is None else "\n"

    def start_exporting(self) -> None:
        encoding = str(self.encoding).removesuffix("-sig")
        self.write(f'<?xml version="1.0" encoding="{encoding}"?>\n<{self._root}>{self._newline}')

    def export_item(self, item: Any) -> None:
        content = NOT_IN_XML.sub("", self._content(self.row_of(item), 1))
        self.write(f"{self._step}<{self._item}>{content}</{self._item}>{self._newline}")

    def finish_exporting(self) -> None:
        self.write(f"</{self._root}>\n")

    def _content(self, value: Any, depth: int) -> str:
        if isinstance(value, list | tuple):
            children = [f"<value>{self._content(it, depth + 1)}</value>" for it in value]
        elif not isinstance(value, str | dict | None) and is_item(value):
            return self._content(dict(ItemAdapter(value)), depth)
        elif isinstance(value, dict):
            columns, children = tuple(map(str, value)), []
            for column, name, it in zip(columns, xml_names(columns), value.values(), strict=True):
                if not self._is_unicode:  # A name cannot hold a character reference.
                    name = name.encode(str(self.encoding), "replace").decode(str(self.encoding))
                    name = name.replace("?", "_")
                start = name if name == column else f"{name} name={quoteattr(column)}"
                content = self._content(it, depth + 1)
                children.append(f"<{start}/>" if it is None else f"<{start}>{content}</{name}>")
        else:
            return escape(as_text(value), {"\r": "&#13;"})
        margin = f"\n{self._step * depth}" if self._step and children else ""
        return "".join(f"{margin}{self._step}{child}" for child in children) + margin


class _SheetExporter(Exporter):
    """The first row fixes the columns. `columns` go first, and are the header if no row comes."""

    def _set_options(self, include_headers_line: bool = True, join_multivalued: str = LIST_SEPARATOR) -> None:
        self._has_header = not include_headers_line
        self._separator = join_multivalued
        self._known: set[str] | None = None

    def export_item(self, item: Any) -> None:
        row = self.row_of(item)
        if self._known is None:
            if not self._columns or not self._has_header:
                self._columns += [column for column in row if column not in self._columns]
            self._known = set(self._columns)
        self._write_header()
        for column in sorted(row.keys() - self._known):
            self._known.add(column)
            self.faults.add(f"its header lacks {column!r}, so those values are not in it; .jsonl keeps them")
            logger.error("Left out of the feed, as its header is already written: %r", column)
        if self._nested:
            row = row | {column: "[]" for column in self._nested if row.get(column) == []}
        self._write_cells([row.get(column) for column in self._columns])

    def finish_exporting(self) -> None:
        self._write_header()

    def _write_header(self) -> None:
        if self._columns and not self._has_header:
            self._write_cells(self._columns)
            self._has_header = True

    def _write_cells(self, cells: list[Any]) -> None:
        raise NotImplementedError


class _Number(str):
    """A number as we spell it, which ``csv.QUOTE_NONNUMERIC`` leaves bare."""

    def __float__(self) -> float:
        return float(str(self))


class CsvExporter(_SheetExporter):
    """To append, give `include_headers_line=False`, and the file's header as `columns`."""

    _dialect = "excel"

    def _set_options(
        self,
        include_headers_line: bool = True,
        join_multivalued: str = LIST_SEPARATOR,
        errors: str | None = None,
        **options: Any,
    ) -> None:
        super()._set_options(include_headers_line, join_multivalued)
        self._must_check = not (errors or self._is_unicode)
        codecs.lookup_error(errors or "strict")
        self._unencodable = errors or self._unencodable
        dialect = csv.reader((), **{"dialect": self._dialect, **options}).dialect
        # Before Python 3.13, a line break is quoted only if the terminator holds it.
        self._writer = csv.writer(self, dialect, lineterminator=f"{dialect.lineterminator}\r\n")

    def write(self, text: str) -> None:
        if self._must_check:
            try:
                text.encode(str(self.encoding))
            except UnicodeEncodeError:
                self.faults.add(f"characters that {self.encoding} lacks were written as escapes; use utf-8")
        super().write(text.removesuffix("\r\n"))

    def _write_cells(self, cells: list[Any]) -> None:
        try:
            self._writer.writerow([self._guard(it) if type(it) is str else self._cell(it) for it in cells])
        except csv.Error as error:
            raise UnfitRowError(f"{error}; change the feed's quoting") from error

    def _cell(self, value: Any) -> str | None:
        if type(value) in (int, float, Decimal):
            return _Number(as_text(value))
        return None if value is None else self._guard(as_text(value, self._separator))


class TsvExporter(CsvExporter):
    _dialect = "excel-tab"


class XlsxExporter(_SheetExporter):
    """A workbook reaches its file only at the end. Until then its rows wait on disk."""

    def start_exporting(self) -> None:
        from openpyxl import Workbook  # It takes 0.1 s to import.

        self._book = Workbook(write_only=True)
        self._add_sheet()

    def finish_exporting(self) -> None:
        super().finish_exporting()
        for sheet in self._book:
            with _writing_sheet():
                sheet.close()
                with open(sheet._writer.out, "rb") as written:  # lxml keeps quiet if its last write fails.
                    written.seek(max(os.path.getsize(written.name) - len(_SHEET_END), 0))
                    if written.read() != _SHEET_END:
                        raise etree.SerialisationError("IO_ENOSPC")
        # A zip file is written out of order, which a post-processing plugin cannot follow.
        self._book.save(packed := io.BytesIO())
        self.file.write(packed.getvalue())

    def _add_sheet(self) -> None:
        self._sheet = self._book.create_sheet("Rows")
        self._sheet.freeze_panes = "A2"
        self._rows_in_sheet = 0
        weakref.finalize(self, _abandon, self._sheet)

    def _write_cells(self, cells: list[Any]) -> None:
        if self._rows_in_sheet == XLSX_ROWS:
            self._add_sheet()
            self._write_cells(self._columns)
        row = [self._cell(*pair) for pair in zip(self._columns, cells, strict=True)]
        with _writing_sheet():
            self._sheet.append(row)
        self._rows_in_sheet += 1

    def _cell(self, column: str, value: Any) -> Any:
        from openpyxl.cell import WriteOnlyCell

        if value is None or _fits_a_spreadsheet(value):
            is_zoned = isinstance(value, datetime) and value.tzinfo
            return value.astimezone(UTC).replace(tzinfo=None) if is_zoned else value
        text = _XLSX_ESCAPE.sub("_x005F_", NOT_IN_XML.sub("", as_text(value, self._separator)))
        if len(text) > _XLSX_CELL_CHARACTERS:
            raise UnfitRowError(
                f"column {column!r} has a value of {len(text):,} characters, and an XLSX cell holds "
                f"{_XLSX_CELL_CHARACTERS:,}; write .jsonl or .csv instead"
            )
        cell = WriteOnlyCell(self._sheet, text)
        cell.data_type, cell.number_format = "s", "@"
        return cell


@contextmanager
def _writing_sheet() -> Iterator[None]:
    try:
        yield
    except etree.SerialisationError as error:  # Such as IO_ENOSPC.
        number = getattr(errno, str(error).removeprefix("IO_"), errno.EIO)
        raise OSError(number, f"{os.strerror(number)} (its rows wait in {gettempdir()})") from error


def _abandon(sheet: Any) -> None:
    """After an error, a sheet that is left open would print a traceback at exit."""
    with suppress(Exception):
        if not sheet.closed:
            sheet.close()


def escapes_formulas(settings: BaseSettings) -> bool:
    try:
        return settings.getbool(name := "NARY_ESCAPE_FORMULAS", True)
    except ValueError:
        raise OutputError(f"{name} must be 1 or 0, not {settings[name]!r}") from None


def export(exporter: BaseItemExporter, rows: Iterable[Mapping[str, Any]]) -> None:
    exporter.start_exporting()
    for row in rows:
        exporter.export_item(row)
    exporter.finish_exporting()


def as_text(value: Any, separator: str = LIST_SEPARATOR) -> str:
    """A value as it stands in a CSV cell."""
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, list | tuple) and not is_nested(value) and not any(map(is_item, value)):
        return separator.join(as_text(it, separator) for it in value)
    simple = plain(value)
    return "" if simple is None else simple if isinstance(simple, str) else as_json(simple)


def as_json(value: Any) -> str:
    return json.dumps(plain(value), ensure_ascii=False)


def plain(value: Any, kept: type | tuple[type, ...] = ()) -> Any:
    """A value of JSON's types and those `kept`. A number that a float would change stays whole, as text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(key): it if type(it) is str else plain(it, kept) for key, it in value.items()}
    if isinstance(value, list | tuple | set):
        return [plain(it, kept) for it in value]
    if isinstance(value, float | Decimal) and not math.isfinite(value):
        return None
    if isinstance(value, kept):
        return value
    if isinstance(value, Decimal) and Decimal(repr(float(value))) != value:
        return format(value, "f")
    if isinstance(value, float | Decimal):
        return float(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return plain(ItemAdapter(value).asdict(), kept) if is_item(value) else str(value)


def _fits_a_spreadsheet(value: Any) -> bool:
    """Spreadsheets keep 15 digits, and their calendar starts in 1900."""
    if isinstance(value, bool):
        return True
    if isinstance(value, int | float | Decimal):
        exact = Decimal(repr(value) if isinstance(value, float) else value)
        return exact.is_finite() and Decimal(f"{float(exact):.15g}") == exact
    if isinstance(value, datetime) and value.tzinfo:
        return datetime(1900, 1, 1, tzinfo=UTC) <= value <= datetime.max.replace(tzinfo=UTC)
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
