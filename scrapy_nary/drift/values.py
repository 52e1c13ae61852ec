"""The values of a column that its rivals and the fitted model make unlikely."""

from collections.abc import Iterator
from typing import NamedTuple

from scrapy_nary.drift.check import ExpectedColumn, PageCheck
from scrapy_nary.drift.likelihood import UsualValues, Vote, chances, is_credible, key_of
from scrapy_nary.drift.profile import path_digest
from scrapy_nary.wrapper.routes import Hit
from scrapy_nary.wrapper.votes import ALL_VOTES

LEAST_CHANCE = 0.8  # With folds by site, doubts of all kinds then fall on about one right page in ten.


class UnlikelyValue(NamedTuple):
    """`other` is the likeliest value that a rival gives in place of the row's `own`."""

    row: int
    own: Hit | None
    other: Hit


def unlikely_values(check: PageCheck, column: ExpectedColumn) -> Iterator[UnlikelyValue]:
    usual = usual_values(column)
    for row, votes in votes_by_row(check, column).items():
        own, likely = check.page.records[row].hits[column.number], chances(votes, usual)
        others = [
            it.hit for it in votes if it.hit and is_credible(it, usual) and key_of(it.hit) != key_of(own)
        ]
        if others and likely.get(key_of(own), 1) < LEAST_CHANCE:
            yield UnlikelyValue(row, own, max(others, key=lambda hit: likely[key_of(hit)]))


def usual_values(column: ExpectedColumn) -> UsualValues:
    summary = column.column.values
    return UsualValues(column.kinds, summary.shortest or 1, summary.longest or 1, not column.is_required)


def votes_by_row(check: PageCheck, column: ExpectedColumn) -> dict[int, list[Vote]]:
    prober, stage = check.prober, check.prober.cascade.stages[column.number]
    shares = [it / ALL_VOTES for it in stage.votes] or [1 / (len(stage.rivals) + 2) for _ in stage.rivals]
    paths = column.column.paths
    found = list(map(prober.ask, stage.rivals))

    def vote(hit: Hit | None, share: float, row: int) -> Vote:
        if hit is None:
            return Vote(None, share)
        is_in_place = not paths or path_digest(hit.element) in paths
        is_taken = column.is_template(str(hit.value)) or prober.is_taken(hit, row, column.number)
        return Vote(hit, share, is_in_place, is_taken)

    def votes(row: int) -> list[Vote]:
        hit = prober.records[row].hits[column.number]
        own = vote(None if hit and hit.route in stage.rivals else hit, 1 - sum(shares), row)
        return [own, *(vote(hits.get(row), share, row) for hits, share in zip(found, shares, strict=True))]

    return {row: votes(row) for row in prober.rows}
