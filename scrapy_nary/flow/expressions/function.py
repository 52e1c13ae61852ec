"""The project's own functions, as `<call>` uses them."""

import inspect
import math
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy.utils.misc import load_object

from scrapy_nary.errors import suggestion
from scrapy_nary.excerpts import excerpt, redacted
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.jmespath import MAX_JSON_DEPTH

Functions = Mapping[str, str | Callable[..., Any]]


class Function:
    """One that ``NARY_FUNCTIONS`` lists. A flow's own text is never taken for an import path."""

    references = ()

    def __init__(self, name: str, listed: Functions) -> None:
        self.name = name
        if name not in listed:
            example = f'NARY_FUNCTIONS = {{"{name.rpartition(".")[2]}": "PACKAGE.MODULE.FUNCTION"}}'
            places = "list it in settings.py, in the custom_settings of the flow's spider, or after -s"
            known = f" ({suggestion(name, listed)})" if listed else ""
            raise StepError(f"NARY_FUNCTIONS has no function {name!r}{known}; {places}: {example}")
        entry = f"NARY_FUNCTIONS gives {listed[name]!r} for {name!r}"
        try:
            self._function = load_object(listed[name])
        except (Exception, SystemExit) as error:  # Importing runs the project's code.
            raise StepError(f"{entry}, which {not_loaded(error)}") from error
        if not callable(self._function):
            raise StepError(f"{entry}, which is not a function")
        if inspect.iscoroutinefunction(self._function) or inspect.isasyncgenfunction(self._function):
            raise StepError(f"{entry}, which is async; write it with a plain def")

    def check_arguments(self, names: Sequence[str]) -> None:
        try:
            signature = inspect.signature(self._function)
        except ValueError:  # Some built-in functions have none.
            return
        try:
            signature.bind(**dict.fromkeys(names))
        except TypeError as error:
            given = ", ".join(names) or "no arguments"
            raise StepError(
                f"{self.name}({', '.join(signature.parameters)}) cannot be called with {given}: {error}; "
                "each value step inside <call> is the keyword argument of its name"
            ) from error

    def call(self, arguments: Mapping[str, Any]) -> Any:
        try:
            return self._stored(self._function(**arguments), 0)
        except StepError:
            raise
        except (Exception, SystemExit) as error:
            given = ", ".join(f"{name}={excerpt(repr(value), 80)}" for name, value in arguments.items())
            raise StepError(
                f"{self.name}({given}) raised {described(error)}{_where(error)}", "call"
            ) from error

    def _stored(self, value: Any, depth: int) -> Any:
        """A result as the plain data that a task or a job can keep."""
        if depth > MAX_JSON_DEPTH:
            raise StepError(f"{self.name}() gave data nested past the limit of {MAX_JSON_DEPTH}", "call")
        match value:
            case Enum():
                return self._stored(value.value, depth + 1)
            case None | bool():
                return value
            case str():
                return str(value)
            case Integral():
                return int(value)
            case Decimal():
                return value if value.is_finite() else None
            case Real():
                return Decimal(repr(float(value))) if math.isfinite(value) else None
            case datetime():
                return datetime.combine(value.date(), value.timetz())
            case date():
                return date(value.year, value.month, value.day)
            case time():
                return value.isoformat()
            case list() | tuple() | Iterator():
                return [self._stored(member, depth + 1) for member in value]
            case Set():
                return self._stored(sorted(value, key=str), depth)
        if isinstance(value, Mapping) or is_item(value):
            fields = value if isinstance(value, Mapping) else ItemAdapter(value)
            return {str(key).lstrip("\0"): self._stored(it, depth + 1) for key, it in fields.items()}
        raise StepError(
            f"{self.name}() gave a {type(value).__name__}, which a row cannot hold; "
            "return text, a number, a date, or a list or dict of these",
            "call",
        )


def _where(error: BaseException) -> str:
    """The last line that ran in the function's own file, though a library that it called may have raised."""
    frames = [it for it in traceback.extract_tb(error.__traceback__) if it.filename != __file__]
    if not frames:
        return ""
    frame = [it for it in frames if it.filename == frames[0].filename][-1]
    is_copy = frame.filename.startswith("<")  # As a notebook's function is.
    return f" in {frame.name}, line {frame.lineno}" if is_copy else f" at {frame.filename}:{frame.lineno}"


def not_loaded(error: BaseException) -> str:
    """The end of a message about an import path."""
    advice = "; paths start at the project's folder, or at PYTHONPATH" * isinstance(
        error, ModuleNotFoundError
    )
    return f"cannot be loaded: {described(error)}{advice}"


def described(error: BaseException) -> str:
    """An error of the project's own code, on one line."""
    return f"{type(error).__name__}: {excerpt(' '.join(redacted(str(error)).split()), 300)}".removesuffix(
        ": "
    )
