"""Judging routes by unlabelled records, where the other routes and the aligned field say what is likely."""

from collections.abc import Mapping, Sequence
from statistics import mean

from scrapy_nary.drift.likelihood import UsualValues, ValueKey, Vote, chances, key_of
from scrapy_nary.learning.rivals import vote_shares
from scrapy_nary.learning.route_filter import ScoredRoute
from scrapy_nary.learning.route_results import RouteResults
from scrapy_nary.page.document import Element
from scrapy_nary.wrapper.profile import MAX_VALUE_LENGTH
from scrapy_nary.wrapper.rules import Route
from scrapy_nary.wrapper.votes import is_from, is_of_kind


def by_unlabelled(
    results: RouteResults, column: str, exact: Sequence[ScoredRoute], beside: Mapping[str, Route]
) -> ScoredRoute:
    """The cheapest route, once each has paid for the values it gives that are not the likeliest."""
    shares = vote_shares(exact, results)
    disputed = [
        seed for seed in results.unlabelled if len({key_of(results.of(it)[seed]) for it in shares}) > 1
    ]
    if not disputed:
        return exact[0]
    likely = _chances(results, column, shares, disputed, beside)
    counts = {it: len(set(results.values(it)) - {None}) for it in shares}
    varies = max(counts.values()) > 2

    def cost(scored: ScoredRoute) -> float:
        hits = results.of(scored.route)
        losses = [max(it.values()) - it.get(key_of(hits[seed]), 0) for seed, it in likely.items()]
        share = mean(losses) * len(disputed) / len(results.unlabelled)
        features = {"unlabelled.unlikely": max(losses), "unlabelled.unlikely_share": share}
        return scored.plus(features, {"unlabelled.constant": counts[scored.route] == 1 and varies}).cost

    # A route that was put first for another reason than its cost keeps that lead.
    lead = exact[0].cost - min(it.cost for it in exact)
    # One that takes the first of several always finds something, which is no merit.
    choices = (it for it in exact if it.route in shares and it.is_ambiguous <= exact[0].is_ambiguous)
    return min(choices, key=lambda it: cost(it) - lead * (it is exact[0]))


def _chances(
    results: RouteResults,
    column: str,
    shares: dict[Route, float],
    seeds: Sequence[Element],
    beside: Mapping[str, Route],
) -> dict[Element, dict[ValueKey, float]]:
    """A value is in its place if it is in an aligned field that holds the column's labels."""
    rows, field_of = results.seed_set.seeds, results.seed_set.training_set.groups.of.get
    fields = {field_of(hit.element) for row in rows for it in shares if (hit := results.hit(it, row))}
    lengths = [
        min(len(row.filled[column].items[0]), MAX_VALUE_LENGTH) for row in rows if column in row.filled
    ]
    usual = UsualValues(results.kinds[column], min(lengths), max(lengths), results.has_gaps(column))

    def holds_labels(other: Route) -> bool:
        pairs = ((results.hit(next(iter(shares)), row), results.hit(other, row)) for row in rows)
        return any(one and two and one.value != two.value and is_from(one, two) for one, two in pairs)

    beside = {name: it for name, it in beside.items() if not holds_labels(it)}  # As a title holds its year.

    def vote(route: Route, seed: Element) -> Vote:
        if (hit := results.of(route)[seed]) is None:
            return Vote(None, shares[route])
        others = ((results.of(it)[seed], results.kinds[name]) for name, it in beside.items())
        is_taken = any(it and is_from(hit, it) and is_of_kind(it, kinds) for it, kinds in others)
        return Vote(hit, shares[route], field_of(hit.element) in fields, is_taken)

    def chances_at(seed: Element) -> dict[ValueKey, float]:
        """No label vouches for these records, so another column's value is no better than a gap."""
        votes = [vote(route, seed) for route in shares]
        return chances(votes, usual) | {key_of(it.hit): 0 for it in votes if it.is_taken}

    return {seed: chances_at(seed) for seed in seeds}
