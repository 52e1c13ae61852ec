"""The button that pages a rendered list."""

from pathlib import Path

import pytest

from scrapy_nary.discovery.paging.buttons import button_paging
from scrapy_nary.discovery.paging.surroundings import Surroundings
from scrapy_nary.labeller.pages import PageOrigin, SavedPage
from scrapy_nary.labeller.paging import paging_for
from scrapy_nary.page.document import parse

NUMBERS = (
    '<ul class="pagination"><li class="active"><a>1</a></li><li><a {}>2</a></li><li><a>3</a></li>%s</ul>'
)
SCRIPT = "<script>let n = 1; function go() { fetch(`/lamps/${++n}`).then(it => list.append(it)) }</script>"


def paging(after):
    cards = "".join(f"<div class=card><h2>Lamp {it}</h2><p>£{it}</p></div>" for it in range(6))
    document = parse(f"<body><main><div id=list>{cards}</div>{after.replace('{}', 'data-wanted')}</main>")
    return document, button_paging(document, document.root.xpath("//h2"))


@pytest.mark.parametrize(
    "after",
    [
        "<button {}>Load more</button><button>Export</button>",
        "<div class=pager><button disabled>Previous</button><button {}>Next</button></div>",
        "<div><a href='#' {}>Show 6 more</a></div>",
        "<div class=paging><div role=button aria-label='Next page' {}></div><div role=button>»</div></div>",
        "<div><span class=btn {}>Mehr laden</span></div>",
        NUMBERS.replace("<a", "<a href=#") % "",
        NUMBERS.replace("<a", "<a href=#") % "<li><a href=#>»</a></li>",
        "<div class=pager><button disabled>1</button><button {}>2</button><button>3</button></div>",
        "<div><span>1 / 4</span><button><svg/></button><button {}><svg/></button></div>",
        "<div><button></button><button></button>1–6 of 40<button {}></button><button></button></div>",
        f"<button onclick='go()' {{}}>Keep them coming</button>{SCRIPT}",
        f"<button id=b {{}}>+</button>{SCRIPT}<script>b.addEventListener('click', go)</script>",
    ],
)
def test_the_rule_selects_the_button(after):
    document, found = paging(after)
    assert found.attribute == "click" and "data-wanted" in document.root.xpath(found.value)[0].attrib
    page = SavedPage(Path("list.html"), document, PageOrigin("http://a.test/", "http://a.test/", True, True))
    chosen = paging_for(page, document.root.xpath("//*[@data-wanted]")[0])  # As in the labeller.
    assert chosen.attribute == "click" and "data-wanted" in document.root.xpath(chosen.value)[0].attrib


@pytest.mark.parametrize(
    "after",
    [
        "<button disabled>Load more</button>",
        f"<button onclick='print()'>Print</button>{SCRIPT}",
        "<div class=carousel><button>Next</button></div>",
        "<div><img src=a.png><button></button>1 / 4<button></button></div>",
        "<div><button>-</button>1<button>+</button></div>",
        "<p>Come back for more next week.</p>",
    ],
)
def test_other_buttons_are_left_alone(after):
    assert paging(after)[1] is None


def test_only_a_button_of_no_form_right_after_the_list_is_bare():
    def is_bare(after):
        return Surroundings(paging(after)[0].root.xpath("//h2")).bare_button() is not None

    button = "<button>Keep going</button>"
    others = f"<form>{button}</form>", f"<p>Write to us</p>{button}", f"<a href=/>Home</a>{button}"
    assert is_bare(f"<div>{button}</div>") and not any(map(is_bare, others))
