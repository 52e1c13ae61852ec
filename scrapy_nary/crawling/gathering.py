"""Running a flow for its pages alone, which are kept. Its rows go nowhere."""

from collections.abc import Callable, Mapping
from functools import partial
from http.cookiejar import Cookie
from pathlib import Path
from typing import Any

from scrapy.utils.project import get_project_settings

from scrapy_nary.crawling.kept_pages import KeptPages
from scrapy_nary.crawling.own_process import in_own_process
from scrapy_nary.crawling.page_fetcher import NO_ROWS
from scrapy_nary.crawling.process import create_crawler, wants_quiet_log
from scrapy_nary.crawling.settings import leave_project_feeds, positive_number


def gather(
    flow: Path,
    arguments: Mapping[str, str],
    given: Mapping[str, Any],
    kept: KeptPages,
    show: Callable[[int], None],
) -> str:
    """Gives the reason that it ended for. `given` are the user's settings, and `show` is told of progress."""

    def goes_on() -> bool:
        show(kept.count_visits())
        return True

    kept.forget_visits()
    result = in_own_process(partial(_gather_here, flow, arguments, given, kept), goes_on)
    reason, kept.cookies = result or ("shutdown", kept.cookies)
    return reason


def _gather_here(
    flow: Path, arguments: Mapping[str, str], given: Mapping[str, Any], kept: KeptPages
) -> tuple[str, list[Cookie]]:
    settings = get_project_settings()
    settings.setdict(dict(given), "cmdline")
    limit = positive_number(settings, "NARY_LIMIT", int) or settings.getint("CLOSESPIDER_ITEMCOUNT") or None
    leave_project_feeds(settings)
    settings.setdict(
        {**NO_ROWS, "NARY_LIMIT": limit, "CLOSESPIDER_ITEMCOUNT": 0, "NARY_TRACE": False}, "cmdline"
    )
    if wants_quiet_log(settings):  # The run that writes the rows tells of each loss.
        settings.set("LOG_ENABLED", False, "cmdline")
    crawler, process = create_crawler(settings, is_quiet=False)
    kept.is_gathering = True
    kept.share_cookies(crawler)
    process.crawl(crawler, **{**arguments, "flow": str(flow), "_kept_pages": kept})
    process.start()
    if error := getattr(getattr(crawler.spider, "runner", None), "error", None):
        raise error
    # A crawl that could not start says why when it is run for its rows.
    reason = crawler.spider and crawler.stats.get_value("finish_reason")
    return reason or "finished", kept.cookies
