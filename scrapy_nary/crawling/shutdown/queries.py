"""Where a stop may break off a slow query: in code that runs a flow's steps, which touches no feed.

Signals belong to the process, so this state does too.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from scrapy_nary.crawling.errors import QueryInterrupted

_SLOW_SECONDS = 0.2  # An ordinary page is done long before, and is left to finish.
_MESSAGE = "a slow query was broken off"


class Queries:
    def __init__(self) -> None:
        self._began_at: float | None = None
        self._was_interrupted = False

    @property
    def are_running(self) -> bool:
        return self._began_at is not None

    @contextmanager
    def running(self) -> Iterator[None]:
        """The block may end in QueryInterrupted at any point. It may await only within `paused`."""
        self._began_at, self._was_interrupted = time.monotonic(), False
        try:
            yield
        finally:
            self._began_at = None
        if self._was_interrupted:  # A library has swallowed the exception, so a value may be missing.
            raise QueryInterrupted(_MESSAGE)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._began_at = None
        try:
            yield
        finally:
            self._began_at = time.monotonic()

    def interrupt_if_slow(self) -> None:
        """For a signal handler, whose exception is raised in the code that it has interrupted."""
        if self._began_at is not None and time.monotonic() - self._began_at > _SLOW_SECONDS:
            self._began_at, self._was_interrupted = None, True
            raise QueryInterrupted(_MESSAGE)


QUERIES = Queries()
