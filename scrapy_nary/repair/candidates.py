"""The texts of the new pages that could be values, and the ways to read them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import chain, starmap

from scrapy_nary.drift.clues import PageClues
from scrapy_nary.drift.profile import ExtractedPage
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.index import TextPlace
from scrapy_nary.page.readings import reader
from scrapy_nary.page.view import View
from scrapy_nary.repair.old_rules import by_name
from scrapy_nary.wrapper.model import Wrapper
from scrapy_nary.wrapper.profile import Clues, Profile
from scrapy_nary.wrapper.routes import Hit, characters_before, compiled, follow
from scrapy_nary.wrapper.rules import Route
from scrapy_nary.wrapper.scopes import Frame

_MAX_CUT_TEXT = 2000
_FEW_NODES = 12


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


# A record's value in one column: no item for null, and one unless it is a list.
DraftCell = tuple[TextCandidate, ...]


def _size(text: str) -> int:
    return len(text) - text.count(" ")


class NewPage:
    """A page of the changed site. `old_rows` has what the old rules read from it.

    `named` has, for each column, its old routes that go by a name, with all that each finds on the page.
    """

    def __init__(self, document: Document, wrapper: Wrapper, profile: Profile) -> None:
        self.document, self.view, self.profile = document, View(document), profile
        extracted = ExtractedPage(wrapper.cascades, self.view)
        self.index = extracted.index
        self.clues = PageClues(self.index, profile.texts)
        self.template_labels = frozenset(map(profile.salted, self.clues.template_words))
        self.candidate = cache(partial(TextCandidate, self))
        self.read = cache(self._read)
        self.text = cache(lambda element, reading: reader(reading)(element))
        self.old_rows = [[self._cell(extracted, hit) for hit in it.hits] for it in extracted.records]
        columns = zip(*(it.stages for it in wrapper.cascades), strict=True)
        routes = (by_name(it for stage in stages for it in stage.routes) for stages in columns)
        self.named = [{route: self._all(extracted, route) for route in some} for some in routes]

    def _all(self, extracted: ExtractedPage, route: Route) -> DraftCell:
        every = replace(route, nth=0, separator="", joined=False)
        return self._cell(extracted, *follow(every, Frame(self.view, [self.document.root])))

    def _cell(self, extracted: ExtractedPage, hit: Hit | None) -> DraftCell:
        items = tuple(starmap(self.candidate, extracted.places_of(hit))) if hit else ()
        if hit and len(items) > 1 and isinstance(hit.value, str):
            return (self.candidate(items[0].place._replace(end=items[-1].place.end), hit.value),)
        return items

    @cached_property
    def nodes(self) -> list[TextCandidate]:
        """Each text node, whole."""
        nodes = enumerate(self.index.nodes)
        return [self.candidate(TextPlace(node.holder, n, n + 1), node.text) for n, node in nodes]

    @cached_property
    def texts(self) -> list[str]:
        """Those of the nodes, the small elements and the attributes."""
        spans = self.index.spans
        whole = (self.view.text(it) for it, (start, end) in spans.items() if 1 < end - start <= _FEW_NODES)
        attributes = (" ".join(text.split()) for it in spans for text in it.values())
        return list(dict.fromkeys(chain((it.text for it in self.index.nodes), whole, attributes)))

    def attributes(self, names: Collection[str]) -> Iterator[TextCandidate]:
        found = (self.read(it, f"@{name}", "") for it in self.index.spans for name in names if it.get(name))
        return filter(None, found)

    def _read(self, element: Element, reading: str, cut: str) -> TextCandidate | None:
        """One reading of an element, or the part of it that the regexp `cut` gives."""
        text = self.text(element, reading)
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
