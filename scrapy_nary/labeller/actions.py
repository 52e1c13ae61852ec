"""What each action on a page does to its table.

An edit that only takes something away keeps the rules, so it cannot touch another cell. A value that is given
is learnt from, and whatever else that changes is reported.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

from scrapy_nary.discovery.paging.controls import control_at, evidence_for
from scrapy_nary.labeller import clicks, edits
from scrapy_nary.labeller.changes import RowChange, counterparts, row_changes
from scrapy_nary.labeller.edits import Click, Editor
from scrapy_nary.labeller.history import History
from scrapy_nary.labeller.live_table import LiveTable
from scrapy_nary.labeller.message import Message
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.paging import next_url, paging_for
from scrapy_nary.labeller.preview import Preview, ShownRow
from scrapy_nary.labeller.work import ActionError, Column, LabelState, Mark
from scrapy_nary.tables.cells import fold

# With more, the rows that a rejection should rule out would be among the examples.
_STAND_INS_FOR_A_RULE = 2
_STALE = "The rows changed just then. Look at them again."


@dataclass(frozen=True, slots=True)
class ActionResult:
    """The table after an action, and the `changes` that it made to other rows.

    With an `offer`, they have not been made: they are what learning from the edit would change.
    """

    preview: Preview
    changes: Sequence[RowChange] = ()
    offer: Preview | None = None
    switch: str | None = None
    answer: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class PageActions:
    """`seen` is the table as the user saw it, to which row numbers refer. It may have changed since."""

    table: LiveTable
    editor: Editor
    message: Message
    seen: Preview | None
    history: History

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
        is_next = not self.table.prefix and control is not None and evidence_for(control) is not None
        if is_next and row is None and not wanted.name:
            return self.paging()
        is_plain = wanted == Column("")
        if column := message.get("column", str) or (self.editor.column_like(click) if is_plain else None):
            return self._learn_value(column, self.editor.pick(click, column, row))
        if wanted.name and (claimed := self._claim_proposed(click, wanted)):
            return claimed
        work = self.editor.add_column(click, wanted)
        result = self._learn_value(name := work.names[-1], work)
        notice = None if wanted.name else f"Added the column “{name}”. Click its name to change that."
        return replace(result, answer=result.answer | {"notice": notice, "added": len(work.names) - 1})

    def paging(self) -> ActionResult:
        chosen = None
        if (node := self.message.get("node", int)) is not None:
            chosen = paging_for(self.page, control_at(self.page.element(node)))
        url = next_url(self.page, chosen)
        notice = chosen and "The crawl will go on from page to page."
        answer = {"follow": bool(url and not self.table.folder.page_from(url)), "notice": notice}
        return replace(self._keep_rules(replace(self.work, paging=chosen)), answer=answer)

    def type_value(self) -> ActionResult:
        column, text = self.message.need("column", str), self.message.need("value", str)
        if not text.strip():
            return self._offer_rule(partial(self.editor.set_missing, self._row(), column))
        return self._learn_value(column, self.editor.type_value(self._row(), column, text))

    def confirm(self) -> ActionResult:
        return self._keep_rules(self.editor.confirm(self._row()))

    def reject(self) -> ActionResult:
        return self._offer_rule(partial(self.editor.reject, self._row()))

    def restore(self) -> ActionResult:
        rejected = self.seen.work.sheet(self.page.name).rejected if self.seen else ()
        marks = dict(enumerate(rejected)).get(self.message.need("row", int))
        if marks is None or marks not in self.work.sheet(self.page.name).rejected:
            raise ActionError(_STALE)
        result = self._keep_rules(work := self.editor.restore(marks))
        if len(result.preview.rows(self.page)) > len(self.editor.rows):
            return result
        # The rules have been learnt without the row since.
        label = {name: Mark(it.value, it.node) for name, it in marks.items()}
        return self._learn(work.with_sheet(self.page.name, work.sheet(self.page.name).with_row(None, label)))

    def change_column(self) -> ActionResult:
        old = self.work.column(self.message.need("column", str))
        beside = [it for it in self.work.names if it != old.name]
        new = edits.checked_column(self._column(), beside, self.editor.taken)
        if new.kind == old.kind:
            renamed = edits.rename_column(self.work, old.name, new)
            return ActionResult(self.table.with_same_rules(renamed, (old.name, new.name)))
        if new.name != old.name:
            raise ActionError("Change a column’s name and its kind one after the other.")
        work = self.work
        example = next((it for it in self.editor.rows if it.cells[old.name].value), None)
        if old.name not in work.filled and example:
            work = self.editor.keep_value(example, old.name)
        work = edits.change_kind(work, self.table.folder.pages, old.name, new.kind)
        return self._switch(f"kind of {old.name}", edits.rename_column(work, old.name, new), old.name)

    def remove_column(self) -> ActionResult:
        name, pages = self.message.need("column", str), self.table.folder.pages
        preview = self.table.with_same_rules(
            edits.remove_column(self.work, pages, self.table.preview.rows, name)
        )
        notice = (
            "The details went with their link. Undo brings both back." if name == self.work.link else None
        )
        changes = self.table.changes(self.table.preview, preview, self.page)
        return ActionResult(preview, changes, answer={"notice": notice})

    def one_record(self) -> ActionResult:
        return self._switch("one record", edits.set_one_record(self.work, self.message.need("on", bool)))

    def start_here(self) -> ActionResult:
        starts = {**self.work.starts, self.page.name: self.message.need("on", bool)}
        return self._keep_rules(replace(self.work, starts=starts))

    def remove_page(self) -> ActionResult:
        if self.table.prefix and len(self.table.folder.pages) == 1:
            raise ActionError("That is the last detail page. To do without them, click ✕ beside Details.")
        result = self._keep_rules(edits.remove_page(self.work, self.page.name))
        return replace(result, answer={"notice": "The page was removed. Undo brings it back."})

    def _claim_proposed(self, click: Click, wanted: Column) -> ActionResult | None:
        """A new column may have the name or the values of a proposed one. Then it takes that one's place."""
        proposed = [it for it in self.work.columns if it.name not in self.work.filled]
        if namesake := next((it for it in proposed if fold(it.name) == fold(wanted.name)), None):
            work = edits.remove_column(
                self.work, self.table.folder.pages, self.table.preview.rows, namesake.name
            )
            editor = replace(self.editor, work=work, rows=self.table.with_same_rules(work).rows(self.page))
        else:
            editor = self.editor
        mark = clicks.read(self.page, click.element, wanted.kind, click.text)
        for old, row in product(proposed, self.editor.rows):
            if old.kind == wanted.kind and row.cells[old.name].as_mark(self.page) == mark:
                base = self.editor if old is namesake else editor
                new = edits.checked_column(wanted, set(base.work.names) - {old.name}, editor.taken)
                work = edits.rename_column(base.work, old.name, new)
                return ActionResult(self.table.with_same_rules(work, (old.name, new.name)))
        if namesake is None:
            return None
        work = editor.add_column(click, wanted)
        return replace(self, editor=editor)._learn_value(work.names[-1], work)

    def _row(self) -> ShownRow:
        if self.seen is None:
            raise ActionError(_STALE)
        rows, index = self.seen.rows(self.page), self.message.need("row", int)
        row = rows[index] if 0 <= index < len(rows) else None
        if self.seen is self.table.preview:
            if row is None:
                raise ActionError("There is no such row.")
            return row
        now = [replace(it, cells=dict(zip(self.work.names, it.cells.values(), strict=False))) for it in rows]
        same = len(self.work.names) == len(self.seen.work.names)  # A column may have been renamed.
        before, names = (
            (now, self.work.names) if same else (rows, {*self.work.names} & {*self.seen.work.names})
        )
        pairs = counterparts(self.page, before, self.editor.rows, names) if names else {}
        if row is None or before[index] not in pairs:
            raise ActionError(_STALE)
        return pairs[before[index]]

    def _column(self) -> Column:
        name, kind, type_, locale = (self.message.get(it, str) for it in ("name", "kind", "type", "locale"))
        return Column(name or "", kind or "text", type_ or None, locale or None)

    def _keep_rules(self, work: LabelState) -> ActionResult:
        return ActionResult(self.table.with_same_rules(work))

    def _learn(self, work: LabelState, *named: str) -> ActionResult:
        preview = self.table.relearnt(work)
        return ActionResult(preview, self.table.changes(self.table.preview, preview, self.page, but=named))

    def _switch(self, switch: str, work: LabelState, *named: str) -> ActionResult:
        old = self.history.switched_back(self.table, switch, work)
        return replace(ActionResult(old) if old else self._learn(work, *named), switch=switch)

    def _offer_rule(self, edit: Callable[..., LabelState]) -> ActionResult:
        """Change just the row. If a rule explains the edit, the user may have it applied to the others."""

        def unmet(preview: Preview) -> int:
            rows = preview.rows(self.page), preview.found_rows(self.page)
            return len(row_changes(self.page, *rows, self.work.names))

        kept = self.table.with_same_rules(edit(is_exception=True))
        if not unmet(kept):
            return ActionResult(kept)
        learnt = self.table.relearnt(edit(is_exception=False), stand_ins=_STAND_INS_FOR_A_RULE)
        if learnt.problem or unmet(learnt) >= unmet(kept):
            notice = "No simple rule sets that row apart. Save will show whether a crawl gets it right."
            return ActionResult(kept, answer={"notice": notice})
        changes = self.table.changes(kept, learnt, self.page)
        return ActionResult(kept, changes, learnt if changes else None)

    def _learn_value(self, column: str, work: LabelState) -> ActionResult:
        """Learn from a value in the sheet's last row, and say which row it is.

        If that harms the table, the rows that the user saw and let stand are given as examples too.
        """
        page, sheet = self.page, work.sheet(self.page.name).without_assumed()
        work = work.with_sheet(page.name, sheet)
        preview = self.table.relearnt(work)
        others = [it for it in self.work.names if it != column]
        is_new_row = len(self.table.with_same_rules(work).rows(page)) > len(self.editor.rows)
        held = self.work.names if is_new_row and column in self.work.names else others

        def side_effects(preview: Preview) -> list[RowChange]:
            """A new column may well change what a row is, and a missed record may bring its like."""
            if column not in self.work.names:
                return []
            changes = row_changes(page, self.editor.rows, preview.rows(page), held)
            return [it for it in changes if it.old or not is_new_row]

        def harm(preview: Preview) -> tuple[int, int]:
            cells = (cell for row in preview.rows(page) for cell in row.cells.values())
            return sum(cell.is_unmet for cell in cells), len(side_effects(preview))

        if held and not work.one_record and any(harm(preview)):
            are_all = column in self.work.names and not is_new_row
            preview = min(preview, self.table.relearnt_holding(work, page, held, are_all=are_all), key=harm)
        index = [row.label for row in preview.rows(page)].index(len(sheet.rows) - 1)
        changes = self.table.changes(self.table.preview, preview, page)
        return ActionResult(preview, changes, answer={"row": index})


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
