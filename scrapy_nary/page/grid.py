"""A table as rows and columns, with its spans resolved."""

import re
from functools import cached_property

from lxml import etree

from scrapy_nary.errors import PageError
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import text_of

MAX_COLSPAN = 1000  # As in browsers, a larger span counts as this one.
MAX_SPANNED_SLOTS = 2_000_000
CELL_TAGS = ("td", "th")

_DIGITS = re.compile(r"\s*\+?(\d{1,9})", re.ASCII)
_HAS_SPANS = etree.XPath(
    "boolean(descendant::*/@colspan[. != '1']) or boolean(descendant::*/@rowspan[. != '1'])"
)


def span(cell: Element, name: str) -> int:
    """A span as browsers read it: its leading digits, else 1."""
    written = cell.get(name)
    digits = _DIGITS.match(written) if written else None
    return int(digits[1]) if digits else 1


class Grid:
    """`rows[r][c]` is the cell that covers a slot, and `places[cell]` the first slot that it covers."""

    def __init__(self, rows: list[list[Element | None]]) -> None:
        self.rows = rows
        self.places: dict[Element, tuple[int, int]] = {}
        for r in range(len(rows) - 1, -1, -1):
            row = rows[r]
            self.places.update({row[c]: (r, c) for c in range(len(row) - 1, -1, -1)})
        self.places.pop(None, None)

    def column(self, c: int) -> list[Element]:
        """The cells of a column from the top, each once."""
        cells = dict.fromkeys(row[c] for row in self.rows if c < len(row))
        return [cell for cell in cells if cell is not None]

    def row(self, r: int) -> list[Element]:
        return [cell for cell in dict.fromkeys(self.rows[r]) if cell is not None]

    @cached_property
    def marked_header_rows(self) -> int:
        """How many rows at the top the markup calls a header."""
        count = 0
        for r in range(min(len(self.rows), 8)):
            cells = self.row(r)
            if len(cells) < 2 and not count:
                continue  # A title across the table.
            in_head = bool(cells) and cells[-1].getparent().getparent().tag == "thead"
            marked = [cell for cell in cells if cell.tag == "th"]
            if not in_head and (
                len(marked) < min(2, len(cells) - 1) or len(cells) < 2 or cells[-1].tag != "th"
            ):
                break
            if not in_head and any(cell.tag != "th" and text_of(cell) for cell in cells[1:]):
                break
            count = r + 1
        return count

    @cached_property
    def header_rows(self) -> int:
        """As marked; else up to the first row with several cells, which may be a header or a record."""
        first = (r + 1 for r in range(min(len(self.rows), 4)) if len(self.row(r)) > 1)
        return self.marked_header_rows or next(first, 0)

    @cached_property
    def headers(self) -> list[tuple[str, ...]]:
        """For each column, the texts of its header cells."""
        rows = self.rows[: self.header_rows]
        texts = {cell: text_of(cell) for row in rows if len(set(row)) > 1 for cell in row if cell is not None}
        width = max(map(len, rows), default=0)
        return [
            tuple(filter(None, (texts.get(row[c]) for row in rows if c < len(row)))) for c in range(width)
        ]


def table_grid(table: Element, page_name: str) -> Grid:
    rows = list(table.iter("tr"))
    if next(table.iterdescendants("table"), None) is not None:
        rows = [row for row in rows if next(row.iterancestors("table")) is table]
    cells = [list(row.iterchildren(*CELL_TAGS)) or _wrapped_cells(row) for row in rows]
    return Grid(_spread(rows, cells, page_name) if _HAS_SPANS(table) else cells)


def sibling_grid(parent: Element, from_end: bool) -> Grid:
    """Any element as a table: its children are the rows, and theirs the cells."""
    step = -1 if from_end else 1
    return Grid([list(row.iterchildren(etree.Element))[::step] for row in parent.iterchildren(etree.Element)])


def _wrapped_cells(row: Element) -> list[Element]:
    """The cells of a row that holds them in a form or a font."""
    return [cell for cell in row.iter(*CELL_TAGS) if next(cell.iterancestors("tr")) is row]


def _spread(rows: list[Element], cells: list[list[Element]], page_name: str) -> list[list[Element | None]]:
    grid: list[list[Element | None]] = []
    hanging: dict[int, tuple[Element, int]] = {}  # Column -> a cell from above, and its last row.
    room = MAX_SPANNED_SLOTS
    for r, row in enumerate(rows):
        if r and row.getparent() is not rows[r - 1].getparent() and row.getparent().tag in ("tbody", "tfoot"):
            hanging = {}
        hanging = {c: held for c, held in hanging.items() if held[1] >= r}
        slots: list[Element | None] = []
        for cell in cells[r]:
            while len(slots) in hanging:
                slots.append(hanging[len(slots)][0])
            width = min(span(cell, "colspan"), MAX_COLSPAN) or 1
            if (height := span(cell, "rowspan")) != 1:
                last = r + height - 1 if height else len(rows)
                hanging.update(dict.fromkeys(range(len(slots), len(slots) + width), (cell, last)))
            slots += [cell] * width
            if (room := room - width + 1) < 0:
                break
        if hanging:
            slots += [hanging[c][0] if c in hanging else None for c in range(len(slots), max(hanging) + 1)]
            room -= len(slots) - len(cells[r])
        if room < 0:
            raise PageError(
                f"{page_name}: a table's spans cover more than the limit of {MAX_SPANNED_SLOTS:,} cells"
            )
        grid.append(slots)
    return grid
