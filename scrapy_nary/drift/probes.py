"""Asking a column's route again, less strictly, for values that it passed over."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from scrapy_nary.page.document import Element
from scrapy_nary.page.readings import plain_reading
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.extraction import COPIES, Record, find_seeds
from scrapy_nary.wrapper.fallbacks import Evidence, evidence_for, naming_tests
from scrapy_nary.wrapper.filters import ANY_TAG, OUTSIDE_TEASERS
from scrapy_nary.wrapper.routes import Hit, follow
from scrapy_nary.wrapper.rules import Cascade, Route, Stage
from scrapy_nary.wrapper.scopes import NEAREST_KINDS, Frame

SECOND_VALUE = "second_value"
UNREAD_VALUE = "unread_value"
FALLBACK = "fallback"
PROBES = (SECOND_VALUE, UNREAD_VALUE, FALLBACK)

MAX_ROWS = 500
_SHAPES = frozenset({"kind", "first-character", "form", "has-digit"})


class PassedOver(NamedTuple):
    """A value in this `row` that the column's own route did not take. `probe` is one of `PROBES`."""

    probe: str
    row: int
    column: int
    hit: Hit


def seed_frame(cascade: Cascade, view: View) -> tuple[Frame, dict[Element, Element]]:
    """Where the cascade's routes start. If that is a copy of the page, also its elements' originals."""
    originals: dict[Element, Element] = {}
    if make := COPIES.get(cascade.seed.tree):
        copy, originals = make(view.document)
        view = View(copy, remembers=view.remembers)
    return Frame(view, find_seeds(cascade.seed, view)), originals


class Prober:
    """Follows further routes for the first `rows` of a page, as far as the cascade's seeds gave them."""

    def __init__(self, cascade: Cascade, records: Sequence[Record], view: View) -> None:
        self.cascade, self.records = cascade, records
        self._frame, self._originals = seed_frame(cascade, view)
        self._numbers = {self._originals.get(seed, seed): n for n, seed in enumerate(self._frame.seeds)}
        self.rows = [row for row, record in enumerate(records[:MAX_ROWS]) if record.seed in self._numbers]
        self._read: dict[tuple[Element, str], set[int]] = {}
        for record in records:
            for column, hit in enumerate(record.hits):
                if hit:
                    reading = plain_reading(hit.route.reading)
                    for element in hit.items or [hit.element]:
                        self._read.setdefault((element, reading), set()).add(column)

    def ask(self, route: Route, rows: list[int]) -> Iterator[tuple[int, Hit]]:
        """The rows for which it finds more than a sign."""
        seeds = [self._numbers[self.records[row].seed] for row in rows]
        for row, hit in zip(rows, follow(route, self._frame, seeds) if rows else [], strict=True):
            if hit and any(map(str.isalnum, str(hit.value))):
                yield row, Hit(hit.value, self._originals.get(hit.element, hit.element), route)

    def readers(self, hit: Hit) -> set[int]:
        """The columns that read the same text."""
        return self._read.get((hit.element, plain_reading(hit.route.reading)), set())


def passed_over(prober: Prober) -> Iterator[PassedOver]:
    cascade, records, rows = prober.cascade, prober.records, prober.rows

    def ask(route: Route, rows: list[int]) -> Iterator[tuple[int, Hit]]:
        return ((row, hit) for row, hit in prober.ask(route, rows) if not prober.readers(hit))

    for column, stage in enumerate(cascade.stages):
        if not stage.routes:
            continue
        first, hits = stage.routes[0], {row: hit for row in rows if (hit := records[row].hits[column])}
        # A fallback with the route's very tests, in another tag or with another cut, leaves no doubt.
        others = [it for it in stage.fallbacks if it != replace(first, tag=ANY_TAG)]
        others = [it for it in others if evidence_for(it, first) is not Evidence.TEXT]
        for row, hit in hits.items():
            if hit.route in others:
                yield PassedOver(FALLBACK, row, column, hit)
        if first.nth == 1 and first.scope.kind not in ("self", *NEAREST_KINDS):
            for row, hit in ask(replace(first, nth=2), list(hits)):
                if hit.value != hits[row].value:
                    yield PassedOver(SECOND_VALUE, row, column, hit)
        gaps = {row: None for row in rows if row not in hits}
        for route in _looser(stage) if gaps else ():
            for row, hit in ask(route, list(gaps)):
                del gaps[row]
                yield PassedOver(UNREAD_VALUE, row, column, hit)


def _looser(stage: Stage) -> list[Route]:
    """The first route without its tests of shape, without its cut, and with only what names the field."""
    first = stage.routes[0]
    shapeless = tuple(tuple(test for test in it if test.property not in _SHAPES) for it in first.filter)
    routes = [replace(first, filter=shapeless), replace(first, filter=shapeless, regexp="")]
    if names := tuple(naming_tests(first.filter[0])):
        is_own = any(test.axis == "self" for test in names)
        names += (OUTSIDE_TEASERS,) * (OUTSIDE_TEASERS in first.filter[0])
        routes.append(replace(first, tag=ANY_TAG if is_own else first.tag, filter=(names,), regexp=""))
    return [route for route in dict.fromkeys([*routes, *stage.fallbacks]) if route != first]
