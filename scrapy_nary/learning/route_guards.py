"""Keeping a route sound on pages that differ from the labelled ones, at no cost on those."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice
from unicodedata import category

from scrapy_nary.learning.filter_tests import is_naming, is_own, is_positional
from scrapy_nary.learning.route_filter import ScoredRoute
from scrapy_nary.learning.route_results import RouteResults
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.kinds import fits
from scrapy_nary.page.labels import HEADING_TAGS
from scrapy_nary.wrapper.filters import Test
from scrapy_nary.wrapper.rules import Route, Stage
from scrapy_nary.wrapper.scopes import NEAREST_KINDS

_OWN_NAMES = ("class", "own-label", "caption", "icon", "starts", "unit")
_MAX_GUARD_COST = 2.6  # A plain class of a child.
_SIDES = (1, 2, -1)  # The neighbours that a gap can move into the value's place.
_MAX_ROWS = 12
_MAX_LOST_SHARE = 0.3
_STRUCK = Test("self", "struck", "")


def _goes_by_order(scored: ScoredRoute) -> bool:
    route = scored.route
    if (
        route.nth != 1
        or len(route.filter) > 1
        or route.separator
        or route.scope.kind in ("self", *NEAREST_KINDS)
    ):
        return False
    counts = any(is_positional(test) and not is_own(test, "row", "column") for test in route.filter[0])
    return counts or "filter.ambiguous" in scored.features


def steadiest_first(ranked: list[ScoredRoute], results: RouteResults) -> list[ScoredRoute]:
    """If the best route takes a neighbour in unlabelled rows, one that names the value goes first."""
    best = ranked[0]
    if best.errors or not _goes_by_order(best):
        return ranked
    limit = best.cost + results.seed_set.training_set.options.report_margin
    exact = (it for it in ranked if not it.errors and it.cost < limit and not it.is_ambiguous)
    named = next((it for it in exact if _asks_only_names(it.route)), None)
    if named is None:
        return ranked
    refusing = (_refusing(best.route, name) for name in _names_of_neighbours(best.route, results))
    slips = any(not results.agree(other, best.route) for other in refusing)
    return [named, *(it for it in ranked if it is not named)] if slips else ranked


def _asks_only_names(route: Route) -> bool:
    tests = [test for test in route.filter[0] if not test.negated]
    return route.nth == 1 and bool(tests) and all(is_naming(it) or is_own(it, "unit") for it in tests)


def _refusing(route: Route, name: Test) -> Route:
    return replace(route, filter=((*route.filter[0], name._replace(negated=True)),))


def guarded(route: Route, scored: ScoredRoute, results: RouteResults) -> Route:
    """A route that goes by order, made to refuse the neighbours that can be told from its value."""
    if not _goes_by_order(scored):
        return route
    found = sum(map(bool, results.results(route).values()))
    for name in list(dict.fromkeys(_names_of_neighbours(route, results))):
        other = _refusing(route, name)
        lost = found - sum(map(bool, results.results(other).values()))
        if lost <= _MAX_LOST_SHARE * found and results.agree_on_labels(other, route):
            route = other
    return route


def for_numbers(route: Route, scored: ScoredRoute, results: RouteResults, column: str) -> Route:
    """Words in the place of a bare number, such as "No reviews yet", stand for its absence."""
    is_counted = _goes_by_order(scored) and any(is_own(it, "position") for it in route.filter[0])
    if not is_counted or results.kinds[column] != {"9"} or not _reads_all(route) or route.tag in CELL_TAGS:
        return route
    other = replace(route, filter=((*route.filter[0], Test("self", "has-digit", "")),))
    return other if results.agree(other, route) else route


def _names_of_neighbours(route: Route, results: RouteResults) -> Iterator[Test]:
    """For each side, the plainest name that the neighbour has in most labelled rows, and no value has."""
    training_set = results.seed_set.training_set
    every = replace(route, nth=0, filter=(tuple(it for it in route.filter[0] if not is_positional(it)),))
    has_label = any(is_own(test, "after") and any(map(str.isalpha, test.value)) for test in route.filter[0])
    own: set[Test] = set()
    sides: dict[int, list[frozenset[Test]]] = {side: [] for side in _SIDES}
    for row in list(results.seed_set.seeds)[:_MAX_ROWS]:
        if (hit := results.hit(route, row)) and (run := results.hit(every, row)) and hit.element in run.items:
            own |= row.page.features.of(hit.element)
            at = run.items.index(hit.element)
            for side, seen in sides.items():
                if 0 <= at + side < len(run.items) and _stand_together(hit.element, run.items[at + side]):
                    seen.append(row.page.features.of(run.items[at + side]))
    for seen in sides.values():
        counts = Counter(chain.from_iterable(tests - own for tests in seen))
        theirs = [test for test, count in counts.items() if count > max(1, len(seen) / 2)]
        names = (it for it in theirs if _is_name(it) and (it.property != "unit" or not has_label))
        plain = (it for it in names if not training_set.features(it).get("test.state_or_layout_class"))
        costs = sorted((training_set.cost(it), it) for it in plain)
        words = [it for it in theirs if is_own(it, "word") and it.value.istitle() and len(it.value) > 4]
        if costs and costs[0][0] <= _MAX_GUARD_COST:
            yield costs[0][1]
        elif words and not has_label:  # The template's own, as in "Directed by".
            yield min(words, key=lambda it: (training_set.cost(it), it))


def _stand_together(one: Element, other: Element) -> bool:
    """Whether they are siblings, or the children of siblings."""
    pairs = zip(one.iterancestors(), other.iterancestors(), strict=False)
    return any(mine is its for mine, its in islice(pairs, 2))


def _is_name(test: Test) -> bool:
    is_class = test.property == "class" and test.axis in ("parent", "child") and is_naming(test)
    return is_class or (is_own(test, *_OWN_NAMES) and not is_positional(test))


def without_marks(stage: Stage, results: RouteResults, column: str) -> Stage:
    """Later records may have an old price beside a price, or a badge in their heading."""
    first, seed_set = stage.routes[0], results.seed_set
    if not _reads_all(first) or first.scope.kind == "json":
        return stage
    if any(page.view.document.is_xml for page in seed_set.bounds):
        return stage
    if all(map(_is_price_or_date, results.kinds[column])):
        reading = "own" if _has_notes(first, results, column) else "figure"
    elif first.tag in HEADING_TAGS and not stage.shared and not seed_set.is_detail:
        reading = "title"
    else:
        return stage
    stage = _changed(stage, results, lambda route: replace(route, reading=reading), _reads_all)
    if all(map(_is_price, results.kinds[column])) and first.tag not in CELL_TAGS:
        stage = _changed(stage, results, lambda route: _refusing(route, _STRUCK), _takes_first)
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


def _reads_all(route: Route) -> bool:
    return route.reading == "text" and not route.regexp


def _is_price_or_date(kind: str) -> bool:
    return kind.count("9") > 1 or _is_price(kind)


def _is_price(kind: str) -> bool:
    return "9" in kind and any(category(sign) == "Sc" for sign in kind)
