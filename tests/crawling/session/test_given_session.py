"""``--cookies`` and ``--login``."""

import json

import pytest
from scrapy.http import HtmlResponse

from scrapy_nary.crawling.session.cookie_file import read_cookie_file
from scrapy_nary.errors import FlowError
from scrapy_nary.flow.session.login_page import is_login_page
from tests.crawling.running import FAST, crawl, everything_in, read_rows
from tests.crawling.site import LOGIN, PASSWORD, Shop, Site, redirect, shop_flow
from tests.support import needs, scrapy

TOKEN = "k3y-of-the-session"
LINES = (
    f"#HttpOnly_shop.example\tFALSE\t/\tTRUE\t0\tsid\t{TOKEN}\n"
    ".shop.example\tTRUE\t/a\tFALSE\t4102444800\tempty\t\n"
)
ENTRIES = [
    {"name": "sid", "value": TOKEN, "domain": "shop.example", "path": "/", "secure": True, "expires": -1},
    {"name": "empty", "value": "", "domain": ".shop.example", "path": "/a", "expirationDate": 4102444800.5},
]
FORM = "<form><input name=user><input type=password name=pass></form>"
PROSE = f"<p>{'Lamps of every kind. ' * 40}</p>"


@pytest.mark.parametrize(
    "data",
    [
        f"# Netscape HTTP Cookie File\n\n{LINES}".encode(),
        LINES.replace("\n", "\r\n").encode("utf-16"),
        LINES.expandtabs().replace("TRUE", "true").encode("utf-8-sig"),
        json.dumps({"cookies": ENTRIES, "origins": []}).encode(),
        json.dumps(ENTRIES).encode("utf-8-sig"),
    ],
)
def test_a_file_of_cookies_is_read_however_it_was_saved(tmp_path, data):
    (path := tmp_path / "cookies").write_bytes(data)
    found = [
        (it.domain, it.path, it.secure, it.expires, it.name, it.value)
        for it in read_cookie_file(path).cookies
    ]
    assert found == [
        ("shop.example", "/", True, None, "sid", TOKEN),
        (".shop.example", "/a", False, 4102444800, "empty", ""),
    ]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (f"{LINES}sid={TOKEN}; a=b", ":3: is not a cookie"),
        ("# none", "no cookies"),
        (f'{{"sid": "{TOKEN}"}}', "needs"),
    ],
)
def test_a_bad_file_is_not_quoted(tmp_path, text, fault):
    (path := tmp_path / "cookies").write_text(text)
    with pytest.raises(FlowError, match=fault) as raised:
        read_cookie_file(path)
    assert TOKEN not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "body", "is_login"),
    [
        ("/accounts/login/?next=/lamps", "<input name=email>", True),
        ("/gate", FORM + PROSE, True),
        ("/lamps", FORM, True),
        ("/lamps", f"<h1>Please sign in</h1>{FORM}{PROSE}", True),
        ("/en/lamps/", FORM + PROSE, False),
        ("/lamps/neon-sign-in-red", PROSE, False),
        ("/lights", f"<header>{FORM}</header><div hidden>{FORM}</div>", False),
        ("/lamps", "<h1>New password</h1><input type=password><input type=password>", False),
    ],
)
def test_a_login_page_is_told_from_a_page_with_a_box_for_one(url, body, is_login):
    response = HtmlResponse(f"http://shop.example{url}", body=body.encode())
    assert is_login_page(response, "http://shop.example/lamps") is is_login


@needs("chromium")
def test_cookies_go_to_their_own_host_in_a_browser_too_and_stay_out_of_logs(tmp_path):
    flow = """<flow><param name="site"/><param name="other"/>
      <http url="${site}/in" render="true"><item><css name="seen">p</css></item></http>
      <http url="${other}/"><item><css name="seen">p</css></item></http></flow>"""
    script = (
        "<p></p><script>document.querySelector('p').append(document.cookie, ' ', localStorage.k)</script>"
    )
    pages = {"/in": lambda hit: script if hit.cookie("sid") == TOKEN else redirect("/login")}
    with Site(pages) as site, Site({"/": "<p>public</p>"}, "localhost") as other:
        state = {
            "cookies": [{"name": "sid", "value": TOKEN, "domain": "127.0.0.1", "path": "/"}],
            "origins": [{"origin": site.url, "localStorage": [{"name": "k", "value": "stored"}]}],
        }
        (tmp_path / "state.json").write_text(json.dumps(state))
        options = "--cookies", "state.json", "-a", f"other={other.url}", "-LDEBUG", "-sCOOKIES_DEBUG=1"
        done = crawl(tmp_path, site, *options, "-O", "rows.csv", "-sHTTPCACHE_ENABLED=1", flow=flow)
    assert done.returncode == 0 and "sid=***" in done.stderr and TOKEN not in done.stderr
    assert {it["seen"] for it in read_rows(tmp_path / "rows.csv")} == {f"sid={TOKEN} stored", "public"}
    assert [it.headers["Cookie"] for it in other.hits] == [None]


def test_a_cookie_keeps_to_its_host_path_scheme_and_time(tmp_path):
    flow = """<flow proxy="${site}"><param name="site"/><http url="http://shop.test/"/>
      <http url="http://www.shop.test/"/><http url="http://myshop.test/"/></flow>"""
    lines = """shop.test FALSE / FALSE 0 own 1\n.shop.test TRUE / FALSE 0 shared 1
      shop.test FALSE /a FALSE 0 path 1\nshop.test FALSE / TRUE 0 https 1\nshop.test FALSE / FALSE 9 old 1"""
    (tmp_path / "cookies.txt").write_text(lines)
    with Site({"/": PROSE}) as proxy:
        assert crawl(tmp_path, proxy, "-sNARY_COOKIES=cookies.txt", flow=flow).returncode == 0
    sent = {it.headers["Host"]: sorted(it.headers.get("Cookie", "").split("; ")) for it in proxy.hits}
    assert sent == {"shop.test": ["own=1", "shared=1"], "www.shop.test": ["shared=1"], "myshop.test": [""]}


def test_cookies_that_no_longer_log_in_give_no_rows_of_the_login_page(tmp_path):
    flow = (
        '<flow><param name="site"/><http url="${site}/in"><item><css name="t">h1</css></item></http></flow>'
    )
    (tmp_path / "cookies.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t{TOKEN}")
    with Site({"/in": redirect("/gate"), "/gate": f"<h1>Welcome</h1>{FORM}"}) as site:
        done = crawl(tmp_path, site, "--cookies", "cookies.txt", flow=flow)
    assert (done.returncode, done.stdout) == (1, "") and "cookies.txt no longer log in" in done.stderr


class EchoingShop(Shop):
    def list_page(self, page):
        return super().list_page(page).replace("<main>", f"<main data-key='{PASSWORD}'>")


def test_discover_logs_in_again_when_it_must_and_saves_a_flow_with_no_password(tmp_path):
    (tmp_path / "shop.xml").write_text(shop_flow(LOGIN))
    with EchoingShop(8, 4, password=PASSWORD, session_pages=7) as shop:
        params = "-a", f"site={shop.url}", "-a", f"password={PASSWORD}", *FAST
        asked = "nary", "discover", f"{shop.url}/list", "--login", "shop.xml", "--columns", "name, number"
        done = scrapy(*asked, *params, "--save", "saved", "-O", "rows.csv", cwd=tmp_path)
        assert (done.returncode, shop.logins) == (0, 2), done.stderr
        again = scrapy("nary", "crawl", "saved/out/flow.xml", *params, "-O", "again.csv", cwd=tmp_path)
        shop.password, shop.hits = "another", []
        refused = scrapy(*asked, *params, "-O", "rows.csv", cwd=tmp_path)
    rows = [{"name": it["name"], "number": it["price"]} for it in shop.rows()]
    assert read_rows(tmp_path / "rows.csv") == rows == read_rows(tmp_path / "again.csv")
    assert (again.returncode, refused.returncode, len(shop.hits)) == (0, 1, 2)
    assert "the login failed" in refused.stderr
    assert '<include href="../../shop.xml" only="login"/>' in (tmp_path / "saved/out/flow.xml").read_text()
    assert b"xyzzy" not in everything_in(tmp_path)
