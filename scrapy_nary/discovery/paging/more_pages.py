"""What a page says of records that it does not show: their number, or a button that loads them.

`records` holds an element of each record that the page does show.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from lxml import etree

from scrapy_nary.discovery.paging.controls import (
    LONGEST_CAPTION,
    NextEvidence,
    caption_of,
    evidence_for,
    link_of,
    names_of,
    place_of,
)
from scrapy_nary.discovery.paging.next_link import next_controls
from scrapy_nary.discovery.paging.rules import has_class, literal
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.text import CODE_TAGS, NOT_XML, is_small, text_of

_WHOLE = r"\d{1,3}(?:[,.'’ ]\d{3})+|\d{1,9}"
_OF = "of|out of|von|sur|de|di|van|av|af|z|из"
_RECORDS = (
    "results|items|products|records|rows|entries|matches|listings|jobs|ergebnisse|treffer|produkte|artikel"
    "|résultats|produits|resultados|productos|produtos|risultati|prodotti|resultaten|wyników|результат\\w*"
)
_RANGE = re.compile(
    rf"\D*\b(?:1 ?(?:[-–—]|to) ?)?(?P<shown>\d{{1,9}}) (?P<of>{_OF}) (?P<total>{_WHOLE})\D*", re.I
)
_COUNT = re.compile(rf"(?:\w+:? ){{0,2}}?(?P<total>{_WHOLE}) (?:{_RECORDS})\b\D*", re.IGNORECASE)
_PAGES = re.compile(rf"\b(?:page|seite|p[áa]gina|strona|страница) 1 ?(?:{_OF}|/) ?(?!1\b)\d+", re.IGNORECASE)
_LOADER_NAME = re.compile(r"\bload ?more\b|\binfinite ?scroll")
_NOT_ABOUT_LIST = ("a", "label", "option", "aside", "footer", *CODE_TAGS)
_LIST_DEPTH = 3


@dataclass(frozen=True, slots=True)
class StatedTotal:
    """`path` is an XPath for `<paginate total>`, if one selects that number of the `text` alone."""

    number: int
    text: str
    path: str | None


def stated_total(
    document: Document, records: list[Element], rows: int, *, is_scrolled: bool = False
) -> StatedTotal | None:
    """The number of records in the whole list, if it is more than the `rows` on this, its first page.

    A page that `is_scrolled` may show them all.
    """
    found: dict[int, StatedTotal] = {}
    for element, text in _captions(document, records):
        match = _RANGE.fullmatch(text)
        if not (match := match if match and int(match["shown"]) == rows else _COUNT.fullmatch(text)):
            continue
        number = int(re.sub(r"\D", "", match["total"]))
        is_alone = len(re.findall(_WHOLE, re.sub(r"1 ?(?:[-–—]|to) ?\d+", "", text))) == 1
        path = _path(document, element) if is_alone or (is_scrolled and match.re is _RANGE) else None
        if path and not is_alone:  # "20 of 90" may come to read "all 90", which then counts as 0.
            path = f"concat('0', substring-after(normalize-space({path}), ' {match['of']} '))"
        found[number] = StatedTotal(number, text, path)
    least = rows if is_scrolled else rows + 1
    return next((it for it in found.values() if it.number >= least), None) if len(found) == 1 else None


def sign_of_more(document: Document, records: list[Element], *, is_scrolled: bool = False) -> str | None:
    """For a page with no link to follow: what shows that its list goes on, and not just by scrolling."""
    for control in buttons_near(document, records):
        is_dead = control.tag == "a" and not {"href", "onclick"}.intersection(control.keys())
        if evidence_for(control) == NextEvidence.MORE or not is_dead:
            return f"its “{caption_of(control) or 'Next'}” works only through a script or a form"
    for element in (it for holder in _around(records) for it in holder.iterchildren(etree.Element)):
        if not is_scrolled and _LOADER_NAME.search(names_of([element])):
            return "it loads more with a script"
    pages = (match[0] for _, text in _captions(document, records) if (match := _PAGES.search(text)))
    return next((f"it says “{it}”, but has no link to the next" for it in pages), None)


def buttons_near(document: Document, records: list[Element]) -> Iterator[Element]:
    """The controls of the list that look like a Next link, and have no address."""
    around = set(_around(records))
    for control in next_controls(document):
        is_beside = not around.isdisjoint(islice(control.iterancestors(), _LIST_DEPTH))
        if not link_of(control) and (
            place_of(control) == "pager" or (is_beside and _is_after(control, records))
        ):
            yield control


def _around(records: list[Element]) -> list[Element]:
    """The element that holds the records, and the few around it."""
    first = {records[0], *records[0].iterancestors()}
    common = (it for it in records[-1].iterancestors() if it in first)
    return list(islice(common, _LIST_DEPTH)) or records[:1]


def whole_records(records: list[Element]) -> list[Element]:
    """For a value of each record, the record: the child of the list that holds it."""
    holder = _around(records)[0]
    return [
        next((it for it in (value, *value.iterancestors()) if it.getparent() is holder), value)
        for value in records
    ]


def _is_after(control: Element, records: list[Element]) -> bool:
    """Whether it comes after the last record, and is no part of it."""
    before = {whole_records(records)[-1], *_around(records)}
    return any(
        not before.isdisjoint(it.itersiblings(preceding=True)) for it in (control, *control.iterancestors())
    )


def _captions(document: Document, records: list[Element]) -> Iterator[tuple[Element, str]]:
    """The short texts with a number that are no part of a record, a link or a side bar."""
    skipped = set(whole_records(records))
    walk = etree.iterwalk(document.root, events=("start",), tag=etree.Element)
    for _, element in walk:
        if element in skipped or element.tag in (*_NOT_ABOUT_LIST, "head"):
            walk.skip_subtree()
        elif (
            is_small(element) and len(text := text_of(element)) <= LONGEST_CAPTION and re.search(r"\d", text)
        ):
            yield element, text


def _path(document: Document, element: Element) -> str | None:
    words = max(re.split(r"\d+", element.xpath("normalize-space()")), key=len).strip()
    tests = [has_class(it) for it in element.get("class", "").split() if not re.search(r"\d", it)]
    for test in (*tests, f"[contains(normalize-space(), {literal(words)})][not(.//{element.tag})]"):
        path = f"//{element.tag}{test}"
        if element.tag.isalnum() and not NOT_XML.search(path) and document.root.xpath(path)[:1] == [element]:
            return path
    return None
