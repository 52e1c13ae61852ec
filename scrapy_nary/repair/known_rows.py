"""Finding the known rows on the pages by their values alone, whatever markup they are in.

This is a second opinion on a draft. What it finds becomes a label, which the new rules must then give.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import product
from statistics import median_high

from scrapy_nary.alignment.site import Site
from scrapy_nary.learning.value_index import occurrences
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.text import squeeze
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.drafts import DraftRecord, Scorers
from scrapy_nary.repair.pages import DraftCell, NewPage, TextCandidate


class KnownRowFinder:
    """`records` are those of the draft, which it corrects and adds to."""

    def __init__(self, pages: Sequence[NewPage], records: Sequence[DraftRecord], scorers: Scorers) -> None:
        self._pages, self.records, self._scorers = pages, list(records), scorers
        self._site = Site([it.index for it in pages])
        self._targets = [it for it in scorers if not (it.is_shared or it.is_list)]
        self._taken = {key for record in records for key in record.extent}
        starts = ([it.place.start for it in record.own] for record in records)
        # How many texts away from one value of a record another may be.
        self._reach = median_high([max(it) - min(it) for it in starts] or [0]) + len(scorers)

    def completed(self) -> list[DraftRecord]:
        for record, target in product(self.records, self._targets):
            if record.known in target.telling_rows and not record.agrees(target):
                self._correct(record, target, record.known)
        rows = {it.known for it in self.records}
        for page, row, anchor in () if self._pages[0].profile.is_detail else self._anchors():
            if row not in rows and (added := self._record(page, row, anchor)):
                rows.add(row)
                self.records.append(added)
                self._taken |= added.extent
        return sorted(self.records, key=lambda it: it.own[0].place.order)

    def _correct(self, record: DraftRecord, target: RepairColumn, row: int) -> None:
        """A known value that is still there beats another text, unless that stands under the label.

        Words may even be in another column. A figure there may be a former one.
        """
        if any(self._scorers[target].setting(it)["has_label"] for it in record.cells.get(target, ())):
            return
        others = (cell for cell in record.cells.values() if row in target.rows_with(cell[0].value))
        moved = next(others, ()) if target.column.values.is_wordy else ()
        if cell := moved or self._find(target, record.page, row, record.own[0].place.start):
            self._taken -= record.extent
            record.cells = {it: own for it, own in record.cells.items() if own != cell} | {target: cell}
            self._taken |= record.extent

    def _anchors(self) -> Iterator[tuple[NewPage, int, TextCandidate]]:
        """The free texts that tell a known row, other than those of a menu, a sidebar or a hidden copy."""
        for page, target in product(self._pages, self._targets):
            for text in page.texts(target.attribute):
                for row in target.telling_rows & target.rows_with(text.value):
                    if self._taken.isdisjoint(text.extent) and self._is_content(text.place.element, page):
                        yield page, row, text

    def _is_content(self, element: Element, page: NewPage) -> bool:
        is_shown = page.index.tree_of(element) == "page" and not PROPERTIES["hidden"](element, page.view)
        return is_shown and not self._site.is_in_margin(element)

    def _record(self, page: NewPage, row: int, anchor: TextCandidate) -> DraftRecord | None:
        """One that has most of the row's values near the anchor."""
        wanted = [it for it in self._targets if it.known[row]]
        cells = {it: cell for it in wanted if (cell := self._find(it, page, row, anchor.place.start))}
        is_whole = len({it[0].value for it in cells.values()}) > max(len(wanted) / 2, 1)
        return DraftRecord(page, cells, 0, row) if is_whole else None

    def _find(self, target: RepairColumn, page: NewPage, row: int, near: int) -> DraftCell:
        """The nearest free text that is the row's value, or has it as a part."""
        texts, value = page.texts(target.attribute), target.known[row] or ""
        bounds = near - self._reach, near + self._reach + 1
        around = texts[slice(*(bisect_left(texts, at, key=lambda it: it.place.start) for at in bounds))]
        for text in sorted(around, key=lambda it: (abs(it.place.start - near), -it.place.start)):
            if self._taken.isdisjoint(text.extent) and not target.is_struck(text):
                if row in target.rows_with(text.value):
                    return (text,)
                for start, end in occurrences(text.value, squeeze(value)):
                    place = text.place._replace(
                        prefix=text.value[:start].strip(), suffix=text.value[end:].strip()
                    )
                    return (page.candidate(place, text.value[start:end]),)
        return ()
