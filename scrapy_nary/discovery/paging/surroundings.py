"""What stands right before and after a list, where its pager would be."""

import re
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from lxml import etree

from scrapy_nary.discovery.paging.controls import (
    CONTROLS,
    LONGEST_CAPTION,
    is_switched_off,
    link_of,
    names_of,
    place_of,
)
from scrapy_nary.discovery.paging.more_pages import whole_records
from scrapy_nary.discovery.paging.next_link import PAGE_PARAMETER
from scrapy_nary.discovery.paging.numbered import is_marked_current, number_of
from scrapy_nary.page.document import Element
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import CODE_TAGS, is_small, text_of
from scrapy_nary.page.vocabulary import is_invisible

_OTHER_PARTS = ("head", "aside", "thead", "th", *CODE_TAGS)
_FRAME = ("header", "footer")
_HEADINGS = ("h1", "h2", "h3")
_MOST_ELEMENTS = 500
_FURTHEST = 400  # Letters.
_ADDS = re.compile(r"append|insertAdjacent|innerHTML ?\+=")
_COUNTS = re.compile(r"\+\+|\+= ?\d|\.length|page|offset|cursor", re.IGNORECASE)
_MENTIONS, _HANDLER = (
    3,
    400,
)  # Of a name in a script, and the characters after each that are taken for its code.
_FIRST_OF_MANY = re.compile(r"\D{0,12}1(?: ?[-–] ?\d+)? ?(?:/|[^\W\d]{1,4} ) ?(?!1\b)\d[\d,.]*\W*")
_POSITION = re.compile(r"(?:^|-)(?:next|cursor|offset|after)(?:-|$)")


class Surroundings:
    """`records` holds an element of each record. `before` and `after` are the nearest elements first."""

    def __init__(self, records: list[Element]) -> None:
        whole = whole_records(records)
        self.count, self.first, self.last = len(records), whole[0], whole[-1]
        self._listed = {step(it) for it in whole[-1].itersiblings(etree.Element, preceding=True)}
        self._letters: dict[Element, int] = {}  # Those of the prose between the list and each.
        self.before = list(self._beside(whole[0], is_before=True))
        self.after = list(self._beside(whole[-1], is_before=False))

    def _beside(self, record: Element, *, is_before: bool) -> Iterator[Element]:
        """Up to a caption's worth of prose, or the next section. What is named a pager may be further off."""
        letters = 0
        for element, is_of_record in islice(self._walk(record, is_before=is_before), _MOST_ELEMENTS):
            is_pager = place_of(element) == "pager"
            if not (is_of_record or is_pager):
                if element.tag in _HEADINGS and not is_before:
                    return
                letters += _prose(element)
            if letters > _FURTHEST:
                return
            self._letters[element] = letters
            if is_pager or letters <= LONGEST_CAPTION:
                yield element

    def _walk(self, record: Element, *, is_before: bool) -> Iterator[tuple[Element, bool]]:
        """Each element, and whether it is like the records' own."""
        for level in (record, *record.iterancestors()):
            for sibling in level.itersiblings(etree.Element, preceding=is_before):
                walk = etree.iterwalk(sibling, events=("start",), tag=etree.Element)
                for _, element in walk:
                    if element.tag in _OTHER_PARTS or place_of(element) == "widget":
                        walk.skip_subtree()
                    else:
                        yield element, level is record and step(sibling) in self._listed

    def script_pager(self, number: int) -> str | None:
        """What leads past the page of this number by a script alone: a row of numbers, or a button's data."""
        if (item := self.next_number(number)) is not None:
            return f"its pager leads to page {_number(item)} only through a script or a form"
        loader = self.loader() if number == 1 else None
        return (
            None if loader is None else f"its “{text_of(loader) or loader.tag}” loads more only by a script"
        )

    def next_number(self, number: int) -> Element | None:
        """The item of a row of numbers that a script works."""
        for row in dict.fromkeys(it.getparent() for it in chain(self.after, self.before) if _number(it)):
            items = {_number(it): it for it in row.iterchildren(etree.Element)}
            marked = [key for key, it in items.items() if key and (is_marked_current(it) or _is_off(it))]
            now = marked[0] if len(marked) == 1 else number
            if (item := items.get(now + 1)) is None or not _works_by_script(item):
                continue
            written = str([it.items() for it in (row, *item.iter("*"))])
            is_named = place_of(row) == "pager" or bool(re.search("pag[ei]", written.lower()))
            is_next_to_list = item in self.after and (bool(marked) or not self._letters[item])
            if is_named or (is_next_to_list and now == number and now in items):
                return item
        return None

    def loader(self) -> Element | None:
        near = takewhile(lambda it: it.tag != "img", self.after)  # Arrows after a picture are a gallery's.
        return next(chain(filter(self._loads_more, self.after), filter(_is_bare_arrow, near)), None)

    def bare_button(self) -> Element | None:
        """The first control after the list, if it is a button of no form. It may load more."""
        first = next((it for it in self.after if it.tag in CONTROLS), None)
        is_bare = first is not None and first.xpath("self::button[not(ancestor::form)]")
        return first if is_bare and not (self._letters[first] or _is_off(first)) else None

    def _loads_more(self, element: Element) -> bool:
        """By its markup, whatever it says. An empty element may do so when it comes into view."""
        is_control = element.tag == "button" or (
            element.tag == "a" and {"href", "onclick"} & set(element.keys())
        )
        if not (is_control or not (len(element) or text_of(element))) or link_of(element):
            return False
        names = f"{names_of([element])} {element.get('onclick', '').lower()}"
        is_named = is_control and not self._letters[element] and ("more" in names or _adds_records(element))
        return (is_named or any(_names_later_page(*it) for it in element.items())) and not _is_off(element)


def _is_bare_arrow(element: Element) -> bool:
    """Of two or four buttons with no words beside "1 / 4", it is the first of the second half."""
    if element.tag != "button" or _is_off(element):
        return False
    for holder in islice(element.iterancestors(), 2):
        if is_small(holder) and _FIRST_OF_MANY.fullmatch(text_of(holder)):
            buttons = holder.xpath(".//button")
            return len(buttons) in (2, 4) and element is buttons[len(buttons) // 2]
    return False


def _adds_records(control: Element) -> bool:
    """Whether the page's script answers a click on it by counting on and adding to the page."""
    code = "\n".join(control.xpath("//script[not(contains(@type, 'json'))]/text()"))

    def after(name: str) -> str:
        places = islice(re.finditer(rf"(?<![\w-]){re.escape(name)}(?![\w-])", code), _MENTIONS)
        return " ".join(code[it.end() : it.end() + _HANDLER] for it in places)

    names = [*control.get("id", "").split(), *control.get("class", "").split()]
    handler = control.get("onclick") or " ".join(it for it in map(after, names) if "click" in it[:80])
    called = re.findall(
        r"^(?:return )?(\w+)\(|click['\"]?\s*[,=(]\s*(?:\(\) *=> *)?(?!function|async)(\w+)", handler
    )
    handler += " ".join(after(a or b) for a, b in called[:1])
    return bool(_ADDS.search(handler) and _COUNTS.search(handler))


def _prose(element: Element) -> int:
    """The letters of its own text, but for a control's, and for one with a figure, which may be a pager's."""
    if element.tag in _FRAME and element.getparent().tag == "body":
        return LONGEST_CAPTION + 1
    texts = element.xpath("text()[not(ancestor::a | ancestor::button | ancestor::option)]")
    return sum(sum(map(str.isalpha, it)) for it in texts if not re.search(r"\d", it))


def _number(element: Element) -> int | None:
    is_button = element.tag == "input" and element.get("type") in ("submit", "button")
    return (
        int(value)
        if is_button and re.fullmatch(r"\d{1,6}", value := element.get("value", ""))
        else number_of(element)
    )


def _is_off(element: Element) -> bool:
    return any(is_switched_off(it) or is_invisible(it) for it in element.iter("*"))


def _works_by_script(item: Element) -> bool:
    """A link to a place on the page, such as a footnote, needs none."""
    for link in item.iter("a"):
        target = link.get("href", "").removeprefix("#")
        if link_of(link) or (target and link.xpath("//*[@id = $it or @name = $it]", it=target)):
            return False
    has_handle = any(it.tag in (*CONTROLS, "option") or set(it.keys()) - {"class"} for it in item.iter("*"))
    is_in_sentence = any(map(str.isalpha, item.xpath("string(following-sibling::node()[1][self::text()])")))
    return has_handle and not (is_in_sentence or _is_off(item))


def _names_later_page(attribute: str, value: str) -> bool:
    if attribute in ("class", "id", "style", "src") or value in ("", "0", "1", "false", "null"):
        return False
    is_address = "/" in value or "?" in value
    is_named = _POSITION.search(attribute) or (attribute.endswith("-page") and value == "2")
    return bool(is_named or (is_address and PAGE_PARAMETER.search(value.lower())))
