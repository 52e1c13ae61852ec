"""Every use of Scrapy that its manual does not promise.

A flow checks at its start that the names are there. ``tests/crawling/test_scrapy_internals.py`` checks what
they do.
"""

import asyncio
import signal
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import IO, Any

import scrapy
from scrapy import Request, Spider
from scrapy.commands import ScrapyCommand
from scrapy.commands.crawl import Command as CrawlCommand
from scrapy.core.downloader import Downloader, Slot
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter, FeedSlot
from scrapy.http import Response
from scrapy.http.cookies import CookieJar
from scrapy.settings.default_settings import FEED_EXPORTERS_BASE, FEED_STORAGES_BASE
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.asyncio import is_asyncio_available
from twisted.internet.defer import Deferred, DeferredList
from twisted.python.failure import Failure

from scrapy_nary.crawling.errors import CrawlStopped
from scrapy_nary.errors import NaryError

_OF_THE_ENGINE = """_slot.nextcall downloader.active downloader.slots downloader.get_slot_key
    downloader.fetch downloader._download scraper.slot scraper.enqueue_scrape scraper.start_itemproc_async
    scraper.spidermw._process_callback_output scraper.spidermw._scrape_failure_async""".split()
ON_SEND = "nary_on_send"  # A key of meta: what to call as the request leaves. No signal comes so late.


def check_internals(crawler: Crawler) -> None:
    for owner, names in (crawler.engine, _OF_THE_ENGINE), (FeedExporter, ["_close_slot"]):
        for name in names:
            try:
                attrgetter(name)(owner)
            except AttributeError:
                raise NaryError(
                    f"a flow cannot run on Scrapy {scrapy.__version__}, which lacks {name}; "
                    "upgrade scrapy-nary, or go back with: pip install 'scrapy==2.20.*'"
                ) from None


# Commands


def add_crawl_formats(exporters: Mapping[str, str], storage: str) -> None:
    """``scrapy crawl`` checks the format of ``-o`` before any add-on runs, so only its defaults can help."""
    formats = {**exporters, **FEED_EXPORTERS_BASE}
    storages = {**FEED_STORAGES_BASE, "": storage, "file": storage}
    own = {"FEED_EXPORTERS_BASE": formats, "FEED_STORAGES_BASE": storages}
    CrawlCommand.default_settings = {**CrawlCommand.default_settings, **own}


def set_exit_status(status: int) -> None:
    """A spider cannot reach the running command, which exits with this default unless it sets its own."""
    ScrapyCommand.exitcode = status


def crawlers_stopped_by(number: signal.Signals) -> set[Crawler]:
    """The crawlers of the `CrawlerProcess` that handles this signal, if one does."""
    process = getattr(signal.getsignal(number), "__self__", None)
    return getattr(process, "crawlers", set())


# The engine and the scraper


async def emit(crawler: Crawler, rows: Sequence[Any], source: Response | Failure) -> None:
    """Send rows through the item pipelines, and wait for them. Only for use while `source` is scraped."""
    process = crawler.engine.scraper.start_itemproc_async
    if len(rows) == 1:
        await process(rows[0], response=source)
        return
    # Rows that start together stay together and in order, unless a pipeline makes them wait.
    size = crawler.settings.getint("CONCURRENT_ITEMS")
    for first in range(0, len(rows), size):
        batch = [process(row, response=source) for row in rows[first : first + size]]
        if is_asyncio_available():
            await asyncio.gather(*batch)
        else:
            await DeferredList(map(Deferred.fromCoroutine, batch))


async def spider_output(crawler: Crawler, response: Response, items: Sequence[Any]) -> AsyncIterator[Any]:
    """What the spider middlewares make of a callback's items."""
    return await crawler.engine.scraper.spidermw._process_callback_output(response, as_async_generator(items))


def call_errback(crawler: Crawler, request: Request, error: Exception) -> None:
    """Run a request's errback with no download. The engine waits for it before it closes."""
    scrape, slot = crawler.engine.scraper.enqueue_scrape(Failure(error), request), crawler.engine._slot
    assert slot
    scrape.addCallback(lambda _: slot.nextcall.schedule())  # Or it would look again only after 5 s.


def expect_no_output(crawler: Crawler, errback: Callable[[Failure], Any]) -> None:
    """Scrapy starts ``CONCURRENT_ITEMS`` workers for each callback's output: a fifth of a page's cost.

    It would also run the spider middlewares after `errback`, which gives them its rows itself.
    """
    scraper = crawler.engine.scraper
    usual = scraper.spidermw._scrape_failure_async

    async def scrape_failure(call: Any, failure: Failure, request: Request) -> Any:
        if request.errback == errback:
            return as_async_generator(await call(failure, request))
        return await usual(call, failure, request)

    scraper.concurrent_items = 1
    scraper.spidermw._scrape_failure_async = scrape_failure  # type: ignore[assignment]


def is_idle(crawler: Crawler) -> bool:
    """Whether the engine could work, and has nothing in the downloader or the scraper."""
    engine, slot = crawler.engine, crawler.engine.scraper.slot
    return not (engine.paused or engine.needs_backout() or engine.downloader.active) and bool(
        slot and slot.is_idle()
    )


# The downloader and its middlewares


class CancellableDownloader(Downloader):
    """Scrapy's downloader, which can also give up the requests under way, wherever they are waiting."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._downloads: set[Deferred[Any]] = set()
        self._has_cancelled = False

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        self._downloads.add(download := super().fetch(request))
        return download.addBoth(self._ended, download)

    async def _download(self, slot: Slot, request: Request) -> Response:
        if ON_SEND in request.meta:
            request.meta[ON_SEND]()
        return await super()._download(slot, request)

    def cancel_all(self) -> None:
        self._has_cancelled = True
        while self._downloads:
            self._downloads.pop().cancel()

    def _ended(self, result: Any, download: Deferred[Any]) -> Any:
        self._downloads.discard(download)
        if self._has_cancelled and isinstance(result, Failure):
            raise CrawlStopped
        return result


def cancel_downloads(crawler: Crawler) -> None:
    """They fail with CrawlStopped. A project's own ``DOWNLOADER`` is left to finish them."""
    if isinstance(downloader := crawler.engine.downloader, CancellableDownloader):
        downloader.cancel_all()


def slot_of(crawler: Crawler, request: Request) -> str:
    """The key of its download slot. After a redirect, its meta has that of the host before."""
    return crawler.engine.downloader.get_slot_key(request)


def fail_queued(crawler: Crawler, error: type[Exception], key: str | None = None) -> None:
    """Fail the requests that are queued, and not yet sent, in one download slot or in all."""
    slots = crawler.engine.downloader.slots
    for slot in list(slots.values()) if key is None else [slots.get(key)]:
        while slot and slot.queue:
            _, download = slot.queue.popleft()
            download.errback(error())


def cookie_jar(crawler: Crawler) -> CookieJar:
    """The jar of the requests that name none. With cookies turned off, an empty one."""
    # Imported late: it brings tldextract, which a project's own spiders may never need.
    from scrapy.downloadermiddlewares.cookies import CookiesMiddleware

    middleware = crawler.get_downloader_middleware(CookiesMiddleware)
    return middleware.jars[None] if middleware else CookieJar()


# Feed exports


class BaseFeedExporter(FeedExporter):
    """Scrapy's extension, with the storing of each slot left to a subclass."""

    async def close_slot(self, slot: FeedSlot) -> None:
        """Called for a full batch, and for every slot when the spider closes."""

    @contextmanager
    def only(self, slot: FeedSlot) -> Iterator[None]:
        """Within the block, items go to this feed alone. `slots` holds its slot, or its latest batch's."""
        every, self.slots = self.slots, [slot]
        try:
            yield
        finally:
            every[every.index(slot)], self.slots = self.slots[0], every

    async def _close_slot(self, slot: FeedSlot, spider: Spider) -> None:
        await self.close_slot(slot)


async def finish_file(slot: FeedSlot) -> IO[bytes]:
    """End a slot's export, and give the file for its storage."""
    await slot.start_exporting()
    await slot.finish_exporting()
    file: Any = slot.file
    # Scrapy closes only the first post-processing plugin, which leaves the end of the data in the others.
    if plugin := getattr(file, "head_plugin", None):
        file = file.file
    while plugin is not None and plugin is not file:
        plugin.close()
        plugin = getattr(plugin, "file", None)
    return file
