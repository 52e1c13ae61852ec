"""Which row a click belongs to. The user points at a value and never has to say whose it is."""

from collections.abc import Iterator, Sequence

from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import ShownRow
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS

_HEADINGS = frozenset("caption dt h1 h2 h3 h4 h5 h6 th".split())
_RECORD_TAGS = frozenset("article dt h1 h2 h3 h4 h5 h6 li tr".split())


def place(page: SavedPage, rows: Sequence[ShownRow], element: Element, column: str) -> ShownRow | None:
    """The row whose value in this column the element is. None means a record that has no row yet."""
    if holding := [row for row in rows if element in row.elements_of(column)]:
        return max(holding, key=_recency)
    # A row that has this very value in another column was a wrong guess, unless the user made it.
    rows = [row for row in rows if row.label is not None or not _is_only(element, row)]
    if not rows:
        return None
    candidates = _sharing_most(page, rows, element, column)
    row = candidates[0] if len(candidates) == 1 else _neighbour(page, candidates, element, column)
    is_inside = len(candidates) == 1
    if current := row.elements_of(column):
        is_beside = current[0].getparent() is element.getparent() and not _alike(current[0], element)
        return row if (is_inside or is_beside) and not _is_another(page, row, column, element) else None
    is_new_column = not any(it.elements_of(column) for it in rows)
    return row if is_inside or is_new_column or not _has_own_element(row, rows) else None


def is_missed(
    page: SavedPage, rows: Sequence[ShownRow], element: Element, column: str, sample: Element
) -> bool:
    """Whether the element is plainly one more value of the column that `sample` is in."""
    if not _repeats(sample, element) or any(element in row.elements() for row in rows):
        return False
    # Among cells and list items, only a class or the same place in the record shows the same meaning.
    has_class = any(it.get("class") for it in _path(element)[-2:])
    row = place(page, rows, element, column)
    is_same_place = element.getparent().index(element) == sample.getparent().index(sample)
    return is_same_place and (has_class or len(rows) > 1) and (row is None or not row.elements_of(column))


def _repeats(first: Element, second: Element) -> bool:
    """Whether two elements play the same part in two records."""
    if first is second or not _alike(first, second):
        return False
    branch = next(a for a, b in zip(_path(first), _path(second), strict=True) if a is not b)
    return branch.tag in _RECORD_TAGS or bool(branch.get("class") and branch.tag not in CELL_TAGS)


def _is_another(page: SavedPage, row: ShownRow, column: str, element: Element) -> bool:
    """Whether the element is like the row's value because it is the next record's, and not a better one."""
    current = row.elements_of(column)[0]
    if _repeats(current, element) or _leaves_column(page, row, column, element):
        return True
    away = shared_depth(current, element)
    is_outside = any(shared_depth(current, it) > away for it in row.elements(but=column) if it is not current)
    return _alike(current, element) and (is_outside or row.cells[column].is_given)


def shared_depth(first: Element, second: Element) -> int:
    return len(set(_path(first)).intersection(_path(second)))


def _leaves_column(page: SavedPage, row: ShownRow, column: str, element: Element) -> bool:
    """In a cross table, a cell under another heading is another record."""
    now, then = (set(_grid_columns(page, it)) for it in (row.elements_of(column)[0], element))
    return bool(then) and any(
        (now - then).intersection(_grid_columns(page, it))
        for it in row.elements(but=column)
        if not _shares_cell(it, row.elements_of(column)[0])
    )


def _shares_cell(first: Element, second: Element) -> bool:
    cells = [[it for it in _path(each) if it.tag in CELL_TAGS][-1:] for each in (first, second)]
    return cells[0] == cells[1]


def _grid_columns(page: SavedPage, element: Element) -> list[tuple[Element, int]]:
    return [it for cell in _path(element)[::-1] if cell.tag in CELL_TAGS for it in page.grid_columns(cell)]


def _recency(row: ShownRow) -> int:
    return -1 if row.label is None else row.label


def _is_only(element: Element, row: ShownRow) -> bool:
    return set(row.elements()) == {element} and not len(element)


def _path(element: Element) -> list[Element]:
    return [element, *element.iterancestors()][::-1]


def _alike(first: Element, second: Element) -> bool:
    return first.get("class") == second.get("class") and (
        [it.tag for it in _path(first)] == [it.tag for it in _path(second)]
    )


def _containers(page: SavedPage, element: Element) -> Iterator[object]:
    """What the element lies in, innermost first: its ancestors, then the columns of its tables."""
    yield from _path(element)[::-1]
    yield from _grid_columns(page, element)


def _sharing_most(page: SavedPage, rows: Sequence[ShownRow], element: Element, column: str) -> list[ShownRow]:
    """Narrow the rows down by each container of the element, starting with the one with fewest rows."""
    members: dict[object, set[int]] = {container: set() for container in _containers(page, element)}
    for index, row in enumerate(rows):
        landmarks = row.elements(but=column) or row.elements()
        for container in members.keys() & {
            it for landmark in landmarks for it in _containers(page, landmark)
        }:
            members[container].add(index)
    chosen = set(range(len(rows)))
    for group in sorted(members.values(), key=len):
        chosen = chosen & group or chosen
    return [rows[index] for index in sorted(chosen)]


def _neighbour(page: SavedPage, rows: Sequence[ShownRow], element: Element, column: str) -> ShownRow:
    """With no container to go by, the row just before the element or the one just after it."""

    def position(row: ShownRow) -> int:
        return max(map(page.numbers.__getitem__, row.elements(but=column) or row.elements()), default=0)

    here = page.numbers[element]
    before = max((row for row in rows if position(row) <= here), key=position, default=None)
    after = min((row for row in rows if position(row) > here), key=position, default=None)
    latest = max(rows, key=_recency)
    if before is None or after is None:
        is_far = latest.label is not None and not any(row.elements_of(column) for row in rows)
        return latest if is_far and _is_apart(element, rows) else before or after or latest
    if min(map(page.numbers.__getitem__, after.elements(but=column)), default=here) < here and _is_own(
        after, rows
    ):
        return after
    if known := next((row for row in rows if row.elements_of(column) and row.elements(but=column)), None):
        return after if page.numbers[known.elements_of(column)[0]] < position(known) else before
    if latest.label is not None and latest in (before, after):
        return latest
    return after if _HEADINGS.intersection(it.tag for it in _path(element)) else before


def _is_apart(element: Element, rows: Sequence[ShownRow]) -> bool:
    """Whether the element stands outside the run of records, as a title or a table's header does."""
    return all(it.getparent() is not element.getparent() for it in rows[0].elements())


def _is_own(row: ShownRow, rows: Sequence[ShownRow]) -> bool:
    """Whether the row shares no element with another."""
    return not any(set(row.elements()) & set(other.elements()) for other in rows if other is not row)


def _has_own_element(row: ShownRow, rows: Sequence[ShownRow]) -> bool:
    """Whether one element holds all of the row's values and none of another row's."""
    if len(set(row.elements())) < 2:
        return False
    shared = [it[0] for it in zip(*map(_path, row.elements()), strict=False) if len(set(it)) == 1]
    return not any(shared[-1] in _path(it) for other in rows if other is not row for it in other.elements())
