"""One task as it runs, and what the whole crawl gives it to work with."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from scrapy_nary.errors import PageError
from scrapy_nary.flow import nodes
from scrapy_nary.flow.expressions.templates import Template
from scrapy_nary.flow.faults import StepError
from scrapy_nary.flow.memory import Memory
from scrapy_nary.flow.running.scope import Constants, Scope
from scrapy_nary.flow.tasks import Event, Log, Lost, Problem, Request, Task, digest
from scrapy_nary.flow.web import headers
from scrapy_nary.flow.web.filling import named_by
from scrapy_nary.flow.web.hosts import Hosts
from scrapy_nary.flow.web.secrets import each_text
from scrapy_nary.flow.web.storage import Storage
from scrapy_nary.page.document import Document

if TYPE_CHECKING:
    from scrapy_nary.wrapper.model import Wrapper

BATCH = 200  # How many entries of a range, a watch list or a sitemap one task turns into work.
PRIORITY_PER_LEVEL = 1000

Rows = Callable[["Wrapper", Document], list[dict[str, Any]]]
# A step that sets a variable gives the scope of the steps after it.
Handler = Callable[["Run", Any, Scope], Scope | None]


@dataclass(frozen=True, slots=True)
class Needs:
    """What must be at hand to run a step's children: variables, the reply, and the reply's tree or JSON."""

    variables: frozenset[str]
    reply: bool
    content: bool


@dataclass(slots=True)
class Crawl:
    """`blank_row` has every column, as None. It grows when `<item from>` meets a JSON object's keys.

    `login` tells the current login from every other, of this process or another.
    """

    flow: nodes.Flow
    steps: Mapping[int, nodes.Step]
    constants: Constants
    memory: Memory
    hosts: Hosts
    storage: Storage
    rows: Rows
    finished: Callable[[str], bool]
    needs: Mapping[int, Needs]
    handlers: Mapping[type[nodes.Step], Handler]
    blank_row: dict[str, None]
    has_rows: bool = False
    login: str | None = None


class Run:
    def __init__(self, crawl: Crawl, task: Task) -> None:
        self.crawl, self.task = crawl, task
        self.secrets = crawl.constants.secrets
        self.events: list[Event] = []
        self.entries_left = BATCH
        self.given_up: set[nodes.Step] = set()
        self.claimed: set[str] = set()
        self.downloads: dict[object, Task] = {}
        self._ids = 0

    def steps(self, steps: Iterable[nodes.Step], scope: Scope) -> None:
        handlers = self.crawl.handlers
        for step in steps:
            try:
                scope = handlers[type(step)](self, step, scope) or scope
            except StepError as error:
                self.abandon(step, scope, error)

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
        request: Request | None,
        state: Mapping[str, Any] | None = None,
        *,
        behind: int = 0,
    ) -> Task:
        """A task that goes on at `step`. `behind` lowers its priority among the tasks of that step."""
        wanted = self.crawl.needs[step.address].variables
        variables = {name: value for name, value in scope.variables.items() if name in wanted}
        page, state = scope.page, dict(state or {})
        if scope.number != 1:
            state.setdefault("number", scope.number)
        if page.url is not None:
            state["from"] = [page.url, page.status, page.base, page.language]
        if self.secrets:
            conceal = self.secrets.conceal
            variables, state = each_text(variables, conceal), each_text(state, conceal)
            request = request and each_request_text(request, conceal)
        priority = step.depth * PRIORITY_PER_LEVEL - min(behind, PRIORITY_PER_LEVEL - 1)
        identity = self.new_id(request and request.url)
        return Task(identity, step.address, request, priority, scope.once, variables, state)

    def name_host(self, template: Template, scope: Scope) -> None:
        """A host that comes from the flow's own text, its params or a watch list is named."""
        first = template.parts[0] if template.parts else None
        may_name = isinstance(first, str) or (first and first.reference.own)
        if may_name and (start := named_by(template, scope, self.secrets, lambda slot: slot.reference.own)):
            self.crawl.hosts.name(start)

    def dressed(self, step: nodes.Fetch, scope: Scope, request: Request) -> Request:
        """The request with the step's headers and rendering, and the page that it comes from."""
        return replace(
            request,
            headers=request.headers + headers.filled(step.headers, scope),
            referer=headers.referer(scope.page.url, request.url),
            render=step.render,
            wait_for=step.wait_for,
            scroll=step.scroll,
        )

    def wrapper_rows(self, learnt: nodes.Learnt, scope: Scope) -> list[dict[str, Any]]:
        found, key = scope.reply.wrapper_rows, learnt.path
        if key not in found:
            try:
                found[key] = self.crawl.rows(learnt.wrapper, scope.reply.document)
            except PageError as error:
                raise StepError(str(error)) from error
        return found[key]

    def log(self, level: int, message: str) -> None:
        self.events.append(Log(level, self.secrets.redact(message)))

    def report(self, step: nodes.Step, scope: Scope, cause: str, message: str, *, fails: bool = True) -> None:
        where = f" (on {scope.page.url})" if scope.page.url else ""
        self.events.append(Problem(cause, step.place, self.secrets.redact(message + where), fails))

    def abandon(self, step: nodes.Step, scope: Scope, error: StepError) -> None:
        """A step could not do its work, so what lies below it is lost."""
        self.lose(scope.page.url or step.place, f"{step.place}: {error}", scope)

    def lose(
        self, url: str, cause: str, scope: Scope, task: Task | None = None, expected: bool = False
    ) -> None:
        redact = self.secrets.redact
        self.events.append(Lost(redact(url), redact(cause), task, scope.once, expected))


def each_request_text(request: Request, change: Callable[[str], str]) -> Request:
    texts = {
        name: each_text(getattr(request, name), change)
        for name in ("url", "headers", "fields", "body", "referer")
    }
    return replace(request, **texts)
