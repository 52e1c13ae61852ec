"""What Scrapy's own middlewares and a page's scripts would take to another origin."""

from tests.crawling.running import crawl
from tests.crawling.site import Response, Site, redirect
from tests.support import needs

KEY = "zq9-wk7-abcdef"
START = f"""<flow><param name="site"/><param name="key" secret="true" default="{KEY}"/>
  <http-header name="X-Key">${{key}}</http-header><http-header name="Cookie">id=${{key}}</http-header>"""


def assert_no_secret(site):
    assert not [hit.target for hit in site.hits if KEY in f"{hit.target} {hit.headers} {hit.body}"]


def test_redirects_take_no_secret_to_another_port(tmp_path):
    steps = """<http url="${site}/moved?k=${key}"/><http url="${site}/refresh?k=${key}"/>
      <for-each values="near,far,dropped" as="to">
        <http url="${site}/${to}" method="post"><http-param name="k">${key}</http-param></http>
      </for-each><http url="${site}/far" method="post"><http-param name="k">open</http-param></http></flow>"""
    with Site({"/end": "<h1>End</h1>"}) as other, Site() as site:
        end = f"{other.url}/end"
        site.pages = {
            "/moved": redirect(end, **{"Set-Cookie": "theme=dark"}),
            "/refresh": f'<meta http-equiv="refresh" content="0; url={end}">',
            "/near": Response(status=308, headers={"Location": "/end"}),
            "/far": Response(status=307, headers={"Location": end}),
            "/dropped": redirect(end),
            "/end": "<h1>End</h1>",
        }
        done = crawl(tmp_path, site, "-sCONCURRENT_REQUESTS=1", flow=START + steps)
    assert done.returncode == 1 and "it would take a secret in the request's body" in done.stderr
    assert sorted(hit.body for hit in other.hits) == [b"", b"", b"", b"k=open"]
    assert any(hit.cookie("theme") for hit in other.hits)
    assert_no_secret(other)
    [near] = [hit for hit in site.hits if hit.path == "/end"]
    assert (near.values["k"], near.headers["X-Key"], near.cookie("id")) == (KEY, KEY, KEY)


@needs("chromium")
def test_scripts_take_no_secret_to_another_port(tmp_path):
    steps = '<http url="${site}/?k=${key}" render="true"><item><css name="h">h1</css></item></http></flow>'
    with Site({"/data": "1"}) as other, Site() as site:
        script = f"for (const url of ['/data', '/moved', '{other.url}/data']) fetch(url)"
        site.pages = {
            "/": f'<meta name="referrer" content="unsafe-url"><h1>Shop</h1><script>{script}</script>',
            "/moved": redirect(f"{other.url}/data"),
            "/data": "1",
        }
        done = crawl(tmp_path, site, flow=START + steps)
    assert (done.returncode, len(other.hits)) == (0, 2)
    assert_no_secret(other)
    [data] = [hit for hit in site.hits if hit.path == "/data"]
    assert (data.headers["X-Key"], data.cookie("id"), data.headers["Referer"]) == (KEY, KEY, f"{site.url}/")
