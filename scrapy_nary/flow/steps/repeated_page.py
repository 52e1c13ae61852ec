"""What a page holds for the steps of a `<paginate>`, to tell whether an earlier page held the same.

Whole pages cannot be compared, since they carry clocks and tokens.
"""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote
from zlib import crc32

from lxml import etree

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import looks_for_records
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.tasks import digest
from scrapy_nary.flow.wrong_pages.structure import name_of

if TYPE_CHECKING:
    from scrapy_nary.flow.wrong_pages.probe import Probe

_TEXTS = etree.XPath("descendant::text()[not(parent::script or parent::style)]", smart_strings=False)
_IDENTIFYING = re.compile(r"href|src|alt|data-.*id")
_CLOCKS = re.compile(r"\d:\d\d[:.\d]*|\d{9}[.\d]*|\d\.\d{3,}")
_PARAMETER = re.compile(r"""[?&]([^\s?&='"]+=[^\s&'"]*)""")
_ID_KEY = re.compile(r"_?(?:uu)?id", re.IGNORECASE)
_NO_ID = digest([])[:8]
_NOTICE_TEXTS = 3
_VALUE = re.compile(r"[^,:{}\[\]]+")
_PAGE_PART = re.compile(r"(?:/page)?/\d{1,9}/?$|/$")
_NO_DIGITS = str.maketrans("", "", "0123456789")


def record_texts(step: nodes.Paginate, scope: Scope, matches: Iterable[Any]) -> list[str]:
    """Links in records often say which page they are on. What tells the records apart is an id."""
    texts = list(map(record_text, matches))
    if len(set(texts)) > 1:
        shared = set(_PARAMETER.findall(texts[0]))
        for text in texts if shared else ():
            shared.intersection_update(_PARAMETER.findall(text))
    else:
        own = re.compile(rf"(?:^|=.*)\b{re.escape(step.param.text(scope)) if step.param else 'page'}=\d")
        shared = {it for text in texts for it in _PARAMETER.findall(text) if own.search(unquote(it))}
    return [_PARAMETER.sub(lambda it: "" if it[1] in shared else it[1], text) for text in texts]


def record_ids(records: list[Any]) -> list[str]:
    """Digests of what JSON records keep while their values change. There are none unless each has its own."""
    objects = (it for it in records if isinstance(it, dict))
    ids = {digest([str(it[key]) for key in it if _ID_KEY.fullmatch(key)])[:8] for it in objects} - {_NO_ID}
    return sorted(ids) if len(ids) == len(records) else []


def signatures(step: nodes.Paginate, scope: Scope, probe: "Probe", records: list[str]) -> list[str]:
    """A page is a repeat if it shares one of these with another. There are none if it has no records."""
    has_records = looks_for_records(step)
    records = [*records, "failed"] if probe.has_failed else records  # It must be reported.
    if has_records and not records:
        return []
    values = [] if records else record_texts(step, scope, [*map(repr, probe.values), *probe.listed])
    texts = sorted(records or values or [_CLOCKS.sub("", _whole_page(scope))])
    if (step.counts and has_records) or scope.page.kind != "HTML":
        return [digest(texts)]
    # Chapters that link one to the next may share a heading. A repeat also shares its words, or its path.
    words = "".join(_TEXTS(scope.fetched.document.root)).translate(_NO_DIGITS)
    path = _PAGE_PART.sub("", (scope.page.url or "").partition("?")[0])
    return [digest(texts, words), digest(texts, path)] if has_records else [digest(texts, words)]


def unread(found: list[tuple[Any, Scope]], scope: Scope) -> list[tuple[Any, Scope]]:
    """The matches, less those that the page had before its "Load more" was clicked."""
    if not (before := scope.page.read_before):
        return found
    kept = []
    for match, inner in found:
        if before[text := record_text(match)]:
            before[text] -= 1
        else:
            kept.append((match, inner))
    return kept


def holder_of(records: list[Any]) -> str:
    """The kind of element that the first record stands in."""
    parent = records[0].getparent() if records and etree.iselement(records[0]) else None
    return "" if parent is None else name_of(parent)


def lacks_holder(records: list[Any], holder: str) -> bool:
    """Whether the page of these records has no such element."""
    return bool(holder and holder_of(records)) and holder not in map(name_of, records[0].xpath("//*"))


def page_texts(scope: Scope) -> set[int]:
    """Checksums of its texts or JSON values."""
    page = scope.fetched
    texts = _TEXTS(page.document.root) if page.kind in ("HTML", "XML") else _VALUE.findall(page.text)
    return {crc32(it.strip().encode(errors="replace")) for it in texts if not it.isspace()}


def has_as_much(texts: set[int], other: set[int]) -> bool:
    """Whether a page has about as many texts of its own as another. A notice has few."""
    return len(texts - other) > max(_NOTICE_TEXTS, len(other - texts) / 2)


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
