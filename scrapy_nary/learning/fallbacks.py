"""A route's fallbacks: the same field, where its tag, its header, its place or the text around it differs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from scrapy_nary.learning.filter_tests import is_about_text, is_own, is_positional, is_style
from scrapy_nary.learning.regexps import LABEL_IN_CUT, with_any_ending
from scrapy_nary.learning.route_filter import ScoredRoute
from scrapy_nary.learning.route_guards import AFTER_LABEL, guarded
from scrapy_nary.learning.route_results import RouteResults
from scrapy_nary.page.features import STEMS, label_stem
from scrapy_nary.page.labels import words_before
from scrapy_nary.wrapper.fallbacks import Evidence, evidence_for
from scrapy_nary.wrapper.filters import ANY_TAG, OUTSIDE_TEASERS, PASS_ALL, Test
from scrapy_nary.wrapper.rules import Route, is_open_regexp

_WITHOUT_SIGNS = r"^[:： ]*+(.+?) ?[|·•/,;]?$"


def fallbacks_for(first: Route, results: RouteResults, column: str) -> tuple[Route, ...]:
    looser = (guarded(it, [], results, column) for it in (*_by_name_alone(first), *_by_stem(first)))
    return *(it for it in looser if _is_as_sure(it, first, results)), *_by_place(first, results)


def _is_as_sure(route: Route, first: Route, results: RouteResults) -> bool:
    """A name that a record's other values have too would fill a gap with one of them."""
    pairs = zip(results.of(route).values(), results.of(replace(route, nth=2)).values(), strict=True)
    is_style = any(one and two and two.value != one.value for one, two in pairs)
    return not is_style and results.agree_on_labels(route, first)


def by_shape(first: Route, others: Sequence[ScoredRoute]) -> list[ScoredRoute]:
    """For a route that counts or cuts: one that knows the value by its shape, among the same texts."""

    def is_by_shape(route: Route) -> bool:
        if (evidence := evidence_for(route, first)) is Evidence.TEXT:
            keeps_label = all(it in route.regexp for it in LABEL_IN_CUT.findall(first.regexp))
            return keeps_label and is_open_regexp(first.regexp) != is_open_regexp(route.regexp)
        tests = set(route.filter[0]) - set(first.filter[0])
        has_shape = any(map(is_about_text, tests)) and not any(map(is_positional, tests))
        return evidence is Evidence.SHAPE and has_shape and first.filter != PASS_ALL  # Else it finds less.

    return [it for it in others if not it.is_ambiguous and is_by_shape(it.route)][:1]


def unlinked(route: Route, results: RouteResults) -> list[Route]:
    """For "Source: <a>Name</a>" or "By <a>Name</a>", a route to what follows those words if it is no link."""
    links = [(hit.element, row.page) for row in results.seed_set.seeds if (hit := results.hit(route, row))]
    if not links or (route.tag, route.regexp, route.nth) != ("a", "", 1) or route.reading[0] == "@":
        return []
    link, page = links[0]
    words, before, parent = words_before(link, page.view), link.getprevious(), link.getparent()
    outside = {OUTSIDE_TEASERS} & {*route.filter[0]}
    others: list[Route] = []
    if before is words.holder:
        rest = Route(route.scope, before.tag, ((Test("self", "text", words.text), *outside),), "rest")
        others += rest, replace(rest, regexp=_WITHOUT_SIGNS)
    names = [Test("self", "class", it) for it in parent.get("class", "").split() if not is_style(it)][:1]
    if words.has_colon or names:
        mark = re.escape(words.text) + (" ?[:：] ?" if words.has_colon else " ")
        cut = rf"(?m)^{mark}([^\n]+)"
        others.append(Route(route.scope, parent.tag, ((*names, *outside),), regexp=cut))
    return [it for it in others if words.has_letters and results.agree_on_labels(it, route)][:1]


def _by_name_alone(first: Route) -> Iterator[Route]:
    """For a record that has the value in another tag, such as a lead story, or a name that is no link."""
    names = [it for it in first.filter[0] if not it.negated and it.axis == "self"]
    is_named = any(
        is_own(it, *AFTER_LABEL) or (it.property == "class" and first.scope.kind != "page") for it in names
    )
    if is_named and first.tag != ANY_TAG and first.nth == 1:
        yield replace(first, tag=ANY_TAG)


def _by_stem(first: Route) -> Iterator[Route]:
    """For a label whose number follows its value, as "Director" and "Directors"."""

    def stemmed(test: Test) -> Test:
        is_label = test.property in STEMS and not test.negated
        return Test(test.axis, STEMS[test.property], label_stem(test.value)) if is_label else test

    route = replace(
        first, filter=(tuple(map(stemmed, first.filter[0])),), regexp=with_any_ending(first.regexp)
    )
    if route != first and first.nth == 1 and not (first.regexp and first.reading[0] == "@"):
        yield route


def _by_place(first: Route, results: RouteResults) -> Iterator[Route]:
    """For a header worded anew: its old column, if the new words hold the old or the table is as before."""
    header = next((t for t in first.filter[0] if is_own(t, "header") and not t.negated), None)
    hits = ((row.page.view, results.hit(first, row)) for row in results.seed_set.seeds)
    slots = [slot for view, hit in hits if hit and (slot := view.slot(hit.element))]
    if header is None or len({slot.column for slot in slots}) != 1:
        return
    tests = [test for test in first.filter[0] if test != header]
    tests += [
        Test("self", "table-header", header.value, True),
        Test("self", "column", str(slots[0].column + 1)),
    ]
    clauses = [(*tests, Test("self", "header-part", header.value))]
    if len(widths := {len(slot.grid.headers) for slot in slots}) == 1:
        tests.append(Test("self", "table-width", str(widths.pop())))
        others = set.intersection(
            *({text for texts in slot.grid.headers for text in texts} for slot in slots)
        )
        clauses += [
            (*tests, Test("self", "table-header", text)) for text in sorted(others - {header.value})[:2]
        ]
    yield replace(first, filter=tuple(clauses))
