"""Reading the columns of a rendered table from the JSON records that its script made it of."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from scrapy_nary.api.tables import JsonColumn, JsonTable, jmespath
from scrapy_nary.discovery.meanings.features import word_agreement
from scrapy_nary.discovery.meanings.glossary import kinds_of, phrase
from scrapy_nary.errors import NaryError
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.page.text import collapse
from scrapy_nary.wrapper.rules import Row

_MONEY = ("price", "old_price", "money", "percent")
_SALE = "price|sale|discount|promo"
_VISIBILITY = re.compile(r"(?i)hidden|deleted|archived|draft|visible|published|active|enabled")
_MOST_FIELDS = 3  # In one cell.
_NUMBER = re.compile(r"\d(?:[\d.,' ]*\d)?")
_SEPARATORS = [(".", ""), (".", ","), (",", ""), (",", "."), (",", " "), (".", "'")]

_MOST_SPELLINGS = 12

_Spelling = tuple[str, JsonColumn, list[str]]  # A query, the field that it reads, and its texts.


def cell_text(value: Any) -> str:
    return collapse(as_text(value))


class NeedsBrowser(NaryError):
    """A request brings the records, but cannot stand in for the page."""

    request = "that request"


class ShownColumns:
    """Each of the `rows` is made of the record at its place in the `table`. Raises NeedsBrowser.

    `doubts` has the queries that hold for a record which the page may show in another way, with the causes.
    """

    def __init__(self, rows: Sequence[Row], table: JsonTable) -> None:
        shown = replace(table, records=table.records[: len(rows)])
        self.columns: dict[str, JsonColumn] = {}
        self.doubts: dict[str, str] = {}
        for name in rows[0]:
            cells = [it[name] for it in rows[: len(shown.records)]]
            if not (found := _readings(name, cells, shown.records, shown.fields)):
                raise NeedsBrowser(f"not the column {name!r} as it is shown; --columns can leave that out")
            self.columns[name] = replace(found[0], name=name)
            for rival in found[1:]:
                query = f"concat({found[0].query}) != concat({rival.query})"
                self.doubts[query] = f"the first pages do not show which field the column {name!r} is"
        for field in (it for it in shown.columns if _VISIBILITY.search(it.name)):
            if (values := {str(field.value(it)).lower() for it in shown.records}) in ({"true"}, {"false"}):
                query = f"{field.query} == !`{values.pop()}`"
                self.doubts[query] = f"a later record may be hidden, by its {field.name!r}"
        if any(_is_money(f"{it.name} {it.query}") for it in self.columns.values()):
            self.doubts[_new_price(shown)] = "a later record has a new kind of price or discount"
        self.check(table.records)

    def check(self, records: Sequence[Any]) -> None:
        """Raises NeedsBrowser for further records of which it is unknown how the page would show them."""
        for name in (name for name, it in self.columns.items() if records and not _texts(it, records)):
            raise NeedsBrowser(f"a later record has another kind of value for the column {name!r}")
        for query, doubt in self.doubts.items():
            if any(map(jmespath(query).evaluate, records)):
                raise NeedsBrowser(doubt)


def _new_price(shown: JsonTable) -> str:
    """The query for fields that may change a price, and that are set in no shown record."""
    query = f"keys_like(@, '{_SALE}')"
    known = sorted({key for it in shown.records for key in jmespath(query).evaluate(it)})
    query += f"[?!contains([{', '.join(map(_quoted, known))}], @)]" if known else ""
    others = (it for it in shown.columns if _is_money(it.name) and not re.search(_SALE, it.query, re.I))
    unset = (it.query for it in others if not any(map(it.value, shown.records)))
    return " || ".join([query, *(f"({it} || `0`) != `0`" for it in unset)])


def _is_money(text: str) -> bool:
    """Or a sale or a discount, which may change a price."""
    return any(kind.name in _MONEY for word in phrase(text) for kind in kinds_of(word))


def _readings(
    name: str, cells: Sequence[Any], own: Sequence[Any], fields: Sequence[JsonColumn]
) -> list[JsonColumn]:
    """The queries that give each cell from its record, the likeliest first."""
    texts, is_list = list(map(cell_text, cells)), any(isinstance(it, list) for it in cells)
    fitting = [it for it in fields if it.is_list == is_list]
    fitting.sort(key=lambda it: word_agreement(phrase(name), phrase(it.name)), reverse=True)
    found = [it for it in fitting if _texts(it, own) == texts]
    if not (found or is_list):
        lists = (it.query for it in fields if it.is_list)
        joined = (JsonColumn(name, f"join({_quoted(by)}, {it})") for it in lists for by in (", ", " "))
        found = [it for it in joined if _texts(it, own) == texts]
        found = found or list(_written(texts, own, fitting)) or list(_chosen(texts, own, fitting))
        found = found or list(_with_default(texts, own, fitting))
    return found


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
