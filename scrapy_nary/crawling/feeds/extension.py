"""Scrapy's feed export extension, kept in step with a flow's tasks."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import FeedExporter, FeedSlot, StdoutFeedStorage
from scrapy.utils.defer import ensure_awaitable

from scrapy_nary.crawling._scrapy_internals import BaseFeedExporter, finish_file
from scrapy_nary.crawling.exit_status import refusing_bad_input
from scrapy_nary.crawling.feeds.files import FeedFiles
from scrapy_nary.crawling.feeds.kept_rows import item_to_text, key_of, lacking_items
from scrapy_nary.crawling.feeds.slots import (
    is_added_to,
    is_local,
    is_remote,
    is_stream,
    is_written_at_the_end,
    name_of,
    options_of,
    place_of,
)
from scrapy_nary.crawling.feeds.storages import LineFile, writing_to
from scrapy_nary.crawling.stores.base import Store
from scrapy_nary.crawling.stores.once import OnceState
from scrapy_nary.errors import OutputError
from scrapy_nary.flow.nodes import Flow
from scrapy_nary.flow.tasks import Problem
from scrapy_nary.tables.exporters import UnfitRowError
from scrapy_nary.terminal import discard_stdout

logger = logging.getLogger(FeedExporter.__module__)  # Its line is quiet when the rest of Scrapy is.

_ROWS_AT_ONCE = 1000


class FlowFeedExporter(BaseFeedExporter):
    """Holds back a task's items until it has given them all, then writes them together.

    So a feed always ends at the end of a task, which is where a resume can go on from.
    """

    def __init__(self, crawler: Crawler, store: Store, flow: Flow, state: OnceState | None) -> None:
        self.errors: list[OutputError] = []
        self.keeps_old_files = False  # After a failure, no rows are no reason to replace a file.
        self.is_closed = False
        self._store = store
        self._keeps_rows = store.is_lasting and not store.is_shared
        self._files = FeedFiles(store, flow.columns, flow.nested_lists)
        self._held: dict[int, list[Any]] = {}
        self._lacking: dict[FeedSlot, Iterator[Any]] = {}
        self._stored: dict[str, list[str]] = {}  # For each feed, the names of its batches that hold rows.
        self._problems: dict[tuple[str, str], Problem] = {}
        self._is_torn = False
        try:
            super().__init__(crawler)
            self.open_spider(crawler.spider)  # type: ignore[arg-type]
            self._open(state)
        except NotConfigured:
            if self.feeds:
                raise OutputError("a feed cannot be written, as the log says above; check FEEDS") from None
        except KeyError as error:
            raise OutputError(f"a feed's name asks for %({error.args[0]})s, which is not known") from error
        except OutputError:
            self._files.close()
            raise
        self._streams = [slot for slot in self.slots if is_stream(slot)]
        # Whether a row that has been written would outlive the process.
        self.is_prompt = not any(map(is_written_at_the_end, self.slots))

    def _open(self, state: OnceState | None) -> None:
        self._options = {slot: options_of(slot) for slot in self.slots}
        self._files.open(self.slots)
        if self._keeps_rows:
            self._lacking = {it: lacking_items(it, self._options[it], self._store) for it in self.slots}
        if state:
            # What was printed to a terminal or a pipe has been delivered, and cannot be replaced.
            slots = [it for it in self.slots if not is_stream(it) or place_of(it) != name_of(it)]
            replaced = [str(place_of(it)) for it in slots if not is_added_to(it)]
            state.begin([str(place_of(it)) for it in slots], replaced)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        job = crawler.spider.job  # type: ignore[union-attr]
        with refusing_bad_input(crawler.settings), job.store.guard():
            feeds = cls(crawler, job.store, job.flow, job.state)
        crawler.signals.connect(feeds.item_scraped, signals.item_scraped)
        crawler.signals.connect(feeds.close_spider, signals.spider_closed)
        return feeds

    def write_kept_rows(self) -> None:
        """A resume first gives each feed the rows of earlier runs that it lacks."""
        for slot, items in self._lacking.items():
            start = slot.storage.size if isinstance(slot.storage, LineFile) else None
            with self._writing(slot):
                while some := list(islice(items, _ROWS_AT_ONCE)):
                    self._export(slot, some, self._lose_kept_row)
                    self._flush(slot, start=start)
                if not is_written_at_the_end(slot):
                    self._store.keep_in_step(key_of(slot), self._options[slot])

    @contextmanager
    def holding(self, source: object) -> Iterator[list[Any]]:
        """Collect the items from `source` that get through the pipelines."""
        try:
            yield self._held.setdefault(id(source), [])
        finally:
            del self._held[id(source)]

    def item_scraped(self, item: Any, spider: Spider, response: object = None) -> None:
        if (held := self._held.get(id(response))) is not None:
            held.append(item)
        else:
            super().item_scraped(item, spider)

    def write(self, items: Sequence[Any], refused: Callable[[str, str], None]) -> list[str]:
        """Write items to every feed, and give what the store must keep to write them again.

        `refused(feed, why)` is called for each item that a format cannot hold.
        """
        for index, slot in enumerate(self.slots if items else ()):
            with self._writing(slot):
                self.slots[index] = self._export(slot, items, refused)
                self._flush(slot)
        return [item_to_text(item) for item in items] if self._keeps_rows else []

    def _export(self, slot: FeedSlot, items: Iterable[Any], refused: Callable[[str, str], None]) -> FeedSlot:
        """Scrapy's own export, for one feed. Gives the feed's slot, which is a new one after a full batch."""
        with self.only(slot):
            for item in items:
                try:
                    super().item_scraped(item, slot.spider)
                except UnfitRowError as error:
                    refused(name_of(self.slots[0]), str(error))
            return self.slots[0]

    def _flush(self, slot: FeedSlot, *, start: int | None = None) -> None:
        if isinstance(slot.storage, LineFile) and slot.itemcount:
            self._files.flush(slot.storage, start=start)
        elif slot.file and slot in self._streams:
            slot.file.flush()

    @contextmanager
    def _writing(self, slot: FeedSlot, *, is_closing: bool = False) -> Iterator[None]:
        """After an error among the rows no feed is finished: an exporter may have stopped within one."""
        try:
            with writing_to(name_of(slot)), self._store.guard():
                yield
        except Exception as error:  # An exporter or a storage that a project brings may raise anything.
            self._is_torn |= not is_closing
            if isinstance(slot.storage, StdoutFeedStorage) and isinstance(error.__cause__, OSError):
                discard_stdout()
            if isinstance(error, OutputError):
                self.errors.append(error)
                raise
            self.errors.append(OutputError(f"{name_of(slot)}: cannot be written: {error!r}"))
            raise self.errors[-1] from error

    def batch_started(self, slot: FeedSlot) -> None:
        if is_local(slot):
            self._files.open_whole(slot)

    async def close_slot(self, slot: FeedSlot) -> None:
        """Scrapy's own would log a failure with a traceback and the URI's password, and then go on."""
        if not self._is_torn and (slot.itemcount or self._stores_empty(slot)):
            status = "failed"
            with suppress(OutputError), self._writing(slot, is_closing=True):
                await self._store_feed(slot)
                status = "success"
            self.crawler.stats.inc_value(f"feedexport/{status}_count/{type(slot.storage).__name__}")
            await self.crawler.signals.send_catch_log_async(signals.feed_slot_closed, slot=slot)
        for fault in sorted(getattr(slot.exporter, "faults", ())):
            self._problems[fault, name_of(slot)] = Problem("columns", name_of(slot), fault)

    def _stores_empty(self, slot: FeedSlot) -> bool:
        return slot.store_empty and slot.batch_id == 1 and (slot in self._streams or not self.keeps_old_files)

    async def _store_feed(self, slot: FeedSlot) -> None:
        if not slot.itemcount:
            self._files.give_header(slot)
        file = finish_file(slot)
        await ensure_awaitable(slot.storage.store(file))
        if isinstance(slot.storage, LineFile):
            self._files.flush(slot.storage)
            slot.storage.sync()
        elif slot in self._streams and not file.closed:
            file.flush()
        if self._keeps_rows and not isinstance(slot.storage, LineFile):
            self._store.keep_in_step(key_of(slot), self._options[slot])
        names = self._stored.setdefault(slot.uri_template, [])
        if slot.itemcount and slot not in self._streams:
            names.append(name_of(slot))
        text = "Stored %s feed (%d items) in: %s"
        logger.info(text, slot.format, slot.itemcount, name_of(slot), extra={"spider": slot.spider})

    async def close_spider(self, spider: Spider) -> None:
        await super().close_spider(spider)
        self._files.close()
        self.is_closed = True

    def written(self) -> list[str]:
        """The feeds that are worth naming in the summary."""
        found = []
        for slot in self.slots:
            if isinstance(slot.storage, LineFile) and slot.itemcount and slot.storage.size:
                found.append(name_of(slot))
            elif names := self._stored.get(slot.uri_template):
                found.append(f"{names[0]} to {names[-1]}" if names[1:] else names[0])
        return found

    @property
    def is_pipe_closed(self) -> bool:
        """Whether the only reader, such as `head`, has what it wanted."""
        causes = {type(error.__cause__) for error in self.errors}
        return causes == {BrokenPipeError} and self.slots == self._streams

    def unchanged(self) -> list[str]:
        """The feeds that were to be replaced, and still hold older rows."""
        if not (self.keeps_old_files or self.errors):
            return []
        slots = [it for it in self.slots if not (is_stream(it) or is_added_to(it))]
        slots = [
            it for it in slots if it.uri_template not in self._stored and name_of(it) not in self.written()
        ]
        # An upload that failed may have got part of the way.
        return [
            name_of(it)
            for it in slots
            if os.path.isfile(name_of(it)) or (is_remote(it) and (self._is_torn or not self.errors))
        ]

    def problems(self) -> list[Problem]:
        """What a feed lacks, apart from the rows that `write` has reported."""
        return list(self._problems.values())

    def _lose_kept_row(self, feed: str, why: str) -> None:
        self._problems.setdefault(("feed", feed), Problem("feed", feed, f"a row was lost to an error: {why}"))
