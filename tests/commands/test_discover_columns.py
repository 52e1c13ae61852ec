import json
import re

from demo_site import catalogue, server

from tests.commands.test_discover import FAST, STOCK, discover, read
from tests.labeller.driver import Driver
from tests.support import scrapy


def test_columns_come_from_the_list_and_the_details_in_the_order_given(tmp_path):
    asked = ("--columns", "weight:number, Product name, cost:number, colour", "--details")
    with server.serving() as site:
        done = discover(f"{site}/search?q=desk", *asked, "--save", "saved", "-O", "a.csv", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        again = scrapy(
            "nary", "crawl", "saved/out/flow.xml", "--limit", "2", "-O", "b.csv", *FAST, cwd=tmp_path
        )
    rows = {it["Product name"]: it for it in read(tmp_path / "a.csv")}
    lamps = catalogue.search("desk")
    assert len(rows) == len(lamps)
    for lamp in lamps:
        assert list(rows[lamp.name].items()) == [
            ("weight", lamp.weight.split()[0] if lamp.weight else ""),
            ("Product name", lamp.name),
            ("cost", lamp.price.removeprefix("£")),
            ("colour", lamp.colour or ""),
        ]
    assert [it in rows.values() for it in read(tmp_path / "b.csv")] == [True, True], again.stderr

    labeller = Driver(tmp_path / "saved")
    labeller.change("cost", name="pounds")
    labeller.act("save")
    assert ">weight, Product name, pounds, colour<" in (tmp_path / "saved/out/flow.xml").read_text()


def test_saved_pages_give_typed_columns_and_an_example_settles_one(tmp_path):
    asked = ("--columns", "delivery:date, n:number", "--example", "n=156")
    done = discover(STOCK, *asked, "-O", "rows.jsonl", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    rows = list(map(json.loads, (tmp_path / "rows.jsonl").read_text().splitlines()))
    assert list(rows[0].items()) == [("delivery", None), ("n", 156)]
    assert next(filter(None, (it["delivery"] for it in rows))) == "2025-03-02"


def test_a_text_that_is_not_of_its_type_is_null_and_status_1(tmp_path):
    rows = "".join(f"<tr><td>{a}<td>{b}" for a, b in [("Alder", "£20"), ("Birch", "£35"), ("Cedar", "ask")])
    (tmp_path / "a.html").write_text(f"<table><tr><th>Name<th>Price{rows}</table>", "utf-8")
    done = discover("a.html", "--columns", "name, price:number", "-O", "rows.csv", cwd=tmp_path)
    assert done.returncode == 1 and "'price' is null for 1 such value" in done.stderr
    assert [it["price"] for it in read(tmp_path / "rows.csv")] == ["20", "35", ""]


def test_a_type_that_fits_no_value_writes_nothing(tmp_path):
    done = discover(STOCK, "--columns", "product:date", "-O", "rows.csv", cwd=tmp_path)
    assert done.returncode == 1 and not (tmp_path / "rows.csv").exists()
    assert "no value of the column 'product' can be read as a date" in done.stderr


def test_no_number_is_taken_out_of_a_title(tmp_path):
    woods = "Ash", "Elm", "Fir", "Oak"
    rows = "".join(f"<tr><td>Lamp {n}<td>{n}1 in stock<td>{it} of {n} m" for n, it in enumerate(woods))
    (tmp_path / "a.html").write_text(f"<table><tr><th>Title<th>Stock<th>Note{rows}</table>")
    done = discover("a.html", "--columns", "title:number, stock:number, note:number", cwd=tmp_path)
    assert done.returncode == 1 and re.findall(r"'(\w+)' has texts", done.stderr) == ["title", "note"]


def test_a_name_that_fits_nothing_ends_with_1_and_shows_the_nearest_fields(tmp_path):
    done = discover(STOCK, "--columns", "product, author", "-O", "rows.csv", cwd=tmp_path)
    assert done.returncode == 1 and not (tmp_path / "rows.csv").exists()
    assert (
        "no field fits the column 'author'; the nearest are" in done.stderr
        and "code (“LL-1001”)" in done.stderr
    )


def test_a_column_keeps_its_field_when_later_pages_have_a_likelier_one(tmp_path):
    for page in range(12):
        later = '<p>Rating: <b class="rating">4.{}</b></p>' * (page == 11)
        card = '<li><h2>Lamp {}</h2><p><i class="stars">3.{}</i></p>'
        cards = (card.format(f"{page}{'abc'[n] * 3}", n) + later.format(n) for n in range(3))
        (tmp_path / f"{page:02}.html").write_text(f"<ul>{''.join(cards)}</ul>")
    done = discover(".", "--columns", "name, rating", "-O", "rows.csv", cwd=tmp_path)
    assert "Chose the rules again" in done.stdout, done.stderr
    assert [it["rating"] for it in read(tmp_path / "rows.csv")] == ["3.0", "3.1", "3.2"] * 12
