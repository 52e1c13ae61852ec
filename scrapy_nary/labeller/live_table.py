"""The tables that the user sees: the list, its detail pages, and any others that are under review."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from scrapy_nary.discovery import discoverer
from scrapy_nary.discovery.proposal import Proposal
from scrapy_nary.discovery.wanted import WantedColumn
from scrapy_nary.labeller import proposals
from scrapy_nary.labeller.changes import table_changes
from scrapy_nary.labeller.corrections import CellCorrection, Correction, RowRejection
from scrapy_nary.labeller.flow_writer import FLOW
from scrapy_nary.labeller.folder import DETAILS, Folder
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview, ShownRow, learnt, training_pages, with_columns
from scrapy_nary.labeller.review import ReviewedRun
from scrapy_nary.labeller.work import ActionError, Column, LabelState
from scrapy_nary.model import Wrapper
from scrapy_nary.page.signature import signature


class LiveTable:
    """A folder's work and its rows. The browser knows a page by its name with `prefix` before it."""

    def __init__(self, folder: Folder, prefix: str = "", *, is_detail: bool = False) -> None:
        self.folder, self.prefix, self.is_detail = folder, prefix, is_detail
        self.review = ReviewedRun(folder.path)
        self.preview = Preview(
            folder.work, folder.wrapper or (self.review.wrapper if self.lacks_examples else None)
        )
        self.preview = self.with_same_rules(folder.work)  # A label file may have brought a column.
        if folder.has_changed or not folder.wrapper:
            self.preview = self.relearnt(folder.work)
        folder.wrapper = self.preview.wrapper
        self._found: tuple[list[SavedPage], list[Proposal]] = ([], [])

    @property
    def is_only_review(self) -> bool:
        """Whether its wrapper belongs to a flow or a command of the user's own."""
        is_crawled = (self.folder.path / FLOW).exists() or self.folder.starts
        return self.review.source is not None and not is_crawled

    @property
    def lacks_examples(self) -> bool:
        """Whether the folder has pages in doubt, but not those that their wrapper was learnt from."""
        are_all = all(it.name in self.review.by_page for it in self.folder.all_pages)
        is_runs = self.is_only_review and self.folder.work.proposal is not None
        return bool(self.review.wrapper) and (are_all or is_runs)

    @property
    def work(self) -> LabelState:
        return self.preview.work

    def key(self, page: SavedPage) -> str:
        return self.prefix + page.name

    def show(self, preview: Preview) -> None:
        """If storing fails, nothing has changed."""
        self.folder.store(preview.work, preview.wrapper)
        self.preview = preview

    def found_tables(self, wanted: Sequence[WantedColumn]) -> list[Wrapper | Proposal]:
        """What `discover` makes of the pages, best first, after the table of a run that is under review."""
        if (pages := self.folder.pages) not in ([], self._found[0]) and not self.lacks_examples:
            documents = [page.document for page in pages[: proposals.PAGES]]
            found = discoverer.proposals(documents, "one" if self.is_detail else "auto", wanted=wanted)
            self._found = pages, found
        return [*filter(None, [self.review.wrapper]), *self._found[1]]

    def with_same_rules(self, work: LabelState, renamed: Mapping[str, str] | None = None) -> Preview:
        """Nothing is learnt, so only the rows and cells that the edit names can change.

        The rules of a column that is removed, or renamed to "", stay unseen: they may decide what is a row.
        """
        if not (work.columns and (wrapper := self.preview.wrapper)):
            return Preview(work)
        now = {it: it for it in self.work.names} | dict(renamed or {})
        old = [now.get(name) or f" removed {number}" for number, name in enumerate(wrapper.columns)]
        return Preview(work, with_columns(wrapper, old + [it for it in work.names if it not in old], old))

    def relearnt(self, work: LabelState, renamed: Mapping[str, str] | None = None) -> Preview:
        """With rules for all that `work` says: the present ones mended, or else new ones."""
        preview, pages = self.with_same_rules(work, renamed), self.folder.pages_in(work)
        for page in (it for it in pages if it.name in work.sheets and preview.wrapper):
            for name in work.names:
                rows = (it for it in preview.rows(page) if it.cells[name].is_unmet and it.seed is not None)
                if row := next(rows, None):
                    preview = self.corrected(preview, page, row, name)
        return (preview.unmet(pages) and self.afresh(preview)) or preview

    def without_rejected(self, preview: Preview) -> Preview:
        """With rules that leave out the rejected rows, where a mark sets them apart."""
        worked = [it for it in self.folder.pages if it.name in preview.work.sheets]
        for page, row in [(at, it) for at in worked for it in preview.rejected_rows(at)]:
            if any(it.seed is row.seed for it in preview.rejected_rows(page)):
                preview = RowRejection(preview, list(dict.fromkeys([page, *worked])), row).applied()
        return preview

    def afresh(self, preview: Preview) -> Preview | None:
        """Learnt from the labels alone, if they have every column of the table, and that meets no fewer."""
        pages, work = self.folder.pages_in(preview.work), preview.work
        if preview.wrapper and (
            self.lacks_examples or not preview.filled(pages[: proposals.PAGES]) <= work.filled
        ):
            return None
        new = learnt(pages, work)
        return new if new.wrapper and new.unmet(pages) <= preview.unmet(pages) else None

    def corrected(self, preview: Preview, page: SavedPage, row: ShownRow, column: str) -> Preview:
        correction = CellCorrection(preview, self.pages_in_view(page), row, column)
        return correction.applied(keeps_rules=self.lacks_examples)

    def widen_for(self, page: SavedPage) -> None:
        """Rules may be too narrow to find a row on a new page. Wider ones are taken if the old rows stay."""
        rows = next((rows for it in self.folder.pages if (rows := self.preview.rows(it))), None)
        if not rows or not self.preview.wrapper or self.preview.rows(page):
            return
        correction = Correction(self.preview, pages := self.pages_in_view(page), rows[0])
        paths = {signature(it.seed).path for it in rows if it.seed is not None}
        likely = (it for it in page.elements if page.index.signature(it).path in paths)
        wider = correction.with_cascade(correction.reseeded(correction.cascade, correction.rows, likely))
        if wider.rows(page) and not table_changes(self.preview, wider, pages[1:]):
            self.show(wider)

    def pages_in_view(self, current: SavedPage) -> list[SavedPage]:
        """The pages whose rows are worked out at each click."""
        pages = self.folder.pages
        return list(dict.fromkeys([current, *pages[: proposals.PAGES], *training_pages(pages, self.work)]))


class LiveTables:
    """`reviewed` are the folders of a run's other wrappers, and `wanted` the columns to propose."""

    def __init__(
        self, folder: Folder, reviewed: Sequence[Folder] = (), wanted: Sequence[WantedColumn] = ()
    ) -> None:
        self.main, self.wanted = LiveTable(folder), wanted
        self.reviewed = [LiveTable(it, f"{number}/") for number, it in enumerate(reviewed, 2)]

    @cached_property
    def details(self) -> LiveTable:
        return LiveTable(self.main.folder.details, f"{DETAILS}/", is_detail=True)

    @property
    def joined(self) -> list[LiveTable]:
        """The tables whose columns come out in the same rows."""
        return [self.main, self.details] if self.main.work.link else [self.main]

    @property
    def in_use(self) -> list[LiveTable]:
        return self.joined + self.reviewed

    def of(self, key: str) -> LiveTable:
        return next(it for it in reversed(self.in_use) if key.startswith(it.prefix))

    def find(self, key: str) -> tuple[LiveTable, SavedPage]:
        """With no key, the first page."""
        table, page = self.nearest(key)
        if page is None or key not in ("", table.key(page)):
            raise ActionError("That page is no longer here.")
        return table, page

    def nearest(self, key: str) -> tuple[LiveTable, SavedPage | None]:
        """The page, or the first one if it is no longer shown."""
        table = self.of(key) if self.of(key).folder.pages else self.main
        pages = table.folder.pages
        return table, next((it for it in pages if table.key(it) == key), next(iter(pages), None))

    def proposal(self, table: LiveTable, number: int | None) -> Preview:
        """The table with the columns of one that was discovered, counted round, or with none."""
        wanted = self.wanted if table is self.main else ()
        found = [] if number is None else table.found_tables(wanted)
        number = number % len(found) if found and number is not None else None
        chosen = None if number is None else found[number]
        work = replace(table.work, columns=(), sheets={}, link=None, one_record=table.is_detail)
        if wrapper := chosen.wrapper if isinstance(chosen, Proposal) else chosen:
            main = self.main
            rows = [row for page in main.folder.pages if table.is_detail for row in main.preview.rows(page)]
            listed = {name: {row.cells[name].value for row in rows} for name in main.work.names if rows}
            work, wrapper = proposals.as_work(work, wrapper, table.folder.pages[: proposals.PAGES], listed)
        if wanted:  # Those that no field fits are left to be clicked.
            columns = {it.name: it for it in work.columns}
            work = replace(work, columns=tuple(columns.get(it.name, Column(it.name)) for it in wanted))
            work, wrapper = proposals.with_types(work, wanted), wrapper and with_columns(wrapper, work.names)
        return Preview(replace(work, proposal=number if wrapper or not wanted else None), wrapper)

    def propose_if_blank(self, table: LiveTable, number: int | None = 0) -> None:
        if table.folder.pages and not table.work.columns and not table.work.sheets:
            table.show(self.proposal(table, number))

    def names_beside(self, table: LiveTable) -> list[str]:
        """The columns of the other table, which come out in the same rows."""
        others = [it for it in self.joined if it is not table and table in self.joined]
        return [name for it in others for name in it.work.names]
