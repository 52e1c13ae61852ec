"""One task as it runs, and what the whole crawl gives it to work with."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any
from uuid import uuid4

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import Needs, is_paged, leads_to_many_pages, needs_response, on_same_page
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.template import Template
from scrapy_nary.flow.memory import Memory
from scrapy_nary.flow.scope import Constants, Scope
from scrapy_nary.flow.session.waiting import in_turn, take_tasks
from scrapy_nary.flow.tasks import Count, Event, LogLine, Lost, Problem, Task, TaskRequest, digest
from scrapy_nary.flow.trace import Trace
from scrapy_nary.flow.web import headers
from scrapy_nary.flow.web.file_storage import FileStorage
from scrapy_nary.flow.web.hosts import Hosts
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.flow.web.secrets import each_text, seals_in
from scrapy_nary.flow.web.substitution import named_by
from scrapy_nary.flow.web.urls import page_key, stays_at
from scrapy_nary.flow.wrong_pages.samples import Samples

BATCH = 200  # How many entries of a range, a watch list or a sitemap one task turns into work.
PRIORITY_PER_LEVEL = 1000

# A step that sets a variable gives the scope of the steps after it.
Handler = Callable[["TaskRun", Any, Scope], Scope | None]


@dataclass(slots=True)
class CrawlContext:
    """`blank_row` has every column, as None. It grows when `<item from>` meets a JSON object's keys.

    `login` tells the current session from every other, of this process or another.
    `waiting` gives the steps that wait for a step that only prepares the session, by its address.
    """

    flow: nodes.Flow
    steps: Mapping[int, nodes.Step]
    constants: Constants
    memory: Memory
    hosts: Hosts
    storage: FileStorage
    samples: Samples
    retries: int
    finished: Callable[[str], bool]
    needs: Mapping[int, Needs]
    waiting: Mapping[int, tuple[nodes.Step, ...]]
    handlers: Mapping[type[nodes.Step], Handler]
    blank_row: dict[str, None]
    reports_removed: bool
    has_rows: bool = False
    trace: Trace = field(default_factory=Trace)
    login: str = field(default_factory=lambda: uuid4().hex)


class TaskRun:
    is_login = False

    def __init__(self, crawl: CrawlContext, task: Task) -> None:
        self.crawl, self.task = crawl, task
        self.secrets, self.trace = crawl.constants.secrets, crawl.trace
        self.events: list[Event] = []
        self.entries_left = BATCH
        self.given_up: set[nodes.Step] = set()
        self.claimed: set[str] = set()
        self.downloads: dict[object, Task] = {}
        self.tries: int = task.state.get("tries", 0)
        self._ids = 0

    def steps(self, steps: Iterable[nodes.Step], scope: Scope) -> None:
        handlers = self.crawl.handlers
        for step in steps:
            first_event = len(self.events)
            if not isinstance(step, nodes.Value | nodes.Branch):  # Those are traced wherever they run.
                self.trace.ran(step, scope.page.url)
            try:
                scope = handlers[type(step)](self, step, scope) or scope
            except StepError as error:
                self.abandon(step, scope, error)
            if step.address in self.crawl.waiting and (first := take_tasks(self.events, first_event)):
                later = self._rest(step, scope)
                self.events += in_turn(self.crawl.memory, first, later)
                return

    def _rest(self, step: nodes.Step, scope: Scope) -> list[Task]:
        """The tasks of the steps after `step`. Where those read no more than forms, they run only then."""
        rest, needs = self.crawl.waiting[step.address], self.crawl.needs[-step.address]
        only_forms = all(isinstance(it, nodes.Form) for it in on_same_page(rest) if needs_response(it))
        can_reload = needs.response and only_forms and scope.is_whole_page and scope.page.kind != "absent"
        reload = scope.fetched.reload if can_reload else None
        if reload or not needs.response:
            return [self.make_task(step, scope, reload, {"is_rest": True}, needs=needs)]
        first_event = len(self.events)
        self.steps(rest, scope)
        return take_tasks(self.events, first_event)

    def may_ask_again(self) -> bool:
        """Whether the task's request may be sent again for a wrong page. A POST that pages only reads."""
        request = self.task.request
        return request is not None and (request.is_safe or is_paged(self.crawl.steps[self.task.step]))

    def assigned(self, name: str, value: Any) -> None:
        """A value step has set a variable. Only a login cares."""

    def new_id(self, *parts: object) -> str:
        self._ids += 1
        return digest(self.task.id, self._ids, *parts)

    def is_first(self, *key: object) -> bool:
        """True for one caller in the whole crawl, and again if its task runs again."""
        name = digest(*key)
        if name in self.claimed:
            return False
        self.claimed.add(name)
        return self.crawl.memory.claim(name, self.task.id)

    def make_task(
        self,
        step: nodes.Step,
        scope: Scope,
        request: TaskRequest | None,
        state: Mapping[str, Any] | None = None,
        *,
        behind: int = 0,
        needs: Needs | None = None,
    ) -> Task:
        """A task that goes on at `step`. `behind` lowers its priority among the tasks of that step."""
        wanted = (needs or self.crawl.needs[step.address]).variables
        variables = {name: value for name, value in scope.variables.items() if name in wanted}
        page, state = scope.page, dict(state or {})
        if scope.number != 1:
            state.setdefault("number", scope.number)
        if page.url is not None:
            state["from"] = [page.url, page.status, page.base, page.language]
        if self.secrets:
            conceal = self.secrets.conceal
            variables, state = each_text(variables, conceal, with_keys=True), each_text(state, conceal)
            request = request and each_request_text(request, conceal)
        if request and isinstance(step, nodes.Fetch) and not state.keys() & {"is_sitemap", "is_rest"}:
            self.trace.matched(step, request.url)
        priority = step.depth * PRIORITY_PER_LEVEL - min(behind, PRIORITY_PER_LEVEL - 1)
        identity = self.new_id(request and request.url)
        return Task(identity, step.address, request, priority, scope.once, variables, state)

    def name_host(self, template: Template, scope: Scope) -> None:
        """A host that comes from the flow's own text, its params or a watch list is named."""
        first = template.parts[0] if template.parts else None
        may_name = isinstance(first, str) or (first and first.reference.own)
        if may_name and (start := named_by(template, scope, self.secrets, lambda slot: slot.reference.own)):
            self.crawl.hosts.name(start, is_written=True)

    def refusal(self, step: nodes.Fetch, scope: Scope, request: TaskRequest) -> str | None:
        """Why the request may not be sent, or None. A page has no say in where the flow's secrets go."""
        hosts, page = self.crawl.hosts, scope.page.url
        if (cause := hosts.refusal(request.url)) or not self.secrets or page is None:
            return cause
        if isinstance(step, nodes.Paginate):  # It only repeats what was sent, or what the page holds.
            return None
        carried = seals_in(" ".join([request.url, request.body or "", *chain(*request.fields)]))
        if carried <= seals_in(page if stays_at(page, request.url) else ""):
            return None
        template = getattr(step, "url", None)
        if template and named_by(template, scope, self.secrets, lambda slot: slot.reference.own):
            return None
        return hosts.secret_refusal(page, request.url, is_form=isinstance(step, nodes.Form))

    def with_step_options(self, step: nodes.Fetch, scope: Scope, request: TaskRequest) -> TaskRequest:
        """The request with the step's headers and rendering, and the page that it comes from."""
        clicks = (it.click for it in on_same_page(step.children) if isinstance(it, nodes.Paginate))
        click = next(filter(None, clicks), None) if step.render else None  # Its tab then stays open.
        return replace(
            request,
            click=click.source if click else None,
            headers=request.headers + headers.filled(step.headers, scope),
            referer=headers.referer(scope.page.url, request.url),
            render=step.render,
            wait_for=step.wait_for,
            scroll=step.scroll,
        )

    def is_redirected(self, scope: Scope) -> bool:
        page = scope.fetched
        asked = self.secrets.reveal(page.request.url, page.request.encoding)
        return page.response.url != asked and page_key(page.response.url) != page_key(asked)

    def has_session(self, page: FetchedPage) -> bool:
        """Whether the site can know that two requests come from one visitor."""
        response = page.response
        has_cookie = response.request is not None and b"Cookie" in response.request.headers
        return has_cookie or b"Set-Cookie" in response.headers or self.crawl.flow.login is not None

    def without_tries(self) -> Task:
        """The task as a later `--retry` should find it."""
        state = {name: value for name, value in self.task.state.items() if name != "tries"}
        return replace(self.task, state=state)

    def log(self, level: int, message: str) -> None:
        self.events.append(LogLine(level, self.secrets.redact(message)))

    def report(self, step: nodes.Step, scope: Scope, cause: str, message: str, *, fails: bool = True) -> None:
        where = f" (on {scope.page.url})" if scope.page.url else ""
        self.events.append(Problem(cause, step.place, self.secrets.redact(message + where), fails))

    def abandon(self, step: nodes.Step, scope: Scope, error: StepError) -> None:
        """A step could not do its work, so what lies below it is lost."""
        self.lose(scope.page.url or step.place, f"{step.place}: {error}", scope, step=step)

    def lose(
        self,
        url: str,
        cause: str,
        scope: Scope,
        task: Task | None = None,
        *,
        step: nodes.Step,
        status: int | None = None,
    ) -> None:
        """`task` would try again, and `status` is that of the response, if one came."""
        expected = isinstance(step, nodes.Fetch) and status in step.ignore_status
        redact = self.secrets.redact
        self.events.append(Lost(redact(url), redact(cause), task, scope.once, expected))
        if not expected and self._hides_pages(step, status):
            self.events.append(Count("lost/lists"))

    def _hides_pages(self, step: nodes.Step, status: int | None) -> bool:
        if isinstance(step, nodes.Follow) and step.repeat:  # Nothing lies behind a dead link.
            return step.address == self.task.step and status not in (404, 410)
        is_list = isinstance(step, nodes.Paginate) or bool(self.task.state.keys() & {"is_sitemap", "then"})
        return is_list or leads_to_many_pages(step)


def each_request_text(request: TaskRequest, change: Callable[[str], str]) -> TaskRequest:
    texts = {
        name: each_text(getattr(request, name), change)
        for name in ("url", "headers", "fields", "body", "referer")
    }
    return replace(request, **texts)
