"""A table as rows and columns, with its spans resolved."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from lxml import etree

from scrapy_nary.errors import PageError
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import is_small, text_of

MAX_COLSPAN = 1000  # As in browsers, a larger span counts as this one.
MAX_SPANNED_SLOTS = 2_000_000
MAX_HEADER_ROWS = 8
CELL_TAGS = ("td", "th")

_SPANS = frozenset({"colspan", "rowspan"})
_DIGITS = re.compile(r"\s*\+?(\d{1,9})", re.ASCII)


def span(cell: Element, name: str) -> int:
    """A span as browsers read it: its leading digits, else 1."""
    written = cell.get(name)
    digits = _DIGITS.match(written) if written else None
    return int(digits[1]) if digits else 1


def spans_rows(element: Element) -> bool:
    """Whether it is, or is in, a cell of several rows."""
    cell = element if element.tag in CELL_TAGS else next(element.iterancestors(*CELL_TAGS), None)
    return cell is not None and span(cell, "rowspan") > 1


class Grid:
    """`rows[r][c]` is the cell that covers a slot, and `places[cell]` the first slot that it covers."""

    def __init__(self, table: Element, rows: list[list[Element | None]]) -> None:
        self.table, self.rows = table, rows

    @cached_property
    def has_inner_table(self) -> bool:
        return next(self.table.iterdescendants("table"), None) is not None

    @cached_property
    def places(self) -> dict[Element, tuple[int, int]]:
        places: dict[Element, tuple[int, int]] = {}
        for r, row in enumerate(self.rows):
            for c, cell in enumerate(row):
                if cell not in places:
                    places[cell] = r, c
        places.pop(None, None)
        return places

    def column(self, c: int, rows: Sequence[list[Element | None]] | None = None) -> list[Element]:
        """The cells of a column from the top, each once. They may be from only some of the `rows`."""
        cells = dict.fromkeys([row[c] for row in (self.rows if rows is None else rows) if c < len(row)])
        return [cell for cell in cells if cell is not None]

    def row(self, r: int) -> list[Element]:
        return [cell for cell in dict.fromkeys(self.rows[r]) if cell is not None]

    @cached_property
    def marked_header_rows(self) -> int:
        """How many rows at the top the markup calls a header."""
        count = 0
        for r in range(min(len(self.rows), MAX_HEADER_ROWS)):
            cells = self.row(r)
            if len(cells) < 2 and not count:
                continue  # A title across the table.
            in_head = bool(cells) and _is_in_head(cells[-1].getparent())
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
    def header_cells(self) -> frozenset[Element | None]:
        return frozenset(cell for row in self.rows[: self.header_rows] for cell in row)

    @cached_property
    def headers(self) -> list[tuple[str, ...]]:
        """For each column, the texts of its header cells."""
        rows = self.rows[: self.header_rows]
        cells = {cell for row in rows if len(set(row)) > 1 for cell in row if cell is not None}
        texts = {cell: text_of(cell) for cell in cells if is_small(cell)}
        width = max(map(len, rows), default=0)
        return [
            tuple(filter(None, (texts.get(row[c]) for row in rows if c < len(row)))) for c in range(width)
        ]


@dataclass(slots=True)  # Not frozen, which would make extraction slower.
class GridSlot:
    """The first slot that a cell covers."""

    grid: Grid
    row: int
    column: int

    @property
    def cell(self) -> Element:
        return self.grid.rows[self.row][self.column]

    @property
    def columns(self) -> list[tuple[Grid, int]]:
        """Each column that the cell covers."""
        cell, rest = self.cell, self.grid.rows[self.row][self.column : self.column + MAX_COLSPAN]
        return [(self.grid, number) for number, it in enumerate(rest, self.column) if it is cell]


def table_grid(table: Element, page_name: str, *, head_only: bool = False) -> Grid:
    """With `head_only`, just the rows that tell what the headers are."""
    rows, cells = [], []
    for row in _rows(table):
        rows.append(row)
        cells.append(cells_of(row))
        if head_only and len(cells[-1]) > 1 and cells[-1][-1].tag == "td" and not _is_in_head(row):
            break
        if head_only and len(rows) > MAX_HEADER_ROWS:
            break
    spanning = {cell for row in cells for cell in row if not _SPANS.isdisjoint(cell.keys())}
    return Grid(table, _spread(rows, cells, spanning, page_name) if spanning else cells)


def _is_in_head(row: Element) -> bool:
    return row.getparent().tag == "thead"


def _rows(table: Element) -> Iterator[Element]:
    """The table's own rows, which a section, a form or a font may hold."""
    pending = [table.iterchildren(etree.Element)]
    while pending:
        for node in pending[-1]:
            if node.tag == "tr":
                yield node
            elif node.tag != "table":
                pending.append(node.iterchildren(etree.Element))
                break
        else:
            pending.pop()


def cells_of(row: Element) -> list[Element]:
    """A row's cells, even if it holds them in a form or a font."""
    cells = row[:]
    for cell in cells:
        if cell.tag not in CELL_TAGS:
            return [cell for cell in row.iter(*CELL_TAGS) if next(cell.iterancestors("tr")) is row]
    return cells


def sibling_grid(parent: Element, from_end: bool) -> Grid:
    """Any element as a table: its children are the rows, and theirs the cells."""
    step = -1 if from_end else 1
    return Grid(
        parent, [list(row.iterchildren(etree.Element))[::step] for row in parent.iterchildren(etree.Element)]
    )


def _spread(
    rows: list[Element], cells: list[list[Element]], spanning: set[Element], page_name: str
) -> list[list[Element | None]]:
    grid: list[list[Element | None]] = []
    hanging: dict[int, tuple[Element, int]] = {}  # Column -> a cell from above, and its last row.
    room = MAX_SPANNED_SLOTS
    for r, row in enumerate(rows):
        if not hanging and spanning.isdisjoint(cells[r]):
            grid.append(cells[r])
            continue
        parents = {row.getparent(), rows[max(r - 1, 0)].getparent()}
        if len(parents) > 1 and any(parent.tag in ("thead", "tbody", "tfoot") for parent in parents):
            hanging = {}  # A span ends with its section, written or not.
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
