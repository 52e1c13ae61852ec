"""What a JSON reply says, outside its records, of the rest of its list."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from scrapy_nary.flow.expressions.jmespath import decoded_json
from scrapy_nary.flow.web.links import header_links
from scrapy_nary.flow.web.response import FetchedPage

# Keys, places in lists, and None for every member of a list.
KeyPath = tuple[str | int | None, ...]

PAGING_HEADER = re.compile(r"(?i).*(?:total.*|next-?(?:page|token)|cursor|continuation(?:-?token)?)")
# Keys, as `plain_name` gives them.
CURSOR = re.compile(
    r"\w*(?:cursor|after|continu(?:e|ation)|marker|bookmark|scrollid|(?:page|next)token)\w*|next"
)
_NEXT = re.compile(r"(?:\w*next|more)(?:page|results|records)?(?:ur[il]|link|href|path|cursor|token|offset)?")
_MAY_BE_NEXT = re.compile(r"(?!has|is)\w*next\w*")
_BACK = re.compile(r"prev|before|start(?!ing)|first|self|current")
_MORE = re.compile(r"(?:has|is)(?:next|more)\w*|(?:next|more)(?:page|results|available)?")
_PAGES = re.compile(r"(?:x(?:wp)?)?(?:total|num|nb)?pages|pagecount|lastpage")
_CUT = re.compile(r"(?:is)?truncated|exceededtransferlimit")
_LAST = re.compile(r"(?:is)?last(?:page)?")
_TOTAL = re.compile(
    r"(?:x(?:wp)?)?total(?:count|results|items|records|entries|elements|hits|rows)?|recordsfiltered"
    r"|(?:\w*rows)?count|nbhits|numfound"
)
_ADDRESS = re.compile(r"https?:|[/?]|\S*\?\S*=")
_LARGEST_PAGE = 1000


def plain_name(name: str) -> str:
    """``variables.perPage`` and ``per_page`` are both `perpage`."""
    return re.sub("[^a-z]", "", name.rpartition(".")[2].lower())


def whole_number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else None


def query_for(path: KeyPath) -> str:
    def step(it: str | int | None) -> str:
        if not isinstance(it, str):
            return "[]" if it is None else f"[{it}]"
        return "." + (it if re.fullmatch(r"[A-Za-z_]\w*", it, re.ASCII) else json.dumps(it))

    return "".join(map(step, path)).removeprefix(".") or "@"


class Statement(NamedTuple):
    """`keys` lead to the value."""

    query: str
    keys: tuple[str, ...]
    value: Any

    @property
    def key(self) -> str:
        """``total.value`` is the total."""
        return next((it for it in reversed(self.keys) if it != "value"), "")

    def is_under(self, name: re.Pattern[str]) -> bool:
        return any(name.fullmatch(plain_name(it)) for it in self.keys[-2:])


class Statements:
    """`all` of them, the nearest to the list first, and those of the headers last.

    The list is at `path`, and has `size` records. Totals count only if the page `is_first`.
    """

    def __init__(self, reply: FetchedPage, path: KeyPath, size: int, *, is_first: bool) -> None:
        self._reply, self._size, self._is_first = reply, size, is_first
        self.all = list(_statements(next(iter(decoded_json(reply.data)), reply.data), (), path))
        for name in (it.decode("latin-1").lower() for it in reply.response.headers):
            if PAGING_HEADER.fullmatch(name) and (value := reply.header(name)):
                self.all.append(Statement(f"$page.headers.{name}", (name,), whole_number(value) or value))

    def named(self, name: re.Pattern[str], kind: type) -> list[Statement]:
        return [it for it in self.all if name.fullmatch(plain_name(it.key)) and type(it.value) is kind]

    @cached_property
    def link(self) -> tuple[dict[str, str], str] | None:
        """The attributes by which `<paginate>` finds the next page's address, and that address."""
        links = [({"next-rel": "next"}, url) for url, rels in header_links(self._reply) if "next" in rels]
        links += [
            ({"next": it.query}, self._reply.resolve(it.value))
            for it in self.all
            if it.is_under(_NEXT) and isinstance(it.value, str) and _ADDRESS.match(it.value)
        ]
        return next(iter(links), None)

    @cached_property
    def cursors(self) -> list[Statement]:
        found = (it for it in self.all if it.is_under(_MAY_BE_NEXT) or it.is_under(CURSOR))
        return [it for it in found if it.value and it.value is not True and not _BACK.search(it.key.lower())]

    @property
    def total(self) -> Statement | None:
        """If it is that of more pages, from this one on. A `count` may be that of this page."""
        total = self._total if self._is_first else None
        return total if total and total.value > self._size > 0 else None

    @property
    def pages(self) -> int:
        """How many the list is said to have, or 0."""
        stated = (it.value for it in self.named(_PAGES, int) if self._is_first and self._size)
        return next(stated, -(-self.total.value // self._size) if self.total else 0)

    @cached_property
    def _total(self) -> Statement | None:
        found = (it for it in self.named(_TOTAL, int) if it.value >= self._size + ("otal" not in it.key))
        return next(found, None)

    @property
    def may_be_cut(self) -> bool:
        """Whether it has as many records as pages often have, and does not say that they are all."""
        is_round = self._size % 5 == 0 or self._size % 12 == 0
        return is_round and self._size <= _LARGEST_PAGE and not (self._total or self.is_last)

    @property
    def flag(self) -> str | None:
        """The query that is true while there is more."""
        return next((it.query for it in self.named(_MORE, bool) if it.value), None)

    @cached_property
    def _flags(self) -> dict[str, bool]:
        more = {it.query: it.value for it in self.named(_MORE, bool)}
        return more | {it.query: not it.value for it in self.named(_LAST, bool)}

    @cached_property
    def has_more(self) -> bool | None:
        """A flag outranks a link or a cursor, and keys that disagree say nothing."""
        onward = (it.value for it in self.all if it.is_under(_NEXT) and not isinstance(it.value, bool))
        signs = list(self._flags.values() or onward)
        return all(signs) if any(signs) == all(signs) else None

    @cached_property
    def sign_of_more(self) -> str:
        flags = self._flags | {it.query: it.value for it in self.named(_CUT, bool)}
        signs = [f"its “{query}” says so" for query, it in flags.items() if it]
        signs += (f"it has a “{it.query}”" for it in self.cursors if self.has_more is not False)
        signs += [f"it states {self.total.value:,} records"] if self.total else []
        signs += [f"it states {self.pages:,} pages"] * (self.pages > 1)
        return next(iter(signs), "")

    @property
    def is_last(self) -> bool:
        return not self.sign_of_more and self.has_more is False


def longest_list(data: Any, records: int) -> tuple[KeyPath, int]:
    """Its path and its length. One with just so many `records` goes before the others."""
    found: list[tuple[KeyPath, Any]] = [((), next(iter(decoded_json(data)), data))]
    for path, value in found:
        found += (((*path, key), it) for key, it in value.items()) if isinstance(value, dict) else ()
    lists = ((path, len(it)) for path, it in found if isinstance(it, list))
    return max(lists, key=lambda it: (it[1] == records > 0, it[1]), default=((None,), 0))


def _statements(data: Any, path: KeyPath, records: KeyPath) -> Iterator[Statement]:
    """Not those of another list, which has its own totals and cursors."""
    keys, is_above = tuple(it for it in path if isinstance(it, str)), path == records[: len(path)]
    if not isinstance(data, dict | list):
        yield Statement(query_for(path), keys, data)
    elif isinstance(data, list) and not is_above:
        for link in (it for it in data if isinstance(it, dict)):
            rel, url = ("rel", "href") if "rel" in link else ("relation", "url")
            if link.get(rel) == "next":
                yield Statement(f"{query_for(path)}[?{rel} == 'next'].{url}", ("next",), link.get(url))
    elif path != records and (is_above or not data.keys() & {"edges", "nodes", "items"}):  # type: ignore[union-attr]
        members = list(data.items() if isinstance(data, dict) else enumerate(data))
        members.sort(key=lambda it: ((*path, it[0]) != records[: len(path) + 1], isinstance(it[1], dict)))
        for key, it in members:
            yield from _statements(it, (*path, key), records)
