"""The summary, the exit status, lost pages and their retry."""

import gzip
import json

from tests.crawling.running import crawl, free_port, in_order, read_rows
from tests.crawling.site import ONE_PAGE, RESET, Response, Shop, Site, redirect, shop_flow
from tests.support import scrapy


def test_a_whole_crawl_is_polite_and_ends_with_a_summary(tmp_path):
    (tmp_path / "shop.xml").write_text(shop_flow())
    with Shop() as shop:
        done = scrapy("nary", "crawl", "shop.xml", "-a", f"site={shop.url}", "-o", "rows.csv", cwd=tmp_path)
    assert done.returncode == 0
    assert done.stderr == (
        "Crawled 15 pages, 12 rows in rows.csv.\nNulls: weight 2\n"
        "Paging: 3 pages, ended by a page with no next link.\n"
    )
    assert in_order(read_rows(tmp_path / "rows.csv")) == in_order(shop.rows())
    assert shop.hits[0].path == "/robots.txt"
    assert shop.hits[-1].time - shop.hits[0].time > 0.3
    assert all(hit.headers["User-Agent"].startswith("scrapy-nary/") for hit in shop.hits)


def test_a_start_url_that_robots_txt_forbids_is_a_loss_and_replaces_no_file(tmp_path):
    (tmp_path / "rows.csv").write_text("title\nkept\n")
    with Site({"/robots.txt": "User-agent: *\nDisallow: /start", "/start": "<h1>Hello</h1>"}) as site:
        done = crawl(tmp_path, site, "-sROBOTSTXT_OBEY=1", "-O", "rows.csv", flow=ONE_PAGE)
    assert done.returncode == 1
    assert f"Lost 1 page:\n  {site.url}/start: robots.txt forbids it" in done.stderr
    assert not site.asked("/start")
    assert "rows.csv is as it was." in done.stderr
    assert (tmp_path / "rows.csv").read_text() == "title\nkept\n"


def test_a_site_that_is_down_is_a_loss(tmp_path):
    (tmp_path / "flow.xml").write_text(ONE_PAGE)
    site = f"site=http://127.0.0.1:{free_port()}"
    done = scrapy("nary", "crawl", "flow.xml", "-a", site, "-sRETRY_TIMES=0", cwd=tmp_path)
    assert done.returncode == 1
    assert "/start: the connection was refused" in done.stderr


def test_lost_pages_are_listed_with_their_causes_and_can_be_retried(tmp_path):
    with Site(host="127.0.0.2") as stranger, Shop() as shop:
        shop.pages = {
            "/item/0": Response("", 500),
            "/item/1": RESET,
            "/item/2": Response("", 404),
            "/item/4": redirect(f"{stranger.url}/away"),
            "/item/5": Response("", 200, {"Content-Length": 100 << 20}),
            "/item/6": "<div>" * 3000,
            "/item/7": Response("", 503, {"Retry-After": "86400"}),
            "/item/10": Response(gzip.compress(bytes(65 << 20), 1), 200, {"Content-Encoding": "gzip"}),
            "/item/9": redirect("/item/9"),
        }
        options = "-sRETRY_TIMES=1", "-sROBOTSTXT_OBEY=1", "--lost", "lost.jsonl"
        done = crawl(tmp_path, shop, *options, "-o", "rows.csv", flow=shop_flow())
        lost = {
            line["url"].removeprefix(shop.url): line["cause"] for line in read_rows(tmp_path / "lost.jsonl")
        }
        assert done.returncode == 1
        assert "Crawled 6 pages, 12 rows in rows.csv.\nNulls: weight 11\n" in done.stderr
        assert "\nLost 9 pages:" in done.stderr
        assert "and 4 more. All are in lost.jsonl" in done.stderr
        assert lost.keys() == shop.pages.keys()
        causes = (
            "500",
            "closed",
            "404",
            "allowed-domains",
            "64 MiB",
            "2000",
            "600 s",
            "64 MiB",
            "redirections",
        )
        for path, cause in zip(shop.pages, causes, strict=True):
            assert cause in lost[path]
        assert not stranger.hits

        failed, shop.pages, shop.hits = set(shop.pages), {"/item/2": Response("", 404)}, []
        done = crawl(tmp_path, shop, "--retry", "lost.jsonl", "--lost", "lost.jsonl", "-o", "more.csv")
        assert done.returncode == 1
        assert sorted(hit.path for hit in shop.hits) == sorted(failed)
        assert shop.row(7) in read_rows(tmp_path / "more.csv")
        assert [line["url"] for line in read_rows(tmp_path / "lost.jsonl")] == [f"{shop.url}/item/2"]

        done = crawl(tmp_path, shop, "--retry", "lost.jsonl", flow=shop_flow().replace("weight", "mass"))
        assert done.returncode == 2
        assert "lost.jsonl:1: the flow" in done.stderr


def test_a_retry_does_not_follow_links_to_pages_that_were_visited(tmp_path):
    flow = """<flow name="links"><param name="site"/><http url="${site}/a">
      <follow links="//a" repeat="true"><item><xpath name="title">//h1</xpath></item></follow>
    </http></flow>"""
    with Site() as site:
        links = "<a href='/a'>a</a><a href='/b'>b</a><a href='/c'>c</a>"
        site.pages = {"/a": links, "/b": f"<h1>B</h1>{links}"}
        assert crawl(tmp_path, site, "--lost", "lost.jsonl", flow=flow).returncode == 1
        site.pages |= {"/c": f"<h1>C</h1>{links}<a href='/d'>d</a>", "/d": "<h1>D</h1>"}
        done = crawl(tmp_path, site, "--retry", "lost.jsonl")
    assert done.returncode == 0
    assert list(map(json.loads, done.stdout.splitlines())) == [{"title": "C"}, {"title": "D"}]


def test_expected_losses_are_reported_with_status_0(tmp_path):
    flow = shop_flow(attributes='tolerate="10%"').replace(
        'url="${link}"', 'url="${link}" ignore-status="404"'
    )
    with Shop(
        pages={"/item/0": Response("", 404), "/item/1": Response("", 404), "/item/2": Response("", 403)}
    ) as shop:
        done = crawl(tmp_path, shop, flow=flow)
        assert done.returncode == 0
        assert f"Lost 3 pages, which the flow allows:\n  {shop.url}/item/2: HTTP 403" in done.stderr
        shop.pages["/item/3"] = Response("", 403)
        assert crawl(tmp_path, shop).returncode == 1


def test_a_trial_stops_at_exactly_its_limit(tmp_path):
    on_the_list = '<item><text name="name">${title}</text></item>'
    with Shop(1000, 10) as shop:
        done = crawl(tmp_path, shop, "--limit", 25, "-O", "rows.json", flow=shop_flow(each=on_the_list))
        assert done.returncode == 0
        assert json.loads((tmp_path / "rows.json").read_text()) == [{"name": f"Lamp {n}"} for n in range(25)]
        done = crawl(tmp_path, shop, "--limit", 7, flow=shop_flow())
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 7)
    assert done.stderr.endswith("Stopped at the limit.\n")
    assert len(shop.hits) < 60
