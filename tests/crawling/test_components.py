"""A project's own components are honoured in a flow's crawl, or named."""

import pytest
from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from scrapy_nary.crawling.item_class import ItemClass
from scrapy_nary.errors import FlowError
from scrapy_nary.flow.parser.loader import check_flow
from tests.crawling.project import ADDON
from tests.crawling.running import crawl, in_order, make_project, read_rows
from tests.crawling.site import RESET, Response, Shop, shop_flow
from tests.support import scrapy

COMPONENTS = """
import asyncio
from scrapy.extensions.feedexport import FeedExporter
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware

class Blank(BaseSpiderMiddleware):
    def get_processed_item(self, item, response):
        return None if item["name"] == "Lamp 5" else {**item, "price": None}

class Tally:
    async def process_spider_output(self, response, result):
        items = [item async for item in result]
        print(response.url, len(items))
        for item in items:
            yield {"share": 1 / int(item["name"].split()[1])}

class Feeds(FeedExporter):
    seen = 0

    def item_scraped(self, item, spider):
        self.seen += 1
        super().item_scraped({**item, "n": self.seen}, spider)

    async def _close_slot(self, slot, spider):
        await slot.finish_exporting()
        slot.storage.store(slot.file)

class WaitingFeeds(FeedExporter):
    seen = 0

    async def item_scraped(self, item, spider):
        self.seen += 1
        await super().item_scraped(await asyncio.sleep(0.01, {**item, "n": self.seen}), spider)

class Addon:
    def update_settings(self, settings):
        settings["EXTENSIONS"].update({FeedExporter: None, WaitingFeeds: 0})
"""


def test_a_spider_middleware_gets_every_row_even_of_a_lost_page(tmp_path):
    make_project(tmp_path, 'SPIDER_MIDDLEWARES = {"mine.spiders.Blank": 500}', COMPONENTS)
    with Shop(pages={"/item/3": RESET, "/item/8": Response("", 404)}) as shop:
        done = crawl(tmp_path, shop, "-Orows.csv", "-sRETRY_TIMES=0", flow=shop_flow())
    wanted = [row | {"price": None} for row in shop.rows() if row["name"] != "Lamp 5"]
    assert in_order(read_rows(tmp_path / "rows.csv")) == in_order(wanted)
    assert "11 rows" in done.stderr and "Blank" not in done.stderr


def test_a_middleware_runs_once_for_a_response_and_what_is_not_honoured_is_named(tmp_path):
    settings = 'SPIDER_MIDDLEWARES = {"mine.spiders.Tally": 500}\nSCHEDULER = "my.Queue"\nDEPTH_LIMIT = 1'
    make_project(tmp_path, settings, COMPONENTS)
    with Shop(1, 2) as shop:
        done = crawl(tmp_path, shop, "-Orows.csv", flow=shop_flow())
    seen = sorted(done.stdout.replace(shop.url, "").splitlines())
    assert (seen, done.returncode) == (["/item/0 1", "/item/1 1", "/list?page=1 0"], 1)
    for text in "my.Queue", "DEPTH_LIMIT", "Tally gets", "SPIDER_MIDDLEWARES: a row was lost to an error":
        assert text in done.stderr


@pytest.mark.parametrize(
    "settings",
    [
        'EXTENSIONS = {"scrapy.extensions.feedexport.FeedExporter": None, "mine.spiders.Feeds": 0}',
        'ADDONS = {"mine.spiders.Addon": 1}',
    ],
)
def test_a_feed_exporter_of_the_project_gets_each_row_once(tmp_path, settings):
    make_project(tmp_path, settings, COMPONENTS)
    with Shop() as shop:
        (tmp_path / "a.jsonl").write_text("old")
        assert crawl(tmp_path, shop, "-Oa.jsonl", "-Ob.jsonl", flow=shop_flow()).returncode == 0
    for name in "a.jsonl", "b.jsonl":
        assert sorted(row["n"] for row in read_rows(tmp_path / name)) == list(range(1, 13))


def test_a_spider_middleware_gets_the_rows_of_a_wrapper_too(project):
    middleware = 'SPIDER_MIDDLEWARES = {"mine.filters.Blank": 500}'
    folder = project(f'{ADDON}NARY_WRAPPERS = {{"/list": "wrappers/cards.json"}}\n{middleware}')
    (folder / "mine/filters.py").write_text(COMPONENTS)
    with Shop(2, 2) as shop:
        assert scrapy("crawl", "walker", f"-asite={shop.url}", "-Orows.csv", cwd=folder).returncode == 0
    assert read_rows(folder / "rows.csv") == [{"name": f"Lamp {n}", "price": None} for n in range(4)]


def test_two_flows_of_one_name_stop_only_that_name(project):
    folder = project(ADDON + 'NARY_FLOWS = "flows"')
    (folder / "flows/copy.xml").write_text(shop_flow())
    with Shop(1, 1) as shop:
        assert (
            scrapy("crawl", "walker", f"-asite={shop.url}", "-sNARY_FLOWS=gone", cwd=folder).returncode == 0
        )
        assert scrapy("crawl", "broken", cwd=folder).stderr.count("<htp>") == 1
        done = scrapy("crawl", "shop", f"-asite={shop.url}", cwd=folder)
    assert done.returncode == 2 and "the name 'shop' is taken by" in done.stderr


def test_a_pydantic_class_takes_every_name_that_it_accepts(tmp_path):
    class ByAlias(BaseModel):
        name: str = Field(alias="Name")
        cost: str = Field(validation_alias=AliasChoices("cost", "price"))
        weight: str | None

    class ByName(ByAlias):
        model_config = ConfigDict(populate_by_name=True)

    (tmp_path / "flow.xml").write_text(shop_flow())
    flow = check_flow(tmp_path / "flow.xml")
    ItemClass(ByName, "here").check(flow)
    with pytest.raises(FlowError, match=r"has no field 'name'; did you mean 'Name'\?$"):
        ItemClass(ByAlias, "here").check(flow)
