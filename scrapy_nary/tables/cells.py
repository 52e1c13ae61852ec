"""How a value or a column name is spelt in a file. Reading and writing share it, so they agree."""

import re
import unicodedata
from collections.abc import Collection
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from scrapy_nary.errors import TableError
from scrapy_nary.page.text import collapse

Cell = str | tuple[str, ...] | None

LIST_SEPARATOR = " | "

_SIGNS = frozenset("+-＋－")
_FORMULA_STARTS = _SIGNS | frozenset("=@＝＠")
# After a sign, none of these can compute or call anything.
_PLAIN = re.compile(
    r"""  [^\w=]*                                  # a dash, or a rule of dashes
        | \s* [$€£¥.,]? \d [^-+*/^&=<>(!|:]*       # a number, with any unit
        | \s* \d [\d.,]* [eE] [-+] \d+             # a number with an exponent
        | \d+ \s [\d(] [-\d\s()./]*                # a telephone number
    """,
    re.VERBOSE,
)


def guard_formula(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run."""
    return f"'{text}" if _is_formula(text) else text


def unguard_formula(text: str) -> str:
    """Undo `guard_formula`."""
    return text[1:] if text.startswith("'") and _is_formula(text) else text


def _is_formula(text: str) -> bool:
    # Apostrophes are looked through, so that a value that starts with one also reads back whole.
    text = text.lstrip("'").lstrip()
    if len(text) < 2 or text[0] not in _FORMULA_STARTS:
        return False
    return text[0] not in _SIGNS or not _PLAIN.fullmatch(text, 1)


def is_nested(value: object) -> bool:
    """Whether it is an object, or a list that holds objects or lists."""
    if isinstance(value, list | tuple):
        return any(isinstance(it, dict | list | tuple) for it in value)
    return isinstance(value, dict)


def to_cell(value: object, place: str, column: str) -> Cell:
    """A value as the text that a person would type for it. An empty one is missing."""
    if isinstance(value, list | tuple):
        return tuple(text for item in value if (text := _typed(item, place, column))) or None
    return _typed(value, place, column) or None


def _typed(value: object, place: str, column: str) -> str:
    match value:
        case str():
            return collapse(value.replace("\0", ""))
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if value != value:  # NaN is how pandas says "missing".
            return ""
        case float():
            return format(Decimal(f"{value:.15g}"), "f")
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case datetime() | time():
            return str(value).removesuffix(":00") if value.tzinfo is None else str(value)
        case int() | Decimal() | date() | timedelta():
            return str(value)
    raise TableError(
        f"{place}: column {column!r} holds a nested value; give a text, a number or a list of these"
    )


def fold(name: str) -> str:
    """What is left of a column name when letter case and spacing are set aside."""
    return unicodedata.normalize("NFC", collapse(name)).casefold()


def respell(names: Collection[str], known: Collection[str]) -> list[str]:
    """Give each name the spelling that it has among the known ones, if it is there."""
    free = {fold(name): name for name in known if name not in names}
    return [name if name in known else free.pop(fold(name), name) for name in names]
