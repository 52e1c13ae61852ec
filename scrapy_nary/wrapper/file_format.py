"""The wrapper file: versioned JSON with a checksum. Loading one runs no code."""

import hashlib
import json
import re
from typing import Any

from scrapy_nary.errors import WrapperError
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.readings import READINGS, WITHOUT
from scrapy_nary.wrapper import schema
from scrapy_nary.wrapper.filters import AXES, Filter
from scrapy_nary.wrapper.migration import decode_version_1
from scrapy_nary.wrapper.rules import Route
from scrapy_nary.wrapper.schema import StoredWrapper
from scrapy_nary.wrapper.scopes import KINDS
from scrapy_nary.wrapper.votes import ALL_VOTES

FORMAT = "scrapy-nary wrapper"
VERSION = 2
MAX_WRAPPER_BYTES = 16 * 1024 * 1024

_DECODERS = {1: decode_version_1, 2: schema.decode}
# The keys whose items have a line each, and for how many levels. All else is written on one line.
_OPEN_LEVELS = {"cascades": 2, "rules": 2, "routes": 1, "fallbacks": 1, "rivals": 1, "profile": 3}
_OPEN_LEVELS |= {"values": 1, "clues": 1, "trigram": 1}
_NAME = re.compile(r"[^\x00-\x20{}\ud800-\udfff\ufffe\uffff]+")


def encode(stored: StoredWrapper) -> bytes:
    body = schema.encode(stored)
    document = {"format": FORMAT, "version": VERSION, "checksum": checksum(body), **body}
    return _lines(document, 1, "").encode(errors="backslashreplace") + b"\n"


def _lines(data: Any, levels: int, indent: str) -> str:
    """JSON with a line for each route and each part of the profile, so that a diff shows what has changed."""
    is_numbers = isinstance(data, list) and all(isinstance(item, int) for item in data)
    if levels < 1 or not data or is_numbers or not isinstance(data, dict | list):
        return json.dumps(data, ensure_ascii=False)
    inner = indent + "  "
    if isinstance(data, list):
        items, (opening, closing) = [_lines(item, levels - 1, inner) for item in data], "[]"
    else:
        opening, closing = "{", "}"
        items = [
            f"{_lines(key, 0, '')}: {_lines(value, levels - 1 or _OPEN_LEVELS.get(key, 0), inner)}"
            for key, value in data.items()
        ]
    return f"{opening}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{closing}"


def checksum(body: object) -> str:
    """Of the data and not the bytes, so that a change of line ends or indentation does no harm."""
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:16]


def decode(data: bytes, name: str) -> StoredWrapper:
    advice = "restore it, or train again"
    if len(data) > MAX_WRAPPER_BYTES:
        raise WrapperError(f"{name}: is larger than the limit of {MAX_WRAPPER_BYTES >> 20} MiB for a wrapper")
    try:
        body = json.loads(data)
        if not isinstance(body, dict) or body.pop("format", None) != FORMAT:
            raise WrapperError(f"{name}: is not a wrapper; name a file made by `scrapy nary train`")
        version = body.pop("version", None)
        if isinstance(version, int) and version > VERSION:
            raise WrapperError(
                f"{name}: has the newer wrapper format {version}, and this release reads {VERSION}; "
                "upgrade scrapy-nary"
            )
        if body.pop("checksum", None) != checksum(body) or version not in _DECODERS:
            raise WrapperError(
                f"{name}: was edited or damaged after training (its checksum is wrong); {advice}"
            )
        stored = _DECODERS[version](body)
        _validate(stored)
    except json.JSONDecodeError as error:
        raise WrapperError(
            f"{name}:{error.lineno}: is cut short or is not a wrapper ({error.msg}); {advice}"
        ) from error
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RecursionError,
        OverflowError,
        re.error,
    ) as error:
        raise WrapperError(f"{name}: is not a valid wrapper ({error}); {advice}") from error
    return stored


def _validate(stored: StoredWrapper) -> None:
    _require(bool(stored.cascades) and 0 < len(stored.columns) == len(set(stored.columns)), "the columns")
    _require(stored.profile is None or stored.profile.is_valid(len(stored.columns)), "the profile")
    for cascade in stored.cascades:
        _require(
            cascade.seed.tree in ("page", "json", "lines", "unpacked") and _is_name(cascade.seed.tag or "*"),
            "a seed",
        )
        _validate_filter(cascade.seed.filter)
        _validate_filter(cascade.typical_seed)
        for stage in cascade.stages:
            _require(bool(stage.routes) or not (stage.fallbacks or stage.other_kinds), "a stage")
            _require(len(stage.votes) in (0, len(stage.rivals)) and sum(stage.votes) < ALL_VOTES, "the votes")
            for route in (*stage.routes, *stage.fallbacks, *stage.rivals):
                _validate_route(route)


def _validate_route(route: Route) -> None:
    scope = route.scope
    _require(scope.kind in KINDS and _is_name(scope.option or "*"), "a scope")
    _require(_is_name(route.tag) and (scope.anchor is None or _is_name(scope.anchor.tag)), "a tag")
    is_attribute = route.reading[:1] == "@" and _is_name(route.reading[1:])
    _require(route.reading in READINGS or is_attribute or route.reading.startswith(WITHOUT), "a reading")
    _require(not route.regexp or re.compile(route.regexp).groups == 1, "a cut")
    _validate_filter(route.filter)


def _validate_filter(rule: Filter) -> None:
    tests = [test for clause in rule for test in clause]
    is_known = all(test.axis in AXES and test.property in PROPERTIES for test in tests)
    _require(bool(rule) and len(tests) <= 200 and is_known, "a filter")


def _is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} cannot be used")
