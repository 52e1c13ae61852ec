"""One labelled row a page is one record a page, unless the page repeats that whole record."""

from random import Random

import pytest

import scrapy_nary
from tests.learning.harness import assert_extracts, assert_learns, fill, learn, pages, products, unseen
from tests.learning.layouts import html

CARD = '<div class="item"><h3>{name}</h3><span class="cost">{price}</span></div>'


def first(rows):
    return rows[:1]


def cards(rng):
    rows = products(rng)
    return html(fill(CARD, rows)), rows


def offers(rng):
    """The cards repeat two of the record's three values."""
    rows, shop = products(rng), f"Shop {rng.randrange(1000)}"
    return html(f'<p class="shop">{shop}</p>{fill(CARD, rows)}'), [{"shop": shop, **row} for row in rows]


def first_only(site):
    return lambda rng: ((page := site(rng))[0], first(page[1]))


def test_a_page_that_repeats_the_whole_record_is_a_list():
    assert_learns(cards, label=first)


def test_a_page_that_repeats_a_part_of_the_record_is_one_record():
    assert_learns(first_only(offers))
    assert "--many-records" in str(scrapy_nary.train(pages(first_only(offers))).report)


def test_a_page_whose_heading_is_the_record_is_one_record_though_a_list_has_it_too():
    def item(rng):
        rows = products(rng)
        own = rng.choice(rows)
        top = f"<h1>{own['name']}</h1><p id='now'>{own['price']}</p>"
        return f"<html><body>{top}<h2>In this range</h2>{fill(CARD, rows)}</body></html>", [own]

    assert_learns(item)


def test_many_overrides_the_choice():
    assert_learns(offers, label=first, records="many")


def test_one_overrides_the_choice():
    assert_extracts(learn(pages(first_only(cards)), records="one"), unseen(first_only(cards)))


def test_one_refuses_a_second_row():
    with pytest.raises(scrapy_nary.NaryError, match="row 2: is a second row"):
        scrapy_nary.train([cards(Random(0))], records="one")


def test_an_unknown_choice_is_refused():
    with pytest.raises(scrapy_nary.NaryError, match='"one" or "many"'):
        scrapy_nary.train([cards(Random(0))], records="two")
