"""Which field each wanted column means, and in which table."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice

from scrapy_nary.alignment.field import Field
from scrapy_nary.discovery.columns import choose_columns, in_order
from scrapy_nary.discovery.example import HeldExample, held_example
from scrapy_nary.discovery.meanings.choices import askable_fields, choices_of
from scrapy_nary.discovery.meanings.features import AskedName
from scrapy_nary.discovery.meanings.glossary import phrase, words_in
from scrapy_nary.discovery.meanings.rivalry import LIKELY, assigned, chances
from scrapy_nary.discovery.names import name_columns
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.discovery.wanted import OF_DETAILS, WantedColumn
from scrapy_nary.models import load_model

_MAX_TABLES = 5
# What it adds to a table's score if all the names surely fit, and if one record has all of an example.
_NAMES_WEIGHT = 12
_EXAMPLE_WEIGHT = 16
_PLAIN_NAME = re.compile(r".*_\d+|text|number")  # As discovery gives them when it knows no better.
_STATED = [{"price"}, {"sku"}]  # The reader of a page's item is surer of these than a name can be.
_LEAD = 0.1  # Of the field that has a name in discovery's output, over the likeliest for it.
_SURE = 100  # More than any chance.
_CUT_COST = 2  # Of a part of a text, against a whole one, in the scores of the model `name`.


@dataclass
class Match:
    """`fields` has those of the columns that fit one. `chances` has the likeliest fields for every column.

    `record` is the number of the one that has the example.
    """

    table: FoundTable
    fields: dict[str, Field]
    chances: dict[str, dict[Field, float]]
    record: int | None
    score: float = 0


def field_names(table: FoundTable) -> dict[Field, str]:
    """For each of the table's offers, the name by which `--columns` takes it. Its usual columns are first."""
    usual = in_order(table, choose_columns(table))
    others = [it for it in table.offers if it not in usual]
    return dict(zip([*usual, *others], name_columns(table.site, table.records, usual, others), strict=True))


def sure_names(table: FoundTable, fields: Iterable[Field]) -> dict[Field, str]:
    """Names that take just these fields. On a detail page, one that would mean another field is numbered."""
    names = field_names(table)
    own = {names[it]: it for it in fields}
    sure = _sure(table, own, names) if table.is_detail else own
    return {it: name if name in sure else _numbered(name, names) for name, it in own.items()}


def _numbered(name: str, names: Mapping[Field, str]) -> str:
    return next(it for number in count(1) if (it := f"{name}_{number}") not in names.values())


def _sure(table: FoundTable, own: Mapping[str, Field], names: Mapping[Field, str]) -> dict[str, Field]:
    """Of a detail page's own names, those that mean nothing, or mean their field when they are alone."""
    telling = [WantedColumn(it) for it in own if not _is_arbitrary(it)]
    odds, stated = _by_meaning(table, telling, names, are_alone=True), _stated(telling, names)
    meant = {name: assigned({name: some}, LIKELY).get(name) for name, some in odds.items()} | stated
    return {
        name: it
        for name, it in own.items()
        if meant.get(name, it) is it and not _is_other_amount(table, name)
    }


def _is_other_amount(table: FoundTable, name: str) -> bool:
    """On a product with no price of its own, the amounts are those of other things."""
    is_price = _meanings(name) == {"price"} and not _is_arbitrary(name)
    return is_price and table.is_one_product and not table.has_main_price


def matches(tables: Iterable[FoundTable], wanted: Sequence[WantedColumn]) -> list[Match]:
    """Best first. `tables` are so too; once one has all the columns, those far behind it are not tried."""
    held = {table: held_example(table, wanted) for table in tables}
    scores = {table: table.score + _EXAMPLE_WEIGHT * it.weight for table, it in held.items()}
    most = _NAMES_WEIGHT * sum(not it.example for it in wanted) / len(wanted)
    found: list[Match] = []
    for table in islice(sorted(scores, key=lambda it: -scores[it]), _MAX_TABLES):
        if any(len(it.fields) == len(wanted) and it.score >= scores[table] + most for it in found):
            break
        match = _match(table, wanted, held[table])
        fits = (
            match.chances[it.name].get(match.fields[it.name], 0)
            for it in wanted
            if it.name in match.fields and not it.example
        )
        match.score = scores[table] + _NAMES_WEIGHT * sum(fits) / len(wanted)
        found.append(match)
    return sorted(found, key=lambda it: -it.score)


def _match(table: FoundTable, wanted: Sequence[WantedColumn], held: HeldExample) -> Match:
    names, asked = field_names(table), [it for it in wanted if not it.example]
    by_words = {tuple(words_in(name)): it for it, name in reversed(names.items())}
    if table.is_detail:
        by_words = {tuple(words_in(_numbered(name, names))): it for it, name in names.items()} | by_words
        by_words = {(OF_DETAILS, *words): it for words, it in by_words.items()} | by_words
    own = {it.name: found for it in asked if (found := by_words.get(tuple(words_in(it.name))))}
    if len(own) == len(wanted):  # They were copied from discovery's output.
        odds = {name: {it: 1.0} for name, it in own.items()}
    else:
        odds = _by_example(table, wanted, held, names) | _by_meaning(table, asked, names)
        # A page has many fields whose names are much alike, so there a word's meaning is the better guide.
        kept = _sure(table, own, names) if table.is_detail else own
        for name, it in (_stated(asked, names) | kept).items():
            odds[name][it] = max([LIKELY, *odds[name].values()]) + _LEAD
        for name in (it.name for it in asked if _is_other_amount(table, it.name)):
            odds[name] = {it: chance * LIKELY / 2 for it, chance in odds[name].items()}
        if table.is_detail:  # No guess takes such a field away.
            for name in {it.name for it in asked} - kept.keys():
                odds[name] = {it: chance for it, chance in odds[name].items() if it not in kept.values()}
    odds = {it.name: odds.get(it.name, {}) for it in wanted}
    chosen = assigned(odds, LIKELY)
    fields = {name: chosen[name] for name in odds if name in chosen}
    twins = {name: it for name, it in fields.items() if name in {it.name for it in asked} - own.keys()}
    return Match(table, fields | _in_page_order(twins), odds, held.record)


def _is_arbitrary(name: str) -> bool:
    is_marked = words_in(name)[:1] == [OF_DETAILS]
    return is_marked or bool(_PLAIN_NAME.fullmatch(name)) or not any(it.meanings for it in phrase(name))


def _meanings(name: str) -> set[str]:
    return {it for word in phrase(name) for it in word.own or [""]}


def _stated(wanted: Sequence[WantedColumn], fields: Collection[Field]) -> dict[str, Field]:
    meanings = {it.name: _meanings(it.name) for it in wanted}
    return {
        name: it
        for name, some in meanings.items()
        if some in _STATED
        for it in fields
        if some & {*it.declared}
    }


def _by_meaning(
    table: FoundTable, wanted: Sequence[WantedColumn], names: Mapping[Field, str], *, are_alone: bool = False
) -> dict[str, dict[Field, float]]:
    if not wanted or not (askable := askable_fields(table)):
        return {it.name: {} for it in wanted}
    choices = choices_of(table, askable, names)
    fields = {choice: it for it, choice in choices.items()}
    asked = [AskedName(it.name, it.type) for it in wanted]
    groups = [[it] for it in asked] if are_alone else [asked]
    odds = [
        it for some in groups for it in chances(some, list(fields), load_model("name"), load_model("match"))
    ]
    return {
        column.name: {fields[it]: chance for it, chance in some.items()}
        for column, some in zip(wanted, odds, strict=True)
    }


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


def _in_page_order(fields: Mapping[str, Field]) -> dict[str, Field]:
    """`team_1` stands before `team_2`, if only their numbers tell them apart."""
    twins = defaultdict(list)
    for name in sorted(fields):
        if (stem := re.sub(r"[\W_]*\d$", "", name)) != name:
            twins[stem, fields[name].label, fields[name].first.page].append(name)
    return {
        name: it
        for some in twins.values()
        for name, it in zip(
            some, sorted((fields[it] for it in some), key=lambda it: it.first.place.order), strict=True
        )
    }
