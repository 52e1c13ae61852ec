"""What ``scrapy nary discover`` prints of the tables that it found."""

import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich.cells import cell_len, set_cell_size

from scrapy_nary.excerpts import redacted
from scrapy_nary.labeller.asked_columns import left_out_of_details
from scrapy_nary.labeller.draft import FIRST_ROWS, DiscoveryFolder
from scrapy_nary.tables.exporters import as_text
from scrapy_nary.terminal import print_rows, printable
from scrapy_nary.wording import counted
from scrapy_nary.wrapper.rules import Row, Value

_CELL_WIDTH = 36
_GAP = 3
_PIPE_WIDTH = 110


def print_tables(draft: DiscoveryFolder, pick: int, limit: int | None) -> None:
    columns, rows = draft.columns, draft.rows(limit or FIRST_ROWS)
    count = min(limit or FIRST_ROWS, FIRST_ROWS if draft.folder.work.link else len(rows))
    for page in draft.moved[:FIRST_ROWS]:
        print(printable(f"{page.url} is redirected to {page.final_url}"))
    pages = counted(len(draft.crawled_pages), "page")
    print_table(f"Table {pick}: {counted(len(rows), 'row')} on {pages}", columns, rows[:count])
    for number, proposal in enumerate(draft.tables, 1):
        if number != pick:
            print_other_table(number, len(proposal.table.records.records), proposal.first_row())
    if paging := draft.folder.work.paging:
        print(printable(f"Paging: by “{paging.caption}”."))
    sys.stdout.flush()


def print_table(title: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
    shown = [{name: _short(row.get(name)) for name in columns} for row in rows]
    print(f"{title}, {counted(len(columns), 'column')}")
    for band in _bands(columns, shown):
        print()
        print_rows(band, shown)
    print()


def print_other_table(number: int, count: int, first: Mapping[str, Value | None]) -> None:
    example = ", ".join(filter(None, map(_short, first.values())))
    line = f"--pick {number}: {counted(count, 'row')} of {_cut(', '.join(first), 40)}"
    print(printable(_cut(f"{line}, such as {example}", _width())))


def print_left_out(title: str, fields: Iterable[tuple[str, Value, str]]) -> None:
    """Each has a name, a value, and perhaps a reason."""
    if said := [f"{name} (“{_short(value)}”{reason and f'; {reason}'})" for name, value, reason in fields]:
        print(printable(f"{title}: {', '.join(said)}"))


@contextmanager
def reporting_changes(draft: DiscoveryFolder) -> Iterator[None]:
    """Around the learning from all pages."""
    pages, earlier = len(draft.learnt_pages), draft.columns
    yield
    if len(draft.learnt_pages) > pages:
        line = f"Chose the rules again, from the {len(draft.learnt_pages)} pages that show most"
        if draft.columns != earlier:
            line += f". The columns are now: {', '.join(draft.columns)}"
        print(printable(f"{line}."))


def print_account(draft: DiscoveryFolder) -> None:
    """What the pages that were learnt from have, and the table has not."""
    of_details = left_out_of_details(draft.table, draft.details_table) if draft.details_table else []
    for left_out, where in (draft.table.left_out, ""), (of_details, " of the details"):
        print_left_out(f"Left out{where}", ((it.name, it.value, it.reason) for it in left_out))
    if skipped := draft.table.skipped:
        kinds = (f"{counted(it.count, it.reason)} (“{_short(it.example)}”)" for it in skipped)
        print(
            printable(f"No rows, on the {counted(len(draft.pages), 'page')} learnt from: {', '.join(kinds)}")
        )
    if button := draft.extent.unpressed_button():
        print(
            printable(f"“{button}”, after the list, is not pressed. If it loads more, add <paginate click>.")
        )
    if link := draft.extent.other_link:
        print(printable(f"The Next link is not followed: {link} is not more of this list."))


def doubts_about(draft: DiscoveryFolder) -> Iterator[str]:
    """Where the rules and the pages that they were written from disagree."""
    for table in filter(None, (draft.table, draft.details_table)):
        yield from table.doubts
        records = len(table.table.records.records)
        if columns := [
            f"{name} in {count:,}" for name, count in table.inexact.items() if name in draft.columns
        ]:
            yield f"of the {counted(records, 'row')} learnt from, the rules may misread {', '.join(columns)}"


def _width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPE_WIDTH


def _bands(columns: Sequence[str], rows: Sequence[dict[str, str | None]]) -> Iterator[list[str]]:
    """A table that is too wide is printed in parts, one below the other."""
    band: list[str] = []
    room = _width()
    for name in columns:
        width = max(cell_len(it) for it in (name, *(row[name] or "" for row in rows))) + _GAP
        if band and width > room:
            yield band
            band, room = [], _width()
        band.append(name)
        room -= width
    yield band


def _short(value: Value | None) -> str | None:
    if value is None:
        return None
    text = " ".join(redacted(as_text(value)).split())
    if isinstance(value, str) and re.match(r"https?://[^/\s]+/\S+$", text):
        path = text[text.index("/", len("https://")) :]
        return "…" + path[1 - _CELL_WIDTH :]
    return _cut(text, _CELL_WIDTH)


def _cut(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
