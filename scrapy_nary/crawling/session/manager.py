"""Making the site's session fit for each task: logging in, and repeating the requests that it relies on."""

from functools import partial
from itertools import count
from urllib.parse import unquote, urlsplit
from uuid import uuid4

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet.defer import CancelledError

from scrapy_nary.crawling._scrapy_internals import ON_SEND, cookie_jar
from scrapy_nary.crawling.errors import CrawlStopped, SessionRequestError
from scrapy_nary.crawling.job import Job
from scrapy_nary.crawling.middlewares.throttle import delay_retry
from scrapy_nary.crawling.recorder import Recorder, Source
from scrapy_nary.crawling.requests import CAUSE, cause_of
from scrapy_nary.crawling.session.login_queue import LoginQueue
from scrapy_nary.crawling.session.state import SessionState
from scrapy_nary.crawling.shutdown.queries import QUERIES
from scrapy_nary.crawling.stores.base import SENT, TaskResult
from scrapy_nary.flow.errors import LoginError
from scrapy_nary.flow.session.prerequisites import Prerequisite, SessionUse
from scrapy_nary.flow.tasks import Count, Task

_SESSION_KEYS = {"session", "is_positional"}  # In the state of a task that relies on the session.
_REPEAT_KEYS = {"tries", "rewind_to", "is_released"}  # In that of one whose request was sent before.


class SessionManager:
    """A task is admitted, prepared (again after each login), ended and released, in that order."""

    def __init__(self, crawler: Crawler, job: Job, recorder: Recorder) -> None:
        is_open = job.kept_pages and job.kept_pages.cookies and not job.interpreter.has_login_variables
        self.logins = LoginQueue(has_login=job.flow.login is not None and not is_open)
        self._crawler = crawler
        self._interpreter = job.interpreter
        self._requests = job.requests
        self._recorder = recorder
        self._store, self._run_id = job.store, uuid4().hex
        self._state = SessionState()
        self._uses: dict[int, SessionUse] = {}

    # Before a task's request

    async def admit(self, task: Task) -> bool:
        """False if the task must wait for others, which rely on what the site's session holds now."""
        use = self._interpreter.session_use(task)
        self._state.note(use, _link(task))
        # A site that does not go back to a list's first page does so for a new visitor.
        needs_new_session = (
            task.state.get("tries", 0) > 1 and task.state.get("rewind_to") and not use.position
        )
        if self._state.must_wait(use) or (needs_new_session and self._uses):
            return False
        if needs_new_session:
            cookie_jar(self._crawler).clear()
            await self.log_in()
        self._uses[id(task)] = use
        return True

    async def prepare(self, task: Task) -> bool:
        """False if the task now waits for a login. Raises SessionRequestError if its page cannot be had."""
        use = self._uses[id(task)]
        is_misplaced = self._state.is_misplaced(use)
        self._state.begin(id(task), use)
        if is_misplaced:
            raise SessionRequestError("the site's session no longer stands at this page")
        if self._interpreter.is_order(task) and self._store.owner(_sent(task)) not in (None, self._run_id):
            raise SessionRequestError("an earlier run ended before its reply came")
        await self._renew_form(task)
        for path in self._state.lacks(use):
            try:
                if not await self._repeat(path[-1]):
                    self.logins.expired(task, was_delayed=False)
                    return False
            except (SessionRequestError, LoginError) as error:  # The second is from renewing its form.
                cause = f"an earlier request, which the site's session needs, failed: {error}"
                raise SessionRequestError(cause) from error
            self._state.hold(use.host, path)
        return True

    def restrict(self, task: Task, request: Request) -> None:
        """Keep the HTTP cache and Scrapy's retries from a request that needs the session or changes it."""
        use = self._uses[id(task)]
        if "rewind_to" in task.state or not self._state.is_cacheable(use):
            request.meta["dont_cache"] = True
        if use.position or self._interpreter.may_change(task):  # The site may act, and its response be lost.
            request.meta["dont_retry"] = True
        if self._store.is_lasting and self._interpreter.is_order(task):
            request.meta[ON_SEND] = partial(self._store.claim_now, _sent(task), self._run_id)
        if request.method == "POST" and task.state.keys() & _REPEAT_KEYS:
            self._recorder.note(Count("posts_repeated"))

    # After its response

    def queue_if_expired(self, task: Task, response: Response) -> bool:
        """Whether the response asks for a login. The task then waits for one, unless it may be done."""
        if not self._is_expired(task, response):
            return False
        if self._interpreter.is_order(task) and _was_answered(response):
            response.meta[CAUSE] = "the session ended on the way to its reply"
            return False
        self.logins.expired(task, was_delayed="retry_times" in response.meta)
        return True

    def end_if_mixed(self, task: Task, response: Response) -> bool:
        """Whether the response may show what another task put in the session. The task must then run anew."""
        if CAUSE in response.meta:
            return False
        with QUERIES.running():
            address = self._interpreter.session_page(task, response)
        is_cached = "cached" in response.flags
        if not (address and self._state.is_mixed(id(task), address, is_cached=is_cached)):
            return False
        if self._interpreter.may_change(task) and not is_cached:
            response.meta[CAUSE] = "its reply may be that to another request of the same session"
            return False
        self._state.end(id(task), (), is_answered=False)
        return True

    def end(self, task: Task, source: Source, result: TaskResult) -> None:
        children = [
            (self._interpreter.session_use(child), _link(child))
            for child in result.tasks
            if child.state.keys() & _SESSION_KEYS
        ]
        is_answered = isinstance(source, Response) and bool(result.counts["pages"])
        if isinstance(source, Response) and "cached" in source.flags:
            is_answered = all(self._state.is_cacheable(use) for use, _ in children)
        self._state.end(id(task), children, is_answered=is_answered)
        sent = source.request  # type: ignore[union-attr]
        if task.request and not task.request.is_safe and sent:
            by_scrapy = sent.meta.get("retry_times", 0) - task.state.get("tries", 0)
            self._recorder.note(*[Count("posts_repeated")] * by_scrapy)
        if not result.counts["retried"]:
            self._state.has_finished(self._uses[id(task)])

    def release(self, task: Task) -> None:
        del self._uses[id(task)]

    # Requests that are made for the session's sake

    async def log_in(self) -> None:
        """Raises LoginError."""
        self._state.forget()
        with QUERIES.running():
            async for event in self._interpreter.log_in(self._download_for_login):
                self._recorder.note(event)

    async def _renew_form(self, task: Task) -> None:
        """A form that was filled in under another login needs this one's hidden tokens."""
        with QUERIES.running():
            await self._interpreter.renew(task, self._download_for_login)

    async def _repeat(self, prerequisite: Prerequisite) -> bool:
        """Make a request again for what it leaves in the session. False if the site asks for a login."""
        if (task := self._interpreter.prerequisite(prerequisite)) is None:
            raise SessionRequestError("it is no longer known")
        await self._renew_form(task)
        is_post = task.request is not None and not task.request.is_safe
        for tries in count():
            response = await self._download(task, tries, dont_retry=self._interpreter.may_change(task))
            self._recorder.note(Count("session/repeated"), *[Count("posts_repeated")] * is_post)
            if self._is_expired(task, response):
                return False
            with QUERIES.running():
                fault = self._interpreter.fault_of_repeat(task, response)
            if not fault:
                break
            if is_post or response.status != 200 or tries >= self._interpreter.retries:
                raise SessionRequestError(fault)
        return True

    def _is_expired(self, task: Task, response: Response) -> bool:
        with QUERIES.running():
            return self._interpreter.expired(task, response)

    async def _download_for_login(self, task: Task) -> Response:
        try:
            with QUERIES.paused():
                return await self._download(task)
        except SessionRequestError as error:
            raise LoginError(f"the login failed: {error}") from None

    async def _download(self, task: Task, tries: int = 0, *, dont_retry: bool = False) -> Response:
        request = self._requests.make(task)
        request.meta.update(dont_cache=True, dont_retry=dont_retry)
        if tries:
            delay_retry(request, tries)
        try:
            return await self._crawler.engine.download_async(request)
        except (CancelledError, CrawlStopped):
            raise
        except Exception as error:
            cause = cause_of(error, request, self._crawler.settings)
            raise SessionRequestError(self._interpreter.redact(f"{request.url}: {cause}")) from None


def _was_answered(response: Response) -> bool:
    """Whether a POST led to a page of its own, such as a receipt, and only that page led to the login.

    A step on the way to the login has the login's address, or names the POST's as the place to return to.
    """
    urls = [*response.meta.get("redirect_urls", ()), response.url]
    hops = zip(urls[1:], response.meta.get("redirect_reasons", ()), strict=False)
    first = urlsplit(next((url for url, reason in hops if reason not in (307, 308)), response.url))
    is_login = first.path.rstrip("/") == urlsplit(response.url).path.rstrip("/")
    return not (is_login or urlsplit(urls[0]).path in unquote(first.query))


def _sent(task: Task) -> str:
    return f"{SENT}{task.id}/{task.state.get('tries', 0)}"


def _link(task: Task) -> str | None:
    return task.request.url if task.request and "tries" not in task.state else None
