"""Fetching a few pages as a flow would see them, for the labeller and `discover`."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any, TypeVar

from scrapy import Request, Spider, signals
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response
from scrapy.settings import default_settings
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.project import get_project_settings

from scrapy_nary.crawling.kept_pages import KeptPages
from scrapy_nary.crawling.replies import as_reply, as_sent, to_send
from scrapy_nary.crawling.requests import CAUSE, DRAWN, PART, RENDER, RenderOptions, cause_of
from scrapy_nary.crawling.session.login_flow import LoginFlow, LoginSession
from scrapy_nary.crawling.settings import (
    GUARDS,
    SCHEDULER,
    add_entries,
    be_polite,
    configure_downloading,
    configure_rendering,
    leave_project_feeds,
)
from scrapy_nary.errors import NaryError
from scrapy_nary.flow.tasks import TaskRequest
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.flow.web.secrets import Secrets, redact_all
from scrapy_nary.page.document import MAX_PAGE_BYTES

# A project's pipelines, job and log are for its crawls.
NO_ROWS: dict[str, Any] = {
    **{name: {} for name in ("ITEM_PIPELINES", "SPIDER_MIDDLEWARES", "NARY_WRAPPERS")},
    **dict.fromkeys(("JOBDIR", "NARY_ITEM_CLASS", "NARY_LOST", "NARY_RETRY", "NARY_REVIEW")),
}
_ONLY_FETCH = {
    **NO_ROWS,
    "SCHEDULER": SCHEDULER,
    "TWISTED_REACTOR": "twisted.internet.asyncioreactor.AsyncioSelectorReactor",
    "LOG_ENABLED": False,
    "LOG_FILE": None,
    "RESPONSE_MAX_ACTIVE_SIZE": 0,  # The pages are held until the last has come.
    **{name: 0 for name in vars(default_settings) if name.startswith("CLOSESPIDER_")},
}
# Someone is waiting, and can try again.
_IMPATIENT = {"DOWNLOAD_TIMEOUT": 30, "RETRY_TIMES": 1}
# How `cause_of` ends for an error that it has no words for, also where robots.txt was what failed.
_RAW_ERROR = re.compile(r"\b[A-Z]\w*(?:Error|Failed|Exception|Received): .*")
_MOST_WATCHED = 300

Result = TypeVar("Result")


class FetchSpider(Spider):
    """Runs `work`, which calls `fetch` and `ask`. Each gives the reply, or why there is none."""

    name = "nary-fetch"
    work: Callable[["FetchSpider"], Awaitable[Any]]
    render: RenderOptions | None
    kept: KeptPages | None
    secrets: Secrets
    job: LoginSession | None
    watched: list[FetchedPage]  # The replies to rendered pages' own requests.
    outcome: Any = NaryError("the download was interrupted")

    async def start(self) -> AsyncIterator[Any]:
        self.crawler.signals.connect(self._watch, signals.response_received)
        try:
            self.outcome = await self.work(self)
        except Exception as error:  # Scrapy would only log it.
            self.outcome = error
        return
        yield

    def _watch(self, response: Response, request: Request) -> None:
        if request.meta.get(PART) and response.status < 300 and len(self.watched) < _MOST_WATCHED:
            self.watched.append(as_reply(response, as_sent(request)))

    async def ask(self, request: TaskRequest) -> FetchedPage | str:
        response = await self.fetch(request.url, request)
        return response if isinstance(response, str) else as_reply(response, request)

    async def fetch(self, url: str, asked: TaskRequest | None = None) -> Response | str:
        if not url.lower().startswith(("http://", "https://")):
            return "the address must start with http:// or https://"
        meta = {"download_maxsize": MAX_PAGE_BYTES, **({RENDER: self.render} if self.render else {})}
        try:
            request = to_send(asked or TaskRequest(url), meta)
        except ValueError as error:
            return f"it is not a valid address: {error}"
        try:
            if reply := self.kept and self.kept.reply_to(request):
                raise reply
            response = await self._download(request)
        except HttpError as kept:
            response = kept.response
        except Exception as error:
            return redact_all(_RAW_ERROR.sub(_in_plain_words, cause_of(error, request, self.settings)))
        if CAUSE in response.meta or response.status >= 300:  # It is not kept, as a crawl tries harder.
            return str(response.meta.get(CAUSE) or f"HTTP {response.status}")
        has_grown = response.meta.get(DRAWN, ("", False))[1]  # A crawl would see more of it, or less.
        if self.kept and response.request and not has_grown:
            self.kept.add(response.request, response)
        return response

    async def _download(self, request: Request) -> Response:
        if not self.job:
            return await self.crawler.engine.download_async(request)
        try:
            return await self.job.download(self.crawler, request)
        finally:
            self.secrets.hide_those_of(self.job.interpreter.secrets)


def _in_plain_words(raw: re.Match[str]) -> str:
    if "certificate" in raw[0].lower():
        return "the site's certificate is not trusted"
    return "no secure connection could be made" if "SSL" in raw[0] else "the connection failed"


def fetch(
    work: Callable[[FetchSpider], Awaitable[Result]],
    given: Mapping[str, Any],
    render: RenderOptions | None,
    kept: KeptPages | None,
    login: LoginFlow | None,
    secrets: Secrets,
) -> Result:
    """It runs the reactor, so a process can call it only once.

    `given` are the user's settings. `secrets` learns those of the login and the cookies.
    """
    settings = get_project_settings()
    settings.setdict(dict(given), "cmdline")
    be_polite(settings)
    leave_project_feeds(settings)
    settings.setdict(_IMPATIENT, "addon")
    settings.setdict(_ONLY_FETCH, "cmdline")
    configure_downloading(settings)
    job = None
    if login:
        settings.setdict((flow := login.load(settings)).settings, "spider")
        add_entries(settings, "DOWNLOADER_MIDDLEWARES", GUARDS)
        job = LoginSession(flow, settings, has_cookies=bool(kept and kept.cookies))
    if render or (job and job.flow.renders):
        configure_rendering(settings)
    process = AsyncCrawlerProcess(settings)
    crawler = process.create_crawler(FetchSpider)
    if kept:
        kept.share_cookies(crawler)
    process.crawl(crawler, work=work, render=render, kept=kept, job=job, watched=[], secrets=secrets)
    process.start()
    if isinstance(outcome := getattr(crawler.spider, "outcome", FetchSpider.outcome), Exception):
        raise outcome
    return outcome
