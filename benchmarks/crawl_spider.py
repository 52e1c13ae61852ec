"""The hand-written spider that flows are measured against."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from scrapy import Request, Spider
from scrapy.http import HtmlResponse


class ShopSpider(Spider):
    name = "by-hand"
    site: str
    kind: str  # "details" follows each card's link. "lists" reads only the cards.

    async def start(self) -> AsyncIterator[Request]:
        yield Request(f"{self.site}/list?page=1")

    def parse(self, response: HtmlResponse) -> Iterator[Any]:
        for card in response.css("li.card"):
            row = {"name": card.css("a::text").get(), "price": card.css("b::text").get()}
            if self.kind == "details":
                yield response.follow(card.css("a::attr(href)").get(), self.details, cb_kwargs={"row": row})
            else:
                yield row
        yield from response.follow_all(css="a[rel=next]")

    def details(self, response: HtmlResponse, row: dict[str, Any]) -> Iterator[Any]:
        yield {**row, "weight": response.css("#weight::text").get()}
