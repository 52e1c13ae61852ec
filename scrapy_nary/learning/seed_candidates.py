"""Guessing the element that stands for each labelled record."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import NamedTuple

from scrapy_nary.learning.costs import Features, merge, total
from scrapy_nary.learning.filter_tests import is_positional
from scrapy_nary.learning.training_set import LabelledRow
from scrapy_nary.learning.value_index import Location
from scrapy_nary.page.document import Element
from scrapy_nary.page.readings import FOLLOWING

_MAX_CANDIDATES = 30

Seeds = dict[LabelledRow, Element]


@dataclass(frozen=True)
class SeedCandidate:
    """Seeds that are the values of `column`, or, if `is_ancestor`, elements around them."""

    seeds: Seeds
    column: str
    is_ancestor: bool
    features: Features

    @property
    def cost(self) -> float:
        return total(self.features)


class _Markup(NamedTuple):
    """What the values of one column have in common. The first three say where on the page they stand."""

    tag: str
    path: object
    classes: object
    column: int | None
    outer_classes: object

    def is_beside(self, other: "_Markup") -> bool:
        return (self.tag, self.path, self.classes) == (other.tag, other.path, other.classes)

    def differences(self, other: "_Markup") -> Features:
        return {
            f"markup.{name}": 1
            for name, mine, its in zip(self._fields, self, other, strict=True)
            if mine != its
        }


def seed_candidates(
    rows: Sequence[LabelledRow], columns: Sequence[str], *, elsewhere: bool = False
) -> list[SeedCandidate]:
    """The ways to seed these rows, likeliest first. `elsewhere` tries a second place with the values."""
    found: dict[tuple[Element, ...], SeedCandidate] = {}
    for column in columns:
        costs, seeds = _align(rows, column, elsewhere)
        if not seeds:
            continue
        values = {(row.page, row.filled[column].keys) for row in seeds}
        distance = {
            "seed.distance": mean(costs.values()) / max(len(columns) - 1, 1),
            "seed.repeated_values": 1 - len(values) / len(seeds),
        }
        is_list = any(row.filled[column].is_list for row in seeds)
        as_values: Features = {
            "seed.values_before": _values_before(seeds, column),
            "seed.list_or_break": is_list or next(iter(seeds.values())).tag == "br",
        }
        levels = [(as_values, False, seeds)]
        levels += [(features, True, _add_seedless(rows, outer)) for features, outer in _ancestor_seeds(seeds)]
        for features, is_ancestor, level in levels:
            # A row that is not labelled in this column may yet have the value, but needs its own ancestor.
            lacking = (row not in level and (is_ancestor or column in row.cells) for row in rows)
            without = {"seed.rows_without": mean(lacking)}
            candidate = SeedCandidate(level, column, is_ancestor, merge(distance, features, without))
            key = tuple(level.get(row) for row in rows)
            if key not in found or candidate.cost < found[key].cost:
                found[key] = candidate
    return sorted(found.values(), key=lambda candidate: candidate.cost)


def _align(
    rows: Sequence[LabelledRow], column: str, elsewhere: bool
) -> tuple[dict[LabelledRow, float], Seeds]:
    """Give each row its own occurrence of its value: the one amid its other values, in the usual markup."""
    scored = {
        row: [
            (sum(row.distances(location.element, column)) + 2 * labelled.cost(location), location)
            for location in _candidates(row, column)
        ]
        for row in rows
        if (labelled := row.filled.get(column))
    }
    totals: dict[_Markup, float] = defaultdict(float)
    for row, options in scored.items():
        best = min((cost for cost, _ in options), default=0)
        for markup, cost in {
            _markup(row, location): cost for cost, location in sorted(options, key=lambda o: -o[0])
        }.items():
            totals[markup] += 8 - min(cost - best, 7)
    usual = max(totals, key=totals.__getitem__, default=None)
    if elsewhere and (first := usual):
        scored = {
            row: [
                (cost, location) for cost, location in options if not _markup(row, location).is_beside(first)
            ]
            for row, options in scored.items()
        }
        usual = max((it for it in totals if not it.is_beside(first)), key=totals.__getitem__, default=None)
    if usual is None:
        return {}, {}
    choices: dict[LabelledRow, dict[Element, float]] = {row: {} for row in scored}
    for row, options in scored.items():
        for cost, location in options:
            cost += total(_markup(row, location).differences(usual))
            choices[row][location.element] = min(cost, choices[row].get(location.element, cost))
    seeds = _assigned(choices)
    return {row: choices[row][seed] for row, seed in seeds.items()}, seeds


def _assigned(choices: dict[LabelledRow, dict[Element, float]]) -> Seeds:
    """An element of its own for each row."""
    seeds: Seeds = {}
    taken = set()
    pairs = [(row, element) for row, costs in choices.items() for element in costs]
    for row, element in sorted(pairs, key=lambda pair: choices[pair[0]][pair[1]]):
        if row not in seeds and element not in taken:
            seeds[row] = element
            taken.add(element)
    return {row: seeds[row] for row in choices if row in seeds}


def _candidates(row: LabelledRow, column: str) -> list[Location]:
    """The occurrences of a value. Of a common value, only those near the row's rarest one."""
    labelled = row.filled[column]
    rarest = min(row.filled.values(), key=lambda other: len(other.locations))
    if len(labelled.locations) <= _MAX_CANDIDATES or len(rarest.locations) > _MAX_CANDIDATES:
        return sorted(labelled.locations, key=labelled.cost)[: 4 * _MAX_CANDIDATES]
    others = [other for other in row.filled.values() if len(other.locations) <= _MAX_CANDIDATES]
    near = Counter(
        location for other in others for at in other.locations for location in labelled.around(at.element, 40)
    )
    return [location for location, _ in near.most_common(3 * _MAX_CANDIDATES)]


def _markup(row: LabelledRow, location: Location) -> _Markup:
    element, index = location.element, row.page.index
    slot = index.view.slot(element)
    around = (
        test
        for test in row.page.features.around(element)
        if test.property == "class" and not is_positional(test)
    )
    signature = index.signature(element)
    return _Markup(
        element.tag, signature.path, signature.classes, slot.column if slot else None, frozenset(around)
    )


def _values_before(seeds: Seeds, column: str) -> float:
    """In a flat list the best seed comes first in its record, so that the rest follows it."""
    earlier = []
    for row, seed in list(seeds.items())[:10]:
        number = row.page.index.number
        near = (labelled.nearest(seed)[:1] for name, labelled in row.filled.items() if name != column)
        earlier.append(
            sum(number[location.element] < number[seed] for ranked in near for _, location in ranked)
        )
    return mean(earlier)


def _ancestor_seeds(seeds: Seeds) -> Iterator[tuple[Features, Seeds]]:
    """Ancestors of the seeds, one for each row, that take in more of the row's values or are its cell."""
    first_row = next(iter(seeds))
    chains = {row: [seed, *seed.iterancestors()] for row, seed in seeds.items()}
    held, passed, most_twins = values_held(seeds), Counter[str](), 1
    tags = {seed.tag for seed in seeds.values()}
    for ancestor in chains[first_row][:12]:
        tag = ancestor.tag
        passed[tag] += 1
        if tag in ("body", "html", "table", "tbody") or ancestor.getparent() is None:
            return
        found = {row: _counterpart(ancestor, passed[tag], chain) for row, chain in chains.items()}
        level = {row: node for row, node in found.items() if node is not None}
        if level == seeds or 2 * len(level) <= len(seeds):
            continue
        if len(set(level.values())) < len(level):
            return
        now_held = values_held(level)
        twins = min(row.page.index.alike_inside(seeds[row], node) for row, node in level.items())
        if now_held > held + 0.3:
            share = now_held / max(len(row.filled) for row in seeds)
            yield {"seed.around_values": 1, "seed.share_of_values": share}, level
        elif (
            tag in ("td", "th", "li", "dt")
            or len(tags) > 1
            or (tags == {"a"} and ancestor is chains[first_row][1])
        ):
            yield {"seed.cell": 1}, level
        elif twins > most_twins == 1 and len(level) > len({row.page for row in level}):
            # A record may have a value's markup twice, as a match has two teams.
            yield {"seed.around_twins": 1}, level
        held, most_twins = max(held, now_held), max(most_twins, twins)


def _counterpart(ancestor: Element, nth: int, chain: Sequence[Element]) -> Element | None:
    """The element of another seed's chain that has the same classes, or else is the `nth` of the tag too."""
    same = [node for node in chain if node.tag == ancestor.tag]
    namesakes = [node for node in same if node.get("class") and node.get("class") == ancestor.get("class")]
    if len(namesakes) == 1:
        return namesakes[0]
    return same[nth - 1] if len(same) >= nth else None


def values_held(seeds: Seeds) -> float:
    return mean(
        sum(
            any(row.page.index.holds(seed, _holder(location)) for _, location in labelled.nearest(seed)[:2])
            for labelled in row.filled.values()
        )
        for row, seed in list(seeds.items())[:: len(seeds) // 12 + 1]
    )


def _holder(location: Location) -> Element:
    return location.element.getparent() if location.reading in FOLLOWING else location.element


def _add_seedless(rows: Sequence[LabelledRow], seeds: Seeds) -> Seeds:
    """Find the record of each row that lacks the column, by its other values."""
    paths = {
        (row.page.index.signature(seed).path, len(list(seed.iterancestors()))) for row, seed in seeds.items()
    }
    found, taken = dict(seeds), set(seeds.values())
    for row in rows:
        if row in found:
            continue
        rarest = min(row.filled.values(), key=lambda labelled: len(labelled.locations))
        options = [
            node
            for location in list(rarest.locations)[:_MAX_CANDIDATES]
            for depth, node in enumerate(reversed([location.element, *location.element.iterancestors()]))
            if node not in taken and (row.page.index.signature(node).path, depth) in paths
        ]
        if options:
            found[row] = min(options, key=lambda node: sum(row.distances(node)))
            taken.add(found[row])
    return {row: found[row] for row in rows if row in found}
