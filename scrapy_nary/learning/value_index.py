"""Finding where a training page writes a labelled value, and the readings that take it in."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, chain, islice, takewhile
from typing import NamedTuple
from unicodedata import normalize

from lxml import etree

from scrapy_nary.learning.spellings import Spellings
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.index import PageIndex, spans_of
from scrapy_nary.page.kinds import before_ellipsis
from scrapy_nary.page.readings import (
    CENTS,
    FOLLOWING,
    IMAGE,
    LINK_ATTRIBUTES,
    WITHOUT_ANY,
    attribute_of,
    opener,
)
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import BLOCK_TAGS, CODE_TAGS, collapse, squeeze
from scrapy_nary.page.view import View
from scrapy_nary.page.vocabulary import marks_label
from scrapy_nary.wrapper.routes import text_reader

_MAX_PARTS = 200  # The text nodes of an element from which some are left out.
_PROSE_LENGTH = 30
_ONE_NUMBER = re.compile(r"\d{1,3}(?:[.,]\d{3})*(?:[.,]\d+)?|\d+[.,]\d+")
_POINT = re.compile(rf"(?<=\d)[.,](?={CENTS.pattern})")


class Location(NamedTuple):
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
    """The spans of `text` that are `key` but for white space, and that split no word or number."""
    for begin, end in spans_of(key, text):
        if cuts_cleanly(text[:begin], text[begin:]) and cuts_cleanly(text[:end], text[end:]):
            yield begin, end


class _JoinedTexts:
    """Texts laid end to end without white space, so that one search covers them all."""

    def __init__(self, texts: Iterable[str], separator: str = "") -> None:
        pieces = [normalize("NFC", text).split() + [separator] * bool(separator) for text in texts]
        words = list(chain.from_iterable(pieces))
        self.all = "".join(words)
        self._word_starts = [0, *accumulate(map(len, words))]
        self.starts = [self._word_starts[it] for it in accumulate(map(len, pieces), initial=0)]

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


class _HiddenText(NamedTuple):
    text: str
    element: Element
    reading: str


def _hidden_texts(element: Element) -> Iterator[_HiddenText]:
    """The element's attributes and script."""
    texts = {f"@{name}": value for name, value in element.items() if len(value) < 5000}
    if element.tag == "img" and (address := texts.pop(f"@{attribute_of(element, IMAGE)}", "")):
        # In a page saved from a browser, `src` is a copy of it that the crawler will not find there.
        if texts.get("@src", "").endswith(address.lstrip("./")):
            texts.pop("@src", None)
        texts[IMAGE] = address
    yield from (_HiddenText(text, element, reading) for reading, text in texts.items())
    if element.tag == "script" and (element.text or "").strip() and "json" not in element.get("type", ""):
        yield _HiddenText(element.text, element, "text")


class ValueIndex(PageIndex):
    """A page's index that can be searched for a value."""

    def __init__(self, document: Document, json: Element | None = None) -> None:
        view = View(document, remembers=True)
        if json is not None:
            view.json = json
        super().__init__(view)
        self._hidden = [text for element in self.elements for text in _hidden_texts(element)]
        self._locations: dict[str, list[Location]] = {}
        self._near: dict[tuple[Location, str], list[Location]] = {}
        self._visible = _JoinedTexts(node.text for node in self.nodes)
        self._unseen = _JoinedTexts((it.text for it in self._hidden), "\0")

    def has_alike_between(self, element: Element, other: Element) -> bool:
        """Whether a filled element with the markup of `element` stands between it and `other`."""
        low, high = sorted((self.number[element], self.number[other]))
        numbers = self._alike.get(self._markup(element), [])
        return bisect_right(numbers, low) < bisect_left(numbers, high)

    def alike_inside(self, element: Element, box: Element) -> int:
        numbers, start = self._alike.get(self._markup(element), []), self.number[box]
        return bisect_left(numbers, start + self.size(box)) - bisect_left(numbers, start)

    def alike_count(self, element: Element) -> int:
        return len(self._alike.get(self._markup(element), ()))

    def _markup(self, element: Element) -> tuple[object, ...]:
        column = (
            element.getparent().index(element) if element.tag == "td" and len(element.getparent()) < 50 else 0
        )
        return self.signature(element), column

    @cached_property
    def _alike(self) -> dict[tuple[object, ...], list[int]]:
        alike: dict[tuple[object, ...], list[int]] = {}
        for number, element in enumerate(self.elements):
            if self.text_length(element):
                alike.setdefault(self._markup(element), []).append(number)
        return alike

    @cached_property
    def footnote_marks(self) -> set[str]:
        """Their steps, if they have a class."""
        return set(map(step, self.view.document.root.xpath("//sup[@class][a[starts-with(@href, '#')]]")))

    def is_hidden(self, location: Location) -> bool:
        """Whether a reader neither sees what is there, nor can follow it as a link."""
        element, reading, _ = location
        if reading[0] == "@":
            return reading[1:] not in LINK_ATTRIBUTES and not self.view.document.is_xml
        return not self.view.document.is_xml and (
            element.tag in ("script", "title") or self.tree_of(element) == "json"
        )

    def text_length(self, element: Element) -> int:
        first, end = self.spans[element]
        return self._visible.starts[end] - self._visible.starts[first]

    @cached_property
    def has_exact_lengths(self) -> bool:
        """`text_length` counts the elements within a ``<template>``, though they are not read."""
        return not any(any(map(len, it.iter(*CODE_TAGS))) for it in (self.view.document.root, self.view.json))

    def locations(self, key: str) -> list[Location]:
        """The innermost places where a squeezed value is written."""
        if (locations := self._locations.get(key)) is None:
            found = [self._visible_location(start, end) for start, end in self._visible.find(key)]
            for start, _ in self._unseen.find(key):
                text, element, reading = self._hidden[self._unseen.piece_at(start)]
                found.append(Location(element, reading, len(text) < 5000 and squeeze(text) == key))
            found += [Location(element, "own", True) for element in self._split_texts.get(key, ())]
            found += [Location(element, "markup", True) for element in self._markup_texts.get(key, ())]
            found += [Location(element, "uncut", True) for element in self._cut_names.get(key, ())]
            found += self._with_raised_cents(key)
            found += () if any(found) else self._with_parts_left_out(key)
            locations = self._locations[key] = [
                location for location in dict.fromkeys(found) if location is not None
            ]
        return locations

    def _with_parts_left_out(self, key: str) -> Iterator[Location]:
        """Where other elements interrupt the value, as a footnote's mark or a quoted post does."""
        for first in self._by_initial.get(key[:1], ()):
            if kept := self._spelling_out(key, first, min(first + _MAX_PARTS, len(self.nodes))):
                holder = self.common_ancestor(self.nodes[first].holder, self.nodes[kept[-1]].holder)
                if holder is not None and (reading := self.reading_without(holder, key)):
                    yield Location(holder, reading, True)

    def reading_without(self, element: Element, key: str) -> str:
        """The reading that leaves out of an element all that is not the value, or "" if there is none."""
        start, end = self.spans[element]
        runs = (self._spelling_out(key, it, end) for it in range(start, end) if end - start <= _MAX_PARTS)
        if not (kept := next(filter(None, runs), None)):
            return ""
        holders = (self.nodes[it].holder for it in kept)
        around = {node for it in holders for node in (it, *it.iterancestors())}
        others = (it for it in element.iterdescendants(etree.Element) if it not in around)
        steps = {step(it) for it in others if it.getparent() in around and self.text_length(it)}
        reading = WITHOUT_ANY + " ".join(sorted(steps))
        return reading if steps and squeeze(self.read(element, reading)) == key else ""

    def _spelling_out(self, key: str, first: int, end: int) -> list[int]:
        """The numbers of the text nodes that make the value, from the `first` on and with any skipped."""
        kept, at, starts = [], 0, self._visible.starts
        for number in range(first, end):
            if key.startswith(piece := self._visible.all[starts[number] : starts[number + 1]], at):
                kept.append(number)
                at += len(piece)
            if not kept or at == len(key):
                return kept
        return []

    @cached_property
    def _by_initial(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, start in enumerate(self._visible.starts[:-1]):
            numbers[self._visible.all[start : start + 1]].append(number)
        return numbers

    def _with_raised_cents(self, key: str) -> Iterator[Location]:
        """Where the page has the value but for its decimal point, and the cents in a node of their own."""
        if not (point := _POINT.search(key)):
            return
        reading = f"cents{point[0]}"
        for start, end in self._visible.find(key[: point.start()] + key[point.end() :]):
            first, cents, last = map(self._visible.piece_at, (start, start + point.start(), end - 1))
            if self._visible.starts[cents] != start + point.start():
                continue
            holder = self.common_ancestor(self.nodes[first].holder, self.nodes[last].holder)
            if holder is not None and holder.tag != "tr" and self.text_length(holder) < len(key) + 60:
                text = squeeze(self.read(holder, reading))
                yield from [Location(holder, reading, text == key)] * (key in text)

    def _visible_location(self, start: int, end: int) -> Location | None:
        first, last = self._visible.piece_at(start), self._visible.piece_at(end - 1)
        whole = self._visible.starts[first] == start and self._visible.starts[last + 1] == end
        _, holder, before = self.nodes[first]
        if first != last:
            holder = self.common_ancestor(holder, self.nodes[last].holder)
            if holder is None:
                return None
            whole = whole and self.spans[holder] == (first, last + 1)
            inner, key = self.nodes[first].holder, self._visible.all[start:end]
            if inner.getparent() is holder and (passage := self._passage(inner, key)):
                return passage
            if inner is not holder:  # It begins in a child, as a run of links after their label does.
                child = next(it for it in (inner, *inner.iterancestors()) if it.getparent() is holder)
                before = next(child.itersiblings(etree.Element, preceding=True), None)
            if before is not None and not whole:
                rest, section = (squeeze(self.read(before, it)) for it in ("rest", "section"))
                if section == key != rest:
                    return Location(before, "section", True)
                if key in rest:
                    return Location(before, "rest", rest == key)
            is_large = self.text_length(holder) > 3 * len(key) + 400
            if is_large and not self._is_one_run(first, last, holder):
                return None
            return Location(holder, "text", whole)
        if self.spans[holder] == (first, first + 1):
            return Location(holder, "text", whole)
        return Location(holder, "own", whole) if before is None else Location(before, "tail", whole)

    def _passage(self, paragraph: Element, key: str) -> Location | None:
        """For a value that runs on from the label that opens this paragraph."""
        for label in opener(paragraph) if paragraph.tag in BLOCK_TAGS else ():
            if label in self.number and (text := squeeze(self.read(label, "passage"))).endswith(key):
                return Location(label, "passage", text == key)
        return None

    def _is_one_run(self, first: int, last: int, holder: Element) -> bool:
        """Whether no block inside `holder` parts these text nodes, as when a phrase wraps over a line."""
        ends = (self.nodes[number].holder for number in (first, last))
        around = (takewhile(lambda it: it is not holder, (end, *end.iterancestors())) for end in ends)
        return not any(it.tag in BLOCK_TAGS for nodes in around for it in nodes)

    def read(self, element: Element, reading: str) -> str:
        return text_reader(reading, self.view)(element)

    def readings_near(self, location: Location, key: str) -> list[Location]:
        """`location`, and the wider readings that take it in."""
        if (found := self._near.get((location, key))) is None:
            texts = (
                (node, reading, squeeze(self.read(node, reading)))
                for node, reading in self._wider(location, key)
            )
            wider = [Location(node, reading, text == key) for node, reading, text in texts if key in text]
            found = self._near[location, key] = list(dict.fromkeys([location, *wider]))
        return found

    def _wider(self, location: Location, key: str) -> Iterator[tuple[Element, str]]:
        element, reading, _ = location
        if reading[0] == "@" or element.tag in CODE_TAGS:
            return
        if reading.startswith(WITHOUT_ANY):
            outer = element.getparent()
            yield from (
                [(outer, wider)] if outer is not None and (wider := self.reading_without(outer, key)) else []
            )
            return
        is_between = reading in FOLLOWING
        holder = element.getparent() if is_between else element
        length = len(key) if reading != "text" else self.text_length(holder)
        for node in holder, *islice(holder.iterancestors(), 6):
            if self.text_length(node) <= 3 * len(key) + 400:
                yield node, "text"
            if self.text_length(node) > length:
                break
        following = element.itersiblings(etree.Element) if is_between else holder.iterchildren(etree.Element)
        yield from ((node, "lead") for node in islice(following, 1))
        if holder.tag == "a" and self._cut_names:
            yield holder, "uncut"
        if 0 < len(holder) < 40:
            yield holder, "own"
        if not location.whole and self.text_length(holder) < 2000:
            yield holder, "source-lines"
        label = element if is_between else next(element.itersiblings(etree.Element, preceding=True), None)
        if label is not None:
            yield label, "rest"
            if is_between and marks_label(label) and self._passage(holder, key) and len(key) > _PROSE_LENGTH:
                yield label, "passage"
            if marks_label(label) and squeeze(self.read(label, "section")) == key:
                yield label, "section"

    @cached_property
    def _split_texts(self) -> dict[str, list[Element]]:
        """Elements by their own text, where other elements split it."""
        parts: dict[Element, list[str]] = {}
        for text, holder, _ in self.nodes:
            parts.setdefault(holder, []).append(text)
        found: dict[str, list[Element]] = {}
        for holder, texts in parts.items():
            if 1 < len(texts) < 40 and self.spans[holder][1] - self.spans[holder][0] > len(texts):
                found.setdefault(squeeze("".join(texts)), []).append(holder)
        return found

    @cached_property
    def _markup_texts(self) -> dict[str, list[Element]]:
        """Elements whose text is HTML, by what that shows."""
        found = defaultdict(list)
        for text, holder, _ in self.nodes:
            if "</" in text and not len(holder):
                found[squeeze(self.read(holder, "markup"))].append(holder)
        return found

    @cached_property
    def _cut_names(self) -> dict[str, list[Element]]:
        """Links whose text is cut short, by the whole name that their address has."""
        found = defaultdict(list)
        for text, holder, _ in self.nodes:
            if holder.tag == "a" and before_ellipsis(text) and (name := self.read(holder, "uncut")) != text:
                found[squeeze(name)].append(holder)
        return found

    def texts(self) -> list[str]:
        """Each text node, short element and attribute."""
        whole = [
            self.view.text(node) for node in self.elements if len(node) and 0 < self.text_length(node) < 300
        ]
        attributes = [text for text, _, reading in self._hidden if reading != "text"]
        return [*(node.text for node in self.nodes), *map(collapse, attributes), *whole]

    @cached_property
    def spellings(self) -> Spellings:
        links = (text.strip() for text, _, reading in self._hidden if reading[1:] in LINK_ATTRIBUTES)
        return Spellings(self.texts(), links)
