"""The uses of Scrapy's scraper and engine that it has no documented way to reach."""

import asyncio
from collections.abc import Sequence
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.asyncio import is_asyncio_available
from twisted.internet.defer import Deferred, DeferredList
from twisted.python.failure import Failure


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


def call_errback(crawler: Crawler, request: Request, error: Exception) -> None:
    """Run a request's errback with no download. The engine waits for it before it closes."""
    crawler.engine.scraper.enqueue_scrape(Failure(error), request)


def expect_no_output(crawler: Crawler) -> None:
    """Scrapy starts ``CONCURRENT_ITEMS`` workers for each callback's output: a fifth of a page's cost."""
    crawler.engine.scraper.concurrent_items = 1


def is_idle(crawler: Crawler) -> bool:
    """Whether the engine could work, and has nothing in the downloader or the scraper."""
    engine, slot = crawler.engine, crawler.engine.scraper.slot
    return not (engine.paused or engine.needs_backout() or engine.downloader.active) and bool(
        slot and slot.is_idle()
    )


def is_closing(crawler: Crawler) -> bool:
    """Whether the spider has been told to close. No signal says so until every download has ended."""
    slot = crawler.engine._slot
    return slot is None or slot.closing is not None
