"""Rows from an earlier crawl. They may be many, from other pages, typed, or out of date."""

import heapq
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from scrapy_nary.learning.repair.pieces import NewPage
from scrapy_nary.page.text import squeeze
from scrapy_nary.tables.cells import LIST_SEPARATOR, Cell
from scrapy_nary.wrapper.profile.model import MAX_VALUE_LENGTH

MAX_KNOWN_ROWS = 5000

_WORD = re.compile(r"[^\W\d_]+|\d+")
_ORIGIN = re.compile(r"^(?:https?:)?//[^/]*", re.IGNORECASE)

# For each column, the items of its cell: none for null, and one unless it is a list.
KnownRow = tuple[tuple[str, ...], ...]


@lru_cache(maxsize=1 << 16)
def key_of(value: str, is_link: bool) -> str:
    """What two spellings of a value share. A crawl's links are absolute, and a page's may not be."""
    if is_link:
        path, mark, query = _ORIGIN.sub("", value).partition("?")
        value = path.rstrip("/").rpartition("/")[2] + mark + query or value
    return squeeze(value[:MAX_VALUE_LENGTH])


def rows_on_pages(
    rows: Iterable[Mapping[str, Cell]],
    columns: Sequence[str],
    lists: Sequence[bool],
    pages: Sequence[NewPage],
) -> list[KnownRow]:
    """The rows with a third of their values on the pages, by their words. Of many, those with most."""
    texts = (text for page in pages for _, _, text in (*page.readings, *page.attributes()))
    words = {word for text in texts for word in _WORD.findall(text)}

    def share(row: KnownRow) -> float:
        cells = [
            _WORD.findall(key_of(cell[0], True) if "://" in cell[0] else cell[0]) for cell in row if cell
        ]
        return sum(map(words.issuperset, cells)) / max(len(cells), 1)

    known = (tuple(map(_items, map(row.get, columns), lists)) for row in rows)
    scored = ((found, row) for row in known if (found := share(row)) >= 1 / 3)
    return list(dict.fromkeys(row for _, row in heapq.nlargest(MAX_KNOWN_ROWS, scored, key=lambda it: it[0])))


def _items(cell: Cell, is_list: bool) -> tuple[str, ...]:
    if isinstance(cell, str):
        cell = tuple(cell.split(LIST_SEPARATOR)) if is_list else (cell,)
    return tuple(filter(None, cell or ()))
