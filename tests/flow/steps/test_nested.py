"""Columns that hold objects and lists of objects."""

import csv
import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from lxml import etree
from openpyxl import load_workbook

import scrapy_nary
from scrapy_nary.errors import FlowError
from scrapy_nary.flow.parser.loader import check_flow
from scrapy_nary.tables.formats import write_rows
from tests.flow.driver import SITE, Answer, Crawl, cell, crawl, on_page, write

ORDER = """<h1>7</h1><p class=who>Ann</p><p class=price>99</p><table>
<tr class=line><td>=Lamp<td>2<td>1.50<td><i>red</i><i>tall</i><tr class=line><td>Bulb<td>1<td><td></table>"""
LINES = """<for-each name="lines" css="tr.line"><item><xpath name="product">td[1]</xpath>
  <xpath name="price" type="number">td[3]</xpath></item></for-each>"""
ITEM = f'<item><css name="id">h1</css><item name="buyer"><css name="name">.who</css></item>{LINES}</item>'
ROW = {
    "id": "7",
    "buyer": {"name": "Ann"},
    "lines": [{"product": "=Lamp", "price": Decimal("1.50")}, {"product": "Bulb", "price": None}],
}


def orders(item, numbers="1, 2, 3"):
    return f'<for-each values="{numbers}" as="n"><http url="SITE/${{n}}">{item}</http></for-each>'


def test_no_lines_are_an_empty_list_and_a_lost_page_is_null():
    done = Crawl(orders(ITEM), {"/1": ORDER, "/2": "<h1>8</h1><p class=who>Bo</p><table></table>"}, retries=2)
    assert done.rows == [ROW, {"id": "8", "buyer": {"name": "Bo"}, "lines": []}, dict.fromkeys(ROW)]
    assert [lost.url for lost in done.lost] == [f"{SITE}/3"] and done.targets == ["/1", "/2", "/3"]
    assert done.flow.columns == tuple(ROW)


def test_a_notice_in_the_place_of_a_page_with_only_nested_columns_is_lost():
    pages = {"*": ORDER, "/4": "<div class=wall><form><input name=captcha></form></div>"}
    done = Crawl(orders(f"<item>{LINES}</item>", "1, 2, 3, 4"), pages, retries=2)
    assert [lost.url for lost in done.lost] == [f"{SITE}/4"] and done.values == [*[ROW["lines"]] * 3, None]


def test_a_list_may_hold_variables_conditions_and_further_lists():
    steps = """<css name="price">.price</css><for-each name="lines" css="tr.line">
      <xpath name="units" type="number">td[2]</xpath>
      <choose><if condition="$units > 1"><item><xpath name="price">td[3]</xpath>
        <xpath name="sum">$units * $price</xpath>
        <for-each name="tags" css="i" as="tag"><item><text name="tag">${tag}</text></item></for-each>
      </item></if>
      <else><item><text name="note">single</text></item></else></choose></for-each>
      <xpath name="count">count($lines)</xpath><text name="first">${lines.0.sum} of ${price}</text>"""
    [row] = crawl(on_page(f"<item>{steps}</item>"), {"/": ORDER}).rows
    assert row["lines"] == [
        {"price": "1.50", "sum": 3, "tags": [{"tag": "red"}, {"tag": "tall"}], "note": None},
        {"price": None, "sum": None, "tags": None, "note": "single"},
    ]
    assert (row["count"], row["first"]) == (2, "3 of 99")


def test_json_keeps_its_shape():
    data = {"o": {"price": 1.1, "grid": [[1], [2]]}, "lines": [{"a": 1}, {"b": {"c": None}}]}
    assert cell('<jmespath name="v">o</jmespath>', data) == {"price": Decimal("1.1"), "grid": [[1], [2]]}
    lines = '<for-each name="v" jmespath="lines" as="it"><item from="it"><text name="z">z</text></item>'
    assert cell(f"{lines}</for-each>", data) == [
        {"a": 1, "z": "z", "b": None},
        {"a": None, "z": "z", "b": {"c": None}},
    ]


def test_a_list_that_fails_is_null_and_reported():
    steps = '<item><for-each name="v" jmespath="@" as="it"><item from="it"/></for-each></item>'
    done = Crawl(on_page(steps), {"/": [{"a": 1}, "text"]})
    assert done.values == [None]
    assert [(it.place, it.fails) for it in done.problems] == [("flow.xml:2", True)]


def test_nested_values_wait_with_their_row_for_a_file_and_hide_secrets():
    steps = """<param name="key" secret="true" default="a-long-secret-key"/><http url="SITE/"><item>
      <item name="o"><text name="key">${key}</text><jmespath name="day" type="date">day</jmespath></item>
      <jmespath name="echo">echo</jmespath><file name="file" url="/f.bin"/></item></http>"""
    data = {"day": "2024-03-01", "echo": {"a-long-secret-key": ["is a-long-secret-key"]}}
    done = crawl(steps, {"/": data, "/f.bin": Answer(b"\0", "application/octet-stream")})
    assert done.rows == [
        {"o": {"key": "***", "day": date(2024, 3, 1)}, "echo": {"***": ["is ***"]}, "file": "files/f.bin"}
    ]
    assert "a-long-secret-key" not in "".join(done.stored)


def test_pages_that_differ_only_in_their_nested_lines_are_no_repeats():
    pages = {"/": lambda sent: ORDER.replace("Bulb", min(sent.query.get("page", "1"), "3"))}
    done = crawl(on_page(f'<paginate param="page">{ITEM}</paginate>'), pages)
    assert [row["lines"][1]["product"] for row in done.rows] == ["1", "2", "3"]


def parts(*numbers):
    return "".join(f'<tr class="part"><td><a href="/p/{n}">Part {n}</a><td>${n}.50' for n in numbers)


def part_rows(*numbers):
    return [{"name": f"Part {n}", "price": f"${n}.50"} for n in numbers]


def test_a_wrapper_gives_a_list_from_the_page_a_match_or_json():
    groups = (1, 2, 3), (4, 5, 6)
    scrapy_nary.train([(f"<table>{parts(*it)}</table>", part_rows(*it)) for it in groups]).save("w.json")
    page = "".join(f"<section><table>{parts(*it)}</table></section>" for it in groups)
    assert cell('<for-each name="v" wrapper="w.json"/>', page) == part_rows(*range(1, 7))
    each = '<for-each css="section"><item><for-each name="v" wrapper="w.json" source="."/></item></for-each>'
    assert crawl(on_page(each), {"/": page}).values == [part_rows(*it) for it in groups]
    [warning] = check_flow(write(on_page(each.replace(' source="."', "")))).warnings
    assert "every row gets the same list" in warning

    reply = {"/": {"html": parts(7, 8), "other": {"a": 1}}}
    assert crawl(on_page('<extract wrapper="w.json" source="html"/>'), reply).rows == part_rows(7, 8)
    for source, advice in (
        ("", 'add source="KEY"'),
        ('source="other"', "select the text that holds the HTML"),
    ):
        assert advice in Crawl(on_page(f'<extract wrapper="w.json" {source}/>'), reply).lost[0].cause


@pytest.mark.parametrize(
    ("frame", "record"),
    [
        ("<table id=parts>{}</table><table>{}</table>", "<tr><td><a>Part {0}</a><td><b>${0}.50</b>"),
        (
            "<main><div class=grid>{}</div></main><aside>{}</aside>",
            "<div><a>Part {0}</a><b>${0}.50</b></div>",
        ),
    ],
)
def test_a_fragment_gets_the_elements_that_stood_around_its_records(frame, record):
    def records(*numbers):
        return "".join(map(record.format, numbers))

    pages = [(frame.format(records(*it), records(99)), part_rows(*it)) for it in ((1, 2, 3), (4, 5, 6))]
    scrapy_nary.train(pages).save("w.json")
    for html, rows in ((records(7, 8), part_rows(7, 8)), ("<div>No more parts</div>", [])):
        assert crawl(on_page('<extract wrapper="w.json" source="html"/>'), {"/": {"html": html}}).rows == rows


def stock_lines(*numbers, extra=""):
    return "".join(f"<tr>{extra}<td>{n}1<td>{n}2<td>{n}3</tr>" for n in numbers)


def stock_rows(*numbers):
    return [{"sold": f"{n}2", "left": f"{n}3"} for n in numbers]


@pytest.fixture
def stock_wrapper():
    page = f"<table class=stock><thead><tr><th>Code<th>Sold<th>Left<tbody>{stock_lines(1, 2, 3)}</table>"
    scrapy_nary.train([(page, stock_rows(1, 2, 3))]).save("w.json")
    assert "header=Sold" in Path("w.json").read_text()


@pytest.mark.parametrize(
    ("html", "rows"),
    [
        (stock_lines(7, 8), stock_rows(7, 8)),
        (f"<tbody>{stock_lines(7)}</tbody>", stock_rows(7)),
        ("<tr><th>Code<th>Left<th>Sold<tr><td>71<td>73<td>72", stock_rows(7)),
        ("<tr><td colspan=3>No more", []),
    ],
)
def test_bare_rows_get_the_header_of_training(stock_wrapper, html, rows):
    assert crawl(on_page('<extract wrapper="w.json" source="html"/>'), {"/": {"html": html}}).rows == rows
    assert crawl(on_page('<extract wrapper="w.json"/>'), {"/": html}).rows == rows


def test_bare_rows_of_another_width_are_lost(stock_wrapper):
    reply = {"html": stock_lines(7, 8, extra="<td>5")}
    done = Crawl(on_page('<extract wrapper="w.json" source="html"/>'), {"/": reply})
    assert not done.rows and "they have 4 columns, where it had 3; save two" in done.lost[0].cause


def test_a_part_of_a_table_keeps_its_header(stock_wrapper):
    page = "<table class=stock><thead><tr><th>Code<th>Left<th>Sold<tbody><tr><td>71<td>73<td>72</table>"
    steps = '<for-each css="tbody"><extract wrapper="w.json" source="."/></for-each>'
    assert crawl(on_page(steps), {"/": page}).rows == stock_rows(7)


def test_each_format_holds_nested_rows():
    for suffix in ("csv", "xlsx", "xml", "jsonl"):
        write_rows(f"rows.{suffix}", list(ROW), [ROW])
    plain = json.loads(json.dumps(ROW, default=float))
    assert json.loads(Path("rows.jsonl").read_text()) == plain
    for _, (number, *nested) in (
        csv.reader(Path("rows.csv").read_text().splitlines()),
        load_workbook("rows.xlsx").active.values,
    ):
        assert [number, *map(json.loads, nested)] == list(plain.values())
    texts = etree.parse("rows.xml").xpath("Item/buyer/name/text() | Item/lines/value/*/text()")
    assert texts == ["Ann", "=Lamp", "1.50", "Bulb"]
    for name in ("rows.csv", "rows.jsonl"):  # The output can be the next crawl's watch list.
        steps = '<item><jmespath name="v" source="$row.lines">[1].product</jmespath></item>'
        assert crawl(f'<for-each rows="{name}" as="row">{steps}</for-each>').values == ["Bulb"]


ONE = '<item><css name="a">a</css></item>'


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (f"<item>{ONE}</item>", "holds one object, so it needs name="),
        (f'<item><for-each css="a">{ONE}</for-each></item>', "holds a list, so it needs name="),
        (f'<for-each name="v" css="a">{ONE}</for-each>', "to name each match, write as="),
        ('<item name="v"><css name="a">a</css></item>', "a row has no name"),
        ('<item><for-each name="v" css="a"><css name="a">a</css></for-each></item>', "has no <item>"),
        (
            f'<item><for-each name="v" css="a"><http url="/">{ONE}</http></for-each></item>',
            "put the fetch around",
        ),
        (
            f'<item><for-each name="v" css="a"><once key="k">{ONE}</once></for-each></item>',
            "<once> cannot be",
        ),
        ('<item><item name="v"><file name="f" url="/f"/></item></item>', "<file> cannot be inside a nested"),
        (f'<item><for-each name="v" range="1..3">{ONE}</for-each></item>', "not over range="),
        (f'<item><http url="/">{ONE}</http></item>', "put the <item> inside it"),
    ],
)
def test_mistakes_are_explained(steps, message):
    with pytest.raises(FlowError, match=f"^flow.xml:2: .*{message}"):
        check_flow(write(on_page(steps)))


def test_an_expectation_may_name_a_nested_column():
    check_flow(write(f'<expect filled="lines.price" unique="buyer.name"/>{on_page(ITEM)}'))
    with pytest.raises(FlowError, match=r"did you mean 'lines\.price'"):
        check_flow(write(f'<expect filled="lines.prise"/>{on_page(ITEM)}'))
