"""Following further routes from the seeds of a page's rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from scrapy_nary.page.document import Element
from scrapy_nary.page.readings import flat_reader, plain_reading
from scrapy_nary.page.signature import next_alike, step
from scrapy_nary.page.text import collapse, text_of
from scrapy_nary.page.tree import lineage, stand_together
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.extraction import COPIES, Record, fill, find_seeds
from scrapy_nary.wrapper.fallbacks import is_wording
from scrapy_nary.wrapper.routes import Hit, follow, is_same_place
from scrapy_nary.wrapper.rules import Cascade, Route
from scrapy_nary.wrapper.scopes import NEAREST_KINDS, Frame
from scrapy_nary.wrapper.votes import is_of_kind

SECOND_VALUE = "second_value"
UNREAD_PART = "unread_part"
PROBES = (SECOND_VALUE, UNREAD_PART)
MAX_ROWS = 500
_FEW_VALUES = 3
_WORD = re.compile(r"\w+")
_STEM = 3  # A mark may have only the start of a word.


class Prober:
    """It asks for the first `rows` of a page, as far as the cascade's seeds gave them."""

    def __init__(self, cascade: Cascade, records: Sequence[Record], view: View) -> None:
        self.cascade, self.records = cascade, records
        self._originals: dict[Element, Element] = {}
        if make := COPIES.get(cascade.seed.tree):
            copy, self._originals = make(view.document)
            view = View(copy)
        self._frame = Frame(view, find_seeds(cascade.seed, view))
        self._numbers = {self._originals.get(seed, seed): n for n, seed in enumerate(self._frame.seeds)}
        self.rows = [row for row, record in enumerate(records[:MAX_ROWS]) if record.seed in self._numbers]

    def ask(self, route: Route) -> dict[int, Hit]:
        """For the rows in which it finds more than a sign."""
        seeds = [self._numbers[self.records[row].seed] for row in self.rows]
        return {
            row: Hit(hit.value, self._originals.get(hit.element, hit.element), route)
            for row, hit in zip(self.rows, follow(route, self._frame, seeds) if seeds else [], strict=True)
            if hit and any(map(str.isalnum, str(hit.value)))
        }

    def is_taken(self, hit: Hit, row: int, column: int) -> bool:
        """Whether another column of the row reads it."""
        return any(
            it and n != column and is_same_place(hit, it) for n, it in enumerate(self.records[row].hits)
        )

    def copies(self, column: int) -> Iterator[Hit]:
        """The column's values, and the same as its rivals find them."""
        own = {row: hit for row in self.rows if (hit := self.records[row].hits[column])}
        yield from own.values()
        for rival in self.cascade.stages[column].rivals:
            yield from (
                it for row, it in self.ask(rival).items() if row in own and it.value == own[row].value
            )

    def records_apart(self) -> int:
        """How many elements outside the list give a row in much of its markup, as a featured record does."""
        seed, view, stages = self.cascade.seed, self._frame.view, self.cascade.stages
        own = [n for n, it in enumerate(stages) if it.routes and not it.shared]
        read = {hit.element for it in self.records for hit in it.hits if hit}
        if seed.tree != "page" or not (seed.tag and read) or len(own) < _FEW_VALUES:
            return 0
        steps, seeds = set(map(step, read)), {it.seed for it in self.records}
        around = {node for it in seeds for node in lineage(it)}
        alike = (it for it in view.document.root.iter(*{it.tag for it in read}) if step(it) in steps)
        boxes = (box for it in alike if it not in read for box in islice(it.iterancestors(seed.tag), 1))
        apart = (
            it for it in dict.fromkeys(boxes) if it not in around and seeds.isdisjoint(it.iterancestors())
        )

        def is_record(hits: Sequence[Hit | None]) -> bool:
            new = [
                it
                for n in own
                if (it := hits[n]) and it.element not in read and is_of_kind(it, stages[n].kinds)
            ]
            return (
                len(new) >= max(_FEW_VALUES, 0.75 * len(own))
                and sum(step(it.element) in steps for it in new) > 1
            )

        return sum(is_record(it.hits) for it in fill(stages, list(islice(apart, MAX_ROWS)), view))

    def probe(self, name: str, column: int) -> Iterator[tuple[int, str]]:
        """What a column passes over in each row. It is news only if training had none."""
        return self._unread_parts(column) if name == UNREAD_PART else self._second_values(column)

    def _unread_parts(self, column: int) -> Iterator[tuple[int, str]]:
        """Of the text that it is cut from, the words and figures that are no column's value or mark."""
        marks = " ".join(route.regexp for stage in self.cascade.stages for route in stage.routes)
        for row in self.rows:
            hits = self.records[row].hits
            if (own := hits[column]) and own.route.regexp:
                text = flat_reader(own.route.reading)(own.element)
                for value in sorted((str(it.value) for it in hits if it), key=len, reverse=True):
                    text = text.replace(value, " ", 1)
                if left := [it for it in _WORD.findall(text) if it.isdigit() or it[:_STEM] not in marks]:
                    yield row, " ".join(left)

    def _second_values(self, column: int) -> Iterator[tuple[int, str]]:
        """What stands beside the value that the column's route took, and would do as well."""
        stage = self.cascade.stages[column]
        for first in (it for it in stage.routes[:1] if it.nth == 1):
            is_first = first.scope.kind not in ("self", *NEAREST_KINDS)
            seconds = self.ask(replace(first, nth=2)) if is_first else {}
            is_whole = not first.regexp and plain_reading(first.reading) == "text"
            has_label = is_whole and any(map(is_wording, first.filter[0]))
            for row in self.rows:
                own = self.records[row].hits[column]
                hit = own and (seconds.get(row) or (_next_item(own) if has_label else None))
                if not (own and hit and stand_together(own.element, hit.element)) or own.value == hit.value:
                    continue
                if is_of_kind(hit, stage.kinds) and not self.is_taken(hit, row, column):
                    yield row, str(hit.value)


def _next_item(hit: Hit) -> Hit | None:
    """A label names only what follows it at once, but may have several values: "Cast: Ann Lee, Bo Kim"."""
    between, following = collapse(hit.element.tail or ""), next(next_alike(hit.element), None)
    if following is not None and len(between) <= len("and"):
        text = text_of(following)
    else:
        text = between[1:].strip() * between.startswith(",")
    return Hit(text, hit.element if following is None else following, hit.route) if text else None
