"""The downloader middleware that replaces an HTML response with what its scripts make of it."""

import asyncio
from dataclasses import replace
from functools import cached_property

from playwright.async_api import Error as BrowserFailure
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.http import HtmlResponse, Response
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler

from scrapy_nary.crawling.browser.clicking import Pager
from scrapy_nary.crawling.browser.loops import run_on
from scrapy_nary.crawling.browser.network import Network
from scrapy_nary.crawling.browser.tab import Tab
from scrapy_nary.crawling.errors import CrawlStopped
from scrapy_nary.crawling.middlewares import Component
from scrapy_nary.crawling.middlewares.throttle import is_halted
from scrapy_nary.crawling.requests import CAUSE, DOUBTS, DRAWN, RENDER, TASK
from scrapy_nary.errors import NaryError
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.tasks import NO_FURTHER_PAGE, TaskRequest

RENDER_SECONDS = 30
_MOST_TABS = 4
_MOST_WAITING_TABS = 20  # For their next click.
_PAGER = "nary_pager"


class BrowserError(NaryError):
    """No browser can be started."""


class BrowserMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._seconds = crawler.settings.getfloat("NARY_RENDER_SECONDS", RENDER_SECONDS)
        self._handler = ScrapyPlaywrightDownloadHandler(crawler)
        self._tabs = asyncio.Semaphore(_MOST_TABS)
        self._waiting: dict[TaskRequest, Pager] = {}
        crawler.signals.connect(self._handler.close, signals.spider_closed)

    @cached_property
    def _network(self) -> Network:
        return Network(self._crawler, self._seconds)

    def process_request(self, request: Request) -> Response | None:
        """The page after a click is not downloaded, if the tab of the page before it is still open."""
        options = request.meta.get(RENDER)
        if not (options and options.clicks):
            return None
        if pager := self._waiting.pop(_place(request, options.clicks - 1), None):
            request.meta.update({_PAGER: pager, "dont_cache": True})
        return Response(request.url) if pager else None

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        pager: Pager | None = request.meta.pop(_PAGER, None)
        if not pager:
            if RENDER not in request.meta or not isinstance(response, HtmlResponse) or response.status >= 300:
                return response
            is_expired = request.meta[RENDER].is_expired
            if is_expired and "redirect_urls" in request.meta and is_expired(response):
                return response  # What the step waits for would never come to the login page.
        try:
            async with self._tabs:
                if is_halted(self._crawler):
                    raise CrawlStopped
                return await self._render(request, response, pager)
        except TimeoutError:
            request.meta[CAUSE] = f"the page was not drawn in {self._seconds:g} s (NARY_RENDER_SECONDS)"
        except StepError as error:
            request.meta[CAUSE] = str(error)
        except BrowserFailure as error:
            return self._retry(request, error.message.partition("\n")[0]) or response
        return response

    async def _render(self, request: Request, response: Response, pager: Pager | None) -> Response:
        is_new, stays_open = pager is None, False
        if not pager:
            assert isinstance(response, HtmlResponse)
            pager = Pager(Tab(self._network, request, response))
            await pager.tab.open(self._handler)
        tab, routes = pager.tab, pager.tab.routes
        try:
            drawn = await run_on(tab.loop, _draw(pager, request, is_new))
            stays_open = bool(tab.options.click and drawn and not routes.cause and routes.status < 300)
        except StepError:
            if routes.status != 401:
                raise
            drawn = None
        finally:
            if not stays_open:
                await run_on(tab.loop, tab.close())
            if routes.is_halted:
                raise CrawlStopped
        if drawn and not drawn.url.startswith("http"):
            raise StepError(routes.cause or "its script went on to something that is not a web page")
        request.meta.update({DOUBTS: tuple(routes.doubts), **({CAUSE: routes.cause} if routes.cause else {})})
        request.meta[DRAWN] = " ".join(sorted(routes.hosts)), tab.has_grown
        if not drawn:
            return tab.response.replace(
                status=401 if routes.status == 401 else NO_FURTHER_PAGE, request=request
            )
        self._crawler.stats.inc_value("nary/rendered")
        if stays_open:
            await self._keep(_place(request, tab.options.clicks), pager)
        return drawn.replace(request=request)

    async def _keep(self, place: TaskRequest, pager: Pager) -> None:
        """A list whose tab has had to go finds its way back by clicking again."""
        is_full = len(self._waiting) >= _MOST_WAITING_TABS and place not in self._waiting
        other = self._waiting.pop(next(iter(self._waiting)) if is_full else place, None)
        self._waiting[place] = pager
        if other:
            await run_on(other.tab.loop, other.tab.close())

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


async def _draw(pager: Pager, request: Request, is_new: bool) -> HtmlResponse | None:
    """None if the list ends before the page that is asked for."""
    tab = pager.tab
    tab.routes.begin(request)
    tab.routes.is_awake.set()
    if is_new:
        await tab.load()
        await tab.scroll()
    is_there = tab.routes.cause or not tab.options.clicks or await pager.turn(is_new=is_new)
    drawn = await tab.drawn() if is_there else None
    async with tab.one_wait():
        await tab.network.cookies.synchronize(tab.page.context)
    tab.routes.is_awake.clear()
    return drawn


def _place(request: Request, clicks: int) -> TaskRequest:
    task = request.meta.get(TASK)  # `discover` clicks with none.
    return replace(task.request if task else TaskRequest(request.url), clicks=clicks)
