"""Ending a crawl within seconds of Ctrl-C, SIGTERM or ``CLOSESPIDER_*``, whatever it is waiting for."""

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
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from types import FrameType
from typing import Any, NoReturn

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import call_later, create_looping_call

from scrapy_nary.crawling.downloading import CancellingDownloader
from scrapy_nary.crawling.emitting import is_closing
from scrapy_nary.crawling.feeds.exporting import FlowFeeds
from scrapy_nary.crawling.feeds.files import is_written_at_the_end, name_of
from scrapy_nary.crawling.job import Job
from scrapy_nary.crawling.pacing import Pacing
from scrapy_nary.crawling.pipeline import WrapperPipeline
from scrapy_nary.crawling.status import owns_process, print_and_log
from scrapy_nary.crawling.watchdog import FORCED_SECONDS, PING, STOP_SIGNALS, watchdog
from scrapy_nary.errors import NaryError
from scrapy_nary.flow import expressions

_TICK_SECONDS = 0.1
_GRACE_SECONDS = 2  # For the downloads and the query that are under way.
_STUCK_SECONDS = 1
_UPLOAD_SECONDS = 5
_QUERY_MODULES = (expressions.__name__, "parsel.xpathfuncs")
_SHOW_CURSOR = "\n\x1b[?25h"  # The progress bar hides it.


class QueryInterrupted(NaryError):
    """The crawl is stopping, and a query has not ended. Its page stays unfinished."""


class Stopping:
    """Scrapy's own stop waits for every request. This sends no more, and soon cancels those under way."""

    def __init__(self, crawler: Crawler, job: Job, feeds: FlowFeeds) -> None:
        self._crawler = crawler
        self._halted_at: float | None = None
        self._signals = _SignalWatch(crawler, job, feeds)
        self._cleanup = ExitStack()
        ticks = create_looping_call(self._tick)
        ticks.start(_TICK_SECONDS, now=False)
        self._cleanup.callback(ticks.stop)
        if owns_process():  # Scrapy sets its signal handlers only when the reactor starts.
            self._cleanup.callback(call_later(0, self._signals.start, self._cleanup).cancel)

    def close(self) -> None:
        self._cleanup.close()

    def _tick(self) -> None:
        self._signals.hold_if_exiting()
        if not (pacing := self._crawler.get_downloader_middleware(Pacing)):
            return
        if not pacing.is_halted and is_closing(self._crawler):
            pacing.halt()
        if pacing.is_halted:
            self._halted_at = self._halted_at or time.monotonic()
            is_late = self._signals.is_forced or time.monotonic() - self._halted_at > _GRACE_SECONDS
            if is_late and isinstance(downloader := self._crawler.engine.downloader, CancellingDownloader):
                downloader.cancel_all()


class _SignalWatch:
    """A thread that hears of signals even while the main thread is in C, where no handler can run.

    During a stop it pings the main thread, whose handler breaks off a slow query. If there is no answer,
    or a second signal has not ended the crawl, the thread closes the feeds itself and exits.
    """

    def __init__(self, crawler: Crawler, job: Job, feeds: FlowFeeds) -> None:
        self._crawler = crawler
        self._job = job
        self._feeds = feeds
        self._signal_times: list[float] = []
        self._timeout_at = float("inf")
        self._answered_at = 0.0
        self._has_told_scrapy = self._are_feeds_closing = self._is_exiting = self._is_over = False
        self._is_main_held = threading.Event()
        self._watchdog = ExitStack()
        crawler.signals.connect(self._spider_closed, signals.spider_closed)

    @property
    def is_forced(self) -> bool:
        return len(self._signal_times) > 1

    @property
    def _seconds_stopping(self) -> float:
        """Below 0 until the crawl is to stop."""
        return time.monotonic() - min([self._timeout_at, *self._signal_times[:1]])

    # On the main thread

    def start(self, cleanup: ExitStack) -> None:
        self._handlers: dict[int, Any] = {it: signal.getsignal(it) for it in (*STOP_SIGNALS, PING)}
        self._wakeups, self._incoming = map(cleanup.enter_context, socket.socketpair())
        self._wakeups.setblocking(False)
        if timeout := self._crawler.settings.getfloat("CLOSESPIDER_TIMEOUT"):
            self._timeout_at = time.monotonic() + timeout
        if "saxonche" in sys.modules and os.name == "posix":
            last_words = self._last_words("an XQuery did not end")
            self._watchdog.enter_context(watchdog(self._incoming, timeout, last_words))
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
        """If Scrapy is told to stop while it is stopping, it drops the feeds."""
        if not (self._has_told_scrapy or is_closing(self._crawler)):
            self._has_told_scrapy = True
            self._handlers[number](number, frame)
            self._set_handlers()

    def _pinged(self, number: int, frame: FrameType | None) -> None:
        self._answered_at = time.monotonic()
        if _is_query(frame):
            self.hold_if_exiting()
            if self.is_forced or self._seconds_stopping > _GRACE_SECONDS:
                raise QueryInterrupted("a slow query was broken off")

    def hold_if_exiting(self) -> None:
        """Only for use where no row is half written."""
        if self._is_exiting:
            self._is_main_held.set()
            self._thread.join()

    def _spider_closed(self) -> None:
        self._are_feeds_closing = True

    # On the thread

    def _watch(self) -> None:
        while self._hear_signals():
            if self._seconds_stopping < 0:
                continue
            interrupt_main(PING)
            now = time.monotonic()
            forced_at = self._signal_times[2 if self._are_feeds_closing else 1 :]
            is_stuck = now - self._answered_at > _STUCK_SECONDS and _is_query(_main_frame())
            if forced_at and now - forced_at[0] > FORCED_SECONDS:
                self._exit("the signal came again")
            if is_stuck and self._seconds_stopping > _GRACE_SECONDS + _STUCK_SECONDS:
                self._exit("a query did not end")
            time.sleep(_TICK_SECONDS)

    def _hear_signals(self) -> bool:
        """Wait for some, or for the timeout. False once the crawl is over."""
        if select.select([self._incoming], [], [], min(max(-self._seconds_stopping, 0), 3600))[0]:
            numbers = self._incoming.recv(512)
            self._signal_times += [time.monotonic() for number in numbers if number in STOP_SIGNALS]
            with suppress(OSError):
                os.write(self._reactor_wakeups, numbers)
        return not self._is_over

    def _exit(self, cause: str) -> NoReturn:
        try:
            self._watchdog.close()
            if self._hold_main() and not self._are_feeds_closing:
                self._feeds.keeps_old_files = True
                assert self._crawler.spider
                closing = asyncio.wait_for(self._feeds.close_spider(self._crawler.spider), _UPLOAD_SECONDS)
                with suppress(Exception):  # The feeds are then named as not written.
                    asyncio.new_event_loop().run_until_complete(closing)
            print_and_log(self._crawler.settings, logging.ERROR, self._last_words(cause))
            sys.stdout.flush()
        finally:
            os._exit(1)

    def _hold_main(self) -> bool:
        """Whether the main thread now leaves the feeds alone for good."""
        self._is_exiting, asked_at = True, time.monotonic()
        interrupt_main(PING)
        if self._is_main_held.wait(3 * _TICK_SECONDS):
            return True
        return _is_query(_main_frame()) and self._answered_at < asked_at

    def _last_words(self, cause: str) -> str:
        lines = [f"Stopped at once, since {cause}.", *self._fate_of_feeds()]
        if self._job.lost_file:
            lines.append(f"{self._job.lost_file} was not written.")
        if self._crawler.settings.getdict("ITEM_PIPELINES").keys() - {WrapperPipeline}:
            lines.append("The item pipelines may not have been closed.")
        if self._job.store.is_lasting:
            lines.append("Run the same command to go on.")
        return (_SHOW_CURSOR if os.isatty(2) else "") + self._job.interpreter.redact("\n".join(lines))

    def _fate_of_feeds(self) -> Iterator[str]:
        written = self._feeds.written() if self._feeds.is_closed else None
        for slot in self._feeds.slots:
            if written is not None and name_of(slot) in written:
                yield f"{name_of(slot)} has the rows so far."
            elif is_written_at_the_end(slot):
                yield f"{name_of(slot)} was not written."
            else:
                yield f"Any rows so far are in {name_of(slot)}."


def _main_frame() -> FrameType | None:
    return sys._current_frames().get(threading.main_thread().ident or 0)


def _is_query(frame: FrameType | None) -> bool:
    """Code that evaluates a flow's expressions writes nothing, so it can be left at any point."""
    return frame is not None and frame.f_globals.get("__name__", "").startswith(_QUERY_MODULES)
