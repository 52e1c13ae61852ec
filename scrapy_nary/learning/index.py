"""A training page, numbered and indexed so that a value can be found on it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple

from lxml import etree

from scrapy_nary.learning.spellings import Spellings
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.readings import LINK_ATTRIBUTES
from scrapy_nary.page.text import CODE_TAGS, collapse, squeeze
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.routes import text_reader

# Left out of an element's path: they come and go without changing what it is.
_UNSTEADY_TAGS = frozenset("b big center em font form i nobr p small span strong tbody u".split())
_ONE_NUMBER = re.compile(r"\d{1,3}(?:[.,]\d{3})*(?:[.,]\d+)?|\d+[.,]\d+")


class Spot(NamedTuple):
    """A reading of an element that is the value, or that has the value as a part."""

    element: Element
    reading: str
    whole: bool


def cuts_cleanly(before: str, after: str) -> bool:
    """Whether a value may begin or end between two texts. It may not split a word or a number."""
    if not before or not after:
        return True
    if before[-1].lower() != before[-1].upper() and after[0].lower() != after[0].upper():
        return False
    if before[-1].isdigit() and after[0].isdigit():
        return False
    left, right = re.search(r"[\d.,]*\Z", before[-30:]), re.match(r"[\d.,]*", after[:30])
    head, rest = (left[0].lstrip(".,"), right[0].rstrip(".,")) if left and right else ("", "")
    return not (head and rest and _ONE_NUMBER.fullmatch(head + rest))


def occurrences(text: str, key: str) -> Iterator[tuple[int, int]]:
    """The spans of `text` that are `key` but for white space."""
    places = [at for at, character in enumerate(text) if not character.isspace()]
    squeezed, start = "".join(text.split()), -1
    while (start := squeezed.find(key, start + 1)) >= 0:
        begin, end = places[start], places[start + len(key) - 1] + 1
        if cuts_cleanly(text[:begin], text[begin:]) and cuts_cleanly(text[:end], text[end:]):
            yield begin, end


class _Texts:
    """Texts laid end to end without white space, so that one search covers them all."""

    def __init__(self, texts: Iterable[str], separator: str = "") -> None:
        pieces = [[*map(squeeze, text.split()), separator] for text in texts]
        self.all = "".join(word for piece in pieces for word in piece)
        self.starts = [0, *accumulate(sum(map(len, piece)) for piece in pieces)]
        self._word_starts = [0, *accumulate(len(word) for piece in pieces for word in piece if word)]

    def find(self, key: str) -> Iterator[tuple[int, int]]:
        start = -1
        while (start := self.all.find(key, start + 1)) >= 0:
            if self._is_edge(start) and self._is_edge(start + len(key)):
                yield start, start + len(key)

    def piece_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def _is_edge(self, offset: int) -> bool:
        word = bisect_right(self._word_starts, offset) - 1
        if (start := self._word_starts[word]) == offset:
            return True
        end = min(self._word_starts[word + 1], offset + 30)
        return cuts_cleanly(self.all[max(start, offset - 30) : offset], self.all[offset:end])


class PageIndex:
    def __init__(self, document: Document) -> None:
        self.view = View(document, remembers=True)
        self.elements: list[Element] = []
        self.number: dict[Element, int] = {}
        self.last: dict[Element, int] = {}  # The number of an element's last descendant.
        self._nodes: list[tuple[str, Element, Element | None]] = []  # Text, holder, element before it.
        self._node_range: dict[Element, tuple[int, int]] = {}
        self._hidden: list[tuple[str, Element, str]] = []  # Attributes and scripts: text, element, reading.
        self._paths: dict[Element, tuple[str, ...]] = {}
        self._spots: dict[str, list[Spot]] = {}
        self._near: dict[tuple[Spot, str], list[Spot]] = {}
        self._walk(document.root)
        self._walk(self.view.json)
        self._visible = _Texts(text for text, _, _ in self._nodes)
        self._unseen = _Texts((text for text, _, _ in self._hidden), "\0")

    def _walk(self, root: Element) -> None:
        pending: list[tuple[Element, int | None]] = [(root, None)]
        while pending:
            node, first = pending.pop()
            if first is None and isinstance(node.tag, str):
                pending.append((node, len(self._nodes)))
                pending += [(child, None) for child in reversed(node)]
                self._enter(node)
                continue
            if first is not None:
                self.last[node] = len(self.elements) - 1
                self._node_range[node] = first, len(self._nodes)
            if node is not root and node.tail and not node.tail.isspace():
                before = (
                    node
                    if first is not None
                    else next(node.itersiblings(etree.Element, preceding=True), None)
                )
                self._nodes.append((node.tail, node.getparent(), before))

    def _enter(self, element: Element) -> None:
        self.number[element] = len(self.elements)
        self.elements.append(element)
        self._hidden += [(value, element, f"@{name}") for name, value in element.items() if len(value) < 5000]
        if not element.text or element.text.isspace():
            return
        if element.tag not in CODE_TAGS:
            self._nodes.append((element.text, element, None))
        elif element.tag == "script" and "json" not in element.get("type", ""):
            self._hidden.append((element.text, element, "text"))

    def holds(self, outer: Element, inner: Element) -> bool:
        return self.number[outer] <= self.number[inner] <= self.last[outer]

    def size(self, element: Element) -> int:
        return self.last[element] - self.number[element] + 1

    def common_ancestor(self, one: Element, other: Element) -> Element | None:
        while one is not None and not self.holds(one, other):
            one = one.getparent()
        return one

    def tree_of(self, element: Element) -> str:
        return "json" if self.number[element] >= self.number[self.view.json] else "page"

    def path(self, element: Element) -> tuple[str, ...]:
        """The tags from the root, without mere styling, and with a tag nested in itself counted once."""
        if (path := self._paths.get(element)) is None:
            tags = [element.tag]
            for node in element.iterancestors():
                if node.tag not in _UNSTEADY_TAGS and (node.tag != tags[-1] or len(tags) == 1):
                    tags.append(node.tag)
            path = self._paths[element] = tuple(tags[::-1])
        return path

    def has_twin_between(self, element: Element, other: Element) -> bool:
        """Whether a filled element with the markup of `element` stands between it and `other`."""
        low, high = sorted((self.number[element], self.number[other]))
        numbers = self._twins.get(self._markup(element), [])
        return bisect_right(numbers, low) < bisect_left(numbers, high)

    def twin_count(self, element: Element) -> int:
        return len(self._twins.get(self._markup(element), ()))

    def _markup(self, element: Element) -> tuple[object, ...]:
        column = (
            element.getparent().index(element) if element.tag == "td" and len(element.getparent()) < 50 else 0
        )
        return self.path(element), element.get("class"), column

    @cached_property
    def _twins(self) -> dict[tuple[object, ...], list[int]]:
        twins: dict[tuple[object, ...], list[int]] = {}
        for number, element in enumerate(self.elements):
            if self.text_length(element):
                twins.setdefault(self._markup(element), []).append(number)
        return twins

    def text_length(self, element: Element) -> int:
        first, end = self._node_range[element]
        return self._visible.starts[end] - self._visible.starts[first]

    def spots(self, key: str) -> list[Spot]:
        """The innermost places where a squeezed value is written."""
        if (spots := self._spots.get(key)) is None:
            found = [self._visible_spot(start, end) for start, end in self._visible.find(key)]
            for start, _ in self._unseen.find(key):
                text, element, reading = self._hidden[self._unseen.piece_at(start)]
                found.append(Spot(element, reading, len(text) < 5000 and squeeze(text) == key))
            found += [Spot(element, "own", True) for element in self._split_texts.get(key, ())]
            spots = self._spots[key] = [spot for spot in dict.fromkeys(found) if spot is not None]
        return spots

    def _visible_spot(self, start: int, end: int) -> Spot | None:
        first, last = self._visible.piece_at(start), self._visible.piece_at(end - 1)
        whole = self._visible.starts[first] == start and self._visible.starts[last + 1] == end
        _, holder, before = self._nodes[first]
        if first != last:
            holder = self.common_ancestor(holder, self._nodes[last][1])
            if holder is None or (not whole and self.text_length(holder) > 3 * (end - start) + 400):
                return None
            whole = whole and self._node_range[holder] == (first, last + 1)
            if whole or self._nodes[first][1] is not holder or before is None:
                return Spot(holder, "text", whole)
            return Spot(before, "rest", squeeze(self.read(before, "rest")) == self._visible.all[start:end])
        if self._node_range[holder] == (first, first + 1):
            return Spot(holder, "text", whole)
        return Spot(holder, "own", whole) if before is None else Spot(before, "tail", whole)

    def read(self, element: Element, reading: str) -> str:
        return text_reader(reading, self.view)(element)

    def readings_near(self, spot: Spot, key: str) -> list[Spot]:
        """`spot`, and the wider readings that take it in."""
        if (found := self._near.get((spot, key))) is None:
            texts = (
                (node, reading, squeeze(self.read(node, reading))) for node, reading in self._wider(spot, key)
            )
            wider = [Spot(node, reading, text == key) for node, reading, text in texts if key in text]
            found = self._near[spot, key] = list(dict.fromkeys([spot, *wider]))
        return found

    def _wider(self, spot: Spot, key: str) -> Iterator[tuple[Element, str]]:
        element, reading, _ = spot
        if reading[0] == "@" or element.tag in CODE_TAGS:
            return
        is_between = reading in ("tail", "rest")
        holder = element.getparent() if is_between else element
        length = len(key) if reading != "text" else self.text_length(holder)
        for node in holder, *islice(holder.iterancestors(), 6):
            if self.text_length(node) <= 3 * len(key) + 400:
                yield node, "text"
            if self.text_length(node) > length:
                break
        following = element.itersiblings(etree.Element) if is_between else holder.iterchildren(etree.Element)
        yield from ((node, "lead") for node in islice(following, 1))
        if 0 < len(holder) < 40:
            yield holder, "own"
        if not spot.whole and self.text_length(holder) < 2000:
            yield holder, "source-lines"
        label = element if is_between else next(element.itersiblings(etree.Element, preceding=True), None)
        if label is not None:
            yield label, "rest"

    @cached_property
    def _split_texts(self) -> dict[str, list[Element]]:
        """Elements by their own text, where other elements split it."""
        parts: dict[Element, list[str]] = {}
        for text, holder, _ in self._nodes:
            parts.setdefault(holder, []).append(text)
        found: dict[str, list[Element]] = {}
        for holder, texts in parts.items():
            if 1 < len(texts) < 40 and self._node_range[holder][1] - self._node_range[holder][0] > len(texts):
                found.setdefault(squeeze("".join(texts)), []).append(holder)
        return found

    def texts(self) -> list[str]:
        """Each text node, short element and attribute."""
        whole = [
            self.view.text(node) for node in self.elements if len(node) and 0 < self.text_length(node) < 300
        ]
        attributes = [text for text, _, reading in self._hidden if reading != "text"]
        return [*map(collapse, [text for text, _, _ in self._nodes] + attributes), *whole]

    @cached_property
    def spellings(self) -> Spellings:
        links = (text.strip() for text, _, reading in self._hidden if reading[1:] in LINK_ATTRIBUTES)
        return Spellings(self.texts(), links)
