"""Retry-After, and how many requests a host gets at once."""

import signal
import time
from email.utils import formatdate

from tests.crawling.running import command, crawl, in_order, read_rows, started, wait_until
from tests.crawling.site import ONE_PAGE, Response, Shop, Site, shop_flow
from tests.support import scrapy


def test_no_request_goes_to_a_host_before_its_retry_after(tmp_path):
    def once(status, wait):
        def answer(hit):
            del shop.pages[hit.path]
            return Response("", status, {"Retry-After": wait()})

        return answer

    setting = '<setting name="CONCURRENT_REQUESTS_PER_DOMAIN">1</setting>'
    (tmp_path / "flow.xml").write_text(shop_flow(setting))
    with Shop() as shop:
        shop.pages = {
            "/item/1": once(429, lambda: "1"),
            "/item/9": once(503, lambda: formatdate(time.time() + 2, usegmt=True)),
        }
        options = "-a", f"site={shop.url}", "-sAUTOTHROTTLE_ENABLED=0", "-o", "rows.jsonl"
        done = scrapy("nary", "crawl", "flow.xml", *options, cwd=tmp_path)
    assert done.returncode == 0
    assert in_order(read_rows(tmp_path / "rows.jsonl")) == in_order(shop.rows())
    for path in ("/item/1", "/item/9"):
        refused, _ = shop.asked(path)
        assert shop.hits[shop.hits.index(refused) + 1].time - refused.time >= 1


def test_a_host_that_keeps_asking_for_a_long_wait_is_left_alone(tmp_path):
    with Shop(
        1, 40, pages={f"/item/{n}": Response("", 429, {"Retry-After": "3600"}) for n in range(40)}
    ) as shop:
        done = crawl(tmp_path, shop, "-sCONCURRENT_REQUESTS_PER_DOMAIN=1", flow=shop_flow())
    assert (done.returncode, len(shop.hits)) == (1, 1 + 3)
    assert "Lost 40 pages" in done.stderr and "/item/3: not tried" in done.stderr


def test_a_host_gets_no_more_requests_at_once_than_it_is_allowed(tmp_path):
    with Shop(1, 12) as shop:
        shop.delay = 0.1
        crawl(tmp_path, shop, "-sCONCURRENT_REQUESTS_PER_DOMAIN=2", flow=shop_flow())
    times = [hit.time for hit in shop.hits]
    assert len(times) == 13
    assert all(third - first >= 0.1 for first, third in zip(times, times[2:], strict=False))


def test_ctrl_c_does_not_wait_for_a_retry_after(tmp_path):
    (tmp_path / "flow.xml").write_text(ONE_PAGE)
    with (
        Site({"/start": Response("", 429, {"Retry-After": "500"})}) as site,
        started(tmp_path, command(site)) as process,
    ):
        wait_until(lambda: site.hits)
        process.send_signal(signal.SIGINT)
        assert (
            process.communicate(timeout=60)[1]
            == "Crawled 0 pages, 0 rows.\nStopped before the end (shutdown).\n"
        )
    assert (process.returncode, len(site.hits)) == (1, 1)
