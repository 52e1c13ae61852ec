"""Reading `<expect>`, which is about a page or about the whole output."""

from collections.abc import Iterator
from decimal import Decimal

from scrapy_nary.errors import suggestion
from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.template import Template
from scrapy_nary.flow.parser import attributes
from scrapy_nary.flow.parser.context import Context
from scrapy_nary.flow.parser.values import variable_of

_OF_ROWS = ("min-rows", "filled", "unique", "at-least")


def read_expect(here: Context) -> nodes.ExpectPage | nodes.ExpectRows:
    given = [name for name in _OF_ROWS if here.has(name)]
    if here.has("condition") == bool(given):
        raise StepError("<expect> takes either condition=, or any of min-rows=, filled= and unique=")
    if condition := here.query("condition"):
        if not here.has_page:
            raise StepError("<expect condition> tests a page; put it inside <http>")
        return nodes.ExpectPage(
            **here.common, condition=condition, message=Template.parse(here.content.strip(), here.names)
        )
    if here.element.getparent().tag != "flow":
        raise StepError(f"{given[0]}= tests the whole output; put this <expect> directly inside <flow>")
    if here.content.strip():
        raise StepError("only an <expect> with condition= holds a message; remove the text")
    if here.has("at-least") and not here.has("filled"):
        raise StepError("at-least= softens filled=; add that, or write min-rows= for a number of rows")
    percentage = here.fixed("at-least", attributes.percentage)
    return nodes.ExpectRows(
        **here.common,
        min_rows=here.fixed("min-rows", attributes.at_least(0)),
        filled=here.fixed("filled", attributes.column_names) or (),
        percentage=Decimal(100) if percentage is None else percentage,
        unique=here.fixed("unique", attributes.column_names) or (),
    )


def column_faults(flow: nodes.Flow) -> list[str]:
    """Columns that come from a JSON object or from a file that a param names are not known yet."""
    items = [step for step in flow.walk() if isinstance(step, nodes.Item)]
    if not all(item.has_known_columns for item in items):
        return []
    known = [path for item in items for path in _paths(item)]
    open_ended = tuple(path for path in known if path.endswith("."))
    return [
        f"{step.place}: the flow has no column {name!r}; {suggestion(name, set(known) - set(open_ended))}"
        for step in flow.expectations
        for name in (*step.filled, *step.unique)
        if name not in known and not name.startswith(open_ended)
    ]


def _paths(step: nodes.Row | nodes.NestedList, lead: str = "") -> Iterator[str]:
    """Its columns, and theirs as in ``lines.price``. A path that ends with a dot may go on in any way."""
    yield from (lead + column for column in step.columns)
    if isinstance(step, nodes.NestedList):
        for item in step.items:
            yield from _paths(item, lead)
        return
    if not step.has_known_columns:
        yield lead
    for child in step.children:
        if isinstance(child, nodes.NestedItem | nodes.NestedList):
            yield from _paths(child, f"{lead}{child.name}.")
        elif isinstance(child, nodes.Value) and variable_of(child).kind == "json":
            yield f"{lead}{child.name}."
