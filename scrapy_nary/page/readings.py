"""The ways to read a text from an element. Each gives collapsed lines, which a cut can then tell apart."""

import re
from collections.abc import Callable, Collection
from copy import deepcopy
from functools import lru_cache, partial
from itertools import takewhile
from urllib.parse import unquote

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.kinds import before_ellipsis
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import BLOCK_TAGS, BREAK, collapse, lines, raw_text, text_of
from scrapy_nary.page.vocabulary import HEADING_TAGS, STRUCK_TAGS, names_badge, names_old_price

# An image's address: what a script will put in ``src`` as the page scrolls, or else ``src``.
IMAGE = "@image()"
LAZY_ATTRIBUTES = ("data-src", "data-lazy-src", "data-original", "data-lazy")
LINK_ATTRIBUTES = frozenset({"href", "src", *LAZY_ATTRIBUTES, IMAGE[1:], "data-href", "poster", "action"})
CENTS = re.compile(r"\d\d(?![.,]?\d)")
# Then a tag, or a tag and its first class as `step` writes them: the text without such children.
WITHOUT = "without "
# Then such steps, with spaces between them: the text without those elements, however deep they are.
WITHOUT_ANY = WITHOUT + "any "
FOLLOWING = ("tail", "rest", "section", "passage", "phrase")  # These read what comes after the element.
_LAST_STEP = re.compile(r"^(?:[^?#]*/)?([^/?#]+/?)(?:[?#].*)?$")
_EMPHASIS = frozenset({"b", "strong", "em", "i", "mark", "u", "sub", "sup", "wbr", etree.Comment})
_TEXTS = etree.XPath(".//text()[not(parent::script or parent::style)]", regexp=False, smart_strings=False)

Reader = Callable[[Element], str]


def _text(element: Element) -> str:
    if not len(element):
        return " ".join((element.text or "").split())
    return lines(raw_text(element.text, element[:]))


def _source_lines(element: Element) -> str:
    return lines(raw_text(element.text, element[:]).replace("\n", BREAK))


def _markup(element: Element) -> str:
    """What a browser would show of HTML that is written as a text, as JSON and feeds have it."""
    return _text(etree.HTML(f"<body>{_text(element)}"))


def _own(element: Element) -> str:
    """The text nodes of the element itself, a line each."""
    parts = [element.text or ""]
    for child in element[:]:
        parts += [BREAK if isinstance(child.tag, str) else "", child.tail or ""]
    return lines("".join(parts))


def _without(name: str, element: Element) -> str:
    parts = [element.text or ""]
    for child in element:
        if isinstance(child.tag, str) and name in (child.tag, step(child)):
            parts += [BREAK * (child.tag in BLOCK_TAGS), child.tail or ""]
        else:
            parts.append(raw_text("", [child]))
    return lines("".join(parts))


def _without_any(steps: Collection[str], element: Element) -> str:
    return _unmarked(_text, lambda it: step(it) in steps, None, element)


def _unmarked(
    read: Reader,
    is_mark: Callable[[Element], bool],
    is_needed: Callable[[str], bool] | None,
    element: Element,
) -> str:
    """The text without the marks inside it, if that leaves a character of the needed sort."""
    if not len(element) or not any(map(is_mark, element.iterdescendants(etree.Element))):
        return read(element)
    rest = deepcopy(element)
    for node in list(filter(is_mark, rest.iterdescendants(etree.Element))):
        node.clear(keep_tail=True)
    text = read(rest)
    return text if is_needed is None or any(map(is_needed, text)) else read(element)


def _is_badge(node: Element) -> bool:
    return names_badge(node.get(b"class", ""))


def _is_badge_or_struck(node: Element) -> bool:
    return node.tag in STRUCK_TAGS or names_old_price(names := node.get(b"class", "")) or names_badge(names)


def _tail(element: Element) -> str:
    """The text from the element's end to the next element."""
    text = element.tail or ""
    while (element := element.getnext()) is not None and not isinstance(element.tag, str):
        text += element.tail or ""
    return collapse(text)


def _lead(element: Element) -> str:
    """The text from the previous element to this one's start."""
    parent, text = element.getparent(), ""
    for node in element.itersiblings(preceding=True):
        text = (node.tail or "") + text
        if isinstance(node.tag, str):
            return collapse(text)
    return "" if parent is None else collapse((parent.text or "") + text)


def _rest(element: Element) -> str:
    """The rest of the line after the element, up to the next of its own kind."""
    run = takewhile(
        lambda node: node.tag != element.tag and node.tag not in BLOCK_TAGS, element.itersiblings()
    )
    return lines(raw_text(element.tail, run))


def _section(element: Element) -> str:
    """All that follows a heading or a label, up to the next of its kind or a higher heading."""
    ends = {element.tag, *takewhile(lambda tag: tag != element.tag, HEADING_TAGS)}
    run = takewhile(lambda node: node.tag not in ends, element.itersiblings())
    return lines(raw_text(element.tail, run))


def _passage(element: Element) -> str:
    """For a label that opens a paragraph: its rest, and the next ones up to a heading or such a label."""
    paragraph = element.getparent()
    if paragraph is None or element not in opener(paragraph):
        return ""

    def goes_on(node: Element) -> bool:
        return node.tag not in (*HEADING_TAGS, "hr") and all(it.tag != element.tag for it in opener(node))

    rest = raw_text(element.tail, element.itersiblings()) + BREAK + (paragraph.tail or "")
    return lines(raw_text(rest, takewhile(goes_on, paragraph.itersiblings())))


def opener(paragraph: Element) -> list[Element]:
    """Its first child, if no text comes before that."""
    return [] if (paragraph.text or "").strip() else paragraph[:1]


def _phrase(element: Element) -> str:
    """The text after the element, through any bold or italic words."""
    run = takewhile(lambda node: node.tag in _EMPHASIS and node.tag != element.tag, element.itersiblings())
    return lines(raw_text(element.tail, run))


def _with_cents(point: str, element: Element) -> str:
    """The text, with `point` before two digits that only markup parts from a number: 12<sup>99</sup>."""
    text, is_open = "", False
    for piece in _TEXTS(element):
        is_cents = is_open and bool(CENTS.match(piece.lstrip()))
        text = text.rstrip() + point + piece.lstrip() if is_cents else text + piece
        if digits := piece.strip():
            is_open = digits[-1].isdecimal() and not (is_cents and len(digits) == 2)
            text += " " * (is_cents and len(digits) == 2)  # The next number is not part of this one.
    return collapse(text)


def file_name(link: Element) -> str:
    return collapse(unquote(_LAST_STEP.sub(r"\1", link.get("href", ""))))


def _uncut(link: Element) -> str:
    """The text, or the whole name from the address where the text is its start, as in a server's index."""
    start = before_ellipsis(text := text_of(link))
    return name if start and (name := file_name(link)).startswith(start) and name != start else text


def attribute_of(element: Element, reading: str) -> str:
    """The name of the attribute that a reading with ``@`` takes from this element."""
    if reading != IMAGE:
        return reading[1:]
    return next((name for name in LAZY_ATTRIBUTES if element.get(name, "").strip()), "src")


_MARKS = {"figure": (_is_badge_or_struck, str.isdigit), "title": (_is_badge, str.isalnum)}
READINGS: dict[str, Reader] = {
    "text": _text,
    "source-lines": _source_lines,
    **{name: partial(_unmarked, _text, *mark) for name, mark in _MARKS.items()},
    "markup": _markup,
    "uncut": _uncut,
    "own": _own,
    "tail": _tail,
    "lead": _lead,
    "rest": _rest,
    "section": _section,
    "passage": _passage,
    "phrase": _phrase,
    "cents.": partial(_with_cents, "."),
    "cents,": partial(_with_cents, ","),
}


def plain_reading(reading: str) -> str:
    """The reading that this one equals on most elements."""
    return "text" if reading in _MARKS else reading


@lru_cache(maxsize=1024)
def flat_reader(reading: str) -> Reader:
    """As `reader`, but on one line."""
    if reading == "text":
        return text_of
    if reading in _MARKS:
        return partial(_unmarked, text_of, *_MARKS[reading])
    read = reader(reading)
    return read if reading[0] == "@" else lambda element: read(element).replace("\n", " ")


def reader(reading: str) -> Reader:
    """One of `READINGS`, an attribute as ``@name``, or `WITHOUT` and what it leaves out."""
    if reading.startswith(WITHOUT_ANY):
        return partial(_without_any, reading.removeprefix(WITHOUT_ANY).split())
    if reading.startswith(WITHOUT):
        return partial(_without, reading.removeprefix(WITHOUT))
    if reading[0] != "@":
        return READINGS[reading]
    if reading == IMAGE:
        return lambda element: " ".join(element.get(attribute_of(element, IMAGE), "").split())
    name = reading[1:]
    return lambda element: " ".join(element.get(name, "").split())
