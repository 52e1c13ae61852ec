"""A quick look at one page's rows, and the choice of the pages that get a closer one."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from scrapy_nary.excerpts import excerpt
from scrapy_nary.page.document import Document
from scrapy_nary.wrapper.drift.causes import Drift
from scrapy_nary.wrapper.drift.expectations import Expectations, Expected, expectations_of
from scrapy_nary.wrapper.drift.inspection import Inspection
from scrapy_nary.wrapper.model import Wrapper

SAMPLE_ROWS = 3
# The numbers of the pages that get a closer look: any page, a page with something odd, and a page on
# which a whole column is wrong.
_FIRST_ROUTINE, _ROUTINE_STEP = (0, 3), 256
_FIRST_DOUBTS, _DOUBT_STEP = (1, 2, 5, 16), 64
_EARLY, _GRAVE_STEP = 16, 16

Rows = Sequence[Mapping[str, Any]]


class Sample(NamedTuple):
    """Of `size` values of a column, `new` are of a new kind, like `example`, and `alien` of another sort."""

    size: int
    new: int = 0
    alien: int = 0
    example: str = ""


class Observation(NamedTuple):
    """What one page says about drift. It is small, and can be sent between processes."""

    page: str
    rows: int = 0
    samples: tuple[Sample, ...] = ()
    drifts: tuple[Drift, ...] = ()


_CLEAN = [Sample(size) for size in range(SAMPLE_ROWS + 1)]


def observe(wrapper: Wrapper, document: Document, rows: Rows, number: int = 0) -> Observation:
    """Check the rows that `wrapper` gave for a page. `number` counts the run's pages, from 0."""
    if (expected := expectations_of(wrapper)) is None:
        return Observation(document.name)
    picked = rows if len(rows) <= SAMPLE_ROWS else (rows[0], rows[len(rows) // 2], rows[-1])
    samples = tuple([_sample(column, picked, rows) for column in expected.columns]) if rows else ()
    if not _is_due(expected, len(rows), samples, number):
        return Observation(document.name, len(rows), samples)
    return Observation(document.name, len(rows), samples, tuple(Inspection(expected, document).drifts()))


def _sample(column: Expected, picked: Rows, rows: Rows) -> Sample:
    name = column.name
    cells = [cell for row in picked if (cell := row[name])]
    if not cells and (first := next((row[name] for row in rows if row[name]), None)):
        cells = [first]
    if column.is_link:  # The rows may have it resolved.
        return _CLEAN[len(cells)]
    new = [value for cell in cells if not column.fits(value := cell if isinstance(cell, str) else cell[0])]
    if not new:
        return _CLEAN[len(cells)]
    return Sample(len(cells), len(new), sum(map(column.is_other_sort, new)), excerpt(new[0], 80))


def _is_due(expected: Expectations, rows: int, samples: Sequence[Sample], number: int) -> bool:
    """A closer look costs several parses. The less a page gives cause for one, the rarer it is."""
    if not rows or number in _FIRST_ROUTINE or number % _ROUTINE_STEP == 0:
        return True
    if number > _EARLY and number % _GRAVE_STEP:
        return False
    size = min(rows, SAMPLE_ROWS)
    pairs = list(zip(expected.columns, samples, strict=True))
    if size == SAMPLE_ROWS and any(
        it.alien == size or (column.is_required and not it.size) for column, it in pairs
    ):
        return True
    if number not in _FIRST_DOUBTS and number % _DOUBT_STEP:
        return False
    return rows < expected.few_rows or any(
        it.new or (column.is_required and it.size < size) for column, it in pairs
    )
