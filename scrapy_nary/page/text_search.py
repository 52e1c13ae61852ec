"""Finding the texts of a tree that have a word."""

import re
from collections.abc import Iterator
from copy import copy
from functools import cached_property, lru_cache
from itertools import compress, count, repeat, tee
from operator import contains
from typing import Any

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.vocabulary import BOLD_TAGS, NAMING_TAGS

_LABELS = (*NAMING_TAGS, *BOLD_TAGS)
_MAX_OCCURRENCES = 40
_OPENING_TAG = re.compile(r"<([a-zA-Z][a-zA-Z\d]*)[^>]*>\s*[^<>]{0,30}")
_FEW = 8  # libxml2 walks the tree for each text that is fetched by its number.
_TEXTS = etree.XPath("descendant::text()", regexp=False, smart_strings=False)
_WITH_WORD = etree.XPath("descendant::text()[contains(., $word)]", regexp=False)


class TextSearch:
    """The texts under `top`, which are read no further than needed. `source` is the page's."""

    def __init__(self, top: Element, source: str | bytes) -> None:
        self._top, self._source = top, source
        self._openings: dict[tuple[str, ...], Iterator[tuple[str, Element]]] = {}
        self._counts: dict[str, int] = {}
        self._found: dict[str, list[Any]] = {}

    def count(self, word: str) -> int:
        """How often the texts have it, read as one."""
        if word not in self._counts:
            self._counts[word] = self._whole.count(word.encode(errors="replace"))
        return self._counts[word]

    def likely_holders(self, word: str) -> Iterator[Element]:
        """Some elements that open with it: of the usual tags of a label, then as the source has it."""
        for text, element in self._first_texts(_LABELS):
            if word in text:
                yield element
        for tag in _tags_before(word, self._source) if self._counts.get(word, True) else ():
            for text, element in self._first_texts((tag,)):
                if word in text:
                    yield element

    def texts_with(self, word: str) -> list[Any]:
        """All of them, as XPath gives them: each knows its element."""
        if word not in self._found:
            self._found[word] = self._search(word)
        return self._found[word]

    def _first_texts(self, tags: tuple[str, ...]) -> Iterator[tuple[str, Element]]:
        if tags not in self._openings:
            texts = ((text, element) for element in self._top.iter(*tags) if (text := element.text))
            self._openings[tags] = tee(texts, 1)[0]
        return copy(self._openings[tags])

    def _search(self, word: str) -> list[Any]:
        if not self.count(word):
            return []
        if self.count(word) > _FEW:
            return _WITH_WORD(self._top, word=word)
        numbers = compress(count(1), map(contains, self._texts, repeat(word)))
        return [text for number in numbers for text in _nth_text(number)(self._top)]

    @cached_property
    def _whole(self) -> bytes:
        return etree.tostring(self._top, method="text", encoding="utf-8")

    @cached_property
    def _texts(self) -> list[str]:
        return _TEXTS(self._top)


def _tags_before(word: str, source: Any) -> Iterator[str]:
    """The tags that the word follows closely in the source, which is text or UTF-8."""
    is_text = isinstance(source, str)
    sought = word if is_text else word.encode(errors="replace")
    seen, at = {"script", "title", *_LABELS}, -1
    for _ in range(_MAX_OCCURRENCES):
        if (at := source.find(sought, at + 1)) < 0:
            return
        before = source[max(at - 400, 0) : at]
        before = before if is_text else before.decode(errors="replace")
        opening = _OPENING_TAG.fullmatch(before, max(before.rfind("<"), 0))
        if opening and (tag := opening[1].lower()) not in seen:
            seen.add(tag)
            yield tag


@lru_cache(maxsize=256)
def _nth_text(number: int) -> etree.XPath:
    """With a variable in place of the number, libxml2 would test every text."""
    return etree.XPath(f"descendant::text()[{number}]", regexp=False)
