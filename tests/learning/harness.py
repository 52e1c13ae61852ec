"""Training as a user does it. A *site* is a function from a random generator to a page and its rows."""

from functools import partial
from itertools import zip_longest
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import scrapy_nary
from tests.learning.layouts import records


def reloaded(wrapper):
    with TemporaryDirectory() as folder:
        wrapper.save(Path(folder, "wrapper.json"))
        return scrapy_nary.Wrapper.load(Path(folder, "wrapper.json"))


def learn(examples, **options):
    """Train, see that the labels are reproduced, save and load."""
    wrapper = scrapy_nary.train(examples, **options)
    assert wrapper.report.exact, f"{wrapper.report}\n{wrapper.describe()}"
    return reloaded(wrapper)


def pages(site, count=2, start=0):
    return [site(Random(seed)) for seed in range(start, start + count)]


def unseen(site, count=6):
    return pages(site, count, start=100)


def assert_extracts(wrapper, examples):
    for page, rows in examples:
        found = wrapper.extract(page)
        differing = next((pair for pair in zip_longest(found, rows) if pair[0] != pair[1]), None)
        assert not differing, "found  {}\nwanted {}\n{}".format(*differing, wrapper.describe())


def three(rows):
    """The first two rows and the last, and one more for each column that is still empty."""
    picked = {0, min(1, len(rows) - 1), len(rows) - 1}
    for column in rows[0]:
        if not any(rows[n][column] for n in picked):
            picked.update([n for n, row in enumerate(rows) if row[column]][:1])
    return [rows[n] for n in sorted(picked)]


def assert_learns(site, *, later=None, label=list, **options):
    """Train on two pages, with the rows that `label` picks, and extract unseen pages of `later` or `site`."""
    wrapper = learn([(page, label(rows)) for page, rows in pages(site)], **options)
    assert_extracts(wrapper, unseen(later or site))


def assert_survives(site):
    """Label three rows a page while the site's `later` is off, and extract with it on."""
    assert_learns(partial(site, later=False), later=partial(site, later=True), label=three)


def sometimes(rng, later, odd, usual):
    return odd if later and rng.random() < 0.4 else usual


def fill(template, rows):
    """The template for each row in turn. A missing value is empty."""
    return "\n".join(template.format_map({key: value or "" for key, value in row.items()}) for row in rows)


def maybe(template, value):
    return template.format(value) if value else ""


def only(rows, *columns):
    return [{column: row[column] for column in columns} for row in rows]


def products(rng, *columns):
    return only(records(rng, rng.randint(6, 9)), *columns or ("name", "price"))


def with_gaps(rng, rows, column):
    """Take the column from a third of the rows."""
    for row in rng.sample(rows, max(1, len(rows) // 3)):
        row[column] = None
    return rows
