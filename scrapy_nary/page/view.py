"""What has been worked out about one page. Nothing is built until a rule asks for it."""

from collections.abc import Iterable
from copy import copy
from functools import cached_property
from itertools import tee
from typing import Any

from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.grid import CELL_TAGS, Grid, GridSlot, sibling_grid, table_grid
from scrapy_nary.page.json_tree import json_parts, json_tree
from scrapy_nary.page.text import text_of
from scrapy_nary.page.text_search import TextSearch


class View:
    """One that `remembers` keeps its readings too, for training, which reads the same texts many times.

    `json_tags` are the only tags that will be sought in the page's JSON, if that is known.
    """

    def __init__(
        self, document: Document, *, remembers: bool = False, json_tags: frozenset[str] | None = None
    ) -> None:
        self.document, self.remembers, self._json_tags = document, remembers, json_tags
        self.memo: dict[Any, Any] = {}
        self.starts: dict[Element, str] = {}  # Of texts, for the tests that judge by them.
        self.row_headers: dict[Element, str] = {}  # By the first cell of a row.
        self._texts: dict[Element, str] = {}
        self._grids: dict[Element, Grid] = {}
        self._heads: dict[Element, Grid] = {}
        self._tables: dict[Element, Element | None] = {}
        self._slots: dict[Element, GridSlot | None] = {}

    @cached_property
    def json(self) -> Element:
        return json_tree(self.document)

    def json_parts(self) -> Iterable[Element]:
        """With `json_tags`, a script is read only once the search gets there."""
        if self._json_tags is None:
            return (self.json,)
        if (parts := self.memo.get("json parts")) is None:
            parts = self.memo["json parts"] = tee(json_parts(self.document, self._json_tags), 1)[0]
        return copy(parts)

    def text_search(self, top: Element) -> TextSearch:
        if (search := self.memo.get(("texts", top))) is None:
            search = self.memo["texts", top] = TextSearch(top, self.document.source)
        return search

    def tree(self, name: str) -> Element:
        """The root of the "json" tree, or else of the page."""
        return self.json if name == "json" else self.document.root

    def text(self, element: Element) -> str:
        if (text := self._texts.get(element)) is None:
            text = self._texts[element] = text_of(element)
        return text

    def grid(self, table: Element) -> Grid:
        if (grid := self._grids.get(table)) is None:
            grid = self._grids[table] = table_grid(table, self.document.name)
        return grid

    def head(self, table: Element) -> Grid:
        """A grid that has at least the table's header rows."""
        if (grid := self._grids.get(table) or self._heads.get(table)) is None:
            grid = self._heads[table] = table_grid(table, self.document.name, head_only=True)
        return grid

    def table_of(self, element: Element) -> Element | None:
        """The nearest table around `element`."""
        parent = element.getparent()
        if parent not in self._tables:
            self._tables[parent] = next(element.iterancestors("table"), None)
        return self._tables[parent]

    def slot(self, element: Element) -> GridSlot | None:
        """The grid, row and column of the table cell that is or holds `element`."""
        if element in self._slots:
            return self._slots[element]
        cell = element
        while cell is not None and cell.tag not in CELL_TAGS:
            cell = cell.getparent()
        slot = None
        if cell is not None and (table := self.table_of(cell)) is not None:
            grid = self.grid(table)
            if place := grid.places.get(cell):
                r, c = place
                slot = GridSlot(grid, r, c)
        self._slots[element] = slot
        return slot

    def sibling_slot(self, cell: Element, from_end: bool) -> GridSlot | None:
        """The same, where `cell` is a cell of a table that is made of other elements."""
        row = cell.getparent()
        if row is None or (table := row.getparent()) is None:
            return None
        if (grid := self.memo.get((table, from_end))) is None:
            grid = self.memo[table, from_end] = sibling_grid(table, from_end)
        return GridSlot(grid, *grid.places[cell])
