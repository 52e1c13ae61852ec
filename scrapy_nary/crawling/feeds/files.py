"""Opening a crawl's feeds. ``-o`` adds, ``-O`` replaces, a resume goes on, or else it is an error."""

import codecs
import csv
import io
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, nullcontext, suppress
from difflib import get_close_matches
from itertools import count, takewhile
from pathlib import Path
from typing import Any, cast

from scrapy.extensions.feedexport import FeedSlot, FileFeedStorage, StdoutFeedStorage
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from scrapy_nary.crawling.feeds.storages import DatabaseFile, LineFile, Storage, Stream, WholeFile
from scrapy_nary.crawling.feeds.uploads import Upload
from scrapy_nary.crawling.job import Job
from scrapy_nary.crawling.settings import own_components
from scrapy_nary.crawling.stores.base import FeedSpan
from scrapy_nary.errors import BusyError, OutputError
from scrapy_nary.files import locked
from scrapy_nary.flow.tasks import digest
from scrapy_nary.tables.cells import guard_formula
from scrapy_nary.tables.formats import EXPORTERS

_LINE_FORMATS = {"jsonl", "jsonlines", "jl", "csv", "tsv"}
_DIALECTS = {"csv": "excel", "tsv": "excel-tab"}
_CSV_OPTIONS = "dialect delimiter quotechar escapechar doublequote skipinitialspace lineterminator".split()
_PLAIN_OPTIONS = {"delimiter", "lineterminator", "root_element", "item_element", "escapes_formulas"}
_MISSPELT = 0.8  # How alike a field and a column must be, from 0 to 1.


class FeedFiles:
    """Puts our storages in the place of Scrapy's."""

    def __init__(self, job: Job, settings: BaseSettings) -> None:
        self.compared: FeedSlot | None = None  # The feed whose earlier rows ``--changes`` reads.
        self._held = ExitStack()
        self._job, self._store, self._columns = job, job.store, job.flow.columns
        self._has_pipelines = bool(own_components(settings, "ITEM_PIPELINES", "SPIDER_MIDDLEWARES"))

    def open(self, slots: Sequence[FeedSlot]) -> None:
        if self._job.keys.changes:
            self._choose_compared(slots)
        is_idle_retry = self._job.retry_file and not (self._job.retried.feeds or self._store.has_tasks())
        for slot in slots:
            self.adopt(slot)
            _check_options(slot)
            self._check_processor(slot)
            self._check_fields(slot)
            if self._job.flow.nested_lists and _has_our_exporter(slot):
                _set_exporter_options(slot, nested=self._job.flow.nested_lists)
            if slot.format in ("sqlite", "parquet") and _has_our_exporter(slot):
                _set_exporter_options(slot, samples=self._job.flow.samples)
            self._check_lasting(slot)
            if isinstance(slot.storage, LineFile):
                self._continue_lines(slot, slot.storage)
            if is_idle_retry and storage_of(slot).has_earlier:
                slot.store_empty = False  # With nothing to retry, the first run's file is not emptied.
        for path, span in self._store.spans().items():
            # An earlier run's feed may have had another name, as with ``%(time)s``.
            with suppress(OSError):
                if span.size < path.stat().st_size <= span.reach:
                    os.truncate(path, span.size)
                    self._store.reserve(path, FeedSpan(span.size, span.size))

    def _choose_compared(self, slots: Sequence[FeedSlot]) -> None:
        job = self._job
        job.keys.check_apart_from(job.lost_file, job.retry_file, *map(_local_name, slots))
        self.compared = slot = next(filter(_can_be_read_back, slots), None)
        if not slot:
            raise OutputError(
                "--changes compares with the last run's rows, so it needs -O FILE or -o FILE.sqlite: a local "
                "file in UTF-8 with the same name each time, and no batches, compression or exporter options"
            )
        if job.retry_file and os.path.basename(slot.uri) not in job.retried.feeds:
            raise OutputError(
                f"{slot.uri}: a retry has only some of the rows, so --changes needs a list of lost pages "
                "from a run with this same output"
            )
        slot.store_empty = True

    def adopt(self, slot: FeedSlot) -> None:
        kind = type(slot.storage).__name__
        slot.storage = storage = self._storage_for(slot)
        storage.kind, storage.options = kind, _options_of(slot)

    def _storage_for(self, slot: FeedSlot) -> Any:
        own, options = slot.storage, slot.feed_options
        is_packed = options["batch_item_count"] or options.get("postprocessing")
        has_lines, is_replaced = (
            slot.format in _LINE_FORMATS and not is_packed,
            options["mode"] == "overwrite",
        )
        name, waits = _local_name(slot), slot is self.compared
        if isinstance(own, StdoutFeedStorage) or (
            os.path.exists(name) and not os.path.isfile(name) and not os.path.isdir(name)
        ):
            return Stream(own, slot.uri, has_lines=has_lines)
        if name and options["mode"] == "create" and not self._store.span(name):
            if os.path.exists(name):
                raise OutputError(f"{name}: it exists, and the feed's mode is 'create'; replace it with -O")
            self._store.reserve(Path(name).resolve(), FeedSpan(0, 0))  # A resume finds it to be its own.
        was_retried = os.path.basename(slot.uri) in self._job.retried.feeds
        if name and has_lines and not (waits or (was_retried and is_replaced)):
            return self._open_lines(name, is_replaced)
        storage: Storage
        if name and (waits or slot.format == "sqlite"):
            self._held.enter_context(locked(name))
        if name and slot.format == "sqlite" and _has_our_exporter(slot) and not options.get("postprocessing"):
            storage = DatabaseFile(
                name, self._store, is_replaced=is_replaced, waits=waits, key=self._job.keys.key
            )
        else:
            storage = (
                WholeFile(name, self._store, is_replaced=is_replaced, waits=waits) if name else Upload(slot)
            )
        storage.gets_whole_job = was_retried and storage.is_replaced
        return storage

    def _check_processor(self, slot: FeedSlot) -> None:
        is_keyed = slot is self.compared or (self._job.keys.key and slot.format == "sqlite")
        if slot.feed_options.get("item_processor") and (is_keyed or slot.feed_options["batch_item_count"]):
            cause = "an item_processor cannot be used with batches or --key; use a pipeline"
            raise OutputError(f"{storage_of(slot).name}: {cause}")

    def _may_change_columns(self, slot: FeedSlot) -> bool:
        return self._has_pipelines or bool(slot.feed_options.get("item_processor"))

    def _check_fields(self, slot: FeedSlot) -> None:
        """A misspelt field would be a column of nulls. Others may be for the other spiders."""
        fields = list(slot.feed_options["fields"] or ())
        unused = {column.casefold(): column for column in self._columns if column not in fields}
        for field in () if self._may_change_columns(slot) else set(fields) - set(self._columns):
            if near := get_close_matches(field.casefold(), unused, n=1, cutoff=_MISSPELT):
                name, advice = storage_of(slot).name, f"did you mean {unused[near[0]]!r}?"
                raise OutputError(f"{name}: the flow has no column {field!r} for this feed; {advice}")

    def _open_lines(self, name: str, is_replaced: bool) -> LineFile:
        names = _workers_names(name)
        while True:
            with suppress(BusyError) if self._store.is_shared else nullcontext():
                self._held.enter_context(locked(name := next(names)))
                return self._held.enter_context(closing(LineFile(name, self._store, is_replaced=is_replaced)))

    def _check_lasting(self, slot: FeedSlot) -> None:
        name = storage_of(slot).name
        if storage_of(slot).gets_whole_job and (self._store.is_shared or self._job.retried.rows is None):
            raise OutputError(f"{name}: workers cannot complete this file in a retry; name another")
        if self._store.is_shared and not storage_of(slot).is_prompt:
            raise OutputError(
                f"{name}: a worker that is killed would lose all its rows in this kind of feed; "
                "with NARY_REDIS_URL, write a local .jsonl or .csv file"
            )
        is_added_to = isinstance(slot.storage, DatabaseFile) and not slot.storage.is_replaced
        if self._store.is_lasting and self._job.limit and is_added_to:
            raise OutputError(f"{name}: a resume would add a trial's last rows again; use -O, or --key")
        if self._store.is_lasting and slot.feed_options["batch_item_count"]:
            raise OutputError(f"{name}: a feed in batches cannot be resumed; write one file")

    def _continue_lines(self, slot: FeedSlot, file: LineFile) -> None:
        is_ours = file.take_up()
        encoding = slot.feed_options["encoding"] or "utf-8"
        dialect = _dialect(slot)
        file.end_last_line(encoding, dialect.lineterminator)
        has_header = slot.feed_options["item_export_kwargs"].get("include_headers_line", True)
        if file.size and slot.format in _DIALECTS and has_header:
            self._go_under_header(slot, file, file.header(encoding, dialect), is_ours=is_ours)

    def _go_under_header(self, slot: FeedSlot, file: LineFile, header: list[str], *, is_ours: bool) -> None:
        fields = slot.feed_options["fields"]
        headings = fields if isinstance(fields, Mapping) else {it: it for it in fields or self._columns}
        written_as = {guard_formula(column): column for column in headings.values()}
        header = [written_as.get(it, it) for it in header]
        missing = [column for column in headings.values() if column not in header]
        # Pipelines may rename or remove columns. One that the header then lacks is reported at the end.
        may_differ = not fields and (
            is_ours or (len(missing) < len(headings) and self._may_change_columns(slot))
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

    def give_header(self, slot: FeedSlot) -> None:
        """With no row to take its columns from, a feed gets the flow's."""
        options = slot.feed_options
        if _has_our_exporter(slot) and not (slot.itemcount or options["fields"]):
            options["item_export_kwargs"] = {"columns": self._columns, **options["item_export_kwargs"]}

    def settle_others(self, slot: FeedSlot) -> None:
        """Once a shared crawl is complete, so are the partial files of workers that were killed here."""
        for name in takewhile(os.path.isfile, _workers_names(slot.uri)):
            with (
                suppress(BusyError),
                locked(name),
                closing(LineFile(name, self._store, is_replaced=True)) as other,
            ):
                if other.take_up() and other.has_earlier:
                    other.settle(is_good=True)

    def close(self) -> None:
        self._held.close()


def storage_of(slot: FeedSlot) -> Storage:
    return cast(Storage, slot.storage)


def _local_name(slot: FeedSlot) -> str:
    return slot.storage.path if type(slot.storage) is FileFeedStorage else ""


def _can_be_read_back(slot: FeedSlot) -> bool:
    options, name = slot.feed_options, _local_name(slot)
    return bool(
        name
        and (os.path.isfile(name) or not os.path.exists(name))
        and (options["mode"] == "overwrite" or slot.format == "sqlite")
        and _has_our_exporter(slot)
        and (options["encoding"] or "utf").lower().startswith("utf")
        and options["item_export_kwargs"].keys() <= _PLAIN_OPTIONS
        and not (
            "time)s" in slot.uri_template or options["batch_item_count"] or options.get("postprocessing")
        )
    )


def _options_of(slot: FeedSlot) -> str:
    """A digest of the options that decide how a row is spelt."""
    names = "format", "encoding", "fields", "item_export_kwargs", "postprocessing"
    options = {name: slot.feed_options.get(name) for name in names}
    options["item_export_kwargs"] = sorted(slot.feed_options["item_export_kwargs"].items())
    if processor := slot.feed_options.get("item_processor"):  # The digests of stored jobs have no such key.
        options["item_processor"] = processor
    return digest(json.dumps(options, default=lambda it: getattr(it, "__name__", type(it).__name__)))


def _workers_names(name: str) -> Iterator[str]:
    """Workers that are started in one folder with one command take rows.csv, rows-2.csv and so on."""
    stem, suffix = os.path.splitext(name)
    return (f"{stem}-{number}{suffix}" if number > 1 else name for number in count(1))


def _check_options(slot: FeedSlot) -> None:
    """Scrapy would meet a bad option only at the first row."""
    options = slot.feed_options
    try:
        codecs.lookup(options["encoding"] or "utf-8")
        for plugin in options.get("postprocessing") or ():
            load_object(plugin)
        if _has_our_exporter(slot):
            usual = {"fields_to_export": options["fields"], "encoding": options["encoding"]}
            exporter: Any = slot.exporters[slot.format]
            exporter(io.BytesIO(), indent=options["indent"], **usual, **options["item_export_kwargs"])
        _dialect(slot)
    except (TypeError, ValueError, LookupError, ImportError, NameError, csv.Error) as error:
        name, cause = storage_of(slot).name, str(error).rpartition("() got ")[2]
        raise OutputError(f"{name}: the feed's options cannot be used: {cause}") from error


def _dialect(slot: FeedSlot) -> Any:
    given = slot.feed_options["item_export_kwargs"]
    options = {name: given[name] for name in _CSV_OPTIONS if name in given}
    return csv.reader((), **{"dialect": _DIALECTS.get(slot.format, "excel"), **options}).dialect


def _has_our_exporter(slot: FeedSlot) -> bool:
    return slot.exporters[slot.format] in EXPORTERS.values()


def _set_exporter_options(slot: FeedSlot, **options: Any) -> None:
    slot.feed_options["item_export_kwargs"] = {**slot.feed_options["item_export_kwargs"], **options}
