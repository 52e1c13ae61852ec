"""Tests on an element and its neighbours, and the filters that are made of them."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from itertools import islice, repeat
from typing import NamedTuple

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.features import PROPERTIES, rewords
from scrapy_nary.page.labels import words_before
from scrapy_nary.page.lines import line_after
from scrapy_nary.page.signature import NAME_PART, stem_pattern
from scrapy_nary.page.teasers import is_in_teaser
from scrapy_nary.page.text import collapse
from scrapy_nary.page.tree import is_or_is_in
from scrapy_nary.page.view import View
from scrapy_nary.page.vocabulary import hides

ANY_TAG = "*"
MAX_INSIDE = 200  # How many children or descendants a test looks at.
# What can be told from the text of the class attribute.
_ON_CLASS = frozenset({"class", "classes", "class-stem", "class-word"})
# Properties by the time that a test of them takes. Any other reads texts or a grid.
_MARKUP = _ON_CLASS.union(
    "tag exists id-stem attribute has-attribute link-start link-path banner".split(), ["struck"]
)
_COUNTING = frozenset({"position", "position-from-end", "children"})
UPWARD = ("parent", "grandparent", "great-grandparent", "ancestor")
_NEAR = ("self", "previous", "next", *UPWARD)

Keep = Callable[[Element], bool]
Check = Callable[[View, Element], bool]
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


def _children(element: Element) -> Iterable[Element]:
    if len(element) > MAX_INSIDE:
        return islice(element.iterchildren(etree.Element), MAX_INSIDE)
    return [it for it in element[:] if it.tag.__class__ is str]  # Quicker to make than lxml's iterator.


AXES: dict[str, Callable[[Element], Iterable[Element]]] = {
    "self": lambda element: (element,),
    "parent": _up(1),
    "grandparent": _up(2),
    "great-grandparent": _up(3),
    "ancestor": lambda element: element.iterancestors(),
    "previous": lambda element: islice(element.itersiblings(etree.Element, preceding=True), 1),
    "next": lambda element: islice(element.itersiblings(etree.Element), 1),
    "line": line_after,
    "child": _children,
    "descendant": lambda element: islice(element.iterdescendants(etree.Element), MAX_INSIDE),
}


def bind(rule: Filter, view: View) -> Keep | None:
    """The filter as a function of an element of this page, or None if every element passes."""
    if (check := compile_filter(rule)) is None:
        return None
    if not view.remembers:
        return partial(check, view)
    if (keep := view.memo.get(("filter", rule))) is None:
        keep = view.memo["filter", rule] = cache(partial(check, view))
    return keep


@lru_cache(maxsize=4096)
def compile_filter(rule: Filter) -> Check | None:
    if () in rule:
        return None
    clauses = list(map(_compile_clause, rule))
    return clauses[0] if len(clauses) == 1 else lambda view, element: any(it(view, element) for it in clauses)


def _compile_clause(clause: Clause) -> Check:
    """Quick tests come first."""
    checks = [(_compile_test(*test[:3]), test.negated) for test in sorted(clause, key=time_rank)]

    def passes(view: View, element: Element) -> bool:
        for check, negated in checks:  # noqa: SIM110 (a generator takes three times as long)
            if check(view, element) == negated:
                return False
        return True

    return checks[0][0] if len(checks) == 1 and not checks[0][1] else passes


def positive(clause: Clause, axis: str, *names: str) -> Test | None:
    for test in clause:
        if test.axis == axis and test.property in names and not test.negated:
            return test
    return None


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


@lru_cache(maxsize=4096)
def _compile_test(axis: str, name: str, value: str) -> Check:
    has = _has(name, value)
    if axis == "self":
        return has
    if axis == "ancestor":
        return _below(has)
    if axis == "parent":
        return lambda view, element: (parent := parent_of(element)) is not None and has(view, parent)
    along = AXES[axis]
    return lambda view, element: any(map(has, repeat(view), along(element)))


def _has(name: str, value: str) -> Check:
    if name in _ON_CLASS:
        has = _class_test(name, value)
        return lambda view, element: has(element.get(b"class", ""))
    if name == "id-stem":
        find = stem_pattern(value).search
        return lambda view, element: find(element.get("id", "")) is not None
    if name == "attribute" and (parts := value.partition("="))[0].isidentifier():
        return lambda view, element: element.get(parts[0]) == parts[2]
    if name == "link-start":
        return lambda view, element: (element.get("href") or element.get("src") or "").startswith(value)
    if name == "tag":
        return lambda view, element: element.tag == value
    if name == "position" and value in ("1", "2", "3"):
        return partial(_is_at, int(value))
    if name == "hidden" and not value:
        is_under_hidden = _below(lambda view, element: hides(element))
        return lambda view, element: hides(element) or is_under_hidden(view, element)
    if name == "teaser" and not value:
        return lambda view, element: is_in_teaser(element, view)
    values = PROPERTIES[name]
    if name in ("label", "own-label"):  # Most elements are ruled out by the text alone.
        return lambda view, it: words_before(it, view).text == value and value in values(it, view)
    if name == "text":
        first = value.partition(" ")[0]
        return lambda view, it: (len(it) > 0 or first in (it.text or "")) and value in values(it, view)
    if name == "unit":  # libxml2 reads a box's text far sooner than `text_of`.
        word = value.casefold()
        return lambda view, it: word in _whole_text(it).casefold() and value in values(it, view)
    if name == "link-path":
        return lambda view, it: value in (it.get("href") or it.get("src") or "") and value in values(it, view)
    if name == "wording":
        return lambda view, element: any(rewords(text, value) for text in values(element, view))
    if name == "header-part":
        return lambda view, element: any(value in header for header in values(element, view))
    return lambda view, element: value in values(element, view)


def _whole_text(element: Element) -> str:
    return etree.tostring(element, method="text", encoding=str, with_tail=False)


def _is_at(position: int, view: View, element: Element) -> bool:
    tag = element.tag
    while position and (element := element.getprevious()) is not None:
        position -= element.tag == tag
    return position == 1


def _below(holds: Check) -> Check:
    """Whether an ancestor passes, asking each ancestor once."""

    def below(view: View, element: Element) -> bool:
        if (known := view.memo.get(holds)) is None:
            known = view.memo[holds] = {None: False}
        if (parent := element.getparent()) in known:
            return known[parent]
        return is_or_is_in(parent, partial(holds, view), known)

    return below
