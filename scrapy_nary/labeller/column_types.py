"""A typed column's values, converted as the saved flow will convert them."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.types.dates import read_moment
from scrapy_nary.flow.types.element_text import number_texts
from scrapy_nary.flow.types.numbers import read_number
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.work import Column
from scrapy_nary.tables.cells import Cell


class Converted(NamedTuple):
    """Where it `has_failed`, the value is the page's text, and a crawl gives null."""

    value: Cell
    has_failed: bool = False


def converted(page: SavedPage, column: Column, value: Cell) -> Converted:
    if not column.type or not value:
        return Converted(value)
    try:
        typed = typed_value(page, column, value)
    except StepError:
        return Converted(value, has_failed=True)
    return Converted(tuple(map(as_text, typed)) if isinstance(typed, list) else as_text(typed))


def typed_value(page: SavedPage, column: Column, value: str | Sequence[str]) -> object:
    """A number, a date or an address, or a list of them. Raises StepError if a text cannot be converted."""
    if not isinstance(value, str):
        return [typed_value(page, column, it) for it in value]
    if column.type == "url":
        return page.absolute(value) or value
    locale, is_of_page = column.locale or page.language, not column.locale
    if column.type != "number":
        timed, now = column.type == "datetime", datetime.now().astimezone()
        moment = read_moment(value, None, locale, now, timed=timed, is_of_page=is_of_page)
        return moment if timed else moment.date()
    faults = []
    for reading in number_texts(value, page.document.root):
        try:
            return read_number(reading.strip(), pattern=None, locale=locale, is_of_page=is_of_page)
        except StepError as error:
            faults.append(error)
    raise faults[0]
