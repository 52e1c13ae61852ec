"""A flow made ready to run. Bad input is found here, before any request."""

import logging
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings

from scrapy_nary.crawling.downloading import Requests
from scrapy_nary.crawling.extraction import Extractor
from scrapy_nary.crawling.feeds.storages import draft_of
from scrapy_nary.crawling.project import lasting_path
from scrapy_nary.crawling.settings import configure, configure_rendering, positive_number
from scrapy_nary.crawling.stores.base import Beginning, Outcome, Store
from scrapy_nary.crawling.stores.journal import Journal
from scrapy_nary.crawling.stores.lost import read_lost
from scrapy_nary.crawling.stores.state import State
from scrapy_nary.errors import FlowError
from scrapy_nary.flow.interpreter import Interpreter
from scrapy_nary.flow.parser.loader import load_flow
from scrapy_nary.flow.tasks import digest

logger = logging.getLogger(__name__)


class Job:
    """The parts of one crawl. Making it changes `settings` to suit the flow."""

    def __init__(self, path: Path, arguments: Mapping[str, Any], settings: BaseSettings) -> None:
        self.flow = flow = load_flow(path, arguments)
        for warning in flow.warnings:
            logger.warning("%s", warning)
        configure(settings)
        settings.setdict(flow.settings, "spider")
        if flow.renders:
            configure_rendering(settings)
        self.limit = positive_number(settings, "NARY_LIMIT", int)
        self.lost_file: str | None = settings["NARY_LOST"]
        self.retry_file: str | None = settings["NARY_RETRY"]
        self._check_options(settings)
        self.store = self._open_store(arguments, settings)
        self.state = self._open_state(settings)
        self.extractor = Extractor()
        self.interpreter = Interpreter(
            flow,
            memory=self.store,
            started=self.store.started,
            retries=settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0,
            finished=self.state.finished if self.state else lambda key: False,
        )
        self.requests = Requests(flow, self.interpreter, settings)

    def tolerates(self, counts: Counter[str]) -> bool:
        """Whether the flow allows the pages that were lost. It cannot know what lay behind a list page."""
        tried = counts["pages"] + counts["lost"] + counts["lost/expected"]
        is_allowed = not counts["lost/lists"] and self.flow.tolerance.allows(counts["lost"], tried)
        return not counts["lost"] or is_allowed

    def _check_options(self, settings: BaseSettings) -> None:
        if self.limit and settings["NARY_REDIS_URL"]:
            raise FlowError("--limit makes a trial run, which cannot be shared through NARY_REDIS_URL")
        if self.flow.proxy and not settings.getbool("HTTPPROXY_ENABLED"):
            raise FlowError(f"{self.flow.path}: the flow names a proxy, but HTTPPROXY_ENABLED is off")
        if self.lost_file:
            draft_of(self.lost_file).close()

    def _open_store(self, arguments: Mapping[str, Any], settings: BaseSettings) -> Store:
        now = datetime.now(UTC).astimezone()
        first = Interpreter(self.flow, started=now)
        if self.retry_file:
            beginning = read_lost(self.retry_file, self.flow.fingerprint, now)
        else:
            beginning = Beginning(self.flow.fingerprint, now, Outcome(tasks=[first.start()]))
        if not settings["NARY_REDIS_URL"]:
            return Journal(settings["JOBDIR"], beginning)
        try:
            from scrapy_nary.crawling.stores.shared import SharedStore
        except ImportError as error:
            raise FlowError("NARY_REDIS_URL needs scrapy-redis: pip install 'scrapy-nary[redis]'") from error
        # Workers with the same command meet under the same name.
        told = sorted(
            (name, first.redact(str(value))) for name, value in arguments.items() if not name.startswith("_")
        )
        name = settings["NARY_REDIS_JOB"] or digest(told, self.retry_file and beginning.identity)
        return SharedStore(settings, f"{self.flow.name}:{name}", beginning)

    def _open_state(self, settings: BaseSettings) -> State | None:
        if not self.flow.has_once:
            return None
        if not settings["NARY_STATE"]:
            logger.warning("<once> will forget this run; to remember it, add -s NARY_STATE=seen.db")
            return None
        return State(lasting_path(settings["NARY_STATE"]), self.store.started)
