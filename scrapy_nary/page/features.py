"""What a test can ask about an element. A property gives all of its values that hold there."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from itertools import islice

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS, span
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.text import CODE_TAGS, collapse, is_small
from scrapy_nary.page.view import View

Property = Callable[[Element, View], Collection[str]]

HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6", "caption", "legend")
LABEL_TAGS = frozenset({"th", "dt", "b", "strong", "label", *HEADING_TAGS[1:]})
YES = ("",)

_MAX_LABEL_LENGTH = 60
_MAX_POSITION = 30
_WORD = re.compile(r"[^\W\d_]{2,}")
_NAME_PART = re.compile(r"[^\W_]+")
_HASH = re.compile(
    r"(?=.*\d.*[a-zA-Z]).{4,}|(?=.*[a-zA-Z]\d{3}).*|(?=.*[a-z].*[A-Z]{2}|.*[A-Z].[A-Z].[A-Z]).{5,8}"
)
_MODULE_CLASS = re.compile(r"([A-Za-z][A-Za-z-]*_[A-Za-z][\w-]*?__)(?![a-z]+$)[\w-]{5,8}")
_LABEL_CLASS = re.compile(r"label|key|term|caption", re.IGNORECASE)


@lru_cache(maxsize=4096)
def stem(name: str) -> str:
    """A class or id with ``#`` for each number, and ``*`` for each part that looks like a build hash."""
    if module := _MODULE_CLASS.fullmatch(name):
        return module[1] + "*"
    return re.sub(
        r"\d+", "#", _NAME_PART.sub(lambda part: "*" if _HASH.fullmatch(part[0]) else part[0], name)
    )


@lru_cache(maxsize=256)
def stem_pattern(stemmed: str) -> re.Pattern[str]:
    """Finds a name with this stem in an attribute, even where a later hash looks like a word."""
    parts = {"*": r"[^\W_]++", "#": r"\d++", "__*": r"__[\w-]++"}
    pattern = "".join(parts.get(part) or re.escape(part) for part in re.split(r"(__\*$|[*#])", stemmed))
    return re.compile(rf"(?<!\S){pattern}(?!\S)")


def as_label(text: str) -> str:
    """A short text without the colon that may end it. A long text is no label."""
    return text.rstrip(":： ") if len(text) <= _MAX_LABEL_LENGTH else ""


def _classes(element: Element, view: View) -> Collection[str]:
    return element.get("class", "").split()


def _class_stems(element: Element, view: View) -> Collection[str]:
    return [stemmed for name in element.get("class", "").split() if (stemmed := stem(name)) != name]


def _class_words(element: Element, view: View) -> Collection[str]:
    return _NAME_PART.findall(element.get("class", ""))


def _id_stem(element: Element, view: View) -> Collection[str]:
    name = element.get("id", "")
    return (stem(name),) if stem(name) != name else ()


def _attributes(element: Element, view: View) -> Collection[str]:
    return [f"{name}={value}" for name, value in element.items() if len(value) <= 80 and name != "class"]


def _link_starts(element: Element, view: View) -> Collection[str]:
    link = element.get("href") or element.get("src") or ""
    return [link[: mark.end()] for mark in islice(re.finditer(r"[/?=:]+", link[:100]), 5)]


def _position(element: Element, view: View) -> Collection[str]:
    before = len(list(islice(element.itersiblings(element.tag, preceding=True), _MAX_POSITION)))
    return (str(before + 1),) if before < _MAX_POSITION else ()


def _position_from_end(element: Element, view: View) -> Collection[str]:
    after = len(list(islice(element.itersiblings(element.tag), 4)))
    return (str(after + 1),) if after < 4 else ()


def _child_count(element: Element, view: View) -> Collection[str]:
    count = len(list(islice(element.iterchildren(etree.Element), _MAX_POSITION)))
    return (str(count),) if count < _MAX_POSITION else ()


def _texts_before(element: Element) -> Iterator[tuple[str | None, Element]]:
    """The text nodes before `element`, nearest first, each with the element that holds it."""
    node = element
    while (parent := node.getparent()) is not None:
        if (previous := node.getprevious()) is None:
            yield parent.text, parent
            node = parent
            continue
        yield previous.tail, parent
        node = previous
        while (last := next(node.iterchildren(reversed=True), None)) is not None:
            yield last.tail, node
            node = last
            if node.tag in ("td", "dd", element.tag) and not len(node) and not (node.text or "").strip():
                return  # What comes before labels this empty value, in a row of its own.
        if isinstance(node.tag, str) and node.tag not in CODE_TAGS:
            yield node.text, node


def _text_before(element: Element, view: View) -> tuple[str, bool]:
    """The nearest words before `element`, and whether the page marks them as a label."""
    if (known := view.memo.get(element)) is not None:
        return known
    found, colon = ("", False), False
    for raw, holder in islice(_texts_before(element), 24):
        if raw and not raw.isspace():
            text, has_letters, has_colon = _read_label(raw if len(raw) < 400 else collapse(raw)[-400:])
            colon = colon or has_colon
            if text is not None:
                found = text, has_letters and (colon or _marks_label(holder, element))
                break
    view.memo[element] = found
    return found


@lru_cache(maxsize=4096)
def _read_label(raw: str) -> tuple[str | None, bool, bool]:
    """The label, or None for a lone colon; whether it has letters; and whether it ends in a colon."""
    text = collapse(raw)
    label = None if text in (":", "：") else as_label(text)
    return label, any(map(str.isalpha, label or "")), text[-1] in ":："


def _marks_label(holder: Element, element: Element) -> bool:
    row = next(holder.iterancestors("tr"), None)
    if row is not None and len(row) > 1 and row not in element.iterancestors("tr"):
        return False  # The end of another row, such as the last of a table's headers.
    for node in (holder, *islice(holder.iterancestors(), 3)):
        if node.tag in LABEL_TAGS or _LABEL_CLASS.search(node.get("class", "")):
            return node not in element.iterancestors(node.tag)
    return False


def _label(element: Element, view: View) -> Collection[str]:
    text, marked = _text_before(element, view)
    return (text,) if marked else ()


def _after(element: Element, view: View) -> Collection[str]:
    text = _text_before(element, view)[0]
    return (text,) if text else ()


def _header(element: Element, view: View) -> Collection[str]:
    if (slot := view.slot(element)) is None:
        return ()
    grid, r, c = slot
    return grid.headers[c] if r >= grid.header_rows and c < len(grid.headers) else ()


def _header_level(element: Element, view: View) -> Collection[str]:
    """Header rows are counted from the body upward, since a table may lack the upper ones."""
    if (slot := view.slot(element)) is None or slot[1] >= slot[0].header_rows:
        return ()
    grid, r, c = slot
    below = [row[c] for row in grid.rows[r : grid.header_rows] if c < len(row)]
    return (str(len(set(below))),)


def _row_header(element: Element, view: View) -> Collection[str]:
    if (slot := view.slot(element)) is None or not slot[2]:
        return ()
    first = slot[0].rows[slot[1]][0]
    return (text,) if first is not None and is_small(first) and (text := as_label(view.text(first))) else ()


def _column(element: Element, view: View) -> Collection[str]:
    return () if (slot := view.slot(element)) is None else (str(slot[2] + 1),)


def _row(element: Element, view: View) -> Collection[str]:
    return () if (slot := view.slot(element)) is None else (str(slot[1] + 1),)


def _table_width(element: Element, view: View) -> Collection[str]:
    return () if (slot := view.slot(element)) is None else (str(len(slot[0].headers)),)


def _table_headers(element: Element, view: View) -> Collection[str]:
    if (table := view.table_of(element)) is None:
        return ()
    if (texts := view.memo.get(("headers", table))) is None:
        headers = view.head(table).headers[:_MAX_POSITION]
        texts = view.memo["headers", table] = {
            text for column in headers for text in column if as_label(text)
        }
    return texts


def _row_headers(element: Element, view: View) -> Collection[str]:
    if (table := view.table_of(element)) is None:
        return ()
    if (texts := view.memo.get(("row headers", table))) is None:
        firsts = (row[0] for row in view.grid(table).rows[:_MAX_POSITION] if len(row) > 1)
        texts = view.memo["row headers", table] = {
            as_label(view.text(cell)) for cell in firsts if cell is not None and is_small(cell)
        }
        texts.discard("")
    return texts


def _heading(element: Element, view: View) -> Collection[str]:
    """The last heading before `element`."""
    root = element.getroottree().getroot()
    if (headings := view.memo.get(("headings", root, element.tag))) is None:
        headings = view.memo["headings", root, element.tag] = {}
        current: tuple[str, ...] = ()
        for node in root.iter(element.tag, *HEADING_TAGS):
            headings[node] = current
            if node.tag in HEADING_TAGS:
                current = (text,) if (text := as_label(view.text(node))) else ()
    return headings.get(element, ())


def _banner(element: Element, view: View) -> Collection[str]:
    """A row that is one wide cell, such as "No results", or that cell."""
    row = element.getparent() if element.tag in CELL_TAGS else element
    if row is None or row.tag != "tr" or (cell := next(row.iterchildren(*CELL_TAGS), None)) is None:
        return ()
    return YES if span(cell, "colspan") > 1 and next(cell.itersiblings(*CELL_TAGS), None) is None else ()


def _start_of_text(element: Element, view: View) -> str:
    """Enough of the text to judge it by. Nothing for a large part of the page, which is no value."""
    return view.text(element)[:200] if is_small(element) else ""


def _text(element: Element, view: View) -> Collection[str]:
    return (text,) if (text := as_label(_start_of_text(element, view))) else ()


def _starts(element: Element, view: View) -> Collection[str]:
    """The label that the text begins with, up to a colon."""
    lead, colon, _ = _start_of_text(element, view).replace("：", ":").partition(":")
    return (text,) if colon and (text := as_label(lead)) else ()


def _kind(element: Element, view: View) -> Collection[str]:
    return (kind_of(text),) if (text := _start_of_text(element, view)) else ()


def _first_character(element: Element, view: View) -> Collection[str]:
    first = _start_of_text(element, view)[:1]
    return ("a" if first.isalpha() else "9" if first.isdigit() else first,) if first else ()


def _form(element: Element, view: View) -> Collection[str]:
    """A short text, letter for letter but for its digits."""
    text = _start_of_text(element, view)
    return (re.sub(r"\d", "9", text),) if len(text) < 24 and any(map(str.isdigit, text)) else ()


def _has_digit(element: Element, view: View) -> Collection[str]:
    return YES if any(map(str.isdigit, _start_of_text(element, view))) else ()


def _filled(element: Element, view: View) -> Collection[str]:
    return YES if any(not text.isspace() for text in element.itertext() if text) else ()


def _words(source: Property) -> Property:
    return lambda element, view: [word for text in source(element, view) for word in _WORD.findall(text)[:8]]


def _gist(source: Property) -> Property:
    return lambda element, view: [gist for text in source(element, view) if (gist := _gist_of(text))]


@lru_cache(maxsize=4096)
def _gist_of(label: str) -> str:
    """A label without its letter case, unit or plural: "Weights (kg)" is "weight"."""
    return re.split(r"[(\[（°*†&]| and ", label)[0].casefold().strip(" .,:#").removesuffix("s")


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
    "position": _position,
    "position-from-end": _position_from_end,
    "children": _child_count,
    "label": _label,
    "label-gist": _gist(_label),
    "label-word": _words(_label),
    "after": _after,
    "heading": _heading,
    "heading-word": _words(_heading),
    "header": _header,
    "header-part": _header,
    "header-gist": _gist(_header),
    "header-word": _words(_header),
    "header-level": _header_level,
    "row-header": _row_header,
    "row-header-gist": _gist(_row_header),
    "row-header-word": _words(_row_header),
    "table-header": _table_headers,
    "table-row-header": _row_headers,
    "table-width": _table_width,
    "column": _column,
    "row": _row,
    "banner": _banner,
    "text": _text,
    "gist": _gist(_text),
    "word": _words(_text),
    "starts": _starts,
    "kind": _kind,
    "first-character": _first_character,
    "form": _form,
    "has-digit": _has_digit,
    "filled": _filled,
}
