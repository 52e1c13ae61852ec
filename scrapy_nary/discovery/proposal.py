"""From a table that was found to a wrapper, by the learner's own search for rules."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from scrapy_nary.alignment.field import Field, FieldValue
from scrapy_nary.discovery.accounts import LeftOut, Skipped, misread_counts, skipped_siblings, unread_fields
from scrapy_nary.discovery.columns import choose_columns, in_order, with_empty_columns
from scrapy_nary.discovery.doubts import row_doubts
from scrapy_nary.discovery.matching import FieldNames
from scrapy_nary.discovery.names import name_columns
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.drift.profile import take_profile
from scrapy_nary.garbage import rare_collections
from scrapy_nary.learning.known_routes import ValuePlace
from scrapy_nary.learning.writer import KnownRecord, KnownValue, RuleWriter
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import Element
from scrapy_nary.page.readings import flat_reader
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.extraction import run
from scrapy_nary.wrapper.routes import Hit

_RIGHT = 0.8  # The share of a field that its rule must reproduce.
_SURE = 0.98  # That of a line or a part, which is shifted if it is wrong.


class Proposal:
    """A table with its columns. `views` are the pages as they were given."""

    def __init__(self, table: FoundTable, views: Sequence[View]) -> None:
        self.table, self._views = table, views
        self._kept: list[Field] = []  # The wrapper's columns, once it is written.

    @cached_property
    def _columns(self) -> list[Field]:
        columns = in_order(self.table, choose_columns(self.table))
        return columns and with_empty_columns(self.table, columns)

    def first_row(self) -> dict[str, str | None]:
        """It needs no rules, which take most of the time."""
        names = self._names(self._columns)
        values = (cell.value or None if (cell := it.cells.get(0)) else None for it in self._columns)
        return dict(zip(names, values, strict=True))

    def _names(self, columns: Sequence[Field]) -> list[str]:
        names = name_columns(self.table.site, self.table.records, self._columns)
        return [name for name, it in zip(names, self._columns, strict=True) if it in columns]

    @cached_property
    def left_out(self) -> list[LeftOut]:
        """The fields that vary between records and are in no column. Those that no rule gives are first."""
        names, kept = self._field_names, self._kept if self.wrapper else []
        lost = [it for it in self._columns if it not in kept and it in names.own]
        return [
            LeftOut(names.sure_name(it), it.first.value, "no rule gives it" * (it in lost), it)
            for it in (*lost, *unread_fields(self.table, [*kept, *lost]))
        ]

    @cached_property
    def _field_names(self) -> FieldNames:
        return FieldNames(self.table)

    @cached_property
    def skipped(self) -> list[Skipped]:
        """The siblings of the records that look like records, and are no rows."""
        return skipped_siblings(self.table, self._rows)

    @cached_property
    def inexact(self) -> dict[str, int]:
        """The columns that may be wrong in some of the records, each with the number of those."""
        if not self.wrapper or self.wrapper.columns != self._names(self._kept):
            return {}  # It was learnt from an example, and not from the fields.
        counts = misread_counts(self.table, self._kept, self._rows)
        return {name: it for name, it in zip(self._names(self._kept), counts, strict=True) if it}

    @cached_property
    def _rows(self) -> dict[Element, Sequence[Hit | None]]:
        cascades = self.wrapper.cascades if self.wrapper else ()
        return {it.seed: it.hits for view in self._views if cascades for it in run(cascades, view)}

    @property
    def unmatched(self) -> dict[str, str]:
        """The wanted columns that the wrapper lacks, each with a message."""
        return {}

    @property
    def doubts(self) -> list[str]:
        """What may be wrong in the rows although the rules give what was lined up."""
        return (
            [*self.close_calls.values(), *row_doubts(self.table, self._kept, self._rows)]
            if self.wrapper
            else []
        )

    @property
    def close_calls(self) -> dict[str, str]:
        """The wanted columns whose name fits another field nearly as well, each with a message."""
        return {}

    def chance(self, name: str) -> float:
        """How likely it is that the wrapper has what this name means."""
        return float(bool(self.wrapper and name in self.wrapper.columns))

    @cached_property
    def wrapper(self) -> Wrapper | None:
        """With the columns that a rule gives. None if there are none."""
        table, keys = self.table, {field: str(number) for number, field in enumerate(self._columns)}
        if not keys:
            return None
        joined = [keys[field] for field in keys if field.first.parts and not field.is_list]
        with rare_collections():
            known = {key: it.sources[1] if it.sources else it for it, key in keys.items()}
            copies = {it: copy for it in keys if (copy := it.sources[0] if it.sources else it.fallback)}
            known |= {f"{keys[it]}+": copy for it, copy in copies.items()}
            writer = RuleWriter(_known_records(table, known), joined)
            for field in copies:
                writer.add_fallback(keys[field], f"{keys[field]}+", is_first=bool(field.sources))
            for field, key in keys.items():
                if field.is_empty:
                    writer.take_cells(
                        key, [ValuePlace(it.page, it.element, "") for it in field.cells.values()]
                    )
                elif field.has_header and writer.column(key).share < _RIGHT:
                    writer.take_cells(key)
            self._kept = columns = [it for it in keys if _is_kept(it, writer.column(keys[it]).share)]
            if not columns:
                return None
            cascade = writer.cascade([keys[it] for it in columns])
            if table.finder.in_code:
                cascade = replace(cascade, seed=replace(cascade.seed, tree="unpacked"))
            profile = take_profile([cascade], [writer.view_of(it.document) for it in self._views])
        return Wrapper(self._names(columns), [cascade], profile) if profile else None


def _is_kept(field: Field, share: float) -> bool:
    if field.has_header:
        return share > 0
    return share >= (_SURE if field.is_piece else _RIGHT)


def _known_records(table: FoundTable, fields: Mapping[str, Field]) -> dict[View, list[KnownRecord]]:
    pages: dict[View, list[KnownRecord]] = {page.view: [] for page in table.site.pages}
    for number, record in enumerate(table.records.records):
        values = {
            key: _known(field, cell)
            for key, field in fields.items()
            if (cell := field.cells.get(number)) and cell.value
        }
        pages[record.page.view].append(KnownRecord(record.seed, values))
    return pages


def _known(field: Field, cell: FieldValue) -> KnownValue:
    is_outside = cell.reading in ("tail", "lead")
    element = cell.element.getparent() if is_outside else cell.element
    if field.first.parts:
        parts = cell.parts or (cell.element,)
        return KnownValue(
            tuple(map(flat_reader("tail" if is_outside else "text"), parts)),
            element if is_outside else parts[0],
        )
    return KnownValue(cell.value, element, cell.reading)
