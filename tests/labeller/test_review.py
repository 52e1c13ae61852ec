"""Opening a folder that `--review` has filled."""

from argparse import Namespace

import pytest
from scrapy.settings import Settings

import scrapy_nary
from scrapy_nary.commands import label
from tests.labeller.driver import Driver
from tests.support import scrapy


def page(*prices):
    return "<ul>" + "".join(f"<li><b>Lamp {n}</b> <i>{it}</i></li>" for n, it in enumerate(prices)) + "</ul>"


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    path = tmp_path_factory.mktemp("run")
    prices = [f"${n}.50" for n in range(10, 22)]
    (path / "a.html").write_text(page(*prices))
    (path / "a.csv").write_text("lamp,cost\n" + "".join(f"Lamp {n},{it}\n" for n, it in enumerate(prices)))
    scrapy_nary.train(path).save(path / "lamps.json")
    (path / "new.html").write_text(page(*prices[:2], "Ask us", *prices[3:]))
    scrapy("nary", "extract", "lamps.json", "new.html", "--review", "review", cwd=path)
    return path


@pytest.mark.parametrize("has_examples", [False, True])
def test_it_opens_at_the_row_in_doubt(reviewed, tmp_path, has_examples):
    for file in [*(reviewed / "review").iterdir(), *(reviewed.glob("a.*") if has_examples else ())]:
        (tmp_path / file.name).write_bytes(file.read_bytes())
    user = Driver(tmp_path, propose=True)
    assert [it["name"] for it in user.view["columns"]] == ["lamp", "cost"]
    assert user.view["page"].startswith("new-")
    assert (user.view["doubt"]["row"], user.view["doubt"]["column"]) == (2, 1)
    assert "Ask us" in user.view["doubt"]["why"]
    assert user.act("doubt", rank=0)["doubt"]["row"] == 2
    user.act("type", row=2, column="cost", value="")
    assert not user.act("save")["saved"]["differences"]["count"]
    assert "doubt" not in user.reopened().view
    assert scrapy_nary.train(tmp_path).extract(page("$1.50", "Ask us"))[1] == {"lamp": "Lamp 1", "cost": None}


def test_a_folder_with_one_for_each_wrapper_names_them(reviewed):
    (reviewed / "all").mkdir()
    (reviewed / "all/lamps").symlink_to(reviewed / "review")
    with pytest.raises(scrapy_nary.NaryError, match=r"has no pages of its own; name .*all/lamps$"):
        label.run(Namespace(folder=str(reviewed / "all"), urls=[], set=[]), Settings())
