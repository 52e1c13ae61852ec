"""Following one route from all the seeds of a page."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from scrapy_nary.page.document import Element
from scrapy_nary.page.readings import Reader, flat_reader, reader
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.filters import Keep
from scrapy_nary.wrapper.rules import Route, Value
from scrapy_nary.wrapper.scopes import NEAREST_KINDS, Frame, candidates


@dataclass(slots=True)  # Not frozen, which would make extraction slower.
class Hit:
    """A value, the first element that holds it, and the route that found it. A list has its `items`."""

    value: Value
    element: Element
    route: Route
    items: Sequence[Element] = ()


Hits = list[Hit | None]

_UNSHARED_KINDS = frozenset({"self", "inside", "after", "before"})


def is_same_place(hit: Hit, other: Hit) -> bool:
    """Whether both read one text of the page, from one element or from one around the other."""
    one, two = hit.element, other.element
    return hit.value == other.value and (
        one is two or one in two.iterancestors() or two in one.iterancestors()
    )


def value_reader(reading: str, cut: str, view: View) -> Reader:
    """A function from an element to its value, which is empty if there is none."""
    if not cut and not view.remembers:
        return flat_reader(reading)
    read = text_reader(reading, view)
    if not cut:
        return lambda element: read(element).replace("\n", " ")
    find = compiled(cut).search
    return lambda element: " ".join((match[1] or "").split()) if (match := find(read(element))) else ""


def text_reader(reading: str, view: View) -> Reader:
    """It reads an element once, as several columns may be cut from one text."""
    if (read := view.memo.get(reading)) is None:
        read = view.memo[reading] = _Texts(reader(reading)).__getitem__
    return read


class _Texts(dict[Element, str]):
    """As `functools.cache`, which takes longer to set up than a small page takes to read."""

    def __init__(self, read: Reader) -> None:
        self._read = read

    def __missing__(self, element: Element) -> str:
        text = self[element] = self._read(element)
        return text


@lru_cache(maxsize=8192)
def compiled(cut: str) -> re.Pattern[str]:
    return re.compile(cut, re.DOTALL)


def characters_before(match: re.Match[str]) -> int:
    """How many characters, white space aside, a regexp leaves before its value."""
    return len("".join(match.string[: match.start(1)].split()))


def follow(route: Route, frame: Frame, asked: Iterable[int] | None = None) -> Hits:
    """What the route finds from each seed, or from those whose numbers are `asked`."""
    scopes, keep = candidates(route.scope, frame, route.tag, route.filter, asked)
    if route.nth == 1 and not route.separator:
        if route.scope.kind in NEAREST_KINDS:
            return _nearests(route, scopes, value_reader(route.reading, route.regexp, frame.view))
        return _firsts(route, scopes, keep, value_reader(route.reading, route.regexp, frame.view))
    pick = _picker(route, frame.view)
    distinct = {id(scope): scope for scope in scopes}
    hits = {key: pick(scope if keep is None else filter(keep, scope)) for key, scope in distinct.items()}
    return [hits[id(scope)] for scope in scopes]


def _firsts(route: Route, scopes: list[Iterable[Element]], keep: Keep | None, read: Reader) -> Hits:
    """The usual case, and the inner loop of extraction."""
    may_share = len(scopes) > 1 and route.scope.kind not in _UNSHARED_KINDS
    distinct = dict(zip(map(id, scopes), scopes, strict=True)) if may_share else {}
    is_shared = 0 < len(distinct) < len(scopes)
    column: Hits = []
    for scope in distinct.values() if is_shared else scopes:
        for element in scope:
            if (keep is None or keep(element)) and (value := read(element)):
                column.append(Hit(value, element, route))
                break
        else:
            column.append(None)
    return list(map(dict(zip(distinct, column, strict=True)).get, map(id, scopes))) if is_shared else column


def _nearests(route: Route, scopes: list[Iterable[Element]], read: Reader) -> Hits:
    """These scopes come sifted. A value that a group shares is read once."""
    firsts = [next(iter(scope), None) for scope in scopes]
    found = (element for element in set(firsts) if element is not None)
    hits = {e: Hit(value, e, route) for e in found if (value := read(e))}
    return list(map(hits.get, firsts))


def _picker(route: Route, view: View) -> Callable[[Iterable[Element]], Hit | None]:
    read = value_reader(route.reading, route.regexp, view)
    stops_at_blank = route.scope.kind in NEAREST_KINDS
    values: dict[Element, str] = {}

    def nth(elements: Iterable[Element]) -> Hit | None:
        left = route.nth
        for element in elements:
            if (value := values.get(element)) is None:
                value = values[element] = read(element)
            if (value or stops_at_blank) and not (left := left - 1):
                return Hit(split(value, route.separator), element, route) if value else None
        return None

    def every(elements: Iterable[Element]) -> Hit | None:
        found = {element: value for element in elements if (value := read(element))}
        order = list(found)[:: -1 if route.scope.kind == "before" else 1]
        items = [found[element] for element in order]
        return Hit(" ".join(items) if route.joined else items, order[0], route, order) if found else None

    return nth if route.nth else every


def split(text: str, separator: str) -> Value:
    return [part.strip() for part in text.split(separator) if part.strip()] if separator else text
