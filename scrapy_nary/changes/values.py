"""Comparing today's value with one that a file has held, and may have turned into text."""

import json
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from scrapy_nary.errors import TableError
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.types.dates import read_moment
from scrapy_nary.flow.types.numbers import read_number
from scrapy_nary.page.text import collapse
from scrapy_nary.tables.cells import LIST_SEPARATOR, unguard_formula
from scrapy_nary.tables.exporters import NOT_IN_XML, as_text

_NOT_KEPT = re.compile(rf"{NOT_IN_XML.pattern}|\\ud[89a-f][0-9a-f]{{2}}")  # Half a surrogate pair is escaped.
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}
_OUR_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d{1,3})?")
_DAY_NUMBER, _DAY_ZERO = re.compile(r"\d{5}(\.\d+)?"), datetime(1899, 12, 30)  # As spreadsheets count.
_FIGURES = re.compile(r"\W*\d[\W\d]*(e[-+]?\d+|[ap]m)?|\d+[ -]\w{3}[ -]\d+", re.IGNORECASE)


def spelt(value: Any) -> str:
    """The text by which values are compared. It lacks what some format does not keep."""
    if isinstance(value, str):
        text = collapse(value if value.isprintable() and "\\" not in value else _NOT_KEPT.sub("", value))
        text = unicodedata.normalize("NFC", text)
        while text.startswith("'") and text != (bare := unguard_formula(text)):
            text = bare
        return "" if text in ("[]", "{}") else text
    if isinstance(value, float | Decimal):
        text = format(Decimal(str(value)), "f")
        return (text.rstrip("0").rstrip(".") if "." in text else text) if value else "0"
    if isinstance(value, datetime):
        moment = value.astimezone(UTC) if value.tzinfo else value
        return moment.replace(tzinfo=None, microsecond=0).isoformat()
    if isinstance(value, dict):
        fields = sorted((name, text) for name, it in value.items() if (text := spelt(it)))
        return "".join(f"{name!r}{len(text)}:{text}" for name, text in fields)
    if isinstance(value, list):
        members = ((spelt(it), isinstance(it, list)) for it in value)
        return LIST_SEPARATOR.join(f"[{text}]" if text and is_list else text for text, is_list in members)
    return as_text(value)


def is_same(old: Any, new: Any) -> bool:
    """Whether `old` is `new`, or is how a cell spells it. If not, `restored` may still make it so."""
    return old == new or (isinstance(old, str) and spelt(old) == spelt(as_text(new)))


def restored(old: Any, like: Any) -> Any:
    """`old` with the type of `like`, if it can have been of that type.

    A spreadsheet respells numbers and dates. Raises TableError for such a text with two readings.
    """
    if isinstance(like, list | dict):
        return _restored_whole(old, like)
    if isinstance(like, bool):
        return _TRUTHS.get(str(old).lower(), old)
    if not isinstance(old, str) or isinstance(like, str | None):
        return old
    try:
        return _moment(old, like) if isinstance(like, date) else _number(old)
    except StepError as error:
        if error.cause == "ambiguous":
            raise TableError(f"{shown(old)} has two readings; spell it like {as_text(like)}") from error
        return old


def _number(old: str) -> Any:
    if _OUR_NUMBER.fullmatch(old):
        return Decimal(old) if "." in old or "e" in old else int(Decimal(old))
    return read_number(old, pattern=None, locale=None) if _FIGURES.fullmatch(old) else old


def _moment(old: str, like: date) -> Any:
    try:
        is_serial = _DAY_NUMBER.fullmatch(old)
        moment = (
            _DAY_ZERO + timedelta(seconds=round(float(old) * 86400))
            if is_serial
            else datetime.fromisoformat(old)
        )
    except ValueError:
        if not _FIGURES.fullmatch(old):
            return old
        moment = read_moment(old, None, None, datetime.combine(date.today(), time()), timed=True)
    if not isinstance(like, datetime):
        return moment if moment.time() != time() else moment.date()
    return moment.replace(tzinfo=UTC) if like.tzinfo and not moment.tzinfo else moment


def _restored_whole(old: Any, like: list[Any] | dict[str, Any]) -> Any:
    if isinstance(old, str) and old.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            old = json.loads(old, parse_float=Decimal)
    if isinstance(like, dict):
        if isinstance(old, list) and len(old) == 1 and "value" in like:  # XML spells the two alike.
            old = {"value": old[0]}
        return {key: restored(it, like.get(key)) for key, it in old.items()} if isinstance(old, dict) else old
    if isinstance(old, str) and old:
        old = [it.strip() or None for it in f" {old} ".split(LIST_SEPARATOR)]
    if not isinstance(old, list):
        return old
    usual = next((it for it in like if it is not None), None)
    likes = [usual if it is None else it for it in like] + [usual] * len(old)
    return list(map(restored, old, likes))
