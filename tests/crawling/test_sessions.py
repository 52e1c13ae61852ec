"""Logins, proxies and secrets."""

import json
import urllib.request
from base64 import b64encode
from urllib.parse import quote, quote_plus

from scrapy_nary.crawling.session import Session
from scrapy_nary.flow.tasks import Task
from tests.crawling.running import crawl, everything_in, in_order, read_rows
from tests.crawling.site import LOGIN, Reply, Shop, Site, redirect, shop_flow

PASSWORD = "open sé&7/xyzzy"
ENV = {"SHOP_PASSWORD": PASSWORD}


def test_an_expired_session_gets_one_login_for_all_waiting_pages(tmp_path):
    with Shop(2, 40, password=PASSWORD, session_pages=50) as shop:
        done = crawl(tmp_path, shop, "-o", "rows.csv", flow=shop_flow(LOGIN), env=ENV)
    assert done.returncode == 0
    assert in_order(read_rows(tmp_path / "rows.csv")) == in_order(shop.rows())
    assert shop.injected["expired"] > 1
    assert shop.logins == 2


def test_a_session_shorter_than_the_pages_under_way_loses_none(tmp_path):
    with Shop(1, 30, password=PASSWORD, session_pages=4) as shop:
        done = crawl(tmp_path, shop, "-o", "rows.csv", flow=shop_flow(LOGIN), env=ENV)
    assert done.returncode == 0
    assert in_order(read_rows(tmp_path / "rows.csv")) == in_order(shop.rows())


def test_a_waiting_form_gets_the_token_of_the_new_login(tmp_path):
    flow = f"""<flow><param name="site"/>{LOGIN}<http url="${{site}}/search"><for-each range="1..8" as="q">
      <form><http-param name="q">${{q}}</http-param><item><xpath name="q">//h1</xpath></item></form>
    </for-each></http></flow>"""

    def search(hit):
        session = hit.cookie("session")
        if hit.method == "GET":
            return f"<form method='post'><input type='hidden' name='csrf' value='for-{session}'></form>"
        if session == "session-1":
            return Reply("", 401)
        return f"<h1>{hit.values['q']}</h1>" if hit.values["csrf"] == f"for-{session}" else Reply("", 403)

    with Shop(password=PASSWORD, pages={"/search": search}) as shop:
        done = crawl(tmp_path, shop, "-o", "rows.csv", "-sCONCURRENT_REQUESTS=3", flow=flow, env=ENV)
    assert (done.returncode, shop.logins) == (0, 2)
    assert in_order(read_rows(tmp_path / "rows.csv")) == [{"q": str(number)} for number in range(1, 9)]


def test_a_page_that_no_login_opens_is_lost_after_one_more(tmp_path):
    with Shop(password=PASSWORD, pages={"/item/5": Reply("", 401)}) as shop:
        done = crawl(tmp_path, shop, "-o", "rows.csv", flow=shop_flow(LOGIN), env=ENV)
    assert done.returncode == 1
    assert "/item/5: the page asks for a login even after a new one" in done.stderr
    assert (shop.logins, len(read_rows(tmp_path / "rows.csv"))) == (2, 12)


def test_pages_that_were_unlucky_get_another_login():
    def logins_before_giving_up(pages, *, was_delayed):
        session, tasks = Session(has_login=False), [Task(str(number), 0) for number in range(pages)]
        for logins in range(10):
            for task in tasks:
                session.expired(task, was_delayed=was_delayed)
            if session.give_up() == tasks:
                return logins
            assert session.logged_in() == tasks
        return None

    assert logins_before_giving_up(1, was_delayed=False) == 1
    assert logins_before_giving_up(5, was_delayed=False) == 2
    assert logins_before_giving_up(1, was_delayed=True) == 3


def test_a_failed_login_stops_the_crawl(tmp_path):
    (tmp_path / "rows.json").write_text("[1]")
    with Shop(password="another") as shop:
        done = crawl(tmp_path, shop, "-O", "rows.json", flow=shop_flow(LOGIN), env=ENV)
    assert done.returncode == 1
    assert "error: " in done.stderr and "login" in done.stderr.partition("error: ")[2].splitlines()[0]
    assert [hit.path for hit in shop.hits] == ["/login", "/login"]
    assert (tmp_path / "rows.json").read_text() == "[1]"


def test_a_cookie_header_is_sent(tmp_path):
    header = '<http-header name="Cookie">session=copied; theme=dark</http-header>'
    with Shop(1, 1) as shop:
        crawl(tmp_path, shop, flow=shop_flow(header))
    assert [(hit.cookie("session"), hit.cookie("theme")) for hit in shop.hits] == [("copied", "dark")] * 2


def test_a_file_follows_redirects_but_not_its_own_refresh(tmp_path):
    page = "<meta http-equiv='refresh' content='0; url=/other'>"
    with Site({"/a": redirect("/b"), "/b": page, "/other": "Other"}) as site:
        crawl(tmp_path, site, flow='<flow><param name="site"/><file url="${site}/a" path="a.html"/></flow>')
    assert (tmp_path / "a.html").read_text() == page


def test_secrets_are_in_no_log_and_no_file(tmp_path):
    flow = """<flow name="api"><param name="site"/><param name="key" secret="true"/>
      <login success="token">
        <http url="${site}/token?key=${key}"><jmespath name="token">token</jmespath></http>
      </login>
      <http-header name="Authorization">Bearer ${login.token}</http-header>
      <http url="${site}/moved?key=${key}&amp;token=${login.token}">
        <log level="warning">Using ${key} and ${login.token} at ${page.url}</log>
        <for-each xpath="//a" as="link">
          <http url="${link}"><item><xpath name="title">//h1</xpath></item></http>
        </for-each>
      </http></flow>"""
    tokens = []

    def token(hit):
        tokens.append(f"token-{len(tokens)}-abcdef")
        return Reply(json.dumps({"token": tokens[-1]}), 200, {"Content-Type": "application/json"})

    def good(hit):
        is_new = hit.headers["Authorization"] == "Bearer token-1-abcdef" and hit.values["key"] == PASSWORD
        return "<h1>Good</h1>" if is_new else Reply("", 401)

    links = (
        f"<a href='/good?key={quote_plus(PASSWORD)}'>a</a><a href='/bad?key={quote(PASSWORD, safe='')}'>b</a>"
    )
    pages = {"/token": token, "/list": links, "/good": good, "/bad": Reply("", 500)}
    with Site({**pages, "/moved": lambda hit: redirect(hit.target.replace("/moved", "/list"))}) as site:
        options = ["-sJOBDIR=job", "-sHTTPCACHE_ENABLED=1", "-sRETRY_TIMES=1", "--lost", "lost.jsonl"]
        done = crawl(
            tmp_path, site, "-a", f"key={PASSWORD}", "-LDEBUG", *options, "-o", "rows.jsonl", flow=flow
        )
    assert {"title": "Good"} in read_rows(tmp_path / "rows.jsonl")
    assert "Crawled (200)" in done.stderr and "Redirecting" in done.stderr and "Using ***" in done.stderr
    left = done.stderr.encode() + everything_in(tmp_path)
    assert b"xyzzy" not in left and b"abcdef" not in left


def test_every_request_goes_through_the_proxy_with_its_credentials(tmp_path):
    class Proxy(Site):
        def answer(self, hit):
            if hit.headers["Proxy-Authorization"] != f"Basic {b64encode(b'ann:hunter2@x').decode()}":
                return Reply("", 407)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return direct.open(urllib.request.Request(hit.target, headers={"Via": "proxy"})).read()

    with Proxy() as proxy, Shop(pages={"/robots.txt": ""}) as shop:
        address = proxy.url.replace("//", "//ann:hunter2%40x@")
        flow = shop_flow('<param name="proxy"/>', attributes='proxy="${proxy}"')
        options = "-a", f"proxy={address}", "-sROBOTSTXT_OBEY=1", "-sJOBDIR=job", "-LDEBUG", "-o", "rows.csv"
        done = crawl(tmp_path, shop, *options, flow=flow)
    assert in_order(read_rows(tmp_path / "rows.csv")) == in_order(shop.rows())
    assert shop.asked("/robots.txt")
    assert {(hit.headers["Via"], hit.headers["Proxy-Authorization"]) for hit in shop.hits} == {
        ("proxy", None)
    }
    assert b"hunter2" not in done.stderr.encode() + everything_in(tmp_path)


def test_a_start_url_may_move_but_a_later_hop_may_not_leave_the_named_hosts(tmp_path):
    flow = """<flow name="hops"><param name="site"/><http url="${site}/"><for-each xpath="//a" as="link">
      <http url="${link}"><item><xpath name="title">//h1</xpath></item></http></for-each></http></flow>"""
    with (
        Site(host="127.0.0.2") as new,
        Site(host="127.0.0.3") as other,
        Site({"/": redirect(new.url)}) as old,
    ):
        new.pages = {
            "/": "<a href='/near'>a</a><a href='/far'>b</a><a href='/refresh'>c</a>",
            "/near": redirect("/here"),
            "/here": "<h1>Here</h1>",
            "/far": redirect("/farther"),
            "/farther": redirect(other.url),
            "/refresh": f"<meta http-equiv='refresh' content='0; url={other.url}/'>",
            "/robots.txt": redirect(f"{other.url}/robots.txt"),
        }
        done = crawl(tmp_path, old, "-sROBOTSTXT_OBEY=1", "-o", "rows.jsonl", flow=flow)
    assert done.returncode == 1
    assert "Lost 2 pages" in done.stderr and "allowed-domains" in done.stderr
    assert in_order(read_rows(tmp_path / "rows.jsonl")) == [
        {"title": "Here"},
        {"title": None},
        {"title": None},
    ]
    assert [hit.path for hit in other.hits] == ["/robots.txt"]
