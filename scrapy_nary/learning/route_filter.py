"""Searching for the filter that puts the right candidate first in every labelled row."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import chain, compress, count, islice, repeat
from operator import not_
from typing import NamedTuple

from scrapy_nary.learning.costs import Features, merge, total
from scrapy_nary.learning.filter_search import (
    Option,
    ScoredClause,
    conjunctions,
    excluding,
    filter_features,
    mask_of,
    options,
)
from scrapy_nary.learning.filter_tests import ElementTests, is_naming, is_own
from scrapy_nary.learning.regexps import LABEL_IN_CUT
from scrapy_nary.learning.training_set import LabelledRow, LabelledValue, TrainingSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import label_stem
from scrapy_nary.page.readings import FOLLOWING, WITHOUT
from scrapy_nary.page.teasers import is_in_teaser
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.filters import ANY_TAG, OUTSIDE_TEASERS, Clause, Filter, Test
from scrapy_nary.wrapper.routes import split, value_reader
from scrapy_nary.wrapper.rules import Route
from scrapy_nary.wrapper.scopes import NEAREST_KINDS

# These say what they hold, as every tag does in XML.
NAMING_TAGS = frozenset("h1 h2 h3 h4 h5 h6 title caption time address figcaption cite".split())

MAX_NEAREST = 300

_UNIQUE_TAGS = ("h1", "title", "meta", "link", "script")
_IN_TITLE = {Test("parent", "tag", "h1"), Test("ancestor", "tag", "h1")}
_MAX_FILTERS = 6  # Kept for each route candidate.
_MAX_NTH = 6
_SCOPE_WIDTHS = {"page": 1.0, "above": 0.3, "below": 0.3}  # How much of a page lies open to a route.
_MAX_NTH_TEST_COST = 2.5  # Only plain tests go with a count, as in "the third span.price".
_MIN_NEGATION_COST = 2.0  # With less to spend, no negated test is looked for.
_DISCOUNT = 1.5  # What a test may cost beyond the limit, as the column's name in it takes some off.
_MAX_TEXT_LENGTH = 20_000  # A container with more text is a rival, but not worth reading.
_UNREAD = "\0"  # Stands for its text. No page has this character.


_squeezed = lru_cache(maxsize=20_000)(squeeze)


def is_ambiguous(features: Features) -> bool:
    """Whether another candidate passes a route's filter too."""
    return "filter.ambiguous" in features or "filter.ambiguous_elsewhere" in features


class ScoredRoute(NamedTuple):
    """`errors` counts the labelled rows that the route gets wrong. `cost` is the total of `features`."""

    errors: int
    cost: float
    route: Route
    features: Features

    @property
    def rank(self) -> tuple[int, float]:
        return self.errors, self.cost

    @property
    def is_ambiguous(self) -> bool:
        return is_ambiguous(self.features)

    def plus(self, *parts: Features) -> "ScoredRoute":
        features = merge(self.features, *parts)
        return ScoredRoute(self.errors, total(features), self.route, features)


class RowCandidates(NamedTuple):
    """A labelled row, its value in one column, and the elements that a route meets in turn."""

    row: LabelledRow
    labelled: LabelledValue | None
    elements: list[Element]


class _Segment(NamedTuple):
    start: int
    values: list[str]
    labelled: LabelledValue | None


class RouteFilterSearch:
    """Each row's candidates as a run of bits, closed by one that stands for "nothing found"."""

    def __init__(
        self,
        training_set: TrainingSet,
        column: str,
        route: Route,
        lines: list[RowCandidates],
        *,
        is_detail: bool,
    ) -> None:
        self.is_detail = is_detail and route.scope.kind == "page"
        self.training_set, self.column, self.route = training_set, column, route
        self.is_nearest = route.scope.kind in NEAREST_KINDS
        self.segments: list[_Segment] = []
        self.right_features: list[frozenset[Test]] = []
        self._elements: list[tuple[ElementTests, list[Element]]] = []
        self._rivals: list[tuple[ElementTests, Element]] = []
        good: list[int] = []
        blank: list[int] = []
        teasers: list[int] = []
        at = 0
        self.is_xml = all(line.row.page.view.document.is_xml for line in lines) or route.scope.kind == "json"
        for line in lines:
            page, (elements, values, rights) = line.row.page, self._entries(line)
            if self.is_nearest and len(line.elements) >= MAX_NEAREST and not any(rights):
                continue  # Out of reach here. The check on the whole page will tell.
            self.segments.append(_Segment(at, values, line.labelled))
            self._elements.append((page.features, elements))
            good += compress(count(at), [*rights, line.labelled is None])
            blank += compress(count(at), map(not_, values))
            if self.is_detail:
                teasers += compress(count(at), map(is_in_teaser, elements, repeat(page.view)))
            if line.labelled and any(rights):
                self.right_features.append(
                    frozenset().union(*map(page.features.of, compress(elements, rights)))
                )
            self._rivals += zip(repeat(page.features), islice(compress(elements, map(not_, rights)), 6))
            at += len(values) + 1
        self.filled = sum(segment.labelled is not None for segment in self.segments)
        self.starts = mask_of(segment.start for segment in self.segments)
        self.ends = mask_of(segment.start + len(segment.values) for segment in self.segments)
        self.all = (1 << at) - 1 & ~self.ends
        self.good, self.blank = mask_of(good), mask_of(blank) | self.ends
        self.teasers = mask_of(teasers)
        self._common: set[Test] = set()  # The tests that every candidate passes.
        self._right_lists: dict[tuple[int, int], bool] = {}

    def _places(self, asked: frozenset[Test]) -> dict[frozenset[Test], int]:
        """Each row's bits are gathered apart, as every change to a long mask copies it."""
        places: dict[frozenset[Test], int] = defaultdict(int, {frozenset(): self.all})
        narrowed = cache(asked.intersection)
        for segment, (tests, elements) in zip(self.segments, self._elements, strict=True):
            for part, bits in tests.places(tuple(elements)).items():
                if some := narrowed(part):
                    places[some] |= bits << segment.start
        return places

    def _entries(self, line: RowCandidates) -> tuple[list[Element], list[str], list[bool]]:
        """The candidates that give a value, those values, and whether each is right."""
        page, labelled, route = line.row.page, line.labelled, self.route
        known = page.view.memo.setdefault(("values", route.reading, route.regexp), {})
        read, is_text = (
            value_reader(route.reading, route.regexp, page.view),
            route.reading == "text" and not route.regexp,
        )
        longest = _MAX_TEXT_LENGTH
        if page.index.has_exact_lengths:  # A far longer text than the label is a rival, whatever it says.
            longest = 2 * sum(len(key) + 20 for keys in labelled.spellings for key in keys) if labelled else 0
        elements, values, rights, past = [], [], [], 0
        for element in line.elements:
            if (value := known.get(element)) is None:
                if is_text and len(element) and page.index.text_length(element) > longest:
                    value = _UNREAD
                else:
                    value = known[element] = read(element)
            if value or self.is_nearest:
                elements.append(element)
                values.append(value)
                rights.append(right := value is not _UNREAD and self._is_right(labelled, element, value))
                if self.is_nearest and (past := past + bool(past or right)) > 12:
                    break
        return elements, values, rights

    def _is_right(self, labelled: LabelledValue | None, element: Element, value: str) -> bool:
        if labelled is None or not value:
            return labelled is None and not value
        if not self.route.nth:
            return any(squeeze(value) in spellings for spellings in labelled.spellings)
        if self.route.separator or labelled.is_list:
            is_value = labelled.is_value(split(value, self.route.separator))
        else:
            is_value = _squeezed(value) in labelled.spellings[0]
        if not is_value or (pin := labelled.pin) is None:
            return is_value
        return labelled.index.common_ancestor(element, pin) in (element, pin, pin.getparent())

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
        others = mask & ~picked & ~self.good & (-1 if picked & self.teasers else ~self.teasers)
        rivals = 0 if self.is_nearest else (self._firsts(others) & ~self.ends).bit_count()
        return faults.bit_count() - missed, missed, rivals / len(self.segments)

    def _judge_lists(self, mask: int) -> tuple[int, int, float]:
        wrong = missed = 0
        for segment in self.segments:
            bits = mask >> segment.start & (1 << len(segment.values)) - 1
            if (right := self._right_lists.get((segment.start, bits))) is None:
                values = [value for offset, value in enumerate(segment.values) if bits >> offset & 1]
                values = values[:: -1 if self.route.scope.kind == "before" else 1]
                right = segment.labelled.is_value(values) if segment.labelled else not values
                self._right_lists[segment.start, bits] = right
            wrong += bool(bits) and not right
            missed += not bits and not right
        return wrong, missed, 0.0

    def _judge_clause(self, nth: int, mask: int, clause: Clause) -> tuple[int, Features]:
        wrong, missed, rivals = self.judge(mask, nth)
        features = self._naming_features(clause)
        if wrong:
            features["filter.wrong_candidates_left"] = (mask & ~self.good).bit_count() / self.all.bit_count()
        if rivals:
            features["filter.ambiguous"], features["filter.ambiguous_share"] = 1, rivals
        return wrong + missed, features

    def _naming_features(self, clause: Clause) -> dict[str, float]:
        """A filter that names its element will not take another for it, on a page that has more."""
        route, is_page = self.route, self.route.scope.kind == "page"
        if route.scope.kind == "self":
            return {}
        if self.is_xml and route.tag != ANY_TAG:
            return {"filter.named_by_xml_tag": not any(is_own(test, "attribute") for test in clause)}
        named = [test for test in clause if _names(test, self.column, self.is_detail)]
        if route.scope.kind in ("up", "down") and self._rivals:  # A class of the whole column names no cell.
            named = [it for it in named if not (is_own(it, "class") and it in self._common)]
        if any(test.axis == "self" and test.property not in ("heading", "table-header") for test in named):
            return {}
        has_named_parent = any(test.axis == "parent" for test in named)
        is_named_by_tag = route.tag in NAMING_TAGS and route.reading not in ("lead", *FOLLOWING)
        if any(map(is_in_title, clause)) or route.tag == "h1" or (is_named_by_tag and has_named_parent):
            return {"filter.named_by_parent": 1}
        if is_named_by_tag:
            return {"filter.named_by_tag": 1, "filter.named_by_tag_wide": is_page}
        has_column = not is_page and any(test.property == "column" for test in clause)
        has_label = route.tag != "br" and LABEL_IN_CUT.search(route.regexp)  # A first line follows no break.
        if not self.is_nearest and (has_named_parent or has_column or has_label):
            return {"filter.named_by_parent": 1, "filter.named_by_parent_wide": is_page}
        width = _SCOPE_WIDTHS.get(route.scope.kind, 0.0)
        return {"filter.unnamed": 1, "filter.unnamed_wide": width * (2 - bool(named))}

    def _options(self, limit: float) -> list[Option]:
        counts = Counter(chain.from_iterable(self.right_features))
        enough = 0.6 * len(self.right_features)
        holding = [
            test for test, n in counts.items() if n >= enough or is_own(test, "class", "own-label", "header")
        ]
        distinct = dict.fromkeys(tests.of(element) for tests, element in self._rivals)
        rivals = Counter(chain.from_iterable(islice(distinct, 40 if limit > _MIN_NEGATION_COST else 0)))
        lacking = [test for test in excluding(rivals, counts) if test.axis != "descendant"]
        places = self._places(frozenset([*holding, *lacking]))
        found = [
            option._replace(cost=option.cost + total(extra))
            if (extra := self._in_route(option.test))
            else option
            for option in options(self.training_set, places, holding, lacking, limit + _DISCOUNT)
            if not self._is_forbidden(option.test)
        ]
        return sorted(found, key=lambda option: option.cost)

    def _is_forbidden(self, test: Test) -> bool:
        """A header's level says nothing outside its column, and the text that is read is the value itself."""
        if test.property == "header-level":
            return self.route.scope.kind not in ("column", "up")
        if is_own(test, "opening"):
            return self._opens_value(test)
        return is_own(test, "text", "text-stem", "gist") and self.route.reading.startswith(
            ("text", "source-lines", "own", WITHOUT)
        )

    def _opens_value(self, test: Test) -> bool:
        return any(it.labelled and it.labelled.items[0].startswith(test.value) for it in self.segments)

    def _in_route(self, test: Test) -> Features:
        """The features that a test has in this route, beyond those that it has anywhere."""
        route = self.route
        is_whole = route.reading == "text" and not route.regexp
        if is_own(test, "starts", "starts-stem") and (is_whole or self._opens_value(test)):
            return {"route_test.start_of_value": 1}
        if self.is_detail and is_own(test, "column"):
            return {"route_test.column_of_page": 1}
        if test.property.startswith("starts"):
            # It is the label of the next field, or of the first of several in one text.
            is_next = route.reading == "lead" and test.axis == "self"
            if is_next or any(label_stem(it) not in test.value for it in LABEL_IN_CUT.findall(route.regexp)):
                return {"route_test.label_of_label": 1}
        if test.property.startswith(("own-label", "caption", "after")):
            # The element that a text follows is itself the label, and the one before it is another value's.
            is_after = route.reading in FOLLOWING and route.tag != "br" and "after" not in test.property
            name = "route_test.label_of_label" if is_after else "route_test.label"
            return {name: 1, **_column_name_features(test, self.column)}
        return _column_name_features(test, self.column)

    def best(self, limit: float, exact: bool) -> list[ScoredRoute]:
        """The best filters that cost less than `limit`; with `exact`, only those without label errors."""
        if not self.right_features or (exact and len(self.right_features) < self.filled):
            return []
        choices = self._options(limit)
        self._common = {it.test for it in choices if it.mask == self.all}
        found = self._search(choices, self.route.nth, limit)
        nth_cost = total({"filter.nth": 1})
        to_beat = limit if found[0].errors else min(limit, found[0].cost)
        if self.route.nth and self.route.scope.kind != "page" and to_beat > nth_cost:
            most = max(len(segment.values) for segment in self.segments)
            cheap = [option for option in choices if option.cost < _MAX_NTH_TEST_COST]
            for nth in range(2, min(most, _MAX_NTH) + 1):
                scored = self._search(cheap, nth, limit - nth_cost)[0]
                found.append(scored.plus({"filter.nth": 1}))
        found = [scored for scored in found if scored.cost < limit and not (exact and scored.errors)]
        return sorted(found, key=lambda scored: scored.rank)[:_MAX_FILTERS]

    def _search(self, choices: list[Option], nth: int, limit: float) -> list[ScoredRoute]:
        """The best clauses, none of which merely adds tests to a better one."""
        judge = partial(self._judge_clause, nth)
        clauses = conjunctions(
            choices, self.all, judge, self.training_set.options, equivalents=4, limit=limit
        )
        kept: list[ScoredClause] = []
        for scored in [it for it in clauses if it.cost < limit] or clauses[:1]:
            if not any(other.clause and set(other.clause) <= set(scored.clause) for other in kept):
                kept.append(scored)
            if len(kept) == _MAX_FILTERS:
                break
        return [self._scored((self._guarded(it, nth),), nth, *judge(it.mask, it.clause)) for it in kept]

    def _guarded(self, scored: ScoredClause, nth: int) -> Clause:
        """Where a page lacks a value of its own, a related item's must not stand in for it."""
        taken = self._firsts(scored.mask) if nth else scored.mask
        is_unique = self.route.tag in _UNIQUE_TAGS or any(
            is_in_title(test) or (test.value.startswith("id=") and is_naming(test)) for test in scored.clause
        )
        if not self.is_detail or self.is_xml or is_unique or taken & self.good & self.teasers:
            return scored.clause
        return (*scored.clause, OUTSIDE_TEASERS)

    def _scored(self, rule: Filter, nth: int, errors: int, features: Features) -> ScoredRoute:
        features = merge(filter_features(rule, self._test_features), features)
        return ScoredRoute(errors, total(features), replace(self.route, filter=rule, nth=nth), features)

    def _test_features(self, test: Test) -> Features:
        if test == OUTSIDE_TEASERS:
            return {"property.teaser": 1}
        return merge(self.training_set.features(test), self._in_route(test))


def is_in_title(test: Test) -> bool:
    return test in _IN_TITLE


@lru_cache(maxsize=20_000)
def _names(test: Test, column: str, is_detail: bool) -> bool:
    if (
        is_detail
        and is_own(test, "after", "after-stem")
        and not test.negated
        and any(map(str.isalpha, test.value))
    ):
        return True  # Words that stand before the value on every page are its label, marked or not.
    return is_naming(test) or "route_test.column_name_before" in _column_name_features(test, column)


@lru_cache(maxsize=20_000)
def _column_name_features(test: Test, column: str) -> Features:
    """Of a test with the column's name in it, as ``class="price"`` has for "price"."""
    words, value = re.findall(r"[^\W_]{3,}", column.casefold()), test.value.casefold()
    if test.negated or not any(word in value for word in words):
        return {}
    if re.findall(r"[^\W_]{3,}", value.rpartition("=")[2]) != words:
        return {"route_test.has_column_word": 1}
    # The name just before a value is its label, marked or not.
    return {"route_test.column_name_before" if test.property == "after" else "route_test.is_column_name": 1}
