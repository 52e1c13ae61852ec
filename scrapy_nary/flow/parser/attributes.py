"""The text of plain attributes, read as numbers, switches and the like."""

import logging
import re
from collections.abc import Callable, Collection
from decimal import Decimal
from typing import Any

from w3lib.encoding import resolve_encoding

from scrapy_nary.errors import suggestion
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.nodes import Tolerance
from scrapy_nary.flow.tasks import SCROLL_TO_END
from scrapy_nary.flow.web.hosts import ANY
from scrapy_nary.flow.web.requests import PLAIN, URL_ENCODED
from scrapy_nary.flow.web.urls import ORIGIN, host_of

_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_BODY_TYPES = {"json": "application/json", "xml": "application/xml", "text": PLAIN, "form": URL_ENCODED}
_LEVELS = ("debug", "info", "warning", "error", "critical")


def one_of(text: str, known: Collection[str]) -> str:
    if text.lower() not in known:
        raise StepError(f"{shown(text)} is not one of: {', '.join(known)}")
    return text.lower()


def switch(text: str) -> bool:
    if text.lower() not in _SWITCHES:
        raise StepError(f"{shown(text)} is neither true nor false")
    return _SWITCHES[text.lower()]


def whole(text: str) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,18}", text):
        raise StepError(f"{shown(text)} is not a whole number")
    return int(text)


def stride(text: str) -> int:
    if not (number := whole(text)):
        raise StepError("a step of 0 would never get anywhere")
    return number


def at_least(lowest: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if (number := whole(text)) < lowest:
            raise StepError(f"{number} is too small; the least is {lowest}")
        return number

    return read


def limit(text: str) -> int | None:
    """A param that was left empty sets no limit."""
    return at_least(1)(text) if text else None


def amount(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,9}(?:\.[0-9]+)?|\.[0-9]+", text):
        raise StepError(f"{shown(text)} is not a number such as 2 or 0.5")
    return float(text)


def scrolls(text: str) -> int:
    return at_least(0)(text) if text.isdecimal() else SCROLL_TO_END * switch(text)


def method(text: str) -> str:
    return one_of(text, ("get", "post", "put", "patch", "delete", "head", "options")).upper()


def form_method(text: str) -> str:
    return one_of(text, ("get", "post")).upper()


def level(text: str) -> int:
    return logging.getLevelNamesMapping()[
        one_of("warning" if text.lower() == "warn" else text, _LEVELS).upper()
    ]


def body_type(text: str) -> str:
    return (
        text if re.fullmatch(r"[\w.+-]+/[ -~]+", text, re.ASCII) else _BODY_TYPES[one_of(text, _BODY_TYPES)]
    )


def encoding(text: str) -> str:
    try:
        if (name := resolve_encoding(text)) and "a=".encode(name) == b"a=":
            return name
    except (LookupError, ValueError):
        pass
    raise StepError(f"{shown(text)} is not an encoding for requests; write one such as utf-8 or gbk")


def statuses(text: str) -> frozenset[int]:
    codes = re.findall(r"[^\s,;]+", text)
    if not all(re.fullmatch("[1-5][0-9][0-9]", code) for code in codes):
        raise StepError(f'{shown(text)} is not a list of HTTP statuses such as "404, 410"')
    return frozenset(map(int, codes))


def tolerance(text: str) -> Tolerance:
    match = re.fullmatch(r"([0-9]{1,9})|([0-9]{0,3}\.?[0-9]{1,9}) ?%", text)
    if not match or Decimal(match[2] or 0) > 100:
        raise StepError(f'{shown(text)} is neither a number of pages nor a percentage such as "0.5%"')
    return Tolerance(Decimal(match[1] or match[2]), is_percentage=match[1] is None)


def percentage(text: str) -> Decimal:
    match = re.fullmatch(r"([0-9]{0,3}\.?[0-9]{1,9}) ?%", text)
    if not match or Decimal(match[1]) > 100:
        raise StepError(f'{shown(text)} is not a percentage such as "95%"')
    return Decimal(match[1])


def column_names(text: str) -> tuple[str, ...]:
    if not (names := tuple(name for part in text.split(",") if (name := part.strip()))):
        raise StepError('it names no column; write names with commas between them, such as "name, price"')
    return names


def domains(text: str) -> frozenset[str]:
    hosts = set()
    for word in re.findall(r"[^\s,;]+", text):
        name = word.removeprefix("*.").lstrip(".")
        host = ANY if word == ANY else host_of(name if ORIGIN.match(name) else f"http://{name}")
        if host is None:
            raise StepError(f"{shown(word)} is not a host name; write one such as example.com, or *")
        hosts.add(host)
    return frozenset(hosts)


_SETTINGS: dict[str, Callable[[str], Any]] = {
    "AUTOTHROTTLE_ENABLED": switch,
    "AUTOTHROTTLE_MAX_DELAY": amount,
    "AUTOTHROTTLE_START_DELAY": amount,
    "AUTOTHROTTLE_TARGET_CONCURRENCY": lambda text: amount(text) or at_least(1)("0"),
    "CONCURRENT_REQUESTS": at_least(1),
    "CONCURRENT_REQUESTS_PER_DOMAIN": at_least(1),
    "DOWNLOAD_DELAY": amount,
    "DOWNLOAD_TIMEOUT": amount,
    "FEED_EXPORT_FIELDS": lambda text: [it.strip() for it in text.split(",")],
    "RETRY_ENABLED": switch,
    "RETRY_HTTP_CODES": lambda text: sorted(statuses(text)),
    "RETRY_TIMES": at_least(0),
    "ROBOTSTXT_OBEY": switch,
    "USER_AGENT": lambda text: " ".join(text.split()),
}


def setting_reader(name: str) -> Callable[[str], Any]:
    if name not in _SETTINGS:
        raise StepError(
            f"a flow may not set {name!r}, which goes in settings.py or -s; {suggestion(name, _SETTINGS)}"
        )
    return _SETTINGS[name]
