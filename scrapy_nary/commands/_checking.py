"""Loading a flow for `check` and `xslt`, with the settings that a crawl of it would have."""

from pathlib import Path

from scrapy.settings import BaseSettings
from scrapy.utils.misc import walk_modules_iter
from scrapy.utils.spider import iter_spider_classes

from scrapy_nary.crawling.project import functions_of
from scrapy_nary.errors import FlowError
from scrapy_nary.flow.expressions.function import not_loaded
from scrapy_nary.flow.nodes import Flow
from scrapy_nary.flow.parser.loader import check_flow
from scrapy_nary.terminal import warn


def checked_flow(path: Path, settings: BaseSettings) -> Flow:
    """The project's spiders are imported only for a flow that is faulty without their `custom_settings`."""
    try:
        return check_flow(path, functions_of(settings))
    except FlowError:
        if (own := _settings_of_spider(path, settings)) is None:
            raise
    return check_flow(path, functions_of(own))


def _settings_of_spider(path: Path, settings: BaseSettings) -> BaseSettings | None:
    from scrapy_nary.crawling.spider import FlowSpider

    for name in settings.getlist("SPIDER_MODULES"):
        try:
            spiders = [it for module in walk_modules_iter(name) for it in iter_spider_classes(module)]
        except Exception as error:  # Importing runs the project's code.
            warn(f"{name} {not_loaded(error)}")
            continue
        for spider in spiders:
            if issubclass(spider, FlowSpider) and spider.runs(path, settings):
                spider.update_settings(own := settings.copy())
                return own
    return None
