"""No work is lost: not to an upgrade, a label file edited by hand, or a page that comes or goes."""

import json
import shutil
from pathlib import Path

import pytest
from lxml import etree

import scrapy_nary
from scrapy_nary.errors import TrainingError
from scrapy_nary.labeller.fetcher import Fetched
from scrapy_nary.labeller.folder import STATE_FILE, STATE_FORMAT, Folder
from scrapy_nary.labeller.work import STAY, LabelState
from tests.labeller.driver import Driver

PAGE = """<ul><li><b>Lamp</b> <s>9</s> <i>5</i><li><b>Desk</b> <s>80</s> <i>70</i>
<li><b>Rug</b> <s>35</s> <i>30</i></ul>"""


def test_a_folder_of_format_1_opens_whole(tmp_path):
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path, dirs_exist_ok=True)
    old = json.loads((tmp_path / STATE_FILE).read_text())
    assert old["format"] == 1
    Driver(tmp_path).act("save")
    assert json.loads((tmp_path / STATE_FILE).read_text())["format"] == STATE_FORMAT
    user = Driver(tmp_path)
    assert user.rows() == [
        ["Lamp", "5", "/lamp", ("light", "home")],
        ["Desk", "70", "/desk", ("work", "home")],
        ["Rug", "25", "/rug", ("floor", "home")],
    ]
    assert user.rows("isGiven")[0] == [True] * 4
    assert [it["kind"] for it in user.view["columns"]] == ["text", "text", "link", "list"]
    assert (user.view["paging"], user.view["rejected"][0][0]) == ("Next", "Win")
    assert [(it["isStart"], it["count"]) for it in user.view["pages"]] == [(True, 3), (False, 2)]
    assert not list(tmp_path.glob("*.bak*"))


def test_a_folder_of_format_2_opens_whole(tmp_path):
    user = Driver(shutil.copytree(Path(__file__).with_name("format_2"), tmp_path / "work"))
    assert user.rows() == [["Lamp", "5"], ["Desk", None], ["Vase", "11"]]
    assert user.rows("isGiven") == [[True, True], [True, True], [False, False]]
    assert user.view["rejected"] == [["Rug", "30"]]
    old = json.loads((Path(__file__).with_name("format_2") / STATE_FILE).read_text())["work"]
    old["unpaged"] = {"attribute": "next", "value": "false()", "caption": "", "total": "//b"}
    work = LabelState.from_json(old)
    assert (work.paginate.total, work.paging) == ("//b", None)
    assert LabelState.from_json(old | {"stays": True}).paginate == STAY


@pytest.mark.parametrize("is_open", [True, False])
def test_an_edited_label_file_and_later_clicks_both_count(tmp_path, is_open):
    (tmp_path / "a.html").write_text(PAGE)
    user = Driver(tmp_path)
    user.pick("name", "//b")
    user.pick("price", "//s")
    user.act("save")
    user.change("price", name="cost")
    user.pick("was", "//s")
    user.act("reject", row=2)
    (tmp_path / "a.csv").write_text("name,price\nLamp,5\nDesk,70\nRug,35\n")
    user = user if is_open else user.reopened()
    user.act("save")
    assert (tmp_path / "a.csv").read_text().split() == ["name,cost,was", "Lamp,5,9", "Desk,70,80"]


def test_a_slip_in_a_label_file_is_named_and_leaves_the_table(tmp_path):
    (tmp_path / "a.html").write_text(PAGE)
    user = Driver(tmp_path)
    user.pick("name", "//b")
    user.pick("price", "//i")
    user.act("save")
    (tmp_path / "a.csv").write_text("name,price\nLamp,5\nDesk,seventy\nRug,30\n")
    with pytest.raises(TrainingError, match=r"^a\.html, row 2: column 'price': 'seventy' is not on"):
        user.act("save")
    user.act("view")
    assert user.rows() == [["Lamp", "5"], ["Desk", "seventy"], ["Rug", "30"]]


def test_a_new_column_goes_into_every_label_file(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.html").write_text(PAGE)
        (tmp_path / f"{name}.csv").write_text("name\nLamp\nDesk\nRug\n")
    user = Driver(tmp_path)
    user.pick("price", "//i")
    user.act("save")
    assert scrapy_nary.train(tmp_path).extract(PAGE)[2] == {"name": "Rug", "price": "30"}


def test_the_user_says_where_the_crawl_starts_and_which_pages_stay(shop):
    def starts():
        assert shop.act("save")["saved"]["starts"] == [
            it["caption"] for it in shop.view["pages"] if it["isStart"]
        ]
        return len(etree.parse(shop.path / "out/flow.xml").findall("http"))

    shop.pick("name", "//h2/a")
    shop.act("paging")  # With paging, the first page would lead to the second.
    assert starts() == 1
    shop.act("start_here", page=shop.view["pages"][1]["name"], on=True)
    assert starts() == 2
    shop.act("remove_page")
    assert starts() == len(shop.reopened().view["pages"]) == 1
    assert len(shop.act("undo")["pages"]) == 2


def test_two_addresses_of_one_page_are_one_start(tmp_path):
    folder = Folder(tmp_path)
    for query, body in ("", PAGE), ("?page=1", PAGE), ("?q=rug", PAGE.replace("Lamp", "Mat")):
        url = f"http://shop.example/list{query}"
        folder.add(Fetched(url, url, body.encode(), ".html", False), is_start=True)
    user = Driver(tmp_path)
    user.pick("name", "//b")
    user.act("save")
    assert etree.parse(tmp_path / "out/flow.xml").xpath("http/@url") == [url[:-6], url]


def test_a_label_file_typed_meanwhile_takes_the_place_of_a_proposal(tmp_path):
    (tmp_path / "a.html").write_text(PAGE)
    user = Driver(tmp_path, propose=True)
    (tmp_path / "a.csv").write_text("thing,was\nLamp,9\nDesk,80\n")
    user.act("view")
    assert user.rows() == [["Lamp", "9"], ["Desk", "80"], ["Rug", "35"]]


@pytest.mark.parametrize("is_open", [True, False])
@pytest.mark.parametrize("gone", [0, 1, 2])
def test_a_row_deleted_from_a_label_file_stays_out(tmp_path, is_open, gone):
    (tmp_path / "a.html").write_text(PAGE)
    user = Driver(tmp_path)
    user.pick("name", "//b")
    user.pick("price", "//i")
    user.act("save")
    lines = (tmp_path / "a.csv").read_text().split()
    del lines[1 + gone]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    user = user if is_open else user.reopened()
    for _ in range(2):
        user.act("save")
        assert (tmp_path / "a.csv").read_text().split() == lines
        user = user.reopened()
    assert [",".join(row) for row in user.rows()] == lines[1:]
