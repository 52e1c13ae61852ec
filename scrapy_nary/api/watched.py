"""Finding, among the requests of a rendered page, one that gives its rows with no browser."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import dropwhile
from pathlib import Path
from typing import Any

from scrapy_nary.api.flow_writer import JsonFlow
from scrapy_nary.api.paging import JsonPaging, PagingFinder
from scrapy_nary.api.requests import (
    CURSOR,
    OFFSET,
    PAGE,
    only_reads,
    tokens_in,
    with_value,
)
from scrapy_nary.api.shown_columns import NeedsBrowser, ShownColumns, cell_text
from scrapy_nary.api.tables import JsonTable, json_tables
from scrapy_nary.api.tokens import without_tokens
from scrapy_nary.crawling.own_process import in_own_process
from scrapy_nary.crawling.page_fetcher import NO_ROWS
from scrapy_nary.crawling.replies import Ask, is_json
from scrapy_nary.crawling.script import crawl_here
from scrapy_nary.errors import NaryError
from scrapy_nary.flow.steps.statements import plain_name
from scrapy_nary.flow.tasks import TaskRequest
from scrapy_nary.flow.web.requests import parameters
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.flow.web.secrets import MASK
from scrapy_nary.labeller.draft import DiscoveryFolder
from scrapy_nary.labeller.fetcher import Fetcher
from scrapy_nary.wrapper.rules import Row

_SAMPLE = 5  # Records, by which a reply is placed among the rows.
# A trial leaves nothing behind.
_QUIET: dict[str, Any] = {
    **NO_ROWS,
    **dict.fromkeys("LOG_FILE FEED_EXPORT_FIELDS NARY_REDIS_URL NARY_KEY NARY_CHANGES NARY_REPORT".split()),
    "FEEDS": {},
    "LOG_ENABLED": False,
    "NARY_TRACE": False,
    "CLOSESPIDER_ITEMCOUNT": 0,
}


@dataclass(frozen=True, slots=True)
class _Placed:
    """A table of a reply, whose first record is in the row `at`."""

    reply: FetchedPage
    table: JsonTable
    at: int

    @property
    def source(self) -> tuple[str, str, str]:
        return self.reply.request.method, re.sub(r"\d+|\?.*", "", self.reply.request.url), self.table.query


DirectRequest = tuple[JsonFlow, JsonTable, JsonPaging, ShownColumns]


def address_of(request: TaskRequest) -> str:
    """With no token."""
    address = request.url.partition("?")[0]
    return f"{request.method} {reduce(lambda text, it: text.replace(it, MASK), tokens_in(request), address)}"


def direct_request(draft: DiscoveryFolder, fetcher: Fetcher, scratch: Path) -> DirectRequest | None:
    """None if no request has the records. Raises NeedsBrowser."""
    rows = _shown_rows(draft, fetcher)
    placed = sorted(_placed(fetcher.watched, rows), key=lambda it: (it.at, -len(it.table.records)))
    faults = []
    for source in dict.fromkeys(it.source for it in placed):
        own = [it for it in placed if it.source == source]
        try:
            return _Trial(draft, fetcher, rows, own).run(scratch)
        except NeedsBrowser as fault:
            fault.request = address_of(own[0].reply.request)
            faults.append(fault)
    if faults:
        raise faults[0]
    return None


def _shown_rows(draft: DiscoveryFolder, fetcher: Fetcher) -> list[Row]:
    """A button that pages the list is clicked once, to see what it asks for. It may keep the earlier rows."""
    pages, paging = [it.as_fetched for it in draft.crawled_pages], draft.folder.work.paging
    if paging and paging.attribute == "click" and (start := draft.starts[0].source):
        clicked = replace(fetcher, kept=None, click=paging.value).fetch([start.url])
        pages = [*pages[:1], *(it.document for it in clicked if not isinstance(it, str))]
    rows: list[Row] = []
    for page in pages:
        rows += list(dropwhile(rows.__contains__, draft.wrapper.extract(page, warn=False)))
    return rows


def _placed(replies: Sequence[FetchedPage], rows: Sequence[Row]) -> Iterator[_Placed]:
    """Where each of its first records has a text of its own in the row, as a name is."""
    cells = [set(map(cell_text, row.values())) for row in rows]
    for reply in filter(is_json, replies):
        for table in json_tables(reply.data):
            texts = [{cell_text(it.value(one)) for it in table.columns} for one in table.records[:_SAMPLE]]
            common = set.intersection(*texts) if len(texts) > 1 else set()
            shared = [
                [len(row & its - common - {""}) for row, its in zip(cells[at:], texts, strict=False)]
                for at in range(len(rows))
            ]
            if places := [at for at, counts in enumerate(shared) if all(counts)]:
                yield _Placed(reply, table, max(places, key=lambda at: sum(shared[at])))


class _Trial:
    """Of one source. `placed` are its replies, in the order of the rows."""

    def __init__(
        self, draft: DiscoveryFolder, fetcher: Fetcher, rows: Sequence[Row], placed: Sequence[_Placed]
    ) -> None:
        self._draft, self._fetcher, self._rows, self._placed = draft, fetcher, rows, placed
        self._first = placed[0]
        records: list[Any] = []
        for it in placed:
            records += it.table.records if it.at == self._first.at + len(records) else ()
        self._table = replace(self._first.table, records=records)

    def run(self, scratch: Path) -> DirectRequest:
        first, page = self._first, self._draft.starts[0]
        if not all(only_reads(it.reply.request) for it in self._placed):
            raise NeedsBrowser("it may change something, so it is not repeated")
        if len({it.reply.request for it in self._placed}) < len({it.at for it in self._placed}):
            raise NeedsBrowser("it gives other records each time")
        shown = ShownColumns(self._rows[first.at :], self._table)
        seen = [it.reply.request for it in self._placed if it.at]
        asker = replace(self._fetcher, kept=None)
        request, paging = asker.ask(partial(_find_paging, first, self._rows[0], seen))
        if paging.shortfall:
            raise NeedsBrowser(f"its further pages were not found ({paging.shortfall})")
        shown.check(paging.records)
        own = {it.name: it for it in self._draft.folder.work.columns}
        columns = [
            replace(shown.columns[name], type=own[name].type, locale=own[name].locale or page.language)
            for name in self._draft.columns
        ]
        login, query = self._draft.folder.login, self._table.query
        with_tokens = JsonFlow([request], paging.attributes, query, columns, login=login, doubts=shown.doubts)
        flow = without_tokens(with_tokens, page, self._fetcher.watched)
        if flow is None:
            raise NeedsBrowser("only the page's script can give it its token")
        self._check(flow, paging, scratch / "direct.xml")
        return flow, self._table, paging, shown

    def _check(self, flow: JsonFlow, paging: JsonPaging, path: Path) -> None:
        """The flow itself is run, in a session of its own, for the rows that were shown and one more."""
        path.write_bytes(replace(flow, columns=[replace(it, type=None) for it in flow.columns]).as_xml())
        login, count = self._fetcher.login, len(self._rows)
        settings = {**self._fetcher.settings, **_QUIET, "NARY_LIMIT": count + 1}
        work = partial(crawl_here, str(path), dict(login.arguments if login else {}), settings)
        try:
            rows, summary = in_own_process(work, lambda: True) or ([], None)
        except NaryError:
            summary = None
        if not summary or summary.status:
            raise NeedsBrowser("it fails when it is asked directly")
        names = self._draft.columns
        shown, given = (
            [[cell_text(row.get(it)) for it in names] for row in its] for its in (self._rows, rows)
        )
        if given[:count] != shown:
            raise NeedsBrowser("it gives other rows when it is asked directly")
        is_whole = self._first.at + len(self._table.records) == count
        grows = any(it.source and it.source.grows for it in self._draft.starts)
        if len(given) > count and not (self._goes_on or grows or (is_whole and paging.is_stated)):
            raise NeedsBrowser("also some that the page does not show")
        if len(given) == count and self._goes_on and count == len(self._first.table.records):
            raise NeedsBrowser("not those of the further pages")

    @property
    def _goes_on(self) -> bool:
        return bool(self._draft.folder.work.paging or self._draft.extent.shortfall())


async def _find_paging(
    placed: _Placed, first_row: Row, seen: Sequence[TaskRequest], ask: Ask
) -> tuple[TaskRequest, JsonPaging]:
    """The request for the first records, which the page may have had in its markup, and how it goes on."""
    if not placed.at:
        return placed.reply.request, await PagingFinder(placed.reply, placed.table, seen).find(ask)
    for request in _first_requests(placed.reply.request):
        if not isinstance(reply := await ask(request), str):
            for it in _placed([reply], [first_row]):
                if it.table.query == placed.table.query:
                    return request, await PagingFinder(reply, it.table, seen).find(ask)
    raise NeedsBrowser("not those of the first page")


def _first_requests(request: TaskRequest) -> Iterator[TaskRequest]:
    for name in parameters(request):
        for pattern, values in (PAGE, (1, 0)), (OFFSET, (0,)), (CURSOR, (None,)):
            if pattern.fullmatch(plain_name(name)):
                yield from (with_value(request, name, it) for it in values)
