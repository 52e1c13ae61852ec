"""Scoring found rows against labelled ones, as whole rows and column by column."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from scrapy_nary.learning.examples import Cell, Example, Label
from scrapy_nary.learning.spellings import Spellings
from scrapy_nary.model import Wrapper
from scrapy_nary.page.row_matching import RowMatcher, row_pattern
from scrapy_nary.page.text import squeeze

FoundValue = str | Sequence[str] | None
FoundRow = Mapping[str, FoundValue]


@dataclass(frozen=True, slots=True)
class Score:
    """Counts of rows, or of a column's values. What was not there to get wrong counts as right."""

    right: int = 0
    found: int = 0
    wanted: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(self.right + other.right, self.found + other.found, self.wanted + other.wanted)

    @property
    def precision(self) -> float:
        return self.right / self.found if self.found else 1.0

    @property
    def recall(self) -> float:
        return self.right / self.wanted if self.wanted else 1.0

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.found + self.wanted) if self.found or self.wanted else 1.0


@dataclass(frozen=True, slots=True)
class Pair:
    """A label and the found row that stands for it. Either may be absent; `wrong` names columns."""

    page: str
    label: Label | None
    found: FoundRow | None
    wrong: tuple[str, ...]

    @property
    def is_right(self) -> bool:
        return self.label is not None and self.found is not None and not self.wrong


@dataclass(frozen=True, slots=True)
class Evaluation:
    rows: Score
    columns: Mapping[str, Score]
    mistakes: tuple[Pair, ...]


class Speller:
    """Reads a label as training does: 12.5 is a column's 12.50, if no other value of the column fits."""

    def __init__(self, found: Iterable[FoundValue]) -> None:
        self._values = {squeeze(text): text for value in found for text in _texts(value)}
        self._spellings = Spellings(self._values.values(), self._values.values())

    def spell(self, label: FoundValue) -> Cell:
        texts = tuple(map(self._spell, _texts(label)))
        return texts[0] if isinstance(label, str) else texts or None

    def _spell(self, text: str) -> str:
        key = squeeze(text)
        fitting = (
            {key} if key in self._values else self._spellings.of(text, on_page=False) & self._values.keys()
        )
        return self._values[fitting.pop()] if len(fitting) == 1 else text


def evaluate(
    wrapper: Wrapper, examples: Iterable[Example], columns: Sequence[str], *, partial: bool
) -> Evaluation:
    """With `partial`, a found row that resembles no label is taken to be unlabelled, not wrong."""
    rows, scores, mistakes = Score(), dict.fromkeys(columns, Score()), []
    for example in (it for it in examples if it.rows is not None):
        found = wrapper.extract(example.document, warn=False)
        for pair in pair_rows(example.rows or (), found, columns, example.document.name):
            if partial and pair.label is None:
                continue
            rows += Score(pair.is_right, pair.found is not None, pair.label is not None)
            for column in columns:
                is_found = bool(pair.found and pair.found[column])
                is_wanted = bool(pair.label and pair.label.values[column])
                scores[column] += Score(
                    is_found and is_wanted and column not in pair.wrong, is_found, is_wanted
                )
            if not pair.is_right:
                mistakes.append(pair)
    return Evaluation(rows, scores, tuple(mistakes))


def pair_rows(
    labels: Sequence[Label], rows: Sequence[FoundRow], columns: Sequence[str], page: str
) -> list[Pair]:
    """Pair equal rows first, then each label with the free row that shares most of its values."""
    spellers = {column: Speller(row[column] for row in rows) for column in columns}
    patterns = {
        number: row_pattern({it: spellers[it].spell(label.values[it]) for it in columns})
        for number, label in enumerate(labels)
    }
    matcher = RowMatcher(rows)
    partners = matcher.match_equal(patterns)
    partners |= matcher.match_nearest({n: it for n, it in patterns.items() if n not in partners})
    pairs = [
        Pair(page, label, rows[partners[n]], tuple(matcher.differences(patterns[n], partners[n])))
        if n in partners
        else Pair(page, label, None, ())
        for n, label in enumerate(labels)
    ]
    return pairs + [Pair(page, None, rows[index], ()) for index in matcher.free]


def _texts(value: FoundValue) -> Sequence[str]:
    return [value] if isinstance(value, str) else value or ()
