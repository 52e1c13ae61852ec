"""Searching for the filter that puts the right candidate first in every labelled row."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, islice
from typing import NamedTuple

from scrapy_nary.learning.filter_search import Option, conjunctions, disjunction, excluding, mask_of, options
from scrapy_nary.learning.filter_tests import is_naming
from scrapy_nary.learning.training_set import LabelledRow, LabelledValue, TrainingSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.filters import ANY_TAG, Clause, Test
from scrapy_nary.wrapper.routes import split, value_reader
from scrapy_nary.wrapper.rules import Route
from scrapy_nary.wrapper.scopes import NEAREST_KINDS

# These say what they hold, as every tag does in XML.
TELLING_TAGS = frozenset("h1 h2 h3 h4 h5 h6 title caption time address figcaption cite".split())

MAX_NEAREST = 300

_NTH_COST = 3.2
_MAX_TEXT_LENGTH = 20_000  # A container with more text is a rival, but not worth reading.

_squeezed = lru_cache(maxsize=20_000)(squeeze)


class ScoredRoute(NamedTuple):
    """`faults` counts the labelled rows that the route gets wrong. It is `vague` if rivals pass it too."""

    cost: float
    route: Route
    faults: int
    vague: bool


class RowCandidates(NamedTuple):
    """A labelled row, its value in one column, and the elements that a route meets in turn."""

    row: LabelledRow
    wanted: LabelledValue | None
    elements: list[Element]


class _Segment(NamedTuple):
    start: int
    values: list[str]
    wanted: LabelledValue | None


class RouteFilterSearch:
    """Each row's candidates as a run of bits, closed by one that stands for "nothing found"."""

    def __init__(
        self, training_set: TrainingSet, column: str, route: Route, lines: list[RowCandidates]
    ) -> None:
        self.training_set, self.column, self.route = training_set, column, route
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
                and len(line.elements) >= MAX_NEAREST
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

    def _entries(self, line: RowCandidates) -> list[tuple[frozenset[Test], str, bool]]:
        """The features and the value of each candidate that gives one, and whether it is right."""
        page, wanted, route = line.row.page, line.wanted, self.route
        values = page.view.memo.setdefault(("values", route.reading, route.cut), {})
        read = value_reader(route.reading, route.cut, page.view)
        entries, past = [], 0
        for element in line.elements:
            if (value := values.get(element)) is None:
                is_large = len(element) > 3 and page.index.text_length(element) > _MAX_TEXT_LENGTH
                value = "…" if is_large and route.reading == "text" and not route.cut else read(element)
                values[element] = value
            if not value and not self.is_nearest:
                continue
            right = self._is_right(wanted, element, value)
            entries.append((page.features.of(element), value, right))
            past += bool(past or right)
            if self.is_nearest and past > 12:
                break
        return entries

    def _is_right(self, wanted: LabelledValue | None, element: Element, value: str) -> bool:
        if wanted is None or not value:
            return wanted is None and not value
        if not self.route.nth:
            return any(squeeze(value) in spellings for spellings in wanted.spellings)
        pin = wanted.pin
        if pin is not None and wanted.index.common_ancestor(element, pin) not in (
            element,
            pin,
            pin.getparent(),
        ):
            return False
        if not self.route.separator and not wanted.is_list:
            return _squeezed(value) in wanted.spellings[0]
        return wanted.is_value(split(value, self.route.separator))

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
        named += [test for test in clause if test.property == "after" and _echo(test, self.column) > 1]
        if any(test.axis == "self" and test.property not in ("heading", "table-header") for test in named):
            return 0.0
        is_wide = {"page": 1.0, "above": 0.3, "below": 0.3}.get(route.scope.kind, 0.0)
        if route.tag in TELLING_TAGS:
            if any(test.axis == "parent" for test in named):
                return 0.3
            return 1.2 if route.tag != "h1" and route.scope.kind == "page" else 0.6
        if not self.is_nearest and any(
            (test.property == "column" and route.scope.kind != "page")
            or (test.axis == "parent" and test in named)
            for test in clause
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
        lacking = [test for test in excluding(rivals, counts) if test.axis != "descendant"]
        found = options(self.training_set, self.places, holding, lacking, limit + 1.5)
        found = [option._replace(cost=option.cost + self._surcharge(option.test)) for option in found]
        return sorted(found, key=lambda option: option.cost)

    def _surcharge(self, test: Test) -> float:
        """What a test costs in this route, beyond its cost anywhere."""
        route = self.route
        if test.property == "header-level" and route.scope.kind not in ("column", "up"):
            return 99.0
        if (
            test.axis == "self"
            and test.property in ("text", "gist")
            and route.reading in ("text", "source-lines")
        ):
            return 99.0  # That is the value itself.
        if test[:2] == ("self", "starts") and route.reading == "text" and not route.cut:
            return 1.8  # How a value starts is data.
        if (
            test.property in ("label", "label-word")
            and route.reading in ("tail", "rest")
            and route.tag != "br"
        ):
            return 2.5  # The element is itself the label, and the one before it is another value's.
        if test.property in ("text", "gist") and route.reading in ("tail", "rest") and route.tag == "a":
            return 1.5  # A link before the value is seldom its label.
        return -_echo(test, self.column)

    def best(self, limit: float) -> list[ScoredRoute]:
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

    def _search(self, choices: list[Option], nth: int, limit: float) -> list[ScoredRoute]:
        """The best clauses, none of which merely adds tests to a better one."""
        kept: list[ScoredRoute] = []
        for cost, clause, mask in conjunctions(
            choices, self.all, partial(self._penalty, nth), twins=4, limit=limit
        ):
            if not any(other.route.filter[0] and set(other.route.filter[0]) <= set(clause) for other in kept):
                kept.append(self._scored(clause, cost, mask, nth))
            if len(kept) == 6:
                break
        return kept

    def _scored(self, clause: Clause, cost: float, mask: int, nth: int) -> ScoredRoute:
        wrong, missed, rivals = self.judge(mask, nth)
        return ScoredRoute(cost, replace(self.route, filter=(clause,), nth=nth), wrong + missed, bool(rivals))

    def _by_tree(self, choices: list[Option]) -> Iterator[ScoredRoute]:
        wanted = (self._firsts(self.good) if self.route.nth else self.good) & ~self.ends
        before = (self._firsts(self.good) - self.starts) & ~self.good & self.all
        if tree := disjunction(choices, wanted, before if self.is_nearest else self.all & ~self.good):
            cost, rule, mask = tree
            wrong, missed, _ = self.judge(mask & self.all, self.route.nth)
            yield ScoredRoute(cost + 1, replace(self.route, filter=rule), wrong + missed, False)


def _echo(test: Test, column: str) -> float:
    """A discount for a test with the column's name in it, as ``class="price"`` has for "price"."""
    words, value = re.findall(r"[^\W_]{3,}", column.casefold()), test.value.casefold()
    if test.negated or not any(word in value for word in words):
        return 0.0
    if re.findall(r"[^\W_]{3,}", value.rpartition("=")[2]) != words:
        return 0.25
    return (
        2.2 if test.property == "after" else 0.5
    )  # The name just before a value is its label, marked or not.
