"""Messy markup that is there in training too."""

import pytest

from tests.learning.harness import assert_learns, fill, maybe, only, products, three, with_gaps
from tests.learning.layouts import html, phrase, price, record, records, word


def each_record_twice_for_phone_and_desktop(rng):
    rows = products(rng)
    wide = fill("<tr><td>{name}</td><td>{price}</td></tr>", rows)
    narrow = fill("<li><b>{name}</b> {price}</li>", rows)
    return html(f"<table class='desktop'>{wide}</table><ul class='phone'>{narrow}</ul>"), rows


def the_first_records_again_in_a_carousel(rng):
    rows, item = products(rng), "<div class='item'><h3>{name}</h3><b>{price}</b></div>"
    return html(
        f"<div class='carousel'>{fill(item, rows[:2])}</div><div class='all'>{fill(item, rows)}</div>"
    ), rows


def a_blank_record_for_scripts_to_copy(rng):
    rows, item = products(rng), "<div class='item'><h3>{name}</h3><b>{price}</b></div>"
    blank = item.format(name="{{name}}", price="{{price}}")
    return html(f"<div class='all'>{fill(item, rows)}<template>{blank}</template></div>"), rows


def a_price_in_three_elements(rng):
    rows = products(rng)
    written = [
        {**row, "price": row["price"].replace("$", "<i>$</i><b>").replace(".", "</b><sup>.")} for row in rows
    ]
    return html(fill("<div class='item'><h3>{name}</h3><p>{price}</sup> each</p></div>", written)), rows


def the_price_to_pay_with_and_without_a_sale(rng):
    rows = products(rng)
    plain, sale = (
        "<span class='amount'>{price}</span>",
        "<del><span class='amount'>$999.00</span></del> <ins>%s</ins>",
    )
    items = (
        f"<li><h2>{{name}}</h2><p class='price'>{sale % plain if n % 3 == 1 else plain}</p></li>"
        for n in range(9)
    )
    return html(
        f"<ul class='shop'>{''.join(it.format(**row) for it, row in zip(items, rows, strict=False))}</ul>"
    ), rows


def images_that_load_late(rng):
    rows = [{"name": phrase(rng), "image": f"/img/{word(rng)}.jpg"} for _ in range(8)]
    early, late = "<img src='{image}'>", "<img src='/blank.gif' data-src='{image}'>"
    return html(
        "".join(
            fill(f"<div class='item'>{late if n > 1 else early}<h3>{{name}}</h3></div>", [row])
            for n, row in enumerate(rows)
        )
    ), rows


def a_full_name_only_in_an_attribute(rng):
    rows = [
        {"name": phrase(rng, 6, 8) if n > 1 else phrase(rng, 1, 1), "price": price(rng)} for n in range(7)
    ]
    written = [
        {**row, "shown": row["name"] if len(row["name"]) < 20 else row["name"][:17] + "..."} for row in rows
    ]
    return html(
        fill("<article><h3><a title='{name}'>{shown}</a></h3><p>{price}</p></article>", written)
    ), rows


def a_hidden_sort_key_in_the_cell(rng):
    rows = products(rng, "name", "date")
    written = [{**row, "key": row["date"].replace("-", "")} for row in rows]
    line = "<tr><td>{name}</td><td><span style='display:none'>{key}</span>{date}</td></tr>"
    return html(f"<table>{fill(line, written)}</table>"), rows


def footnote_marks_after_some_values(rng):
    rows = [{"town": phrase(rng), "people": f"{rng.randint(1000, 999999):,}"} for _ in range(8)]
    written = [
        {**row, "mark": f"<sup><a href='#n'>[{n}]</a></sup>" * (n % 3 == 1)} for n, row in enumerate(rows)
    ]
    return html(
        f"<table><tr><th>Town<th>People{fill('<tr><td>{town}<td>{people}{mark}', written)}</table>"
    ), rows


def a_row_of_totals(rng):
    rows = products(rng)
    body = fill("<tr><td>{name}</td><td>{price}</td></tr>", rows)
    return html(
        f"<table><tbody>{body}</tbody><tfoot><tr><td>Total</td><td>{price(rng)}</td></tr></tfoot></table>"
    ), rows


def a_header_of_plain_cells(rng):
    rows = [{"name": phrase(rng), "town": phrase(rng)} for _ in range(7)]
    return html(
        f"<table><tr><td><b>Name</b><td><b>Town</b>{fill('<tr><td>{name}<td>{town}', rows)}</table>"
    ), rows


def a_date_written_only_when_it_changes(rng):
    rows, body = [], ""
    for day in (record(rng)["date"] for _ in range(3)):
        for n, row in enumerate(products(rng)[: rng.randint(2, 3)]):
            body += fill(
                f"<tr><td>{'&nbsp;' if n else day}</td><td>{{name}}</td><td>{{price}}</td></tr>", [row]
            )
            rows.append({"day": day, **row})
    return html(f"<table>{body}</table>"), rows


def a_score_between_two_clubs(rng):
    rows = [
        {
            "home": phrase(rng),
            "for": str(rng.randint(0, 3)),
            "against": str(rng.randint(0, 3)),
            "away": phrase(rng),
        }
        for _ in range(8)
    ]
    rows[0].update({"for": "1", "against": "1"})
    rows[1].update({"for": "2", "against": "0"})
    rows[-1].update({"for": None, "against": None})
    written = [{**row, "score": f"{row['for']} - {row['against']}" if row["for"] else "v"} for row in rows]
    return html(
        f"<table>{fill('<tr><td>{home}</td><td>{score}</td><td>{away}</td></tr>', written)}</table>"
    ), rows


def two_records_side_by_side_in_each_row(rng):
    rows = only(records(rng, rng.choice([8, 10])), "name", "price")
    lines = (fill("<td>{name}</td><td>{price}</td>", rows[n : n + 2]) for n in range(0, len(rows), 2))
    return html(
        f"<table><tr>{'<th>Item</th><th>Price</th>' * 2}</tr>"
        f"{''.join(f'<tr>{it}</tr>' for it in lines)}</table>"
    ), rows


def a_grid_of_bare_divs(rng):
    rows = with_gaps(rng, products(rng, "name", "code", "price"), "code")
    head = "<div class='head'>Name</div><div class='head'>Code</div><div class='head'>Price</div>"
    return html(
        f"<div class='grid'>{head}{fill('<div>{name}</div><div>{code}</div><div>{price}</div>', rows)}</div>"
    ), rows


def records_between_rules_with_tags_left_open(rng):
    rows = with_gaps(rng, products(rng, "name", "code", "date"), "code")
    items = (
        f"<font size=2><b>{row['name']}</b><br>{maybe('Ref: {}<br>', row['code'])}Posted {row['date']}<hr>"
        for row in rows
    )
    return html("".join(items)), rows


def lines_of_plain_text(rng):
    rows = products(rng, "code", "name", "price")
    return html(f"<h1>Prices</h1><p>{fill('{code} {name} ... {price}<br>', rows)}</p>"), rows


def lines_of_preformatted_text(rng):
    rows = products(rng, "code", "name", "price")
    return html(f"<h1>Prices</h1><pre>\n{fill('{code}  {name:44}{price:>8}', rows)}\n</pre>"), rows


def options_of_a_menu_under_a_product(rng):
    name = phrase(rng)
    rows = [
        {"name": name, "size": size, "price": price(rng)}
        for size in ["S", "M", "L", "XL", "XXL"][: rng.randint(4, 5)]
    ]
    return html(
        f"<h1>{name}</h1><select><option value=''>Choose a size</option>"
        f"{fill('<option>{size} - {price}</option>', rows)}</select>"
    ), rows


def groups_within_groups(rng):
    rows, body = [], ""
    for region in (phrase(rng) for _ in range(2)):
        body += f"<h2>{region}</h2>"
        for town in (phrase(rng) for _ in range(rng.randint(1, 3))):
            shops = products(rng, "name", "code")[: rng.randint(1, 3)]
            body += f"<h3>{town}</h3>" + fill("<p><b>{name}</b> <i>{code}</i></p>", shops)
            rows += [{"region": region, "town": town, **shop} for shop in shops]
    return html(body), rows


def two_terms_that_share_a_definition(rng):
    rows, body = [], ""
    for n in range(6):
        terms, meaning = [f"--{word(rng)}" for _ in range(rng.randint(1, 2) if n else 2)], phrase(rng, 4, 8)
        body += "".join(f"<dt>{term}</dt>" for term in terms) + f"<dd>{meaning}</dd>"
        rows += [{"term": term, "meaning": meaning} for term in terms]
    return html(f"<dl>{body}</dl>"), rows


def a_question_and_its_answers(rng):
    title = phrase(rng, 4, 6) + "?"
    rows = [{"question": title, "author": word(rng), "votes": str(rng.randint(0, 3))} for _ in range(5)]
    post = (
        "<div class='post %s'><span class='votes'>{votes}</span><p>Text</p><a class='user'>{author}</a></div>"
    )
    asked = (post % "question").format(votes=rng.randint(0, 3), author=word(rng))
    return html(f"<h1>{title}</h1>{asked}<h2>Answers</h2>{fill(post % 'answer', rows)}"), rows


def values_in_the_state_of_an_app(rng):
    rows = products(rng, "name", "code")
    state = ", ".join(fill('{{"title": "{name}", "sku": "{code}"}}', [row]) for row in rows)
    return html(
        f'<div id="app"></div><script type="application/json" id="state">'
        f'{{"props": {{"items": [{state}]}}}}</script>'
    ), rows


def values_in_a_scripts_variables(rng):
    row = {"name": phrase(rng), "lat": f"{rng.uniform(40, 60):.4f}", "lng": f"{rng.uniform(-9, 9):.4f}"}
    return html(
        fill("<h1>{name}</h1><script>var map = show({{zoom: 12, lat: {lat}, lng: {lng}}});</script>", [row])
    ), [row]


def an_address_of_two_or_three_lines(rng):
    rows = [
        {"name": phrase(rng), "town": word(rng).title(), "zip": str(rng.randint(10000, 99999))}
        for _ in range(7)
    ]
    written = [
        {**row, "street": f"{rng.randint(1, 99)} {phrase(rng)}" + "<br>Suite 4" * (n % 3 == 1)}
        for n, row in enumerate(rows)
    ]
    return html(
        fill(
            "<div class='store'><h4>{name}</h4><address>{street}<br>{town}, TX {zip}</address></div>", written
        )
    ), rows


def a_column_that_is_the_same_in_the_labels(rng):
    rows = [{"name": phrase(rng), "stock": "Sold out" if n in (3, 4) else "In stock"} for n in range(7)]
    return html(
        "<label>In stock</label>" + fill("<div class='item'><h3>{name}</h3><p>{stock}</p></div>", rows)
    ), rows


def a_tick_that_is_an_image(rng):
    rows = [
        {"name": phrase(rng), "wifi": rng.choice(["yes", None]), "pool": rng.choice(["yes", None])}
        for _ in range(8)
    ]
    rows[0].update(wifi="yes", pool=None)
    rows[1].update(wifi=None, pool="yes")
    written = [
        {**row, **{key: maybe("<img src=/t.png alt={}>", row[key]) for key in ("wifi", "pool")}}
        for row in rows
    ]
    return html(
        f"<table><tr><th>Hotel<th>Wi-Fi<th>Pool{fill('<tr><td>{name}<td>{wifi}<td>{pool}', written)}</table>"
    ), rows


SITES = [
    each_record_twice_for_phone_and_desktop,
    the_first_records_again_in_a_carousel,
    a_blank_record_for_scripts_to_copy,
    a_price_in_three_elements,
    the_price_to_pay_with_and_without_a_sale,
    images_that_load_late,
    a_full_name_only_in_an_attribute,
    a_hidden_sort_key_in_the_cell,
    footnote_marks_after_some_values,
    a_row_of_totals,
    a_header_of_plain_cells,
    a_date_written_only_when_it_changes,
    a_score_between_two_clubs,
    two_records_side_by_side_in_each_row,
    a_grid_of_bare_divs,
    records_between_rules_with_tags_left_open,
    lines_of_plain_text,
    lines_of_preformatted_text,
    options_of_a_menu_under_a_product,
    groups_within_groups,
    two_terms_that_share_a_definition,
    a_question_and_its_answers,
    values_in_the_state_of_an_app,
    values_in_a_scripts_variables,
    an_address_of_two_or_three_lines,
    a_column_that_is_the_same_in_the_labels,
    a_tick_that_is_an_image,
]


@pytest.mark.parametrize("site", SITES)
def test_three_rows_a_page(site):
    assert_learns(site, label=three)
