"""What each thing that the user does changes in the work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from scrapy_nary.labeller import clicks, row_choice
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import ShownRow
from scrapy_nary.labeller.work import (
    KINDS,
    ActionError,
    Column,
    LabelState,
    Mark,
    Marks,
    PageMarks,
    given_marks,
    has_value,
)
from scrapy_nary.learning.examples import MAX_COLUMNS
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import collapse
from scrapy_nary.tables.cells import LIST_SEPARATOR, fold


@dataclass(frozen=True, slots=True)
class Click:
    """`text` is the part that was meant, if not all. For bare text, `after` is the element before it."""

    element: Element
    text: str | None
    after: Element | None

    @property
    def spot(self) -> Element:
        return self.element if self.after is None else self.after


@dataclass(frozen=True, slots=True)
class Editor:
    """The work, and the rows that the user sees of one page."""

    work: LabelState
    page: SavedPage
    rows: Sequence[ShownRow]

    def row(self, index: int) -> ShownRow:
        if not 0 <= index < len(self.rows):
            raise ActionError("There is no such row.")
        return self.rows[index]

    def add_column(self, click: Click, name: str, kind: str) -> LabelState:
        if len(self.work.columns) == MAX_COLUMNS:
            raise ActionError(f"There cannot be more than {MAX_COLUMNS} columns.")
        kind = "image" if kind == "text" and click.element.tag == "img" and not click.text else kind
        name = name or clicks.suggest_name(self.page, click.element, kind, list(map(fold, self.work.names)))
        column = _new_column(self.work.names, name, kind)
        wider = replace(self, work=replace(self.work, columns=(*self.work.columns, column)))
        return wider.pick(click, column.name)

    def pick(self, click: Click, column: str, row: ShownRow | None = None) -> LabelState:
        """Give a column the value that was clicked, in this row or in the one where it belongs."""
        kind = self.work.column(column).kind
        mark = clicks.read(self.page, click.element, kind, click.text)
        if click.after is not None and kind == "text":
            mark = Mark(mark.value, self.page.index.number[click.after])
        if row is None and self.work.one_record:
            row = next((it for it in self.rows if it.label is not None), next(iter(self.rows), None))
        elif row is None and mark.node is not None:
            row = row_choice.place(self.page, self.rows, self.page.element(mark.node), column)
        return self._set(row, {column: mark})

    def column_like(self, click: Click) -> str | None:
        """A column of which this is plainly a value that was missed."""
        names = (it.name for it in self.work.columns if it.kind != "link" and not self.work.one_record)
        return next((it for it in names if row_choice.is_missed(self.page, self.rows, click.spot, it)), None)

    def type_value(self, row: ShownRow, column: str, text: str) -> LabelState:
        """Give a cell a typed value. No text means that the value is missing."""
        is_list, text = self.work.column(column).kind == "list", collapse(text)
        parts = text.split(LIST_SEPARATOR) if is_list else [text]
        values = tuple(clicks.find_typed(self.page, part) for part in parts if part)
        if not values:
            return self._set(row, {column: Mark(None)})
        # The text is most likely a trimmed or longer form of what the cell holds now.
        near = (it for it in row.elements_of(column) if clicks.spelling_in(it, values[0]))
        node = next(map(self.page.index.number.get, near), None)
        return self._set(row, {column: Mark(values if is_list else values[0], node)})

    def confirm(self, row: ShownRow) -> LabelState:
        return self._set(row, row.as_marks(self.page))

    def reject(self, row: ShownRow) -> LabelState:
        sheet = self.work.sheet(self.page.name).with_row(row.label, {})
        # It stays rejected even if its other values come out differently after later clicks.
        shown = {name: replace(mark, is_assumed=True) for name, mark in row.as_marks(self.page).items()}
        sheet = replace(sheet, rejected=(*sheet.rejected, {**shown, **self._unique_marks(row)}))
        work = self.work.with_sheet(self.page.name, sheet)
        # If that row held a column's only example, another row stands in for it.
        for column in (it for it in work.names if it not in work.filled):
            if substitute := next(
                (it for it in self.rows if it.label is None and it is not row and it.cells[column].value),
                None,
            ):
                return replace(self, work=work).confirm(substitute)
        return work

    def restore(self, index: int) -> LabelState:
        sheet = self.work.sheet(self.page.name)
        rejected = tuple(marks for number, marks in enumerate(sheet.rejected) if number != index)
        return self.work.with_sheet(self.page.name, replace(sheet, rejected=rejected))

    def remove_column(self, name: str) -> LabelState:
        work = _without_corrections(self.work, name).with_marks(
            lambda _, marks: {key: it for key, it in marks.items() if key != name}
        )
        return replace(work, columns=tuple(it for it in work.columns if it.name != name))

    def _set(self, row: ShownRow | None, marks: Marks) -> LabelState:
        sheet = self.work.sheet(self.page.name)
        if row is not None:
            given = {} if row.label is None else given_marks(sheet.rows[row.label])
            old = {name: it for name, it in row.as_marks(self.page).items() if name in marks and it.value}
            is_correction = any(it.value != marks[name].value for name, it in old.items())
            marks = {**self._identity(row, marks), **given, **marks}
            if is_correction:
                sheet = replace(sheet, corrected=(*sheet.corrected, {**marks, **old}))
        if not has_value(marks):
            raise ActionError("That would leave the row with no value. To drop it, reject the row.")
        return self.work.with_sheet(self.page.name, sheet.with_row(row.label if row else None, marks))

    def _unique_marks(self, row: ShownRow) -> Marks:
        """The first value that no other row has, or else all of them."""
        marks = row.as_marks(self.page)
        for name, mark in marks.items():
            if mark.value and not any(
                it.cells[name].value == mark.value for it in self.rows if it is not row
            ):
                return {name: mark}
        return marks

    def _identity(self, row: ShownRow, changed: Marks) -> Marks:
        """As few of the row's other values as say which row it is. The rest stay open to correction."""
        cells = {name: cell for name, cell in row.cells.items() if cell.value and name not in changed}
        if any(cell.is_given for cell in cells.values()):
            return {}
        for name, cell in cells.items():
            if sum(other.elements_of(name) == cell.elements for other in self.rows) == 1:
                return {name: cell.as_mark(self.page)}
        return {name: cell.as_mark(self.page) for name, cell in cells.items()}


def change_column(
    work: LabelState, pages: Sequence[SavedPage], old: Column, name: str, kind: str
) -> LabelState:
    """Rename a column. For another kind, its values are read again from the elements that were clicked."""
    new = _new_column([it for it in work.names if it != old.name], name, kind)
    work = work if kind == old.kind else _without_corrections(work, old.name)
    by_name = {page.name: page for page in pages}

    def changed(page: SavedPage, mark: Mark) -> Mark:
        if kind == old.kind or not mark.value:
            return mark
        if mark.node is None:
            raise ActionError(
                f"Some values of “{old.name}” were typed, not clicked. Make a new column instead."
            )
        return clicks.read(page, page.element(mark.node), kind)

    def change(page: str, marks: Marks) -> Marks:
        others = {key: mark for key, mark in marks.items() if key != old.name}
        return {**others, new.name: changed(by_name[page], marks[old.name])} if old.name in marks else marks

    return replace(work.with_marks(change), columns=tuple(new if it == old else it for it in work.columns))


def set_one_record(work: LabelState, is_on: bool) -> LabelState:
    """With one record to a page, what was clicked on a page is one row."""
    if not is_on:
        return replace(work, one_record=False)
    for page, sheet in work.sheets.items():
        if sheet.rows:
            merged = {
                name: mark for marks in reversed(sheet.without_assumed().rows) for name, mark in marks.items()
            }
            work = work.with_sheet(page, PageMarks((merged,)))
    return replace(work, one_record=True)


def _without_corrections(work: LabelState, column: str) -> LabelState:
    """They would speak against right rows once the column's values are gone or read anew."""
    sheets = {
        page: replace(sheet, corrected=tuple(marks for marks in sheet.corrected if column not in marks))
        for page, sheet in work.sheets.items()
    }
    return replace(work, sheets=sheets)


def _new_column(taken: Sequence[str], name: str, kind: str) -> Column:
    if kind not in KINDS or not (name := collapse(name)):
        raise ActionError("A column needs a name and a kind.")
    if fold(name) in map(fold, taken):
        raise ActionError(f"There is a column “{name}” already. To add to it, click its name first.")
    return Column(name, kind)
