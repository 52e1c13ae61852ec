"""The wrapper file: versioned JSON with a checksum. Loading one runs no code."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from scrapy_nary.errors import WrapperError
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.readings import READINGS
from scrapy_nary.wrapper.filters import AXES, Filter
from scrapy_nary.wrapper.profile import Profile
from scrapy_nary.wrapper.rules import Cascade, Route
from scrapy_nary.wrapper.scopes import KINDS

FORMAT = "scrapy-nary wrapper"
VERSION = 1
MAX_WRAPPER_BYTES = 16 * 1024 * 1024

_NAME = re.compile(r"[^\x00-\x20{}\ud800-\udfff\ufffe\uffff]+")


@dataclasses.dataclass(frozen=True, slots=True)
class Stored:
    columns: tuple[str, ...]
    cascades: tuple[Cascade, ...]
    profile: Profile | None = None


def encode(stored: Stored) -> bytes:
    body = _plain(stored)
    document = {"format": FORMAT, "version": VERSION, "checksum": checksum(body), **body}
    return json.dumps(document, ensure_ascii=False, indent=1).encode(errors="backslashreplace") + b"\n"


def checksum(body: object) -> str:
    """Of the data and not the bytes, so that a change of line ends or indentation does no harm."""
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:16]


def decode(data: bytes, name: str) -> Stored:
    advice = "restore it, or train again"
    if len(data) > MAX_WRAPPER_BYTES:
        raise WrapperError(f"{name}: is larger than the limit of {MAX_WRAPPER_BYTES >> 20} MiB for a wrapper")
    try:
        body = json.loads(data)
        if not isinstance(body, dict) or body.pop("format", None) != FORMAT:
            raise WrapperError(f"{name}: is not a wrapper; name a file made by `scrapy nary train`")
        if (
            (version := body.pop("version", None)) != VERSION
            and isinstance(version, int)
            and version > VERSION
        ):
            raise WrapperError(
                f"{name}: has the newer wrapper format {version}, and this release reads {VERSION}; "
                "upgrade scrapy-nary"
            )
        if body.pop("checksum", None) != checksum(body) or version != VERSION:
            raise WrapperError(
                f"{name}: was edited or damaged after training (its checksum is wrong); {advice}"
            )
        stored: Stored = _typed(Stored, body)
        _validate(stored)
    except json.JSONDecodeError as error:
        raise WrapperError(
            f"{name}:{error.lineno}: is cut short or is not a wrapper ({error.msg}); {advice}"
        ) from error
    except (ValueError, TypeError, RecursionError, OverflowError, re.error) as error:
        raise WrapperError(f"{name}: is not a valid wrapper ({error}); {advice}") from error
    return stored


def _plain(value: Any) -> Any:
    """JSON data, without the fields that have their default."""
    if dataclasses.is_dataclass(value):
        fields = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        return {field.name: _plain(held) for field, held in fields if held != field.default}
    return list(map(_plain, value)) if isinstance(value, tuple) else value


_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def _typed(kind: Any, data: Any) -> Any:
    """Build `kind` from JSON data, by its annotations."""
    if get_origin(kind) is UnionType:
        return None if data is None else _typed(get_args(kind)[0], data)
    if dataclasses.is_dataclass(kind) and isinstance(data, dict) and set(data) <= set(_hints(kind)):
        return kind(**{key: _typed(_hints(kind)[key], value) for key, value in data.items()})  # type: ignore[operator]
    if get_origin(kind) is tuple and isinstance(data, list):
        return tuple(_typed(get_args(kind)[0], each) for each in data)
    if hasattr(kind, "_fields") and isinstance(data, list):
        return kind(*(_typed(*pair) for pair in zip(_hints(kind).values(), data, strict=True)))
    if type(data) is kind:
        return data
    raise TypeError(f"{json.dumps(data)[:40]} is out of place")


def _validate(stored: Stored) -> None:
    _require(bool(stored.cascades) and 0 < len(stored.columns) == len(set(stored.columns)), "the columns")
    _require(stored.profile is None or stored.profile.is_valid(len(stored.columns)), "the profile")
    for cascade in stored.cascades:
        _require(len(cascade.stages) == len(stored.columns), "the number of stages")
        _require(
            cascade.seed.tree in ("page", "json", "lines") and _is_name(cascade.seed.tag or "*"), "a seed"
        )
        _validate_filter(cascade.seed.filter)
        _validate_filter(cascade.typical)
        for stage in cascade.stages:
            _require(bool(stage.routes) or not (stage.spares or stage.foreign), "a stage")
            for route in (*stage.routes, *stage.spares):
                _validate_route(route)


def _validate_route(route: Route) -> None:
    scope = route.scope
    _require(scope.kind in KINDS and _is_name(scope.option or "*"), "a scope")
    _require(_is_name(route.tag) and (scope.anchor is None or _is_name(scope.anchor.tag)), "a tag")
    _require(
        route.reading in READINGS or (route.reading[:1] == "@" and _is_name(route.reading[1:])), "a reading"
    )
    _require(not route.cut or re.compile(route.cut).groups == 1, "a cut")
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
