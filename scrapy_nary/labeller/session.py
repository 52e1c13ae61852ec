"""The labeller's state between requests: its tables, their history, and the fetches that are under way."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from scrapy_nary.errors import NaryError
from scrapy_nary.labeller import output, paging, view
from scrapy_nary.labeller.actions import ACTIONS, PageActions
from scrapy_nary.labeller.doubts import ShownDoubt, all_doubts
from scrapy_nary.labeller.edits import Editor
from scrapy_nary.labeller.fetcher import Fetcher, checked_url
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.history import History
from scrapy_nary.labeller.live_table import LiveTable, LiveTables
from scrapy_nary.labeller.message import Message
from scrapy_nary.labeller.output import Saved
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview
from scrapy_nary.labeller.work import ActionError

DETAIL_PAGES = 3

_VERSIONS_KEPT = 20

Answer = dict[str, Any]


class LabelSession:
    def __init__(
        self, folder: Folder, fetcher: Fetcher, on_save: Callable[[Saved], None], *, propose: bool = True
    ) -> None:
        """With `propose`, a folder that has no columns yet gets those of the best table on its pages."""
        self.folder, self._fetcher, self._on_save = folder, fetcher, on_save
        self.lock = threading.Lock()
        self.tables = LiveTables(folder)
        self._propose = propose
        if propose:
            self.tables.propose_if_blank(self.tables.main)
        self._history = History()
        self._versions: dict[int, Preview] = {}  # The latest tables that were sent to a browser.
        self._offer: tuple[Preview, Preview] | None = None  # A table, and what a rule would make of it.
        self._doubts: tuple[object, list[ShownDoubt]] = (None, [])
        self._cancelled: dict[str | None, threading.Event] = {}

    def act(self, action: str, message: Message) -> Answer:
        if action in _FETCHES:  # These take seconds, and labelling goes on meanwhile.
            return _FETCHES[action](self, message)
        if action not in ACTIONS and action not in _OWN_ACTIONS:
            raise ActionError(f"There is no action {action!r}.")
        with self.lock:
            more = self._edit(action, message) if action in ACTIONS else _OWN_ACTIONS[action](self, message)
            table, page = self.tables.nearest(more.pop("page", None) or message.page)
            return view.describe(self.tables, table, page) | self._position(table, message.tab) | more

    def _position(self, table: LiveTable, tab: str | None) -> Answer:
        """Where the tab stands in the work's history."""
        version = max(self._versions, default=0)
        if self._versions.get(version) is not table.preview:
            self._versions[version := version + 1] = table.preview
            self._versions.pop(version - _VERSIONS_KEPT, None)
        return {
            "version": version,
            "canUndo": self._history.can_undo(tab),
            "canRedo": self._history.can_redo(tab),
        }

    def _current(self, message: Message) -> tuple[LiveTable, SavedPage]:
        table, page = self.tables.nearest(message.page)
        if page is None or message.page not in ("", table.key(page)):
            raise ActionError("That page is no longer here.")
        return table, page

    def _edit(self, action: str, message: Message) -> Answer:
        table, page = self._current(message)
        editor = Editor(table.work, page, table.preview.rows(page), self.tables.names_beside(table))
        seen = self._versions.get(message.get("version", int) or 0)
        result = ACTIONS[action](PageActions(table, editor, message, seen, self._history))
        self._history.change(table, result.preview, table.key(page), message.tab, result.switch)
        self._offer = (table.preview, result.offer) if result.offer else None
        changes = view.changes(table, result.preview, result.changes, is_offer=result.offer is not None)
        return result.answer | {"changes": changes}

    def _apply_offer(self, message: Message) -> Answer:
        table, page = self._current(message)
        if not self._offer or self._offer[0] is not table.preview:
            raise ActionError("The rows changed just then. Look at them again.")
        before, after = self._offer
        self._history.change(table, after, table.key(page), message.tab)
        return {"changes": view.changes(table, after, table.changes(before, after, page))}

    def _view(self, message: Message) -> Answer:
        """A tab that has no page yet starts at the first row that is under review."""
        with suppress(NaryError):  # The file may be half edited. Save says what is wrong with it.
            self._take_in_label_files(message)
        main = self.tables.main
        first = None if message.page else next(main.review.doubts(main.preview, main.folder.pages), None)
        return view.doubt(main, first) if first else {}

    def _take_in_label_files(self, message: Message) -> None:
        for table in self.tables.in_use:
            try:
                table.folder.read_changed_labels()
            finally:
                if table.folder.work != table.work:
                    self._history.change(table, table.relearnt(table.folder.work), message.page, message.tab)

    def _undo(self, message: Message) -> Answer:
        return {"page": self._history.undo(message.tab)}

    def _redo(self, message: Message) -> Answer:
        return {"page": self._history.redo(message.tab)}

    def _doubt(self, message: Message) -> Answer:
        """Go to the doubt of this rank. Learning from every page is slow, so it waits until now."""
        table, _ = self._current(message)
        pages = table.folder.pages
        if table.work.columns and self._doubts[0] != (key := (table.preview, pages)):
            thorough = table.relearnt(table.work, every_page=True)
            self._doubts = (
                key,
                all_doubts(table.preview, thorough, pages, table.review.doubts(table.preview, pages)),
            )
        if not table.work.columns or not (doubts := self._doubts[1]):
            return {"notice": "You have vouched for all that was in doubt."}
        return view.doubt(table, doubts[message.need("rank", int) % len(doubts)])

    def _choose_table(self, message: Message) -> Answer:
        table, page = self._current(message)
        number = message.get("number", int)
        if number and len(table.found_tables()) < 2:
            raise ActionError("No other table was found. Start empty, and click the values that you want.")
        self._history.change(table, self.tables.proposal(table, number), table.key(page), message.tab)
        return {}

    def _drop_details(self, message: Message) -> Answer:
        main = self.tables.main
        self._history.change(
            main, main.with_same_rules(replace(main.work, link=None)), message.page, message.tab
        )
        return {}

    def _save(self, message: Message) -> Answer:
        self._take_in_label_files(message)
        tables = [it for it in self.tables.in_use if it.work.columns or it is self.tables.main]
        trained = list(map(output.train, tables))
        saved = output.save(*trained)
        answer = view.saved(saved, trained, self.tables)
        for it in trained:
            if it.differences:
                self._history.change(it.table, it.preview, it.table.key(it.differences[0].page), message.tab)
        self._on_save(saved)
        return {"saved": answer}

    def _add_page(self, message: Message) -> Answer:
        with self.lock:
            table = self.tables.of(message.page)
        is_start = table is self.tables.main and bool(message.get("start", bool))
        is_first = not table.folder.pages
        answer = self._fetch(table, [checked_url(message.need("url", str))], message, is_start=is_start)
        if is_first and self._propose:
            with self.lock:
                self.tables.propose_if_blank(table)
        return answer

    def _add_next_page(self, message: Message) -> Answer:
        with self.lock:
            table, page = self._current(message)
            url = paging.next_url(page, table.work.paging)
        return self._fetch(table, [checked_url(url or "")], message)

    def _add_details(self, message: Message) -> Answer:
        """Fetch a few of the pages that a link column leads to, from rows far apart."""
        with self.lock:
            main, page = self._current(message)
            column, details = main.work.column(message.need("column", str)), self.tables.details
            if main is details or column.kind != "link":
                raise ActionError("Only a Link column of the list can lead to detail pages.")
            links = (row.cells[column.name].value for row in main.preview.rows(page))
            urls = list(dict.fromkeys(page.web_address(it) for it in links if isinstance(it, str)))
        if not (found := [it for it in urls if it]) and not details.folder.pages:
            raise ActionError(
                "These links lead to no web page that can be fetched. "
                "Save a few of the pages into a folder named “details” beside the list’s, and start again."
            )
        spread = found[:: max(len(found) // DETAIL_PAGES, 1)][:DETAIL_PAGES]
        answer = (
            self._fetch(details, spread, message)
            if spread
            else {"page": details.key(details.folder.pages[0])}
        )
        with self.lock:
            if not details.work.columns:
                details.show(self.tables.proposal(details, 0 if self._propose else None))
            joined = main.with_same_rules(replace(main.work, link=column.name))
            self._history.change(main, joined, message.page, message.tab)
        return answer

    def _fetch(
        self, table: LiveTable, urls: Sequence[str], message: Message, is_start: bool = False
    ) -> Answer:
        """Add the pages that are new, and give the first. It is an error only if none can be had."""
        folder, cancelled = table.folder, self._cancellation(message)
        with self.lock:
            new = [url for url in urls if not folder.page_from(url)]
        results = self._fetcher.fetch(new, cancelled) if new else []
        with self.lock:
            if cancelled.is_set():
                raise ActionError("Cancelled.")
            for fetched in results:
                if not isinstance(fetched, str) and not folder.page_from(fetched.url):
                    folder.add(fetched, is_start=is_start)
            if not (pages := list(filter(None, map(folder.page_from, urls)))):
                raise ActionError(str(results[0]))
            _learn_if_no_rows(table, pages[0])
            return {"page": table.key(pages[0])}

    def _cancellation(self, message: Message) -> threading.Event:
        """The browser names each fetch that it may cancel. Its request to do so can come first."""
        name = message.get("fetch", str)
        return self._cancelled.setdefault(name, threading.Event()) if name else threading.Event()

    def _cancel(self, message: Message) -> Answer:
        self._cancellation(message).set()
        return {}


def _learn_if_no_rows(table: LiveTable, page: SavedPage) -> None:
    """Rules from one page may be too narrow for a new one. Wider ones are taken if the old rows stay."""
    if table.work.columns and not table.preview.rows(page):
        wider = table.relearnt(table.work, every_page=True)
        if wider.rows(page) and all(it.page is page for it in table.changes(table.preview, wider, page)):
            table.show(wider)


_Action = Callable[[LabelSession, Message], Answer]
_FETCHES: dict[str, _Action] = {
    "fetch": LabelSession._add_page,
    "follow": LabelSession._add_next_page,
    "details": LabelSession._add_details,
    "cancel": LabelSession._cancel,
}
_OWN_ACTIONS: dict[str, _Action] = {
    "view": LabelSession._view,
    "apply": LabelSession._apply_offer,
    "undo": LabelSession._undo,
    "redo": LabelSession._redo,
    "doubt": LabelSession._doubt,
    "choose_table": LabelSession._choose_table,
    "drop_details": LabelSession._drop_details,
    "save": LabelSession._save,
}
