"""Taking the process's signals, and the forced exit when a graceful stop is held up."""

import asyncio
import logging
import os
import select
import signal
import socket
import sys
import threading
import time
from _thread import interrupt_main
from contextlib import ExitStack, suppress
from types import FrameType
from typing import Any, NoReturn

from scrapy.core.engine import EngineState
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import call_later

from scrapy_nary.crawling._scrapy_internals import crawlers_stopped_by
from scrapy_nary.crawling.command import COMMAND
from scrapy_nary.crawling.exit_status import print_and_log
from scrapy_nary.crawling.feeds.extension import FlowFeedExporter
from scrapy_nary.crawling.feeds.files import storage_of
from scrapy_nary.crawling.job import Job
from scrapy_nary.crawling.report import below, end_report, note
from scrapy_nary.crawling.settings import own_components
from scrapy_nary.crawling.shutdown.queries import QUERIES
from scrapy_nary.crawling.shutdown.watchdog import FORCED_SECONDS, PING, STOP_SIGNALS, watchdog

TICK_SECONDS = 0.1
GRACE_SECONDS = 2  # For the downloads and the query that are under way.
_STUCK_SECONDS = 1
_UPLOAD_SECONDS = 5
_LONGEST_WAIT_SECONDS = 3600  # `select` takes no infinite timeout.
_SHOW_CURSOR = "\n\x1b[?25h"  # The progress bar hides it.


def is_closing(crawler: Crawler) -> bool:
    """Whether the spider has begun to close. No signal says so until every download has ended."""
    return crawler.engine.state in (EngineState.SPIDER_CLOSING, EngineState.STOPPING, EngineState.STOPPED)


class SignalWatcher:
    """A thread that hears of signals even while the main thread is in C, where no handler can run.

    During a stop it pings the main thread, whose handler breaks off a slow query. If there is no answer,
    or a second signal has not ended the crawl, the thread closes the feeds itself and exits.
    """

    def __init__(self, crawler: Crawler, job: Job, feeds: FlowFeedExporter, cleanup: ExitStack) -> None:
        self._crawler = crawler
        self._job = job
        self._feeds = feeds
        self._signal_times: list[float] = []
        self._timeout_at = float("inf")
        self._answered_at = 0.0
        self._has_signalled_scrapy = self._is_exiting = self._is_over = False
        self._is_main_held = threading.Event()
        self._watchdog = ExitStack()
        # Scrapy sets its signal handlers only when the reactor starts.
        cleanup.callback(call_later(0, self._start, cleanup).cancel)

    @property
    def is_forced(self) -> bool:
        return len(self._signal_times) > 1

    @property
    def _seconds_stopping(self) -> float:
        """Below 0 until the crawl is to stop."""
        return time.monotonic() - min([self._timeout_at, *self._signal_times[:1]])

    # On the main thread

    def _start(self, cleanup: ExitStack) -> None:
        """Only a command's one crawl may take the process's signals, and end it."""
        crawlers = set().union(*map(crawlers_stopped_by, STOP_SIGNALS))
        is_main_thread = threading.current_thread() is threading.main_thread()
        if not (COMMAND.is_running and is_main_thread and crawlers == {self._crawler}):
            return
        self._handlers: dict[int, Any] = {it: signal.getsignal(it) for it in (*STOP_SIGNALS, PING)}
        self._wakeups, self._incoming = map(cleanup.enter_context, socket.socketpair())
        self._wakeups.setblocking(False)
        if timeout := self._crawler.settings.getfloat("CLOSESPIDER_TIMEOUT"):
            self._timeout_at = time.monotonic() + timeout
        if "saxonche" in sys.modules and os.name == "posix":
            exit_message = self._exit_message("an XQuery did not end")
            self._watchdog.enter_context(watchdog(self._incoming, timeout, exit_message))
            self._incoming = self._wakeups
        self._reactor_wakeups = signal.set_wakeup_fd(self._wakeups.fileno(), warn_on_full_buffer=False)
        self._set_handlers()
        self._thread = threading.Thread(target=self._watch, name="nary-signals", daemon=True)
        self._thread.start()
        cleanup.callback(self._close)

    def _close(self) -> None:
        self._is_over = True
        self._wakeups.send(b"\0")
        self._thread.join()
        signal.set_wakeup_fd(self._reactor_wakeups)
        self._watchdog.close()
        for number, handler in self._handlers.items():  # One more Ctrl-C must not change the exit status.
            signal.signal(number, signal.SIG_IGN if self._signal_times else handler)

    def _set_handlers(self) -> None:
        signal.signal(PING, self._pinged)
        for number in STOP_SIGNALS:
            signal.signal(number, self._signalled)

    def _signalled(self, number: int, frame: FrameType | None) -> None:
        """If Scrapy gets a signal while it is stopping, it drops the feeds."""
        if not (self._has_signalled_scrapy or is_closing(self._crawler)):
            self._has_signalled_scrapy = True
            self._handlers[number](number, frame)
            self._set_handlers()

    def _pinged(self, number: int, frame: FrameType | None) -> None:
        self._answered_at = time.monotonic()
        if QUERIES.are_running:
            self.hold_if_exiting()
            if self.is_forced or self._seconds_stopping > GRACE_SECONDS:
                QUERIES.interrupt_if_slow()

    def hold_if_exiting(self) -> None:
        """Only for use where no row is half written."""
        if self._is_exiting:
            self._is_main_held.set()
            self._thread.join()

    # On the thread

    def _watch(self) -> None:
        while self._read_signals():
            if self._seconds_stopping < 0:
                continue
            interrupt_main(PING)
            now = time.monotonic()
            forced_at = self._signal_times[2 if self._feeds.is_closing else 1 :]
            is_stuck = now - self._answered_at > _STUCK_SECONDS and QUERIES.are_running
            if forced_at and now - forced_at[0] > FORCED_SECONDS:
                self._exit("the signal came again")
            if is_stuck and self._seconds_stopping > GRACE_SECONDS + _STUCK_SECONDS:
                self._exit("a query did not end")
            time.sleep(TICK_SECONDS)

    def _read_signals(self) -> bool:
        """Wait for some, or for the timeout. False once the crawl is over."""
        if select.select(
            [self._incoming], [], [], min(max(-self._seconds_stopping, 0), _LONGEST_WAIT_SECONDS)
        )[0]:
            numbers = self._incoming.recv(512)
            self._signal_times += [time.monotonic() for number in numbers if number in STOP_SIGNALS]
            with suppress(OSError):
                os.write(self._reactor_wakeups, numbers)
        return not self._is_over

    def _exit(self, cause: str) -> NoReturn:
        try:
            self._watchdog.close()
            if self._hold_main() and not self._feeds.is_closing:
                assert self._crawler.spider
                closing = asyncio.wait_for(self._feeds.close_spider(self._crawler.spider), _UPLOAD_SECONDS)
                with suppress(Exception):  # The feeds are then named as not written.
                    asyncio.new_event_loop().run_until_complete(closing)
            print_and_log(self._crawler.settings, logging.ERROR, self._exit_message(cause))
            counts = below("nary/", self._crawler.stats.get_stats())
            note(**{name: counts.get(name, 0) for name in ("rows", "pages", "lost")})
            end_report(1, f"Stopped at once, since {cause}.")
            sys.stdout.flush()
        finally:
            os._exit(1)

    def _hold_main(self) -> bool:
        """Whether the main thread now leaves the feeds alone for good."""
        self._is_exiting, asked_at = True, time.monotonic()
        interrupt_main(PING)
        if self._is_main_held.wait(3 * TICK_SECONDS):
            return True
        return QUERIES.are_running and self._answered_at < asked_at

    def _exit_message(self, cause: str) -> str:
        lines = [f"Stopped at once, since {cause}."]
        for feed in map(storage_of, self._feeds.slots):
            if feed.is_prompt or feed.has_rows:
                lines.append(f"Any rows so far are in {feed.current_name}.")
            else:
                lines.append(f"{feed.current_name} was not written.")
        lines += [f"{name} is as it was." for name in self._feeds.unchanged()]
        if self._job.lost_file:
            lines.append(f"{self._job.lost_file} was not written.")
        if own_components(self._crawler.settings, "ITEM_PIPELINES"):
            lines.append("The item pipelines may not have been closed.")
        if self._job.store.is_lasting:
            lines.append("Run the same command to go on.")
        return (_SHOW_CURSOR if os.isatty(2) else "") + self._job.interpreter.redact("\n".join(lines))
