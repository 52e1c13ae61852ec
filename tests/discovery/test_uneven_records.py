"""Layouts in which some records lack a link or a value, or stand beside something that looks like them."""

import pytest

from scrapy_nary import discover
from tests.discovery.test_layouts import NAMES, TOWNS, page


def record(n):
    name, is_linked = f"{NAMES[n]} lamp", n % 8 not in (2, 5)
    return {
        "name": name,
        "link": f"<a href=/p/{n}>{name}</a>" if is_linked else name,
        "linked": f"<a href=/p/{n}>{name}</a>",
        "town": TOWNS[n % 7],
        "day": f"{n + 1} May 2020",
        "price": f"£{20 + 3 * n}.50",
        "text": f"It was made for a hall in {TOWNS[n % 5]} by the {NAMES[-n]} works.",
        "group": f"{n // 4 + 1} June 2021",
    }


def each(form, around="{}"):
    return lambda rows: around.format("".join(form.format(**it) for it in rows))


def grouped(head, form, around="{}"):
    def make(rows):
        return around.format(
            "".join(head.format(it[0]["group"], each(form)(it)) for it in (rows[:4], rows[4:]))
        )

    return make


def dated_once(rows):
    items = (
        f"<li><i>{it['group'] * (n % 4 == 0)}</i> {it['linked']} <b>{it['price']}</b>"
        for n, it in enumerate(rows)
    )
    return f"<ul>{''.join(items)}</ul>"


def tree(item, box):
    def node(rows):
        below = (
            box.format(node(rows[1:3]) + node(rows[3:]))
            if len(rows) > 3
            else rows[1:] and box.format(node(rows[1:]))
        )
        return item.format(below or "", **rows[0])

    return lambda rows: box.format(node(rows[:4]) + node(rows[4:5]) + node(rows[5:]))


ITEM = "<li>{link} <span class=p>{price}</span></li>"
CONTENTS = "<ul><li><a href=#a>Early lamps</a><li><a href=#b>Late lamps</a></ul>{}"
LAYOUTS = {
    "a flat list with titles that are no links": (each("<h3>{link}</h3><p class=t>{town}</p>"), "town"),
    "items with names that are no links": (each(ITEM, "<ul>{}</ul>"), "price"),
    "cells with names that are no links": (
        each("<tr><td>{link}<br><small>{town}</small><td>{price}", "<table><tr><th>Lamp<th>Price{}</table>"),
        "town price",
    ),
    "a date before the link of each line": (
        each("{day}: {linked} <i>{town}</i><br>", "<p>{}</p>"),
        "day town",
    ),
    "paragraphs after an introduction": (
        each("<p><b>{linked}</b><p>{text}<p><em>{day}</em>", "<p>All that we have today.{}<p>Ask for more."),
        "text",
    ),
    "two rows beside one cell": (
        each("<tr><td rowspan=2>{day}<td colspan=2>{linked}<tr><td>{town}<td>{price}", "<table>{}</table>"),
        "day town price",
    ),
    "groups after a table of contents": (
        grouped("<h2>{}</h2><ul>{}</ul>", "<li>{linked} - {text}</li>", CONTENTS),
        "text group",
    ),
    "a date in the first record of its day": (dated_once, "price group"),
    "a thread with no classes": (tree("<li>{linked} <i>{town}</i>{}</li>", "<ul>{}</ul>"), "town"),
    "replies beside their comment": (
        tree(
            "<div class=c><b>{town}</b><time>{day}</time><p>{linked}</p></div>{}",
            "<div class=replies>{}</div>",
        ),
        "town",
    ),
}


def rows_of(make):
    pages = [page(make(number)) for number in range(3)]
    return discover(pages[:2], tables=1)[0].extract(pages[2], warn=False)


def columns_of(rows):
    return [list(it) for it in zip(*(row.values() for row in rows), strict=True)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_record_is_a_row_with_its_own_values(layout):
    make, names = LAYOUTS[layout]
    records = list(map(record, range(24)))
    found = columns_of(rows_of(lambda number: make(records[8 * number :][:8])))
    for name in "name", *names.split():
        assert [it[name] for it in records[16:]] in found


def test_a_cell_has_both_levels_of_its_header():
    def make(number):
        head = "<tr><th rowspan=2><th colspan=2>Lamps<th colspan=2>Desks<tr>" + "<th>2023<th>2024" * 2
        rows = (
            f"<tr><th>{NAMES[n]}" + "".join(f"<td>{'$' * (n % 2)}{1901 + 10 * n + at}" for at in range(4))
            for n in range(6 * number, 6 * number + 6)
        )
        return f"<table><thead>{head}<tbody>{''.join(rows)}</table>"

    rows = rows_of(make)
    assert len(rows) == 24 and sorted(rows[2].values()) == ["2023", "2023", "Desks", "Maple"]


def test_a_fact_below_the_list_is_a_value_of_each_row():
    def make(number):
        items = each(ITEM, "<ul>{}</ul>")(map(record, range(8 * number, 8 * number + 8)))
        return f"{items}<dl><dt>Judge<dd>Ann {TOWNS[number]}</dl>"

    assert {it["judge"] for it in rows_of(make)} == {"Ann Bath"}


def test_a_pager_in_a_box_like_the_records_is_no_row():
    pager = "<div><ul class=pagination><li><a href=?p=1>1</a><li><a href=?p=2>2</a></ul><p>Page {}</p></div>"
    card = "<div><h3>{linked}</h3><p>{text}</p><ul><li><a href=/t>{town}</a></ul><b>{price}</b></div>"
    rows = rows_of(lambda n: each(card)(map(record, range(8 * n, 8 * n + 8))) + pager.format(n))
    assert len(rows) == 8


def test_a_line_that_may_be_a_lost_record_is_reported():
    with pytest.warns(UserWarning, match="may lack 4 records in plain text, such as “Cedar lamp – £26.50”"):
        discover(page(each("{link} – {price}<br>", "<p>{}</p>")(map(record, range(16)))))
