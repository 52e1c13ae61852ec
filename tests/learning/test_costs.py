"""The table of weights, and the learner object."""

from dataclasses import replace

import pytest

import scrapy_nary
from scrapy_nary.learning import costs
from scrapy_nary.learning.examples import from_pairs
from scrapy_nary.learning.learner import Learner
from tests.learning.layouts import LAYOUTS, html

NAMES = ["Alder", "Birch", "Cove", "Dune"]
PAGE = html("".join(f'<p><b class="one">{name}</b> <i>in stock</i> <u>{name}</u></p>' for name in NAMES))
PAIRS = [(PAGE, [{"name": name} for name in NAMES])]


def test_fit_returns_the_learner_with_the_wrapper_that_train_gives():
    learner = Learner()
    assert learner.fit(from_pairs(PAIRS)) is learner
    assert learner.wrapper_.dumps() == scrapy_nary.train(PAIRS).dumps()
    assert learner == Learner()


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_route_costs_what_its_features_weigh(name):
    learner = Learner().fit(from_pairs(LAYOUTS[name].page(seed) for seed in range(2)))
    for learnt in learner.stages_.values():
        assert learnt.ranked[0].errors == 0
        for scored in learnt.ranked:
            assert scored.cost == pytest.approx(sum(costs.WEIGHTS[k] * n for k, n in scored.features.items()))
            for test in scored.route.filter[0]:
                assert f"property.{test.property}" in scored.features


def test_a_weight_changes_the_choice(monkeypatch):
    assert "has-class('one')" in scrapy_nary.train(PAIRS).describe()
    monkeypatch.setitem(costs.WEIGHTS, "property.class", 50)
    assert "has-class('one')" not in scrapy_nary.train(PAIRS).describe()


def test_a_limit_bounds_the_search():
    examples = from_pairs(LAYOUTS["list"].page(seed) for seed in range(2))

    def cascades_tried(learner):
        steps = []
        learner.fit(examples, progress=lambda done, _: steps.append(done))
        return len(steps)

    learner = Learner(plain_seed_cost=-100)
    assert cascades_tried(replace(learner, max_seed_candidates=1)) < cascades_tried(learner)
