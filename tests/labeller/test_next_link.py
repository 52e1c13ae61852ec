from pathlib import Path

import pytest
from lxml import etree

from scrapy_nary.discovery.paging.controls import control_at
from scrapy_nary.labeller.fetcher import Fetched
from scrapy_nary.labeller.flow_writer import flow_for
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.pages import PageOrigin, SavedPage
from scrapy_nary.labeller.paging import paging_for, turns_page
from scrapy_nary.labeller.work import ActionError, LabelState
from scrapy_nary.page.document import parse
from tests.crawling.site import Site
from tests.labeller.driver import Driver
from tests.support import scrapy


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


def test_the_flow_starts_only_where_paging_does_not_lead(tmp_path):
    urls = [
        "http://shop.example/c/1?q=${x}",
        "http://shop.example/c/1?page=3&q=${x}",
        "http://shop.example/c/2?q=${x}",
    ]
    folder = Folder(tmp_path)
    for url, n in zip(urls, (2, 4, 2), strict=True):
        html = f"<a href='?q=${{x}}&page={n}'>Next</a>"
        folder.add(Fetched(url, url, html.encode(), ".html", False), is_start=True)
    folder.work = LabelState(paging=paging_for(folder.pages[0], last_control(folder.pages[0])))
    flow = etree.fromstring(flow_for(folder))
    assert flow.xpath("http[paginate/extract]/@url") == [
        urls[0].replace("$", "$$"),
        urls[2].replace("$", "$$"),
    ]


def listing(number, pager):
    items = "".join(f"<li class=lamp><h2>Lamp {number}{n}</h2><i>${n}.50</i></li>" for n in range(4))
    return f"<h1>Lamps</h1><ul>{items}</ul><div class=pager>{pager}</div>"


def test_save_follows_the_pager_unless_the_user_stays(tmp_path):
    pages = {f"/page/{n}": listing(n, f'<a href="/page/{n + 1}">Next</a>' * (n < 3)) for n in (1, 2, 3)}
    with Site(pages) as site:
        url = f"{site.url}/page/1"
        Folder(tmp_path).add(Fetched(url, url, pages["/page/1"].encode(), ".html", False), is_start=True)
        user = Driver(tmp_path)
        user.pick("name", "//h2")
        assert user.act("save")["saved"]["paging"] == "Next"
        assert [it["count"] for it in user.view["pages"]] == [4, 4]
        fast = "AUTOTHROTTLE_ENABLED=False"
        done = scrapy("nary", "crawl", "out/flow.xml", "-O", "rows.csv", "-s", fast, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 1 + 12
    user.act("paging")
    user.reopened().act("save")
    assert "<paginate" not in (tmp_path / "out/flow.xml").read_text()


@pytest.mark.parametrize("pager", ["<button>Load more</button>", "<p>Showing 1–4 of 90</p>"])
def test_save_asks_about_pages_that_a_crawl_would_not_reach(tmp_path, pager):
    (tmp_path / "a.html").write_text(f'<meta charset="utf-8">{listing(1, pager)}', encoding="utf-8")
    user = Driver(tmp_path)
    user.pick("name", "//h2")
    with pytest.raises(ActionError, match=r"more pages than a crawl would read.*Stay on one page"):
        user.act("save")
    assert not (tmp_path / "out").exists()
    user.act("paging")
    user.act("save")
    # Nor does it ask again of a user who has paged the flow by hand.
    flow = tmp_path / "out/flow.xml"
    edited = flow.read_text().replace("<extract", '<paginate param="p"><extract')
    flow.write_text(edited := edited.replace("</http", "</paginate></http"))
    assert not user.act("undo")["stays"]
    user.act("save")
    assert flow.read_text() == edited
