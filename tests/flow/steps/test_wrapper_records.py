"""Steps beside a wrapper read the record of each row."""

import pytest

import scrapy_nary
from tests.faulty_shop import page
from tests.flow.driver import crawl

NAMES = "Alder Birch Cedar Dune Elm".split()


def listing(numbers):
    cards = (
        f"<li class='card' data-code='C{it}'><img src='/{it}.jpg'>{'<i class=new>New</i>' * (it == 1)}"
        f"<div class='about'><h3>{NAMES[it]}</h3><p class='price'>£{it + 5}.50</p></div></li>"
        for it in numbers
    )
    return page(f"<img src='/logo.png'><h1>Lamps</h1><ul class='found'>{''.join(cards)}</ul>")


COLUMNS = """<xpath name="code">@data-code</xpath><xpath name="image">.//img/@src</xpath>
  <css name="new">.new</css><css name="title">h1</css><xpath name="none">.//h1</xpath>"""


@pytest.mark.parametrize(
    "steps",
    [
        f'<extract wrapper="w.json">{COLUMNS}</extract>',
        f'<for-each wrapper="w.json" as="row"><item from="row">{COLUMNS}</item></for-each>',
    ],
)
def test_a_column_by_hand_reads_its_own_record_or_what_only_the_page_has(steps):
    rows = [{"name": name, "price": f"£{it + 5}.50"} for it, name in enumerate(NAMES[:4])]
    scrapy_nary.train([(listing(range(4)), rows)]).save("w.json")
    steps = f'<for-each values="a,b" as="p"><http url="SITE/${{p}}">{steps}</http></for-each>'
    done = crawl(steps, {"/a": listing(range(4)), "/b": listing([4])})
    assert [list(row.values())[2:] for row in done.rows] == [
        [f"C{it}", f"/{it}.jpg", "New" if it == 1 else None, "Lamps", None] for it in range(5)
    ]


def test_a_record_of_several_siblings_is_read_whole_and_lends_no_value_to_another():
    terms = page(
        "<h1>Woods</h1><dl>"
        + "".join(
            f"<dt>{name}</dt><dd><b>£{it + 5}.50</b>{f'<u>U{it}</u>' * (it % 2)}</dd>"
            + "<dd><s>Note</s></dd>" * (it == 2)
            for it, name in enumerate(NAMES)
        )
        + "</dl>"
    )
    rows = [{"name": name, "price": f"£{it + 5}.50"} for it, name in enumerate(NAMES)]
    scrapy_nary.train([(terms, rows)]).save("w.json")
    columns = """<css name="a">u</css><xpath name="b">.//u</xpath><css name="between">s</css>
      <xpath name="c">following-sibling::dd[1]/u</xpath><css name="title">h1</css>"""
    done = crawl(f'<http url="SITE/"><extract wrapper="w.json">{columns}</extract></http>', {"/": terms})
    assert [list(row.values())[2:] for row in done.rows] == [
        [it, it, None, it, "Woods"] for it in (None, "U1", None, "U3", None)
    ]
