"""A copy of a page in which each line of plain text is an element, so that a line can be a record."""

from copy import deepcopy
from dataclasses import replace

from lxml import etree

from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.readings import READINGS
from scrapy_nary.page.text import NOT_XML

LINE_TAG = "line"

_BLOCKS = etree.XPath("//pre | //*[br][count(br) > 1 or text()[normalize-space()][2]]")


def has_lines(document: Document) -> bool:
    return bool(_BLOCKS(document.root))


def in_lines(document: Document) -> tuple[Document, dict[Element, Element]]:
    """The copy, and for each of its elements the original. That of a line is the element that held it."""
    root = deepcopy(document.root)
    originals = dict(zip(root.iter(), document.root.iter(), strict=True))
    for block in _BLOCKS(root):
        originals.update(dict.fromkeys(_split(block), originals[block]))
    return replace(document, root=root, source=""), originals


def line_after(element: Element) -> list[Element]:
    """The line that a break begins, as an element of its own. Any other element has none."""
    if element.tag != "br":
        return []
    line = etree.Element(LINE_TAG)
    line.text = _storable(READINGS["rest"](element))
    return [line]


def _split(block: Element) -> list[Element]:
    text, children = block.text, list(block)
    block.text = None
    lines = [etree.SubElement(block, LINE_TAG)]

    def add(text: str | None, after: Element | None) -> None:
        first, *rest = (text or "").split("\n") if block.tag == "pre" else [text or ""]
        if after is None:
            lines[-1].text = _storable(first)
        else:
            after.tail = _storable(first)
        for more in rest:
            lines.append(etree.SubElement(block, LINE_TAG))
            lines[-1].text = _storable(more)

    add(text, None)
    for child in children:
        if child.tag == "br":
            lines.append(etree.SubElement(block, LINE_TAG))
            add(child.tail, None)
            block.remove(child)
        else:
            lines[-1].append(child)
            add(child.tail, child)
    return lines


def _storable(text: str) -> str:
    return NOT_XML.sub(" ", text)
