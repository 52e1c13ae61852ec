"""The lists of records in a JSON reply, and their fields."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from scrapy_nary.flow.expressions.jmespath import JmesPath, decoded_json
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.steps.statements import KeyPath, query_for
from scrapy_nary.page.unpacking import has_like_members

MAX_TABLES = 5

_USUAL = re.compile(r"_?(?:data|items|results?|records|rows|hits|entries|edges|nodes|value|content)", re.I)
_ASIDE = re.compile(r"_?(?:links|columns|fields|facets|filters|aggregations|included|meta)", re.I)
_HEADERS = ("columns", "fields", "headers", "header")
_MOST_LISTS = 2000
_FEW_KEYS = 40  # An object that has more in all the records, and few in each, is keyed by ids.

jmespath = lru_cache(maxsize=1024)(JmesPath)


@dataclass(frozen=True, slots=True)
class JsonColumn:
    """`query` reads a record, and `regexp` cuts what it gives. `type` and `locale` are as on a value step."""

    name: str
    query: str
    is_list: bool = False
    type: str | None = None
    locale: str | None = None
    regexp: str | None = None

    def value(self, record: Any) -> Any:
        """Before it is given its type."""
        found = [it for it in jmespath(self.query).matches(record) if it != ""]
        if self.regexp and found:
            found = [match[1].strip()] if (match := re.search(self.regexp, as_text(found[0]))) else []
        return found if self.is_list and found else next(iter(found), None)

    def is_read_by(self, queries: Sequence[str]) -> bool:
        return any(re.search(rf"(?<![\w.'/]){re.escape(self.query)}(?![\w.])", it) for it in queries)


@dataclass(frozen=True)
class JsonTable:
    """A list at `path`. One that `is_keyed` is an object, and each record a key with its value.

    `header` names the values of records that are arrays.
    """

    path: KeyPath
    records: Sequence[Any]
    is_keyed: bool = False
    header: Sequence[str] = ()

    @property
    def query(self) -> str:
        return f"items({query_for(self.path)})" if self.is_keyed else query_for(self.path)

    def records_in(self, data: Any) -> list[Any]:
        if self.is_keyed and not isinstance(jmespath(query_for(self.path)).evaluate(data), dict):
            return []
        found = (jmespath(self.query).matches(it) for it in (data, *decoded_json(data)))
        return next(filter(None, found), [])

    @cached_property
    def columns(self) -> list[JsonColumn]:
        """One for each value of a record. A list is one value."""
        return self.fields[: len(self.own_fields)]

    @cached_property
    def own_fields(self) -> list[tuple[KeyPath, list[Any]]]:
        return list(_fields(self.records, (), splits_lists=True))

    @cached_property
    def fields(self) -> list[JsonColumn]:
        """The columns, and what their lists hold: first for all the members, and then for the first."""
        inner = [
            ((*path, place, *rest), [its] if place is None else its)
            for place in (None, 0)
            for path, values in self.own_fields
            if (members := [it for value in values if isinstance(value, list) for it in value])
            for rest, its in _fields(members, (), splits_lists=False)
            if rest or place == 0
        ]
        return self._named(self.own_fields + inner)

    def _named(self, fields: list[tuple[KeyPath, list[Any]]]) -> list[JsonColumn]:
        """A key that holds most of a record, as `node` or `attributes` does, is in no name."""
        firsts = Counter(path[:1] for path, _ in self.own_fields if len(path) > 1)
        holder = next((it for it in firsts if 2 * firsts[it] > len(self.own_fields)), None)
        columns: dict[str, JsonColumn] = {}
        for path, values in fields:
            is_held = len(path) > 1 and (path[:1] == holder or self.is_keyed)
            names = [self._name(path[is_held:]), self._name(path)]
            name = next(it for it in (*names, f"{names[1]}_{len(columns) + 1}") if it not in columns)
            lists = [it for it in values if isinstance(it, list)]
            # The members of a list are a query's matches, and of those the blank ones are left out.
            is_whole = len(lists) < len(values) or any(None in it or "" in it for it in lists)
            query = f"[{query_for(path)}]" if lists and is_whole and None not in path else query_for(path)
            columns[name] = JsonColumn(name, query, bool(lists) and query == query_for(path))
        return list(columns.values())

    def _name(self, path: KeyPath) -> str:
        words = [str(it + 1) if isinstance(it, int) else it for it in path if it is not None]
        if path and isinstance(first := path[0], int):
            header = ("key", "value") if self.is_keyed else self.header
            words[0] = header[first] if first < len(header) else f"column_{words[0]}"
        return re.sub(r"[^\w -]+", "_", "_".join(words).lstrip("@$")).strip() or "value"


def _fields(
    values: Sequence[Any], path: KeyPath, *, splits_lists: bool
) -> Iterator[tuple[KeyPath, list[Any]]]:
    """Each with its values. Only a record that is an array is split into its members."""
    values = [it for it in values if it is not None]
    if splits_lists and values and all(isinstance(it, list) for it in values):
        values = [dict(enumerate(it)) for it in values]
    objects = [it for it in values if isinstance(it, dict)]
    members: dict[Any, list[Any]] = {}
    for each in objects:
        for key, it in each.items():
            members.setdefault(key, []).append(it)
    if path and len(members) > max([_FEW_KEYS, *(2 * len(it) for it in objects)]):
        members = {}
    if not members or any(it not in ([], "") for it in values if not isinstance(it, dict)):
        yield path, values
    for key, its in members.items():
        yield from _fields(its, (*path, key), splits_lists=False)


def json_tables(data: Any) -> list[JsonTable]:
    """Best first. None at all if the list that the reply is about seems to be empty."""
    found = sorted(
        islice(_tables(next(iter(decoded_json(data)), data), (), None), _MOST_LISTS), key=lambda it: -it[0]
    )
    tables = [it for _, it in found if it.records][:MAX_TABLES]
    empty = (it.path for _, it in found if tables and not it.records and len(it.path) <= len(tables[0].path))
    return [] if any(_weight(it) > _weight(tables[0].path) for it in empty) else tables


def _tables(value: Any, path: KeyPath, parent: Any) -> Iterator[tuple[float, JsonTable]]:
    """Each with its score. A list inside the records of another scores less than that."""
    if table := _table_at(path, value, parent):
        cells = sum(len(set(map(str, its))) for _, its in table.own_fields)
        yield (score := cells * _weight(path) * min(len(table.records), 3) / (1 + len(path))), table
        if len(table.records) > 1 and not table.is_keyed:
            for rest, values in table.own_fields:
                items = [it for each in values if isinstance(each, list) for it in each]
                if items and (inner := _table_at((*path, None, *rest, None), items, None)):
                    yield score / 2, inner
            return
    members = list(
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, it in members:
        yield from () if key in ("errors", "warnings") else _tables(it, (*path, key), value)


def _weight(path: KeyPath) -> float:
    keys = [it for it in path if isinstance(it, str)] or ["data"]
    return 0.001 if any(map(_ASIDE.fullmatch, keys)) else 10 if _USUAL.fullmatch(keys[-1]) else 1


def _table_at(path: KeyPath, value: Any, parent: Any) -> JsonTable | None:
    if isinstance(value, dict):
        is_keyed = has_like_members(value)
        return JsonTable(path, list(map(list, value.items())), is_keyed=True) if is_keyed else None
    if not isinstance(value, list):
        return None
    records = [it for it in value if it is not None]
    kinds = {dict if isinstance(it, dict) else list if isinstance(it, list) else str for it in records}
    if len(kinds) > 1 or (kinds == {str} and path):
        return None
    table = JsonTable(path, records)
    for header in (parent.get(it) for it in _HEADERS) if kinds == {list} and isinstance(parent, dict) else ():
        if isinstance(header, list) and len(header) == len(records[0]):
            names = (it.get("name", it.get("id")) if isinstance(it, dict) else it for it in header)
            return replace(table, header=list(map(as_text, names)))
    return table
