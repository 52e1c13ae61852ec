"""Types for the rows of saved pages, which no flow converts."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from scrapy_nary.commands._workers import PageResult
from scrapy_nary.flow.errors import StepError
from scrapy_nary.labeller.column_types import typed_value
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.work import Column
from scrapy_nary.page.document import parse
from scrapy_nary.wording import counted


class TypedColumns:
    """As in a flow, a text that cannot be converted is null, and a fault."""

    def __init__(self, columns: Iterable[Column]) -> None:
        self._columns = [it for it in columns if it.type]
        self._counts = Counter[str]()
        self._first_faults: dict[str, str] = {}

    def convert(self, result: PageResult) -> PageResult:
        if self._columns and result.rows:
            page = SavedPage(path := Path(result.page), parse(path), None)
            for row in result.rows:
                row.update(
                    {it.name: self._typed(page, it, row[it.name]) for it in self._columns if row[it.name]}
                )
        return result

    def _typed(self, page: SavedPage, column: Column, value: str | list[str]) -> object:
        try:
            return typed_value(page, column, value)
        except StepError as error:
            self._counts[column.name] += 1
            self._first_faults.setdefault(column.name, f"{page.path}: {error}")
            return None

    def faults(self) -> list[str]:
        return [
            f"{self._first_faults[name]}. The column {name!r} is null for {counted(count, 'such value')}"
            for name, count in self._counts.items()
        ]
