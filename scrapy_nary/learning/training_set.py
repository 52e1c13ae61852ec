"""The examples as the learner sees them: each label tied to the places where its page writes it."""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import combinations, groupby, islice
from typing import Any

from scrapy_nary.alignment.groups import Groups
from scrapy_nary.alignment.site import Site
from scrapy_nary.learning.costs import total
from scrapy_nary.learning.examples import Example, Label, columns_of
from scrapy_nary.learning.filter_tests import ElementTests, features_of
from scrapy_nary.learning.options import LearnerOptions
from scrapy_nary.learning.spellings import typed
from scrapy_nary.learning.value_index import Location, ValueIndex
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.features import label_stem
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.labels import HEADING_TAGS
from scrapy_nary.page.row_matching import RowMatcher, RowPattern
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import squeeze
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.extraction import Record
from scrapy_nary.wrapper.rules import Value

_FAR = 40.0  # The distance between two trees, which is more than any within one.
_NEAR = 3.5  # As two elements of one small box are.
_MAX_WORDED = 80
_MAX_RUN, _MAX_RUN_ELEMENTS = 4, 60


class LabelledValue:
    """One labelled value, or a list of them, on one page."""

    def __init__(
        self, index: ValueIndex, cell: str | tuple[str, ...], pin: Element | None, reading: str
    ) -> None:
        self.index, self.pin, self._reading = index, pin, reading
        self.is_list = isinstance(cell, tuple)
        self.items = cell if isinstance(cell, tuple) else (cell,)
        self.keys = tuple(map(squeeze, self.items))
        self._nearest: dict[Element, list[tuple[float, Location]]] = {}

    @cached_property
    def spellings(self) -> list[list[str]]:
        """For each item, the squeezed texts that count as it: its own first."""
        others = (
            self.index.spellings.of(item, on_page=bool(self.index.locations(key))) - {key}
            for item, key in zip(self.items, self.keys, strict=True)
        )
        return [[key, *sorted(more)] for key, more in zip(self.keys, others, strict=True)]

    def is_value(self, value: Value | None) -> bool:
        if value is None or isinstance(value, list) != self.is_list:
            return False
        if isinstance(value, str):
            return value == self.items[0] or squeeze(value) in self.spellings[0]
        if len(keys := list(map(squeeze, value))) != len(self.keys):
            return False
        return all(key in spellings for key, spellings in zip(keys, self.spellings, strict=True))

    @cached_property
    def locations(self) -> dict[Location, str]:
        """Where the first item is written, in page order, with the spelling found there."""
        found = {
            location: key for key in reversed(self.spellings[0]) for location in self.index.locations(key)
        }
        if self.pin is not None:
            near = {
                location: key
                for location, key in found.items()
                if self.index.holds(self.pin, location.element)
                and (not self._reading or (location.reading[0] == "@") == (self._reading[0] == "@"))
            }
            found = near or found
        return dict(sorted(found.items(), key=lambda pair: self.index.number[pair[0].element]))

    @cached_property
    def _order(self) -> tuple[list[int], list[Location]]:
        return [self.index.number[location.element] for location in self.locations], list(self.locations)

    @cached_property
    def _by_column(self) -> dict[object, list[Location]]:
        columns: dict[object, list[Location]] = defaultdict(list)
        for location in self.locations:
            if slot := self.index.view.slot(location.element):
                columns[slot.grid, slot.column].append(location)
        return columns

    @cached_property
    def _headings(self) -> list[int]:
        return [n for n, location in enumerate(self.locations) if location.element.tag in HEADING_TAGS]

    @cached_property
    def _attributes(self) -> dict[Element, Location]:
        return {it.element: it for it in self.locations if it.whole and it.reading[0] == "@"}

    def around(self, element: Element, reach: int) -> list[Location]:
        """The locations next to `element` in page order, the last heading, and those in its column."""
        numbers, locations = self._order
        if len(locations) <= 2 * reach:
            return locations
        at = bisect_left(numbers, self.index.number[element])
        near = locations[max(at - reach, 0) : at + reach]
        if before := bisect_left(self._headings, at):
            near = [*near, locations[self._headings[before - 1]]]
        if slot := self.index.view.slot(element):
            column = self._by_column.get((slot.grid, slot.column), [])
            at = bisect_left(
                column, self.index.number[element], key=lambda location: self.index.number[location.element]
            )
            near = near + column[:1] + column[max(at - reach, 0) : at + reach]
        return list(dict.fromkeys(near))

    def cost(self, location: Location) -> float:
        """How unlikely it is that the label was copied from here. A whole, visible value is likeliest."""
        return total(
            {
                "location.part": not location.whole,
                "location.hidden": self.index.is_hidden(location),
                "location.respelt": self.locations[location] != self.keys[0],
            }
        )

    def nearest(self, element: Element) -> list[tuple[float, Location]]:
        """The locations that may belong to the record at `element`, likeliest first."""
        if (ranked := self._nearest.get(element)) is None:
            apart = {it: distance(self.index, element, it.element) for it in self.around(element, 3)}
            # An attribute of a group belongs to each of its records, however many they are.
            for outer in filter(None, map(self._attributes.get, element.iterancestors())):
                apart[outer] = min(distance(self.index, element, outer.element), _NEAR)
            ranked = [(far + self.cost(location), location) for location, far in apart.items()]
            ranked = self._nearest[element] = sorted(ranked, key=lambda pair: pair[0])
        return ranked


def distance(index: ValueIndex, one: Element, other: Element) -> float:
    """Small for elements in one small subtree, or in one column of a table."""
    if (common := index.common_ancestor(one, other)) is None:
        return _FAR
    gap = index.number[other] - index.number[one]
    apart = math.log2(index.size(common)) + (0 if common in (one, other) else math.log2(1 + abs(gap)) / 2)
    if apart > 4 and (a := index.view.slot(one)) and (b := index.view.slot(other)) and a.grid is b.grid:
        rows, cell = a.grid.rows, b.cell
        if cell in rows[b.row][a.column : a.column + 1] or cell in rows[a.row][b.column : b.column + 1]:
            return min(apart, 4 + apart / 8)
    elif apart > 4 and _are_parallel(one, other, common):
        return min(apart, 4 + apart / 4)
    elif apart > 4 and (run := _flat_run(index, one, other, common)):
        return _NEAR + 0.1 * (run + (gap < 0))
    if common in (one, other):
        return apart
    # What is written once for a group stands before it, with no other of its sort between them.
    if gap < 0:
        return apart + 2 if index.has_alike_between(other, one) else min(apart + 0.1, 5 + apart / 4)
    return apart + (0 if one.getparent() is common else 1.5) + 2 * index.has_alike_between(other, one)


def _flat_run(index: ValueIndex, one: Element, other: Element, common: Element) -> int:
    """How many siblings lead from one element to the other, if they may be parts of one flat record."""
    first, last = sorted((one, other), key=index.number.__getitem__)
    if index.view.document.is_xml:
        return 0
    if first is common or index.number[last] - index.number[first] > _MAX_RUN_ELEMENTS:
        return 0
    start = first
    while first.getparent() is not common:
        first = first.getparent()
    run = [first]
    for node in islice(first.itersiblings("*"), _MAX_RUN):
        run.append(node)
        if index.holds(node, last):
            if index.alike_inside(start, first) > 1 or index.alike_inside(last, node) > 1:
                return 0  # That is a group of records.
            kinds = [kind for kind, _ in groupby(map(step, run))]  # Terms may share one definition.
            return len(run) if 1 < len(kinds) == len(set(kinds)) else 0
    return 0


def _are_parallel(one: Element, other: Element, common: Element) -> bool:
    """Whether they are cells of one column, in a table that is made of other elements."""
    rows = one.getparent(), other.getparent()
    if rows[0] is rows[1] or any(row is None or row.getparent() is not common for row in rows):
        return False
    return len(rows[0]) - rows[0].index(one) == len(rows[1]) - rows[1].index(other)


@dataclass(eq=False)
class LabelledRow:
    """`cells` has None for a missing value, and no entry for a column that is not labelled."""

    page: "TrainingPage"
    label: Label
    cells: dict[str, LabelledValue | None]

    @cached_property
    def filled(self) -> dict[str, LabelledValue]:
        return {column: labelled for column, labelled in self.cells.items() if labelled is not None}

    @cached_property
    def pattern(self) -> RowPattern:
        return {column: labelled.spellings if labelled else () for column, labelled in self.cells.items()}

    def distances(self, element: Element, skipped: str = "") -> list[float]:
        """How far the row's values are from `element`, but for the page's and that in column `skipped`."""
        others = (
            it for name, it in self.filled.items() if name != skipped and name not in self.page.constant
        )
        return [cost for labelled in others for cost, _ in labelled.nearest(element)[:1]]

    def differences(self, values: dict[str, Value | None]) -> list[str]:
        return [
            column
            for column, labelled in self.cells.items()
            if not (values[column] is None if labelled is None else labelled.is_value(values[column]))
        ]


def _indexed(document: Document, json: Element | None) -> tuple[ValueIndex, ElementTests]:
    index = ValueIndex(document, json)
    return index, ElementTests(index)


def _grouped(pages: tuple[ValueIndex, ...]) -> Groups:
    roots, data = [it.view.document.root for it in pages], [it.view.json for it in pages]
    return Groups(Site(pages, everything=True), [roots, data])


# A preview is learnt again from the same pages after every click.
_indexed_lately = lru_cache(maxsize=12)(_indexed)
_grouped_lately = lru_cache(maxsize=1)(_grouped)


class TrainingPage:
    def __init__(self, example: Example, columns: Sequence[str], options: LearnerOptions) -> None:
        self.example, self.columns = example, columns
        self.joined: Collection[str] = ()  # The columns whose texts are learnt as lists of paragraphs.
        indexed = _indexed_lately if options.quick else _indexed
        self.index, self.features = indexed(example.document, example.json)
        self.view = self.index.view
        self.is_labelled = example.rows is not None
        self.rows = [self._row(label) for label in example.rows or () if any(label.values.values())]
        self.rejected = [self._row(Label(values, "")) for values in example.rejected]
        self.sample = _sample(self.rows, options.sample_rows)

    @cached_property
    def constant(self) -> set[str]:
        """The columns with one value in all of several rows. They say nothing of where a record is."""
        values = {name: {row.label.values.get(name) for row in self.rows} for name in self.columns}
        varies = any(len(it) > 1 for it in values.values())
        return {name for name, its in values.items() if varies and len(its) == 1}

    def _row(self, label: Label) -> LabelledRow:
        cells = {
            column: LabelledValue(self.index, cell, label.pins.get(column), label.readings.get(column, ""))
            if cell
            else None
            for column, cell in label.values.items()
        }
        return LabelledRow(self, label, cells)

    def values(self, record: Record) -> dict[str, Value | None]:
        return {
            column: hit.value if hit else None for column, hit in zip(self.columns, record.hits, strict=True)
        }

    def shown(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """As the user's rows and labels have them."""
        return {name: " ".join(it) if it and name in self.joined else it for name, it in values.items()}

    def match(self, rows: Sequence[LabelledRow], records: Sequence[Record]) -> dict[LabelledRow, Record]:
        """Pair each row with a record of its own that has its values."""
        labels = {number: row.pattern for number, row in enumerate(rows) if row.filled}
        pairs = RowMatcher(map(self.values, records)).match_equal(labels) if labels else {}
        return {rows[label]: records[record] for label, record in pairs.items()}


def _sample(rows: list[LabelledRow], size: int) -> list[LabelledRow]:
    """The first and last rows, one of each pattern of gaps and kinds, and others at even steps."""
    if len(rows) <= size:
        return list(rows)
    patterns: dict[tuple[str, str], int] = {}
    for number, row in enumerate(rows):
        for column, labelled in row.cells.items():
            patterns.setdefault((column, kind_of(labelled.items[0]) if labelled else ""), number)
    steps = range(0, len(rows), len(rows) // max(size // 2, 1))
    picked = dict.fromkeys(
        [*range(min(size, 3)), len(rows) - 1, *list(patterns.values())[: size // 2], *steps]
    )
    return [rows[number] for number in sorted(picked)]


def _swapped(rows: Sequence[LabelledRow]) -> set[LabelledRow]:
    """Rows in which two columns, each of one kind in all the other rows, have one another's kind."""
    kinds = [{column: kind_of(labelled.items[0]) for column, labelled in row.filled.items()} for row in rows]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for column, kind in (pair for row in kinds for pair in row.items()):
        counts[column][kind] += 1
    usual = {c: kind for c, seen in counts.items() for kind, n in seen.items() if n == seen.total() - 1 >= 3}
    return {
        row
        for row, its in zip(rows, kinds, strict=True)
        for one, other in combinations(usual, 2)
        if its.get(one) == usual[other] != usual[one] == its.get(other)
    }


class TrainingSet:
    def __init__(self, examples: Sequence[Example], options: LearnerOptions) -> None:
        self.options, self.labels = options, options.labels
        self.columns = columns_of(examples)
        self.pages = [TrainingPage(example, self.columns, options) for example in examples]
        # A row with two cells swapped would be learnt as an exception. Left out, it is reported instead.
        self.swapped = _swapped(self.sample)
        for page in self.pages:
            page.sample = [row for row in page.sample if row not in self.swapped]
        self.steps = 0
        self.stage_steps = min(options.max_stage_steps, options.max_steps // max(len(self.columns), 1))
        self.data = _data(self.sample)
        self.features = cache(lambda test: features_of(test, self.data, self.is_repeated))
        self.cost = cache(lambda test: total(features_of(test, self.data, self.is_repeated)))

    @property
    def sample(self) -> list[LabelledRow]:
        return [row for page in self.pages for row in page.sample]

    @property
    def is_spent(self) -> bool:
        return self.steps > self.options.max_steps

    def view_of(self, document: Document) -> View:
        """With all that training has worked out about the page, if it is one of these."""
        return next((it.view for it in self.pages if it.view.document is document), None) or View(document)

    @cached_property
    def groups(self) -> Groups:
        """The like elements of the pages, as discovery finds them."""
        return (_grouped_lately if self.options.quick else _grouped)(tuple(it.index for it in self.pages))

    @cached_property
    def is_repeated(self) -> bool:
        """Whether different pages are labelled, so that a text on all of them is likely the template's."""
        return (
            len({tuple(tuple(row.label.values.values()) for row in page.rows) for page in self.pages} - {()})
            > 1
        )


def _data(rows: Sequence[LabelledRow]) -> frozenset[str]:
    """The labelled values and their stems, and after a space their words. A rule must not lean on them."""
    items = {item for row in rows for labelled in row.filled.values() for item in labelled.items}
    words = {word for item in items if len(item) < _MAX_WORDED for word in re.findall(r"\w+", item)}
    return frozenset([*map(typed, (*items, *map(label_stem, items))), *(f" {typed(word)}" for word in words)])
