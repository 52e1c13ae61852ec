"""A guess at the rows of the new pages, and what the evidence makes it worth."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from scrapy_nary.learning.repair.evidence import LEAST_GAIN
from scrapy_nary.learning.repair.pieces import Claims, NewPage, Piece
from scrapy_nary.learning.repair.targets import Target

_LACKING = 0.25  # What is left of a worth for each value that is missing, though it never was.
_BROKEN_RECORD = 3.0

Cell = tuple[Piece, ...]


@dataclass(eq=False)
class Choice:
    """One reading of a column: a cell and a gain for each record. `spare` pieces of its field are left."""

    target: Target
    cells: list[Cell]
    gains: list[float]
    cost: float = 0.0
    spare: int = 0

    @cached_property
    def worth(self) -> float:
        return math.fsum(self.gains) - self.cost

    @cached_property
    def pieces(self) -> list[Piece]:
        return list(dict.fromkeys(piece for cell in self.cells for piece in cell))

    @cached_property
    def claims(self) -> Claims:
        return Claims(self.pieces)

    @cached_property
    def worth_of_a_text(self) -> float:
        """What it would lose, at the most, by leaving one of its texts to another column."""
        filled = (
            max(gain, 0) - 2 * LEAST_GAIN for gain, cell in zip(self.gains, self.cells, strict=True) if cell
        )
        return math.fsum(filled) / len(self.claims)

    @cached_property
    def values(self) -> list[list[str]]:
        return [[piece.value for piece in cell] for cell in self.cells]


@dataclass(frozen=True, slots=True)
class Record:
    """`cells` has the columns with a value. `lacking` counts those that should have one and do not."""

    page: NewPage
    cells: dict[Target, Cell]
    worth: float
    lacking: int


@dataclass(eq=False)
class Draft:
    """`pages[n]` is that of record n. `options` are all the choices, and `twins` may read the same text."""

    pages: list[NewPage]
    choices: dict[Target, Choice]
    options: dict[Target, list[Choice]]
    twins: Collection[tuple[Target, Target]]

    @cached_property
    def _required(self) -> dict[Target, bool]:
        """For each column that was always filled, whether most records here have it."""
        choices = (choice for target, choice in self.choices.items() if target.fill == 1)
        return {it.target: 2 * sum(map(bool, it.cells)) > len(it.cells) for it in choices}

    @cached_property
    def records(self) -> list[Record]:
        return [self._record(number, page) for number, page in enumerate(self.pages)]

    def _record(self, number: int, page: NewPage) -> Record:
        """Where two columns read the same text, the one with more evidence keeps it."""
        cells: dict[Target, Cell] = {}
        gains = {target: choice.gains[number] for target, choice in self.choices.items()}
        for target in sorted(gains, key=gains.__getitem__, reverse=True):
            cell = self.choices[target].cells[number]
            others = (piece for it, own in cells.items() if (it, target) not in self.twins for piece in own)
            if cell and Claims(others).overlap(cell[0]):
                gains[target] = LEAST_GAIN
            elif cell:
                cells[target] = cell
        lacking = sum(is_found and it not in cells for it, is_found in self._required.items())
        return Record(page, cells, math.fsum(gains.values()), lacking)

    def taken_from(self, target: Target) -> Claims:
        """What the other columns read."""
        others = (
            it
            for other, it in self.choices.items()
            if other is not target and (other, target) not in self.twins
        )
        return Claims(piece for choice in others for piece in choice.pieces)

    def worth(self, most_rows: float) -> float:
        """Records count for little if they lack values, or if a page has more than its `most_rows`."""
        rows = Counter(self.pages)
        total = math.fsum(
            (min(it.worth, it.worth * _LACKING**it.lacking) - _BROKEN_RECORD * it.lacking)
            * min(1, most_rows / rows[it.page])
            for it in self.records
        )
        total -= math.fsum(choice.cost for choice in self.choices.values())
        return min(total, total * _LACKING ** sum(not is_found for is_found in self._required.values()))
