"""Taking a few of many items."""

from collections.abc import Sequence
from typing import TypeVar

_T = TypeVar("_T")


def spread(items: Sequence[_T], count: int) -> list[_T]:
    """At most `count` of the items, at even steps from the first."""
    return list(items) if len(items) <= count else [items[n * len(items) // count] for n in range(count)]
