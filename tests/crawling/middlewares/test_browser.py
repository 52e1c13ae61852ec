"""Pages that need a browser."""

import json

from tests.crawling.running import crawl, in_order, read_rows
from tests.crawling.site import LOGIN, Response, Shop, Site, redirect
from tests.support import needs

pytestmark = needs("chromium")

FILLED_IN = (
    """<h1></h1><script src="/app.js"></script><script src="%s/tracker.js"></script><img src="/a.png">"""
)
APP = """
document.cookie = "theme=dark; path=/";
fetch("/home").then(reply => reply.text()).then(text => {
  const state = text.includes("Log out") ? "in" : "out";
  const title = `<b>${location.pathname} ${state} é</b>`;
  setTimeout(() => { document.querySelector("h1").innerHTML = title }, 100);
});"""
ENDLESS = """<body><script>
let count = 0;
function more() {
  if (count < 3) fetch("/home").then(() => document.body.insertAdjacentHTML(
    "beforeend", `<a style="display:block;height:3000px" href="/page/${count++}">more</a>`));
}
addEventListener("scroll", more); more();
</script>"""


def test_rendered_pages_share_the_login_and_the_host_checks(tmp_path):
    flow = f"""<flow name="app"><param name="site"/>{LOGIN}
      <http url="${{site}}/endless" render="true" scroll="10">
        <for-each xpath="//a" as="link"><http url="${{link}}">
          <item><xpath name="title">//h1</xpath></item>
          <file url="/plain" path="plain.html"/>
        </http></for-each>
      </http>
      <http url="${{site}}/page/0" render="true" wait-for="//h1/b">
        <item><xpath name="title">//b</xpath></item>
      </http>
    </flow>"""
    with Site(host="127.0.0.2") as stranger, Shop(password="hunter2") as shop:
        page = FILLED_IN % stranger.url
        shop.pages = {
            "/endless": ENDLESS,
            "/page/0": page,
            "/page/1": "<script>location = '/moved'</script>",
            "/moved": redirect("/arrived"),
            "/arrived": page,
            "/page/2": f"<script>location = '{stranger.url}/away'</script>",
            "/app.js": Response(
                APP + " " * 6_000_000, 200, {"Content-Type": "text/javascript; charset=utf-8"}
            ),
            "/plain": "<p>as it is",
        }
        done = crawl(tmp_path, shop, "-apassword=hunter2", "-o", "rows.jsonl", flow=flow)
    titles = ["/arrived in é", "/page/0 in é", "/page/0 in é", None]
    assert in_order(read_rows(tmp_path / "rows.jsonl")) == [{"title": title} for title in titles]
    assert done.returncode == 1
    assert f"/page/2: its script went on to {stranger.url}/away" in done.stderr
    assert "Note: 127.0.0.2: " in done.stderr
    assert not stranger.hits and not shop.asked("/a.png")
    assert shop.asked("/plain")[0].cookie("theme") == "dark"
    assert (tmp_path / "plain.html").read_text() == "<p>as it is"


def test_a_page_that_did_not_get_its_data_is_reported(tmp_path):
    flow = """<flow name="app"><param name="site"/>
      <http url="${site}/never" render="true" wait-for="//h1"><log>Seen</log></http>
      <http url="${site}/loop" render="true"><log>Seen</log></http>
      <http url="${site}/broken" render="true"><log>Seen</log></http></flow>"""
    pages = {"/never": "<p>Wait", "/broken": "<script>fetch('/data')</script>", "/data": Response("", 500)}
    with Site({**pages, "/loop": "<script>for (;;);</script>"}) as site:
        done = crawl(tmp_path, site, "-sNARY_RENDER_SECONDS=4", "-sRETRY_TIMES=1", flow=flow)
    assert done.returncode == 1
    assert "/never: wait-for found no //h1 in 4 s" in done.stderr
    assert f"/broken may be incomplete without {site.url}/data: HTTP 500" in done.stderr
    assert "/loop: the page was not drawn in 4 s" in done.stderr
    assert len(site.asked("/data")) == 2


def test_wait_for_is_the_flows_xpath_and_a_script_that_is_answered_401_causes_a_new_login(tmp_path):
    tests = "//h1[has-class('a')]", "//h1/text()", "count(//h1) = 1", "not(//p[@id='wait'])"
    step = '<http url="${site}/%s" render="true" %s><item><css name="title">h1</css></item></http>'
    steps = step % ("app", "") + "".join(step % ("late", f'wait-for="{it}"') for it in tests)
    draw = "document.body.innerHTML = `<h1 class='a b'>Yours</h1>`"
    script = "fetch('/data').then(it => it.text()).then(it => document.querySelector('h1').textContent = it)"
    pages = {
        "/late": f'<p id="wait"></p><script>setTimeout(() => {draw}, 300)</script>',
        "/app": f"<h1></h1><script>{script}</script>",
        "/data": lambda hit: "Yours" if hit.cookie("session") == "session-2" else Response("", 401),
    }
    with Shop(password="hunter2", pages=pages) as shop:
        flow = f'<flow name="app"><param name="site"/>{LOGIN}{steps}</flow>'
        done = crawl(tmp_path, shop, "-apassword=hunter2", "-o", "rows.csv", flow=flow)
    assert (done.returncode, read_rows(tmp_path / "rows.csv")) == (0, [{"title": "Yours"}] * 5), done.stderr


def test_a_browser_that_cannot_start_stops_the_crawl(tmp_path):
    flow = '<flow><param name="site"/><http url="${site}/" render="true"><log>Hi</log></http></flow>'
    with Site({"/": "<p>"}) as site:
        option = f"-sPLAYWRIGHT_LAUNCH_OPTIONS={json.dumps({'executable_path': str(tmp_path / 'absent')})}"
        done = crawl(tmp_path, site, option, flow=flow)
    assert done.returncode == 1
    assert "error: no browser can be started" in done.stderr
