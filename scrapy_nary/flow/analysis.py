"""What steps need in order to run, worked out from the flow alone."""

from collections.abc import Iterable, Iterator

from scrapy_nary.flow import nodes
from scrapy_nary.flow.expressions.jmespaths import JmesPath
from scrapy_nary.flow.expressions.variables import Reference
from scrapy_nary.flow.expressions.xpaths import XPath


def references(steps: Iterable[nodes.Step]) -> Iterator[Reference]:
    """Each use of a variable by these steps themselves."""
    for step in steps:
        for part in step.parts():
            yield from part.references
        if isinstance(step, nodes.Item) and step.outer:
            yield step.outer


def on_same_page(steps: Iterable[nodes.Step]) -> Iterator[nodes.Step]:
    """These steps, and those below them that run before another page is fetched."""
    for step in steps:
        yield step
        if not isinstance(step, nodes.Fetch) or isinstance(step, nodes.Paginate):
            yield from on_same_page(step.children)


def reads_page(step: nodes.Step) -> bool:
    """Whether the step itself looks into the current page."""
    match step:
        case nodes.Value():
            return step.reads_page
        case nodes.ForEach(source=None):
            return step.over.reads_page if isinstance(step.over, XPath) else is_over_page(step)
        case nodes.ForEach(source=query) | nodes.Branch(condition=query):
            return query is not None and query.reads_page
        case nodes.Save():
            return not step.raw
    return isinstance(step, nodes.Form | nodes.Paginate | nodes.Follow | nodes.Extract)


def needs_reply(step: nodes.Step) -> bool:
    """Whether the step looks into the current page or stores it."""
    return reads_page(step) or isinstance(step, nodes.Save) or (isinstance(step, nodes.File) and not step.url)


def is_over_page(step: nodes.ForEach) -> bool:
    """Whether a loop goes over things found on a page, rather than over a list of the author's."""
    return isinstance(step.over, XPath | JmesPath | nodes.Learnt)
