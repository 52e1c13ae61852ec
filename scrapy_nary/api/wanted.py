"""Which field of a JSON table each wanted column means."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from statistics import fmean
from typing import Any

from scrapy_nary.api.tables import JsonColumn, JsonTable
from scrapy_nary.discovery.example import best_cut
from scrapy_nary.discovery.meanings.glossary import likeness, phrase, words_in
from scrapy_nary.discovery.wanted import WantedColumn
from scrapy_nary.excerpts import excerpt
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.learning.spellings import meanings, typed

_FITS = 0.55
# What a word of a key costs if the name lacks it. `brand_name` is the brand, but not the name.
_PLAIN_COST, _UNKNOWN_COST, _MEANING_COST = 0.05, 0.15, 0.5
_PLAIN = {"title", "value"}
_NEAREST = 3


def name_fit(name: str, field: JsonColumn) -> float:
    """1 if they are the same words, and else less."""
    asked, found = phrase(name), phrase(field.name)
    if words_in(name) in (words_in(field.name), words_in(field.query)) or not (asked and found):
        return float(bool(asked) or name == field.name)
    table = [[likeness(one, other) for other in found] for one in asked]
    extra = (word for word, fits in zip(found, zip(*table, strict=True), strict=True) if max(fits) < _FITS)
    costs = (
        _PLAIN_COST if it.own & _PLAIN else _MEANING_COST if it.meanings else _UNKNOWN_COST for it in extra
    )
    return 0.99 * fmean(map(max, table)) - sum(costs) - len(found) / 100


def wanted_fields(table: JsonTable, wanted: Sequence[WantedColumn]) -> tuple[list[JsonColumn], list[str]]:
    """The columns, and a message for each that fits no field."""
    given = {it.name: as_text(list(its) if isinstance(its := it.example, tuple) else its) for it in wanted}
    given = {name: it for name, it in given.items() if it}
    holders = ({name: _holders(table, one, it) for name, it in given.items()} for one in table.records)
    held = max(holders, key=lambda it: sum(bool(some) + any(some.values()) for some in it.values()))
    fits = {it.name: {field: name_fit(it.name, field) for field in table.fields} for it in wanted}
    taken = {field for some in fits.values() for field, fit in some.items() if fit == 1}
    columns, faults = [], []
    for column in wanted:
        fit, found = fits[column.name], None
        if some := held.get(column.name):
            found = max(some, key=lambda it: (some[it], fit[it]))
            found = found if some[found] else _cut(table, found, given[column.name])
        elif column.name not in given:
            free = [it for it in fit if fit[it] == 1 or (fit[it] >= _FITS and it not in taken)]
            best = [it for it in free if fit[it] == max(fit[one] for one in free)]
            found = best[0] if len({str(list(map(it.value, table.records))) for it in best}) == 1 else None
        if found:
            columns.append(replace(found, name=column.name, type=column.type))
        elif example := given.get(column.name):
            faults.append(
                f"the example's {column.name!r}, “{excerpt(example, 60)}”, is in no record of the reply"
            )
        else:
            faults.append(_why_not(table, column.name, fit))
    return columns, faults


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
    spelt = get_close_matches(name, [it.name for it in fit], _NEAREST)
    nearest = sorted(fit, key=lambda it: (it.name not in spelt, -fit[it]))[:_NEAREST]
    fields = ", ".join(f"{it.name} (“{excerpt(as_text(first_value(table, it)), 30)}”)" for it in nearest)
    advice = "Use another name, or give one of its values as an example"
    return f"no field fits the column {name!r}; the nearest are {fields}. {advice}"


def first_value(table: JsonTable, field: JsonColumn) -> Any:
    return next((it for it in map(field.value, table.records) if it is not None), None)
