"""Which of the rows found on a page each labelled row stands for."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain, islice
from operator import contains

from scrapy_nary.page.text import squeeze

_MAX_COMPARED = 50  # A value that more rows share says little about which row is meant.

_Values = Mapping[str, str | Sequence[str] | None]
# For each column that is labelled, and each item of its value, the squeezed texts that count as that item.
# A value that is missing has no items.
RowPattern = Mapping[str, Sequence[Sequence[str]]]


def squeezed_items(value: str | Sequence[str] | None) -> tuple[str, ...]:
    """A value as it is compared. A list of one is that one: a sheet writes them alike."""
    return tuple(map(squeeze, [value] if isinstance(value, str) else value)) if value else ()


def row_pattern(values: _Values) -> RowPattern:
    """The pattern that only these values fit."""
    return {column: [[item] for item in squeezed_items(value)] for column, value in values.items()}


class RowMatcher:
    """Gives each row to one label at most. Rows and labels are known by their numbers."""

    def __init__(self, rows: Iterable[_Values]) -> None:
        self._rows = [{column: squeezed_items(value) for column, value in row.items()} for row in rows]
        self.free = dict.fromkeys(range(len(self._rows)))
        self._holders: dict[tuple[str, str], dict[int, None]] = defaultdict(dict)
        for number, row in enumerate(self._rows):
            for column, items in row.items():
                if items:
                    self._holders[column, items[0]][number] = None

    def match_equal(self, labels: Mapping[int, RowPattern]) -> dict[int, int]:
        """Give each label the first free row that fits all of it. Fuller labels choose first."""
        pairs = {}
        for number, label in sorted(labels.items(), key=lambda pair: -len(pair[1])):
            rarest = min(self._holders_of(label), key=_size, default=[self.free])
            if (
                row := next((it for it in chain(*rarest) if not self.differences(label, it)), None)
            ) is not None:
                pairs[number] = self._take(row)
        return pairs

    def match_nearest(
        self, labels: Mapping[int, RowPattern], score: Callable[[int, int], int] | None = None
    ) -> dict[int, int]:
        """Give each label the free row that has most of its values. The best served choose first.

        `score(label, row)` takes the place of that count, for a caller who can tell equal values apart.
        """

        def best(number: int) -> tuple[int, int]:
            label = labels[number]
            rows = self.candidates(label, None if score else _MAX_COMPARED)
            scores = ((score(number, it) if score else self.shared(label, it), it) for it in sorted(rows))
            return max(scores, key=lambda pair: pair[0], default=(0, 0))

        pairs = {}
        for number in sorted(labels, key=lambda number: -best(number)[0]):
            points, row = best(number)
            if points:
                pairs[number] = self._take(row)
        return pairs

    def candidates(self, label: RowPattern, limit: int | None = _MAX_COMPARED) -> list[int]:
        """Free rows that have one of the label's rarest values, up to `limit` for each value."""
        found: dict[int, None] = {}
        for holders in sorted(self._holders_of(label), key=_size):
            if len(found) < _MAX_COMPARED:
                found.update(dict.fromkeys(islice(chain(*holders), limit)))
        return list(found)

    def differences(self, label: RowPattern, row: int) -> list[str]:
        """The labelled columns in which the row has something else."""
        return [column for column, items in label.items() if not _fits(self._rows[row][column], items)]

    def shared(self, label: RowPattern, row: int) -> int:
        """How many of the label's values the row has."""
        return sum(_fits(self._rows[row][column], items) for column, items in label.items() if items)

    def _holders_of(self, label: RowPattern) -> list[list[Collection[int]]]:
        """For each of the label's values, the free rows that have it, by spelling."""
        return [
            [self._holders.get((column, text), ()) for text in items[0]]
            for column, items in label.items()
            if items
        ]

    def _take(self, row: int) -> int:
        del self.free[row]
        for column, items in self._rows[row].items():
            if items:
                del self._holders[column, items[0]][row]
        return row


def _size(holders: Iterable[Collection[int]]) -> int:
    return sum(map(len, holders))


def _fits(items: Sequence[str], spellings: Sequence[Sequence[str]]) -> bool:
    return len(items) == len(spellings) and all(map(contains, spellings, items))
