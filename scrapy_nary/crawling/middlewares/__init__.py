"""The downloader and spider middlewares."""

from typing import Self

from scrapy.crawler import Crawler


class Component:
    """What Scrapy builds for one crawler."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)
