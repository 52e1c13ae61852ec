"""The rows of a file, read a part at a time."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from scrapy_nary.tables.reading import read_table

_ENDED = sys.maxsize

Entries = Iterator[tuple[int, dict[str, Any]]]


class _Reader:
    def __init__(self, rows: Iterator[dict[str, Any]]) -> None:
        self._rows = rows
        self.position = -1
        self.row: dict[str, Any] = {}

    def advance(self) -> None:
        position, self.position = self.position, _ENDED  # It stays so after an error too.
        if (row := next(self._rows, None)) is not None:
            self.position, self.row = position + 1, row


class WatchList:
    references = ()

    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        """`wanted` are the columns that the flow names; they help to find the header."""
        self.path, self._wanted = path, wanted
        self.columns = read_table(path, columns=wanted).columns
        self._open: list[_Reader] = []

    def entries(self, start: int) -> Entries:
        """Positions and rows. Raises TableError at a bad row.

        The file stays open where a caller stopped, so that going on does not mean reading it again.
        """
        behind = [reader for reader in self._open if reader.position <= start]
        reader = max(behind, key=lambda reader: reader.position) if behind else _Reader(self.rows())
        self._open = [*(other for other in self._open[-7:] if other is not reader), reader]
        while reader.position != _ENDED:
            if reader.position >= start:
                yield reader.position, reader.row
            reader.advance()

    def rows(self) -> Iterator[dict[str, Any]]:
        for row in read_table(self.path, columns=self._wanted).rows:
            yield {name: list(cell) if isinstance(cell, tuple) else cell for name, cell in row.values.items()}
