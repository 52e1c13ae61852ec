"""A page as a run of texts. This outlasts a redesign better than its markup does."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.features import stem
from scrapy_nary.page.text import CODE_TAGS
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.profile import digest

MAX_NODES = 80  # How many text nodes one value may run over.
_PATH_STEPS = 3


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


class PageTexts:
    def __init__(self, view: View) -> None:
        self.view = view
        self.nodes: list[TextNode] = []
        self.spans: dict[Element, tuple[int, int]] = {}  # In page order.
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
            if (text := element.tail) and not text.isspace() and (parent := element.getparent()) is not None:
                after = element if event == "end" else next(_elements_before(element), None)
                nodes.append(TextNode(" ".join(text.split()), parent, after))

    def place(self, element: Element, reading: str, value: str, skip: int = 0) -> TextPlace:
        """Where a reading of `element` has `value`, past `skip` characters that are not spaces."""
        start, end = self._window(element, reading)
        if reading[0] == "@":
            return TextPlace(element, start, end, attribute=reading[1:])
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
        if reading in ("tail", "rest", "phrase") and (parent := element.getparent()) is not None:
            return end, min(self.spans[parent][1], end + (3 if reading == "tail" else MAX_NODES))
        return start, min(end, start + MAX_NODES)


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


def step(element: Element) -> str:
    """An element's tag and its first class."""
    return _step(element.tag, element.get("class", ""))


@lru_cache(maxsize=4096)
def _step(tag: str, classes: str) -> str:
    return ".".join([tag, *map(stem, classes.split()[:1])])


def path_digest(element: Element) -> str:
    """Stands for the last steps of the way down to an element."""
    steps: list[str] = []
    node: Element | None = element
    while node is not None and len(steps) < _PATH_STEPS:
        if node.tag != "tbody":
            steps.append(step(node))
        node = node.getparent()
    return digest("<".join(steps))


def markup_of(root: Element) -> set[str]:
    """Stands for each pair of a step and a step right below it."""
    pairs = {
        (parent.tag, parent.get("class", ""), element.tag, element.get("class", ""))
        for element in root.iterdescendants(etree.Element)
        if (parent := element.getparent()) is not None
    }
    return {digest(f"{_step(*pair[:2])}>{_step(*pair[2:])}") for pair in pairs}
