"""Downloading what a page's scripts ask for."""

import asyncio
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from cachetools import LRUCache
from playwright.async_api import BrowserContext
from playwright.async_api import Request as BrowserRequest
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_nary.crawling.browser.cookies import CookieBridge
from scrapy_nary.crawling.browser.loops import run_on
from scrapy_nary.crawling.requests import PART
from scrapy_nary.crawling.settings import STATIC_FILES_SLOT
from scrapy_nary.page.document import MAX_PAGE_BYTES

_STATIC = {"script", "stylesheet"}
NEEDED = {"document", "xhr", "fetch", *_STATIC}  # Not pictures, fonts or beacons.
_CACHED_FILES = 200
_NOT_PASSED_ON = set("content-encoding content-length transfer-encoding set-cookie cookie user-agent".split())


class Network:
    def __init__(self, crawler: Crawler, seconds: float) -> None:
        self.cookies = CookieBridge(crawler)
        self.settings = crawler.settings
        self._engine = crawler.engine
        self.seconds = seconds
        self.loop = asyncio.get_running_loop()  # Scrapy's.
        self._static_files: LRUCache[str, Response] = LRUCache(_CACHED_FILES)

    def request_for(self, asked: BrowserRequest) -> Request:
        is_static = asked.resource_type in _STATIC
        meta = {
            PART: True,
            "dont_cache": True,
            "dont_obey_robotstxt": not asked.is_navigation_request(),
            "download_maxsize": MAX_PAGE_BYTES,
            "download_timeout": self.seconds,
            # A request that a script keeps open must not hold up the pages.
            "download_slot": STATIC_FILES_SLOT if is_static else f"{urlsplit(asked.url).hostname} (browser)",
            "autothrottle_dont_adjust_delay": is_static,
        }
        headers, body = passed_on(asked.headers), asked.post_data_buffer
        return Request(
            asked.url, method=asked.method, headers=headers, body=body, meta=meta, dont_filter=True
        )

    async def download(self, request: Request, context: BrowserContext) -> Response:
        if request.url in self._static_files:
            return self._static_files[request.url]
        await self.cookies.synchronize(context)
        response = await run_on(self.loop, self._engine.download_async(request))
        await self.cookies.synchronize(context)
        if request.meta["download_slot"] == STATIC_FILES_SLOT and response.status == 200:
            self._static_files[request.url] = self._static_files[response.url] = response
        return response


def passed_on(headers: Mapping[Any, Any]) -> dict[str, Any]:
    """Scrapy has unpacked the body, and sees to the cookies and the user agent."""
    return {name: value for name, value in headers.items() if name.lower() not in _NOT_PASSED_ON}
