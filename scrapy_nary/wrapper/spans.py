"""A cell of a cross table that spans several rows or columns, as a record under each of their headers."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import Grid, GridSlot
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.rules import Stage


class Covered(NamedTuple):
    """A slot that a seed's cell covers, with a cell that starts in its row, or column, if another."""

    order: tuple[int, int, int]
    in_row: Element | None = None
    in_column: Element | None = None

    def source(self, stage: Stage) -> Element | None:
        """The cell from which to read a stage here, if not from the seed."""
        if not stage.routes:
            return None
        scope = stage.routes[0].scope
        if scope.kind in ("column", "up", "down"):
            return self.in_column
        is_row = scope.kind == "row" or (scope.anchor is not None and scope.anchor.tag == "tr")
        return self.in_row if is_row else None


def covered_slots(seeds: Sequence[Element], view: View) -> Iterator[list[Covered]]:
    """For each seed, the slots of its cell. Their `order` is row by row."""
    starts: dict[Grid, tuple[int, dict[int, Element], dict[int, Element]]] = {}
    for number, seed in enumerate(seeds):
        if (slot := view.slot(seed)) is None:
            yield [Covered((number, 0, 0))]
            continue
        if slot.grid not in starts:
            places = slot.grid.places.items()
            starts[slot.grid] = number, {r: it for it, (r, _) in places}, {c: it for it, (_, c) in places}
        first, rows, columns = starts[slot.grid]
        yield [
            Covered((first, r, c), rows[r] if r > slot.row else None, columns[c] if c > slot.column else None)
            for r, c in product(*_extent(slot))
            if r in rows and c in columns
        ]


def is_spanning(seed: Element, view: View) -> bool:
    return (slot := view.slot(seed)) is not None and any(len(line) > 1 for line in _extent(slot))


def _extent(slot: GridSlot) -> tuple[range, range]:
    rows, r, c = slot.grid.rows, slot.row + 1, slot.column + 1
    while r < len(rows) and slot.cell in rows[r][slot.column : slot.column + 1]:
        r += 1
    while slot.cell in rows[slot.row][c : c + 1]:
        c += 1
    return range(slot.row, r), range(slot.column, c)
