"""A table with just the columns that were asked for. An example goes to the learner too."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property

from scrapy_nary.alignment.field import Field
from scrapy_nary.discovery.accounts import LeftOut
from scrapy_nary.discovery.lists import items_of
from scrapy_nary.discovery.matching import Match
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
from scrapy_nary.tables.cells import Cell
from scrapy_nary.tables.exporters import as_text
from scrapy_nary.wrapper.rules import Row

_NEAREST = 3
_SHOWN = 30  # Characters of a value.
_LEARNT_PAGES = 10
_LEARNT_ROWS = 5  # Of a list, beside the example. One row alone leaves many wrong rules open.
_LEAD = 1.15  # A few more rows may be the adverts and totals that discovery leaves out.


class WantedProposal(Proposal):
    def __init__(self, match: Match, views: Sequence[View], wanted: Sequence[WantedColumn]) -> None:
        super().__init__(match.names.table, views)
        self.match, self._field_names = match, match.names
        row = self._values(match.record or 0)  # An example that is one of a list's items stands for them all.
        self._wanted = [
            replace(it, example=items) if it.example and isinstance(items := row.get(it.name), tuple) else it
            for it in wanted
        ]

    @cached_property
    def _columns(self) -> list[Field]:
        return list(self.match.fields.values())

    def _names(self, columns: Sequence[Field]) -> list[str]:
        return [name for name, field in self.match.fields.items() if field in columns]

    @cached_property
    def wrapper(self) -> Wrapper | None:
        found = self._best_wrapper()
        return None if found and self._reads_template(found) else found

    def _reads_template(self, wrapper: Wrapper) -> bool:
        """Whether an example gives different pages the same one row, as a word of a menu or a form does."""
        if not any(it.example for it in self._wanted) or len({it.document.text for it in self._views}) < 2:
            return False
        first, *others = (wrapper.extract(it.document, warn=False) for it in self._views)
        return len(first) == 1 and all(it == first for it in others)

    def _best_wrapper(self) -> Wrapper | None:
        """The aligned fields', unless the learner makes more of the example."""
        aligned = super().wrapper
        is_unmet = any(map(self._is_on_page, self._unmet(aligned)))
        fields = [self.match.fields.get(it.name) for it in self._wanted if it.example and not it.is_assumed]
        # A page holds all of an example, even if that is only the first record of its list.
        is_listed = 2 * sum(bool(it and it.items) for it in fields) > len(fields)
        is_one = self.table.is_detail and not (is_listed or is_unmet)
        if not is_unmet and (not any(fields) or (is_one and len(self._views) == 1)):
            return aligned
        records = range(len(self.table.records.records))
        some = records[:: len(records) // _LEARNT_ROWS + 1]
        learnt = None if self.table.is_detail else self._learnt(some, is_one=False)
        learnt = learnt or self._learnt((), is_one=is_one)
        if is_unmet and self.table.is_detail and not (learnt and learnt.cascades[0].seed.tag):
            learnt = self._learnt(records, is_one=True) or learnt
        if not learnt or (aligned and not is_unmet and not self._is_better(learnt, aligned)):
            return aligned
        self._kept = self._columns
        return learnt

    def _learnt(self, records: Iterable[int], *, is_one: bool) -> Wrapper | None:
        """From the example and these aligned records. The other records have no labels."""
        given = {it.name: it.example for it in self._wanted if self._is_on_page(it)}
        values = self._values(self.match.record or 0) | given
        labels = {self._views[0]: [{it.name: values[it.name] for it in self._wanted if it.name in values}]}
        for number in records:
            if number != (self.match.record or 0) and (row := self._values(number)):
                labels.setdefault(self.table.records.records[number].page.view, []).append(row)
        examples = [
            Example(
                it.document,
                tuple(Label(row, "the example") for row in labels.get(it, ())) or None,
                it.document.name,
            )
            for it in self._views[:_LEARNT_PAGES]
        ]
        with suppress(TrainingError):
            learnt = learn(examples, records="one") if is_one else learn(examples, labels="partial")
            if learnt.report and not learnt.report.pages[0].differences:
                return learnt
        return None

    def _values(self, record: int) -> dict[str, Cell]:
        """A column with no value there is left open, as alignment may have missed it."""
        return {
            name: tuple(items_of(self.table, it, record)) if it.is_list else it.cells[record].value
            for name, it in self.match.fields.items()
            if record in it.cells
        }

    def _is_better(self, learnt: Wrapper, aligned: Wrapper) -> bool:
        """On detail pages its rules win a tie, since alignment often parts one value's forms.

        Fewer rows are never better, as a rule from one example may skip the records that lack a value.
        """
        if learnt.columns != aligned.columns:
            return False
        own, other = map(self._read, (learnt, aligned))
        if self.table.is_detail and not learnt.cascades[0].seed.tag:
            return Counter(name for name, _ in own) >= Counter(name for name, _ in other)
        return len(set(own)) > _LEAD * len(set(other))

    def _read(self, wrapper: Wrapper) -> list[tuple[str, str]]:
        """All its values on the pages, each with its column."""
        rows = (row for it in self._views for row in wrapper.extract(it.document, warn=False))
        return [(name, str(it)) for row in rows for name, it in row.items() if it]

    def _unmet(self, wrapper: Wrapper | None) -> list[WantedColumn]:
        """The columns whose example the row most like it does not have."""
        given = {it: typed(as_text(it.example)) for it in self._wanted if it.example}
        rows = self._first_rows(wrapper) if given else []
        unmet = ([it for it in given if typed(as_text(row.get(it.name) or "")) != given[it]] for row in rows)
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

    @cached_property
    def left_out(self) -> list[LeftOut]:
        """A column that the learner gave has no field, so its values tell that it is not left out."""
        values = {str(value) for row in self._first_rows(self.wrapper) for value in row.values()}
        return [it for it in super().left_out if it.value not in values]

    @property
    def unmatched(self) -> dict[str, str]:
        found = self.wrapper.columns if self.wrapper else []
        return {it.name: self._why_not(it) for it in self._wanted if it.name not in found}

    @property
    def close_calls(self) -> dict[str, str]:
        found = {}
        for name, rival in self.match.rivals.items():
            cells = self.match.fields[name].cells
            pairs = [(cells[n].value, it.value) for n, it in rival.cells.items() if n in cells]
            first = self.match.fields[name].first.value, rival.first.value
            own, other = (excerpt(it, _SHOWN) for it in next((it for it in pairs if it[0] != it[1]), first))
            called = f"{self._field_names.sure_name(rival)} " if rival in self._field_names.own else ""
            found[name] = (
                f"the column {name!r} is a close call: it has “{own}”, but may mean {called}“{other}”. "
                "To settle it, give one of its values as an example"
            )
        return {name: it for name, it in found.items() if name not in self.unmatched}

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
        names, odds = self._field_names.own, self.match.chances[name]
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
