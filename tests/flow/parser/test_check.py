import codecs
import os
from pathlib import Path

import pytest
from lxml import etree

from scrapy_nary.errors import FlowError
from scrapy_nary.flow.parser.loader import check_flow, find_flows, load_flow
from tests.crawling.running import make_project
from tests.flow.driver import on_page, write
from tests.support import ROOT, scrapy

WRAPPER = ROOT / "sample_project/shop/wrappers/products.json"


def fault(steps, head="", arguments=None):
    with pytest.raises(FlowError) as caught:
        load_flow(write(steps, head), arguments or {})
    return str(caught.value)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("<foreach/>", "unknown element <foreach>; did you mean 'for-each'?"),
        ('<paginate max_pages="2"/>', "no attribute 'max_pages'; did you mean 'max-pages'?"),
        ('<http-param name="a" value="1"/>', "write the value between"),
        ("<http/>", "<http> needs the attribute url="),
        ('<http url="/a" URL="/b"/>', "twice"),
        ("<else/>", "it belongs in <choose>"),
        ('<item><http url="/"/></item>', "<http> cannot be inside <item>"),
        ('<choose><else/><if condition="1"/></choose>', "at most one <else>"),
        ('<xquery name="a"><b/></xquery>', "CDATA"),
        ("stray", "holds no text"),
        ('<http url="/?a=1&b=2"/>', "& is written &amp;"),
        ('<http url="/?a=1& b"/>', "& is written &amp;"),
        ('<if condition="1 < 2"/>', "< is written &lt;"),
        ("<log>a&nbsp;b</log>", "&#160;"),
        ("<log>${pgae.url}</log>", "unknown variable 'pgae'; did you mean 'page'?"),
        ("<log>${page.ur}</log>", "did you mean 'url'?"),
        ("<log>${page}</log>", "name one of its columns"),
        ("<log>${page.url</log>", "no closing }"),
        ("<log>${page.url|upper}</log>", "the only one is |raw"),
        ("<log>${login.token}</log>", "unknown variable 'login'"),
        ('<if condition="1"><css name="a">b</css></if><log>${a}</log>', "unknown variable 'a'"),
        ('<if condition="$nope"/>', "unknown variable 'nope'"),
        ('<if condition="${page.url}"/>', "written $name, not ${name}"),
        ('<if condition="//a["/>', "bad XPath '//a['"),
        ('<if condition="a[?b == ]"/>', "bad JMESPath"),
        ('<xpath name="a">count(//a</xpath>', "bad XPath"),
        ('<xpath name="a">//a[contians(., 1)]</xpath>', "did you mean 'contains'?"),
        ('<xpath name="a">//a[contains(.)]</xpath>', "contains() takes at least 2 arguments, not 1"),
        ('<xpath name="a">//dc:title</xpath>', "write 'title' for 'dc:title'"),
        ("<xpath name=\"a\">//a[re:test(., '(')]</xpath>", "bad regexp"),
        ('<xpath name="a">var(1)</xpath>', "var() takes one name"),
        ('<xpath name="a"/>', "<xpath> is empty"),
        ('<xpath name="page">.</xpath>', "built-in"),
        ('<css name="a">a..b</css>', "bad CSS selector"),
        ('<regexp name="a">(a</regexp>', "bad regexp '(a'"),
        ('<regexp name="a">((a{999}){999}){999}</regexp>', "limit of 100000"),
        (r'<regexp name="a" replace="\2">(a)</regexp>', "bad replacement"),
        ('<jmespath name="a">a.</jmespath>', "bad JMESPath"),
        ('<jmespath name="a">lenght(a)</jmespath>', "did you mean 'length'?"),
        ('<xquery name="a">for $x in</xquery>', "bad XQuery: XPST0003"),
        ('<xquery name="a">$nope</xquery>', "$nope"),
        ('<xslt name="a" href="none.xsl"/>', "there is no file 'none.xsl'"),
        ('<css name="a" type="money">b</css>', "not one of: number, date"),
        ('<css name="a" type="date" format="dd/MM/yyyy">b</css>', "such as %d/%m/%Y"),
        ('<css name="a" type="number" locale="xx">b</css>', "unknown locale"),
        ('<css name="a" type="number" default="many">b</css>', "in default=: 'many' holds no number"),
        ('<extract wrapper="none.json"/>', "there is no file 'none.json'"),
        ('<extract wrapper="flow.xml"/>', "flow.xml"),
        (f'<for-each wrapper="{WRAPPER}" as="r"><log>${{r.nmae}}</log></for-each>', "did you mean 'name'?"),
        (
            f'<extract wrapper="{WRAPPER}"><xpath name="a">$row.prise</xpath></extract>',
            "did you mean 'price'?",
        ),
        ('<for-each css="a" as="r"><item from="r"/></for-each>', "is one value, not a row"),
        ('<for-each css="a" xpath="//a"/>', "exactly one of"),
        ('<http url="SITE/"><expect min-rows="1"/></http>', "directly inside <flow>"),
        ("<expect/>", "either condition="),
        ('<for-each rows="none.csv"/>', "there is no file"),
        ('<for-each range="5..1"/>', "give a negative step"),
        ('<for-each range="1-5"/>', "lacks an end"),
        ('<for-each range="1..today"/>', "two numbers, or two dates"),
        ('<for-each range="1..5" step="0"/>', "other than 0"),
        ("<paginate/>", "takes one of next="),
        ('<paginate param="p" max-pages="0"/>', "the least is 1"),
        ('<http url="ftp://site.test/"/>', "not a whole http(s) URL"),
        ('<http url="/" method="fetch"/>', "not one of: get, post"),
        ('<http url="/" ignore-status="4xx"/>', "list of HTTP statuses"),
        ('<http url="/" wait-for="//a"/>', 'need render="true"'),
        ('<http url="/"><http-body>{"a": }</http-body></http>', "the body is not JSON"),
        ('<http-header name="A B">1</http-header>', "cannot name a header"),
        ('<file url="/f" name="f"/>', "must be inside <item>"),
    ],
)
def test_faults_give_the_line_and_the_fix(steps, message):
    found = fault(on_page(f"\n{steps}"))
    assert found.startswith(("flow.xml:3: ", "flow.xml:2: <http> holds no text")) and message in found
    assert "\n" not in found


@pytest.mark.parametrize(
    ("steps", "options", "message"),
    [
        ('<param name="q"/>', {}, "2: the param 'q' needs a value; give it with -a q=..."),
        ('<param name="name" default=""/>', {}, "2: a param may not be called 'name'"),
        ('<param name="_x" default=""/>', {}, "2: a param may not be called '_x'"),
        ('<param name="query" default=""/>', {"arguments": {"qeury": "1"}}, "did you mean 'query'?"),
        ('<param name="n" type="number"/>', {"arguments": {"n": "1,299"}}, "two readings"),
        (
            '<param name="s"/><http url="${s}/a"/>',
            {"arguments": {"s": "site.test"}},
            "start it with https://",
        ),
        ('<css name="a">b</css>', {}, "2: <css> needs a page"),
        ('<setting name="FEEDS">x</setting>', {}, "2: a flow may not set 'FEEDS'"),
        ('<setting name="DOWNLOAD_DELAY">slow</setting>', {}, "2: 'slow' is not a number"),
        ('<login><http url="SITE/"><save path="a"/></http></login>', {}, "cannot be inside <login>"),
        ("", {"head": 'tolerate="0.5"'}, "1: in tolerate="),
        ("", {"head": 'proxy="socks5://proxy.test"'}, "1: in proxy="),
    ],
)
def test_faults_at_the_top(steps, options, message):
    assert message in fault(f"{steps}<log>x</log>", **options)


def test_an_editor_can_validate_against_the_xsd():
    schema = etree.XMLSchema(etree.parse(ROOT / "scrapy_nary/flow/flow.xsd"))
    assert schema.validate(etree.parse(ROOT / "sample_project/shop/flows/orders.xml"))
    assert not schema.validate(etree.parse(write('<http url="/"><paginate max-pages="many"/></http>')))


def test_all_faults_are_listed_without_echoes():
    found = fault(on_page('\n<css name="a">a..b</css>\n<log>${a}</log>\n<log>${b}</log>'))
    assert [line.split(":")[1] for line in found.splitlines()] == ["3", "5"]


def test_settings_and_tolerance():
    steps = """<param name="pause" default="0.5"/><setting name="download-delay">${pause}</setting>
      <setting name="RETRY_HTTP_CODES">503, 500</setting><log>x</log>"""
    flow = load_flow(write(steps, 'tolerate="0.5%"'), {})
    assert flow.settings == {"DOWNLOAD_DELAY": 0.5, "RETRY_HTTP_CODES": [500, 503]}
    assert flow.tolerance.allows(1, 200) and not flow.tolerance.allows(1, 199)


@pytest.mark.parametrize(
    ("inside", "warns"),
    [
        ('<item><xpath name="a">//td</xpath></item>', True),
        ('<item><xpath name="a">normalize-space(//td)</xpath></item>', True),
        ('<item><regexp name="a" source="//td">x</regexp></item>', True),
        ('<item><xpath name="a">.//td</xpath></item>', False),
        ('<item><xpath name="a">//td[@id = $r]</xpath></item>', False),
        ('<http url="${r}"><item><xpath name="a">//td</xpath></item></http>', False),
    ],
)
def test_a_path_from_the_top_inside_a_loop(inside, warns):
    flow = check_flow(write(on_page(f'<for-each xpath="//tr" as="r">\n{inside}</for-each>')))
    assert [warning.startswith("flow.xml:3: ") and ".//" in warning for warning in flow.warnings] == [
        True
    ] * warns


TEXT = '<flow name="café">\n<log>一\n二</log></flow>\n'


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-16"),
        codecs.BOM_UTF16_BE + f'<?xml version="1.0" encoding="UTF-8"?>{TEXT}'.encode("utf-16-be"),
        f'<?xml version="1.0" encoding="GBK"?>{TEXT}'.encode("gbk"),
        f'<?xml version="1.0" encoding="utf-16"?>{TEXT}'.encode(),
        f'\n <?xml version="1.0"?><!DOCTYPE flow><!-- a -->{TEXT}'.encode(),
        TEXT.replace(
            "<flow",
            '<flow xmlns:s="http://www.w3.org/2001/XMLSchema-instance" s:noNamespaceSchemaLocation="f"',
        ).encode(),
    ],
    ids=range(8),
)
def test_a_flow_reads_the_same_however_it_was_saved(content):
    Path("flow.xml").write_bytes(content)
    flow = check_flow("flow.xml")
    assert (flow.name, flow.children[0].message.source) == ("café", "一\n二")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<flow>\n<log>caf\xe9</log></flow>", "flow.xml:2: the file is not UTF-8 text"),
        (b"", "flow.xml:1: .*starts with <flow>"),
        (b"<html/>", "starts with <flow>"),
        (b"<flow/>", "no steps"),
        (
            b'<!DOCTYPE flow [<!ENTITY e SYSTEM "flow.xml">]><flow><log>&e;</log></flow>',
            "entities are switched off",
        ),
        (b'<!DOCTYPE flow SYSTEM "x.dtd"><flow><log>&e;</log></flow>', "entities are switched off"),
        (b"<flow>" + b" " * (1 << 20) + b"</flow>", "limit of 1 MiB"),
        (b"<flow>" + b"<once key='k'>" * 50 + b"</once>" * 50 + b"</flow>", "limit of 50"),
        (b"<flow>" + b"<log/>" * 5000 + b"</flow>", "limit of 5000 elements"),
        (b"<flow>" + b"<if>" * 5000 + b"</if>" * 5000 + b"</flow>", "limit of 50"),
    ],
    ids=range(10),
)
def test_files_that_are_refused(content, message):
    Path("flow.xml").write_bytes(content)
    with pytest.raises(FlowError, match=message):
        check_flow("flow.xml")


def test_an_empty_watch_list_is_pointed_out():
    Path("list.csv").write_text("url\n")
    flow = check_flow(write('<for-each rows="list.csv"><log>x</log></for-each>'))
    assert flow.warnings == ("flow.xml:2: list.csv has no rows",)


@pytest.mark.parametrize("name", ["list.csv", "list.jsonl"])
@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf\r\n"])
def test_a_watch_list_with_nothing_in_it_is_refused(name, content):
    Path(name).write_bytes(content)
    with pytest.raises(FlowError, match=f"{name} is empty"):
        check_flow(write(f'<for-each rows="{name}"><log>x</log></for-each>'))


@pytest.mark.parametrize("prolog", ["", "declare context item external;"])
def test_an_xquery_is_checked_without_being_run(prolog, capfd):
    query = 'for $i in 1 to 2 return trace($i, "was run")'
    check_flow(write(f'<xquery name="a">{prolog} {query}</xquery><log>${{a}}</log>'))
    assert "was run" not in capfd.readouterr().err


def test_the_fingerprint_covers_all_but_secrets():
    def fingerprint(rows="a\n1\n", log="x", **arguments):
        Path("list.csv").write_text(rows)
        steps = f"""<param name="q" default=""/><param name="s" default="" secret="true"/>
          <for-each rows="list.csv"><log>{log}</log></for-each>"""
        return load_flow(write(steps), arguments).fingerprint

    assert fingerprint() == fingerprint(s="other")
    assert len({fingerprint(), fingerprint(q="1"), fingerprint(log="y"), fingerprint(rows="a\n2\n")}) == 4


def test_the_command_on_a_folder():
    os.makedirs("flows/more")
    write('<param name="site"/><http url="${site}"><for-each css="a"><if condition="//b"/></for-each></http>')
    os.rename("flow.xml", "flows/good.xml")
    Path("flows/rows.xml").write_text("<Items/>")
    done = scrapy("nary", "check", "flows")
    assert (done.returncode, done.stdout) == (0, "flows/good.xml: ok, 0 columns; needs site\n")
    assert done.stderr.startswith("warning: flows/good.xml:2: '//b' starts at the top")
    Path("flows/more/bad.xml").write_text("<flow>\n<htp/></flow>")
    Path("flows/torn.xml").write_text('<flow name="shop"><http url="?a&b">')
    assert list(find_flows("flows")) == ["good", "bad", "shop"]
    Path("flows/twin.xml").write_text('<flow name="good"><log>x</log></flow>')
    done = scrapy("nary", "check", "flows")
    assert done.returncode == 2 and "error: flows/more/bad.xml:2: unknown element <htp>" in done.stderr
    assert "the name 'good' is taken by flows/good.xml" in done.stderr


SPIDER = """
import scrapy_nary

class Own(scrapy_nary.FlowSpider):
    flow = "own.xml"
    custom_settings = {"NARY_FUNCTIONS": {"here": "os.getcwd"}}
"""


def test_the_command_takes_functions_from_the_flows_spider_or_from_an_option():
    make_project(Path(), spiders=SPIDER)
    for name in ("own", "other"):
        Path(f"{name}.xml").write_text('<flow><item><call name="a" function="here"/></item></flow>')
    done = scrapy("nary", "check", "own.xml", "other.xml")
    assert done.stdout == "own.xml: ok, 1 column\n"
    assert done.stderr.startswith("error: other.xml:1: NARY_FUNCTIONS has no") and "after -s" in done.stderr
    assert scrapy("nary", "check", "other.xml", "-s", 'NARY_FUNCTIONS={"here": "os.getcwd"}').returncode == 0


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        ('<xpath name="a">position()</xpath>', "only inside"),
        ('<jmespath name="a">b > 5</jmespath>', "backticks"),
    ],
)
def test_common_slips_in_queries_get_advice(step, advice):
    with pytest.raises(FlowError, match=advice):
        check_flow(write(f'<http url="SITE/">{step}</http>'))


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('filled="nam"', "did you mean 'name'"),
        ('at-least="95%"', "softens filled="),
        ('filled="name" at-least="95"', "not a percentage"),
        ('condition="//p"', "put it inside <http>"),
    ],
)
def test_an_expectation_of_the_whole_output_is_checked(attributes, message):
    with pytest.raises(FlowError, match=f"flow.xml:2: .*{message}"):
        check_flow(write(f'<expect {attributes}/><item><text name="name">a</text></item>'))


def test_the_schema_documents_each_element_and_attribute():
    schema = etree.parse(ROOT / "scrapy_nary/flow/flow.xsd")
    declared = list(schema.iter("{*}element", "{*}attribute"))
    help_texts = [(it.sourceline, it.findtext("{*}annotation/{*}documentation", "")) for it in declared]
    assert len(declared) > 100 and [line for line, text in help_texts if not text.strip()] == []
