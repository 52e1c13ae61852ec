"""Choosing rivals: routes that fit the labels as well as a column's own, by other signs. Doubts ask them."""

from collections.abc import Sequence

from scrapy_nary.learning.filter_tests import is_positional
from scrapy_nary.learning.route_filter import ScoredRoute
from scrapy_nary.learning.route_results import RouteResults
from scrapy_nary.wrapper.filters import ANY_TAG, OUTSIDE_TEASERS
from scrapy_nary.wrapper.rules import Route, reads_shown_text

_MAX_RIVALS = 3
_STEM = 5  # Names that begin alike, such as a label and its gist, are one sign.


def rivals_for(
    routes: Sequence[Route], ranked: Sequence[ScoredRoute], results: RouteResults
) -> tuple[Route, ...]:
    """One that disputes a row of the training pages must be no dearer than the column's own route."""
    first, rivals = routes[0], list[Route]()
    exact = (it for it in ranked if not it.errors and it.route.tag != ANY_TAG and it.route not in routes)
    for _, cost, route, _ in sorted(exact, key=lambda it: (not reads_shown_text(it.route), it.cost)):
        if any(_is_alike(route, other) for other in (first, *rivals)):
            continue
        if cost <= ranked[0].cost or results.only_repeats(route, first):
            rivals.append(route)
        if len(rivals) == _MAX_RIVALS:
            break
    return tuple(rivals)


def _is_alike(route: Route, other: Route) -> bool:
    """Whether the two would go wrong together."""
    if (route.tag, route.reading, route.regexp) != (other.tag, other.reading, other.regexp):
        return False
    signs, others = _signs(route), _signs(other)
    return signs == others or bool(signs & others)


def _signs(route: Route) -> set[str | None]:
    tests = (test for clause in route.filter for test in clause if test != OUTSIDE_TEASERS)
    return {None if is_positional(test) else test.value.casefold()[:_STEM] for test in tests}
