"""What a JSON reply says, outside its records, of the rest of its list."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from scrapy_nary.api.requests import CURSOR, later_place, plain_name, whole_number
from scrapy_nary.api.tables import JsonTable, KeyPath, query_for
from scrapy_nary.flow.expressions.jmespath import decoded_json
from scrapy_nary.flow.steps.further_pages import PAGES_KEY, PAGING_HEADER
from scrapy_nary.flow.web.links import header_links
from scrapy_nary.flow.web.response import FetchedPage

# Keys, as `plain_name` gives them.
_NEXT = re.compile(r"(?!has|is)\w*next\w*")
_BACK = re.compile(r"prev|before|start(?!ing)|first|self|current")
_MORE = re.compile(r"(?:has|is)?(?:next|more)\w*")
_CUT = re.compile(r"(?:is)?truncated|exceededtransferlimit")
_LAST = re.compile(r"(?:is)?last(?:page)?")
_TOTAL = re.compile(
    r"(?:x(?:wp)?)?total(?:count|results|items|records|entries|elements|hits|rows|size)?|recordsfiltered"
    r"|(?:\w*rows)?count|nbhits|numfound"
)
_ADDRESS = re.compile(r"https?:|[/?]|\S*\?\S*=")
_LARGEST_PAGE = 1000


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
    """`all` of them, the nearest to the list first, and those of the headers last."""

    def __init__(self, reply: FetchedPage, table: JsonTable) -> None:
        self._reply, self._size = reply, len(table.records)
        self.all = list(_statements(next(iter(decoded_json(reply.data)), reply.data), (), table.path))
        for name in (it.decode("latin-1").lower() for it in reply.response.headers):
            if PAGING_HEADER.fullmatch(name) and (value := reply.header(name)):
                self.all.append(Statement(f"$page.headers.{name}", (name,), whole_number(value) or value))

    def named(self, name: re.Pattern[str], kind: type) -> list[Statement]:
        return [it for it in self.all if name.fullmatch(plain_name(it.key)) and type(it.value) is kind]

    @property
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
        found = (it for it in self.all if it.is_under(_NEXT) or it.is_under(CURSOR))
        return [it for it in found if it.value and it.value is not True and not _BACK.search(it.key.lower())]

    @property
    def total(self) -> Statement | None:
        """If it is that of more pages, from this one on. A `count` may be that of this page."""
        total = None if later_place(self._reply.request) else self._total
        return total if total and total.value > self._size else None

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
    def sign_of_more(self) -> str:
        flags = self._flags | {it.query: it.value for it in self.named(_CUT, bool)}
        signs = [f"its “{query}” says so" for query, it in flags.items() if it]
        signs += (f"it has a “{it.query}”" for it in self.cursors if not self._flags)
        signs += [f"it states {self.total.value:,} records"] if self.total else []
        if not later_place(self._reply.request):
            signs += (f"it states {it.value:,} pages" for it in self.named(PAGES_KEY, int) if it.value > 1)
        return next(iter(signs), "")

    @property
    def is_last(self) -> bool:
        return not self.sign_of_more and bool(self._flags or self.named(_NEXT, type(None)))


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
