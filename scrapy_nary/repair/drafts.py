"""Drafts of the new pages' rows: some records, a field for each column, and their score."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from statistics import median

from scrapy_nary.repair.candidates import DraftCell, NewPage, TakenSpans, TextCandidate
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.offers import Offer
from scrapy_nary.repair.scores import LEAST_GAIN, ColumnScorer

_LACKING = 0.25  # What is left of a score for each value that is missing, though it never was.
_BROKEN_RECORD = 3.0
_BEAM = 12
_TOGETHER = 2.5  # The gain of a value that the record's known row has too.
_COMMON = 50  # A value in more known rows than this says nothing of which one a record is.
_TELLING_LENGTH = 12
_AS_GOOD = 0.6
_PATCH_COST = 2.0
_ODD_CUT = 5.0  # A design adds words to all values. Where it has to few, they are part of those.


@dataclass(eq=False)
class ColumnChoice:
    """One reading of a column: a cell and a gain for each record."""

    target: RepairColumn
    cells: list[DraftCell]
    gains: list[float]
    cost: float

    @cached_property
    def score(self) -> float:
        return math.fsum(self.gains) - self.cost

    @cached_property
    def candidates(self) -> list[TextCandidate]:
        return list(dict.fromkeys(candidate for cell in self.cells for candidate in cell))

    @cached_property
    def spans(self) -> TakenSpans:
        return TakenSpans(self.candidates)

    @cached_property
    def score_of_a_text(self) -> float:
        """What it would lose, at the most, by leaving one of its texts to another column."""
        filled = (
            max(gain, 0) - 2 * LEAST_GAIN for gain, cell in zip(self.gains, self.cells, strict=True) if cell
        )
        return math.fsum(filled) / len(self.spans)

    @cached_property
    def values(self) -> list[list[str]]:
        return [[candidate.value for candidate in cell] for cell in self.cells]


@dataclass(frozen=True, slots=True)
class DraftRecord:
    """`cells` has the columns with a value. `lacking` counts those that should have one and do not.

    `known` is the number of the old row that is about the same thing, if there is one.
    """

    page: NewPage
    cells: dict[RepairColumn, DraftCell]
    score: float
    lacking: int
    known: int | None


class Draft:
    """`pages[n]` is that of record n. Of each column's `options`, `choices` has the one that is taken."""

    def __init__(
        self,
        pages: Sequence[NewPage],
        scorers: Mapping[RepairColumn, ColumnScorer],
        offers: Mapping[RepairColumn, Sequence[Offer]],
    ) -> None:
        self.pages, self.scorers = pages, scorers
        self._overlap_cost = cache(_overlap_cost)
        votes = [self._known_row(offers, number) for number in range(len(pages))]
        most = dict(sorted(votes, key=lambda it: it[1]))  # An old row is about one record.
        self._known = [row if vote == most[row] else None for row, vote in votes]
        self.options = {target: self._options(target, offers[target]) for target in scorers}
        self.choices = self.assign(self.options)
        scores = map(sum, zip(*(it.gains for it in self.choices.values()), strict=True))
        likely = [n for n, score in enumerate(scores) if score > 0] or range(len(pages))
        self._is_found = {
            target: 2 * sum(bool(choice.cells[n]) for n in likely) > len(likely)
            for target, choice in self.choices.items()
            if target.fill == 1
        }
        self.records = list(map(self._record, range(len(pages))))

    def _known_row(
        self, offers: Mapping[RepairColumn, Sequence[Offer]], number: int
    ) -> tuple[int | None, float]:
        """The old row that has most of the record's rare values, in any of its fields, and how many."""
        votes: dict[int, list[float]] = defaultdict(list)
        for target, some in offers.items():
            values = {cells[number][0].value for cells, _ in some if cells[number]}
            # Somewhere on a whole page, a short value is found by chance.
            least = _TELLING_LENGTH if target.profile.is_detail else 1
            found = ((min(len(it) / least, 1), target.rows_with(it)) for it in sorted(values, key=len))
            shares = {
                row: weight / len(rows) for weight, rows in found if len(rows) < _COMMON for row in rows
            }
            for row, vote in shares.items():
                votes[row].append(vote)
        best = max(sorted(votes), key=lambda row: sum(votes[row]), default=None)
        if best is None or len(votes[best]) < min(2, len(offers)) or sum(votes[best]) < 1:
            return None, 0
        return best, sum(votes[best])

    def choice(self, target: RepairColumn, cells: list[DraftCell], cost: float) -> ColumnChoice:
        scorer, uses = self.scorers[target], Counter(cells)
        cells = [cell if any(map(scorer.may_be_value, cell)) else () for cell in cells]
        rows = sum(target.profile.rows)
        null = math.log(max(1 - target.fill * rows / (rows + 0.5), 0.05))
        gains = []
        for cell, known in zip(cells, self._known, strict=True):
            gain = max(math.fsum(map(scorer.gain, cell)), LEAST_GAIN) / uses[cell] if cell else null
            if target.was_null(known):
                gain = gain - _TOGETHER if cell else _TOGETHER
            elif cell and known in target.rows_with(cell[0].value):
                gain += _TOGETHER
            gains.append(gain)
        cut = [target.is_newly_cut(cell[0]) for cell in cells if cell]
        return ColumnChoice(target, cells, gains, cost + _ODD_CUT * sum(cut) * (2 * sum(cut) <= len(cut)))

    def _options(self, target: RepairColumn, offers: Iterable[Offer]) -> list[ColumnChoice]:
        """The best first, one for each set of places. The last leaves the column empty."""
        choices = sorted((self.choice(target, *it) for it in offers), key=lambda it: -it.score)
        choices += [self._patched(it, choices) for it in choices[:2] if it.candidates]
        best: dict[tuple[DraftCell, ...], ColumnChoice] = {}
        for choice in sorted(choices, key=lambda it: -it.score):
            best.setdefault(tuple(choice.cells), choice)
        return [
            *(it for it in best.values() if it.candidates),
            self.choice(target, [()] * len(self.pages), 0),
        ]

    def _patched(self, base: ColumnChoice, others: Iterable[ColumnChoice]) -> ColumnChoice:
        """A column may be several fields, where records differ in their markup.

        A field that stands beside it in the same records is another thing, and fills none of its gaps.
        """
        least = _AS_GOOD * max(
            median(gain for gain, cell in zip(base.gains, base.cells, strict=True) if cell), 1
        )
        for other in others:
            rows = list(zip(base.cells, base.gains, other.cells, other.gains, strict=True))
            better = [
                bool(cell) and gain > least and (not own or had < gain / 3) for own, had, cell, gain in rows
            ]
            beside = sum(
                bool(own and cell) and not is_better and not TakenSpans(own).overlap(cell[0])
                for (own, _, cell, _), is_better in zip(rows, better, strict=True)
            )
            if sum(better) > 4 * beside:
                cells = [(other if is_better else base).cells[n] for n, is_better in enumerate(better)]
                base = self.choice(base.target, cells, base.cost + _PATCH_COST)
        return base

    def assign(
        self, options: Mapping[RepairColumn, Sequence[ColumnChoice]]
    ) -> dict[RepairColumn, ColumnChoice]:
        """The choices that are worth most together, where it costs two columns to read the same text."""
        beam: list[tuple[float, tuple[ColumnChoice, ...]]] = [(0.0, ())]
        for target in sorted(options, key=lambda it: (len(options[it]) > 1, -options[it][0].score)):
            grown = [
                (score + it.score - sum(self._overlap_cost(it, other) for other in chosen), (*chosen, it))
                for score, chosen in beam
                for it in options[target]
            ]
            beam = heapq.nlargest(_BEAM, grown, key=lambda pair: pair[0])
        return {choice.target: choice for choice in sorted(beam[0][1], key=lambda it: it.target.number)}

    def worth(self, choices: Collection[ColumnChoice]) -> float:
        costs = (self._overlap_cost(one, other) for one, other in combinations(choices, 2))
        return math.fsum(choice.score for choice in choices) - math.fsum(costs)

    def _record(self, number: int) -> DraftRecord:
        """Where two columns read the same text, the one with more evidence keeps it."""
        cells: dict[RepairColumn, DraftCell] = {}
        gains = {target: choice.gains[number] for target, choice in self.choices.items()}
        for target in sorted(gains, key=gains.__getitem__, reverse=True):
            cell = self.choices[target].cells[number]
            others = (item for it, own in cells.items() if not it.may_overlap(target) for item in own)
            if cell and TakenSpans(others).overlap(cell[0]):
                gains[target] = LEAST_GAIN
            elif cell:
                cells[target] = cell
        lacking = sum(is_found and it not in cells for it, is_found in self._is_found.items())
        return DraftRecord(self.pages[number], cells, math.fsum(gains.values()), lacking, self._known[number])

    def score(self, most_rows: float) -> float:
        """Records count for little if they lack values, or if a page has more than its `most_rows`."""
        rows = Counter(self.pages)
        total = math.fsum(
            max(it.score * _LACKING**it.lacking - _BROKEN_RECORD * it.lacking, -1)
            * min(1, most_rows / rows[it.page])
            for it in self.records
        )
        total -= math.fsum(choice.cost for choice in self.choices.values())
        return min(total, total * _LACKING ** sum(not it for it in self._is_found.values()))


def _overlap_cost(one: ColumnChoice, other: ColumnChoice) -> float:
    """A text that both read is worth less than nothing to the second."""
    shared = 0 if one.target.may_overlap(other.target) else one.spans.shared_with(other.spans)
    return shared and shared * max(it.score_of_a_text for it in (one, other))
