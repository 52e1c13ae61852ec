"""When a request may be sent: after a growing pause if it is a retry, and never before ``Retry-After``."""

import time
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from scrapy_nary.crawling.downloading import CAUSE
from scrapy_nary.crawling.waiting import Bell

MAX_WAIT_SECONDS = 600
_FIRST_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 60
_NOT_BEFORE = "nary_not_before"


class Halted(IgnoreRequest):
    """The crawl is stopping, so the request was not sent."""


class _Recalled(Exception):
    """A request was taken back from the downloader's queue, to wait."""


class Pacing:
    """A downloader middleware next to the network. Scrapy's own decides what is retried, and how often."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._closed_until: dict[str, float] = {}
        self._is_halted = False
        self._halt = Bell()
        crawler.signals.connect(self._downloaded, signals.response_downloaded)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def halt(self) -> None:
        """Send nothing more. Replies that are on their way still arrive."""
        self._is_halted = True
        self._halt.ring()
        for host in list(self._crawler.engine.downloader.slots):
            self._recall(host)

    async def process_request(self, request: Request) -> None:
        while not self._is_halted:
            if (seconds := self._turn(request) - time.monotonic()) <= 0:
                return
            await self._halt.wait(seconds)
        raise Halted

    def _turn(self, request: Request) -> float:
        host = self._crawler.engine.downloader.get_slot_key(request)
        return max(request.meta.get(_NOT_BEFORE, 0), self._closed_until.get(host, 0))

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        if isinstance(exception, _Recalled):
            return request.replace(dont_filter=True)
        request.meta[_NOT_BEFORE] = time.monotonic() + _pause(request)
        return None

    def _downloaded(self, response: Response, request: Request) -> None:
        """The signal comes before the downloader sends its next request. A middleware's turn comes after."""
        if response.status < 400:
            return
        seconds = _retry_after(response) if response.status in (429, 503) else None
        if seconds and seconds > MAX_WAIT_SECONDS:
            request.meta["dont_retry"] = True
            request.meta[CAUSE] = (
                f"HTTP {response.status}, and the site asks for a wait of {seconds:,.0f} s, "
                f"above the limit of {MAX_WAIT_SECONDS} s"
            )
            return
        until = request.meta[_NOT_BEFORE] = time.monotonic() + max(seconds or 0, _pause(request))
        if seconds or (seconds is None and response.status == 429):
            host = self._crawler.engine.downloader.get_slot_key(request)
            until = time.monotonic() + seconds if seconds else until
            self._closed_until[host] = max(until, self._closed_until.get(host, 0))
            self._recall(host)

    def _recall(self, host: str) -> None:
        """Scrapy cannot pause one host, so the requests that are queued for it start their way again."""
        slot = self._crawler.engine.downloader.slots.get(host)
        while slot and slot.queue:
            slot.queue.popleft()[1].errback(_Recalled())


def _pause(request: Request) -> float:
    return min(
        _FIRST_PAUSE_SECONDS * 2 ** min(request.meta.get("retry_times", 0), 20), _LONGEST_PAUSE_SECONDS
    )


def _retry_after(response: Response) -> float | None:
    """The header gives seconds or a date. A date is held against the server's own clock."""
    text = (response.headers.get("Retry-After") or b"").decode("latin-1").strip()
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    if (then := _moment(text)) is None:
        return None
    return max(then - (_moment((response.headers.get("Date") or b"").decode("latin-1")) or time.time()), 0)


def _moment(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
