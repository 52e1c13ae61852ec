from pathlib import Path

import pytest
from lxml import etree

from scrapy_nary.discovery.paging.controls import control_at
from scrapy_nary.labeller.flow_writer import write_flow
from scrapy_nary.labeller.pages import PageOrigin, SavedPage
from scrapy_nary.labeller.paging import paging_for, turns_page
from scrapy_nary.labeller.work import ActionError
from scrapy_nary.page.document import parse


def saved(html, url="http://shop.example/"):
    return SavedPage(Path("a.html"), parse(html), PageOrigin(url, url, True, False))


def last_control(page):
    return control_at(page.elements[-1])


@pytest.mark.parametrize(
    ("html", "is_plain", "value"),
    [
        ("<a href=2 rel=next>2</a>", True, "//a[@rel='next']"),
        ("<a href=2>Next »</a><a href=2><b>Next »</b></a>", True, "//a[normalize-space()='Next »']"),
        ("<a href=2>Next 20 results</a>", True, "//a[starts-with(normalize-space(), 'Next')]"),
        ("<a href=2>下一页</a>", True, "//a[normalize-space()='下一页']"),
        ("<a href=2><img alt='Next page'></a>", True, "//a[.//img/@alt='Next page']"),
        (
            "<form><input type=submit value=Search><input type=submit value=Next>",
            True,
            "//input[@value='Next']",
        ),
        ("<a href=2>L'autre page</a>", False, "//a[normalize-space()=concat('L', \"'\", 'autre page')]"),
        ("<a href=/p/1>Next generation lamp</a>", False, "//a[normalize-space()='Next generation lamp']"),
        ("<a href=/p/1 class=next-link>Lamp</a>", False, "//a[normalize-space()='Lamp']"),
        (
            "<a href=2 class=next></a>",
            True,
            "//a[contains(concat(' ', normalize-space(@class), ' '), ' next ')]",
        ),
        ("<a href='?q=a&p=2'>2</a>", False, "p"),
        ("<div class=pagination><a href='?q=a&p=2'>2</a>", True, "p"),
    ],
)
def test_a_next_link_is_described_so_that_it_holds_on_other_pages(html, is_plain, value):
    page = saved(html)
    assert turns_page(last_control(page)) is is_plain
    assert paging_for(page, last_control(page)).value == value


@pytest.mark.parametrize(
    "html", ["<p>Next", "<a href='#'>Next</a>", "<button>Next</button>", "<a href=/2>2</a>"]
)
def test_what_a_crawl_could_not_follow_is_refused(html):
    page = saved(html)
    with pytest.raises(ActionError):
        paging_for(page, page.elements[-1])


def test_the_flow_starts_only_where_paging_does_not_lead():
    urls = [
        "http://shop.example/c/1?q=${x}",
        "http://shop.example/c/1?page=3&q=${x}",
        "http://shop.example/c/2?q=${x}",
    ]
    pages = [
        saved(f"<a href='?q=${{x}}&page={n}'>Next</a>", url) for url, n in zip(urls, (2, 4, 2), strict=True)
    ]
    paging = paging_for(pages[0], last_control(pages[0]))
    flow = etree.fromstring(write_flow(pages, paging, etree.Element("extract")))
    assert flow.xpath("http[paginate/extract]/@url") == [
        urls[0].replace("$", "$$"),
        urls[2].replace("$", "$$"),
    ]
