"""Fetching a few pages as a flow would see them, for the labeller and `discover`."""

import re
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response
from scrapy.settings import Settings

from scrapy_nary.crawling.requests import CAUSE, RENDER, RenderOptions, cause_of
from scrapy_nary.crawling.settings import (
    SCHEDULER,
    be_polite,
    configure_downloading,
    configure_rendering,
    leave_project_feeds,
)
from scrapy_nary.page.document import MAX_PAGE_BYTES

# A project's pipelines, job and log are for its crawls.
_ONLY_FETCH: dict[str, Any] = {
    "ITEM_PIPELINES": {},
    "JOBDIR": None,
    "NARY_WRAPPERS": {},
    "SCHEDULER": SCHEDULER,
    "TWISTED_REACTOR": "twisted.internet.asyncioreactor.AsyncioSelectorReactor",
    "LOG_ENABLED": False,
    "LOG_FILE": None,
}
# Someone is waiting, and can try again.
_IMPATIENT = {"DOWNLOAD_TIMEOUT": 30, "RETRY_TIMES": 1}
# How `cause_of` ends for an error that it has no words for, also where robots.txt was what failed.
_RAW_ERROR = re.compile(r"\b[A-Z]\w*(?:Error|Failed|Exception|Received): .*")

# Given the results so far, another address to fetch.
Follow = Callable[[Sequence[Response | str]], str | None]


class _FetchSpider(Spider):
    name = "nary-fetch"
    urls: Sequence[str]
    render: bool
    follow: Follow | None
    results: list[Response | str]

    async def start(self) -> AsyncIterator[Any]:
        for url in self.urls:
            self.results.append(await self._fetch(url))
        while self.follow and (link := self.follow(self.results)):
            self.results.append(await self._fetch(link))
        return
        yield

    async def _fetch(self, url: str) -> Response | str:
        if not url.lower().startswith(("http://", "https://")):
            return "the address must start with http:// or https://"
        meta = {"download_maxsize": MAX_PAGE_BYTES, **({RENDER: RenderOptions()} if self.render else {})}
        try:
            request = Request(url, meta=meta, dont_filter=True)
        except ValueError as error:
            return f"it is not a valid address: {error}"
        try:
            response = await self.crawler.engine.download_async(request)
        except Exception as error:
            return _RAW_ERROR.sub(_in_plain_words, cause_of(error, request, self.settings))
        return response.meta.get(CAUSE) or (response if response.status < 300 else f"HTTP {response.status}")


def _in_plain_words(raw: re.Match[str]) -> str:
    if "certificate" in raw[0].lower():
        return "the site's certificate is not trusted"
    return "no secure connection could be made" if "SSL" in raw[0] else "the connection failed"


def fetch(
    urls: Sequence[str], settings: Settings, *, render: bool = False, follow: Follow | None = None
) -> list[Response | str]:
    """Each URL's response, or why there is none. It runs the reactor, so a process can call it only once."""
    settings = settings.copy()
    be_polite(settings)
    leave_project_feeds(settings)
    settings.setdict(_IMPATIENT, "addon")
    settings.setdict(_ONLY_FETCH, "cmdline")
    configure_downloading(settings)
    if render:
        configure_rendering(settings)
    results: list[Response | str] = []
    process = AsyncCrawlerProcess(settings)
    process.crawl(_FetchSpider, urls=urls, render=render, follow=follow, results=results)
    process.start()
    return results + ["the download was interrupted"] * (len(urls) - len(results))
