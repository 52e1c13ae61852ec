"""The loop of a flow's crawl: take tasks from the store, download, interpret, record."""

import logging
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.asyncio import create_looping_call
from twisted.internet.defer import CancelledError
from twisted.python.failure import Failure

from scrapy_nary.crawling._scrapy_internals import (
    call_errback,
    cancel_downloads,
    expect_no_output,
    is_idle,
)
from scrapy_nary.crawling.errors import CrawlStopped, SessionRequestError
from scrapy_nary.crawling.exit_status import fail_command
from scrapy_nary.crawling.feeds.extension import FlowFeedExporter
from scrapy_nary.crawling.job import Job
from scrapy_nary.crawling.middlewares.throttle import delay_retry, halt
from scrapy_nary.crawling.notifier import Notifier
from scrapy_nary.crawling.recorder import Recorder, Source
from scrapy_nary.crawling.requests import CAUSE, DOUBTS, TASK, cause_of
from scrapy_nary.crawling.session.manager import SessionManager
from scrapy_nary.crawling.shutdown.queries import QUERIES
from scrapy_nary.crawling.shutdown.signals import GRACE_SECONDS, TICK_SECONDS, SignalWatcher, is_closing
from scrapy_nary.errors import NaryError
from scrapy_nary.flow.errors import LoginError
from scrapy_nary.flow.tasks import Count, Event, Lost, OutputRow, Task

logger = logging.getLogger(__name__)

_MOST_IDLE_TICKS = 20  # An engine that is idle for so long has dropped the requests that we wait for.
_MOST_IN_PIPELINES = 100
_MOST_BYTES_IN_PIPELINES = 5_000_000
_MOST_REQUESTS = 100  # Where CONCURRENT_REQUESTS sets no limit.


class Runner:
    """Only a few tasks are out of the store at a time. Each ends in `_settle`, or stays unfinished."""

    def __init__(self, crawler: Crawler, job: Job, feeds: FlowFeedExporter, cleanup: ExitStack) -> None:
        self.recorder = Recorder(crawler, job, feeds)
        self.error: NaryError | None = None
        self._crawler = crawler
        self._job = job
        self._feeds = feeds
        self._session = SessionManager(crawler, job, self.recorder)
        self._stop_reason: str | None = None
        self._unanswered: dict[int, Task] = {}
        self._idle_ticks = 0
        self._unsettled = self._unsettled_bytes = 0
        self._progress = Notifier()
        self._halted_at: float | None = None
        self._signals = SignalWatcher(crawler, job, feeds, cleanup)
        heartbeat = create_looping_call(self._tick)
        heartbeat.start(TICK_SECONDS, now=False)
        cleanup.callback(heartbeat.stop)
        self._most_requests = crawler.settings.getint("CONCURRENT_REQUESTS") or _MOST_REQUESTS
        expect_no_output(crawler, self._failed)
        crawler.signals.connect(self._idle, signals.spider_idle)

    async def crawl(self) -> None:
        try:
            with self._stopping_on_error():
                await self._feeds.write_kept_rows()
                while not self._stop_reason and (self._unsettled or self._job.store.has_tasks()):
                    await self._send_more()
                    await self._progress.wait(TICK_SECONDS)
                if not self._stop_reason:
                    self.recorder.check_whole_output()
        except BaseException:  # Ctrl-C cancels this. A second one would skip the summary.
            fail_command()
            self._stop("shutdown")
            raise

    async def _send_more(self) -> None:
        if self._crawler.engine.needs_backout() or self._unsettled_bytes > _MOST_BYTES_IN_PIPELINES:
            return
        if not self._session.logins.is_open and not self._unanswered:
            await self._renew_session()
        room = min(
            self._most_requests - len(self._unanswered),
            self._most_requests + (0 if self._job.limit else _MOST_IN_PIPELINES) - self._unsettled,
        )
        if room > 0 and self._session.logins.is_open and not self._stop_reason:
            tasks = deque(self._job.store.take(room))
            while tasks and await self._session.admit(tasks[0]):
                self._unsettled += 1
                await self._prepare_and_send(tasks.popleft())
            for task in tasks:
                self._job.store.give_back(task)

    async def _renew_session(self) -> None:
        """No response is on its way, so none can put an old cookie in the place of the new one."""
        logins = self._session.logins
        for task in logins.give_up():
            self._send(task, "the page asks for a login even after a new one")
        if logins.needs_login:
            await self._session.log_in()
            for task in logins.logged_in():
                await self._prepare_and_send(task)

    async def _prepare_and_send(self, task: Task) -> None:
        try:
            if await self._session.prepare(task):
                self._send(task)
        except SessionRequestError as error:
            self._send(task, str(error))

    def _send(self, task: Task, failure: str | None = None) -> None:
        self._unanswered[id(task)] = task
        if task.request and not failure:
            try:
                request = self._job.requests.make(task, callback=self._received, errback=self._failed)
            except ValueError as error:
                failure = f"no request can be made: {error}"
            else:
                if tries := task.state.get("tries"):
                    delay_retry(request, tries)
                    request.meta["dont_cache"] = True
                self._session.restrict(task, request)
                if reply := self._job.kept_pages and self._job.kept_pages.reply_to(request):
                    call_errback(self._crawler, request, reply)
                else:
                    self._crawler.engine.crawl(request)
                return
        self._answer_for(task, failure)

    def _answer_for(self, task: Task, failure: str | None) -> None:
        unsent = Request("data:,", errback=self._failed, meta={TASK: task})
        call_errback(self._crawler, unsent, IgnoreRequest(failure))

    # Responses

    async def _received(self, response: Response) -> None:
        await self._settle(response.meta[TASK], response)

    async def _failed(self, failure: Failure) -> None:
        task = failure.request.meta[TASK]  # type: ignore[attr-defined]
        await self._settle(task, failure.value.response if isinstance(failure.value, HttpError) else failure)

    async def _settle(self, task: Task, source: Source) -> None:
        if self._unanswered.pop(id(task), None) is None:
            return
        self._progress.notify()
        with self._stopping_on_error():
            if isinstance(source, Failure) and isinstance(source.value, NaryError):
                raise source.value
            if self.error or (isinstance(source, Failure) and isinstance(source.value, CrawlStopped)):
                return
            if isinstance(source, Response) and self._session.queue_if_expired(task, source):
                return
            self._keep(source)
            if isinstance(source, Response) and self._session.end_if_mixed(task, source):
                self._job.store.give_back(task)
            else:
                await self._record(task, source)
        self._session.release(task)
        self._unsettled -= 1
        self._progress.notify()

    def _keep(self, source: Source) -> None:
        if kept := self._job.kept_pages:
            request: Request = source.request  # type: ignore[union-attr,assignment]
            if isinstance(source, Response):
                kept.add(request, source)
            elif not self._halted_at:  # A download that the stop has cancelled is no answer of the site's.
                kept.add(request, cause_of(source.value, request, self._crawler.settings))

    async def _record(self, task: Task, source: Source) -> None:
        with QUERIES.running():
            events = self._events(task, source)
        self._unsettled_bytes += (size := len(source.body) if isinstance(source, Response) else 0)
        self._session.end(task, source, await self.recorder.record(task, source, events))
        self._unsettled_bytes -= size
        if reason := "limit" if self.recorder.is_at_limit else self.recorder.close_reason:
            self._stop(reason)

    def _events(self, task: Task, source: Source) -> list[Event]:
        interpreter = self._job.interpreter
        if not task.request:
            return list(interpreter.run(task))
        if isinstance(source, Failure):
            cause = cause_of(source.value, source.request, self._crawler.settings)  # type: ignore[attr-defined]
            return list(interpreter.fail(task, interpreter.redact(cause)))
        if CAUSE in source.meta:
            return list(interpreter.fail(task, interpreter.redact(source.meta[CAUSE])))
        try:
            with self._job.store.guard():
                events = list(interpreter.run(task, source))
        except NaryError:
            raise
        except Exception as error:  # One page must not stop the crawl, and every resume after it.
            return list(interpreter.fail(task, interpreter.redact(self._log_fault(error))))
        if source.status < 400 and not any(_is_unread(task, event) for event in events):
            events.append(Count("pages"))
        rows = self.recorder.counts["rows"] + sum(isinstance(it, OutputRow | Task) for it in events)
        has_enough = self._job.limit and rows >= self._job.limit  # Of a list that has no end.
        doubts = source.meta.get(DOUBTS, ())
        return [*events, *(it for it in doubts if not (has_enough and it.cause == "render/endless"))]

    # Stopping

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            with self._job.store.guard():
                yield
        except CancelledError:
            raise
        except CrawlStopped:
            self._stop("shutdown")
        except NaryError as error:
            self.error = self.error or error
            self._stop("login_failed" if isinstance(error, LoginError) else "error")
        except Exception as error:
            fault = NaryError(self._log_fault(error))
            self.error = self.error or fault
            self._stop("error")

    def _log_fault(self, error: Exception) -> str:
        logger.exception("A fault in scrapy-nary", extra={"spider": self._crawler.spider})
        return f"a fault in scrapy-nary: {error!r}"

    def _stop(self, reason: str) -> None:
        if not self._stop_reason:
            self._stop_reason = reason
            halt(self._crawler)
            self._progress.notify()

    def _tick(self) -> None:
        self._signals.hold_if_exiting()
        # Scrapy's own stop waits for every request. This sends no more, and soon cancels those under way.
        if self._stop_reason or is_closing(self._crawler):
            halt(self._crawler)
            self._halted_at = self._halted_at or time.monotonic()
            if self._signals.is_forced or time.monotonic() - self._halted_at > GRACE_SECONDS:
                cancel_downloads(self._crawler)
        if not self.error:
            with self._stopping_on_error():
                self._job.store.keep_alive()
        # A project's own component can drop a request and tell no one. The crawl must not wait for it.
        self._idle_ticks = self._idle_ticks + 1 if self._unanswered and is_idle(self._crawler) else 0
        if self._idle_ticks == _MOST_IDLE_TICKS:
            for task in list(self._unanswered.values()):
                self._answer_for(task, "a middleware or an extension dropped the request")

    def _idle(self) -> None:
        if self._stop_reason:
            raise CloseSpider(self._stop_reason)


def _is_unread(task: Task, event: Event) -> bool:
    """Whether the event says that the task's page is lost, or is to be asked for again."""
    if isinstance(event, Lost):
        return event.task is not None and event.task.id == task.id
    return isinstance(event, Count) and event.name == "retried"
