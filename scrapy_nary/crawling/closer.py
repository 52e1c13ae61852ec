"""The last steps of a flow's crawl, before and after its feeds are closed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from heapq import nsmallest

from scrapy.crawler import Crawler

from scrapy_nary.crawling.command import COMMAND
from scrapy_nary.crawling.exit_status import announce, fail_command
from scrapy_nary.crawling.expectations import OUTPUT_CAUSES
from scrapy_nary.crawling.feeds.extension import FlowFeedExporter
from scrapy_nary.crawling.job import Job
from scrapy_nary.crawling.report import below
from scrapy_nary.crawling.runner import Runner
from scrapy_nary.crawling.stores.lost import RetriedRun, write_lost
from scrapy_nary.crawling.summary import ERRORS_SHOWN, LOSSES_SHOWN, Summary
from scrapy_nary.errors import NaryError
from scrapy_nary.files import is_among
from scrapy_nary.flow.tasks import Lost
from scrapy_nary.flow.web.secrets import redact_all
from scrapy_nary.terminal import printable


class CrawlCloser:
    """Each step is tried even if the one before it failed: a full disk must not take the summary with it."""

    def __init__(self, crawler: Crawler, job: Job, feeds: FlowFeedExporter, runner: Runner) -> None:
        self._crawler = crawler
        self._job = job
        self._feeds = feeds
        self._runner = runner
        self._errors: list[NaryError] = []

    def judge(self, reason: str) -> None:
        """Tell the feeds whether they may replace earlier ones."""
        self._reason, job = reason, self._job
        self._runner.recorder.note(*job.extractor.finish(job.interpreter.redact))
        summary = self._summary()
        # A retry checks the whole output again. It mends no other problem.
        causes = [it.cause for it in summary.problems if it.fails and not it.cause.startswith(OUTPUT_CAUSES)]
        is_complete = reason == "finished"
        # A retry that was cut short has not been through its list, which must then stay.
        if job.lost_file and (is_complete or not is_among(job.lost_file, [job.retry_file])):
            run = partial(self._run_to_retry, is_complete and not (causes or summary.errors))
            with self._trying():
                write_lost(job.lost_file, job.store, job.flow.fingerprint, run, is_complete=is_complete)
        self._feeds.is_sound, self._feeds.is_trial = not (summary.status or self._errors), not is_complete

    def _run_to_retry(self, is_sound: bool) -> RetriedRun:
        job = self._job
        feeds = job.retried.feeds if job.retry_file else self._feeds.replaced
        has_rows = feeds and job.keeps_rows and not (job.retry_file and job.retried.rows is None)
        rows = list(job.kept_rows()) if has_rows else None
        return RetriedRun(feeds, rows, is_sound and job.retried.is_sound, job.skips_rows)

    def close(self) -> Summary:
        job = self._job
        with self._trying():
            if job.state and self._feeds.is_closed and not self._feeds.errors:
                job.state.add(job.store.finished_keys())
        summary = self._summary()
        if job.state and summary.reason == "finished" and not summary.status:
            with suppress(NaryError):  # At worst, the next run repeats these rows.
                job.state.complete(is_retry=bool(job.retry_file))
        with self._trying():
            job.store.close()
        if job.state:
            job.state.close()
        settings, stats, status = self._crawler.settings, self._crawler.stats, summary.status
        if job.report:
            job.report.facts.update(
                summary.facts(), changes=below("nary/changes/", stats.get_stats()) or None
            )
            status = job.report.end(status)
        stats.set_value("nary/exit_status", status)
        if settings.getbool("NARY_TRACE"):
            announce(settings, logging.INFO, printable("\n".join(job.interpreter.trace.lines(job.flow))))
        announce(settings, logging.ERROR if status else logging.INFO, str(summary))
        if status:
            fail_command()
        return summary

    def _summary(self) -> Summary:
        job, recorder = self._job, self._runner.recorder
        counts, problems = recorder.counts, dict(recorder.problems)
        first_losses: list[Lost] = []
        with self._trying():
            counts = job.store.counts() | counts
            problems |= {(problem.cause, problem.place): problem for problem in job.store.problems()}
            first_losses = nsmallest(LOSSES_SHOWN, job.store.losses(), key=lambda loss: loss.expected)
        errors = [it for it in (self._runner.error, *self._feeds.errors, *self._errors) if it]
        if self._feeds.is_pipe_closed:
            errors = [error for error in errors if error not in self._feeds.errors]
        return Summary(
            reason="pipe_closed" if self._feeds.is_pipe_closed else self._reason,
            counts=counts,
            own_counts=recorder.counts,
            feeds=self._feeds.written(),
            unchanged_feeds=self._feeds.unchanged(),
            first_losses=first_losses,
            is_tolerated=job.tolerates(counts),
            lost_file=job.lost_file,
            problems=list(dict.fromkeys([*problems.values(), *self._feeds.problems.values()])),
            errors=list(dict.fromkeys(redact_all(str(error)) for error in errors))[:ERRORS_SHOWN],
            has_options=COMMAND.is_nary,
            is_lasting=job.store.is_lasting,
            changes=self._feeds.keyed.comparison.summary if self._feeds.keyed else "",
        )

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            with self._job.store.guard():
                yield
        except NaryError as error:
            self._errors.append(error)
