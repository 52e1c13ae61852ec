"""What a page calls a value: the label before it, the headers of its row and column, and its heading."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.index import PageIndex, TextPlace
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import CODE_TAGS, collapse, has_text, is_small, text_of
from scrapy_nary.page.view import View
from scrapy_nary.page.vocabulary import HEADING_TAGS, LABEL_ATTRIBUTES, LABEL_TAGS, marks_label

_MAX_LABEL_LENGTH = 60
# The bounds of a table that is made of other elements.
_MAX_CELLS = 60
_MAX_CELL_TEXTS = 12
_MAX_CELL_DEPTH = 5


class TextBefore(NamedTuple):
    """The nearest words before a value, and whether the page marks them as its label."""

    text: str
    is_label: bool


class WordsBefore(NamedTuple):
    """The nearest words before an element. `nearest` holds the first text on the way, be it only a colon."""

    text: str
    has_letters: bool
    has_colon: bool
    holder: Element
    nearest: Element


def as_label(text: str) -> str:
    """A short text without the colon that may end it. A long text is no label."""
    return text.rstrip(":： ") if len(text) <= _MAX_LABEL_LENGTH else ""


def labels_of(element: Element, view: View) -> Collection[str]:
    words = words_before(element, view)
    is_label = words.has_letters and (words.has_colon or _is_label_of(words.holder, element))
    return (words.text,) if is_label else ()


def own_labels(element: Element, view: View) -> Collection[str]:
    """As `labels_of`, unless the label ends a box of other things, to which it then belongs."""
    labels = labels_of(element, view)
    return labels if labels and not _ends_other_box(element, view) else ()


def _ends_other_box(element: Element, view: View) -> bool:
    """As does the caption under the value before, or the heading of an empty section."""
    holder, parent = words_before(element, view).nearest, element.getparent()
    if holder is parent:
        return False
    if holder.getparent() is parent:
        return _is_in_title(element)
    ours = {node.getparent(): node for node in (element, *element.iterancestors())}
    if holder in ours:
        return False
    if _is_in_title(element):
        return True
    box = next(node for node in (holder, *holder.iterancestors()) if node.getparent() in ours)
    if box is holder or box.tag in LABEL_TAGS or (marks_label(box) and not marks_label(holder)):
        return False
    if not is_small(box) or not as_label(text := view.text(box)):
        return True
    pairs = [(box, ours[box.getparent()]), (holder.getprevious(), element)]
    alike = (it is not None and it.tag == our.tag and step(it) == step(our) for it, our in pairs)
    is_twin = box.tag not in CELL_TAGS and any(alike)
    return is_twin and text != words_before(element, view).text and text[-1] not in ":："


def _is_in_title(element: Element) -> bool:
    """The page's title has no label."""
    return element.tag == "h1" or next(element.iterancestors("h1"), None) is not None


def captions_of(element: Element, view: View) -> Collection[str]:
    """The short text after a value, in a box that has no other text than these two."""
    if (caption := _caption(element)) is None:
        return ()
    return (text,) if any(map(str.isalpha, text := as_label(view.text(caption)))) else ()


def plain_captions_of(element: Element, view: View) -> Collection[str]:
    """Those that are marked as a label, that follow a number, or whose box has a twin with another."""
    if not (captions := captions_of(element, view)) or marks_label(_caption(element)):
        return captions
    if (text := view.text(element)) and kind_of(text) == "9":
        return captions
    box = element.getparent()
    twins = (node for node in (box.getprevious(), box.getnext()) if node is not None and node.tag == box.tag)
    values = (value for twin in twins if step(twin) == step(box) for value in twin.findall(element.tag)[:2])
    return captions if any(captions_of(value, view) not in ((), captions) for value in values) else ()


def _caption(element: Element) -> Element | None:
    box = element.getparent()
    if box is None or element.getnext() is None or box.tag == "tr" or len(box) > 5 or not is_small(box):
        return None
    if (text := box.text) and not text.isspace():
        return None
    filled = []
    for child in box[:]:
        if (text := child.tail) and not text.isspace():
            return None
        if isinstance(child.tag, str) and has_text(child):
            filled.append(child)
    return filled[1] if len(filled) == 2 and filled[0] is element else None


def column_headers(element: Element, view: View) -> Collection[str]:
    if (slot := view.slot(element)) is None:
        return ()
    grid, r, c = slot.grid, slot.row, slot.column
    return grid.headers[c] if r >= grid.header_rows and c < len(grid.headers) else ()


def row_headers(element: Element, view: View) -> Collection[str]:
    if (slot := view.slot(element)) is None or not slot.column:
        return ()
    return (text,) if (text := row_header(slot.grid.rows[slot.row], view)) else ()


def cell_above(element: Element, view: View) -> Collection[str]:
    """In a table whose rows of labels and of values take turns, a value's label. The first are headers."""
    if (slot := view.slot(element)) is None or slot.row % 2 == 0:
        return ()
    text = row_header(slot.grid.rows[slot.row - 1][slot.column : slot.column + 1], view)
    return (text,) if any(map(str.isalpha, text)) else ()


def row_header(row: Sequence[Element | None], view: View) -> str:
    if not row or (first := row[0]) is None:
        return ""
    if (text := view.row_headers.get(first)) is None:
        text = view.row_headers[first] = as_label(text_of(first)) if is_small(first) else ""
    return text


def heading_above(element: Element, view: View) -> Collection[str]:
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


def words_before(element: Element, view: View) -> WordsBefore:
    if (known := view.memo.get(element)) is None:
        known = view.memo[element] = _words_before(element)
    return known


def _words_before(element: Element) -> WordsBefore:
    nearest, colon = None, False
    for raw, holder in islice(_texts_before(element), 24):
        if raw and not raw.isspace():
            text, has_letters, has_colon = _read_label(raw if len(raw) < 400 else collapse(raw)[-400:])
            nearest, colon = holder if nearest is None else nearest, colon or has_colon
            if text is not None:
                return WordsBefore(text, has_letters, colon, holder, nearest)
    return WordsBefore("", False, False, element, element)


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
        while len(node):
            yield (last := node[-1]).tail, node
            node = last
            if node.tag in ("td", "dd", element.tag) and not len(node) and not (node.text or "").strip():
                return  # What comes before labels this empty value, in a row of its own.
        if isinstance(node.tag, str) and node.tag not in CODE_TAGS:
            yield node.text, node


@lru_cache(maxsize=4096)
def _read_label(raw: str) -> tuple[str | None, bool, bool]:
    """The label, or None for a lone colon; whether it has letters; and whether it ends in a colon."""
    text = collapse(raw)
    label = None if text in (":", "：") else as_label(text)
    return label, any(map(str.isalpha, label or "")), text[-1] in ":："


def _is_label_of(holder: Element, element: Element) -> bool:
    row = next(holder.iterancestors("tr"), None)
    if row is not None and len(row) > 1 and row not in element.iterancestors("tr"):
        return False  # The end of another row, such as the last of a table's headers.
    node = holder
    for _ in range(4):
        if marks_label(node):
            return node not in element.iterancestors(node.tag)
        if (node := node.getparent()) is None:
            break
    return False


class PageLabels:
    """All that may name a value, for those who have the page's index. A wrapper's rules do without one."""

    def __init__(self, index: PageIndex) -> None:
        self.index = index
        self._cells: dict[Element, list[Element]] = {}
        self._first_rows: dict[Element, dict[int, Element]] = {}
        self._aligned: dict[Element, list[str]] = {}

    def before(self, place: TextPlace) -> TextBefore:
        """As `words_before`, for a value that may begin inside a text, or after a sign such as "$"."""
        nearest = self.index.nodes[max(place.start - 3, 0) : place.start][::-1]
        texts = [(place.prefix, place.element)] * bool(place.prefix) + [
            (it.text, it.holder) for it in nearest
        ]
        has_colon = False
        for text, holder in texts[:3]:
            has_colon = has_colon or text[-1] in ":："
            if any(map(str.isalnum, text)):
                return TextBefore(text, has_colon or _is_label_of(holder, place.element))
        return TextBefore("", False)

    def headers(self, element: Element) -> Iterator[str]:
        """The names that the markup gives: in attributes, as XML or JSON tags, and as table headers."""
        view = self.index.view
        for node in element, *islice(element.iterancestors(), 1):
            yield from (node.get(name, "") for name in LABEL_ATTRIBUTES)
        if view.document.is_xml or self.index.tree_of(element) == "json":
            yield from (element.tag, *element.values())
        if self.index.is_in_data_cell(element):
            yield from (*column_headers(element, view), *row_headers(element, view))

    def aligned_headers(self, element: Element) -> Iterator[str]:
        """The headers in a table that is made of other elements, which only their place shows."""
        for cell in element, *islice(element.iterancestors(), _MAX_CELL_DEPTH):
            start, end = self.index.spans[cell]
            if cell.tag in CELL_TAGS or end - start > _MAX_CELL_TEXTS:
                return
            if cell not in self._aligned:
                self._aligned[cell] = list(map(self._short_text, self._heads(cell)))
            yield from self._aligned[cell]

    def _heads(self, cell: Element) -> Iterator[Element]:
        """The first cells of its row and column, if `cell` is in a table that is made of other elements."""
        if (row := cell.getparent()) is None or (body := row.getparent()) is None:
            return
        if not 1 < len(cells := self._cells_of(row)) <= _MAX_CELLS:
            return
        number = cells.index(cell)
        if number and len(cells) > 2 and self._first_row(body, len(cells)) is not None and len(body) > 1:
            yield cells[0]
        head = body.getprevious()
        for group in body, head, None if head is None else head.getparent():
            if group is not None and (first := self._first_row(group, len(cells))) not in (None, row):
                yield self._cells_of(first)[number]

    def _cells_of(self, row: Element) -> list[Element]:
        if (cells := self._cells.get(row)) is None:
            cells = self._cells[row] = list(islice(row.iterchildren(etree.Element), _MAX_CELLS + 1))
        return cells

    def _first_row(self, group: Element, width: int) -> Element | None:
        if (rows := self._first_rows.get(group)) is None:
            rows = self._first_rows[group] = {
                len(self._cells_of(row)): row for row in self._cells_of(group)[3::-1]
            }
        return rows.get(width)

    def _short_text(self, element: Element) -> str:
        start, end = self.index.spans[element]
        return self.index.view.text(element) if 0 < end - start < 5 else ""
