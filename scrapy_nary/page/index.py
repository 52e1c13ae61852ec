"""A page's elements and texts, numbered in page order, and the place of a value among them."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.readings import FOLLOWING, attribute_of
from scrapy_nary.page.signature import Signature, signature
from scrapy_nary.page.text import CODE_TAGS
from scrapy_nary.page.view import View

MAX_NODES = 80  # How many text nodes one value may run over.
_MAX_CELL_ELEMENTS = 60


class TextNode(NamedTuple):
    """A collapsed text, the element around it, and the element that it trails, if any."""

    text: str
    holder: Element
    after: Element | None


class TextPlace(NamedTuple):
    """Where a value stands: in nodes `start` to `end`, between `prefix` and `suffix`, or in an attribute."""

    element: Element
    start: int
    end: int
    prefix: str = ""
    suffix: str = ""
    attribute: str = ""

    @property
    def order(self) -> tuple[int, int]:
        """Sorts places as the page does."""
        return self.start, -1 if self.attribute else len(self.prefix)


class PageIndex:
    """`spans` has the range of each element's text `nodes`. The JSON in the page's scripts comes last."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.nodes: list[TextNode] = []
        self.spans: dict[Element, tuple[int, int]] = {}
        self._last: dict[Element, int] = {}  # The number of an element's last descendant.
        self._signatures: dict[Element, Signature] = {}
        self._walk(view.document.root)
        self._walk(view.json)

    def _walk(self, root: Element) -> None:
        nodes, spans = self.nodes, self.spans
        for event, element in etree.iterwalk(root, events=("start", "end", "comment", "pi")):
            if event == "start":
                spans[element] = len(nodes), 0
                if (text := element.text) and element.tag not in CODE_TAGS and not text.isspace():
                    nodes.append(TextNode(" ".join(text.split()), element, None))
                continue
            if event == "end":
                spans[element] = spans[element][0], len(nodes)
                self._last[element] = len(spans) - 1
            if (text := element.tail) and not text.isspace() and (parent := element.getparent()) is not None:
                after = element if event == "end" else next(_elements_before(element), None)
                nodes.append(TextNode(" ".join(text.split()), parent, after))

    @cached_property
    def elements(self) -> list[Element]:
        return list(self.spans)

    @cached_property
    def number(self) -> dict[Element, int]:
        return {element: number for number, element in enumerate(self.spans)}

    def holds(self, outer: Element, inner: Element) -> bool:
        return self.number[outer] <= self.number[inner] <= self._last[outer]

    def size(self, element: Element) -> int:
        return self._last[element] - self.number[element] + 1

    def common_ancestor(self, one: Element, other: Element) -> Element | None:
        while one is not None and not self.holds(one, other):
            one = one.getparent()
        return one

    def tree_of(self, element: Element) -> str:
        return "json" if self.number[element] >= self.number[self.view.json] else "page"

    def signature(self, element: Element) -> Signature:
        if (known := self._signatures.get(element)) is None:
            known = self._signatures[element] = signature(element)
        return known

    def is_in_data_cell(self, element: Element) -> bool:
        """A cell that holds much of the page is only layout, and its headers mean nothing."""
        slot = self.view.slot(element)
        return slot is not None and self.size(slot.cell) <= _MAX_CELL_ELEMENTS

    def place(self, element: Element, reading: str, value: str, skip: int = 0) -> TextPlace:
        """Where a reading of `element` has `value`, past `skip` characters that are not spaces."""
        start, end = self._window(element, reading)
        if reading[0] == "@":
            return TextPlace(element, start, end, attribute=attribute_of(element, reading))
        if end - start == 1 and self.nodes[start].text == value:
            return TextPlace(self.nodes[start].holder, start, end)
        pieces = [node.text.replace(" ", "") for node in self.nodes[start:end]]
        key = "".join(value.split())
        if not key or (first := "".join(pieces).find(key, skip)) < 0:
            return TextPlace(element, start, end)
        (head, before), (tail, upto) = _node_at(pieces, first), _node_at(pieces, first + len(key) - 1)
        opening, closing = self.nodes[start + head], self.nodes[start + tail]
        prefix, suffix = _parted(opening.text, before)[0], _parted(closing.text, upto + 1)[1]
        return TextPlace(opening.holder, start + head, start + tail + 1, prefix, suffix)

    def _window(self, element: Element, reading: str) -> tuple[int, int]:
        start, end = self.spans[element]
        if reading == "lead":
            return max(start - 1, 0), start
        if reading == "passage":
            return end, min(len(self.nodes), end + MAX_NODES)
        if reading in FOLLOWING and (parent := element.getparent()) is not None:
            return end, min(self.spans[parent][1], end + (3 if reading == "tail" else MAX_NODES))
        return start, min(end, start + MAX_NODES)


def spans_of(key: str, text: str) -> Iterator[tuple[int, int]]:
    """The spans of `text` that are `key`, which has no white space, but for theirs."""
    squeezed, start = "".join(text.split()), -1
    if key and key in squeezed:
        places = [at for at, character in enumerate(text) if not character.isspace()]
        while (start := squeezed.find(key, start + 1)) >= 0:
            yield places[start], places[start + len(key) - 1] + 1


def _elements_before(node: Element) -> Iterator[Element]:
    return node.itersiblings(etree.Element, preceding=True)


def _node_at(pieces: list[str], offset: int) -> tuple[int, int]:
    number = 0
    while offset >= len(pieces[number]):
        offset -= len(pieces[number])
        number += 1
    return number, offset


def _parted(text: str, count: int) -> tuple[str, str]:
    """The text, parted after `count` characters that are not spaces."""
    at = 0
    for word in text.split(" "):
        if count <= len(word):
            break
        count, at = count - len(word), at + len(word) + 1
    return text[: at + count].strip(), text[at + count :].strip()
