"""What alignment finds on the new pages that a column could be: sets of records, and their fields."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from heapq import nlargest
from itertools import compress, islice, product

from scrapy_nary.alignment.field import Field, FieldValue
from scrapy_nary.alignment.fields import FieldReader, fields_of
from scrapy_nary.alignment.grids import grid_sets, loose_grid_sets
from scrapy_nary.alignment.records import FoundRecord, RecordFinder, RecordSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.kinds import WORDS
from scrapy_nary.page.signature import next_alike, step
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.pages import DraftCell, NewPage
from scrapy_nary.repair.scores import ColumnScorer, softplus

_SETS = 4
_LEAST_PROMISE = 0.05  # Of the best record's. One with half of its values has an eighth.
_SAMPLE = 6
_OFFERS = 12
_ITEM_LEVELS = 3
LEAST_GAIN = -3.0  # One odd value does not outweigh the rest of its row.

_AFTER_LABEL = r"^[^:：\n]{1,40}[:：]\s*(.+)"
_BESIDE_DIVIDER = (r"^([^\n]+?)(?:\s[|·•–—/-]\s|[,;]?$)", r"^.*\s[|·•–—/-]\s(.+)")
_FORM_PATTERNS = {"9": r"\d++(?:[.,]\d++)*+", "a": r"[^\W\d_]++", " ": r"\s"}

Offer = list[DraftCell]  # A cell for each record.


class Offers:
    def __init__(self, pages: Sequence[NewPage], scorers: Mapping[RepairColumn, ColumnScorer]) -> None:
        self.scorers = scorers
        self.page_of = {page.index: page for page in pages}
        self.finder = RecordFinder(list(self.page_of))
        old = (route.reading for target in scorers for route in target.routes)
        self._readings = list(dict.fromkeys(["text", "figure", "tail", "lead", *old]))
        self._fields = cache(partial(fields_of, self.finder, readings=self._readings))
        self._gains = cache(self._best_gains)

    def record_sets(self) -> list[RecordSet]:
        """Those with the likeliest texts."""
        finder = self.finder
        own = [it for it in self.scorers if not it.is_shared] or list(self.scorers)
        sets = [*finder.sets, *grid_sets(finder), *loose_grid_sets(finder)]
        return [it for _, it in nlargest(_SETS, (self._kept(it, own) for it in sets), key=lambda it: it[0])]

    def _kept(self, records: RecordSet, targets: Sequence[RepairColumn]) -> tuple[float, RecordSet]:
        """Its promise, and the set without the like elements that hold no record, such as further rows."""
        promises = [self._promise(it, targets) for it in records.records]
        least = _LEAST_PROMISE * max(promises)
        kept = compress(records.records, (it >= least for it in promises))
        return sum(promises), replace(records, records=tuple(kept))

    def _promise(self, record: FoundRecord, targets: Sequence[RepairColumn]) -> float:
        """The gains of its likeliest text for each column, if it has one for most."""
        page = record.page
        spans = [slice(page.number[it], page.number[it] + page.size(it)) for it in record.elements]
        gains = [max(max(self._gains(it, self.page_of[page])[span]) for span in spans) for it in targets]
        return sum(gains) * (sum(map(bool, gains)) / len(gains)) ** 2

    def _best_gains(self, target: RepairColumn, page: NewPage) -> list[float]:
        """For each element, how far its likeliest text is above the least gain."""
        index, is_possible = page.index, cache(target.start_in)
        gains = [0.0] * len(index.number)
        for candidate in page.texts(target.attribute):
            if is_possible(candidate.value) is not None:
                number = index.number[candidate.place.element]
                gains[number] = max(gains[number], self.scorers[target].gain(candidate) - LEAST_GAIN)
        return gains

    def of(self, target: RepairColumn, records: RecordSet) -> Iterator[Offer]:
        """The likeliest ways to read a column from some records."""
        fields = self._fields(records)
        if target.is_shared:
            held = (_for_each_record(it, records) for it in (*fields, *self._fields(self.finder.detail)))
            fields = [*fields, *FieldReader(self.finder, self._readings).headers(records), *held]
        depths = range(1 + _ITEM_LEVELS * target.is_list)
        for (field, cut), levels in product(self._likeliest(target, fields), depths):
            offer = [
                self._read(cell, cut, _items(cell.element, record, levels))
                if (cell := field.cells.get(number))
                else ()
                for number, record in enumerate(records.records)
            ]
            yield offer
            if target.has_paragraphs and (whole := list(map(_with_next_paragraphs, offer))) != offer:
                yield whole

    def _likeliest(self, target: RepairColumn, fields: Sequence[Field]) -> list[tuple[Field, str]]:
        """Fields, each with a regexp or "", by how well a sample of their values fits the column."""
        gain, is_xml = self.scorers[target].gain, self.finder.site.pages[0].view.document.is_xml
        found: dict[object, tuple[float, Field, str]] = {}
        for field in filter(lambda it: it.cells, fields):
            if is_xml or (target.attribute if field.reading[0] == "@" else not target.is_link):
                sample = list(field.cells.values())[:: len(field.cells) // _SAMPLE + 1]
                for cut in dict.fromkeys([*_cuts(target), field.regexp]):
                    if read := [one for it in sample for one in self._read(it, cut, [it.element])]:
                        worth = sum(softplus(gain(it)) for it in read) * len(field.cells) / len(sample)
                        found.setdefault((*read, *field.values, len(field.cells)), (worth, field, cut))
        return [(field, cut) for _, field, cut in nlargest(_OFFERS, found.values(), key=lambda it: it[0])]

    def _read(self, cell: FieldValue, cut: str, elements: Sequence[Element]) -> DraftCell:
        read = (self.page_of[cell.page].read(it, cell.reading, cut) for it in elements)
        return tuple(dict.fromkeys(filter(None, read)))


def _cuts(target: RepairColumn) -> list[str]:
    """No cut, those of the old rules, and those that a label, a divider or the values' form suggests."""
    cuts = ["", *target.regexps]
    if target.is_link:
        return cuts
    if WORDS in target.kinds or not (form := target.column.values.form):
        return [*cuts, _AFTER_LABEL, *_BESIDE_DIVIDER]
    pattern = "".join(_FORM_PATTERNS.get(sign, re.escape(sign)) for sign in form)
    first = rf"(?<![\w.,])({pattern})(?!\w)"
    return [*cuts, _AFTER_LABEL, first, rf"{pattern}.+?{first}"]


def _items(element: Element, record: FoundRecord, levels: int) -> list[Element]:
    """The element with those that have its place in the like items of a list, some `levels` above it."""
    line = [element, *islice(element.iterancestors(), levels)]
    if len(line) <= levels or not set(line[:-1]).isdisjoint(record.elements):
        return [element]
    found = line[-1:]
    for node in reversed(line[:-1]):
        found = [it for outer in found for it in outer.iterchildren(node.tag) if step(it) == step(node)]
    return found


def _with_next_paragraphs(cell: DraftCell) -> DraftCell:
    """As one text, which has no element of its own."""
    if not cell or (first := cell[0].place.element).tag != "p":
        return cell
    page = cell[0].page
    return page.joined([*cell, *filter(None, (page.read(it, "text", "") for it in next_alike(first)))])


def _for_each_record(field: Field, records: RecordSet) -> Field:
    """As a field that records share: a value holds until its page has the next."""
    cells, latest = {}, {it.page: it for it in reversed(field.cells.values())}
    for number, record in enumerate(records.records):
        if cell := field.cells.get(number):
            latest[cell.page] = cell
        if record.page in latest:
            cells[number] = latest[record.page]
    return replace(field, cells=cells)
