"""The pages of the changed site, and their texts that could be values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import starmap

from scrapy_nary.drift.clues import PageClues
from scrapy_nary.drift.profile import ExtractedPage
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.index import TextPlace
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.readings import reader
from scrapy_nary.page.text import collapse
from scrapy_nary.page.view import View
from scrapy_nary.page.vocabulary import is_price, is_struck
from scrapy_nary.repair.old_rules import by_name
from scrapy_nary.wrapper.extraction import run
from scrapy_nary.wrapper.profile import Clues, Profile
from scrapy_nary.wrapper.routes import Hit, characters_before, compiled, follow
from scrapy_nary.wrapper.rules import Cascade
from scrapy_nary.wrapper.scopes import Frame

_MAX_CUT_TEXT = 2000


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
    def extent(self) -> frozenset[object]:
        """Stands for its attribute, or for each of the text nodes that it is in."""
        nodes = ((self.page, number) for number in range(self.place.start, self.place.end))
        return frozenset([self.place] if self.place.attribute else nodes)

    @cached_property
    def has_struck_figure(self) -> bool:
        nodes = () if self.place.attribute else self.page.index.nodes[self.place.start : self.place.end]
        return any((is_price(it.text) or kind_of(it.text) == "9") and is_struck(it.holder) for it in nodes)

    def overlaps(self, other: "TextCandidate") -> bool:
        """Whether one is within the other. Two parts of one text may be apart."""
        shorter, longer = sorted((self.value, other.value), key=len)
        return shorter in longer and not self.extent.isdisjoint(other.extent)


# A record's value in one column: no item for null, and one unless it is a list.
DraftCell = tuple[TextCandidate, ...]


class NewPage:
    """`old_rows` has what the old rules read from it.

    `named` has, for each column, all that its old routes find by a name such as a label or a class.
    """

    def __init__(self, document: Document, old: Wrapper, profile: Profile) -> None:
        self.document, self.view, self.profile = document, View(document), profile
        self._extracted = ExtractedPage(old.cascades, self.view)
        self.index = self._extracted.index
        self.clues = PageClues(self.index, profile.texts)
        self.template_labels = frozenset(map(profile.salted, self.clues.template_words))
        self.candidate = cache(partial(TextCandidate, self))
        self.read, self.texts = cache(self._read), cache(self._texts)
        self._text = cache(lambda element, reading: reader(reading)(element))
        self.old_rows = self.rows(old.cascades)
        self.named: list[set[TextCandidate]] = []
        frame = Frame(self.view, [document.root])
        for stages in zip(*(it.stages for it in old.cascades), strict=True):
            routes = by_name(route for it in stages for route in it.routes)
            every = (replace(it, nth=0, separator="", joined=False) for it in routes)
            self.named.append({text for it in every for text in self._cell(*follow(it, frame))})

    def rows(self, cascades: Sequence[Cascade]) -> list[list[DraftCell]]:
        return [list(map(self._cell, it.hits)) for it in run(cascades, self.view)]

    def _texts(self, attribute: str) -> list[TextCandidate]:
        """Each value of an attribute, or for "" each text node, in page order."""
        if attribute:
            return list(filter(None, (self.read(it, f"@{attribute}", "") for it in self.index.spans)))
        nodes = enumerate(self.index.nodes)
        return [self.candidate(TextPlace(it.holder, number, number + 1), it.text) for number, it in nodes]

    def _cell(self, hit: Hit | None) -> DraftCell:
        items = tuple(starmap(self.candidate, self._extracted.places_of(hit))) if hit else ()
        return self.joined(items) if hit and items and isinstance(hit.value, str) else items

    def joined(self, items: Sequence[TextCandidate]) -> DraftCell:
        place = items[0].place._replace(end=items[-1].place.end)
        return (self.candidate(place, " ".join(it.value for it in items)),)

    def _read(self, element: Element, reading: str, cut: str) -> TextCandidate | None:
        """One reading of an element, or the part of it that the regexp `cut` gives."""
        text, skip = self._text(element, reading), 0
        if cut:
            if len(text) > _MAX_CUT_TEXT or not (match := compiled(cut).search(text)):
                return None
            text, skip = match[1] or "", characters_before(match)
        value = collapse(text)
        return self.candidate(self.index.place(element, reading, value, skip), value) if value else None
