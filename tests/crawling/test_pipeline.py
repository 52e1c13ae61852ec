"""Rows from the pages of a project's own spiders."""

import re

from tests.crawling.project import ADDON, cards, stats_in
from tests.crawling.running import in_order, read_rows
from tests.crawling.site import Shop
from tests.support import scrapy


def test_one_setting_gives_rows_to_an_unchanged_spider(project):
    folder = project(ADDON + 'NARY_WRAPPERS = {r"/list\\?page=[13]": "wrappers/cards.json"}')
    with Shop() as shop:
        done = scrapy("crawl", "walker", f"-asite={shop.url}", "-O", "../rows.csv", cwd=folder / "mine")
    assert read_rows(folder / "rows.csv") == cards([0, 1, 2, 3, 8, 9, 10, 11])
    stats = stats_in(done.stderr)
    assert (stats["item_scraped_count"], stats["nary/pages"], stats["nary/rows"]) == ("8", "2", "8")
    assert not [name for name in stats if "dropped" in name]
    assert "WARNING" not in done.stderr


def test_a_page_that_the_spider_hands_over_is_not_handed_over_twice(project):
    folder = project(ADDON + 'NARY_WRAPPERS = {"/list": "wrappers/cards.json"}')
    with Shop(2, 4) as shop:
        scrapy("crawl", "giver", f"-asite={shop.url}", "-o", "rows.jsonl", cwd=folder)
    wanted = [{"other": "1"}, {"other": "2"}, *({**card, "shop": "A"} for card in cards(range(8)))]
    assert in_order(read_rows(folder / "rows.jsonl")) == in_order(wanted)


def test_a_callback_that_raises_still_gives_its_rows(project):
    folder = project(ADDON + 'NARY_WRAPPERS = {"/list": "wrappers/cards.json"}')
    with Shop() as shop:
        scrapy("crawl", "quitter", f"-asite={shop.url}", "-o", "rows.csv", "--logfile", "log", cwd=folder)
    assert in_order(read_rows(folder / "rows.csv")) == cards(range(8))
    log = (folder / "log").read_text()
    assert stats_in(log)["spider_exceptions/ValueError"] == "1" and "Spider closed (enough)" in log


def test_drift_is_reported_once_and_fails_only_a_flow(project):
    folder = project(ADDON + 'NARY_WRAPPERS = {"/list": "wrappers/cards.json"}')
    (folder / "site.xml").write_text(
        """<flow><param name="site"/><http url="${site}/list?page=1">
        <paginate next="//a[@rel='next']"><extract wrapper="wrappers/cards.json"/></paginate></http></flow>"""
    )
    with Shop(3, 6) as shop:
        flow = "crawl", "nary", "-aflow=site.xml", f"-asite={shop.url}"
        assert scrapy(*flow, cwd=folder).returncode == 0
        shop.pages["/list"] = lambda hit: re.sub("<b>.*?</b>", "", shop.list_page(int(hit.values["page"])))
        runs = [scrapy(*flow, cwd=folder), scrapy("crawl", "walker", f"-asite={shop.url}", cwd=folder)]
    assert [done.returncode for done in runs] == [1, 0]
    for done in runs:
        [warning] = re.findall("WARNING: (.*)", done.stderr)
        assert "price" in warning and f"{shop.url}/list?page=" in warning
        assert [count for name, count in stats_in(done.stderr).items() if name.startswith("nary/drift/")] == [
            "1"
        ]


def test_the_pipeline_works_alone_and_a_bad_page_does_not_stop_it(project):
    folder = project('ITEM_PIPELINES = {"scrapy_nary.WrapperPipeline": 0}')
    with Shop(2, 4) as shop:
        shop.pages["/list"] = lambda hit: shop.list_page(1) if hit.values["page"] == "1" else "<div>" * 3000
        options = f"-asite={shop.url}", "-awrapper=wrappers/cards.json", "-o", "rows.jsonl"
        done = scrapy("crawl", "giver", *options, cwd=folder)
    assert len(read_rows(folder / "rows.jsonl")) == 2 + 4
    assert "nested deeper than the limit" in done.stderr
    assert stats_in(done.stderr)["nary/lost"] == "1"
