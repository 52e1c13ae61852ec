"""Rows that add up a sheet, and are no entries of it."""

import re
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from typing import Literal

import regex

from scrapy_nary.page.vocabulary import has_total_word, is_total_label
from scrapy_nary.tables.reader import FileRow

_FORMULA = re.compile(r"=\s*\w+\(\$?[A-Z]+\$?\d*:", re.IGNORECASE)
_FIGURE = regex.compile(r"(?:\p{L}{1,3}\.? |\p{Lu}{0,2}\p{Sc})?[^\w=]*\d[\d\W]*(?:\p{L}{1,3}\.?)?")

RowKind = Literal["entry", "total", "unsure"]


class Totals:
    """Judges the rows of one sheet, in their order. `number` reads a cell, or gives None."""

    def __init__(self, number: Callable[[str], Decimal | None]) -> None:
        self._number = number
        self._all, self._group = _Sums(), _Sums()
        self._texts: Counter[str] = Counter()

    def judge(self, row: FileRow, *, is_last: bool) -> RowKind:
        """A word alone proves nothing, as Total is a company too. Nor does a sum, as 10 and 20 make 30."""
        numbers, texts, formulas = {}, {}, 0
        for column, cell in row.values.items():
            if not isinstance(cell, str):
                continue
            if _FORMULA.match(cell):
                formulas += 1
            elif _FIGURE.fullmatch(cell) and (number := self._number(cell)) is not None:
                numbers[column] = number
            elif regex.search(r"\w", cell) or has_total_word(cell):
                texts[column] = cell
        if row.follows_gap and self._group.rows < 2:
            self._group = _Sums()
        sums = formulas + max(self._all.matches(numbers), self._group.matches(numbers))
        has_label = any(map(is_total_label, texts.values()))
        kind = self._kind(row, texts, sums, has_label, is_last) if sums or has_label or is_last else "entry"
        if kind == "total" or (kind == "unsure" and has_label):
            self._group = _Sums()
        else:
            self._all.add(numbers)
            self._group.add(numbers)
            self._texts.update(texts.keys())
        return kind

    def _kind(
        self, row: FileRow, texts: dict[str, str], sums: int, has_label: bool, is_last: bool
    ) -> RowKind:
        usual = {column for column, count in self._texts.items() if count == self._all.rows}
        is_apart = row.follows_gap or bool(usual - texts.keys())
        has_word = any(map(has_total_word, texts.values()))
        if sums and has_label and (is_apart or sums > 1 or self._all.rows > 2):
            return "total"
        if sums and is_apart and (has_word or (usual and not texts)) and len(texts) <= 1:
            return "total"
        if has_label or (has_word and (sums or is_apart)):
            return "unsure"
        if is_last and (sums > 1 or (sums and (is_apart or self._all.rows > 2))):
            return "unsure"
        return "unsure" if is_last and row.follows_gap and usual and not texts else "entry"


class _Sums:
    def __init__(self) -> None:
        self.rows = 0
        self._sums: dict[str, Decimal] = {}
        self._terms: Counter[str] = Counter()

    def add(self, numbers: dict[str, Decimal]) -> None:
        self.rows += 1
        for column, number in numbers.items():
            self._sums[column] = self._sums.get(column, 0) + number
            self._terms[column] += bool(number)

    def matches(self, numbers: dict[str, Decimal]) -> int:
        """How many of the numbers are the sum of their column."""
        return sum(
            self._terms[column] > 1 and number == self._sums[column] for column, number in numbers.items()
        )
