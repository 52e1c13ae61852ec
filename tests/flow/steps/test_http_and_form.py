"""`<http>` and `<form>`."""

from email import message_from_bytes

import pytest

from tests.flow.driver import SITE, Answer, Crawl, crawl, on_page, redirect

ANYTHING = {"*": ""}


@pytest.mark.parametrize(
    ("url", "value", "target"),
    [
        ("SITE/a/${v}?q=${v}", "x/y &é?#", "/a/x%2Fy%20%26%C3%A9%3F%23?q=x%2Fy%20%26%C3%A9%3F%23"),
        ("SITE/${v|raw}", "x/y?z=1", "/x/y?z=1"),
        ("SITE/a/${v}/b", "..", "/a/%252E%252E/b"),
        ("${v}/a", f"{SITE}/", "/a"),
        ("${v}", "../up?x=1", "/up?x=1"),
        ("${v}", "//site.test/b", "/b"),
        ("sibling?q=${v}", "1", "/dir/sibling?q=1"),
    ],
)
def test_substitution_in_urls(url, value, target):
    steps = f'<param name="v"/><http url="SITE/dir/page"><http url="{url}"/></http>'
    assert crawl(steps, ANYTHING, arguments={"v": value}).targets[1] == target


def test_links_follow_the_base_and_the_encoding_of_their_page():
    page = Answer('<base href="/b/"><a href="中?q=中">x</a>'.encode("gbk"), "text/html; charset=gbk")
    done = crawl(on_page('<for-each css="a" as="a"><http url="${a}"/></for-each>'), {"/": page, **ANYTHING})
    assert done.targets[1] == "/b/%E4%B8%AD?q=%D6%D0"


@pytest.mark.parametrize(
    ("attributes", "target", "body"),
    [
        ("", "/?k=1&q=a+%26+%E4%B8%AD&q=2", b""),
        ('method="post"', "/?k=1&q=old", b"q=a+%26+%E4%B8%AD&q=2"),
        ('method="POST" encoding="gbk"', "/?k=1&q=old", b"q=a+%26+%D6%D0&q=2"),
    ],
)
def test_params_go_in_the_query_or_the_body(attributes, target, body):
    steps = f"""<http url="SITE/?k=1&amp;q=old" {attributes}>
      <http-param name="q">a &amp; 中</http-param><http-param name="q">2</http-param></http>"""
    [sent] = crawl(steps, ANYTHING).sent
    assert (sent.target, sent.body) == (target, body)


def test_values_stay_values_in_bodies_and_headers():
    value = '1, "admin": true \\ <é>\r\nX-Evil: 1'
    steps = """<param name="v"/><param name="n" default="7"/>
      <http url="SITE/"><http-header name="X-V">${v}</http-header>
        <http-body type="json">{"a": "\\"${v}", "b": ${v}, "n": ${n}, "s": "${n}"}</http-body></http>
      <http url="SITE/"><http-body type="xml">&lt;q>${v}&lt;/q></http-body></http>"""
    as_json, as_xml = crawl(steps, ANYTHING, arguments={"v": value}).sent
    assert as_json.json == {"a": f'"{value}', "b": value, "n": 7, "s": "7"}
    assert as_json.headers == {"Content-Type": "application/json", "X-V": value.replace("\r\n", " ")}
    assert as_xml.body.count(b"<") == 2


def submitted(form, steps="<form/>", url="/page?old=1", **answer):
    page = form if isinstance(form, bytes) else form.encode()
    return crawl(f'<http url="SITE{url}">{steps}</http>', {url: Answer(page, **answer), **ANYTHING}).sent[1]


@pytest.mark.parametrize(
    ("controls", "expected"),
    [
        ('<input type="HIDDEN" name="t" value="a b"><input name="e"><input value="unnamed">', "t=a+b&e="),
        ('<input name="a" value="1"><input name="a" value="2">', "a=1&a=2"),
        ('<input type="checkbox" name="a" checked><input type="checkbox" name="b" value="1">', "a=on"),
        (
            '<input type="radio" name="r" value="1" checked><input type="radio" name="r" value="2" checked>',
            "r=2",
        ),
        ('<select name="s"><option disabled>a<option> b  c <option>d</select>', "s=b+c"),
        ('<select name="s"><option>a<optgroup><option value="" selected>b</select>', "s="),
        ('<select name="s" multiple><option selected>a<option>b<option selected>c</select>', "s=a&s=c"),
        ('<select name="s" multiple><option>a</select><select name="t"></select>', ""),
        ('<textarea name="t">\none\ntwo</textarea>', "t=one%0D%0Atwo"),
        ('<input name="a" disabled><fieldset disabled><input name="b"></fieldset>', ""),
        (
            '<input type="reset" name="r"><input type="button" name="b"><button type=button name=c>',
            "",
        ),
        ('<button name="go" value="1"></button><input type="submit" name="other">', "go=1"),
        ('<input type="image" name="go">', "go.x=0&go.y=0"),
        ('<input name="a" form="elsewhere"></form><input name="b" form="f"><input name="c"><form>', "b="),
        ('<input name="a"></div><input name="b"></form><input name="c"><form>', "a=&b="),
        ("<input name=a><p><form action=/in><input name=b></form></p><input name=c>", "a=&b="),
        ("<input name=a><form><input name=b></form><form><input name=c>", "a=&b="),
        ("<div><input name=a></form><input name=b></div><input name=c>", "a=&b="),
        ("<table><tr><td><input name=a></form></table><input name=b>", "a=&b="),
        ("<template><form><button name=t></button></form></template><input name=a>", "a="),
        ('<noscript><input name=a></noscript><input name=b form=""><svg><input name=c></svg>', ""),
        ("<input type=range name=a max=5><input type=range name=b min=0 max=10 step=4 value=10>", "a=3&b=8"),
        ("<input type=color name=a><input type=number name=b value=1,5>", "a=%23000000&b="),
        ("<input type=date name=a value=2020-02-30><input type=month name=b value=2020-02>", "a=&b=2020-02"),
        ('<input type=email name=a value=" ~ " dirname=d>', "a=%7E&d=ltr"),
        ("<select name=s size=01><option>&nbsp;a<script>1</script></select>", "s=%C2%A0a"),
        ("<input type=radio name=r value=1 checked><input type=checkbox name=r checked>", "r=1&r=on"),
    ],
)
def test_a_form_sends_what_a_browser_sends(controls, expected):
    sent = submitted(f'<div><form id="f" method="post">{controls}</form></div>', '<form xpath="//form"/>')
    assert sent.body.decode() == expected


@pytest.mark.parametrize(
    ("form", "step", "method", "target"),
    [
        ('<form method="post" action="">', "<form/>", "POST", "/page?old=1"),
        ('<base href="/b/"><form method="post">', "<form/>", "POST", "/page?old=1"),
        ("<form>", "<form/>", "GET", "/page?q=x"),
        ('<form action="s?gone=1#top">', "<form/>", "GET", "/s?q=x"),
        ('<form action="s?kept=1">', '<form method="post"/>', "POST", "/s?kept=1"),
        ('<form><button formaction="/b" formmethod="post">', "<form/>", "POST", "/b"),
        (
            '<form><button name="a"></button><button name="b">',
            '<form submit="button[2]"/>',
            "GET",
            "/page?b=&q=x",
        ),
        (
            '<form action="/1"></form><form action="/2">',
            '<form><http-param name="q"/></form>',
            "GET",
            "/2?q=",
        ),
    ],
)
def test_where_a_form_goes(form, step, method, target):
    sent = submitted(f'{form}<input name="q" value="x"></form>', step)
    assert (sent.method, sent.target, sent.headers["Referer"]) == (method, target, f"{SITE}/page?old=1")


def test_a_form_inside_another_is_the_outer_one():
    page = '<form action="/out"><input name="a"><div><form id="in" action="/in"><input name="q"></form></div>'
    assert submitted(page, """<form xpath="//form[@id='in']"/>""").target == "/out?a=&q="


def test_params_replace_add_and_leave_out_fields():
    form = """<form method="post"><input name="a" value="1"><input type="checkbox" name="c" checked>
      <select name="s"><option value="1">One<option value="2">Two</select><input name="z"></form>"""
    steps = """<form><http-param name="new">n</http-param><http-param name="a">x</http-param>
      <http-param name="a">y</http-param><http-param name="c" omit="true"/>
      <http-param name="s">Two</http-param></form>"""
    assert submitted(form, steps).body == b"a=x&a=y&s=2&z=&new=n"


@pytest.mark.parametrize(
    ("head", "attributes", "expected"),
    [
        ('<meta charset="gbk">', "", "h=%CE%C4&q=%D6%D0"),
        ('<meta charset="gbk">', 'accept-charset="utf-8"', "h=%E6%96%87&q=%E4%B8%AD"),
        ('<meta charset="gbk">', 'accept-charset="hex, UTF-16"', "h=%E6%96%87&q=%E4%B8%AD"),
    ],
)
def test_a_form_is_sent_in_the_encoding_of_its_page(head, attributes, expected):
    page = f'{head}<form {attributes}><input name="h" value="文"></form>'.encode("gbk")
    steps = '<form METHOD><http-param name="q">中</http-param></form>'
    assert submitted(page, steps.replace("METHOD", ""), type="text/html").target == f"/page?{expected}"
    assert (
        submitted(page, steps.replace("METHOD", 'method="post"'), type="text/html").body.decode() == expected
    )


def test_multipart():
    form = """<form method="post" enctype="multipart/form-data">
      <input name="a" value="é"><input name="a" value="2"><input type="file" name="f"></form>"""
    sent = submitted(form)
    message = message_from_bytes(f"Content-Type: {sent.headers['Content-Type']}\r\n\r\n".encode() + sent.body)
    parts = [
        (
            part.get_param("name", header="content-disposition"),
            part.get_filename(),
            part.get_payload(decode=True),
        )
        for part in message.get_payload()
    ]
    assert parts == [("a", None, "é".encode()), ("a", None, b"2"), ("f", "", b"")]


def test_a_missing_form_is_a_loss_and_a_misspelt_field_a_warning():
    assert "no form at '//form'" in Crawl(on_page('<form xpath="//form"/>'), ANYTHING).lost[0].cause
    done = crawl(on_page('<form><http-param name="qeury"/></form>'), {"*": '<form><input name="query">'})
    assert "did you mean 'query'" in done.logs[0]


def visits(link, url="${link}", head="", before="", pages=None):
    steps = before + on_page(f'<xpath name="link">//a/@href</xpath><http url="{url}"/>')
    done = Crawl(steps, {"/": f'<a href="{link}">x</a>', **(pages or {}), **ANYTHING}, head=head)
    assert all("allowed-domains" in lost.cause for lost in done.lost)
    return not done.lost


@pytest.mark.parametrize(
    ("link", "options", "allowed"),
    [
        ("https://WWW.Site.test:8443/", {}, True),
        ("http://other.test/", {}, False),
        ("http://notsite.test/", {}, False),
        ("http://site.test.other.test/", {}, False),
        ("http://site.test@other.test/", {}, False),
        ("http://other.test\\@site.test/", {}, False),
        ("//other.test/", {}, False),
        ("file:///nowhere", {"head": 'allowed-domains="*"'}, False),
        ("http://other.test/", {"head": 'allowed-domains="*"'}, True),
        ("http://a.other.test/", {"head": 'allowed-domains="x.test, other.test"'}, True),
        ("http://other.test/", {"before": '<param name="p" default="http://other.test/x"/>'}, True),
        ("http://other.test/", {"before": '<http url="http://other.test/x"/>'}, True),
        ("/x", {"url": "http://other.test${link|raw}"}, True),
        ("test", {"url": "http://other.${link}/"}, False),
        ("other.test", {"url": "http://${link}/"}, False),
        ("@other.test/", {"url": "SITE${link|raw}"}, False),
        (".other.test/", {"url": "SITE${link|raw}"}, False),
        ("/hop", {"pages": {"/hop": redirect("http://other.test/")}}, False),
    ],
)
def test_only_named_hosts_are_visited(link, options, allowed):
    assert visits(link, **options) is allowed


def test_a_start_url_names_the_host_that_it_redirects_to():
    pages = {"/": redirect("http://moved.test/"), "http://moved.test/": '<a href="/x">x</a>', **ANYTHING}
    assert crawl(on_page("<follow/>"), pages).targets[-1] == "http://moved.test/x"


def test_the_authors_own_values_name_hosts():
    steps = on_page('<for-each values="a.test,b.test:81" as="h"><http url="http://${h}/"/></for-each>')
    assert crawl(steps, ANYTHING).targets[1:] == ["http://a.test/", "http://b.test:81/"]


def test_a_form_action_is_checked():
    done = Crawl(on_page("<form/>"), {"/": '<form action="http://other.test/">'})
    assert done.targets == ["/"] and "allowed-domains" in done.lost[0].cause


def test_headers_stay_with_their_hosts():
    steps = '<http-header name="X-All">1</http-header><http url="SITE/"><follow>'
    steps += '<http-header name="X-Own">2</http-header></follow></http>'
    pages = {"/": '<a href="/hop">x</a><a href="//far.test/">y</a>', "/hop": redirect("//other.test/")}
    done = crawl(steps, pages | ANYTHING, head='allowed-domains="*"')
    assert {sent.target: sorted(set(sent.headers) - {"Referer"}) for sent in done.sent} == {
        "/": ["X-All"],
        "/hop": ["X-All", "X-Own"],
        "http://other.test/": [],
        "http://far.test/": ["X-Own"],
    }


def test_rendering_is_inherited():
    steps = """<http url="SITE/" render="true" wait-for="//a" scroll="3"><file url="/c"/>
      <http url="/a"/><http url="/b" render="false"/></http>"""
    requests = [event.request for event in crawl(steps, ANYTHING).events if hasattr(event, "request")]
    assert [(r.render, r.wait_for, r.scroll) for r in requests] == [
        (True, "//a", 3),
        (False, None, 0),
        (True, None, 0),
        (False, None, 0),
    ]
