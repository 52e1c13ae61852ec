"""``--report``, however a run ends."""

import json
import signal
import threading

from tests.crawling.running import FAST, command, crawl, started, wait_until
from tests.crawling.site import LOGIN, PASSWORD, Response, Shop, shop_flow
from tests.support import scrapy


def report_in(folder, *keys):
    report = json.loads((folder / "report.json").read_text("utf-8"))
    return [report[it] for it in keys]


def test_under_scrapy_crawl_it_has_the_summary_or_the_fault(project):
    folder = project("ADDONS = {'scrapy_nary.Addon': 0}\nNARY_FLOWS = 'flows'\nNARY_REPORT = 'report.json'")
    with Shop(pages={"/item/5": Response("", 404)}) as shop:
        done = scrapy("crawl", "shop", "-a", f"site={shop.url}", *FAST, "-o", "rows.csv", cwd=folder)
    keys = "status", "rows", "pages", "lost", "nulls", "drift", "doubts", "changes"
    assert report_in(folder, *keys) == [done.returncode, 12, 14, 1, {"weight": 3}, [], 0, None]
    assert (done.returncode, scrapy("crawl", "broken", cwd=folder).returncode) == (1, 2)
    status, rows, (problem,) = report_in(folder, "status", "rows", "problems")
    assert (status, rows) == (2, 0) and "broken.xml:2" in problem


def test_a_failed_login_is_reported_without_its_password(tmp_path):
    flow = shop_flow(LOGIN.replace('/login"', '/missing?p=${password}"'))
    with Shop() as shop:
        crawl(tmp_path, shop, "--report", "report.json", "-a", f"password={PASSWORD}", flow=flow)
    status, problems = report_in(tmp_path, "status", "problems")
    assert status == 1 and "/missing?p=***" in problems[0] and "xyzzy" not in str(problems)


def test_a_run_has_no_status_until_a_signal_ends_it(tmp_path):
    (tmp_path / "flow.xml").write_text(shop_flow())
    (tmp_path / "report.json").write_text('{"status": 0}')
    has_ended = threading.Event()
    with (
        Shop(pages={"/item/11": lambda _: has_ended.wait(60) and ""}) as shop,
        started(tmp_path, command(shop, "--report", "report.json")) as process,
    ):
        wait_until(lambda: shop.asked("/item/11"))
        assert report_in(tmp_path, "status") == [None]
        process.send_signal(signal.SIGTERM)
        process.communicate()
        has_ended.set()
    status, problems = report_in(tmp_path, "status", "problems")
    assert status == process.returncode == 1 and "Stopped before the end (shutdown)." in problems


def test_extract_reports_its_pages_and_never_over_an_input(tmp_path, wrapper):
    wrapper.save(tmp_path / "w.json")
    with Shop(2, 6) as shop:
        (tmp_path / "a.html").write_text(shop.list_page(1))
    (tmp_path / "b.xml").write_text("<broken>")
    asked = "nary", "extract", "w.json", "a.html", "b.xml", "--report"
    assert scrapy(*asked, "w.json", cwd=tmp_path).returncode == 2
    assert scrapy(*asked, "report.json", cwd=tmp_path).returncode == 1
    assert report_in(tmp_path, "status", "rows", "pages", "lost") == [1, 6, 1, 1]
