"""Where a route looks for a value, from a row's seed, and in which order."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import chain, compress, count, repeat, takewhile, tee
from typing import Any, TypeVar

from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import Grid, GridSlot
from scrapy_nary.page.view import View
from scrapy_nary.page.vocabulary import HEADING_TAGS
from scrapy_nary.wrapper.anchors import Anchor, Holders
from scrapy_nary.wrapper.class_index import ClassIndex, all_with_class, is_indexed
from scrapy_nary.wrapper.filters import ANY_TAG, ClassTest, Filter, Keep, bind, split_on_class
from scrapy_nary.wrapper.lookup import search
from scrapy_nary.wrapper.stretches import Place, backward, forward, places_among, stretches_of
from scrapy_nary.wrapper.table_cells import PlainRows, cells_under, header_test, row_header_test, rows_beside

T = TypeVar("T")

# These run past other records, and take the nearest candidate even if it is blank.
NEAREST_KINDS = frozenset({"above", "below", "up", "down"})
OWN, SECTION = "own", "own-section"


@dataclass(frozen=True, slots=True)
class RouteScope:
    """One of `KINDS`.

    `anchor` bounds the scope. In a grid it names the seed's cell, if that is not a ``td``.
    `option` is the tag that ends "after" and "before", or "from-end" for a grid aligned on the right.
    With `OWN`, "inside" and "within" leave out the records nested there, such as a comment's replies.
    With `SECTION`, "above" looks for a heading no further than to a higher one.
    """

    kind: str
    anchor: Anchor | None = None
    option: str = ""


class Frame:
    """The seeds of one page, and what the routes that start from them have in common."""

    def __init__(self, view: View, seeds: Sequence[Element]) -> None:
        self.view, self.seeds = view, seeds
        self.columns: dict[int, Any] = {}  # What has been found, by the `id` of its stage.
        self._memo: dict[object, Any] = {}

    def once(self, key: object, make: Callable[[], T]) -> T:
        if key not in self._memo:
            self._memo[key] = make()
        return self._memo[key]

    def has(self, key: object) -> bool:
        return key in self._memo

    @property
    def root(self) -> Element:
        return self.seeds[0].getroottree().getroot()

    def anchors(self, anchor: Anchor | None) -> list[Element | None]:
        if anchor is None:
            return [self.root] * len(self.seeds) if self.seeds else []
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
        is_listed = frame.view.remembers or frame.has(("inside", "seeds", tag))
        if not is_listed and not is_indexed(frame.view.document.root, tag, frame.view):
            return [frame.seeds[number].iter(tag) for number in asked], bind(rule, frame.view)
    found, keep = KINDS[scope.kind](scope, frame, tag, rule)
    return found if asked is None else [found[number] for number in asked], keep


def _self(scope: RouteScope, frame: Frame, tag: str, rule: Filter) -> Candidates:
    return [(seed,) if tag in (seed.tag, ANY_TAG) else () for seed in frame.seeds], bind(rule, frame.view)


def _page(scope: RouteScope, frame: Frame, tag: str, rule: Filter) -> Candidates:
    view = frame.view
    if view.remembers:  # Training tries many readings and regexps on the same elements.
        if (key := ("search", scope.kind, tag, rule)) not in view.memo:
            view.memo[key] = tee(search(view.tree(scope.kind), tag, rule, view, in_order=False), 1)[0]
        found = copy(view.memo[key])
    elif scope.kind == "json":
        found = chain.from_iterable(search(top, tag, rule, view, in_order=False) for top in view.json_parts())
    else:
        found = search(view.document.root, tag, rule, view, in_order=False)
    return [found] * len(frame.seeds), None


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
        rows = frame.once(("cells", key), lambda: PlainRows(tops, frame.view))
        return cells_under(header, rows, tag, rule, frame.view)
    if not tops or (split := split_on_class(rule)) is None:
        return _lists(tops, key, frame, tag), bind(rule, frame.view)
    return _with_class(tops, key, frame, tag, split[0]), bind(split[1], frame.view)


def _lists(tops: Sequence[Element], key: object, frame: Frame, tag: str) -> list[Any]:
    return frame.once(("inside", key, tag), lambda: [list(top.iter(tag)) for top in tops])


def _with_class(tops: Sequence[Element], key: object, frame: Frame, tag: str, test: ClassTest) -> list[Any]:
    """The classes are read in the first tops that ask. Any others ask the whole page, once."""
    root, view = frame.root, frame.view
    if is_indexed(root, tag, view) or frame.once(("first key", tag), lambda: key) != key:
        holders = frame.once(("holders", key), lambda: Holders(tops))
        return holders.contents(all_with_class(root, tag, test, view))
    passing: list[Any] = [()] * len(tops)
    index, owners = frame.once(("index", tag), lambda: _joined(_lists(tops, key, frame, tag)))
    for number in compress(count(), index.passes(test)):
        if found := passing[owner := owners[number]]:
            found.append(index.elements[number])
        else:
            passing[owner] = [index.elements[number]]
    return passing


def _joined(lists: list[list[Element]]) -> tuple[ClassIndex, list[int]]:
    """All their elements, and for each the number of its list."""
    owners = chain.from_iterable(map(repeat, count(), map(len, lists)))
    return ClassIndex(list(chain.from_iterable(lists))), list(owners)


def _beside(scope: RouteScope, frame: Frame, tag: str, rule: Filter) -> Candidates:
    """From the seed to the next one, or back to the previous."""
    key, anchors = ("stretches", scope.anchor, scope.option, tag), frame.anchors(scope.anchor)
    befores, afters = frame.once(key, lambda: stretches_of(frame.seeds, anchors, tag, scope.option))
    found: list[Any] = afters if scope.kind == "after" else [it[::-1] for it in befores]
    return found, bind(rule, frame.view)


def _past_seeds(scope: RouteScope, frame: Frame, tag: str, rule: Filter) -> Candidates:
    """From the seed to either end of its anchor. Sifting the elements once keeps this linear."""
    seeds, anchors, view = frame.seeds, frame.anchors(scope.anchor), frame.view
    if seeds and (split := split_on_class(rule)) and is_indexed(frame.root, tag, view):
        found, keep = all_with_class(frame.root, tag, split[0], view), bind(split[1], view)
    else:
        tops = {seed if it is None else it for seed, it in zip(seeds, anchors, strict=True)}
        found, keep = chain.from_iterable(top.iter(tag) for top in tops), bind(rule, view)
    passing = set(found if keep is None else filter(keep, found))
    ends = _higher_headings(passing, frame) if scope.option == SECTION else set()
    wanted = {it for it in passing if it.tag != scope.option} if scope.option else passing
    places = places_among(seeds, anchors, {tag, *(it.tag for it in ends)}, wanted | ends)
    if scope.kind == "below":
        return forward(places), None
    earlier = backward(places)
    if ends:
        earlier = [takewhile(passing.__contains__, it) for it in earlier]
    # A value that is written once for a group may stand in the group's first record.
    holders = frame.once(("holders", "seeds"), lambda: Holders(seeds))
    for number in compress(count(), holders.contents(passing)):
        own = filter(passing.__contains__, seeds[number].iterdescendants(tag))
        earlier[number] = chain(list(own)[::-1], earlier[number])
    return earlier, None


def _higher_headings(elements: set[Element], frame: Frame) -> set[Element]:
    tags = {it.tag for it in elements}
    higher = list(takewhile(lambda tag: tag not in tags, HEADING_TAGS))
    return set(frame.root.iter(*higher)) if 0 < len(higher) < len(HEADING_TAGS) else set()


def _along(scope: RouteScope, frame: Frame, tag: str, rule: Filter) -> Candidates:
    """The seed's whole row or column of the grid."""
    is_row, view = scope.kind == "row", frame.view
    header = None if scope.anchor else row_header_test(rule)

    def line(grid: Grid, number: int) -> Iterator[Element]:
        rows = rows_beside(header, grid, view) if header and not is_row else None
        for cell in grid.row(number) if is_row else grid.column(number, rows):
            yield from cell.iter(tag)

    keys = [(slot.grid, slot.row if is_row else slot.column) if slot else None for slot in frame.slots(scope)]
    lines = {key: line(*key) for key in dict.fromkeys(keys) if key}
    return [lines[key] if key else () for key in keys], bind(rule, view)


def _vertical(scope: RouteScope, frame: Frame, tag: str, rule: Filter) -> Candidates:
    """The seed's column, upward or downward from its cell."""
    slots, keep = frame.slots(scope), bind(rule, frame.view)
    columns: dict[tuple[Grid, int], tuple[list[Element], list[int]]] = {}
    places: list[Place] = []
    for slot in slots:
        if slot is None:
            places.append(((), 0))
            continue
        if (key := (grid := slot.grid, slot.column)) not in columns:
            pairs = [(it, grid.places[cell][0]) for cell in grid.column(slot.column) for it in cell.iter(tag)]
            pairs = pairs if keep is None else [pair for pair in pairs if keep(pair[0])]
            columns[key] = [node for node, _ in pairs], [row for _, row in pairs]
        nodes, rows = columns[key]
        places.append((nodes, bisect_left(rows, slot.row + (scope.kind == "down"))))
    return backward(places) if scope.kind == "up" else forward(places), None


KINDS: dict[str, Callable[[RouteScope, Frame, str, Filter], Candidates]] = {
    "self": _self,
    "inside": _inside,
    "within": _within,
    "after": _beside,
    "before": _beside,
    "above": _past_seeds,
    "below": _past_seeds,
    "row": _along,
    "column": _along,
    "up": _vertical,
    "down": _vertical,
    "page": _page,
    "json": _page,
}
