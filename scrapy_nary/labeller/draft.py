"""A labeller's folder that `scrapy nary discover` fills, with no clicks."""

import glob
import shutil
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from urllib.parse import urlsplit

from scrapy_nary.discovery import obstacles
from scrapy_nary.discovery.discoverer import MAX_TABLES
from scrapy_nary.discovery.non_records import shows_records_again
from scrapy_nary.discovery.proposal import Proposal
from scrapy_nary.discovery.sample import same_table
from scrapy_nary.discovery.wanted import WantedColumn
from scrapy_nary.errors import NaryError, NothingFound
from scrapy_nary.labeller import output
from scrapy_nary.labeller.asked_columns import AskedColumns
from scrapy_nary.labeller.column_types import converted
from scrapy_nary.labeller.fetcher import Fetched, Fetcher
from scrapy_nary.labeller.flow_writer import DETAILS_WRAPPER, WRAPPER, flow_for, scrolls
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.frames import frame_with_list, unread_frames
from scrapy_nary.labeller.list_extent import ListExtent, record_elements
from scrapy_nary.labeller.live_table import LiveTable
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import profiled
from scrapy_nary.labeller.proposals import Listed, as_work, with_types
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import PAGE_SUFFIXES, Document, parse
from scrapy_nary.page.signature import step, step_pairs
from scrapy_nary.page.urls import base_of, resolve
from scrapy_nary.sampling import spread
from scrapy_nary.tables.cells import Cell
from scrapy_nary.wording import counted
from scrapy_nary.wrapper.rules import Row, Value

LIST_PAGES = 5
FIRST_ROWS = 5
MOST_PAGES = 10  # Of those given, the most that tables are first looked for in.

_FEW_ROWS = 10
_MOST_TABLES = 20  # Among which the chosen one is looked for again.
_SPREAD_DETAILS = 5  # Beside those of the first rows: a value that few records have needs more pages.
_REFUSALS = tuple(f"HTTP {status}" for status in (403, 429, 451, 503))


class DiscoveryFolder:
    """`tables` are those found, best first, and `warnings` what the user should know.

    `pages` are those of the folder that the rules are learnt from. The `moved` starts were redirected.
    """

    # Once a table is chosen.
    table: Proposal
    extent: ListExtent

    def __init__(
        self, path: Path, wanted: Sequence[WantedColumn] = (), *, with_details: bool = False
    ) -> None:
        self.folder, self._asked = Folder(path), AskedColumns(wanted, with_details=with_details)
        self.pages: list[SavedPage] = []
        self.tables: list[Proposal] = []
        self.details_table: Proposal | None = None
        self.moved: list[Fetched] = []
        self.warnings: list[str] = []
        self.frame_fault: tuple[str, str] | None = None  # A small table stands beside an unread frame.
        self._empty_frames: set[str] = set()
        self._names: dict[str, str] = {}  # Page -> the user's file that it is a copy of.

    @property
    def starts(self) -> list[SavedPage]:
        return [page for page in self.pages if page in self.folder.starts] or self.pages

    def fetch(self, urls: Sequence[str], fetcher: Fetcher, *, are_frames: bool = False) -> None:
        results = replace(fetcher, fill_to=LIST_PAGES).fetch(urls)
        if failures := [_with_advice(it) for it in results[: len(urls)] if isinstance(it, str)]:
            raise NothingFound("\n".join(failures))
        framed = urls if are_frames or fetcher.render else self._into_frames(results[: len(urls)], fetcher)
        if list(framed) != list(urls):
            self.fetch(framed, fetcher, are_frames=True)
            return
        for number, fetched in enumerate(results):
            # The crawl deals with a later page that is wrong.
            if not isinstance(fetched, str) and (number < len(urls) or not _is_blocked(fetched)):
                self.folder.add(fetched, is_start=number < len(urls))
        self.pages = self.folder.pages[:MOST_PAGES]
        starts = (it for it in results[: len(urls)] if not isinstance(it, str))
        self.moved = [it for it in starts if obstacles.is_moved(it.url, it.final_url)]

    def _into_frames(self, starts: Sequence[Fetched | str], fetcher: Fetcher) -> list[str]:
        """The address of each start, or of its frame if that holds the list."""
        urls = []
        for page in (it for it in starts if not isinstance(it, str)):
            frame, empty = frame_with_list(page, fetcher, lambda it: self._asked.in_list([it], 1))
            self._empty_frames |= empty
            if frame:
                self.warnings.append(f"{page.url}: its list is in a frame, so {frame} is read instead")
            urls.append(frame or page.url)
        return list(dict.fromkeys(urls))

    def _unread_frame(self, page: SavedPage) -> str | None:
        urls = (it for it in unread_frames(page.as_fetched) if it not in self._empty_frames)
        return next(
            (
                f"has a frame, {it}, that was not read. If the table is in it, give that address."
                for it in urls
            ),
            None,
        )

    def copy(self, files: Sequence[str]) -> None:
        """Add some of the user's pages."""
        self.folder.path.mkdir(exist_ok=True)
        for file in map(Path, files):
            parse(file)  # So that a fault names their file.
            stem = file.stem.lstrip(".")
            while any(self.folder.path.glob(f"{glob.escape(stem)}.*")):
                stem += "_"
            copy = self.folder.path / (
                stem + (file.suffix if file.suffix.lower() in PAGE_SUFFIXES else ".html")
            )
            shutil.copyfile(file, copy)
            self._names[copy.name] = str(file)
            self.folder.all_pages.append(SavedPage(copy, parse(copy), None))
        self.pages = self.folder.pages

    # The table

    def find_tables(self) -> None:
        self.tables = self._proposals(MAX_TABLES)
        if not self.tables:
            self._refuse_other_pages(None)
            advice = "give two or more pages if each is about one thing"
            late = ", or --wait-for XPATH if the list comes late" if self.pages[0].is_rendered else ""
            raise NothingFound(self._why_nothing(self.pages, advice + late))
        for page in self.starts:
            if obstacles.is_block_page(page.document):
                self.warnings.append(f"{self._name(page)}: is a block page, such as a captcha")
        first = self.starts[0]
        if not first.is_rendered and obstacles.is_shell(first.document):
            self.warnings.append("a script fills part of the page; if your table is not here, add --render")
        self._refuse_other_pages(self.tables[0].wrapper)

    def _proposals(self, most: int) -> list[Proposal]:
        usable = [page.document for page in self.pages if not obstacles.is_block_page(page.document)]
        return self._asked.in_list(usable, most) if usable else []

    def _refuse_other_pages(self, wrapper: Wrapper | None) -> None:
        for page in self.moved:
            document, is_list = page.document, wrapper and wrapper.cascades[0].seed.tag
            records = record_elements(wrapper, document) if wrapper and is_list else []
            if cause := obstacles.why_other_page(document, page.url, records, is_permanent=page.is_permanent):
                moved = f"{page.url}: is redirected to {page.final_url}"
                raise NothingFound(f"{moved}, {cause}. {obstacles.REDIRECT_ADVICE}")

    def choose(self, number: int, fetcher: Fetcher) -> None:
        """Take the table of this number, counted from 1, and find its paging."""
        if number > len(self.tables):
            raise NaryError(f"--pick {number}: the pages have {counted(len(self.tables), 'table')}")
        self._asked.check(self.tables[number - 1], has_more_pages=len(self.pages) >= LIST_PAGES)
        if not self.tables[number - 1].wrapper:
            raise NothingFound(
                f"--pick {number}: no rules give this table; click its values in `scrapy nary label`"
            )
        self._take_table(self.tables[number - 1])
        self.extent = ListExtent(self.folder, self.pages, self.starts, is_main=number == 1)
        self.extent.look_past_starts(fetcher)
        self.store_paging()
        if frame := self._unread_frame(first := self.starts[0]):
            is_chosen = number > 1 or self._asked.columns or self.folder.work.one_record or not first.source
            if is_chosen or len(self.rows(0)) >= _FEW_ROWS:
                self.warnings.append(f"{self._name(first)}: {frame}")
            else:
                self.frame_fault = self._name(first), f"{frame} To keep this table, name its --columns"

    def _take_table(self, table: Proposal) -> None:
        assert table.wrapper
        self.table = table
        _take(self.folder, table.wrapper, self.pages, {}, self._asked.columns)

    def store_paging(self) -> None:
        table, rule = self.table.table, self.extent.paginate
        if rule and shows_records_again(table.records, table.copies):
            rule = replace(rule, distinct=True)
        self.folder.store(replace(self.folder.work, paginate=rule), self.wrapper)

    @property
    def has_unseen_pages(self) -> bool:
        """Whether the crawl may come to records that are not on the pages at hand."""
        return bool(self.folder.work.paging) or scrolls(self.folder) or len(self.folder.pages) > MOST_PAGES

    def learn_again(self, pages: Sequence[Fetched] = ()) -> None:
        """Write the rules of the chosen table anew, from these pages or else from all that were copied."""
        if pages:
            earlier, first = self.pages, self.starts[0]
            self.pages = sorted(_in_folder(self.folder, pages), key=lambda it: it.caption != first.caption)
            if set(self.pages) <= set(earlier):
                return
        close_calls = self.table.close_calls
        self._asked.settle(self.wrapper.extract(self.pages[0].document, warn=False))
        if not self._take_table_again():
            self.warnings.append(
                "the later pages do not show the same table, so its rules are the first pages'"
            )
        self.warnings += (it for name, it in close_calls.items() if name not in self.table.close_calls)

    def _take_table_again(self) -> bool:
        table = same_table(self.table, self._proposals(_MOST_TABLES))
        if not (table and table.wrapper) or table.unmatched:
            return False
        self._take_table(table)
        self.store_paging()
        if self.details_table:
            self._take_details(self.details_table, self.folder.details.pages, [])
        return True

    @property
    def wrapper(self) -> Wrapper:
        assert self.folder.wrapper
        return self.folder.wrapper

    @property
    def crawled_pages(self) -> list[SavedPage]:
        """Those of the pages that the crawl will read."""
        return self.pages if self.folder.work.paging else self.starts

    # The rows' own pages

    def add_details(self, fetcher: Fetcher) -> None:
        """Fetch the own pages of some rows, and take the columns that the list lacks."""
        if self._asked.columns and not self._asked.doubtful(self.table):
            self._divide_columns([])
            return
        column, (*linked,) = self._own_links()
        examples = (str(it[column]).partition("#")[0] for it in self.rows(0) if self._asked.is_example(it))
        chosen = [*linked[:FIRST_ROWS], *spread(linked[FIRST_ROWS:], _SPREAD_DETAILS), *islice(examples, 1)]
        urls = [it for it in dict.fromkeys(chosen) if it in linked]
        results, details = fetcher.for_details().fetch(urls), self.folder.details
        for fetched in results:
            if not isinstance(fetched, str) and not _is_blocked(fetched):
                details.add(fetched, is_start=False)
        if not details.pages:
            cause = results[0] if isinstance(results[0], str) else f"{urls[0]}: is a block page"
            raise NothingFound(f"--details: {cause}")
        if not self._asked.columns or self._divide_columns([page.document for page in details.pages]):
            self._learn_details(details.pages, [])

    def _divide_columns(self, details: Sequence[Document]) -> bool:
        """Of those that were asked for. False if the details get none."""
        if self._asked.divide(self.table, details) and not self._take_table_again():
            raise NothingFound(
                "--details: it is unclear which columns the list has; give an --example of each"
            )
        if not self._asked.of_details:
            self.warnings.append("--details: the list has all the columns, so its links are not followed")
        return bool(self._asked.of_details)

    def learn_details_again(self, pages: Sequence[Fetched], lists: Iterable[Document]) -> None:
        """From these pages too. `lists` have the rows that link to them."""
        details, earlier = self.folder.details, len(self.folder.details.pages)
        _in_folder(details, pages)
        if len(details.pages) > earlier:
            self._learn_details(details.pages, lists)

    def _learn_details(self, pages: Sequence[SavedPage], lists: Iterable[Document]) -> None:
        table = self._asked.in_details([page.document for page in pages], self._asked.of_details)
        self._take_details(table if table and not table.unmatched else self.details_table, pages, lists)

    def _take_details(
        self, table: Proposal | None, pages: Sequence[SavedPage], lists: Iterable[Document]
    ) -> None:
        column, urls = self._own_links()[0], {page.source.url for page in pages if page.source}
        documents = chain((page.as_fetched for page in self.folder.pages), lists)
        rows = [  # With their links as they are written, as the details have them.
            row
            for it in documents
            for row in self.wrapper.extract(replace(it, url=None), warn=False)
            if resolve(base_of(it, it.url or ""), str(row[column]), it.encoding).partition("#")[0] in urls
        ]
        listed = {name: {_as_cell(row[name]) for row in rows} for name in self.wrapper.columns}
        wanted, details = self._asked.columns, self.folder.details
        if not (
            table and table.wrapper and _take(details, table.wrapper, pages, {} if wanted else listed, wanted)
        ):
            advice = "they add nothing to the list, so leave --details out"
            raise NothingFound(f"--details: {self._why_nothing(pages, advice)}")
        self.details_table = table
        self.folder.store(replace(self.folder.work, link=column), self.wrapper)

    def _own_links(self) -> tuple[str, Collection[str]]:
        """The column that leads to most different pages of the site, and those pages."""
        rows = [
            (page, row)
            for page in self.crawled_pages
            for row in self.wrapper.extract(page.document, warn=False)
        ]
        found: dict[str, dict[str, None]] = {}
        for name in (it.name for it in self.folder.work.columns if it.kind == "link"):
            found[name] = {}
            for page, row in rows:
                url = page.web_address(link) if isinstance(link := row[name], str) else None
                if url and page.source and _is_other_page_of_site(url, page.source.final_url):
                    found[name].setdefault(url)
        is_own = 2 * len(found.get("link", ())) > len(rows)
        column = "link" if is_own else max(found, key=lambda it: len(found[it]), default="")
        if len(found.get(column, ())) < 2:
            raise NothingFound("--details: the rows have no links to pages of their own on this site")
        return column, found[column]

    # What comes of it

    @property
    def learnt_pages(self) -> list[SavedPage]:
        return self.pages + (self.folder.details.pages if self.details_table else [])

    @property
    def columns(self) -> list[str]:
        return [it.name for it in self._asked.columns] or self._all_columns

    @property
    def _all_columns(self) -> list[str]:
        return [*self.folder.work.names, *(self.folder.details.work.names if self.details_table else ())]

    def rows(self, shown: int = FIRST_ROWS) -> list[Row]:
        """Those of the pages at hand. The first few have their details, and those `shown` their types."""
        found = [
            (page, row)
            for page in self.crawled_pages
            for row in self.wrapper.extract(page.as_fetched, warn=False)
        ]
        rows = [_typed(self.folder, page, row) if at < shown else row for at, (page, row) in enumerate(found)]
        link, details = self.folder.work.link, self.folder.details
        if not link or not details.wrapper:
            return rows
        for row in rows[:FIRST_ROWS]:
            if page := details.page_from(str(row[link]).partition("#")[0]):
                own = details.wrapper.extract(page.as_fetched, warn=False)[:1]
                row.update(*(_typed(details, page, it) for it in own))
        return rows

    def write_flow(self, *, with_details: bool = True) -> Path:
        """Write only what a crawl needs."""
        folder, details = self.folder, self.folder.details if self.folder.work.link and with_details else None
        folder.write_output(folder.path / output.OUT / WRAPPER, self.wrapper.dumps())
        if details and details.wrapper:
            folder.write_output(folder.path / output.OUT / DETAILS_WRAPPER, details.wrapper.dumps())
        folder.write_output(folder.path / output.FLOW, flow_for(folder, details))
        return folder.path / output.FLOW

    def save(self) -> output.Saved:
        """Write label files too. Nothing is learnt, so the crawl gives the rows that were shown."""
        folders = [self.folder, self.folder.details] if self.folder.work.link else [self.folder]
        return output.save(*(output.untrained(LiveTable(it)) for it in folders))

    def _why_nothing(self, pages: Sequence[SavedPage], advice: str) -> str:
        for page in pages:
            cause = obstacles.why_no_table(page.document, can_render=not page.is_rendered)
            if cause := ". It also ".join(filter(None, [cause, self._unread_frame(page)])):
                return f"{self._name(page)}: {cause}"
        return f"{self._name(pages[0])}: no table was found; {advice}"

    def _name(self, page: SavedPage) -> str:
        return page.source.url if page.source else self._names[page.name]


def _take(
    folder: Folder, found: Wrapper, pages: Sequence[SavedPage], listed: Listed, wanted: Sequence[WantedColumn]
) -> bool:
    """Store the table as the folder's work. False if it has no column beyond those `listed`."""
    work, wrapper = as_work(folder.work, found, pages, listed)
    if work.columns and work.names != wrapper.columns:
        wrapper = profiled(wrapper, work.names, pages)
    folder.store(with_types(work, wanted), wrapper)
    return bool(work.columns)


def _typed(folder: Folder, page: SavedPage, row: Row) -> Row:
    cells = {it.name: converted(page, it, _as_cell(row[it.name])).value for it in folder.work.columns}
    return {name: list(it) if isinstance(it, tuple) else it for name, it in cells.items()}


def template_test(folder: Folder) -> Callable[[Document], bool]:
    """Whether a page has half of the markup that the folder's values stand in. A notice has not."""
    assert folder.wrapper
    page = folder.pages[0].document
    cells = (cell for row in folder.wrapper.locate(page) for cell in row.values() if cell)
    steps = {step(it) for cell in cells for it in cell.elements} & _steps(page)

    def fits(document: Document) -> bool:
        return 2 * len(steps & _steps(document)) >= len(steps) and not obstacles.is_block_page(document)

    return fits


def _steps(document: Document) -> set[str]:
    return {inner for _, inner in step_pairs(document.root)}


def _in_folder(folder: Folder, pages: Iterable[Fetched]) -> list[SavedPage]:
    """Those that it lacks are added."""
    known = {page.path.read_bytes(): page for page in folder.pages}
    return [known.get(it.body) or folder.add(it, is_start=False) for it in pages]


def _as_cell(value: Value | None) -> Cell:
    return tuple(value) if isinstance(value, list) else value


def _is_other_page_of_site(url: str, page: str) -> bool:
    short, long = sorted(((urlsplit(it).hostname or "").removeprefix("www.") for it in (url, page)), key=len)
    return url != page and f".{long}".endswith(f".{short}")


def _is_blocked(fetched: Fetched) -> bool:
    return obstacles.is_block_page(fetched.document)


def _with_advice(failure: str) -> str:
    if failure.endswith("HTTP 401"):
        return f"{failure}: it needs a valid key in the address, --cookies or --login"
    if failure.endswith(_REFUSALS):
        return f"{failure}: the site answers with a block page. {obstacles.BLOCK_ADVICE}"
    return failure
