"""``--key`` and ``--changes`` in a crawl: which rows are compared, and whether they can be all of them."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedSlot

from scrapy_nary.changes.comparison import KeyFault, RowComparison
from scrapy_nary.crawling.feeds.files import storage_of
from scrapy_nary.crawling.job import Job
from scrapy_nary.crawling.settings import own_components
from scrapy_nary.errors import NaryError
from scrapy_nary.flow.nodes import Item
from scrapy_nary.flow.tasks import Problem
from scrapy_nary.tables.exporters import JsonLinesExporter

_GONE = "HTTP 404", "HTTP 410"


class KeyedRows:
    """The rows are taken as one feed gets them, after its filter and under its headings."""

    def __init__(
        self, job: Job, crawler: Crawler, slots: Sequence[FeedSlot], compared: FeedSlot | None
    ) -> None:
        self._job, self._crawler, self._is_finished = job, crawler, False
        self._is_old = not (job.store.has_tasks() or job.retry_file)
        self._slot = slot = compared or next((it for it in slots if it.format == "sqlite"), None)
        fields = slot.feed_options["fields"] if slot else None
        headings = fields if isinstance(fields, Mapping) else {it: it for it in fields or job.flow.columns}
        self._row_of = JsonLinesExporter(io.BytesIO(), fields_to_export=fields).row_of
        samples = {headings.get(name, name): it for name, it in job.flow.samples.items()}
        may_differ = job.item_class or own_components(
            crawler.settings, "ITEM_PIPELINES", "SPIDER_MIDDLEWARES"
        )
        is_known = all(it.has_known_columns for it in job.flow.steps() if isinstance(it, Item))
        last_run = (storage_of(compared), compared.format) if compared else None
        are_known = bool(fields) or (is_known and not may_differ)
        self.comparison = RowComparison(
            job.keys, [*headings.values()], last_run, samples, are_known=are_known
        )

    def add(self, items: Iterable[Any]) -> None:
        for item in items:
            if not self._slot or self._slot.filter.accepts(item):
                self.comparison.add(self._row_of(item))

    def finish(self, *, is_trial: bool) -> Iterator[Problem]:
        """For a crawl that is sound so far. Only the first call does anything."""
        if self._is_finished:
            return
        self._is_finished, job = True, self._job
        writes_changes = bool(job.keys.changes) and not is_trial
        try:
            with job.store.guard():
                if writes_changes:
                    self._check_losses()
                has_all_rows = not job.skips_rows
            counts = self.comparison.finish(is_trial=is_trial, has_all_rows=has_all_rows, is_old=self._is_old)
            for name, count in (counts or {}).items():
                self._crawler.stats.set_value(f"nary/changes/{name}", count)
        except NaryError as error:
            option = "--changes" if writes_changes else "--key"
            yield Problem("key", option, job.interpreter.redact(str(error)))

    def _check_losses(self) -> None:
        """A flow may tolerate a lost page, but its rows would then pass for removed or changed."""
        for loss in self._job.store.losses():
            if not (loss.expected and loss.cause.startswith(_GONE)):
                raise KeyFault(
                    f"they are not known while {loss.url} is lost; complete the run with a retry, "
                    'or if such pages are gone for good, add ignore-status="404"'
                )
