"""From the old wrapper and the new pages to drafts of their rows."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import nlargest

from scrapy_nary.alignment.records import RecordSet
from scrapy_nary.repair.candidates import NewPage
from scrapy_nary.repair.columns import RepairColumn, is_list, old_texts_on, rows_on_pages
from scrapy_nary.repair.drafts import Draft
from scrapy_nary.repair.offers import Offer, Offers
from scrapy_nary.repair.scores import Background, ColumnScorer
from scrapy_nary.tables.cells import Cell
from scrapy_nary.wrapper.model import Wrapper

_OLD_RULES_COST = 2.0  # A discovered field that reads the same is preferred, since its rivals are known.


class ColumnSearch:
    """`drafts` are the best first."""

    def __init__(
        self, wrapper: Wrapper, pages: Sequence[NewPage], known: Iterable[Mapping[str, Cell]]
    ) -> None:
        self.pages, self.columns = pages, wrapper.columns
        self.profile = profile = pages[0].profile
        lists = [is_list(wrapper, number) for number in range(len(wrapper.columns))]
        self.known = rows_on_pages(known, wrapper.columns, lists, pages)
        old_texts = old_texts_on(pages, profile)
        self.targets = [
            RepairColumn(wrapper, profile, n, self.known, old_texts)
            for n, it in enumerate(profile.columns)
            if it.filled
        ]
        background = Background(profile, pages, sorted({it.attribute for it in self.targets} - {""}))
        self.scorers = {it: ColumnScorer(it, background, pages) for it in self.targets}
        self._offers = Offers(pages, self.scorers)
        if profile.is_detail:
            self.drafts = [self._of_details()]
        else:
            has_fixed_length = len(profile.rows) > 1 and len(set(profile.rows)) == 1
            most = 2 * profile.rows[0] if has_fixed_length else math.inf
            drafts = [*map(self._of_records, self._offers.record_sets()), self._of_old_rules()]
            self.drafts = sorted(drafts, key=lambda it: (not it.records, -it.score(most)))

    def _of_records(self, records: RecordSet) -> Draft:
        pages = [self._offers.page_of[it.page] for it in records.records]
        return Draft(pages, self.scorers, {it: list(self._offers.of(it, records)) for it in self.targets})

    def _of_old_rules(self) -> Draft:
        rows = [(page, row) for page in self.pages for row in page.old_rows]
        offers = {it: [([row[it.number] for _, row in rows], _OLD_RULES_COST)] for it in self.targets}
        return Draft([page for page, _ in rows], self.scorers, offers)

    def _of_details(self) -> Draft:
        offers = {
            it: [
                *self._offers.of(it, self._offers.finder.detail),
                ([page.old_rows[0][it.number] if page.old_rows else () for page in self.pages], 0.0),
                *self._by_name(it),
            ]
            for it in self.targets
        }
        return Draft(self.pages, self.scorers, offers)

    def _by_name(self, target: RepairColumn) -> Iterator[Offer]:
        """On detail pages, what each named route finds first, and the likeliest text in that."""
        for route in () if target.is_list else self.pages[0].named[target.number]:
            cells = [page.named[target.number][route][:1] for page in self.pages]
            yield cells, 0.0
            if not target.attribute:
                parts = (
                    [one for it in cell for one in it.page.nodes[it.place.start : it.place.end]]
                    for cell in cells
                )
                yield [tuple(nlargest(1, it, key=self.scorers[target].gain)) for it in parts], _OLD_RULES_COST
