"""How two elements of a page stand to each other."""

from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS


def path(element: Element) -> list[Element]:
    """From the root down to the element."""
    return [element, *element.iterancestors()][::-1]


def shared_depth(first: Element, second: Element) -> int:
    return len(set(path(first)).intersection(path(second)))


def is_alike(first: Element, second: Element) -> bool:
    """Whether they have the same class, and the same tags all the way up."""
    if first.get("class") != second.get("class"):
        return False
    return [it.tag for it in path(first)] == [it.tag for it in path(second)]


def is_stranger(element: Element, example: Element) -> bool:
    """Whether the example has classes, and the element none of them."""
    classes = set(example.get("class", "").split())
    return bool(classes) and classes.isdisjoint(element.get("class", "").split())


def cell_of(element: Element) -> Element | None:
    return element if element.tag in CELL_TAGS else next(element.iterancestors(*CELL_TAGS), None)
