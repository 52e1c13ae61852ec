"""Rows from the pages of a project's own spiders."""

import logging
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.http import Response
from scrapy.settings import BaseSettings

from scrapy_nary.crawling._scrapy_internals import emit
from scrapy_nary.crawling.exit_status import refusing_bad_input
from scrapy_nary.crawling.extraction import DOUBTS_STAT, Extractor
from scrapy_nary.crawling.item_class import item_class_of
from scrapy_nary.crawling.project import project_path
from scrapy_nary.errors import NaryError, WrapperError
from scrapy_nary.flow.tasks import Problem
from scrapy_nary.flow.web.secrets import redact_all
from scrapy_nary.model import Wrapper
from scrapy_nary.terminal import printable
from scrapy_nary.wrapper.extraction import parse_for

logger = logging.getLogger(__name__)

WrapperPath = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Page:
    """An item that `WrapperPipeline` replaces with the page's rows.

    Without `wrapper`, ``NARY_WRAPPERS`` chooses one by the URL. `fields` are added to every row.
    """

    response: Response
    wrapper: WrapperPath | Wrapper | None = None
    fields: Mapping[str, Any] | None = None


class PageSplit(DropItem):
    """Keeps a page from later pipelines and feeds."""


def _wrapper_paths(settings: BaseSettings) -> dict[re.Pattern[str], WrapperPath]:
    try:
        return {re.compile(key): path for key, path in settings.getdict("NARY_WRAPPERS").items()}
    except re.error as error:
        raise WrapperError(f"NARY_WRAPPERS: {error.pattern!r} is not a regexp: {error}") from error
    except (TypeError, ValueError) as error:
        raise WrapperError('NARY_WRAPPERS must be a dict such as {"/search": "products.json"}') from error


class WrapperPipeline:
    """Turns each `Page` into one item per row. Other items pass through."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        if crawler.settings["NARY_KEY"] and not hasattr(crawler.spider, "job"):
            logger.warning("NARY_KEY and NARY_CHANGES are for flows, and do not apply to this spider")
        self._paths = _wrapper_paths(crawler.settings)
        self._item_class = item_class_of(crawler.settings)
        self._extractor = Extractor(crawler.settings)
        self._load = cache(lambda path: Wrapper.load(project_path(path)))
        for path in self._paths.values():
            self._load(os.fspath(path))
        crawler.signals.connect(self._uncount_drop, signals.item_dropped)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        with refusing_bad_input(crawler.settings):
            return cls(crawler)

    async def process_item(self, item: Any) -> Any:
        if not isinstance(item, Page):
            return item
        await emit(self._crawler, self.items_of(item), item.response)
        raise PageSplit("split into rows", log_level="DEBUG")

    def items_of(self, page: Page) -> list[Any]:
        stats = self._crawler.stats
        try:
            wrapper = self._wrapper_for(page)
            document = parse_for(wrapper.cascades, page.response)
            rows = wrapper.extract(document, warn=False)
            if self._extractor.watch(wrapper, document, rows, refuses=True):
                stats.inc_value(f"nary/{DOUBTS_STAT}")
        except NaryError as error:
            logger.error(
                "No rows from a page: %s", redact_all(str(error)), extra={"spider": self._crawler.spider}
            )
            stats.inc_value("nary/lost")
            return []
        self._report(self._extractor.take_drift())
        stats.inc_value("nary/pages")
        stats.inc_value("nary/rows", len(rows))
        if not rows:
            stats.inc_value("nary/pages_without_rows")
        if page.fields:
            rows = [{**row, **page.fields} for row in rows]
        return self._item_class.items_of(rows, self._lose_row) if self._item_class else rows

    def _lose_row(self, cause: str) -> None:
        logger.error("NARY_ITEM_CLASS: a row was lost to an error: %s", cause)
        self._crawler.stats.inc_value("nary/problems/item_class")

    def close_spider(self) -> None:
        self._report(self._extractor.finish(redact_all))

    def _report(self, problems: list[Problem]) -> None:
        for it in problems:
            logger.warning(
                "%s: %s", it.place, printable(redact_all(it.message)), extra={"spider": self._crawler.spider}
            )
            if it.fails:
                self._crawler.stats.inc_value(f"nary/{it.cause}")

    def path_for(self, url: str) -> WrapperPath | None:
        """The first pattern of ``NARY_WRAPPERS`` that is found in a URL names its wrapper."""
        return next((path for pattern, path in self._paths.items() if pattern.search(url)), None)

    def _wrapper_for(self, page: Page) -> Wrapper:
        chosen = page.wrapper or self.path_for(page.response.url)
        if chosen is None:
            raise WrapperError(
                f"{page.response.url}: no pattern in NARY_WRAPPERS matches; add one, or give Page a wrapper"
            )
        return chosen if isinstance(chosen, Wrapper) else self._load(os.fspath(chosen))

    def _uncount_drop(self, exception: BaseException) -> None:
        """A page that became rows was not lost, so it is taken back out of Scrapy's counts."""
        if isinstance(exception, PageSplit):
            stats = self._crawler.stats
            if stats.get_stats().pop(f"item_dropped_reasons_count/{PageSplit.__name__}", None):
                stats.inc_value("item_dropped_count", -1)
                if not stats.get_value("item_dropped_count"):
                    stats.get_stats().pop("item_dropped_count", None)
