"""Choosing the routes of one column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from scrapy_nary.learning.fallbacks import fallbacks_for
from scrapy_nary.learning.filter_tests import is_about_text, is_positional
from scrapy_nary.learning.route_candidates import RouteLearner, Seeding, propose
from scrapy_nary.learning.route_filter import ScoredRoute
from scrapy_nary.learning.route_results import FAULT_COST, RouteResults, may_slip
from scrapy_nary.learning.training_set import LabelledRow
from scrapy_nary.page.kinds import WORDS, kind_of
from scrapy_nary.wrapper.filters import ANY_TAG, PASS_ALL
from scrapy_nary.wrapper.rules import Route, Stage

_MARGIN = 3.0  # A route that costs this much more than the best is still a good one,
_RIVAL_MARGIN = 1.8  # and at this much, the user is told where it disagrees.
_MAX_ROUTES = 3
_MAX_EXTRA_ROUTE_COST = 7.0
_HOPELESS = 30.0


@dataclass(frozen=True)
class LearntStage:
    """`rivals` reproduce the labels nearly as cheaply. `oddness` is the unlabelled seeds' part of `cost`."""

    stage: Stage
    cost: float
    rivals: tuple[Route, ...] = ()
    vague: bool = False
    oddness: float = 0.0


class StageLearner:
    def __init__(self, seeding: Seeding) -> None:
        self.seeding, self.quick = seeding, seeding.training_set.quick
        self.learner = RouteLearner(seeding)
        self.evidence = RouteResults(seeding)

    def learn(self, column: str) -> LearntStage:
        evidence = self.evidence
        rows = [row for row in self.seeding.seeds if column in row.cells]
        if not (ranked := self._rank(column, rows, _HOPELESS)):
            return LearntStage(Stage(()), _HOPELESS)
        best = ranked[0]
        (first, *others), cost = self._cover(column, rows, best)
        if first.reading == "tail" and not first.cut and evidence.kinds[column] == {WORDS}:
            phrase = replace(first, reading="phrase")  # Later pages may have some of the words in bold type.
            first = phrase if evidence.agree_on_labels(phrase, first) else first
        values = (evidence.value(first, row) for row in self.seeding.seeds)
        kinds = evidence.kinds[column] | {kind_of(value) for value in values if isinstance(value, str)}
        foreign = set().union(*evidence.kinds.values()) - kinds if may_slip(first) else set()
        good = [scored for scored in ranked[1:] if not scored.faults and scored.cost < best.cost + _MARGIN]
        # Where labels show gaps, a gap is no cause for doubt, unless the route could slip into it.
        has_gaps = any(row.cells[column] is None for row in rows)
        is_settled = has_gaps and first.scope.kind != "page" and not may_slip(replace(first, cut=""))
        spares = () if is_settled else fallbacks_for(first, good, evidence, WORDS in kinds)
        shared = evidence.is_shared(first) or first.scope.kind in ("above", "below")
        stage = Stage((first, *others), spares, tuple(sorted(kinds)), tuple(sorted(foreign)), shared)
        rivals = tuple(scored.route for scored in good if scored.cost < best.cost + _RIVAL_MARGIN)
        return LearntStage(stage, cost, rivals, best.vague, evidence.oddness(best.route, column, has_gaps))

    def _cover(
        self, column: str, rows: Sequence[LabelledRow], best: ScoredRoute
    ) -> tuple[list[Route], float]:
        """Where one route cannot serve every row, add others. Each mends faults, and so lowers the cost."""
        routes, cost = [best.route], best.cost
        if exception := self._exception(column, rows, best.route):
            routes, cost = [exception.route, best.route], cost + exception.cost - FAULT_COST
        while len(routes) < _MAX_ROUTES:
            rows = [row for row in rows if not any(self.evidence.hit(route, row) for route in routes)]
            more = self._rank(column, rows, _MAX_EXTRA_ROUTE_COST + FAULT_COST)
            if not more or more[0].cost > _MAX_EXTRA_ROUTE_COST + FAULT_COST * bool(more[0].faults):
                break
            routes.append(more[0].route)
            cost += more[0].cost + 1 - FAULT_COST
        return routes, cost

    def _exception(self, column: str, rows: Sequence[LabelledRow], usual: Route) -> ScoredRoute | None:
        """A plain route to go first for the rows that the usual one gets wrong, as with a sale price."""

        def wrong_by(route: Route) -> list[LabelledRow]:
            answered = (row for row in rows if self.evidence.hit(route, row))
            return [row for row in answered if not self.evidence.is_right(route, row, column)]

        ranked = self._rank(column, wrong_by(usual), _MAX_EXTRA_ROUTE_COST)
        return next(
            (s for s in ranked if not s.faults and _is_plain(s.route) and not wrong_by(s.route)), None
        )

    def _rank(self, column: str, rows: Sequence[LabelledRow], limit: float) -> list[ScoredRoute]:
        """Routes for these rows, best first."""
        if not (filled := [row for row in rows if column in row.filled]):
            return []
        evidence, found = self.evidence, list[ScoredRoute]()
        best, tried = limit, 0
        for proposal in propose(self.seeding, column, filled):
            bound = best + (0.0 if best > FAULT_COST else 1.0 if self.quick or tried >= 8 else _MARGIN)
            floor = proposal.cost + (0 if proposal.support == 1 else 18 - 14 * proposal.support)
            if floor + 0.5 > bound or tried >= (8 if self.quick else 20):
                continue
            tried += 1
            routes = self.learner.routes(proposal, column, rows, bound)
            found += [evidence.weigh(scored, column, rows) for scored in routes if scored.cost < bound]
            best = min([best, *(scored.cost for scored in found)])
        found.sort(key=lambda scored: scored.cost)
        found = sorted([*map(evidence.mind_rivals, found[:10]), *found[10:]], key=lambda scored: scored.cost)
        if not found or not evidence.is_shared(found[0].route):
            return found
        near = (scored for scored in found if not scored.faults and scored.cost < found[0].cost + _MARGIN)
        own = (scored for scored in near if evidence.is_likelier(scored.route, found[0].route, filled))
        return list(dict.fromkeys([*islice(own, 1), *found]))


def without_idle_checks(stages: Sequence[LearntStage]) -> list[LearntStage]:
    """A route can slip only to a value that another column reads in the same way. Others need no watching."""
    ways = [(route.tag, route.reading) for learnt in stages for route in learnt.stage.routes[:1]]

    def is_idle(route: Route) -> bool:
        is_alone = ways.count((route.tag, route.reading)) == 1 and route.tag != ANY_TAG
        return not route.cut and (route.scope.kind == "self" or (is_alone and route.filter == PASS_ALL))

    return [
        replace(each, stage=replace(each.stage, foreign=()))
        if each.stage.foreign and is_idle(each.stage.routes[0])
        else each
        for each in stages
    ]


def _is_plain(route: Route) -> bool:
    tests = (test for clause in route.filter for test in clause)
    return route.nth == 1 and not any(is_positional(test) or is_about_text(test) for test in tests)
