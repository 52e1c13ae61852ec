"""The process and the crawler that run one flow."""

from scrapy.crawler import AsyncCrawlerProcess, Crawler, CrawlerProcess
from scrapy.settings import Settings

from scrapy_nary.crawling.spider import FlowSpider
from scrapy_nary.errors import OutputError


def wants_quiet_log(settings: Settings) -> bool:
    return not settings.getpriority("LOG_LEVEL") and not settings["LOG_FILE"]


def create_crawler(
    settings: Settings, *, is_quiet: bool
) -> tuple[Crawler, AsyncCrawlerProcess | CrawlerProcess]:
    """With no log level chosen, the log holds the flow's lines and only the warnings of Scrapy."""
    if is_quiet:
        settings.set("LOG_LEVEL", "INFO", "command")
        settings.set("LOG_FORMAT", "%(levelname)s: %(message)s", "command")
        quiet = {"scrapy": "WARNING", "scrapy-playwright": "WARNING"}
        settings.set("LOG_LEVELS", quiet | settings.getdict("LOG_LEVELS"), "cmdline")
    has_reactor = settings.getbool("TWISTED_REACTOR_ENABLED", True)
    is_asyncio = not has_reactor or "asyncio" in str(settings["TWISTED_REACTOR"])
    try:
        process = AsyncCrawlerProcess(settings) if is_asyncio else CrawlerProcess(settings)
    except OSError as error:  # The log file.
        raise OutputError(f"{error.filename}: cannot be written: {error.strerror}") from error
    return process.create_crawler(FlowSpider), process
