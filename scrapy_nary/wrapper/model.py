"""A learnt wrapper."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from scrapy_nary.drift.check import PageCheck, loaded_profile
from scrapy_nary.drift.doubts import Doubt, page_doubts
from scrapy_nary.drift.monitor import DriftWatch
from scrapy_nary.errors import DriftWarning, WrapperError
from scrapy_nary.files import replacing
from scrapy_nary.garbage import rare_collections
from scrapy_nary.page.document import Document, Element, PageSource
from scrapy_nary.page.element_classes import plain_elements
from scrapy_nary.page.kinds import LINK
from scrapy_nary.page.readings import LINK_ATTRIBUTES, attribute_of
from scrapy_nary.page.urls import base_of, resolve
from scrapy_nary.page.view import View
from scrapy_nary.wrapper import file_format
from scrapy_nary.wrapper.extraction import Record, parse_for, run
from scrapy_nary.wrapper.json_tags import json_tags
from scrapy_nary.wrapper.profile import Profile
from scrapy_nary.wrapper.routes import Hit
from scrapy_nary.wrapper.rules import Cascade, Route, Row, Stage, Value
from scrapy_nary.wrapper.schema import StoredWrapper

if TYPE_CHECKING:
    from scrapy_nary.learning.report import Report


@dataclass(frozen=True, slots=True)
class LocatedValue:
    """A value, and the elements that it was read from. Text between elements is read from one beside it."""

    value: Value
    elements: tuple[Element, ...]
    attribute: str | None


class Wrapper:
    """Turns a page into rows. `report` is there after training, and `name` after `load`."""

    def __init__(
        self,
        columns: Sequence[str],
        cascades: Sequence[Cascade],
        profile: Profile | None = None,
        *,
        report: "Report | None" = None,
    ) -> None:
        self.columns = list(columns)
        self.cascades = tuple(cascades)
        self.profile = profile
        self.report = report
        self.name = ""
        self.link_columns = frozenset(
            column
            for column, stage in zip(self.columns, self.cascades[0].stages, strict=True)
            if any(_reads_link(route, stage) for route in stage.routes)
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with Path(path).open("rb") as file:
                return cls.loads(file.read(file_format.MAX_WRAPPER_BYTES + 1), str(path))
        except OSError as error:
            raise WrapperError(
                f"{path}: cannot be read: {error.strerror}; name a file made by `train`"
            ) from error

    @classmethod
    def loads(cls, data: bytes, name: str) -> Self:
        """Load from a file's bytes. `name` is for messages."""
        stored = file_format.decode(data, name)
        wrapper = cls(stored.columns, stored.cascades, stored.profile)
        wrapper.name = Path(name).stem.strip(".")
        return wrapper

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as file:
            file.write(self.dumps())

    def dumps(self) -> bytes:
        """The bytes that `save` writes."""
        return file_format.encode(StoredWrapper(tuple(self.columns), self.cascades, self.profile))

    def extract(self, page: PageSource, *, warn: bool = True) -> list[Row]:
        """The rows of a Response, a file, or a page's bytes or text, in page order.

        With `warn`, a site that has changed gives a `DriftWarning`, once for each cause.
        """
        document = parse_for(self.cascades, page)
        with plain_elements(document.root), rare_collections():
            rows = self._rows(document, run(self.cascades, View(document, json_tags=self._json_tags)))
        for drift in self._watch.see_last(document, rows) if warn else ():
            warnings.warn(drift.message, DriftWarning, stacklevel=2)
        return rows

    @cached_property
    def _json_tags(self) -> frozenset[str] | None:
        return json_tags(self.cascades)

    @cached_property
    def _watch(self) -> DriftWatch:
        return DriftWatch(self, checked=0)

    def doubts(self, page: PageSource) -> list[Doubt]:
        """What needs a look in the page's rows. Empty if the page is like those that were learnt."""
        if (expected := loaded_profile(self)) is None:
            return []
        return page_doubts(PageCheck(expected, parse_for(self.cascades, page)))

    def locate(self, page: PageSource) -> list[dict[str, LocatedValue | None]]:
        """The rows of `extract`, with the place of each value."""
        document = parse_for(self.cascades, page)
        records = run(self.cascades, View(document))
        return [
            {
                name: _located(value or "", hit) if hit else None
                for (name, value), hit in zip(row.items(), record.hits, strict=True)
            }
            for row, record in zip(self._rows(document, records[:]), records, strict=True)
        ]

    def describe(self, *, fallbacks: bool = True, width: int | None = None) -> str:
        """The rules, for someone who knows XPath."""
        from scrapy_nary.wrapper.description import describe  # A crawl need not import rich.

        return describe(self.columns, self.cascades, fallbacks=fallbacks, width=width)

    def __repr__(self) -> str:
        return f"<Wrapper of {', '.join(self.columns)}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """What IPython and notebooks show."""
        printer.text(self.describe(fallbacks=False, width=100))

    def _rows(self, document: Document, records: list[Record]) -> list[Row]:
        """This empties `records`, so that the rows of a long page can take their memory."""
        columns = list(enumerate(self.columns))
        rows: list[Row] = []
        records.reverse()
        while records:
            hits = records.pop().hits
            row: Row = {}
            for number, column in columns:
                row[column] = hit.value if (hit := hits[number]) else None
            rows.append(row)
        if rows and document.url and self.link_columns:
            base, encoding = base_of(document, document.url), document.encoding
            for column in self.link_columns:
                for row in rows:
                    if link := row[column]:
                        row[column] = (
                            resolve(base, link, encoding)
                            if isinstance(link, str)
                            else [resolve(base, one, encoding) for one in link]
                        )
        return rows


def _reads_link(route: Route, stage: Stage) -> bool:
    if route.reading[0] != "@":
        return False
    return (route.reading[1:] in LINK_ATTRIBUTES and not route.regexp) or stage.kinds == (LINK,)


def _located(value: Value, hit: Hit) -> LocatedValue:
    reading = hit.route.reading
    return LocatedValue(
        value,
        tuple(hit.items or [hit.element]),
        attribute_of(hit.element, reading) if reading[0] == "@" else None,
    )
