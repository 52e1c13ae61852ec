"""What each thing that the user does changes in the work."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from scrapy_nary.flow.types.locales import find_locale
from scrapy_nary.labeller import clicks, row_choice
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import ShownRow
from scrapy_nary.labeller.work import (
    CORRECTS,
    KINDS,
    TYPES,
    ActionError,
    Column,
    LabelState,
    Mark,
    Marks,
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
    """The work, and the rows that the user sees of one page. `taken` are the other table's column names."""

    work: LabelState
    page: SavedPage
    rows: Sequence[ShownRow]
    taken: Collection[str] = ()

    def add_column(self, click: Click, wanted: Column) -> LabelState:
        """If the column has no name, it gets one from the page."""
        if len(self.work.columns) == MAX_COLUMNS:
            raise ActionError(f"There cannot be more than {MAX_COLUMNS} columns.")
        is_image = wanted.kind == "text" and click.element.tag == "img" and not click.text
        kind = "image" if is_image else wanted.kind
        taken = list(map(fold, (*self.work.names, *self.taken)))
        name = wanted.name or clicks.suggest_name(self.page, click.element, kind, taken)
        column = checked_column(replace(wanted, name=name, kind=kind), self.work.names, self.taken)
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
            row = row_choice.place(self.page, self.rows, self.page.element(mark.node), mark.value, column)
        return self._set(row, {column: mark})

    def shows(self, click: Click, column: Column) -> bool:
        mark = clicks.read(self.page, click.element, column.kind, click.text)
        return any(it.cells[column.name].as_mark(self.page) == mark for it in self.rows)

    def as_one_record(self, work: LabelState, column: str) -> LabelState | None:
        """`work` has a new column. If its value is another column's in the table, the clicks are one record.

        Two like sides of a record, such as the teams of a match, were then taken for two records.
        """
        sheet = work.sheet(self.page.name)
        mark = sheet.rows[-1][column]
        if len(sheet.rows) > 1 and any(mark in it.as_marks(self.page).values() for it in self.rows):
            first = _merged([*self.work.sheet(self.page.name).rows, sheet.rows[-1]])
            return work.with_sheet(self.page.name, replace(sheet, rows=(first,)))
        return None

    def column_like(self, click: Click) -> str | None:
        """A column of which this is plainly a value that was missed."""
        names = (it.name for it in self.work.columns if it.kind != "link" and not self.work.one_record)
        return next((it for it in names if row_choice.is_missed(self.page, self.rows, click.spot, it)), None)

    def type_value(self, row: ShownRow, column: str, text: str) -> LabelState:
        """Give a cell a typed value. No text says that it is missing."""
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
        marks = row.as_marks(self.page)
        return self._set(row, {name: it for name, it in marks.items() if not row.cells[name].is_given})

    def with_examples(self, columns: Collection[str]) -> LabelState:
        """The row that has most of these columns gives them an example."""
        row = max(self.rows, key=lambda it: sum(bool(it.cells[name].value) for name in columns), default=None)
        marks = {name: it for name, it in (row.as_marks(self.page) if row else {}).items() if name in columns}
        return self._set(row, marks) if has_value(marks) else self.work

    def reject(self, row: ShownRow) -> LabelState:
        sheet = self.work.sheet(self.page.name)
        label = {} if row.label is None else sheet.rows[row.label]
        # It stays rejected even if its other values come out differently after later clicks.
        unique = self._identity(row, row.cells)
        has_twin = any(it is not row and it.has(self.page, unique) for it in self.rows)
        seed = self.page.index.number.get(row.seed) if has_twin else None
        marks = {
            name: replace(mark, is_assumed=name not in unique, was_label=name in label, seed=seed)
            for name, mark in row.as_marks(self.page).items()
        }
        sheet = replace(sheet.with_row(row.label, {}), rejected=(*sheet.rejected, marks))
        return self.work.with_sheet(self.page.name, sheet)

    def restore(self, rejected: Marks, *, as_label: bool = False) -> LabelState:
        sheet = self.work.sheet(self.page.name)
        label = {name: Mark(it.value, it.node) for name, it in rejected.items() if it.was_label or as_label}
        sheet = replace(sheet, rejected=tuple(it for it in sheet.rejected if it != rejected))
        return self.work.with_sheet(self.page.name, sheet.with_row(None, label))

    def _set(self, row: ShownRow | None, marks: Marks) -> LabelState:
        sheet = self.work.sheet(self.page.name)
        if row is not None:
            given = {} if row.label is None else sheet.rows[row.label]
            others = [name for name, it in row.cells.items() if it.value and name not in marks]
            marks = {
                **(self._identity(row, others) if given.keys().isdisjoint(others) else {}),
                **given,
                **marks,
            }
            # With one mark, nothing else says which row it is.
            if len(marks) == 1 and (cell := row.cells.get(name := min(marks))):
                was = given.get(name, marks[name]).earlier.get(CORRECTS, cell.as_mark(self.page))
                marks = {name: replace(marks[name], earlier={CORRECTS: was})}
        if not has_value(marks):
            raise ActionError("That would leave the row with no value. To drop it, reject the row.")
        return self.work.with_sheet(self.page.name, sheet.with_row(row.label if row else None, marks))

    def _identity(self, row: ShownRow, columns: Collection[str]) -> Marks:
        """What says which row it is: the first of these values that no other row has, or else all of them."""
        marks = {name: row.cells[name].as_mark(self.page) for name in columns}
        for name, mark in marks.items():
            if mark.value and sum(it.cells[name].value == mark.value for it in self.rows) == 1:
                return {name: mark}
        return marks


def rename_column(work: LabelState, old: str, new: Column) -> LabelState:
    """Give a column another name, type or locale."""

    def renamed(_: str, marks: Marks) -> Marks:
        return {new.name if key == old else key: it for key, it in marks.items()}

    return work.with_marks(renamed).with_column(old, new)


def change_kind(work: LabelState, pages: Sequence[SavedPage], name: str, kind: str) -> LabelState:
    """The column's values are read again from the elements that were clicked."""
    old, by_name = work.column(name), {page.name: page for page in pages}

    def change(page: str, marks: Marks) -> Marks:
        if not (mark := marks.get(name)) or not mark.value:
            return marks
        if mark.node is None:
            raise ActionError(f"Some values of “{name}” were typed, not clicked. Make a new column instead.")
        new = mark.earlier.get(kind) or clicks.read(by_name[page], by_name[page].element(mark.node), kind)
        earlier = {**mark.earlier, old.kind: Mark(mark.value, mark.node)}
        return {**marks, name: replace(mark, value=new.value, node=new.node, earlier=earlier)}

    return work.with_marks(change)


def remove_column(
    work: LabelState,
    pages: Sequence[SavedPage],
    rows_of: Callable[[SavedPage], Sequence[ShownRow]],
    name: str,
) -> LabelState:
    """A label or a rejection that knew its row only by this column knows it by the others from now on."""
    work.column(name)

    def without(_: str, marks: Marks) -> Marks:
        left = {key: it for key, it in marks.items() if key != name}
        is_known = has_value(given_marks(left))
        return left if is_known else {key: replace(it, is_assumed=False) for key, it in left.items()}

    for page in (it for it in pages if it.name in work.sheets):
        rows = list((sheet := work.sheet(page.name)).rows)
        for row in rows_of(page):
            if row.label is not None and (left := without("", rows[row.label])) and not has_value(left):
                others = [(key, it) for key, it in row.as_marks(page).items() if it.value and key != name]
                rows[row.label] = {**left, **dict(others[:1])}
        work = replace(work, sheets={**work.sheets, page.name: replace(sheet, rows=tuple(rows))})
    return work.with_marks(without).with_column(name, None)


def remove_page(work: LabelState, name: str) -> LabelState:
    sheets = {page: sheet for page, sheet in work.sheets.items() if page != name}
    return replace(work, sheets=sheets, removed=(*work.removed, name))


def set_one_record(work: LabelState, is_on: bool) -> LabelState:
    """With one record to a page, what was clicked on a page is one row. Turned off, they are rows again."""
    for page, sheet in work.sheets.items() if is_on != work.one_record else ():
        if is_on and has_value(merged := _merged(sheet.rows)):
            work = work.with_sheet(page, replace(sheet, rows=(merged,), unmerged=sheet.rows))
        elif not is_on and sheet.unmerged:
            before, (first, *others) = _merged(sheet.unmerged), sheet.unmerged
            since = {name: it for name, it in _merged(sheet.rows).items() if before.get(name) != it}
            work = work.with_sheet(page, replace(sheet, rows=({**first, **since}, *others), unmerged=()))
    return replace(work, one_record=is_on)


def _merged(rows: Sequence[Marks]) -> Marks:
    return {name: mark for marks in reversed(rows) for name, mark in marks.items()}


def checked_column(column: Column, beside: Collection[str], taken: Collection[str]) -> Column:
    """`beside` are the names of the table's other columns, and `taken` those of the table joined to it."""
    if column.kind not in KINDS or column.type not in (None, *TYPES) or not (name := collapse(column.name)):
        raise ActionError("A column needs a name and a kind.")
    if fold(name) in map(fold, beside):
        raise ActionError(f"There is a column “{name}” already. To add to it, click its name first.")
    if fold(name) in map(fold, taken):
        raise ActionError(f"The list and its detail pages cannot both have a column “{name}”.")
    if not column.type or column.kind in ("link", "image"):
        return Column(name, column.kind)
    if column.locale and not find_locale(column.locale):
        raise ActionError(f"“{column.locale}” is not a locale. Write one such as en-GB, de or pt-BR.")
    return replace(column, name=name)
