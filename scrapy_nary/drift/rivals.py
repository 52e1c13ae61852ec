"""Comparing a page's values with those of the routes that fitted the labels as well."""

from collections.abc import Iterator
from typing import NamedTuple

from scrapy_nary.drift.check import ExpectedColumn, PageCheck, quoted
from scrapy_nary.drift.probes import Prober
from scrapy_nary.wrapper.routes import Hit
from scrapy_nary.wrapper.rules import Route, reads_shown_text


class Dispute(NamedTuple):
    row: int
    reason: str


def disputes(check: PageCheck, column: ExpectedColumn) -> Iterator[Dispute]:
    """One rival may have fitted by chance, so it counts only against a gap or an unusual value."""
    prober, name = check.prober, repr(column.name)
    if not (rivals := prober.cascade.stages[column.number].rivals):
        return
    hits = {row: check.page.records[row].hits[column.number] for row in prober.rows}
    odd = [row for row, hit in hits.items() if hit is None or not check.is_usual(hit, column)]
    for rival in rivals:
        for row, other in _others(check, column, rival, odd):
            if (hit := hits[row]) is None or check.is_usual(other, column):
                odd.remove(row)
                yield Dispute(row, _reason(name, hits.pop(row), other))
    shown = list(filter(reads_shown_text, rivals))
    if len(shown) > 1:
        firsts = dict(_others(check, column, shown[0], list(hits)))
        for row, other in _others(check, column, shown[1], list(firsts)):
            if other.value == firsts[row].value:
                yield Dispute(row, _reason(name, hits.pop(row), other))
    copies = {row: hit for row, hit in hits.items() if hit and not reads_shown_text(hit.route)}
    if shown and check.profile.is_detail:  # There, every rival gave every value of training.
        for row, hit in _unseconded(prober, shown, copies).items():
            reason = f"{name} is {quoted(str(hit.value))} in the page's code, but the page does not show that"
            yield Dispute(row, reason)


def _others(check: PageCheck, column: ExpectedColumn, rival: Route, rows: list[int]) -> list[tuple[int, Hit]]:
    """The rival's values that could be the column's, and that their rows do not have."""
    # In a box around several records, one value may serve them all.
    may_share = column.is_shared or rival.scope.kind == "within"
    return [
        (row, hit)
        for row, hit in check.prober.ask(rival, rows)
        if check.prober.readers(hit) <= ({column.number} if may_share else set())
        and all(it is None or it.value != hit.value for it in check.page.records[row].hits)
        and column.could_be(hit.value)
    ]


def _unseconded(prober: Prober, rivals: list[Route], hits: dict[int, Hit]) -> dict[int, Hit]:
    for rival in rivals:
        same = {row for row, other in prober.ask(rival, list(hits)) if other.value == hits[row].value}
        hits = {row: hit for row, hit in hits.items() if row not in same}
    return hits


def _reason(name: str, hit: Hit | None, other: Hit) -> str:
    ours = quoted(str(hit.value)) if hit else "empty"
    return f"{name} is {ours}, but another rule that fits the labels gives {quoted(str(other.value))}"
