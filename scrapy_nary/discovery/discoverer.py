"""From pages with no labels to wrappers."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Literal, get_args

from scrapy.http import Response

from scrapy_nary.alignment.fields import Field
from scrapy_nary.alignment.records import RecordFinder
from scrapy_nary.discovery.adverts import advert_badges
from scrapy_nary.discovery.columns import LIST_COLUMNS, MAX_COLUMNS, in_order, limit
from scrapy_nary.discovery.filters import FilterSearch
from scrapy_nary.discovery.names import name_columns
from scrapy_nary.discovery.parts import parts_of
from scrapy_nary.discovery.prices import with_one_price
from scrapy_nary.discovery.ranking import is_worth_offering, ranked_tables, table_of
from scrapy_nary.discovery.rules import RuleWriter
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.discovery.totals import header_tests, listing_tests, total_tests
from scrapy_nary.drift.profile import take_profile
from scrapy_nary.errors import NaryError, PageError
from scrapy_nary.garbage import rare_collections
from scrapy_nary.page.document import PAGE_SUFFIXES, ClientResponse, Document, PageSource, parse
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.unpacking import unpacked
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.filters import Test
from scrapy_nary.wrapper.model import Wrapper
from scrapy_nary.wrapper.rules import Cascade, Stage

MAX_TABLES = 5

_MAX_TRIED = 2 * MAX_COLUMNS
_MAX_PARTS = 6
_PLENTY = 60  # A score, for each page.

Records = Literal["auto", "one", "many"]


def discover(
    pages: PageSource | Iterable[PageSource], *, records: Records = "auto", tables: int = MAX_TABLES
) -> list[Wrapper]:
    """Wrappers for the tables in some pages of one template, best first. Empty if there is no table.

    `pages` is a folder, one page or several; a page is what `Wrapper.extract` takes. `records` says whether
    a page has "one" record or "many". `tables` is the most to give.
    """
    if records not in get_args(Records):
        raise NaryError(f'records={records!r} is not known; use "auto", "one" or "many"')
    with rare_collections():
        return list(islice(proposals(_documents(pages), records), max(tables, 0)))


def proposals(documents: Sequence[Document], records: Records = "auto") -> Iterator[Wrapper]:
    """As `discover`, but each wrapper is made only when it is asked for."""
    documents = list({document.text or id(document): document for document in documents}.values())
    finder = RecordFinder([PageIndex(View(document)) for document in documents])
    views = [page.view for page in finder.site.pages]
    offered: list[FoundTable] = []
    for source, table in _tables(finder, with_code=records != "one"):
        is_wanted = records in ("auto", "one" if table.records.layout == "detail" else "many")
        if (
            is_wanted
            and is_worth_offering(source.site, table, offered)
            and (wrapper := _wrapper(source, table, views))
        ):
            offered.append(table)
            yield wrapper


def _tables(finder: RecordFinder, *, with_code: bool) -> Iterator[tuple[RecordFinder, FoundTable]]:
    """Best first. The pages' code is unpacked only when the tables that say much have been given."""
    tables = [(finder, it) for it in ranked_tables(finder)]
    while tables and tables[0][1].score > _PLENTY * len(finder.site.pages):
        yield tables.pop(0)
    documents = [page.view.document for page in finder.site.pages]
    if with_code and not documents[0].is_xml:
        code = RecordFinder([PageIndex(View(unpacked(it)[0])) for it in documents], in_code=True)
        tables += [(code, it) for it in ranked_tables(code)]
    yield from sorted(tables, key=lambda pair: -pair[1].score)


def _wrapper(finder: RecordFinder, table: FoundTable, views: Sequence[View]) -> Wrapper | None:
    """None if no rules give the table."""
    badges = advert_badges(finder.site, table.records, table.columns)
    tests = {Test("self", "inner-text", it, negated=True) for it in badges}
    tests |= total_tests(finder.site, table.records, table.columns)
    tests |= header_tests(table.records, table.columns) | listing_tests(finder.site, table.records)
    search = FilterSearch(finder.site)
    if tests:
        seeds = [it.seed for it in table.records.records]
        kept = set(seeds).intersection(*(search.passing(it, seeds) for it in tests))
        records = tuple(it for it in table.records.records if it.seed in kept)
        if not records:
            return None
        table = table_of(finder, replace(table.records, records=records))
    writer = RuleWriter(search, table.records)
    stages = with_one_price(_stages(writer, table))
    if all(stage.shared for stage in stages.values()):
        return None
    columns = in_order(table.records, table.fields, list(stages))
    seed = replace(writer.seed(tests), tree="unpacked") if finder.in_code else writer.seed(tests)
    own = [field for field, stage in stages.items() if not stage.shared and not field.whole]
    filled = Counter(number for field in own for number in field.cells)
    least = 2 if table.records.layout != "detail" and min(filled.values()) > 3 else 1
    cascades = [Cascade(seed, tuple(stages[field] for field in columns), min_own_values=least)]
    profile = take_profile(cascades, views)
    return Wrapper(name_columns(table.records, columns), cascades, profile) if profile else None


def _stages(writer: RuleWriter, table: FoundTable) -> dict[Field, Stage]:
    """The best columns that have a rule. The parts of the best texts are columns too."""
    found = (
        (it, writer.list_stage(it) or writer.paragraphs_stage(it) or writer.stage(it))
        for it in table.columns[:_MAX_TRIED]
    )
    most = limit(table.records, table.columns)
    stages = dict(islice(((field, stage) for field, stage in found if stage), most))
    known = {(n, cell.value) for field in stages for n, cell in field.cells.items()}
    parts = {
        part: writer.part_stage(part, stage)
        for field, stage in islice(stages.items(), LIST_COLUMNS)
        if stage.routes[0].nth
        for part in parts_of(field)
        if not known.issuperset((n, cell.value) for n, cell in part.cells.items())
    }
    parts = dict(islice(parts.items(), _MAX_PARTS))
    return dict(islice(stages.items(), MAX_COLUMNS - len(parts))) | parts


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
