"""What a wrapper stores of its training pages, so that a change can be noticed and repaired."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

MAX_VALUE_LENGTH = 120

_NUMBER = re.compile(r"\d+")


class Clue(NamedTuple):
    """`count` of a column's places had `value` among their clues of this `family`."""

    family: str
    value: str
    count: int  # type: ignore[assignment]


@dataclass(frozen=True, slots=True)
class ColumnProfile:
    """`filled` rows had a value, read from `places` places: fewer, where rows share one.

    `values` has an entry for each row that is kept: "" for null, and a line for each item of a list.
    `lookalikes` is the most texts on a training page that resembled the column and were not in it,
    and `twins` the most of those that even had the markup of a value. `rank` is its order in a record.
    """

    filled: int = 0
    places: int = 0
    kinds: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    clues: tuple[Clue, ...] = ()
    lookalikes: int = 0
    twins: int = 0
    rank: int = 0

    @property
    def items(self) -> list[str]:
        return [item for value in self.values if value for item in value.split("\n")]

    def usual(self, family: str, share: float = 0.5) -> list[str]:
        """The clues of a family that more than `share` of the places had."""
        return [c.value for c in self.clues if c.family == family and c.count > share * self.places]


@dataclass(frozen=True, slots=True)
class Profile:
    """`rows` is the number on each training page that had any. The template is kept as `digest`s.

    `texts` and `markup` are what every page had, `record_paths` where values stood, and `other_paths`
    where only other texts did.
    """

    rows: tuple[int, ...]
    columns: tuple[ColumnProfile, ...]
    texts: str = ""
    markup: str = ""
    record_paths: str = ""
    other_paths: str = ""

    @property
    def is_detail(self) -> bool:
        """Whether a page is one record."""
        return max(self.rows) == 1

    def is_valid(self, width: int) -> bool:
        if len(self.columns) != width or min(self.rows, default=0) < 1:
            return False
        return len({len(column.values) for column in self.columns}) == 1 and all(
            (column.filled > 0) == (column.places > 0) == bool(column.items) and all(column.items)
            for column in self.columns
        )


def digest(text: str) -> str:
    """A short stand-in for a text, which is the same whatever numbers it has."""
    return f"{zlib.crc32(_NUMBER.sub('9', text).encode(errors='replace')):08x}"


def packed(digests: Iterable[str], limit: int) -> str:
    return " ".join(sorted(list(dict.fromkeys(digests))[:limit]))
