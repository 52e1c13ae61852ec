"""The records that end one page of a list and open the next.

A list that is paged by "from this record on" repeats them by design. Any other list has moved, or has twins.
"""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote_plus

from scrapy_nary.flow.steps.last_page import PagingProgress
from scrapy_nary.flow.steps.repeated_page import record_text

_ADDRESS_PART = re.compile(r"[^/?&;=]+")
_WORD = re.compile(r"[^\W_]+")


def own_keys(records: Sequence[Any]) -> list[str]:
    """Those whose values differ between the rows. Others may be the page's, as its heading is.

    Empty if a single key is left, which says too little of a record.
    """
    if not records or not all(isinstance(it, dict) for it in records):
        return []
    keys = [key for key, value in records[0].items() if any(it.get(key) != value for it in records)]
    return keys if 1 < len(keys) < len(records[0]) else []


def with_only(keys: Sequence[str], records: Sequence[Any]) -> list[Any]:
    return [{key: it.get(key) for key in keys} if keys and isinstance(it, dict) else it for it in records]


def overlap(before: Sequence[str], now: Sequence[str]) -> int:
    """How many records end the one page and open the other."""
    start = before.index(now[0]) if now and now[0] in before else 0
    return len(before) - start if start and list(before[start:]) == list(now[: len(before) - start]) else 0


def is_cursor(records: Sequence[Any], count: int, url: str, before: str, progress: PagingProgress) -> bool:
    """Whether what is new in the address is a value of the first `count` records, and not of the last one.

    A low number may count pages or records. Any other figure but a page's size may tell twins apart.
    """
    texts = [_words(record_text(it)) for it in with_only(progress.own_keys, records)]
    new = {*_ADDRESS_PART.findall(url)} - {*_ADDRESS_PART.findall(before), str(progress.last)}
    values = (it for it in new if not (it.isdecimal() and int(it[:18]) <= progress.records + 1))
    found = {it: [_words(it) in text for text in texts] for it in values}
    named = {it for it, has in found.items() if all(has[:count]) and not any(has[count:][-1:])}
    return bool(named) and not any(map(str.isdigit, "".join(new - named)))


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(unquote_plus(text)))} "
