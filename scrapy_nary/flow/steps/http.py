"""`<http>`, and what every fetch does when it is refused or has no URL."""

from collections.abc import Iterable, Mapping
from typing import Any

from scrapy_nary.flow import nodes
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps.item import row_for_missing_page
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Count, Pairs, TaskRequest
from scrapy_nary.flow.web.requests import URL_ENCODED, with_query
from scrapy_nary.flow.web.response import FetchedPage, MissingPage
from scrapy_nary.flow.web.substitution import fill_body, fill_url

_LABEL_LENGTH = 80


def send(
    run: TaskRun,
    step: nodes.Fetch,
    scope: Scope,
    request: TaskRequest,
    state: Mapping[str, Any] | None = None,
    *,
    behind: int = 0,
) -> None:
    if cause := run.refusal(step, scope, request):
        run.lose(request.url, cause, scope, step=step)
        row_for_missing_page(run, step, scope, MissingPage(scope.page, request.url))
        return
    if isinstance(step, nodes.Http | nodes.Follow) and (label := _link_text(scope, request)):
        state = {**(state or {}), "label": label[:_LABEL_LENGTH]}
    run.events.append(run.make_task(step, scope.leaving(), request, state, behind=behind))


def _link_text(scope: Scope, request: TaskRequest) -> str | None:
    """What the current page says of the one that is asked for. A page that no step reads is not parsed."""
    is_parsed = isinstance(scope.page, FetchedPage) and "document" in vars(scope.page)
    return scope.fetched.link_texts.get(request.url) if is_parsed else None


def url_of(
    run: TaskRun, step: nodes.Http | nodes.Sitemap, scope: Scope, encoding: str = "utf-8"
) -> str | None:
    run.name_host(step.url, scope)
    url = fill_url(step.url, scope, scope.page, run.secrets, encoding)
    if url is None:
        run.events.append(Count("null_urls"))
        row_for_missing_page(run, step, scope, MissingPage(scope.page))
    return url


def http(run: TaskRun, step: nodes.Http, scope: Scope) -> None:
    if (url := url_of(run, step, scope, step.encoding)) is None:
        return
    method = step.method.value(scope) if step.method else "POST" if step.body else "GET"
    fields, body, content_type = parameter_pairs(step.params, scope), None, step.body_type
    if step.body and content_type:
        body = fill_body(step.body, content_type, scope, run.secrets, step.encoding)
    elif method in ("POST", "PUT", "PATCH"):
        content_type = URL_ENCODED
    if fields and (body is not None or content_type is None):
        url, fields = with_query(url, fields, run.secrets, step.encoding), ()
    request = TaskRequest(url, method, (), fields, body, content_type, step.encoding)
    send(run, step, scope, run.with_step_options(step, scope, request))


def parameter_pairs(params: Iterable[nodes.NameValue], scope: Scope) -> Pairs:
    """A list is sent as its name, repeated."""
    pairs = []
    for param in params:
        if param.value:
            value, name = param.value.value(scope), param.name.text(scope)
            pairs += [(name, as_text(one)) for one in (value if isinstance(value, list) else [value])]
    return tuple(pairs)
