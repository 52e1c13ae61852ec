"""Whether another field would do for a column about as well as the one that a draft has taken."""

import math
from collections.abc import Mapping

from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.drafts import ColumnChoice, Draft

_MARGIN = 0.7  # For each value, how far a choice must be ahead of one that gives other values.
_RIVALS = 10


def rival_of(draft: Draft, choice: ColumnChoice, *, trusts_order: bool) -> ColumnChoice | None:
    """A choice that gives other values and is about as good, once the other columns make way for it."""
    # Two like columns may have changed places, though neither's fields include the other's.
    alike = [it for it in draft.choices.values() if it is not choice and _are_alike(it, choice)]
    options = draft.options | {
        it.target: [*draft.options[it.target], draft.choice(it.target, choice.cells, choice.cost)]
        for it in alike
    }
    exchanged = (draft.choice(choice.target, it.cells, it.cost) for it in alike)
    score = _score(draft, draft.choices, trusts_order)
    for rival in *options[choice.target][:_RIVALS], *exchanged:
        pairs = [(a, b) for a, b in zip(choice.values, rival.values, strict=True) if a and b]
        differing = sum(a != b for a, b in pairs)
        if 2 * differing <= len(pairs) or _overlap(choice, rival):
            continue
        kept = {it: [own] for it, own in draft.choices.items() if not _overlap(own, rival)}
        other = draft.assign(options | kept | {choice.target: [rival]})
        if score - _score(draft, other, trusts_order) < _MARGIN * min(differing, len(choice.candidates)):
            return rival
    return None


def _score(draft: Draft, choices: Mapping[RepairColumn, ColumnChoice], trusts_order: bool) -> float:
    by_order = (
        draft.scorers[it].by_order(one) for it, choice in choices.items() for one in choice.candidates
    )
    return draft.worth(choices.values()) - (0 if trusts_order else math.fsum(by_order))


def _are_alike(one: ColumnChoice, other: ColumnChoice) -> bool:
    a, b = one.target, other.target
    return (a.kinds, a.attribute, a.is_list, a.is_shared) == (b.kinds, b.attribute, b.is_list, b.is_shared)


def _overlap(one: ColumnChoice, other: ColumnChoice) -> bool:
    return 4 * one.spans.shared_with(other.spans) > min(len(one.spans), len(other.spans))
