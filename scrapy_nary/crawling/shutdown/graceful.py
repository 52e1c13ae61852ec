"""A graceful stop: send nothing more, and soon cancel the downloads that are under way."""

import time
from contextlib import ExitStack

from scrapy.crawler import Crawler
from scrapy.utils.asyncio import call_later, create_looping_call

from scrapy_nary.crawling._scrapy_internals import cancel_downloads, is_closing
from scrapy_nary.crawling.feeds.extension import FlowFeedExporter
from scrapy_nary.crawling.job import Job
from scrapy_nary.crawling.middlewares.throttle import halt, is_halted
from scrapy_nary.crawling.shutdown.signals import GRACE_SECONDS, TICK_SECONDS, SignalWatcher


class GracefulShutdown:
    """Scrapy's own stop waits for every request. This sends no more, and soon cancels those under way."""

    def __init__(self, crawler: Crawler, job: Job, feeds: FlowFeedExporter) -> None:
        self._crawler = crawler
        self._halted_at: float | None = None
        self._signals = SignalWatcher(crawler, job, feeds)
        self._cleanup = ExitStack()
        ticks = create_looping_call(self._tick)
        ticks.start(TICK_SECONDS, now=False)
        self._cleanup.callback(ticks.stop)
        # Scrapy sets its signal handlers only when the reactor starts.
        self._cleanup.callback(call_later(0, self._signals.start, self._cleanup).cancel)

    def close(self) -> None:
        self._cleanup.close()

    def _tick(self) -> None:
        self._signals.hold_if_exiting()
        if is_closing(self._crawler):
            halt(self._crawler)
        if is_halted(self._crawler):
            self._halted_at = self._halted_at or time.monotonic()
            is_late = self._signals.is_forced or time.monotonic() - self._halted_at > GRACE_SECONDS
            if is_late:
                cancel_downloads(self._crawler)
