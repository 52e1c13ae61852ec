"""The log odds that a text is a value of a column, by a model that is fitted to redesigned sites.

Most features are a log ratio for one family of clues: how much commoner the text's clue was in the column
than it is among all texts now. A clue that no longer occurs anywhere, such as a renamed class, says nothing.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from statistics import fmean

from scrapy_nary.drift.clues import wording
from scrapy_nary.drift.profile import KEPT_ROWS
from scrapy_nary.models import load_model
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.pages import DraftCell, NewPage, TextCandidate
from scrapy_nary.wrapper.profile import Profile, digest
from scrapy_nary.wrapper.value_summary import content_clues, count_clues, log_length, thinned

CONTENT = ("value", "shape", "length", "size", "opening", "ending", "first", "last")
# These rest on what comes before and after a value, which a new order upsets.
_NEIGHBOURS = ("label", "before", "after", "near")
BY_ORDER = (*_NEIGHBOURS, "above", "below")
MARKUP = ("tag", "tags", "name")
SETTING = (*BY_ORDER, *MARKUP, "left", "right", "attribute", "in-title", "texts", "lines")
_LEAST_MISS_CHANCE = 0.1
_MAX_RATIO = 60


def weighed(features: Mapping[str, float]) -> float:
    """Their part of the log odds."""
    weights = load_model("repair_values").weights
    return sum(weights.get(name, 0) * value for name, value in features.items())


class Background:
    """How common each clue is among the texts of the new pages."""

    def __init__(self, profile: Profile, pages: Sequence[NewPage], attributes: Collection[str]) -> None:
        self.content_clues = cache(
            lambda value: profile.stored_clues({name: content_clues(value)[name] for name in CONTENT})
        )
        self.texts = [it for page in pages for name in sorted({"", *attributes}) for it in page.texts(name)]
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        for text in self.texts:
            for family, clues in chain(self.content_clues(text.value).items(), text.clues.items()):
                self.counts[family].update(clues)


class ClueFamily:
    """`shares` says how often the column had each clue, and `counts` how many of `size` texts have it now."""

    def __init__(self, shares: Mapping[str, float], counts: Mapping[str, int], size: int) -> None:
        self.shares = shares
        miss = max(_LEAST_MISS_CHANCE, 1 - sum(share for clue, share in shares.items() if clue in counts))
        self._miss = math.log(miss)
        self._hits = {
            clue: math.log(min(miss + share * size / counts.get(clue, 1), _MAX_RATIO))
            for clue, share in shares.items()
        }

    def ratio(self, clues: Iterable[str]) -> float:
        return max([self._hits.get(it, self._miss) for it in clues], default=self._miss)


class ColumnScorer:
    """`gain` is above 0 if a candidate is likelier to be a value of the column than not."""

    def __init__(self, target: RepairColumn, background: Background, pages: Sequence[NewPage]) -> None:
        self.target, self.background = target, background
        column, profile, size = target.column, target.profile, len(background.texts)
        known = thinned(target.known_values[:: len(target.known_values) // KEPT_ROWS + 1])
        counts = defaultdict(Counter, {name: Counter(it) for name, it in column.values.clues.items()})
        counts["value"].update(thinned(column.values.items))
        for name, clues in count_clues(known).items():
            counts[name].update({profile.stored_clue(name, clue): count for clue, count in clues.items()})
        shares = {name: _shares(counts[name], column.values.size + len(known)) for name in CONTENT}
        shares |= {name: _shares(column.clues.get(name, {}), column.places) for name in SETTING}
        self.families = {name: ClueFamily(it, background.counts[name], size) for name, it in shares.items()}
        seen = Counter(target.key(it.value) for it in background.texts)
        self._known = ClueFamily(_shares(target.known_keys, target.known_keys.total()), seen, size)
        self._trigrams = counts["trigram"].keys()
        lengths = [column.values.shortest, column.values.longest, *map(len, known)]
        self._lengths = log_length(min(lengths)), log_length(max(lengths))
        self._still_read = {it for page in pages for row in page.old_rows for it in row[target.number]}
        self._named = {it for page in pages for it in page.named[target.number]}
        self._labels = target.labels | {profile.salted(wording(target.name.replace("_", " ")))}
        # While the pages have the column's label, that is a better guide than what stands next to a value.
        unused = () if target.labels.isdisjoint(background.counts["label"]) else _NEIGHBOURS
        self.families |= dict.fromkeys(unused, ClueFamily({}, {}, size))
        self.content, self.setting = cache(self._content), cache(self._setting)
        self.gain = cache(self._gain)

    def _gain(self, candidate: TextCandidate) -> float:
        return load_model("repair_values").score(self.content(candidate.value) | self.setting(candidate))

    def _content(self, text: str) -> dict[str, float]:
        target, value = self.target, self.target.items(text)[0]
        clues, (shortest, longest) = self.background.content_clues(value), self._lengths
        trigrams = map(target.profile.salted, content_clues(value)["trigram"])
        return {
            **{name: self.families[name].ratio(clues[name]) for name in CONTENT},
            "known": self._known.ratio([target.key(value)]),
            "trigrams": fmean(it in self._trigrams for it in trigrams),
            "misfit": max(shortest - log_length(len(value)), log_length(len(value)) - longest, 0),
        }

    def _setting(self, candidate: TextCandidate) -> dict[str, float]:
        clues, page = candidate.clues, candidate.page
        is_named = candidate in self._named
        is_worded = is_named and self.target.is_worded
        has_label = is_worded or not self._labels.isdisjoint(clues["label"])
        has_label |= self.target.is_former_price and candidate.has_struck_figure
        ratios = {name: self.families[name].ratio(clues[name]) for name in SETTING}
        # A new order, or a label that joins the text, is one change. It must not count anew in each record.
        ratios |= {name: max(ratios[name], 0) for name in (*BY_ORDER, *["left"] * has_label)}
        is_named_otherwise = not has_label and not page.template_labels.isdisjoint(clues["marked"])
        return {
            **ratios,
            "has_label": has_label,
            "has_other_label": is_named_otherwise and bool(self.target.labels),
            "is_still_read": candidate in self._still_read,
            "is_named": is_named,
            # A menu may list every value that stands under the label.
            "is_template": not is_worded and self._is_template(self.target.items(candidate.value)[0]),
        }

    def values_in(self, cell: DraftCell) -> DraftCell:
        """Without headers, and with the price that follows a former one in its place."""
        for first in filter(self.target.is_struck, cell[:1]):
            after = first.page.texts("")[first.place.start + 1 : first.place.end + 2]
            cell = tuple(it for it in after if self.target.resembles(it.value))[:1]
        return tuple(filter(self._may_be_value, cell))

    def _may_be_value(self, candidate: TextCandidate) -> bool:
        """A header is none, nor a text with a label in front that no old value had."""
        lead, colon, _ = candidate.value.partition(":")
        spellings = digest(lead + colon), self.target.profile.salted(lead.casefold())
        is_new = self.target.column.values.template_openings.isdisjoint(spellings)
        is_label = self._is_template(lead + colon) and (is_new if colon else self.gain(candidate) < 0)
        return not (is_label or self.target.is_struck(candidate))

    def _is_template(self, value: str) -> bool:
        """Whether a text belongs to the site's template, as a header does."""
        is_label = self.target.profile.salted(wording(value)) in self.target.labels
        return is_label or (digest(value) in self.target.template and any(map(str.isalpha, value)))


def _shares(counts: Mapping[str, int], size: int) -> dict[str, float]:
    """Each clue's share of `size` values, less a part for unseen clues, as Witten and Bell estimate it."""
    distinct = len(counts) + max(size - sum(counts.values()), 0)  # With those too rare to be kept.
    return {clue: count / (size + distinct) for clue, count in counts.items()}


def softplus(gain: float) -> float:
    """The gain where that is high, and never quite 0, so that poor texts keep their order."""
    return max(gain, 0) + math.log1p(math.exp(-abs(gain)))
