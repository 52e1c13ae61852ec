"""Finding the ``nary`` spider, and a spider for each flow in ``NARY_FLOWS``."""

from __future__ import annotations

import builtins
from pathlib import Path
from typing import Any

from scrapy import Spider, spiderloader
from scrapy.settings import BaseSettings

from scrapy_nary.crawling.exit_status import refusing_bad_input
from scrapy_nary.crawling.project import project_path

ANY_FLOW = "nary"  # scrapy crawl nary -a flow=site.xml


class FlowLoaderMixin:
    """Adds flows to the spider loader that it is mixed into. That loader's own spiders keep their names."""

    _flows: dict[str, Path | None]

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Any:
        loader = super().from_settings(settings)  # type: ignore[misc]
        loader._flows = {ANY_FLOW: None}
        if settings["NARY_FLOWS"]:
            from scrapy_nary.flow.parser.loader import find_flows

            with refusing_bad_input(settings):
                loader._flows |= find_flows(project_path(settings["NARY_FLOWS"]))
        return loader

    def load(self, spider_name: str) -> type[Spider]:
        if spider_name not in self._flows or spider_name in super().list():  # type: ignore[misc]
            return super().load(spider_name)  # type: ignore[misc]
        from scrapy_nary.crawling.spider import FlowSpider  # A project's other spiders need none of it.

        attributes = {"__module__": __name__, "name": spider_name, "flow": self._flows[spider_name]}
        return type("FlowSpider", (FlowSpider,), attributes)

    def list(self) -> builtins.list[str]:
        return sorted({*super().list(), *self._flows})  # type: ignore[misc]


class SpiderLoader(FlowLoaderMixin, spiderloader.SpiderLoader):
    """For ``scrapy list`` and Scrapyd, which run no add-on."""
