"""Reading back the rows that a run wrote. Unlike `read_table`, this keeps types, nesting and white space."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from scrapy_nary.errors import TableError
from scrapy_nary.tables import database, records
from scrapy_nary.tables.header import Hints
from scrapy_nary.tables.reader import from_lines, readable, sheet_lines
from scrapy_nary.tables.typed_exporters import check_pyarrow

_PARQUET_ROWS = 2000


def read_earlier(name: str, kind: str, columns: Sequence[str]) -> Iterator[records.Entry]:
    """`kind` is a key of `EXPORTERS`. `columns` point out the header of a sheet that someone has edited."""
    path, hints = Path(name), Hints(columns)
    if path.is_file() and path.stat().st_size:
        for place, row in readable(_entries(path, kind, hints), path):
            if not isinstance(row, dict):
                raise TableError(f'{place}: a row must have named values, such as {{"name": "Lamp"}}')
            yield place, row


def _entries(path: Path, kind: str, hints: Hints) -> Iterator[records.Entry]:
    if kind in ("sqlite", "parquet"):
        rows = database.read_rows(str(path)) if kind == "sqlite" else _parquet_rows(path)
        yield from ((f"{path}, row {number}", row) for number, row in enumerate(rows, 1))
    elif kind in ("csv", "tsv", "xlsx"):
        lines = sheet_lines(path, hints, is_workbook=kind == "xlsx")
        with ExitStack() as stack:
            stack.callback(csv.field_size_limit, csv.field_size_limit((1 << 31) - 1))
            yield from ((it.place, it.values) for it in from_lines(lines, hints, path, is_raw=True).rows)
    else:
        yield from (
            records.read_xml(path, is_whole=True) if kind == "xml" else records.read_json(path, hints, True)
        )


def _parquet_rows(path: Path) -> Iterator[dict[str, Any]]:
    check_pyarrow()
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, pre_buffer=False) as file:
            for batch in file.iter_batches(_PARQUET_ROWS, use_threads=False):
                yield from batch.to_pylist()
    except pyarrow.ArrowException as error:
        raise TableError(f"{path}: cannot be read as Parquet: {error}") from error
