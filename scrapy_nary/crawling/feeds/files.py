"""Opening a crawl's local feeds. ``-o`` adds, ``-O`` replaces, a resume goes on, or else it is an error."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from scrapy.extensions.feedexport import FeedSlot, FileFeedStorage, StdoutFeedStorage

from scrapy_nary.crawling.feeds.storages import LineFile, WholeFile
from scrapy_nary.crawling.stores.base import Span, Store
from scrapy_nary.errors import OutputError
from scrapy_nary.tables.cells import guard_formula
from scrapy_nary.tables.writing import EXPORTERS

_DELIMITERS = {"csv": ",", "tsv": "\t"}
_LINE_FORMATS = {"jsonl", "jsonlines", "jl", *_DELIMITERS}


class FeedFiles:
    """Puts our storages in the place of Scrapy's plain files."""

    def __init__(self, store: Store, columns: Sequence[str]) -> None:
        self.line_files: list[LineFile] = []
        self._store = store
        self._columns = columns

    def open(self, slots: Sequence[FeedSlot]) -> None:
        for slot in slots:
            if is_local(slot) and _has_lines(slot):
                slot.storage = self._open_lines(_path(slot))
        spans = self._store.spans(file.path for file in self.line_files)
        for slot in slots:
            self._check_lasting(slot)
            if isinstance(slot.storage, LineFile):
                self._continue_lines(slot, slot.storage, spans)
            elif is_local(slot):
                self.open_whole(slot, is_ours=Path(os.path.realpath(_path(slot))) in spans)
        for path in spans.keys() - {file.path for file in self.line_files}:
            self._mend(path, spans[path])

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

    def _continue_lines(self, slot: FeedSlot, file: LineFile, spans: dict[Path, Span]) -> None:
        if span := spans.get(file.path):
            file.resume(span)
            self._store.reserve(file.path, Span(file.size, file.size))
        elif slot.feed_options.get("overwrite"):
            if file.size and not self._store.is_shared and any(it.size for it in spans.values()):
                raise OutputError(
                    f"{file.name}: the job did not write this file, and a resume replaces none; "
                    "add to it with -o, or name a new file"
                )
            file.replace()
        file.end_last_line()
        if file.size and slot.format in _DELIMITERS:
            self._go_under_header(slot, file, is_ours=bool(span))

    def _go_under_header(self, slot: FeedSlot, file: LineFile, *, is_ours: bool) -> None:
        options, fields = slot.feed_options["item_export_kwargs"], slot.feed_options["fields"]
        if not options.get("include_headers_line", True):
            return
        wanted = list(fields.values() if isinstance(fields, dict) else fields or self._columns)
        written_as = {guard_formula(column): column for column in wanted}
        delimiter = options.get("delimiter", _DELIMITERS[slot.format])
        header = [written_as.get(it, it) for it in file.header(slot.feed_options["encoding"], delimiter)]
        missing = [column for column in wanted if column not in header]
        # Pipelines may rename or remove columns. One that the header then lacks is reported at the end.
        may_differ = is_ours or (not fields and len(missing) < len(wanted) and _has_pipelines(slot))
        if missing and not may_differ:
            raise OutputError(
                f"{file.name}: its header has no column {missing[0]!r}, so rows cannot be added to it; "
                "name another file, or replace this one with -O"
            )
        _tell_exporter(slot, include_headers_line=False)
        if _has_our_exporter(slot):
            _tell_exporter(slot, columns=header)
        elif not fields:
            slot.feed_options["fields"] = header

    def open_whole(self, slot: FeedSlot, *, is_ours: bool = False) -> None:
        name = _path(slot)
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
        self._store.reserve(file.path, Span(0, 0))

    def _mend(self, path: Path, span: Span) -> None:
        """An earlier run's feed may have had another name, as with ``%(time)s``."""
        if span.size < span.reach:
            with suppress(OSError):
                if span.size < path.stat().st_size <= span.reach:
                    os.truncate(path, span.size)
            self._store.reserve(path, Span(span.size, span.size))

    def give_header(self, slot: FeedSlot) -> None:
        """With no row to take its columns from, a feed gets the flow's."""
        if _has_our_exporter(slot) and "columns" not in slot.feed_options["item_export_kwargs"]:
            _tell_exporter(slot, columns=self._columns)

    def flush(self, file: LineFile) -> None:
        if file.needs_flush:
            self._store.reserve(file.path, file.next_write())
            file.flush()

    def close(self) -> None:
        for file in self.line_files:
            file.close()


def name_of(slot: FeedSlot) -> str:
    if isinstance(slot.storage, LineFile | WholeFile):
        return slot.storage.name
    credentials = urlsplit(slot.uri).netloc.rpartition("@")[0]
    return slot.uri.replace(f"{credentials}@", "", 1) if credentials else slot.uri


def is_stream(slot: FeedSlot) -> bool:
    """Standard output, a named pipe or a device."""
    if type(slot.storage) is FileFeedStorage:
        path = _path(slot)
        return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return isinstance(slot.storage, StdoutFeedStorage)


def is_local(slot: FeedSlot) -> bool:
    return type(slot.storage) is FileFeedStorage and not is_stream(slot)


def is_written_at_the_end(slot: FeedSlot) -> bool:
    return not (isinstance(slot.storage, LineFile) or (is_stream(slot) and _has_lines(slot)))


def _path(slot: FeedSlot) -> str:
    assert isinstance(slot.storage, FileFeedStorage)
    return slot.storage.path


def _has_lines(slot: FeedSlot) -> bool:
    options = slot.feed_options
    return (
        slot.format in _LINE_FORMATS and not options["batch_item_count"] and "postprocessing" not in options
    )


def _has_pipelines(slot: FeedSlot) -> bool:
    return any("WrapperPipeline" not in str(name) for name in slot.settings.getdict("ITEM_PIPELINES"))


def _has_our_exporter(slot: FeedSlot) -> bool:
    return slot.exporters[slot.format] in EXPORTERS.values()


def _tell_exporter(slot: FeedSlot, **options: Any) -> None:
    slot.feed_options["item_export_kwargs"] = {**slot.feed_options["item_export_kwargs"], **options}
