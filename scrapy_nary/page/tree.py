"""How two elements of a page stand to each other."""

from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS


def lineage(element: Element) -> list[Element]:
    """From the root down to the element."""
    return [element, *element.iterancestors()][::-1]


def shared_depth(first: Element, second: Element) -> int:
    return len(set(lineage(first)).intersection(lineage(second)))


def cell_of(element: Element) -> Element | None:
    return element if element.tag in CELL_TAGS else next(element.iterancestors(*CELL_TAGS), None)
