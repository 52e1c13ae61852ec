"""A project's own components in a flow's crawl: each is honoured, or else named at the start."""

import logging
from collections.abc import AsyncIterator, Iterator
from typing import Any

from scrapy.extensions.feedexport import FeedExporter
from scrapy.http import Response
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware

from scrapy_nary.crawling.feeds.extension import FlowFeedExporter
from scrapy_nary.crawling.middlewares import Component
from scrapy_nary.crawling.middlewares.hand_over import HandOverMiddleware
from scrapy_nary.crawling.requests import ROWS_SEEN
from scrapy_nary.crawling.settings import SCHEDULER, add_entries, own_components

logger = logging.getLogger(__name__)

_UNUSED = {
    "SCHEDULER": "a flow has its own queue; JOBDIR and NARY_REDIS_URL make it last",
    "DUPEFILTER_CLASS": "a flow has <once>, and its <follow> and <paginate> visit a page once",
    "DEPTH_LIMIT": "a flow has max-pages and max-depth",
    # It counts every response that is alive, so those of an open tab would stop the crawl for good.
    "RESPONSE_MAX_ACTIVE_SIZE": "a flow keeps its own count of the pages that it holds",
}
# A kill can tear the pickle that the second keeps in JOBDIR.
_TURNED_OFF = "scrapy.extensions.feedexport.FeedExporter", "scrapy.extensions.spiderstate.SpiderState"
_REQUEST_HOOKS = "get_processed_request", "process_spider_output", "process_spider_output_async"


class FlowAddon(Component):
    """The last add-on of a flow's crawl, so that it sees what the others have set."""

    def update_settings(self, settings: BaseSettings) -> None:
        for warning in self._warnings(settings):
            logger.warning("%s", warning, extra={"spider": self._crawler.spider})
        settings.set("SCHEDULER", SCHEDULER, max(SETTINGS_PRIORITIES.values()))
        settings.set("RESPONSE_MAX_ACTIVE_SIZE", 0, max(SETTINGS_PRIORITIES.values()))
        extensions = own_components(settings, "EXTENSIONS").items()
        own = {key: it for key, it in extensions if FeedExporter in getattr(it, "__mro__", ())}
        feeds = type("FeedExporter", (*own.values(), FlowFeedExporter), {"__module__": __name__})
        add_entries(settings, "EXTENSIONS", {**dict.fromkeys([*own, *_TURNED_OFF]), feeds: 0})
        # A flow says itself which pages give rows.
        add_entries(
            settings, "SPIDER_MIDDLEWARES", {HandOverMiddleware: None, SinglePassMiddleware: -1_000_000}
        )

    def _warnings(self, settings: BaseSettings) -> Iterator[str]:
        for name, advice in _UNUSED.items():
            if str(settings[name]) != str(getattr(default_settings, name)):
                yield f"{name} = {settings[name]!r} does not apply: {advice}"
        if getattr(self._crawler.spider, "allowed_domains", None):
            yield "The spider's allowed_domains does not apply: a flow has allowed-domains"
        for key, kind in own_components(settings, "SPIDER_MIDDLEWARES").items():
            hooks = [getattr(kind, name, None) for name in _REQUEST_HOOKS]
            if any(it and it not in vars(BaseSpiderMiddleware).values() for it in hooks):
                yield f"{key} gets a flow's rows, but not its requests; a downloader middleware would"


class SinglePassMiddleware:
    """Next to the engine. It spares the others a second run, once they have had a response's rows."""

    async def process_spider_output(
        self, response: Response | None, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        if response is None or ROWS_SEEN not in response.meta:
            async for output in result:
                yield output
