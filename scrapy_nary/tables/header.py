"""Finding the header of a sheet, under whatever title or notes people put above it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from scrapy_nary.tables.cells import fold

SAMPLE_ROWS = 50

Line = tuple[int, list[str]]  # A row that is not empty: its number in the file, and its cells.

_VALUE = re.compile(r"[\W\d]+|.*://.*")


@dataclass(frozen=True, slots=True)
class Hints:
    """What the caller knows already. It settles a file that has two readings."""

    columns: Sequence[str] = ()
    source: str = ""  # The text that the values were copied from, without white space.

    def names_in(self, cells: list[str]) -> int:
        return len(set(map(fold, self.columns)).intersection(map(fold, cells)))

    def is_copied(self, text: str) -> bool:
        return bool(text) and "".join(text.split()) in self.source


def find_header(lines: Sequence[Line], hints: Hints) -> int:
    """The index of the header among the first lines of a sheet."""
    named = [hints.names_in(cells) for _, cells in lines]
    if max(named) and max(named) * 2 >= len(hints.columns):
        return named.index(max(named))
    return next((index for index in range(1, len(lines)) if _ends_preamble(lines, index, hints)), 0)


def lacks_header(lines: Sequence[Line]) -> bool:
    """Whether the first line starts with a number, date or address, like one that is written below it."""
    cells = lines[0][1]
    first, *below = (re.sub(r"\d", "9", it[0].partition("://")[0]) for _, it in lines)
    is_value = bool(_VALUE.fullmatch(cells[0])) and any(map(str.isalnum, first))
    return is_value and (first in below if below else len(cells) > 1)


def filled(cells: list[str]) -> set[int]:
    return {index for index, cell in enumerate(cells) if cell}


def _ends_preamble(lines: Sequence[Line], index: int, hints: Hints) -> bool:
    number, cells = lines[index]
    names = [cell for cell in cells if cell]
    if len(set(names)) < len(names) or all(map(_VALUE.fullmatch, names)) or _VALUE.fullmatch(names[0]):
        return False
    if any(filled(below) - filled(cells) for _, below in lines[index + 1 :]):
        return False
    above = [[cell for cell in row if cell] for _, row in lines[:index]]
    widest = max(map(len, above))
    after_gap = number > lines[index - 1][0] + 1
    if widest * 2 <= len(names) or (after_gap and widest < len(names)):
        return not any(map(_VALUE.fullmatch, names)) or widest == 1
    # The rows above are as wide as this one, so only what they say tells them from a header.
    if (
        not after_gap
        or index + 1 == len(lines)
        or any(a + 1 < b for (a, _), (b, _) in pairwise(lines[:index]))
    ):
        return False
    if all(row[0].endswith(":") for row in above):
        return True
    values_above = any(map(hints.is_copied, (cell for row in above[1:] for cell in row)))
    values_below = any(map(hints.is_copied, lines[index + 1][1]))
    return values_below and not values_above and not any(map(hints.is_copied, names))
