"""Second examples that the user need not give.

One labelled record leaves the learner too many readings, and it often takes the narrowest. So where a click
gives less than the page plainly has, a row or two like the user's are assumed, and kept if the table gains
by them. They are guessed anew at each click, and can be rejected or corrected like any other row.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from scrapy_nary.labeller import clicks
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import ShownRow
from scrapy_nary.labeller.row_choice import place, unlike_rows
from scrapy_nary.labeller.work import ActionError, Column, Mark, Marks
from scrapy_nary.page.document import Element
from scrapy_nary.page.signature import is_alike, lacks_classes_of
from scrapy_nary.page.text import text_of
from scrapy_nary.page.tree import cell_of, lineage, shared_depth

_MOST_ROWS = 300
_T = TypeVar("_T")


def table_score(rows: Sequence[ShownRow]) -> tuple[int, int]:
    """Higher for a table that meets more labels, and then for one with more values like the user's."""
    cells = [(name, cell) for row in rows for name, cell in row.cells.items()]
    examples = {name: cell.elements[0] for name, cell in cells if cell.is_given and cell.elements}
    values = {(name, cell.elements[0]) for name, cell in cells if cell.elements}
    alike = sum(-1 if lacks_classes_of(it, examples.get(name, it)) else 1 for name, it in values)
    return -sum(cell.is_unmet for _, cell in cells), alike


@dataclass(frozen=True, slots=True)
class RowGuesser:
    """A click gave `column` a value in the row `edited`, and turned the rows `before` into those `after`."""

    page: SavedPage
    column: Column
    edited: ShownRow
    before: Sequence[ShownRow]
    after: Sequence[ShownRow]

    def guesses(self) -> list[Marks]:
        clicked = list(self.edited.elements_of(self.column.name))
        if clicked and any(row.elements() == clicked for row in self.before if not row.is_given):
            return []  # What looked like rows were the fields of one record.
        found = self._all_alike() or self._next_column() or self._missed_alike() or self._lost_rows()
        return [
            {name: replace(it, is_assumed=True) for name, it in marks.items() if it.value} for marks in found
        ]

    def _all_alike(self) -> list[Marks]:
        """Where the learner took in mostly other classes, only all of the right ones narrow it."""
        clicked = self.edited.elements_of(self.column.name)
        if not clicked or len(unlike_rows(self.after)) * 2 < len(self.after):
            return []
        if not self.before:
            return [{self.column.name: self._whole(it)} for it in self._longest_run(clicked[0])[:_MOST_ROWS]]
        wrong = unlike_rows(self.before)
        return [
            self._other_values(it) for it in self.before[:_MOST_ROWS] if not it.is_given and it not in wrong
        ]

    def _other_values(self, row: ShownRow) -> dict[str, Mark]:
        return {name: it for name, it in row.as_marks(self.page).items() if name != self.column.name}

    def _whole(self, element: Element) -> Mark:
        try:
            return clicks.read(self.page, element, self.column.kind)
        except ActionError:
            return Mark(None)

    def _missed_alike(self) -> list[Marks]:
        """For a new column: elements placed in their records like the clicked one, that gave no value."""
        name = self.column.name
        cell = self.edited.cells[name]
        if any(name in row.cells for row in self.before) or not cell.elements:
            return []
        if self._whole(cell.elements[0]).value != cell.value:
            return []  # A part of a text has no plain counterpart.
        if cell_of(cell.elements[0]) is not None and len({row.elements_of(name) for row in self.after}) > 2:
            return []  # The learner has a way through the table, and the other cells may be other fields.
        run = self._longest_run(cell.elements[0])
        found = {it for row in self.after for it in row.elements()}
        missed = [it for it in run if found.isdisjoint(lineage(it)[-3:])]
        if len(missed) < 2 or len(missed) * 2 < len(run):
            return []
        rows = {it: place(self.page, self.before, it, name) for it in _two_of(missed)}
        return [
            (self._other_values(row) if row else {}) | {name: self._whole(it)} for it, row in rows.items()
        ]

    def _longest_run(self, element: Element) -> list[Element]:
        """The elements like this one, by the level at which their records repeat."""
        own, runs = lineage(element), defaultdict(list)
        for other in self.page.document.root.iter(element.tag):
            if other is not element and is_alike(element, other) and self._whole(other).value:
                fork = shared_depth(element, other)
                is_same_place = _places(own[fork + 1 :]) == _places(lineage(other)[fork + 1 :])
                # The cells of a row are fields, unless they head the columns.
                if (is_same_place or element.get("class")) and own[fork].tag != "td":
                    runs[fork].append(other)
        return max(runs.values(), key=len, default=[])

    def _lost_rows(self) -> list[Marks]:
        """Rows that the user saw and let stand, and that the click drove out or changed in other columns."""
        names = [name for name in (self.before[0].cells if self.before else ()) if name != self.column.name]
        placed = [name for name in names if self.edited.elements_of(name)]
        if not placed:
            return []
        key = max(placed, key=lambda name: len({row.elements_of(name) for row in self.before}))
        own = self.edited.elements_of(key)[0]
        others = [row for row in self.before if row.elements_of(key)[:1] not in ((), (own,))]
        nearness = {row: shared_depth(own, row.elements_of(key)[0]) for row in others}
        kept = {tuple(row.cells[name].value for name in names) for row in self.after}
        nearest, still_there = max(nearness.values(), default=0), {row.elements_of(key) for row in self.after}
        # A row that went from another part of the page was likely never a record.
        near = (row for row in others if nearness[row] == nearest or row.elements_of(key) in still_there)
        lost = [it for it in near if not it.is_given and tuple(it.cells[n].value for n in names) not in kept]
        # One lost row is likely a heading or a total, which the learner did well to drop.
        return list(map(self._other_values, _two_of(lost))) if len(lost) > 1 else []

    def _next_column(self) -> list[Marks]:
        """A record with a cell and the heading above it has its counterpart under the next heading."""
        cells = {name: cell_of(it.elements[0]) for name, it in self.edited.cells.items() if it.elements}
        starts = {name: self.page.grid_columns(cell)[:1] for name, cell in cells.items() if cell is not None}
        for start in filter(None, starts.values()):
            stack = [name for name in starts if starts[name] == start]
            is_fixed = any(len({row.elements_of(name) for row in self.after}) == 1 for name in stack)
            if len({cells[name] for name in stack}) > 1 and is_fixed:
                moved = {name: self._beside(cells[name], name) for name in stack}
                if all(mark.value for mark in moved.values()):
                    return [{**self.edited.as_marks(self.page), **moved}]
        return []

    def _beside(self, cell: Element, name: str) -> Mark:
        neighbour = next(cell.itersiblings(cell.tag), next(cell.itersiblings(cell.tag, preceding=True), None))
        if neighbour is None or text_of(cell) != self.edited.cells[name].value:
            return Mark(None)
        return Mark(text_of(neighbour), self.page.index.number[neighbour])


def _two_of(items: Sequence[_T]) -> list[_T]:
    """Two from well inside, as a list's first and last are often a heading and a total."""
    return [items[index] for index in sorted({len(items) // 3, len(items) * 2 // 3})]


def _places(elements: list[Element]) -> list[int]:
    return [len(list(it.itersiblings(it.tag, preceding=True))) for it in elements]
