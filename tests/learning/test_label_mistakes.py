"""A slip in the labels is seen through or reported. It never becomes a rule."""

import pytest

import scrapy_nary
from tests.learning.harness import assert_extracts, assert_learns, fill, pages, products, three, unseen
from tests.learning.layouts import html


def cards(rng):
    rows = [{**row, "name": f"{row['name']} – l’été"} for row in products(rng)]
    return html(fill("<div class='item'><h3>{name}</h3><b>{price}</b></div>", rows)), rows


@pytest.mark.parametrize(
    "typed",
    [str.upper, lambda name: name.replace("’", "'").replace("–", "-")],
    ids=["capitals", "plain punctuation"],
)
def test_typing_habits_are_seen_through(typed):
    assert_learns(cards, label=lambda rows: [{**row, "name": typed(row["name"])} for row in three(rows)])


SLIPS = {
    "a sign left out": lambda row: [{**row, "price": row["price"][1:]}],
    "a value forgotten": lambda row: [{**row, "price": None}],
    "a value cut short": lambda row: [{**row, "name": row["name"].split(" –")[0]}],
    "two columns swapped": lambda row: [{"name": row["price"], "price": row["name"]}],
    "a row given twice": lambda row: [row, row],
}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_in_one_row_of_six_spoils_no_other_and_is_named(slip):
    first, second = ((page, three(rows)) for page, rows in pages(cards))
    first[1][1:2] = SLIPS[slip](first[1][1])
    try:
        wrapper = scrapy_nary.train([first, second])
    except scrapy_nary.NaryError as error:
        message = str(error)
    else:
        assert_extracts(wrapper, unseen(cards))
        message = str(wrapper.report)
    assert "row 2" in message or "row 3" in message
