"""How two elements of a page stand to each other."""

from collections.abc import Callable
from itertools import islice

from scrapy_nary.page.document import Element


def lineage(element: Element) -> list[Element]:
    """From the root down to the element."""
    return [element, *element.iterancestors()][::-1]


def shared_depth(first: Element, second: Element) -> int:
    return len(set(lineage(first)).intersection(lineage(second)))


def is_or_is_in(node: Element, test: Callable[[Element], bool], known: dict[Element, bool]) -> bool:
    """Whether it or an ancestor passes. `known` keeps the answers, and has one for None, above the root."""
    passed = []
    while node not in known:
        if test(node):
            known[node] = True
            break
        passed.append(node)
        node = node.getparent()
    answer = known[node]
    for each in passed:
        known[each] = answer
    return answer


def stand_together(one: Element, other: Element) -> bool:
    """Whether they are siblings, or the children of siblings."""
    pairs = zip(one.iterancestors(), other.iterancestors(), strict=False)
    return any(mine is its for mine, its in islice(pairs, 2))
