"""Flows as the spiders of a project."""

from openpyxl import load_workbook

from tests.crawling.project import ADDON, stats_in
from tests.crawling.running import in_order, read_rows
from tests.crawling.site import Response, Shop, shop_flow
from tests.support import scrapy


def test_flows_are_spiders(project):
    folder = project(ADDON + 'NARY_FLOWS = "flows"\nSPIDER_LOADER_CLASS = "scrapy_nary.SpiderLoader"')
    assert scrapy("list", cwd=folder).stdout.split() == "broken giver nary outlet quitter shop walker".split()
    with Shop() as shop:
        done = scrapy("crawl", "shop", f"-asite={shop.url}", "-o", "%(name)s.xlsx", cwd=folder)
        assert done.returncode == 0
        assert "WARNING" not in done.stderr
        assert stats_in(done.stderr).items() >= {"nary/pages": "15", "nary/nulls/weight": "2"}.items()
        assert done.stderr.endswith(
            "Crawled 15 pages, 12 rows in shop.xlsx.\nNulls: weight 2\n"
            "Paging: 3 pages, ended by a page with no next link.\n"
        )
        assert load_workbook(folder / "shop.xlsx").active.max_row == 13

        shop.pages["/item/0"] = Response("", 404)
        options = "-sTWISTED_REACTOR=twisted.internet.epollreactor.EPollReactor", "-o", "rows.csv"
        assert scrapy("crawl", "outlet", f"-asite={shop.url}", *options, cwd=folder).returncode == 1
    assert len(read_rows(folder / "rows.csv")) == 12


def test_a_flow_feeds_the_pipelines_of_its_project(project):
    folder = project(
        ADDON + 'ITEM_PIPELINES = {"mine.spiders.Picky": 300}\nNARY_WRAPPERS = {".": "wrappers/cards.json"}'
    )
    (folder / "site.xml").write_text(shop_flow('<param name="start"/>'))
    with Shop() as shop:
        crawl = "crawl", "nary", "-aflow=site.xml", f"-asite={shop.url}", "-astart=1"
        assert scrapy(*crawl, "-o", "rows.csv", "-sNARY_LIMIT=11", cwd=folder).returncode == 0
        assert scrapy(*crawl, "-o", "rows.csv", cwd=folder).returncode == 0
    wanted = [{"number": str(number), "name": f"Lamp {number}"} for number in range(12) if number != 1]
    assert in_order(read_rows(folder / "rows.csv")) == in_order(wanted * 2)


def test_what_a_projects_own_code_loses_is_reported(project):
    folder = project(ADDON + 'ITEM_PIPELINES = {"mine.spiders.Broken": 300}')
    with Shop() as shop:
        done = scrapy("crawl", "outlet", f"-asite={shop.url}", "--nolog", cwd=folder)
    assert done.returncode == 1
    assert "Problem: ITEM_PIPELINES: a row was lost to an error: ZeroDivisionError" in done.stderr
    assert "/item/7: a middleware or an extension dropped the request\n  -s NARY_LOST=FILE" in done.stderr
