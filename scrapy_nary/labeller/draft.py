"""A labeller's folder that `scrapy nary discover` fills, with no clicks."""

import glob
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from scrapy_nary.discovery import obstacles
from scrapy_nary.discovery.discoverer import discover, proposals
from scrapy_nary.discovery.proposal import Proposal
from scrapy_nary.discovery.wanted import WantedColumn
from scrapy_nary.drift.profile import take_profile
from scrapy_nary.errors import NaryError, NothingFound
from scrapy_nary.labeller import output
from scrapy_nary.labeller.fetcher import Fetched, Fetcher
from scrapy_nary.labeller.flow_writer import DETAILS_WRAPPER, WRAPPER, flow_for
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.list_extent import ListExtent
from scrapy_nary.labeller.live_table import LiveTable
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.proposals import Listed, as_work, with_types
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import PAGE_SUFFIXES, parse
from scrapy_nary.tables.cells import Cell
from scrapy_nary.wording import counted
from scrapy_nary.wrapper.rules import Row, Value

LIST_PAGES = 5
FIRST_ROWS = 5

_MOST_PAGES = 10  # Of those given, the most that tables are looked for in.
_SPREAD_DETAILS = 5  # Beside those of the first rows: a value that few records have needs more pages.
_REFUSALS = tuple(f"HTTP {status}" for status in (401, 403, 429, 451, 503))


class DiscoveryFolder:
    """`tables` are those found, best first, and `warnings` what the user should know."""

    extent: ListExtent  # Once a table is chosen.

    def __init__(self, path: Path, wanted: Sequence[WantedColumn] = ()) -> None:
        self.folder, self.wanted = Folder(path), wanted
        self.tables: list[Proposal] = []
        self.warnings: list[str] = []
        self._names: dict[str, str] = {}  # Page -> the user's file that it is a copy of.

    @property
    def pages(self) -> list[SavedPage]:
        return self.folder.pages[:_MOST_PAGES]

    @property
    def starts(self) -> list[SavedPage]:
        return [page for page in self.pages if self.folder.is_start(page)] or self.pages

    def fetch(self, urls: Sequence[str], fetcher: Fetcher) -> None:
        results = replace(fetcher, fill_to=LIST_PAGES).fetch(urls)
        if failures := [_with_advice(it) for it in results[: len(urls)] if isinstance(it, str)]:
            raise NothingFound("\n".join(failures))
        for number, fetched in enumerate(results):
            # The crawl deals with a later page that is wrong.
            if not isinstance(fetched, str) and (number < len(urls) or not _is_blocked(fetched)):
                self.folder.add(fetched, is_start=number < len(urls))

    def copy(self, files: Sequence[str]) -> None:
        """Take some of the user's pages, from all over the list of them."""
        self.folder.path.mkdir(exist_ok=True)
        for file in map(Path, _spread(files, _MOST_PAGES)):
            parse(file)  # So that a fault names their file.
            stem = file.stem.lstrip(".")
            while any(self.folder.path.glob(f"{glob.escape(stem)}.*")):
                stem += "_"
            copy = self.folder.path / (
                stem + (file.suffix if file.suffix.lower() in PAGE_SUFFIXES else ".html")
            )
            shutil.copyfile(file, copy)
            self._names[copy.name] = str(file)
        self.folder = Folder(self.folder.path)

    def find_tables(self) -> None:
        usable = [page for page in self.pages if not obstacles.is_block_page(page.document)]
        self.tables = proposals([page.document for page in usable], wanted=self.wanted) if usable else []
        if not self.tables:
            raise NothingFound(
                self._why_nothing(self.pages, "give two or more pages if each is about one thing")
            )
        for page in self.starts:
            if page not in usable:
                self.warnings.append(f"{self._name(page)}: is a block page, such as a captcha")
        first = self.starts[0]
        if _can_render(first) and obstacles.is_shell(first.document):
            self.warnings.append("a script fills part of the page; if your table is not here, add --render")

    def choose(self, number: int) -> None:
        """Take the table of this number, counted from 1."""
        if number > len(self.tables):
            raise NaryError(f"--pick {number}: the pages have {counted(len(self.tables), 'table')}")
        if unmatched := self.tables[number - 1].unmatched:
            raise NothingFound("\n".join(unmatched.values()))
        if not (wrapper := self.tables[number - 1].wrapper):
            raise NothingFound(
                f"--pick {number}: no rules give this table; click its values in `scrapy nary label`"
            )
        _take(self.folder, wrapper, self.pages, {})
        self.extent = ListExtent(self.folder, self.pages, self.starts, is_main=number == 1)
        work = with_types(self.folder.work, self.wanted)
        self.folder.store(replace(work, paging=self.extent.paging), self.wrapper)

    @property
    def wrapper(self) -> Wrapper:
        assert self.folder.wrapper
        return self.folder.wrapper

    @property
    def crawled_pages(self) -> list[SavedPage]:
        """Those of the pages that the crawl will read."""
        return self.pages if self.folder.work.paging else self.starts

    def add_details(self, fetcher: Fetcher) -> None:
        """Fetch the own pages of some rows, and take the columns that the list lacks."""
        column, linked = self._own_links()
        urls = list(
            dict.fromkeys([*list(linked)[:FIRST_ROWS], *_spread(list(linked)[FIRST_ROWS:], _SPREAD_DETAILS)])
        )
        results, details = fetcher.fetch(urls), self.folder.details
        for fetched in results:
            if not isinstance(fetched, str) and not _is_blocked(fetched):
                details.add(fetched, is_start=False)
        if not details.pages:
            cause = results[0] if isinstance(results[0], str) else f"{urls[0]}: is a block page"
            raise NothingFound(f"--details: {cause}")
        tables = discover([page.document for page in details.pages], records="one", tables=1)
        rows = [linked[page.source.url] for page in details.pages if page.source]
        listed = {name: {_as_cell(row[name]) for row in rows} for name in self.wrapper.columns}
        if not tables or not _take(details, tables[0], details.pages, listed):
            advice = "they add nothing to the list, so leave --details out"
            raise NothingFound(f"--details: {self._why_nothing(details.pages, advice)}")
        self.folder.store(replace(self.folder.work, link=column), self.wrapper)

    def _own_links(self) -> tuple[str, dict[str, Row]]:
        """The column that leads to most different pages of the site, and a row for each of those."""
        rows = [
            (page, row)
            for page in self.crawled_pages
            for row in self.wrapper.extract(page.document, warn=False)
        ]
        found: dict[str, dict[str, Row]] = {}
        for name in (it.name for it in self.folder.work.columns if it.kind == "link"):
            found[name] = {}
            for page, row in rows:
                url = page.web_address(link) if isinstance(link := row[name], str) else None
                if url and page.source and _is_other_page_of_site(url, page.source.final_url):
                    found[name].setdefault(url, row)
        is_own = 2 * len(found.get("link", ())) > len(rows)
        column = "link" if is_own else max(found, key=lambda it: len(found[it]), default="")
        if len(found.get(column, ())) < 2:
            raise NothingFound("--details: the rows have no links to pages of their own on this site")
        return column, found[column]

    def rows(self) -> tuple[list[str], list[Row]]:
        """The columns, and the rows of the pages at hand. Only the first few have their details."""
        rows = [
            row for page in self.crawled_pages for row in self.wrapper.extract(page.as_fetched, warn=False)
        ]
        link, details = self.folder.work.link, self.folder.details
        if not link or not details.wrapper:
            return self.wrapper.columns, rows
        for row in rows[:FIRST_ROWS]:
            if page := details.page_from(str(row[link]).partition("#")[0]):
                row.update(*details.wrapper.extract(page.as_fetched, warn=False)[:1])
        return self.wrapper.columns + details.wrapper.columns, rows

    def write_flow(self) -> Path:
        """Write only what a crawl needs."""
        folder, details = self.folder, self.folder.details if self.folder.work.link else None
        self.wrapper.save(folder.path / output.OUT / WRAPPER)
        if details and details.wrapper:
            details.wrapper.save(folder.path / output.OUT / DETAILS_WRAPPER)
        (folder.path / output.FLOW).write_bytes(flow_for(folder, details))
        return folder.path / output.FLOW

    def save(self) -> output.Saved:
        """Write label files too. Nothing is learnt, so the crawl gives the rows that were shown."""
        folders = [self.folder, self.folder.details] if self.folder.work.link else [self.folder]
        return output.save(*(output.untrained(LiveTable(it)) for it in folders))

    def _why_nothing(self, pages: Sequence[SavedPage], advice: str) -> str:
        for page in pages:
            if cause := obstacles.why_no_table(page.document, can_render=_can_render(page)):
                return f"{self._name(page)}: {cause}"
        return f"{self._name(pages[0])}: no table was found; {advice}"

    def _name(self, page: SavedPage) -> str:
        return page.source.url if page.source else self._names[page.name]


def _take(folder: Folder, found: Wrapper, pages: Sequence[SavedPage], listed: Listed) -> bool:
    """Store the table as the folder's work. False if it has no column beyond those `listed`."""
    work, wrapper = as_work(folder.work, found, pages, listed)
    if work.columns and work.names != wrapper.columns:
        kept = [wrapper.columns.index(name) for name in work.names]
        cascades = [replace(it, stages=tuple(it.stages[at] for at in kept)) for it in wrapper.cascades]
        wrapper = Wrapper(work.names, cascades, take_profile(cascades, [it.index.view for it in pages]))
    folder.store(work, wrapper)
    return bool(work.columns)


def _spread(items: Sequence[str], count: int) -> list[str]:
    return [items[at] for at in sorted({len(items) * number // count for number in range(count)}) if items]


def _as_cell(value: Value | None) -> Cell:
    return tuple(value) if isinstance(value, list) else value


def _is_other_page_of_site(url: str, page: str) -> bool:
    short, long = sorted(((urlsplit(it).hostname or "").removeprefix("www.") for it in (url, page)), key=len)
    return url != page and f".{long}".endswith(f".{short}")


def _can_render(page: SavedPage) -> bool:
    return not (page.source and page.source.is_rendered)


def _is_blocked(fetched: Fetched) -> bool:
    return obstacles.is_block_page(parse(fetched.body))


def _with_advice(failure: str) -> str:
    if failure.endswith(_REFUSALS):
        return f"{failure}: the site answers with a block page. {obstacles.BLOCK_ADVICE}"
    return failure
