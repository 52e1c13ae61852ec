"""Variables: which exist at a place in the flow, and how their values are read."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any, Literal, Protocol

from scrapy_nary.errors import suggestion
from scrapy_nary.flow.errors import StepError

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True, slots=True)
class Variable:
    """What is known of a variable before the crawl.

    A row has `columns` (None if they are not known yet). An `own` value comes from the flow's
    text, its params or a watch list, and not from a page. One that `is_raw` has its white space as written.
    `column_depth` is the depth of the step, if a column has set it.
    """

    kind: Literal["value", "row", "json"] = "value"
    columns: tuple[str, ...] | None = None
    own: bool = False
    is_param: bool = False
    is_raw: bool = False
    column_depth: int | None = None


@dataclass(frozen=True, slots=True)
class Reference:
    """A use of a variable, or of one `field` of it."""

    name: str
    field: str | None = None
    own: bool = False
    is_param: bool = False

    def __str__(self) -> str:
        return self.name if self.field is None else f"{self.name}.{self.field}"

    @property
    def header(self) -> str | None:
        """The response header that it names, if any."""
        group, _, name = (self.field or "").partition(".")
        return name if self.name == "page" and group == "headers" else None


class Values(Protocol):
    def lookup(self, reference: Reference) -> Any:
        """The value, with marks where it holds secrets."""

    def lookup_revealed(self, reference: Reference) -> Any:
        """The value itself, for a query to work on."""


Names = Mapping[str, Variable]


def resolve(text: str, names: Names) -> Reference:
    """Check a use such as ``row.unit price``."""
    name, dot, field = (part.strip() for part in text.partition("."))
    if name not in names:
        raise StepError(f"unknown variable {name!r}; {suggestion(name, names)}")
    variable = names[name]
    if variable.kind == "value" and dot:
        raise StepError(f"{name!r} is one value and has no field {field!r}; write just {name!r}")
    if variable.kind == "row" and not dot:
        raise StepError(
            f"{name!r} is a row; name one of its columns, as in {name}.{(variable.columns or ['COLUMN'])[0]}"
        )
    if variable.columns is not None:
        field = _column(name, field, variable.columns)
    return Reference(name, field if dot else None, variable.own, variable.is_param)


def _column(name: str, field: str, columns: tuple[str, ...]) -> str:
    group, _, header = field.lower().partition(".")
    if name == "page" and group in ("header", "headers"):
        if group == "header" or not HEADER_NAME.fullmatch(header):
            raise StepError("a response header is named as in page.headers.content-type")
        return field.lower()
    if field in columns or (name == "login" and field.partition(".")[0] in columns):
        return field
    for column in columns:
        if column.casefold() == field.casefold():
            return column
    raise StepError(f"{name!r} has no column {field!r}; {suggestion(field, columns)}")


def field_of(value: Any, field: str) -> Any:
    """A column of a row, or what a path such as ``offers.0.price`` leads to in JSON."""
    if isinstance(value, dict) and field in value:
        return value[field]
    for key in field.split("."):
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return None
    return value


def as_text(value: Any) -> str:
    """A value as it is written into text."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, list) and not any(isinstance(member, dict | list) for member in value):
        return ", ".join(map(as_text, value))
    return as_json(value)


def as_json(value: Any) -> str:
    if isinstance(value, Decimal):
        return as_text(value)
    return json.dumps(
        value,
        ensure_ascii=False,
        default=lambda other: float(other) if isinstance(other, Decimal) else as_text(other),
    )


def as_cell(value: Any) -> Any:
    """A value as a row holds it: a copy, with exact numbers."""
    if isinstance(value, float):
        return Decimal(repr(value))
    if isinstance(value, dict):
        return {key: as_cell(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(as_cell, value))
    return value


def is_blank(value: Any) -> bool:
    """Whether a cell is null, or is a list or an object with nothing but nulls in it."""
    if isinstance(value, dict | list):
        return all(map(is_blank, value.values() if isinstance(value, dict) else value))
    return value is None
