"""The rows most worth a look, on any page, worst first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from scrapy_nary.labeller.changes import counterparts, row_changes
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview, ShownRow

_MOST_OF_A_PAGE = 5
_IS_MISSING = "nothing was found here. Is it missing?"


@dataclass(frozen=True, slots=True)
class ShownDoubt:
    """With no `row`, the doubt is about the page."""

    page: SavedPage
    row: ShownRow | None
    column: str
    message: str


def learner_doubts(preview: Preview, pages: Sequence[SavedPage]) -> Iterator[ShownDoubt]:
    """Those on the pages that the wrapper was learnt from."""
    if not (report := preview.wrapper and preview.wrapper.report):
        return
    by_name = {page.document.name: page for page in pages}
    for doubt in report.doubts:
        if (page := by_name.get(report.pages[doubt.example].name)) and doubt.column in preview.work.names:
            for row in preview.rows(page):
                if row.found == doubt.row and not (cell := row.cells[doubt.column]).is_given:
                    message = "the learner is not sure of this value." if cell.value else _IS_MISSING
                    yield ShownDoubt(page, row, doubt.column, message)


def all_doubts(
    preview: Preview, thorough: Preview, pages: Sequence[SavedPage], first: Iterable[ShownDoubt]
) -> list[ShownDoubt]:
    """`thorough` is the same work, learnt from every page. Where it disagrees, the table may be wrong."""
    names = preview.work.names
    doubts = [
        ShownDoubt(page, None, names[0], "No rows were found on this page. If it has some, click one.")
        for page in pages
        if not preview.rows(page) and page.name not in preview.work.sheets
    ]
    for page in pages if thorough.wrapper else ():
        for change in row_changes(page, preview.rows(page), thorough.rows(page), names)[:_MOST_OF_A_PAGE]:
            if change.old is None:
                # It has no row to point at, so the one beside it stands for it.
                rows = thorough.rows(page)
                earlier = set(rows[: rows.index(change.new)] if change.new else ())
                pairs = counterparts(page, preview.rows(page), rows, names)
                row = next((old for old in preview.rows(page)[::-1] if pairs.get(old) in earlier), None)
                message = f"a record may have been missed {'after' if row else 'before'} this one."
                if row := row or next(iter(preview.rows(page)), None):
                    doubts.append(ShownDoubt(page, row, names[0], message))
            elif change.new is None:
                doubts.append(ShownDoubt(page, change.old, names[0], "this may not be a record. Is it one?"))
            else:
                message = "another good rule gives something else here. Is this right?"
                doubts.append(ShownDoubt(page, change.old, change.columns[0], message))
    doubts += learner_doubts(preview, pages)
    for doubt in learner_doubts(thorough, pages):
        same = (it for it in preview.rows(doubt.page) if doubt.row and it.elements() == doubt.row.elements())
        doubts += [ShownDoubt(doubt.page, row, doubt.column, doubt.message) for row in same]
    doubts += _likely_mistakes(preview, pages)
    places: dict[object, ShownDoubt] = {}
    for doubt in (*first, *doubts):
        places.setdefault((doubt.page, doubt.row), doubt)
    return list(places.values())


def _likely_mistakes(preview: Preview, pages: Sequence[SavedPage]) -> Iterator[ShownDoubt]:
    """On each page, a gap in each column that no label has one in. Then each page's last row."""
    rows = {page: preview.rows(page) for page in pages}
    for column in preview.work.names:
        gaps = {page: [it for it in rows[page] if it.cells[column].value is None] for page in pages}
        if not any(it.cells[column].is_given for found in gaps.values() for it in found):
            yield from (ShownDoubt(page, it[0], column, _IS_MISSING) for page, it in gaps.items() if it)
    for page in pages:
        if rows[page] and not rows[page][-1].is_confirmed:
            question = "are its values right?" if preview.work.one_record else "is it the page’s last record?"
            yield ShownDoubt(page, rows[page][-1], preview.work.names[0], question)
