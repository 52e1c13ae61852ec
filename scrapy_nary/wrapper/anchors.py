"""Going up from elements: to a seed's anchor, and to the seeds or anchors that hold a value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from scrapy_nary.page.document import Element


@dataclass(frozen=True, slots=True)
class Anchor:
    """The `nth` element of this tag and class on the way up from the seed, itself included."""

    tag: str
    nth: int = 1
    class_name: str = ""

    def of_each(self, seeds: Sequence[Element]) -> list[Element | None]:
        tag, name = self.tag, self.class_name
        nearest: dict[Element, Element] = {None: None}  # So that no element is asked twice.
        nodes = list(seeds)
        for turn in range(self.nth):
            if turn:
                nodes = [None if node is None else node.getparent() for node in nodes]
            for number, node in enumerate(nodes):
                passed = []
                while node not in nearest:
                    if node.tag == tag and (not name or name in node.get("class", "").split()):
                        nearest[node] = node
                        break
                    passed.append(node)
                    node = node.getparent()
                nodes[number] = found = nearest[node]
                for each in passed:
                    nearest[each] = found
        return nodes


class Holders:
    """Tells which of some `tops` hold an element, or are that element."""

    def __init__(self, tops: Sequence[Element]) -> None:
        numbers = dict(zip(tops, count()))
        known: dict[Element, tuple[int, ...]] = {None: ()}  # For the tops, and all that is around them.
        for node in tops:
            passed = []
            while node not in known:
                passed.append(node)
                node = node.getparent()
            holders = known[node]
            while passed:
                if (node := passed.pop()) in numbers:
                    holders += (numbers[node],)
                known[node] = holders
        self._known, self._size = known, len(tops)

    def contents(self, elements: Iterable[Element]) -> list[Any]:
        """For each top, those of the elements that it holds."""
        known = self._known
        found: list[Any] = [()] * self._size
        for element in elements:
            node = element
            while node not in known:
                node = node.getparent()
            for number in known[node]:
                if found[number]:
                    found[number].append(element)
                else:
                    found[number] = [element]
        return found
