"""The spiders and pipelines of the `project` fixture, and reading its log."""

import re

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


def stats_in(log):
    return dict(re.findall(r"^[ {]'([\w/ ]+)': (\d+)[,}]$", log, re.MULTILINE))
