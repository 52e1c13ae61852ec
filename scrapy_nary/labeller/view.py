"""All that the labeller's page shows, as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from scrapy_nary.labeller.changes import RowChange
from scrapy_nary.labeller.column_types import converted
from scrapy_nary.labeller.doubts import ShownDoubt
from scrapy_nary.labeller.live_table import LiveTable, LiveTables
from scrapy_nary.labeller.output import Saved, Trained
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.paging import next_control
from scrapy_nary.labeller.preview import Preview, ShownCell, ShownRow
from scrapy_nary.labeller.work import STAY, Column, Mark
from scrapy_nary.page.text import text_of
from scrapy_nary.tables.cells import Cell

ROWS_SHOWN = 1000

_BARE_CHARACTERS = 200
_SCRIPT_ADVICE = "If this page lacks what you came for, a script fills it in: start again with --render."

Json = dict[str, Any]


def describe(tables: LiveTables, table: LiveTable, page: SavedPage | None) -> Json:
    work, preview = table.work, table.preview
    rows = preview.rows(page) if page else []
    doubts = {it.row: it.message for it in table.review.doubts(preview, [page] if page else [])}
    control = next_control(page, work.paging) if page else None
    return {
        "page": page and table.key(page),
        "isDetail": table.is_detail,
        "isReview": table.is_only_review or table in tables.reviewed,
        "pages": [tab for it in tables.in_use for tab in _tabs(it, page if it is table else None, tables)],
        "columns": [asdict(column) for column in work.columns],
        "count": len(rows),
        "rows": [
            {"cells": [_cell(page, it, row.cells[it.name]) for it in work.columns], "doubt": doubts.get(row)}
            for row in rows[:ROWS_SHOWN]
            if page
        ],
        "rejected": [
            [marks.get(name, Mark(None)).value for name in work.names]
            for marks in (work.sheet(page.name).rejected if page else ())
        ],
        "others": _other_records(table, page) if page and work.one_record else [],
        "hasDoubts": any(next(it.review.doubts(it.preview, it.folder.pages), None) for it in tables.in_use),
        "problem": preview.problem or (_SCRIPT_ADVICE if page and not rows and _is_bare(page) else None),
        "paging": work.paging and work.paging.caption,
        "stays": work.paginate == STAY,
        "nextNode": page.index.number[control] if page and control is not None else None,
        "proposal": work.proposal if work.columns and not work.sheets else None,
        "oneRecord": work.one_record,
        "link": tables.main.work.link,
        "hasDetails": bool(tables.main.work.link and tables.details.work.columns),
        "canSave": bool(tables.main.work.columns),
    }


def changes(table: LiveTable, shown: Preview, found: Sequence[RowChange]) -> Json | None:
    """Rows are numbered as in `shown`, which may be the table before the changes or after them."""
    if not found:
        return None
    numbers = {
        row: number for page in {it.page for it in found} for number, row in enumerate(shown.rows(page))
    }
    rows = [
        {
            "page": table.key(it.page),
            "caption": it.page.caption,
            "row": numbers.get(it.old) if it.old in numbers else it.new and numbers.get(it.new),
            "old": _values(it.old),
            "new": _values(it.new),
            "columns": it.columns,
        }
        for it in found[:ROWS_SHOWN]
    ]
    return {"count": len(found), "rows": rows}


def doubt(table: LiveTable, found: ShownDoubt) -> Json:
    """The next click is for the cell in doubt or, where rows may be missing, for its column."""
    page, column = table.key(found.page), table.work.names.index(found.column)
    if found.row is None:
        return {"page": page, "doubt": {"for": "column", "column": column}, "notice": found.message}
    if (row := table.preview.rows(found.page).index(found.row)) >= ROWS_SHOWN:
        return {"page": page, "notice": f"Row {row + 1:,}, past the table’s end: {found.message}"}
    return {"page": page, "doubt": {"for": "cell", "row": row, "column": column, "why": found.message}}


def saved(results: Sequence[Saved], trained: Sequence[Trained], tables: LiveTables) -> Json:
    """Call this while the tables are still as the user saw them."""
    unconverted = {
        column.name: None
        for it in trained
        for column in it.table.work.columns
        for page in (it.table.folder.pages if column.type else ())
        if any(
            converted(page, column, row.cells[column.name].value).has_failed for row in it.preview.rows(page)
        )
    }
    notes = [
        f"Some values of “{it}” cannot be converted. A crawl leaves them empty, and reports it."
        for it in unconverted
    ]
    differences = [changes(it.table, it.table.preview, it.differences) for it in trained]
    return {
        "rows": sum(it.rows for it in results),
        "command": None if tables.reviewed and tables.main.lacks_examples else results[0].command,
        "starts": [page.caption for page in tables.main.folder.starts],
        "paging": tables.main.work.paging and tables.main.work.paging.caption,
        "files": [
            (f"{it.folder.name}/{name}" if tables.reviewed else name, about)
            for it in results
            for name, about in it.files
        ],
        "notes": [note for it in results for note in it.notes] + notes,
        "differences": {
            "count": sum(it["count"] for it in differences if it),
            "rows": [row for it in differences if it for row in it["rows"]],
        },
    }


def _is_bare(page: SavedPage) -> bool:
    root = page.document.root
    is_raw = page.source is not None and not page.source.is_rendered
    return is_raw and root.find(".//script") is not None and len(text_of(root)) < _BARE_CHARACTERS


def _tabs(table: LiveTable, current: SavedPage | None, tables: LiveTables) -> list[Json]:
    pages, starts = table.folder.pages, table.folder.starts
    counted = table.pages_in_view(current or pages[0]) if pages and table.work.columns else []
    return [
        {
            "name": table.key(page),
            "url": page.source and page.source.url,
            "caption": page.caption,
            "group": table.folder.path.name if tables.reviewed else "Details" if table.is_detail else "List",
            "isLabelled": page.name in table.work.sheets,
            "isStart": page in starts,
            "count": len(table.preview.rows(page)) if page in counted else None,
        }
        for page in pages
    ]


def _other_records(table: LiveTable, current: SavedPage) -> list[Json]:
    """With one record a page, the table also shows those of the other pages."""
    return [
        {
            "page": table.key(page),
            "caption": page.caption,
            "values": [converted(page, it, row.cells[it.name].value).value for it in table.work.columns],
        }
        for page in table.pages_in_view(current)[1:]
        for row in table.preview.rows(page)[:1]
    ]


def _cell(page: SavedPage, column: Column, cell: ShownCell) -> Json:
    """`value` is as the page writes it, and `output` as a crawl gives it."""
    output = converted(page, column, cell.value)
    return {
        "value": cell.value,
        "output": output.value,
        "nodes": [page.index.number[element] for element in cell.elements],
        "isGiven": cell.is_given,
        "isUnmet": cell.is_unmet,
        "isUnconverted": output.has_failed,
    }


def _values(row: ShownRow | None) -> dict[str, Cell] | None:
    return None if row is None else {name: cell.value for name, cell in row.cells.items()}
