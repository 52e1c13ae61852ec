"""What the labels leave open is settled by the votes of the routes that fit, or else is reported."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest

import scrapy_nary
from scrapy_nary import Wrapper
from scrapy_nary.wrapper.file_format import checksum
from scrapy_nary.wrapper.rules import Cascade, Route, Seed, Stage
from scrapy_nary.wrapper.scopes import RouteScope
from tests.learning.harness import learn, reloaded
from tests.learning.layouts import html

NAMES = ["Alder Lodge", "Birch House", "Cove View", "Dune Hut", "Elm Court", "Fern Barn"]
TOWNS = ["Leeds", "Old Bath", "York", "Wells", "Ripon", "Truro"]


def house(number, *, tagline=True, listed=True):
    """The town stands under the title, and again among the facts."""
    name, town = NAMES[number], TOWNS[number]
    facts = f"<dt>Town</dt><dd class='where' itemprop='locality'>{town}</dd>" * listed
    under = f"<p id='town'>{town}</p>" * tagline
    page = html(f"<h1>{name}</h1>{under}<dl><dt>Rooms</dt><dd>{number + 2}</dd>{facts}</dl>")
    return page, [{"name": name, "town": town if tagline or listed else None}]


@pytest.fixture(scope="module")
def houses():
    return learn([house(0), house(1)])


def test_a_gap_is_filled_where_the_other_routes_agree_and_stays_where_none_finds_a_value(houses):
    for page, rows in house(2, tagline=False), house(3, tagline=False, listed=False):
        assert houses.extract(page, warn=False) == rows


def test_rivals_that_were_stored_without_votes_give_no_values(houses):
    (cascade,) = houses.cascades
    stages = tuple(replace(it, votes=()) for it in cascade.stages)
    stored = reloaded(Wrapper(houses.columns, [replace(cascade, stages=stages)], houses.profile))
    page, _ = house(2, tagline=False)
    assert stored.extract(page, warn=False)[0]["town"] is None
    assert [it.column for it in stored.doubts(page)] == ["town"]


def test_votes_that_do_not_fit_the_rivals_are_refused(houses):
    body = json.loads(houses.dumps())
    head = {key: body.pop(key) for key in ("format", "version", "checksum")}
    body["cascades"][0]["rules"]["town"]["votes"].append(1)
    with pytest.raises(scrapy_nary.NaryError, match="the votes"):
        Wrapper.loads(json.dumps({**head, **body, "checksum": checksum(body)}).encode(), "houses.json")


def cards(numbers, odd=()):
    def price(n):
        return f"<div class='offer'><em>{n}9 euros</em></div>" if n in odd else f"<b class='cost'>£{n}5</b>"

    page = html("".join(f"<article class='hit'><h3>{NAMES[n]}</h3>{price(n)}</article>" for n in numbers))
    return page, [{"name": NAMES[n], "price": f"{n}9 euros" if n in odd else f"£{n}5"} for n in numbers]


@pytest.mark.parametrize("is_given", [False, True])
def test_a_gap_beside_an_unread_text_is_a_doubt_also_on_a_page_that_training_had_unlabelled(is_given):
    later, _ = cards([3, 4, 5], odd=[4])
    wrapper = learn([cards([1, 2, 3]), cards([2, 4, 5]), *[(later, None)] * is_given])
    (doubt,) = wrapper.doubts(later)
    assert (doubt.row, doubt.column) == (1, "price") and "49 euros" in doubt.reason
    assert wrapper.doubts(cards([3, 4, 5])[0]) == []


def test_the_form_of_a_corrected_page_joins_the_others():
    wrapper = learn([cards([1, 2, 3]), cards([2, 4, 5]), cards([3, 4, 5], odd=[4])])
    page, rows = cards(range(1, 6), odd=[1, 5])
    assert wrapper.extract(page, warn=False) == rows


def test_columns_whose_labels_coincide_get_a_cell_each_and_a_note():
    rows = [{"name": it, "opening": f"{n}.5", "closing": f"{n}.{5 + n // 2}"} for n, it in enumerate(NAMES)]
    lines = "".join("<tr><td>{name}<td>{opening}<td>{closing}".format(**it) for it in rows)
    page = html(f"<table><tr><th>Share<th>Start<th>End{lines}</table>")
    wrapper = scrapy_nary.train([(page, rows[:2])])
    assert wrapper.extract(page) == rows
    assert "'opening' and 'closing' are equal in every label" in str(wrapper.report)


def test_a_second_table_of_the_same_records_gives_no_rows():
    def page(start):
        rows = [{"team": it, "wins": str(start + 7 * n)} for n, it in enumerate(NAMES)]
        tables = {"north": rows[:3], "south": rows[3:], "overall": rows[::-1]}
        lines = {
            key: "".join("<tr><td>{team}<td>{wins}".format(**it) for it in its) for key, its in tables.items()
        }
        groups = "".join(
            f"<table id='{key}'><caption>{key}</caption>{it}</table>" for key, it in lines.items()
        )
        return html(groups), [{"group": "north" if n < 3 else "south", **it} for n, it in enumerate(rows)]

    wrapper = learn([(text, [*rows[:2], rows[-1]]) for text, rows in (page(10), page(21))])
    assert wrapper.extract(page(32)[0]) == page(32)[1]


def posts(topic, start):
    rows = [{"title": f"{it} {start}", "words": str(start + n)} for n, it in enumerate(NAMES)]
    items = (
        f"<article class='category-{topic} category-{'ab'[n % 2]}side post'>"
        f"<h3>{it['title']}</h3><b>{it['words']}</b></article>"
        for n, it in enumerate(rows)
    )
    return html("".join(items)), rows


def test_a_class_whose_like_vary_between_records_is_no_test():
    wrapper = learn([(page, [*rows[:2], rows[-1]]) for page, rows in (posts("law", 100), posts("law", 200))])
    assert wrapper.extract(posts("sport", 300)[0], warn=False) == posts("sport", 300)[1]


def test_a_value_left_blank_by_mistake_bends_no_rule():
    examples = Path(__file__).parents[2] / "sample_project/examples/stock"
    rows = list(csv.DictReader((examples / "a.csv").read_text("utf-8").splitlines()))
    wrapper = scrapy_nary.train([(examples / "a.html", [{**rows[0], "units": None}, *rows[1:]])])
    assert not wrapper.report.exact and "labelled null, which could not be learnt" in str(wrapper.report)
    assert wrapper.extract(examples / "a.html")[0]["units"] == rows[0]["units"]


def test_a_value_left_blank_on_a_detail_page_is_not_blamed_on_another_field():
    def page(number, more=""):
        facts = f"<tr><th>Town<td>{TOWNS[number]}<tr><th>Rooms<td>{number + 2}{more}"
        return html(f"<h1>{NAMES[number]}</h1><table>{facts}</table>")

    garden = "<tr><th>Garden<td>South"
    rows = [{"name": NAMES[0], "town": TOWNS[0]}, {"name": NAMES[1], "town": None}]
    wrapper = scrapy_nary.train([(page(0), rows[:1]), (page(1, garden), rows[1:])])
    assert not wrapper.report.exact
    assert wrapper.extract(page(2, garden)) == [{"name": NAMES[2], "town": TOWNS[2]}]


def test_a_dash_is_no_doubt(houses):
    assert houses.doubts(house(2)[0].replace(TOWNS[2], "-")) == []


def test_rivals_do_not_fill_a_gap_with_a_part_of_another_value():
    name, count = (Route(RouteScope("inside"), tag) for tag in ("a", "b"))
    last_number = Route(RouteScope("self"), "li", regexp=r"(\d+)\D*$")
    stages = Stage((name,)), Stage((count,), kinds=("9",), rivals=(last_number,), votes=(60,))
    page = "<ul><li><a>Lamp 7</a></li><li><a>Lamp 8</a> <i>25</i></li></ul>"
    rows = Wrapper(["name", "count"], [Cascade(Seed("li"), stages)]).extract(page)
    assert [it["count"] for it in rows] == [None, "25"]


def test_the_unlabelled_rows_choose_between_two_cuts_of_one_text():
    def page(start):
        sizes = [f"{start + n}{'KKKMGM'[n % 6]}" if n % 6 != 2 else None for n in range(12)]
        rows = [{"name": f"file{start + n}.zip", "size": it} for n, it in enumerate(sizes)]
        lines = (f"<a href=/f>{it['name']}</a>  2024-05-11 10:15  {it['size'] or '-'}\n" for it in rows)
        return f"<pre>{''.join(lines)}</pre>", rows

    wrapper = scrapy_nary.train([(html, rows[:3]) for html, rows in (page(100), page(200))])
    assert wrapper.extract(page(300)[0]) == page(300)[1]


def test_posts_by_a_few_authors_are_told_apart_by_their_numbers():
    def page(start):
        users = [("Ann", "Member", "120"), ("Ben", "Admin", "4,310"), ("Cleo", "Guest", "77")]
        rows = [
            dict(zip(("author", "rank", "posts"), users[n // 3 % 3], strict=True), number=f"#{start + n}")
            for n in range(10)
        ]
        post = (
            "<article><div class=inner><div class=user><h4>{author}</h4><h5>{rank}</h5><dd>{posts}</dd></div>"
            "<div class=main>" + "<p><i></i></p>" * 120 + "<ul><li><a href=/p>{number}</a></li></ul>"
            "<p>Quite so.</p></div></div></article>"
        )
        return "".join(post.format(**it) for it in rows), rows

    wrapper = scrapy_nary.train([page(1), page(11)])
    assert wrapper.report.exact and wrapper.extract(page(21)[0]) == page(21)[1]
