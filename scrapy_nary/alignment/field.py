"""A field: the value that each of some like records has in one place."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from scrapy_nary.page.document import Element
from scrapy_nary.page.index import PageIndex, TextPlace

# Where a field stands, from the record's seed. The names are those of a route's scope.
Relation = Literal["inside", "within", "after", "above", "column", "row", "up", "page", "json"]


class FieldValue(NamedTuple):
    """A record's value, and the element that it is read from. `parts` are its paragraphs or list items."""

    page: PageIndex
    element: Element
    reading: str
    value: str
    parts: tuple[Element, ...] = ()

    @property
    def place(self) -> TextPlace:
        return self.page.place(self.element, self.reading, self.value)


@dataclass(eq=False)
class Field:
    """`cells` has one for each record that has a value, by the record's number.

    `label` is what the page calls the field, and `regexp` cuts the value out of a text with a label.
    One that `has_header` is the value of a table's column: the text of its cells, or their main part.
    A field that `joins` others is the whole text of an element whose parts are fields too. One that
    `is_spare` says what others say in a more usual way, and one that `is_aside` is seldom a fact of its
    record. `items` are the further items of the list in which it is, or lies in, the first. A line, or
    a part of a text, `is_piece`; a part has that text as its `whole`. `declared` has the names, best first,
    that a page about one item gives the value, as by schema.org. A `fallback` is a hidden copy, for pages
    where the field's own rule finds nothing. A text that is cut short has as its `sources` the whole copy and
    what is shown.
    """

    cells: dict[int, FieldValue]
    relation: Relation
    label: str = ""
    regexp: str = ""
    has_header: bool = False
    joins: bool = False
    is_spare: bool = False
    is_aside: bool = False
    is_piece: bool = False
    items: Sequence[Element] = ()
    whole: "Field | None" = None
    declared: tuple[str, ...] = ()
    fallback: "Field | None" = None
    sources: "tuple[Field, Field] | None" = None

    @cached_property
    def first(self) -> FieldValue:
        return next(iter(self.cells.values()))

    @cached_property
    def values(self) -> Counter[str]:
        return Counter(cell.value for cell in self.cells.values() if cell.value)

    @property
    def is_list(self) -> bool:
        """Paragraphs and lines are parts too, but of one text."""
        return bool(self.first.parts) and not any(it.tag in ("p", "br") for it in self.first.parts)

    @property
    def is_empty(self) -> bool:
        return not self.first.value

    @property
    def reading(self) -> str:
        return self.first.reading

    @property
    def is_attribute(self) -> bool:
        return self.reading[0] == "@"
