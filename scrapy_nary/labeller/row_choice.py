"""Which row a click belongs to. The user points at a value, and the page's records say whose it is."""

from collections.abc import Sequence
from itertools import filterfalse

from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import ShownRow
from scrapy_nary.learning.training_set import distance
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import banner
from scrapy_nary.page.signature import is_alike
from scrapy_nary.page.tree import lineage
from scrapy_nary.page.vocabulary import HEADING_TAGS
from scrapy_nary.tables.cells import Cell

_HEADINGS = (*HEADING_TAGS, "caption", "dt", "th")
_HEADING_DEPTH = 4  # A heading that is further out is a part of the layout.


def place(
    page: SavedPage, rows: Sequence[ShownRow], element: Element, value: Cell, column: str
) -> ShownRow | None:
    """The row whose value in this column the element has. None means a record that has no row yet."""
    if holding := [row for row in rows if element in row.elements_of(column)]:
        return max(holding, key=_recency)
    around, in_hand = lineage(element), [row for row in rows if row.is_given]
    is_new_column = not any(it.elements_of(column) for it in rows)
    is_heading = any(it.tag in _HEADINGS or banner(it, page.index.view) for it in around[-_HEADING_DEPTH:])

    def is_wrong_guess(row: ShownRow) -> bool:
        """It is made of just this value, in another column, or is a stray part of the record in hand."""
        if is_new_column and len(in_hand) == 1 and _is_part_of(page, row, in_hand[0]):
            return True
        cells = [it for it in row.cells.values() if it.value]
        return not row.is_given and all(it.value == value and set(it.elements) <= set(around) for it in cells)

    def remoteness(row: ShownRow) -> tuple[bool, float, int]:
        """A heading goes with what follows. A value goes with what precedes, or with the one row in hand."""
        index = page.value_index  # An older wrapper may have its seeds in another parse of the page.
        seed = next(it for it in (row.seed, *row.elements(), around[0]) if it in index.number)
        is_before = index.number[element] < index.number[seed]
        is_out_of_order = not is_before if is_heading else is_before and in_hand != [row]
        # The learner's distance, both ways, since either of the two may be what a group shares.
        apart = distance(index, seed, element) + distance(index, element, seed)
        return row.seed not in around, apart + is_out_of_order, -_recency(row)

    if not (row := min(filterfalse(is_wrong_guess, rows), key=remoteness, default=None)):
        return None
    is_apart = _is_in_another_record(page, rows, row, element)
    if not (current := row.elements_of(column)):
        return row if row.seed in around or is_new_column or not is_apart else None
    # A value that is like the row's is the next record's. After one row, the learner needs a second example.
    is_near = row.seed in around or current[0].getparent() is element.getparent()
    is_open = not row.cells[column].is_given or (len(rows) > 1 and not is_apart)
    return row if is_near and is_open and not is_alike(current[0], element) else None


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
    row = place(page, rows, element, None, column)
    return is_same_place and (has_class or len(rows) > 1) and (row is None or not row.elements_of(column))


def _recency(row: ShownRow) -> int:
    return row.label if row.is_given and row.label is not None else -1


def _is_part_of(page: SavedPage, row: ShownRow, other: ShownRow) -> bool:
    """Whether its seed is unlike the other's, and yet its nearest record holds both."""
    if row.seed is None or other.seed is None or is_alike(row.seed, other.seed):
        return False
    return not set(page.finder.around(row.seed)[:1]).isdisjoint(page.finder.around(other.seed))


def _is_in_another_record(page: SavedPage, rows: Sequence[ShownRow], row: ShownRow, element: Element) -> bool:
    """Whether one record holds the row's own values, and another of the same list holds the element."""
    own = set(row.elements()).difference(*(it.elements() for it in rows if it is not row))
    holding = set.intersection(*(set(page.finder.around(it)) for it in own)) if own else set()
    around = page.finder.around(element)
    return any(records in dict(around) for records, _ in holding.difference(around))
