"""Keeping Python's cycle collector from walking the learner's caches, or a page's values, again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS = 500_000  # Between two collections. Python's own 700 costs a fifth of a training's time.


@contextmanager
def rare_collections() -> Iterator[None]:
    """Of several threads in this block, the first one in puts the threshold back."""
    before = gc.get_threshold()
    is_first = 0 < before[0] < _NEW_OBJECTS
    if is_first:
        gc.set_threshold(_NEW_OBJECTS, *before[1:])
    try:
        yield
    finally:
        if is_first:
            gc.set_threshold(*before)
