"""Puts each use of Scrapy's internals to work in a plain spider, and prints what it saw as JSON.

It runs as ``scrapy runspider``, since a reactor can be started only once in a process.
"""

import asyncio
import gzip
import json
import signal
from pathlib import Path

from scrapy import Request, Spider, signals
from scrapy.exceptions import CloseSpider, IgnoreRequest

from scrapy_nary.crawling import _scrapy_internals as internals
from scrapy_nary.crawling.shutdown.signals import is_closing

SEEN = {"rows": []}
GZIP = "scrapy.extensions.postprocessing.GzipPlugin"


class Doubler:
    async def process_spider_output(self, response, result):
        async for item in result:
            yield {"n": 2 * item["n"]}


class Feeds(internals.BaseFeedExporter):
    async def close_slot(self, slot):
        slot.storage.store(await internals.finish_file(slot))


class Probe(Spider):
    name = "probe"
    custom_settings = {  # noqa: RUF012
        "DOWNLOADER": internals.CancellableDownloader,
        "SPIDER_MIDDLEWARES": {Doubler: 1},
        "EXTENSIONS": {"scrapy.extensions.feedexport.FeedExporter": None, Feeds: 0},
        "FEEDS": {
            "%(batch_id)d.jsonl": {"format": "jsonl", "batch_item_count": 2},
            "twice.gz": {"format": "jsonl", "postprocessing": [GZIP, GZIP]},
        },
        "DOWNLOAD_SLOTS": {"slow": {"delay": 1000}},
        "RETRY_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }

    async def start(self):
        crawler = self.crawler
        crawler.signals.connect(self.scraped, signals.item_scraped)
        crawler.signals.connect(self.stopped, signals.engine_stopped)
        SEEN["idle"] = [internals.is_idle(crawler)]
        SEEN["closing"] = [is_closing(crawler)]
        SEEN["concurrent_items"] = [crawler.engine.scraper.concurrent_items]
        internals.expect_no_output(crawler, self.failed)
        SEEN["concurrent_items"].append(crawler.engine.scraper.concurrent_items)
        internals.call_errback(crawler, Request("data:,", errback=self.failed), IgnoreRequest("unsent"))
        yield Request(f"{self.site}/cookie")

    def failed(self, failure):
        SEEN["errback"] = str(failure.value)

    def scraped(self, item, response):
        SEEN["rows"].append([item["n"], response.url])

    async def parse(self, response):
        crawler = self.crawler
        SEEN["idle"].append(internals.is_idle(crawler))
        SEEN["is_stopped_by_sigterm"] = internals.crawlers_stopped_by(signal.SIGTERM) == {crawler}
        SEEN["cookies"] = {cookie.name: cookie.value for cookie in internals.cookie_jar(crawler)}
        SEEN["output"] = [it async for it in await internals.spider_output(crawler, response, [{"n": 1}])]
        await internals.emit(crawler, [{"n": 1}, {"n": 2}, {"n": 3}], response)
        feeds = crawler.get_extension(Feeds)
        with feeds.only(feeds.slots[1]):
            await feeds.item_scraped({"n": 4}, self)
        await self.download("cookie")  # The slot's delay now holds up the next ones.
        SEEN["recalled"] = await self.while_queued(lambda: internals.fail_queued(crawler, KeyError, "slow"))
        SEEN["cancelled"] = await self.while_queued(lambda: internals.cancel_downloads(crawler))
        asyncio.get_running_loop().call_soon(self.watch_closing)
        raise CloseSpider

    async def download(self, path):
        try:
            request = Request(f"{self.site}/{path}", meta={"download_slot": "slow"})
            await self.crawler.engine.download_async(request)
        except Exception as error:
            return type(error).__name__

    async def while_queued(self, action):
        download = asyncio.ensure_future(self.download("queued"))
        while not self.crawler.engine.downloader.slots["slow"].queue:
            await asyncio.sleep(0.01)
        action()
        return await download

    def watch_closing(self):
        if self.crawler.engine.spider is self and not is_closing(self.crawler):
            asyncio.get_running_loop().call_soon(self.watch_closing)
        else:
            SEEN["closing"].append(is_closing(self.crawler) and "closed" not in SEEN)

    def closed(self, reason):
        SEEN["closed"] = reason

    def stopped(self):
        SEEN["feeds"] = {path.name: path.read_text().count("\n") for path in Path().glob("*.jsonl")}
        SEEN["unpacked"] = gzip.decompress(gzip.decompress(Path("twice.gz").read_bytes())).decode()
        internals.set_exit_status(7)
        print(json.dumps(SEEN))
