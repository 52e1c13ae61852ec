"""Keeping a route from what later records may have in a value's place: a neighbour, an old price, a badge."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from scrapy_nary.drift.likelihood import key_of
from scrapy_nary.learning.filter_tests import is_naming, is_own, is_positional, is_style
from scrapy_nary.learning.route_filter import ScoredRoute
from scrapy_nary.learning.route_results import RouteResults
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.kinds import WORDS
from scrapy_nary.page.labels import words_before
from scrapy_nary.page.readings import WITHOUT_ANY
from scrapy_nary.page.signature import stem
from scrapy_nary.page.tree import stand_together
from scrapy_nary.page.vocabulary import HEADING_TAGS, has_currency
from scrapy_nary.wrapper.filters import ANY_TAG, Test
from scrapy_nary.wrapper.rules import Route
from scrapy_nary.wrapper.scopes import NEAREST_KINDS

_NO_PLACEHOLDER = Test("self", "placeholder", "", negated=True)
_NAMES = ("own-label", "caption", "icon", "starts", "unit", "unit-after")
AFTER_LABEL = ("own-label", "own-label-gist", "own-label-stem", "after", "after-stem")
_OPENING = ("starts", "starts-stem", "opening")
_MAX_CHANGED = 0.3  # A guard that changes more of the records tests their content.
_SHORT_WORD = 4
_SIDES = (1, 2, -1)  # The neighbours that a gap can move into the value's place.


def guarded(route: Route, refused: list[Test], results: RouteResults, column: str) -> Route:
    """The route with each guard that changes no labelled value."""
    is_xml = any(page.view.document.is_xml for page in results.seed_set.bounds)
    values = [row.filled[column].items[0] for row in results.seed_set.seeds if column in row.filled]
    is_price = all(map(has_currency, values))
    if is_price and route.tag not in CELL_TAGS:
        refused = [*refused, Test("self", "struck", "")]
    guards = [*(it._replace(negated=True) for it in refused), *_against_other_fields(route, results)]
    if results.kinds[column] == ["9"] and any(is_own(it, "position") for it in route.filter[0]):
        guards.append(Test("self", "has-digit", ""))  # "No reviews yet" stands for no number.
    for guard in [it for it in guards if it not in route.filter[0]] if _takes_first(route) else ():
        other = replace(route, filter=((*route.filter[0], guard),))
        pairs = list(zip(results.of(route).values(), results.of(other).values(), strict=True))
        changes = sum(key_of(before) != key_of(after) for before, after in pairs)
        if changes <= _MAX_CHANGED * len(pairs) and results.agree_on_labels(other, route):
            route = other
    if is_xml or route.scope.kind == "json":
        return route
    readings = _safer_readings(route, results.kinds[column], is_price) if is_price or not route.regexp else []
    marks = {mark for page in results.seed_set.bounds for mark in page.index.footnote_marks}
    if marks and route.reading == "text":
        readings.insert(0, WITHOUT_ANY + " ".join(sorted(marks)))
    safer = (replace(route, reading=it) for it in readings)
    return next((it for it in safer if results.agree_on_labels(it, route)), route)


def tests_of_others(route: Route, others: Iterable[Route], results: RouteResults) -> list[Test]:
    """What the labels of other columns show of this one: that a dash is no value, or which box is meant."""

    def is_in_same_box(other: Route) -> bool:
        pairs = ((results.hit(route, row), results.hit(other, row)) for row in results.seed_set.seeds)
        return all(stand_together(one.element, two.element) for one, two in pairs if one and two)

    found = set()
    for other in others:
        found |= {_NO_PLACEHOLDER}.intersection(other.filter[0])
        boxes = [it for it in other.filter[0] if it.axis == "ancestor" and is_naming(it)]
        if boxes and other.scope.kind == route.scope.kind == "page" and is_in_same_box(other):
            found.update(boxes)
    return sorted(found)


def with_tests(scored: ScoredRoute, tests: list[Test], results: RouteResults) -> Route:
    """Its route, with those of the tests that change no labelled value."""
    route = scored.route
    for test in tests if _takes_first(route) else ():
        is_safe = test != _NO_PLACEHOLDER or (route.reading == "text" and not scored.is_ambiguous)
        other = replace(route, filter=(tuple(dict.fromkeys((*route.filter[0], test))),))
        route = other if is_safe and results.agree_on_labels(other, route) else route
    return route


def _against_other_fields(route: Route, results: RouteResults) -> Iterator[Test]:
    """For a route that goes by a label, which the box of all fields or the field after a blank has too."""
    hits = [(row.page, hit.element) for row in results.seed_set.seeds if (hit := results.hit(route, row))]
    asked = {it.property for it in route.filter[0] if it.axis == "self" and not it.negated}
    parents = {parent.tag for _, element in hits for parent in islice(element.iterancestors(), 1)}
    if route.tag in parents and not asked.isdisjoint(_OPENING):
        yield Test("child", "tag", route.tag, negated=True)
    if not hits or asked.isdisjoint(AFTER_LABEL):
        return
    labels = (words_before(element, page.view).holder for page, element in hits)
    tags = {it.tag for label in labels for it in (label, *islice(label.iterancestors(), 2))}
    if route.tag in (ANY_TAG, *tags):
        yield Test("self", "next-label", "", negated=True)
    if route.tag == ANY_TAG:
        shared = frozenset.intersection(*(page.features.of(element) for page, element in hits))
        boxes = sorted(it for it in shared if it.axis == "parent" and it.property in ("class", "tag"))
        yield from [it for it in boxes if it.property == "tag" or _is_name(it)][:1]


def _safer_readings(route: Route, kinds: list[str], is_price: bool) -> list[str]:
    """Without struck figures and badges, and with words that are linked or in bold type."""
    if route.reading != "text":
        return ["rest", "phrase"] if route.reading == "tail" and kinds == [WORDS] else []
    if is_price or all(kind.count("9") > 1 for kind in kinds):
        return ["figure"]
    return ["title"] if route.tag in HEADING_TAGS else []


def _takes_first(route: Route) -> bool:
    return route.nth == 1 and len(route.filter) == 1 and route.scope.kind not in ("self", *NEAREST_KINDS)


def names_of_neighbours(scored: ScoredRoute, results: RouteResults) -> list[Test]:
    """If the route goes by order: for each side, the plainest name that only the neighbours have."""
    route, cost = scored.route, results.seed_set.training_set.cost
    counts = [test for test in route.filter[0] if is_positional(test)]
    if all(is_own(test, "row", "column") for test in counts) and "filter.ambiguous" not in scored.features:
        return []
    every = replace(route, nth=0, filter=(tuple(it for it in route.filter[0] if it not in counts),))
    own: set[Test] = set()
    sides = {side: Counter[Test]() for side in _SIDES}
    rows = [(row, hit) for row in results.seed_set.seeds if (hit := results.hit(route, row))]
    for row, hit in rows:
        own |= row.page.features.of(hit.element)
        run = dict(enumerate(found.items if (found := results.hit(every, row)) else ()))
        for at in (at for at, element in run.items() if element is hit.element):
            for side in (
                side for side in _SIDES if at + side in run and stand_together(hit.element, run[at + side])
            ):
                # Amid a text, a child is only a link or a marked word.
                has_text = bool((run[at + side].text or "").strip())
                names = filter(_is_name, row.page.features.of(run[at + side]))
                sides[side].update(it for it in names if not (has_text and it.axis == "child"))
    theirs = (
        [it for it, n in seen.items() if n > max(1, len(rows) / 2) and it not in own]
        for seen in sides.values()
    )
    return list(dict.fromkeys(min(sorted(some), key=cost) for some in theirs if some))


def _is_name(test: Test) -> bool:
    is_class = test.property == "class" and test.axis in ("self", "parent", "child")
    is_word = (
        is_own(test, "word") and test.value.istitle() and len(test.value) > _SHORT_WORD
    )  # The template's own, as in "Directed by".
    return (
        (is_class and not is_style(test.value) and stem(test.value) == test.value)
        or is_word
        or is_own(test, *_NAMES)
    )
