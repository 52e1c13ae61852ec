"""The spider middleware that turns the pages of a project's own spiders into rows, ahead of all others."""

from collections.abc import AsyncIterator, Iterator
from functools import cached_property
from typing import Any
from weakref import WeakSet

from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_nary.crawling.middlewares import Component
from scrapy_nary.crawling.pipeline import Page, WrapperPipeline


class HandOverMiddleware(Component):
    """Gives the rows of each `Page`, or if the spider gave none, of a response in ``NARY_WRAPPERS``."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._due: WeakSet[Response] = WeakSet()

    @cached_property
    def _pipeline(self) -> WrapperPipeline | None:
        return self._crawler.get_item_pipeline(WrapperPipeline)

    def process_spider_input(self, response: Response) -> None:
        if 200 <= response.status < 300 and self._pipeline and self._pipeline.path_for(response.url):
            self._due.add(response)

    async def process_spider_output(
        self, response: Response | None, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        """After a failed download, an errback's output comes with no response."""
        async for output in result:
            for item in self._rows(response, output) if isinstance(output, Page) else [output]:
                yield item
        for item in self._hand_over(response):
            yield item

    def process_spider_exception(self, response: Response, exception: Exception) -> Iterator[Any] | None:
        """A callback that fails, or closes the spider, does not take its page's rows with it."""
        return self._hand_over(response, exception) if response in self._due else None

    def _hand_over(self, response: Response | None, exception: Exception | None = None) -> Iterator[Any]:
        if response and response in self._due:
            yield from self._rows(response, Page(response))
        if exception:
            raise exception

    def _rows(self, response: Response | None, page: Page) -> list[Any]:
        self._due.discard(response or page.response)
        return self._pipeline.items_of(page) if self._pipeline else [page]
