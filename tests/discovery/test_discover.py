"""What `discover` takes and gives, and the plain data under it."""

import httpx
import pytest

from scrapy_nary import NaryError, discover
from scrapy_nary.alignment.fields import fields_of
from scrapy_nary.alignment.records import RecordFinder
from scrapy_nary.page.document import parse
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.view import View
from tests.discovery.test_layouts import cards, lamps, page, table


@pytest.mark.parametrize(
    "pages",
    [
        [page("<p>We have sold lamps since 1980.</p><p>Come and see them.</p>")],
        [page("<p>Closed today.</p>")] * 2,
        ['<div id="app"></div><script src="app.js"></script>'],
        ['<div><a href="/">Home</a> <a href="/shop">Shop</a> <a href="/help">Help</a></div>'],
        [page("".join(f"<p>Clause {n}: {it * 30} applies.</p>" for n, it in enumerate("abcd")))],
        [b""],
    ],
)
def test_menus_and_footers_are_no_table(pages):
    assert discover(pages) == []


def test_a_folder_a_file_and_a_text_are_all_pages(tmp_path):
    (tmp_path / "a.html").write_text(table(0), encoding="utf-8")
    (tmp_path / "notes.txt").write_text("no page")
    for pages in tmp_path, str(tmp_path), tmp_path / "a.html", table(0), [table(0).encode()]:
        assert discover(pages)[0].columns == ["name", "town", "price", "stock"]


def test_one_response_of_an_http_client_is_a_page():
    response = httpx.Response(200, html=table(0), request=httpx.Request("GET", "http://a.test/"))
    assert discover(response)[0].columns == ["name", "town", "price", "stock"]


@pytest.mark.parametrize(
    ("pages", "options", "message"),
    [
        ([], {}, "no page was given"),
        ("https://shop.example/", {}, "is an address"),
        ("no-such-page.html", {}, "no-such-page.html: cannot be read"),
        (table(0), {"records": "two"}, 'use "auto", "one" or "many"'),
    ],
    ids=range(4),
)
def test_bad_input_is_named(pages, options, message):
    with pytest.raises(NaryError, match=message):
        discover(pages, **options)


def test_an_empty_folder_is_named(tmp_path):
    with pytest.raises(NaryError, match="has no pages"):
        discover(tmp_path)


def test_a_wrapper_shows_its_rules_and_has_a_profile():
    wrapper = discover([table(0), table(1)])[0]
    assert "header()='Price'" in wrapper.describe()
    assert wrapper.profile.rows == (6, 6)


def test_a_deep_page_needs_no_deep_stack():
    assert len(discover("<div>" * 1050 + cards(0), tables=1)[0].extract("<div>" * 1050 + cards(1))) == 6


def test_the_finder_gives_the_records_around_an_element_and_all_their_fields():
    document = parse(cards(0))
    finder = RecordFinder([PageIndex(View(document))])
    price = document.root.xpath("//*[@class='price']")[1]
    records, record = next(pair for pair in finder.around(price) if len(pair[0].records) == 6)
    assert record.seed is price.getparent()
    fields = fields_of(finder, records)
    [prices] = [it for it in fields if 1 in it.cells and it.cells[1].element is price]
    assert [cell.value for cell in prices.cells.values()] == [it["price"] for it in lamps(0)]
    assert prices.cells[1].place.element is price
    assert {"Buy now", "Share", "/share?p=Alder"} <= {value for it in fields for value in it.values}


def test_dates_of_one_month_stay_whole():
    days = [f"March {day}, 2024" for day in range(1, 7)]
    rows = "".join(
        f"<tr><td>{name}<td>{day}" for name, day in zip("Al Bo Cy Di Ed Flo".split(), days, strict=True)
    )
    html = f"<table><tr><th>Customer<th>Placed{rows}</table>"
    assert [list(row.values())[1:] for row in discover(html)[0].extract(html)] == [[it] for it in days]


def test_a_detail_page_keeps_all_its_tags():
    facts = {
        "Alder": ("Oak", ["new"]),
        "Birch": ("Ash", ["small", "warm"]),
        "Cedar": ("Elm", ["tall", "new", "red"]),
    }
    pages = [
        f"<h1>{name}</h1><dl><dt>Wood<dd>{wood}</dl><ul class=tags><li>{'<li>'.join(tags)}</ul>"
        for name, (wood, tags) in facts.items()
    ]
    assert discover(pages, records="one")[0].extract(pages[1]) == [
        {"title": "Birch", "wood": "Ash", "tags": ["small", "warm"]}
    ]


def test_a_text_may_end_with_the_sign_that_opens_a_number():
    rows = "".join(f"<tr><td>{name}<td>{tool}" for name, tool in [("Al", "C#"), ("Bo", "C#"), ("Cy", "C#")])
    html = f"<table><tr><th>Author<th>Language{rows}</table>"
    assert [row["language"] for row in discover(html)[0].extract(html)] == ["C#"] * 3
