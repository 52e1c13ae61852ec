"""Following one wrapper through a run, in flat memory: a quick look at each page, and a check of some."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scrapy_nary.drift.check import (
    COLUMN_EMPTY,
    Drift,
    ExpectedColumn,
    LoadedProfile,
    PageCheck,
    kind_changed,
    loaded_profile,
)
from scrapy_nary.drift.doubts import Doubt, page_doubts, row_doubts
from scrapy_nary.drift.sample import Rows, sample_of
from scrapy_nary.drift.wrong_page import why_wrong
from scrapy_nary.excerpts import excerpt
from scrapy_nary.garbage import rare_collections
from scrapy_nary.page.document import Document
from scrapy_nary.page.element_classes import plain_elements
from scrapy_nary.page.vocabulary import failures_in, names_error_status
from scrapy_nary.wrapper.base import BaseWrapper

SAMPLE_ROWS = 3
# The numbers of the pages that get a closer look: any page, a page with something odd, and a page on
# which a whole column is wrong.
FIRST_PAGES, _ROUTINE_STEP = 2, 256
_FIRST_ODD, _ODD_STEP = (0, 1, 2, 3, 5, 16), 64
_EARLY, _WRONG_COLUMN_STEP = 16, 16

_DOUBTS_OF_A_KIND = 20

_ENOUGH = 8  # Fewer rows or values than this say nothing of the site, unless their page does.
_RARELY = 0.2
_STREAK = 60


class ColumnSample(NamedTuple):
    """Of `size` values of a column, `new` are of a new kind, like `example`, and some of an `other_sort`."""

    size: int
    new: int = 0
    other_sort: int = 0
    example: str = ""


class Observation(NamedTuple):
    """What one page says about drift and doubts. It is small, and can be sent between processes."""

    page: str
    rows: int = 0
    samples: tuple[ColumnSample, ...] = ()
    drifts: tuple[Drift, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    is_checked: bool = False  # Whether it got a close look.
    wrong: str = ""  # Why it is not the page that was wanted. A flow has its own, better evidence.
    says_none: bool = False  # Whether it is a list that says it has no records.


_CLEAN = [ColumnSample(size) for size in range(SAMPLE_ROWS + 1)]


def observe(
    wrapper: BaseWrapper, document: Document, rows: Rows, number: int = 0, checked: int = FIRST_PAGES
) -> Observation:
    """Check the rows that `wrapper` gave for a page.

    `number` counts the run's pages, from 0. The first `checked` of them all get a close look.
    """
    if (expected := loaded_profile(wrapper)) is None:
        return Observation(document.name)
    samples = _samples(expected, rows)
    if (
        number < checked
        or _is_due(expected, len(rows), samples, number)
        or _is_titled_as_error(document, rows)
    ):
        with plain_elements(document.root), rare_collections():
            check = PageCheck(expected, document, sample_of(wrapper, document, rows))
            doubts, wrong = _most_telling(page_doubts(check)), why_wrong(check)
            says_none = not (rows or expected.profile.is_detail) and check.says_nothing_found()
            return Observation(
                document.name, len(rows), samples, check.drifts, doubts, True, wrong, says_none
            )
    is_odd = _is_odd(expected, len(rows), samples) or (len(rows) > 1 and expected.profile.is_detail)
    doubts = _most_telling(row_doubts(expected, rows)) if is_odd or expected.profile.unmet else ()
    return Observation(document.name, len(rows), samples, doubts=doubts)


def _is_titled_as_error(document: Document, rows: Rows) -> bool:
    """The rules for a detail page may make a row of an error page's heading."""
    title = document.root.findtext("head/title") if len(rows) == 1 else None
    return bool(title and (names_error_status(title) or failures_in(title)))


def _most_telling(doubts: Iterable[Doubt]) -> tuple[Doubt, ...]:
    """The first few of each cause and column."""
    seen: Counter[tuple[str, str | None]] = Counter()
    kept = []
    for doubt in doubts:
        seen[doubt.cause, doubt.column] += 1
        if seen[doubt.cause, doubt.column] <= _DOUBTS_OF_A_KIND:
            kept.append(doubt)
    return tuple(kept)


def _samples(expected: LoadedProfile, rows: Rows) -> tuple[ColumnSample, ...]:
    picked = rows if len(rows) <= SAMPLE_ROWS else (rows[0], rows[len(rows) // 2], rows[-1])
    return tuple([_sample(column, picked, rows) for column in expected.columns]) if rows else ()


def _sample(column: ExpectedColumn, picked: Rows, rows: Rows) -> ColumnSample:
    name = column.name
    cells = [cell for row in picked if (cell := row[name])]
    if not cells and (first := next((row[name] for row in rows if row[name]), None)):
        cells = [first]
    if column.is_link:  # The rows may have it resolved.
        return _CLEAN[len(cells)]
    new = [value for cell in cells if not column.fits(value := cell if isinstance(cell, str) else cell[0])]
    if not new:
        return _CLEAN[len(cells)]
    return ColumnSample(len(cells), len(new), sum(map(column.is_other_sort, new)), excerpt(new[0], 80))


def _is_due(expected: LoadedProfile, rows: int, samples: Sequence[ColumnSample], number: int) -> bool:
    """A closer look costs several parses. The less a page gives cause for one, the rarer it is."""
    if not rows or (number and number % _ROUTINE_STEP == 0):
        return True
    if number > _EARLY and number % _WRONG_COLUMN_STEP:
        return False
    size = min(rows, SAMPLE_ROWS)
    pairs = list(zip(expected.columns, samples, strict=True))
    if size == SAMPLE_ROWS and any(
        it.other_sort == size or (column.is_required and not it.size) for column, it in pairs
    ):
        return True
    is_its_turn = number in _FIRST_ODD or number % _ODD_STEP == 0
    return is_its_turn and (rows < expected.few_rows or _is_odd(expected, rows, samples))


def _is_odd(expected: LoadedProfile, rows: int, samples: Sequence[ColumnSample]) -> bool:
    size = min(rows, SAMPLE_ROWS)
    if samples.count(_CLEAN[size]) == len(samples):
        return False
    pairs = zip(expected.columns, samples, strict=True)
    return any(it.new or (column.is_required and it.size < size) for column, it in pairs)


@dataclass
class _ColumnTally:
    """One column's samples from `offered` rows. `streak` counts the latest, while all are of another sort."""

    column: ExpectedColumn
    offered: int = 0
    size: int = 0
    other_sort: int = 0
    streak: int = 0
    example: tuple[str, str] = ("", "")
    empty_page: str = ""

    def add(self, sample: ColumnSample, observation: Observation) -> None:
        page = observation.page
        self.offered += min(observation.rows, SAMPLE_ROWS)
        self.empty_page = self.empty_page if sample.size else page
        self.size += sample.size
        self.streak = self.streak + sample.size if sample.other_sort == sample.size else 0
        if sample.new:
            self.other_sort += sample.other_sort
            self.example = page, sample.example

    @property
    def has_changed_kind(self) -> bool:
        return self.size >= _ENOUGH and self.other_sort >= (0.6 if self.is_well_known else 1) * self.size

    @property
    def has_emptied(self) -> bool:
        most = _RARELY * self.offered if self.is_well_known else 0
        return self.column.is_required and self.offered >= _ENOUGH and self.size <= most

    @property
    def is_well_known(self) -> bool:
        """A few training values do not show what is usual, so then only a run with no exception is news."""
        return self.column.column.places >= _ENOUGH

    def as_drift(self) -> Drift:
        return kind_changed(self.column.name, *self.example, self.column.example)


class DriftWatch:
    """Give it each page of a run, then call `finish`. Each cause is returned once for a column."""

    def __init__(self, wrapper: BaseWrapper, checked: int = FIRST_PAGES) -> None:
        self._wrapper, self._checked = wrapper, checked
        expected = loaded_profile(wrapper)
        self._tallies = [_ColumnTally(column) for column in expected.columns] if expected else []
        self._reported: set[tuple[str, str]] = set()
        self._pages = self._rows = 0

    @property
    def has_drifted(self) -> bool:
        return bool(self._reported)

    def see(self, document: Document, rows: Rows) -> list[Drift]:
        return self.add(self.observe(document, rows))

    def see_last(self, document: Document, rows: Rows) -> list[str]:
        """The warnings for a page that may be the run's last."""
        observation = self.observe(document, rows)
        if observation.wrong:
            return [f"{observation.page}: {observation.wrong}"]
        is_clean = observation.samples.count(_CLEAN[min(len(rows), SAMPLE_ROWS)]) == len(self._tallies)
        return [it.message for it in self.add(observation) + ([] if is_clean else self.finish())]

    def observe(self, document: Document, rows: Rows) -> Observation:
        return observe(self._wrapper, document, rows, self._pages, self._checked)

    def add(self, observation: Observation) -> list[Drift]:
        """The other half of `see`. The page may have been observed in another process."""
        self._pages += 1
        drifts = list(observation.drifts)
        if observation.samples:
            self._rows += observation.rows
            for tally, sample in zip(self._tallies, observation.samples, strict=True):
                tally.add(sample, observation)
                if tally.streak >= _STREAK:
                    drifts.append(tally.as_drift())
        return self._unreported(drifts) if drifts else drifts

    def finish(self) -> list[Drift]:
        """What only the whole run shows."""
        return self._unreported(self._across_run())

    def _across_run(self) -> Iterator[Drift]:
        for tally in self._tallies:
            name, rows = tally.column.name, f"{'most of the' if tally.size else 'all'} {self._rows:,} rows"
            if tally.has_emptied:
                detail = f"column {name!r} was always filled in training, and is empty in {rows}"
                yield Drift(COLUMN_EMPTY, name, tally.empty_page, detail)
            elif tally.column.column.is_unchecked and tally.offered >= _ENOUGH and not tally.size:
                detail = f"column {name!r} had no value on the pages of its repair, and is empty in {rows}"
                yield Drift(COLUMN_EMPTY, name, tally.empty_page, detail)
            elif tally.has_changed_kind:
                yield tally.as_drift()

    def _unreported(self, drifts: Iterable[Drift]) -> list[Drift]:
        new = {(it.cause, it.column): it for it in drifts if (it.cause, it.column) not in self._reported}
        self._reported.update(new)
        return list(new.values())
