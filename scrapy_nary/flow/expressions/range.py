"""Ranges of numbers and dates, which can be entered at any position."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import count
from typing import Any

from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.template import Template
from scrapy_nary.flow.expressions.variables import Reference, Values
from scrapy_nary.flow.types.dates import read_day, span

_NUMBER = re.compile(r"[-+]?\d{1,18}(?:\.\d{1,9})?")
_SPAN = re.compile(r"([-+]?\d{1,5})?\s*(d|days?|w|weeks?|m|months?|y|years?)?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Series:
    """The values `at(0)`, `at(1)`, ... as far as `last`, each passed through `spell`."""

    at: Callable[[int], Any]
    last: Any
    rising: bool
    spell: Callable[[Any], Any]

    def entries(self, start: int) -> Iterator[tuple[int, Any]]:
        """Positions and values. Dates that are spelt alike come once."""
        previous = self.spell(self.at(start - 1)) if start else None
        for position in count(start):
            try:
                value = self.at(position)
            except (OverflowError, ValueError):  # Past the year 9999.
                return
            spelt = self.spell(value)
            beyond = value > self.last if self.rising else value < self.last
            # Month by month from 25 January, 3 March is still in a month that belongs to the range.
            if beyond and not (position and isinstance(value, date) and spelt == self.spell(self.last)):
                return
            if spelt != previous:
                yield position, spelt
            previous = spelt


@dataclass(frozen=True, slots=True)
class Range:
    bounds: Template
    step: Template | None
    format: Template | None

    @property
    def references(self) -> tuple[Reference, ...]:
        return tuple(ref for part in (self.bounds, self.step, self.format) if part for ref in part.references)

    def series(self, values: Values, today: date) -> Series:
        text = self.bounds.text(values)
        first, _, last = (part.strip() for part in text.partition(".."))
        if not first or not last:
            raise StepError(f'the range {shown(text)} lacks an end; write "1..500" or "2024-01-01..today"')
        step = self.step.text(values).strip() if self.step else "1"
        pattern = self.format.text(values) if self.format else None
        if _NUMBER.fullmatch(first) and _NUMBER.fullmatch(last):
            return _numbers(first, last, step, pattern)
        try:
            ends = read_day(first, today), read_day(last, today)
        except StepError as error:
            raise StepError(
                f"the range {shown(text)} needs two numbers, or two dates such as 2024-03-31 or today-7d"
            ) from error
        return _dates(*ends, step, pattern)


def _numbers(first: str, last: str, step: str, pattern: str | None) -> Series:
    if not _NUMBER.fullmatch(step) or not Decimal(step):
        raise StepError(f"the step {shown(step)} must be a number other than 0")
    start, end, stride = (Decimal(text) if "." in text else int(text) for text in (first, last, step))
    if pattern is None and re.fullmatch(r"0\d+", first):
        pattern = f"%0{len(first)}d"
    if pattern is not None and not re.fullmatch(r"[^%]*%0?\d{0,2}(?:[dxX]|\.\df)[^%]*", pattern):
        raise StepError(f"bad number format {shown(pattern)}; write one such as %03d")
    whole = pattern is not None and not re.search(r"%[\d.]*f", pattern)
    return Series(
        lambda position: start + position * stride,
        end,
        stride > 0,
        lambda number: pattern % (int(number) if whole else number) if pattern else number,
    )


def _dates(first: date, last: date, step: str, pattern: str | None) -> Series:
    match = _SPAN.fullmatch(step)
    if not match or not (size := int(match[1] or 1)):
        raise StepError(f'the step {shown(step)} must be a span such as "1 day", "2 weeks" or "1 month"')
    if (
        pattern is not None
        and len({date(2001, 2, 3).strftime(pattern), date(2004, 5, 6).strftime(pattern)}) < 2
    ):
        raise StepError(f"the date format {shown(pattern)} shows no part of a date; write one such as %Y/%m")
    unit = match[2] or "d"
    return Series(
        lambda position: first + span(position * size, unit),
        last,
        size > 0,
        lambda day: day.strftime(pattern) if pattern else day,
    )
