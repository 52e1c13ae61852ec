"""The proxy, and the hosts that a redirect may lead to."""

import urllib.request
from base64 import b64encode

from tests.crawling.running import crawl, everything_in, in_order, read_rows
from tests.crawling.site import Response, Shop, Site, redirect, shop_flow


def test_every_request_goes_through_the_proxy_with_its_credentials(tmp_path):
    class Proxy(Site):
        def answer(self, hit):
            if hit.headers["Proxy-Authorization"] != f"Basic {b64encode(b'ann:hunter2@x').decode()}":
                return Response("", 407)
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
