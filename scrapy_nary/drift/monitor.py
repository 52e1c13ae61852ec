"""Following one wrapper through a run, in flat memory: a quick look at each page, and a check of some."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from scrapy_nary.drift.check import (
    COLUMN_EMPTY,
    Drift,
    ExpectedColumn,
    LoadedProfile,
    PageCheck,
    kind_changed,
    loaded_profile,
)
from scrapy_nary.excerpts import excerpt
from scrapy_nary.page.document import Document
from scrapy_nary.wrapper.model import Wrapper

SAMPLE_ROWS = 3
# The numbers of the pages that get a closer look: any page, a page with something odd, and a page on
# which a whole column is wrong.
_FIRST_ROUTINE, _ROUTINE_STEP = (0, 3), 256
_FIRST_DOUBTS, _DOUBT_STEP = (1, 2, 5, 16), 64
_EARLY, _WRONG_COLUMN_STEP = 16, 16

_Rows = Sequence[Mapping[str, Any]]

_FEWEST = 3  # Fewer rows or values than this say nothing, unless their page does.
_ENOUGH = 8
_RARELY = 0.2
_STREAK = 60


class ColumnSample(NamedTuple):
    """Of `size` values of a column, `new` are of a new kind, like `example`, and some of an `other_sort`."""

    size: int
    new: int = 0
    other_sort: int = 0
    example: str = ""


class Observation(NamedTuple):
    """What one page says about drift. It is small, and can be sent between processes."""

    page: str
    rows: int = 0
    samples: tuple[ColumnSample, ...] = ()
    drifts: tuple[Drift, ...] = ()


_CLEAN = [ColumnSample(size) for size in range(SAMPLE_ROWS + 1)]


def observe(wrapper: Wrapper, document: Document, rows: _Rows, number: int = 0) -> Observation:
    """Check the rows that `wrapper` gave for a page. `number` counts the run's pages, from 0."""
    if (expected := loaded_profile(wrapper)) is None:
        return Observation(document.name)
    picked = rows if len(rows) <= SAMPLE_ROWS else (rows[0], rows[len(rows) // 2], rows[-1])
    samples = tuple([_sample(column, picked, rows) for column in expected.columns]) if rows else ()
    if not _is_due(expected, len(rows), samples, number):
        return Observation(document.name, len(rows), samples)
    return Observation(document.name, len(rows), samples, tuple(PageCheck(expected, document).drifts()))


def _sample(column: ExpectedColumn, picked: _Rows, rows: _Rows) -> ColumnSample:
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
    if not rows or number in _FIRST_ROUTINE or number % _ROUTINE_STEP == 0:
        return True
    if number > _EARLY and number % _WRONG_COLUMN_STEP:
        return False
    size = min(rows, SAMPLE_ROWS)
    pairs = list(zip(expected.columns, samples, strict=True))
    if size == SAMPLE_ROWS and any(
        it.other_sort == size or (column.is_required and not it.size) for column, it in pairs
    ):
        return True
    if number not in _FIRST_DOUBTS and number % _DOUBT_STEP:
        return False
    return rows < expected.few_rows or any(
        it.new or (column.is_required and it.size < size) for column, it in pairs
    )


@dataclass
class _ColumnTally:
    """One column's samples from `offered` rows. `streak` counts the latest, while all are of another sort."""

    column: ExpectedColumn
    offered: int = 0
    size: int = 0
    new: int = 0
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
            self.new += sample.new
            self.other_sort += sample.other_sort
            self.example = page, sample.example

    @property
    def has_changed_kind(self) -> bool:
        is_well_known = min(self.size, self.column.column.places) >= _ENOUGH
        is_mostly_other_sort = self.other_sort >= max(_FEWEST, 0.6 * self.size)
        return is_mostly_other_sort or (is_well_known and self.new >= 0.9 * self.size)

    def as_drift(self) -> Drift:
        return kind_changed(self.column.name, *self.example, self.column.example)


class DriftWatch:
    """Give it each page of a run, then call `finish`. Each cause is returned once for a column."""

    def __init__(self, wrapper: Wrapper) -> None:
        self._wrapper = wrapper
        expected = loaded_profile(wrapper)
        self._tallies = [_ColumnTally(column) for column in expected.columns] if expected else []
        self._reported: set[tuple[str, str]] = set()
        self._pages = self._rows = 0

    def see(self, document: Document, rows: _Rows) -> list[Drift]:
        return self.add(observe(self._wrapper, document, rows, self._pages))

    def add(self, observation: Observation) -> list[Drift]:
        """The other half of `see`, for a page that was observed in another process."""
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
            name = tally.column.name
            is_rare = tally.offered >= _ENOUGH and tally.size <= _RARELY * tally.offered
            if tally.column.is_required and (is_rare or (not tally.size and self._rows >= _FEWEST)):
                share = f"{'most of the' if tally.size else 'all'} {self._rows:,} rows"
                detail = f"column {name!r} was always filled in training, and is empty in {share}"
                yield Drift(COLUMN_EMPTY, name, tally.empty_page, detail)
            elif tally.has_changed_kind:
                yield tally.as_drift()

    def _unreported(self, drifts: Iterable[Drift]) -> list[Drift]:
        new = {(it.cause, it.column): it for it in drifts if (it.cause, it.column) not in self._reported}
        self._reported.update(new)
        return list(new.values())
