"""The part of a very long page that a run looks at closely, since a close look takes much memory."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from lxml import etree

from scrapy_nary.drift.probes import MAX_ROWS
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.long_lists import around, shortened
from scrapy_nary.page.signature import step
from scrapy_nary.wrapper.base import BaseWrapper
from scrapy_nary.wrapper.extraction import parse_for

Rows = Sequence[Mapping[str, Any]]

LONG_PAGE = 5_000  # In rows.
_SPREAD = 100  # How many places along a list are looked at.
_MAX_FORMS = 200


class PageExcerpt(NamedTuple):
    """A shorter copy of a page that gave `rows`, and the number among them of each of the copy's rows."""

    document: Document
    rows: Rows
    numbers: list[int]


def sample_of(wrapper: BaseWrapper, document: Document, rows: Rows) -> PageExcerpt | None:
    """None if the page is short, or if its records are read otherwise once their neighbours are gone."""
    if len(rows) <= LONG_PAGE:
        return None
    document = parse_for(wrapper.cascades, document)
    if (short := shortened(document.root, lambda items: _kept(items, MAX_ROWS / len(rows)))) is None:
        return None
    copy = replace(document, root=short[0], source="")
    stages = zip(wrapper.columns, wrapper.cascades[0].stages, strict=True)
    own = [name for name, stage in stages if not stage.shared]
    numbered, numbers = enumerate(rows), []
    for row in wrapper.rows(copy):
        number = next((n for n, it in numbered if all(it[name] == row[name] for name in own)), None)
        if number is None:
            return None
        numbers.append(number)
    return PageExcerpt(copy, rows, numbers) if numbers else None


def _kept(items: list[Element], share: float) -> set[int]:
    """The first `share` of the items, some at even steps, and the first with each markup."""
    firsts: dict[object, int] = {}
    for number, item in enumerate(items):
        firsts.setdefault(tuple(map(_form, islice(item.iter(etree.Element), 100))), number)
        if len(firsts) > _MAX_FORMS:  # They are no list, or too unlike for a few to stand for all.
            return set(range(len(items)))
    spread = range(len(items) - 1, 0, -max(len(items) // _SPREAD, 20))
    return around([*firsts.values(), *spread], round(share * len(items)), items)


def _form(element: Element) -> tuple[str, bool]:
    return step(element), element.text is None
