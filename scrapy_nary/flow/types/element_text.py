"""The text of an element as a number or a date is read from it.

Plain text runs ``$12<sup>99</sup>`` together as $1299, and holds what the page hides.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache

from lxml import etree

from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.types.numbers import RAISED_DIGITS
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import BLOCK_TAGS, CODE_TAGS, collapse, is_small, squeeze, text_of
from scrapy_nary.page.vocabulary import STRUCK_TAGS, has_hiding_class, is_invisible

# Marks in the text while it is put together. No tree can hold these characters.
_OPEN, _CLOSE, _BLOCK = "\1", "\2", "\3"

_RAISING_STYLE = re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE)
_FOOTNOTE = re.compile(r"[\[(][\w ,]{1,20}[\])]|\d+\)|\d(?:, ?\d)+|[a-j]|[*†‡§]+\d*")
_OLD_OR_NEW = frozenset({"ins", *STRUCK_TAGS})
_DIGIT = re.compile(r"\d")
_CENTS_CLASS = re.compile(r"cents|fraction|decimal", re.IGNORECASE)
# Two digits that start an element, with no more after them than a currency and a unit such as "/kg".
_OWN_CENTS = re.compile(r"(?<=\d)[\1\2]*\x01(\d\d)(?=[\1\2\s]*(?:[^\d\s%/\1\2]{1,4}[\1\2\3\s]*)?(?:/\D*)?$)")
_SEAM = re.compile(r"(?<=\d) ?[\1\2\3][\1\2\3 ]*(?=\d)")
_UNMARKED = str.maketrans({_OPEN: None, _CLOSE: None, _BLOCK: " "})
_FIGURES = re.compile(r"\d(?:[\d.,]*\d)?")
_RUN_ACROSS_NODES = re.compile(r"\d[\d.,]*(?:\0[\d.,]+)+")
_TEXTS = etree.XPath("//text()[not(parent::script or parent::style)]", smart_strings=False)
_ATTRIBUTES = etree.XPath("//@*", smart_strings=False)


def typed_texts(element: Element, kind: str) -> Iterator[str]:
    """What the eye sees, and then any copy that is there for screen readers.

    For a number, raised digits stay raised, and digits of different elements stay apart.
    """
    if not len(element) or not is_small(element):
        yield text_of(element)
        return
    seen = _text(element, kind, _is_unseen)
    # All of it may be hidden until a script shows it.
    yield (
        seen if _DIGIT.search(seen) or (kind != "number" and seen) else _text(element, kind, lambda _: False)
    )
    if any(node.get("aria-hidden") == "true" and _has_digit(node) for node in element.iterdescendants("*")):
        yield _text(element, kind, lambda node: is_invisible(node) or node.get("aria-hidden") == "true")


def _has_digit(node: Element) -> bool:
    return bool(_DIGIT.search(text_of(node)))


def _is_unseen(node: Element) -> bool:
    """A sign or a point that is there only for screen readers still belongs to the number."""
    if is_invisible(node):
        return True
    return has_hiding_class(node) and bool(re.match(r"(?![.,]\d).*\d", text_of(node)))


def _text(element: Element, kind: str, is_left_out: Callable[[Element], bool]) -> str:
    text = re.sub(r"[ \t\r\n]+", " ", _marked(element, kind, is_left_out))
    if kind == "number":
        text = _OWN_CENTS.sub(lambda match: _raised(match[1]), text)
    return collapse(_SEAM.sub(" | " if kind == "number" else " ", text).translate(_UNMARKED))


def _marked(element: Element, kind: str, is_left_out: Callable[[Element], bool]) -> str:
    text = element.text or ""
    for node in element:
        if isinstance(node.tag, str) and node.tag not in CODE_TAGS and not is_left_out(node):
            text += _part(node, _marked(node, kind, is_left_out), kind)
        text += node.tail or ""
    return text


def _part(node: Element, inner: str, kind: str) -> str:
    plain = collapse(inner.translate(_UNMARKED))
    if node.tag == "sup" or _RAISING_STYLE.search(node.get("style", "")):
        if _FOOTNOTE.fullmatch(plain) or _is_link(node):
            return ""
        if plain.isdecimal() and (kind == "number" or len(plain) == 1):
            return _raised(plain) if kind == "number" else ""
    if (
        kind == "number"
        and len(plain) == 2
        and plain.isdecimal()
        and _CENTS_CLASS.search(node.get("class", ""))
    ):
        return _raised(plain)
    if node.tag in BLOCK_TAGS or node.tag in _OLD_OR_NEW:
        return _BLOCK + inner + _BLOCK
    return _OPEN + inner + _CLOSE if inner and node.tag != "wbr" else inner


def _is_link(node: Element) -> bool:
    parent = node.getparent()
    return node.find(".//a") is not None or (parent.tag == "a" and text_of(parent) == text_of(node))


def _raised(digits: str) -> str:
    return "".join(RAISED_DIGITS[int(digit)] for digit in digits)


class _JoinedDigits:
    """The places on a page where plain text joins the digits of two elements."""

    def __init__(self, root: Element) -> None:
        self._root = root
        self._texts = "\0".join(_TEXTS(root))
        self._runs = " ".join(_RUN_ACROSS_NODES.findall(self._texts)).replace("\0", "")

    @cached_property
    def _whole(self) -> dict[str, set[str]]:
        """The texts and attributes in which each figure stands whole."""
        found = defaultdict(set)
        for text in {*self._texts.split("\0"), *_ATTRIBUTES(self._root)}:
            for figure in _FIGURES.findall(text):
                found[figure].add(text)
        return found

    @cached_property
    def _joined(self) -> dict[str, dict[str, set[tuple[str, ...]]]]:
        """For each figure that only plain text has: those plain texts, and what each should be."""
        found: dict[str, dict[str, set[tuple[str, ...]]]] = defaultdict(lambda: defaultdict(set))
        for element in self._root.iter("*"):
            if len(element) and is_small(element) and _DIGIT.search(plain := text_of(element)):
                texts = tuple(typed_texts(element, "number"))
                for figure in set(_FIGURES.findall(plain)).difference(_FIGURES.findall(texts[0])):
                    found[figure][squeeze(plain)].add(texts)
        return found

    def texts_for(self, text: str) -> tuple[str, ...]:
        for figure in _FIGURES.findall(text):
            if len(figure) < 2 or figure not in self._runs or figure not in self._joined:
                continue
            readings = self._joined[figure].get(squeeze(text), set())
            stands_whole = any(squeeze(text) in squeeze(other) for other in self._whole.get(figure, ()))
            if stands_whole and not readings:
                continue
            if stands_whole or len(readings) != 1:
                raise StepError(
                    f"{shown(text)} may join the digits of two elements, such as raised cents; "
                    'read the element itself, with <css type="number">',
                    "unconverted",
                )
            return next(iter(readings))
        return (text,)


@lru_cache(maxsize=1)
def _joined_digits(root: Element) -> _JoinedDigits:
    return _JoinedDigits(root)


def number_texts(text: str, root: Element) -> tuple[str, ...]:
    """`typed_texts` for plain text that a wrapper or another step took from the page at `root`."""
    return _joined_digits(root).texts_for(text)
