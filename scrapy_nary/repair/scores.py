"""How much likelier a candidate is as a value of a column than as any text of the pages.

The score is a sum of log ratios, one for each family of clues, as in a naive Bayes classifier. A clue
that no longer occurs anywhere says nothing, so renamed classes and reworded labels cost nothing.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from scrapy_nary.drift.clues import wording
from scrapy_nary.repair.candidates import NewPage, TextCandidate
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.old_rules import goes_by_wording
from scrapy_nary.wrapper.profile import Clues, Profile, digest, name_words
from scrapy_nary.wrapper.rules import reads_shown_text
from scrapy_nary.wrapper.value_summary import (
    FRAGMENT_FAMILIES,
    OTHER_TRIGRAMS,
    content_clues,
    count_clues,
    log_length,
    openings_of,
    thinned,
)


class _Tuning(NamedTuple):
    """A family's weight, and the least chance that a true value has none of the column's clues."""

    weight: float
    min_miss_chance: float


_CONTENT = {
    "value": _Tuning(0.7, 0.5),
    "kind": _Tuning(0.6, 0.03),
    "shape": _Tuning(0.5, 0.1),
    "length": _Tuning(0.6, 0.03),
    "size": _Tuning(0.4, 0.1),
    "opening": _Tuning(0.4, 0.2),
    "ending": _Tuning(0.4, 0.2),
    "first": _Tuning(0.4, 0.03),
    "last": _Tuning(0.4, 0.03),
}
_SETTING = {
    "label": _Tuning(1.0, 0.1),
    "label-word": _Tuning(0.3, 0.5),
    "before": _Tuning(0.25, 0.4),
    "after": _Tuning(0.25, 0.4),
    "near": _Tuning(0.3, 0.5),
    "above": _Tuning(0.4, 0.3),
    "below": _Tuning(0.3, 0.3),
    "left": _Tuning(0.3, 0.2),
    "right": _Tuning(0.3, 0.1),
    "attribute": _Tuning(0.3, 0.1),
    "tag": _Tuning(0.25, 0.5),
    "tags": _Tuning(0.25, 0.5),
    "name": _Tuning(0.5, 0.4),
    "outer-name": _Tuning(0.25, 0.5),
    "in-title": _Tuning(0.5, 0.3),
    "depth": _Tuning(0.3, 0.4),
    "texts": _Tuning(0.4, 0.2),
    "lines": _Tuning(0.8, 0.05),
    "table": _Tuning(0.4, 0.2),
}
_BY_ORDER = ("before", "after", "near", "above", "below", "depth")
_KNOWN = _Tuning(1.2, 0.3)
_COLUMN_NAME = _Tuning(0.5, 1.0)
_MAX_RATIO = 60
_STILL_READ = 1.5  # The gain of being what the old rules read.
_NAMED = 3.0  # The gain of having a name that they went by, and the cost of another cut of that text.
_WITH_LABEL = 6.0  # The cost of having the column's label as a part.
_OTHER_LABEL = 4.0  # The cost of having a label that the old template had for something else.
_TEMPLATE_TEXT = 5.0  # The cost of being a text of the old template.
_EVERYWHERE = 4.0  # The cost of being on every page, where values used to differ.
_JOINED = 2.0  # The cost of running over several texts, where a value used to be one.
_UNSEEN = 3.0  # The cost of being in a script, where a value used to be shown.
_TEMPERED = -1.0, 4.0
LEAST_GAIN = -2.5  # One odd value does not outweigh the rest of its row, or of its field.
_TRIGRAMS = 1.2
_MAX_MISFIT = 5.0
_HOPELESS = -5.0


class Background:
    """How common each clue is among the texts and addresses of the new pages."""

    def __init__(self, profile: Profile, pages: Sequence[NewPage], attributes: Collection[str]) -> None:
        self._profile = profile
        self._content: dict[str, Clues] = {}
        self.candidates = [it for page in pages for it in (*page.nodes, *page.attributes(attributes))]
        self.size = len(self.candidates) + 1
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        for candidate in self.candidates:
            for family, values in (*self.content_clues(candidate.value).items(), *candidate.clues.items()):
                self.counts[family].update(values)
        self.trigram_total = self.counts["trigram"].total() + 1
        texts = {frozenset(page.texts) for page in pages}
        self.everywhere = frozenset.intersection(*texts) if len(texts) > 1 else frozenset()

    def content_clues(self, value: str) -> Clues:
        """As the profile stores them."""
        if (clues := self._content.get(value)) is None:
            clues = self._content[value] = self._profile.stored_clues(content_clues(value))
        return clues


class _Family:
    """`shares` says how often the column had each clue, and `counts` how often any text has it now."""

    def __init__(
        self, tuning: _Tuning, shares: Mapping[str, float], counts: Mapping[str, int], size: int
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
    """Scores candidates for one column."""

    def __init__(self, target: RepairColumn, background: Background, pages: Sequence[NewPage]) -> None:
        self.target, self.background = target, background
        named = [pair for page in pages for pair in page.named[target.number].items()]
        self.still_read = {it for page in pages for row in page.old_rows for it in row[target.number]}
        self.named = {it for _, cell in named for it in cell}
        self._named_nodes = {(it.page, it.place.start) for it in self.named if not it.place.attribute}
        self.by_wording = {it for route, cell in named if goes_by_wording(route) for it in cell}
        column, size = target.column, background.size
        spelt_alike = [] if target.is_link else list(filter(target.resembles, target.known_items))
        known_values = thinned(spelt_alike[:: len(spelt_alike) // 200 + 1])
        counts = _content_counts(target, known_values)
        sample_size = column.values.size + len(known_values)
        self._content = {
            name: _Family(tuning, _shares(counts[name], sample_size, name), background.counts[name], size)
            for name, tuning in _CONTENT.items()
        }
        self._setting = {
            name: _Family(
                tuning,
                {clue: count / (column.places + 0.5) for clue, count in column.clues.get(name, {}).items()},
                background.counts[name],
                size,
            )
            for name, tuning in _SETTING.items()
        }
        names = dict.fromkeys(
            map(target.profile.salted, [*name_words(target.name), wording(target.name)]), 0.3
        )
        self._named = _Family(
            _COLUMN_NAME, names, background.counts["label-word"] + background.counts["name"], size
        )
        seen = Counter(target.key(candidate.value) for candidate in background.candidates)
        known = {key: count / target.known_keys.total() for key, count in target.known_keys.items()}
        self._known = _Family(_KNOWN, known, seen, size)
        self._trigrams = counts["trigram"]
        self._distinct_trigrams = len(self._trigrams) + self._trigrams[OTHER_TRIGRAMS]
        self._trigram_total = self._trigrams.total() + self._distinct_trigrams + 1
        self._varies = len(target.values) > max(1, 0.7 * len(column.values.items))
        lengths = [column.values.shortest, column.values.longest, *map(len, known_values)]
        self._lengths = log_length(min(lengths)), log_length(max(lengths))
        self._labels = target.labels - column.values.template_openings
        self.is_label_on_pages = not target.labels.isdisjoint(background.counts["label"])
        self._was_one_text = column.usual("texts", 0.95) == ["1"] and not target.attribute
        self._was_shown = all(map(reads_shown_text, target.routes))
        self._by_value: dict[str, float] = {}
        self._gains: dict[TextCandidate, float] = {}

    def gain(self, candidate: TextCandidate) -> float:
        """Above 0 if the candidate is likelier to be a value than not."""
        if (gain := self._gains.get(candidate)) is None:
            value, *others = self.target.items(candidate.value)
            gain = self.content(value) + self.setting(candidate) + self._known.score([self.target.key(value)])
            gain += _STILL_READ * (candidate in self.still_read) - _WITH_LABEL * self._has_label_inside(value)
            gain += _NAMED * (1 if candidate in self.named else -self._is_part_of_named(candidate))
            gain += sum(map(self.content, others[:10])) - _TEMPLATE_TEXT * self.opens_with_template(candidate)
            gain -= _JOINED * (self._was_one_text and candidate.place.end - candidate.place.start > 1)
            tree = candidate.page.index.tree_of(candidate.place.element)
            gain -= _UNSEEN * (self._was_shown and tree == "json")
            self._gains[candidate] = gain
        return gain

    def quick_gain(self, candidate: TextCandidate) -> float:
        """As `gain`, but the place of a text that is nothing like a value is not looked at."""
        content = self.content(self.target.items(candidate.value)[0])
        return self.gain(candidate) if content > _HOPELESS else content

    def content(self, value: str) -> float:
        if (score := self._by_value.get(value)) is None:
            clues = self.background.content_clues(value)
            score = sum(family.score(clues[name]) for name, family in self._content.items())
            score += _TRIGRAMS * fmean(map(self._trigram_score, clues["trigram"]))
            score = _tempered(score) - self._misfit(value)
            score -= _TEMPLATE_TEXT * self.is_template(value)
            score -= _EVERYWHERE * (self._varies and value in self.background.everywhere)
            self._by_value[value] = score
        return score

    def setting(self, candidate: TextCandidate) -> float:
        clues = candidate.clues
        score = sum(family.score(clues[name]) for name, family in self._setting.items())
        if self.target.labels and self.target.labels.isdisjoint(clues["label"]):
            labels = clues["label" if self.is_label_on_pages else "marked"]
            score -= _OTHER_LABEL * (not candidate.page.template_labels.isdisjoint(labels))
        return score + self._named.score([*clues["label-word"], *clues["name"]])

    def opens_with_template(self, candidate: TextCandidate) -> bool:
        """Whether it begins with a label or other words of the template, as no old value did."""
        place = candidate.place
        if place.attribute or place.prefix or place.end - place.start < 2:
            return False
        first = candidate.page.index.nodes[place.start].text
        return self.is_template(first) and digest(first) not in self.target.column.values.template_openings

    def may_be_value(self, candidate: TextCandidate) -> bool:
        return self.gain(candidate) > 0 or not self.is_template(candidate.value)

    def is_template(self, value: str) -> bool:
        """Whether a text belongs to the site's template, as a header does."""
        is_label = self._is_label(value)
        return is_label or (digest(value) in self.target.template and any(map(str.isalpha, value)))

    def by_order(self, candidate: TextCandidate) -> float:
        """The part of the gain that rests on what comes before and after, which a new order upsets."""
        labels = self._setting["label"].hits.keys() & candidate.clues["label"]
        is_reworded = not self.target.column.label_words.isdisjoint(candidate.clues["label-word"])
        is_labelled = is_reworded or not candidate.page.template_labels.isdisjoint(labels)
        families = _BY_ORDER if is_labelled else (*_BY_ORDER, "label", "label-word")
        gain = sum(self._setting[name].score(candidate.clues[name]) for name in families)
        return gain + _STILL_READ * (candidate in self.still_read)

    def _is_part_of_named(self, candidate: TextCandidate) -> bool:
        place = candidate.place
        return bool(place.prefix or place.suffix) and (candidate.page, place.start) in self._named_nodes

    def _has_label_inside(self, value: str) -> bool:
        return bool(self._labels) and any(map(self._is_label, openings_of(value[:60])))

    def _is_label(self, text: str) -> bool:
        return bool(self._labels) and self.target.profile.salted(text.casefold()) in self._labels

    def _misfit(self, value: str) -> float:
        """The cost of being much shorter or longer than any of the column's values."""
        length, (shortest, longest) = log_length(len(value)), self._lengths
        return min(3 * max(shortest - length, length - longest, 0) ** 2, _MAX_MISFIT)

    def _trigram_score(self, trigram: str) -> float:
        usual = max(self.background.counts["trigram"][trigram], 1) / self.background.trigram_total
        ratio = (self._distinct_trigrams + 1 + self._trigrams[trigram] / usual) / self._trigram_total
        return math.log(min(ratio, _MAX_RATIO))


def _tempered(score: float) -> float:
    """The clues of a text say much the same thing, so a large sum of them overstates the case."""
    low, high = _TEMPERED
    return (score + min(max(score, low), high)) / 2


def _content_counts(target: RepairColumn, known_values: Sequence[str]) -> dict[str, Counter[str]]:
    """The clues of the training values and the known ones. An old value on the new pages gives back the
    fragments that the profile left out."""
    summary, stored = target.column.values, target.profile.stored_clue
    counts = defaultdict(Counter, {family: Counter(clues) for family, clues in summary.clues.items()})
    counts["value"].update(thinned(summary.items))
    old, known = count_clues(thinned(target.old_values)), count_clues(known_values)
    old["trigram"], known["trigram"] = (
        count_clues(set(it))["trigram"] for it in (target.old_values, known_values)
    )
    for family in FRAGMENT_FAMILIES:
        before = counts[family].total()
        counts[family] |= Counter({stored(family, clue): count for clue, count in old[family].items()})
        if family == "trigram":
            counts[family] -= Counter({OTHER_TRIGRAMS: counts[family].total() - before})
    for family, clues in known.items():
        counts[family].update({stored(family, clue): count for clue, count in clues.items()})
    return counts


def _shares(counts: Counter[str], size: int, family: str) -> dict[str, float]:
    """Each clue's share of the values, less a part for clues yet unseen, as Witten and Bell estimate it."""
    distinct = len(counts) + max(size - counts.total(), 0)  # With those of one value, which are not kept.
    unseen = distinct * (0.4 if family in ("kind", "first", "last") else 1)
    return {clue: count / (size + unseen) / (1 + (family == "length")) for clue, count in counts.items()}
