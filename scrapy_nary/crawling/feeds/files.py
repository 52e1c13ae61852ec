"""Opening a crawl's local feeds. ``-o`` adds, ``-O`` replaces, a resume goes on, or else it is an error."""

import codecs
import csv
import io
import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from typing import Any

from scrapy.extensions.feedexport import FeedSlot
from scrapy.utils.misc import load_object

from scrapy_nary.crawling.feeds.slots import has_lines, is_local, is_written_at_the_end, name_of, path_of
from scrapy_nary.crawling.feeds.storages import LineFile, WholeFile
from scrapy_nary.crawling.settings import has_own_pipelines
from scrapy_nary.crawling.stores.base import FeedSpan, Store
from scrapy_nary.errors import OutputError
from scrapy_nary.tables.cells import guard_formula
from scrapy_nary.tables.exporters import EXPORTERS

_DIALECTS = {"csv": "excel", "tsv": "excel-tab"}
_DIALECT_OPTIONS = (
    "dialect delimiter quotechar escapechar doublequote skipinitialspace lineterminator".split()
)
_MISSPELT = 0.8  # How alike a field and a column must be, from 0 to 1.


class FeedFiles:
    """Puts our storages in the place of Scrapy's plain files."""

    def __init__(self, store: Store, columns: Sequence[str], nested: Collection[str]) -> None:
        self.line_files: list[LineFile] = []
        self._store = store
        self._columns, self._nested = columns, nested

    def open(self, slots: Sequence[FeedSlot]) -> None:
        for slot in slots:
            _check_options(slot)
            self._check_fields(slot)
            if self._nested and _has_our_exporter(slot):
                _set_exporter_options(slot, nested=self._nested)
            if is_local(slot) and has_lines(slot):
                slot.storage = self._open_lines(path_of(slot))
        spans = self._store.spans(file.path for file in self.line_files)
        for slot in slots:
            self._check_lasting(slot)
            if isinstance(slot.storage, LineFile):
                self._continue_lines(slot, slot.storage, spans)
            elif is_local(slot):
                span = spans.get(Path(os.path.realpath(path_of(slot))))
                self.open_whole(slot, is_ours=span == FeedSpan(0, 0))
        for path in spans.keys() - {file.path for file in self.line_files}:
            self._truncate_unfinished(path, spans[path])

    def _check_fields(self, slot: FeedSlot) -> None:
        """A misspelt field would be a column of nulls. Others may be for the other spiders."""
        fields = list(slot.feed_options["fields"] or ())
        unused = {column.casefold(): column for column in self._columns if column not in fields}
        for field in () if has_own_pipelines(slot.settings) else set(fields) - set(self._columns):
            if near := get_close_matches(field.casefold(), unused, n=1, cutoff=_MISSPELT):
                advice = f"did you mean {unused[near[0]]!r}?"
                raise OutputError(
                    f"{name_of(slot)}: the flow has no column {field!r} for this feed; {advice}"
                )

    def _open_lines(self, name: str) -> LineFile:
        """Workers that are started in one folder with one command take rows.csv, rows-2.csv and so on."""
        stem, suffix = os.path.splitext(name)
        numbers = count(2)
        file = LineFile(name)
        while not file.lock():
            if not self._store.is_shared:
                raise OutputError(f"{name}: another crawl is writing this file")
            file = LineFile(f"{stem}-{next(numbers)}{suffix}")
        self.line_files.append(file)
        return file

    def _check_lasting(self, slot: FeedSlot) -> None:
        if self._store.is_shared and is_written_at_the_end(slot):
            raise OutputError(
                f"{name_of(slot)}: a worker that is killed would lose all its rows in this kind of feed; "
                "with NARY_REDIS_URL, write a local .jsonl or .csv file"
            )
        if self._store.is_lasting and slot.feed_options["batch_item_count"]:
            raise OutputError(f"{name_of(slot)}: a feed in batches cannot be resumed; write one file")

    def _continue_lines(self, slot: FeedSlot, file: LineFile, spans: dict[Path, FeedSpan]) -> None:
        if span := spans.get(file.path):
            file.resume(span)
            self._store.reserve(file.path, FeedSpan(file.size, file.size))
        elif slot.feed_options.get("overwrite"):
            file.replace()
        elif not self._store.is_shared and any(0 < it.size <= file.size <= it.reach for it in spans.values()):
            raise OutputError(
                f"{file.name}: it looks like a copy of this job's feed, and would get its rows twice; "
                "replace it with -O, or name a new file"
            )
        encoding = slot.feed_options["encoding"] or "utf-8"
        dialect = _dialect(slot)
        file.end_last_line(encoding, dialect.lineterminator)
        has_header = slot.feed_options["item_export_kwargs"].get("include_headers_line", True)
        if file.size and slot.format in _DIALECTS and has_header:
            self._go_under_header(slot, file, file.header(encoding, dialect), is_ours=bool(span))

    def _go_under_header(self, slot: FeedSlot, file: LineFile, header: list[str], *, is_ours: bool) -> None:
        fields = slot.feed_options["fields"]
        headings = fields if isinstance(fields, Mapping) else {it: it for it in fields or self._columns}
        written_as = {guard_formula(column): column for column in headings.values()}
        header = [written_as.get(it, it) for it in header]
        missing = [column for column in headings.values() if column not in header]
        # Pipelines may rename or remove columns. One that the header then lacks is reported at the end.
        may_differ = not fields and (
            is_ours or (len(missing) < len(headings) and has_own_pipelines(slot.settings))
        )
        if missing and not may_differ:
            raise OutputError(
                f"{file.name}: its header has no column {missing[0]!r}, so rows cannot be added to it; "
                "name another file, or replace this one with -O"
            )
        _set_exporter_options(slot, include_headers_line=False)
        if _has_our_exporter(slot):
            _set_exporter_options(slot, columns=header)
        else:
            names = {heading: name for name, heading in headings.items()}
            slot.feed_options["fields"] = [names.get(it, it) for it in header]

    def open_whole(self, slot: FeedSlot, *, is_ours: bool = False) -> None:
        name = path_of(slot)
        if (
            not (slot.feed_options.get("overwrite") or is_ours)
            and os.path.isfile(name)
            and os.path.getsize(name)
        ):
            raise OutputError(
                f"{name}: it exists, and rows cannot be added to this kind of file; "
                "replace it with -O, or write .jsonl or .csv"
            )
        slot.storage = file = WholeFile(name)
        self._store.reserve(file.path, FeedSpan(0, 0))

    def _truncate_unfinished(self, path: Path, span: FeedSpan) -> None:
        """An earlier run's feed may have had another name, as with ``%(time)s``."""
        if span.size < span.reach:
            with suppress(OSError):
                if span.size < path.stat().st_size <= span.reach:
                    os.truncate(path, span.size)
            self._store.reserve(path, FeedSpan(span.size, span.size))

    def give_header(self, slot: FeedSlot) -> None:
        """With no row to take its columns from, a feed gets the flow's."""
        options = slot.feed_options
        if _has_our_exporter(slot) and not (options["fields"] or "columns" in options["item_export_kwargs"]):
            _set_exporter_options(slot, columns=self._columns)

    def flush(self, file: LineFile, *, start: int | None = None) -> None:
        """Until the store confirms it, a resume undoes this write, or all those since `start`."""
        if file.needs_flush:
            span = file.next_write()
            self._store.reserve(file.path, span if start is None else span._replace(size=start))
            file.flush()

    def close(self) -> None:
        for file in self.line_files:
            file.close()


def _check_options(slot: FeedSlot) -> None:
    """Scrapy would meet a bad option only at the first row."""
    options = slot.feed_options
    try:
        codecs.lookup(options["encoding"] or "utf-8")
        for plugin in options.get("postprocessing") or ():
            load_object(plugin)
        if _has_our_exporter(slot):
            usual = {
                "fields_to_export": options["fields"],
                **{it: options[it] for it in ("encoding", "indent")},
            }
            exporter: Any = slot.exporters[slot.format]
            exporter(io.BytesIO(), **usual, **options["item_export_kwargs"])
        _dialect(slot)
    except (TypeError, ValueError, LookupError, ImportError, NameError, csv.Error) as error:
        cause = str(error).rpartition("() got ")[2]
        raise OutputError(f"{name_of(slot)}: the feed's options cannot be used: {cause}") from error


def _dialect(slot: FeedSlot) -> Any:
    given = slot.feed_options["item_export_kwargs"]
    options = {name: given[name] for name in _DIALECT_OPTIONS if name in given}
    return csv.reader((), **{"dialect": _DIALECTS.get(slot.format, "excel"), **options}).dialect


def _has_our_exporter(slot: FeedSlot) -> bool:
    return slot.exporters[slot.format] in EXPORTERS.values()


def _set_exporter_options(slot: FeedSlot, **options: Any) -> None:
    slot.feed_options["item_export_kwargs"] = {**slot.feed_options["item_export_kwargs"], **options}
