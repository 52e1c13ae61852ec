"""Keeping a route that goes by order from taking a neighbour, when a gap moves one into its place."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from scrapy_nary.learning.filter_tests import is_naming, is_own, is_positional
from scrapy_nary.learning.route_filter import ScoredRoute
from scrapy_nary.learning.route_results import RouteResults
from scrapy_nary.learning.training_set import TrainingPage
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.wrapper.filters import Test
from scrapy_nary.wrapper.rules import Route
from scrapy_nary.wrapper.scopes import NEAREST_KINDS

_OWN_NAMES = ("class", "own-label", "caption", "icon", "starts", "unit")
_MAX_GUARD_COST = 2.6  # A plain class of a child.
_SIDES = (1, 2, -1)  # The neighbours that a gap can move into the value's place.
_MAX_ROWS = 12
_MAX_LOST_SHARE = 0.3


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
    others = (refusing(best.route, name) for name in _names_of_neighbours(best.route, results))
    slips = any(not results.agree(other, best.route) for other in others)
    return [named, *(it for it in ranked if it is not named)] if slips else ranked


def _asks_only_names(route: Route) -> bool:
    tests = [test for test in route.filter[0] if not test.negated]
    return route.nth == 1 and bool(tests) and all(is_naming(it) or is_own(it, "unit") for it in tests)


def refusing(route: Route, name: Test) -> Route:
    return replace(route, filter=((*route.filter[0], name._replace(negated=True)),))


def guarded(route: Route, scored: ScoredRoute, results: RouteResults) -> Route:
    """A route that goes by order, made to refuse the neighbours that can be told from its value."""
    if not _goes_by_order(scored):
        return route
    found = sum(map(bool, results.results(route).values()))
    for name in list(dict.fromkeys(_names_of_neighbours(route, results))):
        other = refusing(route, name)
        lost = found - sum(map(bool, results.results(other).values()))
        if lost <= _MAX_LOST_SHARE * found and results.agree_on_labels(other, route):
            route = other
    return route


def for_numbers(route: Route, scored: ScoredRoute, results: RouteResults, column: str) -> Route:
    """Words in the place of a bare number, such as "No reviews yet", stand for its absence."""
    is_counted = _goes_by_order(scored) and any(is_own(it, "position") for it in route.filter[0])
    if not is_counted or results.kinds[column] != {"9"} or not reads_all(route) or route.tag in CELL_TAGS:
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
                    seen.append(_own_tests(run.items[at + side], row.page))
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


def _own_tests(element: Element, page: TrainingPage) -> frozenset[Test]:
    """A child may name the text that it opens. Amid a text it is only a link or a marked word."""
    tests = page.features.of(element)
    return frozenset(it for it in tests if it.axis != "child") if (element.text or "").strip() else tests


def _stand_together(one: Element, other: Element) -> bool:
    """Whether they are siblings, or the children of siblings."""
    pairs = zip(one.iterancestors(), other.iterancestors(), strict=False)
    return any(mine is its for mine, its in islice(pairs, 2))


def _is_name(test: Test) -> bool:
    is_class = test.property == "class" and test.axis in ("parent", "child") and is_naming(test)
    return is_class or (is_own(test, *_OWN_NAMES) and not is_positional(test))


def reads_all(route: Route) -> bool:
    return route.reading == "text" and not route.regexp
