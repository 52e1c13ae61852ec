"""A wrapper's rules in XPath's notation, with a few functions and axes of our own."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scrapy_nary.wrapper.filters import Clause, Filter, Test
from scrapy_nary.wrapper.rules import Cascade, Route
from scrapy_nary.wrapper.scopes import Anchor, RouteScope

_AXES = {
    "parent": "parent::*",
    "grandparent": "ancestor::*[2]",
    "great-grandparent": "ancestor::*[3]",
    "ancestor": "ancestor::*",
    "previous": "preceding-sibling::*[1]",
    "next": "following-sibling::*[1]",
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
    "link-start": "starts-with(@href|@src, {quoted})",
    "position": "position()={bare}",
    "position-from-end": "position-from-end()={bare}",
    "children": "count(*)={bare}",
    "after": "text-before()={quoted}",
    "column": "column()={bare}",
    "row": "row()={bare}",
    "header-level": "header-level()={bare}",
    "text": ".={quoted}",
    "starts": "starts-with(., {quoted})",
    "filled": "normalize-space()",
    "banner": "is-banner()",
    "has-digit": "has-digit()",
}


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
    "json": _Axis("json()//"),
}
_READINGS = {
    "text": "",
    "source-lines": "/source-lines()",
    "own": "/text()",
    "tail": "/following-sibling::text()[1]",
    "lead": "/preceding-sibling::text()[1]",
    "phrase": "/rest-of-phrase()",
    "rest": "/rest-of-line()",
}


def describe(columns: Sequence[str], cascades: Sequence[Cascade]) -> str:
    return "\n".join(line for number, each in enumerate(cascades) for line in _cascade(columns, each, number))


def _cascade(columns: Sequence[str], cascade: Cascade, number: int) -> Iterator[str]:
    seed = cascade.seed
    where = f"{_SCOPES[seed.tree].step}{seed.tag}{_filter(seed.filter)}" if seed.tag else "the page"
    if not number:
        yield f"A row for each seed: {where}"
    else:
        yield f"\n{'A row for each other seed' if seed.tag else 'If there is none, one row for'}: {where}"
    width = max(map(len, columns))
    for column, stage in zip(columns, cascade.stages, strict=True):
        lines = [describe_route(route) for route in stage.routes[:1]] or ["always null"]
        lines += [f"else {describe_route(route)}" for route in stage.routes[1:]]
        lines += [f"in doubt {describe_route(route)}" for route in stage.fallbacks]
        yield from (f"  {'' if n else column:<{width}}  {line}" for n, line in enumerate(lines))


def describe_route(route: Route) -> str:
    step, meaning = _SCOPES[route.scope.kind]
    path = step.format(anchor=_anchor(route.scope.anchor)) + route.tag + _filter(route.filter)
    path = "." if route.scope.kind == "self" and () in route.filter else path
    path += f"[{route.nth}]" * (route.nth > 1) + _READINGS.get(route.reading, f"/{route.reading}")
    notes = [meaning, _bounds(route.scope), "all, as a list" * (not route.nth)]
    notes += [f"regexp {route.regexp}"] * bool(route.regexp) + [f"split at {route.separator!r}"] * bool(
        route.separator
    )
    return f"{path}   ({'; '.join(filter(None, notes))})" if any(notes) else path


def _bounds(scope: RouteScope) -> str:
    if scope.kind == "column" and scope.anchor:
        return f"the cell is {_anchor(scope.anchor)}" + ", counted from the end" * bool(scope.option)
    inside = f"inside {_anchor(scope.anchor)}" if scope.anchor and scope.kind != "within" else ""
    return "; ".join(filter(None, [inside, scope.option and f"not past <{scope.option}>"]))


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
