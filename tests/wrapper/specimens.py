"""Trained wrappers that between them use every sort of rule, each with a page of its site."""

import json
import re
from functools import cache
from random import Random

from hypothesis import strategies as st

import scrapy_nary
from scrapy_nary.drift.monitor import DriftWatch
from scrapy_nary.page.document import parse
from tests.learning import test_ordinary_lists as lists
from tests.learning import test_ordinary_pages as ordinary
from tests.learning import test_values as values
from tests.learning.harness import pages
from tests.learning.layouts import LAYOUTS


def _with_gaps(name):
    return lambda rng: LAYOUTS[name].page(rng.randrange(1000), 6, "price")


SITES = {
    **{name: _with_gaps(name) for name in ("table", "list-one-tag", "cards", "rotated", "xml-factorised")},
    "cross": lists.headers_on_two_levels,
    "cuts": lists.two_fields_in_one_text,
    "json-ld": ordinary.values_only_in_json_ld,
    "lists": values.tags_as_links,
    "links": values.linked,
}
NAMES = st.sampled_from(list(SITES))


@cache
def trained(name):
    return scrapy_nary.train(pages(SITES[name]))


def page_of(name, seed=5):
    return SITES[name](Random(seed))[0]


def use(wrapper, page):
    """Do all that a crawl or a command does with a page. It gives well-formed rows, or our own error."""
    try:
        document = parse(page)
        rows = wrapper.extract(document)
        watch = DriftWatch(wrapper)
        watch.see(document, rows)
        watch.finish()
    except scrapy_nary.NaryError:
        return
    assert len(wrapper.locate(document)) == len(rows)
    for row in rows:
        assert list(row) == wrapper.columns
        for value in row.values():
            texts = value if isinstance(value, list) else [value]
            assert value is None or (texts and all(text and text == " ".join(text.split()) for text in texts))


def in_clear(values, data):
    """The values that stand in a file, in any letter case. A short number may be a count or a shape."""
    text = data.decode()
    return {
        value
        for value in values
        if not re.fullmatch(r"\d{1,3}|[\W9]+", value)
        and re.search(rf"(?<!\w){re.escape(json.dumps(value, ensure_ascii=False)[1:-1])}(?!\w)", text, re.I)
    }
