"""What a page holds for the steps of a `<paginate>`, to tell whether an earlier page held the same.

Whole pages cannot be compared, since they carry clocks and tokens.
"""

import re
from typing import Any

from lxml import etree

from scrapy_nary.flow import nodes
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.tasks import digest
from scrapy_nary.flow.wrong_pages.probe import Probe, looks_for_records

_TEXTS = etree.XPath("descendant::text()[not(parent::script or parent::style)]", smart_strings=False)
_IDENTIFYING = re.compile(r"href|src|alt|data-.*id")
_CLOCKS = re.compile(r"\d:\d\d[:.\d]*|\d{9}[.\d]*|\d\.\d{3,}")
_PARAMETER = re.compile(r"""[?&]([^\s?&='"]+=[^\s&'"]*)""")
_PAGE_PART = re.compile(r"(?:/page)?/\d{1,9}/?$|/$")
_NO_DIGITS = str.maketrans("", "", "0123456789")


def signatures(step: nodes.Paginate, scope: Scope, probe: Probe) -> list[str]:
    """A page is a repeat if it shares one of these with another. There are none if it has no records."""
    has_records = looks_for_records(step)
    records = [
        *map(record_text, probe.records),
        *(["failed"] if probe.has_failed else []),
    ]  # It must be reported.
    if has_records and not records:
        return []
    values = [] if records else [*map(repr, probe.values), *map(record_text, probe.listed)]
    found = records or values or [_CLOCKS.sub("", _whole_page(scope))]
    texts = sorted(_without_page_numbers(found, step.param.text(scope) if step.param else "page"))
    if (step.counts and has_records) or scope.page.kind != "HTML":
        return [digest(texts)]
    # Chapters that link one to the next may share a heading. A repeat also shares its words, or its path.
    words = "".join(_TEXTS(scope.fetched.document.root)).translate(_NO_DIGITS)
    path = _PAGE_PART.sub("", (scope.page.url or "").partition("?")[0])
    return [digest(texts, words), digest(texts, path)] if has_records else [digest(texts, words)]


def _without_page_numbers(records: list[str], name: str) -> list[str]:
    """Links in a record often say which page they are on, by its own parameter or by one that all have."""
    own = re.compile(rf"{re.escape(name)}=\d+|[^=]*page[^=]*=\d+|[^=]+=.*%3d.*", re.IGNORECASE)
    shared = set(_PARAMETER.findall(records[0])) if len(records) > 1 else set()
    for record in records if shared else ():
        shared.intersection_update(_PARAMETER.findall(record))
    return [
        _PARAMETER.sub(lambda it: "" if it[1] in shared or own.fullmatch(it[1]) else it[1], record)
        for record in records
    ]


def _whole_page(scope: Scope) -> str:
    return (
        scope.fetched.text
        if scope.page.kind in ("JSON", "text")
        else record_text(scope.fetched.document.root)
    )


def record_text(match: Any) -> str:
    """An element is told by its text and by what it links to, or else by all of its attributes."""
    if not etree.iselement(match):
        return str(match)
    attributes = [pair for element in match.iter(etree.Element) for pair in element.items()]
    links = [value for name, value in attributes if _IDENTIFYING.fullmatch(name)]
    text = "".join(_TEXTS(match)).strip() or (match.text or "").strip()
    return " ".join([text, *links]) if text or links else str(attributes)
