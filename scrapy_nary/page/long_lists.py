"""A copy of a long page with only some items of each long list."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import islice, pairwise

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.signature import step

_LONG_LIST = 4_000  # In elements.
_MIN_ITEMS = 40
_AROUND = 4  # Items on each side of one that is kept.

size_of = etree.XPath("count(descendant-or-self::*)")


def shortened(
    root: Element, choose: Callable[[list[Element]], set[int]], pinned: Collection[Element] = ()
) -> tuple[Element, dict[Element, Element]] | None:
    """The copy, and the copies of the `pinned` elements; or None if nothing is left out.

    `choose` gives the numbers of the items to keep. `pinned` has the ancestors of its elements too.
    """
    copies: dict[Element, Element] = {}
    short, is_cut = _emptied(root), False
    pending = [(root, short)]
    while pending:
        node, copy = pending.pop()
        copies[node], items = copy, list(node)
        # The cells of a row are not a list: those of other rows would no longer stand under them.
        if len(items) >= _MIN_ITEMS and node.tag != "tr":
            elements = list(node.iterchildren(etree.Element))
            kept = {elements[number] for number in choose(elements)}
            is_cut |= len(kept) < len(elements)
            items = list(_with_comments(items, kept))
        for item in items:
            if len(item) and size_of(item) >= _LONG_LIST:
                copy.append(_emptied(item))
                pending.append((item, copy[-1]))
            else:
                copy.append(deepcopy(item))
                copies.update(zip(item.iter(), copy[-1].iter(), strict=True) if item in pinned else ())
    return (short, copies) if is_cut else None


def around(marks: Iterable[int], start: int, items: Sequence[Element]) -> set[int]:
    """The numbers of the first `start` items, and of those around each mark."""
    kept = {*range(start), *(n for mark in marks for n in range(mark - _AROUND, mark + _AROUND + 1))}
    kept &= set(range(len(items)))
    # Resume with an item like the first that is left out, so that no record of several items is split.
    for last, resumed in pairwise(sorted(kept)):
        earlier, wanted = islice(range(resumed, last, -1), 50), own_form(items[last + 1])
        alike = next((number for number in earlier if own_form(items[number]) == wanted), resumed)
        kept.update(range(alike, resumed))
    return kept


def own_form(item: Element) -> object:
    """The item's own markup, with how many rows its cells reach down."""
    spans = [cell.get("rowspan") for cell in item] if item.tag == "tr" else ()
    return (item.tag, *spans) if spans else step(item)


def _with_comments(nodes: list[Element], kept: set[Element]) -> Iterator[Element]:
    """A comment goes with the element before it."""
    is_kept = True
    for node in nodes:
        if is_kept := node in kept if isinstance(node.tag, str) else is_kept:
            yield node


def _emptied(element: Element) -> Element:
    """A copy without the children. A copy of all would double the memory that the page takes."""
    try:
        copy = element.getroottree().parser.makeelement(element.tag)
        for name, value in element.items():
            copy.set(name, value)
        copy.text, copy.tail = element.text, element.tail
    except ValueError:  # A name or a character that lxml reads, but refuses to be given.
        copy = deepcopy(element)
        del copy[:]
    return copy
