"""From pages with no labels to wrappers."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any, get_args

from scrapy.http import Response

from scrapy_nary.alignment.records import RecordFinder
from scrapy_nary.discovery.proposal import Proposal
from scrapy_nary.discovery.ranking import ranked_tables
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
    pages: PageSource | Iterable[PageSource], *, records: Records = "auto", tables: int = MAX_TABLES
) -> Sequence[Wrapper]:
    """Wrappers for the tables in some pages of one template, best first. Empty if there is no table.

    `pages` is a folder, one page or several; a page is what `Wrapper.extract` takes. `records` says whether
    a page has "one" record or "many". `tables` is the most to give.
    """
    if records not in get_args(Records):
        raise NaryError(f'records={records!r} is not known; use "auto", "one" or "many"')
    return FoundWrappers(proposals(_documents(pages), records, max(tables, 0)))


def proposals(
    documents: Sequence[Document], records: Records = "auto", most: int = MAX_TABLES
) -> list[Proposal]:
    """The first surely has a wrapper."""
    views = [View(it) for it in {document.text or id(document): document for document in documents}.values()]
    with rare_collections():
        tables = ranked_tables(RecordFinder(list(map(PageIndex, views))), records)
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
