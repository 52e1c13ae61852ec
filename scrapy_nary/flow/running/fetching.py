"""`<http>` and `<form>`, and what every fetch does when it is refused or has no URL."""

from collections.abc import Iterable, Mapping
from logging import WARNING
from typing import Any

from lxml.etree import iselement

from scrapy_nary.errors import suggestion
from scrapy_nary.flow import nodes
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.faults import StepError, shown
from scrapy_nary.flow.running import tokens
from scrapy_nary.flow.running.rows import stand_in
from scrapy_nary.flow.running.run import Run
from scrapy_nary.flow.running.scope import Scope
from scrapy_nary.flow.tasks import Count, Pairs, Request
from scrapy_nary.flow.web.filling import fill_body, fill_url
from scrapy_nary.flow.web.forms import Form, owners
from scrapy_nary.flow.web.page import Missing
from scrapy_nary.flow.web.requests import URL_ENCODED, with_query
from scrapy_nary.page.document import Element


def send(
    run: Run,
    step: nodes.Fetch,
    scope: Scope,
    request: Request,
    state: Mapping[str, Any] | None = None,
    *,
    behind: int = 0,
) -> None:
    if cause := run.crawl.hosts.refusal(request.url):
        run.lose(request.url, cause, scope, step=step)
        stand_in(run, step, scope, Missing(scope.page, request.url))
    else:
        run.events.append(run.make_task(step, scope, request, state, behind=behind))


def url_of(run: Run, step: nodes.Http | nodes.Sitemap, scope: Scope, encoding: str = "utf-8") -> str | None:
    run.name_host(step.url, scope)
    url = fill_url(step.url, scope, scope.page, run.secrets, encoding)
    if url is None:
        run.events.append(Count("null_urls"))
        stand_in(run, step, scope, Missing(scope.page))
    return url


def http(run: Run, step: nodes.Http, scope: Scope) -> None:
    if (url := url_of(run, step, scope, step.encoding)) is None:
        return
    method = step.method.value(scope) if step.method else "POST" if step.body else "GET"
    fields, body, content_type = _fields(step.params, scope), None, step.body_type
    if step.body and content_type:
        body = fill_body(step.body, content_type, scope, run.secrets, step.encoding)
    elif method in ("POST", "PUT", "PATCH"):
        content_type = URL_ENCODED
    if fields and (body is not None or content_type is None):
        url, fields = with_query(url, fields, run.secrets, step.encoding), ()
    request = Request(url, method, (), fields, body, content_type, step.encoding)
    send(run, step, scope, run.dressed(step, scope, request))


def _fields(params: Iterable[nodes.NameValue], scope: Scope) -> Pairs:
    """A list is sent as its name, repeated."""
    pairs = []
    for param in params:
        if param.value:
            value, name = param.value.value(scope), param.name.text(scope)
            pairs += [(name, as_text(one)) for one in (value if isinstance(value, list) else [value])]
    return tuple(pairs)


def form(run: Run, step: nodes.Form, scope: Scope) -> None:
    given = _fields(step.params, scope)
    omitted = {param.name.text(scope) for param in step.params if param.value is None}
    try:
        element = form_element(step, scope, {name for name, _ in given})
        found = Form(element, scope.reply)
        button = _button(step, scope, element) if step.submit else found.default_button(given)
        method = step.method.value(scope) if step.method else None
    except StepError as error:
        run.abandon(step, scope, error)
        stand_in(run, step, scope, Missing(scope.page))
        return
    for name in sorted({name for name, _ in given} - found.names):
        if (advice := suggestion(name, found.names)).startswith("did") and run.is_first(
            "field", step.address, name
        ):
            run.log(WARNING, f"{step.place}: the form has no field {name!r}, which is sent anyway; {advice}")
    request = found.submit(button, run.secrets, given=given, omitted=omitted, method=method)
    send(run, step, scope, run.dressed(step, scope, request), tokens.noted(run, scope.reply, request))


def form_element(step: nodes.Form, scope: Scope, names: set[str]) -> Element:
    """With no XPath, it is the form in or around the context that has the most of the given fields."""
    found = scope.xpath(step.xpath) if step.xpath else [scope.element]
    for element in found if isinstance(found, list) else ():
        if iselement(element):
            forms = [*element.iter("form"), *element.iterancestors("form")]
            if len(forms) > 1 and element.tag != "form":
                return max(forms, key=lambda other: len(names & Form(other, scope.reply).names))
            if forms:
                return forms[0]
    raise StepError(
        f"the page has no form at {shown(step.xpath.source)}" if step.xpath else "the page has no form"
    )


def _button(step: nodes.Form, scope: Scope, element: Element) -> Element:
    assert step.submit
    found = scope.at(element).xpath(step.submit)
    forms = owners(scope.reply)
    for match in found if isinstance(found, list) else ():
        if iselement(match):
            for button in (match, *match.iterancestors("button")):
                if forms.get(button) is element:
                    return button
    raise StepError(f"the form has no button at {shown(step.submit.source)}")
