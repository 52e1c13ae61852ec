"""The requests that a flow's tasks become."""

from tests.crawling.running import crawl
from tests.crawling.site import Shop, Site, redirect, shop_flow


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
