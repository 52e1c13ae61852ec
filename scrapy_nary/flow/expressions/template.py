"""Text with ``${name}`` in it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.variables import Names, Reference, Values, as_text, resolve

_T = TypeVar("_T")
_SLOT = re.compile(r"\$\$\{|\$\{([^}]*)(\}?)")


@dataclass(frozen=True, slots=True)
class Slot:
    reference: Reference
    raw: bool = False


@dataclass(frozen=True, slots=True)
class Template:
    source: str
    parts: tuple[str | Slot, ...]

    @classmethod
    def parse(cls, source: str, names: Names) -> "Template":
        parts: list[str | Slot] = []
        literal, end = "", 0
        for match in _SLOT.finditer(source):
            literal, end = literal + source[end : match.start()], match.end()
            if match[0] == "$${":
                literal += "${"
                continue
            if not match[2]:
                raise StepError(f"{shown(match[0])} has no closing }}; for a literal ${{, write $${{")
            parts += [literal, _slot(match[1], names)]
            literal = ""
        return cls(source, tuple(part for part in [*parts, literal + source[end:]] if part))

    @property
    def references(self) -> tuple[Reference, ...]:
        return tuple(part.reference for part in self.parts if isinstance(part, Slot))

    @property
    def own(self) -> bool:
        """Whether nothing in it comes from a page."""
        return all(reference.own for reference in self.references)

    def text(self, values: Values, escape: Callable[[str], str] = str) -> str:
        """`escape` spells each value that is not raw."""
        text = ""
        for part in self.parts:
            if isinstance(part, str):
                text += part
            else:
                text += (str if part.raw else escape)(as_text(values.lookup(part.reference)))
        return text

    def value(self, values: Values) -> Any:
        """A lone variable keeps its type. Other text is None if every variable in it is."""
        if len(self.parts) == 1 and isinstance(only := self.parts[0], Slot):
            return values.lookup(only.reference)
        references = self.references
        if references and all(values.lookup(reference) is None for reference in references):
            return None
        return self.text(values)

    def is_whole(self, values: Values) -> bool:
        """Whether every variable in it has a value."""
        return all(values.lookup(reference) not in (None, "") for reference in self.references)


def _slot(text: str, names: Names) -> Slot:
    name, bar, option = text.rpartition("|")
    if bar and option.strip() == "raw":
        return Slot(resolve(name, names), raw=True)
    try:
        return Slot(resolve(text, names))
    except StepError:
        if bar:
            raise StepError(f"unknown option {option!r} in ${{{text}}}; the only one is |raw") from None
        raise


@dataclass(frozen=True, slots=True)
class Attribute(Generic[_T]):
    """An attribute whose text is filled in, and then read as a number or the like."""

    template: Template
    read: Callable[[str], _T]

    @property
    def references(self) -> tuple[Reference, ...]:
        return self.template.references

    def value(self, values: Values) -> _T:
        return self.read(self.template.text(values).strip())
