"""How well each field fits a name. The model `name` weighs that, for each kind of value in its own way."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import compress
from statistics import fmean

from scrapy_nary.discovery.meanings.choices import Choice, Features
from scrapy_nary.discovery.meanings.glossary import Phrase, head_of, kinds_of, likeness, phrase
from scrapy_nary.discovery.wanted import OF_DETAILS
from scrapy_nary.models import Model

_ADDRESSES = frozenset({"link", "image"})
_STRICT = _ADDRESSES | {"phone", "email"}  # A value without such a form is surely none.
_NAMING = ("label", "markup", "declared")
_FAMILIES = frozenset({"number", "words", "date", "name"})
_VAGUE = frozenset({"title", "count", "id", "date", "subject", "value"})  # Beside another word: `team_name`.
_VAGUE_WEIGHT = 0.4
_FOUND = [{"price"}, {"sku"}]  # The reader of a page's item is surer of these than a name can be.


class AskedName:
    """A column's name, with the kinds of value that it stands for. Its type overrules its words.

    `roles` are the sorts of name that it is of, each with its share. The model has weights for each role.
    """

    def __init__(self, name: str, type: str | None = None) -> None:
        self.words, head = phrase(name), head_of(name)
        self.kinds = kinds_of(head) if head else set()
        rest = tuple(it for it in self.words if it is not head)
        if type:
            usual = kinds_of(phrase({"number": "count"}.get(type, type))[0])
            form = {"url": "link", "datetime": "date"}.get(type, type)
            self.kinds = {
                it for it in self.kinds if form in it.all_forms or it.name in ("image", "old_price")
            } or usual
        self.is_general = bool(head and not rest and any(it.general in head.own for it in self.kinds))
        roles = {it.name for it in self.kinds} or {"unknown"}
        self.wants_address = bool(self.kinds) and all(it.all_forms & _ADDRESSES for it in self.kinds)
        self.is_strict = bool(self.kinds) and all(it.all_forms & _STRICT for it in self.kinds)
        self.is_others_link = False
        if rest and head and head.own & _ADDRESSES:
            self.words, roles = rest, {f"other_{it}" for it in roles}
            owners = (kinds_of(it) for it in rest if not it.text.startswith(OF_DETAILS))
            self.is_others_link = any({kind.name for kind in it} != {"title"} for it in owners)
        if not rest and head and "subject" in head.meanings:
            roles.add("subject")
        roles.update(f"like_{form}" for it in self.kinds for form in it.all_forms & _FAMILIES)
        self.is_like_others = self.is_others_link or not roles.isdisjoint(
            ("like_name", "like_number", "like_words")
        )
        self._meanings = {it for word in phrase(name) for it in word.own or [""]}
        self._sorts = self._meanings | {it.name for it in self.kinds}
        self.roles = dict.fromkeys(sorted(roles), max(len(self.kinds), 1) ** -0.5)

    def scores(self, features: Iterable[Features], model: Model) -> list[float]:
        weights = Counter[str]()
        for key, weight in model.weights.items():
            role, _, name = key.rpartition(":")
            weights[name] += weight * (self.roles.get(role, 0) if role else 1)  # type: ignore[assignment]
        return [sum(weights[name] * value for name, value in it.items()) for it in features]

    def features(self, choices: Sequence[Choice]) -> list[Features]:
        found = [it.features | self._of_words(it) | self._of_forms(it) for it in choices]
        for it in found:
            it["named_and_fits"] = it["best_has_name"] * it["fits"]
            it["counts_name"] = it.get("value_has_name", 0) * it.get("form_count", 0)  # "12 reviews"
        _add_rarity(found)
        return found

    def _of_words(self, choice: Choice) -> Features:
        found: Features = {"best_has_name": 0, "best_is_name": 0}
        for place, kinds in choice.kinds.items():
            found[f"{place}_has_other_kind" if kinds.isdisjoint(self.kinds) else f"{place}_has_kind"] = 1
        if not (agreement := word_agreement(self.words, choice.every_word)[0]):
            others = (word for place in _NAMING for it in choice.words[place] if len(it) == 1 for word in it)
            return found | {"is_named_otherwise": any(it.meanings and not it.own & _VAGUE for it in others)}
        for place, phrases in choice.words.items():
            pairs = [(0.0, 0.0), *(word_agreement(self.words, it) for it in phrases)]
            for name, value in ("has_name", max(pairs)[0]), ("is_name", max(a * b for a, b in pairs)):
                found[f"{place}_{name}"] = value
                found[f"best_{name}"] = max(found[f"best_{name}"], value)
        return found | {
            "has_name": agreement,
            "has_same_word": any(found[f"{it}_has_name"] == 1 for it in _NAMING),
        }

    def _of_forms(self, choice: Choice) -> Features:
        forms, sorts, is_address = choice.forms, choice.sorts, not _ADDRESSES.isdisjoint(choice.forms)
        may_fit = max((forms.get(it, 0) for kind in self.kinds for it in kind.all_forms), default=0)
        is_other_amount = self._meanings == {"price"} and "lacks_main_price" in choice.features
        return {f"form_{name}": share for name, share in forms.items()} | {
            "values_mean_name": max((sorts.get(it, 0) for it in self._meanings), default=0),
            "values_are_of_kind": max((sorts.get(it.name, 0) for it in self.kinds), default=0),
            "values_mean_other": max((sorts[it] for it in sorts.keys() - self._sorts), default=0),
            "is_unfit": is_other_amount or (self.is_strict and not may_fit),
            "is_found_as_name": self._meanings in _FOUND and not self._meanings.isdisjoint(choice.declared),
            "fits": max((forms.get(it, 0) for kind in self.kinds for it in kind.forms), default=0),
            "may_fit": may_fit,
            "cannot_fit": bool(self.kinds) and not may_fit,
            "lacks_address": self.wants_address and not is_address,
            "is_unasked_address": is_address and not any(it.all_forms & _ADDRESSES for it in self.kinds),
        }


def _add_rarity(fields: Sequence[Features]) -> None:
    """A word or a form says the more, the fewer of the shown fields have it, and the fewer before it."""
    shown = [not it.get("is_hidden") or it.get("is_link", 0) for it in fields]
    for key in "fits", "best_is_name", "label_has_name", "markup_has_name":
        values, before = sorted(it.get(key, 0) for it in compress(fields, shown)), 0.0
        for it, is_shown in zip(fields, shown, strict=True):
            if value := it.get(key, 0):
                it[f"{key}_alone"] = value / max(len(values) - bisect_left(values, value), 1) ** 0.5
                it[f"{key}_first"] = max(value - before, 0)
                before = max(before, value * it["fill"] * is_shown)


@lru_cache(maxsize=1 << 15)
def word_agreement(name: Phrase, words: Phrase) -> tuple[float, float]:
    """How much of the name is among the words, and how many of the words are in the name."""
    table = [[likeness(one, other) for other in words] for one in name]
    if not any(map(any, table)):
        return 0, 0
    weights = [_VAGUE_WEIGHT if it.own & _VAGUE or it.text.isdigit() else 1 for it in name]
    return fmean(map(max, table), weights), fmean(bool(max(it)) for it in zip(*table, strict=True))
