"""What a route makes of all the seeds, labelled or not, and what that says about it."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import mean

from scrapy_nary.drift.likelihood import ValueKey, key_of
from scrapy_nary.learning.costs import Features
from scrapy_nary.learning.filter_tests import is_naming, is_own
from scrapy_nary.learning.route_filter import ScoredRoute
from scrapy_nary.learning.seed_set import SeedSet
from scrapy_nary.learning.training_set import LabelledRow
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import spans_rows
from scrapy_nary.page.kinds import before_ellipsis, kind_of
from scrapy_nary.page.signature import step
from scrapy_nary.page.vocabulary import BOLD_TAGS
from scrapy_nary.wrapper.routes import Hit, follow
from scrapy_nary.wrapper.rules import Route, Value
from scrapy_nary.wrapper.scopes import NEAREST_KINDS
from scrapy_nary.wrapper.votes import is_of_kind

_MAX_ODD = 0.1
_MAX_TEXT_AROUND = 150


class RouteResults:
    def __init__(self, seed_set: SeedSet) -> None:
        self.seed_set = seed_set
        sample = seed_set.training_set.sample
        self.kinds = {
            column: sorted({kind_of(row.filled[column].items[0]) for row in sample if column in row.filled})
            for column in seed_set.training_set.columns
        }
        labelled = set(seed_set.seeds.values())
        self._asked = {}
        for page, seeds in seed_set.bounds.items():
            records = [n for n, seed in enumerate(seeds) if seed not in seed_set.non_records]
            some = records[:: len(records) // seed_set.training_set.options.max_unlabelled + 1]
            self._asked[page] = sorted({*some, *(n for n, seed in enumerate(seeds) if seed in labelled)})
        asked = (seed_set.bounds[page][n] for page, numbers in self._asked.items() for n in numbers)
        self.unlabelled = [seed for seed in asked if seed not in labelled]
        # The other rows of a labelled page are as full as its labels. Another page may lack any field.
        self.beside_labels = [seed for seed in self.unlabelled if seed in seed_set.beside_labels]
        self._results: dict[Route, dict[Element, Hit | None]] = {}
        self._values: dict[Route, tuple[ValueKey, ...]] = {}

    def of(self, route: Route) -> dict[Element, Hit | None]:
        if (results := self._results.get(route)) is None:
            results = self._results[route] = {}
            for page, frame in self.seed_set.frames.items():
                asked = self._asked[page]
                results.update(zip((frame.seeds[n] for n in asked), follow(route, frame, asked), strict=True))
        return results

    def values(self, route: Route) -> tuple[ValueKey, ...]:
        if route not in self._values:
            self._values[route] = tuple(map(key_of, self.of(route).values()))
        return self._values[route]

    def hit(self, route: Route, row: LabelledRow) -> Hit | None:
        return self.of(route)[self.seed_set.seeds[row]]

    def value(self, route: Route, row: LabelledRow) -> Value | None:
        return hit.value if (hit := self.hit(route, row)) else None

    def is_right(self, route: Route, row: LabelledRow, column: str) -> bool:
        value, labelled = self.value(route, row), row.cells[column]
        return value is None if labelled is None else labelled.is_value(value)

    def wrong_values(self, route: Route, rows: Sequence[LabelledRow], column: str) -> list[LabelledRow]:
        """The rows for which it finds something else than the label, and not just nothing."""
        return [row for row in rows if self.hit(route, row) and not self.is_right(route, row, column)]

    def agree_on_labels(self, route: Route, other: Route) -> bool:
        return all(self.value(route, row) == self.value(other, row) for row in self.seed_set.seeds)

    def has_gaps(self, column: str) -> bool:
        return any(row.cells.get(column, row) is None for row in self.seed_set.seeds)

    def is_shared(self, route: Route) -> bool:
        elements = [hit.element for hit in self.of(route).values() if hit]
        return len(set(elements)) < len(elements)

    def spans_rows(self, route: Route) -> bool:
        """Whether it reads a cell that the page itself gives to several rows."""
        return any(hit and spans_rows(hit.element) for hit in self.of(route).values())

    def is_one_field(self, route: Route) -> bool:
        """Whether most records have its value, nearly always with the markup or kind of a labelled one."""
        hits = [hit for hit in self.of(route).values() if hit]
        known = [hit for row in self.seed_set.seeds if (hit := self.hit(route, row))]
        steps, kinds = {step(it.element) for it in known}, [kind_of(str(it.value)) for it in known]
        odd = sum(step(it.element) not in steps and not is_of_kind(it, kinds) for it in hits)
        is_close = route.scope.kind in ("self", "inside", "after")
        return (
            odd <= _MAX_ODD * len(hits)
            and route.scope.kind != "before"
            and (is_close or 2 * len(hits) > len(self.of(route)))
        )

    def weigh(self, scored: ScoredRoute, column: str, rows: Sequence[LabelledRow]) -> ScoredRoute:
        """Run the route for real, and add what that shows to its cost."""
        route = scored.route
        features: dict[str, float] = {
            "reading.marked_words": route.reading == "text" and route.tag in ("a", "i", "em", *BOLD_TAGS),
        }
        hits = [(row.page.index, hit) for row in rows if (hit := self.hit(route, row))]
        if route.regexp and hits:  # The more text around the value, the more ways for a cut to go wrong.
            extra = mean(len(index.read(hit.element, route.reading)) - len(hit.value) for index, hit in hits)
            features["regexp.text_around"] = min(extra / _MAX_TEXT_AROUND, 1)
        if self.beside_labels:
            features |= self._in_list(route, column)
        errors = sum(not self.is_right(route, row, column) for row in rows)
        return scored.plus(features)._replace(errors=errors)

    def _in_list(self, route: Route, column: str) -> Features:
        """In the other rows of a list, gaps, new kinds and texts that are cut short are suspect."""
        hits = [hit for seed in self.beside_labels if (hit := self.of(route)[seed])]
        gaps = 1 - len(hits) / len(self.beside_labels)
        strange = [hit for hit in hits if not is_of_kind(hit, self.kinds[column])]
        every_kind = [kind for kinds in self.kinds.values() for kind in kinds]
        slipped = [hit for hit in strange if may_take_neighbour(route) and is_of_kind(hit, every_kind)]
        return {
            "unlabelled.optional_gaps" if self.has_gaps(column) else "unlabelled.gaps": gaps,
            "unlabelled.new_kind": len(strange) / len(self.beside_labels),
            "unlabelled.other_kind": len(slipped) / len(self.beside_labels),
            "unlabelled.cut_short": any(before_ellipsis(str(hit.value)) for hit in hits)
            and not any(before_ellipsis(str(self.value(route, row))) for row in self.seed_set.seeds),
        }

    def weigh_ambiguity(self, scored: ScoredRoute) -> ScoredRoute:
        """A filter that lets two values by in an unlabelled row may be taking the wrong one."""
        route = scored.route
        if scored.is_ambiguous or route.nth != 1 or route.scope.kind in ("self", *NEAREST_KINDS):
            return scored
        # Seeds are compared on the labelled pages. Enough others will always have one such row.
        seeds = self.unlabelled if self.seed_set.is_final else self.beside_labels
        firsts, seconds = self.of(route), self.of(replace(route, nth=2))
        pairs = ((firsts[it], seconds[it]) for it in (*seeds, *self.seed_set.seeds.values()))
        share = mean(bool(one and two and one.value != two.value) for one, two in pairs)
        is_coarse = route.scope.kind in ("inside", "within", "after")  # The seed may serve several records.
        return scored.plus(
            {"filter.ambiguous_elsewhere": share > 0, "filter.ambiguous_share": share * is_coarse}
        )


def may_take_neighbour(route: Route) -> bool:
    """Whether a gap could move another value to where the route looks."""
    tests = route.filter[0]
    is_unnamed = route.scope.kind != "self" and not any(map(is_naming, tests))
    return (
        bool(route.regexp)
        or is_unnamed
        or any(is_own(test, "column") or "position" in test.property for test in tests)
    )
