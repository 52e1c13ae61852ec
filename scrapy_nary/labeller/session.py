"""The labeller's state between requests: its tables, their history, and the fetches that are under way."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from scrapy_nary.discovery.wanted import WantedColumn
from scrapy_nary.errors import NaryError
from scrapy_nary.garbage import rare_collections
from scrapy_nary.labeller import output, paging, view
from scrapy_nary.labeller.actions import ACTIONS, STALE, PageActions
from scrapy_nary.labeller.changes import table_changes
from scrapy_nary.labeller.doubts import ShownDoubt, all_doubts
from scrapy_nary.labeller.edits import Editor
from scrapy_nary.labeller.fetcher import Fetcher, checked_url
from scrapy_nary.labeller.flow_writer import FLOW, flow_for
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.history import History
from scrapy_nary.labeller.list_extent import ListExtent
from scrapy_nary.labeller.live_table import LiveTable, LiveTables
from scrapy_nary.labeller.message import Message
from scrapy_nary.labeller.output import Saved
from scrapy_nary.labeller.preview import Preview
from scrapy_nary.labeller.work import STAY, ActionError
from scrapy_nary.sampling import spread

DETAIL_PAGES = 3

_VERSIONS_KEPT = 20
_NO_SIMPLE_RULE = "No simple rule sets that row apart. Save will show whether a crawl gets it right."

Answer = dict[str, Any]


class _Offer(NamedTuple):
    """The table before the latest edit and after it, and what a rule for the edit would make of it."""

    before: Preview
    shown: Preview
    table: Callable[[], Preview | None]


class LabelSession:
    def __init__(
        self,
        folder: Folder,
        fetcher: Fetcher,
        on_save: Callable[[Saved], None],
        *,
        propose: bool = True,
        reviewed: Sequence[Folder] = (),
        wanted: Sequence[WantedColumn] = (),
    ) -> None:
        """With `propose`, a folder that has no columns yet gets those of the best table on its pages."""
        self.folder, self._fetcher, self._on_save = folder, fetcher, on_save
        self.lock = threading.Lock()
        self.tables = LiveTables(folder, reviewed, wanted)
        self._first_table = 0 if propose else None
        for table in self.tables.in_use:
            self.tables.propose_if_blank(table, self._first_table)
        self._history = History()
        self._versions: dict[int, Preview] = {}  # The latest tables that were sent to a browser.
        self._offer: _Offer | None = None
        self._doubts: tuple[object, list[ShownDoubt]] = (None, [])
        self._visited: list[object] = []  # The doubts that were gone to, the latest at the end.
        self._cancelled: dict[str | None, threading.Event] = {}

    def act(self, action: str, message: Message) -> Answer:
        if action not in ACTIONS and action not in _OWN_ACTIONS:
            raise ActionError(f"There is no action {action!r}.")
        with self.lock, rare_collections():
            self._history.open_tabs = message.get("tabs", list)
            more = self._edit(action, message) if action in ACTIONS else _OWN_ACTIONS[action](self, message)
            table, page = self.tables.nearest(more.pop("page", None) or message.page)
            return view.describe(self.tables, table, page) | self._position(table, message.tab) | more

    def _position(self, table: LiveTable, tab: str | None) -> Answer:
        """Where the tab stands in the work's history."""
        version = max(self._versions, default=0)
        if self._versions.get(version) is not table.preview:
            self._versions[version := version + 1] = table.preview
            self._versions.pop(version - _VERSIONS_KEPT, None)
        can = partial(self._history.can, tab=tab)
        return {"version": version, "canUndo": can("undo"), "canRedo": can("redo")}

    def _edit(self, action: str, message: Message) -> Answer:
        table, page = self.tables.find(message.page)
        editor = Editor(table.work, page, table.preview.rows(page), self.tables.names_beside(table))
        seen = self._versions.get(message.get("version", int) or 0)
        result = ACTIONS[action](PageActions(table, editor, message, seen))
        before = table.preview
        self._history.change(table, result.preview, table.key(page), message.tab)
        self._offer = _Offer(before, table.preview, cache(result.offer)) if result.offer else None
        changes = view.changes(table, result.preview, result.changes)
        return result.answer | {"changes": changes, "mayOffer": bool(self._offer)}

    def _make_offer(self, message: Message) -> Answer:
        """What a rule for the latest edit would change. The browser asks once it has shown the edit."""
        table, page = self.tables.find(message.page)
        if not self._offer or self._offer.shown is not table.preview:
            return {}
        if after := self._offer.table():
            changes = table_changes(table.preview, after, table.pages_in_view(page))
            return {"offer": view.changes(table, table.preview, changes)}
        is_unmet = table.preview.unmet([page]) > self._offer.before.unmet([page])
        return {"notice": _NO_SIMPLE_RULE if is_unmet else None}

    def _apply_offer(self, message: Message) -> Answer:
        table, page = self.tables.find(message.page)
        if not (self._offer and self._offer.shown is table.preview and (after := self._offer.table())):
            raise ActionError(STALE)
        changes = table_changes(table.preview, after, table.pages_in_view(page))
        self._history.change(table, after, table.key(page), message.tab)
        return {"changes": view.changes(table, after, changes)}

    def _view(self, message: Message) -> Answer:
        """A tab that has no page yet starts at the first row that is under review."""
        with suppress(NaryError):  # The file may be half edited. Save says what is wrong with it.
            self._take_in_label_files(message)
        return {} if message.page else self._go_to(self._under_review()[:1])

    def _take_in_label_files(self, message: Message) -> None:
        for table in self.tables.in_use:
            try:
                table.folder.read_changed_labels()
            finally:
                if table.folder.work != table.work:
                    self._history.change(table, table.relearnt(table.folder.work), message.page, message.tab)

    def _go(self, message: Message, way: str) -> Answer:
        return {"page": self._history.go(way, message.tab)}

    def _doubt(self, message: Message) -> Answer:
        """Go to the next doubt: those of a review first, in every table."""
        table, _ = self.tables.find(message.page)
        if self._doubts[0] != (key := (table.preview, table.folder.pages)):
            self._doubts = key, list(all_doubts(*key))
        doubts = self._under_review() + [(table, it) for it in self._doubts[1]]
        return self._go_to(doubts) or {"notice": "No row is in doubt."}

    def _under_review(self) -> list[tuple[LiveTable, ShownDoubt]]:
        tables = self.tables.in_use
        return [(it, doubt) for it in tables for doubt in it.review.doubts(it.preview, it.folder.pages)]

    def _go_to(self, doubts: Sequence[tuple[LiveTable, ShownDoubt]]) -> Answer:
        """The first that was not visited, or else the row that was visited longest ago."""
        turns = {place: turn for turn, place in enumerate(self._visited, 1)}
        waiting = [it for it in doubts if it[1].row or it[1].place not in turns]
        if not waiting:
            return {}
        table, doubt = min(waiting, key=lambda it: turns.get(it[1].place, 0))
        self._visited.append(doubt.place)
        return view.doubt(table, doubt)

    def _choose_table(self, message: Message) -> Answer:
        table, page = self.tables.find(message.page)
        number = message.get("number", int)
        if number and len(table.found_tables(self.tables.wanted)) < 2:
            raise ActionError("No other table was found. Start empty, and click the values that you want.")
        self._history.change(table, self.tables.proposal(table, number), table.key(page), message.tab)
        return {}

    def _set_link(self, message: Message, link: str | None = None) -> Answer:
        main = self.tables.main
        joined = main.with_same_rules(replace(main.work, link=link))
        self._history.change(main, joined, message.page, message.tab)
        return {}

    def _save(self, message: Message) -> Answer:
        self._take_in_label_files(message)
        if self.tables.main.work.link and not self.tables.details.work.columns:
            raise ActionError(
                "The detail pages have no column yet. Click a value there, or ✕ beside Details."
            )
        self._settle_paging(message)
        groups = [self.tables.joined, *([it] for it in self.tables.reviewed)]
        trained = {it: output.train(it) for it in self.tables.in_use}
        saved = [output.save(*(trained[it] for it in group)) for group in groups]
        answer = view.saved(saved, list(trained.values()), self.tables)
        for it in trained.values():
            if it.differences:
                self._history.change(it.table, it.preview, it.table.key(it.differences[0].page), message.tab)
        for each in saved:
            self._on_save(each)
        return {"saved": answer}

    def _settle_paging(self, message: Message) -> None:
        """Where the user has not said how far the crawl goes, it follows the pager that `discover` would."""
        main, folder = self.tables.main, self.folder
        if main.work.paging or main.work.paginate == STAY or main.is_only_review:
            return
        if not main.preview.wrapper:  # Full training may find the rules that a click's did not.
            main.show(output.train(main).preview)
        flow = flow_for(folder, folder.details if main.work.link else None)
        if folder.keeps_edited(folder.path / FLOW, flow) or not (starts := folder.starts or folder.pages):
            return
        extent = ListExtent(folder, folder.pages, starts, is_main=not main.work.proposal)
        extent.look_past_starts(self._fetcher)
        grows = any(it.source and it.source.grows for it in starts)  # Then scrolling may bring the rest.
        if (shortfall := extent.shortfall()) and not (shortfall.enough and grows):
            render = "" if starts[0].is_rendered else ", start again with --render"
            raise ActionError(
                f"The list has more pages than a crawl would read: {shortfall.sign}. "
                f"Pick the Next link{render}, or choose Stay on one page."
            )
        settled = main.with_same_rules(work := replace(main.work, paginate=extent.paginate))
        if not work.paging:
            main.show(settled)
            return
        self._history.change(main, settled, message.page, message.tab)
        if url := paging.next_url(starts[0], work.paging):
            with suppress(NaryError):  # It is only one more example.
                self._fetch(main, [url], message)

    def _add_page(self, message: Message) -> Answer:
        table = self.tables.of(message.page)
        is_start = table is self.tables.main and bool(message.get("start", bool))
        is_first = not table.folder.pages
        answer = self._fetch(table, [checked_url(message.need("url", str))], message, is_start=is_start)
        if is_first:
            self.tables.propose_if_blank(table, self._first_table)
        return answer

    def _add_next_page(self, message: Message) -> Answer:
        table, page = self.tables.find(message.page)
        return self._fetch(table, [checked_url(paging.next_url(page, table.work.paging) or "")], message)

    def _add_details(self, message: Message) -> Answer:
        """Fetch a few of the pages that a link column leads to, from rows far apart."""
        main, page = self.tables.find(message.page)
        column, details = main.work.column(message.need("column", str)), self.tables.details
        if main is details or column.kind != "link":
            raise ActionError("Only a Link column of the list can lead to detail pages.")
        links = (row.cells[column.name].value for row in main.preview.rows(page))
        urls = dict.fromkeys(page.web_address(it) for it in links if isinstance(it, str))
        if found := [it for it in urls if it]:
            answer = self._fetch(details, spread(found, DETAIL_PAGES), message)
        elif details.folder.pages:
            answer = {"page": details.key(details.folder.pages[0])}
        else:
            raise ActionError(
                "These links lead to no web page that can be fetched. "
                "Save a few of the pages into a folder named “details” beside the list’s, and start again."
            )
        if not details.work.columns:
            details.show(self.tables.proposal(details, self._first_table))
        return answer | self._set_link(message, column.name)

    def _fetch(
        self, table: LiveTable, urls: Sequence[str], message: Message, is_start: bool = False
    ) -> Answer:
        """Add the pages that are new, and give the first. It is an error only if none can be had."""
        folder, cancelled = table.folder, self._cancellation(message)
        new = [url for url in urls if not folder.page_from(url)]
        fetcher = self._fetcher.for_details() if table.is_detail else self._fetcher
        self.lock.release()  # It takes seconds, and labelling goes on meanwhile.
        try:
            results = fetcher.fetch(new, cancelled) if new else []
        finally:
            self.lock.acquire()
        if cancelled.is_set():
            raise ActionError("Cancelled.")
        for fetched in results:
            if not isinstance(fetched, str) and not folder.page_from(fetched.url):
                folder.add(fetched, is_start=is_start)
        if not (pages := list(filter(None, map(folder.page_from, urls)))):
            raise ActionError(str(results[0]))
        table.widen_for(pages[0])
        return {"page": table.key(pages[0]), "notice": "\n".join(it for it in results if isinstance(it, str))}

    def _cancellation(self, message: Message) -> threading.Event:
        """The browser names each fetch that it may cancel. Its request to do so can come first."""
        name = message.get("fetch", str)
        return self._cancelled.setdefault(name, threading.Event()) if name else threading.Event()

    def _cancel(self, message: Message) -> Answer:
        self._cancellation(message).set()
        return {}


_OWN_ACTIONS: dict[str, Callable[[LabelSession, Message], Answer]] = {
    "fetch": LabelSession._add_page,
    "follow": LabelSession._add_next_page,
    "details": LabelSession._add_details,
    "cancel": LabelSession._cancel,
    "view": LabelSession._view,
    "offer": LabelSession._make_offer,
    "apply": LabelSession._apply_offer,
    "undo": partial(LabelSession._go, way="undo"),
    "redo": partial(LabelSession._go, way="redo"),
    "doubt": LabelSession._doubt,
    "choose_table": LabelSession._choose_table,
    "drop_details": LabelSession._set_link,
    "save": LabelSession._save,
}
