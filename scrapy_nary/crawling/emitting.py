"""The two uses of Scrapy's scraper, which it has no documented way to reach."""

from collections.abc import Sequence
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from twisted.internet.defer import DeferredList
from twisted.python.failure import Failure


async def emit(crawler: Crawler, rows: Sequence[Any], source: Response | Failure) -> None:
    """Send rows through the item pipelines, and wait for them. Only for use while `source` is scraped."""
    scraper = crawler.engine.scraper
    if len(rows) == 1:
        await scraper.start_itemproc_async(rows[0], response=source)
        return
    # Rows that start together stay together and in order, unless a pipeline makes them wait.
    for first in range(0, len(rows), scraper.concurrent_items):
        batch = rows[first : first + scraper.concurrent_items]
        started = [deferred_from_coro(scraper.start_itemproc_async(row, response=source)) for row in batch]
        await maybe_deferred_to_future(DeferredList(started))


def call_errback(crawler: Crawler, request: Request, error: Exception) -> None:
    """Run a request's errback with no download. The engine waits for it before it closes."""
    crawler.engine.scraper.enqueue_scrape(Failure(error), request)
