"""From the old wrapper and the new pages to a draft of their rows."""

import math
from collections.abc import Iterable, Mapping, Sequence

from scrapy_nary.learning.repair.cutting import cuts_for
from scrapy_nary.learning.repair.drafting import Draft, Drafter
from scrapy_nary.learning.repair.evidence import Background, Evidence
from scrapy_nary.learning.repair.fields import Survey
from scrapy_nary.learning.repair.known import rows_on_pages
from scrapy_nary.learning.repair.pieces import NewPage, Piece
from scrapy_nary.learning.repair.targets import Target, list_form
from scrapy_nary.page.document import Document
from scrapy_nary.tables.cells import Cell
from scrapy_nary.wrapper.model import Wrapper
from scrapy_nary.wrapper.profile.model import Profile
from scrapy_nary.wrapper.profile.sightings import ReadPage


class Finding:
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
        lists = [any(list_form(wrapper, number)) for number in range(len(wrapper.columns))]
        self.known = rows_on_pages(known, wrapper.columns, lists, self.pages)
        self.targets = [
            Target(wrapper, profile, n, self.known) for n, it in enumerate(profile.columns) if it.filled
        ]
        background = Background(self.pages, {target.attribute for target in self.targets})
        still_read = self._still_read(wrapper)
        self.evidence = {it: Evidence(it, background, still_read[it.number]) for it in self.targets}
        survey = Survey(self.pages, profile.is_detail)
        fields = {it: survey.fields(self.evidence[it], cuts_for(it, self.pages)) for it in self.targets}
        self.drafter = Drafter(self.pages, self.evidence, fields)
        self.draft = self._draft()

    def _still_read(self, wrapper: Wrapper) -> list[set[Piece]]:
        """For each column, what the old rules read from the new pages."""
        found: list[set[Piece]] = [set() for _ in wrapper.columns]
        for page in self.pages:
            for pieces, places in zip(found, ReadPage(wrapper.cascades, page.view).places, strict=True):
                pieces.update(page.piece(*pair) for pair in places.items())
        return found

    def _draft(self) -> Draft | None:
        rows = self.profile.rows
        if self.profile.is_detail:
            return self.drafter.for_details()
        has_fixed_length = len(rows) > 1 and len(set(rows)) == 1
        return self.drafter.for_lists(2 * rows[0] if has_fixed_length else math.inf)
