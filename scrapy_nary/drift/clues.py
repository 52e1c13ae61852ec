"""What can be said of the place of a value, such as its label and its neighbours, by family."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, islice

from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import Grid
from scrapy_nary.page.index import PageIndex, TextPlace
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.labels import PageLabels, TextBefore
from scrapy_nary.page.text import BLOCK_TAGS
from scrapy_nary.wrapper.profile import Clues, digest, name_words

_MAX_WORDING = 40
_MAX_HEADERS = 60
_EDGES = re.compile(r"^[\W_]+|[\W_]+$")
_NUMBER = re.compile(r"\d+")
_LAST_MARK = re.compile(r"(?:[^\W\d_]+\W*|\W+)$")
_FIRST_MARK = re.compile(r"\W+|[^\W\d_]+")


@lru_cache(maxsize=8192)
def wording(text: str) -> str:
    """A short text as labels are compared: without case, numbers, or punctuation at its ends."""
    if len(text) > _MAX_WORDING:
        return ""
    words = _EDGES.sub("", _NUMBER.sub("9", text.casefold()))
    return words if any(map(str.isalpha, words)) else ""


class PageClues:
    """Gives the clues of places on one page. `template` has the digests of the template's texts."""

    def __init__(self, index: PageIndex, template: Collection[str]) -> None:
        self.index, self.template = index, template
        self._labels = PageLabels(index)
        self._before_of: dict[TextPlace, TextBefore] = {}
        self._tables: dict[Grid, list[str]] = {}
        self._headers: dict[Element, list[str]] = {}

    def clues(self, place: TextPlace, value: str) -> Clues:
        before, after = list(islice(self._before(place), 3)), list(islice(self._after(place), 3))
        labels, (above, below) = self.labels(place), self.template_neighbours(place)
        left, right = marks(place.prefix, place.suffix)
        line = [place.element, *islice(place.element.iterancestors(), 3)]
        return {
            "label": labels,
            "marked": self.marked_labels(place),
            "before": [_outline(before[0])] if before else (),
            "after": [_outline(after[0])] if after else (),
            "near": _distinct(map(wording, before[1:] + after[1:])),
            "above": _distinct([above]),
            "below": _distinct([below]),
            "left": [left],
            "right": [right],
            "attribute": [place.attribute],
            "tag": [line[0].tag],
            "tags": ["<".join(node.tag for node in line[:3])],
            "name": _distinct(_names(line[0])),
            "in-title": ["yes"] if len(value) > 3 and value in self._title else (),
            "texts": [str(min(place.end - place.start, 3))],
            "lines": ["several" if self._has_several_lines(place) else "one"],
            "table": self._table_headers(place.element),
        }

    def labels(self, place: TextPlace) -> list[str]:
        """Whatever may name the value: the words before it, and the headers of its row and column."""
        heads = map(wording, self._labels.aligned_headers(place.element))
        return _distinct([self._words_before(place).text, *self._headers_of(place.element), *heads])

    def marked_labels(self, place: TextPlace) -> list[str]:
        """Those that the page presents as labels."""
        words, is_marked = self._words_before(place)
        return _distinct([words * is_marked, *self._headers_of(place.element)])

    def _words_before(self, place: TextPlace) -> TextBefore:
        if (known := self._before_of.get(place)) is None:
            text, is_label = self._labels.before(place)
            known = self._before_of[place] = TextBefore(wording(_last_phrase(text)), is_label)
        return known

    def template_neighbours(self, place: TextPlace) -> tuple[str, str]:
        """The template's nearest words above the place, and below it."""
        return self._words_above[place.start], self._words_below[place.end]

    def _headers_of(self, element: Element) -> list[str]:
        if (headers := self._headers.get(element)) is None:
            headers = self._headers[element] = _distinct(map(wording, self._labels.headers(element)))
        return headers

    def _table_headers(self, element: Element) -> list[str]:
        """The header row of the element's table, in any order, as one clue."""
        if (slot := self.index.view.slot(element)) is None:
            return []
        if (grid := slot.grid) not in self._tables:
            words = {wording(text) for header in grid.headers[:_MAX_HEADERS] for text in header}
            self._tables[grid] = [digest(" ".join(sorted(words)))]
        return self._tables[grid]

    @cached_property
    def template_words(self) -> frozenset[str]:
        """The short texts of the template that are on this page."""
        return frozenset(self._words) - {""}

    def _has_several_lines(self, place: TextPlace) -> bool:
        if place.attribute or place.end - place.start < 2:
            return False
        first, last = (self.index.nodes[number].holder for number in (place.start, place.end - 1))
        return _block_of(first) is not _block_of(last)

    def _before(self, place: TextPlace) -> Iterator[str]:
        yield from filter(None, [place.prefix])
        yield from (self.index.nodes[number].text for number in range(place.start - 1, -1, -1))

    def _after(self, place: TextPlace) -> Iterator[str]:
        yield from filter(None, [place.suffix])
        start = place.start if place.attribute else place.end
        yield from (self.index.nodes[number].text for number in range(start, len(self.index.nodes)))

    @cached_property
    def _title(self) -> str:
        return next(map(self.index.view.text, self.index.view.document.root.iter("title")), "")

    @cached_property
    def _words(self) -> list[str]:
        return [wording(node.text) if digest(node.text) in self.template else "" for node in self.index.nodes]

    @cached_property
    def _words_above(self) -> list[str]:
        return _latest(self._words)

    @cached_property
    def _words_below(self) -> list[str]:
        return _latest(reversed(self._words))[::-1]


def _latest(words: Iterable[str]) -> list[str]:
    """Before each word, and after the last, the latest that is not empty."""
    return list(accumulate(words, lambda last, word: word or last, initial=""))


def _block_of(element: Element) -> Element | None:
    return element if element.tag in BLOCK_TAGS else next(element.iterancestors(*BLOCK_TAGS), None)


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))


def _last_phrase(text: str) -> str:
    """Of a long text, the end, which may be a label."""
    return text if len(text) <= _MAX_WORDING else re.split(r"[.,;|·•] ", text[-_MAX_WORDING - 1 :])[-1]


def _outline(text: str) -> str:
    return kind_of(text) if len(text) <= _MAX_WORDING else "…"


def marks(prefix: str, suffix: str) -> tuple[str, str]:
    """The word or the signs that part a value from the rest of its text, on each side. "9" is a digit."""
    left, right = _LAST_MARK.search(prefix[-_MAX_WORDING:]), _FIRST_MARK.match(suffix[:_MAX_WORDING])
    return left[0] if left else "9" * bool(prefix), right[0] if right else "9" * bool(suffix)


def _names(element: Element) -> tuple[str, ...]:
    return name_words(f"{element.get('class', '')} {element.get('id', '')}")
