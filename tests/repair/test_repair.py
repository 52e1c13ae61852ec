import json
from functools import cache

import pytest

import scrapy_nary
from benchmarks.redesigns import redesigned
from scrapy_nary.repair import RepairError, repair
from tests.repair.shop import COLUMNS, HEADERS, WOODS, cards, detail, drifts, frame, products, table, trained

NEW = [products(page, 5) for page in (3, 4, 5)]
UNSEEN = products(6, 11)


def check(old, design, known=(), rows=NEW, unseen=UNSEEN):
    new = repair(old, map(design, rows), known=known).wrapper
    assert new.columns == old.columns
    assert new.extract(design(unseen)) == unseen
    assert drifts(new, [design(unseen)]) == []


def doubts(old, pages, known=()):
    with pytest.raises(RepairError) as refusal:
        repair(old, pages, known=known)
    return refusal.value.doubts


def flat(rows):
    """No element around a record, and the prices inside one text."""
    return frame(
        "".join(
            f'<h4><a href="{row["link"]}">{row["name"]}</a></h4><i>{row["maker"]}</i><br>'
            f"<span>Only {row['price']} today{f', down from {was}' if (was := row['was']) else ''}</span><hr>"
            for row in rows
        )
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (cards, lambda rows: redesigned(cards(rows), "all")),
        (table, lambda rows: redesigned(table(rows), "cards")),
        (table, lambda rows: redesigned(table(rows, order=list(HEADERS)[::-1]), "divs")),
        (table, cards),
    ],
    ids=["renamed and wrapped", "table to labelled cards", "reordered in divs", "table to bare cards"],
)
def test_columns_are_found_again_on_pages_with_other_records(before, after):
    check(trained(before), after)


def tiles(sale):
    """No tag, class or order of `cards`. `sale` is the markup of a price with a former one."""

    def tile(row):
        prices = (sale if row["was"] else "<ins>{price}</ins>").format_map(row)
        link = f'<a href="{row["link"]}">{row["name"]}</a>'
        return f'<li class="tile"><div>{prices}</div>{link}<small>{row["maker"]}</small></li>'

    return lambda rows: frame(f"<ul>{''.join(map(tile, rows))}</ul>")


@pytest.mark.parametrize("former", ["<del>{was}</del>", "<small>Was {was}</small>"])
def test_cards_that_keep_no_markup_and_no_order_need_no_known_rows(former):
    check(trained(cards), tiles(former + "<ins>{price}</ins>"))


def test_a_rare_former_price_with_no_mark_is_neither_called_absent_nor_taken_for_the_price():
    def seldom(rows):
        return [{**row, "was": None if number else row["was"]} for number, row in enumerate(rows)]

    old = scrapy_nary.train([(cards(rows), rows) for rows in (seldom(products(1)), seldom(products(2)))])
    before = doubts(old, map(tiles("<q>{was}</q><ins>{price}</ins>"), map(seldom, NEW)))
    assert before["price"].startswith("it could be")
    apart = doubts(old, map(tiles("<ins>{price}</ins><i>!</i><p><q>{was}</q></p>"), map(seldom, NEW)))
    assert 'such as "$414.56"' in apart["was"]


def stale(pages):
    """An earlier crawl: absolute links, more columns, some rows absent and some prices since changed."""
    rows = [{**row, "link": f"https://shop.test{row['link']}", "shop": "A"} for page in pages for row in page]
    return [{**row, "price": "$1.00"} if n % 3 == 0 else row for n, row in enumerate(rows) if n % 4]


def test_known_rows_find_values_that_became_parts_of_a_text():
    check(trained(cards), flat, stale([*NEW, products(20, 50)]))


def full(rows):
    return [{**row, "was": row["was"] or row["price"].replace(".", "0.")} for row in rows]


def test_like_columns_that_lost_their_headers_are_refused_unless_known_rows_part_them():
    old = scrapy_nary.train([(table(rows), rows) for rows in (full(products(1)), full(products(2)))])
    rows = list(map(full, NEW))

    def design(rows):
        return table(rows, order=("name", "maker", "was", "price"), headers=None)

    assert set(doubts(old, map(design, rows))) == {"price", "was"}
    typed = [{**row, "price": row["price"][1:].rstrip("0"), "was": row["was"][1:]} for row in stale(rows)]
    check(old, design, typed, rows, full(UNSEEN))


@pytest.mark.parametrize("known", [(), stale(NEW)], ids=["alone", "known"])
@pytest.mark.parametrize("column", ["maker", "price", "was"])
def test_a_column_that_is_gone_is_refused_by_name(column, known):
    pages = [redesigned(table(rows, order=[it for it in HEADERS if it != column]), "cards") for rows in NEW]
    assert list(doubts(trained(table), pages, known)) == [column]


@pytest.mark.parametrize("pages", [[frame("<p>Back soon</p>")], [""], [detail(n)[0] for n in (3, 4, 5)]])
def test_pages_of_another_sort_are_refused(pages):
    assert set(doubts(trained(table), pages)) <= set(COLUMNS)


def test_a_page_with_no_results_among_the_others_does_no_harm():
    check(trained(table), cards, rows=[NEW[0], [], NEW[1]])


def test_rules_that_still_work_are_kept():
    assert repair(trained(table), map(table, NEW)).wrapper.cascades == trained(table).cascades


def test_detail_pages_with_new_markup_and_reworded_labels_need_known_rows():
    def design(page):
        return redesigned(detail(page, terms=("Brand", "Our price", "Weight"))[0], "all")

    assert set(doubts(trained(detail), map(design, (3, 4, 5)))) == {"maker", "price"}
    new = repair(trained(detail), map(design, (3, 4, 5)), known=detail(3)[1] + detail(4)[1]).wrapper
    assert [new.extract(design(page)) for page in (6, 7)] == [detail(page)[1] for page in (6, 7)]


def test_a_like_value_under_another_old_label_does_not_stand_in_for_a_lost_one():
    def page(number, *, has_price):
        html, rows = detail(number)
        html = html.replace("</dl>", f"<dt>Delivery</dt><dd>${number}9.50</dd></dl>")
        return html if has_price else html.replace(f"<dt>Price</dt><dd>{rows[0]['price']}</dd>", ""), rows

    old = scrapy_nary.train([page(number, has_price=True) for number in (1, 2)])
    assert list(doubts(old, [redesigned(page(n, has_price=False)[0], "all") for n in (3, 4, 5)])) == ["price"]


def test_a_second_value_on_one_page_does_not_take_the_place_of_the_first():
    offer = f"</dl><dl><dt>Price</dt><dd>{detail(1)[1][0]['price']}</dd></dl>"
    pages = detail(3)[0].replace("</dl>", offer), detail(4)[0], detail(5)[0]
    assert "it could be" in doubts(trained(detail), [redesigned(it, "all") for it in pages])["price"]


def test_a_like_value_under_the_same_label_elsewhere_does_not_stand_in_for_a_lost_one():
    def page(number, *, has_price):
        html, rows = detail(number)
        offer = f"<aside><p><b>Price</b> <span>${number}9.50</span></p><p>Add the cushion</p></aside>"
        html = html.replace("</main>", f"{offer}</main>")
        return html if has_price else html.replace(f"<dt>Price</dt><dd>{rows[0]['price']}</dd>", ""), rows

    old = scrapy_nary.train([page(number, has_price=True) for number in (1, 2)])
    pages = [redesigned(page(n, has_price=False)[0], "renamed") for n in (3, 4, 5)]
    assert list(doubts(old, pages)) == ["price"]


def test_a_value_that_one_detail_page_lacks_is_null_and_not_its_neighbour():
    def design(page):
        html, (row,) = detail(page)
        if page % 2 == 0:
            html, row = html.replace(f"<dt>Made by</dt><dd>{row['maker']}</dd>", ""), {**row, "maker": None}
        return redesigned(html, "all"), [row]

    new = repair(trained(detail), [design(page)[0] for page in (3, 4, 5)]).wrapper
    assert [new.extract(design(page)[0]) for page in (6, 7)] == [design(page)[1] for page in (6, 7)]


def test_a_table_that_looks_alike_but_has_other_headers_stays_out():
    def page(rows):
        other = table(products(len(rows[0]["name"]) + 30, 2), order=("name", "maker", "price"))
        return table(rows).replace(
            "</main>", other[other.index("<table>") : other.index("</main>")] + "</main>"
        )

    old = scrapy_nary.train([(page(rows), rows) for rows in (products(1), products(2))], labels="complete")
    check(old, lambda rows: redesigned(page(rows), "all").replace("<table>", "<table class=t>"))


def with_depots(rows, *, has_maker):
    body = "".join(
        f"<div class=r><h2>{it['name']}</h2>"
        + f"<span class=m>{it['maker']}</span>" * has_maker
        + f"<span class=d>{it['name'].split()[0]} Depot</span><b>{it['price']}</b></div>"
        for it in rows
    )
    return frame(body)


def from_works(page):
    rows = products(page, 10)
    return [
        {"name": it["name"], "maker": f"{it['name'].split()[-1].title()} Works", "price": it["price"]}
        for it in rows
    ]


@cache
def trained_with_depots():
    return scrapy_nary.train([(with_depots(it, has_maker=True), it) for it in map(from_works, (1, 2))])


@pytest.mark.parametrize("redesign", ["", "renamed", "all"])
@pytest.mark.parametrize("known", [[], from_works(3)], ids=["alone", "known"])
def test_a_dropped_column_is_not_filled_from_its_neighbour(redesign, known):
    old = trained_with_depots()
    pages = [redesigned(with_depots(from_works(page), has_maker=False), redesign) for page in (3, 4, 5)]
    assert list(doubts(old, pages, known)) == ["maker"]


def test_known_rows_whose_figures_have_all_changed_do_no_harm():
    known = [{**row, "price": "$1.00", "was": "$2.00"} for page in NEW for row in page]
    check(trained(table), cards, known)


def test_the_next_item_under_a_label_does_not_stand_in_for_a_lost_first_one():
    def page(number, first="<li>{}</li>"):
        html, (row,) = detail(number)
        row = {**row, "style": ["Rustic", "Modern"][number % 2]}
        rest = f"<li>{row['name'].split()[0]} veneer frame</li><li>Flat pack</li>"
        return html.replace("</dl>", f"</dl><h4>Style</h4><ul>{first.format(row['style'])}{rest}</ul>"), [row]

    old = scrapy_nary.train([page(1), page(2)])
    for first in "", "<li></li>":
        assert list(doubts(old, [redesigned(page(n, first)[0], "renamed") for n in (3, 4, 5)])) == ["style"]
    new = repair(old, [redesigned(page(n)[0], "all") for n in (3, 4, 5)]).wrapper
    assert new.extract(redesigned(page(6)[0], "all")) == page(6)[1]


def test_a_name_is_read_as_the_known_rows_have_it():
    def page(number):
        html, (row,) = detail(number)
        row = {**row, "by": f"Ann {WOODS[number]}"}
        others = f", </span><span>Bo {WOODS[-number]}" * (number % 2)
        return html.replace("</dl>", f"</dl><p class=by><span>{row['by']}{others}</span></p>"), [row]

    old = scrapy_nary.train([page(2), page(4)])
    pages = [redesigned(page(n)[0], "all") for n in (5, 6, 8, 7)]
    new = repair(old, pages[:3], known=[page(n)[1][0] for n in (5, 6, 8)]).wrapper
    assert new.extract(pages[3]) == page(7)[1]


def test_hidden_copies_that_the_old_rules_left_out_stay_out():
    def design(rows):
        copies = cards([{**it, "name": it["name"].replace(" in ", " aus ")} for it in rows])
        copies = copies[copies.index('<div class="list">') : copies.index("</main>")]
        return cards(rows).replace("</main>", copies.replace("<div", "<div hidden", 1) + "</main>")

    old = scrapy_nary.train([(design(it), it) for it in (products(1), products(2))], labels="complete")
    check(old, lambda rows: redesigned(design(rows), "tags"))


def test_no_pages_are_bad_input():
    with pytest.raises(scrapy_nary.NaryError, match="no page was given"):
        repair(trained(table), [])


def with_blurb(number, *, has_blurb=True):
    html, (row,) = detail(number)
    row = {**row, "blurb": f"A light {row['name'].lower()} for rooms of {number + 10} metres"}
    care = f"<p>Wipe the {row['name'].split()[0].lower()} with oil once in {number + 10} weeks or so</p>"
    return html.replace("</dl>", "</dl>" + f"<p>{row['blurb']}</p>" * has_blurb + care), [row]


def test_known_rows_with_quite_other_words_show_that_a_column_is_lost():
    old = scrapy_nary.train([with_blurb(1), with_blurb(2)])
    pages = [redesigned(with_blurb(n, has_blurb=False)[0], "renamed") for n in (3, 4, 5)]
    assert list(doubts(old, pages, [with_blurb(n)[1][0] for n in (3, 4)])) == ["blurb"]


def test_short_figures_that_meet_by_chance_do_not_make_a_page_a_known_row():
    def page(number, *, has_score=True):
        html, (row,) = detail(number)
        row = {"name": row["name"], "score": f"4.{number}", "year": f"201{number % 3}"}
        facts = f"<dt>Year</dt><dd>{row['year']}</dd><dt>Comfort</dt><dd>4.{number % 3}</dd>"
        return html.replace(
            "</dl>", facts + f"<dt>Score</dt><dd>{row['score']}</dd>" * has_score + "</dl>"
        ), [row]

    old = scrapy_nary.train([page(1), page(2)])
    assert list(doubts(old, [redesigned(page(n, has_score=False)[0], "renamed") for n in (4, 5)])) == [
        "score"
    ]


def test_a_lost_row_of_a_rotated_table_is_not_filled_from_one_under_another_long_header():
    def page(number, *, has_load=True):
        rows = [
            {"name": it["name"], "price": it["price"], "load": f"{number + n + 10}.{n}"}
            for n, it in enumerate(products(number, 3))
        ]
        lines = {
            "Product": [it["name"] for it in rows],
            "Price": [it["price"] for it in rows],
            "Greatest load that one shelf may carry, in kilograms": [it["load"] * has_load for it in rows],
            "Weight of the parcel with all its packing, in kilograms": [f"2{number}.{n}" for n in range(3)],
        }
        body = (f"<tr><th>{head}</th><td>{'</td><td>'.join(it)}</td></tr>" for head, it in lines.items())
        return frame(f"<table>{''.join(body)}</table>"), rows

    old = scrapy_nary.train([page(1), page(2)])
    assert list(doubts(old, [redesigned(page(n, has_load=False)[0], "renamed") for n in (3, 4)])) == ["load"]


def test_records_in_a_script_are_found_under_new_keys():
    def page(rows, keys=("name", "price")):
        data = json.dumps({"items": [dict(zip(keys, it.values(), strict=True)) for it in rows]})
        return frame(f'<h1>Furniture</h1><script type="application/json">{data}</script>')

    rows = [[{"name": it["name"], "price": it["price"]} for it in products(n)] for n in range(5)]
    old = scrapy_nary.train([(page(it), it) for it in rows[:2]])
    check(old, lambda it: page(it, ("title", "cost")), rows=rows[2:4], unseen=rows[4])


def test_known_records_with_few_values_and_other_markup_bring_their_like():
    def with_notes(page):
        notes = [
            {**dict.fromkeys(COLUMNS), "name": f"Gift card no. {page}{n}", "price": f"${n + 2}0.00"}
            for n in range(3)
        ]
        return products(page) + notes

    def design(rows):
        notes = (
            f"<li><b class=title>{it['name']}</b> <i class=price>{it['price']}</i></li>" for it in rows[8:]
        )
        return cards(rows[:8]).replace("</main>", f"<ol>{''.join(notes)}</ol></main>")

    old = scrapy_nary.train([(design(it), it) for it in map(with_notes, (1, 2))])
    rows = [with_notes(3), with_notes(4)]
    check(old, lambda it: redesigned(design(it), "renamed"), rows[0][:10], rows, with_notes(5))
