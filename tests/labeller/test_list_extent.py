"""Pagers in words and forms that nothing lists are followed or reported, and other links are let be."""

import re
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

import pytest

import scrapy_nary
from scrapy_nary.discovery.obstacles import why_other_page
from scrapy_nary.labeller.fetcher import Fetched
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.list_extent import ListEnd, ListExtent, record_elements
from scrapy_nary.labeller.work import LabelState
from tests.flow.driver import SITE, Crawl

NAMES = [
    f"{a} {b}" for a in "Amber Brisk Civic Dusty Early Foggy".split() for b in "bay cove dale fen".split()
]
SIZE, LAST = 3, 8


def page(number, after="", before="", heading="Places"):
    names = NAMES[SIZE * (number - 1) : SIZE * number]
    items = "".join(f"<li class=place><h2>{it}</h2><i>{len(it)} km</i></li>" for it in names)
    return f"<html><title>Atlas</title><body><h1>{heading}</h1>{before}<ul>{items}</ul>{after}</body></html>"


def first_name(number):
    return NAMES[SIZE * (number - 1) % len(NAMES)]


def paged(address, pager, last=LAST):
    """`pager(number, link)` gives a page's pager, and `link(number, text)` a link if that page is there."""

    def url(number):
        return "/list" if number == 1 else address(number)

    def link(number, text):
        return f'<a href="{url(number)}">{text}</a> ' if 1 <= number <= last else ""

    return {url(n): page(n, f"<div class=foot>{pager(n, link)}</div>") for n in range(1, last + 1)}


def blocks(number, link, onward):
    low = (number - 1) // 3 * 3 + 1
    numbers = "".join(f"<b>{n}</b> " if n == number else link(n, n) for n in range(low, low + 3))
    return numbers + link(low + 3, onward(low + 3))


def by_name(number):
    return f"/list?from={quote(first_name(number))}"


def cursor(number):
    return f"/list/{'abcdefghi'[number]}f"


def steps(number, link):
    return "".join(link(number + it, f"{-SIZE * it:+}") for it in (3, 1, -1, -3))


class Site:
    """It stands for the fetcher."""

    render = False

    def __init__(self, pages):
        self.pages, self.asked = pages, []

    def get(self, url):
        html = self.pages.get(url.removeprefix(SITE))
        return Fetched(url, url, html.encode(), ".html", False) if html else f"{url}: HTTP 404"

    def fetch(self, urls):
        self.asked += urls
        return list(map(self.get, urls))


@pytest.fixture(scope="module")
def wrapper():
    return scrapy_nary.discover([page(1), page(2)])[0]


@pytest.fixture
def explore(wrapper, tmp_path, monkeypatch):
    """Gives the names that the crawl came to, any shortfall, and the pages that were fetched for a look."""
    monkeypatch.chdir(tmp_path)

    def run(pages):
        site, folder = Site(pages), Folder(tmp_path / "draft")
        start = [folder.add(site.get(f"{SITE}/list"), is_start=True)]
        folder.wrapper = wrapper
        extent, names = ListExtent(folder, start, start, is_main=True), NAMES[:SIZE]
        extent.look_past_starts(site)
        while paging := LabelState(paginate=extent.paginate).paging:
            crawl = Crawl(
                f'<http url="SITE/list"><paginate {paging.attribute}={quoteattr(paging.value)}>'
                '<for-each css="h2"><item><xpath name="name">.</xpath></item></for-each></paginate></http>',
                pages,
            )
            names, read = [row["name"] for row in crawl.rows], [SITE + it.target for it in crawl.sent]
            end = ListEnd(site.get(read[-1]).document, len(read), site.get(read[-2]).document)
            if not extent.look_past([end], read.__contains__, site):
                break
        return names, extent.shortfall(), site.asked

    return run


FOLLOWED = {
    "cursor in the path": paged(
        lambda n: f"/list/after/{'abcdefghi'[n]}x", lambda n, link: link(n + 1, "Next")
    ),
    "names its entry": paged(by_name, lambda n, link: link(n + 1, f"Next page ({first_name(n + 1)})")),
    "entries on both sides": paged(
        by_name, lambda n, link: link(n - 1, f"← {first_name(n - 1)}") + link(n + 1, f"{first_name(n + 1)} →")
    ),
    "unknown words": paged("/list?lk={}".format, lambda n, link: link(n - 1, "Nyuma") + link(n + 1, "Mbele")),
    "unknown word and a token": paged(
        lambda n: f"/list?c=Zk{n * 7919}x", lambda n, link: link(n + 1, "Mbele")
    ),
    "ranges of records": paged(
        lambda n: f"/list?r={SIZE * (n - 1)}",
        lambda n, link: "".join(link(it, f"{SIZE * it - 2}-{SIZE * it}") for it in range(1, 9) if it != n),
    ),
    "unknown parameter": paged("/list?n={}".format, lambda n, link: blocks(n, link, str)),
    "block as a range": paged(
        "/list?page={}".format, lambda n, link: blocks(n, link, lambda it: f"{it}–{it + 2}")
    ),
    "block in words": paged("/list?page={}".format, lambda n, link: blocks(n, link, lambda it: "Tatu zaidi")),
    "steps": paged(cursor, steps),
    "two pages": paged("/list?lk={}".format, lambda n, link: link(n - 1, "Nyuma") + link(n + 1, "Mbele"), 2),
}


@pytest.mark.parametrize("name", FOLLOWED)
def test_a_pager_is_followed_whatever_its_words(name, explore):
    names, shortfall, _ = explore(FOLLOWED[name])
    assert (names, shortfall) == (NAMES[: SIZE * len(FOLLOWED[name])], None)


def numbers(item, count=4):
    return "".join(item.format(n) for n in range(1, count + 1))


@pytest.mark.parametrize(
    ("pager", "sign"),
    [
        (f"<div>{numbers('<button onclick=go({0})>{0}</button>')}</div>", "page 2 only through a script"),
        (f"<ol class=pagination>{numbers('<li><a href=#>{0}</a>')}</ol>", "page 2 only through a script"),
        (
            f"<p>Ukurasa <select onchange=go()><option selected>1{numbers('<option>{}')[9:]}</select>",
            "page 2",
        ),
        (f"<div>{numbers('<span data-page={0}>{0}</span>')}</div>", "page 2"),
        (f"<form method=post>{numbers('<input type=submit name=to value={}>')}</form>", "page 2"),
        (f"<p>{'Prose. ' * 20}</p><footer><p class=pager>1 <a href=#>2</a></p></footer>", "page 2"),
        ("<button onclick=showMore()>Zaidi</button>", "“Zaidi” loads more"),
        ("<button hx-get='/list?page=2'>Zaidi</button>", "“Zaidi” loads more"),
        ("<div data-next-cursor=Zk7></div>", "loads more"),
        ("<p><b>A</b> <a href='/list?x=b'>B</a> <a href='/list?x=c'>C</a>", "“B” leads to 3 more records"),
        ("<a href='/list?x=1'>Yote</a>", "“Yote” leads to 3 more records"),
        ("<a rel=next href='/list/lost/on'>Next</a>", None),
    ],
)
def test_a_pager_that_cannot_be_followed_is_reported(pager, sign, explore):
    _, shortfall, _ = explore({"/list": page(1, pager), "/list?x=b": page(2), "/list?x=1": page(2)})
    assert sign in shortfall.sign if sign else shortfall is None


@pytest.mark.parametrize(
    "parts",
    [
        {"after": f"<div><p>Rate this page</p><div>{numbers('<button>{}</button>', 5)}</div></div>"},
        {"after": f"<div class=carousel>{numbers('<button>{}</button>')}</div>"},
        {"after": f"<p>{numbers('<a href=#n{0}>{0}</a> ')}</p>{numbers('<p id=n{}>A note.')}"},
        {"after": "<div class=pagination><button class=active>1</button></div>"},
        {"after": "<p>Show <button>10</button> <button>20</button> <a href='/list?size=50'>50</a>"},
        {"after": "<a href='/list?do=clear'>Empty</a> <a href=/list.csv?all=1>CSV</a>"},
        {"after": "<a href='/list?sort=km'>By distance</a> <a href='/list?kind=Towns'>Towns</a>"},
        {"after": "<a href='/list?remove=2' onclick=ask()>Remove</a><button data-id=7>Up</button>"},
        {"before": f"<a href='/list?tab=2'>Towns</a> Rooms <select><option selected>1{'<option>2'}</select>"},
        {"after": f"<h2>Reviews</h2><p>Good.</p><div class=pager>{numbers('<button>{}</button>')}</div>"},
        {"after": "<p class=pager>Showing <b id=from>1</b> to <b id=to>2</b> of all</p>"},
        {"after": "<p>About these places</p><button class=more>Zaidi</button>"},
        {"after": "<a href=/20240377>Ruling</a> <a href='/list?x=20240376'>376/24</a>"},
        {"after": "<footer><a href='/list?lang=2'>Kiswahili</a></footer>"},
    ],
)
def test_other_controls_are_neither_fetched_nor_reported(parts, explore):
    assert explore({"/list": page(1, **parts)}) == (NAMES[:SIZE], None, [])


@pytest.mark.parametrize(
    ("link", "other"),
    [
        ("<a rel=next href=/rivers title=Rivers>Next</a>", page(2, heading="Rivers")),
        ("<a href='/list?kind=2'>Towns</a>", page(2, heading="Places: Towns")),
        ("<a href='/list?view=2'>Grid</a>", page(1).replace("km", "mi")),
        ("<a rel=next href=/list/rivers>Next</a><a href=/list/rivers>Rivers</a>", page(2, heading="Rivers")),
        (
            "<a rel=next href=/rivers>Next</a>",
            page(
                2,
                "<p>Most of these rise in the hills, and flow east until they meet open sea.",
                heading="Rivers",
            ),
        ),
    ],
)
def test_a_link_to_another_list_or_the_same_records_is_let_be(link, other, explore):
    pages = {
        "/list": page(1, link),
        **dict.fromkeys(["/rivers", "/list/rivers", "/list?kind=2", "/list?view=2"], other),
    }
    names, shortfall, asked = explore(pages)
    assert (names, shortfall, len(asked)) == (NAMES[:SIZE], None, 1)


def test_a_next_link_to_more_records_under_another_heading_is_a_shortfall(explore):
    later = page(2, heading="Amber fen onwards")
    names, shortfall, _ = explore({"/list": page(1, "<a rel=next href=/later>Next</a>"), "/later": later})
    assert names == NAMES[:SIZE] and "3 more records" in shortfall.sign


def test_records_past_the_last_step_are_a_shortfall(explore):
    pages = paged(cursor, lambda n, link: link(LAST, "(0)") + link(n + 1, "-3") * (n < LAST - 1))
    names, shortfall, _ = explore(pages)
    assert names == NAMES[:-SIZE] and "“(0)” leads to 3 more records" in shortfall.sign


def test_a_link_that_makes_the_list_longer_is_reported_and_not_followed(wrapper, tmp_path):
    def first(count):
        more = "".join(re.findall("<li.*</li>", page(n))[0] for n in range(2, count + 1))
        return page(1, f"<a href='/list?page={count + 1}'>More</a>").replace("</ul>", f"{more}</ul>")

    site, folder = Site({"/list": first(1), "/list?page=2": first(3)}), Folder(tmp_path)
    pages = [folder.add(site.get(SITE + it), is_start=it == "/list") for it in site.pages]
    folder.wrapper = wrapper
    extent = ListExtent(folder, pages, pages[:1], is_main=True)
    extent.look_past_starts(site)
    assert extent.paginate is None and "“More”" in extent.shortfall().sign


def test_the_last_page_of_a_plain_pager_costs_no_request(explore):
    def pager(number, link):
        return link(number - 1, "Nyuma") + link(number + 1, "Next") + f"<a href='?page={number}&by=km'>Km</a>"

    assert explore(paged("/list?page={}".format, pager)) == (NAMES, None, [])


CHOICE = "<form method=post><button>Yes</button></form>"


@pytest.mark.parametrize(
    ("asked", "reached", "html", "cause"),
    [
        ("/towns", "/gate?to=%2Ftowns", page(1), "stand before"),
        ("/towns", "/gate", page(1, "<form><input type=hidden value=/towns></form>"), "stand before"),
        ("/towns", "/lands", re.sub(r"<h2>(\w+ (\w+))", r"<h2><a href=/\2/towns>\1</a>", page(1)), "before"),
        ("/", "/notice", re.sub(r"\d+ km", "far", page(1)), "stand before"),
        ("/towns", "/ask", page(1, CHOICE, heading="Our cookies"), "stand before"),
        ("/place/7", "/age", f"<h1>Are you 18?</h1>{CHOICE}", "stand before"),
        ("/atlas/towns", "/", page(1), "gone"),
        ("/p/7", "/bays/amber", f"<h1>Amber bay</h1><b>£20</b>{CHOICE}", None),
        ("/places", "/", page(1, CHOICE), None),
        ("/towns", "/atlas", page(1, CHOICE), None),
    ],
)
def test_a_redirect_to_another_kind_of_page(asked, reached, html, cause, wrapper):
    document = Site({reached: html}).get(SITE + reached).document
    found = why_other_page(document, SITE + asked, record_elements(wrapper, document), is_permanent=False)
    assert cause in found if cause else found is None
