"""Label files: writing one, and taking in one that the user wrote or edited."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from scrapy_nary.labeller.clicks import kind_of
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.work import Column, LabelState, Mark, Marks, given_marks, has_value
from scrapy_nary.page.row_matching import RowMatcher, row_pattern
from scrapy_nary.tables.cells import Cell
from scrapy_nary.tables.exporters import export
from scrapy_nary.tables.formats import EXPORTERS, format_of

FileRow = Mapping[str, Cell]


def content(path: Path, columns: list[str], rows: Sequence[FileRow]) -> bytes:
    file = io.BytesIO()
    export(EXPORTERS[format_of(path)](file, columns=columns), rows)
    return file.getvalue()


def as_marks(row: FileRow) -> Marks:
    return {name: Mark(cell) for name, cell in row.items()}


def merged(work: LabelState, page: SavedPage, old: Sequence[FileRow], new: Sequence[FileRow]) -> LabelState:
    """The page's label file went from `old` to `new`. Those edits count, and so do the clicks since `old`."""
    if new and not old and not work.sheets and work.proposal is not None:  # A mere proposal gives way.
        work = replace(work, columns=tuple(it for it in work.columns if it.name in (*new[0], work.link)))
    sheet = work.sheet(page.name)
    labels = list(filter(has_value, sheet.rows))
    names = _names_now(work, labels, old)
    old, new = (
        [{now: cell for name, cell in row.items() if (now := names.get(name, name))} for row in rows]
        for rows in (old, new)
    )
    rows = [dict(as_marks(row)) for row in new]
    before, after = _places(labels, old), _places(labels, new)
    for number, marks in enumerate(labels):
        was = old[before[number]] if number in before else {}
        later = {name: it for name, it in marks.items() if name not in was or it.value != was[name]}
        if number in after:
            row = rows[after[number]]
            kept = {name: it for name, it in marks.items() if name in row and it.value == row[name].value}
            edited = {name for name in row if name in was and row[name].value != was[name]}
            row.update(kept | {name: it for name, it in later.items() if name not in edited})
        elif later:
            rows.append(dict(marks))
    rejected = _places(list(map(given_marks, sheet.rejected)), new)
    dropped = {number for number in rejected.values() if new[number] in old}
    wanted = tuple(row for number, row in enumerate(rows) if number not in dropped)
    unwanted = (*sheet.rejected, *_deleted(old, new))
    added = (
        Column(name, kind_of(page, [row[name] for row in new]))
        for name in (new[0] if new else ())
        if name not in work.names
    )
    sheets = {
        **work.sheets,
        page.name: replace(sheet, rows=wanted, rejected=unwanted, unmerged=()),
    }
    return replace(work, columns=(*work.columns, *added), sheets=sheets)


def withdrawn(work: LabelState, page: SavedPage, rows: Sequence[FileRow]) -> LabelState:
    """The user's label file is gone. So are its `rows`, but for those that they have clicked in."""
    sheet, own = work.sheet(page.name), list(map(as_marks, rows))
    return work.with_sheet(page.name, replace(sheet, rows=tuple(it for it in sheet.rows if it not in own)))


def _deleted(old: Sequence[FileRow], new: Sequence[FileRow]) -> list[Marks]:
    """The rows that were taken out of the file. A file cut to less than half is a few examples instead."""
    rows = [as_marks(row) for row in old if any(row.values())]
    kept = _places(rows, new)
    gone = [row for number, row in enumerate(rows) if number not in kept]
    return gone if len(gone) <= len(kept) else []


def _names_now(work: LabelState, labels: Sequence[Marks], old: Sequence[FileRow]) -> dict[str, str | None]:
    """For each of the file's columns that has been renamed since, its name; None if it has been removed."""
    header = list(old[0]) if old else []
    clicked = {
        name: {it[name].value for it in labels if name in it} - {None}
        for name in work.names
        if name not in header
    }
    return {
        name: next((now for now, values in clicked.items() if values & {row[name] for row in old}), None)
        for name in header
        if name not in work.names
    }


def _places(labels: Sequence[Marks], rows: Sequence[FileRow]) -> dict[int, int]:
    """The row of the file that each label speaks of."""
    header = rows[0] if rows else {}
    values = ({name: it.value for name, it in marks.items() if name in header} for marks in labels)
    return RowMatcher(rows).match_nearest(dict(enumerate(map(row_pattern, values))))
