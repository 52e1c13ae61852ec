"""Turning a proposal into routes: the cut, and the filter that puts the right candidate first."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from scrapy_nary.learning.cuts import Cut, learn_cuts
from scrapy_nary.learning.features import is_naming
from scrapy_nary.learning.index import occurrences
from scrapy_nary.learning.proposals import Proposal, Seeding
from scrapy_nary.learning.search import Option, conjunctions, disjunction, excluding, mask_of, options
from scrapy_nary.learning.study import LabelledRow, StudyPage, Wanted, distance
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.extraction import compiled, split, value_reader
from scrapy_nary.wrapper.filters import ANY_TAG, PASS_ALL, Clause, Test
from scrapy_nary.wrapper.rules import Route
from scrapy_nary.wrapper.scopes import NEAREST_KINDS, Scope, candidates

# These say what they hold, as every tag does in XML.
TELLING_TAGS = frozenset("h1 h2 h3 h4 h5 h6 title caption time address figcaption cite".split())

_SEPARATORS = (",", ";", "|", "/", "·", "•", ">", "、", "，", " ")
_MAX_CANDIDATES = 3000
_MAX_NEAREST = 300
_MAX_ROWS = 90
_NTH_COST = 3.2


class Scored(NamedTuple):
    """`faults` counts the labelled rows that the route gets wrong. It is `vague` if others pass its filter too."""

    cost: float
    route: Route
    faults: int
    vague: bool


class _Line(NamedTuple):
    row: LabelledRow
    wanted: Wanted | None
    elements: list[Element]


class RouteLearner:
    def __init__(self, seeding: Seeding) -> None:
        self.seeding = seeding
        self._scopes: dict[tuple[StudyPage, Scope, str], dict[Element, list[Element]]] = {}

    def routes(
        self, proposal: Proposal, column: str, rows: Sequence[LabelledRow], limit: float
    ) -> Iterator[Scored]:
        """The best routes of this proposal that cost less than `limit`, judged on `rows`."""
        lines = self._lines(proposal, column, rows)
        base = Route(proposal.scope, proposal.tag, reading=proposal.reading)
        variants = [(base, [Cut(0.0, "")])] if not proposal.needs_cut else self._cut_variants(base, lines, "")
        if proposal.needs_cut and proposal.whole_share >= 0.5:
            variants.append((base, [Cut(-1.0, "")]))
        if any(line.wanted and line.wanted.is_list for line in lines):
            variants = [(replace(route, nth=0), cuts) for route, cuts in variants]
            for separator in _SEPARATORS if proposal.needs_cut else ():
                variants += self._cut_variants(replace(base, separator=separator), lines, separator)
        for route, cuts in variants:
            if (left := limit - proposal.cost - cuts[0].cost) < 0:
                continue
            found = _Layout(self.seeding, column, replace(route, cut=cuts[0].pattern), lines).best(left)
            for rank, scored in enumerate(found):
                for cut in cuts[: 1 if rank else None]:
                    cost = proposal.cost + scored.cost + cut.cost
                    yield scored._replace(cost=cost, route=replace(scored.route, cut=cut.pattern))

    def _lines(self, proposal: Proposal, column: str, rows: Sequence[LabelledRow]) -> list[_Line]:
        lines = {}
        for row in rows[:: len(rows) // _MAX_ROWS + 1]:
            elements, wanted = self._candidates(row, proposal.scope, proposal.tag), row.cells[column]
            lines[id(elements), wanted and wanted.keys] = _Line(row, wanted, elements)
        return list(lines.values())

    def _candidates(self, row: LabelledRow, scope: Scope, tag: str) -> list[Element]:
        page = row.page
        if (found := self._scopes.get((page, scope, tag))) is None:
            found = self._scopes[page, scope, tag] = {}
            scopes, _ = candidates(scope, self.seeding.frames[page], tag, PASS_ALL)
            limit = _MAX_NEAREST if scope.kind in NEAREST_KINDS else _MAX_CANDIDATES
            listed: dict[int, list[Element]] = {}
            for seed in (seed for other, seed in self.seeding.seeds.items() if other.page is page):
                elements = scopes[self.seeding.rank[seed]]
                if id(elements) not in listed:
                    listed[id(elements)] = list(islice(elements, limit))
                found[seed] = listed[id(elements)]
        return found[self.seeding.seeds[row]]

    def _cut_variants(
        self, route: Route, lines: list[_Line], separator: str
    ) -> list[tuple[Route, list[Cut]]]:
        """Cuts for the texts that hold the values, grouped by what they make of every candidate."""
        groups: dict[object, dict[LabelledRow, tuple[float, str, str]]] = defaultdict(dict)
        for row, wanted, elements in lines:
            if wanted is None:
                continue
            seed, index = self.seeding.seeds[row], row.page.index
            keys = [squeeze(separator.join(wanted.keys))] if separator else wanted.spellings[0]
            for element in _holders(wanted, route.reading, elements):
                text = index.read(element, route.reading)
                if key := next((key for key in keys if next(occurrences(text, key), None)), None):
                    rank = (distance(index, seed, element) + len(text) / 100, text, key)
                    for group in None, (index.path(element), element.get("class")):
                        groups[group][row] = min(groups[group].get(row, rank), rank)
        cuts: dict[str, float] = {}
        for group in [group for group in groups.values() if len(group) == len(groups[None])][:4]:
            pairs = tuple(dict.fromkeys((text, key) for _, text, key in group.values()))
            found = learn_cuts(pairs)
            # Two forms of text, or one slip in a label, leave no cut that fits all.
            for part in () if found or len(pairs) < 3 else (pairs[::2], pairs[1::2], pairs[:2]):
                found += learn_cuts(part)[:3]
            cuts.update((pattern, cost) for cost, pattern in found)
        candidates = ((line.row.page, element) for line in lines for element in line.elements[:200])
        texts = {page.index.read(element, route.reading)[:1000] for page, element in islice(candidates, 400)}
        alike: dict[object, list[Cut]] = defaultdict(list)
        for pattern, cost in sorted(cuts.items(), key=lambda pair: pair[1]):
            alike[tuple(map(bool, map(compiled(pattern).search, texts)))].append(Cut(cost, pattern))
        return [(route, same[:25]) for same in list(alike.values())[:4]]


def _holders(wanted: Wanted, reading: str, elements: list[Element]) -> list[Element]:
    """Those of `elements` whose reading may hold the value."""
    if len(elements) <= 12:
        return elements
    spots = sorted(wanted.spots, key=wanted.cost)[:40] if len(wanted.spots) <= 200 else []
    near = (near for spot in spots for near in wanted.index.readings_near(spot, wanted.spots[spot]))
    known = {spot.element for spot in near if spot.reading == reading}
    return [element for element in elements if element in known] if spots else elements[:40]


def _echo(test: Test, column: str) -> float:
    """A discount for a test with the column's name in it, as ``class="price"`` has for "price"."""
    words, value = re.findall(r"[^\W_]{3,}", column.casefold()), test.value.casefold()
    if test.negated or not any(word in value for word in words):
        return 0.0
    return 0.5 if re.findall(r"[^\W_]{3,}", value.rpartition("=")[2]) == words else 0.25


@dataclass
class _Segment:
    start: int
    values: list[str]
    wanted: Wanted | None


class _Layout:
    """Each row's candidates as a run of bits, closed by one that stands for "nothing found"."""

    def __init__(self, seeding: Seeding, column: str, route: Route, lines: list[_Line]) -> None:
        self.study, self.column, self.route = seeding.study, column, route
        self.is_nearest = route.scope.kind in NEAREST_KINDS
        self.segments: list[_Segment] = []
        self.right_features: list[frozenset[Test]] = []
        self.rivals: dict[frozenset[Test], None] = {}
        places: dict[frozenset[Test], list[int]] = defaultdict(list)
        good: list[int] = []
        blank: list[int] = []
        at = 0
        self.is_xml = all(line.row.page.view.document.is_xml for line in lines) or route.scope.kind == "json"
        for line in lines:
            entries = self._entries(line)
            if (
                self.is_nearest
                and len(line.elements) >= _MAX_NEAREST
                and not any(right for *_, right in entries)
            ):
                continue  # Out of reach here. The check on the whole page will tell.
            self.segments.append(_Segment(at, [value for _, value, _ in entries], line.wanted))
            for offset, (features, value, right) in enumerate(entries):
                places[features].append(at + offset)
                good += [at + offset] * right
                blank += [at + offset] * (not value)
            if rights := [features for features, value, right in entries if right and value]:
                self.right_features.append(frozenset().union(*rights))
            self.rivals.update(dict.fromkeys([features for features, _, right in entries if not right][:6]))
            at += len(entries)
            good += [at] * (line.wanted is None)
            at += 1
        self.filled = sum(segment.wanted is not None for segment in self.segments)
        self.starts = mask_of(segment.start for segment in self.segments)
        self.ends = mask_of(segment.start + len(segment.values) for segment in self.segments)
        self.all = (1 << at) - 1 & ~self.ends
        self.good, self.blank = mask_of(good), mask_of(blank) | self.ends
        self.places = {features: mask_of(bits) for features, bits in places.items()}
        self._list_verdicts: dict[tuple[int, int], bool] = {}

    def _entries(self, line: _Line) -> list[tuple[frozenset[Test], str, bool]]:
        """The features and the value of each candidate that gives one, and whether it is right."""
        page, wanted, route = line.row.page, line.wanted, self.route
        values = page.view.memo.setdefault(("values", route.reading, route.cut), {})
        read = value_reader(route.reading, route.cut, page.view)
        entries, past = [], 0
        for element in line.elements:
            if (value := values.get(element)) is None:
                is_large = route.reading == "text" and page.index.text_length(element) > 20_000
                value = values[element] = (
                    "…" if is_large and not route.cut and len(element) > 3 else read(element)
                )
            if not value and not self.is_nearest:
                continue
            if wanted is None or not value:
                right = wanted is None and not value
            elif route.nth:
                right = wanted.is_value(split(value, route.separator))
            else:
                right = any(squeeze(value) in spellings for spellings in wanted.spellings)
            if right and wanted is not None and wanted.pin is not None and route.nth:
                right = page.index.common_ancestor(element, wanted.pin) in (
                    element,
                    wanted.pin,
                    wanted.pin.getparent(),
                )
            entries.append((page.features.of(element), value, right))
            past += bool(past or right)
            if self.is_nearest and past > 12:
                break
        return entries

    def _firsts(self, mask: int) -> int:
        """The lowest bit of each row that is set, by the borrow of one subtraction."""
        mask |= self.ends
        return mask & ~(mask - self.starts)

    def judge(self, mask: int, nth: int) -> tuple[int, int, float]:
        """How many rows come out wrong, how many wrongly null, and the share in which a rival passes too."""
        if not nth:
            return self._judge_lists(mask)
        for _ in range(nth - 1):
            mask &= ~self._firsts(mask)
        faults = (picked := self._firsts(mask)) & ~self.good
        missed = (faults & self.blank).bit_count()
        rivals = (
            0 if self.is_nearest else (self._firsts(mask & ~picked & ~self.good) & ~self.ends).bit_count()
        )
        return faults.bit_count() - missed, missed, rivals / len(self.segments)

    def _judge_lists(self, mask: int) -> tuple[int, int, float]:
        wrong = missed = 0
        for segment in self.segments:
            bits = mask >> segment.start & (1 << len(segment.values)) - 1
            if (right := self._list_verdicts.get((segment.start, bits))) is None:
                values = [value for offset, value in enumerate(segment.values) if bits >> offset & 1]
                values = values[:: -1 if self.route.scope.kind == "before" else 1]
                right = segment.wanted.is_value(values) if segment.wanted else not values
                self._list_verdicts[segment.start, bits] = right
            wrong += bool(bits) and not right
            missed += not bits and not right
        return wrong, missed, 0.0

    def _penalty(self, nth: int, mask: int, clause: Clause) -> float:
        wrong, missed, rivals = self.judge(mask, nth)
        rows = len(self.segments)
        cost = (8 + 14 * wrong / rows if wrong else 0) + (6 + 13 * missed / rows if missed else 0)
        if wrong:  # Lead the search towards filters that leave fewer rivals.
            cost += 3 * (mask & ~self.good).bit_count() / self.all.bit_count()
        return cost + (1.0 + 2.2 * rivals if rivals else 0) + self._namelessness(clause)

    def _namelessness(self, clause: Clause) -> float:
        """A filter that names its element will not take another for it, on a page that has more."""
        route = self.route
        if route.scope.kind == "self":
            return 0.0
        if self.is_xml and route.tag != ANY_TAG:
            return 0.0 if any(test[:2] == ("self", "attribute") for test in clause) else 1.0
        named = [test for test in clause if is_naming(test)]
        if any(test.axis == "self" and test.property not in ("heading", "table-header") for test in named):
            return 0.0
        is_wide = {"page": 1.0, "above": 0.3, "below": 0.3}.get(route.scope.kind, 0.0)
        if route.tag in TELLING_TAGS:
            return 1.2 if route.tag != "h1" and route.scope.kind == "page" else 0.6
        if not self.is_nearest and any(
            test.property == "column" or (test.axis == "parent" and test in named) for test in clause
        ):
            return 0.3 + 0.7 * is_wide
        return 1.4 + 1.2 * is_wide * (2 - bool(named))

    def _options(self, limit: float) -> list[Option]:
        counts = Counter(test for features in self.right_features for test in features)
        enough = 0.6 * len(self.right_features)
        holding = [
            test
            for test, count in counts.items()
            if count >= enough or (test.axis == "self" and test.property in ("class", "label", "header"))
        ]
        rivals = Counter(chain.from_iterable(islice(self.rivals, 40 if limit > 2 else 0)))
        lacking = excluding(rivals, counts)
        found = options(
            self.study, self.places, holding, (t for t in lacking if t.axis != "descendant"), limit + 0.5
        )
        if self.route.reading == "text" and not self.route.cut:  # How a value starts is data.
            found = [o._replace(cost=o.cost + 1.8 * (o.test[:2] == ("self", "starts"))) for o in found]
        if self.route.scope.kind not in ("column", "up"):
            found = [option for option in found if option.test.property != "header-level"]
        if self.route.reading in ("tail", "rest") and self.route.tag != "br":
            # Here the element is the label, and the label before it belongs to another value.
            found = [
                o._replace(cost=o.cost + 2.5 * (o.test.property in ("label", "label-word"))) for o in found
            ]
        found = [o._replace(cost=o.cost - _echo(o.test, self.column)) for o in found]
        return sorted(found, key=lambda option: option.cost)

    def best(self, limit: float) -> list[Scored]:
        if not self.right_features or (limit < 6 and len(self.right_features) < self.filled):
            return []
        choices = self._options(limit)
        found = self._search(choices, self.route.nth, limit)
        if self.route.nth and self.route.scope.kind != "page" and min(limit, found[0].cost) > _NTH_COST:
            most = max(len(segment.values) for segment in self.segments)
            cheap = [option for option in choices if option.cost < 2.5]
            for nth in range(2, min(most, 6) + 1):
                scored = self._search(cheap, nth, limit - _NTH_COST)[0]
                found.append(scored._replace(cost=scored.cost + _NTH_COST + 0.1 * nth))
        if (
            limit > 7
            and all(scored.faults for scored in found)
            and 3 < len(self.right_features) == self.filled
        ):
            found += self._by_tree(choices)
        return sorted((scored for scored in found if scored.cost < limit), key=lambda scored: scored.cost)[:6]

    def _search(self, choices: list[Option], nth: int, limit: float) -> list[Scored]:
        """The best clauses, none of which merely adds tests to a better one."""
        kept: list[Scored] = []
        for cost, clause, mask in conjunctions(
            choices, self.all, partial(self._penalty, nth), twins=4, limit=limit
        ):
            if not any(other.route.filter[0] and set(other.route.filter[0]) <= set(clause) for other in kept):
                kept.append(self._scored(clause, cost, mask, nth))
            if len(kept) == 6:
                break
        return kept

    def _scored(self, clause: Clause, cost: float, mask: int, nth: int) -> Scored:
        wrong, missed, rivals = self.judge(mask, nth)
        return Scored(cost, replace(self.route, filter=(clause,), nth=nth), wrong + missed, bool(rivals))

    def _by_tree(self, choices: list[Option]) -> Iterator[Scored]:
        wanted = (self._firsts(self.good) if self.route.nth else self.good) & ~self.ends
        before = (self._firsts(self.good) - self.starts) & ~self.good & self.all
        if tree := disjunction(choices, wanted, before if self.is_nearest else self.all & ~self.good):
            cost, rule, mask = tree
            wrong, missed, _ = self.judge(mask & self.all, self.route.nth)
            yield Scored(cost + 1, replace(self.route, filter=rule), wrong + missed, False)
