"""The errors that a user can put right. Each message says where, what was found and what would work."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class NaryError(Exception):
    """Base of every error that this package raises on purpose."""

    status = 2  # Of a command that ends with it.


class PageError(NaryError):
    """A page cannot be read, or is past a limit."""


class TableError(NaryError):
    """A file of rows (labels, a watch list, known rows) cannot be read."""


class TrainingError(NaryError):
    """No wrapper can be learnt from the examples."""


class WrapperError(NaryError):
    """A wrapper file cannot be loaded."""


class FlowError(NaryError):
    """A flow, or an argument given to it, is not valid."""


class OutputError(NaryError):
    """A file cannot be written."""


class BusyError(OutputError):
    """Another run is writing the file."""


class IncompleteCrawl(NaryError):
    """A crawl lost something or looks wrong. `rows` are those that it did get, and `summary` says why."""

    def __init__(self, rows: list[dict[str, Any]], summary: str) -> None:
        super().__init__(summary)
        self.rows, self.summary = rows, summary

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rows, self.summary)


class DriftWarning(UserWarning):
    """A wrapper's site seems to have changed, so its rows may be wrong or missing."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known name, else all of them."""
    names = sorted(known)
    if nearest := get_close_matches(name, names, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"known here: {', '.join(names) or 'none'}"


class NothingFound(NaryError):
    """`discover` ran, but could not fetch its pages or found no table on them."""

    status = 1
