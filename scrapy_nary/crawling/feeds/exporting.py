"""Scrapy's feed exports, kept in step with a flow's tasks."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import FeedExporter, FeedSlot

from scrapy_nary.crawling.feeds.files import FeedFiles, is_local, is_stream, is_written_at_the_end, name_of
from scrapy_nary.crawling.feeds.storages import LineFile, WholeFile, writing_to
from scrapy_nary.crawling.status import refusing_bad_input
from scrapy_nary.crawling.stores.base import Store
from scrapy_nary.errors import OutputError
from scrapy_nary.flow.tasks import decode, encode


class FlowFeeds(FeedExporter):
    """Holds back a task's items until it has given them all, then writes them together.

    So a feed always ends at the end of a task, which is where a resume can go on from.
    """

    def __init__(self, crawler: Crawler, store: Store, columns: Sequence[str]) -> None:
        self.errors: list[OutputError] = []
        self.keeps_old_files = False  # After a failure, no rows are no reason to replace a file.
        self.is_closed = False
        self._store = store
        self._files = FeedFiles(store, columns)
        self._held: dict[int, list[Any]] = {}
        try:
            super().__init__(crawler)
            self.open_spider(crawler.spider)  # type: ignore[arg-type]
            self._files.open(self.slots)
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

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        job = crawler.spider.job  # type: ignore[union-attr]
        with refusing_bad_input(crawler.settings), job.store.guard():
            feeds = cls(crawler, job.store, job.flow.columns)
        crawler.signals.connect(feeds.item_scraped, signals.item_scraped)
        crawler.signals.connect(feeds.close_spider, signals.spider_closed)
        return feeds

    def write_kept_rows(self) -> None:
        """A resume writes the feeds that cannot be added to from their start."""
        slots = [slot for slot in self.slots if is_written_at_the_end(slot)]
        for text in self._store.kept_rows() if slots else ():
            for slot in slots:
                with self._writing(slot):
                    self._export(slot, [decode(text)], lambda feed, why: None)  # It was reported then.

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

        `refused(feed, why)` is told of an item that a format cannot hold.
        """
        if not (items and self.slots):
            return []
        for index, slot in enumerate(self.slots):
            with self._writing(slot):
                self.slots[index] = self._export(slot, items, refused)
                if isinstance(slot.storage, LineFile) and slot.itemcount:
                    self._files.flush(slot.storage)
                elif slot.file and slot in self._streams:
                    slot.file.flush()
        if self._store.is_lasting and not self.is_prompt:
            return [encode(ItemAdapter(item).asdict()) for item in items]
        return []

    def _export(self, slot: FeedSlot, items: Sequence[Any], refused: Callable[[str, str], None]) -> FeedSlot:
        """Scrapy's own export, for one feed. Gives the feed's slot, which is a new one after a full batch."""
        every, self.slots = self.slots, [slot]
        try:
            for item in items:
                try:
                    super().item_scraped(item, slot.spider)
                except OutputError as error:
                    if slot.feed_options["batch_item_count"]:
                        raise
                    refused(name_of(slot), str(error))
            return self.slots[0]
        finally:
            self.slots = every

    @contextmanager
    def _writing(self, slot: FeedSlot) -> Iterator[None]:
        """After an error nothing more is written, since an exporter may have stopped within a row."""
        try:
            with writing_to(name_of(slot)), self._store.guard():
                yield
        except OutputError as error:
            self.errors.append(error)
            raise
        except Exception as error:  # An exporter that a project brings may raise anything.
            self.errors.append(OutputError(f"{name_of(slot)}: cannot be written: {error!r}"))
            raise self.errors[-1] from error

    def _start_new_batch(self, batch_id: int, *args: Any, **kwargs: Any) -> FeedSlot:
        slot = super()._start_new_batch(batch_id, *args, **kwargs)
        if batch_id > 1 and is_local(slot):
            self._files.open_whole(slot)
        return slot

    async def _close_slot(self, slot: FeedSlot, spider: Spider) -> None:
        storage = slot.storage
        is_file = isinstance(storage, LineFile | WholeFile)
        if self.errors or (is_file and self.keeps_old_files and not slot.itemcount):
            return
        if not slot.itemcount:
            self._files.give_header(slot)
        with suppress(OutputError), self._writing(slot):
            await super()._close_slot(slot, spider)
            if isinstance(storage, LineFile) and slot.file is not None:
                self._files.flush(storage)
                storage.sync()
        if isinstance(storage, WholeFile) and storage.error:
            self.errors.append(storage.error)

    async def close_spider(self, spider: Spider) -> None:
        await super().close_spider(spider)
        self._files.close()
        self.is_closed = True
        if any(key.startswith("feedexport/failed_count") for key in self.crawler.stats.get_stats()):
            self.errors.append(OutputError("a feed could not be stored, as the log says above"))

    def written(self) -> list[str]:
        """The feeds that are worth naming in the summary."""
        slots = [slot for slot in self.slots if slot.itemcount and slot not in self._streams]
        return [name_of(slot) for slot in slots if not self.errors or isinstance(slot.storage, LineFile)]

    def unchanged(self) -> list[str]:
        """The files that were to be replaced, and still hold older rows."""
        if not (self.keeps_old_files or self.errors):
            return []
        slots = [
            it for it in self.slots if it.feed_options.get("overwrite") and name_of(it) not in self.written()
        ]
        return [name for name in map(name_of, slots) if os.path.isfile(name)]

    def left_out(self) -> dict[str, list[str]]:
        """For each feed, the columns that came too late for its header."""
        found = {name_of(slot): sorted(getattr(slot.exporter, "left_out", ())) for slot in self.slots}
        return {name: columns for name, columns in found.items() if columns}
