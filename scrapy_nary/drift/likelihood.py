"""How likely each value is that the routes of a column give for one record, by a fitted model.

Training asks this of unlabelled records, to choose a route. Doubts ask it of a wrapper's own values.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from scrapy_nary.models import Model, load_model
from scrapy_nary.page.kinds import WORDS, fits, kind_of
from scrapy_nary.wrapper.profile import MAX_VALUE_LENGTH
from scrapy_nary.wrapper.routes import Hit

ValueKey = str | None


class UsualValues(NamedTuple):
    """What a column's values were in training."""

    kinds: Collection[str]
    shortest: int
    longest: int
    has_gaps: bool


class Vote(NamedTuple):
    """What one route finds, and its `share` of the votes.

    The value `is_in_place` if it stands in the markup that the column had in training, and `is_taken` if
    another column or row reads it.
    """

    hit: Hit | None
    share: float
    is_in_place: bool = False
    is_taken: bool = False


def key_of(hit: Hit | None) -> ValueKey:
    return "".join("".join(hit.value).split()) if hit else None


def chances(votes: Sequence[Vote], usual: UsualValues) -> dict[ValueKey, float]:
    """For each value, and for null. The first vote is that of the column's own route."""
    return {key: chance(load_model("value"), it) for key, it in value_features(votes, usual).items()}


def chance(model: Model, features: Mapping[str, float]) -> float:
    return 1 / (1 + math.exp(-model.score(features)))


def value_features(votes: Sequence[Vote], usual: UsualValues) -> dict[ValueKey, dict[str, float]]:
    groups: dict[ValueKey, list[Vote]] = defaultdict(list)
    for vote in votes:
        groups[key_of(vote.hit)].append(vote)
    credible = {key: sum(it.share for it in group if is_credible(it, usual)) for key, group in groups.items()}
    features: dict[ValueKey, dict[str, float]] = {}
    for key, group in groups.items():
        found = {
            "votes": sum(it.share for it in group),
            "is_own": group[0] is votes[0],
            "rival_votes": max((share for other, share in credible.items() if other != key), default=0),
        }
        if key is None:
            found |= {"is_null": 1, "had_gaps": usual.has_gaps}
            features[key] = {f"null.{name}": value for name, value in found.items()}
        else:
            others = [it for it in groups if it and it != key]
            found |= {"is_alone": not others, "holds_other": any(it in key for it in others)}
            features[key] = found | _features_of_value(group, usual)
    return features


def is_credible(vote: Vote, usual: UsualValues) -> bool:
    """A value that is another column's, or of a new kind, says nothing against the others."""
    return vote.hit is not None and not vote.is_taken and fits(_text(vote.hit), usual.kinds)


def _features_of_value(group: Sequence[Vote], usual: UsualValues) -> dict[str, float]:
    hits = [it.hit for it in group if it.hit]
    text = _text(hits[0])
    length = min(len(text), MAX_VALUE_LENGTH)
    odd_length = max(math.log(length / usual.longest), math.log(usual.shortest / length), 0)
    return {
        "fits_kind": fits(text, usual.kinds),
        "has_kind": kind_of(text) in usual.kinds,
        "odd_length": odd_length,
        "odd_length_of_words": odd_length * (WORDS in usual.kinds),
        "is_in_place": any(it.is_in_place for it in group),
        "is_taken": group[0].is_taken,
        "is_cut": all(it.route.regexp for it in hits),
    }


def _text(hit: Hit) -> str:
    return hit.value if isinstance(hit.value, str) else "".join(hit.value[:1]) or " "
