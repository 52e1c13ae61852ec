"""Values that are labelled as missing though the page has them, where and as it has the others.

Some rule will always part one such row from a few labelled ones, and it would empty other rows by accident.
"""

from collections.abc import Sequence

from scrapy_nary.learning.filter_tests import is_about_text, is_naming, is_positional
from scrapy_nary.learning.route_filter import ScoredRoute
from scrapy_nary.learning.route_results import RouteResults
from scrapy_nary.learning.training_set import LabelledRow
from scrapy_nary.page.kinds import fits
from scrapy_nary.wrapper.filters import OUTSIDE_TEASERS, Test
from scrapy_nary.wrapper.rules import Route

_ENOUGH_FOR_ANY_RULE = 3


def marked_missing(
    results: RouteResults, column: str, rows: Sequence[LabelledRow], usual: ScoredRoute
) -> list[LabelledRow]:
    """The rows without a value in which `usual`, the route for the others, finds one just like theirs."""
    route = usual.route
    if usual.errors or "filter.ambiguous" in usual.features or route.nth > 1:
        return []  # It may have slipped to a neighbour.
    hits = {row: hit for row in rows if (hit := results.hit(route, row))}
    paths = {row.page.index.signature(hit.element).path for row, hit in hits.items() if column in row.filled}
    if results.is_shared(route) or any(map(is_positional, route.filter[0])):
        return []
    return [
        row
        for row, hit in hits.items()
        if column not in row.filled
        and row.page.index.signature(hit.element).path in paths
        and (not isinstance(hit.value, str) or fits(hit.value, results.kinds[column]))
        and not any(other.is_value(hit.value) for other in row.filled.values())
    ]


def names_difference(route: Route, usual: Route, examples: int) -> bool:
    """Whether `route` leaves values out for a reason that so many `examples` of it can show.

    One shows what the value's own element is called, or that it is a placeholder. Two also show a mark on
    its record.
    """
    if examples >= _ENOUGH_FOR_ANY_RULE:
        return True
    if route.nth > 1 or len(route.filter) > 1 or bool(route.regexp) > bool(usual.regexp):
        return False
    added = set(route.filter[0]) - {*usual.filter[0], OUTSIDE_TEASERS}
    is_same_way = (route.scope, route.reading) == (usual.scope, usual.reading)
    return is_same_way and all(_is_reason(test, examples) for test in added)


def _is_reason(test: Test, examples: int) -> bool:
    if test.property == "placeholder":
        return True
    if examples > 1:
        return not is_positional(test) and not is_about_text(test)
    return test.axis == "self" and is_naming(test._replace(negated=False)) and "heading" not in test.property
