"""The rows most worth a look, on any page, worst first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview, ShownRow, profiled

_IS_MISSING = "nothing was found here. Is it missing?"
_NO_ROWS = "No rows were found on this page. If it has some, click one."


@dataclass(frozen=True, slots=True)
class ShownDoubt:
    """With no `row`, the doubt is about the page."""

    page: SavedPage
    row: ShownRow | None
    column: str
    message: str

    @property
    def place(self) -> object:
        """The same after an edit."""
        return self.page, self.row and (self.row.seed, self.column)


def all_doubts(preview: Preview, pages: Sequence[SavedPage]) -> Iterator[ShownDoubt]:
    """Pages with no rows, what a crawl that knew the labelled pages would doubt, and gaps in a column."""
    if not (preview.wrapper and (names := preview.work.names)):
        return
    for page in (it for it in pages if not preview.rows(it) and it.name not in preview.work.sheets):
        yield ShownDoubt(page, None, names[0], _NO_ROWS)
    labelled = [it for it in pages if it.name in preview.work.sheets] or pages[:1]
    judge = profiled(preview.wrapper, names, labelled)
    for page in (it for it in pages if preview.rows(it)):
        rows = {it.found: it for it in preview.rows(page)}
        for doubt in judge.doubts(page.document):
            row, column = rows.get(doubt.row), doubt.column or names[0]
            if doubt.row is None or (row and not row.cells[column].is_given):
                yield ShownDoubt(page, None if doubt.row is None else row, column, f"{doubt.reason}.")
    for column in names:  # The judge has learnt these gaps as usual, though the user has not said so.
        gaps = {page: [it for it in preview.rows(page) if not it.cells[column].value] for page in pages}
        if not any(it.cells[column].is_given for found in gaps.values() for it in found):
            yield from (ShownDoubt(page, it[0], column, _IS_MISSING) for page, it in gaps.items() if it)
