"""The chance that a field is the one that a name means, given the other fields and the other names."""

from collections.abc import Mapping, Sequence
from itertools import islice
from math import asinh, exp, log, prod
from statistics import fmean
from typing import TypeVar

from scrapy_nary.discovery.meanings.choices import Choice, Features
from scrapy_nary.discovery.meanings.features import AskedName
from scrapy_nary.models import Model

LIKELY = 0.5  # The least chance at which a field is taken.

_CLOSE = 1 / 5  # Of that field's chance, for another to be its rival.
_SHORTLIST = 8
_LEADING = 3
_SAME = 0.8  # The share of two fields' values.
_FAR = 6.0
_HINT = 0.1  # Of the agreement of words.
_ROUNDS = 3
_YIELD = 0.95  # How much of its share a name gives up to another that surely has the field.
_NONE = 0.02  # The share that no field has.
_ORDER = 4  # The most that it adds to a field's score if it stands among the others as its name does.
_UNSURE = 0.3  # The weight of the order that no other name tells.
_TITLE_SHARE = 0.5  # What a page's title counts for among the wanted values.
_KEPT = """best_is_name fill fits in_margin in_teaser is_constant is_detail is_extra is_of_page is_one_text
    is_title is_unfit values_mean_name""".split()

_Offer = TypeVar("_Offer")


def chances(
    names: Sequence[AskedName], choices: Sequence[Choice], fit: Model, judge: Model
) -> list[dict[Choice, float]]:
    """For each name, its likeliest choices."""
    rated = shortlists(names, choices, [it.features(choices) for it in names], fit)
    return [{it: chance(features, judge) for it, features in some.items()} for some in rated]


def chance(features: Features, judge: Model) -> float:
    """With no evidence it is a guess, which is never likely."""
    return (
        0 if features["is_unfit"] else (1 + features["has_evidence"]) / 2 / (1 + exp(-judge.score(features)))
    )


def shortlists(
    names: Sequence[AskedName], choices: Sequence[Choice], features: Sequence[Sequence[Features]], fit: Model
) -> list[dict[Choice, Features]]:
    """For each name, the choices that fit it best, with what the model `match` knows of them."""
    alone = [
        _shares(dict(zip(choices, name.scores(it, fit), strict=True)))
        for name, it in zip(names, features, strict=True)
    ]
    ordered = _in_order(alone)
    found = [
        {
            choice: {key: own.get(key, 0) for key in _KEPT}
            | {
                "log_share": log(share),
                "has_evidence": _has_evidence(name, own),
                "is_general": name.is_general,
            }
            for choice, share in some.items()
            for own in [of_choices[choices.index(choice)]]
        }
        for name, some, of_choices in zip(names, ordered, features, strict=True)
    ]
    shares = _balanced(ordered)
    for name, some, own in zip(names, found, shares, strict=True):
        others = {other: it for other, it in zip(names, shares, strict=True) if other is not name}
        for choice, known in some.items():
            same = sum(share for it, share in own.items() if _are_same(choice, it))
            known["odds_of_copies"] = log((same + 0.01) / (1.01 - same))
            known |= _among_others(choice, others)
            if name.is_others_link:
                known |= _as_others_link(name, choice, known, others)
    return found


def _shares(scores: Mapping[Choice, float]) -> dict[Choice, float]:
    """Those of the best choices, best first."""
    best = sorted(scores, key=lambda it: -scores[it])[:_SHORTLIST]
    total = sum(exp(it - scores[best[0]]) for it in scores.values())
    return {it: exp(scores[it] - scores[best[0]]) / total for it in best}


def _in_order(shares: Sequence[Mapping[Choice, float]]) -> list[dict[Choice, float]]:
    """People tend to name the columns as they read the page. That counts as far as the names agree on it."""
    leading = [(at, it, some[it] ** 2) for at, some in enumerate(shares) for it in islice(some, _LEADING)]

    def mean(pairs: Sequence[tuple[float, float]]) -> float:
        return sum(it * weight for it, weight in pairs) / (_UNSURE + sum(weight for _, weight in pairs))

    def agreement(number: int, choice: Choice) -> float:
        return mean(
            [(_sign((_offset(choice, it) or 0) * (at - number)), w) for at, it, w in leading if at != number]
        )

    trust = max(mean([(agreement(at, it), weight) for at, it, weight in leading]), 0)
    found = []
    for number, some in enumerate(shares):
        odds = {it: share * exp(_ORDER * trust * agreement(number, it)) for it, share in some.items()}
        total = sum(odds.values()) + 1 - sum(some.values())
        found.append({it: odds[it] / total for it in sorted(odds, key=lambda it: -odds[it])})
    return found


def _balanced(shares: Sequence[Mapping[Choice, float]]) -> Sequence[Mapping[Choice, float]]:
    """A field serves one name. What the others claim of it goes to the name's further choices."""
    claims = shares
    for _ in range(_ROUNDS):
        left = [
            {
                choice: share * prod(1 - _YIELD * it.get(choice, 0) for it in claims if it is not own)
                for choice, share in some.items()
            }
            for some, own in zip(shares, claims, strict=True)
        ]
        totals = (1 + _NONE - sum(a.values()) + sum(b.values()) for a, b in zip(shares, left, strict=True))
        claims = [{it: some[it] / total for it in some} for some, total in zip(left, totals, strict=True)]
    return claims


def _has_evidence(name: AskedName, features: Features) -> bool:
    """With no word for it, only a distinct form can speak for a field. One count is like another."""
    is_distinct = features["fits"] > 1 / 2 and (name.is_general or not name.is_like_others)
    is_distinct = is_distinct or features["values_mean_name"] > 1 / 2
    return features["best_has_name"] > _HINT or (is_distinct and not features.get("is_named_otherwise"))


def _among_others(choice: Choice, others: Mapping[AskedName, Mapping[Choice, float]]) -> Features:
    """A value serves one column, and the wanted values stand together."""
    leading = [list(some.items())[:_LEADING] for some in others.values()]
    firsts = [some[0] for some in leading if some[0][0] is not choice]
    from_title = abs(choice.features.get("texts_from_start", 0))
    distances = [from_title, *(_distance(choice, it) for it, _ in firsts)]
    nearness = _FAR - fmean(distances, [_TITLE_SHARE, *(it for _, it in firsts)])
    return {
        "part_wanted_by_other": max(
            (sum(share for it, share in some if _overlap(choice, it)) for some in leading), default=0
        ),
        "nearness": nearness * choice.features.get("is_detail", 0),
    }


def _as_others_link(
    name: AskedName, choice: Choice, known: Features, others: Mapping[AskedName, Mapping[Choice, float]]
) -> Features:
    """`maker_url` is the link of `maker`. Only that, or a word for the maker, can give it the row's own."""
    owners = [some for other, some in others.items() if other.words == name.words and not other.wants_address]
    if sum(share for some in owners for it, share in some.items() if not _distance(choice, it)) > 1 / 2:
        return {"has_evidence": 1}
    return {"is_unfit": 1} if known["is_title"] and (owners or not known["has_evidence"]) else {}


def rival_of(choice: Choice, chance: float, odds: Mapping[Choice, float]) -> Choice | None:
    """The likeliest of these choices with other values, if it is a close call."""
    close = (it for it in odds if odds[it] >= _CLOSE * chance and not _are_same(choice, it))
    return max(close, key=odds.__getitem__, default=None)


def _are_same(one: Choice, other: Choice) -> bool:
    equal = sum(other.cells.get(number, "-")[0] == it[0] for number, it in one.cells.items())
    return equal >= _SAME * max(len(one.cells), len(other.cells))


def _overlap(one: Choice, other: Choice) -> bool:
    """Whether one is a part of the other, or its copy."""
    if not (common := one.cells.keys() & other.cells.keys()):
        return False
    (a, a_start, a_end), (b, b_start, b_end) = one.cells[min(common)], other.cells[min(common)]
    return _are_same(one, other) or (a_start < b_end and b_start < a_end and (a in b or b in a))


def _offset(one: Choice, other: Choice) -> int | None:
    """In texts, from the one to the other, in the first record that has both."""
    return next((other.cells[n][1] - it[1] for n, it in one.cells.items() if n in other.cells), None)


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)


def _distance(one: Choice, other: Choice) -> float:
    return _FAR if (offset := _offset(one, other)) is None else min(asinh(abs(offset)), _FAR)


def assigned(odds: Mapping[str, Mapping[_Offer, float]], least: float = LIKELY) -> dict[str, _Offer]:
    """A field of its own for each name that has a likely one. The surest go first."""
    found: dict[str, _Offer] = {}
    pairs = [(likelihood, name, it) for name, some in odds.items() for it, likelihood in some.items()]
    for likelihood, name, offer in sorted(pairs, key=lambda it: (-it[0], it[1])):
        if likelihood >= least and name not in found and offer not in found.values():
            found[name] = offer
    return found
