"""Leaving out what later records may have beside a value: an old price, a badge or a note."""

from collections.abc import Callable
from dataclasses import replace
from unicodedata import category

from scrapy_nary.learning.route_guards import reads_all, refusing
from scrapy_nary.learning.route_results import RouteResults
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.kinds import fits
from scrapy_nary.page.labels import HEADING_TAGS
from scrapy_nary.wrapper.filters import Test
from scrapy_nary.wrapper.rules import Route, Stage
from scrapy_nary.wrapper.scopes import NEAREST_KINDS

_STRUCK = Test("self", "struck", "")


def without_marks(stage: Stage, results: RouteResults, column: str) -> Stage:
    """Later records may have an old price beside a price, or a badge in their heading."""
    first, seed_set = stage.routes[0], results.seed_set
    if not reads_all(first) or first.scope.kind == "json":
        return stage
    if any(page.view.document.is_xml for page in seed_set.bounds):
        return stage
    if all(map(_is_price_or_date, results.kinds[column])):
        reading = "own" if _has_notes(first, results, column) else "figure"
    elif first.tag in HEADING_TAGS and not stage.shared:
        reading = "title"
    else:
        return stage
    stage = _changed(stage, results, lambda route: replace(route, reading=reading), reads_all)
    if all(map(_is_price, results.kinds[column])) and first.tag not in CELL_TAGS:
        stage = _changed(stage, results, lambda route: refusing(route, _STRUCK), _takes_first)
    return stage


def _changed(
    stage: Stage, results: RouteResults, change: Callable[[Route], Route], applies: Callable[[Route], bool]
) -> Stage:
    """The stage with its routes changed, unless that changes a labelled value."""
    routes, fallbacks = (
        tuple(change(route) if applies(route) else route for route in group)
        for group in (stage.routes, stage.fallbacks)
    )
    is_same = all(map(results.agree_on_labels, routes, stage.routes))
    return replace(stage, routes=routes, fallbacks=fallbacks) if is_same else stage


def _takes_first(route: Route) -> bool:
    return route.nth == 1 and len(route.filter) == 1 and route.scope.kind not in ("self", *NEAREST_KINDS)


def _has_notes(route: Route, results: RouteResults, column: str) -> bool:
    """Whether unlabelled rows have a date with words in an element beside it, such as "Today"."""
    kinds, own = results.kinds[column], results.results(replace(route, reading="own"))
    texts = (
        (str(hit.value), str(its.value) if (its := own[seed]) else "")
        for seed, hit in results.results(route).items()
        if hit
    )
    pairs = [(text, part) for text, part in texts if text != part]
    return (
        bool(pairs)
        and not any(map(_is_price, kinds))
        and all(
            part and fits(part, kinds) and not any(map(str.isdigit, text.replace(part, "")))
            for text, part in pairs
        )
    )


def _is_price_or_date(kind: str) -> bool:
    return kind.count("9") > 1 or _is_price(kind)


def _is_price(kind: str) -> bool:
    return "9" in kind and any(category(sign) == "Sc" for sign in kind)
