"""Whether each column of a draft can be trusted. A wrong wrapper is worse than none."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median

from scrapy_nary.learning.repair.drafting import Choice
from scrapy_nary.learning.repair.finding import Finding
from scrapy_nary.learning.repair.pieces import Piece
from scrapy_nary.learning.repair.records import Records
from scrapy_nary.learning.repair.targets import Target
from scrapy_nary.learning.report import brief
from scrapy_nary.wrapper.kinds import fits

_MOST = 0.6
_MARGIN = 0.7  # For each value, how far a choice must be ahead of one that gives other values.
_LEAST_GAIN = 0.0


@dataclass(frozen=True, slots=True)
class Judgement:
    """Why a column is trusted, or why not."""

    column: str
    is_sure: bool
    reason: str


class Verdict:
    def __init__(self, finding: Finding, records: Records) -> None:
        self.finding, self.records, self.draft = finding, records, records.draft

    def judgements(self) -> Iterator[Judgement]:
        for target in self.finding.targets:
            yield Judgement(target.name, *self._judge(target))

    def _judge(self, target: Target) -> tuple[bool, str]:
        choice, wanted = self.draft.choices[target], self.records.wanted
        pieces = list(dict.fromkeys(piece for number in wanted for piece in choice.cells[number]))
        like = f"values like {brief(target.column.items[0])}"
        filled = sum(bool(choice.cells[number]) for number in wanted)
        if not pieces:
            return False, f"the pages have no {like}"
        if target.fill > 0.9 and filled < _MOST * len(wanted):
            return False, f"it used to be filled, and only {filled} of {len(wanted)} records have {like}"
        agreed, compared = self._agreement(target)
        if agreed >= max(min(2, len(wanted)), 0.3 * compared) and self._is_telling(target, agreed, compared):
            return True, f"{agreed} of its values are in known rows"
        label = self._label(target, pieces)
        if doubt := self._unlikeness(target, pieces, label, agreed == 0 and compared >= 3):
            return False, f"the nearest thing to {like} is {brief(pieces[0].value)}, {doubt}"
        if rival := self._rival(choice, trusts_order=bool(label) or self._keeps_order(target)):
            ours, theirs = next(
                (a[0], b[0]) for a, b in zip(choice.values, rival.values, strict=True) if a and b and a != b
            )
            return False, f"it could be {brief(ours)} or {brief(theirs)}, and nothing on the pages says which"
        return (
            True,
            f"it stands under its label {brief(label)}" if label else "its values are like the old ones",
        )

    def _agreement(self, target: Target) -> tuple[int, int]:
        """In how many records the column has the value of the known row, and in how many that has one."""
        pairs = [
            (self.records.keys[number].get(target), target.known[row])
            for number in self.records.wanted
            if (row := self.records.known[number]) is not None and target.known[row]
        ]
        return sum(ours == theirs for ours, theirs in pairs), len(pairs)

    def _is_telling(self, target: Target, agreed: int, compared: int) -> bool:
        """Whether that is more than a column of a few common values would agree by chance."""
        total = target.known_keys.total()
        chance = math.fsum((count / total) ** 2 for count in target.known_keys.values())
        return agreed > min(0.7, 1.5 * chance) * compared

    def _label(self, target: Target, pieces: list[Piece]) -> str:
        """The column's old label, if it stands by these pieces."""
        counts = Counter(
            label for piece in pieces for label in piece.clues["label"] if label in target.labels
        )
        return next((label for label, count in counts.most_common(1) if count >= _MOST * len(pieces)), "")

    def _unlikeness(self, target: Target, pieces: list[Piece], label: str, is_contradicted: bool) -> str:
        evidence = self.finding.evidence[target]
        values = [target.items(piece.value)[0] for piece in pieces]
        content, gain = median(map(evidence.content, values)), median(map(evidence.gain, pieces))
        if sum(fits(value, target.column.kinds) for value in values) < len(values) / 2 and content < 1:
            return "which is of another kind"
        if label:
            return "which is too unlike them" if content < -4 else ""
        if target.labels and _most(pieces, _has_old_label):
            return "which has the label of something else"
        if is_contradicted and target.column.lookalikes:
            return "which no known row agrees with"
        return "which is too unlike them" if gain < _LEAST_GAIN or content < -2 else ""

    def _keeps_order(self, target: Target) -> bool:
        """Whether the order of values is as good a guide as it was: it is the same, and no label is lost."""
        if target.labels:
            return False
        choices = sorted(self.draft.choices.values(), key=lambda it: it.target.column.rank)
        number = max(self.records.wanted, key=lambda n: len(self.records.keys[n]))
        orders = [it.cells[number][0].order for it in choices if it.cells[number] and it.target.fill == 1]
        return orders == sorted(orders)

    def _rival(self, choice: Choice, *, trusts_order: bool) -> Choice | None:
        """A choice that gives other values and is about as good, once the other columns make way for it."""
        chosen = self.draft.choices
        for rival in self.draft.options[choice.target][:8]:
            pairs = [(a, b) for a, b in zip(choice.values, rival.values, strict=True) if a and b]
            differing = sum(a != b for a, b in pairs)
            if 2 * differing <= len(pairs) or self.finding.drafter.clash(choice, rival):
                continue
            kept = {it: [own] for it, own in chosen.items() if not self.finding.drafter.clash(own, rival)}
            other = self.finding.drafter.assign(self.draft.options | kept | {choice.target: [rival]})
            margin = math.fsum(
                self._worth(chosen[it], trusts_order) - self._worth(other[it], trusts_order)
                for it in other
                if other[it] is not chosen[it]
            )
            if len(other) == len(chosen) and margin < _MARGIN * min(differing, len(choice.pieces)):
                return rival
        return None

    def _worth(self, choice: Choice, trusts_order: bool) -> float:
        by_order = self.finding.evidence[choice.target].by_order
        return choice.worth - (0 if trusts_order else math.fsum(map(by_order, choice.pieces)))


def _most(pieces: list[Piece], holds: Callable[[Piece], bool]) -> bool:
    return sum(map(holds, pieces)) >= _MOST * len(pieces)


def _has_old_label(piece: Piece) -> bool:
    return not piece.page.around.standing_words.isdisjoint(piece.clues["label"])
