"""A table with just the columns that were asked for. The learner takes an example that fields do not give."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property

from scrapy_nary.alignment.field import Field
from scrapy_nary.discovery.accounts import LeftOut
from scrapy_nary.discovery.matching import Match, field_names
from scrapy_nary.discovery.proposal import Proposal
from scrapy_nary.discovery.wanted import WantedColumn
from scrapy_nary.errors import TrainingError
from scrapy_nary.excerpts import excerpt
from scrapy_nary.learning.examples import Example, Label
from scrapy_nary.learning.learner import learn
from scrapy_nary.learning.spellings import typed
from scrapy_nary.learning.training_set import LabelledValue
from scrapy_nary.learning.value_index import ValueIndex
from scrapy_nary.model import Wrapper
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.rules import Row

_NEAREST = 3
_SHOWN = 30  # Characters of a value.
_LABELLED_LISTS = 2


class WantedProposal(Proposal):
    def __init__(self, match: Match, views: Sequence[View], wanted: Sequence[WantedColumn]) -> None:
        super().__init__(match.table, views)
        self.match, self._wanted = match, wanted

    @cached_property
    def _columns(self) -> list[Field]:
        return list(self.match.fields.values())

    def _names(self, columns: Sequence[Field]) -> list[str]:
        return [name for name, field in self.match.fields.items() if field in columns]

    @cached_property
    def wrapper(self) -> Wrapper | None:
        """The aligned fields, if they give all of the example that is on the page. Else the learner's."""
        aligned = super().wrapper
        if any(map(self._is_on_page, self._unmet(aligned))):
            with suppress(TrainingError):
                learnt = learn(
                    self._examples(),
                    records="one" if self.table.is_detail and self._is_sure else "auto",
                    labels="auto" if self.table.is_detail else "partial",
                )
                if learnt.report and not learnt.report.pages[0].differences:
                    self._kept = self._columns
                    return learnt
        return aligned

    def _unmet(self, wrapper: Wrapper | None) -> list[WantedColumn]:
        """The columns whose example the row most like it does not have."""
        given = {it: typed(str(it.example)) for it in self._wanted if it.example}
        rows = self._first_rows(wrapper) if given else []
        unmet = ([it for it in given if typed(str(row.get(it.name) or "")) != given[it]] for row in rows)
        return min(unmet, key=len, default=list(given))

    def _first_rows(self, wrapper: Wrapper | None) -> list[Row]:
        """With links as the page writes them."""
        return wrapper.extract(replace(self._views[0].document, url=None), warn=False) if wrapper else []

    @cached_property
    def _index(self) -> ValueIndex:
        return ValueIndex(self._views[0].document, None)

    def _is_on_page(self, column: WantedColumn) -> bool:
        """As the learner finds a label, or else in the page's code."""
        if not (value := column.example):
            return False
        is_shown = bool(LabelledValue(self._index, value, None, "").locations)
        return is_shown or (isinstance(value, str) and typed(value) in typed(self._views[0].document.text))

    @property
    def _is_sure(self) -> bool:
        """Whether the table has so much of the example that its other records may be labels too."""
        held = [it.name in self.match.fields for it in self._wanted if it.example]
        return self.match.record is not None and 2 * sum(held) >= len(held)

    def _examples(self) -> list[Example]:
        """The example, and a few more records with their aligned values. The other pages have no labels."""
        given = {it.name: it.example for it in self._wanted if self._is_on_page(it)}
        own = self._label(self.match.record or 0).values if self.match.fields else {}
        values = {
            it.name: given.get(it.name) or own[it.name] for it in self._wanted if it.name in {*given, *own}
        }
        labels = {self._views[0]: [Label(values, "the example")]}
        for number in self._sample() if self._is_sure and not self.table.finder.in_code else ():
            labels.setdefault(self.table.records.records[number].page.view, []).append(self._label(number))
        return [
            Example(it.document, tuple(labels[it]) if it in labels else None, it.document.name)
            for it in self._views
        ]

    def _sample(self) -> Iterator[int]:
        records = self.table.records.records
        for page in self.table.site.pages[: None if self.table.is_detail else _LABELLED_LISTS]:
            numbers = [number for number, it in enumerate(records) if it.page is page]
            for number in dict.fromkeys([*numbers[:2], *numbers[-1:]]):
                if number != self.match.record and any(number in it.cells for it in self._columns):
                    yield number

    def _label(self, number: int) -> Label:
        """A column with no value there is left open, as alignment may have missed it."""
        values = {
            name: it.cells[number].value for name, it in self.match.fields.items() if number in it.cells
        }
        return Label(values, "a record like the example")

    @cached_property
    def left_out(self) -> list[LeftOut]:
        """A column that the learner gave has no field, so its values tell that it is not left out."""
        values = {str(value) for row in self._first_rows(self.wrapper) for value in row.values()}
        return [it for it in super().left_out if it.value not in values]

    @property
    def unmatched(self) -> dict[str, str]:
        found = self.wrapper.columns if self.wrapper else []
        return {it.name: self._why_not(it) for it in self._wanted if it.name not in found}

    def chance(self, name: str) -> float:
        field = self.match.fields.get(name)
        return min(super().chance(name), self.match.chances[name].get(field, 1) if field else 1)

    def _why_not(self, column: WantedColumn) -> str:
        name = column.name
        if column.example and not self._is_on_page(column):
            shown = excerpt(str(column.example), 2 * _SHOWN)
            return f"the example's {name!r}, “{shown}”, is not on the first page; copy it as the page has it"
        if column.example or name in self.match.fields:
            return f"no rule gives the column {name!r}; click its values in `scrapy nary label`"
        names, odds = field_names(self.table), self.match.chances[name]
        spelt = get_close_matches(name, names.values(), _NEAREST)
        likely = [
            *(it for it in names if names[it] in spelt),
            *sorted(odds, key=lambda it: -odds[it]),
            *names,
        ]
        free = list(dict.fromkeys(it for it in likely if it in names and it not in self._columns))
        nearest = ", ".join(f"{names[it]} (“{excerpt(it.first.value, _SHOWN)}”)" for it in free[:_NEAREST])
        return (
            f"no field fits the column {name!r}"
            + f"; the nearest are {nearest}" * bool(free)
            + ". Use another name, or give one of its values as an example"
        )
