"""Fetching pages with Scrapy. Its reactor runs only once, so each call has a process of its own."""

import codecs
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from http.cookiejar import Cookie
from threading import Event
from typing import Any, TypeVar
from urllib.parse import urlsplit

from scrapy.http import HtmlResponse, Response, XmlResponse

from scrapy_nary.crawling.kept_pages import KeptPages
from scrapy_nary.crawling.own_process import in_own_process
from scrapy_nary.crawling.page_fetcher import FetchSpider, fetch
from scrapy_nary.crawling.replies import Ask, as_reply
from scrapy_nary.crawling.requests import DRAWN, RenderOptions
from scrapy_nary.crawling.session.login_flow import LoginFlow
from scrapy_nary.discovery.paging.next_link import find_next
from scrapy_nary.errors import NaryError, PageError
from scrapy_nary.flow.tasks import TaskRequest
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.flow.web.secrets import Secrets
from scrapy_nary.page.document import Document, parse

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Fetched:
    url: str
    final_url: str
    body: bytes
    suffix: str
    is_rendered: bool
    is_permanent: bool = False  # Whether it has moved for good.
    drawing: tuple[str | None, str, bool] = (None, "", False)  # As `PageOrigin` has it.

    @property
    def document(self) -> Document:
        kind = XmlResponse if self.suffix == ".xml" else HtmlResponse
        return parse(kind(self.final_url, body=self.body))


@dataclass(frozen=True, slots=True)
class Fetcher:
    """`settings` are the user's own, on top of the project's.

    Next links are followed until there are `fill_to` pages. Those pages come after the ones asked for.
    All go into `kept`, and those that are there already are not fetched. `watched` gains the replies that
    are JSON, and all those to a rendered page's own requests.
    """

    render: bool
    settings: Mapping[str, Any]
    fill_to: int = 0
    kept: KeptPages | None = None
    login: LoginFlow | None = None
    watched: list[FetchedPage] = field(default_factory=list)
    secrets: Secrets = field(default_factory=lambda: Secrets((), ""))  # No page that it gives has them.
    wait_for: str | None = None
    is_for_lists: bool = True  # A rendered list is scrolled a little.
    click: str | None = None  # What is clicked once, before a rendered page is read.

    def for_details(self) -> "Fetcher":
        return replace(self, wait_for=None, is_for_lists=False)

    def fetch(self, urls: Sequence[str], cancelled: Event | None = None) -> list[Fetched | str]:
        """For each address, its page or why there is none. Setting `cancelled` ends the process at once."""
        result = in_own_process(
            partial(self._fetch_here, urls), lambda: not (cancelled and cancelled.is_set())
        )
        if result is None:
            return [f"{url}: the download was interrupted" for url in urls]
        if self.kept:
            self.kept.cookies = result[1]
        self.secrets.hide_those_of(result[2])
        self.watched.extend(result[3])
        return result[0]

    def ask(self, work: Callable[[Ask], Awaitable[Result]]) -> Result:
        """What `work` makes of the requests that it chooses to send."""
        asking = partial(fetch, partial(_ask, work), self.settings, None, self.kept, self.login, self.secrets)
        if not (result := in_own_process(asking, lambda: True)):
            raise NaryError("the download was interrupted")
        return result[0]

    def _fetch_here(
        self, urls: Sequence[str]
    ) -> tuple[list[Fetched | str], list[Cookie], Secrets, list[FetchedPage]]:
        async def work(spider: FetchSpider) -> tuple[list[Response | str], list[FetchedPage]]:
            responses = [await spider.fetch(it) for it in urls]
            while url := self._next_url(responses):
                responses.append(await spider.fetch(url))
            return responses, spider.watched

        options = RenderOptions(
            self.wait_for, click=self.click, clicks=bool(self.click), is_glance=self.is_for_lists
        )
        render = options if self.render else None
        responses, watched = fetch(work, self.settings, render, self.kept, self.login, self.secrets)
        replies = (
            as_reply(it, TaskRequest(url))
            for url, it in zip(urls, responses, strict=False)
            if not isinstance(it, str)
        )
        watched += (it for it in replies if it.kind == "JSON")
        asked = [self.as_page(url, it) for url, it in zip(urls, responses, strict=False)]
        later = [self.as_page(it.url, it) for it in responses[len(urls) :] if not isinstance(it, str)]
        return asked + later, self.kept.cookies if self.kept else [], self.secrets, watched

    def _next_url(self, results: Sequence[Response | str]) -> str | None:
        pages = [it for it in results if isinstance(it, HtmlResponse | XmlResponse)]
        if len(pages) < len(results) or len(pages) >= self.fill_to:
            return None
        seen = {it.url for it in pages}
        with suppress(PageError):
            links = (find_next(parse(it)) for it in reversed(pages))
            return next((it.url for it in links if it and it.url and it.url not in seen), None)
        return None

    def as_page(self, url: str, response: Response | str) -> Fetched | str:
        if isinstance(response, str):
            return f"{url}: {response}"
        if (reply := as_reply(response, TaskRequest(url))).kind == "JSON":
            return (
                f"{url}: {reply.fault() or 'is JSON, not a page; `scrapy nary discover` reads it by itself'}"
            )
        if not isinstance(response, HtmlResponse | XmlResponse):
            return f"{url}: the response is not an HTML or XML page"
        try:
            is_xml = parse(response).is_xml
        except PageError as error:
            return str(error)
        # A saved file has no Content-Type. Where that named the encoding, a byte order mark does instead.
        text, final_url = map(self.secrets.redact_page, (response.text, response.url))
        is_plain = type(response)(url, body=response.body).text == text
        body = response.body if is_plain else codecs.BOM_UTF8 + text.encode(errors="replace")
        is_permanent = {301, 308}.issuperset(response.meta.get("redirect_reasons", [None]))
        hosts, grows = response.meta.get(DRAWN, ("", False))
        drawing = self.wait_for, hosts, grows
        return Fetched(
            url, final_url, body, ".xml" if is_xml else ".html", self.render, is_permanent, drawing
        )


async def _ask(work: Callable[[Ask], Awaitable[Result]], spider: FetchSpider) -> tuple[Result]:
    return (await work(spider.ask),)


def checked_url(text: str) -> str:
    """An address as typed. With no scheme it is https."""
    url = text.strip() if "://" in text else f"https://{text.strip()}"
    try:
        parts = urlsplit(url)
        is_web = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
        )
    except ValueError:
        is_web = False
    if not is_web:
        raise PageError(f"{text}: is not a web address; give one that starts with http:// or https://")
    if parts.password is not None:
        raise PageError(
            f"{parts.hostname}: an address with a password would be stored in the flow; "
            "use --login or --cookies"
        )
    return url
