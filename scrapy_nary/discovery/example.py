"""Which record of a table a user's example is, and which of its fields have the values."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, takewhile
from typing import NamedTuple

from scrapy_nary.alignment.field import Field
from scrapy_nary.discovery.distinct import is_hidden
from scrapy_nary.discovery.lists import items_of, lists_for
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.discovery.wanted import WantedColumn
from scrapy_nary.learning.regexps import learn_cuts
from scrapy_nary.learning.spellings import typed
from scrapy_nary.learning.value_index import occurrences
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.routes import compiled

_MAX_TEXT = 600  # Characters of a text that a value is cut from.
_MAX_WHOLES = 3
_SAMPLE = 40
_PART = 0.8  # What a part of a text counts for, against a whole one.
_OF_PAGE = 0.55  # The page as one record has every value, which therefore says little.
_AS_ROW = 0.4
_MISS_COST = 8  # Of a cut that fails on every other text, in the learner's costs.


class HeldExample(NamedTuple):
    """`fields` has, for a column, those that give its value in the `record`. `cuts` are the new ones.

    `weight` is how much that speaks for the table. The example `is_row` if the record has two of its values
    that differ in the page's other records, as no list of one item's facts has.
    """

    record: int | None
    fields: dict[str, list[Field]]
    cuts: set[Field]
    weight: float
    is_row: bool = False

    def is_copied_by(self, field: Field) -> bool:
        """Whether most of its values are those of a field of the example. One may be so by chance."""
        return any(
            sum(n in it.cells and it.cells[n].value == cell.value for n, cell in field.cells.items())
            > max(len(field.cells) / 2, 1)
            for some in self.fields.values()
            for it in some
        )


def held_examples(
    tables: Sequence[FoundTable], wanted: Sequence[WantedColumn]
) -> dict[FoundTable, HeldExample]:
    """A list takes the values that its record lacks from its page, as a track takes the album's name."""
    values = {it.name: it.example for it in wanted if isinstance(it.example, str)}
    held, found = cache(lambda it: _held(it, values)), {}
    for table in tables:
        own = found[table] = held(table)
        if table.page and own.record is not None and (lacking := values.keys() - own.fields.keys()):
            page = held(table.page)
            facts = {it: table.for_each_record(it) for name in lacking for it in page.fields.get(name, ())}
            fields = {name: [facts[it] for it in page.fields[name]] for name in lacking & page.fields.keys()}
            cuts = own.cuts | {facts[it] for it in page.cuts & facts.keys()}
            weight = own.weight + _OF_PAGE * len(fields) / len(values) * own.is_row
            found[table] = own._replace(fields=own.fields | fields, cuts=cuts, weight=weight)
    return found


def _held(table: FoundTable, values: Mapping[str, str]) -> HeldExample:
    records = table.records.records
    holders: dict[int, dict[str, dict[Field, float]]] = defaultdict(lambda: defaultdict(dict))
    keys = {name: (typed(value), squeeze(value)) for name, value in values.items()}
    for field in dict.fromkeys([*table.offers, *table.aligned] if values else ()):
        for number, cell in takewhile(lambda it: it[1].page is table.site.pages[0], field.cells.items()):
            text = typed(cell.value)
            for name, (key, exact) in keys.items():
                if key == text:
                    holders[number][name][field] = 1
                elif key in text and len(text) < _MAX_TEXT and next(occurrences(cell.value, exact), None):
                    holders[number][name][field] = _PART

    @cache
    def worth(field: Field) -> float:
        """One that few records have hardly makes a table. One that no page varies is the page's."""
        cells = field.cells.values()
        varies = len({(it.page, it.value) for it in cells}) > len({it.page for it in cells})
        return min(2 * len(cells) / len(records), 1 if varies else _OF_PAGE)

    def weight(number: int) -> float:
        shares = (max(share * worth(it) for it, share in some.items()) for some in holders[number].values())
        return sum(shares) / len(values)

    if (record := max(sorted(holders), key=weight, default=None)) is None:
        return HeldExample(None, {}, set(), _OF_PAGE * (table.is_detail and bool(values)))
    fields, cuts = {}, set()
    for name, held in holders[record].items():
        some = {_as_text(field): share for field, share in held.items()}
        wholes = [it for it in some if some[it] == _PART and not it.first.parts]
        wholes.sort(key=lambda it: (is_hidden(it), -len(it.cells), len(it.cells[record].value)))
        lists = (it for it in lists_for(table, name) if held.get(it) == _PART)
        if found := [it for it in lists if keys[name][0] in map(typed, items_of(table, it, record))]:
            fields[name] = found
            continue
        parts = [part for it in wholes[:_MAX_WHOLES] if (part := _cut(it, record, values[name]))]
        if found := [*(it for it in some if some[it] == 1), *parts]:
            fields[name] = found
        cuts.update(parts)
    if table.is_detail:
        return HeldExample(record, fields, cuts, _OF_PAGE)
    own = {
        values[name] for name, some in holders[record].items() for it in some if some[it] == worth(it) == 1
    }
    return HeldExample(record, fields, cuts, weight(record) + _AS_ROW * (len(own) > 1), len(own) > 1)


def _as_text(field: Field) -> Field:
    """A row of items, such as tags, is one text if the example has it so."""
    if not (field.joins and field.first.parts):
        return field
    return replace(field, cells={number: it._replace(parts=()) for number, it in field.cells.items()})


def best_cut(text: str, value: str, others: Iterable[str]) -> str | None:
    """The plainest of the learner's cuts that gives such a value in the other texts too."""
    texts, kind = list(islice(others, _SAMPLE)), kind_of(value)

    def misses(pattern: str) -> float:
        found = (_part(pattern, it) for it in texts)
        return sum(1 if not it else (kind_of(it) != kind) / 2 for it in found) / len(texts)

    cuts = learn_cuts(((text, squeeze(value)),))
    return min(cuts, key=lambda it: it.cost + _MISS_COST * misses(it.pattern)).pattern if cuts else None


def _cut(field: Field, record: int, value: str) -> Field | None:
    if not (cut := best_cut(field.cells[record].value, value, field.values)):
        return None
    cells = {n: it._replace(value=part) for n, it in field.cells.items() if (part := _part(cut, it.value))}
    return replace(field, cells=cells, whole=field, is_spare=False, declared=(), fallback=None)


def _part(pattern: str, text: str) -> str:
    return (match[1] or "").strip() if (match := compiled(pattern).search(text)) else ""
