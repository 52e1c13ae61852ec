"""The rows of a file, read a part at a time."""

import logging
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from scrapy_nary.errors import TableError
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.types.numbers import read_number
from scrapy_nary.tables.reader import FileRow, Table, read_table
from scrapy_nary.tables.totals import Totals

logger = logging.getLogger(__name__)

_ENDED = sys.maxsize
_MAX_WARNINGS = 20
_ABOUT_TOTALS = {
    "total": "is a row of totals, so it is left out",
    "unsure": "may be a row of totals, but is taken as an entry",
}

Entries = Iterator[tuple[int, dict[str, Any]]]


class _Reader:
    def __init__(self, entries: Entries) -> None:
        self._entries = entries
        self.position = -1
        self.row: dict[str, Any] = {}

    def advance(self) -> None:
        self.position = _ENDED  # It stays so after an error too.
        self.position, self.row = next(self._entries, (_ENDED, {}))


class WatchList:
    references = ()

    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        """`wanted` are the columns that the flow names; they help to find the header."""
        self.path, self._wanted = path, wanted
        self.columns = self._table().columns
        self._open: list[_Reader] = []
        self._warned: set[str] = set()

    def entries(self, start: int) -> Entries:
        """Positions and rows. Raises TableError at a bad row.

        The file stays open where a caller stopped, so that going on does not mean reading it again.
        """
        behind = [reader for reader in self._open if reader.position <= start]
        reader = max(behind, key=lambda reader: reader.position) if behind else _Reader(self._read())
        self._open = [*(other for other in self._open[-7:] if other is not reader), reader]
        while reader.position != _ENDED:
            if reader.position >= start:
                yield reader.position, reader.row
            reader.advance()

    def rows(self) -> Iterator[dict[str, Any]]:
        return (row for _, row in self._read())

    def _read(self) -> Entries:
        yield from entries_of(self._table(), self._warned, "; if it is none, delete it")

    def _table(self) -> Table:
        return read_table(self.path, columns=self._wanted, allows_nesting=True)


def entries_of(table: Table, warned: set[str], advice: str = "") -> Entries:
    """Positions and rows, without rows of totals.

    `warned` gathers the places that the log has named. `advice` is for a row that may be one.
    """
    totals = Totals(_number)
    for position, (row, is_last) in enumerate(_with_last(table.rows)):
        values = {name: list(cell) if isinstance(cell, tuple) else cell for name, cell in row.values.items()}
        suspicion = totals.judge(row, is_last=is_last)
        if suspicion != "entry" and row.place not in warned and (is_last or len(warned) < _MAX_WARNINGS):
            warned.add(row.place)
            cells = shown(as_text([cell for cell in values.values() if cell]))
            logger.warning(
                "%s: %s %s%s", row.place, cells, _ABOUT_TOTALS[suspicion], advice * (suspicion == "unsure")
            )
        if suspicion != "total":
            yield position, values


def _with_last(rows: Iterator[FileRow]) -> Iterator[tuple[FileRow, bool]]:
    """Each row, and whether it is the last. A bad row does not take the one before it along."""
    row = next(rows, None)
    while row is not None:
        try:
            following = next(rows, None)
        except TableError:
            yield row, False
            raise
        yield row, following is None
        row = following


def _number(cell: str) -> Decimal | None:
    try:
        return Decimal(read_number(cell, pattern=None, locale="en"))
    except StepError:
        return None
