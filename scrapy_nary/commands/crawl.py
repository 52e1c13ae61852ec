"""``scrapy nary crawl``: run a flow, with or without a project."""

import argparse
from collections.abc import Callable
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import Any

from scrapy import signals
from scrapy.commands import BaseRunSpiderCommand
from scrapy.exceptions import UsageError
from scrapy.settings import Settings

from scrapy_nary.changes.options import add_key_options, apply_key_options
from scrapy_nary.commands import add_report_option
from scrapy_nary.commands._login import add_cookies_option
from scrapy_nary.crawling.kept_pages import KeptPages
from scrapy_nary.crawling.process import create_crawler, wants_quiet_log
from scrapy_nary.crawling.settings import add_exporters, positive_number
from scrapy_nary.errors import FlowError
from scrapy_nary.tables.formats import format_of
from scrapy_nary.terminal import progress

_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")


class _ScrapyOptions(BaseRunSpiderCommand):
    """The options of ``scrapy crawl``."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings

    def short_desc(self) -> str:
        return "Run a flow"

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        """Take the options into the settings."""
        try:
            self.process_options(args, opts)
        except UsageError as error:
            raise FlowError(str(error)) from error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("flow", metavar="FLOW.xml", help="the flow to run")
    add_crawl_options(parser)


def add_crawl_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--limit", metavar="N", help="a trial run: stop at exactly N rows")
    parser.add_argument("--lost", metavar="FILE", help="list the pages that were lost in FILE")
    parser.add_argument("--retry", metavar="FILE", help="run just the pages that --lost listed in FILE")
    parser.add_argument("--review", metavar="DIR", help="save the most doubtful pages in DIR, to be labelled")
    add_report_option(parser)
    parser.add_argument("--trace", action="store_const", const=True, help="show what each step matched")
    add_cookies_option(parser)
    add_key_options(parser)
    _ScrapyOptions(Settings({"LOG_LEVEL": "warnings and the flow's log"})).add_options(parser)


def run(options: argparse.Namespace, settings: Settings) -> int:
    apply_options(options, settings)
    return run_flow(options.flow, options.spargs, settings)


def run_flow(
    flow: str,
    params: dict[str, str],
    settings: Settings,
    check: Callable[..., Any] | None = None,
    kept: KeptPages | None = None,
) -> int:
    """`check(spider)` may report a problem before the feeds are closed."""
    is_quiet = wants_quiet_log(settings)
    has_room_for_bar = is_quiet and "stdout:" not in settings.getdict("FEEDS")
    # The bar comes first, so that the log is printed above it.
    with progress("Crawling") if has_room_for_bar else nullcontext() as advance:
        crawler, process = create_crawler(settings, is_quiet=is_quiet)
        if check:
            crawler.signals.connect(check, signals.spider_closed)
        if kept:
            kept.share_cookies(crawler)
        if advance:
            responses = count(1)
            crawler.signals.connect(
                lambda: advance(next(responses), None), signals.response_received, weak=False
            )
        process.crawl(crawler, **{**params, "flow": flow, "_kept_pages": kept})
        process.start()
    return 1 if process.bootstrap_failed else crawler.stats.get_value("nary/exit_status", 1)


def apply_options(options: argparse.Namespace, settings: Settings) -> None:
    add_exporters(settings)
    formats = settings.getwithbase("FEED_EXPORTERS")
    for outputs in filter(None, (options.output, options.overwrite_output)):
        for index, output in enumerate(outputs):
            if output.rpartition(":")[2] not in formats and Path(output).suffix[1:] not in formats:
                outputs[index] = f"{output}:{'jsonl' if output == '-' else format_of(output)}"
    _ScrapyOptions(settings).run([], options)
    positive_number({"--limit": options.limit}, "--limit", int)
    for name in ("limit", "lost", "retry", "review", "cookies", "report", "trace"):
        if (value := getattr(options, name)) is not None:
            settings.set(f"NARY_{name.upper()}", value, "cmdline")
    apply_key_options(options, settings)
    if not settings.getdict("FEEDS"):
        settings.set("FEEDS", {"stdout:": {"format": "jsonl"}}, "cmdline")
    if isinstance(level := settings["LOG_LEVEL"], str):
        if level.upper() not in _LEVELS:
            raise FlowError(f"unknown log level {level!r}; use one of {', '.join(_LEVELS)}")
        settings.set("LOG_LEVEL", level.upper(), settings.getpriority("LOG_LEVEL") or 0)
