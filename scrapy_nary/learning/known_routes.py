"""Routes for values whose places are all known, which guard against what no record has shown yet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from scrapy_nary.learning.filter_tests import is_own, is_positional
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.labels import as_label
from scrapy_nary.page.text import text_of
from scrapy_nary.wrapper.filters import Clause, Test
from scrapy_nary.wrapper.routes import Hit
from scrapy_nary.wrapper.rules import Route
from scrapy_nary.wrapper.scopes import RouteScope

_MAX_WORDS = 12
_USES = 3  # Of each word, on average, in a column that has a fixed set of them.
_MAX_TEXTS = 7
_SHORT = r"^(?=.{0,200}$)"  # It bounds the time that a failing match takes.
_TOKEN = re.compile(r"\w+|\S")
_ANY = ".+?"


class ValuePlace(NamedTuple):
    page: PageIndex
    element: Element
    value: str


def goes_by_order(route: Route, is_ambiguous: bool) -> bool:
    """Whether nothing but its place among its like tells the value."""
    tests = [test for clause in route.filter for test in clause if not test.negated]
    if any(is_own(it, "after", "own-label", "caption", "icon", "unit") for it in tests):
        return False
    is_placed = any(is_positional(it) and it.property != "column" for it in tests)
    return is_ambiguous or is_placed or route.nth > 1 or not tests


def by_words(first: Route, own: Sequence[ValuePlace], columns: Sequence[Sequence[ValuePlace]]) -> list[Route]:
    """For like siblings, some of which have a fixed set of words: a gap then shifts none of them.

    A value is known by its word, by its place where no sibling is missing, or as the one with no known word.
    """
    element, parents = own[0].element, {it.element.getparent() for it in own}
    others = [
        it
        for it in columns
        if it is not own
        and it
        and (it[0].element.tag, it[0].element.get("class")) == (element.tag, element.get("class"))
        if any(
            place.element.getparent() in parents and place.element is not element for place in (it[0], it[-1])
        )
    ]
    known = list(map(_words, others))
    if not others or element.tag in CELL_TAGS or not (_words(own) or any(known)):
        return []
    base = _shared(own, "self", "class") or _shared(own, "parent", "class")
    route = Route(first.scope, element.tag)
    fullest = max(own, key=lambda it: len(it.element.getparent()))
    place = (*_shared([fullest], "parent", "children"), *_shared([fullest], "self", "position"))
    if len(place) < 2:
        return []
    foreign = tuple(Test("self", "text", word, True) for words in known for word in words)
    routes = [replace(route, filter=((*base, *place, *foreign),))]
    if words := _words(own):
        return [replace(route, filter=tuple((*base, Test("self", "text", it)) for it in words)), *routes]
    return [*routes, replace(route, filter=((*base, *foreign),))] if all(known) else routes


def _words(column: Sequence[ValuePlace]) -> list[str]:
    return fixed_words([it.value for it in column])


def fixed_words(values: Sequence[str]) -> list[str]:
    """The few words that these values repeat, such as "New" and "Used"; none if they are free text."""
    words = sorted(set(values))
    is_fixed = 1 < len(words) <= min(_MAX_WORDS, len(values) / _USES)
    return words if is_fixed and all(it == as_label(it) and it[0].isalpha() for it in words) else []


def _shared(places: Sequence[ValuePlace], axis: str, name: str) -> Clause:
    """A test of this property that all pass, if there is one."""
    elements = ((it.element if axis == "self" else it.element.getparent(), it.page.view) for it in places)
    values = set.intersection(*(set(PROPERTIES[name](*it)) for it in elements))
    return tuple(Test(axis, name, it) for it in sorted(values)[:1])


def whole_cells(own: Sequence[ValuePlace]) -> list[Route]:
    """To the cells of a table's rows that hold these values, by their header or else by their column."""
    cells = [it._replace(element=at.cell) for it in own if (at := it.page.view.slot(it.element))]
    tests = cells and (_shared(cells, "self", "header") or _shared(cells, "self", "column"))
    return [Route(RouteScope("inside"), cells[0].element.tag, (tests,))] if tests else []


def from_line(first: Route, own: Sequence[ValuePlace]) -> list[Route]:
    """For a value in a line with links, such as a byline: a cut by the line's own words and signs.

    It gives the same value where a name in the line is no link.
    """
    lines = [it._replace(element=it.element.getparent()) if it.element.tag == "a" else it for it in own]
    forms = list(map(_form, lines))
    form = Counter(forms).most_common(1)[0][0]
    usual = [it for it, its in zip(lines, forms, strict=True) if its == form]
    if "link" not in form or "own" not in form or len(usual) < max(2, len(lines) / 2):
        return []
    line, values = usual[0].element, [it.value for it in usual]
    texts = list(zip(*map(_texts, usual), strict=True))
    at = next((n for n, some in enumerate(texts) if all(map(str.__contains__, some, values))), None)
    if at is None:
        return []
    pieces: list[str] = []
    for number, (kind, some) in enumerate(zip(form, texts, strict=True)):
        if number == at:
            before, _, after = zip(*map(str.partition, some, values), strict=True)
            pieces += [*_pattern(before), f"({_ANY})", *_pattern(after)]
        else:
            pieces += [_ANY] if kind == "link" else _pattern(some)
    pieces = [it for it, before in zip(pieces, ["", *pieces], strict=False) if not it == before == _ANY]
    at = pieces.index(f"({_ANY})")
    if _ANY in (*pieces[max(at - 1, 0) : at], *pieces[at + 1 : at + 2]) or len(pieces) == 1:
        return []  # Nothing parts the value from its neighbour.
    tests = _shared(lines, "self", "class") or (_shared(lines, "self", "column") * (line.tag in CELL_TAGS))
    if not tests and first.scope.kind == "page":
        return []
    return [Route(first.scope, line.tag, (tests,), regexp=_SHORT + r"\s*".join(pieces) + "$")]


def by_word_before(first: Route, own: Sequence[ValuePlace]) -> list[Route]:
    """For the address of one of a line's links: a name that is no link then does not shift it."""
    tests = (it for clause in first.filter for it in clause if it.axis == "self" and not it.negated)
    if any(it.property.startswith(("class", "link", "attribute")) for it in tests):
        return []
    forms = (_form(it._replace(element=it.element.getparent())) for it in own)
    if not any("own" in it and it.count("link") > 1 for it in forms):
        return []
    word = _shared(own, "self", "after-word")
    line = _shared(own, "parent", "class") or _shared(own, "parent", "tag") * (first.scope.kind != "page")
    return [Route(first.scope, "a", ((*line, *word),), first.reading)] if line and word else []


def is_unlinked(hit: Hit) -> bool:
    """Whether `from_line` cut it out, and it is no link's text. Such a value has no element to line up."""
    return hit.route.regexp.startswith(_SHORT) and all(
        text_of(it) != hit.value for it in hit.element.iter("a")
    )


def _form(line: ValuePlace) -> tuple[str, ...]:
    start, end = line.page.spans[line.element]
    holders = (it.holder for it in line.page.nodes[start:end]) if end - start <= _MAX_TEXTS else ()
    return tuple("own" if it is line.element else "link" if it.tag == "a" else "other" for it in holders)


def _texts(line: ValuePlace) -> list[str]:
    return [it.text for it in line.page.nodes[slice(*line.page.spans[line.element])]]


def _pattern(texts: Sequence[str]) -> list[str]:
    """Any text, between the words and signs that these start with and the signs that they end with."""
    tokens = [_TOKEN.findall(it) for it in texts]
    start = list(takewhile(lambda it: not it[0].isdigit(), _common_start(tokens)))
    rests = [it[len(start) :][::-1] for it in tokens]
    end = list(takewhile(lambda it: not it.isalnum(), _common_start(rests)))[::-1]
    middle = [_ANY] * any(len(it) > len(end) for it in rests)
    return [*map(_literal, start), *middle, *map(_literal, end)]


def _common_start(tokens: Sequence[Sequence[str]]) -> list[str]:
    return [it[0] for it in takewhile(lambda it: len(set(it)) == 1, zip(*tokens, strict=False))]


def _literal(token: str) -> str:
    return rf"\b{token}\b" if token.isalnum() else re.escape(token)
