"""The ways to read a text from an element. Each gives collapsed lines, which a cut can then tell apart."""

from collections.abc import Callable
from itertools import takewhile

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.text import BLOCK_TAGS, BREAK, collapse, lines, raw_text, text_of

LINK_ATTRIBUTES = frozenset({"href", "src", "data-src", "data-original", "data-href", "poster", "action"})
_EMPHASIS = frozenset({"b", "strong", "em", "i", "mark", "u", "sub", "sup", "wbr", etree.Comment})

Reader = Callable[[Element], str]


def _text(element: Element) -> str:
    if not len(element):
        return " ".join((element.text or "").split())
    return lines(raw_text(element.text, element))


def _source_lines(element: Element) -> str:
    return lines(raw_text(element.text, element).replace("\n", BREAK))


def _own(element: Element) -> str:
    """The text nodes of the element itself, a line each."""
    parts = [element.text or ""]
    for child in element:
        parts += [BREAK if isinstance(child.tag, str) else "", child.tail or ""]
    return lines("".join(parts))


def _tail(element: Element) -> str:
    """The text from the element's end to the next element."""
    text = element.tail or ""
    while (element := element.getnext()) is not None and not isinstance(element.tag, str):
        text += element.tail or ""
    return collapse(text)


def _lead(element: Element) -> str:
    """The text from the previous element to this one's start."""
    parent, text = element.getparent(), ""
    for node in element.itersiblings(preceding=True):
        text = (node.tail or "") + text
        if isinstance(node.tag, str):
            return collapse(text)
    return "" if parent is None else collapse((parent.text or "") + text)


def _rest(element: Element) -> str:
    """The rest of the line after the element, up to the next of its own kind."""
    run = takewhile(
        lambda node: node.tag != element.tag and node.tag not in BLOCK_TAGS, element.itersiblings()
    )
    return lines(raw_text(element.tail, run))


def _phrase(element: Element) -> str:
    """The text after the element, through any bold or italic words."""
    run = takewhile(lambda node: node.tag in _EMPHASIS and node.tag != element.tag, element.itersiblings())
    return lines(raw_text(element.tail, run))


READINGS: dict[str, Reader] = {
    "text": _text,
    "source-lines": _source_lines,
    "own": _own,
    "tail": _tail,
    "lead": _lead,
    "rest": _rest,
    "phrase": _phrase,
}


def flat_reader(reading: str) -> Reader:
    """As `reader`, but on one line."""
    if reading == "text":
        return text_of
    read = reader(reading)
    return read if reading[0] == "@" else lambda element: read(element).replace("\n", " ")


def reader(reading: str) -> Reader:
    """One of `READINGS`, or an attribute as ``@name``."""
    if reading[0] != "@":
        return READINGS[reading]
    name = reading[1:]
    return lambda element: " ".join(element.get(name, "").split())
