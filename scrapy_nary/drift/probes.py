"""Asking a column's route again, less strictly, for values that it passed over."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from scrapy_nary.page.document import Element
from scrapy_nary.page.readings import plain_reading
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.extraction import COPIES, Record, find_seeds
from scrapy_nary.wrapper.fallbacks import naming_tests
from scrapy_nary.wrapper.filters import ANY_TAG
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
    value: str


def seed_frame(cascade: Cascade, view: View) -> tuple[Frame, dict[Element, Element]]:
    """Where the cascade's routes start. If that is a copy of the page, also its elements' originals."""
    originals: dict[Element, Element] = {}
    if make := COPIES.get(cascade.seed.tree):
        copy, originals = make(view.document)
        view = View(copy, remembers=view.remembers)
    return Frame(view, find_seeds(cascade.seed, view)), originals


def passed_over(cascade: Cascade, records: Sequence[Record], view: View) -> Iterator[PassedOver]:
    if not records:
        return
    frame, originals = seed_frame(cascade, view)
    numbers = {originals.get(seed, seed): number for number, seed in enumerate(frame.seeds)}
    rows = [row for row, record in enumerate(records[:MAX_ROWS]) if record.seed in numbers]
    read = {
        (element, plain_reading(hit.route.reading))
        for record in records
        for hit in filter(None, record.hits)
        for element in hit.items or [hit.element]
    }

    def ask(route: Route, rows: list[int]) -> Iterator[tuple[int, Hit]]:
        hits = follow(route, frame, [numbers[records[row].seed] for row in rows]) if rows else []
        for row, hit in zip(rows, hits, strict=True):
            is_value = hit and any(map(str.isalnum, str(hit.value)))
            reading = plain_reading(route.reading)
            if hit and is_value and (originals.get(hit.element, hit.element), reading) not in read:
                yield row, hit

    for column, stage in enumerate(cascade.stages):
        if not stage.routes:
            continue
        first, hits = stage.routes[0], {row: hit for row in rows if (hit := records[row].hits[column])}
        # A fallback with the route's very tests, in another tag, leaves no room for doubt.
        others = [it for it in stage.fallbacks if it != replace(first, tag=ANY_TAG)]
        for row, hit in hits.items():
            if hit.route in others:
                yield PassedOver(FALLBACK, row, column, str(hit.value))
        if first.nth == 1 and first.scope.kind not in ("self", *NEAREST_KINDS):
            for row, hit in ask(replace(first, nth=2), list(hits)):
                if hit.value != hits[row].value:
                    yield PassedOver(SECOND_VALUE, row, column, str(hit.value))
        gaps = {row: None for row in rows if row not in hits}
        for route in _looser(stage) if gaps else ():
            for row, hit in ask(route, list(gaps)):
                del gaps[row]
                yield PassedOver(UNREAD_VALUE, row, column, str(hit.value))


def _looser(stage: Stage) -> list[Route]:
    """The first route without its tests of shape, without its cut, and with only what names the field."""
    first = stage.routes[0]
    shapeless = tuple(tuple(test for test in it if test.property not in _SHAPES) for it in first.filter)
    routes = [replace(first, filter=shapeless), replace(first, filter=shapeless, regexp="")]
    if names := tuple(naming_tests(first.filter[0])):
        is_own = any(test.axis == "self" for test in names)
        routes.append(replace(first, tag=ANY_TAG if is_own else first.tag, filter=(names,), regexp=""))
    return [route for route in dict.fromkeys([*routes, *stage.fallbacks]) if route != first]
