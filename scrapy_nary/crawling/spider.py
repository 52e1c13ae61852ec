"""A flow as a Scrapy spider."""

import inspect
import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from twisted.internet.defer import CancelledError

from scrapy_nary.crawling.closer import CrawlCloser
from scrapy_nary.crawling.components import FlowAddon
from scrapy_nary.crawling.exit_status import refusing_bad_input
from scrapy_nary.crawling.feeds.extension import FlowFeedExporter
from scrapy_nary.crawling.job import Job
from scrapy_nary.crawling.project import project_path
from scrapy_nary.crawling.redaction import redacting_logs
from scrapy_nary.crawling.report import begin_crawl_report
from scrapy_nary.crawling.runner import Runner
from scrapy_nary.crawling.settings import add_entries
from scrapy_nary.crawling.summary import Summary
from scrapy_nary.errors import FlowError
from scrapy_nary.flow.parser.loader import flow_name


class FlowSpider(Spider):
    """Runs the flow that its `flow` attribute or argument names. Other arguments are the flow's params.

    A subclass that sets `flow` and no `name` takes the name of its flow. Its rows reach the pipelines as
    `item_class`, which outranks ``NARY_ITEM_CLASS``.
    """

    flow: str | os.PathLike[str] | None = None
    item_class: type | str | None = None
    job: Job
    summary: Summary  # Once the crawl has ended.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if (flow := vars(cls).get("flow")) and "name" not in vars(cls):
            cls.name = flow_name(cls._own_flow(flow))

    @classmethod
    def _own_flow(cls, flow: str | os.PathLike[str], folder: str | None = None) -> Path:
        """It is looked for in the project's folder, beside the spider's module, and in `folder`."""
        module = Path(*cls.__module__.split(".")[:-1], flow)
        beside = Path(getattr(inspect.getmodule(cls), "__file__", None) or ".").parent / flow
        places = [project_path(flow), project_path(module), beside, project_path(Path(folder or ".", flow))]
        return next((place for place in places if os.path.isfile(place)), places[0])

    @classmethod
    def runs(cls, path: Path, settings: BaseSettings) -> bool:
        """Whether `path` is the flow that the class names."""
        return (
            cls._own_flow(cls.flow, settings["NARY_FLOWS"]).resolve() == path.resolve() if cls.flow else False
        )

    @classmethod
    def from_crawler(cls, crawler: Crawler, /, **arguments: Any) -> Self:  # type: ignore[override]
        given, name = arguments.pop("flow", None), arguments.pop("name", None)
        kept = arguments.pop("_kept_pages", None)
        with refusing_bad_input(crawler.settings):
            report = begin_crawl_report(crawler.settings, given)
            if not (flow := given or cls.flow):
                raise FlowError("name the flow to run, as in: -a flow=site.xml")
            is_here = given and os.path.exists(given)
            path = Path(flow) if is_here else cls._own_flow(flow, crawler.settings["NARY_FLOWS"])
            job = Job(path, arguments, crawler.settings, cls.item_class)
        spider = super().from_crawler(crawler, name=name or getattr(cls, "name", job.flow.name))
        job.kept_pages, job.report = kept, report
        job.extractor.checks_all |= bool(kept and not kept.is_gathering)  # No one has seen its rules.
        spider._set_up(job, arguments)
        return spider

    def _set_up(self, job: Job, arguments: dict[str, Any]) -> None:
        self.job, self.secrets = job, job.interpreter.secrets
        add_entries(self.crawler.settings, "ADDONS", {FlowAddon: 1_000_000})
        self._cleanup = ExitStack()
        self._cleanup.enter_context(redacting_logs())
        # Feed names and pipelines may use arguments. One called `start` must not hide the method, though.
        for name, value in arguments.items():
            if not hasattr(self, name) and not self.secrets.is_in(str(value)):
                setattr(self, name, value)
        self.crawler.signals.connect(self._opened, signals.spider_opened)
        self.crawler.signals.connect(self._closing, signals.spider_closed)
        self.crawler.signals.connect(self._stopped, signals.engine_stopped)

    def _opened(self) -> None:
        feeds = self.crawler.get_extension(FlowFeedExporter)
        assert feeds
        self.runner = Runner(self.crawler, self.job, feeds, self._cleanup)
        self._closer = CrawlCloser(self.crawler, self.job, feeds, self.runner)
        if note := self.job.store.note:
            self.logger.log(note.level, "%s", note.message)

    async def start(self) -> AsyncIterator[Any]:
        with suppress(CancelledError):  # Ctrl-C, under a reactor without asyncio. Scrapy would log it.
            await self.runner.crawl()
        return
        yield  # Scrapy wants a generator. The runner gives its requests to the engine itself.

    def _closing(self, reason: str) -> None:
        """Connected before the feeds are, so that this runs before they close."""
        self._closer.judge(reason)

    def _stopped(self) -> None:
        with self._cleanup:
            self.summary = self._closer.close()
