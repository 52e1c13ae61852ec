"""Learning one column: its routes, fallbacks and rivals."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from scrapy_nary.learning.costs import Features, merge, total
from scrapy_nary.learning.fallbacks import by_shape, fallbacks_for, unlinked
from scrapy_nary.learning.filter_tests import is_about_text, is_naming, is_own, is_positional
from scrapy_nary.learning.rivals import in_any_tag, rivals_of, sure_rival, with_quorum
from scrapy_nary.learning.route_filter import ScoredRoute, is_ambiguous
from scrapy_nary.learning.route_guards import guarded, names_of_neighbours, tests_of_others, with_tests
from scrapy_nary.learning.route_ranking import RouteRanking
from scrapy_nary.learning.route_results import may_take_neighbour
from scrapy_nary.learning.second_opinion import by_unlabelled
from scrapy_nary.learning.seed_set import SeedSet
from scrapy_nary.learning.training_set import LabelledRow
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.vocabulary import HEADING_TAGS
from scrapy_nary.wrapper.filters import OUTSIDE_TEASERS, Test
from scrapy_nary.wrapper.rules import Route, Stage, is_open_regexp
from scrapy_nary.wrapper.votes import QUORUM, is_of_kind

_MAX_RANKED = 40
_MAX_CUTS = 2  # Of one text, by marks and by shape. Its many regexps must not outvote the other routes.
_IN_ANY_TAG = 6  # So many of the best routes are also tried without their tag.


@dataclass(frozen=True)
class LearntStage:
    """`ranked` are the routes that the search found, best first."""

    stage: Stage
    features: Features
    errors: int = 0
    ranked: tuple[ScoredRoute, ...] = ()
    steps: int = 0

    @property
    def cost(self) -> float:
        return total(self.features)

    @property
    def is_ambiguous(self) -> bool:
        return is_ambiguous(self.features)

    def is_exact_within(self, limit: float) -> bool:
        return not self.errors and self.cost < limit

    def without_unlabelled(self) -> "LearntStage":
        """Without the cost of the gaps and kinds that the unlabelled seeds gave."""
        return replace(
            self, features={k: n for k, n in self.features.items() if not k.startswith("unlabelled")}
        )


class StageLearner:
    def __init__(self, seed_set: SeedSet) -> None:
        self.seed_set, self.options = seed_set, seed_set.training_set.options
        self._ranking = RouteRanking(seed_set)
        self._rank, self.results = self._ranking.rank, self._ranking.results
        self._shared_tests: dict[str, list[Test]] = {}

    def learn(self, column: str) -> LearntStage:
        self._ranking.learner.steps = 0
        rows = [row for row in self.seed_set.seeds if column in row.cells]
        ranked = self._rank(column, rows, self.options.max_route_cost, with_rivals=self.seed_set.is_final)
        learnt = self.stage(column, ranked) if ranked else LearntStage(Stage(()), {"stage.no_route": 1})
        return replace(learnt, steps=self._ranking.learner.steps)

    def stage(
        self, column: str, found: Sequence[ScoredRoute], beside: Mapping[str, Route] | None = None
    ) -> LearntStage:
        """The stage that the best of these routes make.

        Once the routes of the columns `beside` it are known, the unlabelled records have a say.
        """
        results, labelled = self.results, [row for row in self.seed_set.seeds if column in row.cells]
        rows, ranked = self._unbent(column, labelled, list(found))
        ranked = self._own_first(ranked, rows)
        if beside is not None and not ranked[0].errors:
            # The others keep their costs, and so their votes: unlabelled pages must not silence a doubt.
            ranked.insert(0, by_unlabelled(results, column, self._fitting(column, rows, ranked), beside))
        chosen = self._by_page(column, rows, ranked[0]) or self._cover(column, rows, ranked[0])
        if beside:
            self._shared_tests[column] = tests_of_others(chosen[0].route, beside.values(), results)
        first, routes = chosen[0].route, tuple(self._guarded(it, column) for it in chosen)
        routes += tuple(unlinked(first, results))
        values = (results.value(first, row) for row in self.seed_set.seeds)
        kinds = {*results.kinds[column], *(kind_of(value) for value in values if isinstance(value, str))}
        others = set().union(*results.kinds.values()) - kinds if may_take_neighbour(first) else set()
        shared = results.is_shared(first) or first.scope.kind in ("above", "below")
        stage = Stage(routes, (), tuple(sorted(kinds)), tuple(sorted(others)), shared)
        if self.seed_set.is_final:
            stage = self._with_rivals(stage, column, self._fitting(column, rows, [chosen[0], *ranked]))
        errors = sum(not self._is_right(routes, row, column) for row in labelled)
        return LearntStage(stage, self._features(chosen, len(rows)), errors, tuple(found))

    def _with_rivals(self, stage: Stage, column: str, fitting: list[ScoredRoute]) -> Stage:
        """Where a route refuses its neighbours, no rival that counts or cuts may bring them back."""
        first, *others = fitting
        shaped = by_shape(first.route, others) if stage.other_kinds else []
        every = others
        if names_of_neighbours(first, self.results):
            others = [
                it
                for it in others
                if not (
                    any(map(is_positional, it.route.filter[0]))
                    or it.route.nth > 1
                    or it.is_ambiguous
                    or it.route.regexp
                )
            ]
        votes, scored = rivals_of([first, *(others or every)], self.results), {it.route: it for it in every}
        if not others:  # With too few votes to fill a gap, they still raise doubts.
            votes = {it: count * (QUORUM - 1) // sum(votes.values()) for it, count in votes.items()}
        if others and (plain := sure_rival(first, others)):
            votes = with_quorum(votes, plain)
        return replace(
            stage,
            fallbacks=(
                *fallbacks_for(stage.routes[0], self.results, column),
                *(self._guarded(it, column) for it in shaped),
            ),
            rivals=tuple(self._guarded(scored[it], column) for it in votes),
            votes=tuple(votes.values()),
        )

    def _guarded(self, scored: ScoredRoute, column: str) -> Route:
        route = with_tests(scored, self._shared_tests.get(column, []), self.results)
        return guarded(route, names_of_neighbours(scored, self.results), self.results, column)

    def _fitting(
        self, column: str, rows: Sequence[LabelledRow], ranked: list[ScoredRoute]
    ) -> list[ScoredRoute]:
        """The first route, and those that do as well, give no wrong value, and share values as it does."""
        cuts = defaultdict(list)
        for it in ranked:
            way = replace(it.route, regexp=""), is_open_regexp(it.route.regexp)
            cuts[way, self.results.values(it.route)].append(it.route)
        kept = {route for routes in cuts.values() for route in routes[:_MAX_CUTS]}
        ranked = [it for it in ranked if it.route in kept]
        results, (first, *others) = self.results, ranked[:_MAX_RANKED]
        untagged = (in_any_tag(it) for it in ranked[:_IN_ANY_TAG] if it.route.filter[0])
        fitting = {first.route: first}
        for it in (*others, *(it for it in untagged if results.agree_on_labels(it.route, first.route))):
            is_right = it.errors <= first.errors and not results.wrong_values(it.route, rows, column)
            if is_right and results.is_shared(it.route) == results.is_shared(first.route):
                fitting.setdefault(it.route, it)
        return list(fitting.values())

    def _own_first(self, ranked: list[ScoredRoute], rows: Sequence[LabelledRow]) -> list[ScoredRoute]:
        """Whether a value is each record's own or its group's, where the labels fit both.

        Labels that change from group to group on a page are its headings. Others may agree by chance.
        """
        results, best = self.results, ranked[0]
        varies = len({(row.page, str(results.value(best.route, row))) for row in rows}) > len(
            {it.page for it in rows}
        )
        is_shared = results.is_shared(best.route)
        if is_shared and results.spans_rows(best.route):
            return ranked

        def is_likelier(other: Route) -> bool:
            if results.is_shared(other):
                return varies and not is_shared and other.scope.kind == "above" and other.tag in HEADING_TAGS
            is_mention = varies and (other.regexp or best.route.tag in HEADING_TAGS)
            return is_shared and not is_mention and results.is_one_field(other)

        near = (
            it for it in ranked if it.errors <= best.errors and it.cost < best.cost + self.options.own_margin
        )
        first = next((it for it in near if is_likelier(it.route)), best)
        return [first, *(it for it in ranked if it is not first)]

    def _features(self, chosen: Sequence[ScoredRoute], rows: int) -> Features:
        share = "stage.extra_page_share" if self.seed_set.is_detail else "stage.extra_share"
        extra = {
            "stage.extra_route": len(chosen) - 1,
            share: (len(chosen) > 1) * max(scored.errors for scored in chosen) / rows,
        }
        return merge(*(scored.features for scored in chosen), extra)

    def _unbent(
        self, column: str, rows: list[LabelledRow], ranked: list[ScoredRoute]
    ) -> tuple[list[LabelledRow], list[ScoredRoute]]:
        """Without the rows whose value is marked missing, though the page has it as it has the rest.

        Some rule will always part one such row from a few labelled ones, and it would empty other rows too.
        So the rule must name a difference, or else the row is reported.
        """
        results, filled = self.results, [row for row in rows if column in row.filled]
        best = ranked[0].route
        is_direct = (
            best.scope.kind in ("self", "inside", "page") and best.reading == "text" and not best.regexp
        )
        if filled == rows or (is_direct and _is_named(best, "self") and not ranked[0].errors):
            return rows, ranked
        usual = self._rank(column, filled, ranked[0].cost + 1, with_rivals=self.seed_set.is_final)
        plain = next((it.route for it in usual[:1] if not it.errors and not it.is_ambiguous), None)
        if plain is None or results.is_shared(plain) or not _is_plain(plain):
            return rows, ranked  # It may have slipped to a neighbour.
        if not ranked[0].errors and ranked[0].cost < usual[0].cost + self.options.route_margin:
            return rows, ranked  # The gaps need no rule of their own.
        hits = {row: hit for row in rows if (hit := results.hit(plain, row))}
        paths = {row.page.index.signature(hits[row].element).path for row in filled}
        marked = [
            row
            for row, hit in hits.items()
            if column not in row.filled
            and row.page.index.signature(hit.element).path in paths
            and is_of_kind(hit, results.kinds[column])
            and not any(other.is_value(hit.value) for other in row.filled.values())
        ]
        if not 0 < len(marked) <= 2:
            return rows, ranked
        if reasoned := [
            it for it in ranked if not it.errors and _names_difference(it.route, plain, len(marked))
        ]:
            return rows, reasoned
        rest = [row for row in rows if row not in marked]
        return rest, self._rank(
            column, rest, self.options.max_route_cost, with_rivals=self.seed_set.is_final
        ) or ranked

    def _by_page(self, column: str, rows: Sequence[LabelledRow], best: ScoredRoute) -> list[ScoredRoute]:
        """Pages may name a value in two ways, as a sale price and a usual one. Two routes that go by those
        names are likelier than one that fits both pages by accident."""
        if not self.seed_set.is_detail or (not best.errors and _is_plain(best.route)):
            return []
        options = []
        for row in [row for row in rows if column in row.filled][:2]:
            limit = self.options.max_extra_route_cost
            for usual in [
                it for it in self._rank(column, [row], limit) if _is_named(it.route, "self", "parent")
            ][:1]:
                errors = sum(not self.results.is_right(usual.route, it, column) for it in rows)
                chosen = self._cover(column, rows, usual._replace(errors=errors))
                if all(self._is_right([it.route for it in chosen], row, column) for row in rows):
                    options.append((total(self._features(chosen, len(rows))), chosen))
        cost, chosen = min(options, key=lambda pair: pair[0], default=(best.cost, []))
        return chosen if best.errors or cost < best.cost else []

    def _is_right(self, routes: Sequence[Route], row: LabelledRow, column: str) -> bool:
        route = next((route for route in routes if self.results.hit(route, row)), routes[0])
        return self.results.is_right(route, row, column)

    def _cover(self, column: str, rows: Sequence[LabelledRow], best: ScoredRoute) -> list[ScoredRoute]:
        """Where one route cannot serve every row, a plain one goes first for the rows that it gets wrong, as
        with a sale price. Others follow for the rows in which it finds nothing, but a record's own value
        goes before one that it shares."""
        wrong, limit = self.results.wrong_values, self.options.max_extra_route_cost
        is_shared = self.results.is_shared
        ranked = self._rank(column, wrong(best.route, rows, column), limit)
        exact = (it for it in ranked if not it.errors and _is_plain(it.route))
        chosen = [*[it for it in exact if not wrong(it.route, rows, column)][:1], best]
        while len(chosen) < self.options.max_routes:
            left = [row for row in rows if not any(self.results.hit(it.route, row) for it in chosen)]
            if not (more := self._rank(column, left, limit)):
                break
            is_own = is_shared(best.route) and not is_shared(more[0].route)
            chosen.insert(0 if is_own and not wrong(more[0].route, rows, column) else len(chosen), more[0])
        return chosen


def _names_difference(route: Route, usual: Route, examples: int) -> bool:
    """One example shows what the value's own element is called. Two also show a mark on its record."""

    def is_reason(test: Test) -> bool:
        is_name = is_own(test, "class", "class-stem", "attribute", "own-label", "caption", "icon", "starts")
        is_mark = not is_positional(test) and not is_about_text(test)
        return test.property == "placeholder" or (is_mark and (is_name or examples > 1))

    added = set(route.filter[0]) - {*usual.filter[0], OUTSIDE_TEASERS}
    return replace(route, filter=usual.filter, tag=usual.tag) == usual and all(map(is_reason, added))


def _is_named(route: Route, *axes: str) -> bool:
    """Whether all that the route asks is what the elements on these axes are called."""
    tests = [test for clause in route.filter for test in clause if test != OUTSIDE_TEASERS]
    return route.nth < 2 and all(is_naming(test) and test.axis in axes for test in tests)


def _is_plain(route: Route) -> bool:
    """Whether it goes neither by order nor by the shape of the value. A table's column is no order."""
    tests = (test for clause in route.filter for test in clause if test.property != "column")
    return route.nth == 1 and not any(is_positional(test) or is_about_text(test) for test in tests)
