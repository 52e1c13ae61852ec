"""Cards and lists of shops, forums and job boards."""

import pytest

from tests.learning.harness import assert_survives, fill, maybe, only, products, sometimes, with_gaps
from tests.learning.layouts import html, phrase, price, record, records, word

NAME, PRICE = '<h3 class="name">{name}</h3>', '<span class="price">{price}</span>'


def card(inner):
    return f'<div class="product">{inner}</div>'


def listing(rng, later, rows, usual, odd, around="{}"):
    return html(around.format("".join(fill(sometimes(rng, later, odd, usual), [row]) for row in rows))), rows


def a_badge_before_the_name(rng, later):
    return listing(
        rng, later, products(rng), card(NAME + PRICE), card('<span class="badge">New</span>' + NAME + PRICE)
    )


def an_old_price_before_the_price(rng, later):
    return listing(rng, later, products(rng), card(NAME + PRICE), card(NAME + "<del>$999.00</del> " + PRICE))


def a_card_with_one_more_class_and_wrapper(rng, later):
    odd = f'<div class="product featured"><div class="ribbon">{NAME}{PRICE}</div></div>'
    return listing(rng, later, products(rng), card(NAME + PRICE), odd)


def a_price_that_is_words(rng, later):
    rows = [{**row, "price": sometimes(rng, later, "Free", row["price"])} for row in products(rng)]
    return html(fill(card(NAME + PRICE), rows)), rows


def a_price_past_a_thousand(rng, later):
    rows = [{**row, "price": sometimes(rng, later, "1,299.00", row["price"][1:])} for row in products(rng)]
    return html(fill(card(NAME + "<p>Now only ${price} (incl. 20% VAT)</p>"), rows)), rows


def sold_out_in_place_of_the_price(rng, later):
    rows = [{**row, "price": sometimes(rng, later, None, row["price"])} for row in products(rng)]
    cards = (card(NAME + (PRICE if row["price"] else '<span class="gone">Sold out</span>')) for row in rows)
    return html("".join(it.format(**row) for it, row in zip(cards, rows, strict=True))), rows


def names_that_look_like_other_values(rng, later):
    odd = ["1984", "$5 Lamp", "AB-1234", "A, B (and C) - D", "灯", "2020-01-01"]
    rows = [{**row, "name": sometimes(rng, later, rng.choice(odd), row["name"])} for row in products(rng)]
    return html(fill(card(NAME + PRICE), rows)), rows


def a_long_name_cut_short_in_its_title(rng, later):
    rows = [{**row, "name": phrase(rng, 9, 12) if later else row["name"]} for row in products(rng)]
    template = card(
        '<img alt="{name:.32}" src="/i.png"><h3><a href="#" title="{name:.32}">{name}</a></h3>' + PRICE
    )
    return html(fill(template, rows)), rows


def replies_nested_in_comments(rng, later):
    rows = [
        {"author": word(rng), "text": phrase(rng, 4, 9), "votes": str(rng.randint(1, 50))} for _ in range(7)
    ]
    if later:
        rows[0]["votes"] = None
    opened = [
        f"<div class='comment'><b class='by'>{row['author']}</b>"
        f"{maybe('<i class=votes>{}</i>', row['votes'])}<p>{row['text']}</p>"
        for row in rows
    ]
    body = (
        "".join(opened[:3])
        + "</div>" * 3
        + "".join(opened[3:5])
        + "</div>" * 2
        + "</div>".join(opened[5:])
        + "</div>"
    )
    return html(body), rows


def a_post_that_quotes_another(rng, later):
    rows = [{"author": word(rng), "date": record(rng)["date"]} for _ in range(7)]
    post = (
        "<div class='post'><div class='body'>%s<p>I agree.</p></div>"
        "<div class='foot'><a class='user'>{author}</a> <time>{date}</time></div></div>"
    )
    quote = "<blockquote><a class='user'>quoted</a> wrote on <time>2001-01-01</time></blockquote>"
    return listing(rng, later, rows, post % "", post % quote)


def facts_told_apart_by_their_icons(rng, later):
    rows = [{"title": phrase(rng), "firm": phrase(rng, 1, 2), "town": phrase(rng, 1, 2)} for _ in range(7)]
    if later:
        with_gaps(rng, rows, "firm")
    jobs = (
        f"<article><h2>{row['title']}</h2><ul>{maybe('<li><i class=icon-firm></i> {}</li>', row['firm'])}"
        f"<li><i class=icon-pin></i> {row['town']}</li></ul></article>"
        for row in rows
    )
    return html("".join(jobs)), rows


def a_rating_in_a_class_name(rng, later):
    rows = [
        {"name": phrase(rng), "stars": rng.choice(["One", "Five"] if later else ["Two", "Three", "Four"])}
        for _ in range(7)
    ]
    return html(fill(card(NAME + '<p class="rating {stars}"><i></i></p>'), rows)), rows


def cards_in_rows_of_three(rng, later):
    rows = only(records(rng, rng.randint(7, 14) if later else 3), "name", "price")
    lines = (fill(f"<div class='col'>{NAME}{PRICE}</div>", rows[n : n + 3]) for n in range(0, len(rows), 3))
    return html("".join(f"<div class='row'>{line}</div>" for line in lines)), rows


def a_second_group(rng, later):
    groups = {record(rng)["date"]: products(rng)[:4] for _ in range(3 if later else 1)}
    body = "".join(
        f"<h2>{day}</h2><ul>{fill('<li><a>{name}</a> <b>{price}</b></li>', members)}</ul>"
        for day, members in groups.items()
    )
    return html(body), [{"day": day, **row} for day, members in groups.items() for row in members]


def a_banner_above_the_list(rng, later):
    rows, banner = products(rng), "<div><p>We are <b>closed on Monday</b></p></div>" * later
    return html(f"{banner}<div>{fill('<div><b>{name}</b> <span>{price}</span></div>', rows)}</div>"), rows


def a_product_without_the_price_that_its_related_products_have(rng, later):
    row = {"name": phrase(rng), "price": None if later else price(rng)}
    main = (
        f"<section class='main'><h1>{row['name']}</h1>"
        f"{maybe(PRICE.replace('{price}', '{}'), row['price'])}</section>"
    )
    return html(f"{main}<section class='related'>{fill(card(NAME + PRICE), products(rng))}</section>"), [row]


def a_single_record(rng, later):
    rows = products(rng)[: 1 if later else 7]
    return html(f"<ul>{fill('<li><a>{name}</a> <b>{price}</b></li>', rows)}</ul>"), rows


SITES = [
    a_badge_before_the_name,
    an_old_price_before_the_price,
    a_card_with_one_more_class_and_wrapper,
    a_price_that_is_words,
    a_price_past_a_thousand,
    sold_out_in_place_of_the_price,
    names_that_look_like_other_values,
    a_long_name_cut_short_in_its_title,
    replies_nested_in_comments,
    a_post_that_quotes_another,
    facts_told_apart_by_their_icons,
    a_rating_in_a_class_name,
    cards_in_rows_of_three,
    a_second_group,
    a_banner_above_the_list,
    a_product_without_the_price_that_its_related_products_have,
    a_single_record,
]


@pytest.mark.parametrize("site", SITES)
def test_three_rows_a_page(site):
    assert_survives(site)
