"""Exporters for SQLite and Parquet, whose columns have types. A type is known only after the last row."""

import pickle
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import date, datetime
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from scrapy_nary.errors import OutputError
from scrapy_nary.tables.database import TABLE, create_table, insert_statement
from scrapy_nary.tables.exporters import Exporter, as_json, as_text, plain

_BATCH_BYTES = 1 << 20
_MOST_FIELDS = 200  # An object with more keys than this, over all rows, is a map of names and no record.
_NUMBERS = {frozenset({"integer", "float"}): "float", frozenset({"integer", "long"}): "long"}
_SQL_TYPES = {
    "str": "TEXT",
    "bool": "BOOLEAN",
    "integer": "INTEGER",
    "long": "INTEGER",
    "float": "REAL",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "zoned": "TIMESTAMP",
    "list": "JSON",
    "dict": "JSON",
}


class _ColumnType:
    """What the values of a column, of a list or of an object's field have been."""

    def __init__(self) -> None:
        self.kinds: set[str] = set()
        self.fields: dict[str, _ColumnType] = defaultdict(_ColumnType)
        self.members: dict[None, _ColumnType] = defaultdict(_ColumnType)

    def add(self, value: Any) -> None:
        match value:
            case None:
                return
            case str():
                kind = "str"
            case bool() | float():
                kind = type(value).__name__
            case int():  # A long one would not survive among floats.
                kind = "integer" if abs(value) <= 1 << 53 else "long" if abs(value) < 1 << 63 else "huge"
            case datetime():
                kind = "zoned" if value.tzinfo else "datetime"
            case date():
                kind = "date"
            case list():
                kind = "list"
                for member in value:
                    self.members[None].add(member)
            case _:
                kind = "dict"
                for name, field in value.items():
                    self.fields[name].add(field)
        self.kinds.add(kind)

    @property
    def kind(self) -> str | None:
        """None if no one type holds all the values, or there were none."""
        return next(iter(self.kinds)) if len(self.kinds) == 1 else _NUMBERS.get(frozenset(self.kinds))


class _TypedExporter(Exporter):
    """The rows wait on disk."""

    def _set_options(self) -> None:
        if self.file.seekable() and self.file.tell():
            raise OutputError("rows cannot be added to this kind of file; replace it with -O")

    def start_exporting(self) -> None:
        self._waiting, self._count = TemporaryFile(), 0  # noqa: SIM115
        self._types = defaultdict(_ColumnType, {name: _ColumnType() for name in self._columns})

    def export_item(self, item: Any) -> None:
        row = plain(self.row_of(item), date)
        for name, value in row.items():
            self._types[name].add(value)
        pickle.dump(row, self._waiting)
        self._count += 1

    def finish_exporting(self) -> None:
        for name, column in self._types.items():
            if not column.kinds:
                column.add(self._samples.get(name))
        with self._waiting, TemporaryDirectory(prefix="nary-") as folder:
            self._waiting.seek(0)
            self._write_file(path := Path(folder, "rows"))
            with path.open("rb") as written:
                shutil.copyfileobj(written, self.file)

    def _batches(self) -> Iterator[list[dict[str, Any]]]:
        batch, start = [], 0
        for left in reversed(range(self._count)):
            batch.append(pickle.load(self._waiting))
            if not left or self._waiting.tell() - start > _BATCH_BYTES:
                yield batch
                batch, start = [], self._waiting.tell()

    def _write_file(self, path: Path) -> None:
        raise NotImplementedError


class SqliteExporter(_TypedExporter):
    """A database of just this table. `DatabaseOutput` brings it into one that may have others."""

    def _write_file(self, path: Path) -> None:
        types = {name: _SQL_TYPES.get(it.kind or "", "") for name, it in self._types.items()}
        try:
            with closing(sqlite3.connect(path)) as database, database:
                if types:
                    create_table(database, types)
                    rows = (
                        [_for_sql(row.get(it)) for it in types] for rows in self._batches() for row in rows
                    )
                    database.executemany(insert_statement(types), rows)
        except (sqlite3.Error, ValueError) as error:
            raise OutputError(f"the SQLite table {TABLE!r} cannot be made: {error}") from error


def _for_sql(value: Any) -> Any:
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 1 << 63):
        return value
    return _text(value)


def _text(value: Any) -> str:
    """Half a surrogate pair, which JSON can bring, is no UTF-8."""
    text = as_json(value) if isinstance(value, list) else as_text(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def check_pyarrow() -> None:
    if not find_spec("pyarrow"):
        raise OutputError("Parquet needs pyarrow: pip install 'scrapy-nary[parquet]'")


class ParquetExporter(_TypedExporter):
    def _set_options(self) -> None:
        super()._set_options()
        check_pyarrow()

    def _write_file(self, path: Path) -> None:
        import pyarrow.parquet

        schema = pyarrow.schema({name: _arrow_type(it) for name, it in self._types.items()})
        fit = _arrow_fitter(pyarrow.struct(schema))
        with pyarrow.parquet.ParquetWriter(path, schema) as writer:
            for rows in self._batches():
                writer.write_table(pyarrow.Table.from_pylist(list(map(fit, rows)), schema))


def _arrow_type(column: _ColumnType) -> Any:
    import pyarrow

    if column.kind == "list":
        return pyarrow.list_(_arrow_type(column.members[None]))
    if column.kind == "dict" and 0 < len(column.fields) <= _MOST_FIELDS:
        return pyarrow.struct({name: _arrow_type(it) for name, it in column.fields.items()})
    return {
        "bool": pyarrow.bool_(),
        "integer": pyarrow.int64(),
        "long": pyarrow.int64(),
        "float": pyarrow.float64(),
        "date": pyarrow.date32(),
        "datetime": pyarrow.timestamp("us"),
        "zoned": pyarrow.timestamp("us", "UTC"),
    }.get(column.kind or "", pyarrow.string())


def _arrow_fitter(kind: Any) -> Any:
    """A function that gives a value with text in all the places where the type has text."""
    from pyarrow import types

    if types.is_list(kind):
        member = _arrow_fitter(kind.value_type)
        return lambda value: value and list(map(member, value))
    if types.is_struct(kind):
        fields = {it.name: _arrow_fitter(it.type) for it in kind}
        return lambda value: value and {name: fields[name](it) for name, it in value.items()}
    is_text = types.is_string(kind)
    return lambda value: _text(value) if is_text and value is not None else value
