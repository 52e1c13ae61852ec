"""One page in the browser: waiting until it is drawn, and scrolling it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, cast
from urllib.parse import urljoin

from playwright.async_api import Error as BrowserFailure
from playwright.async_api import Page
from scrapy import Request
from scrapy.http import HtmlResponse
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler

from scrapy_nary.crawling.browser.frames import SCRIPT, Frames
from scrapy_nary.crawling.browser.loops import run_on
from scrapy_nary.crawling.browser.network import Network
from scrapy_nary.crawling.browser.routes import Routes
from scrapy_nary.crawling.requests import RENDER, RenderOptions
from scrapy_nary.crawling.shutdown.queries import QUERIES
from scrapy_nary.errors import PageError
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.variables import Values
from scrapy_nary.flow.expressions.xpath import XPath
from scrapy_nary.flow.tasks import SCROLL_TO_END
from scrapy_nary.page.document import parse_as_written

_QUIET_SECONDS = 0.5
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 2
_TIMER_SECONDS = 1.5  # A page's timers up to this long are waited for after each move.
_LAST_TIMER_SECONDS = 10  # And up to this long where its list seems to end.
_MOST_ROUNDS = 5  # Of requests that lead to one another.
_MOST_SCREENS = 20_000
_USUAL_SCROLLS = 100
_GLANCE_SCREENS, _GLANCE_SCROLLS = 30, 2
_NO_VALUES = cast(Values, None)  # These XPaths have no variables.


class Tab:
    """It is made and opened on Scrapy's event loop. All else runs on the browser's `loop`."""

    def __init__(self, network: Network, request: Request, response: HtmlResponse) -> None:
        self.routes = Routes(network, request, response)
        self.network, self.response = network, response
        self._seconds, self.has_grown = network.seconds, False
        self._last_read: tuple[bytes, list[str]] = b"", []

    @property
    def options(self) -> RenderOptions:
        return cast(RenderOptions, self.routes.request.meta[RENDER])

    async def open(self, handler: ScrapyPlaywrightDownloadHandler) -> None:
        """The handler shows only a blank page, because it would wait for ever on a script that loops."""
        agent = (self.routes.request.headers.get("User-Agent") or b"").decode("latin-1") or None
        meta = {
            "playwright": True,
            "playwright_include_page": True,
            "playwright_context_kwargs": {"user_agent": agent, "service_workers": "block"},
            "playwright_page_init_callback": self._prepare,
        }
        await handler.download_request(Request(urljoin(self.response.url, "/nary-blank"), meta=meta))

    async def _prepare(self, page: Page, request: Request) -> None:
        self.page, self.frames, self.loop = page, Frames(page), asyncio.get_running_loop()
        page.set_default_timeout(self._seconds * 1000)
        await page.route("**", lambda route: route.fulfill(content_type="text/html", body=""))

    async def close(self) -> None:
        with suppress(BrowserFailure):
            await self.page.close()
        self.routes.is_awake.set()

    @asynccontextmanager
    async def one_wait(self) -> AsyncIterator[None]:
        """Most calls into a page have no timeout of their own, and never return if its script loops."""
        async with asyncio.timeout(self._seconds + _GRACE_SECONDS):
            yield

    async def call(self, name: str, argument: Any = None) -> list[Any]:
        async with self.one_wait():
            return await self.frames.call(name, argument)

    async def html(self, *, is_marked: bool = False) -> str:
        async with self.one_wait():
            return await self.frames.html(is_marked=is_marked)

    async def drawn(self) -> HtmlResponse:
        encoding = self.response.encoding  # The page's forms are sent in it.
        body = (await self.html()).encode(encoding, errors="xmlcharrefreplace")
        return self.response.replace(
            url=self.page.url, status=self.routes.status, body=body, encoding=encoding
        )

    async def records(self) -> list[str]:
        """The keys of those that the flow finds. With no flow, the page is one."""
        drawn, records_of = await self.drawn(), self.options.records_of
        if drawn.body != self._last_read[0]:
            found = await self._query(lambda: records_of(drawn)) if records_of else [drawn.text]
            self._last_read = drawn.body, found
        return self._last_read[1]

    async def select(self, xpath: str, html: str) -> Any:
        """The browser's XPath is not the flow's, so its HTML is read as a page."""
        return await self._query(
            lambda: XPath(xpath, {}).evaluate(parse_as_written(html or "<html>").root, _NO_VALUES)
        )

    async def _query(self, work: Callable[[], Any]) -> Any:
        async def run() -> Any:
            with QUERIES.running():
                return work()

        return await run_on(self.network.loop, run())

    # Waiting

    async def load(self) -> None:
        async with self.one_wait():
            await self.network.cookies.synchronize(self.page.context)
            await self.routes.serve(self.page)
            await self.page.add_init_script(f"void {SCRIPT}")
            await self.page.goto(self.response.url, wait_until="commit", timeout=0)
            await self.page.wait_for_load_state(timeout=0)  # Or a test for what is absent would hold at once.
        await self.wait_for_match()
        if self.options.scrolls or self.options.click or not self.options.wait_for:
            await self._wait_for_quiet()

    async def wait_for_match(self) -> None:
        """A page that has none is still read: it may be asking for a login."""
        if not (wait_for := self.options.wait_for):
            return
        deadline, seen = time.monotonic() + self._seconds, None
        failure = f"wait-for found no {wait_for} in {self._seconds:g} s (NARY_RENDER_SECONDS)"
        try:
            while (began := time.monotonic()) < deadline:
                if seen != (seen := await self.html()) and await self.select(f"boolean({wait_for})", seen):
                    return
                await asyncio.sleep(max(_POLL_SECONDS, min(3 * (time.monotonic() - began), _QUIET_SECONDS)))
        except (PageError, StepError) as error:
            failure = f"wait-for failed: {error}"
        self.routes.cause = self.routes.cause or failure

    async def _wait_for_quiet(self) -> None:
        """A page with a wait-for may never be quiet."""
        routes, began = self.routes, time.monotonic()
        patience = _GRACE_SECONDS if self.options.wait_for else self._seconds
        for _ in range(2):  # A look at the page makes its lazy frames load.
            while routes.downloads or time.monotonic() - max(routes.answered_at, began) < _QUIET_SECONDS:
                if time.monotonic() - began > patience:
                    if not self.options.wait_for:
                        routes.doubt(
                            "busy", "was still loading when its time was up; give the step a wait-for"
                        )
                    return
                await asyncio.sleep(_POLL_SECONDS)
            if not any(await self.call("loadFrames")):
                return
            began = time.monotonic()

    async def settle(self, since: float, *, is_patient: bool = False) -> None:
        """Wait for the timers and the requests that have begun `since` a move or a click."""
        routes = self.routes
        longest = min(_LAST_TIMER_SECONDS if is_patient else _TIMER_SECONDS, self._seconds)
        for _ in range(_MOST_ROUNDS):
            await asyncio.sleep(_QUIET_SECONDS * is_patient)
            await self.call("rest", [longest * 1000, is_patient])
            began = time.monotonic()
            while any(it >= since for it in routes.downloads.values()):
                if time.monotonic() - began > self._seconds:
                    routes.doubt("busy", "was still loading when its time was up (NARY_RENDER_SECONDS)")
                    return
                await asyncio.sleep(_POLL_SECONDS)
            if routes.answered_at < since:
                return
            since = routes.answered_at + 1e-6 if not routes.downloads else since

    # Scrolling

    async def scroll(self, *, is_from_top: bool = True) -> None:
        """Rows that were skipped may only have been slow to appear, so a second try waits longer."""
        is_wanted = (self.options.scrolls or self.options.is_glance) and not self.routes.cause
        for pause in (0, _QUIET_SECONDS) if is_wanted else ():
            if await self._scroll_through(pause, is_from_top or bool(pause)):
                return
            if pause:
                self.routes.doubt("gap", "skipped some rows of its list as it was scrolled")

    async def _scroll_through(self, pause: float, is_from_top: bool) -> bool:
        """False if it left a gap."""
        routes, given, first = self.routes, self.options.scrolls or _GLANCE_SCROLLS, time.monotonic()
        is_whole, limit = given == SCROLL_TO_END, self.options.limit
        most, since, is_at_end = _USUAL_SCROLLS if is_whole else given, first, False
        await self.call("start", is_from_top)
        for screen in range(_MOST_SCREENS if self.options.scrolls else _GLANCE_SCREENS):
            if pause:  # It counts from when the page has seen the move.
                await self.settle(since)
                await asyncio.sleep(pause)
            await self.settle(first if is_at_end else since, is_patient=is_at_end)
            since = time.monotonic()
            steps = await self.call("step", most)
            has_gap, is_endless = (any(it[name] for it in steps) for name in ("hasGap", "isEndless"))
            self.has_grown |= any(it["hasGrown"] for it in steps)
            was_at_end, is_at_end = is_at_end, not any(it["hasMoved"] for it in steps)
            if (was_at_end and is_at_end) or (has_gap and not pause) or routes.is_halted or routes.cause:
                break
            is_due = limit and not (is_at_end or has_gap) and screen.bit_count() == 1  # Ever more rarely.
            if is_due and (found := len(await self.records())) > 2 * limit:
                routes.doubt("endless", f"was scrolled only to {found:,} records, for --limit {limit}")
                return True
        else:
            if self.options.scrolls:
                routes.doubt("endless", f"has more than {_MOST_SCREENS:,} screens to scroll")
        if is_endless:
            cause, message = "endless" if is_whole else "scroll", f"was still growing after {most} scrolls"
            advice = '; say how much you want, with --limit or scroll="N"' * is_whole
            routes.doubt(cause, message + advice, fails=is_whole)
        return not has_gap
