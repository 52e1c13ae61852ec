"""A few rows are enough, and the report says what was made of the others."""

from functools import partial
from random import Random

import pytest

import scrapy_nary
from tests.learning.harness import assert_extracts, assert_learns, fill, learn, only, pages, three, unseen
from tests.learning.layouts import LAYOUTS, html, price, records

PICKS = {
    "the first three": lambda rows: rows[:3],
    "the last two": lambda rows: rows[-2:],
    "every other": lambda rows: rows[1::2],
    "out of order": lambda rows: [rows[4], rows[0], rows[2]],
    "all, backwards": lambda rows: rows[::-1],
    "all but one": lambda rows: rows[:2] + rows[3:],
    "one": lambda rows: rows[2:3],
}
CARD = '<div class="item"><h3>{name}</h3><span class="cost">{price}</span></div>'
LINE = "<tr><td>{name}</td><td>{price}</td></tr>"


def products(rng, count=None):
    return only(records(rng, count or rng.randint(6, 9)), "name", "price")


def cards(rng):
    rows = products(rng)
    return html(fill(CARD, rows)), rows


@pytest.mark.parametrize("pick", PICKS)
@pytest.mark.parametrize("name", ["table", "list", "rotated", "factorised"])
def test_any_few_rows_of_a_single_page(name, pick):
    page, rows = LAYOUTS[name].page(1, count=12)
    wrapper = learn([(page, PICKS[pick](rows))])
    assert_extracts(wrapper, [LAYOUTS[name].page(seed) for seed in range(2, 6)])


@pytest.mark.parametrize("picked", [(0, 1, 2), (0, 11), (7, 2, 4)])
def test_a_few_cells_of_a_cross_table_in_different_columns(picked):
    page, rows = LAYOUTS["cross"].page(1, count=12)
    wrapper = learn([(page, [rows[n] for n in picked])])
    assert_extracts(wrapper, [LAYOUTS["cross"].page(seed) for seed in range(2, 6)])


def striped_table(rng):
    rows = products(rng)
    lines = (f'<tr class="{("odd", "even")[n % 2]}">{fill(LINE[4:], [row])}' for n, row in enumerate(rows))
    return html(f"<table>{''.join(lines)}</table>"), rows


def test_stripes_are_about_position():
    assert_learns(striped_table, label=lambda rows: [rows[0], rows[2], rows[4]])


def adverts(rng, wanted=False):
    rows = products(rng, 9)
    paid = rng.sample(rows[2:-1], 2)
    items = (fill(CARD.replace("item", "item sponsored") if row in paid else CARD, [row]) for row in rows)
    return html("".join(items)), [row for row in rows if wanted or row not in paid]


def another_table(rng):
    rows = products(rng)
    tables = [
        f'<table id="{name}"><tr><th>Item</th><th>Price</th></tr>{fill(LINE, members)}</table>'
        for name, members in (("stock", rows), ("viewed", products(rng, 3)))
    ]
    return html("".join(tables)), rows


def another_table_under_another_heading(rng):
    rows = products(rng)
    parts = [
        f"<h2>{title}</h2><table>{fill(LINE, members)}</table>"
        for title, members in (("In stock", rows), ("Sold", products(rng, 3)))
    ]
    return html("".join(rng.sample(parts, 2))), rows


def another_table_with_other_headers(rng):
    rows = products(rng)
    parts = [
        f"<table><tr><th>{first}</th><th>{second}</th></tr>{fill(LINE, members)}</table>"
        for first, second, members in (("Item", "Price", rows), ("Carrier", "Fee", products(rng, 3)))
    ]
    return html("".join(rng.sample(parts, 2))), rows


def same_cards_in_a_sidebar(rng):
    rows = products(rng)
    return html(f"<main>{fill(CARD, rows)}</main><aside>{fill(CARD, products(rng, 3))}</aside>"), rows


@pytest.mark.parametrize("label", [list, three])
@pytest.mark.parametrize(
    "site",
    [
        another_table,
        another_table_under_another_heading,
        another_table_with_other_headers,
        same_cards_in_a_sidebar,
    ],
)
def test_look_alikes_in_another_part_of_the_page_are_unwanted(site, label):
    assert_learns(site, label=label)


def test_look_alikes_with_an_advert_class_are_unwanted():
    assert_learns(adverts)


def test_partial_overrides_the_decision():
    assert_learns(adverts, later=partial(adverts, wanted=True), labels="partial")


def test_complete_overrides_the_decision():
    def top_three(rng):
        page, rows = cards(rng)
        return page, rows[:3]

    assert_learns(top_three, labels="complete")


def test_the_report_says_what_it_decided():
    few = scrapy_nary.train([(page, rows[:3]) for page, rows in pages(cards)])
    assert "partial" in str(few.report).lower()
    assert "complete" in str(scrapy_nary.train(pages(adverts)).report).lower()


def test_the_report_shows_what_else_was_found():
    page, rows = cards(Random(0))
    report = str(scrapy_nary.train([(page, rows[:3])]).report)
    assert "3 rows labelled" in report
    assert f"{len(rows)} found" in report
    assert rows[3]["name"] in report


def reduced(rng, at=(4,)):
    """A reduced item has two prices. Labels on other items do not say which is meant."""
    rows = products(rng, 7)
    items = [fill(CARD, [row]) for row in rows]
    for n in at:
        items[n] = items[n].replace("</h3>", f"</h3><span class='usual'>{price(rng)}</span>")
    return html("".join(items)), rows


def test_a_row_on_which_good_rules_disagree_is_the_one_to_label_next():
    page, rows = reduced(Random(0))
    report = scrapy_nary.train([(page, rows[:3])]).report
    assert (report.doubts[0].row, report.doubts[0].column) == (4, "price")
    assert "label" in report.doubts[0].message.lower()
    assert rows[4]["name"] in report.doubts[0].message
    assert report.doubts[0].message in str(report)


def test_labelling_that_row_settles_the_doubt():
    page, rows = reduced(Random(0))
    wrapper = scrapy_nary.train([(page, [*rows[:3], rows[4]])])
    assert not wrapper.report.doubts
    assert_extracts(wrapper, unseen(partial(reduced, at=(0, 5))))


def test_a_regular_page_raises_no_warning():
    assert "warning" not in str(
        scrapy_nary.train([(page, three(rows)) for page, rows in pages(cards)]).report
    )


def test_a_page_without_labels_is_evidence():
    page, rows = reduced(Random(1))
    report = scrapy_nary.train([cards(Random(0)), (page, None)]).report
    assert report.exact
    assert (report.doubts[0].example, report.doubts[0].row) == (1, 4)
    assert rows[0]["name"] in str(report)


def test_labels_that_no_rule_gives_are_reported():
    page, rows = cards(Random(0))
    rows[1]["price"], rows[4]["price"] = rows[4]["price"], rows[1]["price"]
    report = scrapy_nary.train([(page, rows), cards(Random(1))]).report
    assert not report.exact
    assert rows[1]["price"] in str(report)


@pytest.mark.parametrize(
    "script", ['<script src="/app.js"></script>', "<script>render(fetch('/api'))</script>"]
)
def test_a_page_filled_in_by_script_is_named_as_such(script):
    page = f'<html><head><title>Shop</title></head><body><div id="root"></div>{script}</body></html>'
    with pytest.raises(scrapy_nary.NaryError, match=r"(?i)script"):
        scrapy_nary.train([(page, products(Random(0)))])
