"""The functions that a flow's XPath may call, and values on their way into XPath."""

import operator
import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from lxml import etree

from scrapy_nary.flow.expressions.regexp import Pattern
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.web.xhtml import xml_text

NAMESPACES = {"re": "http://exslt.org/regular-expressions"}

# The fewest and the most arguments.
STANDARD = {
    **dict.fromkeys("last position true false".split(), (0, 0)),
    **dict.fromkeys("count id boolean not lang sum floor ceiling round string number".split(), (1, 1)),
    **dict.fromkeys("local-name namespace-uri name string-length normalize-space".split(), (1, 1)),
    **dict.fromkeys("starts-with contains substring-before substring-after".split(), (2, 2)),
    "substring": (2, 3),
    "translate": (3, 3),
    "concat": (2, 1000),
}
ADDED = {
    "has-class": (1, 1000),
    "ends-with": (2, 2),
    "lower-case": (1, 1),
    "upper-case": (1, 1),
    "re:test": (2, 3),
}

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"-?(?:\d+\.?\d*|\.\d+)")


def to_xpath(value: Any) -> Any:
    """Null is the empty string, a date is its ISO text, and a list is a set of nodes."""
    if isinstance(value, bool):
        return value
    # libxml2 would print a longer number with an exponent. As text it still compares as a number.
    if isinstance(value, int | float | Decimal) and -(10**9) < value < 10**9:
        return float(value)
    if isinstance(value, list):
        holder = etree.Element("values")
        for member in value:
            etree.SubElement(holder, "value").text = xml_text(as_text(member))
        return list(holder)
    return xml_text(as_text(value))


def _strings(value: Any) -> list[str]:
    if isinstance(value, list):
        return [node if isinstance(node, str) else node.xpath("string()") for node in value]
    return [f"{value:f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)]


def _string(value: Any) -> str:
    return next(iter(_strings(value)), "")


def _comparables(value: Any) -> list[float | date]:
    if isinstance(value, float | bool):
        return [float(value)]
    found: list[float | date] = []
    for text in map(str.strip, _strings(value)):
        if _NUMBER.fullmatch(text):
            found.append(float(text))
        elif _ISO_DATE.match(text):
            try:
                moment = datetime.fromisoformat(text)
            except ValueError:
                continue
            found.append(moment.replace(tzinfo=moment.tzinfo or UTC) if len(text) > 10 else moment.date())
    return found


def _in_order(compare: Callable[[Any, Any], bool], left: float | date, right: float | date) -> bool:
    if type(left) is type(right):
        return compare(left, right)
    return isinstance(left, date) and isinstance(right, date) and compare(left.toordinal(), right.toordinal())


def _ordered(_context: Any, left: Any, right: Any, sign: str) -> bool:
    """XPath's ``<`` and its kin, which know only numbers, extended to ISO dates."""
    return any(_in_order(_ORDERINGS[sign], a, b) for a in _comparables(left) for b in _comparables(right))


def _has_class(context: Any, *names: Any) -> bool:
    return set(map(_string, names)) <= set((context.context_node.get("class") or "").split())


_pattern = lru_cache(maxsize=256)(Pattern)


def _test(_context: Any, text: Any, pattern: Any, flags: Any = "") -> bool:
    return _pattern(("(?i)" if "i" in _string(flags) else "") + _string(pattern)).found_in(_string(text))


EXTENSIONS = {
    (None, "nary-ordered"): _ordered,
    (None, "has-class"): _has_class,
    (None, "ends-with"): lambda _context, text, end: _string(text).endswith(_string(end)),
    (None, "lower-case"): lambda _context, text: _string(text).lower(),
    (None, "upper-case"): lambda _context, text: _string(text).upper(),
    (NAMESPACES["re"], "test"): _test,
}
