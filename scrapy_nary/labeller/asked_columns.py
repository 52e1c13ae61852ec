"""Which of the wanted columns come from the list, and which from the rows' own pages."""

from collections.abc import Sequence
from dataclasses import replace

from scrapy_nary.discovery.accounts import LeftOut
from scrapy_nary.discovery.discoverer import proposals
from scrapy_nary.discovery.matching import matches
from scrapy_nary.discovery.meanings.features import AskedName
from scrapy_nary.discovery.meanings.glossary import words_in
from scrapy_nary.discovery.meanings.rivalry import LIKELY
from scrapy_nary.discovery.proposal import Proposal
from scrapy_nary.discovery.wanted import OF_DETAILS, WantedColumn
from scrapy_nary.errors import NothingFound
from scrapy_nary.learning.spellings import typed
from scrapy_nary.page.document import Document
from scrapy_nary.wrapper.rules import Row

_LINK = WantedColumn("link")
_SURE = 0.6  # The chance at which a column of the list is not looked for in the details.


class AskedColumns:
    """With no `columns`, discovery chooses its own. For details, the list has a link, be it wanted or not."""

    def __init__(self, columns: Sequence[WantedColumn], *, with_details: bool) -> None:
        self.columns, self._with_details = columns, with_details and bool(columns)
        self.of_details = [it for it in columns if with_details and _names_detail(it.name)]

    @property
    def _of_list(self) -> list[WantedColumn]:
        own = [it for it in self.columns if it not in self.of_details]
        needs_link = self._with_details and not any(_names_own_link(it.name) for it in own)
        return own + [_LINK] * needs_link

    def in_list(self, pages: Sequence[Document], most: int) -> list[Proposal]:
        return proposals(pages, "many" if self._with_details else "auto", most, self._of_list)

    def in_details(self, pages: Sequence[Document], columns: Sequence[WantedColumn]) -> Proposal | None:
        """The page that has most of the example is taken first."""
        values = [typed(str(it.example)) for it in columns if it.example]
        pages = sorted(pages, key=lambda page: -sum(it in typed(page.text) for it in values))
        return next(iter(proposals(pages, "one", 1, columns)), None)

    def settle(self, rows: Sequence[Row]) -> None:
        """Take the fullest of the first page's rows as the example, so that more pages change no meaning."""
        if any(it.example for it in self.columns):
            return
        row = max(rows, key=lambda it: sum(map(bool, it.values())), default={})
        self.columns = [
            replace(it, example=value, is_assumed=True) if isinstance(value := row.get(it.name), str) else it
            for it in self.columns
        ]

    def is_example(self, row: Row) -> bool:
        pairs = [(it.example, row[it.name]) for it in self.columns if it.example and it.name in row]
        return bool(pairs) and all(typed(str(given)) == typed(str(found)) for given, found in pairs)

    def check(self, table: Proposal, *, has_more_pages: bool) -> None:
        """Raises NothingFound for the columns that the table lacks, unless the details may have them."""
        if not self._with_details and table.unmatched:
            is_named = any(it.name in table.unmatched and not it.example for it in self.columns)
            advice = ["If only later pages have it, give one of them too, after the first."]
            raise NothingFound(
                "\n".join([*table.unmatched.values(), *advice * (has_more_pages and is_named)])
            )

    def doubtful(self, table: Proposal) -> list[WantedColumn]:
        """A link of the list stays, since it leads to the details."""
        links = table.wrapper.link_columns if table.wrapper else frozenset()
        return [it for it in self.columns if table.chance(it.name) < _SURE and it.name not in links]

    def divide(self, table: Proposal, details: Sequence[Document]) -> bool:
        """Give the details each doubtful column that they have more surely. True if the list's change."""
        doubtful, earlier = self.doubtful(table), self._of_list
        found = self.in_details(details, doubtful) if doubtful else None
        self.of_details = [it for it in doubtful if found and found.chance(it.name) > table.chance(it.name)]
        if lacking := [it.name for it in doubtful if it not in self.of_details and not table.chance(it.name)]:
            raise NothingFound("\n".join((found or table).unmatched[it] for it in lacking))
        self._with_details = bool(self.of_details)
        return self._of_list != earlier


def left_out_of_details(table: Proposal, details: Proposal) -> list[LeftOut]:
    """A name that might take a field of the list is marked as the details'."""
    if not details.left_out:
        return []
    odds = matches([table.table], [WantedColumn(it.name) for it in details.left_out])[0].chances
    return [
        it._replace(name=f"{OF_DETAILS} {it.name}")
        if max(odds[it.name].values(), default=0) >= LIKELY
        else it
        for it in details.left_out
    ]


def _names_detail(name: str) -> bool:
    words = words_in(name)
    return len(words) > 1 and words[0] == OF_DETAILS and not _names_own_link(name)


def _names_own_link(name: str) -> bool:
    """As `link`, `product_url` and `detail link` do, but not `brand_url`."""
    asked = AskedName(name)
    is_of_row = all("subject" in it.meanings or it.text.startswith(OF_DETAILS) for it in asked.words)
    return "link" in asked.roles or ("other_link" in asked.roles and is_of_row)
