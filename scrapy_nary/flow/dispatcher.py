"""Going on with a task once its response has come, or has failed to."""

from dataclasses import replace
from http.client import responses
from typing import cast

from scrapy.http import Response

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import Control, StepError, WrongPage
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.session.prerequisites import is_own_page, may_change
from scrapy_nary.flow.session.waiting import in_turn, take_tasks, waiting_for
from scrapy_nary.flow.steps import (
    choose,
    expect,
    file,
    follow,
    for_each,
    form,
    http,
    item,
    log,
    once,
    paginate,
    save,
    sitemap,
    values,
)
from scrapy_nary.flow.task_run import Handler, TaskRun, each_request_text
from scrapy_nary.flow.tasks import Count, Lost, Task, TaskRequest
from scrapy_nary.flow.web.response import FetchedPage, MissingPage, PageInfo
from scrapy_nary.flow.web.secrets import each_text
from scrapy_nary.flow.wrong_pages import validation

HANDLERS: dict[type[nodes.Step], Handler] = {
    nodes.Http: http.http,
    nodes.Form: form.form,
    nodes.Paginate: paginate.paginate,
    nodes.Sitemap: sitemap.sitemap,
    nodes.Follow: follow.follow,
    nodes.ForEach: for_each.for_each,
    nodes.Choose: choose.choose,
    nodes.Branch: choose.choose,
    nodes.Once: once.once,
    nodes.Log: log.log,
    nodes.ExpectPage: expect.expect,
    nodes.ExpectRows: lambda *_: None,  # The crawler sees the whole output.
    nodes.Item: item.item,
    nodes.Extract: item.extract,
    nodes.Value: values.assign,
    nodes.File: file.file,
    nodes.Save: save.save,
}

_NOT_TAKEN = (408, 429, 503)  # The site has not acted on the request.
_FEWEST_REWINDS = 3  # A resume or a new login needs one, even where nothing is retried.
_LARGEST_BROKEN_BYTES = 1 << 20  # A larger response that cannot be read is past a limit, not an error page.


class Dispatcher:
    def __init__(self, run: TaskRun) -> None:
        task, secrets = run.task, run.secrets
        self.run, self.step = run, run.crawl.steps[task.step]
        variables, self.state, self.request = task.variables, task.state, task.request or TaskRequest("")
        if secrets:
            variables, self.state = (
                each_text(variables, secrets.restore, with_keys=True),
                each_text(self.state, secrets.restore, with_keys=True),
            )
            self.request = each_request_text(self.request, secrets.restore)
        before = PageInfo(*self.state.get("from", ()))
        self.scope = Scope(run.crawl.constants, variables, before, self.state.get("number", 1), task.once)

    def page_of(self, response: Response) -> FetchedPage:
        secrets = self.run.secrets
        url = secrets.conceal_url(response.url, self.request.url) if secrets else response.url
        return FetchedPage(response, self.request, url)

    def without_response(self) -> None:
        try:
            self._go_on(self.scope)
        except WrongPage as error:
            self.run.events.clear()
            self.run.abandon(self.step, self.scope, StepError(str(error)))
        else:
            self._hand_on(None)

    def with_response(self, page: FetchedPage) -> None:
        if "control" in self.state:
            self._after_control(page)
            return
        try:
            self._read(page)
        except WrongPage as error:
            self.run.events.clear()
            if not (self.run.may_ask_again() and self._try_again(error.control)):
                self.failed(str(error), page.response.status)
        else:
            self._hand_on(page)

    def _read(self, page: FetchedPage) -> None:
        run, step, status = self.run, self.step, page.response.status
        scope = self.scope._replace(page=page)
        if not 200 <= status < 300:
            is_turned_away = status in _NOT_TAKEN and not page.reload and may_change(step, self.request)
            if not (is_turned_away and self._try_again()):
                self.failed(status_text(status), status)
        elif self._is_unasked_download(page):
            run.events.append(Count("follow/binary"))
        elif not (fault := self._unreadable(page)):
            if self._needs_validation(page):
                validation.check(run, cast(nodes.Fetch, step), scope)
            self._go_on(scope)
        elif page.kind in ("JSON", "XML") and len(page.response.body) < _LARGEST_BROKEN_BYTES:
            raise WrongPage(fault)
        else:
            self.failed(fault, status)

    def _is_unasked_download(self, page: FetchedPage) -> bool:
        """Whether steps that read pages have come to a file, by a link that nothing singled out."""
        step = self.step
        follows_all = isinstance(step, nodes.Follow) and not step.links and not step.match
        return follows_all and page.is_sent_as_binary and self.run.crawl.needs[step.address].content

    def fault_of_repeat(self, page: FetchedPage) -> str | None:
        """Of a request that is made again for the session's sake, and whose steps do not run."""
        status, scope = page.response.status, self.scope._replace(page=page)
        cause = status_text(status) if status >= 300 else self._unreadable(page)
        if not cause and self._needs_validation(page):
            try:
                suspicion = validation.Validation(self.run, cast(nodes.Fetch, self.step), scope).suspicion
                cause = suspicion.cause if suspicion and suspicion.is_certain else None
            except WrongPage as error:
                cause = str(error)
        return cause and self.run.secrets.redact(f"{self.request.url}: {cause}")

    def _needs_validation(self, page: FetchedPage) -> bool:
        """Paging, files and sitemaps judge their responses themselves."""
        if self.run.is_login or not is_own_page(self.step, self.run.task):
            return False
        needs = self.run.crawl.needs[self.step.address]
        prepares = needs.fetches or "then" in self.state
        return needs.content or ((needs.response or prepares) and page.kind == "HTML" and not page.fault())

    def _hand_on(self, page: FetchedPage | None) -> None:
        """Give what the wrappers found, and the steps that waited for this fetch."""
        events = self.run.events
        if page:
            events += page.extracted.values()
        is_done = "then" in self.state and Count("retried") not in events
        if is_done and all(event.expected for event in events if isinstance(event, Lost)):
            memory = self.run.crawl.memory
            first = take_tasks(events)
            events += in_turn(memory, first, waiting_for(memory, self.run.task))

    def _try_again(self, control: Control | None = None) -> bool:
        run, task = self.run, self.run.task
        rewinds = self.state.get("is_positional") or "rewind_to" in self.state
        if run.is_login or run.tries >= max(run.crawl.retries, _FEWEST_REWINDS if rewinds else 0):
            return False
        if not (again := paginate.rewound(run, task) if rewinds else task):
            return False
        state = {**again.state, "tries": run.tries + 1}
        again = replace(again, priority=task.priority + 1, state=state)
        if control and not rewinds:
            again = validation.control_task(run, control, retry=again.to_json())
        run.events += [again, Count("retried")]
        return True

    def _unreadable(self, page: FetchedPage) -> str | None:
        reads = self.run.crawl.needs[self.step.address].content or isinstance(self.step, nodes.Paginate)
        return page.fault() if reads and not self.state.get("is_sitemap") else None

    def _go_on(self, scope: Scope) -> None:
        run, step, state = self.run, self.step, self.state
        try:
            if "is_rest" in state:
                run.steps(run.crawl.waiting[step.address], scope)
            elif isinstance(step, nodes.Paginate):
                paginate.arrived(run, step, scope, state)
            elif isinstance(step, nodes.Follow):
                follow.followed(run, step, scope, state)
            elif isinstance(step, nodes.Sitemap):
                sitemap.listed(run, step, scope, state)
            elif isinstance(step, nodes.ForEach):
                for_each.go_on(run, step, scope, state["position"])
            elif isinstance(step, nodes.File):
                self._after_file(step, file.arrived(run, step, scope, state["path"]))
            else:
                run.steps(step.children, scope)
        except StepError as error:
            run.abandon(step, scope, error)

    def failed(self, cause: str, status: int | None = None) -> None:
        run, step, url = self.run, self.step, self.request.url
        if "control" in self.state:
            self._after_control(None)
            return
        if isinstance(step, nodes.Paginate):
            if paginate.has_ended(run, step, self.scope, self.state, status):
                return
            may_pass = status is None or status in (408, 429) or status >= 500
            if self.state.get("is_positional") and may_pass and self._try_again():
                return
            if not self.state.get("is_released"):
                cause += f"; paging stopped here, at page {self.state.get('rewind_to', self.scope.number)}"
                run.events.append(Count("paging/ended/lost"))
        elif "then" in self.state and not (isinstance(step, nodes.Fetch) and status in step.ignore_status):
            cause += "; the steps after it rely on it, and were not run"
        if may_change(step, self.request) and not (run.tries or run.is_login or 400 <= (status or 0) < 500):
            cause += f"; the {self.request.method} may have taken effect, so it was not sent again"
        run.lose(url, cause, self.scope, run.without_tries(), step=step, status=status)
        if isinstance(step, nodes.File):
            self._after_file(step, None)
        elif isinstance(step, nodes.Fetch) and not self.state.get("only_links"):
            item.row_for_missing_page(run, step, self.scope, MissingPage(self.scope.page, url, status))

    def _after_control(self, page: FetchedPage | None) -> None:
        run, state = self.run, self.run.task.state
        is_notice = validation.shows_notice(run, page, state)
        if "retry" in state:
            run.events += [Task.from_json(state["retry"]), Count("retried")]
        elif is_notice and (taken := Task.from_json(state["taken"])).request:
            cause = f"{state['cause']}, and {validation.SITE_IS_DOWN}"
            run.lose(taken.request.url, cause, self.scope, taken, step=self.step)

    def _after_file(self, step: nodes.File, path: str | None) -> None:
        for waiting in self.state["waiting"]:
            rest = [file.PlannedFile(*download) for download in waiting["rest"]]
            item.with_files(self.run, self.scope, waiting["row"] | {step.name: path}, rest)


def status_text(status: int) -> str:
    return f"HTTP {status} {responses.get(status, '')}".strip()
