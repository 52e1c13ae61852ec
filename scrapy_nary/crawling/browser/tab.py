"""One page in the browser: answering what it asks for, and waiting until it is drawn."""

import asyncio
import json
import time
from contextlib import suppress
from typing import cast
from urllib.parse import urldefrag, urlsplit

from playwright.async_api import Error as BrowserFailure
from playwright.async_api import Page, Route
from scrapy import Request
from scrapy.http import HtmlResponse, Response, TextResponse
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler
from scrapy_playwright.page import PageMethod

from scrapy_nary.crawling.browser.network import NEEDED, Network, passed_on
from scrapy_nary.crawling.errors import CrawlStopped, HostRefused
from scrapy_nary.crawling.requests import CAUSE, DOUBTS, RENDER, RenderOptions, cause_of
from scrapy_nary.crawling.shutdown.queries import QUERIES
from scrapy_nary.errors import PageError
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.variables import Values
from scrapy_nary.flow.expressions.xpath import XPath
from scrapy_nary.flow.tasks import Problem
from scrapy_nary.page.document import parse_as_written

_QUIET_SECONDS = 0.5
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 2
_NO_VALUES = cast(Values, None)  # A wait-for has no variables.
_SIZE = "[document.documentElement.scrollHeight, document.getElementsByTagName('*').length]"
_SCROLL = "window.scrollTo(0, document.documentElement.scrollHeight)"


class Tab:
    def __init__(self, network: Network, request: Request, response: HtmlResponse, seconds: float) -> None:
        self._network = network
        self._request = request
        self._options: RenderOptions = request.meta[RENDER]
        self._response = response
        self._seconds = seconds
        self._next_page: Response | None = response
        self._downloads = 0
        self._last_news = time.monotonic()
        self._status = response.status
        self._cause: str | None = None
        self._doubts: list[Problem] = []
        self._is_halted = False

    async def render(self, handler: ScrapyPlaywrightDownloadHandler) -> Response:
        """Raises TimeoutError if the page stops answering."""
        visit = self._visit()
        try:
            async with asyncio.timeout(None) as self._deadline:
                drawn = await handler.download_request(visit)
        finally:
            if page := visit.meta.get("playwright_page"):
                with suppress(BrowserFailure):
                    await page.close()
            if self._is_halted:
                raise CrawlStopped
        if not (drawn.url.startswith("http") and isinstance(drawn, TextResponse)):
            self._request.meta[CAUSE] = (
                self._cause or "its script went on to something that is not a web page"
            )
            return self._response
        self._request.meta.update(
            {DOUBTS: tuple(self._doubts), **({CAUSE: self._cause} if self._cause else {})}
        )
        encoding = self._response.encoding  # The page's forms are sent in it.
        body = drawn.text.encode(encoding, errors="xmlcharrefreplace")
        return self._response.replace(url=drawn.url, status=self._status, body=body, encoding=encoding)

    def _visit(self) -> Request:
        agent = (self._request.headers.get("User-Agent") or b"").decode("latin-1") or None
        meta = {
            "playwright": True,
            "playwright_include_page": True,
            "playwright_context_kwargs": {"user_agent": agent, "service_workers": "block"},
            "playwright_page_init_callback": self._prepare,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},
            "playwright_page_methods": [PageMethod(self._wait)],
        }
        return Request(self._response.url, meta=meta)

    async def _prepare(self, page: Page, request: Request) -> None:
        self._page = page
        page.set_default_timeout(self._seconds * 1000)
        await self._network.cookies.synchronize(page.context)
        await page.route("**", self._route)

    # Waiting

    def _allow_one_wait(self) -> None:
        """Most calls into a page have no timeout of their own, and never return if its script loops."""
        self._deadline.reschedule(asyncio.get_running_loop().time() + self._seconds + _GRACE_SECONDS)

    async def _wait(self, page: Page) -> None:
        self._allow_one_wait()
        if wait_for := self._options.wait_for:
            await page.wait_for_load_state(timeout=0)  # Or a test for what is absent would hold at once.
            self._allow_one_wait()
            failure = await self._wait_for_match(page, wait_for)
            self._allow_one_wait()
            if failure:  # The page is still read: it may be asking for a login.
                self._cause = self._cause or failure
                return
        await page.wait_for_load_state(timeout=0)
        if not wait_for or self._options.scrolls:
            await self._wait_for_quiet()
        if self._options.scrolls:
            await self._scroll(page)
        await self._network.cookies.synchronize(page.context)

    async def _wait_for_match(self, page: Page, wait_for: str) -> str | None:
        """Gives why there was none. The browser's XPath is not the flow's, so its HTML is read as a page."""
        test, seen = XPath(f"boolean({wait_for})", {}), ""
        deadline = time.monotonic() + self._seconds
        while (began := time.monotonic()) < deadline:
            try:
                if seen != (seen := await page.content()):
                    with QUERIES.running():
                        if test.evaluate(parse_as_written(seen).root, _NO_VALUES):
                            return None
            except (PageError, StepError) as error:
                return f"wait-for failed: {error}"
            except BrowserFailure as error:
                if "navigating" not in error.message:
                    raise
            await asyncio.sleep(max(_POLL_SECONDS, min(3 * (time.monotonic() - began), _QUIET_SECONDS)))
        return f"wait-for found no {wait_for} in {self._seconds:g} s (NARY_RENDER_SECONDS)"

    async def _wait_for_quiet(self) -> None:
        self._allow_one_wait()
        self._last_news = began = time.monotonic()
        while self._downloads or time.monotonic() - self._last_news < _QUIET_SECONDS:
            if time.monotonic() - began > self._seconds:
                self._doubt("busy", "was still loading when its time was up; give the step a wait-for")
                break
            await asyncio.sleep(_POLL_SECONDS)
        self._allow_one_wait()

    async def _scroll(self, page: Page) -> None:
        for _ in range(self._options.scrolls):
            size = await page.evaluate(_SIZE)
            await page.evaluate(_SCROLL)
            await self._wait_for_quiet()
            if await page.evaluate(_SIZE) == size:
                return
        self._doubt("scroll", f"was still growing after {self._options.scrolls} scrolls", fails=False)

    def _doubt(self, cause: str, message: str, *, place: str = "render", fails: bool = True) -> None:
        self._doubts.append(Problem(f"render/{cause}", place, f"{self._response.url} {message}", fails))

    # What the page asks for

    async def _route(self, route: Route) -> None:
        with suppress(BrowserFailure):  # The page may be closed by now.
            if route.request.resource_type not in NEEDED:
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
            await _fulfil(route, response)
        elif not (found := await self._fetch(route, is_the_page=is_the_page)):
            await (route.fulfill(content_type="text/html", body="") if is_the_page else route.abort())
        elif is_the_page and "redirect_urls" in found.meta and urldefrag(found.url).url != asked.url:
            self._next_page = found  # The browser would follow a redirect by itself, unseen.
            target = json.dumps(found.url).replace("<", "\\u003c")
            await route.fulfill(content_type="text/html", body=f"<script>location.replace({target})</script>")
        else:
            await _fulfil(route, found)

    async def _fetch(self, route: Route, *, is_the_page: bool) -> Response | None:
        request = self._network.request_for(route.request)
        try:
            response = await self._network.download(request, self._page.context)
        except Exception as error:
            self._is_halted |= isinstance(error, CrawlStopped)
            if isinstance(error, HostRefused) and not is_the_page:
                advice = (
                    "asked this host for a script or data; if the page needs it, add it to allowed-domains"
                )
                self._doubt("host", advice, place=_host(request.url), fails=False)
            else:
                self._failed(
                    request, cause_of(error, request, self._network.settings), is_the_page=is_the_page
                )
            return None
        if (
            response.status == 401
            and self._options.is_expired
            and _host(request.url) == _host(self._response.url)
        ):
            self._status = 401
        elif response.status >= (400 if is_the_page else 500) or response.status == 429:
            self._failed(request, f"HTTP {response.status}", is_the_page=is_the_page)
        return response

    def _failed(self, request: Request, cause: str, *, is_the_page: bool) -> None:
        if is_the_page:
            self._cause = self._cause or f"its script went on to {request.url}: {cause}"
        else:
            self._doubt("part", f"may be incomplete without {request.url}: {cause}", place=_host(request.url))


async def _fulfil(route: Route, response: Response) -> None:
    headers = passed_on(response.headers.to_unicode_dict())
    await route.fulfill(status=response.status, headers=headers, body=response.body)


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""
