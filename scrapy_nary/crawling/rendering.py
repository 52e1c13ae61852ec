"""Running a page's scripts in a browser, through scrapy-playwright.

Scrapy downloads the page and everything that it asks for, and the browser only runs it. So rendered pages
have the same login, proxy, retries and host checks as all others.
"""

import asyncio
import json
import time
from contextlib import suppress
from typing import Any, Self
from urllib.parse import urldefrag, urlsplit

from playwright.async_api import Error as BrowserFailure
from playwright.async_api import Page, Route
from playwright.async_api import TimeoutError as BrowserTimeout
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.http import HtmlResponse, Response
from scrapy.http.cookies import CookieJar
from scrapy.utils.datatypes import LocalCache
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler
from scrapy_playwright.page import PageMethod

from scrapy_nary.crawling.cookies import CookieBridge
from scrapy_nary.crawling.downloading import CAUSE, DOUBTS, PART, RENDER, Refused, cause_of
from scrapy_nary.crawling.pacing import Halted
from scrapy_nary.errors import NaryError
from scrapy_nary.flow.tasks import Problem
from scrapy_nary.page.document import MAX_PAGE_BYTES

RENDER_SECONDS = 30
_MOST_TABS = 4
_QUIET_SECONDS = 0.5
_CACHED_FILES = 200
_FETCHED = {"document", "script", "stylesheet", "xhr", "fetch"}  # Not pictures, fonts or beacons.
_STATIC = {"script", "stylesheet"}
_NOT_PASSED_ON = {
    "content-encoding",
    "content-length",
    "transfer-encoding",
    "set-cookie",
    "cookie",
    "user-agent",
}
_SIZE = "[document.documentElement.scrollHeight, document.getElementsByTagName('*').length]"
_SCROLL = "window.scrollTo(0, document.documentElement.scrollHeight)"


class BrowserError(NaryError):
    """No browser can be started."""


class Rendering:
    """A downloader middleware that replaces an HTML reply with what its scripts make of it."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.seconds = crawler.settings.getfloat("NARY_RENDER_SECONDS", RENDER_SECONDS)
        self.static_files: LocalCache[str, Response] = LocalCache(_CACHED_FILES)
        self._handler = ScrapyPlaywrightDownloadHandler(crawler)
        self._tabs = asyncio.Semaphore(_MOST_TABS)
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._handler.close, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _opened(self) -> None:
        middleware = self.crawler.get_downloader_middleware(CookiesMiddleware)
        self.cookies = CookieBridge(middleware.jars[None] if middleware else CookieJar())

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if RENDER not in request.meta or not isinstance(response, HtmlResponse) or response.status >= 300:
            return response
        async with self._tabs:
            tab = _Tab(self, request, response)
            try:
                rendered = await tab.render(self._handler)
            except BrowserFailure as error:
                return self._retry(request, response, error.message.partition("\n")[0])
        self.crawler.stats.inc_value("nary/rendered")
        body = rendered.text.encode(response.encoding, errors="xmlcharrefreplace")
        return response.replace(url=rendered.url, body=body, encoding=response.encoding)

    def _retry(self, request: Request, response: Response, message: str) -> Request | Response:
        if message.startswith("BrowserType."):
            raise BrowserError(
                f"no browser can be started ({message}); put chromium on the PATH, "
                "or run: playwright install chromium"
            )
        assert self.crawler.spider
        if again := get_retry_request(
            request, spider=self.crawler.spider, reason="browser", max_retry_times=1
        ):
            return again
        request.meta[CAUSE] = f"the browser failed: {message}"
        return response


class _Tab:
    """One page in the browser."""

    def __init__(self, rendering: Rendering, request: Request, response: Response) -> None:
        self._rendering = rendering
        self._request = request
        self._url = response.url
        self._next_page: Response | None = response
        self._downloads = 0
        self._last_news = time.monotonic()
        self._is_halted = False
        self._is_done = False

    async def render(self, handler: ScrapyPlaywrightDownloadHandler) -> Any:
        agent = (self._request.headers.get("User-Agent") or b"").decode("latin-1") or None
        meta = {
            "playwright": True,
            "playwright_include_page": True,
            "playwright_context_kwargs": {"user_agent": agent, "service_workers": "block"},
            "playwright_page_init_callback": self._prepare,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},
            "playwright_page_methods": [PageMethod(self._wait)],
        }
        visit = Request(self._url, meta=meta)
        try:
            rendered = await handler.download_request(visit)
        finally:
            self._is_done = True
            if page := visit.meta.get("playwright_page"):
                with suppress(BrowserFailure):
                    await page.close()
            if self._is_halted:
                raise Halted
        return rendered

    async def _prepare(self, page: Page, request: Request) -> None:
        self._page = page
        page.set_default_timeout(self._rendering.seconds * 1000)
        await self._rendering.cookies.synchronize(page.context)
        await page.route("**", self._route)

    # Waiting

    async def _wait(self, page: Page) -> None:
        wait_for, scrolls = self._request.meta[RENDER]
        if wait_for:
            try:
                await page.wait_for_selector(f"xpath={wait_for}", state="attached")
            except BrowserTimeout:
                seconds = self._rendering.seconds
                cause = f"wait-for found no {wait_for} in {seconds:g} s (NARY_RENDER_SECONDS)"
                self._request.meta.setdefault(CAUSE, cause)
                return
        await page.wait_for_load_state()
        if not wait_for or scrolls:
            await self._wait_for_quiet()
        if scrolls:
            await self._scroll(page, scrolls)
        await self._rendering.cookies.synchronize(page.context)

    async def _wait_for_quiet(self) -> None:
        self._last_news = began = time.monotonic()
        while self._downloads or time.monotonic() - self._last_news < _QUIET_SECONDS:
            if time.monotonic() - began > self._rendering.seconds:
                self._doubt("busy", "was still loading when its time was up; give the step a wait-for")
                return
            await asyncio.sleep(0.02)

    async def _scroll(self, page: Page, scrolls: int) -> None:
        for _ in range(scrolls):
            size = await page.evaluate(_SIZE)
            await page.evaluate(_SCROLL)
            await self._wait_for_quiet()
            if await page.evaluate(_SIZE) == size:
                return
        self._doubt("scroll", f"was still growing after {scrolls} scrolls", fails=False)

    def _doubt(self, cause: str, message: str, *, place: str = "render", fails: bool = True) -> None:
        if not self._is_done:
            problem = Problem(f"render/{cause}", place, f"{self._url} {message}", fails)
            self._request.meta[DOUBTS] = [*self._request.meta.get(DOUBTS, ()), problem]

    # What the page asks for

    async def _route(self, route: Route) -> None:
        with suppress(BrowserFailure):  # The page may be closed by now.
            if route.request.resource_type not in _FETCHED or self._is_done:
                await route.abort()
                return
            self._downloads += 1
            try:
                await self._answer(route)
            finally:
                self._downloads -= 1
                self._last_news = time.monotonic()

    async def _answer(self, route: Route) -> None:
        asked = route.request
        is_the_page = asked.is_navigation_request() and asked.frame == self._page.main_frame
        if is_the_page and self._next_page:
            response, self._next_page = self._next_page, None
        elif not (found := await self._fetch(route, is_the_page=is_the_page)):
            await route.abort("aborted")
            return
        elif is_the_page and urldefrag(found.url).url != asked.url and found.meta.get("redirect_urls"):
            self._next_page = found  # The browser would follow a redirect by itself, unseen.
            target = json.dumps(found.url).replace("<", "\\u003c")
            await route.fulfill(content_type="text/html", body=f"<script>location.replace({target})</script>")
            return
        else:
            response = found
        headers = _passed_on(response.headers.to_unicode_dict())
        await route.fulfill(status=response.status, headers=headers, body=response.body)

    async def _fetch(self, route: Route, *, is_the_page: bool) -> Response | None:
        asked, rendering = route.request, self._rendering
        if asked.url in rendering.static_files:
            return rendering.static_files[asked.url]
        request = self._part(asked)
        await rendering.cookies.synchronize(self._page.context)
        try:
            response = await rendering.crawler.engine.download_async(request)
        except Exception as error:
            self._failed(request, error, is_the_page=is_the_page)
            return None
        await rendering.cookies.synchronize(self._page.context)
        if (
            response.status >= 500
            or response.status in (401, 429)
            or (is_the_page and response.status >= 400)
        ):
            self._failed(request, NaryError(f"HTTP {response.status}"), is_the_page=is_the_page)
        elif asked.resource_type in _STATIC and response.status == 200:
            rendering.static_files[asked.url] = response
        return response

    def _part(self, asked: Any) -> Request:
        meta = {
            PART: True,
            "dont_cache": True,
            "dont_obey_robotstxt": True,  # It has allowed the page.
            "download_maxsize": MAX_PAGE_BYTES,
            "download_timeout": self._rendering.seconds,
            # A request that a script keeps open must not hold up the pages.
            "download_slot": f"{urlsplit(asked.url).hostname} (browser)",
        }
        headers, body = _passed_on(asked.headers), asked.post_data_buffer
        return Request(
            asked.url, method=asked.method, headers=headers, body=body, meta=meta, dont_filter=True
        )

    def _failed(self, request: Request, error: Exception, *, is_the_page: bool) -> None:
        cause = cause_of(error, request, self._rendering.crawler.settings)
        host = urlsplit(request.url).hostname or ""
        if isinstance(error, Halted):
            self._is_halted = True
        elif is_the_page:
            self._request.meta.setdefault(CAUSE, f"its script went on to {request.url}: {cause}")
        elif isinstance(error, Refused):
            message = "asked this host for a script or data; if the page needs it, add it to allowed-domains"
            self._doubt("host", message, place=host, fails=False)
        else:
            self._doubt("part", f"may be incomplete without {request.url}: {cause}", place=host)


def _passed_on(headers: Any) -> dict[str, Any]:
    return {name: value for name, value in headers.items() if name.lower() not in _NOT_PASSED_ON}
