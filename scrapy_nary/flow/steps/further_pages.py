"""What a page of a list shows of the pages after it, whichever way the flow takes to them."""

import re
from collections.abc import Iterator
from math import ceil
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps.next_page import is_marked_next, label_of
from scrapy_nary.flow.steps.statements import Statements, longest_list
from scrapy_nary.flow.web.links import header_links
from scrapy_nary.flow.web.urls import ORIGIN, host_of, page_key
from scrapy_nary.page.text import text_around, text_of

WHOLE = r"\d+(?:[,.'’\s]\d{2,3})*"
_PAGE = r"pag(?:e[ds]?|ina)(?:[_[]?(?:no|num|number|index)]?)?|pg|p|seite|offset|start|skip"
_NUMBERED_PATH = re.compile(rf"(?:[/_-]({_PAGE})[/_-]?|[/_-])(\d{{1,9}})(?:\.\w+|/)?$", re.IGNORECASE)
_PATH_END = re.compile(r"(?:/index)?(?:\.\w+|/)?$")
_NEXT_LABEL = re.compile(r"\W*next(?: page)?\W*", re.IGNORECASE)
_RANGE = re.compile(rf"\b1 ?(?:[-–—]|to) ?(\d+) [^\W\d]+ ({WHOLE})")
_PAGES = re.compile(r"\b(?:page|seite|p[áa]gina) 1 ?(?:[^\W\d]+|/) ?(\d{1,9})", re.IGNORECASE)
_ADDRESSES = "(//a | //button)/@*[name() = 'href' or starts-with(name(), 'data-')]"


class FurtherPages(NamedTuple):
    """`url` is the next page's. `has_more` is None if the page does not say.

    The pager links to so many pages `ahead`. The whole list has so many `stated` pages, and `records`.
    """

    url: str | None = None
    has_more: bool | None = None
    ahead: int = 0
    stated: int = 0
    records: int = 0


class _Place(NamedTuple):
    """Where a number stands in an address, and the rest of that address. In the path it may have no name."""

    name: str
    path: str
    query: frozenset[tuple[str, str]]


def further_pages(scope: Scope, param: str | None, records: int) -> FurtherPages:
    page, shown = scope.fetched, FurtherPages()
    if page.kind == "JSON":
        stated = Statements(page, *longest_list(page.data, records), is_first=scope.number == 1)
        url = stated.link[1] if stated.link and stated.has_more else None
        shown = FurtherPages(url, stated.has_more, 0, stated.pages, stated.total.value if stated.total else 0)
    elif page.kind == "HTML":
        shown = _in_links(scope, param)
        text = text_of(page.document.root) if scope.number == 1 and records else ""
        totals = [
            int(re.sub(r"\D", "", it)[:18]) for size, it in _RANGE.findall(text) if size == str(records)
        ]
        pages = [*(ceil(it / records) for it in totals), *map(int, _PAGES.findall(text)), 0]
        shown = shown._replace(stated=pages[0], records=min(totals, default=0))
    url = next((url for url, rels in header_links(page) if "next" in rels), None)
    return shown._replace(url=url, has_more=True) if url else shown


def names(scope: Scope, url: str) -> bool:
    """Whether a link or a button of the page has that address, whatever it says."""
    found = scope.fetched.document.root.xpath(_ADDRESSES) if scope.page.kind == "HTML" else ()
    return any(page_key(scope.page.resolve(it)) == page_key(url) for it in found if _is_on(it.getparent()))


def _in_links(scope: Scope, param: str | None) -> FurtherPages:
    here = (scope.page.url or "").partition("#")[0]
    own, plain = {it[:2]: (it.query, value) for it, value in _places(here)}, _without_number(here)
    later: dict[_Place, set[int]] = {}
    found: list[tuple[bool, int, str, _Place, int | None]] = []
    other = FurtherPages()
    for link, url in _near_links(scope, _NUMBERED_PATH.sub("", plain.path).rpartition("/")[2]):
        if is_marked_next(link) and (there := _without_number(url)) != plain and there.path == plain.path:
            other = FurtherPages(url, link.tag == "a" or None)
        for place, value in _places(url):
            query, now = own.get(place[:2], (plain.query, None))
            if now is None and place.path != plain.path:
                continue
            if now is None and scope.number > 1:  # A POST has its number elsewhere.
                now = scope.number
            if value <= (now or 0):
                continue
            later.setdefault(place, set()).add(value)
            if not _is_next(link, place.name, now, value, param, scope.number):
                continue
            if place.query >= query:
                found.append((link.tag != "a", value, url, place, now))
            elif place.query < query and scope.number == 1:  # Only the session may know the search there.
                other = other._replace(has_more=True)
    if not found:
        return other
    is_unseen, value, url, place, now = min(found, key=lambda it: (*it[:2], len(it[3].query)))
    stride = value - now if now is not None else 1 if value <= 2 else value
    return FurtherPages(url, not is_unseen or None, 1 + (max(later[place]) - value) // stride)


def _near_links(scope: Scope, name: str) -> Iterator[tuple[Any, str]]:
    """Those that may lead to the list whose path ends with `name`. Few of a page's links do."""
    for link in scope.fetched.document.root.iter("a", "link"):
        href = link.get("href", "")
        is_near = link.tag == "a" and (name in href or href[:1] == "?" or "pag" in href)
        if (is_near or is_marked_next(link)) and _is_on(link):
            url = scope.page.resolve(href).partition("#")[0]
            if host_of(url) == host_of(scope.page.url or ""):
                yield link, url


def _is_on(control: Any) -> bool:
    return "disabled" not in f"{control.get('class')} {control.getparent().get('class')}"


def _is_next(link: Any, name: str, now: int | None, value: int, param: str | None, number: int) -> bool:
    """A number in an address may as well be an id, a size or a day."""
    is_named = name == param or bool(re.fullmatch(_PAGE, name, re.IGNORECASE))
    is_one_more = value == (1 if now is None else now) + 1
    is_counted = is_one_more and value == number + 1 and (number > 1 or not name)
    label = label_of(link)
    if is_marked_next(link) or _NEXT_LABEL.fullmatch(label):
        return is_named or is_counted or (bool(name) and now is None)
    if label.isdecimal():
        is_due = label == str(value if is_one_more and value > 1 else number + 1)
        return is_due and (is_named or (is_counted and _is_in_row(link, label)))
    return is_named and is_one_more and (name != "p" or is_counted)


def _is_in_row(link: Any, label: str) -> bool:
    """Whether the number before or after it stands beside it. A record's id has other neighbours."""
    row = text_around(link, label)
    return bool(re.search(rf"(?<!\d)(?:{int(label) - 1}\W*{label}|{label}\W*{int(label) + 1})", row))


def _without_number(url: str) -> _Place:
    path, _, query = url.partition("?")
    return _Place("", _PATH_END.sub("", ORIGIN.sub("", path)), frozenset(parse_qsl(query)))


def _places(url: str) -> Iterator[tuple[_Place, int]]:
    _, path, query = _without_number(url)
    for name, value in query:
        if value.isdecimal() and len(value) < 10:
            yield _Place(name, path, query - {(name, value)}), int(value)
    if match := _NUMBERED_PATH.search(path):
        yield _Place(match[1] or "", path[: match.start()], query), int(match[2])
