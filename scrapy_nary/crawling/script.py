"""``scrapy_nary.crawl``: a flow's rows as a list, for scripts and notebooks.

Twisted's reactor runs only once, and not beside a notebook's event loop, so each call has its own process.
"""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from io import BytesIO
from pickle import PicklingError
from typing import IO, Any

from itemadapter import ItemAdapter
from scrapy.exporters import BaseItemExporter
from scrapy.utils.project import get_project_settings
from twisted.internet.defer import Deferred

from scrapy_nary.crawling import exit_status
from scrapy_nary.crawling.process import create_crawler, wants_quiet_log
from scrapy_nary.crawling.settings import add_entries, leave_project_feeds, positive_number
from scrapy_nary.crawling.summary import Summary
from scrapy_nary.errors import FlowError, IncompleteCrawl, NaryError

logger = logging.getLogger(__name__)

# The list is a feed, so that it gets the whole job after a resume, and `<once>` knows of its rows.
_FORMAT = "python-list"
_FEED = f"{_FORMAT}:"


def crawl(
    flow: str | os.PathLike[str],
    params: Mapping[str, Any] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    limit: int | None = None,
) -> list[dict[str, Any]]:
    """Run a flow file and return its rows. `settings` go on top of the project's, if there is one.

    Raises `IncompleteCrawl`, which holds the rows so far, where ``scrapy nary crawl`` would end with 1.
    """
    if not isinstance(flow, str | os.PathLike) or str(flow).lstrip().startswith("<") or "://" in str(flow):
        raise FlowError('give the path of a flow file, as in crawl("shop.xml")')
    if not isinstance(params, Mapping | None):
        raise FlowError('give the params as a dict, as in crawl("shop.xml", {"query": "lamp"})')
    overrides = dict(settings or {})
    if limit is not None:
        overrides["NARY_LIMIT"] = positive_number({"limit": str(limit)}, "limit", int)
    arguments = {name: _as_argument(name, it) for name, it in (params or {}).items() if it is not None}
    # Unlike multiprocessing, loky needs no `__main__` guard, and can send a notebook's own functions.
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor  # It brings NumPy.

    process = ProcessPoolExecutor(1)
    try:
        rows, summary = process.submit(crawl_here, os.fspath(flow), arguments, overrides).result()
    except BaseException as error:
        process.shutdown(kill_workers=True)
        if isinstance(error, NaryError):
            raise error from None
        if isinstance(error, PicklingError):
            raise FlowError(
                "the settings cannot be copied to the crawl's own process; if a function or class in them "
                "uses an open file, a connection or a lock, open that inside it"
            ) from error
        if isinstance(error, BrokenProcessPool):
            raise NaryError(
                f"the crawl's process ended with no result: {str(error).splitlines()[0]}"
            ) from error
        raise
    process.shutdown()
    if summary.status:
        raise IncompleteCrawl(rows, str(summary))
    logger.log(logging.WARNING if summary.problems or summary.first_losses else logging.INFO, "%s", summary)
    return rows


def _as_argument(name: str, value: Any) -> str:
    """As it would be typed after ``-a``."""
    if isinstance(value, Iterable) and not isinstance(value, str):  # A Series would be sent as it prints.
        raise FlowError(
            f"param {name}: give one text, number, date or path, not a {type(value).__name__}; "
            'for <for-each values>, join them with ", ".join(...)'
        )
    return str(value).lower() if isinstance(value, bool) else str(value)


def crawl_here(
    flow: str, arguments: dict[str, str], overrides: dict[str, Any]
) -> tuple[list[dict[str, Any]], Summary]:
    settings = get_project_settings()
    leave_project_feeds(settings)
    settings.setdict(overrides, "cmdline")
    rows: list[dict[str, Any]] = []

    class ListExporter(BaseItemExporter):
        def __init__(self, file: IO[bytes], **options: Any) -> None:
            super().__init__(dont_fail=True, **options)

        def export_item(self, item: Any) -> None:
            rows.append(ItemAdapter(item).asdict())

    add_entries(settings, "FEED_EXPORTERS", {_FORMAT: ListExporter})
    add_entries(settings, "FEED_STORAGES", {_FORMAT: _NoStorage})
    add_entries(settings, "FEEDS", {_FEED: {"format": _FORMAT, "mode": "overwrite", "batch_item_count": 0}})
    crawler, process = create_crawler(settings, is_quiet=wants_quiet_log(settings))
    exit_status.logger.disabled = True  # The caller gets the summary.
    started = process.crawl(crawler, **{**arguments, "flow": flow})
    failures: list[BaseException] = []
    if isinstance(started, Deferred):
        started.addErrback(lambda failure: failures.append(failure.value))
    process.start()
    if not isinstance(started, Deferred):
        started.result()
    if failures:
        raise failures[0]
    summary: Summary = crawler.spider.summary  # type: ignore[union-attr]
    return rows, replace(summary, feeds=[name for name in summary.feeds if name != _FEED])


class _NoStorage:
    supported_modes = frozenset({"overwrite"})

    def __init__(self, uri: str, *, feed_options: Any = None) -> None:
        pass

    def open(self, spider: Any) -> IO[bytes]:
        return BytesIO()

    def store(self, file: IO[bytes]) -> None:
        pass
