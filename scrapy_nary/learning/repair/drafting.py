"""Putting fields together into rows: the choice of a seed, and of a field and a relation for each column."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from scrapy_nary.learning.repair import pairing
from scrapy_nary.learning.repair.evidence import Evidence
from scrapy_nary.learning.repair.fields import Field
from scrapy_nary.learning.repair.pairing import Relation, Run
from scrapy_nary.learning.repair.pieces import Claims, NewPage, Piece
from scrapy_nary.learning.repair.targets import Target, are_twins

_SEED_COLUMNS = 3
_SEED_FIELDS = 5
_OPTIONS = 10
_BEAM = 12
_MIN_GAIN = -2.5  # One odd value does not outweigh the rest of its row.
_TOGETHER = 2.5  # The gain of two values that a known row has side by side.
_LACKING = 0.25
_SPARE = 1.0  # The cost of a piece of a field that no record takes.

Cell = tuple[Piece, ...]


@dataclass(eq=False)
class Choice:
    """One reading of a column: a cell for each record, and what each is worth."""

    target: Target
    cells: list[Cell]
    gains: list[float]
    cost: float = 0.0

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
    def values(self) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(piece.value for piece in cell) for cell in self.cells)


@dataclass(eq=False)
class Draft:
    """Rows as the evidence has them. `pages[n]` is that of record n, and `options` all the choices there were."""

    pages: list[NewPage]
    choices: dict[Target, Choice]
    options: dict[Target, list[Choice]]

    @cached_property
    def totals(self) -> list[float]:
        return [math.fsum(gains) for gains in zip(*(it.gains for it in self.choices.values()), strict=True)]

    def worth(self, most_rows: float) -> float:
        """A record counts for little if it lacks what all used to have, or is past the length of a page."""
        required = [choice for target, choice in self.choices.items() if target.fill == 1]
        rows = Counter(self.pages)
        worths = (
            min(total, total * _LACKING ** sum(not choice.cells[n] for choice in required))
            * min(1, most_rows / rows[page])
            for n, (page, total) in enumerate(zip(self.pages, self.totals, strict=True))
        )
        return math.fsum(worths) - math.fsum(choice.cost for choice in self.choices.values())


class Drafter:
    def __init__(
        self,
        pages: Sequence[NewPage],
        evidence: Mapping[Target, Evidence],
        fields: Mapping[Target, list[Field]],
    ) -> None:
        self.pages, self.evidence, self.fields = pages, evidence, fields
        self.targets = list(evidence)
        self.twins = {
            pair for a, b in combinations(self.targets, 2) if are_twins(a, b) for pair in ((a, b), (b, a))
        }
        self._runs = {
            field: {page: Run(field.by_page.get(page, [])) for page in pages}
            for found in fields.values()
            for field in found
        }
        self._clashes: dict[tuple[Choice, Choice], bool] = {}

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
        return Draft(list(self.pages), self.assign(options), options)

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
            return target.is_shared, target.gathers, -round(target.fill, 1)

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
        return Draft([piece.page for piece in field.pieces], self.assign(options), options)

    def _related(self, seed: Target, seeds: Field, target: Target) -> Iterator[Choice]:
        pairs = (
            {*zip(seed.kept + seed.known, target.kept + target.known, strict=True)}
            if target is not seed
            else set()
        )
        keys = [seed.key(piece.value) for piece in seeds.pieces]
        for field in self.fields[target]:
            seen = []
            for rank, relation in enumerate(_relations(seed, target)):
                runs = ((self._runs[seeds][page], self._runs[field][page]) for page in self.pages)
                offers = [offer for pair in runs for offer in relation(*pair)]
                offers = offers if target.is_shared else _once_each(offers, seeds.pieces)
                if offers in seen or not any(offers):
                    continue
                seen.append(offers)
                choice = self._choice(target, field, offers)
                choice.cost += rank * (0.1 + 0.02 * len(offers))
                for number, cell in enumerate(choice.cells):
                    if cell and (keys[number], target.key(cell[0].value)) in pairs:
                        choice.gains[number] += _TOGETHER
                yield choice

    def _choice(self, target: Target, field: Field, offers: Sequence[Sequence[Piece]]) -> Choice:
        gain, empty = self.evidence[target].gain, _gain_of_null(target)
        if target.gathers:
            cells = [tuple(sorted(offer, key=lambda piece: piece.order)) for offer in offers]
        else:
            cells = [(max(offer, key=gain),) if offer else () for offer in offers]
        uses = Counter(cells)
        gains = [max(math.fsum(map(gain, cell)), _MIN_GAIN) / uses[cell] if cell else empty for cell in cells]

        spare = len(field.pieces) - sum(map(len, uses))
        used = max(len(uses), 1)
        return Choice(target, cells, gains, field.cost + _SPARE * used * math.log(1 + max(spare, 0) / used))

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
        """The choices worth most together, such that no two columns read the same text."""
        beam: list[tuple[float, tuple[Choice, ...]]] = [(0.0, ())]
        for target in sorted(
            options, key=lambda target: (len(options[target]) > 1, -options[target][0].worth)
        ):
            grown = [
                (worth + choice.worth, (*chosen, choice))
                for worth, chosen in beam
                for choice in options[target]
                if not any(self.clash(choice, other) for other in chosen)
            ]
            beam = sorted(grown, key=lambda pair: -pair[0])[:_BEAM] or beam
        chosen = {choice.target: choice for choice in beam[0][1]}
        return {target: chosen[target] for target in options if target in chosen}

    def clash(self, one: Choice, other: Choice) -> bool:
        if (one.target, other.target) in self.twins:
            return False
        if (one, other) not in self._clashes:
            few, many = sorted([one, other], key=lambda choice: len(choice.pieces))
            sample = few.pieces[:: len(few.pieces) // 12 + 1]
            is_clash = 4 * sum(map(many.claims.overlap, sample)) > len(sample)
            self._clashes[one, other] = self._clashes[other, one] = is_clash
        return self._clashes[one, other]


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
