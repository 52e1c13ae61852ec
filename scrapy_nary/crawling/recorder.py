"""Making a task's results last, in the order that loses none: rows, then the store, then `once` keys."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from itemadapter import ItemAdapter
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import HtmlResponse, Response
from twisted.internet.defer import DeferredLock
from twisted.python.failure import Failure

from scrapy_nary.crawling._scrapy_internals import emit, spider_output
from scrapy_nary.crawling.expectations import OutputExpectations
from scrapy_nary.crawling.extraction import DOUBTS_STAT
from scrapy_nary.crawling.feeds.extension import FlowFeedExporter
from scrapy_nary.crawling.feeds.kept_rows import item_from_text
from scrapy_nary.crawling.job import Job
from scrapy_nary.crawling.notifier import acquired
from scrapy_nary.crawling.requests import ROWS_SEEN
from scrapy_nary.crawling.settings import own_components
from scrapy_nary.crawling.stores.base import TaskResult
from scrapy_nary.flow.memory import LocalMemory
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
from scrapy_nary.terminal import printable

logger = logging.getLogger(__name__)

Source = Response | Failure

_SETTING = "SPIDER_MIDDLEWARES"


class Recorder:
    def __init__(self, crawler: Crawler, job: Job, feeds: FlowFeedExporter) -> None:
        self.counts: Counter[str] = Counter()  # Of this process. The store has those of the whole crawl.
        self.problems: dict[tuple[str, str], Problem] = {}
        self.close_reason: str | None = None  # Of a spider middleware.
        self._crawler = crawler
        self._job = job
        self._feeds = feeds
        self._expectations = OutputExpectations(job.flow, job.store, job.interpreter.trace)
        self._open: dict[int, tuple[Task, TaskResult]] = {}
        self._has_middlewares = bool(own_components(crawler.settings, _SETTING))
        self._is_writing = False
        self._turn = DeferredLock()
        self._log_extra = {"spider": crawler.spider}
        crawler.signals.connect(self._pipeline_failed, signals.item_error)

    @property
    def is_at_limit(self) -> bool:
        return self.counts["rows"] == self._job.limit

    def _collect(self, events: Iterable[Event], result: TaskResult) -> list[dict[str, Any]]:
        """Sort the interpreter's events into `result`, and give the rows."""
        rows = []
        for event in events:
            match event:
                case OutputRow():
                    rows.append(event.values)
                case Task():
                    result.tasks.append(event)
                case Count():
                    result.counts[event.name] += 1
                case Began():
                    result.began.append(event.key)
                case Unfinished():
                    result.failed_keys += event.keys
                case Extracted():
                    if self._job.extractor.watch(event.wrapper, event.document, event.rows):
                        result.counts[DOUBTS_STAT] += 1
                    self._collect(self._job.extractor.take_drift(), result)
                case LogLine():
                    logger.log(event.level, "%s", printable(event.message), extra=self._log_extra)
                case Lost():
                    level = logging.INFO if event.expected else logging.WARNING
                    logger.log(level, "Lost %s: %s", event.url, event.cause, extra=self._log_extra)
                    result.add_loss(event)
                case Problem():
                    self._add_problem(event, result)
        return rows

    def _add_problem(self, problem: Problem, result: TaskResult) -> None:
        is_drift, is_doubt = problem.cause.startswith("drift/"), problem.cause == "doubts"
        if not is_doubt:  # Those are counted by the page.
            result.counts[problem.cause if is_drift else f"problems/{problem.cause}"] += 1
        if (problem.cause, problem.place) not in self.problems:
            problem = replace(problem, message=printable(self._job.interpreter.redact(problem.message)))
            self.problems[problem.cause, problem.place] = problem
            result.problems.append(problem)
            level = logging.INFO if is_doubt else logging.WARNING
            logger.log(level, "%s: %s", problem.place, problem.message, extra=self._log_extra)

    def note(self, *events: Event) -> None:
        """Report what belongs to no task, and so to this process alone."""
        result = TaskResult()
        self._collect(events, result)
        self._count(result.counts)

    def check_whole_output(self) -> None:
        """A retry has only a part of the output, unless it completes the feeds of the run before it."""
        job = self._job
        if not job.retry_file:
            self.note(*self._expectations.finish(job.store.counts()))
        elif self._feeds.completes_job:
            rows = [ItemAdapter(item_from_text(text)).asdict() for _, text in job.kept_rows()]
            anew = OutputExpectations(job.flow, LocalMemory(), job.interpreter.trace)
            self.note(*anew.see(Task("", 0), rows))
            self.note(*anew.finish(self.counts | Counter(rows=len(rows))))
            if not job.retried.is_sound:
                message = "its run was stopped or had other problems, which no retry mends; crawl again"
                self.note(Problem("retry", job.retry_file, message))

    async def record(self, task: Task, source: Source, events: Iterable[Event]) -> TaskResult:
        result = TaskResult()
        rows = self._collect(events, result)
        if rows:
            result.counts["rows/found"] = len(rows)
            self._collect(() if self._job.retry_file else self._expectations.see(task, rows), result)
        # With a limit, one task at a time, so that each knows how many rows are still wanted.
        async with acquired(self._turn) if self._job.limit else nullcontext():
            if not self.is_at_limit:
                items, is_cut = (
                    await self._through_pipelines(task, source, rows, result) if rows else ([], False)
                )
                async with acquired(self._feeds.turn):  # No other rows come between these and their record.
                    await self._write(task, items, result, is_cut=is_cut)
        return result

    async def _write(self, task: Task, items: list[Any], result: TaskResult, *, is_cut: bool) -> None:
        if self._is_writing:  # The last write failed, and a resume can undo only the last.
            return
        self._is_writing = True
        result.kept_rows = await self._feeds.write(items, partial(self._lose_row, task, result, "feed"))
        if items:
            result.counts["rows"] = len(items)
            result.counts.update(f"nulls/{column}" for column in _null_columns(items))
        self._count(result.counts)
        if is_cut and self._job.store.is_lasting:  # A resume takes these rows out, and runs the task again.
            return
        if is_cut:
            result.failed_keys += (*task.once, *result.began)
        keys = self._job.store.finish(task, result)
        self._is_writing = False
        if keys and self._job.state and self._feeds.is_prompt:
            self._job.state.add(keys)
        if result.failed_keys and self._job.state:
            self._job.state.remove(result.failed_keys)

    async def _through_pipelines(
        self, task: Task, source: Source, rows: list[dict[str, Any]], result: TaskResult
    ) -> tuple[list[Any], bool]:
        """The items that came out, and whether the limit left rows over."""
        lose = partial(self._lose_row, task, result)
        if item_class := self._job.item_class:
            rows = item_class.items_of(rows, partial(lose, "item_class", item_class.place))
        if self._has_middlewares:
            rows = await self._through_middlewares(source, rows, partial(lose, "middleware", _SETTING))
        self._open[id(source)] = task, result
        try:
            with self._feeds.holding(source) as items:
                while rows and (room := self._room(len(items), len(rows))):
                    batch, rows = rows[:room], rows[room:]
                    await emit(self._crawler, batch, source)
        finally:
            del self._open[id(source)]
        return items, bool(rows)

    async def _through_middlewares(
        self, source: Source, rows: list[Any], lose: Callable[[str], None]
    ) -> list[Any]:
        """Rows that no response has given come with an empty one, so that a filter misses none."""
        request: Request = source.request  # type: ignore[union-attr,assignment]
        response = source if isinstance(source, Response) else HtmlResponse(request.url, request=request)
        items = []
        try:
            async for output in await spider_output(self._crawler, response, rows):
                if isinstance(output, Request):
                    self._crawler.engine.crawl(output)
                elif output is not None:
                    items.append(output)
        except Exception as error:
            self.close_reason = error.reason if isinstance(error, CloseSpider) else self.close_reason
            lose(repr(error))
        response.meta[ROWS_SEEN] = True
        return items

    def _room(self, passed: int, left: int) -> int:
        """Pipelines may drop rows, so the limit is filled in rounds."""
        return max(self._job.limit - self.counts["rows"] - passed, 0) if self._job.limit else left

    def _pipeline_failed(self, response: Source | None, failure: Failure) -> None:
        if found := self._open.get(id(response)):
            self._lose_row(*found, "pipeline", "ITEM_PIPELINES", repr(failure.value))

    def _lose_row(self, task: Task, result: TaskResult, cause: str, place: str, error: str) -> None:
        self._add_problem(Problem(cause, place, f"a row was lost to an error: {error}"), result)
        result.failed_keys += (*task.once, *result.began)

    def _count(self, counts: Counter[str]) -> None:
        self.counts.update(counts)
        for name, count in counts.items():
            self._crawler.stats.inc_value(f"nary/{name}", count)


def _null_columns(items: list[Any]) -> list[str]:
    rows = (item if type(item) is dict else ItemAdapter(item) for item in items)
    return [column for row in rows for column, value in row.items() if value is None]
