"""The spider middleware that hands the pages of a project's own spiders to the pipeline."""

from collections.abc import AsyncIterator, Iterator
from typing import Any
from weakref import WeakSet

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from scrapy_nary.crawling.exit_status import refusing_bad_input
from scrapy_nary.crawling.middlewares import Component
from scrapy_nary.crawling.pipeline import Page, WrapperChoice


class HandOverMiddleware(Component):
    """Adds a `Page` for each response that matches ``NARY_WRAPPERS``, unless the spider gave one."""

    def __init__(self, crawler: Crawler) -> None:
        with refusing_bad_input(crawler.settings):
            self._choice = WrapperChoice(crawler.settings)
        if not self._choice.paths:
            raise NotConfigured
        self._handed_over: WeakSet[Response] = WeakSet()

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        async for output in result:
            if isinstance(output, Page):
                self._handed_over.add(response)
            yield output
        for page in self._hand_over(response):
            yield page

    def process_spider_exception(self, response: Response, exception: Exception) -> Iterator[Page] | None:
        """A callback that fails, or closes the spider, does not take its page's rows with it."""
        return self._hand_over(response, exception) if self._is_due(response) else None

    def _hand_over(self, response: Response, exception: Exception | None = None) -> Iterator[Page]:
        if self._is_due(response):
            self._handed_over.add(response)
            yield Page(response)
        if exception:
            raise exception

    def _is_due(self, response: Response) -> bool:
        is_new = 200 <= response.status < 300 and response not in self._handed_over
        return is_new and self._choice.path_for(response.url) is not None
