"""Two columns whose labels are equal by chance must not be read from one place."""

from collections.abc import Sequence
from itertools import combinations

from scrapy_nary.learning.route_results import RouteResults
from scrapy_nary.learning.stages import LearntStage, StageLearner
from scrapy_nary.wrapper.routes import is_same_place
from scrapy_nary.wrapper.rules import Route


def apart(learner: StageLearner, stages: Sequence[LearntStage]) -> list[LearntStage]:
    """One of two such columns gets its best route to another place, if it has a good one.

    Where their names do not say which, the columns keep the order of the page.
    """
    results, columns, stages = learner.results, learner.seed_set.training_set.columns, list(stages)
    for pair in combinations([n for n, it in enumerate(stages) if it.stage.routes], 2):
        shared = stages[pair[0]].stage.routes[0]
        if not read_one_place(results, shared, stages[pair[1]].stage.routes[0]):
            continue
        options = []
        for number in pair:
            limit = stages[number].cost + learner.options.own_margin
            good = (it for it in stages[number].ranked if not it.errors and it.cost < limit)
            if others := [it for it in good if not read_one_place(results, shared, it.route)]:
                moved = learner.stage(columns[number], others)
                is_later = _place(results, moved.stage.routes[0]) > _place(results, shared)
                loss = moved.cost - stages[number].cost + (is_later != (number == pair[1])) / 2
                options.append((loss, number, moved))
        if options:
            _, number, stages[number] = min(options, key=lambda it: it[:2])
    return stages


def read_one_place(results: RouteResults, route: Route, other: Route) -> bool:
    pairs = ((results.hit(route, row), results.hit(other, row)) for row in results.seed_set.seeds)
    return all(is_same_place(one, two) if one and two else one is two for one, two in pairs)


def _place(results: RouteResults, route: Route) -> list[int]:
    hits = ((row.page.index, results.hit(route, row)) for row in results.seed_set.seeds)
    return [index.number[hit.element] for index, hit in hits if hit]
