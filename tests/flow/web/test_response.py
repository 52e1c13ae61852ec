"""What steps can read of a response: raw text, markup, headers, links, CSV and the data in scripts."""

import json
from decimal import Decimal

import pytest

from scrapy_nary.errors import FlowError
from scrapy_nary.flow.parser.loader import check_flow
from tests.flow.driver import Answer, Crawl, cell, crawl, on_page, write

PAGE = """<pre title="a  b">one  <b>two</b>\n three<!-- no --><script>no</script>!</pre><s> </s>
<div><p>a &amp; b<br><br>c<br>\nd</p><p>e</p></div><script>id = 7\nif (a < b) c()</script>"""


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ('<css name="v" read="raw">pre</css>', "one  two\n three!"),
        ('<css name="v" read="raw">pre::attr(title)</css>', "a  b"),
        ('<css name="v" read="raw">div</css>', "a & b\n\nc\nd\ne"),
        ('<css name="v" read="raw" default="none">s</css>', "none"),
        ('<xpath name="v" read="html" all="true">//p</xpath>', ["a &amp; b<br><br>c<br>\nd", "e"]),
        ('<css name="v" read="html">div + script</css>', "id = 7\nif (a < b) c()"),
        ('<regexp name="v" source="//script">id = (.*)</regexp>', "7"),
        ('<regexp name="v" source="//script/text()">id = (.*)</regexp>', "7"),
        ('<css name="t" read="raw">pre</css><regexp name="v" source="$t">(?m)^ (.*)</regexp>', "three!"),
    ],
)
def test_text_as_it_is_written(step, expected):
    assert crawl(on_page(f"<item>{step}</item>"), {"/": PAGE}).rows[0]["v"] == expected


def test_a_source_that_is_only_an_address_is_still_text():
    assert cell('<xpath name="v" source="about">.</xpath>', {"about": "http://a.test/"}) == "http://a.test/"


def test_the_markup_of_xml_stays_xml():
    assert cell('<css name="v" read="html">a</css>', Answer("<r><a>x<B/></a></r>", "text/xml")) == "x<B/>"


def test_headers_are_read_in_any_case_all_through_a_long_loop():
    item = """<item><text name="a" type="number">${page.headers.X-Total-Count}</text>
      <xpath name="b">$page.headers.x-total-count + 1</xpath>
      <text name="c">${page.headers.none}</text></item>"""
    reply = Answer("{}", "application/json", headers={"x-total-COUNT": "41"})
    rows = crawl(on_page(f'<for-each range="1..450">{item}</for-each>'), {"/": reply}).rows
    assert rows == [{"a": 41, "b": 42, "c": None}] * 450


EACH = '<for-each jmespath="@"><item><jmespath name="n">n</jmespath></item></for-each>'


def listed(number, link=""):
    headers = {"Link": link, "X-Lamps": "4"}  # A name that paging would not heed by itself.
    return Answer(json.dumps([{"n": number}]), "application/json", headers=headers)


LINKED = {
    "/": listed(
        1, '</z>; rel="last"; title="a, <b>; rel=next", </x>; rel=next; anchor="/o", </?c=a,b>; REL=Next'
    ),
    "/?c=a,b": listed(2, ['</>; rel="prev first"', '<?c=d>; rel="next last"']),
    "/?c=d": listed(3, '</>; rel="first"'),
}


def test_paging_by_the_link_header():
    done = Crawl(
        on_page(f'<paginate next-rel="next" total="$page.headers.x-lamps">{EACH}</paginate>'), LINKED
    )
    assert done.values == [1, 2, 3]
    assert "paging found 3 of the 4 records" in done.lost[0].cause


def test_a_link_header_without_angle_brackets():
    pages = {"/": listed(1, '/z; rel="last", /b?c=1; rel="next"'), "/b?c=1": listed(2, "/; rel=prev")}
    assert crawl(on_page(f'<paginate next-rel="next">{EACH}</paginate>'), pages).values == [1, 2]


@pytest.mark.parametrize("way", ['next-rel="nxt"', 'next="links.next"'])
def test_a_link_header_that_paging_misses_is_followed_with_a_note(way):
    done = Crawl(on_page(f"<paginate {way}>{EACH}</paginate>"), LINKED)
    assert len(done.rows) > 1 and not done.lost and {it.fails for it in done.problems} == {False}


def test_paging_by_the_rel_of_an_element():
    pages = {
        "/": '<link rel="next" href="/b"><h1>a</h1>',
        "/b": '<h1>b</h1><a rel="prev" href="/">x</a><a rel="nofollow NEXT" href="/c">y</a>',
        "/c": "<h1>c</h1>",
    }
    steps = '<paginate next-rel="next"><item><css name="v">h1</css></item></paginate>'
    assert crawl(on_page(steps), pages).values == ["a", "b", "c"]


TABLE = 'Stock report\n\nname;units\n"Café; crème";2\nBulb;\nLamp;5\nTotal;7\n'
ROWS = '<for-each jmespath="@" as="row"><item from="row"/></for-each>'


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        ("/", Answer(TABLE.encode("utf-8-sig"), "text/csv")),
        ("/", Answer(TABLE.encode("mac_roman"), "application/csv; charset=macintosh")),
        ("/stock.CSV", Answer(TABLE.encode("utf-16"), "application/octet-stream")),
        ("/export?format=csv", Answer(TABLE, "text/plain")),
        ("/", Answer(TABLE, "application/vnd.ms-excel", headers={"Content-Disposition": 'filename="a.csv"'})),
    ],
)
def test_a_csv_reply_is_a_list_of_objects(path, reply):
    assert crawl(f'<http url="SITE{path}">{ROWS}</http>', {"*": reply}).rows == [
        {"name": "Café; crème", "units": "2"},
        {"name": "Bulb", "units": None},
        {"name": "Lamp", "units": "5"},
    ]


@pytest.mark.parametrize(
    ("body", "cause"),
    [('a,b\n1,2\n3,"4\n', "the CSV reply:3: a quoted value"), ("<html>Log in</html>", "bad JSON")],
)
def test_a_broken_csv_reply_is_lost_whole(body, cause):
    done = Crawl(on_page(ROWS), {"/": Answer(body, "text/csv")})
    assert not done.rows and cause in done.lost[0].cause


@pytest.mark.parametrize(
    ("body", "rows"),
    [
        ('id,note\n1,"a\n  b"\n', [{"id": "1", "note": "a\n  b"}]),
        (",id,id,\n0,a,b,\n", [{"column_1": "0", "id": "a", "id_3": "b"}]),
        ("1,a\n2,b\n", [{"column_1": "1", "column_2": "a"}, {"column_1": "2", "column_2": "b"}]),
        ("2023,2024\n5,6\n", [{"2023": "5", "2024": "6"}]),
    ],
)
def test_a_csv_reply_needs_no_editing(body, rows):
    assert crawl(on_page(ROWS), {"/": Answer(body, "text/csv")}).rows == rows


def test_among_csv_replies_a_lone_header_is_no_loss_and_a_broken_one_says_why():
    bodies = {"/1": "a,b,c\n1,2,3\n", "/2": "a,b,c\n", "/3": 'a,b,c\n1,"2\n'}
    steps = f'<for-each range="1..3" as="n"><http url="SITE/${{n}}">{ROWS}</http></for-each>'
    [lost] = Crawl(steps, {path: Answer(body, "text/csv") for path, body in bodies.items()}).lost
    assert lost.url.endswith("/3") and "a quoted value" in lost.cause


def test_a_notice_among_csv_pages_does_not_end_the_list():
    def page(sent):
        number = int(sent.query.get("page", 1))
        body = "Too many requests" if number == 3 else "a,b\n" + f"{number},x\n{number},y\n" * (number < 6)
        return Answer(body, "text/csv")

    assert "page=3" in Crawl(on_page(f'<paginate param="page">{ROWS}</paginate>'), {"/": page}).lost[0].url


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("var d = {a: {n: 0.12345678901234567891,},};", Decimal("0.12345678901234567891")),
        ("{&quot;a&quot;: {&quot;n&quot;: &quot;R&amp;D&quot;}}", "R&D"),
        (r"""d = JSON.parse('{"a": {"n": "it\'s \ud800"}}')""", "it's \ufffd"),
        (r'self.__next_f.push([1,"1:{\"a\":{\"n\""])</script><script>self.__next_f.push([1,":5}}\n"])', 5),
    ],
)
def test_the_data_in_a_script(script, expected):
    assert (
        cell('<jmespath name="v" source="//script">a.n</jmespath>', f"<script>{script}</script>") == expected
    )


def test_a_member_of_an_object_that_was_cut_short_does_not_answer_for_it():
    page = '<script type="application/ld+json">{"brand": {"name": "Acme"}, "name": "La</script>'
    done = Crawl(on_page('<item><jmespath name="v" source="//script">name</jmespath></item>'), {"/": page})
    assert done.values == [None] and "bad JSON" in done.problems[0].message


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("<log>${page.headers.etag}</log>", "none is fetched yet"),
        (on_page("<log>${page.headers}</log>"), "as in page.headers.content-type"),
        (on_page('<css name="v" read="inner">a</css>'), "not one of: text, raw, html"),
        (on_page('<css name="v" read="html">a::text</css>'), "select the element itself"),
        (on_page('<css name="v" read="html" type="number">a</css>'), "keep one of them"),
        (on_page('<paginate next-rel="next" param="p"/>'), "takes one of"),
    ],
)
def test_mistakes_are_explained(steps, message):
    with pytest.raises(FlowError, match=f"^flow.xml:2: .*{message}"):
        check_flow(write(steps))
