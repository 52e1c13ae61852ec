"""The structure of a response: its elements or JSON keys, without its words."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any
from zlib import crc32

from lxml import etree

from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.tasks import digest
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.page.document import Element

_MOST_PARTS = 20_000
_JSON_DEPTH = 3
_REPEATED = 50  # A part that occurs this often belongs to the records, however many there are.
_NOT_LAYOUT = frozenset(("html", "head", "body", "title", "meta", "link", "base", "script", "style"))
_NO_DIGITS = str.maketrans("", "", "0123456789")
_DOCUMENT = re.compile(rb"<(?:!doctype|html|body)\b", re.IGNORECASE)
_NONE = re.compile(rb'\[\s*\]|(?:total|count)\w*"\s*:\s*"?0\b', re.IGNORECASE)
_PASSWORD = etree.XPath("boolean(//input[translate(@type, 'PASWORD', 'pasword') = 'password'])")


@dataclass(frozen=True, slots=True)
class Structure:
    """A part is the checksum of an element's name and its parent's, or of the path to a JSON key.

    `template` leaves out the parts of a list's records. `kind` is the response's, or "empty".
    JSON `says_none` if it holds an empty list or a total of 0.
    """

    kind: str
    parts: frozenset[int]
    template: frozenset[int]
    is_fragment: bool
    has_password: bool
    says_none: bool

    @property
    def shape(self) -> str:
        return digest(self.kind, sorted(self.parts))


def structure_of(page: FetchedPage, records: int = 0) -> Structure:
    body = page.response.body
    kind = page.kind if body.strip() else "empty"
    names: Iterator[str] = iter(())
    if kind == "JSON":
        names = _keys(page.data, "")
    elif page.is_csv:
        with suppress(StepError):  # Steps that read its rows report this.
            names = _keys(dict.fromkeys(page.table.columns), "")
    elif kind in ("HTML", "XML"):
        names = _elements(page.document.root)
    counts = Counter(islice(names, _MOST_PARTS))
    repeated = min(records, _REPEATED) if records > 1 else _MOST_PARTS
    template = [name for name, count in counts.items() if count < repeated]
    return Structure(
        kind,
        _checksums(counts),
        _checksums(template),
        is_fragment=kind in ("HTML", "text") and not _DOCUMENT.search(body),
        has_password=kind == "HTML" and _PASSWORD(page.document.root),
        says_none=kind == "JSON" and bool(_NONE.search(body)),
    )


def _checksums(names: Iterable[str]) -> frozenset[int]:
    return frozenset(crc32(name.encode(errors="replace")) for name in names)


def name_of(element: Element) -> str:
    words = (element.get("class") or element.get("id") or "").split()
    return f"{element.tag}.{words[0].translate(_NO_DIGITS) if words else ''}"


def _elements(root: Element) -> Iterator[str]:
    names: dict[Element | None, str] = {}
    for element in root.iter(etree.Element):
        if element.tag not in _NOT_LAYOUT:
            names[element] = name_of(element)
            yield f"{names.get(element.getparent(), '')}>{names[element]}"


def _keys(data: Any, path: str, depth: int = 0) -> Iterator[str]:
    if depth == _JSON_DEPTH:
        return
    if isinstance(data, dict):
        for key, value in data.items():
            yield (inner := f"{path}.{key.translate(_NO_DIGITS)}")
            yield from _keys(value, inner, depth + 1)
    elif isinstance(data, list):
        for value in data:
            yield from _keys(value, path, depth + 1)
