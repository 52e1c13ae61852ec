"""Closing the elements that a browser closes and libxml2 leaves open, so that both give one tree.

An unclosed ``<em>`` or a ``<wbr>`` would otherwise put the rest of a table or list inside one cell or item.
"""

from itertools import groupby
from typing import TypeAlias

from lxml import etree

_Element: TypeAlias = etree._Element

_CELLS = ("td", "th")
_SECTIONS = ("table", "thead", "tbody", "tfoot")
_LISTS = frozenset({"ul", "ol", "menu", "dl"})
_NEW_BLOCKS = ("article", "aside", "details", "figure", "footer", "header", "main", "nav", "section")
# An item within one of these belongs to it, whatever is open further out.
_ITEM_BOUNDS = _LISTS.union(
    _NEW_BLOCKS, _CELLS, "blockquote button fieldset form h1 h2 h3 h4 h5 h6 noscript svg template".split()
)
_TABLE_BOUNDS = frozenset({"table", "template", "noscript"})
# For each start tag: the open elements that it ends, and those that it does not look past.
_ENDS = {
    "tr": (("tr",), _TABLE_BOUNDS),
    **dict.fromkeys(_CELLS, (_CELLS, _TABLE_BOUNDS)),
    "li": (("li",), _ITEM_BOUNDS | {"dd", "dt"}),
    **dict.fromkeys(("dd", "dt"), (("dd", "dt"), _ITEM_BOUNDS | {"li"})),
}
_WATCHED = ("tr", "dd", "dt", "wbr", "noscript", *_SECTIONS, *_NEW_BLOCKS)
_PARENT = _Element.getparent


def is_misnested(root: _Element) -> bool:
    """Every page is asked, so siblings are asked once, and cells only where their number changes."""
    for parent in set(map(_PARENT, root.iter("li"))):
        if _ended("li", parent) is not None:
            return True
    asked: set[_Element] = set()
    body, width = None, -1
    for element in root.iter(*_WATCHED):
        tag = element.tag
        if tag == "tr":
            if (parent := element.getparent()) is not body:
                if parent.tag != "table" and _ended(tag, parent) is not None:
                    return True
            elif len(element) == width:
                continue
            body, width = parent, len(element)
            if element not in asked and _has_misnested_cell(element, asked):
                return True
        elif tag in _SECTIONS:
            if next(element.iterchildren(*_CELLS), None) is not None:
                return True
        elif tag == "wbr" or (
            _is_escaped(element) if tag == "noscript" else _ended(tag, element.getparent()) is not None
        ):
            return True
    return False


def _has_misnested_cell(row: _Element, asked: set[_Element]) -> bool:
    """The parents of all the cells within it are added to `asked`, as a table may lie deep in others."""
    parents = set(map(_PARENT, row.iter(*_CELLS)))
    asked |= parents
    return any(parent.tag != "tr" and _ended("td", parent) is not None for parent in parents)


def repair(root: _Element) -> None:
    for noscript in filter(_is_escaped, list(root.iter("noscript"))):
        inner = etree.fromstring(f"<body>{noscript.text}", etree.HTMLParser()).find("body")
        noscript.text = None
        noscript.extend(inner)
    etree.strip_tags(root, "wbr")
    for section in list(root.iter(*_SECTIONS)):
        _add_rows(section)
    sound = None
    for element in list(root.iter(*_ENDS, *_NEW_BLOCKS)):
        if (place := (element.getparent(), element.tag)) == sound:
            continue
        if (ended := _ended(place[1], place[0])) is None:
            sound = place
        else:
            _move_out(element, ended)


def _is_escaped(noscript: _Element) -> bool:
    """To a browser that runs scripts, the markup in it is text, and it may save it as such."""
    return not len(noscript) and (noscript.text or "").lstrip().startswith("<")


def _ended(tag: str, node: _Element) -> _Element | None:
    """The element, from `node` outward, that a browser would have closed at this start tag."""
    if tag not in _ENDS:
        return node if node.tag == "p" else None
    ended, bounds = _ENDS[tag]
    while node is not None and node.tag not in bounds:
        if node.tag in ended:
            return node
        node = node.getparent()
    return None


def _move_out(first: _Element, ended: _Element) -> None:
    """Put `first`, and all that follows it within `ended`, after that."""
    moved, node = [first], first
    while node is not ended:
        moved += node.itersiblings()
        if (node := node.getparent()).tail:
            moved[-1].tail, node.tail = (moved[-1].tail or "") + node.tail, None
    for each in reversed(moved):
        ended.addnext(each)


def _add_rows(section: _Element) -> None:
    """Cells that stand in no row get one."""
    if next(section.iterchildren(*_CELLS), None) is None:
        return
    for is_cell, run in groupby(list(section.iterchildren(etree.Element)), lambda it: it.tag in _CELLS):
        if is_cell:
            cells = list(run)
            cells[0].addprevious(row := section.makeelement("tr"))
            row.extend(cells)
