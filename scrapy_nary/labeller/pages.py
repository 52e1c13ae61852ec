"""A saved page whose elements have numbers, by which the browser and the server speak of them."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ada_url import check_url
from lxml import etree

from scrapy_nary.labeller.work import Refusal
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.grid import MAX_COLSPAN, Grid, span, table_grid
from scrapy_nary.page.urls import base_of, resolve


@dataclass(frozen=True)
class PageOrigin:
    """Where a page was fetched from. `is_start` is false for one that was reached by its Next link."""

    url: str
    final_url: str
    is_start: bool
    is_rendered: bool


@dataclass(frozen=True, eq=False)
class SavedPage:
    path: Path
    document: Document
    source: PageOrigin | None
    _grids: dict[Element, Grid] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.path.name

    @cached_property
    def elements(self) -> list[Element]:
        return list(self.document.root.iter(etree.Element))

    @cached_property
    def numbers(self) -> dict[Element, int]:
        return {element: number for number, element in enumerate(self.elements)}

    def grid_columns(self, cell: Element) -> list[tuple[Element, int]]:
        """The columns that a table cell covers, each as (table, number)."""
        table = next(cell.iterancestors("table"), None)
        if table is not None and table not in self._grids:
            self._grids[table] = table_grid(table, self.name)
        if table is None or cell not in self._grids[table].places:
            return []
        start = self._grids[table].places[cell][1]
        return [(table, start + offset) for offset in range(min(span(cell, "colspan"), MAX_COLSPAN))]

    def element(self, number: int) -> Element:
        if not 0 <= number < len(self.elements):
            raise Refusal("That is no part of the saved page. Reload the labeller.")
        return self.elements[number]

    def absolute(self, address: str) -> str | None:
        """Where a link leads, if the page's own address is known."""
        if self.source is None:
            return None
        url = resolve(base_of(self.document, self.source.final_url), address, self.document.encoding)
        return url if check_url(url) else None
