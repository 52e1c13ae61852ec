"""Which field each wanted column means, and in which table."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice

from scrapy_nary.alignment.field import Field
from scrapy_nary.discovery.columns import choose_columns, in_order
from scrapy_nary.discovery.example import HeldExample, held_examples
from scrapy_nary.discovery.lists import whole_list
from scrapy_nary.discovery.meanings.choices import Choice, askable_fields, choices_of
from scrapy_nary.discovery.meanings.features import AskedName
from scrapy_nary.discovery.meanings.glossary import phrase, words_in
from scrapy_nary.discovery.meanings.rivalry import LIKELY, assigned, chances, rival_of
from scrapy_nary.discovery.names import name_columns
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.discovery.wanted import OF_DETAILS, WantedColumn
from scrapy_nary.models import load_model

_MAX_TABLES = 5
# What it adds to a table's score if all the names surely fit, and if one record has all of an example.
_NAMES_WEIGHT = 12
_EXAMPLE_WEIGHT = 16
_NUMBERED = re.compile(r".*_\d+")  # As discovery names a field when it knows no better.
_POSSIBLE = LIKELY / 2  # A close call between two fields still speaks for their table.
_SURE = 100  # More than any chance.
_CUT_COST = 2  # Of a part of a text, against a whole one, in the scores of the model `name`.


class FieldNames:
    """The names that discovery gives a table's offers, its usual columns first, and what others may mean."""

    def __init__(self, table: FoundTable) -> None:
        usual = in_order(table, choose_columns(table))
        others = [it for it in table.offers if it not in usual]
        names = name_columns(table.site, table.records, usual, others)
        self.table, self.usual = table, usual
        self.own = dict(zip([*usual, *others], names, strict=True))

    @cached_property
    def choices(self) -> dict[Field, Choice]:
        askable = askable_fields(self.table)
        return choices_of(self.table, askable, self.own) if askable else {}

    def odds(self, wanted: Sequence[WantedColumn]) -> dict[str, dict[Field, float]]:
        """The likeliest fields for each name, by its meaning."""
        if not (wanted and self.choices):
            return {it.name: {} for it in wanted}
        fields = {choice: it for it, choice in self.choices.items()}
        asked = [AskedName(it.name, it.type) for it in wanted]
        odds = chances(asked, list(fields), load_model("name"), load_model("match"))
        return {
            column.name: {fields[it]: chance for it, chance in some.items()}
            for column, some in zip(wanted, odds, strict=True)
        }

    def named(self, names: Sequence[str]) -> dict[str, Field]:
        """The fields that discovery prints under these names."""
        asked = {_words(it) for it in names}
        printed = {
            numbered: it
            for it, name in self.own.items()
            if _words(numbered := self._numbered(name)) in asked and not self.is_sure(name, it)
        } | {name: it for it, name in self.own.items()}
        by_words = {tuple(words_in(name)): it for name, it in reversed(printed.items())}
        if self.table.is_detail:
            by_words = {(OF_DETAILS, *words): it for words, it in by_words.items()} | by_words
        return {name: it for name in names if (it := by_words.get(tuple(words_in(name))))}

    def is_sure(self, name: str, field: Field) -> bool:
        """Whether a field's own name takes it: no other is twice as likely, and it is not ruled out."""
        if _is_arbitrary(name):
            return True
        odds = self.odds([WantedColumn(name)])[name]
        most = max(odds.values(), default=0)
        return odds.get(field) != 0 and (most < _POSSIBLE or 2 * odds.get(field, 0) >= most)

    def sure_name(self, field: Field) -> str:
        """One that takes just this field."""
        name = self.own[field]
        return name if self.is_sure(name, field) else self._numbered(name)

    def _numbered(self, name: str) -> str:
        return next(it for number in count(1) if (it := f"{name}_{number}") not in self.own.values())


@dataclass
class Match:
    """`fields` has those of the columns that fit one. `chances` has the likeliest fields for every column.

    `rivals` has the other field of each close call. `record` is the number of the one that has the example.
    """

    names: FieldNames
    fields: dict[str, Field]
    chances: dict[str, dict[Field, float]]
    rivals: dict[str, Field]
    record: int | None
    score: float = 0


def matches(tables: Sequence[FoundTable], wanted: Sequence[WantedColumn]) -> list[Match]:
    """Best first. `tables` are so too; once one has all the columns, those far behind it are not tried."""
    held = held_examples(tables, wanted)
    scores = {table: table.score + _EXAMPLE_WEIGHT * it.weight for table, it in held.items()}
    most = _NAMES_WEIGHT * sum(not it.example for it in wanted) / len(wanted)
    found: list[Match] = []
    for table in islice(sorted(scores, key=lambda it: -scores[it]), _MAX_TABLES):
        if any(len(it.fields) == len(wanted) and it.score >= scores[table] + most for it in found):
            break
        match = _match(table, wanted, held[table])
        fits = (max(match.chances[it.name].values(), default=0) for it in wanted if not it.example)
        match.score = scores[table] + _NAMES_WEIGHT * sum(it for it in fits if it > _POSSIBLE) / len(wanted)
        found.append(match)
    return sorted(found, key=lambda it: -it.score)


def _match(table: FoundTable, wanted: Sequence[WantedColumn], held: HeldExample) -> Match:
    names, asked = FieldNames(table), [it for it in wanted if not it.example]
    own, odds = names.named([it.name for it in asked]), {it.name: dict[Field, float]() for it in wanted}
    if sum(it in names.usual for it in own.values()) < len(wanted):  # Else they are as discovery printed.
        own = {name: it for name, it in own.items() if names.is_sure(name, it)}
        odds |= _by_example(table, wanted, held, names.own)
        for name, some in names.odds(asked).items():
            odds[name] = {it: chance for it, chance in some.items() if not held.is_copied_by(it)}
    for name, field in own.items():
        odds[name][field] = max(LIKELY, *odds[name].values()) if odds[name] and not _is_arbitrary(name) else 1
    chosen = assigned(odds | {name: {it: 1} for name, it in own.items()})
    chosen |= _in_page_order([it for it in wanted if it.name in chosen.keys() - own.keys()], chosen)
    rivals = {it.name: rival for it in asked if (rival := _rival(names, it.name, odds[it.name], chosen))}
    fields = {name: chosen[name] for name in odds if name in chosen}
    free = (it.name for it in wanted if it.name in fields.keys() - own.keys() and not it.is_assumed)
    fields |= {
        name: it for name in free if (it := whole_list(table, fields[name], name)) not in fields.values()
    }
    return Match(names, fields, odds, rivals, held.record)


def _rival(
    names: FieldNames, name: str, odds: Mapping[Field, float], chosen: Mapping[str, Field]
) -> Field | None:
    """A field that is asked for by its label or its number has none."""
    field, free = chosen.get(name), [it for it in odds if it not in chosen.values()]
    if not (field and free) or _NUMBERED.fullmatch(name) or words_in(field.label) == words_in(name):
        return None
    others = {names.choices[it]: it for it in free if not (it.items and field.first.parts)}
    rival = rival_of(names.choices[field], odds[field], {choice: odds[it] for choice, it in others.items()})
    return others[rival] if rival else None


def _is_arbitrary(name: str) -> bool:
    is_marked = words_in(name)[:1] == [OF_DETAILS]
    return is_marked or bool(_NUMBERED.fullmatch(name)) or not any(it.meanings for it in phrase(name))


def _words(name: str) -> tuple[str, ...]:
    return tuple(it for it in words_in(name) if it != OF_DETAILS)


def _by_example(
    table: FoundTable, wanted: Sequence[WantedColumn], held: HeldExample, names: Mapping[Field, str]
) -> dict[str, dict[Field, float]]:
    """The name chooses among the fields that have the value. Each goes before any field of a mere name."""
    if not (fields := list(dict.fromkeys(it for some in held.fields.values() for it in some))):
        return {}
    choices, found = choices_of(table, fields, names), {}
    for column in (it for it in wanted if it.name in held.fields):
        name, some = AskedName(column.name, column.type), held.fields[column.name]
        scores = name.scores(name.features([choices[it] for it in some]), load_model("name"))
        found[column.name] = {
            it: _SURE + score - _CUT_COST * (it in held.cuts) for it, score in zip(some, scores, strict=True)
        }
    return found


def _in_page_order(wanted: Sequence[WantedColumn], fields: Mapping[str, Field]) -> dict[str, Field]:
    """`team_1` stands before `team_2`, if only their numbers tell them apart."""
    twins = defaultdict(list)
    for name, example in sorted((it.name, str(it.example)) for it in wanted):
        if (stem := re.sub(r"[\W_]*\d$", "", name)) != name:
            twins[stem, example, fields[name].label, fields[name].first.page].append(name)
    return {
        name: it
        for some in twins.values()
        for name, it in zip(
            some, sorted((fields[it] for it in some), key=lambda it: it.first.place.order), strict=True
        )
    }
