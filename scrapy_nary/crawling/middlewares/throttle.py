"""When a request may be sent: in its turn, after a pause if it is a retry, and as its host asks."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.extensions.httpcache import rfc1123_to_epoch
from scrapy.http import Response
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import DeferredLock

from scrapy_nary.crawling._scrapy_internals import fail_queued, slot_of
from scrapy_nary.crawling.errors import CrawlStopped
from scrapy_nary.crawling.middlewares import Component
from scrapy_nary.crawling.notifier import Notifier
from scrapy_nary.crawling.requests import CAUSE

CRAWL_DELAY = "nary_crawl_delay"  # A key of meta: the seconds that robots.txt asks for after a request.
MAX_WAIT_SECONDS = 600
_MOST_LONG_WAITS = 3
_FIRST_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 60
_MOST_GROWTH_STEPS = 20  # Far past the longest pause, and short of an overflow.
_NOT_BEFORE = "nary_not_before"


class _Recalled(Exception):
    """A request was taken back from the downloader's queue, to wait."""


class ThrottleMiddleware(Component):
    """A downloader middleware next to the network. Scrapy's own decides what is retried, and how often."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._closed_until: dict[str, float] = {}
        self._refused_until: dict[str, float] = {}
        self._long_waits: Counter[str] = Counter()
        self._turns: dict[str, DeferredLock] = defaultdict(DeferredLock)
        self._sent: dict[Request, str] = {}
        self.is_halted = False
        self._halt = Notifier()
        crawler.signals.connect(self._downloaded, signals.response_downloaded)

    def halt(self) -> None:
        """Send nothing more. Responses that are on their way still arrive."""
        self.is_halted = True
        self._halt.notify()
        fail_queued(self._crawler, _Recalled)

    async def process_request(self, request: Request) -> None:
        host = slot_of(self._crawler, request)
        if _NOT_BEFORE in request.meta:
            await self._wait_until(lambda: request.meta[_NOT_BEFORE])
        if CRAWL_DELAY in request.meta:  # One at a time.
            await maybe_deferred_to_future(self._turns[host].acquire())
            self._sent[request] = host
        if host in self._closed_until:
            await self._wait_until(lambda: self._closed_until[host])
        if self.is_halted:
            raise CrawlStopped
        if self._refused_until.get(host, 0) > time.monotonic():
            how = " (Crawl-delay)" if request.meta.get(CRAWL_DELAY, 0) > MAX_WAIT_SECONDS else ""
            raise IgnoreRequest(
                f"not tried: its host asks for a wait{how} above the limit of {MAX_WAIT_SECONDS} s"
            )

    async def _wait_until(self, moment: Callable[[], float]) -> None:
        while not self.is_halted and (seconds := moment() - time.monotonic()) > 0:
            await self._halt.wait(seconds)

    def _end_turn(self, request: Request, *, was_sent: bool) -> None:
        if (host := self._sent.pop(request, None)) is None:
            return
        if was_sent:  # Counted from the response, since Scrapy's own delay may have held the request back.
            delay = request.meta[CRAWL_DELAY]
            moments = self._refused_until if delay > MAX_WAIT_SECONDS else self._closed_until
            moments[host] = max(time.monotonic() + delay, moments.get(host, 0))
        self._turns[host].release()

    def process_response(self, request: Request, response: Response) -> Response:
        self._end_turn(request, was_sent=True)
        return response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        self._end_turn(request, was_sent=not isinstance(exception, _Recalled | IgnoreRequest))
        if isinstance(exception, _Recalled):
            return request.replace(dont_filter=True)
        request.meta[_NOT_BEFORE] = time.monotonic() + _pause(request)
        return None

    def _downloaded(self, response: Response, request: Request) -> None:
        """The signal comes before the downloader sends its next request. A middleware's turn comes after."""
        host = slot_of(self._crawler, request)
        if response.status < 400:
            self._long_waits.pop(host, None)
            return
        asked = _retry_after(response) if response.status in (429, 503) else None
        if asked and asked > MAX_WAIT_SECONDS:
            self._give_up(request, host, f"HTTP {response.status} asks for a wait of {asked:,.0f} s", asked)
            return
        request.meta[_NOT_BEFORE] = time.monotonic() + max(asked or 0, _pause(request))
        if asked or (asked is None and response.status == 429):
            self._close(host, asked or _pause(request, response.status))

    def _give_up(self, request: Request, host: str, cause: str, seconds: float) -> None:
        """One such response may be about one page. Several in a row are about the host."""
        request.meta.update({"dont_retry": True, CAUSE: f"{cause}, above the limit of {MAX_WAIT_SECONDS} s"})
        self._long_waits[host] += 1
        if self._long_waits[host] >= _MOST_LONG_WAITS:
            self._refused_until[host] = time.monotonic() + seconds
            self._recall(host)

    def _close(self, host: str, seconds: float) -> None:
        self._closed_until[host] = max(time.monotonic() + seconds, self._closed_until.get(host, 0))
        self._recall(host)

    def _recall(self, host: str) -> None:
        """Scrapy cannot pause one host, so the requests that are queued for it start their way again."""
        fail_queued(self._crawler, _Recalled, host)


def halt(crawler: Crawler) -> None:
    if (throttle := crawler.get_downloader_middleware(ThrottleMiddleware)) and not throttle.is_halted:
        throttle.halt()


def is_halted(crawler: Crawler) -> bool:
    throttle = crawler.get_downloader_middleware(ThrottleMiddleware)
    return throttle is not None and throttle.is_halted


def delay_retry(request: Request, retries: int) -> None:
    """Give a request that the flow itself tries again the pause that Scrapy's retries get."""
    request.meta["retry_times"] = retries - 1
    request.meta[_NOT_BEFORE] = time.monotonic() + _pause(request)
    request.meta["retry_times"] = retries


def _pause(request: Request, status: int | None = None) -> float:
    """A rate limit usually takes longer to lift than a fault."""
    growth = (3 if status == 429 else 2) ** min(request.meta.get("retry_times", 0), _MOST_GROWTH_STEPS)
    return min(_FIRST_PAUSE_SECONDS * growth, _LONGEST_PAUSE_SECONDS)


def _retry_after(response: Response) -> float | None:
    """The header gives seconds or a date. A date is held against the server's own clock."""
    text = (response.headers.get("Retry-After") or b"").decode("latin-1").strip()
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    if (then := rfc1123_to_epoch(text)) is None:
        return None
    return max(then - (rfc1123_to_epoch(response.headers.get("Date")) or time.time()), 0)
