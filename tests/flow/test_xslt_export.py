import subprocess
from pathlib import Path

import pytest
from lxml import etree

from scrapy_nary.errors import FlowError
from scrapy_nary.flow.parser.loader import check_flow
from scrapy_nary.flow.xslt_export.stylesheet import to_stylesheet
from scrapy_nary.tables.formats import write_rows
from tests.flow.driver import Answer, crawl, on_page, write
from tests.support import needs, scrapy

PAGE = """<title>It's "here"</title><h1>Tools&nbsp;&amp;\u3000more</h1><table>
<tr class="a row"><td>Saw<br>blade<script>x()</script><!-- c --></td><td> <b>1</b>2</td>
  <td><a href="/s">go</a> <i>x</i><i> </i><i>y</i></td>
<tr class="row"><td><div>Axe</div><div>head</div></td><td></td><td><a href="/a">go</a></td>
<tr class="row" id="last"><td>File</td></table><div>1</div>"""

RULES = """<save path="page.xhtml"/><regexp name="unused">x</regexp><xpath name="heading">//h1</xpath>
<for-each css="TR.row" as="whole">
  <xpath name="cells">count(td)</xpath><xpath name="heading">concat($heading, '!')</xpath>
  <choose>
    <if condition="$cells > 1 and not(@id)"><item>
      <xpath name="name">td[1]</xpath><css name="unit price">td:nth-child(2)</css>
      <css name="价格({元})" default="it's &quot;${shop}&quot;">b::text</css>
      <xpath name="tags" join=", ">.//i</xpath><xpath name="list" all="true">.//i | .//@href</xpath>
      <text name="about">${heading}: ${name} (${whole})</text><text name="none">#${tags}</text>
      <xpath name="n">td[2] div 8 * $cells</xpath><xpath name="flag">has-class('a')</xpath>
      <xpath name="first">td[2]/text()</xpath><xpath name="title">string(/html/head/title)</xpath>
    </item></if>
    <else><for-each values="x, y" as="v"><item><text name="name">${v}</text></item></for-each></else>
  </choose>
  <for-each xpath=".//a" as="link"><item><text name="link">${link}</text></item>
    <http url="${link}"/></for-each>
  <for-each xpath="attribute::id"><item><xpath name="name">concat(., ..)</xpath></item></for-each>
</for-each>"""


def items(xml):
    return [
        [(cell.tag, cell.get("name"), [value.text for value in cell] or cell.text) for cell in item]
        for item in etree.fromstring(xml).iterfind("Item")
    ]


def crawled(steps, page):
    done = crawl(steps, {"/": page, "*": ""})
    write_rows("rows.xml", done.flow.columns, done.rows)
    return items(Path("rows.xml").read_bytes())


@needs("xsltproc")
def test_stock_processors_give_the_rows_of_the_crawl():
    from saxonche import PySaxonProcessor

    expected = crawled(f'<param name="shop" default="S"/>{on_page(RULES)}', PAGE)
    assert len(expected) == 7 and expected[0][0] == ("name", None, "Saw blade")
    Path("rules.xsl").write_text(scrapy("nary", "xslt", "flow.xml").stdout, encoding="utf-8")
    by_libxslt = subprocess.run(["xsltproc", "rules.xsl", "page.xhtml"], capture_output=True, check=True)
    assert (items(by_libxslt.stdout), by_libxslt.stderr) == (expected, b"")
    saxon = PySaxonProcessor(license=False).new_xslt30_processor()
    rules = saxon.compile_stylesheet(stylesheet_text=Path("rules.xsl").read_text("utf-8"), encoding="UTF-8")
    by_saxon = rules.transform_to_string(source_file=str(Path("page.xhtml").resolve()))
    assert items(by_saxon.encode()) == expected


def test_the_items_may_be_on_a_later_page_that_is_xml():
    steps = """<for-each values="1" as="n"><http url="SITE/"><save path="page.xml"/>
      <for-each css="Entry"><item><xpath name="a">@id</xpath></item></for-each></http></for-each>"""
    expected = crawled(steps, Answer('<Feed xmlns="urn:f"><Entry id="7"/></Feed>', "text/xml"))
    transform = etree.XSLT(etree.fromstring(to_stylesheet(check_flow("flow.xml"))))
    assert items(bytes(transform(etree.parse("page.xml")))) == expected == [[("a", None, "7")]]


def test_nested_rows_are_exported():
    steps = """<save path="page.xml"/><for-each css="div"><item><css name="id">h2</css>
      <item name="buyer"><css name="full name">.who</css><css name="phone">.phone</css></item>
      <for-each name="lines" css="li"><choose>
        <if condition="b"><item><text name="of">${id}</text><css name="units">b</css></item></if>
        <else><item>
          <for-each name="notes" css="i"><item><xpath name="note">.</xpath></item></for-each>
        </item></else>
      </choose></for-each></item></for-each>"""
    page = (
        "<div><h2>1</h2><p class=who>Ann<ul><li><b>2</b><li><i>x</i><i>y</i></ul></div><div><h2>2</h2></div>"
    )
    crawled(on_page(steps), page)
    transform = etree.XSLT(etree.fromstring(to_stylesheet(check_flow("flow.xml"))))
    exported, written = (
        [(it.getroottree().getpath(it), it.get("name"), (it.text or "").strip()) for it in tree.iter()]
        for tree in (transform(etree.parse("page.xml")).getroot(), etree.parse("rows.xml"))
    )
    assert exported == written and ("/Items/Item[1]/lines/value[2]/notes/value[2]/note", None, "y") in written


USE = '<item><text name="a">${v}</text></item>'


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ('<item><regexp name="a">x</regexp></item>', '<regexp name="a">'),
        (f'<jmespath name="v">x</jmespath>{USE}', '<jmespath name="v">'),
        ('<item><xpath name="a" type="number">//b</xpath></item>', "it has type="),
        ('<item><xpath name="a">lower-case(//b)</xpath></item>', r"it calls lower-case\(\)"),
        ('<item><text name="a">${page.url}</text></item>', "does not hold page.url"),
        ('<item><css name="a" read="raw">pre</css></item>', "it has read="),
        (
            f'<item><for-each name="a" jmespath="a">{USE.replace("${v}", "")}</for-each></item>',
            '<for-each name="a">',
        ),
        ('<item><file name="a" url="/f"/></item>', "<file>"),
        (f'<for-each range="1..2" as="v">{USE}</for-each>', "<for-each>"),
        (
            f'<for-each css="a" as="v"><http url="${{v}}">{USE}</http></for-each>',
            "<for-each>.*not on the page",
        ),
        (f'<css name="v">a</css>{USE}<http url="/2">{USE}</http>', "from <http> at flow.xml:2"),
        (f'<css name="v">a</css><if condition="$v > \'2024-01-01\'">{USE}</if>', "<if>.*compares dates"),
    ],
)
def test_what_cannot_be_expressed_is_named(steps, message):
    with pytest.raises(FlowError, match=f"^flow.xml:2: .*{message}"):
        to_stylesheet(check_flow(write(on_page(steps))))
