"""Slips that make a loop or a next link match nothing, which would pass for an empty page."""

import re
from logging import DEBUG, WARNING

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.xpath import Css, XPath
from scrapy_nary.flow.memory import Memory
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import digest

_FIRST_NAME = re.compile(r"(?:\./)?([^\W\d][\w.-]*)(?:[/\[][^|]*)?")


def note(run: TaskRun, step: nodes.Step, scope: Scope) -> None:
    """Remember the first page on which a loop has matched nothing."""
    if run.crawl.memory.claim(
        digest("no match", step.address), url := run.secrets.redact(scope.page.url or "")
    ):
        run.log(DEBUG, f"{step.place}: the loop matches nothing on {url}")


def innermost(flow: nodes.Flow, memory: Memory) -> tuple[str, str] | None:
    """For a crawl with no rows: the place of the likeliest step to blame, and the start of a message."""
    for step in sorted(flow.walk(), key=lambda it: -it.depth):
        if isinstance(step, nodes.ForEach) and (url := memory.owner(digest("no match", step.address))):
            return (
                step.place,
                f"{shown(getattr(step.over, 'source', 'the wrapper'))} matches nothing on {url}, and ",
            )
    return None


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
