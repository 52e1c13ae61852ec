"""Whether each column of a draft can be trusted. A wrong wrapper is worse than none."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from scrapy_nary.drift.clues import wording
from scrapy_nary.learning.report import brief
from scrapy_nary.page.kinds import fits
from scrapy_nary.repair.candidates import TextCandidate
from scrapy_nary.repair.column_search import ColumnSearch
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.drafts import ColumnChoice, Draft
from scrapy_nary.repair.records import MatchedRecord

_MOST = 0.6
_MARGIN = 0.7  # For each value, how far a choice must be ahead of one that gives other values.
_MAX_SHARING = 4
_RIVALS = 10


@dataclass(frozen=True, slots=True)
class ColumnCheck:
    """Why a column is trusted, or why not."""

    column: str
    is_sure: bool
    reason: str


class ColumnChecker:
    def __init__(self, search: ColumnSearch, draft: Draft, matches: Sequence[MatchedRecord]) -> None:
        self.search, self.draft, self.matches = search, draft, matches

    def checks(self) -> Iterator[ColumnCheck]:
        for target in self.search.targets:
            yield ColumnCheck(target.name, *self._judge(target))

    def _judge(self, target: RepairColumn) -> tuple[bool, str]:
        choice, wanted = self.draft.choices[target], [match.record for match in self.matches]
        candidates = list(
            dict.fromkeys(candidate for record in wanted for candidate in record.cells.get(target, ()))
        )
        like = f"values shaped like {brief(target.column.values.example)}"
        filled = sum(target in record.cells for record in wanted)
        if not candidates:
            return False, f"the pages have no {like}"
        if target.fill > 0.9 and filled < _MOST * len(wanted):
            return False, f"it used to be filled, and only {filled} of {len(wanted)} records have {like}"
        if self._leaves_records_out(target):
            return False, f"it used to be filled, and many records have no {like}"
        agreed, compared = self._agreement(target)
        if agreed >= max(min(2, len(wanted)), 0.3 * compared) and self._is_telling(target, agreed, compared):
            return True, f"{agreed} of its values are in known rows"
        label = self._label(choice)
        doubt = self._unlikeness(target, candidates, bool(label))
        if not doubt and not label:
            doubt = self._misplacement(target, candidates, agreed == 0 and compared >= 3)
        if doubt:
            return False, f"the nearest thing to {like} is {brief(candidates[0].value)}, {doubt}"
        if rival := self._rival(choice, trusts_order=bool(label) or self._keeps_order(target)):
            ours, theirs = next(
                (a[0], b[0]) for a, b in zip(choice.values, rival.values, strict=True) if a and b and a != b
            )
            return False, f"it could be {brief(ours)} or {brief(theirs)}, and nothing on the pages says which"
        if label:
            return True, f"it stands under its label {brief(label)}"
        return True, "its values are like the old ones"

    def _leaves_records_out(self, target: RepairColumn) -> bool:
        """Whether the other columns have many more values than this one gave them records for."""
        own = [it for it in self.draft.choices.values() if it.target.fill == 1 and not it.target.is_shared]
        short = [it.target for it in own if it.unused <= (1 - _MOST) * (it.unused + len(it.candidates))]
        if len(self.matches) < min(self.search.profile.rows) / 3:  # The few records may be a fluke.
            best = {
                it: len(fields[0].candidates) for it, fields in self.search.drafter.fields.items() if fields
            }
            short = [it for it in short if best.get(it, 0) < 5 * len(self.matches) + 5] or short
        return short == [target] and len(own) > 1 and not self.search.profile.is_detail

    def _agreement(self, target: RepairColumn) -> tuple[int, int]:
        """In how many records the column has the value of the known row, and in how many that has one."""
        pairs = [
            (match.keys.get(target), target.known[match.known])
            for match in self.matches
            if match.known is not None and target.known[match.known]
        ]
        return sum(ours == theirs for ours, theirs in pairs), len(pairs)

    def _is_telling(self, target: RepairColumn, agreed: int, compared: int) -> bool:
        """Whether that is more than a column of a few common values would agree by chance."""
        total = target.known_keys.total()
        chance = math.fsum((count / total) ** 2 for count in target.known_keys.values())
        return agreed > min(0.7, 1.5 * chance) * compared

    def _label(self, choice: ColumnChoice) -> str:
        """The column's old label or its name, if that stands by these values, here or elsewhere."""
        target = choice.target
        names = {*target.labels, target.profile.salted(wording(target.name.replace("_", " ")))}
        for each in choice, *(it for it in self.draft.options[target] if it.values == choice.values):
            counts = Counter(
                label
                for candidate in each.candidates
                for label in candidate.page.clues.labels(candidate.place)
                if target.profile.salted(label) in names
            )
            for label, count in counts.most_common(1):
                if count >= _MOST * len(each.candidates):
                    return label
        return ""

    def _unlikeness(self, target: RepairColumn, candidates: list[TextCandidate], has_label: bool) -> str:
        """What speaks against these values, even if they have the column's label."""
        scorer = self.search.scorers[target]
        values = [target.items(candidate.value)[0] for candidate in candidates]
        content = median(map(scorer.content, values))
        if sum(fits(value, target.kinds) for value in values) < len(values) / 2 and content < 1:
            return "which is of another kind"
        if _most(candidates, scorer.opens_with_template):
            return "which begins with the template's own words"
        users = sum(target in match.keys for match in self.matches)
        if users > _MAX_SHARING * len(candidates) and not _is_heading(target):
            return "which too many records would share"
        is_poor = content < -4 if has_label else content < -2 or median(map(scorer.gain, candidates)) < -1
        return "which is too unlike them" if is_poor else ""

    def _misplacement(
        self, target: RepairColumn, candidates: list[TextCandidate], is_contradicted: bool
    ) -> str:
        """What speaks against values that have no label to vouch for them."""
        scorer, is_detail = self.search.scorers[target], self.search.profile.is_detail
        if target.labels and _most(candidates, _has_old_label):
            return "which has the label of something else"
        if target.labels and median(map(scorer.setting, candidates)) < (0 if is_detail else -1):
            return "which is neither under the old label nor in the old place"
        if _most(candidates, lambda candidate: _is_newly_cut(candidate, target)):
            return "which is only a part of another text"
        was_title = is_detail and target.column.usual("in-title", 0.9)
        if was_title and not any(candidate.clues["in-title"] for candidate in candidates):
            return "which is not in the page's title, as they were"
        is_constant = len(candidates) > 2 and len({candidate.value for candidate in candidates}) == 1 < len(
            target.values
        )
        if is_constant and scorer.content(candidates[0].value) < 1:
            return "which is the same everywhere"
        return "which no known row agrees with" if is_contradicted and target.column.lookalikes else ""

    def _keeps_order(self, target: RepairColumn) -> bool:
        """Whether the order of values is as good a guide as it was: it is the same, and no label is lost."""
        if target.labels:
            return False
        cells = max((match.record.cells for match in self.matches), key=len)
        orders = [cells[it][0].order for it in sorted(cells, key=lambda it: it.column.rank) if it.fill == 1]
        return orders == sorted(orders)

    def _rival(self, choice: ColumnChoice, *, trusts_order: bool) -> ColumnChoice | None:
        """A choice that gives other values and is about as good, once the other columns make way for it."""
        drafter, options = self.search.drafter, self.draft.options
        # Two like columns may have changed places, though neither's fields include the other's.
        alike = [it for it in self.draft.choices.values() if it is not choice and _are_alike(it, choice)]
        options = options | {
            it.target: [*options[it.target], drafter.exchanged(it.target, choice)] for it in alike
        }
        for rival in (
            *options[choice.target][:_RIVALS],
            *(drafter.exchanged(choice.target, it) for it in alike),
        ):
            pairs = [(a, b) for a, b in zip(choice.values, rival.values, strict=True) if a and b]
            differing = sum(a != b for a, b in pairs)
            if 2 * differing <= len(pairs) or _overlap(choice, rival):
                continue
            kept = {it: [own] for it, own in self.draft.choices.items() if not _overlap(own, rival)}
            other = drafter.assign(options | kept | {choice.target: [rival]})
            margin = self._score(self.draft.choices, trusts_order) - self._score(other, trusts_order)
            if margin < _MARGIN * min(differing, len(choice.candidates)):
                return rival
        return None

    def _score(self, choices: Mapping[RepairColumn, ColumnChoice], trusts_order: bool) -> float:
        scorers = self.search.scorers
        by_order = (
            scorers[it].by_order(candidate)
            for it, choice in choices.items()
            for candidate in choice.candidates
        )
        return self.search.drafter.score(choices.values()) - (0 if trusts_order else math.fsum(by_order))


def _are_alike(one: ColumnChoice, other: ColumnChoice) -> bool:
    a, b = one.target, other.target
    return (a.kinds, a.attribute, a.is_list, a.is_shared) == (b.kinds, b.attribute, b.is_list, b.is_shared)


def _overlap(one: ColumnChoice, other: ColumnChoice) -> bool:
    return 4 * one.spans.shared_with(other.spans) > min(len(one.spans), len(other.spans))


def _most(candidates: list[TextCandidate], holds: Callable[[TextCandidate], bool]) -> bool:
    return sum(map(holds, candidates)) >= _MOST * len(candidates)


def _is_heading(target: RepairColumn) -> bool:
    """Whether the column had a value for a page or a group, which any number of records may share."""
    return target.column.filled > 1.3 * target.column.places


def _is_newly_cut(candidate: TextCandidate, target: RepairColumn) -> bool:
    """Whether words or numbers share its text, other than a label, on a side where none used to."""
    prefix, suffix = candidate.place.prefix, candidate.place.suffix
    sides = {"left": "" if prefix.endswith((":", "：")) else prefix, "right": suffix}
    return any(
        any(map(str.isalnum, text)) and target.column.usual(side, 0.9) == [""] for side, text in sides.items()
    )


def _has_old_label(candidate: TextCandidate) -> bool:
    return not candidate.page.template_labels.isdisjoint(candidate.clues["label"])
