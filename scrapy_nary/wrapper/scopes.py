"""Where a route looks for a value, from a row's seed, and in which order."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import Grid
from scrapy_nary.page.view import Slot, View
from scrapy_nary.wrapper.filters import ANY_TAG, Filter, Keep, bind, search

# These run past other records, and take the nearest candidate even if it is blank.
NEAREST_KINDS = frozenset({"above", "below", "up", "down"})
GRID_KINDS = frozenset({"row", "column", "up", "down"})


@dataclass(frozen=True, slots=True)
class Anchor:
    """The `nth` element of this tag and class on the way up from the seed, itself included."""

    tag: str
    nth: int = 1
    class_name: str = ""

    def of(self, seed: Element) -> Element | None:
        own = (seed,) if seed.tag == self.tag else ()
        left = self.nth
        for nodes in own, seed.iterancestors(self.tag):
            for node in nodes:
                if not self.class_name or self.class_name in node.get("class", "").split():
                    left -= 1
                    if not left:
                        return node
        return None


@dataclass(frozen=True, slots=True)
class Scope:
    """One of `KINDS`.

    `anchor` bounds the scope. In a grid it names the seed's cell, if that is not a ``td``.
    `option` is the tag that ends "after" and "before", or "from-end" for a grid aligned on the right.
    """

    kind: str
    anchor: Anchor | None = None
    option: str = ""


class Finder:
    """The elements of one page that a route's tag and filter accept."""

    def __init__(self, view: View, tag: str, rule: Filter) -> None:
        self.view, self.tag, self.rule = view, tag, rule
        self.keep: Keep | None = bind(rule, view)

    def inside(self, element: Element) -> Iterator[Element]:
        return element.iter(self.tag) if self.keep is None else filter(self.keep, element.iter(self.tag))

    def anywhere(self, top: Element) -> Iterator[Element]:
        return search(top, self.tag, self.rule, self.keep)

    def accepts(self, element: Element) -> bool:
        return self.tag in (element.tag, ANY_TAG) and (self.keep is None or self.keep(element))


Candidates = list[Iterable[Element]]


def candidates(scope: Scope, seeds: Sequence[Element], finder: Finder) -> Candidates:
    """For each seed, what the finder accepts in its scope. Seeds with one scope share one iterator."""
    return KINDS[scope.kind](scope, seeds, finder)


def _self(scope: Scope, seeds: Sequence[Element], finder: Finder) -> Candidates:
    return [(seed,) if finder.accepts(seed) else () for seed in seeds]


def _inside(scope: Scope, seeds: Sequence[Element], finder: Finder) -> Candidates:
    return list(map(finder.inside, seeds))


def _page(scope: Scope, seeds: Sequence[Element], finder: Finder) -> Candidates:
    return [finder.anywhere(finder.view.tree(scope.kind))] * len(seeds)


def _anchors(scope: Scope, seeds: Sequence[Element]) -> list[Element | None]:
    if scope.anchor is None:
        return [seeds[0].getroottree().getroot()] * len(seeds) if seeds else []
    return list(map(scope.anchor.of, seeds))


def _within(scope: Scope, seeds: Sequence[Element], finder: Finder) -> Candidates:
    anchors = _anchors(scope, seeds)
    found = {anchor: () if anchor is None else finder.inside(anchor) for anchor in dict.fromkeys(anchors)}
    return [found[anchor] for anchor in anchors]


def _in_order(scope: Scope, seeds: Sequence[Element], finder: Finder) -> Candidates:
    """The scopes that follow the order of the page, in one pass over each anchor."""
    bounds = set(seeds)
    tags = {finder.tag, *{seed.tag for seed in seeds}, *filter(None, [scope.option])}
    anchors = _anchors(scope, seeds)
    passes = {
        anchor: _Pass(anchor.iter(*tags), bounds, scope.option, finder)
        for anchor in dict.fromkeys(anchors)
        if anchor is not None
    }
    look = getattr(_Pass, scope.kind)
    return [
        () if anchor is None else look(passes[anchor], seed)
        for seed, anchor in zip(seeds, anchors, strict=True)
    ]


class _Pass:
    """Accepted elements in page order, and how many of them come before each bound."""

    def __init__(self, nodes: Iterable[Element], bounds: set[Element], stop_tag: str, finder: Finder) -> None:
        self.finder = finder
        self.found: list[Element] = []
        self.numbers: dict[Element, int] = {}
        self.marks = [0]
        for node in nodes:
            if node in bounds:
                self.numbers[node] = len(self.marks)
                self.marks.append(len(self.found))
            elif stop_tag and node.tag == stop_tag:
                self.marks.append(len(self.found))
            elif finder.accepts(node):
                self.found.append(node)
        self.marks.append(len(self.found))

    def after(self, seed: Element) -> Iterable[Element]:
        number = self.numbers[seed]
        return self.found[self.marks[number] : self.marks[number + 1]]

    def before(self, seed: Element) -> Iterable[Element]:
        number = self.numbers[seed]
        return self.found[self.marks[number - 1] : self.marks[number]][::-1]

    def below(self, seed: Element) -> Iterable[Element]:
        return map(self.found.__getitem__, range(self.marks[self.numbers[seed]], len(self.found)))

    def above(self, seed: Element) -> Iterator[Element]:
        """A value that is written once for a group may stand in the group's first record."""
        if len(seed):
            yield from reversed([node for node in self.finder.inside(seed) if node is not seed])
        yield from map(self.found.__getitem__, range(self.marks[self.numbers[seed]] - 1, -1, -1))


def slot_of(scope: Scope, seed: Element, view: View) -> Slot | None:
    if scope.anchor is None:
        return view.slot(seed)
    cell = scope.anchor.of(seed)
    return None if cell is None else view.sibling_slot(cell, scope.option == "from-end")


def _along(scope: Scope, seeds: Sequence[Element], finder: Finder) -> Candidates:
    """The seed's whole row or column of the grid."""
    lines: dict[tuple[Grid, int], Iterable[Element]] = {}
    result: Candidates = []
    for seed in seeds:
        if (slot := slot_of(scope, seed, finder.view)) is None:
            result.append(())
            continue
        grid, number = slot[0], slot[1 if scope.kind == "row" else 2]
        if (line := lines.get((grid, number))) is None:
            cells = grid.row(number) if scope.kind == "row" else grid.column(number)
            line = lines[grid, number] = (node for cell in cells for node in finder.inside(cell))
        result.append(line)
    return result


def _vertical(scope: Scope, seeds: Sequence[Element], finder: Finder) -> Candidates:
    """The seed's column, upward or downward from its cell."""
    columns: dict[tuple[Grid, int], tuple[list[int], list[Element]]] = {}
    result: Candidates = []
    for seed in seeds:
        if (slot := slot_of(scope, seed, finder.view)) is None:
            result.append(())
            continue
        grid, r, c = slot
        if (grid, c) not in columns:
            pairs = [(grid.places[cell][0], node) for cell in grid.column(c) for node in finder.inside(cell)]
            columns[grid, c] = [row for row, _ in pairs], [node for _, node in pairs]
        rows, nodes = columns[grid, c]
        if scope.kind == "up":
            result.append(map(nodes.__getitem__, range(bisect_left(rows, r) - 1, -1, -1)))
        else:
            result.append(map(nodes.__getitem__, range(bisect_left(rows, r + 1), len(nodes))))
    return result


KINDS: dict[str, Callable[[Scope, Sequence[Element], Finder], Candidates]] = {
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
