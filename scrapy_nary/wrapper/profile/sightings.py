"""Texts that a wrapper leaves on a page, though they resemble one of its columns."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from scrapy_nary.page.view import View
from scrapy_nary.wrapper.extraction import run
from scrapy_nary.wrapper.following import Hit
from scrapy_nary.wrapper.kinds import LINK, WORDS, fits
from scrapy_nary.wrapper.profile.model import MAX_VALUE_LENGTH, ColumnProfile, digest
from scrapy_nary.wrapper.profile.texts import PageTexts, Place
from scrapy_nary.wrapper.readings import reader
from scrapy_nary.wrapper.rules import Cascade

_MAX_CUT_TEXT = 400


def cuts_of(cascades: Sequence[Cascade], number: int) -> list[str]:
    """The regexps that cut a column's value out of a longer text."""
    routes = (route for cascade in cascades for route in cascade.stages[number].routes)
    return list(dict.fromkeys(route.cut for route in routes if route.cut))


class ReadPage:
    """A page, and what a wrapper reads from it. `places[column]` has each value once, by its place."""

    def __init__(self, cascades: Sequence[Cascade], view: View) -> None:
        self.texts = PageTexts(view)
        self.records = run(cascades, view)
        self.places: list[dict[Place, str]] = [{} for _ in cascades[0].stages]
        for number, places in enumerate(self.places):
            hits = {hit[1]: hit for record in self.records if (hit := record.hits[number])}
            places.update(pair for hit in hits.values() for pair in self.places_of(hit))
        every = [place for places in self.places for place in places]
        self.taken = {n for place in every if not place.attribute for n in range(place.start, place.end)}
        self.taken_attributes = {(place.element, place.attribute) for place in every if place.attribute}

    @cached_property
    def left(self) -> list[tuple[int, str, str]]:
        """The number, text and digest of each node that no value is read from."""
        nodes = enumerate(self.texts.nodes)
        return [(number, node.text, digest(node.text)) for number, node in nodes if number not in self.taken]

    def places_of(self, hit: Hit) -> Iterator[tuple[Place, str]]:
        value, first, elements, route = hit
        items = [value] if isinstance(value, str) else value
        for element, item in zip(elements or [first] * len(items), items, strict=True):
            text = reader(route.reading)(element) if route.cut else ""
            match = re.search(route.cut, text, re.DOTALL) if text else None
            skip = len("".join(text[: match.start(1)].split())) if match else 0
            yield self.texts.place(element, route.reading, item, skip), item


class Likeness:
    """Tells whether a text could be a value of one column. `template` has the texts that could not."""

    def __init__(self, column: ColumnProfile, cuts: Sequence[str], template: Collection[str]) -> None:
        self.column = column
        self.values = frozenset(column.items)
        digests = set(map(digest, self.values))
        is_in_menus = len(digests.intersection(template)) > max(1, len(digests) // 3)
        self.template = frozenset(() if is_in_menus else template) - digests
        is_wordy = any(value[0].isalpha() and sum(map(str.isalpha, value)) > 6 for value in self.values)
        self.kinds = frozenset([*column.kinds, *[WORDS] * (is_wordy and LINK not in column.kinds)])
        self.attribute = next(iter(column.usual("attribute")), "")
        self.labels = frozenset(column.usual("marked", 0.8))
        self._cuts = [re.compile(cut, re.DOTALL) for cut in cuts]
        lengths = list(map(len, self.values)) or [0]
        slack = 2 if len(self.values) > 8 else 4
        self._shortest = min(min(lengths), 30) // slack
        self._longest = slack * max(lengths) + 8 if max(lengths) < MAX_VALUE_LENGTH else 1 << 30
        starts = {value[:4] for value in self.values}
        self._start = starts.pop() if self.attribute and len(starts) == 1 and len(self.values) > 8 else ""

    def resembles(self, value: str) -> bool:
        is_sized = self._shortest <= len(value) <= self._longest
        return bool(value) and is_sized and value.startswith(self._start) and fits(value, self.kinds)

    def sightings(self, page: ReadPage) -> list[Place]:
        """The places that hold something like a value, and that the wrapper does not read."""
        if self.attribute:
            return [
                Place(element, *span, attribute=self.attribute)
                for element, span in page.texts.spans.items()
                if (text := element.get(self.attribute, "").strip())
                and (element, self.attribute) not in page.taken_attributes
                and self._part(text) is not None
            ]
        return [
            Place(page.texts.nodes[number].holder, number, number + 1, text[:at].strip())
            for number, text, key in page.left
            if key not in self.template and (at := self._part(text)) is not None
        ]

    def _part(self, text: str) -> int | None:
        """Where something like a value begins in the text."""
        label, _, rest = text.partition(": ")
        if rest and self.resembles(rest):
            return len(label) + 2
        if self.resembles(text):
            return 0
        for cut in self._cuts:
            if (match := cut.search(text[:_MAX_CUT_TEXT])) and self.resembles(match[1].strip()):
                return match.start(1)
        return None
