"""A Scrapy project with a wrapper and some flows."""

import pytest

import scrapy_nary
from tests.crawling.project import SPIDERS, cards
from tests.crawling.running import make_project
from tests.crawling.site import Shop, shop_flow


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
