"""The parts from which a file format is declared. Each turns one sort of object into JSON data and back."""

import json
from collections.abc import Callable, Collection, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

_REQUIRED = object()
_WORDS_A_LINE = 40


class Codec(NamedTuple):
    """`decode` raises TypeError or ValueError for data that does not fit."""

    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


class Key(NamedTuple):
    """A key of a JSON object, and the attribute that it stores. It is left out where it has its `default`."""

    name: str
    attribute: str
    codec: Codec
    default: Any = _REQUIRED


def checked(kind: type, data: Any) -> Any:
    if type(data) is not kind or (isinstance(data, int) and not 0 <= data < 1 << 63):
        raise TypeError(f"{json.dumps(data)[:40]} is out of place")
    return data


TEXT = Codec(str, lambda data: checked(str, data))
COUNT = Codec(int, lambda data: checked(int, data))
FLAG = Codec(bool, lambda data: checked(bool, data))


def _encode_words(words: Collection[str]) -> str | list[str]:
    """Many have a line for each first two letters, so that a diff shows few that have not changed."""
    if len(words) <= _WORDS_A_LINE:
        return " ".join(sorted(words))
    return [" ".join(line) for _, line in groupby(sorted(words), itemgetter(slice(2)))]


def _decode_words(data: Any) -> frozenset[str]:
    return frozenset((" ".join(data) if isinstance(data, list) else checked(str, data)).split())


WORD_SET = Codec(_encode_words, _decode_words)


def list_of(item: Codec) -> Codec:
    return Codec(
        lambda items: list(map(item.encode, items)), lambda data: tuple(map(item.decode, checked(list, data)))
    )


def mapping_of(item: Codec) -> Codec:
    """In the order of the keys, which a formatter may sort."""
    return Codec(
        lambda items: {key: item.encode(items[key]) for key in sorted(items)},
        lambda data: {key: item.decode(data[key]) for key in sorted(checked(dict, data))},
    )


def by_name(names: Sequence[str], item: Codec) -> Codec:
    """A tuple with an item for each name, as an object."""

    def decode(data: Any) -> tuple[Any, ...]:
        if set(checked(dict, data)) != set(names):
            raise ValueError(f"it has rules for {sorted(data)}, and the columns {sorted(names)}")
        return tuple(item.decode(data[name]) for name in names)

    return Codec(lambda items: dict(zip(names, map(item.encode, items), strict=True)), decode)


def object_of(make: Callable[..., Any], *keys: Key) -> Codec:
    def encode(held: Any) -> dict[str, Any]:
        values = ((key, getattr(held, key.attribute)) for key in keys)
        return {key.name: key.codec.encode(value) for key, value in values if value != key.default}

    def decode(data: Any) -> Any:
        if unknown := checked(dict, data).keys() - {key.name for key in keys}:
            raise ValueError(f"the key {min(unknown)!r} is unknown; a later release may have written it")
        if missing := [key.name for key in keys if key.default is _REQUIRED and key.name not in data]:
            raise ValueError(f"the key {missing[0]!r} is missing")
        given = {key.attribute: key.codec.decode(data[key.name]) for key in keys if key.name in data}
        return make(**{key.attribute: key.default for key in keys} | given)

    return Codec(encode, decode)
