"""From a task to a Scrapy request, and from a failed download to its cause."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.core.downloader import Downloader
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from scrapy_nary.errors import NaryError
from scrapy_nary.flow.interpreter import Interpreter
from scrapy_nary.flow.nodes import Flow
from scrapy_nary.flow.tasks import Outgoing, Task
from scrapy_nary.page.document import MAX_PAGE_BYTES

# Keys of a request's meta.
TASK = "nary_task"
RENDER = "nary_render"
PART = "nary_part"  # True for what a rendered page asks for by itself.
CAUSE = "nary_cause"  # Why a reply that came cannot be used.
DOUBTS = "nary_doubts"  # Problems with a reply that can.

_NO_TASK = Task("", 0)

# By the name of the exception's class: the versions of Scrapy and its download handlers raise different ones.
_CAUSES = {
    "ConnectionRefused": "the connection was refused",
    "Resolve": "the host's name was not found",
    "DNSLookup": "the host's name was not found",
    "Timeout": "no whole reply came in time (DOWNLOAD_TIMEOUT)",
    "DataLoss": "the reply was cut short",
}


@dataclass(frozen=True, slots=True)
class Render:
    """How to render a reply. `is_expired` is None where there is no login."""

    wait_for: str | None = None
    scrolls: int = 0
    is_expired: Callable[[Response], bool] | None = None


class Refused(IgnoreRequest):
    """The flow does not name the host."""


class Halted(IgnoreRequest):
    """The crawl is stopping, so the request was not sent, or its reply not waited for."""

    def __str__(self) -> str:
        return "the crawl was stopped"


class Requests:
    """Makes the requests of one flow. They hold its secrets, so they live only in memory."""

    def __init__(self, flow: Flow, interpreter: Interpreter, settings: BaseSettings) -> None:
        self._flow = flow
        self._interpreter = interpreter
        self._page_bytes = min(settings.getint("DOWNLOAD_MAXSIZE") or MAX_PAGE_BYTES, MAX_PAGE_BYTES)
        self._is_cached = settings.getbool("HTTPCACHE_ENABLED")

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
        if header := request.headers.get("Cookie"):  # Scrapy drops this header for the cookies in its jar.
            pairs = (cookie.partition(b"=") for cookie in header.split(b";") if cookie.strip())
            request.cookies = [
                {"name": name.strip(), "value": value, "path": "/"} for name, _, value in pairs
            ]
        return request

    def _meta(self, task: Task, sent: Outgoing) -> dict[str, Any]:
        assert task.request
        meta: dict[str, Any] = {TASK: task}
        if not task.request.is_file:
            meta["download_maxsize"] = self._page_bytes
        if self._flow.proxy:
            meta["proxy"] = self._flow.proxy
        if task.request.render:
            is_expired = partial(self._interpreter.expired, task) if self._flow.login else None
            meta[RENDER] = Render(task.request.wait_for, task.request.scroll, is_expired)
        if self._is_cached:  # The cache keeps requests on disk, and would answer a new login with old pages.
            text = f"{sent.url} {sent.headers} {sent.body.decode(errors='replace')}"
            meta["dont_cache"] = bool(
                self._flow.login or self._flow.proxy or self._interpreter.redact(text) != text
            )
        return meta

    def check_hop(self, request: Request) -> None:
        """Raises Refused if a redirect or a page's script leads to a host that the flow does not name."""
        task = request.meta.get(TASK, _NO_TASK)
        if refusal := self._interpreter.refusal(task, request.url):
            raise Refused(refusal)
        if self._flow.proxy:
            request.meta.setdefault("proxy", self._flow.proxy)
        for name, value in self._interpreter.headers_for(task, request.url).items():
            if value is None:
                request.headers.pop(name, None)
            else:
                request.headers[name] = value

    def adopt_robots(self, request: Request) -> None:
        """robots.txt too goes through the proxy. It may move to any host, and takes no header of the flow."""
        request.meta.setdefault("download_maxsize", self._page_bytes)
        if self._flow.proxy:
            request.meta.setdefault("proxy", self._flow.proxy)


class HostGuard:
    """The first downloader middleware, so that not even robots.txt is asked of a host that is refused."""

    def __init__(self, requests: Requests) -> None:
        self._requests = requests

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.spider.job.requests)  # type: ignore[union-attr]

    def process_request(self, request: Request) -> None:
        if PART in request.meta or (TASK in request.meta and "redirect_urls" in request.meta):
            self._requests.check_hop(request)
        elif is_for_robots(request):
            self._requests.adopt_robots(request)


def is_for_robots(request: Request) -> bool:
    return (
        request.meta.get("redirect_urls", [request.url])[0].endswith("/robots.txt")
        and TASK not in request.meta
    )


class Passage(BaseScheduler):
    """The scheduler. Tasks wait in the store, so only the requests that are under way pass through here."""

    def __init__(self) -> None:
        self._requests: deque[Request] = deque()

    def enqueue_request(self, request: Request) -> bool:
        self._requests.append(request)
        return True

    def next_request(self) -> Request | None:
        return self._requests.popleft() if self._requests else None

    def has_pending_requests(self) -> bool:
        return bool(self._requests)


class CancellingDownloader(Downloader):
    """Scrapy's downloader, which can also give up the requests under way, wherever they are waiting."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._downloads: set[Deferred[Any]] = set()
        self._has_cancelled = False

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        self._downloads.add(download := super().fetch(request))
        return download.addBoth(self._ended, download)

    def cancel_all(self) -> None:
        """They fail with Halted."""
        self._has_cancelled = True
        while self._downloads:
            self._downloads.pop().cancel()

    def _ended(self, result: Any, download: Deferred[Any]) -> Any:
        self._downloads.discard(download)
        if self._has_cancelled and isinstance(result, Failure):
            raise Halted
        return result


def cause_of(error: BaseException, request: Request, settings: BaseSettings) -> str:
    """Why no reply came, in a user's words."""
    kind, text = type(error).__name__, " ".join(str(error).split())
    if isinstance(error, NaryError):
        return text
    if "max size" in text or "DOWNLOAD_MAXSIZE" in text or "Cancelled" in kind:
        size = request.meta.get("download_maxsize") or settings.getint("DOWNLOAD_MAXSIZE")
        limit = f"{size:,} bytes" if size % 2**20 else f"{size >> 20} MiB"
        return f"the reply is larger than the limit of {limit}"
    if isinstance(error, IgnoreRequest):
        return (
            "robots.txt forbids it (ROBOTSTXT_OBEY)" if "by robots.txt" in text else text or "it was ignored"
        )
    if known := next((cause for part, cause in _CAUSES.items() if part in kind), None):
        return known + (" (through the proxy)" if request.meta.get("proxy") else "")
    if "ConnectionLost" in text or "ConnectionDone" in text:
        return "the connection was closed before the reply was complete"
    return f"{kind}: {text}"
