"""The downloader middleware that replaces an HTML response with what its scripts make of it."""

import asyncio
from functools import cached_property

from playwright.async_api import Error as BrowserFailure
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.http import HtmlResponse, Response
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler

from scrapy_nary.crawling.browser.network import Network
from scrapy_nary.crawling.browser.tab import Tab
from scrapy_nary.crawling.errors import CrawlStopped
from scrapy_nary.crawling.middlewares import Component
from scrapy_nary.crawling.middlewares.throttle import is_halted
from scrapy_nary.crawling.requests import CAUSE, RENDER
from scrapy_nary.errors import NaryError

RENDER_SECONDS = 30
_MOST_TABS = 4


class BrowserError(NaryError):
    """No browser can be started."""


class BrowserMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._seconds = crawler.settings.getfloat("NARY_RENDER_SECONDS", RENDER_SECONDS)
        self._handler = ScrapyPlaywrightDownloadHandler(crawler)
        self._tabs = asyncio.Semaphore(_MOST_TABS)
        crawler.signals.connect(self._handler.close, signals.spider_closed)

    @cached_property
    def _network(self) -> Network:
        return Network(self._crawler, self._seconds)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if RENDER not in request.meta or not isinstance(response, HtmlResponse) or response.status >= 300:
            return response
        is_expired = request.meta[RENDER].is_expired
        if is_expired and "redirect_urls" in request.meta and is_expired(response):
            return response  # What the step waits for would never come to the login page.
        try:
            async with self._tabs:
                if is_halted(self._crawler):
                    raise CrawlStopped
                rendered = await Tab(self._network, request, response, self._seconds).render(self._handler)
        except TimeoutError:
            request.meta[CAUSE] = f"the page was not drawn in {self._seconds:g} s (NARY_RENDER_SECONDS)"
            return response
        except BrowserFailure as error:
            return self._retry(request, error.message.partition("\n")[0]) or response
        self._crawler.stats.inc_value("nary/rendered")
        return rendered

    def _retry(self, request: Request, message: str) -> Request | None:
        if message.startswith("BrowserType."):
            raise BrowserError(
                f"no browser can be started ({message}); put chromium on the PATH, "
                "or run: playwright install chromium"
            )
        spider = self._crawler.spider
        assert spider
        tries = 0 if request.meta.get("nary_browser_failed") else request.meta.get("retry_times", 0) + 1
        request.meta["nary_browser_failed"] = True
        if not (again := get_retry_request(request, spider=spider, reason="browser", max_retry_times=tries)):
            request.meta[CAUSE] = f"the browser failed: {message}"
        return again
