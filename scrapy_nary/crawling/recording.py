"""Making a task's results last, in the order that loses none: rows, then the store, then `once` keys."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import DeferredLock
from twisted.python.failure import Failure

from scrapy_nary.commands._terminal import printable
from scrapy_nary.crawling.emitting import emit
from scrapy_nary.crawling.feeds.exporting import FlowFeeds
from scrapy_nary.crawling.job import Job
from scrapy_nary.crawling.stores.base import Outcome
from scrapy_nary.flow.tasks import (
    Began,
    Count,
    Event,
    Extracted,
    LogLine,
    Lost,
    OutputRow,
    Problem,
    Task,
    Unfinished,
)

logger = logging.getLogger(__name__)

Source = Response | Failure


class Recorder:
    def __init__(self, crawler: Crawler, job: Job, feeds: FlowFeeds) -> None:
        self.counts: Counter[str] = Counter()  # Of this process. The store has those of the whole crawl.
        self.problems: dict[tuple[str, str], Problem] = {}
        self._crawler = crawler
        self._job = job
        self._feeds = feeds
        self._open: dict[int, tuple[Task, Outcome]] = {}
        self._is_writing = False
        self._turn = DeferredLock()
        self._log_extra = {"spider": crawler.spider}
        crawler.signals.connect(self._pipeline_failed, signals.item_error)

    @property
    def is_at_limit(self) -> bool:
        return self.counts["rows"] == self._job.limit

    def collect(self, events: Iterable[Event], outcome: Outcome) -> list[dict[str, Any]]:
        """Sort the interpreter's events into `outcome`, and give the rows."""
        rows = []
        for event in events:
            match event:
                case OutputRow():
                    rows.append(event.values)
                case Task():
                    outcome.tasks.append(event)
                case Count():
                    outcome.counts[event.name] += 1
                case Began():
                    outcome.began.append(event.key)
                case Unfinished():
                    outcome.spoilt += event.keys
                case Extracted():
                    self._job.extractor.watch(event.wrapper, event.document, event.rows)
                    self.collect(self._job.extractor.take_drift(), outcome)
                case LogLine():
                    logger.log(event.level, "%s", printable(event.message), extra=self._log_extra)
                case Lost():
                    level = logging.INFO if event.expected else logging.WARNING
                    logger.log(level, "Lost %s: %s", event.url, event.cause, extra=self._log_extra)
                    outcome.add_loss(event)
                case Problem():
                    self._add_problem(event, outcome)
        return rows

    def _add_problem(self, problem: Problem, outcome: Outcome) -> None:
        is_drift = problem.cause.startswith("drift/")
        outcome.counts[problem.cause if is_drift else f"problems/{problem.cause}"] += 1
        if (problem.cause, problem.place) not in self.problems:
            problem = replace(problem, message=printable(self._job.interpreter.redact(problem.message)))
            self.problems[problem.cause, problem.place] = problem
            outcome.problems.append(problem)
            logger.warning("%s: %s", problem.place, problem.message, extra=self._log_extra)

    def note(self, *events: Event) -> None:
        """Report what belongs to no task, and so to this process alone."""
        outcome = Outcome()
        self.collect(events, outcome)
        self._count(outcome.counts)

    async def record(self, task: Task, source: Source, rows: list[dict[str, Any]], outcome: Outcome) -> None:
        if not self._job.limit:
            await self._record(task, source, rows, outcome)
            return
        await maybe_deferred_to_future(self._turn.acquire())
        try:
            if not self.is_at_limit:
                await self._record(task, source, rows, outcome)
        finally:
            self._turn.release()

    async def _record(self, task: Task, source: Source, rows: list[dict[str, Any]], outcome: Outcome) -> None:
        items, is_cut = await self._through_pipelines(task, source, rows, outcome) if rows else ([], False)
        if self._is_writing:  # The last write failed, and a resume can undo only the last.
            return
        # Nothing is awaited from here on, so no other task's rows come between these and their record.
        self._is_writing = True
        outcome.kept_rows = self._feeds.write(items, partial(self._lose_row, task, outcome, "feed"))
        if items:
            outcome.counts["rows"] = len(items)
            outcome.counts.update(f"nulls/{column}" for column in _null_columns(items))
        self._count(outcome.counts)
        if is_cut and self._job.store.is_lasting:  # A resume takes these rows out, and runs the task again.
            return
        if is_cut:
            outcome.spoilt += (*task.once, *outcome.began)
        keys = self._job.store.finish(task, outcome)
        self._is_writing = False
        if keys and self._job.state and self._feeds.is_prompt:
            self._job.state.add(keys)
        if outcome.spoilt and self._job.state:
            self._job.state.remove(outcome.spoilt)

    async def _through_pipelines(
        self, task: Task, source: Source, rows: list[dict[str, Any]], outcome: Outcome
    ) -> tuple[list[Any], bool]:
        """The items that came out, and whether the limit left rows over."""
        self._open[id(source)] = task, outcome
        try:
            with self._feeds.holding(source) as items:
                while rows and (room := self._room(len(items), len(rows))):
                    batch, rows = rows[:room], rows[room:]
                    await emit(self._crawler, batch, source)
        finally:
            del self._open[id(source)]
        return items, bool(rows)

    def _room(self, passed: int, left: int) -> int:
        """Pipelines may drop rows, so the limit is filled in rounds."""
        return max(self._job.limit - self.counts["rows"] - passed, 0) if self._job.limit else left

    def _pipeline_failed(self, response: Source | None, failure: Failure) -> None:
        if found := self._open.get(id(response)):
            self._lose_row(*found, "pipeline", "ITEM_PIPELINES", repr(failure.value))

    def _lose_row(self, task: Task, outcome: Outcome, cause: str, place: str, error: str) -> None:
        self._add_problem(Problem(cause, place, f"a row was lost to an error: {error}"), outcome)
        outcome.spoilt += (*task.once, *outcome.began)

    def _count(self, counts: Counter[str]) -> None:
        self.counts.update(counts)
        for name, count in counts.items():
            self._crawler.stats.inc_value(f"nary/{name}", count)


def _null_columns(items: list[Any]) -> list[str]:
    rows = (item if type(item) is dict else ItemAdapter(item) for item in items)
    return [column for row in rows for column, value in row.items() if value is None]
