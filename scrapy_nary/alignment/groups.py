"""Groups of like elements: those that play one part in the template, on all of its pages."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice, takewhile
from operator import eq

from lxml.html.defs import tags as html_tags

from scrapy_nary.alignment.site import Shape, Site, likeness
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS, span
from scrapy_nary.page.signature import signature, stem

_MAX_KINDS = 24  # How many groups of one tag and parent an element is compared with.
_ALIKE = 0.75


@dataclass(eq=False, slots=True)
class Group:
    """Children of the elements of `parent`, in page order. `most` is the most that one of those has."""

    parent: "Group | None"
    elements: list[Element] = field(default_factory=list)
    most: int = 1


@dataclass(frozen=True, slots=True)
class _GroupLook:
    marks: frozenset[str]
    shape: Shape
    headers: frozenset[str]
    tag: str
    cells: int  # Of a table row.


class Groups:
    """Every element that may hold a value is in one group. They are found from `tops` down."""

    def __init__(self, site: Site, tops: Sequence[Sequence[Element]]) -> None:
        self.site = site
        self.all: list[Group] = []
        self.of: dict[Element, Group] = {}
        self.paired: set[Element] = set()  # Table rows of which two were found to be one record.
        pending = [Group(None, list(some)) for some in reversed(tops) if some]
        while pending:
            self.all.append(group := pending.pop())
            self.of.update(dict.fromkeys(group.elements, group))
            pending += reversed(list(self._below(group)))

    def in_place_of(self, elements: Collection[Element]) -> list[Element]:
        """All that stand where these do in the template, however they look, in the order of the pages.

        Those with one of their classes may also be in other wrappers, or on other levels of a tree.
        """
        own = {group for it in elements if (group := self.of.get(it))}
        tags, ways, paths = {it.tag for it in elements}, set(map(_way, own)), set(map(_path, own))
        names = set(map(_name, elements))
        found = set(elements)
        for group in (it for it in self.all if it.elements[0].tag in tags):
            if _way(group) in ways:
                found.update(group.elements)
            elif namesakes := [it for it in group.elements if _name(it) in names]:
                path = _path(group)
                found.update(namesakes if any(_are_levels(path, it) for it in paths) else ())
        return self.in_order(found)

    def resembling(self, models: Iterable[Element]) -> Callable[[Element], bool]:
        """Tells whether an element, wherever it stands, looks like one of these."""
        looks = [look for look, _ in Counter(map(self._look, models)).most_common(_MAX_KINDS)]

        @cache
        def is_known(look: _GroupLook) -> bool:
            same = (it for it in looks if (it.tag, it.cells) == (look.tag, look.cells))
            return any(_likeness(look, it, True) >= _ALIKE for it in same)

        return lambda element: is_known(self._look(element))

    def in_order(self, elements: Iterable[Element]) -> list[Element]:
        site = self.site
        return sorted(elements, key=lambda it: (site.pages.index(page := site.page_of[it]), page.number[it]))

    def scattered(self) -> Iterator[Group]:
        """Like groups in different places, as one: the levels of a tree, or a list in several parts."""
        places = defaultdict(list)
        for group in self.all:
            first = group.elements[0]
            if group.parent and len(self.site.shape(first)) > 1 and not self.site.is_in_margin(first):
                around = self._look(group.parent.elements[0]) if first.tag == "tr" else None
                marks = (
                    self.site.marks(first)
                    or self.site.marks(first.getparent())
                    or (around and around.headers)
                    or self._line(first)
                )
                places[first.tag, marks, around and around.headers].append(group)
        for (_, marks, _), groups in places.items():
            if marks and len(groups) > 1 and any(it.most > 1 for it in groups):
                yield from self._united(groups)

    def _line(self, item: Element) -> tuple[str, ...]:
        """For a list's item with several values: their tags, which the levels of a plain tree share."""
        tags = tuple(it.tag for it in self.site.children(item) if it.tag not in ("ul", "ol"))
        return tags[:2] if item.tag == "li" and len(tags) > 1 else ()

    def _united(self, groups: Sequence[Group]) -> Iterator[Group]:
        """The largest with those like it, but for copies, such as one for small screens."""
        site = self.site
        main, *others = sorted(groups, key=lambda it: -len(it.elements))
        shapes = {site.shape(it, 2) for it in main.elements[:_MAX_KINDS]}
        elements, own = list(main.elements), set(main.elements)
        seen = {site.text(it) for it in elements}
        for group in others:
            texts = [site.text(it) for it in group.elements]
            shape = site.shape(group.elements[0], 2)
            is_alike = any(likeness(shape, it) >= _ALIKE for it in shapes) or (
                self._line(group.elements[0]) and not own.isdisjoint(group.elements[0].iterancestors("li"))
            )
            if is_alike and 2 * sum(it in seen for it in texts) < len(texts):
                elements += group.elements
                seen.update(texts)
        if len(elements) > len(main.elements):
            yield Group(main.parent, self.in_order(elements), max(it.most for it in groups))

    def _below(self, group: Group) -> Iterator[Group]:
        by_tag = defaultdict(list)
        for number, parent in enumerate(group.elements):
            for child in self.site.children(parent):
                by_tag[child.tag].append((number, child))
        for children in by_tag.values():
            is_single = len({number for number, _ in children}) == len(children)
            for some in [children] if is_single and children[0][1].tag != "table" else self._sorted(children):
                yield Group(group, [it for _, it in some], max(Counter(n for n, _ in some).values()))

    def _sorted(self, children: Sequence[tuple[int, Element]]) -> list[list[tuple[int, Element]]]:
        """Each child joins the group that it is most like. The commonest looks found the groups."""
        looks = [self._look(child) for _, child in children]
        twins = Counter((number, look.marks) for (number, _), look in zip(children, looks, strict=True))
        repeated = {marks for (_, marks), count in twins.items() if count > 1}
        pages = defaultdict(set)
        for (_, child), look in zip(children, looks, strict=True):
            pages[look.headers].add(self.site.page_of[child])

        def score(look: _GroupLook, other: _GroupLook) -> float:
            """Tables of one page that differ in their headers are about different things."""
            is_other = look.headers and other.headers and likeness(look.headers, other.headers) < 0.5
            if is_other and pages[look.headers] & pages[other.headers]:
                return 0.0
            return _likeness(look, other, look.marks in repeated)

        firsts: list[_GroupLook] = []
        joined: dict[_GroupLook, _GroupLook] = {}
        for look, _ in Counter(looks).most_common():
            scores = [score(look, it) for it in firsts[:_MAX_KINDS]]
            if scores and max(scores) >= _ALIKE:
                joined[look] = firsts[scores.index(max(scores))]
            else:
                firsts.append(joined.setdefault(look, look))
        found = defaultdict(list)
        for child, look in zip(children, looks, strict=True):
            found[joined[look]].append(child)
        return list(found.values())

    def _look(self, element: Element) -> _GroupLook:
        headers: frozenset[str] = frozenset()
        if (
            element.tag == "table"
            and (head := self.site.page_of[element].view.head(element)).marked_header_rows
        ):
            headers = frozenset(text for column in head.headers for text in column)
        return _GroupLook(
            self.site.marks(element),
            self.site.shape(element),
            headers,
            element.tag,
            self._cells(element),
        )

    def _cells(self, row: Element) -> int:
        """With those that reach down into it from a row above."""
        if row.tag != "tr" or not len(row):
            return 0
        is_below_span = row.getparent() in self._spanning or row.getparent().getparent() in self._spanning
        at = self.site.page_of[row].view.slot(row[0]) if is_below_span else None
        return len(at.grid.row(at.row)) if at else len(row)

    @cached_property
    def _spanning(self) -> set[Element]:
        cells = (it for it in self.site.page_of if it.tag in CELL_TAGS and span(it, "rowspan") > 1)
        return {table for it in cells for table in islice(it.iterancestors("table"), 1)}


def _way(group: Group | None) -> tuple[str, ...]:
    """The tags from its elements up to the root."""
    tags = []
    while group:
        tags.append(group.elements[0].tag)
        group = group.parent
    return tuple(tags)


def _path(group: Group) -> tuple[str, ...]:
    return signature(group.elements[0]).path


def _name(element: Element) -> tuple[str, str]:
    return element.tag, stem(element.get("class", ""))


def _are_levels(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Whether two paths are the same, but for a detour that comes back to a tag which is no mere box."""
    short, long = sorted((one, other), key=len)
    start, end = (sum(takewhile(bool, map(eq, short[::order], long[::order]))) for order in (1, -1))
    return any(tag != "div" for tag in short[len(short) - end : start])


def _likeness(one: _GroupLook, other: _GroupLook, is_repeated: bool) -> float:
    """Like markup inside counts most. The same classes make up for half of it."""
    inside, marks = likeness(one.shape, other.shape), likeness(one.marks, other.marks)
    least = min(len(one.shape), len(other.shape))
    if one.cells == other.cells > 1:
        return inside + 0.4 * marks + 0.2 * (one.cells > 2)
    if (
        marks == 1
        and least > (one.tag in html_tags)
        and not one.cells
        and (one.marks or one.tag not in ("div", "table", "section"))
    ):
        inside = max(inside, 0.8 * len(one.shape & other.shape) / least)  # One may lack most fields.
    if one.marks and one.marks == other.marks:
        return inside + (0.45 if is_repeated and max(len(one.shape), len(other.shape)) > 2 else 1.0)
    if least < 2:
        return inside * (0.5 + marks / 2)
    return inside + 0.4 * marks - 0.1
