"""The types of wanted columns: whether they fit, and the rows of saved pages, which no flow converts."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from scrapy_nary.commands._workers import PageResult
from scrapy_nary.discovery.meanings.glossary import head_of
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.labeller.column_types import typed_value
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.work import Column
from scrapy_nary.page.document import parse
from scrapy_nary.wording import counted

_WORD = re.compile(r"[^\W\d_]{2,}")
_FEW_WORDINGS = 3


def unfit_types(folder: Folder) -> Iterator[str]:
    """The columns whose type fits none of their values, which is known before any crawl."""
    wrapper, columns = folder.wrapper, [it for it in folder.work.columns if it.type]
    if not (wrapper and columns):
        return
    rows = [(page, row) for page in folder.pages for row in wrapper.extract(page.as_fetched, warn=False)]
    for column in columns:
        texts = {it for _, row in rows if isinstance(it := row[column.name], str)}
        if column.type == "number" and _are_phrases(column.name, texts):
            yield (
                f"the column {column.name!r} has texts, such as {shown(min(texts))}, and no numbers. "
                "Leave the type out, or give a number as an example"
            )
            continue
        faults = []
        for page, row in rows:
            try:
                if value := row[column.name]:
                    typed_value(page, column, value)
                    break
            except StepError as error:
                faults.append(error)
        else:
            if len(faults) > 1:  # One alone may be an "ask us" in place of a price.
                yield (
                    f"no value of the column {column.name!r} can be read as a {column.type}: {faults[0]}. "
                    "Leave the type out, or give a value of the right field as an example"
                )


def _are_phrases(name: str, texts: Collection[str]) -> bool:
    """Whether a figure would be an accident of their wording. Units and labels recur, as in "3 in stock"."""
    wordings = [tuple(_WORD.findall(it)) for it in texts]
    is_title = bool((head := head_of(name)) and head.own == {"title"})
    own = [it for it in wordings if it] if is_title else {it for it in wordings if len(it) > 1}
    return (is_title or len(own) > _FEW_WORDINGS) and 2 * len(own) > len(texts)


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
