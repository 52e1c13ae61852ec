"""Fields: candidates that are read in one way from elements that are alike. One of them may be a column."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from statistics import fmean

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.signature import stem, step
from scrapy_nary.repair.candidates import FieldSource, NewPage, TakenSpans, TextCandidate
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.scores import LEAST_GAIN, ColumnScorer

_LEVELS = 5
_MAX_POSITION = 40
_WAYS = 14
_TRAITS = 60
_NARROWINGS = 3
_FIELDS = 12
_TRAIT_COST = 1.0
_CROWDING = 1.0
_AS_GOOD = 0.6

Members = frozenset[Element]
Gain = Callable[[TextCandidate], float]


@dataclass(eq=False)
class Field:
    """`candidates` are in page order, and `cost` grows with the tests that it takes to pick them out."""

    candidates: list[TextCandidate]
    cost: float

    @cached_property
    def by_page(self) -> dict[NewPage, list[TextCandidate]]:
        pages = defaultdict(list)
        for candidate in self.candidates:
            pages[candidate.page].append(candidate)
        return dict(pages)


class FieldFinder:
    """Finds the fields of the new pages."""

    def __init__(self, pages: Sequence[NewPage], is_detail: bool) -> None:
        self.pages, self.is_detail = pages, is_detail
        self._page_of = {element: page for page in pages for element in page.index.elements}
        self._traits: dict[str, dict[Hashable, Members]] = {}
        self._ways: dict[tuple[str, bool], dict[FieldSource, dict[Element, TextCandidate]]] = {}

    def fields(self, scorer: ColumnScorer, cuts: Sequence[str], taken: TakenSpans) -> list[Field]:
        """The likeliest to be the column: the purest, and those with most evidence that is not `taken`."""
        target = scorer.target

        @cache
        def gain(candidate: TextCandidate) -> float:
            return LEAST_GAIN if taken.overlap(candidate) else max(scorer.gain(candidate), LEAST_GAIN)

        ways = [
            (way, candidates)
            for cut in cuts
            for in_attributes in self._sources(target)
            for way, candidates in self._read(cut, in_attributes).items()
        ]
        ways.sort(key=lambda pair: -self._promise(scorer, gain, pair[1].values()))
        found: dict[frozenset[TextCandidate], Field] = {}
        scores: dict[Field, float] = {}
        for way, candidates in ways[: _WAYS * (1 + 2 * self.is_detail)]:
            gains = {element: gain(candidate) for element, candidate in candidates.items()}
            score = self._score(gains, target.is_list)
            for members, cost in self._narrowed(way.tag, gains, score):
                key = frozenset(map(candidates.__getitem__, members))
                cost += _TRAIT_COST * bool(way.cut)
                if key not in found or cost < found[key].cost:
                    found[key] = field = self._field(key, cost)
                    scores[field] = score(members) * len(key) / len(members) - cost
        most = sorted(found.values(), key=lambda field: -scores[field])
        purest = sorted(most, key=lambda field: -scores[field] / (len(field.candidates) + 2) ** 0.8)
        count = _FIELDS * (1 + 2 * self.is_detail)
        fields = list(dict.fromkeys(it for pair in zip(most, purest, strict=True) for it in pair))[:count]
        joined = None if self.is_detail or not most else self._joined(most, gain)
        return [fields[0], joined, *fields[1:]] if joined else fields

    def _joined(self, fields: Sequence[Field], gain: Gain) -> Field | None:
        """The best field with those that add as good values to it, for a column that has several markups."""
        candidates, cost = list(fields[0].candidates), fields[0].cost
        least = _AS_GOOD * max(fmean(map(gain, candidates)), 1)
        spans = TakenSpans(candidates)
        for field in fields[1 : 3 * _FIELDS]:
            new = [candidate for candidate in field.candidates if not spans.overlap(candidate)]
            if len(new) > 1 and fmean(map(gain, new)) > least:
                candidates, cost = candidates + new, cost + 5 * _TRAIT_COST
                spans = TakenSpans(candidates)
        return self._field(candidates, cost) if len(candidates) > len(fields[0].candidates) else None

    def _field(self, candidates: Iterable[TextCandidate], cost: float) -> Field:
        return Field(sorted(candidates, key=lambda it: (self.pages.index(it.page), it.order, it.value)), cost)

    def _sources(self, target: RepairColumn) -> list[bool]:
        """Whether to look in attributes, in texts, or in both. In XML a value may move between them."""
        if self.pages[0].document.is_xml or (target.attribute and not target.is_link):
            return [False, True]
        return [target.is_link]

    def _read(self, cut: str, in_attributes: bool) -> dict[FieldSource, dict[Element, TextCandidate]]:
        if (ways := self._ways.get((cut, in_attributes))) is None:
            ways = self._ways[cut, in_attributes] = defaultdict(dict)
            for page in self.pages:
                for element, reading, text in page.attributes() if in_attributes else page.readings:
                    if candidate := page.read(element, reading, text, cut):
                        ways[FieldSource(element.tag, reading, cut)][element] = candidate
        return ways

    def _promise(self, scorer: ColumnScorer, gain: Gain, candidates: Iterable[TextCandidate]) -> float:
        """The most that a field among these candidates could be worth."""
        target = scorer.target
        likely = [it for it in dict.fromkeys(candidates) if scorer.content(target.items(it.value)[0]) > -5]
        gains = sorted(map(gain, likely), reverse=True)
        return sum(gains[: len(self.pages)]) if self.is_detail else sum(it for it in gains if it > 0)

    def _score(self, gains: dict[Element, float], is_list: bool) -> Callable[[Members], float]:
        def all_of(members: Members) -> float:
            return math.fsum(map(gains.__getitem__, members))

        def best_of_each_page(members: Members) -> float:
            pages = defaultdict(list)
            for element in members:
                pages[self._page_of[element]].append(gains[element])
            return math.fsum(max(each) - _CROWDING * math.log(len(each)) for each in pages.values())

        return best_of_each_page if self.is_detail and not is_list else all_of

    def _narrowed(
        self, tag: str, gains: dict[Element, float], score: Callable[[Members], float]
    ) -> Iterator[tuple[Members, float]]:
        """All the elements, and several sets of them that share traits, each narrowed while that pays."""
        everything = frozenset(gains)
        parts = list(dict.fromkeys(filter(None, (everything & it for it in self._traits_of(tag).values()))))
        likely = {element: max(gain, 0.0) for element, gain in gains.items()}
        parts.sort(key=lambda part: -math.fsum(map(likely.__getitem__, part)) / len(part) ** 0.3)
        parts = parts[:_TRAITS]
        purest = sorted(parts, key=lambda part: -score(part) / (len(part) + 2) ** 0.8)[:4]
        best = sorted(parts, key=score, reverse=True)[:2]
        for members in dict.fromkeys([everything, *best, *purest]):
            cost = _TRAIT_COST * (members != everything)
            yield members, cost
            for _ in range(_NARROWINGS):
                narrower = max(filter(None, (members & it for it in parts)), key=score, default=members)
                if score(narrower) <= score(members) + _TRAIT_COST:
                    break
                members, cost = narrower, cost + _TRAIT_COST
                yield members, cost

    def _traits_of(self, tag: str) -> dict[Hashable, Members]:
        if tag not in self._traits:
            found = defaultdict(list)
            for element, page in self._page_of.items():
                if element.tag == tag:
                    for trait in _traits(element, page):
                        found[trait].append(element)
            least = min(2, len(self.pages))
            self._traits[tag] = {it: frozenset(some) for it, some in found.items() if len(some) >= least}
        return self._traits[tag]


def _traits(element: Element, page: NewPage) -> Iterator[Hashable]:
    """What an element may share with the others of its field."""
    line = [element, *islice(element.iterancestors(), 40)]
    steps = list(map(step, line))
    yield from (("tags", *(node.tag for node in line[:depth])) for depth in (2, 3, _LEVELS, len(line)))
    yield from (("steps", *steps[:depth]) for depth in (1, 2, 3, _LEVELS))
    yield from (("inside", it) for it in dict.fromkeys(steps[1:]) if "." in it)
    yield from (("id", stem(node.get("id", ""))) for node in line if node.get("id"))
    positions: list[tuple[str, int]] = []
    for level, node in enumerate(line[:_LEVELS]):
        before = sum(1 for _ in islice(node.itersiblings(node.tag, preceding=True), _MAX_POSITION))
        positions.append((node.tag, before))
        yield "position", level, node.tag, before
        yield "positions", *positions
        if next(node.itersiblings(node.tag), None) is None:
            yield "last", level, node.tag
    yield "after", *map(step, islice(element.itersiblings(etree.Element, preceding=True), 1))
    yield "children", *map(step, islice(element.iterchildren(etree.Element), 3))
    whole = page.index.place(element, "text", "")
    yield from (("label", label) for label in page.clues.labels(whole))
    yield "above", page.clues.template_neighbours(whole)[0]
    if whole.end > whole.start:
        yield "starts", page.index.nodes[whole.start].text.partition(":")[0][:30]
    if slot := page.view.slot(element):
        yield "column", slot.column
        yield "headers", *slot.grid.headers[:8]
