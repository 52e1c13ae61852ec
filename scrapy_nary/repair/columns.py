"""The columns to find again, with what training and the rows of an earlier crawl say of each."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from statistics import fmean

from scrapy_nary.drift.profile import ColumnMatcher
from scrapy_nary.learning.spellings import meanings
from scrapy_nary.page.text import squeeze
from scrapy_nary.repair.candidates import NewPage, TextCandidate
from scrapy_nary.tables.cells import LIST_SEPARATOR, Cell
from scrapy_nary.wrapper.model import Wrapper
from scrapy_nary.wrapper.profile import MAX_VALUE_LENGTH, Profile
from scrapy_nary.wrapper.value_summary import SEPARATORS, TOKEN

MAX_KNOWN_ROWS = 5000
MAX_SEARCHED_TEXT = 300  # An old value is not looked for inside a longer text.
_MAX_PART_TOKENS = 8

_WORD = re.compile(r"[^\W\d_]+|\d+")
_ORIGIN = re.compile(r"^(?:https?:)?//[^/]*", re.IGNORECASE)

# For each column, the items of its cell: none for null, and one unless it is a list. None if it is left out.
KnownRow = tuple[tuple[str, ...] | None, ...]

_AROUND_NUMBER = re.compile(r"^\D+|\D+$")


@lru_cache(maxsize=1 << 16)
def key_of(value: str, is_link: bool) -> str:
    """What two spellings of a value share. A crawl's links are absolute, and a page's may not be."""
    if is_link:
        path, mark, query = _ORIGIN.sub("", value).partition("?")
        value = path.rstrip("/").rpartition("/")[2] + mark + query or value
    return squeeze(value)


def rows_on_pages(
    rows: Iterable[Mapping[str, Cell]],
    columns: Sequence[str],
    lists: Sequence[bool],
    pages: Sequence[NewPage],
) -> list[KnownRow]:
    """The rows with a third of their values on the pages, by their words. Of many, those with most."""
    words = {word for page in pages for text in page.texts for word in _WORD.findall(text)}

    def share(row: KnownRow) -> float:
        cells = [
            _WORD.findall(key_of(cell[0], True) if "://" in cell[0] else cell[0]) for cell in row if cell
        ]
        return sum(map(words.issuperset, cells)) / max(len(cells), 1)

    known = (
        tuple(
            _items(row[it], is_list) if it in row else None
            for it, is_list in zip(columns, lists, strict=True)
        )
        for row in rows
    )
    scored = ((found, row) for row in known if (found := share(row)) >= 1 / 3)
    return list(dict.fromkeys(row for _, row in heapq.nlargest(MAX_KNOWN_ROWS, scored, key=lambda it: it[0])))


def _items(cell: Cell, is_list: bool) -> tuple[str, ...]:
    if isinstance(cell, str):
        cell = tuple(cell.split(LIST_SEPARATOR)) if is_list else (cell,)
    return tuple(filter(None, cell or ()))


def old_texts_on(pages: Sequence[NewPage], profile: Profile) -> dict[str, str]:
    """The profile's values and marks that the new pages still have, by their digests."""
    wanted = {item for column in profile.columns for item in column.values.items}
    wanted.update(mark for it in profile.columns for side in ("left", "right") for mark in it.usual(side, 0))
    whole = dict.fromkeys(text for page in pages for text in page.texts)
    nodes = dict.fromkeys(node.text for page in pages for node in page.index.nodes)
    parts = dict.fromkeys(part for text in nodes if len(text) < MAX_SEARCHED_TEXT for part in _parts(text))
    return {key: text[:MAX_VALUE_LENGTH] for text in parts | whole if (key := profile.salted(text)) in wanted}


def _parts(text: str) -> Iterator[str]:
    tokens = [token for token in TOKEN.finditer(text) if not token[0].isspace()]
    for number, first in enumerate(tokens):
        yield from (text[first.start() : last.end()] for last in tokens[number : number + _MAX_PART_TOKENS])


class RepairColumn(ColumnMatcher):
    """One column. The old rows are those from `--known`, then those that the profile has digests of.

    `old_values` are the values from training that are on the new pages.
    """

    def __init__(
        self,
        wrapper: Wrapper,
        profile: Profile,
        number: int,
        known: Sequence[KnownRow],
        old_texts: Mapping[str, str],
    ) -> None:
        super().__init__(profile, wrapper.cascades, number)
        self.name = wrapper.columns[number]
        if self.column.is_unchecked:
            self.fill = fmean(map(bool, self.column.values.digests))
        self.is_link = self.name in wrapper.link_columns
        self.is_list = is_list(wrapper, number)
        self.separators = self._separators() if self.is_list else []
        self.old_texts = old_texts
        self.old_values = [old_texts[item] for item in self.column.values.items if item in old_texts]
        self.known_items = [item for row in known for item in row[number] or ()]
        self._typed: dict[Hashable, str] = {}
        keys = [self.key(cell[0]) if (cell := row[number]) else None if cell is None else "" for row in known]
        digests = [cell[0] if cell else "" for cell in self.column.values.digests]
        self.old_cells = [*keys, *digests]  # "" for null.
        self._rows: dict[str | None, list[int]] = defaultdict(list)
        for row, key in enumerate(self.old_cells):
            self._rows[key].append(row)
        self.rows_with = cache(self._rows_with)
        self.known_keys = Counter(map(self.key, self.known_items))
        if not self.is_link and 2 * sum(map(self.resembles, self.known_items)) < len(self.known_items):
            self._typed = {meaning: key for key in self.known_keys for meaning in meanings(key)}

    def _separators(self) -> list[str]:
        """The old one, and the usual ones that no item has in it."""
        old = [route.separator for route in self.routes]
        usual = [it for it in SEPARATORS if it not in self.column.values.separators]
        return list(filter(None, old + usual))

    def __repr__(self) -> str:
        return self.name

    def key(self, value: str) -> str:
        """How the known rows would have this value. A flow may have turned it into a number or a date."""
        value = self.items(value)[0] if self.separators else value
        if self._typed and len(value) < 40:
            senses = meanings(value) or meanings(_AROUND_NUMBER.sub("", value))
            if keys := [self._typed[sense] for sense in senses if sense in self._typed]:
                return min(keys)
        return key_of(value, self.is_link)

    def _rows_with(self, value: str) -> frozenset[int]:
        """The numbers of the old rows that have this value."""
        spellings = self.key(value), self.profile.salted(self.items(value)[0])
        return frozenset(row for it in spellings for row in self._rows.get(it, ()))

    def was_null(self, row: int | None) -> bool:
        return row is not None and self.old_cells[row] == ""

    def is_newly_cut(self, candidate: TextCandidate) -> bool:
        """Whether words or numbers share its text, other than a label, on a side where none used to."""
        prefix, suffix = candidate.place.prefix, candidate.place.suffix
        sides = {"left": "" if prefix.endswith((":", "：")) else prefix, "right": suffix}
        usual = self.column.usual
        return any(any(map(str.isalnum, text)) and usual(side, 0.9) == [""] for side, text in sides.items())

    def may_overlap(self, other: "RepairColumn") -> bool:
        """Whether the two were read from one text."""
        return other.number in self.column.values.overlaps

    def items(self, value: str) -> list[str]:
        """The values in a text: several, if the column is a list that is written as one text."""
        parts = next((value.split(it) for it in self.separators if it in value), [])
        return [part.strip() for part in parts if part.strip()] or [value]


def is_list(wrapper: Wrapper, number: int) -> bool:
    if routes := [it for cascade in wrapper.cascades for it in cascade.stages[number].routes]:
        return any(it.separator or not (it.nth or it.joined) for it in routes)
    return bool(wrapper.profile and any(it[1:] for it in wrapper.profile.columns[number].values.digests))
