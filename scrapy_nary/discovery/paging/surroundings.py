"""What stands right before and after a list, where its pager would be."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from lxml import etree

from scrapy_nary.discovery.paging.controls import LONGEST_CAPTION, is_switched_off, link_of, place_of
from scrapy_nary.discovery.paging.more_pages import whole_records
from scrapy_nary.discovery.paging.next_link import PAGE_PARAMETER
from scrapy_nary.discovery.paging.numbered import is_marked_current, number_of
from scrapy_nary.page.document import Element
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import CODE_TAGS, text_of
from scrapy_nary.page.vocabulary import is_invisible

_OTHER_PARTS = ("head", "aside", "thead", "th", *CODE_TAGS)
_FRAME = ("header", "footer")
_CONTROLS = ("a", "button", "select")
_MOST_ELEMENTS = 300
_POSITION = re.compile(r"(?:^|-)(?:next|cursor|offset|after)(?:-|$)")


class Surroundings:
    """`records` holds an element of each record. `before` and `after` are the nearest elements first."""

    def __init__(self, records: list[Element]) -> None:
        whole = whole_records(records)
        self.count, self.first, self.last = len(records), whole[0], whole[-1]
        self._listed = {step(it) for it in whole[-1].itersiblings(etree.Element, preceding=True)}
        self._words: dict[Element, int] = {}  # The letters between the list and each.
        self.before = list(self._beside(whole[0], is_before=True))
        self.after = list(self._beside(whole[-1], is_before=False))

    def _beside(self, record: Element, *, is_before: bool) -> Iterator[Element]:
        """Up to a caption's worth of prose, or the site's frame. A text with a figure may be a pager's."""
        letters = 0
        for level in (record, *record.iterancestors()):
            for sibling in level.itersiblings(etree.Element, preceding=is_before):
                if sibling.tag in _FRAME and level.getparent().tag == "body":
                    return
                is_of_record = level is record and step(sibling) in self._listed
                walk = etree.iterwalk(sibling, events=("start",), tag=etree.Element)
                for _, element in islice(walk, _MOST_ELEMENTS):
                    if element.tag in _OTHER_PARTS or place_of(element) == "widget":
                        walk.skip_subtree()
                        continue
                    if not (is_of_record or element.xpath("ancestor-or-self::*[self::a or self::button]")):
                        texts = (it for it in element.xpath("text()") if not re.search(r"\d", it))
                        letters += sum(map(str.isalpha, "".join(texts))) * (element.tag != "option")
                    if letters > LONGEST_CAPTION or len(self._words) > 2 * _MOST_ELEMENTS:
                        return
                    self._words[element] = letters
                    yield element

    def script_pager(self, number: int) -> str | None:
        """What leads past the page of this number by a script alone: a row of numbers, or a button's data."""
        rows = dict.fromkeys(it.getparent() for it in chain(self.after, self.before) if number_of(it))
        for row in rows:
            items = {number_of(it): it for it in row.iterchildren(etree.Element)}
            marked = [key for key, it in items.items() if key and (is_marked_current(it) or _is_off(it))]
            now = marked[0] if len(marked) == 1 else number
            if now in items and (item := items.get(now + 1)) is not None and _works_by_script(item):
                says_page = any(
                    "pag" in f"{pair}".lower() for it in (row, *item.iter("*")) for pair in it.items()
                )
                is_next_to_list = item in self.after and (bool(marked) or not self._words[item])
                if says_page or place_of(row) == "pager" or (is_next_to_list and now == number):
                    return f"its pager leads to page {now + 1} only through a script or a form"
        for element in self.after if number == 1 else ():
            is_control = element.tag in ("a", "button") or not (len(element) or text_of(element))
            is_live = is_control and not (link_of(element) or _is_off(element) or number_of(element))
            if is_live and any(_names_later_page(*it) for it in element.items()):
                return f"its “{text_of(element) or element.tag}” loads more only through a script"
        return None


def _is_off(element: Element) -> bool:
    return any(is_switched_off(it) or is_invisible(it) for it in element.iter("*"))


def _works_by_script(item: Element) -> bool:
    """A link to a place on the page, such as a footnote, needs none."""
    for link in item.iter("a"):
        target = link.get("href", "").removeprefix("#")
        if link_of(link) or (target and link.xpath("//*[@id = $it or @name = $it]", it=target)):
            return False
    return any(it.tag in (*_CONTROLS, "option") or set(it.keys()) - {"class"} for it in item.iter("*"))


def _names_later_page(attribute: str, value: str) -> bool:
    if attribute in ("class", "id", "style", "src") or value in ("", "0", "1", "false", "null"):
        return False
    is_address = "/" in value or "?" in value
    is_named = _POSITION.search(attribute) or (attribute.endswith("-page") and value == "2")
    return bool(is_named or (is_address and PAGE_PARAMETER.search(value.lower())))
