"""The checks that a new wrapper must pass on the pages that it was learnt from."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from scrapy_nary.drift.probes import SECOND_VALUE, Prober
from scrapy_nary.model import Wrapper
from scrapy_nary.page.kinds import before_ellipsis
from scrapy_nary.page.row_matching import RowMatcher, row_pattern
from scrapy_nary.repair.columns import MOST, RepairColumn
from scrapy_nary.repair.drafts import DraftRecord
from scrapy_nary.repair.pages import NewPage
from scrapy_nary.wrapper.extraction import run
from scrapy_nary.wrapper.fallbacks import is_wording
from scrapy_nary.wrapper.report import brief
from scrapy_nary.wrapper.rules import Route

_ENOUGH = 0.9  # The least F1 of the wrapper's rows against the records that were found.
_NUMBER = re.compile(r"\b\d+\b")

PageRecords = dict[NewPage, list[DraftRecord]]
Fault = tuple[str, str]  # A column, and what is wrong with it.


class WrapperCheck:
    """The wrapper gives `matched` of the records, among `given` rows on their pages."""

    def __init__(self, wrapper: Wrapper, records: PageRecords, targets: list[RepairColumn]) -> None:
        self.wrapper, self._targets = wrapper, targets
        self._rows = {page: page.rows(wrapper.cascades) for page in records}
        self._record_of: dict[tuple[NewPage, int | None], DraftRecord] = {}
        self._missed: list[tuple[DraftRecord, RepairColumn]] = []
        for page, some in records.items():
            self._match(page, some)
        self.matched = len(self._record_of)
        self.given = sum(len(self._rows[page]) for page in records if records[page])
        self._found = [record for some in records.values() for record in some]
        self.is_exact = len(self._found) == self.matched == self.given

    def _match(self, page: NewPage, records: Sequence[DraftRecord]) -> None:
        """Each record has an equal row, or the columns in which the nearest row differs."""
        values = ([[it.value for it in cell] for cell in row] for row in self._rows[page])
        matcher = RowMatcher(dict(zip(self.wrapper.columns, it, strict=True)) for it in values)
        patterns = {number: row_pattern(it.values(self._targets)) for number, it in enumerate(records)}
        for number, row in matcher.match_equal(patterns).items():
            self._record_of[page, row] = records[number]
            del patterns[number]
        nearest = matcher.match_nearest(patterns)
        for number, pattern in patterns.items():
            names = matcher.differences(pattern, nearest[number]) if number in nearest else pattern
            self._missed += [(records[number], it) for it in self._targets if it.name in names]

    def faults(self) -> Iterator[Fault]:
        for record, target in self._missed:
            if record.known in range(len(target.known)) and record.agrees(target):
                row = f"that of {brief(record.own[0].value)} on {record.page.document.name}"
                yield target.name, f"the best rules contradict a known row, {row}"
        wrong = Counter(target for _, target in self._missed)
        is_poor = 2 * self.matched < _ENOUGH * (len(self._found) + self.given)
        worst = max(self._targets, key=wrong.__getitem__)
        for target in self._targets:
            filled = sum(target in it.cells for it in self._found)
            if (is_poor and target is worst) or wrong[target] > (1 - MOST) * filled:
                given = f"{self.given} rows, with {self.matched} of the {len(self._found)} records found"
                yield target.name, f"its values were found, but the best rules give {given}"
            texts = [it for rows in self._rows.values() for row in rows for it in row[target.number]]
            longest = max((len(it.value) for it in texts), default=0)
            for text in texts:
                if target.is_struck(text):
                    yield target.name, f"the best rules read {brief(text.value)}, which is struck out"
                elif _is_cut_short(text.value, longest, target):
                    yield target.name, f"the pages cut its values short, as in {brief(text.value)}"

    def _quoted_content(self, target: RepairColumn) -> Iterator[str]:
        """What its rules take for a label, though only one page has it, and it has a number or is a value."""
        routes = (route for it in self.wrapper.cascades for route in it.stages[target.number].routes)
        values = {text.value for it in self._found for cell in it.cells.values() for text in cell}
        for words in sorted(_quoted(routes) - _quoted(target.routes)):
            if words in values or _NUMBER.search(words):
                pages = sum(any(words in it.text for it in page.index.nodes) for page in self._rows)
                if pages == 1 < len(self._rows):
                    yield words

    def _second_values(self, target: RepairColumn) -> list[str]:
        """Those that its label has in only some records, unless a known row says that the first is right."""
        cascades, filled = self.wrapper.cascades, 0
        if SECOND_VALUE not in target.column.probes or not _quoted(cascades[0].stages[target.number].routes):
            return []
        seconds: dict[tuple[NewPage, int | None], str] = {}
        for page, rows in self._rows.items():
            prober = Prober(cascades[0], run(cascades, page.view), page.view)
            filled += sum(bool(rows[it][target.number]) for it in prober.rows)
            struck = {it.value for it in page.texts("") if target.is_struck(it)}
            found = prober.probe(SECOND_VALUE, target.number)
            seconds |= {(page, row): text for row, text in found if text not in struck}
        is_known = any(it.agrees(target) for it in map(self._record_of.get, seconds) if it)
        return [] if is_known or len(seconds) == filled else list(seconds.values())

    def doubts(self) -> Iterator[Fault]:
        """The wrapper's own, except of a value that the draft, or a known row, has too.

        Its profile is of these very pages, so it takes for usual what they alone should be doubted for.
        """
        for target in self._targets:
            for words in self._quoted_content(target):
                yield target.name, f"the best rules go by {brief(words)}, which only one page has"
            for text in self._second_values(target):
                yield target.name, f"the best rules pass over a second value, {brief(text)}"
        for page in self._rows:
            for doubt in self.wrapper.doubts(page.document):
                record = self._record_of.get((page, doubt.row))
                named = (it for it in self._targets if it.name == doubt.column)
                if not (record and all(it in record.cells or record.agrees(it) for it in named)):
                    reason = f"the new rules have a doubt on {page.document.name}: {doubt.reason}"
                    yield doubt.column or self._targets[0].name, reason


def _quoted(routes: Iterable[Route]) -> set[str]:
    return {it.value for route in routes for clause in route.filter for it in clause if is_wording(it)}


def _is_cut_short(value: str, longest: int, target: RepairColumn) -> bool:
    """An ellipsis is the site's if a known value goes on from there, or if longer values are gone."""
    if not (start := before_ellipsis(value)) or target.rows_with(value):
        return False
    whole = (it for it in target.known_values if it.startswith(start) and not it.startswith(value))
    is_at_limit = MOST * longest < len(value) < MOST * target.column.values.longest
    return is_at_limit or any(it != start for it in whole)
