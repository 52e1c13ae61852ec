"""From a task to a Scrapy request, and from a failed download to its cause."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings

from scrapy_nary.errors import NaryError
from scrapy_nary.flow.interpreter import Interpreter
from scrapy_nary.flow.nodes import Flow
from scrapy_nary.flow.tasks import Outgoing, Task
from scrapy_nary.page.document import MAX_PAGE_BYTES

# Keys of a request's meta.
TASK = "nary_task"
RENDER = "nary_render"
PART = "nary_part"  # True for what a rendered page asks for by itself.
CAUSE = "nary_cause"  # Why a response that came cannot be used.
DOUBTS = "nary_doubts"  # Problems with a response that can.
DRAWN = "nary_drawn"  # The hosts that a rendered page has used, and whether scrolling has added to it.
ROWS_SEEN = "nary_rows_seen"  # The spider middlewares have had the response's rows.

# By the name of the exception's class: the versions of Scrapy and its download handlers raise different ones.
_CAUSES = {
    "ConnectionRefused": "the connection was refused",
    "Resolve": "the host's name was not found",
    "DNSLookup": "the host's name was not found",
    "Timeout": "no whole reply came in time (DOWNLOAD_TIMEOUT)",
    "DataLoss": "the reply was cut short",
}


@dataclass(frozen=True, slots=True)
class RenderOptions:
    """How to render a response. `is_expired` is None where there is no login.

    The page is the one after so many `clicks`. `records_of` gives the keys of a page's records, and
    `last_records` are those of the page before.
    """

    wait_for: str | None = None
    scrolls: int = 0
    is_expired: Callable[[Response], bool] | None = None
    click: str | None = None
    clicks: int = 0
    records_of: Callable[[Response], list[str]] | None = None
    last_records: Sequence[str] = ()
    is_glance: bool = False  # It is scrolled a little, to see whether that brings more.
    limit: int = 0  # The rows that the run wants. A list need not be scrolled far past them.


class RequestFactory:
    """Makes the requests of one flow. They hold its secrets, so they live only in memory."""

    def __init__(self, flow: Flow, interpreter: Interpreter, settings: BaseSettings) -> None:
        self._flow, self._interpreter, self._secrets = flow, interpreter, interpreter.secrets
        self._page_bytes = min(settings.getint("DOWNLOAD_MAXSIZE") or MAX_PAGE_BYTES, MAX_PAGE_BYTES)
        self._is_cached = settings.getbool("HTTPCACHE_ENABLED")
        self._limit = 0 if settings["JOBDIR"] else settings.getint("NARY_LIMIT")  # A job may go on later.

    def make(self, task: Task, **options: Any) -> Request:
        sent = self._interpreter.outgoing(task)
        request = Request(
            sent.url,
            method=sent.method,
            headers=sent.headers,
            body=sent.body,
            meta=self._meta(task, sent),
            dont_filter=True,
            **options,
        )
        return with_own_cookies(request)

    def _meta(self, task: Task, sent: Outgoing) -> dict[str, Any]:
        assert task.request
        meta: dict[str, Any] = {TASK: task}
        if not task.request.is_file:
            meta["download_maxsize"] = self._page_bytes
        if self._flow.proxy:
            meta["proxy"] = self._flow.proxy
        if task.request.render:
            is_expired = partial(self._interpreter.expired, task) if self._flow.login else None
            meta[RENDER] = RenderOptions(
                *(task.request.wait_for, task.request.scroll, is_expired),
                *(task.request.click, task.request.clicks),
                records_of=partial(self._interpreter.record_keys, task),
                last_records=task.state.get("records", ()),
                limit=self._limit,
            )
        if self._is_cached:  # The cache keeps requests on disk, and would answer a new login with old pages.
            text = f"{sent.url} {sent.headers} {sent.body.decode(errors='replace')}"
            meta["dont_cache"] = bool(self._flow.login or self._flow.proxy or self._secrets.is_in(text))
        return meta


def with_own_cookies(request: Request) -> Request:
    """Scrapy drops a Cookie header for the cookies in its jar."""
    if header := request.headers.get("Cookie"):
        pairs = (cookie.partition(b"=") for cookie in header.split(b";") if cookie.strip())
        request.cookies = [{"name": name.strip(), "value": value, "path": "/"} for name, _, value in pairs]
    return request


def is_for_robots(request: Request) -> bool:
    return (
        request.meta.get("redirect_urls", [request.url])[0].endswith("/robots.txt")
        and TASK not in request.meta
    )


def cause_of(error: BaseException, request: Request, settings: BaseSettings) -> str:
    """Why no response came, in a user's words."""
    kind, text = type(error).__name__, " ".join(str(error).split())
    if isinstance(error, NaryError):
        return text
    if "max size" in text or "DOWNLOAD_MAXSIZE" in text or "Cancelled" in kind:
        size = request.meta.get("download_maxsize") or settings.getint("DOWNLOAD_MAXSIZE")
        limit = f"{size:,} bytes" if size % 2**20 else f"{size >> 20} MiB"
        return f"the reply is larger than the limit of {limit}"
    if isinstance(error, IgnoreRequest):
        return text or "it was ignored"
    if known := next((cause for part, cause in _CAUSES.items() if part in kind), None):
        return known + (" (through the proxy)" if request.meta.get("proxy") else "")
    if "ConnectionLost" in text or "ConnectionDone" in text:
        return "the connection was closed before the reply was complete"
    return f"{kind}: {text}"
