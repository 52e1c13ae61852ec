"""From the old wrapper and the new pages to a draft of their rows."""

import math
from collections.abc import Iterable, Mapping, Sequence

from scrapy_nary.drift.profile import ExtractedPage
from scrapy_nary.page.document import Document
from scrapy_nary.repair.candidates import NewPage, TakenSpans, TextCandidate
from scrapy_nary.repair.columns import RepairColumn, is_list, old_texts_on, rows_on_pages
from scrapy_nary.repair.drafts import Draft, Drafter
from scrapy_nary.repair.fields import Field, FieldFinder
from scrapy_nary.repair.regexps import cuts_for
from scrapy_nary.repair.scores import Background, ColumnScorer
from scrapy_nary.tables.cells import Cell
from scrapy_nary.wrapper.model import Wrapper
from scrapy_nary.wrapper.profile import Profile


class ColumnSearch:
    """`draft` is None if the pages have nothing like a record."""

    def __init__(
        self,
        wrapper: Wrapper,
        profile: Profile,
        documents: Sequence[Document],
        known: Iterable[Mapping[str, Cell]],
    ) -> None:
        self.profile, self.columns = profile, wrapper.columns
        self.pages = [NewPage(document, profile) for document in documents]
        lists = [is_list(wrapper, number) for number in range(len(wrapper.columns))]
        self.known = rows_on_pages(known, wrapper.columns, lists, self.pages)
        old_texts = old_texts_on(self.pages, profile)
        self.targets = [
            RepairColumn(wrapper, profile, n, self.known, old_texts)
            for n, it in enumerate(profile.columns)
            if it.filled
        ]
        background = Background(profile, self.pages, {target.attribute for target in self.targets})
        still_read = self._still_read(wrapper)
        self.scorers = {it: ColumnScorer(it, background, still_read[it.number]) for it in self.targets}
        self._finder = FieldFinder(self.pages, profile.is_detail)
        self._cuts = {target: cuts_for(target, self.pages) for target in self.targets}
        self.drafter = Drafter(self.pages, self.scorers, self._fields(None))
        self.draft = self._draft()
        if self.draft is not None and len(self.targets) > 1:
            # A column's fields may all be those of a like column. Now it is known which to look past.
            self.drafter.add(self._fields(self.draft))
            self.draft = self._draft()

    def _fields(self, draft: Draft | None) -> dict[RepairColumn, list[Field]]:
        return {
            target: self._finder.fields(
                scorer, self._cuts[target], draft.taken_from(target) if draft else TakenSpans()
            )
            for target, scorer in self.scorers.items()
        }

    def _still_read(self, wrapper: Wrapper) -> list[set[TextCandidate]]:
        """For each column, what the old rules read from the new pages."""
        found: list[set[TextCandidate]] = [set() for _ in wrapper.columns]
        for page in self.pages:
            for candidates, places in zip(
                found, ExtractedPage(wrapper.cascades, page.view).places, strict=True
            ):
                candidates.update(page.candidate(*pair) for pair in places.items())
        return found

    def _draft(self) -> Draft | None:
        rows = self.profile.rows
        if self.profile.is_detail:
            return self.drafter.for_details()
        has_fixed_length = len(rows) > 1 and len(set(rows)) == 1
        return self.drafter.for_lists(2 * rows[0] if has_fixed_length else math.inf)
