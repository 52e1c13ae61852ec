"""Slips that make a loop or a next link match nothing, which would pass for an empty page."""

import re
from logging import WARNING
from typing import Any

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.xpath import Css, XPath
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps.loop_matches import matches
from scrapy_nary.flow.task_run import TaskRun

_FIRST_NAME = re.compile(r"(?:\./)?([^\W\d][\w.-]*)(?:[/\[][^|]*)?")


def loop_matches(run: TaskRun, step: nodes.Loop, scope: Scope) -> list[tuple[Any, Scope]]:
    """Those of a loop that runs. They are traced, and a lack of them is explained."""
    if found := matches(run, step, scope):
        run.trace.matched(step, found[0][0], len(found))
    elif isinstance(step.over, XPath) and not step.source:
        explain(run, step, step.over, scope)
    return found


def explain(run: TaskRun, step: nodes.Step, xpath: XPath, scope: Scope) -> None:
    """`xpath` has matched nothing. Raises StepError if it could match on no HTML page."""
    if scope.page.kind != "HTML" or scope.is_json:
        return
    first = _FIRST_NAME.fullmatch(xpath.source.strip())
    if first and first[1] not in ("head", "body") and scope.is_whole_page and not isinstance(xpath, Css):
        advice = "it is read as XPath, not as CSS" if "." in first[1] else "start it with //"
        raise StepError(f"{shown(xpath.source)} looks only among the children of <html>; {advice}")
    if (
        "tbody" in xpath.source
        and scope.fetched.document.root.find(".//table/tr") is not None
        and run.is_first("tbody", step.address)
    ):
        advice = "a browser shows a <tbody> even where the page has none; try leaving it out"
        run.log(WARNING, f"{step.place}: {shown(xpath.source)} matches nothing on {scope.page.url}; {advice}")
