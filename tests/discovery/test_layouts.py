"""One small site for each layout. A wrapper is found on two pages and run on a third."""

import json

import pytest

from scrapy_nary import Wrapper, discover, train

NAMES = """Alder Birch Cedar Damson Elder Fir Gorse Hazel Ivy Juniper Kapok Larch Maple Nutmeg Olive Pine
    Quince Rowan Spruce Teak Ulmus Vine Willow Yew""".split()
TOWNS = ["Leeds", "York", "Bath", "Hull", "Ripon", "Derby", "Ely"]


def page(body, title="Lamps"):
    return f"""<html><head><title>{title}</title></head><body>
    <nav><ul>{"".join(f'<li><a href="/{it}">Shops in {it}</a></li>' for it in TOWNS)}</ul></nav>
    <main><h1>{title}</h1>{body}</main>
    <footer><a href="/terms">Terms</a> <a href="/privacy">Privacy</a> <a href="/jobs">Jobs</a></footer>
    </body></html>"""


def lamps(number):
    """The six lamps of a page. Every third has no town."""
    return [
        {
            "name": f"{NAMES[n]} lamp",
            "town": TOWNS[n % 7] if n % 3 != 1 else None,
            "price": f"£{20 + 3 * n}.50",
        }
        for n in range(6 * number, 6 * number + 6)
    ]


def each(template, rows, town="{town}"):
    return "".join(
        template.format(**it | {"town": town.format(**it) if it["town"] else "", "slug": it["name"][:-5]})
        for it in rows
    )


def table(number):
    rows = each("<tr><td>{name}</td><td>{town}</td><td>{price}</td><td>In stock</td></tr>", lamps(number))
    return page(f"<table><tr><th>Name</th><th>Town</th><th>Price</th><th>Stock</th></tr>{rows}</table>")


def cards(number):
    card = """<div class="card"><a href="/p/{slug}"><img src="/i/{slug}.jpg" alt="{name}"></a>
        <h2><a href="/p/{slug}">{name}</a></h2>{town}<span class="price">{price}</span>
        <a href="/share?p={slug}">Share</a><button>Buy now</button></div>"""
    halves = lamps(number)[:3], lamps(number)[3:]
    return page(
        "".join(f'<div class="row">{each(card, it, "<span class=town>{town}</span>")}</div>' for it in halves)
    )


def flat(number):
    return page(each("<h3>{name}</h3>{town}<p>Price: {price}</p>", lamps(number), "<p>Town: {town}</p>"))


def unmarked_header(number):
    rows = each("<div><span>{name}</span><span>{town}</span><span>{price}</span></div>", lamps(number))
    return page(f"<div><div><span>Name</span><span>Town</span><span>Price</span></div>{rows}</div>")


def groups(number):
    item = '<li><b class="name">{name}</b>{town}<span class="price">{price}</span></li>'
    return page(
        "".join(
            f"<h2>Range {'ABCDEFGH'[2 * number + n]}</h2>"
            f"<ul>{each(item, rows, '<i class=town>{town}</i>')}</ul>"
            for n, rows in enumerate([lamps(number)[:2], lamps(number)[2:]])
        )
    )


def rotated(number):
    def row(label, key, tag):
        cells = "".join(f"<{tag}>{it[key] or ''}</{tag}>" for it in lamps(number))
        return f"<tr><th>{label}</th>{cells}</tr>"

    return page(
        f"<table>{row('Name', 'name', 'th')}{row('Town', 'town', 'td')}{row('Price', 'price', 'td')}</table>"
    )


def script(number):
    return page(f'<div id="app"></div><script>var state = {json.dumps({"lamps": lamps(number)})};</script>')


def detail(number):
    lamp = lamps(0)[number]
    facts = {
        "Town": lamp["town"],
        "Price": lamp["price"],
        "Weight": f"{number + 2} kg",
        "Seller": "Lamp shop",
    }
    sheet = "".join(f"<dt>{label}</dt><dd>{value}</dd>" for label, value in facts.items() if value)
    related = each('<li><a href="/p/{slug}">{name}</a> <b>{price}</b></li>', lamps(number % 3 + 1))
    return page(f'<dl>{sheet}</dl><ul class="related">{related}</ul>', lamp["name"])


def best(make, pages=2):
    return Wrapper.loads(discover([make(number) for number in range(pages)])[0].dumps(), "wrapper")


def renamed(rows, name):
    return [{name if key == "name" else key: value for key, value in row.items()} for row in rows]


def test_names_come_from_headers_and_a_column_with_one_stays_though_it_is_constant():
    assert best(table).extract(table(2)) == [it | {"stock": "In stock"} for it in lamps(2)]


def test_names_come_from_the_keys_of_a_script():
    assert best(script).extract(script(2)) == lamps(2)


def test_a_wide_table_keeps_every_column():
    def line(tag, texts):
        return f"<tr>{''.join(f'<{tag}>{it}</{tag}>' for it in texts)}</tr>"

    heads = [f"{a} {b}" for a in NAMES[:6] for b in TOWNS]
    rows = [[f"{NAMES[n]}{k}" if k % 2 else f"{n}{k}" for k in range(len(heads))] for n in range(5)]
    wide = page(f"<table>{line('th', heads)}{''.join(line('td', it) for it in rows)}</table>")
    assert [list(it.values()) for it in discover(wide)[0].extract(wide)] == rows


def test_cards_have_each_value_once_and_no_buttons_or_share_links():
    wrapper = best(cards)
    assert wrapper.columns == ["title", "town", "price", "link", "image"]
    links = [{"link": f"/p/{it}", "image": f"/i/{it}.jpg"} for it in NAMES[12:18]]
    assert wrapper.extract(cards(2)) == [
        a | b for a, b in zip(renamed(lamps(2), "title"), links, strict=True)
    ]


def test_a_flat_list_has_null_for_a_gap_and_no_labels_in_its_values():
    assert best(flat).extract(flat(2)) == renamed(lamps(2), "title")


def test_a_header_that_is_not_marked_is_no_row_but_names_the_columns():
    assert best(unmarked_header).extract(unmarked_header(2)) == lamps(2)


def test_rows_have_the_heading_of_their_group():
    headings = [{"group": f"Range {it}"} for it in "EEFFFF"]
    assert best(groups).extract(groups(2)) == [a | b for a, b in zip(lamps(2), headings, strict=True)]


def test_a_rotated_table_has_a_row_for_each_column():
    assert best(rotated).extract(rotated(2)) == lamps(2)


def test_a_cross_table_is_offered_after_its_rows():
    rows = "".join(
        f"<tr><th>{name}</th>{''.join(f'<td>{10 * n + m}</td>' for m in range(3))}</tr>"
        for n, name in enumerate(NAMES[:4], 1)
    )
    cross = page(f"<table><tr><th></th><th>Leeds</th><th>York</th><th>Bath</th></tr>{rows}</table>")
    tables = [wrapper.extract(cross) for wrapper in discover(cross)]
    assert len(tables[0]) == 4
    [cells] = [it for it in tables if len(it) == 12]
    assert cells[5] == {"row": "Birch", "column": "Bath", "value": "22"}


def test_detail_pages_give_a_row_each_of_what_varies():
    wrapper = best(detail, 4)
    facts = ["title", "town", "price", "weight"]
    assert wrapper.columns == [*facts, "seller"]  # Labelled, though the same on these pages.
    rows = [[row[it] for it in facts] for number in (4, 5) for row in wrapper.extract(detail(number))]
    assert rows == [["Elder lamp", None, "£32.50", "6 kg"], ["Fir lamp", "Derby", "£35.50", "7 kg"]]


def test_one_detail_page_gives_its_labelled_values():
    [row] = discover(detail(0))[0].extract(detail(2))
    assert row == {
        "title": "Cedar lamp",
        "town": "Bath",
        "price": "£26.50",
        "weight": "4 kg",
        "seller": "Lamp shop",
    }


def test_records_chooses_between_a_list_and_a_detail_page():
    pages = [detail(number) for number in range(3)]
    assert len(discover(pages, records="many")[0].extract(pages[0])) == 6
    assert [len(it.extract(pages[0])) for it in discover(pages, records="one")] == [1]


def test_a_tree_has_a_row_for_every_level():
    def reply(n, inner=""):
        text = f'<b class="author">{NAMES[n]}</b><p class="text">I have had mine for {n + 2} years</p>'
        return f'<li class="post">{text}{inner and f"<ul>{inner}</ul>"}</li>'

    thread = page(f"<ul>{reply(0, reply(1, reply(2)) + reply(3))}{reply(4)}{reply(5, reply(6))}</ul>")
    assert [row["author"] for row in discover(thread)[0].extract(thread)] == NAMES[:7]


def test_a_cell_that_spans_rows_is_in_each():
    spans = page("""<table><tr><th>Town</th><th>Name</th><th>Price</th></tr>
        <tr><td rowspan="2">Leeds</td><td>Alder</td><td>£20</td></tr><tr><td>Birch</td><td>£23</td></tr>
        <tr><td>York</td><td>Cedar</td><td>£26</td></tr></table>""")
    assert [list(row.values()) for row in discover(spans)[0].extract(spans)] == [
        ["Leeds", "Alder", "£20"],
        ["Leeds", "Birch", "£23"],
        ["York", "Cedar", "£26"],
    ]


def test_xml_records_have_the_attributes_of_their_groups():
    lamp = "<lamp><name>{name}</name><price>{price}</price></lamp>"
    days = (f'<day date="2026-05-0{n + 1}">{each(lamp, lamps(n))}</day>' for n in range(2))
    feed = f'<?xml version="1.0"?><sales>{"".join(days)}</sales>'
    assert discover(feed)[0].extract(feed)[6] == {
        "name": "Gorse lamp",
        "price": "£38.50",
        "date": "2026-05-02",
    }


@pytest.mark.parametrize("make", [table, cards, groups, flat, rotated, detail])
def test_the_rows_train_back_to_the_same_table(make):
    found = best(make)
    trained = train([(make(number), found.extract(make(number))) for number in range(2)])
    assert trained.extract(make(2)) == found.extract(make(2))


def test_an_empty_cell_shifts_no_neighbour():
    counts = [("6", "17"), ("", "55"), ("9", ""), ("98", ""), ("31", "25"), ("", "17")]
    rows = [[name, *pair] for name, pair in zip(NAMES, counts, strict=False)]
    grid = page("".join(f"<div>{''.join(f'<div>{it}</div>' for it in row)}</div>" for row in rows))
    assert [[it or "" for it in row.values()] for row in discover(grid)[0].extract(grid)] == rows


def test_a_label_that_few_records_have_names_no_column_and_brackets_are_cut():
    note = ["<strong>Sold out:</strong> ", "", "", "", "", ""]
    items = page(
        "".join(
            f'<div><h2>{it["name"]}</h2>{lead}<em class="price">{it["price"]}</em>'
            f'<i class="town">({town})</i></div>'
            for it, lead, town in zip(lamps(0), note, TOWNS, strict=False)
        )
    )
    row = discover(items)[0].extract(items)[0]
    assert row.items() >= {"title": "Alder lamp", "price": "£20.50", "town": "Leeds"}.items()
