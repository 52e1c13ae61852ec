"""What repair keeps of the old rules, for columns and layouts that its pages do not show."""

from functools import cache

import pytest

import scrapy_nary
from benchmarks.redesigns import redesigned
from scrapy_nary import Wrapper
from scrapy_nary.repair import repair
from tests.repair.shop import cards, detail, drifts, frame, products, table, trained

PLAIN = [[{**row, "was": None} for row in products(page)] for page in (3, 4, 5)]
KNOWN = [row for page in PLAIN for row in page]
UNSEEN = products(6)


def test_where_the_markup_is_as_it_was_a_column_with_no_values_keeps_its_rule():
    result = repair(trained(table), map(table, PLAIN), known=KNOWN)
    assert result.wrapper.cascades == trained(table).cascades and result.unchecked == ["was"]


@pytest.mark.parametrize(("design", "change"), [(table, "cards"), (cards, "tags")])
def test_a_column_with_no_values_keeps_its_name(design, change):
    result = repair(trained(design), [redesigned(design(it), change) for it in PLAIN], known=KNOWN)
    page = redesigned(design(UNSEEN), change)
    assert result.unchecked == ["was"]
    assert result.wrapper.extract(page) == UNSEEN
    assert drifts(result.wrapper, [page] * 3) == []


def test_a_column_that_has_lost_its_name_is_null_and_reported_until_a_page_shows_it():
    new = repair(trained(table), map(cards, PLAIN), known=KNOWN).wrapper
    new = Wrapper.loads(new.dumps(), "new.json")
    assert new.extract(cards(UNSEEN), warn=False) == [{**row, "was": None} for row in UNSEEN]
    assert drifts(new, [cards(UNSEEN)] * 3) == [("column_empty", "was")]
    again = repair(new, [cards(products(page)) for page in (7, 8)])
    assert again.unchecked == [] and again.wrapper.extract(cards(UNSEEN)) == UNSEEN


def product(number, *, has_load):
    """The load is optional. From the third page on, one without it has another figure in its place."""
    html, (row,) = detail(number)
    row = {**row, "load": f"{number}0 kg" if has_load else None}
    figure, caption = (row["load"], "Load") if has_load else (f"{number}5 kg", "Crate")
    fact = f"<div class=fact><span>{figure}</span><span class=caption>{caption}</span></div>"
    colour = "<div class=fact><span>Natural</span><span class=caption>Colour</span></div>"
    return html.replace("</dl>", f"</dl><div>{fact * (number > 1)}{colour}</div>"), [row]


@cache
def with_load():
    return scrapy_nary.train([product(1, has_load=False), product(2, has_load=True)])


@pytest.mark.parametrize("known", [(), (3, 5)], ids=["alone", "known"])
def test_an_optional_value_is_not_taken_from_under_another_caption(known):
    pages = [redesigned(product(n, has_load=False)[0], "tags") for n in (3, 4, 5)]
    result = repair(with_load(), pages, known=[product(n, has_load=False)[1][0] for n in known])
    assert result.unchecked == ["load"]
    for html, rows in product(6, has_load=False), product(7, has_load=True):
        assert result.wrapper.extract(redesigned(html, "tags"), warn=False) == rows


def test_an_old_route_outlives_a_new_one_that_fits_only_the_pages_given():
    """On these, every record's first link is the manual."""

    def rows(page, *, is_varied):
        return [
            {"name": it["name"], "manual": None if is_varied and n % 3 == 0 else f"/files/{page}{n}1.pdf"}
            for n, it in enumerate(products(page))
        ]

    def design(rows):
        def links(row):
            manual = f"<a href={row['manual']}>Manual</a> " * bool(row["manual"])
            return f"{manual}<a href=/files/{len(row['name'])}2.pdf>Care</a>"

        body = "".join(f"<tr><td>{it['name']}</td><td>{links(it)}</td></tr>" for it in rows)
        return f"<h1>Files</h1><table><tr><th>Product</th><th>Files</th></tr>{body}</table>"

    old = scrapy_nary.train([(design(it), it) for it in (rows(1, is_varied=True), rows(2, is_varied=True))])
    new = repair(old, [redesigned(design(rows(n, is_varied=False)), "cards") for n in (3, 4)]).wrapper
    unseen = rows(5, is_varied=True)
    assert new.extract(redesigned(design(unseen), "cards"), warn=False) == unseen


def test_an_old_route_that_only_its_fallback_would_rescue_is_not_kept():
    new = repair(trained(cards), [redesigned(cards(products(n)), "tags") for n in (3, 4)]).wrapper
    assert {it.routes[0].tag for it in new.cascades[0].stages}.isdisjoint({"p", "h2"})


def piece(number, menu=""):
    row = {
        "name": products(number, 1)[0]["name"],
        "kind": ["Stool", "Bench", "Armchair", "Settle"][number % 4],
    }
    facts = f"<dl><dt>Kind</dt><dd>{row['kind']}</dd><dt>Stock</dt><dd>{number}1</dd></dl>"
    return frame(f'<h1 class="title">{row["name"]}</h1>{facts}<aside>{menu}</aside>'), [row]


def test_a_value_under_its_label_is_one_though_a_menu_lists_it():
    menu = "<p>Armchair</p><p>Settle</p>"
    old = scrapy_nary.train([piece(n, menu) for n in (4, 5)])
    new = repair(old, [redesigned(piece(n, menu)[0], "wrapped") for n in (6, 7, 10)]).wrapper
    assert new.extract(redesigned(piece(8, menu)[0], "wrapped")) == piece(8)[1]


def test_a_teaser_of_an_old_record_is_not_the_record_of_every_page():
    (old_row,) = piece(4)[1]
    old = scrapy_nary.train([piece(n) for n in (4, 5)])
    teaser = f"<p>{old_row['name']}</p><p>{old_row['kind']}</p>"
    new = repair(old, [redesigned(piece(n, teaser)[0], "renamed") for n in (6, 7, 9)]).wrapper
    assert new.extract(redesigned(piece(10, teaser)[0], "renamed")) == piece(10)[1]


def test_an_old_route_with_a_renamed_class_outlives_one_that_fits_by_chance():
    """No record of the pages given has a badge, so the maker is their only span."""

    def design(page, maker, badge="<span class=badge>New range</span>"):
        rows = [{name: it[name] for name in ("name", "price", "maker")} for it in products(page, 6)]
        body = (
            f"<div class=card><h2>{it['name']}</h2>{badge * (n % 2)}<b>{it['price']}</b>"
            f"<span class={maker}>{it['maker']}</span></div>"
            for n, it in enumerate(rows)
        )
        return frame("".join(body)), rows

    old = scrapy_nary.train([design(page, "maker") for page in (1, 2)])
    new = repair(old, [design(page, "c1", badge="")[0] for page in (3, 4)]).wrapper
    html, rows = design(5, "c1")
    assert new.extract(html, warn=False) == rows


def test_a_value_that_an_old_route_finds_by_name_may_lose_its_label():
    def design(number, label="<b>Mass:</b> "):
        row = {name: products(number, 1)[0][name] for name in ("name", "maker", "price")}
        row["kg"] = f"{number + 3}.5 kg"
        facts = "".join(f"<li><b>{it.title()}:</b> <span>{row[it]}</span></li>" for it in ("maker", "price"))
        html = frame(
            f"<h1>{row['name']}</h1><ul>{facts}<li>{label}<span id=weight>{row['kg']}</span></li></ul>"
        )
        return redesigned(html, "" if label else "wrapped"), [row]

    old = scrapy_nary.train([design(1), design(2)])
    new = repair(old, [design(n, label="")[0] for n in (3, 4, 6)]).wrapper
    html, rows = design(5, label="")
    assert new.extract(html) == rows
