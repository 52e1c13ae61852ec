"""Answering what one page asks for, and noting what it did not get."""

import asyncio
import json
import re
import time
from contextlib import suppress
from urllib.parse import urldefrag, urlsplit

from playwright.async_api import Error as BrowserFailure
from playwright.async_api import Page, Route
from scrapy import Request
from scrapy.http import Response

from scrapy_nary.crawling.browser.network import NEEDED, Network, passed_on
from scrapy_nary.crawling.errors import CrawlStopped, HostRefused
from scrapy_nary.crawling.replies import header_texts
from scrapy_nary.crawling.requests import RENDER, cause_of
from scrapy_nary.flow.steps.paginate import PAST_THE_END
from scrapy_nary.flow.tasks import Problem
from scrapy_nary.flow.web.urls import is_same_site

_MODULE = re.compile(
    rb"""(?:^|[;}])\s*(?:import\s*["'{*]|import\s+[\w$]+\s*(?:,|from)|export\s*[{*]|export\s+\w+\s)"""
    rb"""|\bimport(?:\.meta|\(\s*["'`]\.)""",
    re.MULTILINE,
)


class Routes:
    """For the `request` that the tab is serving. A `cause` loses its page, and `doubts` are reported with it.

    `downloads` has the time at which each began. `refusal` is the last error that is not a list's end.
    """

    def __init__(self, network: Network, request: Request, response: Response) -> None:
        self._network, self._url = network, response.url
        self._fetched = {urldefrag(response.url).url: response}  # Pages that the browser is about to ask for.
        self.is_awake = asyncio.Event()  # A tab that waits for its next click asks for nothing.
        self.downloads: dict[Route, float] = {}
        self.status, self.is_halted = response.status, False
        self.answered_at = self.own_answered_at = 0.0  # By any host, and by the page's own site.
        self.hosts: set[str] = set()
        self._errors: set[str] = set()
        self._answered: set[str] = set()  # Addresses less their numbers and queries.
        self._is_past_end = False
        self.begin(request)

    def begin(self, request: Request) -> None:
        self.request = request
        self.cause: str | None = None
        self.refusal: str | None = None
        self.doubts: list[Problem] = []

    def doubt(self, cause: str, message: str, *, place: str = "render", fails: bool = True) -> None:
        self.doubts.append(Problem(f"render/{cause}", place, f"{self._url} {message}", fails))

    async def serve(self, page: Page) -> None:
        self._page = page
        page.on("pageerror", self._script_failed)
        await page.route("**", self._route)

    def _script_failed(self, error: BrowserFailure) -> None:
        """One that has failed like this before has done no harm."""
        if error.message not in self._errors and not self._is_past_end:
            self.refusal = self.refusal or f"its script failed: {error.message}"
        self._errors.add(error.message)

    async def _route(self, route: Route) -> None:
        with suppress(BrowserFailure):  # The page may be closed by now.
            if route.request.resource_type not in NEEDED:
                await route.abort()
                return
            await self.is_awake.wait()
            if self._page.is_closed():
                return
            self.downloads[route] = time.monotonic()
            try:
                await self._answer(route)
            finally:
                del self.downloads[route]
                self.answered_at = time.monotonic()

    async def _answer(self, route: Route) -> None:
        """The browser would follow a redirect unseen, so a script sends it on where the address matters."""
        asked = route.request
        is_page = asked.is_navigation_request()
        is_the_page = is_page and asked.frame == self._page.main_frame
        if is_page and (known := self._fetched.pop(asked.url, None) or self._only_fetched(is_the_page)):
            await _fulfil(route, known)
        elif not (found := await self._fetch(route, is_the_page=is_the_page)):
            await (route.fulfill(content_type="text/html", body="") if is_the_page else route.abort())
        elif "redirect_urls" not in found.meta or (url := urldefrag(found.url).url) == asked.url:
            await _fulfil(route, found)
        elif is_page:
            self._fetched[url] = found
            await route.fulfill(
                content_type="text/html", body=f"<script>location.replace({_js(found.url)})</script>"
            )
        elif asked.resource_type == "script" and "origin" in asked.headers and _MODULE.search(found.body):
            module = f"export * from {_js(url)}; import * as it from {_js(url)}; export default it.default"
            await _fulfil(route, found.replace(body=module.encode()))
        else:
            await _fulfil(route, found)

    def _only_fetched(self, is_the_page: bool) -> Response | None:
        """The browser may spell the page's address in its own way."""
        return self._fetched.popitem()[1] if is_the_page and self._fetched else None

    async def _fetch(self, route: Route, *, is_the_page: bool) -> Response | None:
        request = self._network.request_for(route.request)
        host = urlsplit(request.url).hostname or ""
        try:
            response = await self._network.download(request, self._page.context)
        except Exception as error:
            self.is_halted |= isinstance(error, CrawlStopped)
            if isinstance(error, HostRefused) and not is_the_page:
                advice = (
                    "asked this host for a script or data; if the page needs it, add it to allowed-domains"
                )
                self.doubt("host", advice, place=host, fails=False)
            else:
                self._failed(request, cause_of(error, request, self._network.settings), is_the_page)
            return None
        status, is_own = response.status, host == urlsplit(self._url).hostname
        source = re.sub(r"\d+|\?.*", "", request.url)
        self._is_past_end = status in PAST_THE_END
        is_refused = status > 400 and not self._is_past_end
        if is_same_site(request.url, self._url):
            self.own_answered_at = time.monotonic()
        if status < 300:
            self._answered.add(source)
            if is_same_site(route.request.frame.url, self._url) or is_same_site(request.url, self._url):
                self.hosts.add(host)
        elif status == 401 and is_own and self.request.meta[RENDER].is_expired:
            self.status = 401
        elif (
            status >= (400 if is_the_page else 500)
            or status == 429
            or (is_refused and source in self._answered)
        ):
            self._failed(request, f"HTTP {status}", is_the_page)
        elif status >= 400 and is_own and route.request.resource_type in ("script", "document"):
            self.doubt("missing", f"did not get {_plain(request)}: HTTP {status}", place=host, fails=False)
        elif is_refused:
            self.refusal = f"{_plain(request)} gave HTTP {status}"
        return response

    def _failed(self, request: Request, cause: str, is_the_page: bool) -> None:
        self.refusal = f"{_plain(request)} gave {cause}"
        if is_the_page:
            self.cause = self.cause or f"its script went on to {request.url}: {cause}"
        else:
            place = urlsplit(request.url).hostname or ""
            self.doubt("part", f"may be incomplete without {_plain(request)}: {cause}", place=place)


async def _fulfil(route: Route, response: Response) -> None:
    headers = passed_on(header_texts(response.headers))
    await route.fulfill(status=response.status, headers=headers, body=response.body)


def _plain(request: Request) -> str:
    """The query of a script's request may hold a token."""
    return request.url.partition("?")[0]


def _js(text: str) -> str:
    return json.dumps(text).replace("<", "\\u003c")
