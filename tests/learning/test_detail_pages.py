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


FACTS = "<dl><dt>Name:</dt><dd>{name}</dd><dt>Price:</dt><dd>{price}</dd></dl>"


def test_a_sheet_of_labelled_facts_is_read_with_no_seed():
    def sheet(rng):
        rows = first(products(rng))
        return html(f"<div>{fill(FACTS, rows)}</div>"), rows

    wrapper = learn(pages(sheet))
    assert [it.seed.tag for it in wrapper.cascades] == [""]
    assert_extracts(wrapper, unseen(sheet))


@pytest.mark.parametrize(
    "item",
    [
        "<li><b>Name:</b> <i>{name}</i> <b>Price:</b> <i>{price}</i> <b>Code:</b> <i>{code}</i></li>",
        "<div class='hit'><h3>{name}</h3><b>Price:</b> <i>{price}</i> <b>Code:</b> <i>{code}</i></div>",
    ],
)
def test_a_lone_item_with_labelled_facts_may_be_one_of_many_later(item):
    def site(rng, count=1):
        rows = products(rng, "name", "price", "code")[:count]
        return html(f"<ul>{fill(item, rows)}</ul>"), rows

    assert_learns(site, later=lambda rng: site(rng, 5))


def test_a_date_is_read_as_it_was_typed_and_not_from_a_copy_in_another_form():
    def article(rng, note=" (first draft), by post"):
        day, title = rng.randint(13, 28), products(rng)[0]["name"]
        head = f'<meta name="published" content="2021/03/{day}">'
        body = f'<h1>{title}</h1><div class="line">[Sent in on {day} Mar 2021{note}]</div>'
        return f"<html><head>{head}</head><body>{body}</body></html>", [
            {"title": title, "sent": f"{day} Mar 2021"}
        ]

    assert_learns(article, later=lambda rng: article(rng, rng.choice(["", " (by post)"])))
