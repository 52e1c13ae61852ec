"""What a test can ask about an element. A property gives all of its values that hold there."""

import re
from collections.abc import Callable, Collection
from functools import lru_cache
from itertools import islice

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS, span
from scrapy_nary.page.icons import icon_after, icons_of, own_icon
from scrapy_nary.page.kinds import is_placeholder, kind_of
from scrapy_nary.page.labels import (
    as_label,
    captions_of,
    cell_above,
    column_headers,
    heading_above,
    labels_of,
    own_labels,
    row_headers,
    words_before,
)
from scrapy_nary.page.signature import NAME_PART, stem
from scrapy_nary.page.teasers import is_in_teaser
from scrapy_nary.page.text import collapse, has_text, is_small, text_of
from scrapy_nary.page.view import View
from scrapy_nary.page.vocabulary import STRUCK_TAGS, hides, strikes

Property = Callable[[Element, View], Collection[str]]

YES = ("",)

_MAX_POSITION = 30
_SITE = re.compile(r"^(?:https?:)?//[^/]*")
_MAX_INNER = 200
_TOOLTIPS = ("title", "alt", "aria-label")
_WORD = re.compile(r"[^\W\d_]{2,}")
_FIGURE = r"\d[\d\s.,'’+–-]*"
_TO = r"to|or|a|à|al|o|ou|e|y|bis|tot|til|till|do|až|до"
_COUNT = re.compile(r"\d(?:[\d.,]*\w)?")
_TOKEN = re.compile(r"\w+|\S")
_ENDING = re.compile(r"(?<=\w{3})(?:ie|[aeiouyаеиіоуыя])?n?s?$|(?<=\w\w)s$")
_OPTIONAL_ENDING = re.compile(r"(?<=\w)\(\w{1,2}\)$")
_QUANTITY = re.compile(rf"\W*{_FIGURE}(?:(?:{_TO})\s{_FIGURE})?([^\W\d_]+[²³]?)\.?")


def _classes(element: Element, view: View) -> Collection[str]:
    return element.get("class", "").split()


def _class_stems(element: Element, view: View) -> Collection[str]:
    return [stemmed for name in element.get("class", "").split() if (stemmed := stem(name)) != name]


def _class_words(element: Element, view: View) -> Collection[str]:
    return NAME_PART.findall(element.get("class", ""))


def _id_stem(element: Element, view: View) -> Collection[str]:
    name = element.get("id", "")
    return (stem(name),) if stem(name) != name else ()


def _attributes(element: Element, view: View) -> Collection[str]:
    return [f"{name}={value}" for name, value in element.items() if len(value) <= 80 and name != "class"]


def _link_starts(element: Element, view: View) -> Collection[str]:
    link = element.get("href") or element.get("src") or ""
    return [link[: mark.end()] for mark in islice(re.finditer(r"[/?=:]+", link[:100]), 5)]


def _path_starts(element: Element, view: View) -> Collection[str]:
    """As `_link_starts`, without the site, which a browser writes into the links of a page that it saves."""
    path = _SITE.sub("", (element.get("href") or element.get("src") or "")[:200])
    marks = islice(re.finditer(r"[/?=]+", path[:100]), 1, 4) if path.startswith("/") else ()
    return [path[: mark.end()] for mark in marks]


def _position(element: Element, view: View) -> Collection[str]:
    before = len(list(islice(element.itersiblings(element.tag, preceding=True), _MAX_POSITION)))
    return (str(before + 1),) if before < _MAX_POSITION else ()


def _position_from_end(element: Element, view: View) -> Collection[str]:
    after = len(list(islice(element.itersiblings(element.tag), 4)))
    return (str(after + 1),) if after < 4 else ()


def _child_count(element: Element, view: View) -> Collection[str]:
    count = len(list(islice(element.iterchildren(etree.Element), _MAX_POSITION)))
    return (str(count),) if count < _MAX_POSITION else ()


def _after(element: Element, view: View) -> Collection[str]:
    text = words_before(element, view).text
    return (text,) if text else ()


def _after_word(element: Element, view: View) -> Collection[str]:
    """The last word of its parent's own text before it. A sign stands as often as that text has it."""
    parent, siblings = element.getparent(), element.itersiblings(preceding=True)
    texts = [*(it.tail for it in islice(siblings, _MAX_POSITION)), None if parent is None else parent.text]
    words = _TOKEN.findall(" ".join(filter(None, reversed(texts)))) or [""]
    return (words[-1] * (1 if words[-1].isalnum() else words.count(words[-1])),)


def _wordings(element: Element, view: View) -> Collection[str]:
    return (*own_labels(element, view), *captions_of(element, view))


def rewords(text: str, label: str) -> bool:
    """Whether `text` is `label` with more words after it, or with fewer, or is its abbreviation."""
    short, long = sorted((gist_of(text), gist_of(label)), key=len)
    if len(short) < 2 or short[0] != long[0]:
        return False
    letters, is_start = iter(long), f"{long} ".startswith((f"{short} ", f"{short}s "))
    is_short_form = any(it.startswith((short.upper(), f"{short.capitalize()}.")) for it in (text, label))
    return is_start or (is_short_form and all(it in letters for it in short))


def _header_level(element: Element, view: View) -> Collection[str]:
    """Header rows are counted from the body upward, since a table may lack the upper ones."""
    if (slot := view.slot(element)) is None or slot.row >= slot.grid.header_rows:
        return ()
    grid, r, c = slot.grid, slot.row, slot.column
    below = [row[c] for row in grid.rows[r : grid.header_rows] if c < len(row)]
    return (str(len(set(below))),)


def _column(element: Element, view: View) -> Collection[str]:
    return () if (slot := view.slot(element)) is None else (str(slot.column + 1),)


def _row(element: Element, view: View) -> Collection[str]:
    return () if (slot := view.slot(element)) is None else (str(slot.row + 1),)


def _table_width(element: Element, view: View) -> Collection[str]:
    return () if (slot := view.slot(element)) is None else (str(len(slot.grid.headers)),)


def _table_headers(element: Element, view: View) -> Collection[str]:
    if (table := view.table_of(element)) is None:
        return ()
    if (texts := view.memo.get(("headers", table))) is None:
        headers = view.head(table).headers[:_MAX_POSITION]
        texts = view.memo["headers", table] = {
            text for column in headers for text in column if as_label(text)
        }
    return texts


def _table_row_headers(element: Element, view: View) -> Collection[str]:
    if (table := view.table_of(element)) is None:
        return ()
    if (texts := view.memo.get(("row headers", table))) is None:
        firsts = (row[0] for row in view.grid(table).rows[:_MAX_POSITION] if len(row) > 1)
        texts = view.memo["row headers", table] = {
            as_label(view.text(cell)) for cell in firsts if cell is not None and is_small(cell)
        }
        texts.discard("")
    return texts


def banner(element: Element, view: View) -> Collection[str]:
    """A row that is one wide cell, such as "No results", or that cell."""
    row = element.getparent() if element.tag in CELL_TAGS else element
    if row is None or row.tag != "tr" or (cell := next(row.iterchildren(*CELL_TAGS), None)) is None:
        return ()
    return YES if span(cell, "colspan") > 1 and next(cell.itersiblings(*CELL_TAGS), None) is None else ()


def _hidden(element: Element, view: View) -> Collection[str]:
    """Hidden by an attribute or an inline style, its own or an ancestor's. Style sheets are not read."""
    return YES if any(map(hides, (element, *element.iterancestors()))) else ()


def _struck(element: Element, view: View) -> Collection[str]:
    parent = element.getparent()
    return YES if strikes(element) or (parent is not None and parent.tag in STRUCK_TAGS) else ()


def _inner_classes(element: Element, view: View) -> Collection[str]:
    nodes = islice(element.iter(etree.Element), _MAX_INNER)
    return {name for node in nodes for name in node.get("class", "").split()}


def _inner_texts(element: Element, view: View) -> Collection[str]:
    """The short texts anywhere in the element, such as a badge's."""
    return {text for raw in islice(element.itertext(), 2 * _MAX_INNER) if (text := as_label(collapse(raw)))}


def start_of_text(element: Element, view: View) -> str:
    """Enough of the text to judge it by. Nothing for a large part of the page, which is no value."""
    if not len(element):
        return text_of(element)[:200]
    if (text := view.starts.get(element)) is None:
        text = view.starts[element] = view.text(element)[:200] if is_small(element) else ""
    return text


def _text(element: Element, view: View) -> Collection[str]:
    return (text,) if (text := as_label(start_of_text(element, view))) else ()


def _starts(element: Element, view: View) -> Collection[str]:
    """The label that the text begins with, up to a colon."""
    lead, colon, _ = start_of_text(element, view).replace("：", ":").partition(":")
    return (text,) if colon and (text := as_label(lead)) else ()


def _opening(element: Element, view: View) -> Collection[str]:
    """The words that open a small box of several parts, be they the tooltip of an icon."""
    if not len(element) or not (whole := start_of_text(element, view)):
        return ()
    for node in element.iter(etree.Element):
        text = collapse(node.text or "")
        if not text and not len(node):
            text = next(filter(None, map(node.get, _TOOLTIPS)), "") or collapse(node.tail or "")
        if text:
            return (label,) if text != whole and _WORD.search(label := as_label(text)) else ()
    return ()


def _tooltips(element: Element, view: View) -> Collection[str]:
    """Those with a figure, which is left out, as is their plural: "12 stars" is "# star"."""
    texts = (as_label(collapse(element.get(name, ""))) for name in _TOOLTIPS)
    forms = (_COUNT.subn("#", text) for text in texts)
    return [" ".join(map(label_stem, form.split())) for form, count in forms if count and _WORD.search(form)]


def _kind(element: Element, view: View) -> Collection[str]:
    return (kind_of(text),) if (text := start_of_text(element, view)) else ()


def _first_character(element: Element, view: View) -> Collection[str]:
    first = start_of_text(element, view)[:1]
    return ("a" if first.isalpha() else "9" if first.isdigit() else first,) if first else ()


def _form(element: Element, view: View) -> Collection[str]:
    """A short text, letter for letter but for its digits."""
    text = start_of_text(element, view)
    return (re.sub(r"\d", "9", text),) if len(text) < 24 and any(map(str.isdigit, text)) else ()


def _has_digit(element: Element, view: View) -> Collection[str]:
    return YES if any(map(str.isdigit, start_of_text(element, view))) else ()


def _unit(element: Element, view: View) -> Collection[str]:
    """The word after a figure or a range, if it has no other, without its plural: "~3 Beds" has "bed"."""
    match = _QUANTITY.fullmatch(start_of_text(element, view))
    return (gist_of(match[1]) or match[1],) if match else ()


def _unit_after(element: Element, view: View) -> Collection[str]:
    """The stem of the word that follows a figure in its own markup, as in ``<b>12</b> followers``."""
    word = _WORD.match((element.tail or "").lstrip())
    return (label_stem(word[0]),) if word and start_of_text(element, view)[:1].isdigit() else ()


def _placeholder(element: Element, view: View) -> Collection[str]:
    return YES if is_placeholder(start_of_text(element, view)) else ()


def _filled(element: Element, view: View) -> Collection[str]:
    return YES if has_text(element) else ()


def _words(source: Property) -> Property:
    return lambda element, view: [word for text in source(element, view) for word in _words_of(text)]


@lru_cache(maxsize=4096)
def _words_of(label: str) -> list[str]:
    return _WORD.findall(label)[:8]


def gists(source: Property) -> Property:
    return lambda element, view: [gist for text in source(element, view) if (gist := gist_of(text))]


@lru_cache(maxsize=4096)
def gist_of(label: str) -> str:
    """A label without its letter case, unit or plural: "Weights (kg)" is "weight"."""
    return re.split(r"[(\[（°*†&]| and ", label)[0].casefold().strip(" .,:#").removesuffix("s")


def stems(source: Property) -> Property:
    return lambda element, view: list(map(label_stem, source(element, view)))


@lru_cache(maxsize=4096)
def label_stem(label: str) -> str:
    """A label without the ending that its number changes, as in "Country" and "Countries", or "Autor(en)"."""
    return _ENDING.sub("", _OPTIONAL_ENDING.sub("", label), count=1)


def _next_label(element: Element, view: View) -> Collection[str]:
    """It begins as the label before it does, and so is the next field, where that one's value is blank."""
    words = words_before(element, view)
    first = next((it for it in element.iter(etree.Element) if (it.text or "").strip()), None)
    if first is None or (first.tag, first.get("class")) != (words.holder.tag, words.holder.get("class")):
        return ()
    return YES if not words.has_colon or _starts(element, view) else ()


PROPERTIES: dict[str, Property] = {
    "tag": lambda element, view: (element.tag,),
    "exists": lambda element, view: YES,
    "class": _classes,
    "classes": lambda element, view: (collapse(element.get("class", "")),),
    "class-stem": _class_stems,
    "class-word": _class_words,
    "id-stem": _id_stem,
    "attribute": _attributes,
    "has-attribute": lambda element, view: element.keys(),
    "link-start": _link_starts,
    "link-path": _path_starts,
    "position": _position,
    "position-from-end": _position_from_end,
    "children": _child_count,
    "label": labels_of,
    "label-gist": gists(labels_of),
    "label-word": _words(labels_of),
    "own-label": own_labels,
    "own-label-gist": gists(own_labels),
    "own-label-word": _words(own_labels),
    "caption": captions_of,
    "caption-gist": gists(captions_of),
    "wording": _wordings,
    "icon": icons_of,
    "icon-after": icon_after,
    "own-icon": own_icon,
    "after": _after,
    "after-word": _after_word,
    "heading": heading_above,
    "heading-word": _words(heading_above),
    "header": column_headers,
    "header-part": column_headers,
    "header-gist": gists(column_headers),
    "header-word": _words(column_headers),
    "header-level": _header_level,
    "cell-above": cell_above,
    "row-header": row_headers,
    "row-header-gist": gists(row_headers),
    "row-header-word": _words(row_headers),
    "table-header": _table_headers,
    "table-row-header": _table_row_headers,
    "table-width": _table_width,
    "column": _column,
    "row": _row,
    "banner": banner,
    "hidden": _hidden,
    "struck": _struck,
    "inner-class": _inner_classes,
    "inner-text": _inner_texts,
    "text": _text,
    "gist": gists(_text),
    "word": _words(_text),
    "starts": _starts,
    "opening": _opening,
    "tooltip": _tooltips,
    "kind": _kind,
    "first-character": _first_character,
    "form": _form,
    "has-digit": _has_digit,
    "unit": _unit,
    "unit-after": _unit_after,
    "placeholder": _placeholder,
    "filled": _filled,
    "teaser": lambda element, view: YES if is_in_teaser(element, view) else (),
    "next-label": _next_label,
}
# For each property that gives a label, the one that gives its stem.
STEMS = {name: f"{name}-stem" for name in ("own-label", "caption", "after", "row-header", "starts", "text")}
PROPERTIES |= {stemmed: stems(PROPERTIES[name]) for name, stemmed in STEMS.items()}
