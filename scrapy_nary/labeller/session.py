"""The labeller's state between requests, and an action for each thing that its page can ask."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any, TypeVar

from scrapy_nary.labeller import edits, next_link
from scrapy_nary.labeller.edits import Click, Editor
from scrapy_nary.labeller.fetcher import Fetcher, checked_url
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.guesses import RowGuesser, table_score
from scrapy_nary.labeller.output import Saved, save
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview
from scrapy_nary.labeller.view import describe
from scrapy_nary.labeller.work import ActionError, LabelState

_UNDO_STEPS = 200
_T = TypeVar("_T")

ActionResult = dict[str, Any]


class Message:
    """What the page sent with an action."""

    def __init__(self, fields: Mapping[str, object]) -> None:
        self._fields = fields

    def get(self, name: str, kind: type[_T]) -> _T | None:
        return None if self._fields.get(name) is None else self.need(name, kind)

    def need(self, name: str, kind: type[_T]) -> _T:
        if not isinstance(value := self._fields.get(name), kind):
            raise ActionError(f"The request has no usable {name!r}. Reload the labeller.")
        return value


class LabelSession:
    def __init__(self, folder: Folder, fetcher: Fetcher, on_save: Callable[[Saved], None]) -> None:
        self.folder, self._fetcher, self._on_save = folder, fetcher, on_save
        self.lock = threading.Lock()
        self._past: deque[LabelState] = deque(maxlen=_UNDO_STEPS)
        self._future: list[LabelState] = []
        self._version = 0
        self._preview = Preview(folder.pages, folder.work)

    def act(self, action: str, message: Message) -> ActionResult:
        if action in ("fetch", "follow"):  # These take seconds, and labelling goes on meanwhile.
            return {"page": self._fetch(message, is_start=action == "fetch").name}
        if action not in _ACTIONS:
            raise ActionError(f"There is no action {action!r}.")
        with self.lock:
            if not self.folder.pages:
                return self._answer(None)
            page = self.folder.page(message.get("page", str) or self.folder.pages[0].name)
            if message.get("row", int) is not None and message.get("version", int) != self._version:
                raise ActionError("The rows changed just then. Try that again.")
            editor = Editor(self.folder.work, page, self._preview.rows(page))
            more = _ACTIONS[action](self, editor, message) or {}
            return self._answer(page) | more

    def _answer(self, page: SavedPage | None) -> ActionResult:
        history = {"version": self._version, "canUndo": bool(self._past), "canRedo": bool(self._future)}
        return describe(self.folder, self._preview, page) | history

    def _fetch(self, message: Message, *, is_start: bool) -> SavedPage:
        with self.lock:
            if is_start:
                url = checked_url(message.need("url", str))
            else:
                url = (
                    next_link.next_url(self.folder.page(message.need("page", str)), self.folder.work.paging)
                    or ""
                )
            if known := self.folder.page_from(url):
                return known
        (fetched,) = self._fetcher.fetch([checked_url(url)])
        if isinstance(fetched, str):
            raise ActionError(fetched)
        with self.lock:
            page = self.folder.page_from(url) or self.folder.add(fetched, is_start=is_start)
            self._go_to(self.folder.work, Preview(self.folder.pages, self.folder.work))
            return page

    def _go_to(self, work: LabelState, preview: Preview | None = None) -> None:
        """If learning or storing fails, nothing has changed."""
        if preview is None:
            is_same = replace(work, paging=None) == replace(self.folder.work, paging=None)
            preview = self._preview if is_same else Preview(self.folder.pages, work)
        self.folder.store(work)
        self._version += preview is not self._preview
        self._preview = preview

    def _change(self, work: LabelState, preview: Preview | None = None) -> None:
        if work != (old := self.folder.work):
            self._go_to(work, preview)
            self._past.append(old)
            self._future.clear()

    def _change_cell(self, editor: Editor, column: str, work: LabelState) -> ActionResult:
        """Learn from a value in the sheet's last row, with guesses if they help. Say which row it is."""
        page, sheet = editor.page, work.sheet(editor.page.name).without_assumed()
        work = work.with_sheet(page.name, sheet)
        preview = Preview(self.folder.pages, work)
        rows = preview.rows(page)
        edited = next(row for row in rows if row.label == len(sheet.rows) - 1)
        guesser = RowGuesser(page, work.column(column), edited, editor.rows, rows)
        if not work.one_record and (guesses := guesser.guesses()):
            wider = work.with_sheet(page.name, replace(sheet, rows=(*guesses, *sheet.rows)))
            if table_score((other := Preview(self.folder.pages, wider)).rows(page)) > table_score(rows):
                work, preview = wider, other
        self._change(work, preview)
        return {"row": [row.label for row in preview.rows(page)].index(len(work.sheet(page.name).rows) - 1)}

    def _view(self, editor: Editor, message: Message) -> None:
        """Change nothing."""

    def _pick(self, editor: Editor, message: Message) -> ActionResult:
        page, after, index = editor.page, message.get("after", int), message.get("row", int)
        element = page.element(message.need("node", int))
        click = Click(element, message.get("text", str), None if after is None else page.element(after))
        column, name = message.get("column", str), message.get("name", str)
        control = next_link.control_at(element)
        if index is None and not name and control is not None and next_link.looks_like_next(control):
            return self._paging(editor, message)
        kind = message.get("kind", str) or "text"
        if column := column or (editor.column_like(click) if not name and kind == "text" else None):
            row = None if index is None else editor.row(index)
            return self._change_cell(editor, column, editor.pick(click, column, row))
        work = editor.add_column(click, name or "", kind)
        notice = None if name else f"Added the column “{work.names[-1]}”. Click its name to change that."
        return self._change_cell(editor, work.names[-1], work) | {"notice": notice}

    def _paging(self, editor: Editor, message: Message) -> ActionResult:
        node = message.get("node", int)
        chosen = (
            None
            if node is None
            else next_link.paging_for(editor.page, next_link.control_at(editor.page.element(node)))
        )
        self._change(replace(editor.work, paging=chosen))
        url = next_link.next_url(editor.page, chosen)
        notice = chosen and "The crawl will go on from page to page."
        return {"follow": bool(url and not self.folder.page_from(url)), "notice": notice}

    def _type(self, editor: Editor, message: Message) -> ActionResult:
        row, column = editor.row(message.need("row", int)), message.need("column", str)
        return self._change_cell(editor, column, editor.type_value(row, column, message.need("value", str)))

    def _confirm(self, editor: Editor, message: Message) -> None:
        self._change(editor.confirm(editor.row(message.need("row", int))))

    def _reject(self, editor: Editor, message: Message) -> None:
        self._change(editor.reject(editor.row(message.need("row", int))))

    def _restore(self, editor: Editor, message: Message) -> None:
        self._change(editor.restore(message.need("row", int)))

    def _change_column(self, editor: Editor, message: Message) -> None:
        old = editor.work.column(message.need("column", str))
        name, kind = message.need("name", str), message.need("kind", str)
        self._change(edits.change_column(editor.work, self.folder.pages, old, name, kind))

    def _remove_column(self, editor: Editor, message: Message) -> None:
        self._change(editor.remove_column(message.need("column", str)))

    def _one_record(self, editor: Editor, message: Message) -> None:
        self._change(edits.set_one_record(editor.work, message.need("on", bool)))

    def _undo(self, editor: Editor, message: Message) -> None:
        if self._past:
            self._go_to(self._past[-1])
            self._past.pop()
            self._future.append(editor.work)

    def _redo(self, editor: Editor, message: Message) -> None:
        if self._future:
            self._go_to(self._future[-1])
            self._future.pop()
            self._past.append(editor.work)

    def _save(self, editor: Editor, message: Message) -> ActionResult:
        wrapper, saved = save(self.folder, self._preview)
        self._preview = Preview(self.folder.pages, editor.work, wrapper)
        self._version += 1
        self._on_save(saved)
        return {"saved": asdict(saved)}


_ACTIONS: dict[str, Callable[[LabelSession, Editor, Message], ActionResult | None]] = {
    "view": LabelSession._view,
    "pick": LabelSession._pick,
    "paging": LabelSession._paging,
    "type": LabelSession._type,
    "confirm": LabelSession._confirm,
    "reject": LabelSession._reject,
    "restore": LabelSession._restore,
    "change": LabelSession._change_column,
    "remove": LabelSession._remove_column,
    "one_record": LabelSession._one_record,
    "undo": LabelSession._undo,
    "redo": LabelSession._redo,
    "save": LabelSession._save,
}
