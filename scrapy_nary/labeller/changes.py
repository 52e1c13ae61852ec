"""How two tables of the same pages differ, row by row."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import ShownRow
from scrapy_nary.page.row_matching import RowMatcher, row_pattern, squeezed_items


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
    """For each row of `before`, the row of `after` that is read from most of the same elements."""

    def places(row: ShownRow) -> dict[str, str | None]:
        marks = {name: row.cells[name].as_mark(page) for name in columns}
        return {
            name: (it.value and str(it.value if it.node is None else it.node)) or None
            for name, it in marks.items()
        }

    matcher = RowMatcher(map(places, after))
    patterns = {number: row_pattern(places(row)) for number, row in enumerate(before)}
    pairs = matcher.match_equal(patterns)
    pairs |= matcher.match_nearest({number: it for number, it in patterns.items() if number not in pairs})
    return {before[old]: after[new] for old, new in pairs.items()}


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


def _text(row: ShownRow, column: str) -> tuple[str, ...]:
    return squeezed_items(row.cells[column].value)
