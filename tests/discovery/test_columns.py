"""What becomes a column, and that a gap shifts nothing. Rows are read from a page that was not given."""

import json
from urllib.parse import quote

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
    assert column(rows, "beds")[:3] == [None, "19", "20"]
    assert column(rows, "baths")[:4] == [None, "21", None, "23"]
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
        {"name": "Damson lamp", "price": "£43.00", "town": "Hull", "wood": "Oak"}
    ]


def test_a_script_with_one_value_is_a_column():
    pages = [page(f'<script type="application/json">{{"stock": {n}}}</script>', NAMES[n]) for n in range(3)]
    assert discover(pages, records="one")[0].extract(pages[2]) == [{"title": "Cedar", "stock": "2"}]


def test_words_that_other_pages_mark_stay_in_a_labelled_text():
    def body(n):
        word = "<a href=/brass>brass</a>" if n > 4 else "tin"
        return (
            f"<b class=price>£{n}</b><p><span class=name>Notes:</span> {NAMES[n]} wood and {word} parts</p>"
        )

    assert detail_row(body)["notes"] == "Hazel wood and brass parts"


def detail_row(body, head=lambda n: ""):
    def make(n):
        return page(body(n), f"{NAMES[n]} lamp").replace("</head>", f"{head(n)}</head>")

    return discover([make(n) for n in range(5)], records="one")[0].extract(make(7))[0]


@pytest.mark.parametrize(
    "fact, around",
    [
        ("<li>{}: {}</li>", "<ul>{}</ul>"),
        ("{}: {}<br>", "<p>{}</p>"),
        ("<li><b>{}</b>: {}</li>", "<ul>{}</ul>"),
        ("<div><p class=big>{1}</p><p class=small>{0}</p></div>", "<div>{}</div>"),
        ("<span>{}</span><span>{}</span>", "<div>{}</div>"),
    ],
)
def test_facts_are_found_by_their_labels(fact, around):
    def body(n):
        facts = {"Town": n % 3 != 1 and TOWNS[n % 7], "Maker": f"{NAMES[n + 9]} Ltd", "Weight": f"{n} kg"}
        facts["State"] = "Used" if n < 5 else "New"
        return around.format("".join(fact.format(*it) for it in facts.items() if it[1]))

    wanted = {"title": "Hazel lamp", "town": None, "maker": "Quince Ltd", "weight": "7 kg", "state": "New"}
    assert detail_row(body) == wanted


def test_a_detail_page_has_no_neighbours_teasers_or_echoes():
    def story(n):
        return f"The {NAMES[n]} lamp was made by hand in {TOWNS[n % 7]}, and has lit a hall ever since."

    def body(n):
        cards = (
            f"<div class=tile><h3><a href=/{it}>{it}</a></h3><b>£{len(it) + n}</b></div>"
            for it in NAMES[n + 1 : n + 5]
        )
        return f"""<b class=price>£{n}.50</b><p class=story>{story(n)}</p>
            <div class="nav-next"><a href="/{n}">{NAMES[n + 1]} shade</a></div>
            <div>{"".join(cards)}</div>"""

    def head(n):
        return (
            f'<link rel=canonical href="/lamps/{NAMES[n]}"><meta name=description content="{story(n)[:60]}…">'
        )

    assert detail_row(body, head) == {"title": "Hazel lamp", "price": "£7.50", "story": story(7)}


def test_a_byline_gives_its_date_and_author():
    [row, *_] = card_rows(lambda n: f"<p>Posted by {NAMES[n]} Lee on {n + 1} May 2024</p>")
    assert (row["author"], row["date"]) == ("Spruce Lee", "19 May 2024")


def test_signs_between_elements_are_no_part_of_a_value():
    def make(number):
        items = (
            f"<li>{n + 1} May 2024: <a href=/{n}>{NAMES[n]}</a></li>"
            for n in range(6 * number, 6 * number + 6)
        )
        return page(f"<ul>{''.join(items)}</ul>")

    assert rows_of(make)[0] == {"title": "Spruce", "date": "19 May 2024", "link": "/18"}


def test_a_page_with_many_facts_comes_before_its_many_cards():
    def make(n):
        facts = "".join(f"<dt>{it} shop</dt><dd>{n}{len(it)}{it[0]}</dd>" for it in TOWNS)
        card = "<li><a href=/{1}/{0}>{0} floor lamp {1}</a> <b>£{1}{2}</b> <i>{0} wood {1}</i></li>"
        cards = (card.format(it, n, len(it)) for it in NAMES[:12])
        story = (f"<p>{f'{it} {NAMES[n]} glows. ' * 12}</p>" for it in TOWNS * 3)
        return page(f"<dl>{facts}</dl><div>{''.join(story)}</div><ul>{''.join(cards)}</ul>", NAMES[n])

    assert len(rows_of(make)) == 1


@pytest.mark.parametrize("cut", ["{} lamp with…", "{} lamp...green silk"])
@pytest.mark.parametrize("is_always_there", [True, False])
def test_a_text_that_is_cut_short_is_taken_from_its_whole_copy(cut, is_always_there):
    names = [f"{it} lamp" + " with a shade of green silk" * (n % 5 == 0) for n, it in enumerate(NAMES)]

    def card(n):
        tip = f"title='{names[n]}'" * (is_always_there or n % 5 == 0)
        return f"<li><h3><a href=/{n} {tip}>{names[n] if n % 5 else cut.format(NAMES[n])}</a></h3><b>£{n}</b>"

    rows = rows_of(lambda number: page(f"<ul>{''.join(map(card, range(6 * number, 6 * number + 6)))}</ul>"))
    assert column(rows, "title") == names[18:] and list(rows[0]) == ["title", "price", "link"]


def test_a_numbered_heading_and_its_year_are_no_date():
    html = page("".join(f"<article><h3>Act {n}</h3><time>{1950 + n}</time></article>" for n in range(6)))
    assert list(discover(html)[0].extract(html)[1].values()) == ["Act 1", "1951"]


def test_values_that_recur_in_one_place_are_no_labels_although_a_constant_stands_like_them():
    rows = card_rows(lambda n: f"<ul><li>{TOWNS[n % 3]}<li>v{n}.1<li>Licence<li>{NAMES[n]} 2</ul>")
    assert list(rows[0].values()) == ["Spruce lamp", "Leeds", "v18.1", "Spruce 2", "/p/18"]


@pytest.mark.parametrize(
    "script", ["<script type='application/json'>{}</script>", "<script>var a = {};</script>"]
)
def test_an_array_in_a_record_is_one_list(script):
    def make(number):
        items = [
            {"name": NAMES[n], "tags": TOWNS[n % 4 :][: 1 + n % 2]} for n in range(6 * number, 6 * number + 6)
        ]
        return page(script.format(json.dumps({"items": items})))

    assert rows_of(make)[:2] == [
        {"name": "Spruce", "tags": ["Bath"]},
        {"name": "Teak", "tags": ["Hull", "Ripon"]},
    ]


def test_a_moment_or_an_address_has_no_parts():
    def inside(n):
        day = f"Sept. {n + 1}, 2024" if n % 5 else "-"
        return f"<i>2024-02-{n + 1:02} 01:{n:02}:07</i><u>{day}</u><b>https://lamps.test/{n}</b>"

    assert len(card_rows(inside)[0]) == 5


def test_the_titles_link_is_the_link_although_another_comes_first():
    def make(number):
        items = (
            f'<li><a href="/t/{TOWNS[n % 4]}">{TOWNS[n % 4]}</a>'
            f'<h2><a href="/p/{n}">{NAMES[n]} lamp</a></h2>£{n}'
            for n in range(6 * number, 6 * number + 6)
        )
        return page(f"<ul>{''.join(items)}</ul>", f"Lamps, page {number + 1}")

    assert column(rows_of(make), "link")[:2] == ["/p/18", "/p/19"]


def test_a_file_name_that_is_cut_short_is_read_from_its_link():
    def index(start):
        names = [f"{it} café{'-draft' * 9 * (n % 3 == 0)}.pdf" for n, it in enumerate(NAMES)][
            start : start + 8
        ]
        lines = (
            f"<a href='{quote(it)}'>{it if len(it) < 50 else it[:47] + '..&gt;'}</a> {n + 11}-Feb-2024 {n}7\n"
            for n, it in enumerate(names)
        )
        return names, page(f"<pre>{''.join(lines)}</pre>")

    names, later = index(8)
    assert column(discover(index(0)[1])[0].extract(later), "title") == names
