"""An edit changes what it names, and what is shown is what is saved."""

import pytest
from demo_site.catalogue import search
from lxml import etree

from scrapy_nary import Wrapper
from scrapy_nary.discovery.wanted import wanted_columns
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.labeller.work import ActionError
from tests.flow.driver import Crawl, on_page
from tests.labeller.driver import Driver

NAME, PRICE, RATING = "//h2/a", "//*[@class='price']", "//*[@class='rating']"


@pytest.fixture
def lamps(shop):
    shop.pick("name", NAME)
    shop.pick("price", PRICE)
    shop.pick("rating", RATING, text="4.3")
    assert len(shop.rows()) == 12
    return shop


def on_pages(folder, *pages):
    for name, html in zip("abcdef", pages, strict=False):
        (folder / f"{name}.html").write_text(html)
    return Driver(folder)


def offers(*items):
    return "<ul>" + "".join(f"<li><b>{name}</b> {rest}</li>" for name, rest in items) + "</ul>"


def test_a_column_that_some_rows_lack_loses_no_row(shop):
    shop.pick("name", NAME)
    shop.pick("rating", RATING)
    assert [bool(rating) for _, rating in shop.rows()] == [bool(it.rating) for it in search("lamp")[:12]]


def test_a_part_of_a_text_can_be_the_first_column(shop):
    shop.pick("rating", RATING, text="4.3")
    assert shop.rows() == [[it.rating] for it in search("lamp")[:12] if it.rating]


@pytest.mark.parametrize("row", [0, 2, 4])
def test_a_rejection_and_a_missing_value_spoil_no_later_click(lamps, row):
    lamps.act("reject", row=row)
    lamps.act("type", row=6, column="price", value="")
    before = lamps.rows()
    lamps.pick("maker", "(//*[@class='maker'])[2]")
    assert [it[:3] for it in lamps.rows()] == before


def test_a_rejected_example_is_taken_back_whole(lamps):
    before = lamps.rows(), lamps.rows("isGiven")
    lamps.act("reject", row=0)
    assert lamps.rows() == lamps.reopened().rows() == before[0][1:]
    lamps.act("restore", row=0)
    assert (lamps.rows(), lamps.rows("isGiven")) == before


def test_a_rejection_is_not_taken_to_mean_that_its_page_has_no_rows(lamps):
    first = lamps.view["page"]
    lamps.act("view", page=lamps.view["pages"][1]["name"])
    lamps.act("reject", row=2)
    lamps.act("view", page=first)
    lamps.pick("maker", "//*[@class='maker']")
    assert [it["count"] for it in lamps.view["pages"]] == [12, 11]


@pytest.mark.parametrize("is_at_once", [True, False])
def test_a_setting_that_is_turned_back_gives_the_table_back(lamps, is_at_once):
    lamps.act("confirm", row=3)
    before = lamps.rows(), lamps.rows("isGiven")
    lamps.change("rating", kind="list")
    lamps = lamps if is_at_once else lamps.reopened()
    lamps.change("rating", kind="text")
    assert (lamps.rows(), lamps.rows("isGiven")) == before
    lamps.act("one_record", on=True)
    lamps = lamps if is_at_once else lamps.reopened()
    lamps.act("one_record", on=False)
    assert (lamps.rows(), lamps.rows("isGiven")) == before


def test_removing_a_column_keeps_what_was_said_of_the_rows(lamps):
    lamps.act("reject", row=2)
    lamps.act("type", row=4, column="price", value="")
    before = lamps.rows()
    lamps.act("remove", column="name")
    assert lamps.rows() == [row[1:] for row in before]
    lamps.change("price", name="name")
    assert lamps.rows() == lamps.reopened().rows() == [row[1:] for row in before]


def test_a_correction_says_which_other_rows_it_changed(tmp_path):
    user = on_pages(tmp_path, offers(*((name, f"<s>9{n}</s> <i>{n}</i>") for n, name in enumerate("ABC"))))
    user.pick("name", "//b")
    user.pick("price", "//s")
    changes = user.pick("", "//i", column="price", row=0)["changes"]
    assert [(it["row"], it["old"]["price"], it["new"]["price"]) for it in changes["rows"]] == [
        (1, "91", "1"),
        (2, "92", "2"),
    ]


def test_a_rule_for_a_rejection_is_offered_and_not_imposed(tmp_path):
    items = [(f"Thing {n}", f"<i>{n}</i>" + ("<em>Advert</em>" if n in (2, 5) else "")) for n in range(8)]
    user = on_pages(tmp_path, offers(*items))
    user.pick("name", "//b")
    user.pick("price", "//i")
    assert user.act("reject", row=2)["mayOffer"]
    offer = user.act("offer")["offer"]
    assert len(user.rows()) == 7
    assert [it["old"]["name"] for it in offer["rows"]] == ["Thing 5"]
    user.act("apply")
    assert len(user.rows()) == 6
    user.act("restore", row=0)
    assert ["Thing 2", "2"] in user.rows()


def test_a_row_number_means_the_row_that_was_seen(lamps):
    before, version = lamps.rows(), lamps.view["version"]
    lamps.act("reject", row=1, tab="one")
    lamps.act("reject", row=2, tab="two", version=version)
    assert lamps.rows() == before[:1] + before[3:]
    with pytest.raises(ActionError, match="another tab"):
        lamps.act("undo", tab="one")


def test_doubts_and_save_cover_every_page(tmp_path):
    plain = [offers(*((f"Thing {page}{n}", f"<i>{page}{n}</i>") for n in range(3))) for page in "1234"]
    user = on_pages(tmp_path, *plain, offers(("Odd", ""), ("Last", "<i>7</i>")), "<p>Closed</p>")
    user.pick("name", "//b")
    user.pick("price", "//i")
    doubts = [user.act("doubt") for _ in range(2)]
    assert [(it["page"], it.get("doubt", {}).get("row")) for it in doubts] == [
        ("f.html", None),
        ("e.html", 0),
    ]
    assert "No rows are found on f.html" in user.act("save")["saved"]["notes"][0]


def test_save_shows_each_row_that_a_crawl_will_give_otherwise(tmp_path):
    user = on_pages(tmp_path, offers(*[("Lamp", "<i>5</i>")] * 3, *[("Desk", "<i>7</i>")] * 40))
    user.pick("name", "//b")
    user.pick("price", "//i")
    for row in (30, 21, 17, 9, 4):
        user.act("type", row=row, column="price", value="")
    table = user.rows()
    differences = user.act("save")["saved"]["differences"]
    crawled = [
        list(row.values()) for row in Wrapper.load(tmp_path / "out/wrapper.json").extract(tmp_path / "a.html")
    ]
    wrong = [number for number, row in enumerate(table) if row != crawled[number]]
    assert wrong and [it["row"] for it in differences["rows"]] == wrong


def test_typed_columns_show_what_the_flow_gives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    items = [("A", "<i>1.299,50 €</i> <u>3. März 2024</u>"), ("B", "<i>7 €</i> <u>03.04.2024</u>")]
    html = '<html lang="de"><meta charset="utf-8">' + offers(
        *items, ("C", "<i>auf Anfrage</i> <u>1. Mai 2023</u>")
    )
    user = on_pages(tmp_path, html)
    user.pick("unit price", "//i", type="number")
    user.pick("day", "//u")
    user.change("day", type="date")
    assert user.rows("output") == [
        ["1299.50", "2024-03-03"],
        ["7", "2024-04-03"],
        ["auf Anfrage", "2023-05-01"],
    ]
    assert user.rows("isUnconverted")[2] == [True, False]
    with pytest.raises(ActionError, match="not a locale"):
        user.change("day", locale="nowhere")
    assert "“unit price” cannot be converted" in user.act("save")["saved"]["notes"][0]
    step = etree.parse(tmp_path / "out/flow.xml").find(".//extract")
    step.set("wrapper", str(tmp_path / "out/wrapper.json"))
    done = Crawl(on_page(etree.tostring(step, encoding="unicode")), {"/": html})
    assert [[as_text(it) for it in row.values()] for row in done.rows] == [
        *user.rows("output")[:2],
        ["", "2023-05-01"],
    ]


def test_a_given_locale_allows_only_its_own_order_of_day_and_month(tmp_path):
    user = on_pages(
        tmp_path, '<html lang="en-GB">' + offers(("A", "<u>03/04/2024</u>"), ("B", "<u>12/25/2024</u>"))
    )
    user.pick("day", "//u", type="date")
    assert user.rows("output") == [["2024-04-03"], ["2024-12-25"]]
    user.change("day", locale="en-GB")
    assert user.rows("isUnconverted") == [[False], [True]]


def test_wanted_columns_are_proposed_and_one_that_nothing_fits_is_clicked(shop):
    user = Driver(shop.path, propose=True, wanted=wanted_columns("price:number, xq7, link"))
    assert [(it["name"], it["type"]) for it in user.view["columns"]] == [
        ("price", "number"),
        ("xq7", None),
        ("link", None),
    ]
    assert user.rows("output")[0][:2] == ["221.00", None]
    user.pick("xq7", NAME)
    assert [it[1] for it in user.rows()] == [it.name for it in search("lamp")[:12]]


def test_a_proposed_table_is_edited_like_any_other(shop):
    user = Driver(shop.path, propose=True)
    table, names = user.rows(), [it["name"] for it in user.view["columns"]]
    assert (len(table), user.view["proposal"]) == (12, 0)
    assert user.view["columns"][names.index("link")]["kind"] == "link"
    assert user.act("choose_table", number=None)["columns"] == []
    user.act("undo")
    user.act("reject", row=2)
    user.act("remove", column=names[1])
    kept = [row[:1] + row[2:] for row in table[:2] + table[3:]]
    assert user.rows() == user.reopened().rows() == kept
    user.act("undo")
    user.act("restore", row=0)
    user.pick("rating", RATING, text="4.3")  # It takes the place of the proposed column of that name.
    place = names.index("rating")
    assert user.rows() == [
        [*it[:place], *it[place + 1 :], it[place] and it[place].split()[1]] for it in table
    ]
    assert user.act("save")["saved"]["differences"]["count"] == 0


def test_a_correction_is_not_taken_for_a_second_row_of_its_record(tmp_path):
    prices = [
        (f"Thing {n}", f'<i class="old">9{n}</i> <i>{n}</i>' + "<i>ask</i>" * (n == 2)) for n in range(5)
    ]
    user = on_pages(tmp_path, offers(*prices))
    user.pick("name", "//b")
    user.pick("price", "//i")
    for row in 0, 2:
        user.act("type", row=row, column="price", value=str(row))
    assert user.rows() == [[f"Thing {n}", str(n)] for n in range(5)]
    assert "doubt" not in user.act("doubt")


def test_a_click_with_one_proposed_columns_name_and_anothers_value_takes_that_value(shop):
    user = Driver(shop.path, propose=True)
    before, last = user.rows(), user.view["columns"][-1]["name"]
    user.act("pick", name=last, node=user.view["rows"][0]["cells"][0]["nodes"][0])
    assert user.view["columns"][0]["name"] == last and user.rows() == [it[:-1] for it in before]
