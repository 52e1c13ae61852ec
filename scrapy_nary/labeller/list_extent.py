"""How far a discovered table goes on: the paging that a crawl follows, and the pages that it cannot."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from scrapy_nary.discovery.paging.controls import NextEvidence, evidence_for
from scrapy_nary.discovery.paging.more_pages import StatedTotal, sign_of_more, stated_total
from scrapy_nary.discovery.paging.next_link import address_of, find_next, next_controls
from scrapy_nary.discovery.paging.rules import Paging, find_paging
from scrapy_nary.labeller.flow_writer import scrolls
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.page.document import Element

_PLAIN = (NextEvidence.REL, NextEvidence.WORDS)


class Shortfall(NamedTuple):
    """The sign of more pages. If the crawl scrolls, it may yet come to `enough` rows."""

    message: str
    enough: int | None = None


class ListExtent:
    """For the folder's table. `is_main` if the pages were made for it, so that their total is about it."""

    def __init__(
        self, folder: Folder, pages: Sequence[SavedPage], starts: Sequence[SavedPage], *, is_main: bool
    ) -> None:
        assert folder.wrapper
        self._folder, self._wrapper, self._pages, self._is_main = folder, folder.wrapper, pages, is_main
        self._starts = [page for page in starts if page.source]

    @cached_property
    def paging(self) -> Paging | None:
        paging = find_paging([page.as_fetched for page in self._pages]) if self._goes_on else None
        totals = {total.path if total else None for total in map(self._total, self._starts)}
        return paging and replace(paging, total=totals.pop() if len(totals) == 1 else None)

    @cached_property
    def _goes_on(self) -> bool:
        """Whether the link that was found leads to more of this table."""
        if not (link := next(filter(None, (find_next(it.as_fetched) for it in self._starts)), None)):
            return False
        is_plain = link.numbered is not None or evidence_for(link.control) in _PLAIN
        if self._folder.work.one_record:
            return is_plain and len(self._starts) == 1
        first, *later = (self._wrapper.extract(page.document, warn=False) for page in self._pages)
        has_new_rows = not later or any(rows not in ([], first) for rows in later)
        return has_new_rows or (is_plain and self._is_main)  # The crawl then finds out what is wrong.

    def shortfall(self) -> Shortfall | None:
        is_scrolled = scrolls(self._folder)
        for page in self._starts:
            has_link = self._goes_on and find_next(page.as_fetched)
            if (has_link and self.paging) or not (records := self._records(page)):
                continue
            start = f"{page.as_fetched.url}: has more pages than can be followed"
            if has_link:
                return Shortfall(f"{start}: nothing marks its Next link on every page")
            total = self._total(page)
            sign = sign_of_more(page.as_fetched, records, is_scrolled=is_scrolled) or (
                total and f"it says “{total.text}”, but shows {len(records):,}"
            )
            if sign:
                return Shortfall(f"{start}: {sign}", total.number if total and is_scrolled else None)
        return None

    def other_next_link(self) -> str | None:
        """A Next link that is not followed, because its address is not that of more of this list."""
        if self._goes_on or not self._starts or not self._records(self._starts[0]):
            return None
        document = self._starts[0].as_fetched
        urls = (address_of(document, it) for it in next_controls(document) if evidence_for(it) in _PLAIN)
        return next((url for url in urls if url and url != document.url), None)

    def _records(self, page: SavedPage) -> list[Element]:
        """An element of each record, if the table is the page's main list."""
        if self._folder.work.one_record or not self._is_main:
            return []
        stages = zip(self._wrapper.columns, self._wrapper.cascades[0].stages, strict=True)
        own = [name for name, stage in stages if not stage.shared]
        rows = self._wrapper.locate(page.document)
        found = ([it.elements[0] for name in own if (it := row[name]) and it.elements] for row in rows)
        return [elements[0] for elements in found if elements]

    def _total(self, page: SavedPage) -> StatedTotal | None:
        records = self._records(page)
        return stated_total(page.document, records, len(records)) if records else None
