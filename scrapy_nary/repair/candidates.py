"""The texts of the new pages that could be values, and the ways to read them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from scrapy_nary.drift.clues import PageClues
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.index import MAX_NODES, PageIndex, TextPlace
from scrapy_nary.page.readings import reader
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.profile import Clues, Profile
from scrapy_nary.wrapper.routes import characters_before, compiled

_MAX_CUT_TEXT = 2000
_NOT_VALUES = frozenset({"class", "style"})


@dataclass(eq=False)
class TextCandidate:
    """A text at one place. Several elements and readings may give the same candidate."""

    page: "NewPage"
    place: TextPlace
    value: str

    @cached_property
    def clues(self) -> Clues:
        """As the profile stores them."""
        return self.page.profile.stored_clues(self.page.clues.clues(self.place, self.value))

    @cached_property
    def order(self) -> tuple[int, int, int]:
        return *self.place.order, self.page.index.number[self.place.element]

    @cached_property
    def extent(self) -> list[tuple[object, int, int]]:
        """What it takes up of each node or attribute, as a span of characters."""
        place, nodes = self.place, self.page.index.nodes
        if place.attribute:
            at = max(" ".join(place.element.get(place.attribute, "").split()).find(self.value), 0)
            return [((place.element, place.attribute), at, at + len(self.value))]
        return [
            (
                (self.page, n),
                _size(place.prefix) * (n == place.start),
                _size(nodes[n].text) - _size(place.suffix) * (n == place.end - 1),
            )
            for n in range(place.start, max(place.end, min(place.start + 1, len(nodes))))
        ]


def _size(text: str) -> int:
    return len(text) - text.count(" ")


class FieldSource(NamedTuple):
    """A reading of the elements with one tag, and the regexp, if any, that cuts the value out of it."""

    tag: str
    reading: str
    cut: str = ""


class NewPage:
    def __init__(self, document: Document, profile: Profile) -> None:
        self.document, self.view, self.profile = document, View(document), profile
        self.index = PageIndex(self.view)
        self.clues = PageClues(self.index, profile.texts)
        self.template_labels = frozenset(map(profile.salted, self.clues.template_words))
        self._candidates: dict[tuple[TextPlace, str], TextCandidate] = {}

    def candidate(self, place: TextPlace, value: str) -> TextCandidate:
        if (candidate := self._candidates.get((place, value))) is None:
            candidate = self._candidates[place, value] = TextCandidate(self, place, value)
        return candidate

    @cached_property
    def nodes(self) -> list[TextCandidate]:
        """Each text node, whole."""
        nodes = enumerate(self.index.nodes)
        return [self.candidate(TextPlace(node.holder, n, n + 1), node.text) for n, node in nodes]

    @cached_property
    def readings(self) -> list[tuple[Element, str, str]]:
        """Each element with each of its readings, and the text of that."""
        offsets = [0, *accumulate(len(node.text) for node in self.index.nodes)]
        found = []
        for element, (start, end) in self.index.spans.items():
            names = ["tail", "rest", "lead"] if element.getparent() is not None else []
            if 0 < end - start <= MAX_NODES and offsets[end] - offsets[start] < 20 * _MAX_CUT_TEXT:
                names += ["text", "own"] if len(element) else ["text"]
            found += [(element, name, text) for name in names if (text := reader(name)(element))]
        return found

    def attributes(self) -> Iterator[tuple[Element, str, str]]:
        for element in self.index.spans:
            for name, text in element.items():
                if name not in _NOT_VALUES and (text := " ".join(text.split())):
                    yield element, f"@{name}", text

    def read(self, element: Element, reading: str, text: str, cut: str = "") -> TextCandidate | None:
        if not cut:
            value, skip = text.replace("\n", " "), 0
        elif len(text) <= _MAX_CUT_TEXT and (match := compiled(cut).search(text)) and match[1]:
            value, skip = " ".join(match[1].split()), characters_before(match)
        else:
            return None
        return self.candidate(self.index.place(element, reading, value, skip), value) if value else None


class TakenSpans:
    """The parts of the pages that columns have taken."""

    def __init__(self, candidates: Iterable[TextCandidate] = ()) -> None:
        self._spans: dict[object, list[tuple[int, int]]] = {}
        for candidate in candidates:
            for key, start, end in candidate.extent:
                self._spans.setdefault(key, []).append((start, end))

    def shared_with(self, other: "TakenSpans") -> int:
        """In how many texts the two overlap."""
        return sum(
            any(a < d and c < b for a, b in self._spans[key] for c, d in other._spans[key])
            for key in self._spans.keys() & other._spans.keys()
        )

    def __len__(self) -> int:
        return len(self._spans)

    def overlap(self, candidate: TextCandidate) -> bool:
        return bool(self._spans) and any(
            start < other_end and other_start < end
            for key, start, end in candidate.extent
            for other_start, other_end in self._spans.get(key, ())
        )
