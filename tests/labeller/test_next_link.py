from contextlib import chdir
from pathlib import Path

import pytest
from lxml import etree

from scrapy_nary.discovery.paging.controls import control_at
from scrapy_nary.flow.tasks import Lost
from scrapy_nary.labeller.fetcher import Fetched
from scrapy_nary.labeller.flow_writer import flow_for
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.pages import PageOrigin, SavedPage
from scrapy_nary.labeller.paging import paging_for, turns_page
from scrapy_nary.labeller.work import ActionError, LabelState
from scrapy_nary.page.document import parse
from tests.crawling.site import Site
from tests.flow.driver import SITE, Crawl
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


def test_a_link_that_skips_pages_is_refused():
    html = "<p class=pager><a href=/l2.html>⟨</a> 3 / 9 <a href=/l4.html>⟩</a> <a href=/l9.html>⟫</a>"
    page = saved(html, "http://shop.example/l3.html")
    back, onward, last = page.elements[-3:]
    assert [paging_for(page, it).caption for it in (back, onward)] == ["⟨", "⟩"]
    with pytest.raises(ActionError, match=r"skips pages.*“⟩”"):
        paging_for(page, last)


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
    folder.work = LabelState(paginate=paging_for(folder.pages[0], last_control(folder.pages[0])))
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


def crawl_after_save(folder, before, later, drawing=None):
    """The list is saved as the page `before`, and then has the `later` pages."""
    url = f"{SITE}/list"
    page = Fetched(url, url, before.encode(), ".html", bool(drawing), drawing=drawing or (None, "", False))
    Folder(folder).add(page, is_start=True)
    user = Driver(folder)
    user.pick("name", "//h2")
    user.act("save")
    user.reopened().act("save")
    steps = etree.parse(folder / "out/flow.xml").find("http")
    text = etree.tostring(steps, encoding="unicode").replace("wrapper.json", "out/wrapper.json")
    with chdir(folder):
        crawl = Crawl(text, later)
    return len(crawl.rows), [it.cause for it in crawl.events if isinstance(it, Lost)]


def test_a_pager_that_the_list_gains_after_save_is_followed(tmp_path):
    later = {"/list": listing(1, "<a href='?page=2'>Next</a>"), "/list?page=2": listing(2, "")}
    assert crawl_after_save(tmp_path, listing(1, ""), later) == (8, [])


def test_what_only_looked_like_a_pager_at_save_is_let_be(tmp_path):
    page = listing(1, "").replace("Lamp 12", "Lamp 12, see page 1 of 30")
    assert crawl_after_save(tmp_path, page, {"/list": page}) == (4, [])


@pytest.mark.parametrize(
    ("before", "later", "is_short"),
    [
        ("4 results", "1,200 results", True),
        ("Showing 4 of 90", "Showing 4 of 90", True),
        ("90 results", "4 results", False),
        ("Showing 4 of 90", "Showing all 4", False),
    ],
)
def test_a_scrolled_list_is_held_to_its_total(tmp_path, before, later, is_short):
    pages = {"/list": listing(1, later)}
    rows, losses = crawl_after_save(tmp_path, listing(1, before), pages, (None, "", True))
    assert (rows, ["found 4 of the" in it for it in losses]) == (4, [True] * is_short)
