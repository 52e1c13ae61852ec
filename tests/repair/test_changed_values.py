"""Texts in a column's old place that are no longer its values: they are cut short, or another field's."""

from functools import cache

import pytest

import scrapy_nary
from scrapy_nary.repair import RepairError, repair
from tests.repair.shop import frame, products


def stock(page):
    return [
        {
            "name": it["name"] + " with brass handles and a shelf" * (n % 3 == 0),
            "maker": it["maker"],
            "price": it["price"],
        }
        for n, it in enumerate(products(page, 6))
    ]


def table(rows, price="Price"):
    body = "".join(f"<tr><td>{'</td><td>'.join(it.values())}</td></tr>" for it in rows)
    return frame(f"<table><tr><th>Item</th><th>Maker</th><th>{price}</th></tr>{body}</table>")


def tiles(rows, sign="…"):
    def tile(name, maker, price):
        shown = name if len(name) < 32 else name[:30] + sign
        return f"<div class=tile><h3>{shown}</h3><i>{maker}</i><b>{price}</b></div>"

    return frame("".join(tile(**it) for it in rows))


def listing(rows):
    item = "<li><h2>{name}</h2><i>{maker}</i><span>{price}</span></li>"
    return frame(f"<ol>{''.join(item.format(**it) for it in rows)}</ol>")


@cache
def old(design=table):
    return scrapy_nary.train([(design(it), it) for it in map(stock, (1, 2))])


NEW = stock(3) + stock(4)


@pytest.mark.parametrize(("sign", "known"), [("…", NEW), ("...", []), (" […]", [])])
def test_values_that_are_cut_short_are_refused(sign, known):
    with pytest.raises(RepairError, match=r"^column 'name': the pages cut its values short[^\n]*$"):
        repair(old(listing), [tiles(NEW, sign)], known=known)


def test_an_ellipsis_of_the_author_is_part_of_the_value():
    rows = [{**it, "name": it["name"] + "…" * (n == 1)} for n, it in enumerate(NEW)]
    assert repair(old(), [table(rows)], known=NEW).wrapper.extract(table(rows)) == rows


@pytest.mark.parametrize("known", [[], NEW], ids=["alone", "known"])
def test_a_new_field_in_the_place_of_a_dropped_one_is_refused(known):
    rows = [{**it, "price": other["price"]} for it, other in zip(NEW, products(9, 12), strict=True)]
    with pytest.raises(RepairError, match=r"^column 'price': [^\n]*not under the old label[^\n]*$"):
        repair(old(), [table(rows, "Deposit")], known=known)


def test_a_refusal_counts_the_known_rows_that_were_on_the_pages():
    for known, count in (NEW, len(NEW)), ([{"name": "Quilt"}], 0):
        with pytest.raises(RepairError) as refusal:
            repair(old(listing), [tiles(NEW)], known=known)
        assert refusal.value.known == count
