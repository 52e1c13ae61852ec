"""Finding the link to a list's next page."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from urllib.parse import urlsplit

from w3lib.url import canonicalize_url

from scrapy_nary.discovery.paging import controls
from scrapy_nary.discovery.paging.controls import NextEvidence, link_of, place_of
from scrapy_nary.discovery.paging.numbered import MOST_ALIKE, NumberedLink, number_of, numbered_links
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.urls import base_of, resolve

UNKNOWN_ADDRESS = "http://saved.invalid/"
_PAGE_NUMBER = re.compile(
    r"(?<![a-z])(?:pag(?:e[ds]?|ina)?(?:_?(?:no|num|number))?|pg|p|seite|strona|sayfa|offset|start|skip)[-_/=]?\d"
)
PAGE_PARAMETER = re.compile(rf"{_PAGE_NUMBER.pattern}|page\w*=\d|[?&](?:cursor|after|before)=")
_DIGITS = re.compile(r"\d+")
_NOT_STEM = re.compile(r"\.\w{2,5}$|index|default|[\W\d_]")
_PAGER_DEPTH = 3


@dataclass(frozen=True, slots=True)
class NextLink:
    """`url` is None for a button or a postback.

    If `control` is one of a row of numbers, that is `numbered`, and `jump` may lead on from the row's end.
    """

    control: Element
    url: str | None
    numbered: NumberedLink | None = None
    jump: Element | None = None


def find_next(document: Document) -> NextLink | None:
    """The link to more of the same list. A Next link to another article or another site is not that."""
    worded = [it for it in next_controls(document) if _goes_on(document, it)]
    numbered = next_number(document)
    if numbered is None:
        return NextLink(worded[0], address_of(document, worded[0])) if worded else None
    url = address_of(document, numbered.link)
    for control in worded:
        if (
            address_of(document, control) == url
            and controls.evidence_for(control) != NextEvidence.DOUBLE_ARROW
        ):
            return NextLink(control, url)
    # An arrow beside the numbers that leads further is for the next ten pages, or for the last.
    pager = {numbered.row, *islice(numbered.row.iterancestors(), 1)}
    near = (it for it in worded if pager.intersection(islice(it.iterancestors(), _PAGER_DEPTH)))
    return NextLink(numbered.link, url, numbered, next(near, None))


def next_controls(document: Document) -> list[Element]:
    """All that look like a Next link and are not switched off, the likeliest first."""
    alike: dict[tuple[NextEvidence, str], list[Element]] = defaultdict(list)
    for control in document.root.iter(*controls.CONTROLS, "link"):
        if control.tag == "input" and control.get("type", "").lower() not in ("submit", "image", "button"):
            continue
        if (evidence := controls.evidence_for(control)) and not controls.is_switched_off(control):
            alike[evidence, controls.caption_of(control)].append(control)
    found = [
        ((it.tag == "link", evidence, place_of(it) != "pager"), it)
        for (evidence, _), group in alike.items()
        for is_rare in [len({link_of(it) or it for it in group}) <= MOST_ALIKE]
        for it in group
        if is_rare or place_of(it) == "pager"
    ]
    return [control for _, control in sorted(found, key=lambda it: it[0])]


def next_number(document: Document) -> NumberedLink | None:
    here = _plain(document.url or UNKNOWN_ADDRESS)
    numbers = (it for it in document.root.iter("a") if (it.text or "").strip().isdecimal())
    own = {it for it in numbers if address_of(document, it) == here}
    found = [it for it in numbered_links(document.root, own) if _is_page_number(document, it)]
    return min(found, key=lambda it: place_of(it.link) != "pager", default=None)


def _is_page_number(document: Document, numbered: NumberedLink) -> bool:
    """Sizes, ratings and days are rows of numbers too."""
    link, url = numbered.link, address_of(document, numbered.link)
    if url is None:
        return "page" in link.get("href", "").lower() or place_of(link) == "pager"
    if not _goes_on(document, link):
        return False
    if place_of(link) == "pager" or PAGE_PARAMETER.search(url.lower()):
        return True
    if numbered.current is None or urlsplit(url).query:
        return False
    number = number_of(numbered.current)
    return number == 1 or str(number) in _DIGITS.findall(urlsplit(document.url or "").path)


def address_of(document: Document, control: Element) -> str | None:
    if not (link := link_of(control)):
        return None
    url = resolve(base_of(document, document.url or UNKNOWN_ADDRESS), link, document.encoding)
    return _plain(url) if url.startswith(("http://", "https://")) else None


def _plain(url: str) -> str:
    return url.partition("#")[0]


def _goes_on(document: Document, control: Element) -> bool:
    if controls.needs_script(control):
        return False
    is_in_pager = place_of(control) == "pager"
    if not link_of(control):  # The Next button of a questionnaire or a checkout must not be pressed.
        fields = " ".join([control.get("name", ""), *control.xpath("ancestor::form//input/@name")]).lower()
        return is_in_pager or controls.is_postback(control) or bool(re.search("pag[ei]|offset", fields))
    if not (url := address_of(document, control)):
        return False
    try:
        here, there = urlsplit(document.url or url), urlsplit(url)
        if here.netloc.removeprefix("www.") != there.netloc.removeprefix("www."):
            return False
        if document.url and canonicalize_url(url) == canonicalize_url(document.url):
            return False
    except ValueError:
        return False
    rest = f"{there.path}?{there.query}".lower()
    if PAGE_PARAMETER.search(rest) or (is_in_pager and _DIGITS.search(rest)):
        return True
    if _NOT_STEM.sub("", here.path) != _NOT_STEM.sub("", there.path):
        return False
    # "More" and arrows also lead to another tab of the same page, which its address names with a word.
    is_plain = controls.evidence_for(control) in (NextEvidence.REL, NextEvidence.WORDS)
    return is_plain or is_in_pager or _DIGITS.findall(rest) != _DIGITS.findall(f"{here.path}?{here.query}")
