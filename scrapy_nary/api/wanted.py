"""Which field of a JSON table each wanted column means."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from scrapy_nary.api.tables import JsonColumn, JsonTable
from scrapy_nary.discovery.example import best_cut
from scrapy_nary.discovery.meanings.choices import Choice
from scrapy_nary.discovery.meanings.features import AskedName, word_agreement
from scrapy_nary.discovery.meanings.forms import forms_of_texts
from scrapy_nary.discovery.meanings.glossary import Phrase, Word, likeness, phrase, words_in
from scrapy_nary.discovery.meanings.rivalry import LIKELY, assigned, chances, rival_of
from scrapy_nary.discovery.wanted import WantedColumn
from scrapy_nary.excerpts import excerpt
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.learning.spellings import meanings, typed
from scrapy_nary.models import load_model

_ALIKE = 0.5
_PLAIN = {"title", "subject", "value", "count", "link"}  # Meanings that narrow no other.
_NEAREST = 3
_SAMPLE = 12  # Records.


def wanted_fields(table: JsonTable, wanted: Sequence[WantedColumn]) -> tuple[list[JsonColumn], list[str]]:
    """The columns, and a message for each that fits no field."""
    given = {it.name: as_text(list(its) if isinstance(its := it.example, tuple) else its) for it in wanted}
    given = {name: it for name, it in given.items() if it}
    holders = ({name: _holders(table, one, it) for name, it in given.items()} for one in table.records)
    held = max(holders, key=lambda it: sum(bool(some) + any(some.values()) for some in it.values()))
    choices = {field: _choice(table, field) for field in table.fields if wanted}
    odds = {it.name: _odds(it, choices) for it in wanted}
    named = assigned({name: it for name, it in odds.items() if name not in given})
    columns, faults = [], []
    for column in wanted:
        fit, found = odds[column.name], named.get(column.name)
        if some := held.get(column.name):
            found = max(some, key=lambda it: (some[it], fit.get(it, 0)))
            found = found if some[found] else _cut(table, found, given[column.name])
        elif found and fit[found] < 1:
            free = {choices[it]: chance for it, chance in fit.items() if it not in named.values()}
            found = None if rival_of(choices[found], fit[found], free) else found
        if found:
            columns.append(replace(found, name=column.name, type=column.type))
        elif example := given.get(column.name):
            faults.append(
                f"the example's {column.name!r}, “{excerpt(example, 60)}”, is in no record of the reply"
            )
        else:
            faults.append(_why_not(table, column.name, fit))
    return columns, faults


def _choice(table: JsonTable, field: JsonColumn) -> Choice:
    """Its key is its label."""
    records = table.records[:: len(table.records) // _SAMPLE or 1]
    texts = {n: text for n, it in enumerate(records) if (text := as_text(field.value(it)))}
    features = {
        "fill": len(texts) / len(records),
        "variety": len(set(texts.values())) / (len(texts) or 1),
        "is_one_text": float(not field.is_list),
    }
    words = dict.fromkeys(("label", "markup", "own"), (phrase(field.name),)) | {"declared": ()}
    return Choice(features, forms_of_texts(texts.values()), words, {n: (it, 0, 0) for n, it in texts.items()})


def _odds(column: WantedColumn, choices: dict[JsonColumn, Choice]) -> dict[JsonColumn, float]:
    """A key with the name's very words is certain. The models choose among those with like words."""
    words, name = words_in(column.name), AskedName(column.name, column.type)
    same = [it for it in choices if it.name == column.name]
    if same := same or [it for it in choices if words and words in (words_in(it.name), words_in(it.query))]:
        return dict.fromkeys(same, 1 if len(same) == 1 else LIKELY)
    asked = phrase(column.name)
    keys = {it: phrase(it.name) for it in choices}
    alike = {
        it: _further_words(asked, key) for it, key in keys.items() if word_agreement(asked, key)[0] > _ALIKE
    }
    fewest = min(map(len, alike.values()), default=0)
    narrower = {it for it, more in alike.items() if len(more) > fewest or any(word.meanings for word in more)}
    fields = {choice: it for it, choice in choices.items() if it not in narrower}
    odds = chances([name], list(fields), load_model("name"), load_model("match"))[0] if fields else {}
    return {fields[it]: chance for it, chance in odds.items() if fields[it] in alike}


def _further_words(name: Phrase, key: Phrase) -> list[Word]:
    """`brand_name` is the brand, but not the name."""
    return [it for it in key if not it.own & _PLAIN and all(likeness(own, it) <= _ALIKE for own in name)]


def _holders(table: JsonTable, record: Any, example: str) -> dict[JsonColumn, bool]:
    """The fields that have the value, and for each whether that is all of it."""
    texts = {it: as_text(it.value(record)) for it in table.fields}
    key, values = typed(example), meanings(example)
    wholes = [it for it, text in texts.items() if typed(text) == key or (values and values & meanings(text))]
    parts = (it for it, text in texts.items() if example in text and not it.is_list)
    return dict.fromkeys(wholes, True) or dict.fromkeys(parts, False)


def _cut(table: JsonTable, field: JsonColumn, value: str) -> JsonColumn | None:
    texts = [as_text(field.value(it)) for it in table.records]
    whole = next(it for it in texts if value in it)
    pattern = best_cut(whole, value, list(filter(None, texts)))
    return replace(field, regexp=f"(?s){pattern}") if pattern and re.search(pattern, whole, re.S) else None


def _why_not(table: JsonTable, name: str, fit: dict[JsonColumn, float]) -> str:
    spelt = get_close_matches(name, [it.name for it in table.fields], _NEAREST)
    nearest = sorted(table.fields, key=lambda it: (it.name not in spelt, -fit.get(it, 0)))[:_NEAREST]
    fields = ", ".join(f"{it.name} (“{excerpt(as_text(first_value(table, it)), 30)}”)" for it in nearest)
    advice = "Use another name, or give one of its values as an example"
    return f"no field fits the column {name!r}; the nearest are {fields}. {advice}"


def first_value(table: JsonTable, field: JsonColumn) -> Any:
    return next((it for it in map(field.value, table.records) if it is not None), None)
