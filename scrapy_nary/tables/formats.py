"""The formats that rows are written in, by the suffix of a file's name."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from scrapy_nary.errors import OutputError
from scrapy_nary.files import Output, replacing
from scrapy_nary.tables import exporters
from scrapy_nary.tables.database import DatabaseOutput
from scrapy_nary.tables.typed_exporters import ParquetExporter, SqliteExporter

SUFFIXES = ".csv, .tsv, .json, .jsonl, .xml, .xlsx, .sqlite or .parquet"
EXPORTERS: dict[str, type[exporters.Exporter]] = {
    "csv": exporters.CsvExporter,
    "tsv": exporters.TsvExporter,
    "json": exporters.JsonExporter,
    **dict.fromkeys(("jsonl", "jsonlines", "jl"), exporters.JsonLinesExporter),
    "xml": exporters.XmlExporter,
    "xlsx": exporters.XlsxExporter,
    "sqlite": SqliteExporter,
    "parquet": ParquetExporter,
}


def format_of(path: str | os.PathLike[str]) -> str:
    """The key in `EXPORTERS` that a file's name asks for."""
    name = Path(path).suffix.lower().removeprefix(".")
    if name not in EXPORTERS:
        raise OutputError(f"{path}: unknown format; end the name with {SUFFIXES}")
    return name


def output_for(name: str, *, adds: bool = False, waits: bool = False, key: Sequence[str] = ()) -> Output:
    """Only a database can be added to."""
    if format_of(name) == "sqlite":
        return DatabaseOutput(name, is_replaced=not adds, waits=waits, key=key)
    return Output(name, waits=waits)


def write_rows(
    path: str | os.PathLike[str], columns: Sequence[str], rows: Iterable[Mapping[str, Any]], **options: Any
) -> None:
    """Replace a file with these rows, or leave it as it was if anything goes wrong."""
    kind = EXPORTERS[format_of(path)]
    with replacing(path) as file:
        exporters.export(kind(file, columns=columns, **options), rows)
