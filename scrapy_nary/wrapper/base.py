"""Rows from a wrapper's rules, with their links resolved."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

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


@dataclass(frozen=True, slots=True)
class LocatedValue:
    """A value, and the elements that it was read from. Text between elements is read from one beside it."""

    value: Value
    elements: tuple[Element, ...]
    attribute: str | None


class BaseWrapper:
    """A wrapper's rules at work. `Wrapper` adds the watch for drift and doubts."""

    def __init__(
        self, columns: Sequence[str], cascades: Sequence[Cascade], profile: Profile | None = None
    ) -> None:
        self.columns = list(columns)
        self.cascades = tuple(cascades)
        self.profile = profile
        self.link_columns = frozenset(
            column
            for column, stage in zip(self.columns, self.cascades[0].stages, strict=True)
            if any(_reads_link(route, stage) for route in stage.routes)
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as file:
            file.write(self.dumps())

    def dumps(self) -> bytes:
        """The bytes that `save` writes."""
        return file_format.encode(StoredWrapper(tuple(self.columns), self.cascades, self.profile))

    def rows(self, document: Document) -> list[Row]:
        """In page order. `document` is as `parse_for` gives it."""
        with plain_elements(document.root), rare_collections():
            return self._rows(document, run(self.cascades, View(document, json_tags=self._json_tags)))

    @cached_property
    def _json_tags(self) -> frozenset[str] | None:
        return json_tags(self.cascades)

    def locate(self, page: PageSource) -> list[dict[str, LocatedValue | None]]:
        """The rows, with the place of each value."""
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
