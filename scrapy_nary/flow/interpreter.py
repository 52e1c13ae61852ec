"""Running a flow: a task and its response go in, and rows and further tasks come out."""

from collections.abc import AsyncIterator, Callable, Iterator
from datetime import datetime
from urllib.parse import unquote, urlsplit

from scrapy.http import Response

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import needs_of, on_same_page, references, waiting_steps
from scrapy_nary.flow.dispatcher import HANDLERS, Dispatcher
from scrapy_nary.flow.errors import WrongPage
from scrapy_nary.flow.expressions.watch_list import WatchList
from scrapy_nary.flow.memory import LocalMemory, Memory
from scrapy_nary.flow.params import Arguments
from scrapy_nary.flow.scope import Constants, Scope
from scrapy_nary.flow.session import prerequisites
from scrapy_nary.flow.session.prerequisites import Prerequisite, SessionUse
from scrapy_nary.flow.steps import clicked_page
from scrapy_nary.flow.steps.login import Download, FormTokens, LoginRunner
from scrapy_nary.flow.steps.repeated_page import record_text
from scrapy_nary.flow.task_run import CrawlContext, TaskRun
from scrapy_nary.flow.tasks import Event, Outgoing, Task
from scrapy_nary.flow.web.file_storage import FileStorage
from scrapy_nary.flow.web.headers import FlowHeaders
from scrapy_nary.flow.web.hosts import Hosts
from scrapy_nary.flow.web.requests import to_wire
from scrapy_nary.flow.web.response import FetchedPage, PageInfo
from scrapy_nary.flow.web.secrets import Secrets
from scrapy_nary.flow.web.substitution import named_by
from scrapy_nary.flow.wrong_pages.probe import Probe
from scrapy_nary.flow.wrong_pages.samples import Samples


class Interpreter:
    """Whoever runs a crawl's tasks, later or elsewhere, needs the same `started` and `memory`.

    `finished(key)` says whether an earlier crawl finished a key of `<once>`. A response that is not the page
    is asked for again `retries` times. If the crawl `reports_removed` rows, a list's missing Next link is not
    taken on trust.
    """

    def __init__(
        self,
        flow: nodes.Flow,
        *,
        memory: Memory | None = None,
        started: datetime | None = None,
        retries: int = 0,
        finished: Callable[[str], bool] = lambda _key: False,
        reports_removed: bool = False,
    ) -> None:
        memory = LocalMemory() if memory is None else memory
        steps = {step.address: step for step in flow.steps()}
        login_uses = frozenset(str(use) for use in references(steps.values()) if use.name == "login")
        constants = _constants(flow, started or datetime.now().astimezone(), login_uses)
        watch_lists = [part for step in flow.walk() for part in step.parts() if isinstance(part, WatchList)]
        self._crawl = CrawlContext(
            flow=flow,
            steps=steps,
            constants=constants,
            memory=memory,
            hosts=Hosts(flow.hosts, watch_lists, memory),
            storage=FileStorage(memory),
            samples=Samples(memory),
            retries=retries,
            finished=finished,
            needs=needs_of(flow),
            waiting=waiting_steps(flow),
            handlers=HANDLERS,
            blank_row=dict.fromkeys(flow.columns),
            reports_removed=reports_removed,
        )
        self.retries, self.has_login_variables = retries, bool(login_uses)
        self.secrets, self.trace = constants.secrets, self._crawl.trace
        scope = Scope(constants, {}, PageInfo())
        self._headers = FlowHeaders(flow.headers, self._crawl.hosts, scope)
        for step in steps.values():
            if isinstance(step, nodes.Http | nodes.Sitemap | nodes.File) and step.url:
                start = named_by(step.url, scope, self.secrets, lambda slot: slot.reference.is_param)
                self._crawl.hosts.add_written(start or "")
        self._login = LoginRunner(self._crawl, flow.login, login_uses) if flow.login else None
        self._tokens = FormTokens(self._crawl, self._login)
        self._parsed: FetchedPage | None = None

    def start(self) -> Task:
        return Task("start", self._crawl.flow.address)

    def run(self, task: Task, response: Response | None = None) -> Iterator[Event]:
        """`response` is the final response to the task's request, whatever its status.

        Raises OutputError if a file cannot be written. Any fault of a page becomes an event.
        """
        dispatcher = self._dispatcher(task)
        page = None if response is None else self._page(dispatcher, response)
        self._parsed = None
        if page is None:
            dispatcher.without_response()
        else:
            dispatcher.with_response(page)
        prerequisites.pass_on(dispatcher.run, page)
        return iter(dispatcher.run.events)

    def fail(self, task: Task, cause: str) -> Iterator[Event]:
        """The task's request got no response that can be used."""
        dispatcher = self._dispatcher(task)
        dispatcher.failed(cause)
        prerequisites.pass_on(dispatcher.run, None)
        return iter(dispatcher.run.events)

    async def renew(self, task: Task, download: Download) -> None:
        """Await this before `outgoing`. A form from another session has its page fetched for new tokens."""
        await self._tokens.renew(task, download)

    def session_use(self, task: Task) -> SessionUse:
        return prerequisites.use_of(self._crawl, task)

    def may_change(self, task: Task) -> bool:
        """Whether to send the task's request twice may do harm."""
        return task.request is not None and prerequisites.may_change(
            self._crawl.steps[task.step], task.request
        )

    def is_order(self, task: Task) -> bool:
        """Whether it may do harm, and is no step on the way to others, which a new session must repeat."""
        leads_on = (isinstance(it, nodes.Form) for it in on_same_page(self._crawl.steps[task.step].children))
        return self.may_change(task) and not ("then" in task.state or any(leads_on))

    def prerequisite(self, prerequisite: Prerequisite) -> Task | None:
        """The request to make again. Its response is not run."""
        return prerequisites.task_of(self._crawl, prerequisite)

    def fault_of_repeat(self, task: Task, response: Response) -> str | None:
        """Why the response to a prerequisite shows that the site has not taken it, or None."""
        dispatcher = self._dispatcher(task)
        return dispatcher.fault_of_repeat(self._page(dispatcher, response))

    def session_page(self, task: Task, response: Response) -> str | None:
        """The address that the response came from, if only the session can say what to show there."""
        dispatcher = self._dispatcher(task)
        return prerequisites.session_page(dispatcher.run, self._page(dispatcher, response))

    def outgoing(self, task: Task) -> Outgoing:
        """What to send now. It changes when a new login has set its variables."""
        request = self._tokens.renewed(task).request
        assert request
        return to_wire(
            request, self._headers.chosen(request, request.url, self._withheld(task)), self.secrets
        )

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
        """Whether the response asks for a new login."""
        if self._login is None:
            return False
        return self._login.is_expired(self._page(self._dispatcher(task), response), task)

    def record_keys(self, task: Task, response: Response) -> list[str]:
        """What the task's steps would find on a page. A browser thus knows what a click or a scroll did."""
        dispatcher = self._dispatcher(task)
        step, scope = dispatcher.step, dispatcher.scope._replace(page=dispatcher.page_of(response))
        try:
            probe = Probe(dispatcher.run, step.children, scope, is_deep=True)
            if isinstance(step, nodes.Paginate):
                return clicked_page.record_keys(step, scope, probe)
            return list(map(record_text, probe.records))
        except WrongPage:  # Like placeholders, it is waited for to pass, and else is the page.
            return ["wrong"] * 2

    async def log_in(self, download: Download) -> AsyncIterator[Event]:
        """Begin a new session, with the flow's login if it has one. Raises LoginError."""
        self._tokens.begin_session()
        if self._login:
            async for event in self._login.log_in(download):
                yield event

    def redact(self, text: str) -> str:
        return self.secrets.redact(text)

    def _page(self, dispatcher: Dispatcher, response: Response) -> FetchedPage:
        if self._parsed is None or self._parsed.response is not response:
            self._parsed = dispatcher.page_of(response)
        return self._parsed

    def _dispatcher(self, task: Task) -> Dispatcher:
        return Dispatcher(TaskRun(self._crawl, self._tokens.renewed(task)))

    def _withheld(self, task: Task) -> list[nodes.NameValue]:
        session = self._login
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
