"""Cutting a text for a message. A part of a secret could not be found later, so secrets are blanked first.

Queries, types and wrappers word their messages with no crawl at hand, so each crawl's secrets are noted here.
"""

from typing import Protocol
from weakref import WeakSet


class Redactor(Protocol):
    def redact(self, text: str) -> str: ...


REDACTORS: WeakSet[Redactor] = WeakSet()


def redacted(text: str) -> str:
    """For a text that is about to be changed in any way."""
    for redactor in list(REDACTORS):
        text = redactor.redact(text)
    return text


def excerpt(text: str, length: int) -> str:
    text = redacted(text) if len(text) > length else text
    return text if len(text) <= length else f"{text[:length]}…"
