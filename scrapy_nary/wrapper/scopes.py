"""Where a route looks for a value, from a row's seed, and in which order."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import chain, count, repeat, tee
from typing import Any, TypeVar

from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import GridSlot
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.class_index import ClassIndex, index_of
from scrapy_nary.wrapper.filters import ANY_TAG, Filter, Keep, bind, split_on_class
from scrapy_nary.wrapper.lookup import search
from scrapy_nary.wrapper.stretches import Passing, stretches_of
from scrapy_nary.wrapper.table_cells import cells_under, header_test, plain_row

T = TypeVar("T")

# These run past other records, and take the nearest candidate even if it is blank.
NEAREST_KINDS = frozenset({"above", "below", "up", "down"})
OWN = "own"


@dataclass(frozen=True, slots=True)
class Anchor:
    """The `nth` element of this tag and class on the way up from the seed, itself included."""

    tag: str
    nth: int = 1
    class_name: str = ""

    def of_each(self, seeds: Sequence[Element]) -> list[Element | None]:
        """Seeds with one parent have one anchor, unless they count themselves."""
        above: dict[Element, Element | None] = {}
        found = []
        for seed in seeds:
            start = seed if seed.tag == self.tag else seed.getparent()
            if start not in above:
                above[start] = self._from(start, above)
            found.append(above[start])
        return found

    def _from(self, node: Element | None, known: dict[Element, Element | None]) -> Element | None:
        tag, name, left = self.tag, self.class_name, self.nth
        passed = []  # These have the same anchor, so that no element is asked twice.
        while node is not None:
            if left == self.nth:
                if node in known:
                    node = known[node]
                    break
                passed.append(node)
            is_counted = node.tag == tag and (not name or name in node.get("class", "").split())
            if is_counted and not (left := left - 1):
                break
            node = node.getparent()
        for each in passed:
            known[each] = node
        return node


@dataclass(frozen=True, slots=True)
class RouteScope:
    """One of `KINDS`.

    `anchor` bounds the scope. In a grid it names the seed's cell, if that is not a ``td``.
    `option` is the tag that ends "after" and "before", or "from-end" for a grid aligned on the right.
    With `OWN`, "inside" and "within" leave out the records nested there, such as a comment's replies.
    """

    kind: str
    anchor: Anchor | None = None
    option: str = ""


class Frame:
    """The seeds of one page, and what the routes that start from them have in common."""

    def __init__(self, view: View, seeds: Sequence[Element]) -> None:
        self.view, self.seeds = view, seeds
        self._memo: dict[object, Any] = {}

    def once(self, key: object, make: Callable[[], T]) -> T:
        if key not in self._memo:
            self._memo[key] = make()
        return self._memo[key]

    def has(self, key: object) -> bool:
        return key in self._memo

    def anchors(self, anchor: Anchor | None) -> list[Element | None]:
        if anchor is None:
            return [self.seeds[0].getroottree().getroot()] * len(self.seeds) if self.seeds else []
        return self.once(anchor, lambda: anchor.of_each(self.seeds))

    def slots(self, scope: RouteScope) -> list[GridSlot | None]:
        if scope.anchor is None:
            return self.once("slots", lambda: list(map(self.view.slot, self.seeds)))
        cells = self.anchors(scope.anchor)
        return [None if c is None else self.view.sibling_slot(c, scope.option == "from-end") for c in cells]


# For each seed its candidates, and the test that they have yet to pass. Seeds may share one object.
Candidates = tuple[list[Iterable[Element]], Keep | None]


def candidates(
    scope: RouteScope, frame: Frame, tag: str, rule: Filter, asked: Iterable[int] | None = None
) -> Candidates:
    """For each seed, or for those whose numbers are `asked`."""
    if asked is not None and scope.kind == "inside" and not scope.option and not header_test(rule):
        numbers = tuple(asked)
        if not frame.view.remembers and not frame.has(("inside", "seeds", tag)):
            return _each_inside([frame.seeds[number] for number in numbers], numbers, frame, tag, rule)
        asked = numbers
    found, keep = KINDS[scope.kind](scope, frame, tag, rule)
    return found if asked is None else [found[number] for number in asked], keep


def _self(scope: RouteScope, frame: Frame, tag: str, rule: Filter) -> Candidates:
    return [(seed,) if tag in (seed.tag, ANY_TAG) else () for seed in frame.seeds], bind(rule, frame.view)


def _page(scope: RouteScope, frame: Frame, tag: str, rule: Filter) -> Candidates:
    view, key = frame.view, ("search", scope.kind, tag, rule)
    if not view.remembers:
        found = (search(top, tag, rule, view, in_order=False) for top in view.parts(scope.kind))
        return [chain.from_iterable(found)] * len(frame.seeds), None
    if key not in view.memo:  # Training tries many readings and regexps on the same elements.
        view.memo[key] = tee(search(view.tree(scope.kind), tag, rule, view, in_order=False), 1)[0]
    return [copy(view.memo[key])] * len(frame.seeds), None


def _inside(scope: RouteScope, frame: Frame, tag: str, rule: Filter) -> Candidates:
    if scope.option == OWN:
        return _each_own(frame.seeds, frame, tag, rule)
    return _each_inside(frame.seeds, "seeds", frame, tag, rule)


def _each_own(tops: Sequence[Element | None], frame: Frame, tag: str, rule: Filter) -> Candidates:
    seeds = frame.once("set", lambda: set(frame.seeds))

    def own(top: Element | None) -> list[Element]:
        found, pending = [], [] if top is None else [top]
        while pending:
            if tag in ((node := pending.pop()).tag, ANY_TAG):
                found.append(node)
            pending += (it for it in node.iterchildren(ANY_TAG, reversed=True) if it not in seeds)
        return found

    lists = {top: own(top) for top in dict.fromkeys(tops)}
    return [lists[top] for top in tops], bind(rule, frame.view)


def _within(scope: RouteScope, frame: Frame, tag: str, rule: Filter) -> Candidates:
    anchors = frame.anchors(scope.anchor)
    if scope.option == OWN:
        return _each_own(anchors, frame, tag, rule)
    distinct = frame.once(
        ("distinct", scope.anchor), lambda: [a for a in dict.fromkeys(anchors) if a is not None]
    )
    if len(distinct) == len(anchors):
        return _each_inside(distinct, scope.anchor, frame, tag, rule)
    if tag == (scope.anchor and scope.anchor.tag) or 8 * len(distinct) < len(anchors):
        # The value is likely the anchor's own, or near the top of a large one: stop at the first that fits.
        lists, keep = [anchor.iter(tag) for anchor in distinct], bind(rule, frame.view)
    else:
        lists, keep = _each_inside(distinct, scope.anchor, frame, tag, rule)
    found = dict(zip(distinct, lists, strict=True))
    return [found.get(anchor, ()) for anchor in anchors], keep


def _each_inside(tops: Sequence[Element], key: object, frame: Frame, tag: str, rule: Filter) -> Candidates:
    if tops and tops[0].tag == "tr" and (header := header_test(rule)):
        rows = frame.once(("cells", key), lambda: [plain_row(top, frame.view) for top in tops])
        return cells_under(header, tops, rows, tag, rule, frame.view)
    lists: list[Any] = frame.once(("inside", key, tag), lambda: [list(top.iter(tag)) for top in tops])
    if (split := split_on_class(rule)) is None:
        return lists, bind(rule, frame.view)
    index, owners = frame.once(("index", key, tag), lambda: _joined(lists, tag, frame.view))
    passing: list[Any] = [()] * len(tops)
    for number in index.numbers(split[0]):
        if found := passing[owner := owners[number]]:
            found.append(index.elements[number])
        else:
            passing[owner] = [index.elements[number]]
    return passing, bind(split[1], frame.view)


def _joined(lists: list[list[Element]], tag: str, view: View) -> tuple[ClassIndex, list[int]]:
    """All their elements, and for each the number of its list."""
    owners = chain.from_iterable(map(repeat, count(), map(len, lists)))
    return index_of(list(chain.from_iterable(lists)), tag, view), list(owners)


def _in_order(scope: RouteScope, frame: Frame, tag: str, rule: Filter) -> Candidates:
    """The scopes that follow the order of the page, from one pass over each anchor."""
    key, anchors = ("order", scope.anchor, scope.option, tag), frame.anchors(scope.anchor)
    nodes, stretches = frame.once(key, lambda: stretches_of(frame.seeds, anchors, tag, scope.option))
    keep = bind(rule, frame.view)
    if scope.kind == "after":
        return [nodes[at:end] for _, _, at, end, _ in stretches], keep
    if scope.kind == "before":
        return [nodes[start:at][::-1] for _, start, at, _, _ in stretches], keep
    if split := split_on_class(rule):
        numbers = frame.once(("index", key), lambda: index_of(nodes, tag, frame.view)).numbers(split[0])
        passing = _passing([(n, nodes[n]) for n in numbers], bind(split[1], frame.view))
    else:
        passing = _passing(list(enumerate(nodes)), keep)
    if scope.kind == "below":
        return [passing.from_(at, end) for _, _, at, _, end in stretches], None
    earlier = [passing.before(at, start) for start, _, at, _, _ in stretches]
    # A value that is written once for a group may stand in the group's first record.
    if keep and not scope.option and None not in anchors:  # Then what is in a seed is a node or a seed.
        seeds = (seed for seed in frame.seeds if tag in (seed.tag, ANY_TAG))
        keep = {*passing.nodes, *filter(keep, seeds)}.__contains__
    for number, seed in enumerate(frame.seeds):
        if len(seed) and (own := list(filter(keep or _always, seed.iterdescendants(tag)))):
            earlier[number] = chain(reversed(own), earlier[number])
    return earlier, None


def _always(element: Element) -> bool:
    return True


def _passing(numbered: list[tuple[int, Element]], keep: Keep | None) -> Passing:
    kept = numbered if keep is None else [(number, node) for number, node in numbered if keep(node)]
    return Passing([number for number, _ in kept], [node for _, node in kept])


def _along(scope: RouteScope, frame: Frame, tag: str, rule: Filter) -> Candidates:
    """The seed's whole row or column of the grid."""
    is_row = scope.kind == "row"
    keys = [(slot.grid, slot.row if is_row else slot.column) if slot else None for slot in frame.slots(scope)]
    lines = {
        (grid, n): (node for cell in (grid.row(n) if is_row else grid.column(n)) for node in cell.iter(tag))
        for grid, n in dict.fromkeys(filter(None, keys))
    }
    return [lines[key] if key else () for key in keys], bind(rule, frame.view)


def _vertical(scope: RouteScope, frame: Frame, tag: str, rule: Filter) -> Candidates:
    """The seed's column, upward or downward from its cell."""
    slots, keep = frame.slots(scope), bind(rule, frame.view)
    columns = {
        (grid, c): _passing(
            [(grid.places[cell][0], n) for cell in grid.column(c) for n in cell.iter(tag)], keep
        )
        for grid, c in dict.fromkeys((slot.grid, slot.column) for slot in slots if slot)
    }
    if scope.kind == "up":
        return [columns[slot.grid, slot.column].before(slot.row) if slot else () for slot in slots], None
    return [columns[slot.grid, slot.column].from_(slot.row + 1) if slot else () for slot in slots], None


KINDS: dict[str, Callable[[RouteScope, Frame, str, Filter], Candidates]] = {
    "self": _self,
    "inside": _inside,
    "within": _within,
    "after": _in_order,
    "before": _in_order,
    "above": _in_order,
    "below": _in_order,
    "row": _along,
    "column": _along,
    "up": _vertical,
    "down": _vertical,
    "page": _page,
    "json": _page,
}
