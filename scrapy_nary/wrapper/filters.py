"""Tests on an element and its neighbours, and the filters that are made of them."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from itertools import islice
from typing import NamedTuple, cast

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.features import PROPERTIES, hides, rewords
from scrapy_nary.page.labels import labels_of
from scrapy_nary.page.signature import NAME_PART, stem_pattern
from scrapy_nary.page.text import collapse
from scrapy_nary.page.view import View

ANY_TAG = "*"
MAX_INSIDE = 200  # How many children or descendants a test looks at.
# What can be told from the text of the class attribute.
_ON_CLASS = frozenset({"class", "classes", "class-stem", "class-word"})
# Properties by the time that a test of them takes. Any other reads texts or a grid.
_MARKUP = _ON_CLASS.union(
    "tag exists id-stem attribute has-attribute link-start link-path banner".split(), ["struck"]
)
_COUNTING = frozenset({"position", "position-from-end", "children"})
_NEAR = ("self", "parent", "grandparent", "great-grandparent", "previous", "next", "ancestor")

Keep = Callable[[Element], bool]
ClassTest = Callable[[str], bool]


class Test(NamedTuple):
    """Some element on `axis` has `value` among the values of `property`; or, if `negated`, none has."""

    axis: str
    property: str
    value: str
    negated: bool = False


Clause = tuple[Test, ...]
# An element passes if it passes every test of some clause.
Filter = tuple[Clause, ...]
PASS_ALL: Filter = ((),)
OUTSIDE_TEASERS = Test("self", "teaser", "", negated=True)


def parent_of(element: Element) -> Element | None:
    """The parent, looking through ``tbody``, which browsers add and servers may leave out."""
    parent = element.getparent()
    return parent.getparent() if parent is not None and parent.tag == "tbody" else parent


def _up(levels: int) -> Callable[[Element], Iterable[Element]]:
    def axis(element: Element) -> Iterable[Element]:
        for _ in range(levels):
            if (element := parent_of(element)) is None:
                return ()
        return (element,)

    return axis


AXES: dict[str, Callable[[Element], Iterable[Element]]] = {
    "self": lambda element: (element,),
    "parent": _up(1),
    "grandparent": _up(2),
    "great-grandparent": _up(3),
    "ancestor": lambda element: element.iterancestors(),
    "previous": lambda element: islice(element.itersiblings(etree.Element, preceding=True), 1),
    "next": lambda element: islice(element.itersiblings(etree.Element), 1),
    "child": lambda element: islice(element.iterchildren(etree.Element), MAX_INSIDE),
    "descendant": lambda element: islice(element.iterdescendants(etree.Element), MAX_INSIDE),
}


def bind(rule: Filter, view: View) -> Keep | None:
    """The filter as a function of an element of this page, or None if every element passes."""
    if () in rule:
        return None
    if not view.remembers:
        return _compiled(rule)(view)
    if (keep := view.memo.get(("filter", rule))) is None:
        keep = view.memo["filter", rule] = cache(_compiled(rule)(view))
    return keep


@lru_cache(maxsize=4096)
def _compiled(rule: Filter) -> Callable[[View], Keep]:
    """Quick tests come first. One on markup alone is the same function on every page."""
    clauses = [[(it, _bind_anywhere(it)) for it in sorted(clause, key=time_rank)] for clause in rule]

    def on_page(view: View) -> Keep:
        keeps = [_all([keep or _bind_test(test, view) for test, keep in clause]) for clause in clauses]
        return keeps[0] if len(keeps) == 1 else lambda element: any(keep(element) for keep in keeps)

    if all(keep for clause in clauses for _, keep in clause):
        anywhere = on_page(cast(View, None))
        return lambda view: anywhere
    return on_page


def _bind_anywhere(test: Test) -> Keep | None:
    is_markup = test.property in _MARKUP | _COUNTING and test.axis != "ancestor"
    return _bind_test(test, cast(View, None)) if is_markup else None


def time_rank(test: Test) -> int:
    """A rank, from 0, for the time that a test takes."""
    work = 0 if test.property in _MARKUP else 1 if test.property in _COUNTING else 4
    return work + (0 if test.axis == "self" else 1 if test.axis in _NEAR else 2)


@lru_cache(maxsize=256)
def split_on_class(rule: Filter) -> tuple[ClassTest, Filter] | None:
    """What the filter asks of an element's own class, and the rest; or None if it asks for no class."""
    tests = [it for it in rule[0] if it.axis == "self" and it.property in _ON_CLASS] if len(rule) == 1 else []
    if all(test.negated for test in tests):
        return None
    wanted = [(_class_test(test.property, test.value), not test.negated) for test in tests]
    passes = lru_cache(maxsize=2048)(lambda names: all(has(names) == answer for has, answer in wanted))
    return passes, (tuple(test for test in rule[0] if test not in tests),)


def _class_test(name: str, value: str) -> ClassTest:
    if name == "class":
        return lambda names: value in names and value in names.split()
    if name == "classes":
        return lambda names: value == collapse(names)
    if name == "class-word":
        return lambda names: value in names and value in NAME_PART.findall(names)
    find = stem_pattern(value).search
    return lambda names: find(names) is not None


def _all(tests: list[Keep]) -> Keep:
    if len(tests) == 1:
        return tests[0]
    first, rest = tests[0], _all(tests[1:])
    return lambda element: first(element) and rest(element)


def _bind_test(test: Test, view: View) -> Keep:
    has = _has(test.property, test.value, view)
    holds = has if test.axis == "self" else _below(has) if test.axis == "ancestor" else _along(test.axis, has)
    return (lambda element: not holds(element)) if test.negated else holds


def _has(name: str, value: str, view: View) -> Keep:
    if name in _ON_CLASS:
        has = _class_test(name, value)
        return lambda element: has(element.get("class", ""))
    if name == "id-stem":
        find = stem_pattern(value).search
        return lambda element: find(element.get("id", "")) is not None
    if name == "attribute" and (parts := value.partition("="))[0].isidentifier():
        return lambda element: element.get(parts[0]) == parts[2]
    if name == "link-start":
        return lambda element: (element.get("href") or element.get("src") or "").startswith(value)
    if name == "tag":
        return lambda element: element.tag == value
    if name == "position" and value in ("1", "2", "3"):
        return partial(_is_at, int(value))
    if name == "hidden" and not value:
        is_under_hidden = _below(hides)
        return lambda element: hides(element) or is_under_hidden(element)
    values = PROPERTIES[name]
    if name == "own-label":  # Most elements are ruled out by the quicker of the two.
        return lambda element: value in labels_of(element, view) and value in values(element, view)
    if name == "link-path":
        return lambda it: value in (it.get("href") or it.get("src") or "") and value in values(it, view)
    if name == "wording":
        return lambda element: any(rewords(text, value) for text in values(element, view))
    if name == "header-part":
        return lambda element: any(value in header for header in values(element, view))
    return lambda element: value in values(element, view)


def _is_at(position: int, element: Element) -> bool:
    tag = element.tag
    while position and (element := element.getprevious()) is not None:
        position -= element.tag == tag
    return position == 1


def _along(name: str, has: Keep) -> Keep:
    if name == "parent":
        return lambda element: (parent := parent_of(element)) is not None and has(parent)
    axis = AXES[name]
    return lambda element: any(map(has, axis(element)))


def _below(holds: Keep) -> Keep:
    """Whether an ancestor passes, asking each ancestor once."""
    known: dict[Element, bool] = {}

    def below(element: Element) -> bool:
        if (answer := known.get(element.getparent())) is not None:
            return answer
        trail, answer = [], False
        while (element := element.getparent()) is not None:
            if element in known:
                answer = known[element]
                break
            trail.append(element)
            if answer := holds(element):
                break
        for node in trail:
            known[node] = answer
        return answer

    return below
