"""The last steps of a flow's crawl, once its feeds are closed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from heapq import nsmallest

from scrapy.crawler import Crawler

from scrapy_nary.crawling.command import COMMAND
from scrapy_nary.crawling.exit_status import announce, fail_command
from scrapy_nary.crawling.feeds.extension import FlowFeedExporter
from scrapy_nary.crawling.job import Job
from scrapy_nary.crawling.runner import Runner
from scrapy_nary.crawling.stores.lost import is_same_file, write_lost
from scrapy_nary.crawling.summary import ERRORS_SHOWN, LOSSES_SHOWN, Summary
from scrapy_nary.errors import NaryError
from scrapy_nary.flow.tasks import Lost


class CrawlCloser:
    """Each step is tried even if the one before it failed: a full disk must not take the summary with it."""

    def __init__(self, crawler: Crawler, job: Job, feeds: FlowFeedExporter, runner: Runner) -> None:
        self._crawler = crawler
        self._job = job
        self._feeds = feeds
        self._runner = runner
        self._errors = [error for error in (runner.error, *feeds.errors) if error]

    def close(self, reason: str) -> Summary:
        job = self._job
        if self._feeds.is_pipe_closed:
            reason, self._errors = (
                "pipe_closed",
                [error for error in self._errors if error not in self._feeds.errors],
            )
        with self._trying():
            if job.state and self._feeds.is_closed and not self._feeds.errors:
                job.state.add(job.store.finished_keys())
        with self._trying():
            self._write_lost(is_complete=reason == "finished")
        summary = self._summary(reason)
        if job.state and reason == "finished" and not summary.status:
            with suppress(NaryError):  # At worst, the next run repeats these rows.
                job.state.complete(is_retry=bool(job.retry_file))
        with self._trying():
            job.store.close()
        if job.state:
            job.state.close()
        self._crawler.stats.set_value("nary/exit_status", summary.status)
        level = logging.ERROR if summary.status else logging.INFO
        announce(self._crawler.settings, level, str(summary))
        if summary.status:
            fail_command()
        return summary

    def _write_lost(self, *, is_complete: bool) -> None:
        job = self._job
        # A retry that was cut short has not been through its list, which must then stay.
        if job.lost_file and (is_complete or not is_same_file(job.lost_file, job.retry_file)):
            write_lost(job.lost_file, job.store, job.flow.fingerprint, is_complete=is_complete)

    def _summary(self, reason: str) -> Summary:
        job, recorder = self._job, self._runner.recorder
        counts, problems = recorder.counts, dict(recorder.problems)
        first_losses: list[Lost] = []
        with self._trying():
            counts = job.store.counts() | counts
            problems |= {(problem.cause, problem.place): problem for problem in job.store.problems()}
            first_losses = nsmallest(LOSSES_SHOWN, job.store.losses(), key=lambda loss: loss.expected)
        return Summary(
            reason=reason,
            counts=counts,
            own_counts=recorder.counts,
            feeds=self._feeds.written(),
            unchanged_feeds=self._feeds.unchanged(),
            first_losses=first_losses,
            is_tolerated=job.tolerates(counts),
            lost_file=job.lost_file,
            problems=list(dict.fromkeys([*problems.values(), *self._feeds.problems()])),
            errors=list(dict.fromkeys(job.interpreter.redact(str(error)) for error in self._errors))[
                :ERRORS_SHOWN
            ],
            has_options=COMMAND.is_nary,
            is_lasting=job.store.is_lasting,
        )

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            with self._job.store.guard():
                yield
        except NaryError as error:
            self._errors.append(error)
