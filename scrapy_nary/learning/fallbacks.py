"""Choosing fallback routes: other ways to the same values, which fail for other reasons than the first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from scrapy_nary.learning.filter_tests import is_about_text, is_naming, is_own, is_positional
from scrapy_nary.learning.regexps import WORD_IN_CUT
from scrapy_nary.learning.route_filter import NAMING_TAGS, ScoredRoute
from scrapy_nary.learning.route_results import RouteResults
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.wrapper.fallbacks import evidence_for
from scrapy_nary.wrapper.filters import ANY_TAG, AXES, Test
from scrapy_nary.wrapper.rules import Route, is_open_regexp

_MAX_FALLBACKS = 3
_WIDE_KINDS = ("above", "below", "page")


def fallbacks_for(
    first: Route, good: Sequence[ScoredRoute], results: RouteResults, is_words: bool
) -> tuple[Route, ...]:
    """`good` are the other routes that reproduce the labels, cheapest first."""
    is_xml = all(page.view.document.is_xml for page in results.seed_set.bounds)
    routes = [
        scored.route for scored in good if not scored.is_ambiguous and _may_stand_in(scored.route, first)
    ]
    fallbacks: list[Route] = []
    for route in sorted(routes, key=lambda route: any(map(is_positional, route.filter[0]))):
        if len(fallbacks) == _MAX_FALLBACKS or any(
            _is_narrower(route, other) for other in (first, *fallbacks)
        ):
            continue
        # A route that may take a neighbour is only for one that is no better, and only as a last resort.
        is_fit = _is_safe(route, is_words, is_xml) or not (fallbacks or _is_safe(first, True, is_xml))
        if is_fit and results.never_disagree(first, route):
            fallbacks.append(route)
    ways = _by_class_alone, _by_place, _by_column, _by_like_label
    derived = (route for way in ways for route in way(first, results))
    return tuple(dict.fromkeys([*fallbacks, *derived]))


def _may_stand_in(route: Route, first: Route) -> bool:
    if first.scope.kind == "self" and not first.regexp and first.reading == "text":
        return False  # The seed is there, and it is empty.
    if route.tag == ANY_TAG or route.reading == "source-lines":
        return False
    if route.regexp and WORD_IN_CUT.search(first.regexp) and not WORD_IN_CUT.search(route.regexp):
        return False  # A word says which figure is meant, as in "2 beds, 1 bath".
    if (route.regexp and not first.regexp) or not evidence_for(route, first):
        return False
    if any(test.property.endswith("word") for test in route.filter[0]):
        return False  # "Weight" is a word of "Shipping weight" too.
    return route.scope.kind not in _WIDE_KINDS or first.scope.kind in _WIDE_KINDS


def _by_class_alone(first: Route, results: RouteResults) -> Iterator[Route]:
    """For a record that has the value in another tag, such as a lead story."""
    has_class = any(is_own(test, "class") and not test.negated for test in first.filter[0])
    if has_class and first.scope.kind != "page" and first.tag != ANY_TAG:
        untagged = replace(first, tag=ANY_TAG)
        # A class that a record's other elements have too is a style, and would fill a gap with one of them.
        seconds = results.results(replace(untagged, nth=2)).values() if first.nth == 1 else ()
        is_style = any(hit and hit.element.tag != first.tag for hit in seconds)
        if not is_style and results.agree_on_labels(untagged, first):
            yield untagged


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


def _by_column(first: Route, results: RouteResults) -> Iterator[Route]:
    """For a cell of another class, in a table with no headers: its old column, in a row of as many cells."""
    clause = first.filter[0]
    if first.tag != "td" or first.scope.kind == "page" or len(clause) != 1 or not is_own(clause[0], "class"):
        return
    hits = ((row.page.view, results.hit(first, row)) for row in results.seed_set.seeds)
    cells = [(view.slot(hit.element), len(hit.element.getparent())) for view, hit in hits if hit]
    places = {slot and not slot.grid.marked_header_rows and (slot.column + 1, count) for slot, count in cells}
    if len(places) == 1 and (place := places.pop()) and not clause[0].negated:
        tests = Test("self", "column", str(place[0])), Test("parent", "children", str(place[1]))
        yield replace(first, filter=((clause[0]._replace(negated=True), *tests),))


def _by_like_label(first: Route, results: RouteResults) -> Iterator[Route]:
    """For a label that is lengthened or shortened: its old place, in a box with as many fields as before."""
    label = next((t for t in first.filter[0] if is_own(t, "own-label", "caption") and not t.negated), None)
    if label is None or not results.seed_set.is_detail or first.nth != 1:
        return
    hits = [(row.page, hit) for row in results.seed_set.seeds if (hit := results.hit(first, row))]
    rest = [test for test in first.filter[0] if test != label]
    for field, box in ("parent", "grandparent"), ("self", "parent"):
        places = {
            tuple(
                Test(axis, name, value)
                for axis, name in ((field, "position"), (box, "children"))
                for node in AXES[axis](hit.element)
                for value in PROPERTIES[name](node, page.view)
            )
            for page, hit in hits
        }
        if len(hits) > 1 and len(places) == 1 and len(place := places.pop()) == 2 and int(place[1].value) > 2:
            yield replace(first, filter=((*place, *rest, Test("self", "wording", label.value)),))
            return


def _is_safe(route: Route, is_words: bool, is_xml: bool) -> bool:
    """Whether the route finds its value by what it is. Its kind can tell that, unless it is words."""
    tests = [test for clause in route.filter for test in clause]
    if route.nth > 1 or any(map(is_positional, tests)):
        return False
    if route.scope.kind == "self" or is_xml or route.scope.kind == "json" or route.tag in NAMING_TAGS:
        return True
    if any(is_naming(test) and test.axis == "self" and "heading" not in test.property for test in tests):
        return True
    if any(is_naming(test) and test.axis == "parent" for test in tests) and not is_words:
        return True
    return (
        not is_words and route.scope.kind != "page" and (bool(route.regexp) or any(map(is_about_text, tests)))
    )


def _is_narrower(route: Route, other: Route) -> bool:
    """Whether `route` finds nothing where `other` does not."""
    is_alike = (route.tag, route.reading, bool(route.regexp)) == (
        other.tag,
        other.reading,
        bool(other.regexp),
    )
    if route.regexp != other.regexp and is_alike:
        return is_open_regexp(route.regexp) == is_open_regexp(other.regexp)
    if other.scope.kind == "self":
        return route.tag == other.tag and route.reading == other.reading
    return is_alike and set(other.filter[0]) <= set(route.filter[0])
