"""Where headers and the Referer go."""

import pytest

from scrapy_nary.flow.interpreter import Interpreter
from scrapy_nary.flow.tasks import Task
from tests.flow.driver import Crawl, crawl, redirect

KEY = "zq9-wk7-abcdef"
SECRET = f'<param name="key" secret="true" default="{KEY}"/>'
HEADERS = """<http-header name="Accept-Language">en</http-header><http-header name="X-Shop">eu</http-header>
  <http-header name="X-Api-Key">plain</http-header><http-header name="Accept">${key}</http-header>"""
HARMLESS, CUSTOM = {"Accept-Language"}, {"Accept-Language", "X-Shop"}
ALL = {*CUSTOM, "X-Api-Key", "Accept"}
MOVES = [
    ("http://a.test/", "http://A.test:80/end", ALL),
    ("http://a.test/", "https://a.test/end", ALL),
    ("http://a.test:8080/", "https://a.test:8443/end", ALL),
    ("https://a.test/", "https://www.a.test/end", CUSTOM),
    ("http://www.a.test/", "https://a.test/end", CUSTOM),
    ("https://a.test/", "http://a.test/end", HARMLESS),
    ("https://a.test/", "https://a.test:8443/end", HARMLESS),
    ("https://a.test/", "https://cdn.a.test/end", HARMLESS),
    ("https://a.test/", "https://b.test/end", HARMLESS),
]
WAYS = {
    "the flow's, on a redirect": '{headers}<http url="{start}hop"/>',
    "a step's, on a redirect": '<http url="{start}hop">{headers}</http>',
    "the flow's, on a link": '{headers}<http url="{start}"><follow/></http>',
    "a step's, on a next link": '<http url="{start}">{headers}<paginate next="//a"/></http>',
}


def last_request(steps, end):
    def page(sent):
        if sent.url.endswith("/end"):
            return "<p>The end"
        return redirect(end) if "/hop" in sent.url else f'<p>The start<a href="{end}">next</a>'

    sent = Crawl(SECRET + steps, {"*": page}, head='allowed-domains="a.test b.test"').sent[-1]
    assert sent.url.endswith("/end")
    return sent


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("start", "end", "names"), MOVES)
def test_a_header_stays_with_its_origin(way, start, end, names):
    sent = last_request(WAYS[way].format(headers=HEADERS, start=start), end)
    assert set(sent.headers) - {"Referer"} == names


def test_a_page_cannot_direct_the_credentials_of_a_step(caplog):
    steps = f'<http url="https://a.test/"><follow>{HEADERS}</follow></http>'
    assert set(last_request(steps, "https://b.test/end").headers) == {*CUSTOM, "Referer"}
    assert "X-Api-Key is not sent to https://b.test" in caplog.text
    param = '<param name="api" default="https://b.test"/>'
    assert set(last_request(param + steps, "https://b.test/end").headers) == {*ALL, "Referer"}


def test_no_redirect_takes_a_header_from_https_to_http_even_if_the_flow_wrote_both():
    steps = f'<param name="old" default="http://a.test"/>{HEADERS}<http url="https://a.test/hop"/>'
    assert set(last_request(steps, "http://a.test/end").headers) == HARMLESS


@pytest.mark.parametrize(("start", "end", "names"), MOVES)
def test_the_password_of_a_url_stays_with_its_origin(start, end, names):
    sent = last_request(f'<http url="{start.replace("//", "//ann:${key}@")}hop"/>', end)
    assert ("Authorization" in sent.headers) == (names == ALL)


@pytest.mark.parametrize("link", ["END", "/hop?from=here"])
@pytest.mark.parametrize(
    ("page", "end", "referer"),
    [
        ("https://ann:pw@a.test/list?p=1#top", "https://a.test/end", "https://a.test/list?p=1"),
        ("https://a.test/list?k=${key}", "https://a.test/end", "https://a.test/"),
        ("https://a.test/list", "https://a.test:8443/end", "https://a.test/"),
        ("https://a.test/list", "https://b.test/end", "https://a.test/"),
        ("https://a.test/list", "http://a.test/end", None),
    ],
)
def test_the_referer_is_the_page_or_its_origin(link, page, end, referer):
    steps = f'<http url="{page}"><http url="{link.replace("END", end)}"/></http>'
    assert last_request(steps, end).headers.get("Referer") == referer


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("a=${v}; b=2", "a=x%3B admin=1; b=2"),
        ("a=${own}", "a=y%3B admin=2"),
        ("${v}=1", "x%3B admin=1=1"),
        ("b=2; ${own}", "b=2; y; admin=2"),
        ("a=${v|raw}", "a=x; admin=1"),
    ],
)
def test_a_value_stays_in_its_cookie(written, sent):
    steps = f"""<param name="v" default="x; admin=1"/><param name="own" secret="true" default="y; admin=2"/>
      <http url="SITE/"><http-header name="Cookie">{written}</http-header></http>"""
    assert crawl(steps, {"/": "<p>Home"}).sent[0].headers["Cookie"] == sent


def test_a_queued_task_keeps_its_headers_where_the_job_has_noted_no_origins():
    done = crawl(SECRET + HEADERS + '<http url="SITE/"/>', {"/": "<p>Home"})
    assert set(dict(Interpreter(done.flow).outgoing(Task.from_json(done.stored[0])).headers)) == ALL
