"""Whether each column of a draft can be trusted. A wrong wrapper is worse than none."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations
from typing import Literal

from scrapy_nary.drift.clues import wording
from scrapy_nary.learning.report import brief
from scrapy_nary.repair.candidates import TextCandidate
from scrapy_nary.repair.column_search import ColumnSearch
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.drafts import ColumnChoice, DraftRecord
from scrapy_nary.repair.objections import MOST, Objections
from scrapy_nary.repair.old_rules import goes_by_wording
from scrapy_nary.repair.rivals import rival_of
from scrapy_nary.repair.shortened import shortened
from scrapy_nary.wrapper.fallbacks import naming_tests
from scrapy_nary.wrapper.profile import name_words

_IN_STEP = 0.85  # The share of pairs of figures that keep their order, if they have only been updated.
_THOUSANDS = re.compile(r"[,.'\s](?=\d{3}\b)")
_FEW_PAIRS = 10
_PLAIN = 8.0  # A gain that speaks for itself.
_CHANCE = 0.02  # That so many records all lack an optional value, if the site still has it.

# A column is "absent" if these records may rightly lack it, and "lost" if they should have it and have none,
# or only other values than the old rows, or only their beginnings.
Verdict = Literal["sure", "unsure", "absent", "lost"]


@dataclass(frozen=True, slots=True)
class ColumnCheck:
    """Why a column is trusted, or why not."""

    column: str
    verdict: Verdict
    reason: str


class ColumnChecker:
    def __init__(self, search: ColumnSearch, records: Sequence[DraftRecord]) -> None:
        self.search, self.draft, self.records = search, search.drafts[0], records

    def checks(self) -> Iterator[ColumnCheck]:
        for target in self.search.targets:
            verdict, reason = self._judge(target)
            if verdict == "sure" and (copies := shortened(target, self.records)):
                reason += "; those that are cut short are read from a whole copy"
                if cut := [it for it, whole in copies.items() if not whole]:
                    verdict, reason = "lost", cut_short(cut[0].value)
            yield ColumnCheck(target.name, verdict, reason)

    def _judge(self, target: RepairColumn) -> tuple[Verdict, str]:
        choice, total = self.draft.choices[target], len(self.records)
        filled = [it for it in self.records if target in it.cells]
        candidates = list(dict.fromkeys(candidate for it in filled for candidate in it.cells[target]))
        like = f"values shaped like {brief(target.column.values.example)}"
        may_lack = self._may_lack(target)
        absent: tuple[Verdict, str] = "absent", f"the pages have no {like}, and {may_lack}"
        if not filled:
            return absent if may_lack else ("lost", f"the pages have no {like}")
        if target.fill > 0.9 and len(filled) < MOST * total and not target.profile.is_detail:
            return "unsure", f"it used to be filled, and only {len(filled)} of {total} records have {like}"
        agreed, compared = _agreement(target, self.records)
        if agreed >= max(min(2, total), 0.3 * compared) and self._is_telling(target, agreed, compared):
            return "sure", f"{agreed} of its values are in known rows"
        label = self._label(choice, candidates)
        nearest = f"the nearest thing to {like} is {brief(candidates[0].value)}"
        if not (label or may_lack) and self._is_contradicted(target, filled):
            return "lost", f"{nearest}, which the known rows do not agree with"
        objections = Objections(self.draft, target, candidates, len(filled))
        if objection := next(objections.with_label() if label else objections.without_label(), ""):
            return absent if may_lack else ("unsure", f"{nearest}, {objection}")
        if may_lack and not label and self._is_another_thing(target, filled):
            return absent
        if not label and (other := self._new_label(target, candidates)):
            in_step = self._are_in_step(target, filled)
            if in_step is False:
                return "lost", f"{nearest}, under {brief(other)}, which the known rows do not agree with"
            are_old = sum(target.had(it.value) for it in candidates) >= MOST * len(candidates)
            if not (in_step or are_old) and self._others_keep_labels(target):
                return "unsure", f"its label is gone, and {brief(other)} may name something else"
        if rival := rival_of(self.draft, choice, trusts_order=bool(label) or self._keeps_order(target)):
            pairs = zip(choice.values, rival.values, strict=True)
            ours, theirs = next((brief(a[0]), brief(b[0])) for a, b in pairs if a and b and a != b)
            return "unsure", f"it could be {ours} or {theirs}, and nothing on the pages says which"
        return (
            "sure",
            f"it stands under its label {brief(label)}" if label else "its values are like the old ones",
        )

    def _may_lack(self, target: RepairColumn) -> str:
        """Why all of these records may rightly be without the column, or ""."""
        known = [it for it in self.records if it.known is not None and target.old_cells[it.known] is not None]
        if not self.records or not all(target.was_null(it.known) for it in known):
            return ""
        if 3 * len(known) >= len(self.records):
            return "these records had none before"
        return "not every record had one" * ((1 - target.fill) ** len(self.records) > _CHANCE)

    def _is_another_thing(self, target: RepairColumn, filled: Sequence[DraftRecord]) -> bool:
        """Whether texts that are like the column's values lack its label, or are in records that had none."""
        scorer = self.search.scorers[target]
        candidates = [it.cells[target][0] for it in filled]
        if not scorer.named.isdisjoint(candidates):
            return False
        # Known rows with no value at all may be from a crawl that had already lost the column.
        is_denied = bool(target.known_items) or max(map(scorer.gain, candidates)) < _PLAIN
        is_denied &= any(target.was_null(it.known) for it in filled)
        return is_denied or any(map(goes_by_wording, target.routes))

    def _is_contradicted(self, target: RepairColumn, filled: Sequence[DraftRecord]) -> bool:
        """Whether most records of the known rows have quite other words now. Figures may change."""
        named, known = self.search.scorers[target].named, target.old_cells[: len(self.search.known)]
        differs = [
            item not in named and not _are_alike(was, target.key(item.value))
            for it in filled[:50]
            if it.known is not None and it.known < len(known) and (was := known[it.known]) is not None
            for item in it.cells[target][:1]
        ]
        return target.column.values.is_wordy and 2 * sum(differs) > max(len(differs), 2)

    def _are_in_step(self, target: RepairColumn, filled: Sequence[DraftRecord]) -> bool | None:
        """Whether its figures put the records in the order that the known ones do. None if too few say."""
        known = target.old_cells[: len(self.search.known)]
        figures = [
            (_figures(was), _figures(it.cells[target][0].value))
            for it in filled[:50]
            if it.known is not None and it.known < len(known) and (was := known[it.known])
        ]
        same = [(a < c) == (b < d) for (a, b), (c, d) in combinations(figures, 2) if a != c and b != d]
        return sum(same) >= _IN_STEP * len(same) if len(same) >= _FEW_PAIRS else None

    def _is_telling(self, target: RepairColumn, agreed: int, compared: int) -> bool:
        """Whether that is more than a column of a few common values would agree by chance."""
        counts = target.known_keys or Counter(target.column.values.items)
        chance = math.fsum((count / counts.total()) ** 2 for count in counts.values())
        return agreed > min(0.7, 1.5 * chance) * compared

    def _label(self, choice: ColumnChoice, wanted: list[TextCandidate]) -> str:
        """The column's old label or its name, if that stands by these values, here or elsewhere."""
        target = choice.target
        names = {target.profile.salted(wording(target.name.replace("_", " ")))}
        if not any("caption" in test.property for it in target.routes for test in it.filter[0]):
            names |= target.labels  # Else the words before a value are the caption of another.
        for each in (
            wanted,
            *(it.candidates for it in self.draft.options[target] if it.values == choice.values),
        ):
            counts = Counter(
                label
                for candidate in each
                for label in candidate.page.clues.labels(candidate.place)
                if target.profile.salted(label) in names
            )
            for label, count in counts.most_common(1):
                if count >= MOST * len(each):
                    return label
        if sum(it in self.search.scorers[target].by_wording for it in wanted) >= MOST * len(wanted):
            route = next(filter(goes_by_wording, self.search.pages[0].named[target.number]))
            return naming_tests(route.filter[0])[0].value
        return ""

    def _new_label(self, target: RepairColumn, candidates: Sequence[TextCandidate]) -> str:
        """Their label in place of the column's, if it shares no word with that or the column's name."""
        words = target.column.label_words | set(map(target.profile.salted, name_words(target.name)))
        labels = Counter(label for it in candidates for label in it.page.clues.marked_labels(it.place))
        usual = [label for label, count in labels.items() if count >= MOST * len(candidates)]
        is_reworded = any(target.profile.salted(word) in words for it in usual for word in name_words(it))
        return usual[0] if usual and target.labels and not is_reworded else ""

    def _others_keep_labels(self, target: RepairColumn) -> bool:
        """Whether the site has reworded no other label, so that this one may well be of a new field."""
        others = [it for it in self.draft.choices.values() if it.target is not target and it.target.labels]
        kept = [bool(self._label(it, it.candidates)) for it in others if it.candidates]
        return len(kept) > 1 and all(kept)

    def _keeps_order(self, target: RepairColumn) -> bool:
        """Whether the order of values is as good a guide as it was: it is the same, and no label is lost."""
        if target.labels:
            return False
        cells = max((it.cells for it in self.records), key=len)
        orders = [
            cells[it][0].place.order for it in sorted(cells, key=lambda it: it.column.rank) if it.fill == 1
        ]
        return orders == sorted(orders)


def cut_short(value: str) -> str:
    return f"the pages cut its values short, as in one that ends {brief(value[-30:].lstrip())}"


def _figures(text: str) -> list[int]:
    return [int(it) for it in re.findall(r"\d{1,18}", _THOUSANDS.sub("", text))]


def _are_alike(one: str, other: str) -> bool:
    return SequenceMatcher(None, one[:100], other[:100]).ratio() >= 0.5


def _agreement(target: RepairColumn, records: Sequence[DraftRecord]) -> tuple[int, int]:
    """In how many records the column has the value of the old row, and in how many that has one."""
    agrees = [
        target in it.cells and it.known in target.rows_with(it.cells[target][0].value)
        for it in records
        if it.known is not None and target.old_cells[it.known]
    ]
    return sum(agrees), len(agrees)
