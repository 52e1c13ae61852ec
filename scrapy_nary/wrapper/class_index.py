"""Elements beside their classes. Many routes test the same ones, and reading a class is most of the cost."""

from collections.abc import Iterable, Iterator
from copy import copy
from functools import cached_property
from itertools import compress, count, repeat, tee

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.filters import ClassTest


def _classes(elements: Iterable[Element]) -> Iterator[str]:
    return map(etree._Element.get, elements, repeat(b"class"), repeat(""))


class ClassIndex:
    def __init__(self, elements: list[Element], classes: Iterable[str]) -> None:
        self.elements, self.classes = elements, list(classes)

    @cached_property
    def class_of(self) -> dict[Element, str]:
        return dict(zip(self.elements, self.classes, strict=True))

    def numbers(self, test: ClassTest) -> Iterator[int]:
        """Of the elements that pass."""
        return compress(count(), map(test, self.classes))


def index_of(elements: list[Element], tag: str, view: View) -> ClassIndex:
    """`elements` have this tag. Their classes are not read again if those of the whole page are known."""
    if (whole := view.memo.get(("classes", view.document.root, tag))) is None:
        return ClassIndex(elements, _classes(elements))
    return ClassIndex(elements, map(whole.class_of.get, elements, repeat("")))


def all_with_class(top: Element, tag: str, test: ClassTest, view: View) -> Iterator[Element]:
    if (index := view.memo.get(("classes", top, tag))) is None:
        index = view.memo["classes", top, tag] = index_of(list(top.iter(tag)), tag, view)
    return compress(index.elements, map(test, index.classes))


def first_with_class(top: Element, tag: str, test: ClassTest, view: View) -> Iterator[Element]:
    """As `all_with_class`, but it reads no further than it is asked to."""
    if ("classes", top, tag) in view.memo:
        return all_with_class(top, tag, test, view)
    if (read := view.memo.get(("some classes", top, tag))) is None:
        elements, others = tee(top.iter(tag))
        read = view.memo["some classes", top, tag] = elements, tee(_classes(others), 1)[0]
    return compress(copy(read[0]), map(test, copy(read[1])))
