"""Extraction gives rows or a stated refusal, whatever the page."""

import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from scrapy.http import HtmlResponse

from scrapy_nary.errors import PageError
from scrapy_nary.page.document import MAX_DEPTH
from tests.wrapper.specimens import SITES, page_of, trained, use

pytestmark = pytest.mark.filterwarnings("ignore::scrapy_nary.DriftWarning")

SCRAPS = [
    *"<table> </table> <tr> </tr> <td> <th> <tbody> <thead> <caption> <div> </div> <p> <li>".split(),
    *"</body> </html> <head> <frameset> <template> <svg> <o:p> <a{b}> <?pi?> <!--x--> <!--".split(),
    *"<br> <h3> &#0; &#xD800;".split(),
    *[
        "\0",
        "\x0b",
        "\ufffe",
        "\xa0",
        "(",
        ")",
        "$1.50",
        "Price",
        "<![CDATA[",
        '<td colspan="0" rowspan="0">',
    ],
    *[
        "<td colspan=3 rowspan=9>",
        '<base href="//[">',
        '<a href="http://[x">y</a>',
        '<a href=" ">y</a>',
        "<img src>",
    ],
    *['<div class="card">', "<div class>", "<p {a}=1 :b=2 @c=3>"],
    *(
        f'<script type="application/ld+json">{data}</script>'
        for data in [
            "{",
            "null",
            '[[], {"": 1, "a b": {"@type": [1]}, "1{x}": NaN}]',
            r'{"@type": "Product", "brand": {"name": "\u0000\ud800"}, "offers": [{"price": 1e999}]}',
            "[" * 3000 + "]" * 3000,
            '{"price": ' + "9" * 5000 + "}",
        ]
    ),
]


def mangled(rng, page):
    parts = re.split(r"(<[^>]*>)", page)
    for _ in range(rng.randint(1, 12)):
        at, source = rng.randrange(len(parts)), rng.randrange(len(parts))
        parts[at : at + rng.randint(0, 3)] = rng.choice(
            [[""], [rng.choice(SCRAPS)], parts[source : source + 8]]
        )
    return "".join(parts)


@pytest.mark.parametrize("name", SITES)
def test_mangled_pages_of_the_wrappers_own_site(name):
    rng = Random(name)
    for _ in range(25):
        body = mangled(rng, page_of(name)).encode()
        use(trained(name), rng.choice([body, HtmlResponse("http://shop.test/a", body=body)]))


@settings(max_examples=30)
@given(st.binary() | st.text() | st.lists(st.sampled_from(SCRAPS), max_size=30).map("".join))
def test_any_bytes_or_markup(page):
    for name in SITES:
        use(trained(name), page)


@pytest.mark.parametrize("name", [name for name in SITES if not name.startswith("xml")])
def test_records_far_down_a_deep_page(name):
    page = page_of(name)
    deep = page.replace("<body>", "<body>" + "<div>" * (MAX_DEPTH - 50))
    assert trained(name).extract(deep) == trained(name).extract(page) != []


def test_a_value_far_down_in_its_cell():
    page = page_of("table")
    deep = page.replace("<td>", "<td>" + "<span>" * 1500, 1)
    assert trained("table").extract(deep) == trained("table").extract(page)


def test_a_table_past_the_span_limit_is_refused_and_the_next_page_is_read():
    wrapper, page = trained("cross"), page_of("cross")
    with pytest.raises(PageError, match="limit"):
        wrapper.extract(page.replace("<td>", "<td colspan=1000>x</td>" * 2500 + "<td>", 1))
    assert wrapper.extract(page)


@pytest.mark.parametrize("name", SITES)
def test_the_spiders_tree_is_not_changed(name):
    response = HtmlResponse("http://shop.test/a", body=page_of(name).encode())
    before = etree.tostring(response.selector.root)
    use(trained(name), response)
    assert etree.tostring(response.selector.root) == before
