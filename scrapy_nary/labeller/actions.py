"""What each action on a page does to its table.

An edit to a cell changes no other column, and adds or drops no row. Anything wider is only offered.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from scrapy_nary.discovery.paging.controls import control_at
from scrapy_nary.labeller import edits
from scrapy_nary.labeller.changes import RowChange, counterparts, loses_records, table_changes
from scrapy_nary.labeller.corrections import CellCorrection, RowAddition, RowRejection
from scrapy_nary.labeller.edits import Click, Editor
from scrapy_nary.labeller.live_table import LiveTable
from scrapy_nary.labeller.message import Message
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.paging import next_url, paging_for, turns_page
from scrapy_nary.labeller.preview import NO_RULE, Preview, ShownRow, learnt
from scrapy_nary.labeller.work import STAY, ActionError, Column, LabelState
from scrapy_nary.tables.cells import fold

STALE = "The rows changed just then. Look at them again."


@dataclass(frozen=True, slots=True)
class ActionResult:
    """The table after an action, and the `changes` that it made to other rows.

    `offer` works out what a rule for the edit would make of the table. It is called once the edit is shown.
    """

    preview: Preview
    changes: Sequence[RowChange] = ()
    offer: Callable[[], Preview | None] | None = None
    answer: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class PageActions:
    """`seen` is the table as the user saw it, to which row numbers refer. It may have changed since."""

    table: LiveTable
    editor: Editor
    message: Message
    seen: Preview | None

    @property
    def page(self) -> SavedPage:
        return self.editor.page

    @property
    def work(self) -> LabelState:
        return self.editor.work

    def pick(self) -> ActionResult:
        page, message, after = self.page, self.message, self.message.get("after", int)
        element = page.element(message.need("node", int))
        click = Click(element, message.get("text", str), None if after is None else page.element(after))
        row = None if message.get("row", int) is None else self._row()
        wanted, control = self._column(), control_at(element)
        is_next = not self.table.is_detail and control is not None and turns_page(control)
        if is_next and row is None and not wanted.name:
            return self.paging()
        is_plain = wanted == Column("")
        column = message.get("column", str) or (self.editor.column_like(click) if is_plain else None)
        if wanted.name in self.work.names and wanted.name not in self.table.preview.filled(self._pages):
            column = wanted.name
        if column:
            return self._with_value(column, self.editor.pick(click, column, row))
        return self._add_column(click, wanted)

    def paging(self) -> ActionResult:
        chosen = None
        if (node := self.message.get("node", int)) is not None:
            chosen = paging_for(self.page, self.page.element(node))
        url = next_url(self.page, chosen)
        notice = chosen and "The crawl will go on from page to page."
        answer = {"follow": bool(url and not self.table.folder.page_from(url)), "notice": notice}
        return replace(self._keep_rules(replace(self.work, paginate=chosen or STAY)), answer=answer)

    def type_value(self) -> ActionResult:
        column, text = self.message.need("column", str), self.message.need("value", str)
        return self._with_value(column, self.editor.type_value(self._row(), column, text))

    def confirm(self) -> ActionResult:
        return self._keep_rules(self.editor.confirm(self._row()))

    def reject(self) -> ActionResult:
        table = self.table.with_same_rules(self.editor.reject(row := self._row()))
        if row.found is None:
            return ActionResult(table)
        keeps = self.table.lacks_examples
        return ActionResult(
            table, offer=lambda: RowRejection(table, self._pages, row).offer(keeps_rules=keeps)
        )

    def restore(self) -> ActionResult:
        rejected = self.seen.work.sheet(self.page.name).rejected if self.seen else ()
        marks = dict(enumerate(rejected)).get(self.message.need("row", int))
        if marks is None or marks not in self.work.sheet(self.page.name).rejected:
            raise ActionError(STALE)
        result = self._keep_rules(self.editor.restore(marks))
        if (rows := result.preview.rows(self.page))[len(self.editor.rows) :] and rows[-1].seed is not None:
            return result
        # The rules have been learnt without the row since.
        work = self.editor.restore(marks, as_label=True)
        return self._with_value(next(name for name, it in marks.items() if it.value), work)

    def change_column(self) -> ActionResult:
        old = self.work.column(self.message.need("column", str))
        beside = [it for it in self.work.names if it != old.name]
        new = edits.checked_column(self._column(), beside, self.editor.taken)
        if new.kind == old.kind:
            renamed = edits.rename_column(self.work, old.name, new)
            return ActionResult(self.table.with_same_rules(renamed, {old.name: new.name}))
        if new.name != old.name:
            raise ActionError("Change a column’s name and its kind one after the other.")
        work = self.editor.with_examples({old.name} - self.work.filled)
        work = edits.change_kind(work, self.table.folder.pages, old.name, new.kind)
        work = edits.rename_column(work, old.name, new)
        preview = self.table.relearnt(work, {old.name: ""})
        return ActionResult(preview, [it for it in self._changes(preview) if it.columns != (old.name,)])

    def remove_column(self) -> ActionResult:
        preview = self.table.with_same_rules(self._without(name := self.message.need("column", str)))
        notice = (
            "The details went with their link. Undo brings both back." if name == self.work.link else None
        )
        return ActionResult(preview, self._changes(preview), answer={"notice": notice})

    def one_record(self) -> ActionResult:
        work = self.editor.with_examples(set(self.work.names) - self.work.filled)
        preview = learnt(self.table.folder.pages, edits.set_one_record(work, self.message.need("on", bool)))
        return ActionResult(preview, self._changes(preview))

    def start_here(self) -> ActionResult:
        starts = {**self.work.starts, self.page.name: self.message.need("on", bool)}
        return self._keep_rules(replace(self.work, starts=starts))

    def remove_page(self) -> ActionResult:
        if self.table.is_detail and len(self.table.folder.pages) == 1:
            raise ActionError("That is the last detail page. To do without them, click ✕ beside Details.")
        result = self._keep_rules(edits.remove_page(self.work, self.page.name))
        return replace(result, answer={"notice": "The page was removed. Undo brings it back."})

    def _add_column(self, click: Click, wanted: Column) -> ActionResult:
        """If it has the name or the values of a proposed column, it takes that one's place."""
        editor, gone = self.editor, {}
        proposed = [it for it in self.work.columns if wanted.name and it.name not in self.work.filled]
        twin = next((it for it in proposed if it.kind == wanted.kind and editor.shows(click, it)), None)
        for old in (it for it in proposed if fold(it.name) == fold(wanted.name) and it is not twin):
            work, gone = self._without(old.name), {old.name: ""}
            editor = replace(editor, work=work, rows=self.table.with_same_rules(work).rows(self.page))
        if twin:
            new = edits.checked_column(wanted, set(editor.work.names) - {twin.name}, editor.taken)
            work = edits.rename_column(editor.work, twin.name, new)
            return ActionResult(self.table.with_same_rules(work, gone | {twin.name: new.name}))
        work = editor.add_column(click, wanted)
        result = self._with_value(name := work.names[-1], work, gone)
        notice = None if wanted.name else f"Added the column “{name}”. Click its name to change that."
        return replace(result, answer=result.answer | {"notice": notice, "added": len(work.names) - 1})

    def _without(self, column: str) -> LabelState:
        return edits.remove_column(self.work, self.table.folder.pages, self.table.preview.rows, column)

    def _row(self) -> ShownRow:
        rows, index = self.seen.rows(self.page) if self.seen else [], self.message.need("row", int)
        if not 0 <= index < len(rows):
            raise ActionError("There is no such row." if self.seen is self.table.preview else STALE)
        if (row := rows[index]) in self.editor.rows:
            return row
        names = row.cells.keys() & self.work.names  # Columns may have been renamed since.
        if now := counterparts(self.page, rows, self.editor.rows, names).get(row):
            return now
        raise ActionError(STALE)

    def _column(self) -> Column:
        name, kind, type_, locale = (self.message.get(it, str) for it in ("name", "kind", "type", "locale"))
        return Column(name or "", kind or "text", type_ or None, locale or None)

    def _keep_rules(self, work: LabelState) -> ActionResult:
        return ActionResult(self.table.with_same_rules(work))

    @property
    def _pages(self) -> list[SavedPage]:
        return self.table.pages_in_view(self.page)

    def _changes(self, preview: Preview) -> list[RowChange]:
        return table_changes(self.table.preview, preview, self._pages)

    def _with_value(
        self, column: str, work: LabelState, renamed: Mapping[str, str] | None = None
    ) -> ActionResult:
        """Learn from a value in the sheet's last row, and say which row it is."""
        table, offer, pages = self.table.with_same_rules(work, renamed), None, self._pages
        is_new = bool(renamed) or column not in self.table.preview.filled(pages)
        if (is_new and self._last_labelled(table).cells[column].value) or not table.wrapper:
            table = self._with_column(column, table)
        elif (row := self._last_labelled(table)).seed is None:
            addition = RowAddition(table, pages, row)
            table = addition.applied(keeps_rules=self.table.lacks_examples)
            offer = partial(addition.offer, self.table.afresh)
        elif row.cells[column].is_unmet:
            correction = CellCorrection(table, pages, row, column)
            if row.cells[column].value:
                table = correction.applied(keeps_rules=self.table.lacks_examples)
            offer = partial(correction.offer, table)
        index = table.rows(self.page).index(self._last_labelled(table))
        changes = [it for it in self._changes(table) if not (is_new and it.columns == (column,))]
        return ActionResult(table, changes, offer, answer={"row": index})

    def _with_column(self, column: str, table: Preview) -> Preview:
        """Until the user corrects something, the records are a guess that a new column may well change."""
        merged = self.editor.as_one_record(table.work, column)
        is_guess = table.work.proposal is None and not table.work.has_corrections
        if merged and (whole := self.table.afresh(Preview(merged, table.wrapper))):
            return whole
        whole, row = self.table.afresh(table) if is_guess else None, self._last_labelled(table)
        if whole and not any(loses_records(it, row, table, whole) for it in self._pages):
            return whole
        fixed = table if row.seed is None else self.table.corrected(table, self.page, row, column)
        if fixed is not table:
            return fixed
        return whole or self.table.afresh(table) or Preview(table.work, table.wrapper, NO_RULE)

    def _last_labelled(self, table: Preview) -> ShownRow:
        last = len(table.work.sheet(self.page.name).rows) - 1
        return next(it for it in table.rows(self.page) if it.label == last)


ACTIONS: dict[str, Callable[[PageActions], ActionResult]] = {
    "pick": PageActions.pick,
    "paging": PageActions.paging,
    "type": PageActions.type_value,
    "confirm": PageActions.confirm,
    "reject": PageActions.reject,
    "restore": PageActions.restore,
    "change": PageActions.change_column,
    "remove": PageActions.remove_column,
    "one_record": PageActions.one_record,
    "start_here": PageActions.start_here,
    "remove_page": PageActions.remove_page,
}
