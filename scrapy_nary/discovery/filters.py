"""The few plain tests that tell some elements from others."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import TypeVar

from scrapy_nary.alignment.site import DURATION, NAMING_ATTRIBUTES, Site
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.signature import stem
from scrapy_nary.wrapper.filters import AXES, Clause, Test, bind

# The less a person would write a test, the more it costs.
_MARKUP = {"class": 1.0, "class-stem": 1.1, "id-stem": 1.5, "attribute": 1.2, "tag": 1.4}
_PLACE = {"position": 3.5, "position-from-end": 4.5}
_TEXTS = {"own-label": 1.8, "starts": 1.0, "after": 2.8}
_TABLE = {
    "header": 0.8,
    "row-header": 1.0,
    "column": 2.5,
    "table-header": 2.0,
    "header-level": 1.5,
    "row": 4.0,
}
_OWN = {
    "link-start": 2.5,
    "has-attribute": 3.0,
    "classes": 3.0,
    "heading": 3.0,
    "banner": 1.0,
    "children": 5.0,
}
_ASKED: dict[str, tuple[float, dict[str, float]]] = {
    "self": (
        0.0,
        _MARKUP
        | _PLACE
        | _TEXTS
        | _TABLE
        | _OWN
        | {"kind": 5.0, "unit": 1.5, "text": 3.9, "has-digit": 3.4, "caption": 1.8, "icon": 1.9},
    ),
    "parent": (0.3, _MARKUP | _PLACE | _TEXTS | {"classes": 3.0, "icon": 1.9}),
    "grandparent": (0.7, _MARKUP | _PLACE | _TEXTS),
    "great-grandparent": (1.1, _MARKUP | _PLACE),
    "ancestor": (0.9, _MARKUP),
    "previous": (1.5, _MARKUP | {"text": 0.5, "exists": 2.5}),
    "next": (2.0, _MARKUP | {"text": 0.5, "exists": 2.5}),
    "child": (1.5, _MARKUP | {"text": 0.5}),
}
_TELLING_ATTRIBUTES = frozenset({*NAMING_ATTRIBUTES, "id", "role", "rel", "itemtype", "type"})
_STYLE_CLASS = re.compile(r"[:\[/]|^.{1,2}$|^[a-z]{1,3}-\w{1,3}$|active|selected|odd|even|first|last")
_QUOTING = frozenset({*_TEXTS, "text", "heading", "row-header", "caption"})
_DEAR = 4.0
_NEGATION = 1.5
_MAX_TESTS = 5
_SAMPLE = 24
_MAX_LOSS = 0.08

_Item = TypeVar("_Item")


class FilterSearch:
    def __init__(self, site: Site) -> None:
        self.site = site
        self._tests: dict[Element, frozenset[Test]] = {}
        self._ancestral: dict[Element, frozenset[Test]] = {}

    def clause(
        self,
        wanted: Sequence[Element],
        unwanted: Sequence[Element],
        start: Clause = (),
        *,
        harmless: Collection[Element] = (),
        may_lose: bool = True,
    ) -> tuple[Clause, list[Element]]:
        """Tests that the wanted elements pass, and the unwanted ones that pass them too.

        Each test is chosen on a sample and then tried on all, so the time is linear in their number.
        A dear test must keep out several elements that are not `harmless`.
        """
        clause, left = list(start), list(unwanted)
        for test in start:
            left = self.passing(test, left)
        sample = spread(wanted, _SAMPLE)
        counts = Counter(test for it in sample for test in self.tests(it))
        refused = set(clause)
        while left and len(clause) < _MAX_TESTS and len(refused) < 4 * _MAX_TESTS:
            gains = self._gains(counts, len(sample), spread(left, _SAMPLE))
            if (best := max(gains.keys() - refused, key=lambda it: (gains[it], it), default=None)) is None:
                break
            refused.add(best)
            kept, rest = self.passing(best, wanted), self.passing(best, left)
            lost = len(wanted) - len(kept)
            if lost and not (
                may_lose and lost <= _MAX_LOSS * len(wanted) and 3 * lost < len(left) - len(rest)
            ):
                continue
            gained = sum(it not in harmless for it in left) - sum(it not in harmless for it in rest)
            if cost(best) < _DEAR or not may_lose or gained > _MAX_LOSS / 2 * len(wanted):
                clause.append(best)
                wanted, left = kept, rest
        return tuple(clause), left

    def _gains(self, counts: Counter[Test], wanted: int, unwanted: Sequence[Element]) -> dict[Test, float]:
        """What each test is worth for its cost. `counts` tells how many of the `wanted` pass it."""
        passed = Counter(test for it in unwanted for test in self.tests(it))
        kept = {test: passed[test] for test, count in counts.items() if count >= (1 - _MAX_LOSS) * wanted}
        for test, count in passed.items():
            if test not in counts and (test.property not in _PLACE or test.value in ("1", "2")):
                kept[test._replace(negated=True)] = len(unwanted) - count
        return {
            test: math.log((len(unwanted) + 2) / (count + 2))
            / (cost(test) + 2 * (0 < counts[test] < wanted)) ** 1.5
            for test, count in kept.items()
            if count < len(unwanted) and not self._quotes_value(test, counts[test])
        }

    def _quotes_value(self, test: Test, count: int) -> bool:
        if test.property == "icon" or test.value.startswith("title="):
            return count < 3
        return test.property in _QUOTING and count < 3 and not self.site.is_label(test.value)

    def label_test(self, label: str, wanted: Sequence[Element]) -> Clause:
        """The cheapest test on a field's own label that all its elements pass, if there is one."""
        tests = (
            [it for it in self.tests(wanted[0]) if it.value == label and it.property in _QUOTING]
            if label
            else []
        )
        tests.sort(key=lambda it: (cost(it), it))
        return tuple(islice((it for it in tests if len(self.passing(it, wanted)) == len(wanted)), 1))

    def shared_test(self, name: str, wanted: Sequence[Element]) -> Clause:
        """The narrowest test of one property that all of several elements pass, if there is one."""
        tests = [it for it in self.tests(wanted[0]) if it[:2] == ("self", name) and len(wanted) > 2]
        tests.sort(key=lambda it: -len(it.value))
        return tuple(islice((it for it in tests if len(self.passing(it, wanted)) == len(wanted)), 1))

    def passing(self, test: Test, elements: Sequence[Element]) -> list[Element]:
        page_of = self.site.page_of
        keeps = {page: bind(((test,),), page.view) or bool for page in self.site.pages}
        return [it for it in elements if keeps[page_of[it]](it)]

    def tests(self, element: Element) -> frozenset[Test]:
        """All that the element passes."""
        if (found := self._tests.get(element)) is None:
            near = (
                test
                for axis in _ASKED
                if axis != "ancestor"
                for node in islice(AXES[axis](element), 6)
                for test in self._asked(axis, node)
            )
            found = self._tests[element] = self._above(element.getparent()).union(near)
        return found

    def _above(self, element: Element | None) -> frozenset[Test]:
        line = []
        while element is not None and element not in self._ancestral:
            line.append(element)
            element = element.getparent()
        found = frozenset() if element is None else self._ancestral[element]
        for node in reversed(line):
            is_level = node.tag not in ("html", "body", "tbody")
            found = self._ancestral[node] = found.union(self._asked("ancestor", node) if is_level else ())
        return found

    def _asked(self, axis: str, node: Element) -> Iterator[Test]:
        page = self.site.page_of[node]
        is_in_table = axis == "self" and page.is_in_data_cell(node)
        for name in _ASKED[axis][1]:
            if (name in _TABLE and not is_in_table) or ((axis, name) == ("self", "text") and node.tag != "a"):
                continue
            if name in ("text", "starts", "kind", "unit", "has-digit") and self.site.text_count(node) > (
                1 if name == "text" else 30
            ):
                continue
            for value in PROPERTIES[name](node, page.view):
                if _is_steady(name, value):
                    yield Test(axis, name, value)


@lru_cache(maxsize=16384)
def _is_steady(name: str, value: str) -> bool:
    if name == "unit":
        return not DURATION.match(value)  # Hours may be days on the next page.
    if name == "attribute":
        key, _, text = value.partition("=")
        is_telling = key in _TELLING_ATTRIBUTES or key == "title" or key.startswith("data-")
        return is_telling and stem(text) == text and len(text) < 50
    return name not in ("after", "text", "heading", "caption") or any(map(str.isalpha, value))


@lru_cache(maxsize=16384)
def cost(test: Test) -> float:
    axis, costs = _ASKED[test.axis]
    total = axis + costs[test.property] + _NEGATION * test.negated
    if test.property == "class":
        total += 1.2 * bool(_STYLE_CLASS.search(test.value)) + (0.6 + 2 * test.negated) * (
            stem(test.value) != test.value
        )
    elif test.property == "class-stem":
        total += 1.5 * (sum(map(str.isalpha, test.value)) < 4)
    elif test.property == "attribute":
        total += 1.2 * (test.value.partition("=")[0] not in _TELLING_ATTRIBUTES)
    elif test.negated and test.property in _QUOTING:
        total += 3  # It may be one record's value.
    return total


def spread(items: Sequence[_Item], count: int) -> list[_Item]:
    """At most `count` of the items. The steps are uneven, so as to miss no part of a pattern."""
    if len(items) <= count:
        return list(items)
    return [items[n] for n in sorted({int(k * 0.6180339887 % 1 * len(items)) for k in range(count)})]
