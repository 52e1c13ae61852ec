"""All that the labeller's page shows, as JSON."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any
from urllib.parse import unquote, urlsplit

from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.next_link import next_control
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview, ShownCell, ShownDoubt, training_pages
from scrapy_nary.labeller.work import Mark
from scrapy_nary.page.text import text_of

ROWS_SHOWN = 1000

_BARE_CHARACTERS = 200
_SCRIPT_ADVICE = "If this page lacks what you came for, a script fills it in: start again with --render."


def describe(folder: Folder, preview: Preview, page: SavedPage | None) -> dict[str, Any]:
    work = folder.work
    counted = [page, *training_pages(folder.pages, work)] if work.columns else []
    rows = preview.rows(page) if page else []
    doubts = [it for it in preview.doubts(page) if it.row < ROWS_SHOWN] if page else []
    here = {it.row: it.message for it in doubts if it.is_real and page and it.page == page.name}
    control = next_control(page, work.paging) if page else None
    return {
        "page": page and page.name,
        "pages": [
            _tab(it, it.name in work.sheets, len(preview.rows(it)) if it in counted else None)
            for it in folder.pages
        ],
        "columns": [asdict(column) for column in work.columns],
        "count": len(rows),
        "rows": [
            {"cells": [_cell(page.index.number, it) for it in row.cells.values()], "doubt": here.get(index)}
            for index, row in enumerate(rows[:ROWS_SHOWN])
            if page
        ],
        "rejected": [
            [marks.get(name, Mark(None)).value for name in work.names]
            for marks in (work.sheet(page.name).rejected if page else ())
        ],
        "doubts": [_doubt(it, work.names) for it in doubts],
        "problem": preview.problem or (_SCRIPT_ADVICE if page and not rows and _is_bare(page) else None),
        "paging": work.paging and work.paging.caption,
        "nextNode": page.index.number[control] if page and control is not None else None,
        "oneRecord": work.one_record,
    }


def _is_bare(page: SavedPage) -> bool:
    root = page.document.root
    is_raw = page.source is not None and not page.source.is_rendered
    return is_raw and root.find(".//script") is not None and len(text_of(root)) < _BARE_CHARACTERS


def _tab(page: SavedPage, is_labelled: bool, count: int | None) -> dict[str, Any]:
    url = page.source and page.source.url
    caption = unquote(urlsplit(url)._replace(scheme="", netloc="").geturl()) or "/" if url else page.name
    return {"name": page.name, "url": url, "caption": caption, "isLabelled": is_labelled, "count": count}


def _cell(numbers: Mapping[Any, int], cell: ShownCell) -> dict[str, Any]:
    nodes = [numbers[element] for element in cell.elements]
    return {"value": cell.value, "nodes": nodes, "isGiven": cell.is_given, "isUnmet": cell.is_unmet}


def _doubt(doubt: ShownDoubt, columns: list[str]) -> dict[str, Any]:
    place = {"page": doubt.page, "row": doubt.row, "column": columns.index(doubt.column)}
    return place | {"message": doubt.message, "isReal": doubt.is_real}
