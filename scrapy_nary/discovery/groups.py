"""Groups of like elements: those that play one part in the template, on all of its pages."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from scrapy_nary.discovery.pages import Shape, Site, likeness, marks_of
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


class Groups:
    """Every element that may hold a value is in one group. They are found from the roots down."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.all: list[Group] = []
        self.of: dict[Element, Group] = {}
        views = [page.view for page in site.pages]
        pending = [Group(None, [view.tree(name) for view in views]) for name in ("json", "page")]
        while pending:
            self.all.append(group := pending.pop())
            self.of.update(dict.fromkeys(group.elements, group))
            pending += reversed(list(self._below(group)))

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
        firsts: list[_Look] = []
        joined: dict[_Look, _Look] = {}
        for look, _ in Counter(looks).most_common():
            scores = [_likeness(look, it, look.marks in repeated) for it in firsts[:_MAX_KINDS]]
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
        return _Look(marks_of(element), self.site.shape(element), headers)


def _likeness(one: _Look, other: _Look, is_repeated: bool) -> float:
    """Like markup inside counts most. The same classes make up for half of it."""
    if one.headers and other.headers and likeness(one.headers, other.headers) < 0.5:
        return 0.0
    inside, marks = likeness(one.shape, other.shape), likeness(one.marks, other.marks)
    if one.marks and one.marks == other.marks:
        return inside + (0.45 if is_repeated else 1.0)
    if min(len(one.shape), len(other.shape)) < 2:
        return inside * (0.5 + marks / 2)
    return inside + 0.4 * marks - 0.1
