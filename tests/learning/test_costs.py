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


@pytest.mark.parametrize("name", ["table", "list", "cards", "rotated", "cross", "xml-factorised"])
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


def test_of_two_equally_good_tests_the_quicker_is_taken(monkeypatch):
    rows = [{"name": name, "count": str(10 + n)} for n, name in enumerate(NAMES)]
    pairs = [(html("".join("<div><p>{name}</p><p>{count}</p></div>".format(**row) for row in rows)), rows)]
    monkeypatch.setitem(costs.WEIGHTS, "property.position", 1)
    monkeypatch.setitem(costs.WEIGHTS, "property.has-digit", 1 + costs.WEIGHTS["test.later_position"])

    def properties():
        return [it.property for it in scrapy_nary.train(pairs).cascades[0].stages[1].routes[0].filter[0]]

    assert properties() == ["position", "has-digit"]  # The second keeps words out of a gap.
    monkeypatch.setitem(costs.WEIGHTS, "test.time_rank", -0.001)
    assert properties() == ["has-digit"]


def test_a_limit_bounds_the_search():
    examples = from_pairs(LAYOUTS["list"].page(seed) for seed in range(2))

    def cascades_tried(learner):
        steps = []
        learner.fit(examples, progress=lambda done, _: steps.append(done))
        return len(steps)

    learner = Learner(plain_seed_cost=-100)
    assert cascades_tried(replace(learner, max_seed_candidates=1)) < cascades_tried(learner)
