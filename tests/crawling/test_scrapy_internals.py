"""One test for each use in `_scrapy_internals`. A failure here means that Scrapy has changed."""

import json
import re
from pathlib import Path

import pytest
from scrapy.commands.crawl import Command as CrawlCommand
from scrapy.settings import Settings
from scrapy.settings.default_settings import FEED_STORAGES_BASE
from scrapy.utils.conf import feed_process_params_from_cli

from scrapy_nary.crawling._scrapy_internals import add_crawl_formats
from tests.crawling.running import crawl, make_project
from tests.crawling.site import Response, Shop, Site, shop_flow
from tests.support import ROOT, scrapy


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    probe = Path(__file__).with_name("internals_probe.py")
    with Site({"/cookie": Response("", headers={"Set-Cookie": "id=7"})}) as site:
        done = scrapy("runspider", probe, f"-asite={site.url}", cwd=tmp_path_factory.mktemp("probe"))
    asked = [hit.path for hit in site.hits]
    return {**json.loads(done.stdout), "status": done.returncode, "site": site.url, "asked": asked}


def test_add_crawl_formats(monkeypatch):
    monkeypatch.setattr(CrawlCommand, "default_settings", {})
    add_crawl_formats({"tsv": "scrapy_nary.tables.exporters.TsvExporter"}, FEED_STORAGES_BASE["file"])
    feeds = feed_process_params_from_cli(Settings(CrawlCommand().default_settings), ["a.tsv", "a.json"])
    assert feeds == {"a.tsv": {"format": "tsv"}, "a.json": {"format": "json"}}


def test_set_exit_status(seen):
    assert seen["status"] == 7


def test_crawlers_stopped_by(seen):
    assert seen["is_stopped_by_sigterm"]


def test_emit(seen):
    assert seen["rows"] == [[number, f"{seen['site']}/cookie"] for number in (1, 2, 3)]


def test_call_errback(seen):
    assert seen["errback"] == "unsent"


def test_expect_no_output(seen):
    assert seen["concurrent_items"] == [Settings().getint("CONCURRENT_ITEMS"), 1]


def test_is_idle_until_a_response_is_scraped(seen):
    assert seen["idle"] == [True, False]


def test_is_closing_before_the_spider_has_closed(seen):
    assert seen["closing"] == [False, True]


def test_cancel_downloads(seen):
    assert seen["cancelled"] == "CrawlStopped"


def test_spider_output(seen):
    assert seen["output"] == [{"n": 2}]


def test_fail_queued(seen):
    assert seen["recalled"] == "KeyError" and "/queued" not in seen["asked"]


def test_cookie_jar(seen):
    assert seen["cookies"] == {"id": "7"}


def test_the_feed_exporter_calls_our_hooks_and_writes_to_one_feed_alone(seen):
    assert seen["feeds"] == {"1.jsonl": 2, "2.jsonl": 1}


def test_finish_file_closes_every_plugin(seen):
    assert [json.loads(line)["n"] for line in seen["unpacked"].splitlines()] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "name", ["core.scraper.Scraper.start_itemproc_async", "extensions.feedexport.FeedExporter._close_slot"]
)
def test_a_flow_refuses_a_scrapy_that_lacks_a_name(tmp_path, name):
    module = name.rsplit(".", 2)[0]
    make_project(tmp_path, f"import scrapy.{module}\ndel scrapy.{name}")
    with Shop() as shop:
        done = crawl(tmp_path, shop, "-O", "rows.csv", flow=shop_flow())
    assert (done.returncode, shop.hits) == (2, [])
    assert done.stderr.startswith("error: a flow cannot run on Scrapy") and name.split(".")[-1] in done.stderr
    assert not (tmp_path / "rows.csv").exists()


def test_no_other_module_reaches_into_scrapy():
    private = re.compile(r"engine\.(scraper|downloader|_)|\.jars\b|_close_slot|head_plugin")
    paths = (ROOT / "scrapy_nary").rglob("*.py")
    assert [path.name for path in paths if private.search(path.read_text("utf-8"))] == [
        "_scrapy_internals.py"
    ]
