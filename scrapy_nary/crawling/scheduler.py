"""The scheduler of a flow's crawl. Its tasks wait in `crawling.stores`, not here."""

from collections import deque

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler

from scrapy_nary.crawling._scrapy_internals import check_internals
from scrapy_nary.crawling.exit_status import refusing_bad_input


class FlowScheduler(BaseScheduler):
    """Only the requests that are under way pass through here, first in, first out."""

    supports_skip_dupefilter_once = True

    def __init__(self) -> None:
        self._requests: deque[Request] = deque()

    def open(self, spider: Spider) -> None:
        """The first hook at which the engine is whole."""
        with refusing_bad_input(spider.settings):
            check_internals(spider.crawler)

    def enqueue_request(self, request: Request) -> bool:
        self._requests.append(request)
        return True

    def next_request(self) -> Request | None:
        return self._requests.popleft() if self._requests else None

    def has_pending_requests(self) -> bool:
        return bool(self._requests)
