"""Data that writes a value once and then refers to it, as a tree in which each place has its own copy."""

import logging
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

logger = logging.getLogger(__name__)

MAX_DEPTH = 199
# The copies may have this many values, and so many more for each one that is written out.
FREE_COPIES, COPIES_PER_VALUE = 1000, 20

_CHARACTERS = 100  # Of a text, that count as one value.


def as_tree(root: Any, follow: Callable[[Any], Any] = lambda it: it) -> Any:
    """`follow` gives the value that a member stands for: the same object each time.

    An object inside itself is null. The tree grows a level at a time, so the limit cuts the deepest copies.
    """
    top: list[Any] = [None]
    waiting: deque[tuple[Any, Any, Any, tuple[int, ...]]] = deque([(top, 0, root, ())])
    seen: set[int] = set()
    room, is_cut = FREE_COPIES, False
    while waiting:
        holder, key, member, above = waiting.popleft()
        value = follow(member)
        is_nested = isinstance(value, dict | list)
        size = len(value) if is_nested else len(value) // _CHARACTERS if isinstance(value, str) else 0
        if size and id(value) in above:
            continue
        is_copy = id(value) in seen
        if size and (len(above) >= MAX_DEPTH or (is_copy and size > room)):
            is_cut = True
            continue
        if size:
            seen.add(id(value))
            room += -size if is_copy else size * COPIES_PER_VALUE
        if is_nested:
            members = value.items() if isinstance(value, dict) else enumerate(value)
            path = (*above, id(value))
            value = dict.fromkeys(value) if isinstance(value, dict) else [None] * size
            waiting += [(value, name, it, path) for name, it in members]
        holder[key] = value
    if is_cut:
        logger.warning("The data in a script refers to itself past the limit, so its deepest copies are null")
    return top[0]


def iso_time(milliseconds: Any) -> str | None:
    """A JavaScript date, as its JSON has it."""
    try:
        moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=float(milliseconds))
    except (ValueError, TypeError, OverflowError):
        return None
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
