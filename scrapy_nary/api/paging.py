"""How a JSON list goes on. A link is taken at its word, and any other way must bring new records."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from scrapy_nary.api.requests import OFFSET, PAGE, SIZE, is_paging, later_place, with_value
from scrapy_nary.api.tables import JsonTable
from scrapy_nary.crawling.replies import Ask, is_json
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.steps.paginate import PAST_THE_END
from scrapy_nary.flow.steps.statements import CURSOR, Statements, plain_name, whole_number
from scrapy_nary.flow.tasks import TaskRequest
from scrapy_nary.flow.web.requests import parameters
from scrapy_nary.flow.web.response import FetchedPage

_NOTHING_THERE = tuple(f"HTTP {it}" for it in PAST_THE_END)
_CURSORS = ("cursor", "after", "page_token", "_next")
_USUAL_COUNTERS = ("page", "offset")
_COUNTERS = (*_USUAL_COUNTERS, "skip", "start", "_page", "page[number]", "$skip", "from", "page[offset]")
_NUMBER_IN_PATH = re.compile(r"(?i)([^']*?(page[/_-]?)?)(?<!\d)(\d{1,9})([^\d']*)")
_MOST_TRIES = 20


@dataclass
class JsonPaging:
    """`attributes` are those of `<paginate>`, which also notices pages that the list gains later.

    `shortfall` is what shows more records, if no way leads to them. `records` are the second page's.
    """

    attributes: dict[str, str] = field(default_factory=lambda: {"next-rel": "next"})
    caption: str = ""
    shortfall: str = ""
    records: Sequence[Any] = ()
    is_stated: bool = False  # Whether the first reply says that there is more.
    may_be_cut: bool = False  # Whether it may be a first page, though nothing shows that.


class _Way(NamedTuple):
    """`is_given` if the request has its parameter, so that it is no guess."""

    attributes: dict[str, str]
    caption: str
    request: TaskRequest
    is_given: bool = False


class PagingFinder:
    """For the `table` of a `reply`. `seen` are the page's own requests for more of it."""

    def __init__(self, reply: FetchedPage, table: JsonTable, seen: Sequence[TaskRequest] = ()) -> None:
        self._request, self._table, self._seen = reply.request, table, seen
        self._given, self._size = parameters(reply.request), len(table.records)
        self._stated = Statements(reply, table.path, self._size, is_first=not later_place(reply.request))
        pairs = (pair for it in seen for pair in parameters(it).items())
        self._changes = [(name, as_text(it)) for name, it in pairs if as_text(it) != self._text(name)]
        declared = re.findall(r"\$(\w+)\s*:", self._text("query"))  # By GraphQL.
        self._echoes = {it.key: it.value for it in self._stated.all if type(it.value) is int}
        self._known = [*dict(self._changes), *self._given, *(f"variables.{it}" for it in declared)]

    async def find(self, ask: Ask) -> JsonPaging:
        if (link := self._stated.link) and self._request.method == "GET":
            second = await ask(replace(self._request, url=link[1]))
            caption = f"the link in “{link[0].get('next', 'Link')}”"
            paging = JsonPaging(link[0], caption, records=self._records(second))
        else:
            paging = await self._by_trial(ask)
        if (total := self._stated.total) and not paging.shortfall:
            paging.attributes["total"] = total.query
        paging.is_stated = bool(link or self._stated.sign_of_more)
        paging.may_be_cut = (
            self._stated.may_be_cut and "param" not in paging.attributes and not paging.caption
        )
        return paging

    async def _by_trial(self, ask: Ask) -> JsonPaging:
        found, sign = JsonPaging(), self._stated.sign_of_more
        for way in [] if self._stated.is_last and not self._seen else self._ways():
            reply, name = await ask(way.request), way.attributes.get("param", "")
            if way.attributes == {"param": name, "start": "0"} and not self._is_new(reply):
                way = way._replace(attributes={"param": name})  # It counts from 1.
                reply = await ask(with_value(self._request, name, 2))
            has_failed = isinstance(reply, str) and not reply.endswith(_NOTHING_THERE)
            if self._is_new(reply) or (has_failed and way.is_given):  # The crawl tries harder, or says so.
                return JsonPaging(way.attributes, way.caption, records=self._records(reply))
            if has_failed and (name in _USUAL_COUNTERS or self._was_seen(way)):
                found.shortfall = f"a try with {way.caption} gave {reply}"
            elif self._is_new(reply, may_overlap=True):
                found.shortfall = f"{way.caption} gives other records, but some twice"
            elif way.is_given and not (sign or self._records(reply)):
                return JsonPaging(way.attributes)
        found.shortfall = sign or found.shortfall or await self._more_by_size(ask)
        return found

    def _ways(self) -> list[_Way]:
        """The likeliest first. With no hint of further pages, only the usual parameters are guessed."""
        stated, is_get = self._stated, self._request.method == "GET"
        likely = {*_USUAL_COUNTERS, *self._echoes} if is_get and not stated.sign_of_more else set()
        ways: dict[TaskRequest, _Way] = {}
        for way in *self._cursors(), *self._counters(), *self._in_path():
            ways.setdefault(way.request, way)

        def reasons(way: _Way) -> tuple[bool, ...]:
            return self._was_seen(way), way.is_given, way.attributes.get("param") in likely

        takes_all = stated.sign_of_more or (is_get and stated.may_be_cut)
        found = (it for it in ways.values() if takes_all or any(reasons(it)))
        return sorted(found, key=reasons, reverse=True)[:_MOST_TRIES]

    async def _more_by_size(self, ask: Ask) -> str:
        for name in (name for name, it in self._sizes().items() if it == self._size):
            if len(self._records(await ask(with_value(self._request, name, 2 * self._size)))) > self._size:
                return f"it gives more records for a larger {name}"
        return ""

    def _text(self, name: str) -> str:
        return as_text(self._given.get(name))

    def _sizes(self) -> dict[str, int]:
        names = (it for it in self._given if SIZE.fullmatch(plain_name(it)))
        return {name: number for name in names if (number := whole_number(self._text(name)))}

    def _was_seen(self, way: _Way) -> bool:
        name = way.attributes.get("param", "")
        sent = as_text(parameters(way.request).get(name))
        return any(name == it and sent in (value, "1") for it, value in self._changes)

    # Ways to try

    def _cursors(self) -> Iterator[_Way]:
        """A value of the reply, or else of its last record."""
        known = [it for it in self._known if CURSOR.fullmatch(plain_name(it))]
        for stated in self._stated.cursors:
            own = re.sub(r"(?i)^_?next_?(.)", lambda it: it[1].lower(), stated.key)
            is_number = whole_number(str(stated.value))
            counters = [*filter(is_paging, self._known), *_USUAL_COUNTERS] if is_number else []
            for name in *known, own, *counters, stated.key, *_CURSORS:
                yield self._cursor(stated.query, name, stated.value, is_given=name in known)
        last = (
            (f"({self._table.query})[-1].{it.query}", it.name, it.value(self._table.records[-1]))
            for it in self._table.columns
            if it.query[0].isalpha()
        )
        for query, key, value in *((it.query, "", it.value) for it in self._stated.all), *last:
            names = [name for name, it in self._changes if it == as_text(value)]
            names += [*known, "starting_after", "after", "since"] if key in ("id", "cursor") else []
            for name in (it for it in names if CURSOR.fullmatch(plain_name(it)) or not is_paging(it)):
                yield self._cursor(query, name, value, is_given=False)

    def _cursor(self, query: str, name: str, value: Any, *, is_given: bool) -> _Way:
        """The last page may have a cursor too. A flag with no cursor gives true, which is reported."""
        flag, request = self._stated.flag, with_value(self._request, name, value)
        return _Way(
            {"next": f"{flag} && ({query} || `true`)" if flag else query, "param": name},
            f"the cursor “{query}”",
            request,
            is_given,
        )

    def _counters(self) -> Iterator[_Way]:
        """A site may give fewer records than a page's size, or leave some out of a page."""
        steps = [self._size, *(it for it in self._sizes().values() if it > self._size)]
        for name in dict.fromkeys([*self._known, *self._echoes, *_COUNTERS]):
            now, is_given = whole_number(self._text(name)), name in self._given
            if now is None and self._text(name):
                continue
            attributes = {"param": name}
            if now is None:
                now = int(self._echoes.get(name) == 1)  # Some count their records from 1.
                attributes["start"] = str(now)
            rises = [it - now for one, text in self._changes if one == name and (it := whole_number(text))]
            rise = 0 if is_paging(name) else min(rises, default=0)
            if PAGE.fullmatch(plain_name(name)) or rise in (1, 2):
                request = with_value(self._request, name, now + 1)
                yield _Way(attributes, f"the page number “{name}”", request, is_given)
            for step in steps if OFFSET.fullmatch(plain_name(name)) or rise in steps else ():
                request = with_value(self._request, name, now + step)
                yield _Way({**attributes, "step": str(step)}, f"the offset “{name}”", request, is_given)

    def _in_path(self) -> Iterator[_Way]:
        """A number there may as well be a category's."""
        url = urlsplit(self._request.url)
        if self._request.method == "GET" and not url.query and (found := _NUMBER_IN_PATH.fullmatch(url.path)):
            before, word, number, after = found.groups()
            later = f"{before}{int(number) + 1}{after}"
            is_seen = any(urlsplit(it.url).path == later for it in self._seen)
            is_stated = any(str(it.value) == number for it in self._stated.named(PAGE, int))
            if word or is_seen or (is_stated and "/" not in after.rstrip("/")):
                query = f"concat('{before}', $page.number + {int(number)}, '{after}')"
                request = replace(self._request, url=url._replace(path=later).geturl())
                yield _Way({"next": query}, "the page number in the address", request, bool(word or is_seen))

    # What a try has brought

    def _records(self, reply: FetchedPage | str) -> list[Any]:
        return [] if isinstance(reply, str) or not is_json(reply) else self._table.records_in(reply.data)

    def _is_new(self, reply: FetchedPage | str, *, may_overlap: bool = False) -> bool:
        """Records are told by an id if they have one, since a clock may differ in every reply."""
        own = self._table.records
        columns = sorted(self._table.columns, key=lambda it: not it.name.lower().endswith("id"))
        ids = (it.value for it in columns if len({str(it.value(one)) for one in own}) == len(own) > 1)
        key = next(ids, str)
        keys, later = [str(key(it)) for it in own], {str(key(it)) for it in self._records(reply)}
        return (may_overlap or keys[-1] not in later) and 2 * len(later.intersection(keys)) < len(later)
