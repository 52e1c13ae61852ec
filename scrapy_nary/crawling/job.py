"""A flow made ready to run. Bad input is found here, before any request."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from scrapy.settings import BaseSettings

from scrapy_nary.changes.options import KeyOptions
from scrapy_nary.crawling.extraction import Extractor
from scrapy_nary.crawling.item_class import item_class_of
from scrapy_nary.crawling.kept_pages import KeptPages
from scrapy_nary.crawling.project import functions_of, lasting_path
from scrapy_nary.crawling.report import RunReport
from scrapy_nary.crawling.requests import RequestFactory
from scrapy_nary.crawling.settings import configure, configure_rendering, positive_number
from scrapy_nary.crawling.stores.base import CrawlStart, Store, TaskResult
from scrapy_nary.crawling.stores.lost import RetriedRun, read_lost
from scrapy_nary.crawling.stores.once import OnceState
from scrapy_nary.crawling.stores.sqlite import SqliteStore
from scrapy_nary.errors import FlowError
from scrapy_nary.files import draft_of
from scrapy_nary.flow.interpreter import Interpreter
from scrapy_nary.flow.parser.loader import load_flow
from scrapy_nary.flow.tasks import digest
from scrapy_nary.flow.web.secrets import Secrets, without_credentials

logger = logging.getLogger(__name__)

_CREDENTIALS = re.compile(r"\w+://[^/:\[]*:(?!\d+/[^@]*@[^/]*$)(.+)@")
_SHORT_PASSWORD = 5


class Job:
    """The parts of one crawl. Making it changes `settings` to suit the flow."""

    kept_pages: KeptPages | None = None  # They answer in the site's place. Only `discover` has any.
    report: RunReport | None = None

    def __init__(
        self, path: Path, arguments: Mapping[str, Any], settings: BaseSettings, item_class: Any = None
    ) -> None:
        self.flow = flow = load_flow(path, arguments, functions_of(settings))
        self.item_class = item_class_of(settings, item_class)
        if self.item_class:
            self.item_class.check(flow)
        for warning in flow.warnings:
            logger.warning("%s", warning)
        configure(settings)
        settings.setdict(flow.settings, "spider")
        if flow.renders:
            configure_rendering(settings)
        self.limit = positive_number(settings, "NARY_LIMIT", int)
        self.lost_file: str | None = settings["NARY_LOST"]
        self.retry_file: str | None = settings["NARY_RETRY"]
        self.keys = KeyOptions.of(settings)
        self._secrets = Secrets((), "")
        for name in "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN":
            self._secrets.hide(settings[name] or "")
        for name in "FEED_URI", "NARY_REDIS_URL":
            self.hide_password(str(settings[name]), name)
        self._check_options(settings)
        self.retried = RetriedRun()
        self.store = self._open_store(arguments, settings)
        is_needed = self.store.is_lasting or self.lost_file or self.retried.feeds
        self.keeps_rows = bool(is_needed) and not self.store.is_shared
        self.state = self._open_state(settings)
        self.extractor = Extractor(settings)
        self.interpreter = Interpreter(
            flow,
            memory=self.store,
            started=self.store.started,
            retries=settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0,
            finished=self.state.finished if self.state else lambda key: False,
            reports_removed=bool(settings["NARY_CHANGES"]),
        )
        self.requests = RequestFactory(flow, self.interpreter, settings)

    def hide_password(self, uri: str, place: str) -> None:
        """One that cuts its address short is refused: a part of it would be taken for the host."""
        if not (found := _CREDENTIALS.match(uri)):
            return
        self._secrets.hide(unquote(found[1]) if found[1][_SHORT_PASSWORD:] else f":{found[1]}@")
        if re.match(r"[^@]*[/?#\[\]]", found[1]):
            how = "give it as AWS_SECRET_ACCESS_KEY" if uri.startswith("s3:") else "write / as %2F, and so on"
            raise FlowError(f"{place}: the password for {without_credentials(uri)} holds / ? # [ or ]; {how}")

    def kept_rows(self) -> Iterator[tuple[str, str]]:
        """Those of the whole job. A task that a retry runs again gives its rows in place of its old ones."""
        again = {task for task, _ in self.store.kept_rows()} if self.retried.rows else ()
        yield from (row for row in self.retried.rows or () if row[0] not in again)
        yield from self.store.kept_rows()

    @property
    def skips_rows(self) -> bool:
        """Whether it is meant to leave out rows that are still there: by `<once>`, `since` or `max-pages`."""
        counts = self.store.counts()
        return bool(
            self.state
            or self.retried.skips_rows
            or counts["skipped/since"]
            or counts["paging/ended/max_pages"]
        )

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
            start, self.retried = read_lost(self.retry_file, self.flow.fingerprint, now)
        else:
            start = CrawlStart(self.flow.fingerprint, now, TaskResult(tasks=[first.start()]))
        if not settings["NARY_REDIS_URL"]:
            # The first run's job may be in JOBDIR. Its retry needs none: the list stays until it is through.
            with suppress(FlowError) if self.retry_file else nullcontext():
                return SqliteStore(settings["JOBDIR"], start)
            return SqliteStore(None, start)
        try:
            from scrapy_nary.crawling.stores.redis import RedisStore
        except ImportError as error:
            raise FlowError("NARY_REDIS_URL needs redis: pip install 'scrapy-nary[redis]'") from error
        # Workers with the same command meet under the same name.
        public_arguments = sorted(
            (name, first.redact(str(value))) for name, value in arguments.items() if not name.startswith("_")
        )
        name = settings["NARY_REDIS_JOB"] or digest(public_arguments, self.retry_file and start.identity)
        return RedisStore(settings, f"{self.flow.name}:{name}", start)

    def _open_state(self, settings: BaseSettings) -> OnceState | None:
        if not self.flow.has_once:
            return None
        if not settings["NARY_STATE"]:
            logger.warning("<once> will forget this run; to remember it, add -s NARY_STATE=seen.db")
            return None
        return OnceState(lasting_path(settings["NARY_STATE"]), self.store.started)
