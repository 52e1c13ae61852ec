"""The add-on, the pipeline and named flow spiders, in a Scrapy project."""

import json
import re
import subprocess
import sys

import pytest
from openpyxl import load_workbook

import scrapy_nary
from tests.crawling.running import in_order, make_project, read_rows
from tests.crawling.site import Reply, Shop, shop_flow
from tests.support import scrapy

ADDON = 'ADDONS = {"scrapy_nary.Addon": 100}\n'
SPIDERS = """
import scrapy
import scrapy_nary
from scrapy.exceptions import CloseSpider, DropItem, IgnoreRequest
from scrapy.utils.asyncio import call_later
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import Deferred


class Walker(scrapy.Spider):
    name = "walker"

    async def start(self):
        yield scrapy.Request(f"{self.site}/list?page=1")

    def parse(self, response):
        yield from response.follow_all(css="a[rel=next]")


class Giver(Walker):
    name = "giver"

    def parse(self, response):
        yield {"other": response.url[-1]}
        yield scrapy_nary.Page(response, wrapper=getattr(self, "wrapper", None), fields={"shop": "A"})
        yield from super().parse(response)


class Quitter(Walker):
    name = "quitter"

    def parse(self, response):
        if response.url.endswith("2"):
            raise CloseSpider("enough")
        return self.onward(response)

    def onward(self, response):
        yield from super().parse(response)
        raise ValueError("a slip")


class Named(scrapy_nary.FlowSpider):
    flow = "beside.xml"


class Picky:
    async def process_item(self, item):
        number = int(item["name"].split()[1])
        later = Deferred()
        call_later(number % 3 / 100, later.callback, None)
        await maybe_deferred_to_future(later)
        if number == 1:
            raise DropItem("not this one")
        return {"number": number, "name": item["name"]}


class Broken:
    @classmethod
    def from_crawler(cls, crawler):
        crawler.signals.connect(cls.drop, scrapy.signals.request_scheduled)
        return cls()

    @staticmethod
    def drop(request):
        if request.url.endswith("/item/7"):
            raise IgnoreRequest

    def process_item(self, item):
        return {"share": 1 / int(item["name"].split()[1])}
"""


def cards(numbers):
    return [{"name": f"Lamp {number}", "price": f"{number % 89 + 10}.50"} for number in numbers]


@pytest.fixture(scope="module")
def wrapper():
    with Shop(2, 6) as shop:
        return scrapy_nary.train(
            [(shop.list_page(1), cards(range(6))), (shop.list_page(2), cards(range(6, 12)))]
        )


@pytest.fixture
def project(tmp_path, wrapper):
    def make(settings):
        make_project(tmp_path, settings, SPIDERS)
        wrapper.save(tmp_path / "wrappers/cards.json")
        (tmp_path / "flows").mkdir()
        (tmp_path / "flows/first.xml").write_text(shop_flow())
        (tmp_path / "flows/broken.xml").write_text("<flow name='broken'>\n<htp/></flow>")
        (tmp_path / "mine/beside.xml").write_text(shop_flow().replace('"shop"', '"outlet"'))
        return tmp_path

    return make


def stats_in(log):
    return dict(re.findall(r"^[ {]'([\w/ ]+)': (\d+)[,}]$", log, re.MULTILINE))


def test_one_setting_gives_rows_to_an_unchanged_spider(project):
    folder = project(ADDON + 'NARY_WRAPPERS = {r"/list\\?page=[13]": "wrappers/cards.json"}')
    with Shop() as shop:
        done = scrapy("crawl", "walker", f"-asite={shop.url}", "-o", "../rows.csv", cwd=folder / "mine")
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


def test_drift_is_told_once_and_fails_only_a_flow(project):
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


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["walker", '-sNARY_WRAPPERS={"/list": "absent.json"}'], "absent.json"),
        (["broken"], "broken.xml:2: "),
        (["broken", "-sFORCE_CRAWLER_PROCESS=1"], "broken.xml:2: "),
        (["nary"], "-a flow=site.xml"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(project, arguments, message):
    folder = project(ADDON + 'NARY_FLOWS = "flows"\nLOG_LEVEL = "WARNING"')
    (folder / "rows.csv").write_text("kept")
    with Shop() as shop:
        done = scrapy("crawl", *arguments, f"-asite={shop.url}", "-O", "rows.csv", cwd=folder)
    assert (done.returncode, shop.hits) == (2, [])
    assert done.stderr.startswith("error: ") and message in done.stderr
    assert (folder / "rows.csv").read_text() == "kept"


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

        shop.pages["/item/0"] = Reply("", 404)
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


def test_a_program_that_runs_the_crawler_gets_exceptions_and_stats(tmp_path):
    script = """import json, sys
from scrapy.crawler import AsyncCrawlerProcess
from scrapy_nary import FlowSpider
process = AsyncCrawlerProcess({"LOG_ENABLED": False, "AUTOTHROTTLE_ENABLED": False})
crawler = process.create_crawler(FlowSpider)
bad = process.crawl(FlowSpider, flow="absent.xml")
process.crawl(crawler, flow="flow.xml", site=sys.argv[1])
process.start()
stats = crawler.stats.get_stats()
print(json.dumps([type(bad.exception()).__name__, stats["nary/rows"], stats["nary/exit_status"]]))
"""
    (tmp_path / "flow.xml").write_text(shop_flow())
    with Shop() as shop:
        done = subprocess.run([sys.executable, "-c", script, shop.url], cwd=tmp_path, capture_output=True)
    assert json.loads(done.stdout) == ["FlowError", 12, 0]


def test_a_script_can_give_the_command_its_arguments(tmp_path):
    (tmp_path / "flow.xml").write_text(shop_flow())
    script = "from scrapy.cmdline import execute; execute(['scrapy', 'nary', 'check', 'flow.xml'])"
    done = subprocess.run(
        [sys.executable, "-c", script, "train"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
