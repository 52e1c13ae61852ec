"""How much likelier a piece is as a value of a column than as any text of the pages.

The score is a sum of log ratios, one for each family of clues, as in a naive Bayes classifier. A clue
that no longer occurs anywhere says nothing, so renamed classes and reworded labels cost nothing.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from statistics import fmean

from scrapy_nary.drift.clues import Clues, name_words, wording
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.text import squeeze
from scrapy_nary.repair.columns import Target
from scrapy_nary.repair.pieces import NewPage, Piece
from scrapy_nary.wrapper.profile import MAX_VALUE_LENGTH, digest

# For each family, its weight, and the least chance that a true value has none of the column's clues.
_CONTENT = {
    "value": (0.7, 0.5),
    "kind": (0.6, 0.03),
    "shape": (0.5, 0.1),
    "length": (0.6, 0.03),
    "size": (0.4, 0.1),
    "opening": (0.4, 0.2),
    "ending": (0.4, 0.2),
    "first": (0.4, 0.03),
    "last": (0.4, 0.03),
}
_SETTING = {
    "label": (1.0, 0.1),
    "label-word": (0.3, 0.5),
    "before": (0.25, 0.4),
    "after": (0.25, 0.4),
    "near": (0.3, 0.5),
    "above": (0.4, 0.3),
    "below": (0.3, 0.3),
    "left": (0.3, 0.2),
    "right": (0.3, 0.1),
    "attribute": (0.3, 0.1),
    "tag": (0.25, 0.5),
    "tags": (0.25, 0.5),
    "name": (0.5, 0.4),
    "outer-name": (0.25, 0.5),
    "in-title": (0.5, 0.3),
    "depth": (0.3, 0.4),
    "texts": (0.4, 0.2),
    "lines": (0.8, 0.05),
    "table": (0.4, 0.2),
}
_BY_ORDER = ("before", "after", "near", "above", "below", "depth")
_KNOWN = 1.2, 0.3
_COLUMN_NAME = 0.5, 1.0
_MAX_RATIO = 60
_STILL_READ = 1.5  # The gain of being what the old rules read.
_WITH_LABEL = 6.0  # The cost of having the column's label as a part.
_OTHER_LABEL = 4.0  # The cost of having a label that the old template had for something else.
_STANDING = 5.0  # The cost of being a text of the old template.
_EVERYWHERE = 4.0  # The cost of being on every page, where values used to differ.
_TEMPERED = -1.0, 4.0
LEAST_GAIN = -2.5  # One odd value does not outweigh the rest of its row, or of its field.
_GRAMS = 1.2
_MAX_MISFIT = 5.0

_RUN = re.compile(r"(.)\1+")


@lru_cache(maxsize=1 << 16)
def content_clues(value: str) -> Clues:
    value = value[:MAX_VALUE_LENGTH]
    classes = "".join(
        "9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in value
    )
    number = re.search(r"\d{1,12}", value.replace(",", "")) if len(value) < 20 else None
    length = 3 * _log_length(value)
    return {
        "value": (value,),
        "kind": (kind_of(value),),
        "shape": (_RUN.sub(r"\1", classes)[:8],),
        "length": (str(int(length / 2)), f"{int(length / 2 + 0.5)}+"),
        "size": (str(int(2 * math.log(int(number[0]) + 1))),) if number else ("",),
        "opening": (value[:4] if len(value) > 4 else "",),
        "ending": (value[-3:] if len(value) > 4 else "",),
        "first": (classes[0],),
        "last": (classes[-1].lower(),),
    }


def _log_length(value: str) -> float:
    return math.log(min(len(value), MAX_VALUE_LENGTH) + 2)


def _grams(value: str) -> list[str]:
    text = f"^{value[:40].casefold()}$"
    return [text[at : at + 3] for at in range(len(text) - 2)]


class Background:
    """How common each clue is among the texts and addresses of the new pages."""

    def __init__(self, pages: Sequence[NewPage], attributes: Collection[str]) -> None:
        self.pieces = [piece for page in pages for piece in page.nodes]
        self.pieces += [
            piece
            for page in pages
            for element, reading, text in page.attributes()
            if reading[1:] in attributes and (piece := page.read(element, reading, text))
        ]
        self.size = len(self.pieces) + 1
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        for piece in self.pieces:
            for family, values in (*content_clues(piece.value).items(), *piece.clues.items()):
                self.counts[family].update(values)
        self.grams = Counter(gram for piece in self.pieces for gram in _grams(piece.value))
        self.gram_total = self.grams.total() + 1
        texts = {
            frozenset(text.replace("\n", " ") for _, _, text in (*it.readings, *it.attributes()))
            for it in pages
        }
        self.everywhere = frozenset.intersection(*texts) if len(texts) > 1 else frozenset()


class _Family:
    """`shares` says how often the column had each clue, and `counts` how often any text has it now."""

    def __init__(
        self, tuning: tuple[float, float], shares: Mapping[str, float], counts: Mapping[str, int], size: int
    ) -> None:
        weight, floor = tuning
        escape = max(floor, 1 - sum(share for clue, share in shares.items() if clue in counts))
        self.miss = weight * math.log(escape)
        self.hits = {
            clue: weight * math.log(min(escape + share * size / max(counts.get(clue, 0), 1), _MAX_RATIO))
            for clue, share in shares.items()
        }

    def score(self, clues: Iterable[str]) -> float:
        best = self.miss
        for clue in clues:
            best = max(best, self.hits.get(clue, best))
        return best


class ColumnScorer:
    """Scores pieces for one column."""

    def __init__(self, target: Target, background: Background, still_read: Collection[Piece]) -> None:
        self.target, self.background, self.still_read = target, background, still_read
        column, size = target.column, background.size
        spelt_alike = [] if target.is_link else list(filter(target.resembles, target.known_items))
        values = _thinned(column.items + spelt_alike[:: len(spelt_alike) // 200 + 1])
        self._content = {
            name: _Family(tuning, _shares(values, name), background.counts[name], size)
            for name, tuning in _CONTENT.items()
        }
        self._setting = {
            name: _Family(
                tuning,
                {
                    clue.value: clue.count / (column.places + 0.5)
                    for clue in column.clues
                    if clue.family == name
                },
                background.counts[name],
                size,
            )
            for name, tuning in _SETTING.items()
        }
        names = dict.fromkeys([*name_words(target.name), wording(target.name)], 0.3)
        self._named = _Family(
            _COLUMN_NAME, names, background.counts["label-word"] + background.counts["name"], size
        )
        seen = Counter(target.key(piece.value) for piece in background.pieces)
        known = {key: count / target.known_keys.total() for key, count in target.known_keys.items()}
        self._known = _Family(_KNOWN, known, seen, size)
        self._grams = Counter(gram for value in set(values) for gram in _grams(value))
        self._gram_total = self._grams.total() + len(self._grams)
        self._varies = len(set(column.items)) > max(1, 0.7 * len(column.items))
        self._lengths = min(map(_log_length, values)), max(map(_log_length, values))
        kept = [squeeze(value).casefold() for value in column.items]
        labels = map(squeeze, target.labels)
        self._labels = tuple(it for it in labels if not any(value.startswith(it) for value in kept))
        self._label_words = {word for label in target.labels for word in name_words(label)}
        self.is_label_on_pages = not target.labels.isdisjoint(background.counts["label"])
        self._by_value: dict[str, float] = {}
        self._gains: dict[Piece, float] = {}

    def gain(self, piece: Piece) -> float:
        """Above 0 if the piece is likelier to be a value than not."""
        if (gain := self._gains.get(piece)) is None:
            value, *others = self.target.items(piece.value)
            gain = self.content(value) + self.setting(piece) + self._known.score([self.target.key(value)])
            gain += _STILL_READ * (piece in self.still_read) - _WITH_LABEL * self._has_label_inside(value)
            gain += sum(map(self.content, others[:10])) - _STANDING * self.opens_with_template(piece)
            self._gains[piece] = gain
        return gain

    def content(self, value: str) -> float:
        if (score := self._by_value.get(value)) is None:
            clues = content_clues(value)
            score = sum(family.score(clues[name]) for name, family in self._content.items())
            score += _GRAMS * fmean(map(self._gram_score, _grams(value)))
            score = _tempered(score) - self._misfit(value)
            score -= _STANDING * self._is_standing(value)
            score -= _EVERYWHERE * (self._varies and value in self.background.everywhere)
            self._by_value[value] = score
        return score

    def setting(self, piece: Piece) -> float:
        clues = piece.clues
        score = sum(family.score(clues[name]) for name, family in self._setting.items())
        if self.target.labels and self.target.labels.isdisjoint(clues["label"]):
            labels = clues["label" if self.is_label_on_pages else "marked"]
            score -= _OTHER_LABEL * (not piece.page.around.standing_words.isdisjoint(labels))
        return score + self._named.score([*clues["label-word"], *clues["name"]])

    def opens_with_template(self, piece: Piece) -> bool:
        """Whether it begins with a label or other words of the template, as no old value did."""
        place = piece.place
        if place.attribute or place.prefix or place.end - place.start < 2:
            return False
        first = piece.page.index.nodes[place.start].text
        return self._is_standing(first) and not any(it.startswith(first) for it in self.target.values)

    def may_be_value(self, piece: Piece) -> bool:
        return self.gain(piece) > 0 or not self._is_standing(piece.value)

    def _is_standing(self, value: str) -> bool:
        """Whether a text belongs to the site's template, as a header does."""
        is_label = bool(self._labels) and squeeze(value).casefold() in self._labels
        return is_label or (digest(value) in self.target.template and any(map(str.isalpha, value)))

    def by_order(self, piece: Piece) -> float:
        """The part of the gain that rests on what comes before and after, which a new order upsets."""
        labels = self._setting["label"].hits.keys() & piece.clues["label"]
        is_reworded = not self._label_words.isdisjoint(piece.clues["label-word"])
        is_labelled = is_reworded or not piece.page.around.standing_words.isdisjoint(labels)
        families = _BY_ORDER if is_labelled else (*_BY_ORDER, "label", "label-word")
        gain = sum(self._setting[name].score(piece.clues[name]) for name in families)
        return gain + _STILL_READ * (piece in self.still_read)

    def _has_label_inside(self, value: str) -> bool:
        return bool(self._labels) and squeeze(value[:60]).casefold().startswith(self._labels)

    def _misfit(self, value: str) -> float:
        """The cost of being much shorter or longer than any of the column's values."""
        length, (shortest, longest) = _log_length(value), self._lengths
        return min(3 * max(shortest - length, length - longest, 0) ** 2, _MAX_MISFIT)

    def _gram_score(self, gram: str) -> float:
        usual = max(self.background.grams[gram], 1) / self.background.gram_total
        return math.log(min((len(self._grams) + self._grams[gram] / usual) / self._gram_total, _MAX_RATIO))


def _tempered(score: float) -> float:
    """The clues of a text say much the same thing, so a large sum of them overstates the case."""
    low, high = _TEMPERED
    return (score + min(max(score, low), high)) / 2


def _thinned(values: list[str]) -> list[str]:
    """A value that a few pages repeat is not as common on the site as it is on them."""
    return [value for value, count in Counter(values).items() for _ in range(1 + int(math.log2(count)))]


def _shares(values: Sequence[str], family: str) -> dict[str, float]:
    """Each clue's share of the values, less a part for clues yet unseen, as Witten and Bell estimate it."""
    counts = Counter(clue for value in values for clue in content_clues(value)[family])
    unseen = len(counts) * (0.4 if family in ("kind", "first", "last") else 1)
    return {
        clue: count / (len(values) + unseen) / (1 + (family == "length")) for clue, count in counts.items()
    }
