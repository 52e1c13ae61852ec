"""What discovery finds on the new pages that a column could be: sets of records, and their fields."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

from scrapy_nary.alignment.fields import Field, FieldReader, FieldValue, fields_of
from scrapy_nary.alignment.grids import grid_sets, loose_grid_sets
from scrapy_nary.alignment.records import FoundRecord, RecordFinder, RecordSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.signature import step
from scrapy_nary.repair.candidates import DraftCell, NewPage
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.regexps import cuts_for
from scrapy_nary.repair.scores import LEAST_GAIN, ColumnScorer

_SETS = 4
_POOR_SET = 0.2  # As a share of the best one's promise.
_SAMPLE = 8
_OFFERS = 16
_OUTER = 3
_ITEM_LEVELS = 3
_NEW_CUT = 1.5  # The cost, for each value, of a regexp that the old rules did not have.
_NEW_READING = 0.5

# A cell for each record, and a cost that grows with what it took to read them.
Offer = tuple[list[DraftCell], float]


class Offers:
    def __init__(self, pages: Sequence[NewPage], scorers: Mapping[RepairColumn, ColumnScorer]) -> None:
        self.scorers = scorers
        self.page_of = {page.index: page for page in pages}
        self.finder = RecordFinder(list(self.page_of))
        old = (route.reading for target in scorers for route in target.routes)
        self._readings = list(dict.fromkeys(["text", "tail", "lead", *old]))
        self._cuts = {target: cuts_for(target, pages) for target in scorers}
        self._fields, self._gains = cache(self._own_fields), cache(self._best_gains)
        self._headings, self._outer = cache(self._heading_fields), cache(self._outer_fields)

    def record_sets(self) -> list[RecordSet]:
        """Those that are worth matching to the columns of a list."""
        finder = self.finder
        own = [it for it in self.scorers if not it.is_shared] or list(self.scorers)
        sets = [*finder.sets, *grid_sets(finder), *loose_grid_sets(finder)]
        best = self._promising(sets + [finder.detail] * (min(own[0].profile.rows) == 1), own)
        if 1 < len(always := [it for it in own if it.fill == 1]) < len(own) and always[0].known_items:
            best = list(dict.fromkeys(best + self._promising(sets, always)))  # Records with few values.
        wider = [finder.widened(it) for it in best if it.layout == "list"][:1]
        likely = (
            replace(it, records=tuple(one for one in it.records if self._promise(one, own)))
            for it in wider
            if it not in best
        )
        return list(dict.fromkeys([*best, *(it for it in likely if it.records), *finder.sets[:1]]))

    def _promise(self, record: FoundRecord, targets: Sequence[RepairColumn]) -> float:
        """The gains of its likeliest text for each column, if it has one for most."""
        page = record.page
        spans = [slice(page.number[it], page.number[it] + page.size(it)) for it in record.elements]
        gains = [max(max(self._gains(it, self.page_of[page])[span]) for span in spans) for it in targets]
        return sum(gains) * (sum(map(bool, gains)) / len(gains)) ** 2

    def _promising(self, sets: Sequence[RecordSet], targets: Sequence[RepairColumn]) -> list[RecordSet]:
        scores = {it: sum(self._promise(record, targets) for record in it.records) for it in sets}
        best = sorted(scores, key=lambda it: -scores[it])[:_SETS]
        return [it for it in best if scores[it] > _POOR_SET * scores[best[0]]]

    def _best_gains(self, target: RepairColumn, page: NewPage) -> list[float]:
        """For each element, the gain of its likeliest text, or of that after it. None is below 0."""
        index = page.index
        gains = [0.0] * len(index.number)
        for candidate in page.attributes([target.attribute]) if target.attribute else page.nodes:
            after = None if target.attribute else index.nodes[candidate.place.start].after
            number = index.number[candidate.place.element if after is None else after]
            gains[number] = max(gains[number], self.scorers[target].quick_gain(candidate))
        return gains

    def _own_fields(self, records: RecordSet) -> list[Field]:
        """A value may be told by its looks or by its place, so the records are lined up in both ways."""
        found = {
            (field.reading, *((n, cell.element) for n, cell in field.cells.items())): field
            for by_place in (False, True)
            for field in fields_of(self.finder, records, readings=self._readings, by_place=by_place)
        }
        return list(found.values())

    def _heading_fields(self, records: RecordSet) -> list[Field]:
        reader = FieldReader(self.finder, self._readings)
        return [*reader.headers(records), *reader.shared(records, is_loose=True)]

    def _outer_fields(self, target: RepairColumn) -> list[Field]:
        """Those of the page, and of other sets, whose values may each serve several records."""
        sets = [self.finder.detail, *self._promising(self.finder.sets, [target])[:2]]
        return [field for it in sets for field, _ in self._likeliest(target, self._fields(it))[:_OUTER]]

    def _likeliest(self, target: RepairColumn, fields: Sequence[Field]) -> list[tuple[Field, str]]:
        """Fields, each with a regexp or "", by how well a sample of their values fits the column."""
        gain, is_xml = self.scorers[target].quick_gain, self.finder.site.pages[0].view.document.is_xml
        found: dict[object, tuple[float, Field, str]] = {}
        for field in fields:
            is_attribute = field.reading[0] == "@"
            if not (is_xml or (target.attribute if is_attribute else not target.is_link)):
                continue
            sample = list(field.cells.values())[:: len(field.cells) // _SAMPLE + 1]
            for cut in dict.fromkeys([*self._cuts[target], field.regexp]):
                read = [self.page_of[it.page].read(it.element, it.reading, cut) for it in sample]
                if any(read):
                    gains = map(gain, filter(None, read))
                    score = sum(max(it, (it - LEAST_GAIN) / 4, 0) for it in gains) / len(sample)
                    whole = tuple(it.value for it in field.cells.values())
                    found.setdefault((*read, whole), (score * len(field.cells), field, cut))
        return [(field, cut) for _, field, cut in sorted(found.values(), key=lambda it: -it[0])]

    def of(self, target: RepairColumn, records: RecordSet) -> Iterator[Offer]:
        """The likeliest ways to read a column from some records."""
        fields = self._fields(records)
        if target.is_shared:
            outer = [*self._outer(target), *(it for it, _ in self._likeliest(target, fields)[:_OUTER])]
            near = (
                _nearest(it, records, may_follow)
                for it in dict.fromkeys(outer)
                for may_follow in (False, True)
            )
            fields = [*fields, *self._headings(records), *(it for it in near if it.cells)]
        for field, cut in self._likeliest(target, fields)[:_OFFERS]:
            cost = _NEW_CUT * (cut not in ("", *target.regexps))
            cost += _NEW_READING * (field.reading not in ("text", *(it.reading for it in target.routes)))
            for levels in range(1 + _ITEM_LEVELS * target.is_list):
                cells = [
                    self._read(cell, cut, _items(cell.element, record, levels))
                    if (cell := field.cells.get(number))
                    else ()
                    for number, record in enumerate(records.records)
                ]
                yield cells, cost * len(set(filter(None, cells)))

    def _read(self, cell: FieldValue, cut: str, elements: Sequence[Element]) -> DraftCell:
        read = (self.page_of[cell.page].read(it, cell.reading, cut) for it in elements)
        return tuple(dict.fromkeys(filter(None, read)))


def _items(element: Element, record: FoundRecord, levels: int) -> list[Element]:
    """The element with those that have its place in the like items of a list, some `levels` above it."""
    line = [element, *islice(element.iterancestors(), levels)]
    if len(line) <= levels or not set(line[:-1]).isdisjoint(record.elements):
        return [element]
    found = line[-1:]
    for node in reversed(line[:-1]):
        found = [it for outer in found for it in outer.iterchildren(node.tag) if step(it) == step(node)]
    return found


def _nearest(field: Field, records: RecordSet, may_follow: bool) -> Field:
    """For each record, the field's last cell before the record's end; or the next, if nearer in the tree."""
    by_page = defaultdict(list)
    for cell in sorted(field.cells.values(), key=lambda it: it.page.number[it.element]):
        by_page[cell.page].append(cell)
    found = {}
    for number, record in enumerate(records.records):
        page, last, cells = record.page, record.elements[-1], by_page[record.page]
        at = bisect_left(
            cells, page.number[last] + page.size(last), key=lambda it: it.page.number[it.element]
        )
        if near := cells[max(at - 1, 0) : at + may_follow]:
            depths = [page.number.get(page.common_ancestor(last, it.element), 0) for it in near]
            found[number] = near[depths.index(max(depths))]
    return replace(field, cells=found)
