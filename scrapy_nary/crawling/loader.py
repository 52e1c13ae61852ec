"""Finding the ``nary`` spider, and a spider for each flow in ``NARY_FLOWS``."""

from __future__ import annotations

import builtins
import warnings
from pathlib import Path
from typing import Any

from scrapy import Spider, spiderloader
from scrapy.settings import BaseSettings

from scrapy_nary.crawling.exit_status import refusing_bad_input
from scrapy_nary.crawling.project import project_path
from scrapy_nary.crawling.report import begin_crawl_report
from scrapy_nary.errors import FlowError

ANY_FLOW = "nary"  # scrapy crawl nary -a flow=site.xml


class FlowLoaderMixin:
    """Adds flows to the spider loader that it is mixed into. That loader's own spiders keep their names."""

    _settings: BaseSettings

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Any:
        loader = super().from_settings(settings)  # type: ignore[misc]
        loader._settings = settings
        return loader

    def _flows(self) -> dict[str, builtins.list[Path]]:
        """They are read only when one is wanted, so that no fault among them stops another spider."""
        from scrapy_nary.flow.parser.loader import find_flows

        return find_flows(project_path(folder)) if (folder := self._settings["NARY_FLOWS"]) else {}

    def load(self, spider_name: str) -> type[Spider]:
        with refusing_bad_input(self._settings):
            is_other = spider_name in super().list()  # type: ignore[misc]
            paths = None if is_other else [] if spider_name == ANY_FLOW else self._flows().get(spider_name)
            if paths is None:
                return super().load(spider_name)  # type: ignore[misc]
            if paths[1:]:
                from scrapy_nary.flow.parser.loader import name_clash

                begin_crawl_report(self._settings)
                raise FlowError(name_clash(spider_name, paths))
        from scrapy_nary.crawling.spider import FlowSpider  # A project's other spiders need none of it.

        attributes = {"__module__": __name__, "name": spider_name, "flow": paths and paths[0]}
        return type("FlowSpider", (FlowSpider,), attributes)

    def list(self) -> builtins.list[str]:
        names = {*super().list(), ANY_FLOW}  # type: ignore[misc]
        try:
            names.update(self._flows())
        except FlowError as error:
            warnings.warn(f"NARY_FLOWS: {error}", stacklevel=2)
        return sorted(names)


class SpiderLoader(FlowLoaderMixin, spiderloader.SpiderLoader):
    """For ``scrapy list`` and Scrapyd, which run no add-on."""
