"""Like siblings that only their order tells apart, where a gap would move one into another's place."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

from scrapy_nary.learning.filter_tests import is_positional
from scrapy_nary.learning.known_routes import fixed_words, goes_by_order
from scrapy_nary.learning.route_results import RouteResults
from scrapy_nary.learning.stages import LearntStage
from scrapy_nary.page.kinds import fits
from scrapy_nary.wrapper.filters import Test
from scrapy_nary.wrapper.rules import Route

_MAX_MOVED = 0.2  # A neighbour with more of the words has them by right, as two teams of a match do.


def in_their_places(results: RouteResults, stages: Sequence[LearntStage]) -> list[LearntStage]:
    """A column with a fixed set of words is known by them, and its neighbours refuse them."""
    stages = list(stages)
    firsts = {
        number: route
        for number, it in enumerate(stages)
        for route in it.stage.routes[:1]
        if route.reading == "text" and not route.regexp and goes_by_order(route, it.is_ambiguous)
    }
    values = {number: _values(results, route) for number, route in firsts.items()}
    for (own, route), (other, neighbour) in permutations(firsts.items(), 2):
        usual = [it for it in values[own].elements() if values[own][it] > values[other][it]]
        words = fixed_words([it for it in usual if fits(it, stages[own].stage.kinds)])
        is_own = sum(values[other][it] for it in words) <= _MAX_MOVED * values[other].total()
        if not (words and is_own and (route.scope, route.tag) == (neighbour.scope, neighbour.tag)):
            continue
        base = tuple(it for it in route.filter[0] if not is_positional(it))
        named = replace(route, nth=1, filter=tuple((*base, Test("self", "text", it)) for it in words))
        first, *rest = stages[other].stage.routes
        refused = (Test("self", "text", it, negated=True) for it in words)
        guarded = replace(first, filter=((*first.filter[0], *refused),))
        if results.agree_on_labels(guarded, first) and _misreads_none(results, named, route):
            stages[own] = _with_routes(stages[own], named, *stages[own].stage.routes)
            stages[other] = _with_routes(stages[other], guarded, *rest)
    return stages


def _values(results: RouteResults, route: Route) -> Counter[str]:
    return Counter(str(hit.value) for hit in results.of(route).values() if hit)


def _misreads_none(results: RouteResults, route: Route, first: Route) -> bool:
    rows = results.seed_set.seeds
    return all(results.value(route, row) in (None, results.value(first, row)) for row in rows)


def _with_routes(learnt: LearntStage, *routes: Route) -> LearntStage:
    return replace(learnt, stage=replace(learnt.stage, routes=routes))
