"""Turn web sites into tables: wrappers learnt from values, and crawls written as XML flows.

Every ``scrapy`` command imports this package, so its names are loaded on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scrapy_nary.crawling.addon import Addon
    from scrapy_nary.crawling.loader import SpiderLoader
    from scrapy_nary.crawling.pipeline import Page, WrapperPipeline
    from scrapy_nary.crawling.script import crawl
    from scrapy_nary.crawling.spider import FlowSpider
    from scrapy_nary.discovery.discoverer import discover
    from scrapy_nary.drift.doubts import Doubt
    from scrapy_nary.errors import DriftWarning, IncompleteCrawl, NaryError
    from scrapy_nary.learning.learner import train
    from scrapy_nary.model import Wrapper

__all__ = [
    "Addon",
    "Doubt",
    "DriftWarning",
    "FlowSpider",
    "IncompleteCrawl",
    "NaryError",
    "Page",
    "SpiderLoader",
    "Wrapper",
    "WrapperPipeline",
    "crawl",
    "discover",
    "train",
]

_MODULES = {
    "Addon": "crawling.addon",
    "Doubt": "drift.doubts",
    "DriftWarning": "errors",
    "FlowSpider": "crawling.spider",
    "IncompleteCrawl": "errors",
    "NaryError": "errors",
    "Page": "crawling.pipeline",
    "SpiderLoader": "crawling.loader",
    "Wrapper": "model",
    "WrapperPipeline": "crawling.pipeline",
    "crawl": "crawling.script",
    "discover": "discovery.discoverer",
    "train": "learning.learner",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
