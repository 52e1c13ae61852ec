"""robots.txt by RFC 9309, and its ``Crawl-delay``."""

import logging
import time
from collections import defaultdict
from dataclasses import dataclass, replace

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.robotstxt import RobotParser
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy.utils.httpobj import urlparse_cached
from scrapy.utils.misc import build_from_crawler, load_object
from twisted.internet.defer import CancelledError, DeferredLock
from w3lib.encoding import read_bom

from scrapy_nary.crawling.errors import CrawlStopped
from scrapy_nary.crawling.middlewares.throttle import CRAWL_DELAY
from scrapy_nary.crawling.requests import CAUSE, cause_of
from scrapy_nary.page.document import MAX_PAGE_BYTES

logger = logging.getLogger(__name__)

MAX_ROBOTS_BYTES = 1 << 20  # The RFC asks for 500 KiB at least.
_KEPT_SECONDS = 24 * 3600
_FAILURE_KEPT_SECONDS = 60


@dataclass(frozen=True, slots=True)
class _RobotsRules:
    """With no `parser` every page is allowed, and with a `failure` none is."""

    expires: float
    parser: RobotParser | None = None
    failure: str | None = None


class RobotsMiddleware(RobotsTxtMiddleware):
    """Scrapy's allows everything when robots.txt cannot be had, and reads rules from error pages."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._rules: dict[str, _RobotsRules] = {}
        self._turns: dict[str, DeferredLock] = defaultdict(DeferredLock)
        self._slow_hosts: set[str] = set()

    async def process_request(self, request: Request, spider: Spider | None = None) -> None:
        request.meta.pop(CRAWL_DELAY, None)  # A redirect brings that of another host.
        if (parser := await self._parser_for(request)) is None:
            return
        settings = self.crawler.settings
        agent = settings["ROBOTSTXT_USER_AGENT"] or request.headers.get("User-Agent", settings["USER_AGENT"])
        if not parser.allowed(request.url, agent or "*"):
            self.crawler.stats.inc_value("robotstxt/forbidden")
            raise IgnoreRequest("robots.txt forbids it (ROBOTSTXT_OBEY)")
        if agent and (seconds := parser.crawl_delay(agent) or 0) > 0:
            request.meta[CRAWL_DELAY] = seconds
            if (host := urlparse_cached(request).hostname or "") not in self._slow_hosts:
                self._slow_hosts.add(host)
                logger.info("The robots.txt of %s asks for %g s between pages (Crawl-delay)", host, seconds)

    async def _parser_for(self, request: Request) -> RobotParser | None:
        url = urlparse_cached(request)
        if url.path == "/robots.txt" or not url.netloc or request.meta.get("dont_obey_robotstxt"):
            return None
        origin = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
        if not self._is_fresh(origin):
            await self._renew(origin, request)
        rules = self._rules[origin]
        if rules.failure:
            self.crawler.stats.inc_value("robotstxt/forbidden")
            raise IgnoreRequest(f"{rules.failure} (at robots.txt, which then allows no page: ROBOTSTXT_OBEY)")
        return rules.parser

    def _is_fresh(self, origin: str) -> bool:
        return origin in self._rules and time.monotonic() < self._rules[origin].expires

    async def _renew(self, origin: str, request: Request) -> None:
        turn = self._turns[origin]
        await maybe_deferred_to_future(turn.acquire())
        try:
            if not self._is_fresh(origin):
                old, new = self._rules.get(origin), await self._download(origin, request)
                keeps_old = old and new.failure and not old.failure
                self._rules[origin] = replace(old, expires=new.expires) if old and keeps_old else new
        finally:
            turn.release()

    async def _download(self, origin: str, page: Request) -> _RobotsRules:
        meta = {"dont_obey_robotstxt": True, "allow_offsite": True, "download_maxsize": MAX_PAGE_BYTES}
        request = Request(f"{origin}/robots.txt", priority=self.DOWNLOAD_PRIORITY, meta=meta)
        self.crawler.stats.inc_value("robotstxt/request_count")
        try:
            response = await self.crawler.engine.download_async(request)
        except (CrawlStopped, CancelledError):
            raise
        except Exception as error:
            if isinstance(error, IgnoreRequest) and "max redirections" in str(error):
                return _RobotsRules(time.monotonic() + _KEPT_SECONDS)
            return _unreachable(cause_of(error, request, self.crawler.settings))
        self.crawler.stats.inc_value("robotstxt/response_count")
        self.crawler.stats.inc_value(f"robotstxt/response_status_count/{response.status}")
        if response.status >= 500 or response.status == 429:
            return _unreachable(response.meta.get(CAUSE) or f"HTTP {response.status}")
        parser = await self._parse(response, page) if response.status < 300 else None
        return _RobotsRules(time.monotonic() + _KEPT_SECONDS, parser)

    async def _parse(self, response: Response, page: Request) -> RobotParser:
        body = response.body[:MAX_ROBOTS_BYTES]
        text = body.decode(read_bom(body)[0] or "utf-8", errors="ignore").removeprefix("\ufeff")
        if len(response.body) > len(body):  # Half a rule would match more than the whole.
            text = text[: max(text.rfind("\n"), text.rfind("\r"), 0)]
        kind = load_object(self.crawler.settings["ROBOTSTXT_PARSER"])
        parser: RobotParser = build_from_crawler(kind, self.crawler, text.encode())
        await self.crawler.signals.send_catch_log_async(
            signals.robots_parsed, robotparser=parser, request=page, response=response
        )
        return parser


def _unreachable(cause: str) -> _RobotsRules:
    return _RobotsRules(time.monotonic() + _FAILURE_KEPT_SECONDS, failure=cause)
