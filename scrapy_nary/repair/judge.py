"""Whether the texts that a draft has for a column can be trusted. A wrong wrapper is worse than none."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from statistics import fmean, median
from typing import Literal

from scrapy_nary.drift.profile import path_digest
from scrapy_nary.models import load_model
from scrapy_nary.repair.columns import MOST, RepairColumn
from scrapy_nary.repair.drafts import ColumnChoice, Draft, DraftRecord, overlap
from scrapy_nary.repair.pages import TextCandidate
from scrapy_nary.repair.scores import BY_ORDER, CONTENT, MARKUP, weighed
from scrapy_nary.wrapper.report import brief

_CHANCE = 0.02  # What is less likely than this is no accident.

# A column is "absent" if these records may rightly lack it. Each verdict comes with a reason.
Verdict = Literal["found", "absent", "doubted"]


class Judge:
    def __init__(self, draft: Draft, records: Sequence[DraftRecord]) -> None:
        self.draft, self.records = draft, records
        self.texts = {it: [one.cells[it][0] for one in records if it in one.cells] for it in draft.scorers}

    def verdict(self, target: RepairColumn) -> tuple[Verdict, str]:
        known = [it for it in self.records if it.known is not None and target.old_cells[it.known] is not None]
        had = [it for it in known if not target.was_null(it.known)]
        if agreed := self._agreement(target, had):
            return "found", f"{agreed} of its values are in known rows"
        like = f"values shaped like {brief(target.column.values.example)}"
        reason = f"the pages have no {like}"
        if texts := self.texts[target]:
            if objection := self._objection(target, known):
                reason = f"the nearest thing to {like} is {brief(texts[0].value)}, which {objection}"
            elif rival := self._rival(target):
                return "doubted", f"it could be {rival}, and nothing on the pages says which"
            else:
                return "found", "its values and their places are like the old ones"
        elif not known and (unread := self._unread(target)):
            return (
                "doubted",
                f"the pages have {like}, such as {brief(unread)}, but nothing says that they are its",
            )
        is_rare = 2 * len(known) > len(self.records) or (1 - target.fill) ** len(self.records) > _CHANCE
        if is_rare and not had:
            return "absent", f"the pages have no {like}"
        return "doubted", reason

    def free_options(self, target: RepairColumn) -> Iterator[ColumnChoice]:
        """The fields that no other column reads, best first."""
        others = [it for column, it in self.draft.choices.items() if column is not target]
        for option in self.draft.options[target]:
            if option.candidates and not any(any(map(overlap, option.cells, it.cells)) for it in others):
                yield option

    def _unread(self, target: RepairColumn) -> str:
        """A value that the column could be, though it takes none. Then it cannot be called absent."""
        fields = ([it.value for it in option.candidates] for option in self.free_options(target))
        return next((values[0] for values in fields if all(map(target.resembles, values))), "")

    def _agreement(self, target: RepairColumn, had: Sequence[DraftRecord]) -> int:
        """How many records have their old value. 0 if a few common values could agree so by chance."""
        agreed, counts = sum(it.agrees(target) for it in had), Counter(filter(None, target.old_cells))
        chance = math.fsum((count / counts.total()) ** 2 for count in counts.values())
        least = min((1 + 2 * chance) / 3, MOST) * len(had)
        return agreed if agreed >= max(least, min(2, len(self.records))) else 0

    def _objection(self, target: RepairColumn, known: Sequence[DraftRecord]) -> str:
        texts, is_wordy = self.texts[target], target.column.values.is_wordy
        features = self.features(target, texts)
        # Figures may change, but words and gaps seldom do. A few records may match a row by chance.
        crawled = [it for it in known if it.known in range(len(target.known)) and target in it.cells]
        agreeing = [it.agrees(target) for it in crawled if is_wordy or target.was_null(it.known)]
        if len(agreeing) > max((1 - MOST) * len(texts), 1) and not (any(agreeing) or self._has_label(target)):
            return "the known rows do not agree with"
        paths = target.profile.other_paths - target.profile.record_paths
        if fmean(path_digest(it.place.element) in paths for it in texts) > MOST:
            return "stands where the old pages had something else"
        if features["lost_label"] == 1 and self._share(target, texts, "is_named") < 1:
            return "is not under the old label, though the other columns are under theirs"
        is_like = features["content"] > -1 and load_model("repair_columns").score(features) > 0
        return "" if is_like else "is too unlike them, in itself or in its place"

    def features(self, target: RepairColumn, texts: Sequence[TextCandidate]) -> dict[str, float]:
        """A clue that is lost counts as far as the other columns have kept theirs."""
        scorer = self.draft.scorers[target]
        others = {it: some for it, some in self.texts.items() if some and it is not target}

        def lost(family: str) -> float:
            having = [it for it in others if self.draft.scorers[it].families[family].shares]
            kept = sum(self._kept(it, others[it], family) for it in having) / (len(having) + 1)
            return kept * self._lost(target, texts, family) * (not target.column.is_unchecked)

        labelled = fmean([self._has_label(it) for it in others if it.had_label] or [0, 1])
        has_label = self._share(target, texts, "has_label")
        return {
            "content": median(weighed(scorer.content(it.value)) for it in texts),
            "setting": median(weighed(scorer.setting(it)) for it in texts),
            "lost_content": max(self._lost(target, texts, it) for it in CONTENT),
            "lost_label": target.had_label * (1 - has_label) * labelled,
            "lost_markup": max(map(lost, MARKUP)),
            "lost_neighbours": (1 - has_label) * fmean(map(lost, BY_ORDER)),
            "is_constant": len({it.value for it in texts}) == 1 < min(len(target.values), len(texts)),
            "old_words": target.column.values.is_wordy * fmean(map(target.had, {it.value for it in texts})),
            "had_lookalikes": math.log1p(min(target.column.lookalikes / max(target.profile.rows), 20)),
            "gaps": max(target.fill - len(texts) / len(self.records), 0),
        }

    def _kept(self, target: RepairColumn, texts: Sequence[TextCandidate], family: str) -> float:
        """The share of the texts that have one of the column's old clues."""
        scorer = self.draft.scorers[target]
        clues = (scorer.background.content_clues(it.value) if family in CONTENT else it.clues for it in texts)
        return fmean(not scorer.families[family].shares.keys().isdisjoint(it[family]) for it in clues)

    def _lost(self, target: RepairColumn, texts: Sequence[TextCandidate], family: str) -> float:
        """How far that falls short of the share of the commonest old clue."""
        usual = max(self.draft.scorers[target].families[family].shares.values(), default=0)
        return max(usual - self._kept(target, texts, family), 0)

    def _share(self, target: RepairColumn, texts: Sequence[TextCandidate], feature: str) -> float:
        return fmean([self.draft.scorers[target].setting(it)[feature] for it in texts] or [0])

    def _has_label(self, target: RepairColumn) -> bool:
        return 2 * self._share(target, self.texts[target], "has_label") > 1

    def _rival(self, target: RepairColumn) -> str:
        """Two values, if another field is about as good once the other columns make way for it.

        Where the column has lost its label, the order of the fields may have changed too, and is no guide.
        """
        draft, choice, is_wordy = self.draft, self.draft.choices[target], target.column.values.is_wordy
        unsure = (*BY_ORDER, "is_still_read") if target.had_label and not self._has_label(target) else ()

        @cache
        def worth(option: ColumnChoice) -> float:
            settings = map(draft.scorers[option.target].setting, option.candidates)
            return option.score - sum(weighed({name: it[name] for name in unsure}) for it in settings)

        for rival in draft.options[target]:
            both = [(a, b) for a, b in zip(choice.cells, rival.cells, strict=True) if a and b]
            pairs = [(a[0].value, b[0].value) for a, b in both if not overlap(a, b)]
            differing = [(a, b) for a, b in pairs if a != b and not (is_wordy and a in b)]
            values = {b for _, b in differing}
            # A second figure of the same form matters even in a few records, as a former price does.
            is_twin = bool(values) and not is_wordy and all(map(target.resembles, values))
            if (is_twin or 2 * len(differing) > len(both)) and len(values) >= min(
                2, len(both), len(target.values)
            ):
                other = draft.assign(draft.options | {target: [rival]}, worth)
                if sum(map(worth, draft.choices.values())) - sum(map(worth, other.values())) < len(values):
                    return " or ".join(map(brief, differing[0]))
        return ""
