import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from scrapy_nary.errors import FlowError
from scrapy_nary.flow.expressions import regexp, xquery
from tests.flow.driver import SITE, STARTED, Answer, Crawl, cell, crawl, on_page

PAGE = """<html lang="en"><head><title>Shop</title>
<script type="application/ld+json">{"@type": "Breadcrumbs"}</script>
<script type="application/ld+json">{"name": "Two  spaces", "offers": {"price": 12.5}}</script>
<script>window.state = window.state || {}; a = [1]; window.state = {"stock": [3, 4]}; start();</script></head>
<body><h1 class="big title">Lamp&nbsp; <b>SKU 42</b></h1><p id="empty"> </p><p>one<br>two</p>
<ul>
  <li data-price="30"> <a href="/c">Cable</a></li><li data-price="5"><a href="b">Bulb</a></li>
  <li data-price="12" data-json='{"tags": ["x", "y"]}'><a href="/a?x=1">Adapter</a></li>
</ul><o:p @click="go()">odd<!-- a -- b --></o:p></body></html>"""


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ('<xpath name="v">//h1</xpath>', "Lamp SKU 42"),
        ('<xpath name="v">//p[2]</xpath>', "one two"),
        ('<xpath name="v">//p</xpath>', None),
        ('<xpath name="v">//table</xpath>', None),
        ('<xpath name="v" default="none">//table</xpath>', "none"),
        ('<xpath name="v">//li/a</xpath>', "Cable"),
        ('<xpath name="v">//li//text()</xpath>', "Cable"),
        ('<xpath name="v" join=", ">//li/a</xpath>', "Cable, Bulb, Adapter"),
        ('<xpath name="v" join="">//li/@data-price</xpath>', "30512"),
        ('<xpath name="v" all="true">//li/a</xpath>', ["Cable", "Bulb", "Adapter"]),
        ('<xpath name="v" all="true">//table</xpath>', None),
        ('<xpath name="v" all="true" type="number">//@data-price</xpath>', [30, 5, 12]),
        ('<xpath name="v" type="url">//li[2]/a/@href</xpath>', f"{SITE}/b"),
        (
            '<xpath name="v" type="url" join=" ">//li[position() > 1]/a/@href</xpath>',
            f"{SITE}/b {SITE}/a?x=1",
        ),
        ('<xpath name="v">count(//li)</xpath>', 3),
        ('<xpath name="v">0.1 + 0.2</xpath>', Decimal("0.3")),
        ('<xpath name="v">number(//h1)</xpath>', None),
        ('<xpath name="v">boolean(//table)</xpath>', False),
        ('<xpath name="v">//comment()</xpath>', "a -- b"),
        ("<xpath name=\"v\">//*[has-class('title')]/b</xpath>", "SKU 42"),
        ("<xpath name=\"v\">//a[re:test(., '^b', 'i')]</xpath>", "Bulb"),
        ("<xpath name=\"v\">upper-case(//a[ends-with(@href, '=1')])</xpath>", "ADAPTER"),
        ('<css name="v">h1.title</css>', "Lamp SKU 42"),
        ('<css name="v">h1::text</css>', "Lamp"),
        ('<css name="v" join="|">LI a::attr(href)</css>', "/c|b|/a?x=1"),
        (r'<regexp name="v">SKU (\d+)</regexp>', "42"),
        (r'<regexp name="v" source="//h1">SKU \d+</regexp>', "SKU 42"),
        (r'<regexp name="v" source="//a/@href">x=(\d)</regexp>', "1"),
        (r'<regexp name="v" source="//ul" all="true">[A-Z]</regexp>', ["C", "B", "A"]),
        (r'<regexp name="v" source="//h1">(\d+) kg|SKU (\d+)</regexp>', "42"),
        (r'<regexp name="v" source="//h1" replace="\2/\1">(\w+) SKU (\d+)</regexp>', "42/Lamp"),
        (r'<regexp name="v" source="//h1" replace="-"> </regexp>', "Lamp-SKU-42"),
        (r'<regexp name="v" source="//h1" replace="">kg</regexp>', "Lamp SKU 42"),
        (r'<regexp name="v" source="//table" replace="x">^</regexp>', None),
        ('<regexp name="v" source="//h1">\n  Lamp\n</regexp>', "Lamp"),
        ('<jmespath name="v" source="//script">offers.price</jmespath>', Decimal("12.5")),
        ('<jmespath name="v" source="//script">name</jmespath>', "Two  spaces"),
        ('<jmespath name="v" source="//script">offers</jmespath>', {"price": Decimal("12.5")}),
        ('<jmespath name="v" source="//script" all="true">stock</jmespath>', [3, 4]),
        ('<jmespath name="v" source="//script">length(nothing)</jmespath>', None),
        ('<jmespath name="v" source="//@data-json" join="+">tags</jmespath>', "x+y"),
        ('<jmespath name="v" source="//table">tags</jmespath>', None),
        ('<text name="v">${page.url} ${page.number} ${page.status} $${x}</text>', f"{SITE}/ 1 200 ${{x}}"),
        ('<text name="v">${run.started}</text>', STARTED),
        ('<text name="v" type="date">${run.started}</text>', date(2024, 3, 10)),
        ('<xpath name="v" type="number" format="#.##0,00" default="0.5">//table</xpath>', Decimal("0.5")),
    ],
)
def test_value_steps(step, expected):
    value = cell(step, PAGE)
    assert value == expected and type(value) is type(expected)


def test_variables_are_lexical_and_columns_may_use_earlier_ones():
    done = crawl(
        '<text name="a">outer</text>'
        + on_page("""<if condition="true()"><text name="a">inner</text><log>${a}</log></if>
            <item><xpath name="a">//b</xpath><xpath name="link">//a/@href</xpath>
              <text name="b">${a} ${link}</text><text name="link">last</text></item>"""),
        {"/": PAGE},
    )
    assert done.logs == ["inner"]
    assert done.rows == [{"a": "SKU 42", "link": "last", "b": "outer /c"}]


def test_a_value_is_never_read_as_a_query():
    steps = """<param name="q"/><http url="SITE/"><item><xpath name="n">count(//a[. = $q])</xpath>
      <regexp name="r" source="//h1" replace="${q}">.+</regexp></item></http>"""
    hostile = r"' or '1'='1 \1"
    assert crawl(steps, {"/": PAGE}, arguments={"q": hostile}).rows == [{"n": 0, "r": hostile}]


@pytest.mark.parametrize(
    ("loop", "column", "expected"),
    [
        ('xpath="//li/a" as="m"', '<text name="v">${m}</text>', ["/c", "b", "/a?x=1"]),
        ('css="li" as="m"', '<text name="v">${m}</text>', ["Cable", "Bulb", "Adapter"]),
        ('css="li"', '<css name="v">a::attr(href)</css>', ["/c", "b", "/a?x=1"]),
        (
            'xpath="//a/@href"',
            '<xpath name="v">concat(., " ", ..)</xpath>',
            ["/c Cable", "b Bulb", "/a?x=1 Adapter"],
        ),
        ('xpath="//p[2]/text()"', '<xpath name="v">string()</xpath>', ["one", "two"]),
        ('xpath="//li"', '<regexp name="v">^.</regexp>', ["C", "B", "A"]),
        ('xpath="//@data-json"', '<jmespath name="v">tags[1]</jmespath>', ["y"]),
        ('jmespath="stock" source="//script" as="m"', '<text name="v">${m}</text>', [3, 4]),
        ('values="a, b c,,d" as="m"', '<text name="v">${m}</text>', ["a", "b c", "d"]),
    ],
)
def test_the_match_is_the_context(loop, column, expected):
    assert (
        crawl(on_page(f"<for-each {loop}><item>{column}</item></for-each>"), {"/": PAGE}).values == expected
    )


def test_the_context_may_be_text_after_a_comment():
    steps = '<for-each xpath="//p/text()"><item><xpath name="v">concat(., name(..))</xpath></item></for-each>'
    assert crawl(on_page(steps), {"/": "<p>a<!-- c -->b</p>"}).values == ["ap", "bp"]


def test_a_cut_emoji_in_json_is_replaced():
    page = {"a": "\ud83d \U0001f600 \\ud83d"}
    assert cell('<jmespath name="v">a</jmespath>', page) == "\ufffd \U0001f600 \\ud83d"


def test_xml_is_queried_without_prefixes():
    feed = '<f:Feed xmlns:f="urn:f" xmlns="urn:d"><Entry f:id="1"><f:Title>A</f:Title></Entry></f:Feed>'
    steps = '<item><xpath name="a">//Entry/@id</xpath><css name="b">Entry > Title</css></item>'
    assert crawl(on_page(steps), {"/": Answer(feed, "application/atom+xml")}).rows == [{"a": "1", "b": "A"}]


@pytest.mark.parametrize("kind", ["application/json", "application/vnd.api+json", "text/html", "text/plain"])
def test_json_replies(kind):
    body = '{"items": [{"id": 1, "html": "<b>é</b>", "on": true, "o": {"k": [5]}}, {"id": 2, "on": false}]}'
    steps = """<for-each jmespath="items" as="it"><if condition="on || id > `1`"><item>
      <jmespath name="id">id</jmespath><text name="k">${it.o.k.0}</text><css name="b" source="html">b</css>
    </item></if></for-each>"""
    assert crawl(on_page(steps), {"/": Answer(body, kind)}).rows == [
        {"id": 1, "k": 5, "b": "é"},
        {"id": 2, "k": None, "b": None},
    ]


def test_an_item_from_a_json_object_takes_its_keys():
    steps = """<paginate param="p"><for-each jmespath="@" as="it">
      <item from="it"><text name="shop">A</text></item></for-each></paginate>"""
    done = Crawl(on_page(steps), {"/": [{"a": 1}, {"a": 3, "b": 2.5}], "/?p=2": [{"c": 4}], "/?p=3": []})
    assert [list(row.items()) for row in done.rows[:2]] == [
        [("a", 1), ("b", None), ("shop", "A")],
        [("a", 3), ("b", Decimal("2.5")), ("shop", "A")],
    ]
    assert done.rows[2]["c"] == 4
    assert [problem.cause for problem in done.problems] == ["late_column"]


@pytest.mark.parametrize(
    ("step", "page", "message"),
    [
        ('<xpath name="v">//a</xpath>', {"a": 1}, "the reply is JSON"),
        ('<jmespath name="v">a</jmespath>', "<p>", "the reply is HTML, not JSON"),
        ('<jmespath name="v" source="//script">a</jmespath>', '<script>{"a": </script>', "bad JSON"),
        ('<jmespath name="v">sum(a)</jmespath>', {"a": ["x"]}, "failed"),
        ('<xpath name="v" type="number" default="0">//p</xpath>', "<p>call us", "'call us' holds no number"),
    ],
)
def test_a_step_that_fails_is_null_and_reported(step, page, message):
    done = Crawl(on_page(f"<item>{step}</item>"), {"/": page})
    [problem] = done.problems
    assert done.values == [None]
    assert problem.fails and problem.place == "flow.xml:2" and message in problem.message
    assert f"{SITE}/" in problem.message


def test_a_slow_regexp_is_stopped_once_for_the_page(monkeypatch):
    monkeypatch.setattr(regexp, "MAX_SECONDS", 0.05)
    steps = (
        '<for-each css="p"><item><regexp name="v">^(a|a)+$</regexp><css name="w">p</css></item></for-each>'
    )
    done = Crawl(on_page(steps), {"/": f"<p>{'a' * 60}!</p>" * 3})
    assert done.rows == [{"v": None, "w": f"{'a' * 60}!"}] * 3
    assert [problem.cause for problem in done.problems] == ["regexp_time"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "for $l in //li where $l/@data-price > $least order by number($l/@data-price) return $l/a",
            "Adapter|Cable",
        ),
        ("sum(//@data-price) div 2, //p[2], //o_p", "23.5|one two|odd"),
        ("declare namespace x = 'urn:x'; <x:a>{var('page.number') + 1} é</x:a>", "2 é"),
        ("declare variable $least external; $least + 1", "11"),
        ("let $least := 1 return $least", "1"),
    ],
)
def test_xquery(query, expected):
    steps = f'<item><xquery name="v" join="|"><![CDATA[{query}]]></xquery></item>'
    assert crawl(f'<param name="least" default="10" type="number"/>{on_page(steps)}', {"/": PAGE}).values == [
        expected
    ]


def test_xquery_starts_at_the_match():
    query = '<xquery name="v">a || count(preceding-sibling::li)</xquery>'
    steps = f'<for-each css="li"><item>{query}</item></for-each>'
    assert crawl(on_page(steps), {"/": PAGE}).values == ["Cable0", "Bulb1", "Adapter2"]


def test_xquery_reads_a_deep_page():
    assert cell('<xquery name="v">count(//div)</xquery>', "<div>" * 300 + "&amp;" * 110_000) == 300


def test_xquery_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "saxonche", None)
    monkeypatch.setattr(xquery, "_saxon", xquery._saxon.__wrapped__)
    with pytest.raises(FlowError, match=r'flow.xml:2: .*pip install "scrapy-nary\[xquery\]"'):
        cell('<xquery name="v">1</xquery>', PAGE)


@pytest.mark.parametrize(
    "query",
    [
        "unparsed-text('FILE')",
        "doc('FILE')",
        "json-doc('FILE')",
        "collection('FOLDER')",
        "environment-variable('NARY_TEST_VALUE')",
        "parse-xml('<!DOCTYPE a [<!ENTITY e SYSTEM \"FILE\">]><a>&amp;e;</a>')",
    ],
)
def test_xquery_reads_nothing_outside_the_page(query, monkeypatch):
    monkeypatch.setenv("NARY_TEST_VALUE", "private")
    Path("data.xml").write_text("<a>private</a>")
    query = query.replace("FILE", Path("data.xml").resolve().as_uri()).replace("FOLDER", Path.cwd().as_uri())
    done = Crawl(on_page(f'<item><xquery name="v"><![CDATA[{query}]]></xquery></item>'), {"/": PAGE})
    assert done.values == [None]


def stylesheet(content):
    Path("s.xsl").write_text(
        '<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"'
        f' xmlns:e="http://exslt.org/common" extension-element-prefixes="e">{content}</xsl:stylesheet>'
    )


@pytest.mark.parametrize(
    ("output", "body", "expected"),
    [
        ('<xsl:output method="text"/>', '<xsl:value-of select="concat(//b, $unit)"/>', "SKU 42&kg"),
        ("", '<xsl:value-of select="concat(//b, $unit)"/>', "SKU 42&kg"),
        ('<xsl:output omit-xml-declaration="yes"/>', '<xsl:value-of select="$unit"/>', "&kg"),
        (
            "",
            '<xsl:for-each select="//a"><n><xsl:value-of select="."/></n></xsl:for-each>',
            "Cable|Bulb|Adapter",
        ),
        ("", 'Name: <b><xsl:value-of select="//a"/></b>!', "Name: Cable!"),
        ("", "", None),
    ],
)
def test_xslt(output, body, expected):
    stylesheet(f'{output}<xsl:param name="unit"/><xsl:template match="/">{body}</xsl:template>')
    steps = '<text name="unit">&amp;kg</text><item><xslt name="v" href="s.xsl" join="|"/></item>'
    assert crawl(on_page(steps), {"/": PAGE}).values == [expected]


@pytest.mark.parametrize(
    "body", ["<xsl:value-of select=\"document('data.xml')\"/>", '<e:document href="out.txt">x</e:document>']
)
def test_xslt_touches_no_file(body):
    Path("data.xml").write_text("<a>private</a>")
    stylesheet(f'<xsl:template match="/">{body}</xsl:template>')
    done = Crawl(on_page('<item><xslt name="v" href="s.xsl"/></item>'), {"/": PAGE})
    assert done.values == [None] and "the stylesheet failed" in done.problems[0].message
    assert not Path("out.txt").exists()


def test_xslt_includes_no_file():
    stylesheet('<xsl:include href="other.xsl"/>')
    with pytest.raises(FlowError, match="may not read other files"):
        cell('<xslt name="v" href="s.xsl"/>', PAGE)


@pytest.mark.parametrize(
    ("path", "expected"), [("//b/@content", "52.520"), ("//b/@data-at", "None"), ("//b/@title", "52520")]
)
def test_a_number_that_is_written_for_programs_is_not_read_by_the_language_of_its_page(path, expected):
    page = '<html lang="de"><b content="52.520" data-at="52.520" title="52.520"></b>'
    done = Crawl(on_page(f'<item><xpath name="v" type="number">{path}</xpath></item>'), {"/": page})
    assert (str(done.values[0]), bool(done.problems)) == (expected, expected == "None")


def test_a_query_reads_the_data_of_a_framework_as_it_is_or_else_decoded():
    flat = '[{"item": 1}, {"name": 2}, "Lamp"]'
    page = f"<script>{flat}</script><script>x = {{id, offer: (a => [a])({{price: 5}})}}</script>"
    queries = {"a": "item.name", "b": "[2]", "c": "offer[0].price", "d": "price"}
    steps = "".join(f'<jmespath name="{it}" source="//script">{queries[it]}</jmespath>' for it in queries)
    steps = f'<http url="{SITE}/p"><item>{steps}</item></http>'
    assert Crawl(steps, {"/p": page}).rows == [{"a": "Lamp", "b": "Lamp", "c": 5, "d": 5}]
