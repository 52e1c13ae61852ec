"""Ways to change a site's markup while its values stay. Each treats all pages of a site alike."""

import copy
import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from lxml import etree, html

from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import Document, Element, parse
from scrapy_nary.page.grid import table_grid
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import is_small, text_of
from scrapy_nary.page.vocabulary import HEADING_TAGS, marks_label

_INLINE_SWAPS = {"b": "strong", "strong": "b", "i": "em", "em": "i", "font": "span", "span": "mark"}
_INLINE_SWAPS |= {"small": "span", "code": "kbd", "nobr": "span", "tt": "code"}
_BLOCK_SWAPS = {"div": "section", "h1": "h2", "h2": "h3", "h3": "h4", "h4": "h5", "p": "div", "center": "div"}
_BLOCK_SWAPS |= dict.fromkeys(("ul", "ol", "li", "dl", "dt", "dd"), "div")
_TABLE_TAGS = ("table", "thead", "tbody", "tfoot", "tr", "td", "th", "caption")
_STYLING = ("align", "valign", "bgcolor", "color", "size", "width", "height", "face", "border", "style")
_BANNER = """<div class="promo"><h2>Our new look is here</h2><p>Save <b>20%</b> until 31/12/2031.</p>
<ul><li><a href="/offers/spring">Spring offers</a> <span>$19.99</span></li>
<li><a href="/offers/gifts">Gift cards</a> <span>$25.00</span></li></ul>
<table><tr><td>Call us</td><td>(555) 010-4477</td></tr></table></div>"""


def rename(root: Element) -> None:
    """Every class and id gets a name that means nothing, and styling attributes go."""
    for element in root.iter(etree.Element):
        for name in "class", "id":
            if words := element.get(name, "").split():
                element.set(name, " ".join(map(_scrambled, words)))
        for name in _STYLING:
            element.attrib.pop(name, None)


def _scrambled(name: str) -> str:
    def letters(word: re.Match[str]) -> str:
        return "".join(chr(97 + byte % 26) for byte in hashlib.sha256(word[0].encode()).digest()[:6])

    return re.sub(r"\D+", letters, name)


def swap_tags(root: Element) -> None:
    swaps = _INLINE_SWAPS | _BLOCK_SWAPS
    for element in list(root.iter(*swaps)):
        element.tag = swaps[element.tag]


def untable(root: Element) -> None:
    """Tables become ``div``s, laid out by a style sheet."""
    for element in list(root.iter(*_TABLE_TAGS)):
        element.set("class", f"{element.get('class', '')} as-{element.tag}".strip())
        element.tag = "div"


def wrap(root: Element) -> None:
    """The content of cells, items and headings gets an element around it, and banners come and go."""
    for element in list(root.iter("td", "li", "dd", "h1", "h2", "body")):
        inner = etree.Element("span" if element.tag[0] == "h" else "div", {"class": "inner"})
        inner.text, element.text = element.text, None
        inner.extend(list(element))
        element.append(inner)
    for body in root.iter("body"):
        body.insert(0, html.fragment_fromstring(_BANNER))
        body.append(html.fragment_fromstring(_BANNER))


def reorder(root: Element) -> None:
    """In each table of data, the columns after the first are reversed; of two, both."""
    for _, rows in _data_tables(root):
        for cells in rows:
            row, keep = cells[0].getparent(), len(cells) > 2
            row.extend(cells[keep:][::-1])


def rearrange(root: Element) -> None:
    """In each small box of unlike parts, the order is reversed. Cells and labelled values keep theirs."""
    for box in list(root.iterfind("body//*")):
        parts = list(box.iterchildren(etree.Element))
        has_own_text = any(it and it.strip() for it in (box.text, *(child.tail for child in box)))
        if len(set(map(step, parts))) > max(len(parts) / 2, 1) and is_small(box) and not has_own_text:
            labels = (it for it in parts if it.tag not in HEADING_TAGS and marks_label(it))
            if box.tag not in _TABLE_TAGS and not (list(labels) or text_of(parts[0]).endswith(":")):
                box[:] = box[::-1]


def cards(root: Element) -> None:
    """Each row of a table of data becomes a card, in which a value follows its header."""
    for table, (head, *body) in _data_tables(root):
        deck = etree.Element("div", {"class": "deck"})
        for cells in body:
            card = etree.SubElement(deck, "article", {"class": "card"})
            for header, cell in zip(head, cells, strict=True):
                line = etree.SubElement(card, "div", {"class": "line"})
                etree.SubElement(line, "span", {"class": "key"}).text = text_of(header)
                value = etree.SubElement(line, "div", {"class": "val"})
                value.text = cell.text
                value.extend(map(copy.deepcopy, cell))
        for cells in head, *body:
            cells[0].getparent().getparent().remove(cells[0].getparent())
        table.addnext(deck)


def _data_tables(root: Element) -> Iterator[tuple[Element, list[list[Element]]]]:
    """The innermost tables with a header row and no spans but banners, and their full rows."""
    for table in list(root.iter("table")):
        grid = table_grid(table, "")
        rows = [grid.row(r) for r in range(len(grid.rows)) if len(grid.row(r)) > 1]
        is_regular = len(rows) > 1 and len(set(map(len, rows))) == 1 and table.find(".//table") is None
        has_spans = len({cell for cells in rows for cell in cells}) < sum(map(len, rows))
        if is_regular and not has_spans and (grid.marked_header_rows or len(rows[0]) > 2):
            yield table, rows


REDESIGNS: dict[str, tuple[Callable[[Element], None], ...]] = {
    "renamed": (rename,),
    "tags": (swap_tags,),
    "wrapped": (wrap,),
    "reordered": (reorder,),
    "cards": (cards,),
    "divs": (untable, rename),
    "rebuilt": (rearrange, reorder, swap_tags, rename),
    "all": (reorder, wrap, swap_tags, rename),
}


def redesigned(page: Document | bytes | str, name: str) -> str:
    """A page after one of `REDESIGNS`, or after none if `name` is ""."""
    root = copy.deepcopy(parse(page).root)
    for change in REDESIGNS[name] if name else ():
        change(root)
    return etree.tostring(root, method="html", encoding="unicode")


def without(page: Document, wrapper: Wrapper, column: str) -> Document | None:
    """The page with a column's values taken out, or None if one is only a part of a text."""
    page = replace(page, root=copy.deepcopy(page.root))
    places = [(it, it.elements[0]) for row in wrapper.locate(page) if (it := row[column])]
    if any(
        it.value != (element.get(it.attribute) if it.attribute else text_of(element))
        for it, element in places
    ):
        return None
    for found, element in places:
        if found.attribute:
            element.attrib.pop(found.attribute, None)
        else:
            element.text, element[:] = None, []
    return page


def emptied(page: Document, wrapper: Wrapper) -> Document:
    """The page without the element that holds its records, and without a word to say that it has none."""
    page = replace(page, root=copy.deepcopy(page.root))
    values = [
        it.elements[0] for row in wrapper.locate(page) for it in row.values() if it and not it.attribute
    ]
    lines = [[*reversed(list(element.iterancestors())), element] for element in values]
    shared = [level[0] for level in zip(*lines, strict=False) if len(set(level)) == 1]
    for holder in shared[-1:]:
        holder.text, holder[:] = None, []
    return page
