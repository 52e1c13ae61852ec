"""A damaged flow or page gives our own error or a report, and never any other exception."""

import copy
import shutil
from collections import Counter
from email.message import Message
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

import pytest
from demo_site import server, web
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lxml import etree

from scrapy_nary.errors import FlowError, NaryError
from scrapy_nary.flow.parser.loader import check_flow
from scrapy_nary.flow.xslt_export.stylesheet import to_stylesheet
from tests.docs.runner import EXAMPLE, FLOWS, REFERENCE, USUAL_SITE
from tests.flow.driver import SITE, Answer, Crawl, on_page
from tests.support import ROOT

SOURCES = [path.read_text("utf-8") for path in sorted(FLOWS.glob("*.xml"))] + [
    flow if flow.startswith("<flow") else f'<flow><param name="site" default="{SITE}"/>{flow}</flow>'
    for flow, _, _ in EXAMPLE.findall(REFERENCE)
]
TREES = [
    etree.fromstring(source.replace(USUAL_SITE, SITE), etree.XMLParser(remove_comments=True))
    for source in SOURCES
]
ELEMENTS = [element for tree in TREES for element in tree.iter()]
ATTRIBUTES = sorted(
    set(etree.parse(ROOT / "scrapy_nary/flow/flow.xsd").xpath("//*[local-name() = 'attribute']/@name"))
)
ODD = [
    "",
    " ",
    "0",
    "-1",
    "true",
    "${",
    "${site}",
    "${page.url}",
    "(",
    "//",
    "@",
    ".",
    "%",
    "1..3",
    "é",
    "9" * 30,
]
# Paths stay as they are, so that nothing is written outside the test's folder.
TEXTS = sorted(
    {*ODD, *(text for e in ELEMENTS for text in (*e.attrib.values(), e.text or "") if text.strip())}
)
FILES = ("flow.xml:", "trade-login.xml:")
FUNCTIONS = {"grams": "shop.parsing.grams"}
many = settings(max_examples=250, suppress_health_check=list(HealthCheck))


@pytest.fixture(autouse=True)
def _beside_the_sample_flows(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FLOWS.parent, tmp_path / "shop") / "flows")
    monkeypatch.setenv("SHOP_PASSWORD", "open-sesame")
    monkeypatch.setenv("SHOP_API_KEY", "demo-api-key")


def demo_page(sent):
    headers = Message()
    for name, value in sent.headers.items():
        headers[name] = value
    request = web.Request(
        sent.method, SITE, urlsplit(sent.url).path, sent.query | sent.form, headers, sent.body
    )
    reply = server.answer(request)
    return Answer(reply.body, reply.content_type, reply.status)


def damage(root, random):
    element = random.choice(list(root.iter()))
    match random.randrange(6):
        case 0 if element.attrib:
            del element.attrib[random.choice(element.keys())]
        case 1:
            names = element.keys() if element.attrib and random.random() < 0.7 else ATTRIBUTES
            if (name := random.choice(names)) != "path":
                element.set(name, random.choice(random.choice([ODD, TEXTS])))
        case 2 if not len(element):
            element.text = random.choice(TEXTS)
        case 3 if element is not root:
            element.getparent().remove(element)
        case 4 if element is not root:
            element.tag = random.choice(ELEMENTS).tag
        case _:
            element.append(copy.deepcopy(random.choice(ELEMENTS)))


def outcomes_of(read, *strategies):
    """How often `read` took its input, and how often it refused it with the flow's file and line."""
    outcomes = Counter()

    @many
    @given(st.tuples(*strategies))
    def check(arguments):
        try:
            read(*arguments)
        except NaryError as error:
            assert str(error).startswith(FILES)
            outcomes["refused"] += 1
        else:
            outcomes["taken"] += 1

    check()
    return outcomes


def test_a_flow_with_damaged_steps():
    def read(seed):
        random = Random(seed)
        root = copy.deepcopy(random.choice(TREES))
        for _ in range(random.randint(1, 3)):
            damage(root, random)
        start, _, rest = etree.tostring(root, encoding="unicode").partition(">")
        Crawl(
            rest.removesuffix("</flow>"),
            {"*": demo_page},
            head=start[5:].rstrip("/"),
            limit=6,
            functions=FUNCTIONS,
        )
        try:
            to_stylesheet(check_flow("flow.xml", FUNCTIONS))
        except FlowError as error:  # Few flows can be written as XSLT, damaged or not.
            assert str(error).startswith(FILES)

    outcomes = outcomes_of(read, st.integers())
    assert min(outcomes["taken"], outcomes["refused"]) >= 25, outcomes


def test_a_flow_with_damaged_bytes():
    def read(source, where, cut, added):
        content = source.encode()
        start = int(where * len(content))
        Path("flow.xml").write_bytes(content[:start] + added + content[start + cut :])
        check_flow("flow.xml")

    outcomes = outcomes_of(
        read, st.sampled_from(SOURCES), st.floats(0, 1), st.integers(0, 9), st.binary(max_size=4)
    )
    assert min(outcomes["taken"], outcomes["refused"]) >= 10, outcomes


PIECES = (
    "<a href=|<form action=|<form method=post enctype=multipart/form-data>|<input name=|<select name=s>|"
    "<option>|<button>|</form>|<base href=|<html lang=|<script>|</script>|<li>|<!--|<?x|<meta charset=|>|>|"
    'http://[|//|http://site.test:x/|javascript:__doPostBack("a","b")|%|\\|utf-16|idna|Next|1,299|3 May|'
    '{|}|[|]|"a":|"\\ud800"|"\\u0000"|1e999|null|,|\0|\x0c|é|<urlset>|<url><loc>|</loc></url>| |"'
).split("|")
EVERYTHING = """<save path="out/${page.url}"/><form/><follow repeat="true"/><sitemap url="/map"/>
  <paginate next-text="Next"/><paginate next="a"/>
  <paginate param="p"><item><css name="c">*</css></item></paginate>
  <for-each xpath="//node() | //@*" as="n"><http url="${n}"/><file url="${n}" path="out/${n}"/>
    <item><text name="a" type="number">${n}</text><xpath name="b" type="url">.</xpath>
      <jmespath name="j">@</jmespath></item></for-each>
  <for-each jmespath="@" as="j"><once key="${j}"><log>${j}</log>
    <http url="/${j}"><http-body>${j}</http-body>
    <http-header name="J">${j}</http-header><item><xpath name="x">$j</xpath></item>
  </http></once></for-each>"""


@settings(many, max_examples=120)
@given(
    st.lists(st.sampled_from(PIECES), max_size=14).map("".join),
    st.sampled_from(
        ["text/html", "text/html", "text/xml", "application/json", "text/plain", "image/png", ""]
    ),
)
def test_any_page(body, kind):
    done = Crawl(on_page(EVERYTHING), {"*": Answer(body, kind)}, limit=12)
    assert done.rows or done.lost
