"""Tables whose records are not their rows: a record for each column, or for each cell."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile

from scrapy_nary.alignment.records import FoundRecord, RecordFinder, RecordSet
from scrapy_nary.alignment.site import Site
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS, Grid
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.labels import as_label

_MAX_ROTATED_ROWS = 80
_MAX_CELL_TEXTS = 4
_MOST = 0.7
_TIMES = re.compile(r"(?:\d\d?(?:[:h]\d\d ?(?:[ap]m)?| ?[ap]m)[ –-]*){1,2}", re.IGNORECASE)


def grid_sets(finder: RecordFinder) -> Iterator[RecordSet]:
    """The rotated and the cross reading of each group of tables that has a header on both sides."""
    for group in finder.groups.all:
        if group.elements[0].tag != "table":
            continue
        tables = [(page, page.view.grid(it)) for it in group.elements for page in [finder.site.page_of[it]]]
        tables = [(page, grid) for page, grid in tables if _has_two_headers(page, grid)]
        if columns := [it for page, grid in tables for it in _columns(page, grid)]:
            yield RecordSet("rotated", tuple(columns))
        cells = [it for page, grid in tables if grid.marked_header_rows for it in _cells(page, grid)]
        # Accounts give only some of their figures a currency, or brackets.
        kinds = Counter(kind_of(finder.site.text(it.seed)).strip("$€£()") for it in cells)
        if max(kinds.values(), default=0) > _MOST * len(cells):
            yield RecordSet("cross", tuple(cells))


def loose_grid_sets(finder: RecordFinder) -> Iterator[RecordSet]:
    """The cells, and the columns, of all that is laid out as a table, whatever its tags and headers."""
    site = finder.site
    for group in finder.groups.all:
        if group.most > 1 and group.elements[0].tag in CELL_TAGS:
            yield RecordSet("list", tuple(FoundRecord(site.page_of[it], it) for it in group.elements))
    for rows in (it for it in finder.sets if it.layout == "list" and it.tree == "page"):
        widest = {
            it.seed.getparent(): it for it in sorted(rows.records, key=lambda it: len(site.children(it.seed)))
        }
        columns = [
            FoundRecord(row.page, column[0], tuple(column))
            for row in dict.fromkeys(widest[it.seed.getparent()] for it in rows.records)
            for cell in site.with_blanks(row.seed)[1:_MAX_ROTATED_ROWS]
            if 1 < len(column := column_of(site, cell, _MAX_ROTATED_ROWS)) < _MAX_ROTATED_ROWS
        ]
        if len(columns) > len(widest):
            yield RecordSet("rotated", tuple(dict.fromkeys(columns)))


def row_of(site: Site, cell: Element) -> list[Element]:
    if cell.tag in CELL_TAGS and (at := site.page_of[cell].view.slot(cell)):
        return at.grid.row(at.row)
    return site.with_blanks(cell.getparent())


def column_of(site: Site, cell: Element, most: int) -> list[Element]:
    """The first cells of its column. Rows that are no ``tr`` line up at their ends, where no cell spans."""
    if cell.tag in CELL_TAGS and (at := site.page_of[cell].view.slot(cell)):
        slots = (row[at.column] for row in at.grid.rows[: 2 * most] if at.column < len(row))
        return [it for it in dict.fromkeys(slots) if it is not None][:most]
    if len(line := list(islice(cell.iterancestors(), 2))) < 2 or not 1 < len(line[0]) < _MAX_ROTATED_ROWS:
        return []
    row, body = line
    if cell not in (cells := site.with_blanks(row)):
        return []
    from_end = len(cells) - cells.index(cell)
    head = next(body.itersiblings(body.tag, preceding=True), None)
    heads = site.children(head) if head is not None and len(head) <= min(2, len(body) - 1) else []
    rows = (site.with_blanks(it) for it in (*heads, *site.children(body)[: 2 * most]) if it.tag == row.tag)
    return [it[-from_end] for it in rows if len(it) >= max(from_end, 2, len(cells) - 2)][:most]


def headers_above(site: Site, records: RecordSet) -> dict[Element, str]:
    """For the cells of the first record, the texts of a row of labels that stands right above it.

    That row may be in a table of its own, and neither need be made of ``tr``. A first label in which alone
    the next block of records differs is the heading of a group.
    """
    first = records.records[0]
    found = _labels_above(site, records, first.seed)
    others = (it.seed for it in records.records if it.page is first.page)
    block = next((it for it in others if it.getparent() is not first.seed.getparent()), None)
    again = list(_labels_above(site, records, block).values()) if found and block is not None else []
    if again[1:] == list(found.values())[1:] and again[:1] != list(found.values())[:1]:
        del found[next(iter(found))]
    return found


def _labels_above(site: Site, records: RecordSet, row: Element) -> dict[Element, str]:
    page = records.records[0].page
    start, cells = page.spans[row][0], site.with_blanks(row)
    if records.layout != "list" or not start or len(cells) < 2 + (row.tag != "tr"):
        return {}
    if row.tag != "tr" and any(len(it.seed) != len(row) for it in records.records):
        return {}
    for head in takewhile(
        lambda it: not page.holds(it, row), page.nodes[start - 1].holder.iterancestors(row.tag)
    ):
        labels = [as_label(site.text(it)) for it in site.with_blanks(head)]
        fits = len(labels) >= len(cells) and not any(labels[len(cells) :]) and not site.is_in_margin(head)
        are_words = sum(it[:1].isalpha() for it in labels) >= max(len(cells) - 1, 2)
        are_cells = row.tag == "tr" or [it.tag for it in head] == [it.tag for it in row]
        if fits and are_words and are_cells and site.text_count(head) <= 2 * len(cells):
            return dict(zip(cells, labels, strict=False))
    return {}


def _body(grid: Grid) -> list[list[Element | None]]:
    return [row for row in grid.rows[grid.header_rows :] if len(set(row)) > 2]


def _has_two_headers(page: PageIndex, grid: Grid) -> bool:
    body = _body(grid)
    if len(body) < 2 or not grid.header_rows:
        return False
    cells = [cell for row in body for cell in row if cell is not None]
    names = {page.view.text(row[0]) for row in body if row[0] is not None}
    texts = sum(page.spans[cell][1] - page.spans[cell][0] for cell in cells)
    are_named = sum(any(map(str.isalpha, it)) for it in names) > _MOST * len(body)
    return (are_named or time_column(page, grid) is not None) and texts < _MAX_CELL_TEXTS * len(cells)


def time_column(page: PageIndex, grid: Grid) -> int | None:
    """Which of the first two columns has the times of a timetable's rows."""
    body = _body(grid)

    def times(column: int) -> int:
        texts = (page.view.text(cell) for row in body if (cell := row[column]) is not None)
        return sum(map(bool, map(_TIMES.fullmatch, texts)))

    if times(0) > _MOST * len(body):
        return 0
    return 1 if times(1) > _MOST * len(body) and not times(-1) else None


def _columns(page: PageIndex, grid: Grid) -> Iterator[FoundRecord]:
    if len(body := _body(grid)) > _MAX_ROTATED_ROWS:
        return
    rows = [grid.rows[grid.header_rows - 1], *body]
    for column in range(1, len(rows[0])):
        cells = [cell for row in rows if column < len(row) and (cell := row[column]) is not None]
        if cells and grid.places[cells[0]][1] == column and cells[0] is rows[0][column]:
            yield FoundRecord(page, cells[0], tuple(dict.fromkeys(cells)))


def _cells(page: PageIndex, grid: Grid) -> Iterator[FoundRecord]:
    """Those with a text, but for a header that comes again."""

    def texts(row: list[Element | None]) -> list[str]:
        return [page.view.text(it) for it in row if it is not None]

    heads, start = grid.rows[grid.header_rows - 1], (time_column(page, grid) or 0) + 1
    found = {
        cell: head
        for row in _body(grid)
        if texts(row) != texts(heads)
        for head, cell in zip(heads[start:], row[start:], strict=False)
        if cell is not None and head is not None and cell is not row[0] and page.view.text(cell)
    }
    return (FoundRecord(page, cell, (head, cell)) for cell, head in found.items())
