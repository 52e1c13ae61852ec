"""The five layouts: two pages labelled, 18 unseen, and every row exact."""

from functools import cache

import pytest

from tests.learning.harness import assert_extracts, learn, three
from tests.learning.layouts import LAYOUTS

GAPS = [(name, column) for name, layout in LAYOUTS.items() for column in layout.optional]


def labelled(name, missing=None):
    return [LAYOUTS[name].page(seed, missing=missing) for seed in range(2)]


def unseen(name, missing=None):
    return [LAYOUTS[name].page(seed, missing=missing) for seed in range(2, 20)]


@cache
def learnt_without_gaps(name):
    return learn(labelled(name))


@pytest.mark.parametrize("name", LAYOUTS)
def test_complete_records(name):
    assert_extracts(learnt_without_gaps(name), unseen(name))


# An XML layout has the shape of an HTML one, so it trains with a gap only at each end of its records.
@pytest.mark.parametrize(
    ("name", "column"),
    [(name, it) for name, it in GAPS if "xml" not in name or it not in LAYOUTS[name].optional[1:-1]],
)
def test_a_column_with_gaps(name, column):
    assert_extracts(learn(labelled(name, column)), unseen(name, column))


# Only a label can say whether an empty cell of a cross table is a row.
@pytest.mark.parametrize(("name", "column"), [gap for gap in GAPS if LAYOUTS[gap[0]].kind != "cross"])
def test_gaps_first_seen_after_training(name, column):
    assert_extracts(learnt_without_gaps(name), unseen(name, column))


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_few_rows_a_page(name):
    def few(rows):
        return three(rows) + [row for row in rows if not row["price"] and row not in three(rows)][:1]

    wrapper = learn([(page, few(rows)) for page, rows in labelled(name, "price")])
    assert_extracts(wrapper, unseen(name, "price"))


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_page_far_longer_than_those_labelled(name):
    assert_extracts(learnt_without_gaps(name), [LAYOUTS[name].page(99, count=150)])
