"""Finding the texts of a tree that have a word."""

from functools import lru_cache
from typing import Any

from lxml import etree

from scrapy_nary.page.document import Element

_FEW = 8  # libxml2 walks the tree for each text that is fetched by its number.
_TEXTS = etree.XPath("descendant::text()", regexp=False, smart_strings=False)
_WITH_WORD = etree.XPath("descendant::text()[contains(., $word)]", regexp=False)


class TextSearch:
    """The texts under `top` are read once: as a whole, and one by one only if a word is there at all."""

    def __init__(self, top: Element) -> None:
        self._top = top
        self._whole = etree.tostring(top, method="text", encoding="utf-8")
        self._texts: list[str] = []
        self._found: dict[str, list[Any]] = {}

    def texts_with(self, word: str) -> list[Any]:
        """As XPath gives them: each knows its element."""
        if word not in self._found:
            self._found[word] = self._search(word)
        return self._found[word]

    def _search(self, word: str) -> list[Any]:
        if not (count := self._whole.count(word.encode(errors="replace"))):
            return []
        if count > _FEW:
            return _WITH_WORD(self._top, word=word)
        self._texts = self._texts or _TEXTS(self._top)
        numbers = [number for number, text in enumerate(self._texts, 1) if word in text]
        return [text for number in numbers for text in _nth_text(number)(self._top)]


@lru_cache(maxsize=256)
def _nth_text(number: int) -> etree.XPath:
    """With a variable in place of the number, libxml2 would test every text."""
    return etree.XPath(f"descendant::text()[{number}]", regexp=False)
