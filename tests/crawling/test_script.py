"""`scrapy_nary.crawl`."""

import asyncio
import sys
from decimal import Decimal
from threading import Lock

import pytest

import scrapy_nary
from tests.crawling.running import make_project
from tests.crawling.site import DETAILS, Response, Shop, shop_flow
from tests.processes import forked_python

QUICK = {"AUTOTHROTTLE_ENABLED": False, "RETRY_TIMES": 0}


@pytest.fixture
def flow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.xml").write_text(shop_flow().replace('name="price"', 'name="price" type="number"'))
    return "shop.xml"


@pytest.fixture(autouse=True)
def forked(monkeypatch):
    """The notebook's test has a crawl in a real Python."""
    monkeypatch.setattr(sys, "executable", str(forked_python()))


def by_name(rows):
    return sorted(rows, key=lambda row: row["name"])


def test_typed_rows_come_inside_an_event_loop_and_a_job_comes_whole(flow):
    async def crawl(**options):
        return scrapy_nary.crawl(flow, {"site": shop.url}, settings=QUICK | {"JOBDIR": "job"}, **options)

    with Shop(2, 2) as shop:
        assert len(asyncio.run(crawl(limit=1))) == 1
        assert by_name(asyncio.run(crawl())) == [it | {"price": Decimal(it["price"])} for it in shop.rows()]


def test_the_feeds_of_the_project_are_left_alone(flow, tmp_path):
    make_project(tmp_path, 'FEEDS = {"nightly.csv": {"format": "csv", "mode": "overwrite"}}')
    (tmp_path / "nightly.csv").write_text("old")
    with Shop(1, 2) as shop:
        assert len(scrapy_nary.crawl(flow, {"site": shop.url}, settings=QUICK)) == 2
    assert [it.read_text() for it in tmp_path.glob("nightly*")] == ["old"]


def test_an_incomplete_crawl_raises_with_its_rows_and_they_come_again(flow, tmp_path, capfd):
    (tmp_path / flow).write_text(shop_flow(each=f'<once key="${{link}}">{DETAILS}</once>'))
    settings = QUICK | {"NARY_STATE": "seen.db"}
    with Shop(1, 3, pages={"/item/2": Response("", 500)}) as shop:
        with pytest.raises(scrapy_nary.IncompleteCrawl, match="Lost 1 page") as raised:
            scrapy_nary.crawl(flow, {"site": shop.url}, settings=settings)
        assert by_name(raised.value.rows) == [*shop.rows()[:2], shop.row(2) | {"weight": None}]
        assert raised.value.summary.startswith("Crawled 3 pages, 3 rows.\n")
        assert "Traceback" not in capfd.readouterr().err
        shop.pages.clear()
        assert by_name(scrapy_nary.crawl(flow, {"site": shop.url}, settings=settings)) == shop.rows()


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["shop.xml", {"sit": "x"}], {}, "site"),
        (["<flow/>"], {}, "path of a flow file"),
        (["shop.xml", "lamp"], {}, "as a dict"),
        (["shop.xml", {"site": ["a"]}], {}, "not a list"),
        (["shop.xml", {"site": range(3)}], {}, "not a range"),
        (["shop.xml"], {"settings": {"NARY_FUNCTIONS": {"f": Lock().locked}}}, "cannot be copied"),
        (["shop.xml"], {"limit": 0}, "above 0"),
    ],
)
def test_bad_input_raises(flow, arguments, options, message, capfd):
    with pytest.raises(scrapy_nary.NaryError, match=message):
        scrapy_nary.crawl(*arguments, **options)
    assert not capfd.readouterr().err
