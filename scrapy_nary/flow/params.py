"""The values of a flow's params."""

from datetime import datetime
from typing import Any

from scrapy_nary.flow.expressions.variables import Reference
from scrapy_nary.flow.nodes import Param
from scrapy_nary.flow.web.response import PageInfo


class Arguments:
    def __init__(self) -> None:
        self.values: dict[str, Any] = {}

    def add(self, param: Param, now: datetime) -> None:
        """Raises StepError if its text is not of its type."""
        if param.text is None:
            return
        value: Any = param.text
        if param.conversion and not param.secret:
            value = (
                param.conversion.convert(value, self, PageInfo(), now, own=True) if value.strip() else None
            )
        self.values[param.name] = value

    def lookup(self, reference: Reference) -> Any:
        return self.values.get(reference.name)

    lookup_revealed = lookup
