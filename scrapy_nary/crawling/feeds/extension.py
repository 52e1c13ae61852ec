"""Scrapy's feed export extension, kept in step with a flow's tasks."""

import asyncio
import logging
import re
import warnings
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import islice
from os.path import basename, dirname, exists
from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import FeedExporter, FeedSlot
from scrapy.utils.defer import ensure_awaitable
from twisted.internet.defer import DeferredLock, succeed

from scrapy_nary.crawling._scrapy_internals import BaseFeedExporter, finish_file
from scrapy_nary.crawling.exit_status import refusing_bad_input
from scrapy_nary.crawling.feeds.files import FeedFiles, storage_of
from scrapy_nary.crawling.feeds.kept_rows import item_from_text, item_to_text, lacking_items
from scrapy_nary.crawling.feeds.keyed_rows import KeyedRows
from scrapy_nary.crawling.feeds.storages import LineFile, Stream
from scrapy_nary.crawling.feeds.uploads import Upload
from scrapy_nary.crawling.job import Job
from scrapy_nary.crawling.notifier import acquired
from scrapy_nary.crawling.project import project_feeds
from scrapy_nary.errors import NaryError, OutputError
from scrapy_nary.files import partial_name, writing_to
from scrapy_nary.flow.tasks import Problem
from scrapy_nary.tables.exporters import UnfitRowError
from scrapy_nary.terminal import discard_stdout

logger = logging.getLogger(FeedExporter.__module__)  # Its line is quiet when the rest of Scrapy is.

_ROWS_AT_ONCE = 1000
_HOLDER: ContextVar[list[Any] | None] = ContextVar("holder", default=None)

Refused = Callable[[str, str], None]  # Is told the feed and the cause, for an item that a format cannot hold.


class FlowFeedExporter(BaseFeedExporter):
    """Holds back a task's items until it has given them all, then writes them together.

    So a feed always ends at the end of a task, which is where a resume can go on from. A project's own
    subclass of `FeedExporter` is put in front of this class.
    """

    def __init__(self, crawler: Crawler) -> None:
        self.errors: list[OutputError] = []
        self.problems: dict[tuple[str, str], Problem] = {}  # Apart from the rows that `write` reports.
        self.keyed: KeyedRows | None = None
        self.is_sound = self.is_trial = False  # What the crawl has come to, as far as its feeds' closing.
        self.is_closed = self.is_closing = self._is_torn = False
        self._job: Job = crawler.spider.job  # type: ignore[union-attr]
        self._held: dict[int, list[Any]] = {}
        self.turn = DeferredLock()  # To hold around `write`, since an exporter may wait within a row.
        self._lacking: dict[FeedSlot, Iterator[Any]] = {}
        self._batches: list[FeedSlot] = []
        self._unclosed: set[FeedSlot] = set()
        self._undelivered: list[FeedSlot] = []
        self._files = FeedFiles(self._job, crawler.settings)
        for uri in filter(None, [*crawler.settings.getdict("FEEDS"), crawler.settings["FEED_URI"]]):
            self._job.hide_password(str(uri), "a feed's address")
        try:
            with warnings.catch_warnings():  # A flow has its own rule for a file that exists.
                warnings.filterwarnings("ignore", "The default value of the FEED_MODE")
                super().__init__(crawler)
        except NotConfigured:
            if self.feeds:
                raise OutputError("a feed cannot be written, as the log says above; check FEEDS") from None
        except (ValueError, AssertionError) as error:  # Its text may quote a part of a password.
            cause = re.sub(r" \(feed URI: .*\)", "", str(error))
            if "feed mode" in cause or "mode feed option" in cause:
                raise OutputError(cause) from None
            raise OutputError("a feed's address has no host or port that can be read; check it") from None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """The feeds are opened at once, while bad input can still be refused."""
        with refusing_bad_input(crawler.settings):
            feeds = cls(crawler)
            feeds.open_spider(crawler.spider)  # type: ignore[arg-type]
        crawler.signals.connect(feeds._scraped, signals.item_scraped)
        crawler.signals.connect(feeds.close_spider, signals.spider_closed)
        return feeds

    def open_spider(self, spider: Spider) -> None:
        job = self._job
        try:
            super().open_spider(spider)
            if len(self.slots) < len(self.feeds):
                raise OutputError("a feed's name asks for a value that is not known, as the log says above")
            with job.store.guard(), writing_to("a feed"):
                self._files.open(self.slots)
                if job.keys.key:
                    self.keyed = KeyedRows(job, self.crawler, self.slots, self._files.compared)
                live = {it: storage_of(it) for it in self.slots if not storage_of(it).gets_whole_job}
                if job.store.is_lasting and job.keeps_rows:
                    self._lacking = {slot: lacking_items(it, job.store) for slot, it in live.items()}
        except NaryError:
            self._files.close()
            raise
        self._batches, self._unclosed = list(self.slots), set(self.slots)
        storages = list(map(storage_of, self.slots))
        self.is_prompt = all(it.is_prompt for it in storages)
        self.completes_job = len(live) < len(storages)
        # Those that a retry can complete: no stream, and not the list of `scrapy_nary.crawl`.
        self.replaced = [basename(it.name) for it in storages if it.is_replaced and dirname(it.place)]
        if job.state:
            replaced = [it.place for it in live.values() if it.place and it.is_replaced]
            job.state.begin([it.place for it in storages if it.place], replaced)

    async def write_kept_rows(self) -> None:
        """A resume first gives each feed the rows of earlier runs that it lacks."""
        if self.keyed and not self.completes_job:
            self.keyed.add(item_from_text(text) for _, text in self._job.store.kept_rows())
        for slot, items in self._lacking.items():
            start = slot.storage.size if isinstance(slot.storage, LineFile) else None
            with self._writing(slot):
                while some := list(islice(items, _ROWS_AT_ONCE)):
                    await self._export(slot, some, self._lose_kept_row, start)
                if storage_of(slot).is_prompt:
                    self._keep_in_step(slot)

    def _keep_in_step(self, slot: FeedSlot) -> None:
        self._job.store.keep_in_step(storage_of(slot).key, storage_of(slot).options)

    @contextmanager
    def holding(self, source: object) -> Iterator[list[Any]]:
        """Collect the items from `source` that get through the pipelines."""
        try:
            yield self._held.setdefault(id(source), [])
        finally:
            del self._held[id(source)]

    async def _scraped(self, item: Any, response: object, spider: Spider) -> None:
        _HOLDER.set(self._held.get(id(response)))  # A subclass passes on no response.
        await ensure_awaitable(self.item_scraped(item, spider))

    def item_scraped(self, item: Any, spider: Spider) -> Awaitable[None]:  # type: ignore[override]
        """A flow's row is taken at once, so a subclass that does not await this loses none."""
        if (holder := _HOLDER.get()) is None:
            return self._write_alone(item)
        holder.append(item)
        return succeed(None)

    async def _write_alone(self, item: Any) -> None:
        async with acquired(self.turn):
            await self.write([item], self._lose_kept_row)

    async def write(self, items: Sequence[Any], refused: Refused) -> list[str]:
        """Write items to every feed, and give what the store must keep to write them again."""
        if self.keyed and not self.completes_job:
            self.keyed.add(items)
        for slot in self.slots if items else ():
            if not storage_of(slot).gets_whole_job:
                with self._writing(slot):
                    await self._export(slot, items, refused)
        return [item_to_text(item) for item in items] if self._job.keeps_rows else []

    async def _export(
        self, slot: FeedSlot, items: Iterable[Any], refused: Refused, start: int | None = None
    ) -> None:
        """Scrapy's own export, for one feed. A full batch gives way to a new slot."""
        with self.only(slot):
            for item in items:
                try:
                    await super().item_scraped(item, slot.spider)
                except UnfitRowError as error:
                    refused(storage_of(slot).name, str(error))
                if self.slots[0] is not slot:
                    self._files.adopt(slot := self.slots[0])
                    self._batches.append(slot)
                    self._unclosed.add(slot)
        if slot.itemcount:
            storage_of(slot).flush(start)

    def _lose_kept_row(self, feed: str, why: str) -> None:
        self.problems.setdefault(("feed", feed), Problem("feed", feed, f"a row was lost to an error: {why}"))

    @contextmanager
    def _writing(self, slot: FeedSlot, *, is_closing: bool = False) -> Iterator[None]:
        """After an error among the rows no feed is finished: an exporter may have stopped within one."""
        storage = storage_of(slot)
        try:
            with writing_to(storage.name), self._job.store.guard():
                yield
        except asyncio.CancelledError:  # The crawl was stopped while an exporter waited.
            self._is_torn = True
            raise
        except Exception as error:  # An exporter or a storage that a project brings may raise anything.
            self._is_torn |= not is_closing
            if isinstance(storage, Stream) and storage.is_stdout and isinstance(error.__cause__, OSError):
                discard_stdout()
            if isinstance(error, OutputError):
                self.errors.append(error)
                raise
            self.errors.append(OutputError(f"{storage.name}: cannot be written: {error!r}"))
            raise self.errors[-1] from error

    # Closing

    async def close_spider(self, spider: Spider) -> None:
        for slot in self.slots:
            if storage_of(slot).gets_whole_job:
                with suppress(OutputError), self._writing(slot):
                    items = (item_from_text(text) for _, text in self._job.kept_rows())
                    await self._export(slot, items, self._lose_kept_row)
        if self.keyed and self.completes_job and self.is_sound:
            self.keyed.add(item_from_text(text) for _, text in self._job.kept_rows())
        self.is_closing = True
        await super().close_spider(spider)
        for slot in self._unclosed:  # A subclass has stored them in its own way.
            storage_of(slot).is_stored = slot.itemcount > 0
            self._undelivered.append(slot)
        await self._deliver_all()
        self._files.close()
        self.is_closed = True

    async def close_slot(self, slot: FeedSlot) -> None:
        """Scrapy's own would log a failure with a traceback and the URI's password, and then go on."""
        storage = storage_of(slot)
        stores_empty = slot.store_empty and slot.batch_id == 1 and (self.is_sound or type(storage) is Stream)
        if not self._is_torn and (slot.itemcount or stores_empty):
            with suppress(OutputError), self._writing(slot, is_closing=True):
                self._files.give_header(slot)
                await ensure_awaitable(slot.storage.store(await finish_file(slot)))
                storage.is_stored = True
            if self.is_closing or storage.has_earlier:
                self._undelivered.append(slot)
            else:
                await self._deliver(slot)
        for fault in sorted(getattr(slot.exporter, "faults", ())):
            self.problems[fault, storage.name] = Problem("columns", storage.name, fault)
        self._unclosed.discard(slot)
        if self.is_closing and not self._unclosed:
            await self._deliver_all()

    async def _deliver_all(self) -> None:
        """The changes go first and their feed last, so a failure or a kill can repeat them, but lose none.

        Uploads go before local files, so that one which fails leaves those as they were.
        """
        if self.keyed and self.is_sound and not (self.errors or self.problems):
            self.problems |= {(it.cause, it.place): it for it in self.keyed.finish(is_trial=self.is_trial)}
        slots, self._undelivered = self._undelivered, []
        compared = self._files.compared
        for slot in sorted(slots, key=lambda it: (not isinstance(it.storage, Upload), it is compared)):
            await self._deliver(slot)

    async def _deliver(self, slot: FeedSlot) -> None:
        storage, status = storage_of(slot), "failed"
        # A trial's few rows replace only a file that was named for them, and that no changes are read from.
        is_spared = (
            storage.gets_whole_job
            or slot is self._files.compared
            or slot.uri_template in project_feeds(slot.spider)
        )
        is_good = self.is_sound and not (self.errors or self.problems or (self.is_trial and is_spared))
        with suppress(OutputError), self._writing(slot, is_closing=True):
            if storage.is_stored:
                await storage.deliver(is_good=is_good)
                storage.has_rows, status = slot.itemcount > 0 and type(storage) is not Stream, "success"
                slot.uri = partial_name(slot.uri) if storage.has_earlier else slot.uri
                if is_good and self._job.store.is_shared:
                    self._files.settle_others(slot)
                elif slot in self._lacking and not storage.is_prompt:
                    self._keep_in_step(slot)
                text, extra = "Stored %s feed (%d items) in: %s", {"spider": slot.spider}
                logger.info(text, slot.format, slot.itemcount, storage.current_name, extra=extra)
        self.crawler.stats.inc_value(f"feedexport/item_count/{storage.kind}", slot.itemcount)
        self.crawler.stats.inc_value(f"feedexport/{status}_count/{storage.kind}")
        await self.crawler.signals.send_catch_log_async(signals.feed_slot_closed, slot=slot)

    def written(self) -> list[str]:
        return self._spans(lambda storage: storage.has_rows and storage.current_name)

    def unchanged(self) -> list[str]:
        """The feeds that were to be replaced, and still hold older rows."""
        return self._spans(
            lambda it: it.has_earlier and (isinstance(it, Upload) or exists(it.name)) and it.name
        )

    def _spans(self, name_of: Callable[[Any], Any]) -> list[str]:
        """For each feed, the first and last of the batches that have such a name."""
        feeds: dict[str, list[str]] = {}
        for slot in self._batches:
            if (slot.itemcount or slot.batch_id == 1) and (name := name_of(slot.storage)):
                feeds.setdefault(slot.uri_template, []).append(name)
        return [f"{names[0]} to {names[-1]}" if names[1:] else names[0] for names in feeds.values()]

    @property
    def is_pipe_closed(self) -> bool:
        """Whether the only reader, such as `head`, has what it wanted."""
        causes = {type(error.__cause__) for error in self.errors}
        return causes == {BrokenPipeError} and all(isinstance(it.storage, Stream) for it in self.slots)
