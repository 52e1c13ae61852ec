"""The cells under a header or beside one, without asking every cell of the table."""

from collections.abc import Iterable, Iterator, Sequence

from scrapy_nary.page.document import Element
from scrapy_nary.page.features import gist_of
from scrapy_nary.page.grid import CELL_TAGS, Grid, cells_of
from scrapy_nary.page.labels import row_header
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.filters import Filter, Keep, Test, bind, positive


class PlainRows:
    """Rows that have a cell under each header, so that no span can have moved any.

    For each of these, `heads` has its table's head and `cells` its cells. Any other row has no head.
    """

    def __init__(self, rows: Sequence[Element], view: View) -> None:
        self.rows = rows
        self.heads: list[Grid | None] = []
        self.cells: list[list[Element]] = []
        parent, head = None, None
        for row in rows:
            if row.getparent() is not parent:
                parent, table = row.getparent(), view.table_of(row)
                head = None if table is None else view.head(table)
            if len(cells := list(row.iterchildren("td"))) != len(row):
                cells = cells_of(row) if row.tag == "tr" else []
            is_plain = (
                head and cells and len(cells) == len(head.headers) and cells[0] not in head.header_cells
            )
            self.heads.append(head if is_plain else None)
            self.cells.append(cells)


def header_test(rule: Filter) -> Test | None:
    return positive(rule[0], "self", "header", "header-gist", "column") if len(rule) == 1 else None


def row_header_test(rule: Filter) -> Test | None:
    names = "row-header", "row-header-word", "row-header-gist"
    return positive(rule[0], "self", *names) if len(rule) == 1 else None


def rows_beside(test: Test, grid: Grid, view: View) -> list[list[Element | None]]:
    """The rows in which an element may pass a test of its row's header."""
    if grid.has_inner_table:
        return grid.rows
    if (headers := view.memo.get(grid)) is None:
        headers = view.memo[grid] = [row_header(row, view) for row in grid.rows]
    pairs, value = zip(grid.rows, headers, strict=True), test.value
    if test.property == "row-header-gist":
        return [row for row, header in pairs if value == gist_of(header)]
    return [row for row, header in pairs if value in header]


def cells_under(
    test: Test, plain: PlainRows, tag: str, rule: Filter, view: View
) -> tuple[list[Iterable[Element]], Keep | None]:
    """For each row, its elements under a header. A plain row needs no grid of the whole table."""
    has_header = bind(((test,),), view)
    columns = {head: _only_column(test, head) for head in set(plain.heads) if head}
    found: list[Iterable[Element]] = []
    for row, head, cells in zip(plain.rows, plain.heads, plain.cells, strict=True):
        if head:
            if (number := columns[head]) is not None:
                if (cell := cells[number]).tag == tag:
                    found.append((cell,))
                    continue
                if not head.has_inner_table or next(cell.iter("table"), None) is None:
                    found.append(cell.iter(tag))
                    continue
        elif (in_head := _in_header_row(test, row, view)) is not None:
            found.append([node for cell in in_head for node in cell.iter(tag)])
            continue
        found.append(filter(has_header, _in_grid_row(row, tag, view)))
    return found, bind((tuple(other for other in rule[0] if other != test),), view)


def _only_column(test: Test, head: Grid) -> int | None:
    numbers = [number for number in range(len(head.headers)) if _is_column(test, head, number)]
    return numbers[0] if len(numbers) == 1 else None


def _is_column(test: Test, head: Grid, number: int) -> bool:
    if test.property == "column":
        return test.value == str(number + 1)
    headers = head.headers[number]
    return test.value in (headers if test.property == "header" else map(gist_of, headers))


def _in_header_row(test: Test, row: Element, view: View) -> list[Element] | None:
    """The cells that pass, if this is a row of headers: those have a column, but no header."""
    first, table = next(row.iterchildren(*CELL_TAGS), None), view.table_of(row)
    if (
        row.tag != "tr"
        or first is None
        or table is None
        or first not in (head := view.head(table)).header_cells
    ):
        return None
    cells = head.row(head.places[first][0])
    if any(next(cell.iter("table"), None) is not None for cell in cells):
        return None
    return [it for it in cells if test.property == "column" and _is_column(test, head, head.places[it][1])]


def _in_grid_row(row: Element, tag: str, view: View) -> Iterator[Element]:
    """The elements of a row, with those of any cell that reaches down into it."""
    first = next(row.iterchildren(*CELL_TAGS), None)
    slot = None if first is None else view.slot(first)
    for cell in slot.grid.row(slot.row) if slot else [row]:
        yield from cell.iter(tag)
