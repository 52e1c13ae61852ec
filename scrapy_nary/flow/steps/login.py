"""`<login>`: a short crawl of its own, one request at a time, whose variables are secrets."""

import re
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from itertools import count
from typing import Any
from uuid import uuid4

from scrapy.http import Response

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import on_same_page
from scrapy_nary.flow.dispatcher import Dispatcher, status_text
from scrapy_nary.flow.errors import LoginError, StepError, shown
from scrapy_nary.flow.expressions.query import Query
from scrapy_nary.flow.expressions.variables import as_text, field_of
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.session.form_tokens import hidden_fields
from scrapy_nary.flow.session.login_page import is_login_page
from scrapy_nary.flow.task_run import CrawlContext, TaskRun
from scrapy_nary.flow.tasks import Count, Event, Lost, Pairs, Task, encode, request_from_data
from scrapy_nary.flow.web.requests import with_parameter
from scrapy_nary.flow.web.response import FetchedPage, PageInfo
from scrapy_nary.flow.web.secrets import each_text
from scrapy_nary.flow.wrong_pages.structure import structure_of

Download = Callable[[Task], Awaitable[Response]]

_PASSWORD_FIELD = re.compile(r"(?:pass(?:word|wd)?|pwd)\W?$", re.IGNORECASE)
_MOST_FORM_PAGES = 1000  # Whose tokens are remembered. Far fewer are in use at a time.


class LoginRunner:
    """`wanted` are the uses of login variables in the flow, such as ``login.token``."""

    def __init__(self, crawl: CrawlContext, step: nodes.Login, wanted: frozenset[str]) -> None:
        self._crawl, self._step, self._wanted = crawl, step, wanted
        self._addresses = {below.address for below in step.walk()}
        self._fresh: set[str] = set()

    def withholds(self, task: Task, header: nodes.NameValue) -> bool:
        """A request of the login itself does not carry a token from an earlier login, or an empty one."""
        names = {str(reference) for reference in header.references if reference.name == "login"}
        return task.step in self._addresses and not names <= self._fresh

    def assign(self, name: str, value: Any) -> None:
        secrets = self._crawl.constants.secrets
        value = each_text(value, secrets.reveal)
        if value is not None:
            secrets.hide(as_text(value))
        for use in self._wanted:
            head, _, field = use.removeprefix("login.").partition(".")
            if head == name and (found := field_of(value, field) if field else value) is not None:
                secrets.set(use, as_text(found), changes=True)
                self._fresh.add(use)

    async def log_in(self, download: Download) -> AsyncIterator[Event]:
        """A login that ends on an odd page, such as a captcha, is tried again until that page comes twice."""
        seen: set[frozenset[int]] = set()
        for tries in count():
            events: list[Event] = []
            pages, cause = await self._try(download, events)
            for event in events:
                yield event
            if cause is None:
                yield Count("login/done")
                return
            odd = _odd_response(pages)
            if odd is None or odd in seen or tries >= self._crawl.retries:
                message = f"{self._step.place}: the login failed: {cause}"
                raise LoginError(self._crawl.constants.secrets.redact(message))
            # Until a password has been sent, there is no harm in trying again.
            seen.update([odd] if any(page.request.method != "GET" for page in pages) or tries else [])

    async def _try(self, download: Download, events: list[Event]) -> tuple[list[FetchedPage], str | None]:
        """The responses, and why the login failed, if it did."""
        self._fresh.clear()
        pending, faults = [Task("login", self._step.address)], []
        pages: list[FetchedPage] = []
        while pending:
            run = _LoginTaskRun(self, self._crawl, pending.pop())
            dispatcher = Dispatcher(run)
            if run.task.request is None:
                dispatcher.without_response()
            else:
                self._hide_passwords(run.task.request.fields)
                pages.append(dispatcher.page_of(await download(run.task)))
                dispatcher.with_response(pages[-1])
            pending += reversed([event for event in run.events if isinstance(event, Task)])
            for event in run.events:
                if isinstance(event, Lost):
                    faults.append(event)
                elif not isinstance(event, Task):
                    events.append(event)
        return pages, self._failure(pages[-1] if pages else None, faults)

    def _hide_passwords(self, fields: Pairs) -> None:
        """Also one that is written out in the flow, or whose param is not marked as a secret."""
        secrets = self._crawl.constants.secrets
        secrets.hide(*(secrets.reveal(value) for name, value in fields if _PASSWORD_FIELD.search(name)))

    def _failure(self, last: FetchedPage | None, faults: list[Lost]) -> str | None:
        """A form that is missing is no failure where `success` holds: the session was still good."""
        success = self._step.success
        try:
            succeeded = bool(last and success and self._holds(success, last) and last.response.status < 400)
        except StepError as error:
            return str(error)
        if faults and not succeeded:
            return f"{faults[0].cause} ({faults[0].url})"
        if last is None:
            return "it made no request"
        if success and not succeeded:
            return (
                f"{shown(success.source)} is not true on {last.url} ({status_text(last.response.status)}); "
                "check the user name and password, and then success="
            )
        unset = self._wanted - self._fresh if not faults else ()
        return f"nothing on {last.url} gave a value for ${{{min(unset)}}}" if unset else None

    def _holds(self, query: Query, page: PageInfo) -> bool:
        return Scope(self._crawl.constants, {}, page).holds(query)

    def is_expired(self, page: FetchedPage, task: Task) -> bool:
        """`expired` says nothing of a response that is in the other language, or that cannot be read."""
        if page.status == 401:
            return True
        if self._step.expired is None:  # A step that fills in a form may be meant for this one.
            below = on_same_page(self._crawl.steps[task.step].children)
            is_login = is_login_page(page.response, page.request.url)
            return is_login and not any(isinstance(it, nodes.Form) for it in below)
        try:
            return self._holds(self._step.expired, page)
        except StepError:
            return False


def _odd_response(pages: list[FetchedPage]) -> frozenset[int] | None:
    """The structure of the last response, unless that is how a site refuses a login."""
    if not pages or pages[-1].response.status != 200:
        return None
    try:
        first, structure = structure_of(pages[0]), structure_of(pages[-1])
    except StepError:
        return frozenset()
    is_api = structure.kind == "JSON" and len(pages) == 1 and pages[0].request.method != "GET"
    is_form_again = len(pages) > 1 and first.parts <= structure.parts
    return None if structure.has_password or is_form_again or is_api else structure.parts


class FormTokens:
    """Reads again the hidden tokens of forms that were filled in in another session."""

    def __init__(self, crawl: CrawlContext, login: LoginRunner | None) -> None:
        self._crawl, self._login = crawl, login
        self._tokens: dict[str, dict[str, str]] = {}

    def begin_session(self) -> None:
        self._tokens.clear()
        self._crawl.login = uuid4().hex

    async def renew(self, task: Task, download: Download) -> None:
        """Where the page cannot be had, the form goes as it is, and its own response says what is wrong."""
        if (key := self._page_with_tokens(task)) is None or key in self._tokens:
            return
        again = replace(task, request=request_from_data(task.state["tokens"]["page"]))
        try:
            page = Dispatcher(TaskRun(self._crawl, again)).page_of(await download(again))
            if self._login and self._login.is_expired(page, task):
                return
            found = hidden_fields(page)
        except (LoginError, StepError):
            found = {}
        if len(self._tokens) == _MOST_FORM_PAGES:
            del self._tokens[next(iter(self._tokens))]
        self._tokens[key] = each_text(found, self._crawl.constants.secrets.conceal)

    def renewed(self, task: Task) -> Task:
        """The task with the tokens that `renew` has read."""
        fresh, request = self._tokens.get(self._page_with_tokens(task) or ""), task.request
        if not fresh or request is None:
            return task
        for name in fresh.keys() & task.state["tokens"]["names"]:
            request = with_parameter(request, name, fresh[name], self._crawl.constants.secrets)
        return replace(task, request=request)

    def _page_with_tokens(self, task: Task) -> str | None:
        """None unless the task has tokens of another session."""
        tokens = task.state.get("tokens")
        return encode(tokens["page"]) if tokens and tokens["login"] != self._crawl.login else None


class _LoginTaskRun(TaskRun):
    is_login = True

    def __init__(self, session: LoginRunner, crawl: CrawlContext, task: Task) -> None:
        super().__init__(crawl, task)
        self._login = session
        self.entries_left = sys.maxsize

    def assigned(self, name: str, value: Any) -> None:
        self._login.assign(name, value)
