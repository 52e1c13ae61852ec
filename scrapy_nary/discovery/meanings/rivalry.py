"""The chance that a field is the one that a name means, given the other fields and the other names."""

from collections.abc import Mapping, Sequence
from math import asinh, exp, log
from statistics import fmean
from typing import TypeVar

from scrapy_nary.discovery.meanings.choices import Choice, Features
from scrapy_nary.discovery.meanings.features import AskedName
from scrapy_nary.models import Model

LIKELY = 0.25  # The least chance at which a field is taken.

_SHORTLIST = 8
_LEADING = 3
_SAME = 0.8  # The share of two fields' values.
_FAR = 6.0
_HINT = 0.1  # Of the agreement of words.
_GUESS = 3  # So many times less is a guess worth.
_KEPT = (
    "best_has_name",
    "best_is_name",
    "fits",
    "cannot_fit",
    "is_title",
    "fill",
    "is_detail",
    "is_extra",
    "label_has_other_kind",
    "is_hidden",
    "is_named_otherwise",
    "declared_is_name",
)

_Offer = TypeVar("_Offer")


def chances(
    names: Sequence[AskedName], choices: Sequence[Choice], fit: Model, judge: Model
) -> list[dict[Choice, float]]:
    """For each name, its likeliest choices."""
    rated = shortlists(names, choices, [it.features(choices) for it in names], fit)
    return [{it: chance(features, judge) for it, features in some.items()} for some in rated]


def chance(features: Features, judge: Model) -> float:
    """With no word for it, only a distinct form can speak for a field. One count is like another."""
    if features["lacks_form"] or features["is_link_of_row"]:
        return 0
    is_distinct = features["fits"] > 1 / 2 and (features["is_general"] or not features["is_like_others"])
    has_evidence = features["best_has_name"] > _HINT or (is_distinct and not features["is_named_otherwise"])
    return 1 / (1 + exp(-judge.score(features))) / (1 if has_evidence else _GUESS)


def shortlists(
    names: Sequence[AskedName], choices: Sequence[Choice], features: Sequence[Sequence[Features]], fit: Model
) -> list[dict[Choice, Features]]:
    """For each name, the choices that fit it best, with what the model `match` knows of them."""
    found = []
    for name, of_choices in zip(names, features, strict=True):
        scores = name.scores(of_choices, fit)
        top = max(scores)
        total = top + log(sum(exp(it - top) for it in scores))
        best = sorted(zip(choices, of_choices, scores, strict=True), key=lambda it: -it[2])[:_SHORTLIST]
        found.append(
            {
                choice: {key: own.get(key, 0) for key in _KEPT}
                | {
                    "score": score,
                    "log_share": score - total,
                    "has_no_kind": not name.kinds,
                    "lacks_form": name.is_strict and own["cannot_fit"],
                    "is_general": name.is_general,
                    "is_like_others": not name.roles.keys().isdisjoint(("like_number", "like_words")),
                }
                for choice, own, score in best
            }
        )
    shares = [{choice: exp(it["log_share"]) for choice, it in some.items()} for some in found]
    for name, some, own in zip(names, found, shares, strict=True):
        others = {other: it for other, it in zip(names, shares, strict=True) if other is not name}
        for choice, known in some.items():
            known["share_of_copies"] = sum(share for it, share in own.items() if _are_same(choice, it))
            known["share_of_parts"] = sum(share for it, share in own.items() if _overlap(choice, it))
            known |= _among_others(name, choice, others)
    return found


def _among_others(
    name: AskedName, choice: Choice, others: Mapping[AskedName, Mapping[Choice, float]]
) -> Features:
    """A value serves one column, the wanted values stand together, and `maker_url` is the link of `maker`."""
    leading = {other: list(some.items())[:_LEADING] for other, some in others.items()}
    firsts = [some[0] for some in leading.values() if some[0][0] is not choice]
    nearness = (
        fmean([_FAR - _distance(choice, it) for it, _ in firsts], [it for _, it in firsts]) if firsts else 0
    )
    owners = [some for other, some in leading.items() if name.wants_address and other.words == name.words]
    is_link_of_other = sum(share for some in owners for it, share in some if not _distance(choice, it))
    has_other_owner = bool(owners) and not any(
        it.features.get("is_title") for some in owners for it, _ in some[:1]
    )
    return {
        "wanted_by_other": max((it.get(choice, 0) for it in others.values()), default=0),
        "part_wanted_by_other": max(
            (sum(share for it, share in some if _overlap(choice, it)) for some in leading.values()), default=0
        ),
        "nearness": nearness * choice.features.get("is_detail", 0),
        "is_link_of_other": is_link_of_other,
        # The title's link is not that of a maker who is named elsewhere in the record.
        "is_link_of_row": has_other_owner
        and bool(choice.features.get("is_title"))
        and is_link_of_other < 1 / 2,
    }


def _are_same(one: Choice, other: Choice) -> bool:
    equal = sum(other.cells.get(number, "-")[0] == it[0] for number, it in one.cells.items())
    return equal >= _SAME * max(len(one.cells), len(other.cells))


def _overlap(one: Choice, other: Choice) -> bool:
    """Whether one is a part of the other, or its copy."""
    if not (common := one.cells.keys() & other.cells.keys()):
        return False
    (a, a_start, a_end), (b, b_start, b_end) = one.cells[min(common)], other.cells[min(common)]
    return _are_same(one, other) or (a_start < b_end and b_start < a_end and (a in b or b in a))


def _distance(one: Choice, other: Choice) -> float:
    common = one.cells.keys() & other.cells.keys()
    return min(abs(asinh(one.cells[min(common)][1] - other.cells[min(common)][1])), _FAR) if common else _FAR


def assigned(odds: Mapping[str, Mapping[_Offer, float]], least: float) -> dict[str, _Offer]:
    """A field of its own for each name that has a likely one. The surest go first."""
    found: dict[str, _Offer] = {}
    pairs = [(likelihood, name, it) for name, some in odds.items() for it, likelihood in some.items()]
    for likelihood, name, offer in sorted(pairs, key=lambda it: (-it[0], it[1])):
        if likelihood >= least and name not in found and offer not in found.values():
            found[name] = offer
    return found
