import tomllib
from importlib.resources import files

from benchmarks.corpus import Task
from benchmarks.fit_weights import Ranking, with_weights
from benchmarks.route_choices import Choice, choices_in
from scrapy_nary.learning.costs import WEIGHTS
from tests.benchmarks.tasks import make_task


def test_routes_are_scored_on_the_other_pages(tmp_path):
    choices = list(choices_in(Task(make_task(tmp_path / "trees"), tmp_path)))
    assert choices and {it.site for it in choices} == {"trees"}
    assert all(len(it.features) == len(it.scores) > 1 and it.scores[0] == 1 for it in choices)


def test_a_fit_mends_a_weight_for_sites_that_it_has_not_seen():
    present = {"class": 1.0, "place": 0.9, "shape": 5.0, "unused": 2.0}
    routes = [{"class": 1}, {"place": 1}, {"shape": 1}]
    ranking = Ranking([Choice(f"site {n}", "name", routes, [1, 0.5, 0]) for n in range(10)], present)
    assert ranking.f1(ranking.present, ranking.every).mean() == 0.5
    assert ranking.held_out(ranking.every, ranking.best_fit).mean() == 1
    assert ranking.best_fit(ranking.every)[ranking.names.index("unused")] == 2


def test_writing_weights_changes_only_their_values():
    table = (files("scrapy_nary.learning") / "weights.toml").read_text("utf-8")
    assert with_weights(table, WEIGHTS) == table
    assert tomllib.loads(with_weights(table, WEIGHTS | {"reading.cents.": 7.5}))["reading"]["cents."] == 7.5
