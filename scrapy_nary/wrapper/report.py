"""The report of a training run: what differs from the labels, and which rows are worth labelling next."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from scrapy_nary.wording import counted
from scrapy_nary.wrapper.rules import Row

_SHOWN = 3


@dataclass(frozen=True, slots=True)
class PageReport:
    """`labelled` is None for a page without labels. `others` are rows found that no label has."""

    name: str
    labelled: int | None
    found: int
    differences: tuple[str, ...] = ()
    others: tuple[Row, ...] = ()


@dataclass(frozen=True, slots=True)
class RowToLabel:
    """A row that is worth labelling: number `row` of those extracted from page number `example`."""

    example: int
    row: int
    column: str
    message: str


@dataclass(frozen=True, slots=True)
class Report:
    """`labels` is "complete" or "partial", and `decision` says why."""

    pages: tuple[PageReport, ...]
    labels: str
    decision: str
    doubts: tuple[RowToLabel, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def exact(self) -> bool:
        """Whether the wrapper gives every labelled row, and none that the labels rule out."""
        return not any(page.differences for page in self.pages)

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        for page in self.pages:
            labelled = "no labels" if page.labelled is None else f"{counted(page.labelled, 'row')} labelled"
            differing = f", {len(page.differences)} differ" if page.differences else ""
            yield f"{page.name}: {labelled}, {page.found} found{differing}"
            yield from (f"  {difference}" for difference in page.differences[: 3 * _SHOWN])
            yield from (f"  also found: {brief(row)}" for row in page.others[:_SHOWN])
            if (more := max(len(page.others) - _SHOWN, 0) + max(len(page.differences) - 3 * _SHOWN, 0)) > 0:
                yield f"  and {more} more"
        yield self.decision
        yield from (f"note: {note}" for note in self.notes)
        yield from (f"warning: {doubt.message}" for doubt in self.doubts[:_SHOWN])
        if not self.exact:
            yield "The wrapper does not reproduce its labels. Check the rows above against their pages."


def brief(value: object) -> str:
    """A row or a value on one short line."""
    if isinstance(value, Mapping):
        return ", ".join(f"{column}={brief(cell)}" for column, cell in value.items())
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f'{text[:58]}…"'
