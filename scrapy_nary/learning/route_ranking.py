"""Choosing the routes of one column."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from scrapy_nary.learning.costs import Features, merge, total
from scrapy_nary.learning.fallbacks import fallbacks_for
from scrapy_nary.learning.filter_tests import is_about_text, is_naming, is_positional
from scrapy_nary.learning.rivals import rivals_for
from scrapy_nary.learning.route_candidates import route_candidates
from scrapy_nary.learning.route_comparison import compare, reworded
from scrapy_nary.learning.route_filter import ScoredRoute
from scrapy_nary.learning.route_gaps import marked_missing, names_difference
from scrapy_nary.learning.route_guards import for_numbers, guarded, steadiest_first
from scrapy_nary.learning.route_learner import RouteLearner
from scrapy_nary.learning.route_marks import without_marks
from scrapy_nary.learning.route_results import RouteResults, may_take_neighbour
from scrapy_nary.learning.route_variants import as_paragraphs, at_any_level, unlinked
from scrapy_nary.learning.seed_set import SeedSet
from scrapy_nary.learning.training_set import LabelledRow
from scrapy_nary.page.kinds import WORDS, kind_of
from scrapy_nary.page.readings import plain_reading
from scrapy_nary.wrapper.filters import ANY_TAG, OUTSIDE_TEASERS, PASS_ALL
from scrapy_nary.wrapper.rules import Route, Stage

_LATE_MARGIN = 1.0  # In place of the route margin, once enough candidates have been tried.
_BESIDE = ("tail", "rest", "lead")  # Readings of what is next to the element.
_MIN_FILTER_COST = 0.5  # A candidate with less than this to spend on its filter is not tried.


@dataclass(frozen=True)
class LearntStage:
    """`ranked` are the routes that the search found, best first. `rivals` are nearly as good as the first."""

    stage: Stage
    features: Features
    errors: int = 0
    ranked: tuple[ScoredRoute, ...] = ()
    rivals: tuple[Route, ...] = ()
    steps: int = 0

    @property
    def cost(self) -> float:
        return total(self.features)

    @property
    def is_ambiguous(self) -> bool:
        return bool(self.ranked) and self.ranked[0].is_ambiguous

    def is_exact_within(self, limit: float) -> bool:
        return not self.errors and self.cost < limit

    def without_unlabelled(self) -> "LearntStage":
        """Without the cost of the gaps and kinds that the unlabelled seeds gave."""
        return replace(self, features=_on_labels(self.features))

    @property
    def is_swayed(self) -> bool:
        """Whether the labelled rows alone would choose another route."""
        costs = [total(_on_labels(it.features)) for it in self.ranked if not it.errors]
        return bool(costs) and min(costs) < costs[0] - _MIN_FILTER_COST


def _on_labels(features: Features) -> Features:
    dropped = ("unlabelled.gap", "unlabelled.new_kind", "unlabelled.other_kind", "unlabelled.cut_short")
    return {name: n for name, n in features.items() if not name.startswith(dropped)}


class StageLearner:
    def __init__(self, seed_set: SeedSet) -> None:
        self.seed_set, self.options = seed_set, seed_set.training_set.options
        self.learner = RouteLearner(seed_set)
        self.results = RouteResults(seed_set)
        self._compares = seed_set.is_detail and not all(page.is_labelled for page in seed_set.bounds)

    def learn(self, column: str) -> LearntStage:
        self.learner.steps = 0
        return replace(self._learn(column), steps=self.learner.steps)

    def _learn(self, column: str) -> LearntStage:
        results = self.results
        rows = [row for row in self.seed_set.seeds if column in row.cells]
        if not (ranked := self._rank(column, rows, self.options.max_route_cost)):
            return LearntStage(Stage(()), {"stage.no_route": 1})
        rows, ranked = self._without_unlearnable(column, labelled := rows, ranked)
        ranked = steadiest_first(ranked, results)
        best = ranked[0]
        chosen = self._by_page(column, rows, best) or self._cover(column, rows, best)
        first, *others = routes = [scored.route for scored in chosen]
        features = self._features(chosen, len(rows))
        errors = sum(not self._is_right(routes, row, column) for row in labelled)
        others += unlinked(first, results) + at_any_level(first, results)
        if self._compares and first == best.route:
            others += reworded(results, column, ranked)
        if first.reading == "tail" and not first.regexp and results.kinds[column] == {WORDS}:
            phrase = replace(first, reading="phrase")  # Later pages may have some of the words in bold type.
            first = phrase if results.agree_on_labels(phrase, first) else first
        values = (results.value(first, row) for row in self.seed_set.seeds)
        kinds = results.kinds[column] | {kind_of(value) for value in values if isinstance(value, str)}
        foreign = set().union(*results.kinds.values()) - kinds if may_take_neighbour(first) else set()
        good = [
            scored
            for scored in ranked[1:]
            if not scored.errors and scored.cost < best.cost + self.options.route_margin
        ]
        # Where labels show gaps, a gap is no cause for doubt, unless the route could slip into it.
        has_gaps = any(row.cells[column] is None for row in rows)
        is_settled = (
            has_gaps and first.scope.kind != "page" and not may_take_neighbour(replace(first, regexp=""))
        )
        fallbacks = () if is_settled else fallbacks_for(first, good, results, WORDS in kinds)
        shared = results.is_shared(first) or first.scope.kind in ("above", "below")
        first = for_numbers(guarded(first, chosen[0], results), chosen[0], results, column)
        every = (*as_paragraphs(first, results), first, *others)
        stage = Stage(every, fallbacks, tuple(sorted(kinds)), tuple(sorted(foreign)), shared)
        stage = replace(without_marks(stage, results, column), rivals=rivals_for(routes, ranked, results))
        rivals = tuple(
            scored.route for scored in good if scored.cost < best.cost + self.options.report_margin
        )
        return LearntStage(stage, features, errors, tuple(ranked), rivals)

    def _features(self, chosen: Sequence[ScoredRoute], rows: int) -> Features:
        share = "stage.extra_page_share" if self.seed_set.is_detail else "stage.extra_share"
        extra = {
            "stage.extra_route": len(chosen) - 1,
            share: (len(chosen) > 1) * max(scored.errors for scored in chosen) / rows,
        }
        return merge(*(scored.features for scored in chosen), extra)

    def _without_unlearnable(
        self, column: str, rows: list[LabelledRow], ranked: list[ScoredRoute]
    ) -> tuple[list[LabelledRow], list[ScoredRoute]]:
        """Give up the rows whose value is marked missing for no reason that the page shows."""
        filled, best = [row for row in rows if column in row.filled], ranked[0]
        route = best.route
        is_direct = route.scope.kind in ("self", "inside", "page") and route.reading not in _BESIDE
        is_simple = is_direct and not route.regexp and _is_named(route, "self")
        if len(filled) == len(rows) or (is_simple and not best.errors):
            return rows, ranked
        usual = self._rank(column, filled, best.cost + _MIN_FILTER_COST)
        if not usual or not (marked := marked_missing(self.results, column, rows, usual[0])):
            return rows, ranked
        exact = (it for it in ranked if not it.errors)
        if reasoned := [it for it in exact if names_difference(it.route, usual[0].route, len(marked))]:
            return rows, reasoned
        rest = [row for row in rows if row not in marked]
        return rest, usual if rest == filled else self._rank(
            column, rest, self.options.max_route_cost
        ) or ranked

    def _by_page(self, column: str, rows: Sequence[LabelledRow], best: ScoredRoute) -> list[ScoredRoute]:
        """Pages may name a value in two ways, as a sale price and a usual one. Two routes that go by those
        names are likelier than one that fits both pages by counting."""
        if not self.seed_set.is_detail or best.errors or _is_plain(best.route):
            return []
        filled = [row for row in rows if column in row.filled]
        limit = best.cost - total({"stage.extra_route": 1}) - _MIN_FILTER_COST
        for row in filled[:2]:
            named = (
                it for it in self._rank(column, [row], limit / 2) if _is_named(it.route, "self", "parent")
            )
            for usual in islice(named, 1):
                errors = sum(not self.results.is_right(usual.route, it, column) for it in rows)
                chosen = self._cover(column, rows, usual._replace(errors=errors))
                routes = [scored.route for scored in chosen]
                if (
                    total(self._features(chosen, len(rows))) < best.cost
                    and all(_is_named(route, "self", "parent") for route in routes)
                    and all(self._is_right(routes, it, column) for it in rows)
                ):
                    return chosen
        return []

    def _is_right(self, routes: Sequence[Route], row: LabelledRow, column: str) -> bool:
        route = next((route for route in routes if self.results.hit(route, row)), routes[0])
        return self.results.is_right(route, row, column)

    def _cover(self, column: str, rows: Sequence[LabelledRow], best: ScoredRoute) -> list[ScoredRoute]:
        """Where one route cannot serve every row, add others."""
        exception = self._exception(column, rows, best.route)
        chosen = [exception, best] if exception else [best]
        while len(chosen) < self.options.max_routes:
            rows = [row for row in rows if not any(self.results.hit(it.route, row) for it in chosen)]
            if not (more := self._rank(column, rows, self.options.max_extra_route_cost)):
                break
            chosen.append(more[0])
        return chosen

    def _exception(self, column: str, rows: Sequence[LabelledRow], usual: Route) -> ScoredRoute | None:
        """A plain route to go first for the rows that the usual one gets wrong, as with a sale price."""

        def wrong_by(route: Route) -> list[LabelledRow]:
            answered = (row for row in rows if self.results.hit(route, row))
            return [row for row in answered if not self.results.is_right(route, row, column)]

        ranked = self._rank(column, wrong_by(usual), self.options.max_extra_route_cost)
        return next(
            (s for s in ranked if not s.errors and _is_plain(s.route) and not wrong_by(s.route)), None
        )

    def _rank(self, column: str, rows: Sequence[LabelledRow], limit: float) -> list[ScoredRoute]:
        """Routes for these rows, best first."""
        if not (filled := [row for row in rows if column in row.filled]):
            return []
        results, found = self.results, list[ScoredRoute]()
        tried = 0
        for candidate in route_candidates(self.seed_set, column, filled):
            margin = (
                self.options.route_margin if tried < self.options.enough_route_candidates else _LATE_MARGIN
            )
            best = found[0] if found else None
            if self.learner.steps > self.seed_set.training_set.stage_steps and (best is None or best.errors):
                break
            fewest_errors = round((1 - candidate.support) * len(filled))
            bound = min(limit, self._bound(best, fewest_errors, len(filled), margin))
            most = self.options.max_route_candidates
            if best and 0 < fewest_errors < best.errors:  # One row with a wrong seed hides the right route.
                most += self.options.enough_route_candidates
            if candidate.cost + _MIN_FILTER_COST > bound or tried >= most:
                continue
            tried += 1
            exact = candidate.cost > self._bound(best, 1, len(filled), margin)
            for scored in self.learner.routes(candidate, column, rows, bound, exact):
                if scored.cost < min(limit, self._bound(best, scored.errors, len(filled), margin)):
                    found.append(results.weigh(scored, column, rows))
            found = self._sorted(found, len(filled))
        if self._compares:
            found = [*compare(results, column, found), *(it for it in found if it.errors)]
        else:
            found = [*map(results.weigh_ambiguity, found[:10]), *found[10:]]
        found = self._sorted(found, len(filled))
        limit = found[0].cost + self.options.route_margin if found else 0
        if not (near := [scored for scored in found if not scored.errors and scored.cost < limit]):
            return found
        first = found[0]
        if results.is_shared(first.route):
            first = next((it for it in near if results.is_likelier(it.route, first.route, filled)), first)
        first = next((it for it in near if results.is_group_heading(it.route, first.route, filled)), first)
        return [first, *(scored for scored in found if scored is not first)]

    def _bound(self, best: ScoredRoute | None, errors: int, rows: int, margin: float) -> float:
        """The cost below which a route with so many label errors is worth keeping beside the best."""
        if best is None:
            return math.inf
        if errors > best.errors:
            return best.cost - self.options.overfit_margin if _is_mostly_right(errors, rows) else -math.inf
        if errors == best.errors:
            return best.cost + margin
        return best.cost + self.options.overfit_margin if _is_mostly_right(best.errors, rows) else math.inf

    def _sorted(self, routes: Sequence[ScoredRoute], rows: int) -> list[ScoredRoute]:
        """By label errors, then by cost, without the routes that overfit."""
        cheapest = min((it.cost for it in routes if _is_mostly_right(it.errors, rows)), default=math.inf)
        kept = (it for it in routes if it.cost < cheapest + self.options.overfit_margin)
        return sorted(kept, key=lambda scored: scored.rank)


def _is_mostly_right(errors: int, rows: int) -> bool:
    """Whether so few errors may be slips in the labels."""
    return 4 * errors <= rows


def without_idle_checks(stages: Sequence[LearntStage]) -> list[LearntStage]:
    """A route can slip only to a value that another column reads in the same way. Others need no watching."""

    def way(route: Route) -> tuple[str, str]:
        return route.tag, plain_reading(route.reading)

    ways = [way(route) for learnt in stages for route in learnt.stage.routes[:1]]

    def is_idle(route: Route) -> bool:
        is_alone = ways.count(way(route)) == 1 and route.tag != ANY_TAG
        return not route.regexp and (route.scope.kind == "self" or (is_alone and route.filter == PASS_ALL))

    return [
        replace(each, stage=replace(each.stage, other_kinds=()))
        if each.stage.other_kinds and is_idle(each.stage.routes[0])
        else each
        for each in stages
    ]


def _is_named(route: Route, *axes: str) -> bool:
    """Whether all that the route asks, of elements on these axes, is what they are called."""
    tests = [test for clause in route.filter for test in clause if test != OUTSIDE_TEASERS]
    return route.nth < 2 and all(is_naming(test) and test.axis in axes for test in tests)


def _is_plain(route: Route) -> bool:
    tests = (test for clause in route.filter for test in clause)
    return route.nth == 1 and not any(is_positional(test) or is_about_text(test) for test in tests)
