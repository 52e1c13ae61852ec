"""Comparing, on detail pages without labels, the routes that fit the labelled ones.

A gap alone says little there, as any field may be absent. It counts where another route shows the value.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

from scrapy_nary.learning.costs import Features, total
from scrapy_nary.learning.filter_tests import is_naming, is_own
from scrapy_nary.learning.route_filter import ScoredRoute
from scrapy_nary.learning.route_results import RouteResults, may_take_neighbour
from scrapy_nary.learning.training_set import TrainingPage
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.kinds import fits
from scrapy_nary.page.readings import LINK_ATTRIBUTES
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.filters import Test
from scrapy_nary.wrapper.routes import Hit
from scrapy_nary.wrapper.rules import Route

_MAX_ROUTES = 24
_MAX_NEIGHBOURS = 30
_REPLACED = ("unlabelled.gap", "unlabelled.new_kind", "unlabelled.other_kind")
_SHAPES = ("kind", "first-character", "form", "has-digit")
_MAX_WORDINGS = 3
_WORDINGS = ("own-label", "own-label-gist", "caption", "caption-gist", "row-header", "row-header-gist")
_VALUE_TEXTS = ("text", "gist", "heading", "heading-word")


def compare(results: RouteResults, column: str, ranked: Sequence[ScoredRoute]) -> list[ScoredRoute]:
    """The routes without label errors, weighed anew by what the others find."""
    comparison = _Comparison(results, column, ranked)
    return [it.plus(comparison.features(it.route)) for it in comparison.scored]


def reworded(results: RouteResults, column: str, ranked: Sequence[ScoredRoute]) -> list[Route]:
    """The best route again, for each other wording of its label that the unlabelled pages show."""
    return _Comparison(results, column, ranked).reworded(ranked[0].route)


def _labelled_part(scored: ScoredRoute) -> ScoredRoute:
    features = {name: n for name, n in scored.features.items() if not name.startswith(_REPLACED)}
    return scored._replace(features=features, cost=total(features))


class _Comparison:
    def __init__(self, results: RouteResults, column: str, ranked: Sequence[ScoredRoute]) -> None:
        self.results, self.column = results, column
        exact = (_labelled_part(it) for it in ranked if not it.errors)
        self.scored = sorted(exact, key=lambda it: it.cost)[:_MAX_ROUTES]
        self.routes = [it.route for it in self.scored]
        # These say what they take, so they cannot slip to a neighbour.
        self.sure = {it.route for it in self.scored if not it.is_ambiguous and _goes_by_name(it.route)}
        self.labelled = [page for page in results.seed_set.bounds if page.is_labelled]
        self.unlabelled = [page for page in results.seed_set.bounds if not page.is_labelled]
        self._other_names = cache(self._find_other_names)

    def hit(self, route: Route, page: TrainingPage) -> Hit | None:
        return self.results.results(route)[page.view.document.root]

    def _hits(self, page: TrainingPage) -> list[Hit]:
        return [hit for route in self.routes if (hit := self.hit(route, page))]

    def features(self, route: Route) -> Features:
        counts = dict.fromkeys(("missed", "other_field", "outvoted", "unseen", "new_kind"), 0)
        is_shown = any(_is_visible(hit, page) for page in self.labelled for hit in self._hits(page))
        for page in self.unlabelled:
            others = self._hits(page)
            if (hit := self.hit(route, page)) is None:
                counts["missed"] += any(self._is_credible(other, page, route) for other in others)
                # A test of the value's shape only hides a new kind, which may be the field all the same.
                counts["new_kind"] += any(is_own(test, *_SHAPES) for test in route.filter[0]) and any(
                    not self._fits(it) and not self._is_other_field(it, page, self.labelled, it.route)
                    for it in others
                    if _is_visible(it, page)
                )
                continue
            same = [other for other in others if _key(other) == _key(hit)]
            if len(same) < len(self.routes):
                counts["other_field"] += self._is_other_field(hit, page, self.labelled, route)
                counts["outvoted"] += not _is_seconded(hit, others, page) and any(
                    _is_seconded(other, others, page) for other in others
                )
                counts["unseen"] += is_shown and not any(_is_visible(other, page) for other in same)
                counts["new_kind"] += route not in self.sure and not self._fits(hit)
        features: dict[str, float] = {}
        for name, count in counts.items():
            features[f"unlabelled.{name}"] = count > 0
            features[f"unlabelled.{name}_share"] = count / len(self.unlabelled)
        features["unlabelled.constant"] = self._values(route) == 1 and max(map(self._values, self.routes)) > 2
        return features

    def reworded(self, route: Route) -> list[Route]:
        label = next(
            (test for test in route.filter[0] if is_own(test, *_WORDINGS) and not test.negated), None
        )
        gaps = [page for page in self.unlabelled if not self.hit(route, page)]
        # Only a field that most pages have shows which other labels stand beside it.
        if label is None or len(route.filter) > 1 or 2 * len(gaps) >= len(self.unlabelled):
            return []
        found: dict[Route, None] = {}
        for page in gaps:
            credible = {it.element for it in self._hits(page) if self._is_credible(it, page, route)}
            for element in credible if len(credible) == 1 else ():
                for text in PROPERTIES[label.property](element, page.view):
                    tests = (test._replace(value=text) if test == label else test for test in route.filter[0])
                    found[replace(route, filter=(tuple(tests),))] = None
        return [other for other in found if self._stands_in(other, route)][:_MAX_WORDINGS]

    def _stands_in(self, other: Route, route: Route) -> bool:
        """Whether it finds values, but never on a page where `route` does or the labels have none."""
        pages = [page for page in self.results.seed_set.bounds if self.hit(other, page)]
        return bool(pages) and not any(page.is_labelled or self.hit(route, page) for page in pages)

    def _values(self, route: Route) -> int:
        """How many different values the pages give. A text that never changes is the template's."""
        return len({_key(hit) for hit in self.results.results(route).values() if hit})

    def _fits(self, hit: Hit) -> bool:
        return not isinstance(hit.value, str) or fits(hit.value, self.results.kinds[self.column])

    def _known(self, route: Route, pages: Iterable[TrainingPage]) -> list[tuple[TrainingPage, Element]]:
        return [(page, hit.element) for page in pages if (hit := self.hit(route, page))]

    def _is_credible(self, hit: Hit, page: TrainingPage, lacking: Route) -> bool:
        """Whether a reader sees this value where the labelled ones stand, and under no other field's name."""
        if not _is_visible(hit, page) or not (self._fits(hit) or hit.route in self.sure):
            return False
        if hit.route.regexp and "\n" in page.index.read(hit.element, hit.route.reading):
            return False  # A part of a large text has no name to be known by.
        path = page.index.signature(hit.element).path
        known = self._known(hit.route, self.labelled)
        if hit.route not in self.sure and all(it.index.signature(e).path != path for it, e in known):
            return False
        # Where `lacking` finds the value, all that stands beside it is something else.
        pages = [*self.labelled, *(it for it in self.unlabelled if self.hit(lacking, it))]
        return not self._is_other_field(hit, page, pages, lacking)

    def _is_other_field(
        self, hit: Hit, page: TrainingPage, pages: Sequence[TrainingPage], right: Route
    ) -> bool:
        """Whether the element has a label or a class that, on `pages`, only others than the value have."""
        known = self._known(hit.route, self.labelled)
        usual = {name for it, element in known for name in _names(it, element)}
        if not (new := _names(page, hit.element) - usual):
            return False
        path = page.index.signature(hit.element).path
        for other in pages:
            value = self.hit(hit.route if other.is_labelled else right, other)
            if not new.isdisjoint(self._other_names(other, path, value.element if value else None)):
                return True
        return False

    def _find_other_names(
        self, page: TrainingPage, path: tuple[str, ...], value: Element | None
    ) -> set[Test]:
        index = page.index
        alike = [it for tree in ("page", "json") for it in page.view.tree(tree).iter(path[-1])]
        if value is not None:
            alike = [it for it in alike if not index.holds(it, value) and not index.holds(value, it)]
            alike.sort(key=lambda it: abs(index.number[it] - index.number[value]))
        near = islice((it for it in alike if index.signature(it).path == path), _MAX_NEIGHBOURS)
        return {name for it in near for name in _names(page, it)}


def _goes_by_name(route: Route) -> bool:
    tests = [test for clause in route.filter for test in clause if not test.negated]
    return not may_take_neighbour(route) and all(is_naming(it) or is_own(it, "unit") for it in tests)


def _names(page: TrainingPage, element: Element) -> set[Test]:
    return {
        test
        for test in page.features.of(element)
        if test.axis in ("self", "parent", "child")
        and test.property not in _VALUE_TEXTS
        and not test.property.endswith("word")
        and (is_naming(test) or test.property in ("after", "unit"))
    }


def _key(hit: Hit) -> str:
    return squeeze(str(hit.value))


def _is_visible(hit: Hit, page: TrainingPage) -> bool:
    reading = hit.route.reading
    is_shown = reading[0] != "@" or reading[1:] in LINK_ATTRIBUTES
    return (
        is_shown and page.index.tree_of(hit.element) == "page" and hit.element.tag not in ("title", "script")
    )


def _is_seconded(hit: Hit, others: Sequence[Hit], page: TrainingPage) -> bool:
    """Whether the page writes this value in two places, of which a reader sees one at least."""
    same = [other for other in others if _key(other) == _key(hit)]
    return any(
        page.index.common_ancestor(one.element, other.element) not in (one.element, other.element)
        for one in same
        if _is_visible(one, page)
        for other in same
    )
