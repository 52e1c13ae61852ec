"""The columns that a user asks for: their names, their types, and a value of each."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from itemadapter import ItemAdapter

from scrapy_nary.errors import NaryError, suggestion
from scrapy_nary.learning.examples import MAX_COLUMNS
from scrapy_nary.page.text import collapse
from scrapy_nary.tables.cells import Cell, fold, to_cell

TYPES = ("number", "date", "datetime", "url")
OF_DETAILS = "detail"  # Before a name, it tells a field of the rows' own pages from one of the list.
_SEPARATOR = re.compile(r"[,;|\t\n，、；]")

# Names in a list or parted by commas, or an item class.
Columns = str | Iterable[str] | type


@dataclass(frozen=True, slots=True)
class WantedColumn:
    """`type` is as on a flow's value step. `example` is its value in one record of the first page.

    An example that `is_assumed` is not the user's, but what an earlier table gave.
    """

    name: str
    type: str | None = None
    example: Cell = None
    is_assumed: bool = False


def wanted_columns(
    columns: Columns | None = None, example: Mapping[str, Any] | None = None
) -> tuple[WantedColumn, ...]:
    """Empty if nothing is asked for. Alone, the example names the columns."""
    if not isinstance(example, Mapping | None):
        raise NaryError('the example is one record\'s values by name, such as {"name": "Alder lamp"}')
    values = _by_name(_column(name, value) for name, value in (example or {}).items())
    if columns is None:
        return tuple(values.values())
    wanted = _by_name(map(_column, _names(columns)))
    if not wanted:
        raise NaryError('no column is named; give some names, such as "name, price:number, link"')
    for key, it in values.items():
        if key not in wanted:
            known = (column.name for column in wanted.values())
            raise NaryError(f"the example's {it.name!r} is none of the columns; {suggestion(it.name, known)}")
        wanted[key] = replace(wanted[key], type=wanted[key].type or it.type, example=it.example)
    return tuple(wanted.values())


def _names(columns: Columns) -> Iterable[str]:
    if isinstance(columns, str):
        return filter(str.strip, _SEPARATOR.split(columns))
    if isinstance(columns, type) and ItemAdapter.is_item_class(columns):
        return ItemAdapter.get_field_names_from_class(columns) or ()
    if isinstance(columns, type) or not isinstance(columns, Iterable):
        raise NaryError(f"columns={columns!r}: give a list of names, or an item class")
    return (name for it in columns for name in (_names(it) if isinstance(it, str) and it.strip() else [it]))


def _column(text: object, value: object = None) -> WantedColumn:
    name, colon, kind = (collapse(it) for it in str(text).partition(":"))
    if not isinstance(text, str) or not name:
        raise NaryError(f'{text!r} is no name for a column; write one such as "price" or "price:number"')
    if colon and kind.lower() not in TYPES:
        raise NaryError(f"the column {name!r} has the unknown type {kind!r}; use {', '.join(TYPES)} or none")
    return WantedColumn(name, kind.lower() or None, to_cell(value, "the example", name))


def _by_name(columns: Iterable[WantedColumn]) -> dict[str, WantedColumn]:
    found: dict[str, WantedColumn] = {}
    for column in columns:
        if found.setdefault(fold(column.name), column) is not column:
            raise NaryError(f"the column {column.name!r} is named twice; give each column its own name")
        if len(found) > MAX_COLUMNS:
            raise NaryError(f"more columns are named than the limit of {MAX_COLUMNS}")
    return found
