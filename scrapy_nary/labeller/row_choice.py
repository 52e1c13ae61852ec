"""Which row a click belongs to. The user points at a value, and the page's records say whose it is."""

from collections.abc import Sequence

from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import ShownRow
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import banner
from scrapy_nary.page.grid import CELL_TAGS, Grid
from scrapy_nary.page.signature import is_alike
from scrapy_nary.page.tree import cell_of, lineage, shared_depth

_HEADINGS = frozenset("caption dt h1 h2 h3 h4 h5 h6 th".split())
_HEADING_DEPTH = 4  # A heading that is further out is a part of the layout.


def place(page: SavedPage, rows: Sequence[ShownRow], element: Element, column: str) -> ShownRow | None:
    """The row whose value in this column the element is. None means a record that has no row yet."""
    if holding := [row for row in rows if element in row.elements_of(column)]:
        return max(holding, key=_recency)
    # A row made of just this element, in another column, was a wrong guess, unless the user made it.
    if not (rows := [row for row in rows if row.is_given or row.elements() != [element] or len(element)]):
        return None
    candidates = _sharing_most(page, rows, element, column)
    is_inside = len(candidates) == 1
    row = candidates[0] if is_inside else _neighbour(page, candidates, element, column)
    if not (current := row.elements_of(column)):
        is_new_column = not any(it.elements_of(column) for it in rows)
        is_own = is_inside or is_new_column or not _is_in_another_record(page, rows, row, element)
        return row if is_own else None
    if len(rows) == 1 and row.cells[column].is_given:
        return None  # The learner needs a second example.
    is_beside = current[0].getparent() is element.getparent() and not is_alike(current[0], element)
    return row if (is_inside or is_beside) and not _is_another(page, rows, row, column, element) else None


def is_missed(page: SavedPage, rows: Sequence[ShownRow], element: Element, column: str) -> bool:
    """Whether the element is plainly one more value of the column, though the user has not said so."""
    first = next((row for row in rows if row.elements_of(column)), None)
    if first is None or any(element in row.elements() for row in rows):
        return False
    sample = first.elements_of(column)[0]
    if not (is_alike(sample, element) and _is_in_another_record(page, rows, first, element)):
        return False
    # Among cells and list items, only a class or the same place in the record shows the same meaning.
    has_class = any(it.get("class") for it in lineage(element)[-2:])
    is_same_place = element.getparent().index(element) == sample.getparent().index(sample)
    row = place(page, rows, element, column)
    return is_same_place and (has_class or len(rows) > 1) and (row is None or not row.elements_of(column))


def _recency(row: ShownRow) -> int:
    return row.label if row.is_given and row.label is not None else -1


def _is_in_another_record(page: SavedPage, rows: Sequence[ShownRow], row: ShownRow, element: Element) -> bool:
    """Whether one record holds the row's own values, and another of the same list holds the element."""
    own = set(row.elements()).difference(*(it.elements() for it in rows if it is not row))
    holding = set.intersection(*(set(page.finder.around(it)) for it in own)) if own else set()
    around = page.finder.around(element)
    return any(records in dict(around) for records, _ in holding.difference(around))


def _is_another(
    page: SavedPage, rows: Sequence[ShownRow], row: ShownRow, column: str, element: Element
) -> bool:
    """Whether the element is like the row's value because it is the next record's, and not a better one."""
    current = row.elements_of(column)[0]
    others = [it for it in row.elements(but=column) if it is not current]
    # In a cross table, a cell under another heading is another record.
    left = set(_grid_columns(page, current)).difference(_grid_columns(page, element))
    if any(
        left.intersection(_grid_columns(page, it)) for it in others if cell_of(it) is not cell_of(current)
    ):
        return True
    is_outside = any(shared_depth(current, it) > shared_depth(current, element) for it in others)
    first, second = map(_holder, (current, element))
    return (is_alike(current, element) or (first is not second and is_alike(first, second))) and (
        is_outside or row.cells[column].is_given or _is_in_another_record(page, rows, row, element)
    )


def _holder(element: Element) -> Element:
    """Bare text is known by the element that holds it, or by an empty one beside it, such as a break."""
    return element if element.text or len(element) else element.getparent()


def _grid_columns(page: SavedPage, element: Element) -> list[tuple[Grid, int]]:
    return [it for cell in lineage(element)[::-1] if cell.tag in CELL_TAGS for it in page.grid_columns(cell)]


def _containers(page: SavedPage, element: Element) -> list[object]:
    """What the element lies in, innermost first: its ancestors, the columns of its tables, flat records."""
    runs = (record for records, record in page.finder.around(element) if records.layout == "flat")
    return [*lineage(element)[::-1], *_grid_columns(page, element), *runs]


def _row_elements(row: ShownRow, column: str) -> list[Element]:
    """Where the row is, going by its other values if it has any."""
    return row.elements(but=column) or row.elements()


def _sharing_most(page: SavedPage, rows: Sequence[ShownRow], element: Element, column: str) -> list[ShownRow]:
    """Narrow the rows down by each container of the element, starting with the one with fewest rows."""
    members: dict[object, set[int]] = {container: set() for container in _containers(page, element)}
    for index, row in enumerate(rows):
        for container in members.keys() & {
            it for at in _row_elements(row, column) for it in _containers(page, at)
        }:
            members[container].add(index)
    chosen = set(range(len(rows)))
    for group in sorted(members.values(), key=len):
        chosen = chosen & group or chosen
    return [rows[index] for index in sorted(chosen)]


def _neighbour(page: SavedPage, rows: Sequence[ShownRow], element: Element, column: str) -> ShownRow:
    """With no container to go by, the row just before the element or the one just after it."""
    here, latest = page.index.number[element], max(rows, key=_recency)
    spans = {
        row: sorted(map(page.index.number.__getitem__, _row_elements(row, column))) or [0] for row in rows
    }
    before = max(
        (row for row in rows if spans[row][-1] <= here), key=lambda row: spans[row][-1], default=None
    )
    after = min((row for row in rows if spans[row][-1] > here), key=lambda row: spans[row][-1], default=None)
    known = next((row for row in rows if row.elements_of(column) and row.elements(but=column)), None)
    if before is None or after is None:
        # A title or a table's header stands outside the run of records, and goes with the one in hand.
        is_apart = all(it.getparent() is not element.getparent() for it in rows[0].elements())
        return latest if is_apart and latest.is_given and known is None else before or after or latest
    if spans[before][-1] < spans[after][0] < here:
        return after
    if known is not None:
        return after if page.index.number[known.elements_of(column)[0]] < spans[known][-1] else before
    if any(it.tag in _HEADINGS or banner(it, page.index.view) for it in lineage(element)[-_HEADING_DEPTH:]):
        return after
    return after if latest.is_given and latest is after else before
