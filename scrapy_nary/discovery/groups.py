"""Groups of like elements: those that play one part in the template, on all of its pages."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lxml.html.defs import tags as html_tags

from scrapy_nary.discovery.pages import Shape, Site, likeness
from scrapy_nary.page.document import Element

_MAX_KINDS = 24  # How many groups of one tag and parent an element is compared with.
_ALIKE = 0.75


@dataclass(eq=False, slots=True)
class Group:
    """Children of the elements of `parent`, in page order. `most` is the most that one of those has."""

    parent: "Group | None"
    elements: list[Element] = field(default_factory=list)
    most: int = 1


@dataclass(frozen=True, slots=True)
class _Look:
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
        pending = [Group(None, list(some)) for some in reversed(tops) if some]
        while pending:
            self.all.append(group := pending.pop())
            self.of.update(dict.fromkeys(group.elements, group))
            pending += reversed(list(self._below(group)))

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
                )
                places[first.tag, marks, around and around.headers].append(group)
        for (_, marks, _), groups in places.items():
            if marks and len(groups) > 1 and any(it.most > 1 for it in groups):
                yield from self._united(groups)

    def _united(self, groups: Sequence[Group]) -> Iterator[Group]:
        """The largest with those like it, but for copies, such as one for small screens."""
        site = self.site
        main, *others = sorted(groups, key=lambda it: -len(it.elements))
        shapes = {site.shape(it, 2) for it in main.elements[:20]}
        elements = list(main.elements)
        seen = {tuple(site.texts(it)[:9]) for it in elements}
        for group in others:
            texts = [tuple(site.texts(it)[:9]) for it in group.elements]
            shape = site.shape(group.elements[0], 2)
            if 2 * sum(it in seen for it in texts) < len(texts) and any(
                likeness(shape, it) >= _ALIKE for it in shapes
            ):
                elements += group.elements
                seen.update(texts)
        if len(elements) > len(main.elements):
            elements.sort(key=lambda it: (site.pages.index(page := site.page_of[it]), page.number[it]))
            yield Group(main.parent, elements, max(it.most for it in groups))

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

        def score(look: _Look, other: _Look) -> float:
            """Tables of one page that differ in their headers are about different things."""
            is_other = look.headers and other.headers and likeness(look.headers, other.headers) < 0.5
            if is_other and pages[look.headers] & pages[other.headers]:
                return 0.0
            return _likeness(look, other, look.marks in repeated)

        firsts: list[_Look] = []
        joined: dict[_Look, _Look] = {}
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

    def _look(self, element: Element) -> _Look:
        headers: frozenset[str] = frozenset()
        if (
            element.tag == "table"
            and (head := self.site.page_of[element].view.head(element)).marked_header_rows
        ):
            headers = frozenset(text for column in head.headers for text in column)
        return _Look(
            self.site.marks(element),
            self.site.shape(element),
            headers,
            element.tag,
            len(element) * (element.tag == "tr"),
        )


def _likeness(one: _Look, other: _Look, is_repeated: bool) -> float:
    """Like markup inside counts most. The same classes make up for half of it."""
    inside, marks = likeness(one.shape, other.shape), likeness(one.marks, other.marks)
    least = min(len(one.shape), len(other.shape))
    if one.cells == other.cells > 2:
        return inside + 0.4 * marks + 0.2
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
