"""Training ends on labels that no rule fits, and on long pages. benchmarks/scale.py has the times."""

from random import Random

import pytest

from scrapy_nary import train
from scrapy_nary.errors import TrainingError
from scrapy_nary.learning import long_pages
from scrapy_nary.learning.examples import from_pairs
from scrapy_nary.learning.learner import Learner


@pytest.fixture
def short_limits(monkeypatch):
    for name, size in {"_LONG_PAGE": 500, "_START": 40}.items():
        monkeypatch.setattr(long_pages, name, size)
    monkeypatch.setattr("scrapy_nary.page.long_lists._LONG_LIST", 200)


def stock(count):
    return [{"code": f"K{n}x", "name": f"Lamp {n * 7919 % 10007}", "price": f"{n}.50"} for n in range(count)]


def table(rows):
    cells = "".join("<tr><td>{code}<td>{name}<td>{price}".format(**row) for row in rows)
    return f"<table><tr><th>Code<th>Name<th>Price{cells}</table>"


def test_a_column_sorted_by_itself_is_refused_by_name():
    rows, random = stock(20), Random(1)
    labels = [{**row, "price": random.choice(rows)["price"]} for row in rows[:6]]
    with pytest.raises(TrainingError, match=r"row 1: no rule gives this row.* in column 'price';"):
        Learner(max_steps=2_000).fit(from_pairs([(table(rows), labels)]))


def test_the_limit_does_not_refuse_labels_that_are_met():
    rows = stock(60)
    assert (
        Learner(max_steps=1).fit(from_pairs([(table(rows), rows[:3])])).wrapper_.extract(table(rows)) == rows
    )


def test_a_long_page_is_learnt_from_an_excerpt_and_reported_whole(short_limits):
    rows = stock(520)
    rows[400]["price"] = ""
    wrapper = train([(table(rows), [rows[0], rows[250], rows[-1]])])
    assert wrapper.report.exact
    assert wrapper.report.pages[0].found == len(wrapper.report.pages[0].others) + 3 == len(rows)
    assert "learnt from" in wrapper.report.notes[-1]
    assert [(it.row, it.column) for it in wrapper.report.doubts if "row 401: " in it.message] == [
        (400, "price")
    ]


def test_an_excerpt_keeps_the_records_of_a_flat_list_with_their_headings(short_limits):
    rows = [{**row, "group": f"Aisle {n // 50}a"} for n, row in enumerate(stock(700))]
    page = "".join(
        "<h2>{group}</h2>".format(**row) * (n % 50 == 0)
        + "<h3>{code}</h3><p>{name}</p><b>{price}</b>".format(**row)
        for n, row in enumerate(rows)
    )
    assert train([(page, [rows[1], rows[333], rows[640]])]).extract(page) == rows
