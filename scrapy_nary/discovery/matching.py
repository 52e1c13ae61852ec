"""Which field each wanted column means, and in which table."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from scrapy_nary.alignment.field import Field
from scrapy_nary.discovery.columns import choose_columns, in_order
from scrapy_nary.discovery.names import name_columns
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.discovery.wanted import WantedColumn
from scrapy_nary.page.text import squeeze

_LIKE = 0.6


class Match(NamedTuple):
    """`fields` has those of the columns that fit one. `nearest` has the likeliest fields for every column."""

    table: FoundTable
    fields: dict[str, Field]
    nearest: dict[str, list[Field]]


def field_names(table: FoundTable) -> dict[Field, str]:
    """For each of the table's offers, the name by which `--columns` takes it. Its usual columns are first."""
    usual = in_order(table, choose_columns(table))
    others = [it for it in table.offers if it not in usual]
    return dict(zip([*usual, *others], name_columns(table.site, table.records, usual, others), strict=True))


def matches(tables: Iterable[FoundTable], wanted: Sequence[WantedColumn]) -> list[Match]:
    """Best first."""
    return sorted((_match(it, wanted) for it in tables), key=lambda it: -len(it.fields))


def _match(table: FoundTable, wanted: Sequence[WantedColumn]) -> Match:
    names, match = field_names(table), Match(table, {}, {})
    for column in wanted:
        scores = {
            field: SequenceMatcher(None, column.name.lower(), name).ratio()
            + (squeeze(str(column.example)) in map(squeeze, field.values))
            for field, name in names.items()
            if field not in match.fields.values()
        }
        match.nearest[column.name] = nearest = sorted(scores, key=scores.__getitem__, reverse=True)[:3]
        if nearest and scores[nearest[0]] > _LIKE:
            match.fields[column.name] = nearest[0]
    return match
