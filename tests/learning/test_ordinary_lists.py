"""Things that ordinary lists and tables do, one at a time."""

import pytest

from tests.learning.harness import (
    assert_learns,
    fill,
    maybe,
    products,
    three,
    with_gaps,
)
from tests.learning.layouts import html, phrase, price, word


def two_fields_in_one_text(rng):
    rows = [{"name": phrase(rng), "town": word(rng).title(), "price": price(rng)} for _ in range(8)]
    items = (
        f"<li><span>{row['name']}{maybe(' ({})', row['town'])}</span> <b>{row['price']}</b></li>"
        for row in with_gaps(rng, rows, "town")
    )
    return html(f"<ul>{''.join(items)}</ul>"), rows


def two_fields_split_by_a_comma(rng):
    rows = [{"name": phrase(rng), "town": phrase(rng, 1, 2)} for _ in range(8)]
    items = (f"<li>{row['name']}{maybe(', {}', row['town'])}</li>" for row in with_gaps(rng, rows, "town"))
    return html(f'<ul class="staff">{"".join(items)}</ul>'), rows


def value_inside_a_text_with_line_breaks(rng):
    rows = products(rng, "name", "code", "date")
    items = (
        f"<div class='note'><h3>{row['name']}</h3><p>{phrase(rng, 3, 9)}.\n   {phrase(rng)}.<br>Order\n"
        f"  number {row['code']}, in stock\n since {row['date']}.<br>\n{phrase(rng, 2, 6)}.</p></div>"
        for row in rows
    )
    return html("".join(items)), rows


def bare_siblings_without_the_middle_one(rng):
    rows = with_gaps(rng, products(rng, "name", "code", "price"), "code")
    items = ("".join(maybe("<span>{}</span> ", value) for value in row.values()) for row in rows)
    return html("".join(f"<div>{item}</div>" for item in items)), rows


def bare_lines_without_the_middle_one(rng):
    rows = with_gaps(rng, products(rng, "name", "code", "price"), "code")
    return html("".join(f"<p>{'<br>'.join(filter(None, row.values()))}</p>" for row in rows)), rows


def record_over_two_table_rows(rng):
    rows = with_gaps(rng, [{**row, "note": phrase(rng, 4, 8)} for row in products(rng)], "price")
    body = fill("<tr><td>{name}</td><td>{price}</td></tr><tr><td colspan=2>{note}</td></tr>", rows)
    return html(f"<table><tr><th>Item</th><th>Price</th></tr>{body}</table>"), rows


def record_whose_second_table_row_is_optional(rng):
    rows = with_gaps(rng, [{**row, "note": phrase(rng, 4, 8)} for row in products(rng)], "note")
    body = "".join(
        fill("<tr><td>{name}</td><td>{price}</td></tr>", [row])
        + maybe("<tr><td colspan=2>{}</td></tr>", row["note"])
        for row in rows
    )
    return html(f"<table><tr><th>Item</th><th>Price</th></tr>{body}</table>"), rows


def lead_record_styled_unlike_the_rest(rng):
    rows = products(rng, "name", "date")
    lead = fill('<section class="hero"><h1>{name}</h1><p>Posted <em>{date}</em></p></section>', rows[:1])
    rest = fill('<li><a href="#">{name}</a> <span class="when">{date}</span></li>', rows[1:])
    return html(f'{lead}<ul class="more">{rest}</ul>'), rows


def each_column_missing_somewhere(rng):
    rows = products(rng, "name", "code", "price")
    for row, column in zip(rng.sample(rows, 3), ("name", "code", "price"), strict=True):
        row[column] = None
    cards = (
        "".join(maybe(f'<p class="{key}">{{}}</p>', value) for key, value in row.items()) for row in rows
    )
    return html("".join(f'<div class="card">{card}</div>' for card in cards)), rows


def one_value_in_two_columns(rng):
    rows = [
        {**row, "paid": row["price"] if n % 3 != 1 else price(rng)} for n, row in enumerate(products(rng))
    ]
    body = fill("<tr><td>{name}</td><td>{price}</td><td>{paid}</td></tr>", rows)
    return html(f"<table><tr><th>Item</th><th>List</th><th>Paid</th></tr>{body}</table>"), rows


def wholly_equal_rows(rng):
    rows = products(rng)
    rows[2:2] = [rows[1], rows[1]]
    rows.append(rows[0])
    return html(f"<table>{fill('<tr><td>{name}</td><td>{price}</td></tr>', rows)}</table>"), rows


def colspan_with_a_stray_semicolon(rng):
    rows = with_gaps(
        rng, [{**row, "low": price(rng), "high": price(rng)} for row in products(rng, "name")], "low"
    )
    body = "".join(
        fill(
            "<tr><td>{name}</td><td>{low}</td><td>{high}</td></tr>"
            if row["low"]
            else '<tr><td colspan="2;">{name}</td><td>{high}</td></tr>',
            [row],
        )
        for row in rows
    )
    return html(f"<table><tr><th>Item</th><th>Low</th><th>High</th></tr>{body}</table>"), rows


def row_headers_inside_the_body(rng):
    groups = {phrase(rng): products(rng)[: rng.randint(1, 4)] for _ in range(4)}
    body = "".join(
        f'<tr><th colspan="2">{group}</th></tr>'
        + fill('<tr><th scope="row">{name}</th><td>{price}</td></tr>', members)
        for group, members in groups.items()
    )
    rows = [{"group": group, **row} for group, members in groups.items() for row in members]
    return html(
        f"<table><thead><tr><th>Item</th><th>Price</th></tr></thead><tbody>{body}</tbody></table>"
    ), rows


def headers_on_two_levels(rng):
    first = rng.randint(2001, 2020)
    years = {str(first + n): ["Q1", "Q2", "Q3", "Q4"][: rng.randint(1, 4)] for n in range(rng.randint(2, 3))}
    top = "".join(f'<th colspan="{len(quarters)}">{year}</th>' for year, quarters in years.items())
    slots = [{"year": year, "quarter": quarter} for year, quarters in years.items() for quarter in quarters]
    rows, body = [], ""
    for name in (phrase(rng) for _ in range(4)):
        line = [{"name": name, **slot, "sales": price(rng)} for slot in slots]
        body += f"<tr><td>{name}</td>{fill('<td>{sales}</td>', line)}</tr>"
        rows += line
    head = f'<tr><th rowspan="2">Item</th>{top}</tr><tr>{fill("<th>{quarter}</th>", slots)}</tr>'
    return html(f"<table>{head}{body}</table>"), rows


def one_sub_header_under_two_headers(rng):
    rows = [
        {"name": phrase(rng), "home": str(rng.randint(0, 40)), "away": str(rng.randint(0, 40))}
        for _ in range(7)
    ]
    head = (
        '<tr><th rowspan="2">Club</th><th colspan="2">Home</th><th colspan="2">Away</th></tr>'
        "<tr><th>Won</th><th>Goals</th><th>Won</th><th>Goals</th></tr>"
    )
    line = "<tr><td>{name}</td><td>{0}</td><td>{home}</td><td>{1}</td><td>{away}</td></tr>"
    body = "".join(line.format(rng.randint(0, 9), rng.randint(0, 9), **row) for row in rows)
    return html(f"<table>{head}{body}</table>"), rows


def no_break_spaces(rng):
    rows = [
        {"name": phrase(rng), "price": f"{rng.randint(1, 9)} {rng.randint(100, 999)} kr"} for _ in range(7)
    ]
    written = [{key: value.replace(" ", "&nbsp;") for key, value in row.items()} for row in rows]
    return html(fill("<p class='item'><b>{name}</b> <i>&nbsp;{price}</i></p>", written)), rows


def words_split_by_br(rng):
    rows = products(rng)
    written = [{**row, "name": row["name"].replace(" ", "<br>", n % 3)} for n, row in enumerate(rows)]
    return html(f"<table>{fill('<tr><td>{name}</td><td>{price}</td></tr>', written)}</table>"), rows


def empty_hidden_span_before_the_value(rng):
    rows = products(rng)
    written = [{**row, "key": '<span style="display:none"></span>' * rng.randint(0, 1)} for row in rows]
    body = fill("<tr><td>{key}{name}</td><td>{key}<span>{price}</span></td></tr>", written)
    return html(f"<table>{body}</table>"), rows


def decimal_commas(rng):
    amounts = [
        rng.choice(["", "", "1.", "12."]) + f"{rng.randint(100, 999)},{rng.randint(0, 99):02}"
        for _ in range(7)
    ]
    rows = [{"name": phrase(rng), "price": amount} for amount in amounts]
    return html(
        fill("<div class='item'><h3>{name}</h3><p>Preis: {price} €, inkl. MwSt.</p></div>", rows)
    ), rows


def class_names_with_a_build_hash(rng):
    rows = with_gaps(rng, [{**row, "was": price(rng)} for row in products(rng)], "was")
    names = {key: f"Card_{key}__{rng.getrandbits(20):05x}" for key in ("root", "name", "was", "price")}
    cards = (
        "".join(maybe(f'<div class="{names[key]}">{{}}</div>', row[key]) for key in ("name", "was", "price"))
        for row in rows
    )
    return html("".join(f'<div class="{names["root"]}">{card}</div>' for card in cards)), rows


def class_names_that_are_only_a_hash(rng):
    rows = products(rng)
    card, name, cost = (f"css-{rng.getrandbits(28):07x}" for _ in range(3))
    template = f'<div class="{card}"><p class="{name}">{{name}}</p><p class="{cost}">{{price}}</p></div>'
    return html(fill(template, rows)), rows


LISTS = [
    two_fields_in_one_text,
    two_fields_split_by_a_comma,
    value_inside_a_text_with_line_breaks,
    bare_siblings_without_the_middle_one,
    bare_lines_without_the_middle_one,
    record_over_two_table_rows,
    record_whose_second_table_row_is_optional,
    lead_record_styled_unlike_the_rest,
    each_column_missing_somewhere,
    one_value_in_two_columns,
    wholly_equal_rows,
    colspan_with_a_stray_semicolon,
    row_headers_inside_the_body,
    headers_on_two_levels,
    one_sub_header_under_two_headers,
    no_break_spaces,
    words_split_by_br,
    empty_hidden_span_before_the_value,
    decimal_commas,
    class_names_with_a_build_hash,
    class_names_that_are_only_a_hash,
]


@pytest.mark.parametrize("site", LISTS)
def test_all_rows_labelled(site):
    assert_learns(site)


@pytest.mark.parametrize("site", LISTS)
def test_three_rows_labelled(site):
    assert_learns(site, label=three)
