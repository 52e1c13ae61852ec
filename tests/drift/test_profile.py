import json
from dataclasses import replace

import pytest

import scrapy_nary
from scrapy_nary.errors import WrapperError
from scrapy_nary.model import Wrapper
from scrapy_nary.repair import repair
from tests.repair.shop import cards, drifts, products, table, trained


def test_the_profile_is_saved_whole(tmp_path):
    trained(cards).save(tmp_path / "w.json")
    assert Wrapper.load(tmp_path / "w.json").profile == trained(cards).profile


def test_the_profile_is_small_however_long_the_pages_are(tmp_path):
    rows = products(1, 200)
    scrapy_nary.train([(cards(rows), rows[:6])], labels="partial").save(tmp_path / "w.json")
    profile = json.loads((tmp_path / "w.json").read_bytes())["profile"]
    assert profile["rows"] == [200]
    assert len(json.dumps(profile)) < 15_000


def test_a_profile_that_does_not_fit_the_columns_is_refused(tmp_path):
    old = trained(cards)
    Wrapper(old.columns, old.cascades, replace(old.profile, columns=old.profile.columns[1:])).save(
        tmp_path / "w"
    )
    with pytest.raises(WrapperError, match="the profile cannot be used"):
        Wrapper.load(tmp_path / "w")


def test_without_a_profile_there_is_no_drift_and_no_repair():
    bare, pages = Wrapper(trained(cards).columns, trained(cards).cascades), [table(products(3))]
    assert drifts(bare, pages) == []
    with pytest.raises(WrapperError, match="no profile"):
        repair(bare, pages)
