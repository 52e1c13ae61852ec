"""Going on with a task once its reply has come, or has failed to."""

from http import HTTPStatus

from scrapy.http import Response

from scrapy_nary.flow import nodes
from scrapy_nary.flow.faults import StepError
from scrapy_nary.flow.running import control, discovery, fetching, files, loops, paging, rows, values
from scrapy_nary.flow.running.run import Handler, Run, each_request_text
from scrapy_nary.flow.running.scope import Scope
from scrapy_nary.flow.tasks import Count, Request
from scrapy_nary.flow.web.page import Missing, Page, Reply
from scrapy_nary.flow.web.secrets import each_text

HANDLERS: dict[type[nodes.Step], Handler] = {
    nodes.Http: fetching.http,
    nodes.Form: fetching.form,
    nodes.Paginate: paging.paginate,
    nodes.Sitemap: discovery.sitemap,
    nodes.Follow: discovery.follow,
    nodes.ForEach: loops.for_each,
    nodes.Choose: control.choose,
    nodes.Branch: control.choose,
    nodes.Once: control.once,
    nodes.Log: control.log,
    nodes.Item: rows.item,
    nodes.Extract: rows.extract,
    nodes.Value: values.assign,
    nodes.File: files.file,
    nodes.Save: files.save,
}


class Arrival:
    def __init__(self, run: Run) -> None:
        task, secrets = run.task, run.secrets
        self.run, self.step = run, run.crawl.steps[task.step]
        variables, self.state, self.request = task.variables, task.state, task.request or Request("")
        if secrets:
            variables, self.state = (
                each_text(variables, secrets.restore),
                each_text(self.state, secrets.restore),
            )
            self.request = each_request_text(self.request, secrets.restore)
        before = Page(*self.state.get("from", ()))
        self.scope = Scope(run.crawl.constants, variables, before, self.state.get("number", 1), task.once)

    def page_of(self, response: Response) -> Reply:
        secrets = self.run.secrets
        url = secrets.conceal_url(response.url, self.request.url) if secrets else response.url
        return Reply(response, self.request, url)

    def without_reply(self) -> None:
        self._go_on(self.scope)

    def with_reply(self, page: Reply) -> None:
        step, status = self.step, page.response.status
        scope = self.scope._replace(page=page)
        if isinstance(step, nodes.Paginate) and step.counts and status == 404 and scope.number > 1:
            paging.end(self.run, step, scope, "not_found")
        elif not 200 <= status < 300:
            self.failed(status_text(status), status)
        elif fault := self._unreadable(page):
            if isinstance(step, nodes.Follow) and page.kind == "binary" and not step.links and not step.match:
                self.run.events.append(Count("follow/binary"))  # Nothing asked for this link in particular.
            else:
                self.failed(fault, status)
        else:
            self._go_on(scope)

    def _unreadable(self, page: Reply) -> str | None:
        reads = self.run.crawl.needs[self.step.address].content or isinstance(self.step, nodes.Paginate)
        try:
            if reads and not self.state.get("is_sitemap"):
                page.parse()
        except StepError as error:
            return str(error)
        return None

    def _go_on(self, scope: Scope) -> None:
        run, step, state = self.run, self.step, self.state
        try:
            if isinstance(step, nodes.Paginate):
                paging.page(run, step, scope, state)
            elif isinstance(step, nodes.Follow):
                discovery.followed(run, step, scope, state)
            elif isinstance(step, nodes.Sitemap):
                discovery.listed(run, step, scope, state)
            elif isinstance(step, nodes.ForEach):
                loops.go_on(run, step, scope, state["position"])
            elif isinstance(step, nodes.File):
                self._after_file(step, files.arrived(run, step, scope, state["path"]))
            else:
                run.steps(step.children, scope)
        except StepError as error:
            run.abandon(step, scope, error)

    def failed(self, cause: str, status: int | None = None) -> None:
        run, step, url = self.run, self.step, self.request.url
        expected = isinstance(step, nodes.Fetch) and status in step.ignore_status
        if isinstance(step, nodes.Paginate) and not self.state.get("is_released"):
            cause += f"; paging stopped here, at page {self.scope.number}"
        run.lose(url, cause, self.scope, run.task, expected)
        if isinstance(step, nodes.File):
            self._after_file(step, None)
        elif isinstance(step, nodes.Fetch) and not self.state.get("only_links"):
            rows.stand_in(run, step, self.scope, Missing(self.scope.page, url, status))

    def _after_file(self, step: nodes.File, path: str | None) -> None:
        for waiting in self.state["waiting"]:
            rest = [files.Download(*download) for download in waiting["rest"]]
            rows.with_files(self.run, self.scope, waiting["row"] | {step.name: path}, rest)


def status_text(status: int) -> str:
    known = {member.value: member.phrase for member in HTTPStatus}
    return f"HTTP {status} {known.get(status, '')}".strip()
