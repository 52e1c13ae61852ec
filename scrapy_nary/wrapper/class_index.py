"""Elements by their class. Many routes test the same ones, and reading a class is most of the cost."""

from collections.abc import Iterable, Iterator
from copy import copy
from itertools import compress, repeat, tee

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.anchors import Holders
from scrapy_nary.wrapper.filters import ClassTest


def _classes(elements: Iterable[Element]) -> Iterator[str]:
    return map(etree._Element.get, elements, repeat(b"class"), repeat(""))


class ClassIndex:
    def __init__(self, elements: list[Element]) -> None:
        self.elements, self._classes = elements, list(_classes(elements))
        self._distinct = set(self._classes)

    def passes(self, test: ClassTest) -> Iterator[bool]:
        """For each element in turn."""
        return map(set(filter(test, self._distinct)).__contains__, self._classes)


def is_indexed(top: Element, tag: str, view: View) -> bool:
    return ("classes", top, tag) in view.memo


def all_with_class(top: Element, tag: str, test: ClassTest, view: View) -> Iterator[Element]:
    if (index := view.memo.get(("classes", top, tag))) is None:
        if is_indexed(root := top.getroottree().getroot(), tag, view):
            return iter(Holders([top]).contents(all_with_class(root, tag, test, view))[0])
        index = view.memo["classes", top, tag] = ClassIndex(list(top.iter(tag)))
    return compress(index.elements, index.passes(test))


def first_with_class(top: Element, tag: str, test: ClassTest, view: View) -> Iterator[Element]:
    """As `all_with_class`, but it reads no further than it is asked to."""
    if (read := view.memo.get(("some classes", top, tag))) is None:
        if is_indexed(top, tag, view):
            return all_with_class(top, tag, test, view)
        elements, others = tee(top.iter(tag))
        read = view.memo["some classes", top, tag] = elements, tee(_classes(others), 1)[0]
    return compress(copy(read[0]), map(test, copy(read[1])))
