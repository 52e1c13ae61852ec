"""The routes that fit the labels as well as a column's own, and how many votes each has.

Two pages leave many such routes. Where those that go by different signs agree, they are mostly right.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain

from scrapy_nary.learning.filter_tests import is_positional
from scrapy_nary.learning.route_filter import ScoredRoute, is_in_title
from scrapy_nary.learning.route_results import RouteResults
from scrapy_nary.wrapper.filters import ANY_TAG, OUTSIDE_TEASERS
from scrapy_nary.wrapper.rules import Route
from scrapy_nary.wrapper.votes import ALL_VOTES, QUORUM

_MAX_RIVALS = 7
_STEM = 5  # Names that begin alike, such as a label and its gist, are one sign.


def vote_shares(ranked: Sequence[ScoredRoute], results: RouteResults) -> dict[Route, float]:
    """For the first route, and then the others with the largest shares.

    A route has less the more it costs. One that is like a better one gives that one half of its share.
    """
    weights: dict[Route, float] = {}
    for scored in ranked:
        weight = math.exp(min(ranked[0].cost - scored.cost, 0) / 2)
        if alike := next((it for it in weights if _is_alike(scored.route, it, results)), None):
            weights[alike] += weight / 2
        else:
            weights[scored.route] = weight
    first, *others = weights
    kept = [first, *sorted(others, key=lambda it: -weights[it])[:_MAX_RIVALS]]
    whole = sum(weights[it] for it in kept)
    return {it: weights[it] / whole for it in kept}


def rivals_of(ranked: Sequence[ScoredRoute], results: RouteResults) -> dict[Route, int]:
    """The rivals of the first route, with their votes."""
    _, *shares = vote_shares(ranked, results).items()
    return {route: votes for route, share in shares if (votes := int(ALL_VOTES * share))}


def in_any_tag(scored: ScoredRoute) -> ScoredRoute:
    """A link in training may be a ``span`` later."""
    return scored.plus({"reading.any_tag": 1})._replace(route=replace(scored.route, tag=ANY_TAG))


def sure_rival(first: ScoredRoute, others: Sequence[ScoredRoute]) -> Route | None:
    """One that finds the value where the first route may not: in the page's heading, or as no link."""
    shown = [
        it.route
        for it in others
        if not it.is_ambiguous and it.route.scope.kind != "json" and it.route.reading[0] != "@"
    ]
    titles = (
        it
        for it in shown
        if it.scope.kind == "page" and (it.tag == "h1" or any(map(is_in_title, it.filter[0])))
    )
    is_link = first.route.tag == "a" and first.route.reading == "text"
    return next(chain(titles, (it for it in shown if is_link and it.tag not in ("a", ANY_TAG))), None)


def with_quorum(votes: Mapping[Route, int], route: Route) -> dict[Route, int]:
    """This rival can fill a gap by itself, and the others give way."""
    if votes.get(route, 0) >= QUORUM:
        return dict(votes)
    share = (ALL_VOTES - QUORUM) / ALL_VOTES
    return {route: QUORUM} | {
        it: left for it, count in votes.items() if it != route and (left := int(share * count))
    }


def _is_alike(route: Route, other: Route, results: RouteResults) -> bool:
    """Whether the two would go wrong together. They do not if they already differ on some record."""
    (way, signs), (its_way, its_signs) = _signs(route), _signs(other)
    has_sign = signs >= its_signs or not signs.isdisjoint(its_signs)
    return way == its_way and has_sign and results.values(route) == results.values(other)


@lru_cache(maxsize=4096)
def _signs(route: Route) -> tuple[object, set[str | None]]:
    tests = (test for clause in route.filter for test in clause if test != OUTSIDE_TEASERS)
    signs = {None if is_positional(test) else test.value.casefold()[:_STEM] for test in tests}
    return (route.tag, route.reading.replace("source-lines", "text"), bool(route.regexp)), signs
