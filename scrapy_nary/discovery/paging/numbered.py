"""Pagers that are a row of page numbers."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from lxml import etree

from scrapy_nary.discovery.paging.controls import is_postback, link_of, names_of, place_of
from scrapy_nary.page.document import Element
from scrapy_nary.page.signature import signature
from scrapy_nary.page.text import is_small, text_of

CURRENT_NAME = re.compile(r"current|(?<!in)active|selected|this.?page|\b(?:cur|curr|on|now)\b", re.IGNORECASE)
MOST_ALIKE = 2  # A pager above the list and one below. More that are alike belong to the records.

_NUMBER = re.compile(r"\W{0,3}(?:[^\W\d]{1,10}:? ?)?(\d{1,6})(?: ?\(\w+\)|[页頁])?\W{0,3}")
_GAPS = ("...", "…")


@dataclass(frozen=True, slots=True)
class NumberedLink:
    """The `link` to the page after this one. It and the `current` page's item are children of `row`.

    `current` is None where the page's own number is bare text, or is not marked.
    """

    link: Element
    row: Element
    current: Element | None


def number_of(element: Element) -> int | None:
    match = _NUMBER.fullmatch(text_of(element)) if is_small(element) else None
    return int(match[1]) if match else None


def is_numeral(caption: str) -> bool:
    """Whether it is a number or a range of them, with no word."""
    return bool(re.fullmatch(r"\W*\d+(?:\W+\d+)?\W*", caption))


def is_step(caption: str, length: int | None = None) -> bool:
    """Whether it says by how many records a link moves, as "+50" and "-50" do."""
    return bool(re.fullmatch(rf"[-+−]{length or '[0-9]+'}", caption))


def numbered_links(root: Element, own_links: set[Element]) -> Iterator[NumberedLink]:
    """One for each row of numbers that goes on. `own_links` lead to the page itself."""
    rows: dict[Element, dict[int, Element]] = {}
    for link in root.iter("a"):
        if (link_of(link) or is_postback(link)) and (number := number_of(link)) is not None:
            item = link
            while (parent := item.getparent()).getparent() is not None and number_of(parent) == number:
                item = parent
            rows.setdefault(parent, {}).setdefault(number, link)
    alike = Counter(map(signature, rows))
    for row, links in rows.items():
        if place_of(row) != "pager" and (alike[signature(row)] > MOST_ALIKE or _has_other_values(row)):
            continue
        current, number = _current(row, links, own_links)
        if number is None:
            continue
        following = links.get(number + 1)
        if following is None and current is not None and number > max(links):
            after = current.xpath("following-sibling::*/descendant-or-self::a[@href]")[:1]
            following = next((it for it in after if _leads_on(text_of(it), number)), None)
        if following is not None and place_of(following) != "widget":
            yield NumberedLink(following, row, current)


def _has_other_values(row: Element) -> bool:
    """Whether words stand among its numbers, as among those of a record."""
    texts = "".join(
        "9" if number_of(it) else "a" * any(map(str.isalpha, text_of(it))) for it in row.iterchildren("*")
    )
    return bool(re.search("9a+9", texts))


def _leads_on(caption: str, number: int) -> bool:
    """Whether it stands for the pages after that one: as dots, or as a block such as 11-20."""
    return caption in _GAPS or bool(re.fullmatch(rf"\W*{number + 1} ?[-–—~.…]+ ?\d*\W*", caption))


def is_marked_current(item: Element) -> bool:
    inside = list(item.iter(etree.Element))
    is_said = any(it.get("aria-current") in ("page", "true") or "selected" in it.attrib for it in inside)
    return is_said or bool(CURRENT_NAME.search(names_of(inside)))


def _current(row: Element, links: dict[int, Element], own: set[Element]) -> tuple[Element | None, int | None]:
    items = [(it, number) for it in row.iterchildren(etree.Element) if (number := number_of(it)) is not None]
    if marked := next((it for it in items if is_marked_current(it[0])), None):
        return marked
    unlinked = [it for it in items if it[1] not in links]
    beside = [it for it in unlinked if it[1] + 1 in links or it[1] - 1 in links]
    if beside:
        return beside[0]
    for number in map(int, re.findall(r"\d{1,6}", " ".join(row.xpath("text()")))):
        if number not in links and (number + 1 in links or number - 1 in links):
            return None, number
    if (number := next((number for number, link in links.items() if link in own), None)) is not None:
        return None, number
    return None, 1 if 2 in links else None
