"""One test for each use in `_scrapy_internals`. A failure here means that Scrapy has changed."""

import json
import re
from pathlib import Path

import pytest
from scrapy.commands.crawl import Command as CrawlCommand
from scrapy.settings import Settings
from scrapy.utils.conf import feed_process_params_from_cli

from scrapy_nary.crawling._scrapy_internals import add_crawl_formats
from tests.crawling.site import Response, Site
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
    add_crawl_formats({"tsv": "scrapy_nary.tables.exporters.TsvExporter"})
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


def test_slot_key(seen):
    assert seen["slot_key"] == "127.0.0.1"


def test_fail_queued(seen):
    assert seen["recalled"] == "KeyError" and "/queued" not in seen["asked"]


def test_cookie_jar(seen):
    assert seen["cookies"] == {"id": "7"}


def test_the_robots_middleware_obeys_our_parser_and_fetches_none(seen):
    assert seen["forbidden"] == "IgnoreRequest" and set(seen["allowed"]) == {"cookie", "queued"}
    assert "/robots.txt" not in seen["asked"]


def test_the_feed_exporter_calls_our_hooks_and_writes_to_one_feed_alone(seen):
    assert seen["batches"] == [2] and seen["feeds"] == {"1.jsonl": 2, "2.jsonl": 1}


def test_finish_file_closes_every_plugin(seen):
    assert [json.loads(line)["n"] for line in seen["unpacked"].splitlines()] == [1, 2, 3, 4]


def test_no_other_module_reaches_into_scrapy():
    private = re.compile(r"engine\.(scraper|downloader|_)|\.jars\b|_close_slot|_start_new_batch|head_plugin")
    paths = (ROOT / "scrapy_nary").rglob("*.py")
    assert [path.name for path in paths if private.search(path.read_text("utf-8"))] == [
        "_scrapy_internals.py"
    ]
