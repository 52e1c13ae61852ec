"""Drafts of the new pages' rows: some records, and a field for each column."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from statistics import median

from scrapy_nary.page.document import Element
from scrapy_nary.repair.columns import MOST, RepairColumn
from scrapy_nary.repair.offers import LEAST_GAIN, Offer, Offers
from scrapy_nary.repair.pages import DraftCell, NewPage, TextCandidate
from scrapy_nary.repair.scores import ColumnScorer, softplus
from scrapy_nary.tables.cells import Cell

_AGREEMENT = 3.0  # The gain of a value that the record's old row has too.
_COMMON = 50  # A value in more old rows than this says nothing of which one a record is.
_TELLING_LENGTH = 12  # Somewhere on a whole page, a shorter value is found by chance.

Scorers = Mapping[RepairColumn, ColumnScorer]


@dataclass(eq=False)
class ColumnChoice:
    """One reading of a column: a cell and a gain for each record."""

    target: RepairColumn
    cells: Offer
    gains: list[float]

    @cached_property
    def score(self) -> float:
        return math.fsum(self.gains)

    @cached_property
    def candidates(self) -> list[TextCandidate]:
        return list(dict.fromkeys(candidate for cell in self.cells for candidate in cell))


@dataclass(eq=False)
class DraftRecord:
    """`cells` has the columns with a value. `known` is the number of its old row, if it has one."""

    page: NewPage
    cells: dict[RepairColumn, DraftCell]
    score: float
    known: int | None

    @property
    def own(self) -> list[TextCandidate]:
        """Its values that no other record shares, first that of the column which is most often filled."""
        targets = sorted(self.cells, key=lambda it: (it.is_shared, -it.fill, it.number))
        return [self.cells[it][0] for it in targets if not it.is_shared or it is targets[0]]

    @property
    def extent(self) -> set[object]:
        own = (text for it, cell in self.cells.items() if not it.is_shared for text in cell)
        return {key for text in own for key in text.extent}

    def agrees(self, target: RepairColumn) -> bool:
        """Whether it has the value of its old row, be that null."""
        cell = self.cells.get(target)
        return self.known in target.rows_with(cell[0].value) if cell else target.was_null(self.known)

    def elements(self, targets: Iterable[RepairColumn]) -> dict[str, Element]:
        return {it.name: self.cells[it][0].place.element for it in targets if it in self.cells}

    def values(self, targets: Iterable[RepairColumn]) -> dict[str, Cell]:
        """As a label. A value that is missing as it never was is left out, for the learner to find."""
        values: dict[str, Cell] = {}
        for target in targets:
            if items := tuple(item for it in self.cells.get(target, ()) for item in target.items(it.value)):
                values[target.name] = items if target.is_list else items[0]
            elif self.agrees(target) or (target.fill < 1 and self.known is None):
                values[target.name] = None
        return values


def overlap(one: DraftCell, other: DraftCell) -> bool:
    return any(a.overlaps(b) for a in one for b in other)


def drafts_of(pages: Sequence[NewPage], scorers: Scorers) -> list["Draft"]:
    """One for each likely set of records, and one of the rows that the old rules give. The best is first."""
    offers, drafts = Offers(pages, scorers), []
    if pages[0].profile.is_detail:
        old = {it: [page.old_rows[0][it.number] if page.old_rows else () for page in pages] for it in scorers}
        offered = {it: [*offers.of(it, offers.finder.detail), old[it]] for it in scorers}
        return [Draft(pages, scorers, offered)]
    for records in offers.record_sets():
        offered = {it: list(offers.of(it, records)) for it in scorers}
        drafts.append(Draft([offers.page_of[it.page] for it in records.records], scorers, offered))
    offered = {it: [[row[it.number] for page in pages for row in page.old_rows]] for it in scorers}
    drafts.append(Draft([page for page in pages for _ in page.old_rows], scorers, offered))
    return sorted(drafts, key=lambda it: -it.score)


class Draft:
    """`pages[n]` is that of record n. Of each column's `options`, `choices` has the one that is taken."""

    def __init__(
        self, pages: Sequence[NewPage], scorers: Scorers, offers: Mapping[RepairColumn, Sequence[Offer]]
    ) -> None:
        self.pages, self.scorers = pages, scorers
        self._clash = cache(_clash)
        self._known = _old_rows(offers, len(pages))
        self.options = {target: self._options(target, offers[target]) for target in scorers}
        self.choices = self.assign(self.options, lambda it: it.score)
        self.records = [it for it in map(self._record, range(len(pages))) if it.cells]
        self.score = math.fsum(softplus(it.score) for it in self.records)

    def lacking(self, record: DraftRecord) -> int:
        """How many values it lacks that every record used to have."""
        return sum(it.fill == 1 and it not in record.cells for it in self.scorers)

    def choice(self, target: RepairColumn, cells: Offer) -> ColumnChoice:
        """A value that several records share counts once, and only in a column that had such values."""
        scorer, uses = self.scorers[target], Counter(cells)
        cells = [scorer.values_in(cell) if target.is_shared or uses[cell] == 1 else () for cell in cells]
        uses = Counter(cells)
        null = _null_gain(target)
        gains = []
        for cell, known in zip(cells, self._known, strict=True):
            gain = math.fsum(map(scorer.gain, cell)) / uses[cell] if cell else null
            agrees = known in target.rows_with(cell[0].value) if cell else target.was_null(known)
            is_anothers = cell and target.is_key and not agrees and target.rows_with(cell[0].value)
            gains.append(gain + _AGREEMENT * (agrees - bool(is_anothers)))
        return ColumnChoice(target, cells, gains)

    def _options(self, target: RepairColumn, offers: Iterable[Offer]) -> list[ColumnChoice]:
        """The best first, one for each set of places. One leaves the column empty."""
        choices = [self.choice(target, it) for it in offers] + [self.choice(target, [()] * len(self.pages))]
        choices.sort(key=lambda it: -it.score)
        choices.append(self._with_variants(choices[0], choices))
        return sorted({tuple(it.cells): it for it in choices}.values(), key=lambda it: -it.score)

    def _with_variants(self, base: ColumnChoice, others: Iterable[ColumnChoice]) -> ColumnChoice:
        """A column may be several fields, where records differ in their markup.

        A field that stands beside it in the same records is another thing, and fills none of its gaps.
        Nor does one take the place of a value that is as likely as the others.
        """
        least = MOST * median([gain for gain in base.gains if gain > 0] or [0])
        for other in others:
            rows = list(zip(base.cells, base.gains, other.cells, other.gains, strict=True))
            better = [bool(cell) and had < least < gain and had + 1 < gain for _, had, cell, gain in rows]
            apart = sum(bool(cell) and not overlap(own, cell) for own, _, cell, _ in rows)
            if sum(better) > MOST * apart:
                cells = [(other if is_better else base).cells[n] for n, is_better in enumerate(better)]
                base = self.choice(base.target, cells)
        return base

    def assign(
        self, options: Mapping[RepairColumn, Sequence[ColumnChoice]], worth: Callable[[ColumnChoice], float]
    ) -> dict[RepairColumn, ColumnChoice]:
        """Columns choose in the order of their best fields. No two mostly read the same text."""
        chosen: dict[RepairColumn, ColumnChoice] = {}
        for target in sorted(options, key=lambda it: (len(options[it]) > 1, -worth(options[it][0]))):
            free = (
                it for it in options[target] if not any(self._clash(it, other) for other in chosen.values())
            )
            chosen[target] = max(free, key=worth)
        return chosen

    def _record(self, number: int) -> DraftRecord:
        """Where two columns read the same text, the one that would lose more keeps it."""
        cells: dict[RepairColumn, DraftCell] = {}
        gains = {target: choice.gains[number] for target, choice in self.choices.items()}
        for target in sorted(gains, key=lambda it: _null_gain(it) - gains[it]):
            cell = self.choices[target].cells[number]
            others = (own for it, own in cells.items() if it.number not in target.column.values.overlaps)
            if any(overlap(cell, it) for it in others):
                gains[target] = LEAST_GAIN
            elif cell:
                cells[target] = cell
        return DraftRecord(self.pages[number], cells, math.fsum(gains.values()), self._known[number])


def _null_gain(target: RepairColumn) -> float:
    return math.log(1 - target.fill + math.exp(LEAST_GAIN))


def _clash(one: ColumnChoice, other: ColumnChoice) -> bool:
    filled = min(sum(map(bool, it.cells)) for it in (one, other))
    were_apart = other.target.number not in one.target.column.values.overlaps
    return were_apart and 2 * sum(map(overlap, one.cells, other.cells)) > filled


def _old_rows(offers: Mapping[RepairColumn, Sequence[Offer]], size: int) -> list[int | None]:
    """For each record, the old row that has most of its values, in any of its fields.

    A value counts for less the more old rows, and the more records, have it.
    """
    votes: list[dict[int, list[float]]] = [defaultdict(list) for _ in range(size)]
    for target, some in offers.items():
        least = _TELLING_LENGTH if target.profile.is_detail else 1
        values = [{it.value for cells in some for it in cells[number][:1]} for number in range(size)]
        records = Counter(chain(*values))
        for own, texts in zip(votes, values, strict=True):
            found = ((it, target.rows_with(it)) for it in sorted(texts, key=len))
            shares = {
                row: min(len(it) / least, 1) / (len(rows) + records[it] - 1)
                for it, rows in found
                if len(rows) < _COMMON
                for row in rows
            }
            for row, share in shares.items():
                own[row].append(share)
    sums = [{row: sum(it[row]) for row in sorted(it) if len(it[row]) >= min(2, len(offers))} for it in votes]
    return [max((row for row in it if it[row] >= 1), key=it.__getitem__, default=None) for it in sums]
