"""The formats in which frameworks write a page's data: devalue, turbo-stream and React's rows.

Numbers may have been read as text, so a place in an array is a number or its digits.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain
from typing import Any

from scrapy_nary.page.references import as_tree, iso_time

Decode = Callable[[str], Any]  # From JSON to data, or to None if it is broken.

_PLACE = re.compile(r"-?\d{1,9}", re.ASCII)
_STREAM_KEY = re.compile(r"_\d{1,9}", re.ASCII)
# The types that have their value in their place, and not that of another entry.
_WRITTEN_OUT = re.compile(r"Date|BigInt|RegExp|URL|URLSearchParams|Temporal\.\w+|[BERUY]")
_SPARSE = -7
_PROMISE = re.compile(r"P(\d{1,9}):(.*)")
_ROW = re.compile(rb"([\da-f]*):(?:T([\da-f]+),)?")
_REFERENCE = re.compile(r"\$([L@QW]?)([\da-f]+)((?::.*)?)", re.DOTALL)
_WHOLE_ROW = re.compile(rb'"\$[L@QW]?([\da-f]+)"')
_ELEMENT = {"type": 1, "key": 2, "props": 3}
_MOST_HOPS = 100  # From one reference to another.


def decoded(data: Any) -> Any:
    """What a flat array stands for, as Nuxt, SvelteKit and React Router write one. Else `data` itself."""
    if isinstance(data, dict) and data.get("type") == "data" and isinstance(nodes := data.get("nodes"), list):
        nodes = [
            {**it, "data": decoded(it["data"])} if isinstance(it, dict) and "data" in it else it
            for it in nodes
        ]
        return {**data, "nodes": nodes}
    return _FlatArray(data).tree() if _is_flat(data) else data


def stream_data(text: str, decode: Decode) -> Any:
    """A turbo-stream is a flat array, and then a line with more entries for each promise that is kept."""
    first, *later = text.split("\n")
    if not isinstance(entries := decode(first), list):
        return None
    promised = {}
    for line in filter(None, map(_PROMISE.match, later)):
        more = decode(line[2])
        promised[int(line[1])] = len(entries) if isinstance(more, list) else more
        entries += more if isinstance(more, list) else ()
    return _FlatArray(entries, promised).tree()


def _place(member: Any) -> int | None:
    is_place = type(member) is int or (isinstance(member, str) and _PLACE.fullmatch(member))
    return int(member) if is_place else None


def _is_typed(entry: Any) -> bool:
    return isinstance(entry, list) and bool(entry) and isinstance(entry[0], str) and _place(entry[0]) is None


def _is_flat(data: Any) -> bool:
    """Whether objects and lists hold only places, and most entries are at one of those."""
    if not (isinstance(data, list) and data and (isinstance(data[0], dict) or _is_typed(data[0]))):
        return False
    places: set[int | None] = set()
    for entry in data:
        if _is_typed(entry):
            inner = (_members(it) if isinstance(it, dict) else [it] for it in entry[1:])
            places.update(filter(None, map(_place, chain.from_iterable(inner))))
        elif isinstance(entry, dict | list):
            places.update(map(_place, _members(entry)))
        if None in places:
            return False
    has_values = not all(isinstance(it, dict | list) for it in data)
    return has_values and 2 * len(places.intersection(range(1, len(data)))) >= len(data)


def _members(entry: dict[str, Any] | list[Any]) -> list[Any]:
    if isinstance(entry, list):
        return entry
    return [*entry.values(), *(key[1:] for key in entry if _STREAM_KEY.fullmatch(key))]


class _FlatArray:
    """Each value is one entry. An object or a list holds its members' places, after any type's name."""

    def __init__(self, entries: list[Any], promised: dict[int, Any] | None = None) -> None:
        self._entries, self._promised = entries, promised or {}
        first = entries[0] if entries else None
        self._has_keys_apart = isinstance(first, dict) and all(map(_STREAM_KEY.fullmatch, first))

    def tree(self) -> Any:
        value = cache(self._value)
        return as_tree(0, lambda member: value(_place(member)))

    def _entry(self, member: Any) -> Any:
        """A negative place stands for undefined, a hole or what is not a number."""
        place = _place(member)
        return self._entries[place] if place is not None and 0 <= place < len(self._entries) else None

    def _value(self, place: int | None, hops: int = 0) -> Any:
        entry = self._entry(place)
        if not _is_typed(entry):
            is_sparse = isinstance(entry, list) and len(entry) > 1 and _place(entry[0]) == _SPARSE
            return entry[3::2] if is_sparse and not self._has_keys_apart else self._with_keys(entry)
        kind, *members = entry
        first = members[0] if members else None
        if kind in ("Set", "S"):
            return members
        if kind in ("Map", "M", "null"):
            keys = members[::2] if kind == "null" else map(self._entry, members[::2])
            return dict(zip(map(str, keys), members[1::2], strict=False))
        if kind == "N":
            return self._with_keys(first) if isinstance(first, dict) else None
        if kind == "D":
            return iso_time(first)
        if _WRITTEN_OUT.fullmatch(kind):
            return None if isinstance(first, dict | list) else first
        if kind.startswith("Empty"):  # Nuxt writes a false value as its JSON.
            return {"0": 0, "false": False}.get(str(self._entry(first)))
        inner = (
            self._promised.get(_place(first) or 0) if kind == "P" else first
        )  # Reactive, Ref and the like.
        return self._value(_place(inner), hops + 1) if hops < _MOST_HOPS else None

    def _with_keys(self, entry: Any) -> Any:
        if not (self._has_keys_apart and isinstance(entry, dict)):
            return entry
        return {str(self._entry(key[1:])): it for key, it in entry.items()}


def react_rows(stream: bytes, decode: Decode, *, follows: bool, once: bool) -> list[Any]:
    """The objects and arrays of a stream. Unless it `follows` references, only those to texts are read.

    With `once`, a row that stands inside another is not given again.
    """
    rows, texts = {}, {}
    for name, is_text, source in _rows(stream):
        if is_text:
            texts[name] = source
        elif (data := decode(source)) is not None:
            rows[name] = data
    inner = {it.decode() for it in _WHOLE_ROW.findall(stream)} - {"0"} if once and follows else ()
    hops = 0

    @cache
    def referred(mark: str) -> Any:
        """React marks with ``$`` what is no plain text: a date, a long number, a reference, ``$`` itself."""
        nonlocal hops
        if not (match := _REFERENCE.fullmatch(mark)):
            return {"$": mark[1:], "D": mark[2:], "n": mark[2:]}.get(mark[1:2])
        if match[2] in texts or not follows or hops > _MOST_HOPS:
            return texts.get(match[2])
        hops += 1
        value = follow(rows.get(match[2]))
        for key in match[3].split(":")[1:]:
            value = follow(_member(value, key))
        if match[1] == "Q" and isinstance(value, list):
            value = {str(follow(it[0])): it[1] for it in value if isinstance(it, list) and len(it) == 2}
        hops -= 1
        return value

    def follow(member: Any) -> Any:
        return referred(member) if isinstance(member, str) and member[:1] == "$" else member

    tops = [it for name, it in rows.items() if isinstance(it, dict | list) and name not in inner]
    return list(filter(None, as_tree(tops, follow)))


def _member(value: Any, key: str) -> Any:
    if not isinstance(value, list):
        return value.get(key) if isinstance(value, dict) else None
    place = _ELEMENT.get(key, _place(key))
    return value[place] if place is not None and 0 <= place < len(value) else None


def _rows(stream: bytes) -> Iterator[tuple[str, bool, str]]:
    """A row is ``id:JSON`` and a line break, or ``id:Tlength,text`` for a long text."""
    at = 0
    while at < len(stream):
        row = _ROW.match(stream, at)
        at = row.end() + int(row[2], 16) if row and row[2] else stream.find(b"\n", at) + 1 or len(stream)
        if row:
            yield row[1].decode(), bool(row[2]), stream[row.end() : at].decode(errors="replace")
