"""The routes that fit some labelled rows, best first."""

import math
from collections.abc import Sequence

from scrapy_nary.learning.route_candidates import RouteCandidate, route_candidates
from scrapy_nary.learning.route_filter import ScoredRoute
from scrapy_nary.learning.route_learner import RouteLearner
from scrapy_nary.learning.route_results import RouteResults
from scrapy_nary.learning.seed_set import SeedSet
from scrapy_nary.learning.training_set import LabelledRow
from scrapy_nary.wrapper.filters import ANY_TAG
from scrapy_nary.wrapper.rules import Route

_MIN_FILTER_COST = 0.5  # A candidate with less than this to spend on its filter is not tried.
ROWS_A_SLIP = 4  # One wrong row in so many may be a slip in the labels.


class RouteRanking:
    def __init__(self, seed_set: SeedSet) -> None:
        self.seed_set, self.options = seed_set, seed_set.training_set.options
        self.learner = RouteLearner(seed_set)
        self.results = RouteResults(seed_set)
        self._found: dict[object, list[ScoredRoute]] = {}

    def rank(
        self, column: str, rows: Sequence[LabelledRow], limit: float, *, with_rivals: bool = False
    ) -> list[ScoredRoute]:
        """Those that cost less than `limit`. Unless `with_rivals`, only those near the best are sought."""
        if (key := (column, tuple(rows), limit, with_rivals)) not in self._found:
            self._found[key] = self._search(column, rows, limit, with_rivals)
        return self._found[key]

    def _search(
        self, column: str, rows: Sequence[LabelledRow], limit: float, with_rivals: bool
    ) -> list[ScoredRoute]:
        filled, found, tried = [row for row in rows if column in row.filled], list[ScoredRoute](), 0
        for candidate in route_candidates(self.seed_set, column, filled) if filled else ():
            best = found[0] if found else None
            if self.learner.steps > self.seed_set.training_set.stage_steps and (best is None or best.errors):
                break
            if best and not (best.errors or self.options.wide_rivals) and _is_wider(candidate, best.route):
                continue
            may_be_own = best is not None and self.results.is_shared(best.route)
            is_wide = (with_rivals or may_be_own) and tried < self.options.enough_route_candidates
            margin = self.options.rival_margin if is_wide else self.options.route_margin
            fewest_errors = round((1 - candidate.support) * len(filled))
            bound = min(limit, self._bound(best, fewest_errors, len(filled), margin))
            # One row with a wrong seed hides the right route.
            may_mend = best is not None and 0 < fewest_errors < best.errors
            if candidate.cost + _MIN_FILTER_COST > bound or tried >= self.options.max_route_candidates * (
                1 + may_mend
            ):
                continue
            tried += 1
            exact = candidate.cost > self._bound(best, 1, len(filled), margin)
            for scored in self.learner.routes(candidate, column, rows, bound, exact):
                if scored.cost < min(limit, self._bound(best, scored.errors, len(filled), margin)):
                    found.append(self.results.weigh(scored, column, rows))
            found = self._sorted(found, len(filled))
        if self.results.unlabelled and not self.seed_set.is_detail:
            found = self._sorted(list(map(self.results.weigh_ambiguity, found)), len(filled))
        return found

    def _bound(self, best: ScoredRoute | None, errors: int, rows: int, margin: float) -> float:
        """The cost below which a route with so many label errors is worth keeping beside the best."""
        if best is None:
            return math.inf
        if errors > best.errors:
            return best.cost - self.options.overfit_margin if ROWS_A_SLIP * errors <= rows else -math.inf
        if errors == best.errors:
            return best.cost + margin
        return best.cost + self.options.overfit_margin if ROWS_A_SLIP * best.errors <= rows else math.inf

    def _sorted(self, routes: Sequence[ScoredRoute], rows: int) -> list[ScoredRoute]:
        """By label errors, then by cost, without the routes that are bent around a slip."""
        cheapest = min((it.cost for it in routes if ROWS_A_SLIP * it.errors <= rows), default=math.inf)
        kept = (it for it in routes if it.cost < cheapest + self.options.overfit_margin)
        return sorted(kept, key=lambda scored: scored.rank)


def _is_wider(candidate: RouteCandidate, route: Route) -> bool:
    """A link is cut out of the text around it all the same, since the next record's name may be no link."""
    return candidate.tag == ANY_TAG or (candidate.needs_cut and not route.regexp and route.tag != "a")
