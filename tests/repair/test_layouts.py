"""Repair in each layout of the demo shop, and of lists and XML."""

from itertools import starmap

import pytest

import scrapy_nary
from benchmarks.redesigns import redesigned
from scrapy_nary.learning.examples import read_examples
from scrapy_nary.learning.learner import learn
from scrapy_nary.repair import repair
from tests.repair.shop import frame, products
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
            cells = "".join(f'<td rowspan=4 class="{key}">{value}</td>' for key, value in row.items())
            more = "".join(f"<tr><td>{number + n}</td><td>{page}.{n}</td></tr>" for n in range(3))
            return f"<tbody><tr>{cells}<td>{number}</td><td></td></tr>{more}</tbody>"

        return redesigned(frame(f"<table>{''.join(starmap(record, enumerate(rows(page))))}</table>"), name)

    old = scrapy_nary.train([(design(page, ""), rows(page)) for page in (1, 2)])
    new = repair(old, [design(page, "renamed") for page in (3, 4)]).wrapper
    assert new.extract(design(5, "renamed")) == rows(5)
