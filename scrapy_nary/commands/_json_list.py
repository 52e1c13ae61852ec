"""The table of ``scrapy nary discover`` where its rows are JSON: of an address, or of a page's request."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from scrapy.http import Response

from scrapy_nary.api.flow_writer import JsonFlow, secret_params, variable_for
from scrapy_nary.api.paging import JsonPaging, PagingFinder
from scrapy_nary.api.requests import is_paging, later_place
from scrapy_nary.api.shown_columns import ShownColumns
from scrapy_nary.api.tables import JsonTable, json_tables
from scrapy_nary.api.wanted import first_value, wanted_fields
from scrapy_nary.api.watched import address_of, direct_request
from scrapy_nary.commands._final_rules import Fault
from scrapy_nary.commands._found_tables import print_left_out, print_other_table, print_table
from scrapy_nary.crawling.replies import Ask, as_reply, is_json
from scrapy_nary.discovery.wanted import WantedColumn
from scrapy_nary.errors import NaryError, NothingFound
from scrapy_nary.excerpts import excerpt
from scrapy_nary.files import replacing
from scrapy_nary.flow.tasks import TaskRequest
from scrapy_nary.flow.web.requests import parameters
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.labeller.draft import FIRST_ROWS, DiscoveryFolder
from scrapy_nary.labeller.fetcher import Fetcher
from scrapy_nary.labeller.output import FLOW
from scrapy_nary.page.document import Document
from scrapy_nary.page.text import text_of
from scrapy_nary.terminal import printable, progress
from scrapy_nary.wording import counted

_SHOWN_JSON = re.compile(r'\{ ?"[^"]+" ?:')


def export_keys(urls: Sequence[str]) -> None:
    """Their flow reads the keys of JSON addresses from the environment, also when it is resumed."""
    os.environ.update({variable_for(name): it for name, it in secret_params(urls).items()})


def json_replies(urls: Sequence[str], replies: Iterable[FetchedPage | str]) -> list[FetchedPage]:
    """Empty unless each address has one."""
    found = {it.request.url: it for it in replies if not isinstance(it, str) and is_json(it)}
    return [found[it] for it in urls] if found.keys() >= set(urls) else []


def asked_as_json(first: Document, urls: Sequence[str], fetcher: Fetcher) -> list[FetchedPage]:
    """An API may show a browser its JSON in a page, and send it plain only if it is asked to."""
    shown = max(map(text_of, first.root.iter("pre")), key=len, default="")
    if not (_SHOWN_JSON.search(shown) and 2 * len(shown) > len(text_of(first.root))):
        return []
    return json_replies(urls, fetcher.ask(partial(_ask_for_json, urls)))


async def _ask_for_json(urls: Sequence[str], ask: Ask) -> list[FetchedPage | str]:
    return [await ask(TaskRequest(it, headers=(("Accept", "application/json"),))) for it in urls]


@dataclass
class JsonList:
    """`tables` are all those of the reply. One that `takes_all` has a column for every field."""

    flow: JsonFlow
    table: JsonTable
    paging: JsonPaging
    shown: ShownColumns | None = None  # Of a rendered page.
    tables: Sequence[JsonTable] = ()
    takes_all: bool = False
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of_replies(
        cls, replies: Sequence[FetchedPage], wanted: Sequence[WantedColumn], pick: int, fetcher: Fetcher
    ) -> Self:
        params = secret_params([it.request.url for it in replies])
        fetcher.secrets.hide(*params.values())
        reply, tables = next(
            ((it, found) for it in replies if (found := json_tables(it.data))), (replies[0], [])
        )
        if not tables:
            start = excerpt(" ".join(reply.text.split()), 120)
            raise NothingFound(
                f"{reply.request.url}: the reply has no list of records, or an empty one: {start}\n"
                "For other JSON, write a flow with <jmespath> steps"
            )
        tables.sort(key=lambda it: len(wanted_fields(it, wanted)[1]))
        if pick > len(tables):
            raise NaryError(f"--pick {pick}: the reply has {counted(len(tables), 'table')}")
        columns, faults = wanted_fields(table := tables[pick - 1], wanted)
        if faults:
            raise NothingFound("\n".join(faults))
        reply = max(replies, key=lambda it: len(table.records_in(it.data)))  # It is the likeliest to go on.
        table = replace(table, records=table.records_in(reply.data))
        paging = fetcher.ask(PagingFinder(reply, table).find)
        starts: dict[TaskRequest, TaskRequest] = {}
        for it in sorted(replies, key=lambda it: bool(later_place(it.request))):
            starts.setdefault(_less_paging(it.request) if paging.caption else it.request, it.request)
        flow = JsonFlow(
            [*starts.values()], paging.attributes, table.query, columns or table.columns, params=params
        )
        warnings = [
            f"the rows start at {place}; for the whole list, give the address of its first page"
            for place in filter(None, map(later_place, flow.starts))
        ]
        if paging.may_be_cut and not paging.shortfall:
            warnings.append(
                f"{len(table.records):,} records may be a first page, but no usual parameter gives more; "
                "if there are more, correct the <paginate> of the flow that --save DIR writes"
            )
        warnings += (
            f"the flow does not hold the address's key; set {variable_for(it)} to run it" for it in params
        )
        return cls(flow, table, paging, None, tables, not wanted, warnings)

    @classmethod
    def of_page(cls, draft: DiscoveryFolder, fetcher: Fetcher, scratch: Path) -> Self | None:
        """For a rendered table that turns out to need no browser. Raises NeedsBrowser."""
        with progress("Asking with no browser"):
            if not (found := direct_request(draft, fetcher, scratch)):
                return None
        direct = cls(*found)
        address, way = address_of(direct.flow.starts[0]), direct.paging.caption
        print(printable(f"No browser is needed: {address} gives the same rows{way and f', paged by {way}'}."))
        return direct

    @property
    def learns(self) -> bool:
        """Whether the replies that are not at hand may change the table."""
        return bool(self.takes_all or self.shown) and bool(self.paging.caption or len(self.flow.starts) > 1)

    def learn(self, responses: Iterable[Response]) -> None:
        """A field that first comes on a later page gets its column, or is left out. Raises NeedsBrowser."""
        records: list[Any] = []
        known: set[object] = set()
        for reply in filter(is_json, (as_reply(it, TaskRequest(it.url)) for it in responses)):
            table = replace(self.table, records=self.table.records_in(reply.data))
            if self.shown:
                self.shown.check(table.records)
            kinds = {(path, type(it)) for path, values in table.own_fields for it in values or [None]}
            if table.records and not kinds <= known:
                known |= kinds
                records += table.records
        self.table = replace(self.table, records=records or self.table.records)
        if self.takes_all:
            earlier, self.flow = self.flow.columns, replace(self.flow, columns=self.table.columns)
            if len(names := [it.name for it in self.flow.columns]) > len(earlier):
                print(printable(f"With those of later pages, the columns are: {', '.join(names)}."))

    @property
    def size(self) -> tuple[int, int]:
        """The rows and the pages at hand."""
        return len(self.table.records) + len(self.paging.records), 1 + bool(self.paging.records)

    def print_table(self, pick: int, limit: int | None) -> None:
        columns, records = self.flow.columns, [*self.table.records, *self.paging.records]
        rows = [{it.name: it.value(one) for it in columns} for one in records[: limit or FIRST_ROWS]]
        pages = counted(self.size[1], "page")
        print_table(
            f"Table {pick}: {counted(len(records), 'row')} on {pages}", [it.name for it in columns], rows
        )
        for number, table in enumerate(self.tables, 1):
            if number != pick:
                first = {it.name: it.value(table.records[0]) for it in table.columns}
                print_other_table(number, len(table.records), first)
        if self.paging.caption:
            print(printable(f"Paging: by {self.paging.caption}."))

    def print_account(self) -> None:
        read = [it.query for it in self.flow.columns]
        unread = (it for it in self.table.columns if not (self.takes_all or it.is_read_by(read)))
        varying = (it for it in unread if len({str(it.value(one)) for one in self.table.records}) > 1)
        print_left_out("Left out", [(it.name, first_value(self.table, it), "") for it in varying])

    def faults(self) -> list[Fault]:
        advice = "Correct the <paginate> of the flow that --save DIR writes"
        message = f"has more pages than can be followed: {self.paging.shortfall}. {advice}"
        return [(self.flow.starts[0].url.partition("?")[0], message, None)] if self.paging.shortfall else []

    def write_flow(self, folder: Path, login: str | None) -> Path:
        with replacing(folder / FLOW) as file:
            file.write(replace(self.flow, login=login).as_xml())
        return folder / FLOW


def _less_paging(request: TaskRequest) -> TaskRequest:
    """The same for the numbered pages of one list."""
    pairs = ((name, str(it)) for name, it in parameters(request).items())
    given = ((name, it) for name, it in pairs if not (is_paging(name) and it.isdecimal()))
    return TaskRequest(request.url.partition("?")[0], fields=tuple(sorted(given)))
