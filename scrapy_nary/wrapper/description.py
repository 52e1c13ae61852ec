"""A wrapper's rules in XPath's notation, with a few functions and axes of our own."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from scrapy_nary.page.readings import IMAGE, WITHOUT, WITHOUT_ANY
from scrapy_nary.wrapper.anchors import Anchor
from scrapy_nary.wrapper.filters import OUTSIDE_TEASERS, Clause, Filter, Test
from scrapy_nary.wrapper.rules import Cascade, Route
from scrapy_nary.wrapper.scopes import OWN, SECTION, RouteScope

_AXES = {
    "parent": "parent::*",
    "grandparent": "ancestor::*[2]",
    "great-grandparent": "ancestor::*[3]",
    "ancestor": "ancestor::*",
    "previous": "preceding-sibling::*[1]",
    "next": "following-sibling::*[1]",
    "line": "rest-of-line()",
    "child": "*",
    "descendant": ".//*",
}
_PROPERTIES = {
    "tag": "self::{bare}",
    "class": "has-class({quoted})",
    "classes": "@class={quoted}",
    "class-stem": "class-like({quoted})",
    "class-word": "class-has-word({quoted})",
    "id-stem": "id-like({quoted})",
    "has-attribute": "@{bare}",
    "link-path": "starts-with(link-path(), {quoted})",
    "link-start": "starts-with(@href|@src, {quoted})",
    "position": "position()={bare}",
    "position-from-end": "position-from-end()={bare}",
    "children": "count(*)={bare}",
    "after": "text-before()={quoted}",
    "after-word": "word-before()={quoted}",
    "column": "column()={bare}",
    "row": "row()={bare}",
    "header-level": "header-level()={bare}",
    "text": ".={quoted}",
    "starts": "starts-with(., {quoted})",
    "filled": "normalize-space()",
    "banner": "is-banner()",
    "hidden": "is-hidden()",
    "struck": "is-struck()",
    "has-digit": "has-digit()",
    "placeholder": "is-placeholder()",
    "teaser": "in-teaser()",
    "next-label": "is-next-label()",
    "own-icon": "is-icon({quoted})",
    "own-label-stem": "label-stem()={quoted}",
    "after-stem": "text-before-stem()={quoted}",
    "own-label": "label()={quoted}",
    "wording": "label-like({quoted})",
    "own-label-gist": "label-gist()={quoted}",
    "own-label-word": "label-word()={quoted}",
}


_MAX_NAME_WIDTH = 24
_MIN_RULE_WIDTH = 20
_BREAKS = re.compile(r"(?<=\])(?=\[|//)|(?<= )(?=and |or )|(?<=   )(?=\()|(?<=; )")


class _Line(NamedTuple):
    margin: str
    rule: str


class _Axis(NamedTuple):
    """The step from the seed, and what it means where XPath has no such axis."""

    step: str
    meaning: str = ""


_SCOPES = {
    "self": _Axis("self::"),
    "inside": _Axis(".//"),
    "within": _Axis("{anchor}//"),
    "after": _Axis("following::", "up to the next seed"),
    "before": _Axis("preceding::", "back to the previous seed"),
    "above": _Axis("preceding::", "the nearest, past other seeds"),
    "below": _Axis("following::", "the nearest, past other seeds"),
    "row": _Axis("grid-row::"),
    "column": _Axis("grid-column::"),
    "up": _Axis("grid-column::", "the nearest above"),
    "down": _Axis("grid-column::", "the nearest below"),
    "page": _Axis("//"),
    "lines": _Axis("lines()//"),
    "unpacked": _Axis("unpacked()//"),
    "json": _Axis("json()//"),
}
_EDGES = {OWN: "not in a nested record", SECTION: "not past a higher heading"}
_READINGS = {
    "text": "",
    "source-lines": "/source-lines()",
    "markup": "/text-of-html()",
    "cents.": "/with-cents('.')",
    "cents,": "/with-cents(',')",
    IMAGE: "/image()",
    "figure": "/figure()",
    "title": "/title()",
    "uncut": "/uncut()",
    "own": "/text()",
    "tail": "/following-sibling::text()[1]",
    "lead": "/preceding-sibling::text()[1]",
    "phrase": "/rest-of-phrase()",
    "rest": "/rest-of-line()",
    "section": "/rest-of-section()",
    "passage": "/rest-of-passage()",
}


def describe(
    columns: Sequence[str], cascades: Sequence[Cascade], *, fallbacks: bool = True, width: int | None = None
) -> str:
    """With a `width`, longer lines go on in the next, where possible between two tests."""
    lines = [line for n, it in enumerate(cascades) for line in _cascade(columns, it, n, fallbacks)]
    return "\n".join(part for line in lines for part in _wrapped(line, width))


def _cascade(columns: Sequence[str], cascade: Cascade, number: int, fallbacks: bool) -> Iterator[_Line]:
    seed = cascade.seed
    where = f"{_SCOPES[seed.tree].step}{seed.tag}{_filter(seed.filter)}" if seed.tag else "the page"
    where += ", unpacked" * (seed.tree == "unpacked" and not seed.tag)
    where += f"   (of several tables, those under {seed.table_heading!r})" * bool(seed.table_heading)
    where += "   (and for each row and column that it spans)" * cascade.each_slot
    if not number:
        yield _Line("", f"A row for each seed: {where}")
    else:
        yield _Line("", "")
        yield _Line(
            "", f"{'A row for each other seed' if seed.tag else 'If there is none, one row for'}: {where}"
        )
    width = min(max(map(cell_len, columns)), _MAX_NAME_WIDTH)
    for column, stage in zip(columns, cascade.stages, strict=True):
        rules = [describe_route(route) for route in stage.routes[:1]] or ["always null"]
        rules += [f"else {describe_route(route)}" for route in stage.routes[1:]]
        rules += [f"in doubt {describe_route(route)}" for route in stage.fallbacks if fallbacks]
        if cell_len(name := column) > width:
            yield _Line("  ", name)
            name = ""
        yield from (_Line(f"  {set_cell_size('' if n else name, width)}  ", it) for n, it in enumerate(rules))


def _wrapped(line: _Line, width: int | None) -> Iterator[str]:
    text, indent = line.margin, " " * (cell_len(line.margin) + 4)
    if width is None:
        yield text + line.rule
        return
    room = max(width - len(indent), _MIN_RULE_WIDTH)
    for piece in (it for part in _BREAKS.split(line.rule) for it in chop_cells(part, room)):
        if cell_len(text + piece.rstrip()) > len(indent) + room:
            yield text.rstrip()
            text, piece = indent, piece.lstrip()
        text += piece
    yield text


def describe_route(route: Route) -> str:
    step, meaning = _SCOPES[route.scope.kind]
    rule = route.filter
    if route.scope.kind == "page" and len(rule) == 1 and OUTSIDE_TEASERS in rule[0]:
        step, rule = "main()//", (tuple(test for test in rule[0] if test != OUTSIDE_TEASERS),)
    path = step.format(anchor=_anchor(route.scope.anchor)) + route.tag + _filter(rule)
    path = "." if route.scope.kind == "self" and () in route.filter else path
    path += f"[{route.nth}]" * (route.nth > 1) + _reading(route.reading)
    notes = [
        meaning,
        _bounds(route.scope),
        f"all, as {'one text' if route.joined else 'a list'}" * (not route.nth),
    ]
    notes += [f"regexp {route.regexp}"] * bool(route.regexp) + [f"split at {route.separator!r}"] * bool(
        route.separator
    )
    return f"{path}   ({'; '.join(filter(None, notes))})" if any(notes) else path


def _reading(reading: str) -> str:
    if reading.startswith(WITHOUT_ANY):
        return f"/text-without-any({', '.join(map(repr, reading.removeprefix(WITHOUT_ANY).split()))})"
    if reading.startswith(WITHOUT):
        return f"/text-without({reading.removeprefix(WITHOUT)!r})"
    return _READINGS.get(reading, f"/{reading}")


def _bounds(scope: RouteScope) -> str:
    if scope.kind == "column" and scope.anchor:
        return f"the cell is {_anchor(scope.anchor)}" + ", counted from the end" * bool(scope.option)
    inside = f"inside {_anchor(scope.anchor)}" if scope.anchor and scope.kind != "within" else ""
    edge = scope.option and _EDGES.get(scope.option, f"not past <{scope.option}>")
    return "; ".join(filter(None, [inside, edge]))


def _anchor(anchor: Anchor | None) -> str:
    if anchor is None:
        return ""
    named = f"[has-class({anchor.class_name!r})]" if anchor.class_name else ""
    return f"ancestor-or-self::{anchor.tag}{named}[{anchor.nth}]"


def _filter(rule: Filter) -> str:
    if len(rule) == 1:
        return describe_clause(rule[0])
    return "[" + " or ".join(" and ".join(map(_test, clause)) for clause in rule) + "]"


def describe_clause(clause: Clause) -> str:
    return "".join(f"[{_test(test)}]" for test in clause)


def _test(test: Test) -> str:
    name, _, value = test.value.partition("=")
    if test.property == "attribute":
        text = f"@{name}={value!r}"
    else:
        pattern = _PROPERTIES.get(test.property, test.property + "()={quoted}")
        text = pattern.format(bare=test.value, quoted=repr(test.value))
    axis = _AXES.get(test.axis)
    if axis and test.property == "tag" and axis.endswith("*"):
        text = axis[:-1] + test.value
    elif axis:
        text = axis if test.property == "exists" else f"{axis}[{text}]"
    return f"not({text})" if test.negated else text
