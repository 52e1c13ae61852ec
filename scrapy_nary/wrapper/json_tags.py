"""Which parts of a page's JSON a wrapper can see, so that only those need become elements."""

from collections.abc import Sequence

from scrapy_nary.wrapper.fallbacks import evidence_for
from scrapy_nary.wrapper.filters import ANY_TAG, UPWARD, Test
from scrapy_nary.wrapper.rules import Cascade, Route

_NAMES = frozenset({"tag", "attribute", "has-attribute", "exists"})
_CONTENT = frozenset({"text", "kind", "first-character", "form", "has-digit", "unit", "filled", "children"})
_INWARD = frozenset({"self", "child", "descendant"})


def json_tags(cascades: Sequence[Cascade]) -> frozenset[str] | None:
    """The tags that their routes seek there, or None if a rule may ask about other elements too."""
    routes = [
        route
        for cascade in cascades
        for stage in cascade.stages
        for route in (
            *stage.routes,
            *stage.rivals[: len(stage.votes)],
            *(it for it in stage.fallbacks if evidence_for(it, stage.routes[0])),
        )
        if route.scope.kind == "json"
    ]
    if any(cascade.seed.tree == "json" for cascade in cascades) or not all(map(_keeps_to_branch, routes)):
        return None
    return frozenset(route.tag for route in routes)


def _keeps_to_branch(route: Route) -> bool:
    is_inward = route.reading in ("text", "source-lines", "markup", "own") or route.reading[0] == "@"
    tests = (test for clause in route.filter for test in clause)
    return is_inward and route.tag not in (ANY_TAG, "json") and all(map(_is_on_branch, tests))


def _is_on_branch(test: Test) -> bool:
    if test.axis in UPWARD:
        return test.property in _NAMES
    return test.axis in _INWARD and test.property in _NAMES | _CONTENT
