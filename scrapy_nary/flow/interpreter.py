"""Running a flow: a task and its reply go in, and rows and further tasks come out."""

from collections.abc import AsyncIterator, Callable, Iterator
from datetime import datetime
from urllib.parse import unquote, urlsplit

from scrapy.http import Response

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import needs_reply, on_same_page, reads_page, references
from scrapy_nary.flow.arguments import Arguments
from scrapy_nary.flow.expressions.watch_lists import WatchList
from scrapy_nary.flow.memory import LocalMemory, Memory
from scrapy_nary.flow.running.arrival import HANDLERS, Arrival
from scrapy_nary.flow.running.login import Download, LoginError, Session
from scrapy_nary.flow.running.run import Crawl, Needs, Rows, Run
from scrapy_nary.flow.running.scope import Constants, Scope
from scrapy_nary.flow.tasks import Event, Outgoing, Task
from scrapy_nary.flow.web.headers import FlowHeaders
from scrapy_nary.flow.web.hosts import Hosts
from scrapy_nary.flow.web.page import Page, Reply
from scrapy_nary.flow.web.requests import to_wire
from scrapy_nary.flow.web.secrets import Secrets
from scrapy_nary.flow.web.storage import Storage

__all__ = ["Interpreter", "LoginError"]


class Interpreter:
    """Whoever runs a crawl's tasks, later or elsewhere, needs the same `started` and `memory`.

    `rows(wrapper, document)` is asked once for each page and wrapper. `finished(key)` says whether
    an earlier crawl finished a key of `<once>`.
    """

    def __init__(
        self,
        flow: nodes.Flow,
        *,
        memory: Memory | None = None,
        started: datetime | None = None,
        rows: Rows = lambda wrapper, document: wrapper.extract(document),
        finished: Callable[[str], bool] = lambda _key: False,
    ) -> None:
        memory = LocalMemory() if memory is None else memory
        steps = {step.address: step for step in flow.steps()}
        login_uses = frozenset(str(use) for use in references(steps.values()) if use.name == "login")
        constants = _constants(flow, started or datetime.now().astimezone(), login_uses)
        watch_lists = [part for step in flow.walk() for part in step.parts() if isinstance(part, WatchList)]
        self._crawl = Crawl(
            flow=flow,
            steps=steps,
            constants=constants,
            memory=memory,
            hosts=Hosts(flow.hosts, watch_lists, memory),
            storage=Storage(memory),
            rows=rows,
            finished=finished,
            needs={address: _needs(step) for address, step in steps.items()},
            handlers=HANDLERS,
            blank_row=dict.fromkeys(flow.columns),
        )
        self._secrets = constants.secrets
        self._headers = FlowHeaders(flow.headers, self._crawl.hosts, Scope(constants, {}, Page()))
        self._session = Session(self._crawl, flow.login, login_uses) if flow.login else None
        self._parsed: Reply | None = None

    def start(self) -> Task:
        return Task("start", self._crawl.flow.address)

    def run(self, task: Task, response: Response | None = None) -> Iterator[Event]:
        """`response` is the final reply to the task's request, whatever its status.

        Raises OutputError if a file cannot be written. Any fault of a page becomes an event.
        """
        arrival = self._arrival(task)
        parsed, self._parsed = self._parsed, None
        if response is None:
            arrival.without_reply()
        else:
            arrival.with_reply(
                parsed if parsed and parsed.response is response else arrival.page_of(response)
            )
        return iter(arrival.run.events)

    def fail(self, task: Task, cause: str) -> Iterator[Event]:
        """The task's request got no reply that can be used."""
        arrival = self._arrival(task)
        arrival.failed(cause)
        return iter(arrival.run.events)

    async def renew(self, task: Task, download: Download) -> None:
        """Await this before `outgoing`. A form from another login has its page fetched for new tokens."""
        if self._session:
            await self._session.renew(task, download)

    def outgoing(self, task: Task) -> Outgoing:
        """What to send now. It changes when a new login has set its variables."""
        request = self._renewed(task).request
        assert request
        return to_wire(request, self._headers.for_url(request.url, self._withheld(task)), self._secrets)

    def refusal(self, task: Task, url: str) -> str | None:
        """Why the task's request may not be redirected to `url`, or None."""
        if task.request and "from" not in task.state:  # A start URL names the hosts that it leads to.
            self._crawl.hosts.name(url)
        cause = self._crawl.hosts.refusal(url)
        return cause and self.redact(f"the redirect to {url} is {cause}")

    def headers_for(self, task: Task, url: str) -> dict[str, str | None]:
        """The headers to set, or to drop (None), when the task's request is redirected to `url`."""
        return self._headers.for_redirect(task.request, url, self._withheld(task))

    def expired(self, task: Task, response: Response) -> bool:
        """Whether the reply asks for a new login."""
        if self._session is None:
            return False
        self._parsed = self._arrival(task).page_of(response)
        return self._session.is_expired(self._parsed)

    async def log_in(self, download: Download) -> AsyncIterator[Event]:
        """Run the flow's login, if it has one. Raises LoginError."""
        if self._session:
            async for event in self._session.log_in(download):
                yield event

    def redact(self, text: str) -> str:
        return self._secrets.redact(text)

    def _renewed(self, task: Task) -> Task:
        return self._session.renewed(task) if self._session else task

    def _arrival(self, task: Task) -> Arrival:
        return Arrival(Run(self._crawl, self._renewed(task)))

    def _withheld(self, task: Task) -> list[nodes.NameValue]:
        session = self._session
        return [it for it in self._crawl.flow.headers if session.withholds(task, it)] if session else []


def _constants(flow: nodes.Flow, started: datetime, login_uses: frozenset[str]) -> Constants:
    hidden = {param.name: param.text for param in flow.params if param.secret and param.text}
    secrets = Secrets([*hidden, *login_uses], f"{flow.fingerprint} {started.timestamp()}")
    arguments = Arguments()
    for param in flow.params:
        arguments.add(param, started)
    for name, text in hidden.items():
        secrets.set(name, text)
    if flow.proxy and (password := urlsplit(flow.proxy).password):
        secrets.hide(unquote(password))
    params = arguments.values | {name: secrets.mark(name) for name in hidden}
    return Constants(params, started.replace(microsecond=0), secrets)


def _needs(step: nodes.Step) -> Needs:
    here = list(on_same_page(step.children))
    return Needs(
        variables=frozenset(reference.name for reference in references(step.walk())),
        reply=any(map(needs_reply, here)),
        content=any(map(reads_page, here)),
    )
