"""Putting fields together into rows: the choice of a seed, and of a field and a relation for each column."""

import heapq
import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations, zip_longest

from scrapy_nary.learning.repair import pairing
from scrapy_nary.learning.repair.drafts import Cell, Choice, Draft
from scrapy_nary.learning.repair.evidence import LEAST_GAIN, Evidence
from scrapy_nary.learning.repair.fields import Field
from scrapy_nary.learning.repair.pairing import Relation, Run
from scrapy_nary.learning.repair.pieces import Claims, NewPage, Piece
from scrapy_nary.learning.repair.targets import Target, are_twins

_SEED_COLUMNS = 3
_SEED_FIELDS = 5
_OPTIONS = 10
_BEAM = 12
_TOGETHER = 2.5  # The gain of two values that a known row has side by side.
_ASTRAY = 3.0  # The cost of a value that stands in another record's element, or outside the list.
_SPARE = 1.0  # The cost of a piece of a field that no record takes.


class Drafter:
    def __init__(
        self,
        pages: Sequence[NewPage],
        evidence: Mapping[Target, Evidence],
        fields: Mapping[Target, list[Field]],
    ) -> None:
        self.pages, self.evidence = pages, evidence
        self.targets = list(evidence)
        self.twins = {
            pair for a, b in combinations(self.targets, 2) if are_twins(a, b) for pair in ((a, b), (b, a))
        }
        self.fields: dict[Target, list[Field]] = {target: [] for target in self.targets}
        self._runs: dict[Field, dict[NewPage, Run]] = {}
        self._tolls: dict[tuple[Choice, Choice], float] = {}
        self.add(fields)

    def add(self, fields: Mapping[Target, list[Field]]) -> None:
        """More fields, which take turns with the earlier ones."""
        for target, new in fields.items():
            turns = (field for pair in zip_longest(self.fields[target], new) for field in pair if field)
            distinct: dict[tuple[Piece, ...], Field] = {}
            for field in turns:
                distinct.setdefault(tuple(field.pieces), field)
            self.fields[target] = list(distinct.values())
            self._runs |= {it: {page: Run(it.by_page.get(page, [])) for page in self.pages} for it in new}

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
        return Draft(list(self.pages), self.assign(options), options, self.twins)

    def for_lists(self, most_rows: float) -> Draft | None:
        drafts = {self._seeded(target, field): (target, field) for target, field in self._seeds()}
        if (best := max(drafts, key=lambda draft: draft.worth(most_rows), default=None)) is not None:
            seed, field = drafts[best]
            rivals = self._distinct(seed, list(self._related(seed, field, seed)), len(field.pieces))
            best.options[seed] = rivals
        return best

    def _seeds(self) -> Iterator[tuple[Target, Field]]:
        """The likeliest fields of the columns that have one value in each record."""

        def fitness(target: Target) -> tuple[bool, bool, float]:
            return target.is_shared, target.is_list, -round(target.fill, 1)

        def worth(target: Target) -> float:
            return math.fsum(map(self.evidence[target].gain, self.fields[target][0].pieces))

        found = [target for target in self.targets if self.fields[target]]
        fittest = [target for target in found if fitness(target) == min(map(fitness, found))]
        for target in sorted(fittest, key=worth, reverse=True)[:_SEED_COLUMNS]:
            yield from ((target, field) for field in self.fields[target][:_SEED_FIELDS])

    def _seeded(self, seed: Target, field: Field) -> Draft:
        options = {seed: [self._choice(seed, field, [(piece,) for piece in field.pieces])]}
        for target in self.targets:
            if target is not seed:
                options[target] = self._distinct(
                    target, list(self._related(seed, field, target)), len(field.pieces)
                )
        options = {target: options[target] for target in self.targets}
        return Draft([piece.page for piece in field.pieces], self.assign(options), options, self.twins)

    def _related(self, seed: Target, seeds: Field, target: Target) -> Iterator[Choice]:
        pairs = (
            {*zip(seed.kept + seed.known, target.kept + target.known, strict=True)}
            if target is not seed
            else set()
        )
        keys = [seed.key(piece.value) for piece in seeds.pieces]
        is_value = self.evidence[target].may_be_value
        for field in self.fields[target]:
            seen = []
            for rank, relation in enumerate(_relations(seed, target)):
                runs = ((self._runs[seeds][page], self._runs[field][page]) for page in self.pages)
                offers = [offer for pair in runs for offer in relation(*pair)]
                offers = [offer if any(map(is_value, offer)) else () for offer in offers]
                offers = offers if target.is_shared else _once_each(offers, seeds.pieces)
                if offers in seen or not any(offers):
                    continue
                seen.append(offers)
                choice = self._choice(target, field, offers)
                choice.cost += rank * (0.1 + 0.02 * len(offers))
                for number, cell in enumerate(choice.cells):
                    if cell and (keys[number], target.key(cell[0].value)) in pairs:
                        choice.gains[number] += _TOGETHER
                if relation in (pairing.after, pairing.before):
                    choice.cost += _ASTRAY * self._astray(seeds, choice)
                yield choice

    def _astray(self, seeds: Field, choice: Choice) -> int:
        pairs = zip(seeds.pieces, choice.cells, strict=True)
        return sum(self._runs[seeds][seed.page].is_astray(cell[0], seed) for seed, cell in pairs if cell)

    def _choice(self, target: Target, field: Field, offers: Sequence[Sequence[Piece]]) -> Choice:
        gain, empty = self.evidence[target].gain, _gain_of_null(target)
        if target.is_list:
            cells = list(map(_items, offers))
        else:
            cells = [(max(offer, key=gain),) if offer else () for offer in offers]
        uses = Counter(cells)
        gains = [
            max(math.fsum(map(gain, cell)), LEAST_GAIN) / uses[cell] if cell else empty for cell in cells
        ]

        spare, used = max(len(field.pieces) - sum(map(len, uses)), 0), max(len(uses), 1)
        return Choice(target, cells, gains, field.cost + _SPARE * used * math.log(1 + spare / used), spare)

    def _distinct(self, target: Target, choices: list[Choice], size: int) -> list[Choice]:
        """The best choices, one for each set of places, and the choice of leaving the column empty."""
        best: dict[tuple[Cell, ...], Choice] = {}
        for choice in sorted(choices, key=lambda choice: -choice.worth):
            best.setdefault(tuple(choice.cells), choice)
        return [
            *list(best.values())[: 3 * _OPTIONS],
            Choice(target, [()] * size, [_gain_of_null(target)] * size),
        ]

    def assign(self, options: Mapping[Target, Sequence[Choice]]) -> dict[Target, Choice]:
        """The choices that are worth most together, where it costs two columns to read the same text."""
        beam: list[tuple[float, tuple[Choice, ...]]] = [(0.0, ())]
        for target in sorted(options, key=lambda it: (len(options[it]) > 1, -options[it][0].worth)):
            grown = [
                (worth + choice.worth - sum(self._toll(choice, it) for it in chosen), (*chosen, choice))
                for worth, chosen in beam
                for choice in options[target]
            ]
            beam = heapq.nlargest(_BEAM, grown, key=lambda pair: pair[0])
        return {choice.target: choice for choice in sorted(beam[0][1], key=lambda it: it.target.number)}

    def worth(self, choices: Collection[Choice]) -> float:
        tolls = (self._toll(one, other) for one, other in combinations(choices, 2))
        return math.fsum(choice.worth for choice in choices) - math.fsum(tolls)

    def _toll(self, one: Choice, other: Choice) -> float:
        """A text that both read is worth less than nothing to the second."""
        if (toll := self._tolls.get((one, other))) is None:
            is_free = (one.target, other.target) in self.twins or not (one.pieces and other.pieces)
            shared = 0 if is_free else one.claims.shared_with(other.claims)
            toll = shared and shared * max(it.worth_of_a_text for it in (one, other))
            self._tolls[one, other] = self._tolls[other, one] = toll
        return toll


def _items(offer: Sequence[Piece]) -> Cell:
    """The pieces in page order, without those that hold others."""
    ordered = sorted(offer, key=lambda piece: (piece.place.start, -piece.place.end, piece.order))
    return tuple(
        piece
        for piece, following in zip_longest(ordered, ordered[1:])
        if following is None or not Claims([piece]).overlap(following)
    )


def _once_each(offers: pairing.Offers, seeds: Sequence[Piece]) -> pairing.Offers:
    """Where several seeds are offered one value, only the nearest keeps it."""
    nearest: dict[Piece, tuple[int, int]] = {}
    for number, (offer, seed) in enumerate(zip(offers, seeds, strict=True)):
        for piece in offer[:1]:
            bid = abs(piece.place.start - seed.place.start), number
            nearest[piece] = min(bid, nearest.get(piece, bid))
    return [offer if offer and nearest[offer[0]][1] == n else () for n, offer in enumerate(offers)]


def _gain_of_null(target: Target) -> float:
    return math.log(max(1 - target.fill, 0.05))


def _relations(seed: Target, target: Target) -> list[Relation]:
    if target.is_shared:
        return list(pairing.SHARED)
    relations = list(pairing.OWN)
    if target.column.rank < seed.column.rank:
        relations[2:4] = pairing.before, pairing.after
    return relations
