"""An element's text as a reader sees it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice

from lxml import etree

from scrapy_nary.page.document import Element

# The edges of these count as a space.
BLOCK_TAGS = frozenset(
    "address article aside blockquote body br caption center dd details dialog div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 head header hr html legend li line main menu nav ol optgroup "
    "option p pre section summary table tbody td tfoot th thead title tr ul".split()
)
# These hold code, which is no part of the text around them.
CODE_TAGS = frozenset({"script", "style", "template"})
# Marks the end of a line in raw text. No tree can hold this character.
BREAK = "\0"

# An HTML page may have these, but lxml refuses to be given them.
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

IS_SMALL = "not(descendant::*[41])"  # As XPath.


def collapse(text: str) -> str:
    """Make each run of white space one space, and trim the ends."""
    return " ".join(text.split())


def squeeze(text: str) -> str:
    """The form in which two values are compared: without white space, and composed."""
    return unicodedata.normalize("NFC", "".join(text.split()))


def text_of(element: Element) -> str:
    """The whole text, collapsed, with a space at each ``<br>`` and block boundary."""
    if not len(element):
        return " ".join(text.split()) if (text := element.text) else ""
    return " ".join(raw_text(element.text, element[:], " ").split())


def has_text(element: Element) -> bool:
    """Whether any text inside it is more than white space, be it code."""
    if (text := element.text) and not text.isspace():
        return True
    return bool(len(element)) and any(map(str.strip, element.itertext()))


def is_small(element: Element) -> bool:
    """Whether an element could be a value or a label, and not a large part of the page."""
    return not len(element) or next(islice(element.iter(etree.Element), 41, None), None) is None


def lines(raw: str) -> str:
    """Raw text as collapsed lines, with no empty ones."""
    if BREAK not in raw:
        return " ".join(raw.split())
    return "\n".join(map(" ".join, filter(None, map(str.split, raw.split(BREAK)))))


def raw_text(lead: str | None, nodes: Iterable[Element], edge: str = BREAK) -> str:
    """`lead`, then the text of each node and of what trails it, with `edge` at each block boundary."""
    text = lead or ""
    siblings = iter(nodes)
    waiting: list[
        tuple[Iterator[Element], str]
    ] = []  # For each open element: its siblings, and what follows it.
    while True:
        for node in siblings:
            tag, tail = node.tag, node.tail or ""
            if tag in BLOCK_TAGS:
                text += edge
                tail = edge + tail
            elif tag in CODE_TAGS or tag.__class__ is not str:
                text += tail
                continue
            text += node.text or ""
            if len(node):
                waiting.append((siblings, tail))
                siblings = iter(node[:])  # A list is quicker to make than lxml's own iterator.
                break
            text += tail
        else:
            if not waiting:
                return text
            siblings, tail = waiting.pop()
            text += tail


def text_around(element: Element, text: str) -> str:
    """That of the nearest ancestor which says more than the element's own `text`."""
    return next((found for it in element.iterancestors() if (found := text_of(it)) != text), "")
