"""The cells under a header or beside one, without asking every cell of the table."""

from collections.abc import Iterable, Iterator, Sequence

from scrapy_nary.page.document import Element
from scrapy_nary.page.features import gist_of
from scrapy_nary.page.grid import CELL_TAGS, Grid, cells_of
from scrapy_nary.page.labels import row_header
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.filters import Filter, Keep, Test, bind, positive

# The table's head and the row's cells, if it has one under each header, so that no span can have moved any.
# Then the tag of all the cells, if it is known.
PlainRow = tuple[Grid, list[Element], str] | None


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


def plain_row(row: Element, view: View) -> PlainRow:
    if row.tag != "tr" or (table := view.table_of(row)) is None:
        return None
    head, cells, tag = view.head(table), list(row.iterchildren("td")), "td"
    if len(cells) != len(row):
        cells, tag = cells_of(row), ""
    if not cells or len(cells) != len(head.headers) or cells[0] in head.header_cells:
        return None
    return head, cells, tag


def cells_under(
    test: Test, rows: Sequence[Element], plain: Sequence[PlainRow], tag: str, rule: Filter, view: View
) -> tuple[list[Iterable[Element]], Keep | None]:
    """For each row, its elements under a header. A plain row needs no grid of the whole table."""
    has_header = bind(((test,),), view)
    columns: dict[Grid, list[int]] = {}
    found: list[Iterable[Element]] = []
    for row, known in zip(rows, plain, strict=True):
        if known is not None:
            head, cells, cell_tag = known
            if (numbers := columns.get(head)) is None:
                numbers = columns[head] = [n for n in range(len(cells)) if _is_column(test, head, n)]
            if len(numbers) == 1:
                cell = cells[numbers[0]]
                if tag == (cell_tag or cell.tag):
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
