"""Files of format 1 go on working. Those in version1/ were written by c6ded87, with the rows that it gave."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from benchmarks.redesigns import redesigned
from scrapy_nary import Wrapper
from scrapy_nary.errors import WrapperError
from scrapy_nary.repair import repair
from scrapy_nary.wrapper import filters
from scrapy_nary.wrapper.rules import Cascade, Route, Seed, Stage
from scrapy_nary.wrapper.scopes import RouteScope
from tests.repair.shop import cards, detail, drifts, products, table
from tests.wrapper.specimens import in_clear, use
from tests.wrapper.test_file_format import forged

FOLDER = Path(__file__).parent / "version1"
SAMPLES = ["table", "detail", "lists", "every-rule", "lines", "json"]


def load(name):
    return Wrapper.load(FOLDER / f"{name}.json")


@pytest.mark.parametrize("name", SAMPLES)
def test_the_rows_are_the_same_and_stay_so_when_saved_again(name):
    assert json.loads((FOLDER / f"{name}.json").read_bytes())["version"] == 1
    rows = list(map(json.loads, (FOLDER / f"{name}.rows.jsonl").read_bytes().splitlines()))
    if name == "every-rule":  # That release filled a gap from an element with nothing of the route's.
        rows = [{**row, "fallback": None} for row in rows]
    old = load(name)
    new = Wrapper.loads(old.dumps(), name)
    assert (new.cascades, new.profile) == (old.cascades, old.profile)
    assert new.extract(FOLDER / f"{name}.html") == rows


def test_the_samples_have_every_sort_of_rule_of_format_1():
    cascades = [cascade for name in SAMPLES for cascade in load(name).cascades]
    routes = [route for cascade in cascades for stage in cascade.stages for route in stage.routes]
    tests = [test for route in routes for clause in route.filter for test in clause]
    assert {cascade.seed.tree for cascade in cascades} == {"page", "json", "lines"}
    assert len({route.scope.kind for route in routes}) == 13
    assert len({route.reading for route in routes}) == 8
    assert (len({test.axis for test in tests}), len({test.property for test in tests})) == (9, 42)


@pytest.mark.parametrize("name", ["table", "detail", "lists"])
def test_saving_again_drops_the_training_values(name):
    data = (FOLDER / f"{name}.json").read_bytes()
    columns = json.loads(data)["profile"]["columns"]
    values = {item for column in columns for cell in column["values"] for item in cell.splitlines()}
    assert in_clear(values, data)
    assert not in_clear(values, load(name).dumps())


def test_loading_does_not_rewrite_the_file(tmp_path):
    Wrapper.load(path := Path(shutil.copy(FOLDER / "table.json", tmp_path)))
    assert path.read_bytes() == (FOLDER / "table.json").read_bytes()


def test_drift_is_noticed_and_repaired():
    old, pages = load("table"), [products(page) for page in (3, 4, 5)]
    assert drifts(old, map(table, pages)) == []
    assert drifts(old, map(cards, pages)) == [("rows_missing", "name")]
    assert repair(old, map(cards, pages)).wrapper.extract(cards(products(6))) == products(6)


def test_detail_pages_are_repaired():
    *pages, unseen = (redesigned(detail(page)[0], "all") for page in (3, 4, 5, 6))
    assert repair(load("detail"), pages).wrapper.extract(unseen) == detail(6)[1]


def test_an_edited_file_is_refused():
    with pytest.raises(WrapperError, match=r"old\.json.*edited"):
        Wrapper.loads((FOLDER / "table.json").read_bytes().replace(b'"price"', b'"cost"'), "old.json")


def test_damage_behind_a_good_checksum_is_refused_or_runs():
    rng, loaded, data = Random(1), 0, (FOLDER / "table.json").read_bytes()
    for _ in range(200):
        try:
            wrapper = Wrapper.loads(forged(rng, data, data), "w.json")
        except WrapperError as error:
            assert str(error).startswith("w.json") and "checksum" not in str(error)
            continue
        loaded += 1
        use(wrapper, FOLDER / "table.html")
    assert 0 < loaded < 200


def test_rules_of_format_1_see_the_nesting_that_they_were_learnt_on():
    page = "<dl><dd>outer<dd>inner</dl>"  # libxml2 puts the second inside the first.
    route = Route(RouteScope("page"), "dd", ((filters.Test("parent", "tag", "dd"),),))
    seed = load("detail").cascades[0].seed
    old = Cascade(replace(seed, tag="", filter=((),)), (Stage((route,)),))
    assert Wrapper(["text"], [old]).extract(page) == [{"text": "inner"}]
    assert Wrapper(["text"], [replace(old, seed=Seed())]).extract(page) == []
