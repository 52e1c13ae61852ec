"""What a route makes of all the seeds, labelled or not, and what that says about it."""

from collections.abc import Sequence
from dataclasses import replace

from scrapy_nary.learning.costs import Features, average
from scrapy_nary.learning.filter_tests import is_naming, is_own
from scrapy_nary.learning.route_candidates import detail_page_features
from scrapy_nary.learning.route_filter import ScoredRoute
from scrapy_nary.learning.seed_set import SeedSet
from scrapy_nary.learning.training_set import LabelledRow
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.kinds import WORDS, before_ellipsis, fits, kind_of
from scrapy_nary.page.labels import HEADING_TAGS
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.filters import Test
from scrapy_nary.wrapper.routes import Hit, follow
from scrapy_nary.wrapper.rules import Route, Value
from scrapy_nary.wrapper.scopes import NEAREST_KINDS

_MAX_UNLABELLED = 120


class RouteResults:
    def __init__(self, seed_set: SeedSet) -> None:
        self.seed_set = seed_set
        sample = seed_set.training_set.sample
        self.kinds = {
            column: {kind_of(row.filled[column].items[0]) for row in sample if column in row.filled}
            for column in seed_set.training_set.columns
        }
        self._labelled = set(seed_set.seeds.values())
        self._asked = {}
        for page, seeds in seed_set.bounds.items():
            step = len(seeds) // _MAX_UNLABELLED + 1
            self._asked[page] = [n for n, seed in enumerate(seeds) if seed in self._labelled or not n % step]
        self._results: dict[Route, dict[Element, Hit | None]] = {}

    def results(self, route: Route) -> dict[Element, Hit | None]:
        if (results := self._results.get(route)) is None:
            results = self._results[route] = {}
            for page, frame in self.seed_set.frames.items():
                asked = self._asked[page]
                results.update(zip((frame.seeds[n] for n in asked), follow(route, frame, asked), strict=True))
        return results

    def hit(self, route: Route, row: LabelledRow) -> Hit | None:
        return self.results(route)[self.seed_set.seeds[row]]

    def value(self, route: Route, row: LabelledRow) -> Value | None:
        return hit.value if (hit := self.hit(route, row)) else None

    def is_right(self, route: Route, row: LabelledRow, column: str) -> bool:
        value, labelled = self.value(route, row), row.cells[column]
        return value is None if labelled is None else labelled.is_value(value)

    def agree_on_labels(self, route: Route, other: Route) -> bool:
        return all(self.value(route, row) == self.value(other, row) for row in self.seed_set.seeds)

    def agree(self, route: Route, other: Route) -> bool:
        theirs = self.results(other)
        return all(
            (hit and hit.value) == ((its := theirs[seed]) and its.value)
            for seed, hit in self.results(route).items()
        )

    def never_disagree(self, route: Route, other: Route) -> bool:
        """Whether the two give the same wherever both give a value."""
        theirs = self.results(other)
        return all(
            hit.value == its.value
            for seed, hit in self.results(route).items()
            if hit and (its := theirs[seed])
        )

    def only_repeats(self, route: Route, other: Route) -> bool:
        """Whether the route gives no value but the other's."""
        theirs = self.results(other)
        hits = ((hit, theirs[seed]) for seed, hit in self.results(route).items() if hit)
        return all(its and its.value == hit.value for hit, its in hits)

    def is_shared(self, route: Route) -> bool:
        elements = [hit.element for hit in self.results(route).values() if hit]
        return len(set(elements)) < len(elements)

    def is_likelier(self, own: Route, shared: Route, rows: Sequence[LabelledRow]) -> bool:
        """Labels may agree by chance, so a route that gives each row a value of its own can be the better."""
        if self.is_shared(own) or self._strays(own) > self._strays(shared):
            return False
        values = {(row.page, str(self.value(shared, row))) for row in rows}
        if own.regexp and not shared.regexp and len(values) > len({row.page for row in rows}):
            return False  # It follows the labels from group to group, so the cut is only a mention of it.
        hits = list(self.results(own).values())
        boxed = {
            hit.element for hit in self.results(shared).values() if hit and shared.scope.kind == "within"
        }
        if own.scope.kind == "before" and all(hit.element in boxed for hit in hits if hit):
            return False  # The value opens a box of records, so it is not the first one's alone.
        elements = [hit.element for row in rows if (hit := self.hit(shared, row))]
        has_copies = len(set(elements)) < len(elements)
        is_close = own.scope.kind in ("self", "inside", "after") and shared.scope.kind in ("page", "within")
        return has_copies or is_close or hits.count(None) < 0.35 * len(hits)

    def _strays(self, route: Route) -> bool:
        """Whether many of its values have both markup and a kind that no labelled one has."""
        hits = {seed: hit for seed, hit in self.results(route).items() if hit}
        known = [hit for seed, hit in hits.items() if seed in self._labelled]
        steps, kinds = {step(it.element) for it in known}, {kind_of(str(it.value)) for it in known}
        odd = sum(step(it.element) not in steps and not fits(str(it.value), kinds) for it in hits.values())
        return 10 * odd > len(hits)

    def is_group_heading(self, route: Route, own: Route, rows: Sequence[LabelledRow]) -> bool:
        """Whether it reads the heading of every row's group, which a row's `own` tag only mostly repeats."""
        hits, tags = self.results(route), self.results(own)
        if route.scope.kind != "above" or self.is_shared(own) or not self.is_shared(route):
            return False
        is_heading = all(hit and hit.element.tag in HEADING_TAGS for hit in hits.values())
        differs = any(hit and hit.value != ((tag := tags[seed]) and tag.value) for seed, hit in hits.items())
        return is_heading and differs and len({str(self.value(route, row)) for row in rows}) > 1

    def weigh(self, scored: ScoredRoute, column: str, rows: Sequence[LabelledRow]) -> ScoredRoute:
        """Run the route for real, and add what that shows to its cost."""
        route = scored.route
        errors = sum(not self.is_right(route, row, column) for row in rows)
        features = self._unlabelled_features(route, column, any(row.cells[column] is None for row in rows))
        is_cut = {seed: _is_cut_short(hit) for seed, hit in self.results(route).items()}
        features["unlabelled.cut_short"] = any(is_cut.values()) and not any(map(is_cut.get, self._labelled))
        if route.regexp:  # The more text around the value, the more ways for a cut to go wrong.
            hits = ((row.page.index, hit) for row in rows[:10] if (hit := self.hit(route, row)))
            extra = [len(index.read(hit.element, route.reading)) - len(str(hit.value)) for index, hit in hits]
            features["regexp.text_around"] = min(max(sum(extra) / max(len(extra), 1) - 20, 0), 150) / 60
            is_optional = any(name.startswith("regexp.optional") for name in scored.features)
            features["regexp.optional_past_value"] = is_optional and self._skips_value(route, column, rows)
        elif route.reading == "own" and WORDS in self.kinds[column]:
            features["reading.own_for_whole"] = self.agree_on_labels(route, replace(route, reading="text"))
        elif route.reading == "text":
            hits = ((row.page.index, hit) for row in rows[:10] if (hit := self.hit(route, row)))
            features["reading.box_size"] = max(
                (_box_size(index, hit.element) for index, hit in hits), default=0
            )
        return scored.plus(features, self._place_features(scored, column, rows))._replace(errors=errors)

    def _skips_value(self, route: Route, column: str, rows: Sequence[LabelledRow]) -> bool:
        """Whether the text starts with another column's value, so that one without the mark is just that."""
        hits = ((row, hit) for row in rows[:10] if (hit := self.hit(route, row)))
        return all(
            squeeze(row.page.index.read(hit.element, route.reading)).startswith(
                tuple(it.keys[0] for name, it in row.filled.items() if name != column)
            )
            for row, hit in hits
        )

    def _place_features(self, scored: ScoredRoute, column: str, rows: Sequence[LabelledRow]) -> Features:
        """A candidate has the features of the value's best copy, but its filter may pick a worse one."""
        if "scope.detail_page" not in scored.features or scored.route.reading != "text":
            return {}
        hits = ((row, hit) for row in rows if (hit := self.hit(scored.route, row)))
        found = average([detail_page_features(row, column, hit.element) for row, hit in hits])
        return {name: max(value - scored.features.get(name, 0), 0) for name, value in found.items()}

    def _unlabelled_features(self, route: Route, column: str, is_optional: bool) -> dict[str, float]:
        """On unlabelled rows a gap or a new kind is a little suspect, and another column's kind very."""
        values = [
            hit and hit.value for seed, hit in self.results(route).items() if seed not in self._labelled
        ]
        features: dict[str, float] = {}
        if nulls := values.count(None):
            surprise = 0.3 if is_optional else 1
            features |= {"unlabelled.gaps": surprise, "unlabelled.gap_share": surprise * nulls / len(values)}
        if strange := [v for v in values if isinstance(v, str) and not fits(v, self.kinds[column])]:
            has_label = any(test.property == "own-label" for test in route.filter[0])
            features |= {"unlabelled.new_kind": 1, "unlabelled.new_kind_share": len(strange) / len(values)}
            features["unlabelled.new_kind_by_regexp"] = bool(route.regexp) and not has_label
        if strange and may_take_neighbour(route, cells=False):
            others = {kind for name, kinds in self.kinds.items() if name != column for kind in kinds}
            share = sum(fits(value, others) for value in strange) / len(values)
            features |= {"unlabelled.other_kind": share > 0, "unlabelled.other_kind_share": share}
        return features

    def weigh_ambiguity(self, scored: ScoredRoute) -> ScoredRoute:
        """A filter that lets two values by in an unlabelled row may be taking the wrong one."""
        route = scored.route
        if scored.is_ambiguous or route.nth != 1 or route.scope.kind in ("self", *NEAREST_KINDS):
            return scored
        firsts, seconds = self.results(route), self.results(replace(route, nth=2))
        count = sum(
            bool(hit and (first := firsts[seed]) and hit.value != first.value)
            for seed, hit in seconds.items()
        )
        return scored.plus(
            {"unlabelled.ambiguous": count > 0, "unlabelled.ambiguous_share": count / len(firsts)}
        )


def _is_cut_short(hit: Hit | None) -> bool:
    return hit is not None and bool(before_ellipsis(str(hit.value)))


def _box_size(index: PageIndex, element: Element) -> float:
    """From 0 to 1: how much markup there is around one text. On another page it may hold more."""
    start, end = index.spans[element]
    if end - start != 1 or element.tag in CELL_TAGS:
        return 0
    return min(max(index.size(element) - 3, 0), 6) / 6


def may_take_neighbour(route: Route, *, cells: bool = True) -> bool:
    """Whether a gap could make the route take a neighbour's value. `cells` counts a cell left out as one."""
    steady = (is_naming(test) or (test.property == "column" and not cells) for test in route.filter[0])
    return bool(route.regexp) or not any(steady) or any(map(_picks_among_alike, route.filter[0]))


def _picks_among_alike(test: Test) -> bool:
    """A name that needs such a test beside it is one that the value's neighbours have too."""
    is_place = test.property.startswith("position") and test.axis in ("self", "parent")
    return is_place or is_own(test, "first-character", "has-digit")
