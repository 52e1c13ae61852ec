"""What a wrapper stores of its training pages, so that a change can be noticed and repaired."""

import hashlib
import re
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from scrapy_nary.page.text import squeeze

MAX_VALUE_LENGTH = 120

# For each family of clues, those that one text or place has.
Clues = Mapping[str, Collection[str]]
# For each family of clues, how many values or places had each clue.
ClueCounts = Mapping[str, Mapping[str, int]]

# The families whose clues are a page's own words, and so may be a value or a part of one.
_WORD_FAMILIES = frozenset(
    {"value", "opening", "ending", "trigram"}
    | {"label", "marked", "label-word", "near", "above", "below", "name", "outer-name"}
)
_MARK_FAMILIES = frozenset({"left", "right"})
_DIGEST_BYTES = 3  # Enough to part a page's texts, and too few to single out a long value by trying all.
_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}|\b[a-zA-Z]\b|[^\W\d_a-zA-Z]+")
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True, slots=True)
class ValueSummary:
    """A sample of a column's values, without the values.

    `digests` has an entry for each row that is kept, with a salted digest for each item of its cell.
    `clues` are counted among `size` values. `example` is the shape of one, and `form` that of most, if any.
    `separators` occur inside values, and the columns in `overlaps` mostly had the same text or a part of it.
    `template_texts` are the template's texts that are also values, and `template_openings` its texts and
    labels that begin one. A column `is_in_menus` if many of its values are in the template.
    """

    digests: tuple[tuple[str, ...], ...] = ()
    size: int = 0
    clues: ClueCounts = field(default_factory=dict)
    shortest: int = 0
    longest: int = 0
    example: str = ""
    form: str = ""
    is_wordy: bool = False
    separators: tuple[str, ...] = ()
    overlaps: tuple[int, ...] = ()
    template_texts: frozenset[str] = frozenset()
    template_openings: frozenset[str] = frozenset()
    is_in_menus: bool = False

    @property
    def items(self) -> list[str]:
        return [item for cell in self.digests for item in cell]


@dataclass(frozen=True, slots=True)
class ColumnProfile:
    """`filled` rows had a value, read from `places` places: fewer, where rows share one.

    `clues` are those of the places. `lookalikes` is the most texts on a training page that resembled the
    column and were not in it, and `markup_lookalikes` the most of those that even had the markup of a value.
    `rank` is its order in a record. `label_words` has salted digests of the words of its labels.
    `probes` found no value that the column's route passed over on the labelled pages.
    `paths` are where its routes and rivals found its values there, and `label_paths` where the labelled
    rows of a list had them.
    A column `is_unchecked` if the pages of a repair had no value of it. All else is then from before.
    """

    filled: int
    places: int
    kinds: tuple[str, ...]
    clues: ClueCounts
    values: ValueSummary
    lookalikes: int = 0
    markup_lookalikes: int = 0
    rank: int = 0
    label_words: frozenset[str] = frozenset()
    probes: frozenset[str] = frozenset()
    is_unchecked: bool = False
    paths: frozenset[str] = frozenset()
    label_paths: frozenset[str] = frozenset()

    def usual(self, family: str, share: float = 0.5) -> list[str]:
        """The clues of a family that more than `share` of the places had."""
        return [clue for clue, count in self.clues.get(family, {}).items() if count > share * self.places]


@dataclass(frozen=True, slots=True)
class Profile:
    """`rows` is the number on each training page that had any. The template is kept as `digest`s.

    `texts` and `markup` are what every page had, `record_paths` where values stood, and `other_paths`
    where only other texts did. `unmet` counts the rows on which the rules and the labels differed, if
    those were too many to be slips in the labels. With `has_one_list`, nothing else there was like a record.
    """

    rows: tuple[int, ...]
    columns: tuple[ColumnProfile, ...]
    texts: frozenset[str] = frozenset()
    markup: frozenset[str] = frozenset()
    record_paths: frozenset[str] = frozenset()
    other_paths: frozenset[str] = frozenset()
    salt: str = ""
    unmet: int = 0
    has_one_list: bool = False

    @property
    def is_detail(self) -> bool:
        """Whether a page is one record."""
        return max(self.rows) == 1

    def is_valid(self, width: int) -> bool:
        if len(self.columns) != width or min(self.rows, default=0) < 1:
            return False
        return len({len(column.values.digests) for column in self.columns}) == 1 and all(
            (column.filled > 0)
            == (column.places > 0)
            == bool(column.values.items)
            == (column.values.size > 0)
            for column in self.columns
        )

    def salted(self, text: str) -> str:
        """What is stored in place of a value, or of other words of a page."""
        return _salted(self.salt, text[:MAX_VALUE_LENGTH])

    def stored_clue(self, family: str, clue: str) -> str:
        is_words = family in _WORD_FAMILIES or (family in _MARK_FAMILIES and any(map(str.isalpha, clue)))
        return self.salted(clue) if is_words and clue else clue

    def stored_clues(self, clues: Clues) -> Clues:
        """Clues from a page, in the form in which they compare with the profile's."""
        return {family: [self.stored_clue(family, clue) for clue in some] for family, some in clues.items()}


@lru_cache(maxsize=1 << 14)
def _salted(salt: str, text: str) -> str:
    data = f"{salt} {squeeze(text)}".encode(errors="replace")
    return hashlib.blake2s(data, digest_size=_DIGEST_BYTES).hexdigest()


@lru_cache(maxsize=8192)
def name_words(name: str) -> tuple[str, ...]:
    """The words of a name such as ``unitPrice`` or ``unit_price``."""
    return tuple(word.lower() for word in _NAME_WORD.findall(name[:100]))


def digest(text: str) -> str:
    """A short stand-in for a text of the template, which is the same whatever numbers it has."""
    return f"{zlib.crc32(_NUMBER.sub('9', text).encode(errors='replace')):08x}"
