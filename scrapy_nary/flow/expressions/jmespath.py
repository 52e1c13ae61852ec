"""JMESPath, and reading the JSON that it works on."""

import json
import math
import re
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature

from scrapy_nary.errors import suggestion
from scrapy_nary.excerpts import excerpt
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.page.framework_data import decoded
from scrapy_nary.page.script_data import script_data

MAX_JSON_DEPTH = 200

_ESCAPES = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(?P<lone>ud[89a-f]\w\w))", re.IGNORECASE)


class _AddedFunctions(Functions):
    @signature({"types": ["object"]})
    def _func_items(self, data: dict[str, Any]) -> list[Any]:
        return list(map(list, data.items()))

    @signature({"types": [], "variadic": True})
    def _func_concat(self, *values: Any) -> str | None:
        return None if None in values or "" in values else "".join(map(as_text, values))

    @signature({"types": ["object", "array"]}, {"types": ["string"]})
    def _func_keys_like(self, data: Any, pattern: str) -> list[str]:
        members = enumerate(data) if isinstance(data, list) else data.items()
        pairs = [(str(key), it) for key, it in members]
        for name, value in pairs:
            pairs += [(f"{name}.{key}", it) for key, it in value.items()] if isinstance(value, dict) else []
        return [
            name for name, it in pairs if it and not isinstance(it, dict) and re.search(pattern, name, re.I)
        ]

    @signature({"types": ["number"]}, {"types": ["number"]})
    def _func_divide(self, number: float, by: float) -> float:
        return number / by

    @signature({"types": ["number"]}, {"types": ["number"]}, {"types": ["string"]}, {"types": ["string"]})
    def _func_number_format(self, number: float, decimals: int, point: str, separator: str) -> str:
        rounded = Decimal(number).quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP)
        return f"{rounded:,f}".translate({ord("."): point, ord(","): separator})


_FUNCTIONS: dict[str, Any] = getattr(_AddedFunctions, "FUNCTION_TABLE")  # noqa: B009 - a metaclass sets it.
_OPTIONS = jmespath.Options(custom_functions=_AddedFunctions())


def _fraction(text: str) -> float | Decimal | str:
    """JMESPath computes with floats, but a number that a float would change is kept exact."""
    number = float(text)
    if len(text) < 16 and "e" not in text.lower():
        return number
    if not math.isfinite(number) or (not number and "e" in text.lower()):
        return text
    return number if Decimal(repr(number)) == Decimal(text) else Decimal(text)


_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _name: None, parse_float=_fraction)


class _ScriptDecoder(json.JSONDecoder):
    """Reads as `read_json` does. A script's string has had its escapes read, and may hold half a pair."""

    def decode(self, text: str) -> Any:  # type: ignore[override]
        whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return _shallow(_DECODER.decode(_storable(whole)), text)


_SCRIPT_DECODER = _ScriptDecoder()


class JmesPath:
    references = ()

    def __init__(self, source: str) -> None:
        self.source = source
        try:
            self._compiled = jmespath.compile(source)
        except (JMESPathError, RecursionError, ValueError) as error:
            reason = " ".join(str(error).splitlines()[:1]).removesuffix(":").removesuffix(", for expression")
            hint = "; a number is written in backticks, as in `5`" if "(NUMBER)" in reason else ""
            raise StepError(f"bad JMESPath {shown(source)}: {reason}{hint}") from error
        pending: list[Any] = [self._compiled.parsed]
        while pending:
            node = pending.pop()
            if node["type"] == "function_expression" and (name := node["value"]) not in _FUNCTIONS:
                raise StepError(
                    f"bad JMESPath {shown(source)}: unknown function {name}(); {suggestion(name, _FUNCTIONS)}"
                )
            pending += [child for child in node["children"] if isinstance(child, dict)]

    def evaluate(self, data: Any) -> Any:
        try:
            return self._compiled.search(data, _OPTIONS)
        except (JMESPathError, TypeError, ValueError, ArithmeticError, RecursionError, re.error) as error:
            if getattr(error, "actual_type", None) == "null":  # A function of a missing value is missing.
                return None
            raise StepError(
                f"the JMESPath {shown(self.source)} failed: {excerpt(str(error), 200)}"
            ) from error

    def matches(self, data: Any) -> list[Any]:
        found = self.evaluate(data)
        return [match for match in (found if isinstance(found, list) else [found]) if match is not None]


def read_json(text: str) -> Any:
    """Read text that is all JSON."""
    try:
        return _shallow(_DECODER.decode(_storable(text)), text)
    except ValueError as error:
        raise StepError(f"bad JSON: {error}", "json") from error
    except RecursionError:
        raise _too_deep() from None


def find_json(text: str) -> list[Any]:
    """The data in text that may be code, as in ``window.state = {a: 1};`` or ``callback({...})``."""
    try:
        return [read_json(text)]
    except StepError:
        if not (found := _in_code(text) or _in_code(text, reads_frameworks=False)):
            raise
        return found


def find_other_json(text: str) -> list[Any]:
    """For a query that `find_json` does not answer: a flat array decoded, or the literals inside others."""
    try:
        return decoded_json(read_json(text))
    except StepError:
        return _in_code(text, reads_frameworks=False)


def decoded_json(data: Any) -> list[Any]:
    """Nothing, unless it is in a framework's format."""
    return [] if (tree := decoded(data)) is data else [tree]


def _in_code(text: str, *, reads_frameworks: bool = True) -> list[Any]:
    """A member of a broken object would answer a query that is meant for the whole."""
    found = script_data(text, decoder=_SCRIPT_DECODER, parts=False, reads_frameworks=reads_frameworks)
    return [it.data for it in found if it.data]


def _storable(text: str) -> str:
    """Half of a surrogate pair is no text, and in a stored task a key that starts with NUL is a type."""
    if "\\ud" in text or "\\uD" in text:
        text = _ESCAPES.sub(lambda match: "\ufffd" if match["lone"] else match[0], text)
    return text.replace('"\\u0000', '"\\ufffd').replace("\0", "\ufffd")


def _shallow(data: Any, text: str) -> Any:
    if text.count("[") + text.count("{") <= MAX_JSON_DEPTH:
        return data
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(MAX_JSON_DEPTH):
        members = (parent.values() if isinstance(parent, dict) else parent for parent in level)
        if not (level := [child for group in members for child in group if isinstance(child, dict | list)]):
            return data
    raise _too_deep()


def _too_deep() -> StepError:
    return StepError(f"the JSON is nested deeper than the limit of {MAX_JSON_DEPTH}", "json")
