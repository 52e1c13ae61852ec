"""The values in a text that holds several, such as ``2019 · 46,730 km · petrol``."""

import re
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

from scrapy_nary.alignment.field import Field
from scrapy_nary.alignment.pieces import lined_up
from scrapy_nary.alignment.site import DATE
from scrapy_nary.alignment.texts import NEARLY_ALL
from scrapy_nary.discovery.distinct import shows_value
from scrapy_nary.page.readings import flat_reader
from scrapy_nary.page.vocabulary import HEADING_TAGS, is_price

_MAX_LENGTH = 120
_SIGN = r"\s?[·•|]\s?|\s[/»›]\s"
_MARK = rf"{_SIGN}|[,;]\s|\s[–—-]\s|\s?[()（）]\s?"
_DAY = rf"(?:{DATE}|\d\d?-\w{{3}}-\d{{4}})"
# Each way to part a text, and whether what it gives is spare.
_SEPARATORS = {re.compile(_SIGN): False, re.compile(_MARK): True}
# Values that their form shows among other words, each with its label and whether it is spare.
_FORMS = {
    re.compile(rf"\b({_DAY}(?: \d\d:\d\d)?)"): ("date", False),
    re.compile(rf"\b[Bb]y:?\s(\D+?)(?:\s(?:on|in|at)\s|{_MARK}|\s{_DAY}|$)"): ("author", False),
    re.compile(rf"^{_DAY} \d\d:\d\d ([\d.]+[KMGT]?|-)$"): ("size", False),
    re.compile(rf"^(?!{_DAY})(?=(?:\S+ ){{2}})[^\d:]*\b(\d+(?:[.,]\d+| \d{{3}}\b)*)\D*$"): ("", True),
    re.compile(r"^[^\d:：]+[:：] ?(.+)"): ("", True),
    re.compile(r"^([^:：]+)$"): ("", True),
}


def parts_of(field: Field) -> Iterator[Field]:
    """Those that a weak sign parts are spare, and so are the parts of a title."""
    is_text = (
        field.reading in ("text", "own", "tail", "lead")
        and field.relation != "json"
        and not field.first.parts
    )
    if is_text and fmean(map(len, field.values)) <= _MAX_LENGTH and not all(map(is_price, field.values)):
        is_title = field.first.element.tag in ("a", *HEADING_TAGS) and field.reading != "tail"
        for part in (it for it in (*_by_sign(field), *_by_form(field)) if len(it.values) > 1):
            is_spare = part.is_spare or is_title
            yield replace(
                field, cells=part.cells, label=part.label, whole=field, is_piece=True, is_spare=is_spare
            )


def _by_sign(field: Field) -> Iterator[Field]:
    for separator, is_spare in _SEPARATORS.items():
        pieces = {
            number: [cell._replace(value=it.strip()) for it in separator.split(cell.value) if shows_value(it)]
            for number, cell in field.cells.items()
        }
        if 2 * sum(len(it) > 1 and it[-1].value[-1] != "." for it in pieces.values()) > len(pieces):
            yield from (
                replace(it, is_spare=it.is_spare or is_spare) for it in lined_up(pieces, field.relation)
            )


def _by_form(field: Field) -> Iterator[Field]:
    """From the texts as they were before any cut, since what was cut may belong to the value."""
    read = flat_reader(field.reading)
    texts = {number: read(it.element) if field.regexp else it.value for number, it in field.cells.items()}
    for form, (label, is_spare) in _FORMS.items():
        found = {number: match[1].strip() for number, text in texts.items() if (match := form.search(text))}
        if len(found) >= NEARLY_ALL * len(texts):
            cells = {number: field.cells[number]._replace(value=it) for number, it in found.items()}
            yield Field(cells, field.relation, label, is_spare=is_spare)
