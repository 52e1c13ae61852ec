"""How two tables of the same pages differ, row by row."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from scrapy_nary.alignment.records import FoundRecord
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview, ShownRow
from scrapy_nary.page.document import Element
from scrapy_nary.page.row_matching import RowMatcher, row_pattern, squeezed_items
from scrapy_nary.tables.cells import Cell


@dataclass(frozen=True, slots=True)
class RowChange:
    """`old` is None for a row that came, and `new` for one that went. `columns` are those that differ."""

    page: SavedPage
    old: ShownRow | None
    new: ShownRow | None
    columns: tuple[str, ...] = ()


def counterparts(
    page: SavedPage, before: Sequence[ShownRow], after: Sequence[ShownRow], columns: Collection[str]
) -> dict[ShownRow, ShownRow]:
    """For each row of `before`, the same record in `after`: by its seed, its elements or its values."""

    def values(row: ShownRow) -> dict[str, Cell]:
        return {name: row.cells[name].value for name in columns}

    def places(row: ShownRow) -> dict[str, Cell]:
        marks = {name: row.cells[name].as_mark(page) for name in columns}
        return {name: str(it.node) if it.value and it.node else it.value for name, it in marks.items()}

    first, second = map(_by_seed, (before, after))
    pairs = {row: second[seed] for seed, row in first.items() if seed in second}
    for is_exact, key in (True, places), (True, values), (False, places):
        taken = set(pairs.values())
        old, new = [it for it in before if it not in pairs], [it for it in after if it not in taken]
        matcher, patterns = RowMatcher(map(key, new)), dict(enumerate(map(row_pattern, map(key, old))))
        found = matcher.match_equal(patterns) if is_exact else matcher.match_nearest(patterns)
        pairs |= {old[one]: new[other] for one, other in found.items()}
    return pairs


def _by_seed(rows: Sequence[ShownRow]) -> dict[Element, ShownRow]:
    counts = Counter(it.seed for it in rows)
    return {it.seed: it for it in rows if it.seed is not None and counts[it.seed] == 1}


def row_changes(
    page: SavedPage, before: Sequence[ShownRow], after: Sequence[ShownRow], columns: Collection[str]
) -> list[RowChange]:
    """What differs in these columns."""
    pairs = counterparts(page, before, after, columns)
    changes = []
    for old in before:
        if (new := pairs.get(old)) is None:
            changes.append(RowChange(page, old, None))
        elif names := tuple(it for it in columns if _text(old, it) != _text(new, it)):
            changes.append(RowChange(page, old, new, names))
    paired = set(pairs.values())
    return changes + [RowChange(page, None, new) for new in after if new not in paired]


def table_changes(before: Preview, after: Preview, pages: Sequence[SavedPage]) -> list[RowChange]:
    """How the rows differ in the columns that both have. What the user gave is no change of ours."""
    columns = [it for it in after.work.names if it in before.work.names]
    return [
        change
        for page in (pages if columns else ())
        for change in row_changes(page, before.rows(page), after.rows(page), columns)
        if not _is_given(change)
    ]


def main_records(page: SavedPage, row: ShownRow) -> tuple[FoundRecord, ...]:
    """Those of the page's weightiest list in which the row has a value."""
    lists = (it for at in row.elements() for it, _ in page.finder.around(at))
    return main.records if (main := max(lists, key=page.finder.weight, default=None)) else ()


def records_in(page: SavedPage, rows: Sequence[ShownRow]) -> set[FoundRecord]:
    return {it for row in rows for at in row.elements() for _, it in page.finder.around(at)}


def loses_records(page: SavedPage, clicked: ShownRow, before: Preview, after: Preview) -> bool:
    """Whether a record has no row any more, in the list of the `clicked` row or else of the fullest.

    Rows from elsewhere in the page, and several rows for one record, were wrong guesses, and may go.
    """
    if len(new := after.rows(page)) >= len(old := before.rows(page)):
        return False
    main = main_records(page, max(old, key=lambda it: (it is clicked, len(it.elements()))))
    return not (records_in(page, old) - records_in(page, new)).isdisjoint(main)


def _is_given(change: RowChange) -> bool:
    """A record that the user added has only the values that they gave, until the rules find it."""
    old, new = change.old, change.new
    if old and new and old.found is not None:
        return all(new.cells[it].is_given for it in change.columns)
    return new.is_given if new else bool(old and old.found is None)


def _text(row: ShownRow, column: str) -> tuple[str, ...]:
    return squeezed_items(row.cells[column].value)
