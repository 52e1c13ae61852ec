"""Tables of scores and products."""

from functools import partial
from random import Random

import pytest

from tests.learning.harness import (
    assert_extracts,
    assert_survives,
    fill,
    learn,
    only,
    products,
    sometimes,
    unseen,
)
from tests.learning.layouts import html, phrase, records, word

SCORE = "<tr><td>{club}</td><td>{won}</td><td>{lost}</td></tr>"


def table(headers, body):
    return f"<table class='list'><tr>{''.join(f'<th>{it}</th>' for it in headers)}</tr>{body}</table>"


def scores(rng):
    return [
        {"club": phrase(rng), "won": str(rng.randint(0, 9)), "lost": str(rng.randint(0, 9))} for _ in range(7)
    ]


def columns_added_and_moved(rng, later):
    rows, order = scores(rng), rng.sample(["won", "drawn", "lost"], 3) if later else ["won", "lost"]
    line = "<tr><td>{club}</td>" + "".join(
        "<td>3</td>" if key == "drawn" else f"<td>{{{key}}}</td>" for key in order
    )
    return html(table(["Club", *map(str.title, order)], fill(line + "</tr>", rows))), rows


def a_column_taken_away(rng, later):
    if not later:
        return columns_added_and_moved(rng, later)
    rows = [{**row, "won": None} for row in scores(rng)]
    return html(table(["Club", "Lost"], fill("<tr><td>{club}</td><td>{lost}</td></tr>", rows))), rows


def a_sort_arrow_in_the_header(rng, later):
    rows = scores(rng)
    return html(table(["Club", "Won ▼" if later else "Won", "Lost"], fill(SCORE, rows))), rows


def the_header_repeated_in_the_body(rng, later):
    rows, again = scores(rng), "<tr><th>Club</th><th>Won</th><th>Lost</th></tr>" * later
    return html(table(["Club", "Won", "Lost"], fill(SCORE, rows[:4]) + again + fill(SCORE, rows[4:]))), rows


def an_advert_and_a_pager_between_the_rows(rng, later):
    rows, extra = scores(rng), "<tr><td colspan=3><a href='/ad'>Win a car</a></td></tr>" * later
    return html(
        table(["Club", "Won", "Lost"], fill(SCORE, rows[:4]) + extra + fill(SCORE, rows[4:]) + extra)
    ), rows


def equal_ranks_share_a_cell(rng, later):
    rows = [{"rank": str(n + 1), **row} for n, row in enumerate(scores(rng))]
    lines = [f"<tr><td>{{rank}}</td>{SCORE[4:]}"] * len(rows)
    if later:
        rows[3]["rank"], lines[2], lines[3] = "3", lines[2].replace("<td>", "<td rowspan=2>", 1), SCORE
    body = "".join(line.format(**row) for line, row in zip(lines, rows, strict=True))
    return html(table(["#", "Club", "Won", "Lost"], body)), rows


def a_name_that_is_no_link(rng, later):
    rows = [{**row, "link": sometimes(rng, later, None, f"/p/{word(rng)}")} for row in products(rng)]
    linked = "<tr><td><a href='{link}'>{name}</a></td><td>{price}</td><td><a href='/buy'>Buy</a></td></tr>"
    plain = linked.replace("<a href='{link}'>{name}</a>", "{name}")
    return html(
        f"<table>{''.join(fill(linked if row['link'] else plain, [row]) for row in rows)}</table>"
    ), rows


def products_laid_out_in_a_table(rng, later):
    rows = only(records(rng, rng.choice([7, 8, 11]) if later else 6), "name", "price")
    lines = (
        fill("<td><a href='#'>{name}</a><br><b>{price}</b></td>", rows[n : n + 3])
        for n in range(0, len(rows), 3)
    )
    return html(f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"), rows


def a_table_inside_a_cell(rng, later):
    rows, inner = products(rng), "<table><tr><td>Size</td><td>XL</td><td>$1.00</td></tr></table>"
    line = "<tr><td>{name}</td><td>%s</td><td>{price}</td></tr>"
    body = "".join(fill(line % sometimes(rng, later, inner, "none"), [row]) for row in rows)
    return html(f"<table><tr><th>Name<th>Note<th>Price</tr>{body}</table>"), rows


def two_records_of_a_rotated_table_share_a_cell(rng, later):
    rows = products(rng)
    cells = fill("<td>{price}</td>", rows)
    if later:
        rows[1]["price"] = rows[0]["price"]
        cells = fill("<td colspan=2>{price}</td>", rows[:1]) + fill("<td>{price}</td>", rows[2:])
    return html(table(["", *(row["name"] for row in rows)], f"<tr><th>Price</th>{cells}</tr>")), rows


SITES = [
    a_table_inside_a_cell,
    two_records_of_a_rotated_table_share_a_cell,
    columns_added_and_moved,
    a_column_taken_away,
    a_sort_arrow_in_the_header,
    the_header_repeated_in_the_body,
    an_advert_and_a_pager_between_the_rows,
    equal_ranks_share_a_cell,
    a_name_that_is_no_link,
    products_laid_out_in_a_table,
]


@pytest.mark.parametrize("site", SITES)
def test_three_rows_a_page(site):
    assert_survives(site)


def test_one_label_in_a_table_of_cards_stands_for_every_column():
    site = partial(products_laid_out_in_a_table, later=False)
    page, rows = site(Random(0))
    assert_extracts(learn([(page, rows[:1])]), unseen(site))
