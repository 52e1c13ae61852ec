from collections.abc import AsyncIterator, Iterable

from scrapy import Request, Spider
from scrapy.http import HtmlResponse


class StockSpider(Spider):
    """An ordinary spider that only walks the pages. NARY_WRAPPERS in the settings makes the rows."""

    name = "stock"
    site = "http://127.0.0.1:8765"

    async def start(self) -> AsyncIterator[Request]:
        yield Request(f"{self.site}/stock")

    def parse(self, response: HtmlResponse) -> Iterable[Request]:
        return response.follow_all(css="a[rel=next]")
