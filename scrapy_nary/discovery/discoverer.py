"""From pages with no labels to wrappers."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any, get_args

from scrapy.http import Response

from scrapy_nary.alignment.records import RecordFinder
from scrapy_nary.discovery.matching import matches
from scrapy_nary.discovery.proposal import Proposal
from scrapy_nary.discovery.ranking import ranked_tables
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.discovery.wanted import Columns, WantedColumn, wanted_columns
from scrapy_nary.discovery.wanted_proposal import WantedProposal
from scrapy_nary.errors import NaryError, PageError
from scrapy_nary.garbage import rare_collections
from scrapy_nary.learning.options import Records
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import PAGE_SUFFIXES, ClientResponse, Document, PageSource, parse
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.view import View

MAX_TABLES = 5


class FoundWrappers(Sequence[Wrapper]):
    """A read-only list. The rules of each wrapper are written when it is first asked for."""

    def __init__(self, found: Sequence[Proposal]) -> None:
        self._found = found

    def __iter__(self) -> Iterator[Wrapper]:
        return (it.wrapper for it in self._found if it.wrapper)

    def __getitem__(self, at: Any) -> Any:
        return list(islice(self, at + 1 if isinstance(at, int) and at >= 0 else None))[at]

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return bool(self._found)

    def __eq__(self, other: object) -> bool:
        return list(self) == other

    def __repr__(self) -> str:
        return repr(list(self))


def discover(
    pages: PageSource | Iterable[PageSource],
    columns: Columns | None = None,
    example: Mapping[str, Any] | None = None,
    *,
    records: Records = "auto",
    tables: int = MAX_TABLES,
) -> Sequence[Wrapper]:
    """Wrappers for the tables in some pages of one template, best first. Empty if there is no table.

    `pages` is a folder, one page or several; a page is what `Wrapper.extract` takes. `columns` are the
    names of those wanted, or an item class, and `example` has values of one record on the first page. A
    column that fits nothing is left out, with a warning, and a doubt gives one too. `records` says
    whether a page has "one" record or "many". `tables` is the most to give.
    """
    if records not in get_args(Records):
        raise NaryError(f'records={records!r} is not known; use "auto", "one" or "many"')
    wanted = wanted_columns(columns, example)
    found = proposals(_documents(pages), records, max(tables, 0), wanted)
    for message in (*found[0].unmatched.values(), *found[0].doubts) if found else ():
        warnings.warn(message, stacklevel=2)
    return FoundWrappers(found if found and found[0].wrapper else [])


def proposals(
    documents: Sequence[Document],
    records: Records = "auto",
    most: int = MAX_TABLES,
    wanted: Sequence[WantedColumn] = (),
) -> list[Proposal]:
    """The first has a wrapper, unless it only tells why none of the `wanted` columns was found."""
    views = [View(it) for it in {document.text or id(document): document for document in documents}.values()]
    with rare_collections():
        finder = RecordFinder(list(map(PageIndex, views)))
        tables: Iterable[FoundTable] = ranked_tables(finder, records)
        if wanted:
            if not (tables := list(tables)) and records != "many" and any(it.example for it in wanted):
                tables = [FoundTable(finder, finder.detail)]  # The learner needs no table.
            asked: list[Proposal] = [WantedProposal(it, views, wanted) for it in matches(tables, wanted)]
            return (list(dropwhile(lambda it: not it.wrapper, asked)) or asked[:1])[:most]
        found = (Proposal(it, views) for it in tables)
        return list(islice(dropwhile(lambda it: not it.wrapper, found), most))


def _documents(pages: PageSource | Iterable[PageSource]) -> list[Document]:
    if isinstance(pages, str | os.PathLike) and "<" not in str(pages):
        path = Path(pages)
        if "://" in str(pages):
            raise PageError(f"{pages}: is an address; give saved pages, or run `scrapy nary discover` on it")
        pages = (
            sorted(it for it in path.iterdir() if it.suffix.lower() in PAGE_SUFFIXES)
            if path.is_dir()
            else [path]
        )
        if not pages:
            raise PageError(f"{path}: has no pages; save some there as NAME.html")
    elif isinstance(pages, Document | Response | ClientResponse | bytes | str | os.PathLike):
        pages = [pages]
    documents = [parse(page, f"page {number}") for number, page in enumerate(pages, 1)]
    if not documents:
        raise PageError("no page was given; give one or more pages of a template")
    return documents
