"""The icon before a value, which many pages have in place of a label: a pin, a clock, a bed."""

import re
from collections.abc import Collection, Iterator
from copy import copy
from functools import lru_cache
from itertools import islice, tee
from zlib import crc32

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.text import collapse
from scrapy_nary.page.view import View

_ICON_TAGS = ("svg", "i", "img", "span")
_ICON_WORD = re.compile(r"ico|\.svg", re.IGNORECASE)
_MAX_LEVELS = 3
_MAX_PARTS = 12


def icons_of(element: Element, view: View) -> Collection[str]:
    """The name of the icon that opens the element, or that stands before it with no text between them."""
    if len(element) and not _has_text(element.text) and (name := _name(element[0])):
        return (name,)
    node = element
    for _ in range(_MAX_LEVELS):
        if (previous := node.getprevious()) is not None:
            return (name,) if not _has_text(previous.tail) and (name := _name(previous)) else ()
        if (node := node.getparent()) is None or _has_text(node.text):
            break
    return ()


def icon_after(element: Element, view: View) -> Collection[str]:
    """The name of the icon that ends a value's box, where none opens it."""
    box = element if len(element) else element.getparent()
    if box is None or len(box) > 2 or box[-1] is element or _has_text(box[-1].tail):
        return ()
    return (name,) if (name := _name(box[-1])) and (_has_text(box.text) or not _name(box[0])) else ()


def own_icon(element: Element, view: View) -> Collection[str]:
    """The name of an icon that loose text follows, which has no element to be known by."""
    return (name,) if _has_text(element.tail) and (name := _name(element)) else ()


def beside_icon(name: str, root: Element, view: View) -> Iterator[Element]:
    """In page order, some elements among which are all that have this icon. They may repeat."""
    if (icons := view.memo.get(("icons", root))) is None:
        leaves = (
            it for it in root.iter(*_ICON_TAGS) if (not len(it) and not _has_text(it.text)) or it.tag == "svg"
        )
        icons = view.memo["icons", root] = tee(((_name(it), it) for it in leaves), 1)[0]
    for found, box in copy(icons):
        if found == name:
            around = []
            while (parent := box.getparent()) is not None and parent[0] is box:
                around.append(parent)
                if len(parent) > 1:
                    break
                box = parent
            yield from reversed(around)
            node = box.getnext()
            for _ in range(_MAX_LEVELS):
                if node is not None and isinstance(node.tag, str):
                    yield node
                    node = node[0] if len(node) else None


def _has_text(text: str | None) -> bool:
    return bool(text and not text.isspace())


def _name(node: Element) -> str:
    """Empty unless the node is an icon, or a box of just that."""
    while isinstance(node.tag, str) and node.tag != "svg" and len(node) == 1:
        if _has_text(node.text) or _has_text(node[0].tail):
            return ""
        node = node[0]
    if node.tag not in _ICON_TAGS:
        return ""
    if node.tag == "svg":
        return _drawing(node) or collapse(node.get("class", ""))
    if len(node) or _has_text(node.text):
        return ""
    name = node.get("src", "") if node.tag == "img" else collapse(node.get("class", ""))
    is_icon = node.tag == "i" or _ICON_WORD.search(name) or _ICON_WORD.search(node.get("class", ""))
    return name.partition("?")[0].rpartition("/")[2][-80:] if is_icon else ""


def _drawing(svg: Element) -> str:
    """The symbol that it uses, or else a digest of its outlines."""
    parts = list(islice(svg.iter(etree.Element), _MAX_PARTS))
    for part in parts:
        if part.tag == "use" and (link := part.get("href") or part.get("xlink:href")):
            return link.rpartition("#")[2][-80:]
    outlines = "".join(part.get("d") or part.get("points") or "" for part in parts)
    return outlines and _digest(outlines)


@lru_cache(maxsize=256)
def _digest(outlines: str) -> str:
    return f"svg {crc32(''.join(outlines.split()).encode()):08x}"
