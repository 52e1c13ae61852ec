"""Keeping the rows that the user has seen.

From one labelled record, the learner may take a new column for something that every record has, and drop
those without it. But the user saw these rows and did not reject them, so they count as examples too.
"""

from collections.abc import Sequence
from dataclasses import replace

from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.placing import shared_depth
from scrapy_nary.labeller.preview import ShownRow
from scrapy_nary.labeller.work import Marks, Sheet


def with_lost_rows(
    page: SavedPage, sheet: Sheet, column: str, before: Sequence[ShownRow], after: Sequence[ShownRow]
) -> Sheet:
    """The sheet with two of the rows that a value given to `column` has driven out, if there are several."""
    edited = next((row for row in after if row.label == len(sheet.rows) - 1), None)
    if edited is None or any(
        set(edited.elements_of(column)) & set(row.elements()) for row in before if row.label is None
    ):
        return sheet  # What looked like rows were the fields of one record.
    names = (
        [name for name in before[0].cells if name != column and edited.elements_of(name)] if before else []
    )
    name = max(names, key=lambda it: len({row.elements_of(it) for row in before}), default=None)
    if name is None:
        return sheet
    own, kept = edited.elements_of(name)[0], {row.elements_of(name) for row in after}
    others = [row for row in before if row.elements_of(name) and row.elements_of(name)[0] is not own]
    nearness = {row: shared_depth(own, row.elements_of(name)[0]) for row in others}
    nearest = max(nearness.values(), default=0)
    lost = [row for row in others if nearness[row] == nearest and row.elements_of(name) not in kept]
    # One lost row is likely a heading or a total, which the learner did well to drop.
    chosen = dict.fromkeys([lost[len(lost) // 3], lost[len(lost) * 2 // 3]] if len(lost) > 1 else [])
    assumed: list[Marks] = [{name: replace(row.cells[name].as_mark(page), is_assumed=True)} for row in chosen]
    return replace(sheet, rows=(*assumed, *sheet.rows))
