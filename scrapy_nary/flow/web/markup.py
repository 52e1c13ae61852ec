"""An element as it is written: its text with the white space, its inner markup, or a page of its own."""

import re
from html import escape

from lxml import etree

from scrapy_nary.errors import PageError
from scrapy_nary.flow.errors import StepError
from scrapy_nary.page.document import Document, Element, parse_as_written
from scrapy_nary.page.grid import table_grid
from scrapy_nary.page.text import BLOCK_TAGS, BREAK, CODE_TAGS

_BREAK_BETWEEN_WORDS = re.compile(rf"(?<=[^\s{BREAK}]){BREAK}+(?=[^\s{BREAK}])")


def written_text(element: Element) -> str:
    """A ``<br>`` is a line break, and so is the edge of a block that has no white space beside it."""
    if not len(element):  # A line break straight after <textarea> is no part of its value.
        return re.sub(r"\A\r?\n", "", element.text or "") if element.tag == "textarea" else element.text or ""
    parts: list[str] = []
    walk = etree.iterwalk(element, events=("start", "end", "comment", "pi"))
    for event, node in walk:
        if node.tag == "br":
            is_written = (node.tail or "").startswith(("\n", "\r"))
            parts.append("\n" if event == "start" and not is_written else "")
        elif node.tag in BLOCK_TAGS:
            parts.append(BREAK)
        if event != "start":
            parts.append("" if node is element else node.tail or "")
        elif node.tag in CODE_TAGS and node is not element:
            walk.skip_subtree()
        else:
            parts.append(node.text or "")
    return _BREAK_BETWEEN_WORDS.sub("\n", "".join(parts)).replace(BREAK, "")


def inner_markup(element: Element, *, is_xml: bool) -> str:
    text = element.text or ""
    if not isinstance(element.tag, str) or (element.tag in ("script", "style") and not is_xml):
        return text
    method = "xml" if is_xml else "html"
    children = (etree.tostring(child, method=method, encoding="unicode") for child in element)
    return escape(text, quote=False) + "".join(children)


def in_its_place(element: Element) -> str:
    """The element with what a wrapper's rules may ask about: its ancestors, and the header of its table."""
    starts = [
        f"<{it.tag}" + "".join(f' {name}="{escape(value)}"' for name, value in it.items()) + ">"
        for it in element.iterancestors()
    ]
    if element.tag in ("tr", "tbody") and (table := next(element.iterancestors("table"), None)) is not None:
        starts[list(element.iterancestors()).index(table)] += _head(table, element)
    return "".join(reversed(starts)) + _markup(element)


def _head(table: Element, part: Element) -> str:
    """Nothing if `part` holds the header itself."""
    try:
        grid = table_grid(table, "the page", head_only=True)
    except PageError as error:
        raise StepError(str(error)) from error
    cells = (cell for number in range(grid.marked_header_rows) for cell in grid.row(number))
    rows = dict.fromkeys(next(cell.iterancestors("tr")) for cell in cells)
    if not rows or any(part in (row, row.getparent()) for row in rows):
        return ""
    return f"<thead>{''.join(map(_markup, rows))}</thead>"


def _markup(element: Element) -> str:
    return etree.tostring(element, method="html", encoding="unicode", with_tail=False)


def parse_source(text: str, name: str = "the source") -> Document:
    """HTML that `source` has selected. Plain text is HTML too, though it may read like an address."""
    try:
        return parse_as_written(text if "<" in text else f"<body>{text}", name)
    except PageError as error:
        raise StepError(str(error)) from error
