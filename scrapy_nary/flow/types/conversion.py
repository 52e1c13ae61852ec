"""The `type` of a value step or a param."""

from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.template import Attribute
from scrapy_nary.flow.expressions.variables import Reference, Values, as_cell, as_text
from scrapy_nary.flow.types.dates import from_today, read_moment
from scrapy_nary.flow.types.numbers import read_number
from scrapy_nary.flow.web.urls import host_of

if TYPE_CHECKING:
    from scrapy_nary.flow.web.response import PageInfo


@dataclass(frozen=True, slots=True)
class Conversion:
    """`own` text is the author's: the page's language says nothing about it, and it may say ``today``."""

    type: str
    format: Attribute[str] | None = None
    locale: Attribute[str] | None = None

    @property
    def references(self) -> tuple[Reference, ...]:
        return tuple(ref for part in (self.format, self.locale) if part for ref in part.references)

    def convert(self, value: Any, values: Values, origin: "PageInfo", now: datetime, *, own: bool) -> Any:
        if self.type == "url":
            return _url(as_text(value), origin)
        if self.type == "number" and isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            return as_cell(value)
        pattern = self.format.value(values) if self.format else None
        given = self.locale.value(values) if self.locale else None
        locale = given or (None if own else origin.language)
        if self.type == "number":
            return read_number(as_text(value).strip(), pattern=pattern, locale=locale, is_of_page=not given)
        if own and isinstance(value, str):
            value = from_today(value, now.date()) or value
        if not isinstance(value, date):
            value = read_moment(
                as_text(value), pattern, locale, now, timed=self.type == "datetime", is_of_page=not given
            )
        elif not isinstance(value, datetime):
            value = datetime.combine(value, time())
        return value.date() if self.type == "date" else value


def _url(text: str, origin: "PageInfo") -> str:
    url = origin.resolve(text)
    if not host_of(url) and not url.lower().startswith(("mailto:", "tel:", "data:", "ftp:")):
        raise StepError(f"{shown(text)} is not a URL; write one such as https://example.com/", "unconverted")
    return url
