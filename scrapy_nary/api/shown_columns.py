"""Reading the columns of a rendered table from the JSON records that its script made it of."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from scrapy_nary.api.tables import JsonColumn
from scrapy_nary.api.wanted import name_fit
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.page.text import collapse

_MOST_FIELDS = 3  # In one cell.
_NUMBER = re.compile(r"\d(?:[\d.,' ]*\d)?")
_SEPARATORS = [(".", ""), (".", ","), (",", ""), (",", "."), (",", " "), (".", "'")]

_MOST_SPELLINGS = 12

_Spelling = tuple[str, JsonColumn, list[str]]  # A query, the field that it reads, and its texts.


def cell_text(value: Any) -> str:
    return collapse(as_text(value))


def shown_column(
    name: str, cells: Sequence[Any], records: Sequence[Any], fields: Sequence[JsonColumn]
) -> JsonColumn | None:
    """The column that gives each of the `cells` from its record. More records may follow those.

    None if there is none, or if fields that agree in all the cells differ in a later record.
    """
    texts, is_list = list(map(cell_text, cells)), any(isinstance(it, list) for it in cells)
    own = records[: len(cells)]
    fitting = sorted((it for it in fields if it.is_list == is_list), key=lambda it: -name_fit(name, it))
    found = [it for it in fitting if _texts(it, own) == texts]
    if not (found or is_list):
        lists = (it.query for it in fields if it.is_list)
        joined = (JsonColumn(name, f"join({_quoted(by)}, {it})") for it in lists for by in (", ", " "))
        found = [it for it in joined if _texts(it, own) == texts]
        found = found or list(_written(texts, own, fitting)) or list(_chosen(texts, own, fitting))
        found = found or list(_with_default(texts, own, fitting))
    is_sure = len({tuple(_texts(it, records)) for it in found}) == 1
    return replace(found[0], name=name) if is_sure and _texts(found[0], records) else None


def _texts(column: JsonColumn, records: Sequence[Any]) -> list[str]:
    """None at all if its functions do not fit the values."""
    try:
        return [cell_text(column.value(it)) for it in records]
    except StepError:
        return []


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "\\'") + "'"


def _chosen(texts: list[str], records: Sequence[Any], fields: Sequence[JsonColumn]) -> Iterator[JsonColumn]:
    """By a flag, as "Sold out" is."""
    for field in fields:
        pairs = {
            (it, text) for one, text in zip(records, texts, strict=True) for it in [str(field.value(one))]
        }
        if len(pairs) == len(set(texts)) == 2 and (by := dict(pairs)).keys() == {"True", "False"}:
            yes, no = (f"{field.query} == `{it.lower()}` && {_quoted(by[it])}" for it in ("True", "False"))
            yield JsonColumn("", f"{yes} || {no} || `null`")


def _with_default(
    texts: list[str], records: Sequence[Any], fields: Sequence[JsonColumn]
) -> Iterator[JsonColumn]:
    """For a field that is null, as "n/a" is."""
    for field in fields:
        defaults = {text for text, value in zip(texts, _texts(field, records), strict=True) if not value}
        if len(defaults) == 1 and (default := defaults.pop()):
            for it in _written([it * (it != default) for it in texts], records, [field]):
                yield replace(it, query=f"not_null(concat({it.query}), {_quoted(default)})")


def _written(texts: list[str], records: Sequence[Any], fields: Sequence[JsonColumn]) -> Iterator[JsonColumn]:
    """With fixed texts around the fields, as ``£12.50`` and ``/item/7`` are. Each has the longest field."""
    filled = [one for one, text in zip(records, texts, strict=True) if text]
    shown = list(filter(None, texts))
    spellings = [
        (it.query, field, its)
        for field in fields
        for it in _spellings(field, filled, shown[0] if shown else "")
        if (its := _texts(it, filled))
        and all(one and one in text for one, text in zip(its, shown, strict=True))
    ]
    distinct: dict[object, _Spelling] = {}
    for it in spellings:
        distinct.setdefault((it[1], *it[2]), it)
    spellings = sorted(distinct.values(), key=lambda it: -len("".join(it[2])))[:_MOST_SPELLINGS]
    least = 0
    for first in (it for it in spellings if len("".join(it[2])) >= least):
        for parts in islice(_parts(shown, [first], spellings, _MOST_FIELDS), 1):
            column = JsonColumn("", f"concat({', '.join(parts)})" if len(parts) > 1 else parts[0])
            if _texts(column, records) == texts:
                least = len("".join(first[2]))
                yield column


def _spellings(field: JsonColumn, records: Sequence[Any], text: str) -> Iterator[JsonColumn]:
    """A number may be rounded, grouped, or counted in cents."""
    yield field
    values = [field.value(it) for it in records]
    if not all(re.fullmatch(r"-?\d{1,15}(?:\.\d+)?", as_text(it)) for it in values):
        return
    number = f"to_number({field.query})" if any(isinstance(it, str) for it in values) else field.query
    decimals = {len(re.split(r"\D", it)[-1]) for it in _NUMBER.findall(text) if not it.isdecimal()}
    for places in sorted({0, *decimals} & {*range(7)}):
        for query in [number, *[f"divide({number}, `100`)"] * (places == 2)]:
            for point, separator in _SEPARATORS:
                marks = f"`{places}`, {_quoted(point)}, {_quoted(separator)}"
                yield replace(field, query=f"number_format({query}, {marks})")


def _parts(
    texts: list[str], firsts: Sequence[_Spelling], spellings: Sequence[_Spelling], most: int
) -> Iterator[list[str]]:
    """Queries whose values, joined, are the texts. A fixed digit may be a value, unless it is in a link."""
    if firsts is spellings and len(set(texts)) == 1:
        if not re.search(r"\d", texts[0]) or "/" in texts[0]:
            yield [_quoted(texts[0])] if texts[0] else []
        return
    for query, _, values in firsts if most else ():
        for cut in (str.rpartition, str.partition):
            before, found, after = zip(*map(cut, texts, values), strict=True)
            if all(found):
                for left in islice(_parts(list(before), spellings, spellings, most - 1), 1):
                    for right in islice(_parts(list(after), spellings, spellings, most - 1), 1):
                        yield [*left, query, *right]
