"""Keeping redirects and scripts to the hosts that a flow names."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from scrapy_nary.crawling.requests import PART, TASK, RequestFactory, is_for_robots


class HostsMiddleware:
    """The first downloader middleware, so that not even robots.txt is asked of a host that is refused."""

    def __init__(self, requests: RequestFactory) -> None:
        self._requests = requests

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.spider.job.requests)  # type: ignore[union-attr]

    def process_request(self, request: Request) -> None:
        if PART in request.meta or (TASK in request.meta and "redirect_urls" in request.meta):
            self._requests.check_hop(request)
        elif is_for_robots(request):
            self._requests.adopt_robots(request)
