"""A typed column's values, converted as the saved flow will convert them."""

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
    items = [_read(page, column, it) for it in ([value] if isinstance(value, str) else value)]
    if not all(items):
        return Converted(value, has_failed=True)
    return Converted(items[0] if isinstance(value, str) else tuple(items))


def _read(page: SavedPage, column: Column, text: str) -> str:
    """Empty if the text cannot be converted."""
    if column.type == "url":
        return page.absolute(text) or text
    locale = column.locale or page.language
    for reading in number_texts(text, page.document.root) if column.type == "number" else [text]:
        try:
            if column.type == "number":
                return as_text(
                    read_number(reading.strip(), pattern=None, locale=locale, is_of_page=not column.locale)
                )
            timed = column.type == "datetime"
            moment = read_moment(
                reading, None, locale, datetime.now().astimezone(), timed=timed, is_of_page=not column.locale
            )
            return as_text(moment if timed else moment.date())
        except StepError:
            continue
    return ""
