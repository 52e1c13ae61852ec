import html
import itertools
import json
import os
from base64 import b64encode
from urllib.parse import quote, quote_plus

import pytest

from scrapy_nary.drift.check import quoted
from scrapy_nary.flow.errors import LoginError
from scrapy_nary.flow.web.secrets import Secrets, redact_all
from tests.flow.driver import SITE, Answer, Crawl, crawl, on_page, redirect

KEY = 'zq9 "x"&é/7wk'
SECRET = '<param name="key" secret="true"/>'


def assert_hidden(done, *pieces):
    everything = " ".join([*done.stored, *map(repr, done.events), *os.listdir()])
    assert not [piece for piece in pieces if piece in everything]


def test_a_secret_reaches_the_wire_and_nothing_else():
    steps = """<text name="auth">Key ${key}</text><log>with ${auth}</log>
      <http url="SITE/${key}?k=${auth}"><http-header name="X-Key">${auth}</http-header>
        <http-body>{"k": "${key}", "bare": ${key}}</http-body>
        <save path="${key} ${page.url}.html"/><log>${page.url}</log>
        <form><http-param name="k">${key}</http-param></form>
        <if condition="starts-with($key, 'zq9')"><item><text name="url">${page.url}</text></item></if>
      </http>"""
    pages = {"/gone": Answer(status=500), "*": '<form action="/gone">'}
    done = Crawl(SECRET + steps, pages, arguments={"key": KEY})
    first, second = done.sent
    assert first.target == f"/{quote(KEY, '')}?k={quote(f'Key {KEY}', '')}"
    assert (first.json, first.headers["X-Key"]) == ({"k": KEY, "bare": KEY}, f"Key {KEY}")
    assert second.query == {"k": KEY}
    assert done.logs[0] == "with Key ***" and done.values == [f"{SITE}/***?k=Key%20***"]
    assert_hidden(done, "zq9", "7wk")


def test_a_secret_that_a_page_repeats_is_not_stored_but_is_sent_back():
    def page(sent):
        link = f"<a href='/?k={quote_plus(KEY)}&p=2'>Next</a>" * ("p" not in sent.query)
        return f"<form method=post action=/f><input name=k value='{KEY}'></form>{link}"

    steps = """<paginate next-text="Next"><xpath name="seen">//@value</xpath>
      <form><item><xpath name="same">$seen = $key</xpath></item></form></paginate>"""
    done = crawl(SECRET + on_page(steps), {"/": page, "/f": ""}, arguments={"key": KEY})
    assert done.values == [True, True]
    assert (done.sent[1].form, done.sent[2].query) == ({"k": KEY}, {"k": KEY, "p": "2"})
    assert_hidden(done, "zq9", "7wk")


def test_data_that_happens_to_equal_a_secret_is_not_changed():
    steps = """<css name="title">h1</css><http url="/garden/tools">
      <item><text name="t">${title}</text><text name="u">${page.url}</text></item></http>"""
    done = crawl(SECRET + on_page(steps), {"*": "<h1>A garden</h1>"}, arguments={"key": "garden"})
    assert done.rows == [{"t": "A garden", "u": f"{SITE}/garden/tools"}]


def test_a_url_may_be_secret_as_a_whole():
    done = crawl(
        SECRET + '<http url="${key}"/>', {"*": ""}, arguments={"key": "http://u:zq9pw@site.test/hook/zq9wk7"}
    )
    assert (done.targets, done.sent[0].headers) == (["/hook/zq9wk7"], {"Authorization": "Basic dTp6cTlwdw=="})
    assert_hidden(done, "zq9")


def test_a_page_cannot_ask_for_a_secret():
    link = "/steal/~key~~0123456789abcdef~/${key}"
    done = crawl(SECRET + on_page("<follow/>"), {"*": f'<a href="{link}">x</a>'}, arguments={"key": KEY})
    assert "zq9" not in done.targets[1]


def test_params_come_from_arguments_then_the_environment_then_the_default(monkeypatch):
    steps = '<param name="a" env="NARY_TEST_A" default="d"/><param name="b" default="${a}!"/><log>${b}</log>'
    assert crawl(steps).logs == ["d!"]
    monkeypatch.setenv("NARY_TEST_A", "e")
    assert crawl(steps).logs == ["e!"]
    assert crawl(steps, arguments={"a": "given"}).logs == ["given!"]


def test_a_proxy_keeps_its_password():
    head = 'proxy="http://ann:${key}@proxy.test:3128"'
    done = crawl(SECRET + "<log>x</log>", head=head, arguments={"key": KEY})
    assert done.flow.proxy == f"http://ann:{quote(KEY, '')}@proxy.test:3128"
    assert done.interpreter.redact(done.flow.proxy) == "http://ann:***@proxy.test:3128"


TOKEN_FLOW = """<http-header name="Authorization">Bearer ${login.token}</http-header>
  <login success="access"><http url="SITE/token"><http-body>{"key": "${key}"}</http-body>
    <jmespath name="token">access</jmespath><log>got ${token}</log></http></login>
  <for-each range="1..5" as="n"><http url="SITE/data?n=${n}&amp;t=${login.token}">
    <item><jmespath name="n">n</jmespath></item></http></for-each>"""


def test_a_token_is_read_at_send_time():
    tokens, uses = [], itertools.count(1)

    def token(sent):
        assert "Authorization" not in sent.headers
        tokens.append(f"tkn{len(tokens)}abc")
        return {"access": tokens[-1]}

    def data(sent):
        assert (sent.headers["Authorization"], sent.query["t"]) == (f"Bearer {tokens[-1]}", tokens[-1])
        return Answer(status=401) if next(uses) == 3 else {"n": sent.query["n"]}

    done = crawl(SECRET + TOKEN_FLOW, {"/token": token, "/data": data}, arguments={"key": KEY})
    assert (done.values, len(tokens), done.logs) == (list("12345"), 2, ["got ***"] * 2)
    assert_hidden(done, "tkn", "zq9")


FORM_FLOW = """<login success="//a[@id='out']" expired="//form[@id='in']">
  <http url="SITE/login"><form><http-param name="password">${key}</http-param></form></http>
</login><http url="SITE/home"><item><css name="v">a</css></item></http>"""
FORM = '<form id="in" method="post" action="/check"><input type="hidden" name="t" value="1"></form>'
HOME = '<a id="out">Log out</a>'


def test_a_login_that_finds_the_session_still_good():
    done = crawl(SECRET + FORM_FLOW, {"/login": redirect("/home"), "/home": HOME}, arguments={"key": KEY})
    assert done.values == ["Log out"]


@pytest.mark.parametrize(
    ("flow", "pages", "message"),
    [
        (FORM_FLOW, {"/login": FORM, "/check": FORM}, "is not true on http://site.test/check"),
        (FORM_FLOW, {"/login": FORM, "/check": Answer(status=403)}, "HTTP 403"),
        (FORM_FLOW, {"/login": "<p>Closed"}, "the page has no form"),
        (FORM_FLOW, {"/login": FORM.replace("/check", "//other.test/")}, "allowed-domains"),
        (TOKEN_FLOW.replace('success="access"', ""), {"/token": {}}, r"value for \$\{login.token\}"),
    ],
)
def test_a_failed_login_says_why(flow, pages, message):
    with pytest.raises(LoginError, match=rf"flow.xml:\d: the login failed: .*{message}"):
        Crawl(SECRET + flow, pages, arguments={"key": KEY})


@pytest.mark.parametrize(("key", "greeting"), [(KEY, "Hello ***"), ("zq9wk7", "Hello zq9wk7")])
def test_a_secret_that_a_page_repeats_stays_out_of_rows(key, greeting):
    steps = '<item><css name="link" type="url">a::attr(href)</css><css name="text">a</css></item>'
    page = f"<a href='/d?k={quote_plus(key)}&n=1'>Hello {key}</a>"
    done = crawl(SECRET + on_page(steps), {"/": page}, arguments={"key": key})
    assert done.rows == [{"link": f"{SITE}/d?k=***&n=1", "text": greeting}]


@pytest.mark.parametrize("before", [0, 190, 197])
def test_a_secret_is_blanked_before_a_message_is_cut(before):
    key = "zq9'wk7é-0123456789"
    page = f'<p>"{"x" * before} {key} is no key'
    steps = on_page('<item><css name="n" type="date">p</css></item>')
    done = Crawl(SECRET + steps, {"/": page}, arguments={"key": key})
    assert done.problems
    assert_hidden(done, " z", "wk7")
    assert "zq" not in quoted(f"{'x' * 36} {key}")


def test_a_secret_stays_hidden_where_a_link_is_escaped():
    key = "zq9'{wk7}|^é"
    pages = {"/": f'<a href="/{key}?k={key}">x</a>', "*": Answer(status=500)}
    assert_hidden(Crawl(SECRET + on_page("<follow/>"), pages, arguments={"key": key}), "zq9")
    assert_hidden(
        Crawl(SECRET + '<http url="${key}"/>', arguments={"key": "http://u:zq9=;@site.test"}), "zq9"
    )


def test_the_password_of_a_url_is_not_shown():
    done = Crawl('<http url="http://ann:zq9pw@site.test/"/>')
    assert done.lost[0].url == "http://ann:***@site.test/"
    assert done.interpreter.redact(done.sent[0].headers["Authorization"]) == "Basic ***"


@pytest.mark.parametrize("inner", [quote, quote_plus, json.dumps])
@pytest.mark.parametrize("outer", [quote, quote_plus, lambda text: quote(quote_plus(text))])
def test_a_secret_stays_hidden_in_a_return_address(inner, outer):
    link = f"/gone?next={outer(f'/a?k={inner(KEY)}')}"
    done = Crawl(SECRET + on_page("<follow/>"), {"/": f'<a href="{link}">x</a>'}, arguments={"key": KEY})
    assert done.targets[1] == link
    assert_hidden(done, "zq9", "7wk")


def references(form):
    return lambda text: "".join(it if it.isalnum() else form.format(ord(it)) for it in text)


ESCAPINGS = [
    *map(references, ["&#{};", "&#x{:X};", "&#{:03};", "\\u{:04X}", "\\x{:02x}"]),
    lambda text: html.escape(text).replace("/", "&sol;"),
    lambda text: "".join(f"%{it:02x}" for it in text.encode()),
    lambda text: json.dumps(text)[1:-1],
]


def test_a_secret_is_blanked_under_any_two_escapings():
    secrets = Secrets(["key"], "")
    secrets.set("key", key := KEY + "+0123==")
    for inner, outer in itertools.product(ESCAPINGS, [str, *ESCAPINGS]):
        text = f"a &amp; %20 {outer(inner(key))} \\n z"
        assert secrets.redact(text) == secrets.mask_cell(text) == "a &amp; %20 *** \\n z"
    for user in "a", "an", "ann":
        token = b64encode(f"{user}:{key}".encode()).decode()
        assert len(secrets.redact(token)) < 15


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("s3://id:ab/c+d@bucket/a.csv", "s3://id:***@bucket/a.csv"),
        ("redis://:p@ss@host/0", "redis://:***@host/0"),
        ("http://host:8080/@ann", "http://host:8080/@ann"),
        ("http://[::1]:80/@ann", "http://[::1]:80/@ann"),
    ],
)
def test_a_password_is_blanked_in_any_address_and_a_port_is_not(text, shown):
    assert redact_all(text) == shown


def test_a_secret_stays_hidden_where_a_message_quotes_json():
    steps = on_page('<item><jmespath name="n" type="number">o</jmespath></item>')
    done = Crawl(SECRET + steps, {"/": {"o": {"k": KEY}}}, arguments={"key": KEY})
    assert done.problems
    assert_hidden(done, "zq9", "7wk")


SENDERS = {
    "param": '<http url="${link}"><http-param name="k">${key}</http-param></http>',
    "body": '<http url="${link}"><http-body>{"k": "${key}"}</http-body></http>',
    "url": '<http url="${link}?k=${key}"/>',
    "form": '<form><http-param name="k">${key}</http-param></form>',
}


@pytest.mark.parametrize("sender", SENDERS)
@pytest.mark.parametrize(
    ("start", "end", "allowed"),
    [
        ("https://a.test", "https://a.test", SENDERS),
        ("http://a.test", "https://www.a.test", SENDERS),
        ("https://a.test", "https://written.test", SENDERS),
        ("https://a.test", "https://sso.a.test", ["form"]),
        ("https://a.test", "https://b.test", ["form"]),
        ("https://a.test", "https://any.test", []),
        ("https://a.test", "https://a.test:8443", []),
        ("http://a.test", "http://b.test", []),
        ("https://a.test", "http://a.test", []),
        ("https://a.test", "http://written.test", []),
    ],
)
def test_a_page_cannot_say_where_a_secret_goes(sender, start, end, allowed):
    steps = f"""<param name="other" default="http://written.test"/>
      <http url="{start}/"><xpath name="link">//@action</xpath>{SENDERS[sender]}</http>"""
    pages = {"*": f'<form method="post" action="{end}/end"><input name="k"></form>'}
    done = Crawl(SECRET + steps, pages, head='allowed-domains="b.test *"', arguments={"key": KEY})
    assert len(done.sent) == 1 + (sender in allowed)
    assert ["a secret" in lost.cause for lost in done.lost] == [True] * (sender not in allowed)


def test_a_secret_goes_to_an_http_address_that_its_step_writes():
    steps = '<http url="https://a.test/"><http url="http://b.test/?k=${key}"/></http>'
    assert crawl(SECRET + steps, {"*": "<p>x"}, arguments={"key": KEY}).sent[1].query == {"k": KEY}


def test_a_login_form_may_be_on_the_https_host_that_the_start_redirects_to():
    pages = {"/login": redirect("https://sso.test/in"), "https://sso.test/in": FORM, "*": HOME}
    assert crawl(SECRET + FORM_FLOW, pages, arguments={"key": KEY}).sent[2].form["password"] == KEY


@pytest.mark.parametrize(("address", "is_sent"), [("SITE/end", True), ("http://site.test:81/end", False)])
def test_a_secret_that_a_query_joins_to_a_text_goes_only_where_the_secret_may(address, is_sent):
    steps = """<http url="SITE/"><xpath name="auth">concat('Key ', $key)</xpath>
        <xpath name="link">//a/@href</xpath>
        <http url="${link}"><http-param name="auth">${auth}</http-param></http>
      </http>"""
    pages = {"/": f'<a href="{address.replace("SITE", SITE)}">Next</a>', "*": "<p>End"}
    done = Crawl(SECRET + steps, pages, arguments={"key": KEY})
    assert [it.query["auth"] for it in done.sent[1:]] == [f"Key {KEY}"] * is_sent
    assert_hidden(done, "zq9")
