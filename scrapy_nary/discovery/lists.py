"""A record's several values of one sort, such as tags. Whoever asks for one of them is given them all."""

import re
from collections.abc import Iterator

from scrapy_nary.alignment.aligner import link_into_one_folder
from scrapy_nary.alignment.field import Field
from scrapy_nary.discovery.meanings.glossary import words_in
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.page.grid import CELL_TAGS

_PLURAL = re.compile(r".+[^isu]s")
_ONLY_ONE = frozenset({"first", "main", "primary", "lead", "top"})


def lists_for(table: FoundTable, name: str) -> Iterator[Field]:
    """Like siblings may be a different fact each. A list's links, or the places of its words, tell it."""
    words = words_in(name)
    for field in (it for it in table.aligned if it.is_list and _ONLY_ONE.isdisjoint(words)):
        runs = [items_of(table, field, number) for number in field.cells]
        later = {it for run in runs for it in run[1:]}
        if not later or field.first.parts[0].tag in (*CELL_TAGS, "tr"):
            continue
        are_linked = all(link_into_one_folder(it.parts) for it in field.cells.values())
        is_plural = any(map(_PLURAL.fullmatch, words[-1:])) and all(it[:1].isalpha() for it in later)
        if is_plural or are_linked or any(it[0] in later for it in runs if it):
            yield field


def items_of(table: FoundTable, field: Field, record: int) -> list[str]:
    return list(map(table.site.text, field.cells[record].parts))


def whole_list(table: FoundTable, field: Field, name: str) -> Field:
    """In place of a field that has the same item, such as the first, of every record's list."""

    def has_items(other: Field) -> bool:
        runs = {number: items_of(table, other, number) for number in other.cells}
        values = {number: it.value for number, it in field.cells.items()}
        places = range(max(map(len, runs.values())))
        return any(values == {n: it[at] for n, it in runs.items() if at < len(it)} for at in places)

    return next(filter(has_items, lists_for(table, name)), field)
