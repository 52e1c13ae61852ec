"""Following one wrapper through a run, in flat memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from scrapy_nary.page.document import Document
from scrapy_nary.wrapper.drift.causes import COLUMN_EMPTY, Drift, kind_changed
from scrapy_nary.wrapper.drift.expectations import Expected, expectations_of
from scrapy_nary.wrapper.drift.observing import SAMPLE_ROWS, Observation, Rows, Sample, observe
from scrapy_nary.wrapper.model import Wrapper

_FEWEST = 3  # Fewer rows or values than this say nothing, unless their page does.
_ENOUGH = 8
_RARELY = 0.2
_STREAK = 60


@dataclass
class _Tally:
    """One column's samples from `offered` rows. `streak` counts the latest, while all are of another sort."""

    column: Expected
    offered: int = 0
    size: int = 0
    new: int = 0
    alien: int = 0
    streak: int = 0
    example: tuple[str, str] = ("", "")
    empty_page: str = ""

    def add(self, sample: Sample, observation: Observation) -> None:
        page = observation.page
        self.offered += min(observation.rows, SAMPLE_ROWS)
        self.empty_page = self.empty_page if sample.size else page
        self.size += sample.size
        self.streak = self.streak + sample.size if sample.alien == sample.size else 0
        if sample.new:
            self.new += sample.new
            self.alien += sample.alien
            self.example = page, sample.example

    @property
    def has_changed_kind(self) -> bool:
        is_well_known = min(self.size, self.column.column.places) >= _ENOUGH
        is_mostly_alien = self.alien >= max(_FEWEST, 0.6 * self.size)
        return is_mostly_alien or (is_well_known and self.new >= 0.9 * self.size)

    def as_drift(self) -> Drift:
        return kind_changed(self.column.name, *self.example, self.column.example)


class DriftWatch:
    """Give it each page of a run, then call `finish`. Each cause is returned once for a column."""

    def __init__(self, wrapper: Wrapper) -> None:
        self._wrapper = wrapper
        expected = expectations_of(wrapper)
        self._tallies = [_Tally(column) for column in expected.columns] if expected else []
        self._told: set[tuple[str, str]] = set()
        self._pages = self._rows = 0

    def see(self, document: Document, rows: Rows) -> list[Drift]:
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
        return self._untold(drifts) if drifts else drifts

    def finish(self) -> list[Drift]:
        """What only the whole run shows."""
        return self._untold(self._across_run())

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

    def _untold(self, drifts: Iterable[Drift]) -> list[Drift]:
        new = {(it.cause, it.column): it for it in drifts if (it.cause, it.column) not in self._told}
        self._told.update(new)
        return list(new.values())
