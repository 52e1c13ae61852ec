"""Elements that stand where the records do and are none, and records that stand inside records."""

from functools import partial

import pytest

from tests.learning.harness import assert_learns, fill, products, three
from tests.learning.layouts import html

LINE = "<tr><td>{name}</td><td>{price}</td></tr>"


def table(lines, head="<th>Item</th><th>Price</th>"):
    return f"<table><tr>{head}</tr>{lines}</table>"


def top(rows):
    return rows[:3]


def marked_cards(rng, mark):
    rows = products(rng)
    paid = [rows[0], rows[-2]]
    card = '<div class="hit">%s<h3>{name}</h3><span class="cost">{price}</span></div>'
    cards = (fill(card % (mark if row in paid else ""), [row]) for row in rows)
    return html("".join(cards)), [row for row in rows if row not in paid]


@pytest.mark.parametrize("mark", ["<small>Hirdetés</small>", '<i class="fizetett"></i>'])
def test_cards_with_a_mark_that_the_labels_step_over_are_left_out(mark):
    assert_learns(partial(marked_cards, mark=mark), label=top)


def test_a_mark_that_scattered_labels_happen_to_lack_leaves_nothing_out():
    def site(rng):
        rows = products(rng)
        card = '<div class="hit">%s<h3>{name}</h3><span class="cost">{price}</span></div>'
        return html(
            "".join(fill(card % ("<b>New</b>" * (n % 3 == 1)), [it]) for n, it in enumerate(rows))
        ), rows

    assert_learns(site, label=lambda rows: [rows[2], rows[5]])


@pytest.mark.parametrize("is_copy", [True, False])
def test_hidden_rows_are_left_out_only_if_they_are_a_copy(is_copy):
    def site(rng):
        rows = products(rng)
        hidden = [{**row, "name": row["name"][::-1]} for row in rows] if is_copy else products(rng)
        tables = (table(fill(LINE, it)) for it in (rows, hidden))
        body = '<div>{}</div><div style="display: none">{}</div>'.format(*tables)
        return html(body), rows if is_copy else rows + hidden

    assert_learns(site, label=top)


@pytest.mark.parametrize("last", ["{}", "<tfoot>{}</tfoot>"])
def test_a_total_is_no_record(last):
    def site(rng):
        rows = [{**row, "price": str(rng.randint(10, 99))} for row in products(rng)]
        total = LINE.format(name="Összesen", price=sum(int(row["price"]) for row in rows))
        return html(table(fill(LINE, rows) + last.format(total))), rows

    assert_learns(site, label=top)


@pytest.mark.parametrize("other", ["the same headers", "one header"])
def test_a_table_that_training_did_not_show_gives_no_rows(other):
    def site(rng, later=False):
        rows = products(rng, "name", "code", "price")
        line, head = "<tr><td>{name}<td>{code}<td>{price}", "<th>Item<th>Code<th>Price"
        more = "<h2>Seen before</h2>" + table(fill(line, products(rng, "name", "code", "price")), head)
        if other == "one header":
            more = table(fill(LINE, products(rng)), "<th>Carrier<th>Price")
        return html("<h2>Results</h2>" + table(fill(line, rows), head) + more * later), rows

    assert_learns(site, later=partial(site, later=True), label=three)


def test_an_empty_cell_of_a_grid_is_no_record_though_it_repeats_its_heading():
    def site(rng):
        rows, lines = [], []
        for number, name in enumerate(row["name"] for row in products(rng)):
            cells = ""
            for race in "Sprint", "Relay", "Hurdles":
                points = str(rng.randint(100, 999)) if number < 2 or rng.random() < 0.6 else None
                rows += [{"name": name, "race": race, "points": points}] * bool(points)
                cells += f'<div class="c"><i class="r">{race}</i><b class="p">{points or "--"}</b></div>'
            lines.append(f'<div class="line"><a class="n">{name}</a>{cells}</div>')
        return html("".join(lines)), rows

    assert_learns(site, label=three)


def thread(rng, depth=0, parent=None):
    markup, rows = "", []
    for number in range(2 if depth < 2 else rng.randint(0, 5 - depth) // 2):
        author = None if (depth, number) == (0, 1) else f"user{rng.randrange(10**4)}"
        text = " ".join(rng.sample("so it is that we do not know why".split(), 5))
        inner, replies = thread(rng, depth + 1, author)
        by = f'<a class="by">{author}</a>' if author else ""
        markup += f'<li class="post"><div>{by}</div><p class="said">{text}</p><ol>{inner}</ol></li>'
        rows += [{"author": author, "text": text, "to": parent}, *replies]
    return markup, rows


@pytest.mark.parametrize("columns", [("author", "text"), ("author", "text", "to")])
def test_replies_of_any_depth_keep_to_their_own_values_and_know_their_parent(columns):
    def site(rng):
        markup, rows = thread(rng)
        return html(f"<ol>{markup}</ol>"), [{name: row[name] for name in columns} for row in rows]

    assert_learns(site, label=lambda rows: rows[:2])


def test_a_tag_that_some_rows_have_is_not_taken_for_the_heading_of_their_group():
    def site(rng):
        markup, rows = "", []
        for group in rng.sample(["Garden", "Kitchen", "Office", "Travel"], 2):
            markup += f"<h2>{group}</h2>"
            for number, row in enumerate(products(rng, "name")):
                tag = "" if number == 3 else f'<i class="tag">{"Sale" if number == 2 else group}</i>'
                markup += f'<div class="item"><b class="n">{row["name"]}</b>{tag}</div>'
                rows.append({"group": group, **row})
        return html(markup), rows

    assert_learns(site, label=three)


def test_a_cell_that_spans_rows_counts_for_each_if_a_label_says_so():
    def site(rng):
        names, towns = [row["name"] for row in products(rng)], rng.sample(["Graz", "Lund", "Pisa", "Bern"], 3)
        loads = [[f"{load} kg" for load in rng.sample(range(100, 999), 3)] for _ in names]
        cells = [[f"<td>{load}" for load in line] for line in loads]
        loads[3][1], cells[2][1], cells[3][1] = loads[2][1], f"<td rowspan=2>{loads[2][1]}", ""
        lines = "".join(f"<tr><th>{name}{''.join(it)}" for name, it in zip(names, cells, strict=True))
        return html(table(lines, "<th>Item<th>" + "<th>".join(towns))), [
            {"name": name, "town": town, "load": load}
            for name, line in zip(names, loads, strict=True)
            for town, load in zip(towns, line, strict=True)
        ]

    assert_learns(site, label=lambda rows: [rows[0], rows[5], rows[10], rows[-1]])


def test_records_passed_over_to_reach_one_with_a_rare_value_are_wanted():
    def site(rng):
        rows = [{**row, "price": row["price"] if n == 3 else None} for n, row in enumerate(products(rng))]
        card = '<div class="hit"><h3>{name}</h3><span class="cost">{price}</span>%s</div>'
        return html(
            "".join(fill(card % ("<a>Manual</a>" * (n == 2)), [it]) for n, it in enumerate(rows))
        ), rows

    assert_learns(site, label=three)


def test_a_record_that_both_pages_have_is_kept_though_one_value_is_of_a_new_kind():
    def site(rng):
        rows = products(rng)
        rows.insert(3, {"name": "555", "price": "$9.50"})
        return html(fill('<div class="item"><h3>{name}</h3><b>{price}</b></div>', rows)), rows

    assert_learns(site, label=three)
