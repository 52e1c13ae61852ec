"""What steps need in order to run, worked out from the flow alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from scrapy_nary.flow import nodes
from scrapy_nary.flow.expressions.jmespath import JmesPath
from scrapy_nary.flow.expressions.variables import Reference
from scrapy_nary.flow.expressions.xpath import XPath


@dataclass(frozen=True, slots=True)
class Needs:
    """What must be at hand to run a step's children: variables, the response, and its tree or JSON.

    Steps whose pages are of one template share a `template`. `page_before` is the fetch around this one.
    """

    variables: frozenset[str]
    response: bool
    content: bool
    fetches: bool
    gives_rows: bool
    template: int = 0
    page_before: int | None = None


def needs_of(flow: nodes.Flow) -> dict[int, Needs]:
    """By the steps' addresses. Under a negative one are the needs of the steps that wait for that step."""
    found = {-address: _needs(rest, rest) for address, rest in waiting_steps(flow).items()}

    def add(step: nodes.Step, page: int | None, page_before: int | None) -> None:
        if isinstance(step, nodes.Fetch) and not isinstance(step, nodes.Paginate):
            page, page_before = step.address, page
        found[step.address] = _needs(step.children, (step,), page or 0, page_before)
        for child in step.children:
            add(child, page, page_before)

    for root in filter(None, (flow, flow.login)):
        add(root, None, None)
    return found


def _needs(
    steps: tuple[nodes.Step, ...], users: tuple[nodes.Step, ...], template: int = 0, before: int | None = None
) -> Needs:
    here = list(on_same_page(steps))
    return Needs(
        variables=frozenset(use.name for user in users for use in references(user.walk())),
        response=any(map(needs_response, here)),
        content=any(map(reads_page, here)),
        fetches=any(isinstance(step, nodes.Fetch) for step in here),
        gives_rows=any(isinstance(step, nodes.Item) for step in here),
        template=template,
        page_before=before,
    )


def waiting_steps(flow: nodes.Flow) -> dict[int, tuple[nodes.Step, ...]]:
    """The steps after each step that fetches but gives no output, and so only prepares the session."""
    found = {}
    for parent in flow.walk():
        for index, step in enumerate(() if isinstance(parent, nodes.Choose) else parent.children):
            if fetches_pages(step.walk()) and not _have_output([step]):
                rest = parent.children[index + 1 :]
                if _have_output(rest) and fetches_pages(on_same_page(rest)):
                    found[step.address] = rest
    return found


def references(steps: Iterable[nodes.Step]) -> Iterator[Reference]:
    """Each use of a variable by these steps themselves."""
    for step in steps:
        for part in step.parts():
            yield from part.references
        if isinstance(step, nodes.Row) and step.outer:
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
        case nodes.Loop(source=None):
            return step.over.reads_page if isinstance(step.over, XPath) else is_over_page(step)
        case nodes.Loop(source=query) | nodes.Branch(condition=query) | nodes.ExpectPage(condition=query):
            return query is not None and query.reads_page
        case nodes.Save():
            return not step.raw
    return isinstance(step, nodes.Form | nodes.Paginate | nodes.Follow | nodes.Extract)


def needs_response(step: nodes.Step) -> bool:
    """Whether the step looks into the current page or its headers, or stores it."""
    stores = isinstance(step, nodes.Save) or (isinstance(step, nodes.File) and not step.url)
    return stores or reads_page(step) or any(use.header for use in references([step]))


def is_over_page(step: nodes.Loop) -> bool:
    """Whether a loop goes over things found on a page, rather than over a list of the author's."""
    return isinstance(step.over, XPath | JmesPath | nodes.WrapperFile)


@lru_cache(maxsize=1024)
def looks_for_records(step: nodes.Step) -> bool:
    """The loops inside a row's columns find none."""
    steps = list(on_same_page(step.children))
    nested = {it for outer in steps if isinstance(outer, nodes.NestedList) for it in outer.walk()}
    return any(finds_records(it) for it in steps if it not in nested)


def finds_records(step: nodes.Step) -> bool:
    if isinstance(step, nodes.ForEach):
        return is_over_page(step)
    return isinstance(step, nodes.Extract | nodes.Follow)


def is_paged(step: nodes.Step) -> bool:
    """Whether the step's response is a page of a `<paginate>`."""
    return any(isinstance(it, nodes.Paginate) for it in (step, *on_same_page(step.children)))


@lru_cache(maxsize=1024)
def reads_list(step: nodes.Step) -> bool:
    """Whether the step's response is read as a list, and not as one record."""
    profiles = [
        it.wrapper.profile for child in step.children for it in child.parts() if hasattr(it, "wrapper")
    ]
    return is_paged(step) or (looks_for_records(step) and not any(it and it.is_detail for it in profiles))


def below(step: nodes.Step) -> Iterator[nodes.Step]:
    for child in step.children:
        yield from child.walk()


def fetches_pages(steps: Iterable[nodes.Step]) -> bool:
    """Whether any of these very steps asks for a page, as opposed to a file."""
    return any(isinstance(step, nodes.Fetch) and not isinstance(step, nodes.File) for step in steps)


def leads_to_many_pages(step: nodes.Step) -> bool:
    """Whether an unknown number of pages is reached only through the step's own page."""
    return any(
        isinstance(it, nodes.Paginate | nodes.Follow | nodes.Sitemap)
        or (isinstance(it, nodes.ForEach) and fetches_pages(below(it)))
        for it in below(step)
    )


def _have_output(steps: Iterable[nodes.Step]) -> bool:
    return any(isinstance(it, nodes.Item | nodes.File | nodes.Save) for step in steps for it in step.walk())
