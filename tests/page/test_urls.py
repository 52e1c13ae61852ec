from random import Random

import pytest
from ada_url import join_url

from scrapy_nary.page.document import parse
from scrapy_nary.page.urls import base_of, resolve

PAGE = "http://site.test/web/http://old.test/dir/?x=1#top"
FOLDER = "http://site.test/web/http://old.test/dir/"


@pytest.mark.parametrize(
    ("link", "url"),
    [
        ("page2.html", f"{FOLDER}page2.html"),
        ("?", f"{FOLDER}?"),
        ("", f"{FOLDER}?x=1"),
        (" \n/a\tb c ", "http://site.test/ab%20c"),
        ("HTTP://Site.test:80/a/../b/%2e/c", "http://site.test/b/c"),
        ("\\\\other.test\\é?é", "http://other.test/%C3%A9?%C3%A9"),
        ("//bücher.test", "http://xn--bcher-kva.test/"),
        ("mailto:Ann@site.test", "mailto:Ann@site.test"),
        ("//[", "//["),
    ],
)
def test_a_link_leads_where_it_does_in_a_browser(link, url):
    assert resolve(PAGE, link) == url


def test_only_the_query_is_in_the_encoding_of_the_page():
    assert (
        resolve(PAGE, "/é?q=é中&r=%41#é", "cp1252")
        == "http://site.test/%C3%A9?q=%E9%26%2320013%3B&r=%41#%C3%A9"
    )


def test_the_short_cut_for_plain_links_agrees_with_the_parser():
    rng = Random(1)
    pieces = [*"///..?#:@aB1-_~%'\\ ;", "%2e", "%2E", "http://", "https://a.test", "//", "0x", "é"]
    for _ in range(30_000):
        base = rng.choice([PAGE, "https://U:p@Site.test:443", "http://a.test/b/../c?d/e"])
        link = "".join(rng.choices(pieces, k=rng.randint(0, 6)))
        try:
            url = join_url(base, link)
        except ValueError:
            url = link.strip()
        assert resolve(base, link) == url


@pytest.mark.parametrize(
    ("html", "base"),
    [
        ('<base target="_top"><div><base href="/a/"></div><base href="/b/">', "http://site.test/a/"),
        ('<template><base href="/a/"></template>', PAGE),
        ('<base href="javascript:;">', PAGE),
        ('<base href="http://[">', PAGE),
    ],
)
def test_the_first_base_counts_wherever_it_stands(html, base):
    assert base_of(parse(html), PAGE) == base
