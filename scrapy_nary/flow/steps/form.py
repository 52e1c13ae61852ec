"""`<form>`."""

from logging import WARNING

from lxml.etree import iselement

from scrapy_nary.errors import suggestion
from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.session import form_tokens
from scrapy_nary.flow.steps.http import parameter_pairs, send
from scrapy_nary.flow.steps.item import row_for_missing_page
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.web.forms import HtmlForm, owners
from scrapy_nary.flow.web.response import MissingPage
from scrapy_nary.page.document import Element


def form(run: TaskRun, step: nodes.Form, scope: Scope) -> None:
    given = parameter_pairs(step.params, scope)
    omitted = {param.name.text(scope) for param in step.params if param.value is None}
    try:
        element = form_element(step, scope, {name for name, _ in given})
        found = HtmlForm(element, scope.fetched)
        button = _button(step, scope, element) if step.submit else found.default_button(given)
        method = step.method.value(scope) if step.method else None
    except StepError as error:
        run.abandon(step, scope, error)
        row_for_missing_page(run, step, scope, MissingPage(scope.page))
        return
    for name in sorted({name for name, _ in given} - found.names):
        if (advice := suggestion(name, found.names)).startswith("did") and run.is_first(
            "field", step.address, name
        ):
            run.log(WARNING, f"{step.place}: the form has no field {name!r}, which is sent anyway; {advice}")
    request = found.submit(button, run.secrets, given=given, omitted=omitted, method=method)
    send(
        run,
        step,
        scope,
        run.with_step_options(step, scope, request),
        form_tokens.noted(run, scope.fetched, request),
    )


def form_element(step: nodes.Form, scope: Scope, names: set[str]) -> Element:
    """With no XPath, it is the form in or around the context that has the most of the given fields."""
    found = scope.xpath(step.xpath) if step.xpath else [scope.element]
    if scope.records and not step.xpath:  # Beside a wrapper, the form need not be in the record.
        found.append(scope.fetched.document.root)
    for element in found if isinstance(found, list) else ():
        if iselement(element):
            forms = [*element.iter("form"), *element.iterancestors("form")]
            if len(forms) > 1 and element.tag != "form":
                return max(forms, key=lambda other: len(names & HtmlForm(other, scope.fetched).names))
            if forms:
                return forms[0]
    raise StepError(
        f"the page has no form at {shown(step.xpath.source)}" if step.xpath else "the page has no form"
    )


def _button(step: nodes.Form, scope: Scope, element: Element) -> Element:
    assert step.submit
    found = scope.at(element).xpath(step.submit)
    forms = owners(scope.fetched)
    for match in found if isinstance(found, list) else ():
        if iselement(match):
            for button in (match, *match.iterancestors("button")):
                if forms.get(button) is element:
                    return button
    raise StepError(f"the form has no button at {shown(step.submit.source)}")
