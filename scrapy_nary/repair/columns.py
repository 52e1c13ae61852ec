"""The columns to find again, with what training and the rows of an earlier crawl say of each."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache
from statistics import fmean

from scrapy_nary.drift.profile import ColumnMatcher
from scrapy_nary.learning.spellings import meanings
from scrapy_nary.model import Wrapper
from scrapy_nary.page.kinds import WORDS
from scrapy_nary.page.text import squeeze
from scrapy_nary.page.vocabulary import STRUCK_TAGS, names_old_price
from scrapy_nary.repair.old_rules import wordings
from scrapy_nary.repair.pages import NewPage, TextCandidate
from scrapy_nary.tables.cells import LIST_SEPARATOR, Cell
from scrapy_nary.wrapper.fallbacks import naming_tests
from scrapy_nary.wrapper.profile import MAX_VALUE_LENGTH, Profile
from scrapy_nary.wrapper.value_summary import SEPARATORS

MAX_KNOWN_ROWS = 5000
MOST = 0.8
_MAX_TYPED_LENGTH = 40
_SHORT = 3

_WORD = re.compile(r"[^\W\d_]+|\d+")
_ORIGIN = re.compile(r"^(?:https?:)?//[^/]*", re.IGNORECASE)
_AROUND_NUMBER = re.compile(r"^\D+|\D+$")

KnownRow = Mapping[str, Cell]


def rows_on_pages(rows: Iterable[KnownRow], old: Wrapper, pages: Sequence[NewPage]) -> list[KnownRow]:
    """The distinct rows that have a value on the pages, by its words. Of many, those with most."""
    words = {word for page in pages for word in _WORD.findall(page.document.text)}
    words.update(word for page in pages for it in page.index.nodes for word in _WORD.findall(it.text))

    def found(row: KnownRow) -> int:
        items = (item for name in old.columns for item in _items(row.get(name))[:1])
        return sum(words.issuperset(_WORD.findall(_ORIGIN.sub("", it))) for it in items)

    best = heapq.nlargest(MAX_KNOWN_ROWS, filter(found, rows), key=found)
    return list({tuple(_items(row.get(name)) for name in old.columns): row for row in best}.values())


def _items(cell: Cell) -> tuple[str, ...]:
    return tuple(filter(None, [cell] if isinstance(cell, str) else cell or ()))


class RepairColumn(ColumnMatcher):
    """One column. `known` has its value in each known row: "" for null, and None if the row leaves it out.

    The old rows are the known ones, and then those that the profile has digests of.
    """

    def __init__(self, old: Wrapper, profile: Profile, number: int, known: Sequence[KnownRow]) -> None:
        super().__init__(profile, old.cascades, number)
        self.name, summary = old.columns[number], self.column.values
        self.fill = fmean(map(bool, summary.digests)) if self.column.is_unchecked else self.fill
        self.is_worded = any(map(wordings, self.routes))  # Whether its old rules go by words of the page.
        self.had_label = self.is_worded or bool(self.labels)
        self.is_link = self.name in old.link_columns
        reads_lists = any(it.separator or not (it.nth or it.joined) for it in self.routes)
        self.is_list = reads_lists or any(it[1:] for it in summary.digests)
        is_long = summary.longest >= MAX_VALUE_LENGTH and summary.is_wordy and not self.is_list
        self.has_paragraphs = is_long or any(it.joined for it in self.routes)
        separators = [*(it.separator for it in self.routes), *SEPARATORS, LIST_SEPARATOR]
        self._separators = [it for it in separators if it and self.is_list and it not in summary.separators]
        firsts = ("".join(_items(row[self.name])[:1]) if self.name in row else None for row in known)
        self.known = [it and self.items(it)[0] for it in firsts]
        self._typed: dict[Hashable, str] = {}
        self.old_cells = [it and self.key(it) for it in self.known]
        self.known_keys = Counter(filter(None, self.old_cells))
        self.is_key = max(self.known_keys.values(), default=0) == 1  # No two known rows share a value.
        # The known rows whose value no text is likely to have by chance: words, or a figure of their own.
        rare = {key for key, count in self.known_keys.items() if count == 1 or summary.is_wordy}
        self.telling_rows = {row for row, it in enumerate(self.old_cells) if it in rare and len(it) > _SHORT}
        self.old_cells += ["".join(cell[:1]) for cell in summary.digests]
        self._rows: dict[str | None, list[int]] = defaultdict(list)
        for row, key in enumerate(self.old_cells):
            self._rows[key].append(row)
        self.rows_with = cache(self._rows_with)
        self.known_values = [] if self.is_link else list(filter(self.resembles, filter(None, self.known)))
        if not self.is_link and 2 * len(self.known_values) < self.known_keys.total():
            self._typed = {meaning: key for key in self.known_keys for meaning in meanings(key)}
        self._is_words = self.column.kinds[:1] == (WORDS,)
        self.is_former_price = not self._is_words and self._is_former_price()

    def _is_former_price(self) -> bool:
        """Whether it was struck out, or is named so."""
        tags = {tag for line in self.column.usual("tags") for tag in line.split("<")}
        names = [self.name, *(test.value for it in self.routes for test in naming_tests(it.filter[0]))]
        return not tags.isdisjoint(STRUCK_TAGS) or any(map(names_old_price, names))

    def is_struck(self, candidate: TextCandidate) -> bool:
        """Whether it is a former price, and this is no column of those."""
        return not (self._is_words or self.is_former_price) and candidate.has_struck_figure

    def key(self, value: str) -> str:
        """How the known rows would have this value: a link absolute, and a number or a date maybe typed."""
        value = self.items(value)[0]
        if self.is_link:
            path, mark, query = _ORIGIN.sub("", value).partition("?")
            value = path.rstrip("/").rpartition("/")[2] + mark + query or value
        elif self._typed and len(value) < _MAX_TYPED_LENGTH:
            senses = meanings(value) or meanings(_AROUND_NUMBER.sub("", value))
            value = min((self._typed[it] for it in senses if it in self._typed), default=value)
        return squeeze(value)

    def _rows_with(self, value: str) -> frozenset[int]:
        """The numbers of the old rows that have this value."""
        spellings = self.key(value), self.profile.salted(self.items(value)[0])
        return frozenset(row for it in spellings for row in self._rows.get(it, ()))

    def was_null(self, row: int | None) -> bool:
        return row is not None and self.old_cells[row] == ""

    def items(self, value: str) -> list[str]:
        """The values in a text: several, if the column is a list that is written as one text."""
        parts = next((value.split(it) for it in self._separators if it in value), [])
        return list(filter(None, map(str.strip, parts))) or [value]
