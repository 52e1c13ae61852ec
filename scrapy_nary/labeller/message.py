"""What the labeller's page sends with an action."""

from collections.abc import Mapping
from typing import TypeVar

from scrapy_nary.labeller.work import ActionError

_T = TypeVar("_T")


class Message:
    def __init__(self, fields: Mapping[str, object]) -> None:
        self._fields = fields

    @property
    def tab(self) -> str | None:
        """The browser tab that sent it."""
        return self.get("tab", str)

    @property
    def page(self) -> str:
        return self.get("page", str) or ""

    def get(self, name: str, kind: type[_T]) -> _T | None:
        return None if self._fields.get(name) is None else self.need(name, kind)

    def need(self, name: str, kind: type[_T]) -> _T:
        if not isinstance(value := self._fields.get(name), kind):
            raise ActionError(f"The request has no usable {name!r}. Reload the labeller.")
        return value
