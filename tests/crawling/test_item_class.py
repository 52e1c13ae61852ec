"""Nested rows in the project's own Item class: from Django's admin, through a resume, and through Redis."""

import json
import pickle
import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import attrs
import pydantic
import pytest
from scrapy import Field, Item

from scrapy_nary.crawling.expectations import OutputExpectations
from scrapy_nary.crawling.item_class import ItemClass
from scrapy_nary.errors import FlowError
from scrapy_nary.flow.memory import LocalMemory
from scrapy_nary.flow.parser.loader import check_flow
from scrapy_nary.flow.tasks import Count, Task
from scrapy_nary.flow.trace import Trace
from tests.crawling.project import ADDON
from tests.crawling.running import crawl, free_port, listening, make_project, read_rows, redis_server
from tests.crawling.site import Shop, Site
from tests.support import ROOT, needs, scrapy

ADMIN = """<flow name="orders">
  <param name="site"/>
  <param name="password" secret="true"/>
  <login success="//*[@id='user-tools']" expired="//form[@id='login-form']">
    <http url="${site}/admin/"><form>
      <http-param name="username">clerk</http-param>
      <http-param name="password">${password}</http-param>
    </form></http>
  </login>
  <http url="${site}/admin/django_shop/order/"><form>
    <http-param name="q">smith</http-param>
    <paginate param="p"><follow links="//*[@id='result_list']//tbody//a">
      <item>
        <regexp name="id" type="number">Order (\\d+)</regexp>
        <css name="customer">#id_customer::attr(value)</css>
        <css name="placed" type="date">#id_placed::attr(value)</css>
        <css name="note" read="raw">#id_note</css>
        <for-each name="lines" css="tr.has_original"><item>
          <css name="product">.field-product input::attr(value)</css>
          <css name="price" type="number">.field-price input::attr(value)</css>
        </item></for-each>
      </item>
    </follow></paginate>
  </form></http>
</flow>"""

CODE = """
import pickle
import scrapy
import scrapy_nary

class Order(scrapy.Item):
    id, customer, placed, note, lines = (scrapy.Field() for _ in range(5))

class Orders(scrapy_nary.FlowSpider):
    flow = "admin.xml"
    item_class = Order

class Keep:
    kept = []

    def process_item(self, item):
        if isinstance(item, Order):
            self.kept.append(dict(item))
        return item

    def close_spider(self):
        with open("kept.pickle", "wb") as file:
            pickle.dump(self.kept, file)
"""
PIPELINE = 'ITEM_PIPELINES = {"mine.spiders.Keep": 300}\n'


def orders_in(path):
    with closing(sqlite3.connect(path)) as database:
        lines = "SELECT product, price FROM django_shop_line WHERE order_id = ? ORDER BY id"
        return [
            {
                "id": number,
                "customer": customer,
                "placed": date.fromisoformat(placed),
                "note": note or None,
                "lines": [
                    {"product": product, "price": price and Decimal(str(price))}
                    for product, price in database.execute(lines, [number])
                ],
            }
            for number, customer, placed, note in database.execute(
                "SELECT id, customer, placed, note FROM django_shop_order WHERE customer LIKE '%smith%'"
            ).fetchall()
        ]


def test_the_orders_of_a_django_admin_match_its_database(tmp_path):
    make_project(tmp_path, PIPELINE, CODE)
    (tmp_path / "admin.xml").write_text(ADMIN)
    port, database = free_port(), tmp_path / "shop.db"
    with listening([sys.executable, "-m", "tests.crawling.django_shop", database, str(port)], port, cwd=ROOT):
        arguments = f"-asite=http://127.0.0.1:{port}", "-apassword=open-sesame"
        done = scrapy("crawl", "orders", *arguments, "-LWARNING", cwd=tmp_path)
    assert done.returncode == 0 and "Paging: 3 pages" in done.stderr, done.stderr
    kept = pickle.loads((tmp_path / "kept.pickle").read_bytes())
    assert sorted(kept, key=lambda order: order["id"]) == orders_in(database)
    assert len(kept) == 11 and len(ADMIN.splitlines()) <= 25


FLOW = """<flow><param name="site"/><expect filled="lines.price" unique="id"/>
  <for-each range="0..3" as="n"><http url="${site}/${n}">
    <for-each jmespath="[@]" as="order"><http url="/${n}"><item><text name="id">${n}</text>
      <call name="customer" function="loud"><text name="s">${order.buyer.name}</text></call>
      <for-each name="lines" values="${order.lines}" as="line"><item from="line"/></for-each>
    </item></http></for-each></http></for-each></flow>"""
SETTINGS = f'{PIPELINE}NARY_ITEM_CLASS = "mine.spiders.Order"\nNARY_FUNCTIONS = {{"loud": "string.capwords"}}'
LINES = [[{"product": "=1+1", "price": 1.25}] * n for n in range(4)]
PAGES = {f"/{n}": json.dumps({"buyer": {"name": "ann"}, "lines": lines}) for n, lines in enumerate(LINES)}


def lines_in(path):
    return [row["lines"] for row in sorted(read_rows(path), key=lambda row: row["id"])]


def test_nested_rows_survive_a_resume(tmp_path):
    make_project(tmp_path, SETTINGS, CODE)
    with Site(PAGES) as site:
        crawl(tmp_path, site, "-sJOBDIR=job", "--limit=2", "-Ofirst.jsonl", flow=FLOW)
        done = crawl(tmp_path, site, "-sJOBDIR=job", "-Orows.jsonl", "-Orows.csv")
    assert done.returncode == 0, done.stderr
    assert 0 < len(pickle.loads((tmp_path / "kept.pickle").read_bytes())) < 4
    assert (
        lines_in(tmp_path / "rows.jsonl") == list(map(json.loads, lines_in(tmp_path / "rows.csv"))) == LINES
    )
    assert {row["customer"] for row in read_rows(tmp_path / "rows.csv")} == {"Ann"}


@needs("redis-server")
def test_nested_values_pass_through_redis(tmp_path):
    make_project(tmp_path, SETTINGS, CODE)
    with Site(PAGES) as site, redis_server() as url:
        done = crawl(tmp_path, site, f"-sNARY_REDIS_URL={url}", "-Orows.jsonl", flow=FLOW)
    assert (done.returncode, lines_in(tmp_path / "rows.jsonl")) == (0, LINES)


def test_the_rows_of_a_projects_own_spider_are_of_the_class_too(project):
    settings = 'NARY_WRAPPERS = {".": "wrappers/cards.json"}\nNARY_ITEM_CLASS = "mine.items.Card"'
    folder = project(ADDON + settings)
    fields = 'make_dataclass("Card", ["name", "price", ("kind", str, "card")])'
    (folder / "mine/items.py").write_text(f"from dataclasses import make_dataclass\nCard = {fields}")
    with Shop() as shop:
        scrapy("crawl", "walker", f"-asite={shop.url}", "-Orows.csv", cwd=folder)
    assert [row["kind"] for row in read_rows(folder / "rows.csv")] == ["card"] * 12


class ScrapyItem(Item):
    name = Field()


@dataclass
class Plain:
    name: str
    size: int = 0


@attrs.define
class Attrs:
    name: str


class Model(pydantic.BaseModel):
    name: str


def flow_with(folder, column, top=""):
    (folder / "flow.xml").write_text(
        f'<flow>{top}<item>\n<text name="{column}">${{page.url}}</text></item></flow>'
    )
    return check_flow(folder / "flow.xml")


@pytest.mark.parametrize("kind", [ScrapyItem, Plain, Attrs, Model])
def test_each_kind_of_class_is_checked_and_made(kind, tmp_path):
    item_class = ItemClass(kind, "item_class")
    item_class.check(flow_with(tmp_path, "name"))
    assert item_class.items_of([{"name": "a"}], pytest.fail) == [kind(name="a")]
    with pytest.raises(FlowError, match=r"flow\.xml:2: .* has no field 'nam'; did you mean 'name'"):
        item_class.check(flow_with(tmp_path, "nam"))


def test_what_a_class_refuses_is_named(tmp_path):
    causes = []
    assert len(ItemClass(Model, "").items_of([{"name": None}, {"name": "a"}], causes.append)) == 1
    assert "name Input should be a valid string" in causes[0] and causes[0].startswith(
        "Model(name=None) raised"
    )
    with pytest.raises(FlowError, match="needs 'name'; add that column"):
        ItemClass(Plain, "").check(flow_with(tmp_path, "size"))
    for given, message in (("no_such.Item", "cannot be loaded"), ("os.getcwd", "is not an item class")):
        with pytest.raises(FlowError, match=message):
            ItemClass(given, "NARY_ITEM_CLASS")


def test_expectations_look_into_nested_columns(tmp_path):
    flow = flow_with(tmp_path, "o", '<expect filled="o, o.lines.price" unique="o.id"/>')
    rows = [{"o": {"id": 1, "lines": [{"price": 1}, {"price": it}]}} for it in (2, None)] + [{"o": []}]
    null_price, repeat, null_list = OutputExpectations(flow, LocalMemory(), Trace()).see(Task("t", 0), rows)
    assert (null_price, null_list) == (Count("expect/1/nulls/o.lines.price"), Count("expect/1/nulls/o"))
    assert repeat.message == "more than one row has o.id '1'"
