"""Taking a few of many items."""

from collections.abc import Sequence
from hashlib import blake2s
from typing import TypeVar

_T = TypeVar("_T")


def lot(text: str) -> bytes:
    """A key that sorts texts as if by chance, and always the same way."""
    return blake2s(text.encode(errors="replace"), digest_size=8).digest()


def spread(items: Sequence[_T], count: int) -> list[_T]:
    """At most `count` of the items, at even steps from the first."""
    return list(items) if len(items) <= count else [items[n * len(items) // count] for n in range(count)]
