"""Reading a fragment of HTML, which lacks the elements that stood around its records in training."""

import re
from collections.abc import Callable, Iterator
from html import escape

from scrapy_nary.errors import PageError
from scrapy_nary.page.document import Document
from scrapy_nary.page.grid import table_grid
from scrapy_nary.wrapper.base import BaseWrapper
from scrapy_nary.wrapper.extraction import parse_for
from scrapy_nary.wrapper.filters import Clause, Test
from scrapy_nary.wrapper.rules import Row

_FIRST_TAG = re.compile(r"(?>\s|<!--.*?-->)*+<(\w+)", re.DOTALL)
_UP_TO_LAST_TABLE = re.compile(r".*<table[^>]*>", re.DOTALL)
_LEVELS = {"parent": 0, "grandparent": 1, "great-grandparent": 2, "ancestor": 3}
_CLASS_TESTS = ("class", "classes", "class-word", "class-stem")
_HEADER_TESTS = ("header", "header-part", "header-gist", "header-word", "table-header")
_PARENTS = {
    **dict.fromkeys(("tr", "tbody", "thead", "tfoot"), "table"),
    **dict.fromkeys(("td", "th"), "tr"),
    **dict.fromkeys(("dt", "dd"), "dl"),
    "li": "ul",
    "option": "select",
}


def lacks_parent(text: str) -> bool:
    """Whether it starts with an element that no page starts with, such as a table's row."""
    return _first_tag(text) in _PARENTS


def read_fragment(
    wrapper: BaseWrapper, text: str, parse: Callable[[str], Document]
) -> tuple[Document, list[Row]]:
    """The fragment as it is, or inside the elements that the rules ask for, if that gives fuller rows.

    Raises PageError for a table's rows whose columns only the missing header would tell.
    """
    head, fault = _table_head(wrapper, text, parse) if _first_tag(text) in ("tr", "tbody") else ("", "")
    best: list[tuple[float, Document, list[Row]]] = []
    for holders in dict.fromkeys(_holders(wrapper, text)):
        before = _with_head(holders, head) if head else holders
        rows = wrapper.rows(parse_for(wrapper.cascades, document := parse(before + text)))
        values = sum(value is not None for row in rows for value in row.values())
        best.append((values / max(len(rows), 1), document, rows))
        if rows and values == len(rows) * len(wrapper.columns):
            break
    _, document, rows = max(best, key=lambda it: it[0])
    if fault and any(all(row[column] is None for row in rows) for column in wrapper.columns):
        raise PageError(
            f"the wrapper finds its columns by the table's header, which these rows lack, and {fault}; "
            "save two of the fragments as pages, inside <table>, and train a wrapper on them"
        )
    return document, rows


def _table_head(wrapper: BaseWrapper, text: str, parse: Callable[[str], Document]) -> tuple[str, str]:
    """The header that bare rows had in training, as far as the rules ask for it; or else why not."""
    asked = {test for test in _main_tests(wrapper) if test.property in _HEADER_TESTS}
    if not asked:
        return "", ""
    document = parse(f"<table>{text}")
    grid = table_grid(next(document.root.iter("table")), "the rows")
    own = {name for column in grid.headers for name in column}
    if grid.marked_header_rows or not grid.header_rows or any(test.value in own for test in asked):
        return "", ""  # They have a header, or are one cell each, as a notice is.
    places, widths = _header_places(wrapper)
    width = max(map(len, grid.rows))
    if widths and str(width) not in widths:
        return "", f"they have {width} columns, where it had {min(widths)}"
    placed = [places.get(str(number + 1), "") for number in range(width)]
    anywhere = iter(
        sorted({it.value for it in asked if it.property == "table-header" and not it.negated} - set(placed))
    )
    names = [name or next(anywhere, "") for name in placed]
    lacking = sorted(it.value for it in asked if it.property != "table-header" and it.value not in placed)
    if any(it.negated and it.value in lacking for it in asked):  # That column would pass for another.
        names = [""] * width
    cells = "".join(f"<th>{escape(name)}</th>" for name in names)
    fault = f"it does not know the place of {lacking[0]!r}" if lacking else ""
    return f"<thead><tr>{cells}</tr></thead>", fault


def _with_head(holders: str, head: str) -> str:
    table = _UP_TO_LAST_TABLE.match(holders)
    return table[0] + head + holders[table.end() :] if table else f"{holders}<table>{head}"


def _main_tests(wrapper: BaseWrapper) -> Iterator[Test]:
    for cascade in wrapper.cascades:
        filters = [cascade.seed.filter, *(it.filter for stage in cascade.stages for it in stage.routes)]
        yield from (test for clauses in filters for clause in clauses for test in clause)


def _header_places(wrapper: BaseWrapper) -> tuple[dict[str, str], set[str]]:
    """The header of each column by its number, and the table's widths. Fallbacks by place hold them."""
    places, widths = {}, set()
    routes = (it for cascade in wrapper.cascades for stage in cascade.stages for it in stage.fallbacks)
    for clause in (clause for route in routes for clause in route.filter):
        own = {test.property: test.value for test in clause if test.axis == "self" and not test.negated}
        if "column" in own and "header-part" in own:
            places[own["column"]] = own["header-part"]
        if "table-width" in own:
            widths.add(own["table-width"])
    return places, widths


def _first_tag(text: str) -> str:
    return first[1].lower() if (first := _FIRST_TAG.match(text)) else ""


def _holders(wrapper: BaseWrapper, text: str) -> Iterator[str]:
    """Start tags to put before the fragment, which may itself hold the nearest ancestors of its seeds."""
    tag = outer = _first_tag(text)
    needed = ""
    while outer := _PARENTS.get(outer, ""):
        needed = f"<{outer}>{needed}"
    yield from (needed, "")
    for cascade in wrapper.cascades if tag not in ("", "html", "body") else ():
        for clause in cascade.seed.filter:
            tags = _start_tags((*clause, *next(iter(cascade.typical_seed), ())), cascade.seed.tag)
            yield from ("".join(reversed(tags[own:])) for own in range(len(tags)))


def _start_tags(clause: Clause, tag: str) -> list[str]:
    """Those of ancestors that pass the clause's tests on markup, from the parent outwards."""
    tests = [it for it in clause if it.axis in _LEVELS and not it.negated]
    tags = []
    for level in range(max((_LEVELS[it.axis] + 1 for it in tests), default=0)):
        tag, attributes = _PARENTS.get(tag, "div"), {"class": ""}
        for test in (it for it in tests if _LEVELS[it.axis] == level):
            example = (
                test.value.replace("#", "1").replace("*", "a1b2c3") if "stem" in test.property else test.value
            )
            if test.property == "tag":
                tag = test.value
            elif test.property in _CLASS_TESTS:
                attributes["class"] += f" {example}"
            elif test.property == "id-stem":
                attributes["id"] = example
            elif test.property in ("attribute", "has-attribute"):
                name, _, attributes[name] = test.value.partition("=")
        tags.append(
            f"<{tag}" + "".join(f' {name}="{escape(it.strip())}"' for name, it in attributes.items()) + ">"
        )
    return tags
