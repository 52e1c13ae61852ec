"""The tables that the user sees: one for the list, and one for the detail pages that it links to."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

from scrapy_nary.discovery.proposal import Proposal
from scrapy_nary.labeller import proposals
from scrapy_nary.labeller.changes import RowChange, row_changes
from scrapy_nary.labeller.folder import DETAILS, Folder
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview, ShownRow, training_pages
from scrapy_nary.labeller.review import ReviewedRun
from scrapy_nary.labeller.work import LabelState, PageMarks
from scrapy_nary.model import Wrapper

# Rows that stand in as the examples of a column that has none.
_STAND_INS = 40


class LiveTable:
    """A folder's work and its rows. The browser knows a page by its name with `prefix` before it."""

    def __init__(self, folder: Folder, prefix: str = "") -> None:
        self.folder, self.prefix = folder, prefix
        self.preview = Preview(folder.pages, folder.work, folder.wrapper)
        folder.wrapper = self.preview.wrapper
        self.review = ReviewedRun(folder.path)
        self._found: tuple[list[SavedPage], list[Proposal]] = ([], [])

    @property
    def work(self) -> LabelState:
        return self.preview.work

    def key(self, page: SavedPage) -> str:
        return self.prefix + page.name

    def show(self, preview: Preview) -> None:
        """If storing fails, nothing has changed."""
        self.folder.store(preview.work, preview.wrapper)
        self.preview = preview

    def found_tables(self) -> list[Wrapper | Proposal]:
        """What `discover` makes of the pages, best first, after the table of a run that is under review."""
        if self._found[0] != (pages := self.folder.pages):
            self._found = pages, proposals.find_tables(pages, are_details=bool(self.prefix))
        return [*filter(None, [self.review.wrapper]), *self._found[1]]

    def with_same_rules(self, work: LabelState, renamed: tuple[str, str] | None = None) -> Preview:
        """Nothing is learnt, so only the rows and cells that the edit names can change."""
        wrapper = self.preview.wrapper if work.columns else None
        if wrapper and renamed and renamed[0] != renamed[1]:
            # The wrapper may still have a removed column of the new name.
            swap = dict([renamed, renamed[::-1]])
            wrapper = Wrapper([swap.get(it, it) for it in wrapper.columns], wrapper.cascades, wrapper.profile)
        return Preview(self.folder.pages_in(work), work, wrapper)

    def relearnt(
        self,
        work: LabelState,
        *,
        stand_ins: int = _STAND_INS,
        every_page: bool = False,
        is_complete: bool = False,
    ) -> Preview:
        pages = self.folder.pages_in(work)
        taught = self._with_stand_ins(work, pages, stand_ins)
        learnt = Preview(pages, taught, every_page=every_page, is_complete=is_complete)
        if taught is work and not learnt.problem:
            return learnt
        # Where nothing can be learnt, the other rows stay as they were.
        preview = Preview(pages, work, learnt.wrapper or self.preview.wrapper)
        preview.problem = learnt.problem
        return preview

    def relearnt_holding(
        self, work: LabelState, page: SavedPage, columns: list[str], *, are_all: bool
    ) -> Preview:
        """What the table shows in these columns of the page counts as examples too.

        If those `are_all` its rows, the learner is told so, unless another page is labelled in part.
        """
        rows = self.with_same_rules(work).rows(page)
        held = rows[:: max(len(rows) // _STAND_INS, 1)]
        taught = work.with_sheet(page.name, _with_rows(work.sheet(page.name), page, held, columns))
        learnt = self.relearnt(taught, is_complete=are_all and held == rows and len(work.sheets) == 1)
        preview = Preview(self.folder.pages_in(work), work, learnt.wrapper)
        preview.problem = learnt.problem
        return preview

    def _with_stand_ins(self, work: LabelState, pages: Sequence[SavedPage], limit: int) -> LabelState:
        """Rows of the table stand in for a column with no example, and on a page that has only rejections.

        The column was proposed, or its example was rejected. The page would be taken for one with no rows.
        """
        known = [it for it in work.names if it in self.work.names]
        unfilled, shown = [it for it in known if it not in work.filled], None
        for page in sorted(pages, key=lambda it: it.name not in work.sheets) if self.preview.wrapper else ():
            sheet, lacking = work.sheet(page.name), [it for it in unfilled if it not in work.filled]
            is_proposed = work.one_record and unfilled and page in pages[: proposals.PAGES]
            if not (lacking or is_proposed or (sheet.rejected and not sheet.rows)):
                continue
            rows = (shown := shown or self.with_same_rules(work)).rows(page)
            if work.one_record:
                rows = [it for it in rows if it.label is not None] or rows[:1]
            chosen = {*rows[:: max(len(rows) // limit, 1)], *(it for it in rows if it.label is not None)}
            examples = [next((it for it in rows if it.cells[name].value), None) for name in lacking or known]
            if any(examples):
                rows = [it for it in rows if it in chosen or it in examples]
                work = work.with_sheet(page.name, _with_rows(sheet, page, rows, unfilled or known))
        return work

    def pages_in_view(self, current: SavedPage) -> list[SavedPage]:
        """The pages whose rows are worked out at each click."""
        pages = self.folder.pages
        return list(dict.fromkeys([current, *pages[: proposals.PAGES], *training_pages(pages, self.work)]))

    def changes(
        self, before: Preview, after: Preview, current: SavedPage, but: Collection[str] = ()
    ) -> list[RowChange]:
        """How the rows differ in the columns that both have. What the user gave is no change of ours."""
        columns = [it for it in after.work.names if it in before.work.names and it not in but]
        return [
            change
            for page in (self.pages_in_view(current) if columns else ())
            for change in row_changes(page, before.rows(page), after.rows(page), columns)
            if not _is_given(change)
        ]


class LiveTables:
    def __init__(self, folder: Folder) -> None:
        self.main = LiveTable(folder)

    @cached_property
    def details(self) -> LiveTable:
        return LiveTable(self.main.folder.details, f"{DETAILS}/")

    @property
    def in_use(self) -> list[LiveTable]:
        return [self.main, self.details] if self.main.work.link else [self.main]

    def of(self, key: str) -> LiveTable:
        return next(it for it in reversed(self.in_use) if key.startswith(it.prefix))

    def find(self, key: str) -> tuple[LiveTable, SavedPage]:
        table = self.of(key)
        return table, table.folder.page(key.removeprefix(table.prefix))

    def nearest(self, key: str) -> tuple[LiveTable, SavedPage | None]:
        """The page, or the first one if it is no longer shown."""
        table = self.of(key) if self.of(key).folder.pages else self.main
        pages = table.folder.pages
        return table, next((it for it in pages if table.key(it) == key), next(iter(pages), None))

    def proposal(self, table: LiveTable, number: int | None) -> Preview:
        """The table with the columns of one that was discovered, counted round, or with none."""
        pages, found = table.folder.pages, [] if number is None else table.found_tables()
        number = number % len(found) if found and number is not None else None
        chosen = None if number is None else found[number]
        if not (rules := chosen.wrapper if isinstance(chosen, Proposal) else chosen):
            blank = replace(table.work, columns=(), sheets={}, link=None, proposal=number)
            return Preview(pages, replace(blank, one_record=table is not self.main))
        names = [] if table is self.main else self.main.work.names
        rows = [
            row for page in (self.main.folder.pages if names else ()) for row in self.main.preview.rows(page)
        ]
        listed = {name: {row.cells[name].value for row in rows} for name in names}
        work, wrapper = proposals.as_work(table.work, rules, pages[: proposals.PAGES], listed)
        return Preview(pages, replace(work, proposal=number), wrapper)

    def propose_if_blank(self, table: LiveTable) -> None:
        if table.folder.pages and not table.work.columns and not table.work.sheets:
            table.show(self.proposal(table, 0))

    def names_beside(self, table: LiveTable) -> list[str]:
        """The columns of the other table, which come out in the same rows."""
        return [name for it in self.in_use if it is not table for name in it.work.names]


def _with_rows(sheet: PageMarks, page: SavedPage, rows: Sequence[ShownRow], columns: list[str]) -> PageMarks:
    labels = list(sheet.rows)
    for row in rows:
        marks = {name: replace(row.cells[name].as_mark(page), is_assumed=True) for name in columns}
        if row.label is not None:
            labels[row.label] = {**marks, **labels[row.label]}
        elif any(it.value for it in marks.values()):
            labels.append(marks)
    return replace(sheet, rows=tuple(labels))


def _is_given(change: RowChange) -> bool:
    if change.new is None:
        return False
    return all(change.new.cells[it].is_given for it in change.columns) if change.old else change.new.is_given
