"""Drafts of the new pages' rows: a seed, and a field and a relation for each column, with their score."""

import heapq
import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, zip_longest

from scrapy_nary.repair import relations
from scrapy_nary.repair.candidates import NewPage, TakenSpans, TextCandidate
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.fields import Field
from scrapy_nary.repair.relations import PageField, Relation
from scrapy_nary.repair.scores import LEAST_GAIN, ColumnScorer

_LACKING = 0.25  # What is left of a score for each value that is missing, though it never was.
_BROKEN_RECORD = 3.0

DraftCell = tuple[TextCandidate, ...]

_SEED_COLUMNS = 3
_SEED_FIELDS = 5
_OPTIONS = 10
_BEAM = 12
_TOGETHER = 2.5  # The gain of two values that a known row has side by side.
_MISPLACED = 3.0  # The cost of a value that stands in another record's element, or outside the list.
_UNUSED = 1.0  # The cost of a candidate of a field that no record takes.


@dataclass(eq=False)
class ColumnChoice:
    """One reading of a column: a cell and a gain for each record. `unused` candidates are left over."""

    target: RepairColumn
    cells: list[DraftCell]
    gains: list[float]
    cost: float = 0.0
    unused: int = 0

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
    """`cells` has the columns with a value. `lacking` counts those that should have one and do not."""

    page: NewPage
    cells: dict[RepairColumn, DraftCell]
    score: float
    lacking: int


@dataclass(eq=False)
class Draft:
    """`pages[n]` is that of record n. `options` are all the choices. `overlapping` may share a text."""

    pages: list[NewPage]
    choices: dict[RepairColumn, ColumnChoice]
    options: dict[RepairColumn, list[ColumnChoice]]
    overlapping: Collection[tuple[RepairColumn, RepairColumn]]

    @cached_property
    def _required(self) -> dict[RepairColumn, bool]:
        """For each column that was always filled, whether most records here have it."""
        choices = (choice for target, choice in self.choices.items() if target.fill == 1)
        return {it.target: 2 * sum(map(bool, it.cells)) > len(it.cells) for it in choices}

    @cached_property
    def records(self) -> list[DraftRecord]:
        return [self._record(number, page) for number, page in enumerate(self.pages)]

    def _record(self, number: int, page: NewPage) -> DraftRecord:
        """Where two columns read the same text, the one with more evidence keeps it."""
        cells: dict[RepairColumn, DraftCell] = {}
        gains = {target: choice.gains[number] for target, choice in self.choices.items()}
        for target in sorted(gains, key=gains.__getitem__, reverse=True):
            cell = self.choices[target].cells[number]
            others = (
                candidate
                for it, own in cells.items()
                if (it, target) not in self.overlapping
                for candidate in own
            )
            if cell and TakenSpans(others).overlap(cell[0]):
                gains[target] = LEAST_GAIN
            elif cell:
                cells[target] = cell
        lacking = sum(is_found and it not in cells for it, is_found in self._required.items())
        return DraftRecord(page, cells, math.fsum(gains.values()), lacking)

    def taken_from(self, target: RepairColumn) -> TakenSpans:
        """What the other columns read."""
        others = (
            it
            for other, it in self.choices.items()
            if other is not target and (other, target) not in self.overlapping
        )
        return TakenSpans(candidate for choice in others for candidate in choice.candidates)

    def score(self, most_rows: float) -> float:
        """Records count for little if they lack values, or if a page has more than its `most_rows`."""
        rows = Counter(self.pages)
        total = math.fsum(
            (min(it.score, it.score * _LACKING**it.lacking) - _BROKEN_RECORD * it.lacking)
            * min(1, most_rows / rows[it.page])
            for it in self.records
        )
        total -= math.fsum(choice.cost for choice in self.choices.values())
        return min(total, total * _LACKING ** sum(not is_found for is_found in self._required.values()))


class Drafter:
    def __init__(
        self,
        pages: Sequence[NewPage],
        scorers: Mapping[RepairColumn, ColumnScorer],
        fields: Mapping[RepairColumn, list[Field]],
    ) -> None:
        self.pages, self.scorers = pages, scorers
        self.targets = list(scorers)
        self.overlapping = {
            (a, b) for a in self.targets for b in self.targets if b.number in a.column.values.overlaps
        }
        self.fields: dict[RepairColumn, list[Field]] = {target: [] for target in self.targets}
        self._runs: dict[Field, dict[NewPage, PageField]] = {}
        self._overlap_costs: dict[tuple[ColumnChoice, ColumnChoice], float] = {}
        self.add(fields)

    def add(self, fields: Mapping[RepairColumn, list[Field]]) -> None:
        """More fields, which take turns with the earlier ones."""
        for target, new in fields.items():
            turns = (field for pair in zip_longest(self.fields[target], new) for field in pair if field)
            distinct: dict[tuple[TextCandidate, ...], Field] = {}
            for field in turns:
                distinct.setdefault(tuple(field.candidates), field)
            self.fields[target] = list(distinct.values())
            self._runs |= {
                it: {page: PageField(it.by_page.get(page, [])) for page in self.pages} for it in new
            }

    def for_details(self) -> Draft:
        """Each page is one record."""
        options = {
            target: self._distinct(
                target,
                [
                    self._choice(target, field, [field.by_page.get(page, []) for page in self.pages])
                    for field in self.fields[target]
                ],
                len(self.pages),
            )
            for target in self.targets
        }
        return Draft(list(self.pages), self.assign(options), options, self.overlapping)

    def for_lists(self, most_rows: float) -> Draft | None:
        drafts = {self._seeded(target, field): (target, field) for target, field in self._seeds()}
        if (best := max(drafts, key=lambda draft: draft.score(most_rows), default=None)) is not None:
            seed, field = drafts[best]
            rivals = self._distinct(seed, list(self._related(seed, field, seed)), len(field.candidates))
            best.options[seed] = rivals
        return best

    def _seeds(self) -> Iterator[tuple[RepairColumn, Field]]:
        """The likeliest fields of the columns that have one value in each record."""

        def fitness(target: RepairColumn) -> tuple[bool, bool, float]:
            return target.is_shared, target.is_list, -round(target.fill, 1)

        def score(target: RepairColumn) -> float:
            return math.fsum(map(self.scorers[target].gain, self.fields[target][0].candidates))

        found = [target for target in self.targets if self.fields[target]]
        fittest = [target for target in found if fitness(target) == min(map(fitness, found))]
        for target in sorted(fittest, key=score, reverse=True)[:_SEED_COLUMNS]:
            yield from ((target, field) for field in self.fields[target][:_SEED_FIELDS])

    def _seeded(self, seed: RepairColumn, field: Field) -> Draft:
        options = {seed: [self._choice(seed, field, [(candidate,) for candidate in field.candidates])]}
        for target in self.targets:
            if target is not seed:
                options[target] = self._distinct(
                    target, list(self._related(seed, field, target)), len(field.candidates)
                )
        options = {target: options[target] for target in self.targets}
        return Draft(
            [candidate.page for candidate in field.candidates],
            self.assign(options),
            options,
            self.overlapping,
        )

    def _related(self, seed: RepairColumn, seeds: Field, target: RepairColumn) -> Iterator[ColumnChoice]:
        known_pairs, kept_pairs = (
            set() if target is seed else set(zip(*rows, strict=True))
            for rows in ((seed.known, target.known), (seed.kept, target.kept))
        )
        digests = [seed.digest(candidate.value) for candidate in seeds.candidates]
        keys = [seed.key(candidate.value) for candidate in seeds.candidates]
        is_value = self.scorers[target].may_be_value
        for field in self.fields[target]:
            seen = []
            for rank, relation in enumerate(_relations(seed, target)):
                runs = ((self._runs[seeds][page], self._runs[field][page]) for page in self.pages)
                offers = [offer for pair in runs for offer in relation(*pair)]
                offers = [offer if any(map(is_value, offer)) else () for offer in offers]
                offers = offers if target.is_shared else _once_each(offers, seeds.candidates)
                if offers in seen or not any(offers):
                    continue
                seen.append(offers)
                choice = self._choice(target, field, offers)
                choice.cost += rank * (0.1 + 0.02 * len(offers))
                for number, cell in enumerate(choice.cells):
                    if cell and (
                        (keys[number], target.key(cell[0].value)) in known_pairs
                        or (digests[number], target.digest(cell[0].value)) in kept_pairs
                    ):
                        choice.gains[number] += _TOGETHER
                if relation in (relations.after, relations.before):
                    choice.cost += _MISPLACED * self._misplaced(seeds, choice)
                yield choice

    def _misplaced(self, seeds: Field, choice: ColumnChoice) -> int:
        pairs = zip(seeds.candidates, choice.cells, strict=True)
        return sum(self._runs[seeds][seed.page].is_misplaced(cell[0], seed) for seed, cell in pairs if cell)

    def exchanged(self, target: RepairColumn, other: ColumnChoice) -> ColumnChoice:
        """The choice of reading for `target` what another column reads."""
        return ColumnChoice(target, other.cells, self._gains(target, other.cells), other.cost, other.unused)

    def _gains(self, target: RepairColumn, cells: Sequence[DraftCell]) -> list[float]:
        gain, empty, uses = self.scorers[target].gain, _gain_of_null(target), Counter(cells)
        return [max(math.fsum(map(gain, cell)), LEAST_GAIN) / uses[cell] if cell else empty for cell in cells]

    def _choice(
        self, target: RepairColumn, field: Field, offers: Sequence[Sequence[TextCandidate]]
    ) -> ColumnChoice:
        if target.is_list:
            cells = list(map(_items, offers))
        else:
            cells = [(max(offer, key=self.scorers[target].gain),) if offer else () for offer in offers]
        gains, uses = self._gains(target, cells), set(cells)
        unused, used = max(len(field.candidates) - sum(map(len, uses)), 0), max(len(uses), 1)
        return ColumnChoice(
            target, cells, gains, field.cost + _UNUSED * used * math.log(1 + unused / used), unused
        )

    def _distinct(self, target: RepairColumn, choices: list[ColumnChoice], size: int) -> list[ColumnChoice]:
        """The best choices, one for each set of places, and the choice of leaving the column empty."""
        best: dict[tuple[DraftCell, ...], ColumnChoice] = {}
        for choice in sorted(choices, key=lambda choice: -choice.score):
            best.setdefault(tuple(choice.cells), choice)
        return [
            *list(best.values())[: 3 * _OPTIONS],
            ColumnChoice(target, [()] * size, [_gain_of_null(target)] * size),
        ]

    def assign(
        self, options: Mapping[RepairColumn, Sequence[ColumnChoice]]
    ) -> dict[RepairColumn, ColumnChoice]:
        """The choices that are worth most together, where it costs two columns to read the same text."""
        beam: list[tuple[float, tuple[ColumnChoice, ...]]] = [(0.0, ())]
        for target in sorted(options, key=lambda it: (len(options[it]) > 1, -options[it][0].score)):
            grown = [
                (
                    score + choice.score - sum(self._overlap_cost(choice, it) for it in chosen),
                    (*chosen, choice),
                )
                for score, chosen in beam
                for choice in options[target]
            ]
            beam = heapq.nlargest(_BEAM, grown, key=lambda pair: pair[0])
        return {choice.target: choice for choice in sorted(beam[0][1], key=lambda it: it.target.number)}

    def score(self, choices: Collection[ColumnChoice]) -> float:
        costs = (self._overlap_cost(one, other) for one, other in combinations(choices, 2))
        return math.fsum(choice.score for choice in choices) - math.fsum(costs)

    def _overlap_cost(self, one: ColumnChoice, other: ColumnChoice) -> float:
        """A text that both read is worth less than nothing to the second."""
        if (cost := self._overlap_costs.get((one, other))) is None:
            is_free = (one.target, other.target) in self.overlapping or not (
                one.candidates and other.candidates
            )
            shared = 0 if is_free else one.spans.shared_with(other.spans)
            cost = shared and shared * max(it.score_of_a_text for it in (one, other))
            self._overlap_costs[one, other] = self._overlap_costs[other, one] = cost
        return cost


def _items(offer: Sequence[TextCandidate]) -> DraftCell:
    """The candidates in page order, without those that hold others."""
    ordered = sorted(
        offer, key=lambda candidate: (candidate.place.start, -candidate.place.end, candidate.order)
    )
    return tuple(
        candidate
        for candidate, following in zip_longest(ordered, ordered[1:])
        if following is None or not TakenSpans([candidate]).overlap(following)
    )


def _once_each(offers: relations.Offers, seeds: Sequence[TextCandidate]) -> relations.Offers:
    """Where several seeds are offered one value, only the nearest keeps it."""
    nearest: dict[TextCandidate, tuple[int, int]] = {}
    for number, (offer, seed) in enumerate(zip(offers, seeds, strict=True)):
        for candidate in offer[:1]:
            bid = abs(candidate.place.start - seed.place.start), number
            nearest[candidate] = min(bid, nearest.get(candidate, bid))
    return [offer if offer and nearest[offer[0]][1] == n else () for n, offer in enumerate(offers)]


def _gain_of_null(target: RepairColumn) -> float:
    return math.log(max(1 - target.fill, 0.05))


def _relations(seed: RepairColumn, target: RepairColumn) -> list[Relation]:
    if target.is_shared:
        return list(relations.SHARED)
    own = list(relations.OWN)
    if target.column.rank < seed.column.rank:
        own[2:4] = relations.before, relations.after
    return own
