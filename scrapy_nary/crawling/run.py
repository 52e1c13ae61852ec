"""The loop of a flow's crawl: take tasks from the store, download, interpret, record."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.asyncio import create_looping_call
from twisted.internet.defer import CancelledError
from twisted.python.failure import Failure

from scrapy_nary.crawling.downloading import CAUSE, DOUBTS, TASK, cause_of
from scrapy_nary.crawling.emitting import call_errback, expect_no_output, is_idle
from scrapy_nary.crawling.expectations import Expectations
from scrapy_nary.crawling.feeds.exporting import FlowFeeds
from scrapy_nary.crawling.job import Job
from scrapy_nary.crawling.pacing import Halted, Pacing, delay_retry
from scrapy_nary.crawling.recording import Recorder, Source
from scrapy_nary.crawling.session import Session
from scrapy_nary.crawling.session_state import SessionState
from scrapy_nary.crawling.status import fail_command
from scrapy_nary.crawling.stores.base import Outcome
from scrapy_nary.crawling.waiting import Bell
from scrapy_nary.errors import NaryError
from scrapy_nary.flow.errors import LoginError
from scrapy_nary.flow.session.prerequisites import Prerequisite, SessionUse
from scrapy_nary.flow.tasks import Count, Event, Lost, Task

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_MOST_IDLE_TICKS = 20
_MOST_IN_PIPELINES = 100
_SESSION_KEYS = {"session", "is_positional"}


class Run:
    """Only a few tasks are out of the store at a time. Each ends in `_settle`, or stays unfinished."""

    def __init__(self, crawler: Crawler, job: Job, feeds: FlowFeeds) -> None:
        self.recorder = Recorder(crawler, job, feeds)
        self.error: NaryError | None = None
        self._crawler = crawler
        self._job = job
        self._feeds = feeds
        self._session = Session(has_login=job.flow.login is not None)
        self._state = SessionState()
        self._uses: dict[int, SessionUse] = {}
        self._expectations = Expectations(job.flow, job.store)
        self._stop_reason: str | None = None
        self._unanswered: dict[int, Task] = {}
        self._idle_ticks = 0
        self._unsettled = 0
        self._news = Bell()
        self._heartbeat = create_looping_call(self._tick)
        self._most_requests = crawler.settings.getint("CONCURRENT_REQUESTS") or 100
        expect_no_output(crawler)
        crawler.signals.connect(self._idle, signals.spider_idle)
        crawler.signals.connect(self._closed, signals.spider_closed)

    async def crawl(self) -> None:
        self._heartbeat.start(_TICK_SECONDS)
        try:
            with self._stopping_on_error():
                self._feeds.write_kept_rows()
                while not self._stop_reason and (self._unsettled or self._job.store.has_tasks()):
                    await self._send_more()
                    await self._news.wait(_TICK_SECONDS)
                if not (self._stop_reason or self._job.retry_file):
                    self.recorder.note(*self._expectations.finish(self._job.store.counts()))
        except BaseException:  # Ctrl-C cancels this. A second one would skip the summary.
            fail_command()
            self._stop("shutdown")
            raise

    async def _send_more(self) -> None:
        if self._crawler.engine.needs_backout():  # It is busy, or closing.
            return
        if not self._session.is_open and not self._unanswered:
            await self._renew_session()
        room = min(
            self._most_requests - len(self._unanswered),
            self._most_requests + (0 if self._job.limit else _MOST_IN_PIPELINES) - self._unsettled,
        )
        if room > 0 and self._session.is_open and not self._stop_reason:
            tasks = deque(self._job.store.take(room))
            while tasks and await self._start(tasks[0]):
                tasks.popleft()
            for task in tasks:
                self._job.store.give_back(task)

    async def _start(self, task: Task) -> bool:
        """False if the task must wait for others, which rely on what the site's session holds now."""
        use = self._job.interpreter.session_use(task)
        self._state.note(use, _link(task))
        # A site that does not go back to a list's first page does so for a new visitor.
        needs_new_session = (
            task.state.get("tries", 0) > 1 and task.state.get("rewind_to") and not use.position
        )
        if self._state.must_wait(use) or (needs_new_session and self._unsettled):
            return False
        if needs_new_session:
            if cookies := self._crawler.get_downloader_middleware(CookiesMiddleware):
                cookies.jars[None].clear()
            await self._log_in()
        self._uses[id(task)] = use
        self._unsettled += 1
        await self._prepare_and_send(task)
        return True

    async def _prepare_and_send(self, task: Task) -> None:
        use = self._uses[id(task)]
        is_misplaced = self._state.is_misplaced(use)
        self._state.begin(id(task), use)
        if is_misplaced:
            self._send(task, "the site's session no longer stands at this page")
            return
        await self._renew_form(task)
        for path in self._state.lacks(use):
            try:
                if not await self._repeat(path[-1]):
                    self._session.expired(task, was_delayed=False)
                    return
            except LoginError as error:
                self._send(task, f"an earlier request, which the site's session needs, failed: {error}")
                return
            self._state.hold(use.host, path)
        self._send(task)

    async def _repeat(self, prerequisite: Prerequisite) -> bool:
        """Make a request again for what it leaves in the session. False if the site asks for a login."""
        interpreter = self._job.interpreter
        if (task := interpreter.prerequisite(prerequisite)) is None:
            raise LoginError("it is no longer known")
        await self._renew_form(task)
        for tries in count():
            response = await self._download(task, tries)
            self.recorder.note(Count("session/repeated"))
            if interpreter.expired(task, response):
                return False
            if not (fault := interpreter.fault_of_repeat(task, response)):
                break
            if response.status != 200 or tries >= interpreter.retries:
                raise LoginError(fault)
        return True

    def _send(self, task: Task, failure: str | None = None) -> None:
        self._unanswered[id(task)] = task
        if task.request and not failure:
            try:
                request = self._job.requests.make(task, callback=self._replied, errback=self._failed)
            except ValueError as error:
                failure = f"no request can be made: {error}"
            else:
                use = self._uses[id(task)]
                if tries := task.state.get("tries"):
                    delay_retry(request, tries)
                if tries or "rewind_to" in task.state or not self._state.is_cacheable(use):
                    request.meta["dont_cache"] = True
                if use.position:  # The site may have moved on, even if its reply was lost.
                    request.meta["dont_retry"] = True
                self._crawler.engine.crawl(request)
                return
        self._answer_for(task, failure)

    def _answer_for(self, task: Task, failure: str | None) -> None:
        unsent = Request("data:,", errback=self._failed, meta={TASK: task})
        call_errback(self._crawler, unsent, IgnoreRequest(failure))

    # Logging in

    async def _renew_session(self) -> None:
        """No reply is on its way, so none can put an old cookie in the place of the new one."""
        for task in self._session.give_up():
            self._send(task, "the page asks for a login even after a new one")
        if self._session.needs_login:
            await self._log_in()
            for task in self._session.logged_in():
                await self._prepare_and_send(task)

    async def _log_in(self) -> None:
        self._state.forget()
        async for event in self._job.interpreter.log_in(self._download_for_login):
            self.recorder.note(event)

    async def _renew_form(self, task: Task) -> None:
        """A form that was filled in under another login needs this one's hidden tokens."""
        await self._job.interpreter.renew(task, self._download_for_login)

    async def _download_for_login(self, task: Task) -> Response:
        try:
            return await self._download(task)
        except LoginError as error:
            raise LoginError(f"the login failed: {error}") from None

    async def _download(self, task: Task, tries: int = 0) -> Response:
        """A request that is made for the session's sake, so the cache must not answer it."""
        request = self._job.requests.make(task)
        request.meta["dont_cache"] = True
        if tries:
            delay_retry(request, tries)
        try:
            return await self._crawler.engine.download_async(request)
        except (CancelledError, Halted):
            raise
        except Exception as error:
            cause = cause_of(error, request, self._crawler.settings)
            raise LoginError(self._job.interpreter.redact(f"{request.url}: {cause}")) from None

    # Replies

    async def _replied(self, response: Response) -> None:
        await self._settle(response.meta[TASK], response)

    async def _failed(self, failure: Failure) -> None:
        task = failure.request.meta[TASK]  # type: ignore[attr-defined]
        await self._settle(task, failure.value.response if isinstance(failure.value, HttpError) else failure)

    async def _settle(self, task: Task, source: Source) -> None:
        if self._unanswered.pop(id(task), None) is None:
            return
        self._news.ring()
        with self._stopping_on_error():
            if isinstance(source, Failure) and isinstance(source.value, NaryError):
                raise source.value
            if self.error or (isinstance(source, Failure) and isinstance(source.value, Halted)):
                return
            if isinstance(source, Response) and self._job.interpreter.expired(task, source):
                self._session.expired(task, was_delayed="retry_times" in source.meta)
                return
            address = isinstance(source, Response) and self._job.interpreter.session_page(task, source)
            if address and self._state.is_mixed(id(task), address):
                self._job.store.give_back(task)
                self._state.end(id(task), (), is_answered=False)
            else:
                await self._record(task, source)
        del self._uses[id(task)]
        self._unsettled -= 1
        self._news.ring()

    async def _record(self, task: Task, source: Source) -> None:
        outcome, interpreter = Outcome(), self._job.interpreter
        rows = self.recorder.collect(self._events(task, source), outcome)
        if self._expectations.is_nothing(rows, outcome.counts):
            rows = []
        if rows:
            outcome.counts["rows/found"] = len(rows)
            self.recorder.collect(() if self._job.retry_file else self._expectations.see(task, rows), outcome)
        await self.recorder.record(task, source, rows, outcome)
        children = [
            (interpreter.session_use(it), _link(it))
            for it in outcome.tasks
            if it.state.keys() & _SESSION_KEYS
        ]
        is_answered = isinstance(source, Response) and bool(outcome.counts["pages"])
        if isinstance(source, Response) and "cached" in source.flags:
            is_answered = all(self._state.is_cacheable(use) for use, _ in children)
        self._state.end(id(task), children, is_answered=is_answered)
        if not outcome.counts["retried"]:
            self._state.has_finished(self._uses[id(task)])
        if self.recorder.is_at_limit:
            self._stop("limit")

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
            logger.exception("A fault in scrapy-nary", extra={"spider": self._crawler.spider})
            return list(interpreter.fail(task, interpreter.redact(f"a fault in scrapy-nary: {error!r}")))
        if source.status < 400 and not any(_is_unread(task, event) for event in events):
            events.append(Count("pages"))
        return [*events, *source.meta.get(DOUBTS, ())]

    # Stopping

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            with self._job.store.guard():
                yield
        except CancelledError:
            raise
        except Halted:
            self._stop("shutdown")
        except NaryError as error:
            self.error = self.error or error
            self._stop("login_failed" if isinstance(error, LoginError) else "error")
        except Exception as error:
            logger.exception("A fault in scrapy-nary", extra={"spider": self._crawler.spider})
            self.error = self.error or NaryError(f"a fault in scrapy-nary: {error!r}")
            self._stop("error")

    def _stop(self, reason: str) -> None:
        if not self._stop_reason:
            self._stop_reason = reason
            if pacing := self._crawler.get_downloader_middleware(Pacing):
                pacing.halt()
            self._news.ring()

    def _tick(self) -> None:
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

    def _closed(self) -> None:
        if self._heartbeat.running:
            self._heartbeat.stop()


def _is_unread(task: Task, event: Event) -> bool:
    """Whether the event says that the task's page is lost, or is to be asked for again."""
    if isinstance(event, Lost):
        return event.task is not None and event.task.id == task.id
    return isinstance(event, Count) and event.name == "retried"


def _link(task: Task) -> str | None:
    return task.request.url if task.request and "tries" not in task.state else None
