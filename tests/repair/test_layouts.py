"""Repair in each layout of the demo shop, and of lists and XML."""

from itertools import starmap

import pytest

import scrapy_nary
from benchmarks.redesigns import redesigned
from scrapy_nary.learning.examples import read_examples
from scrapy_nary.learning.learner import learn
from scrapy_nary.repair import repair
from tests.repair.shop import THINGS, frame, products
from tests.support import ROOT


@pytest.mark.parametrize("name", ["compare", "delivery", "details", "reviews", "stock", "workshops"])
def test_layout(name):
    first, second = read_examples(ROOT / "sample_project" / "examples" / name)
    old = learn([first, second])
    pages = [redesigned(example.document, "all") for example in (first, second)]
    new = repair(old, pages).wrapper
    for page, example in zip(pages, (first, second), strict=True):
        assert sorted(map(str, new.extract(page))) == sorted(map(str, old.extract(example.document)))


@pytest.mark.parametrize("tags", ["<p>{}</p>", "<ul><li>{}</li></ul>"])
def test_a_list_column(tags):
    def rows(page):
        return [
            {"name": row["name"], "finishes": ["matt", "gloss", "oiled", "waxed"][n % 3 : n % 3 + 1 + n % 2]}
            for n, row in enumerate(products(page))
        ]

    def design(page, name):
        between = ", " if tags.startswith("<p>") else "</li><li>"
        body = (
            f"<div class=r><h2>{it['name']}</h2>{tags.format(between.join(it['finishes']))}</div>"
            for it in rows(page)
        )
        return redesigned(frame("".join(body)), name)

    old = scrapy_nary.train([(design(page, ""), rows(page)) for page in (1, 2)])
    new = repair(old, [design(page, "all") for page in (3, 4)]).wrapper
    assert new.extract(design(5, "all")) == rows(5)


def test_xml_with_renamed_elements_and_a_value_moved_to_an_attribute():
    def feed(page, record):
        return f'<?xml version="1.0"?><feed>{"".join(record.format(**row) for row in products(page))}</feed>'

    def rows(page):
        return [{"name": row["name"], "price": row["price"]} for row in products(page)]

    before, after = (
        "<item><name>{name}</name><price>{price}</price></item>",
        '<e cost="{price}"><t>{name}</t></e>',
    )
    old = scrapy_nary.train([(feed(page, before), rows(page)) for page in (1, 2)])
    assert repair(old, [feed(page, after) for page in (3, 4)]).wrapper.extract(feed(5, after)) == rows(5)


def test_further_rows_of_a_record_are_no_records():
    def rows(page):
        return [{name: it[name] for name in ("name", "maker", "price")} for it in products(page, 5)]

    def design(page, name):
        def record(number, row):
            cells = "".join(f"<td rowspan=7>{value}</td>" for value in row.values())
            parts = (
                "".join(
                    f"<td>{THINGS[(number + n + at) % 12]}</td><td>{number + at}.{n}0</td>" for at in range(4)
                )
                for n in range(7)
            )
            return f"<tr>{cells}{'</tr><tr>'.join(parts)}</tr>"

        return redesigned(frame(f"<table>{''.join(starmap(record, enumerate(rows(page))))}</table>"), name)

    old = scrapy_nary.train([(design(page, ""), rows(page)) for page in (1, 2)])
    new = repair(old, [design(page, "divs") for page in (3, 4)]).wrapper
    assert new.extract(design(5, "divs")) == rows(5)


def test_paragraphs_that_lose_their_box_stay_one_text():
    def design(page, box="{}"):
        rows, items = [], []
        for number, it in enumerate(products(page, 6)):
            lines = [f"The {it['name']} is made by hand in our workshop.", f"It is sold by {it['maker']}."]
            texts = [*lines, f"We deliver it in {number + page} days, and carry it in."][: 1 + number % 3]
            rows.append({"name": it["name"], "text": " ".join(texts)})
            text = box.format("".join(f"<p>{text}</p>" for text in texts))
            items.append(f"<article><h2>{it['name']}</h2>{text}<footer>{it['price']}</footer></article>")
        return frame("".join(items)), rows

    old = scrapy_nary.train([design(page, "<div class=text>{}</div>") for page in (1, 2)])
    new = repair(old, [design(page)[0] for page in (3, 4)], known=design(3)[1]).wrapper
    assert new.extract(design(5)[0]) == design(5)[1]


def test_a_column_with_gaps_is_not_read_from_copies_that_fill_them():
    def design(page, *, is_new=True):
        rows = [{name: it[name] for name in ("name", "maker", "price")} for it in products(page)]
        rows[4]["price"] = None if is_new else rows[4]["price"]

        def card(number, row):
            price = f"<div>{row['price']}</div>" if row["price"] else ""
            price += f"<div>Save ${number + 2}.00</div>" * (number % 3 == 0)
            price += f'<button data-price="{row["price"] or "$0.00"}">Buy</button>'
            price = price if is_new else f"<b>{row['price']}</b>"
            return f"<div class=card><h2>{row['name']}</h2><p class=maker>{row['maker']}</p>{price}</div>"

        return frame("".join(starmap(card, enumerate(rows)))), rows

    old = scrapy_nary.train([design(page, is_new=False) for page in (1, 2)])
    known = [row for page in (3, 4) for row in design(page, is_new=False)[1]]
    new = repair(old, [design(page)[0] for page in (3, 4)], known=known).wrapper
    assert new.extract(design(5)[0], warn=False) == design(5)[1]
