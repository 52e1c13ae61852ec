"""Each pager is found on a list's first pages, and its rule then drives a crawl of the whole list."""

from dataclasses import replace
from xml.sax.saxutils import quoteattr

import pytest

from scrapy_nary.discovery.paging.more_pages import sign_of_more, stated_total
from scrapy_nary.discovery.paging.next_link import find_next
from scrapy_nary.discovery.paging.rules import find_paging
from scrapy_nary.page.document import parse
from tests.flow.driver import SITE, Crawl

LAST = 12


def link(number, text=None, more=""):
    return f'<a href="/list/{number}" {more}>{text or number}</a>' if 1 <= number <= LAST else ""


def numbers(page, current="<b>{}</b>", item="{}", shown=None):
    shown = shown or sorted({1, LAST, *range(max(page - 2, 1), min(page + 2, LAST) + 1)})
    return " ".join(current.format(n) if n == page else item.format(link(n)) for n in shown)


def block(page):
    start = (page - 1) // 4 * 4 + 1
    return start, range(start, start + 4)


def worded(text, more=""):
    return lambda n: f"<div>{link(n - 1, '←')} {link(n + 1, text, more)}</div>"


PAGERS = {
    **{
        it: worded(it)
        for it in ("Next »", "Nächste Seite", "Page suivante", "Další", "次のページへ", "التالي", "›")
    },
    "rel": worded("Vpred", "rel=next"),
    "label": worded("<svg></svg>", "aria-label='Go to next page'"),
    "icon": lambda n: (
        link(n - 1, "<i class='fa fa-angle-left'></i>") + link(n + 1, "<i class='fa fa-angle-right'></i>")
    ),
    "head": lambda n: f"<link rel=next href=/list/{n + 1}>" * (n < LAST),
    "arrow before last": lambda n: link(n - 1, "‹") + link(n + 1, "›") + link(LAST, "»"),
    "last as only arrow": lambda n: f"<p class=pager>{link(1, '«')} {numbers(n)} {link(LAST, '»')}</p>",
    "carousel": lambda n: (
        f"<div class=carousel><a href='?slide=2'>Next</a></div><div class=foot>{link(n + 1, 'Next')}</div>"
    ),
    "switched off": lambda n: (
        f"<ul><li class='{'disabled' * (n == LAST)}'><a href=/list/{n + 1}>Next</a></ul>"
    ),
    "unlinked number": lambda n: f"<p>{numbers(n)}</p>",
    "marked number": lambda n: (
        "<ul class=pagination>"
        + numbers(n, "<li class=active><a href=#>{} <span>(current)</span></a>", "<li>{}")
        + "</ul>"
    ),
    "aria number": lambda n: f"<nav>{numbers(n, link(n, more='aria-current=page'))}</nav>",
    "bare number": lambda n: f"<div class=pages>Pages: {numbers(n, '[{}]')}</div>",
    "unmarked number": lambda n: f"<div class=pages>{numbers(n, link(n))}</div>",
    "next block": lambda n: (
        f"<div class=paging>{numbers(n, shown=block(n)[1])} {link(block(n)[0] + 4, '다음')}</div>"
    ),
    "dots": lambda n: (
        f"<div>{link(block(n)[0] - 1, '...')} {numbers(n, shown=block(n)[1])} "
        f"{link(block(n)[0] + 4, '...')}</div>"
    ),
}


def document(html, path="/list/1"):
    return replace(parse(html), url=SITE + path)


@pytest.mark.parametrize("seen", [1, 5])
@pytest.mark.parametrize("name", PAGERS)
def test_the_rule_leads_through_every_page_and_stops(name, seen, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages = {f"/list/{n}": f"<h2>a{n}</h2><h2>b{n}</h2>{PAGERS[name](n)}" for n in range(1, LAST + 1)}
    documents = [document(html, path) for path, html in pages.items()]
    assert [it and it.url for it in map(find_next, documents)][:3] == [f"{SITE}/list/{n}" for n in (2, 3, 4)]
    assert all(map(find_next, documents[:-1])) and find_next(documents[-1]) is None
    paging = find_paging(documents[:seen])
    crawl = Crawl(
        f'<http url="SITE/list/1"><paginate {paging.attribute}={quoteattr(paging.value)}>'
        '<for-each css="h2"><item><xpath name="name">.</xpath></item></for-each></paginate></http>',
        pages,
    )
    assert [row["name"] for row in crawl.rows] == [f"{it}{n}" for n in range(1, LAST + 1) for it in "ab"]
    assert [it.target for it in crawl.sent] == list(pages)


@pytest.mark.parametrize(
    "html",
    [
        "<div class=swiper><a href='?i=2' class=swiper-button-next></a></div>",
        "<a href='?page=9' title='Last page'>»</a>",
        "<a href='?page=1' class=prev>›</a>",
        "<a href=/guide/installing rel=next>Next</a>",
        "<a href='http://other.test/list/2'>Next</a>",
        "<a href=/list/2>Next generation lamps</a>",
        "".join(f"<p>Story <a href=/list/{n}>More</a>" for n in (7, 8, 9)),
        "<p>Size <b>38</b> <a href='?size=39'>39</a> <a href='?size=40'>40</a>",
        "<p>Stars <b>1</b> <a href='?stars=2'>2</a> <a href='?stars=3'>3</a>",
        "<table class=calendar><tr><td>1<td><a href=/list/2>2</a></table>",
        "<form method=post action=/order><input name=address><button>Next</button></form>",
        "<a href='?tab=colours'>See more colours</a>",
        "<a href='http://['>Next</a>",
    ],
)
def test_what_leads_elsewhere_is_not_the_next_link(html):
    assert find_next(document(html)) is None


def listing(before="", after="", inside=""):
    page = document(f"<main>{before}<ul>{f'<li><b>Lamp</b>{inside}' * 3}</ul>{after}</main>")
    return page, page.root.findall(".//li/b")


@pytest.mark.parametrize(
    ("parts", "sign"),
    [
        ({"after": "<div><button>Load more</button></div>"}, "“Load more”"),
        ({"after": "<a href=# onclick='go(2)'>Weiter</a>"}, "“Weiter”"),
        ({"after": "<div class=infinite-scroll-end></div>"}, "script"),
        ({"before": "<p>Page 1 of 7</p>"}, "“Page 1 of 7”"),
        ({"before": "<p>Page 1 of 1</p>", "after": "<button disabled>Next</button><a>Next</a>"}, None),
        ({"before": "<div>Colours <button>Show more</button></div>"}, None),
        ({"inside": "<button>Show more</button>"}, None),
    ],
)
def test_signs_of_pages_that_no_link_leads_to(parts, sign):
    found = sign_of_more(*listing(**parts))
    assert sign in found if sign else found is None


@pytest.mark.parametrize(
    ("parts", "number"),
    [
        ({"before": "<p>Showing 1–3 of <b>1,204</b></p>"}, 1204),
        ({"before": "<h1>48 Ergebnisse</h1>"}, 48),
        ({"before": "<p>3 results</p>"}, None),
        ({"before": "<p>Rated 4 of 5</p><a href=/cart>9 items</a>"}, None),
        ({"inside": "<p>3 out of 5</p><p>12 items</p>"}, None),
    ],
)
def test_a_stated_total(parts, number):
    page, records = listing(**parts)
    total = stated_total(page, records, 3)
    assert (total and total.number) == number
    assert not total or str(number)[-2:] in page.root.xpath(f"string({total.path})")
