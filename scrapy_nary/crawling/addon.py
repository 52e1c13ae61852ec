"""The one settings line that turns everything on in a project."""

from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from scrapy_nary.crawling.loader import FlowLoaderMixin
from scrapy_nary.crawling.middlewares.hand_over import HandOverMiddleware
from scrapy_nary.crawling.pipeline import WrapperPipeline


class Addon:
    """Adds the ``nary`` spider, a spider for each flow in ``NARY_FLOWS``, and rows for ``NARY_WRAPPERS``."""

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        loader = load_object(settings["SPIDER_LOADER_CLASS"])
        if not issubclass(loader, FlowLoaderMixin):
            extended = type(loader.__name__, (FlowLoaderMixin, loader), {})
            settings.set("SPIDER_LOADER_CLASS", extended, settings.getpriority("SPIDER_LOADER_CLASS") or 0)

    def update_settings(self, settings: BaseSettings) -> None:
        settings.setdefault_in_component_priority_dict("ITEM_PIPELINES", WrapperPipeline, 0)
        # Next to the spider, so that the project's own middlewares get the rows, and never meet a page.
        settings.setdefault_in_component_priority_dict("SPIDER_MIDDLEWARES", HandOverMiddleware, 10_000)
