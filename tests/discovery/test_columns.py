"""What becomes a column, and that a gap shifts nothing. Rows are read from a page that was not given."""

import pytest

from scrapy_nary import discover
from tests.discovery.test_layouts import NAMES, TOWNS, page


def rows_of(make):
    return discover([make(number) for number in range(3)], tables=1)[0].extract(make(3))


def card_rows(inside, between=""):
    def make(number):
        cards = [
            f'<div class="card"><h2><a href="/p/{n}">{NAMES[n]} lamp</a></h2>{inside(n)}</div>'
            for n in range(6 * number, 6 * number + 6)
        ]
        return page("".join([*cards[:3], between, *cards[3:]]), f"Lamps, page {number + 1}")

    return rows_of(make)


def column(rows, name):
    return [row[name] for row in rows]


def test_units_tell_like_siblings_apart():
    def chips(n):
        texts = [f"{n + 40} m²", *[f"{n} beds"] * (n % 3 > 0), *[f"{n + 2} baths"] * (n % 2)]
        return "".join(f'<span class="chip">{it}</span>' for it in texts)

    rows = card_rows(chips)
    assert column(rows, "beds")[:3] == [None, "19 beds", "20 beds"]
    assert column(rows, "baths")[:4] == [None, "21 baths", None, "23 baths"]
    assert "page_title" not in rows[0]


def test_a_common_value_is_no_label_for_the_next():
    rows = card_rows(lambda n: f"<ul><li>{'Manual' if n % 3 else 'Automatic'}<li>{n}0 hp<li>{n} doors</ul>")
    assert column(rows, "hp")[:2] == ["180 hp", "190 hp"] and "manual" not in rows[0]


def test_a_text_with_several_values_is_also_cut():
    rows = card_rows(lambda n: f"<p>{2000 + n} · {n},500 km · {TOWNS[n % 7]}</p>")
    assert (rows[0]["year"], rows[0]["km"]) == ("2018", "18,500 km")
    assert {"Ripon", "2018 · 18,500 km · Ripon"} <= set(rows[0].values())


def test_a_sale_price_stays_with_the_prices():
    def prices(n):
        now, was = (f'<span class="amount"><bdi><span>$</span>{it}.00</bdi></span>' for it in (n, n + 9))
        return f"<p>{now if n % 3 else f'<del>{was}</del> <ins>{now}</ins>'}</p>"

    rows = card_rows(prices)
    assert [(it["amount"], it["old_price"]) for it in rows[:2]] == [("$18.00", "$27.00"), ("$19.00", None)]


def test_stars_in_a_class_are_a_rating():
    rows = card_rows(lambda n: f'<p class="stars {["One", "Two", "Five"][n % 3]}"></p><b>£{n}</b>')
    assert column(rows, "rating")[:3] == ["One", "Two", "Five"]


def test_links_are_told_apart_by_their_words():
    def papers(n):
        kinds = ["Agenda"] * (n % 3 > 0) + ["Minutes"] * (n % 4 > 0)
        return f"<b>£{n}</b><p>{' '.join(f'<a href=/{it[0]}{n}.pdf>{it}</a>' for it in kinds)}</p>"

    rows = card_rows(papers)
    assert column(rows, "agenda_link")[:3] == [None, "/A19.pdf", "/A20.pdf"]
    assert column(rows, "minutes_link")[:3] == ["/M18.pdf", "/M19.pdf", None]


@pytest.mark.parametrize(("link", "count"), [("https://ads.test/1", 6), ("/p/99", 7)])
def test_an_advert_is_no_row_but_a_paid_place_is(link, count):
    paid = f'<div class="card"><h2><a href="{link}">Best lamp</a></h2><b>£5</b><i>Sponsored</i></div>'
    assert len(card_rows(lambda n: f"<b>£{n}</b>", paid)) == count


def test_the_facts_of_cards_are_no_list_of_their_own():
    def facts(n):
        pairs = [("Maker", f"{NAMES[23 - n]} Works"), ("Value", f"£{n},000"), ("Closes", f"{n + 1} May 2026")]
        return f"<dl>{''.join(f'<dt>{a}<dd>{b}' for k, (a, b) in enumerate(pairs) if (n + k) % 4)}</dl>"

    assert column(card_rows(facts), "value")[:3] == ["£18,000", None, "£20,000"]


def test_a_list_that_opens_its_page_comes_before_the_page():
    def category(number):
        name = TOWNS[number]
        tiles = "".join(
            f'<div class="tile"><a href="/p/{n}">{NAMES[n]} lamp</a><span>£{n}</span></div>'
            for n in range(6 * number, 6 * number + 6)
        )
        about = f"<h2>Made in {name}</h2><div>{f'{name} has long made lamps. ' * 9}</div>"
        return page(f"<p>{f'The lamps of {name}. ' * 9}</p><div>{tiles}</div>{about}", f"{name} lamps")

    assert column(rows_of(category), "price") == [f"£{n}" for n in range(18, 24)]


def test_a_detail_page_has_no_suggestions_and_no_price_twice():
    def product(n):
        others = "".join(f'<div><a href="/p/{k}">{NAMES[k]}</a><b>£{k}</b></div>' for k in (n + 8, n + 16))
        data = f'{{"@type": "Product", "offers": {{"price": "{n + 40}.00"}}}}'
        return page(
            f'<script type="application/ld+json">{data}</script><p class="price">£{n + 40}.00</p>'
            f"<dl><dt>Town<dd>{TOWNS[n]}<dt>Wood<dd>Oak</dl><h2>You may also like</h2><div>{others}</div>",
            f"{NAMES[n]} lamp",
        )

    wrapper = discover([product(n) for n in range(3)], records="one")[0]
    assert wrapper.extract(product(3)) == [
        {"title": "Damson lamp", "price": "£43.00", "town": "Hull", "wood": "Oak"}
    ]


def test_a_script_with_one_value_is_a_column():
    pages = [page(f'<script type="application/json">{{"stock": {n}}}</script>', NAMES[n]) for n in range(3)]
    assert discover(pages, records="one")[0].extract(pages[2]) == [{"title": "Cedar", "stock": "2"}]
