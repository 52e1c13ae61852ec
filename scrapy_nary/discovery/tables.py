"""The tables that the pages could be read as: sets of records, each with its distinct fields."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from scrapy_nary.alignment.aligner import Aligner
from scrapy_nary.alignment.cut_short import completed
from scrapy_nary.alignment.field import Field, FieldValue
from scrapy_nary.alignment.fields import fields_of
from scrapy_nary.alignment.grids import grid_sets
from scrapy_nary.alignment.records import RecordFinder, RecordSet
from scrapy_nary.alignment.site import Site
from scrapy_nary.alignment.variants import with_variants
from scrapy_nary.declared.fields import declared_fields, with_declared
from scrapy_nary.declared.items import PageItem
from scrapy_nary.discovery.distinct import counts_pages, distinct_fields, spare_fields
from scrapy_nary.discovery.non_records import non_records
from scrapy_nary.discovery.paging.numbered import is_numeral
from scrapy_nary.discovery.parts import parts_of
from scrapy_nary.page.document import Element

_MAX_SETS = 12
_MAX_OTHER_SETS = 3  # In scripts, and in grids.
RECORD_TEXTS = 50  # Larger elements are likely sections, with records inside them.
_TRIFLE = 40  # Times less than the most that a set says.
_MAX_FACTS = 5


@dataclass(eq=False)
class FoundTable:
    """`page` is the table of the same pages as one record each. `non_records` have what each of them is."""

    finder: RecordFinder
    records: RecordSet
    page: "FoundTable | None" = None
    non_records: dict[Element, str] = dataclasses.field(default_factory=dict)
    score: float = 0  # By the model of tables, once they are ranked.

    @property
    def site(self) -> Site:
        return self.finder.site

    @property
    def is_detail(self) -> bool:
        return self.records.layout == "detail"

    @cached_property
    def aligned(self) -> list[Field]:
        return completed(fields_of(self.finder, self.records))

    @cached_property
    def items(self) -> list[PageItem]:
        """What each page is about, if it is one record."""
        is_html = not self.site.pages[0].view.document.is_xml
        return [PageItem(self.site, it.page) for it in self.records.records if self.is_detail and is_html]

    @property
    def is_about_item(self) -> bool:
        """Whether most pages state one product, article or the like, and have its name as their heading."""
        return 2 * sum(it.is_named_by_heading for it in self.items) > len(self.items)

    @property
    def is_one_product(self) -> bool:
        """Whether it is a single page that states a product or has a button to buy one."""
        return len(self.items) == 1 and self.items[0].is_product

    @property
    def has_main_price(self) -> bool:
        return any("price" in it.declared for it in self.offers)

    @cached_property
    def copies(self) -> dict[Field, int]:
        """The fields with data, each value once and in page order, and how many others repeat each."""
        return distinct_fields(self.site, self.records, self.aligned)

    @cached_property
    def texts(self) -> list[Field]:
        """The plain fields that a reader sees. In XML, attributes are such too."""
        is_xml = self.site.pages[0].view.document.is_xml
        return [it for it in self.copies if not it.is_aside and (is_xml or not it.is_attribute)]

    @cached_property
    def offers(self) -> list[Field]:
        """All that could be a column, in page order: the fields, their parts, and the facts of the page."""
        known = {frozenset((n, cell.value) for n, cell in it.cells.items()) for it in self.copies}
        found: list[Field] = []
        plain = {id(it.cells): it for it in self.copies}
        for aligned in self.aligned:
            field = plain.get(id(aligned.cells))
            found += filter(None, [field])
            for part in parts_of(field) if field else spare_fields(self.site, self.records, aligned):
                if (values := frozenset((n, cell.value) for n, cell in part.cells.items())) not in known:
                    known.add(values)
                    found.append(part)
        if self.items:
            return with_declared(found, declared_fields(self.items, self.aligned))
        facts = sorted([*self.facts_before, *self._facts_after], key=lambda it: not it.label)[
            : 2 * _MAX_FACTS
        ]
        return found + [
            replace(self.for_each_record(it), is_aside=n >= _MAX_FACTS or not it.label)
            for n, it in enumerate(facts)
        ]

    @cached_property
    def empty_columns(self) -> list[Field]:
        """Those with a header and nothing in any cell. Their values are empty, so they are no offers."""
        seeds = {n: it.seed for n, it in enumerate(self.records.records)}
        roles = Aligner(self.finder.groups).columns(seeds) if self.records.layout == "list" else None
        return [
            Field(cells, "inside", role.label, has_header=True)
            for role in roles or ()
            if role.has_header and all(map(self._is_empty, role.elements.values()))
            if not any(it.has_header and it.label == role.label for it in self.copies)
            for cells in [
                {n: FieldValue(self.site.page_of[it], it, "text", "") for n, it in role.elements.items()}
            ]
        ]

    def _is_empty(self, cell: Element) -> bool:
        """A button or a picture is something, and a column of them has no text to wait for."""
        return (
            not self.site.text(cell)
            and next(cell.iter("img", "svg", "i", "a", "input", "button"), None) is None
        )

    @cached_property
    def facts_before(self) -> list[Field]:
        """The values above a list, which vary with its page: an album's artist, say."""
        first = {it.page: it.page.spans[it.seed][0] for it in reversed(self.records.records)}
        return [
            it
            for it in self._facts
            if it.first.page.spans[it.first.element][1] <= first.get(it.first.page, 0)
        ]

    @property
    def _facts_after(self) -> list[Field]:
        """Those with a label, below it."""
        last = {it.page: it.page.spans[it.elements[-1]][1] for it in self.records.records}
        labelled = (it for it in self._facts if it.label and not it.items and it.first.page in last)
        return [it for it in labelled if it.first.place.start >= last[it.first.page]]

    @cached_property
    def _facts(self) -> list[Field]:
        read = {*map(self.site.title, self.site.pages), *(it.first.element for it in self.copies)}
        return [
            it
            for it in (self.page.texts if self.page and self.records.tree == "page" else ())
            if len(it.values) > 1
            and 2 * len(it.cells) > len(self.site.pages)
            and it.first.element not in read
            and not self._is_in_pager(it.first.element)
        ]

    def _is_in_pager(self, element: Element) -> bool:
        """Whether it stands among the numbers of pages, or with the range of this page's records."""
        site, box = self.site, element.getparent()
        links = (*element.findall("a"), *(box.findall("a") if element.tag == "a" else ()))
        lines = site.text(element), " ".join(site.texts(box)[:_MAX_FACTS])
        return any(map(counts_pages, lines)) or sum(is_numeral(site.text(it)) for it in links) > 1

    def for_each_record(self, fact: Field) -> Field:
        """A field of the pages, as one of their records."""
        of_page = {cell.page: cell for cell in fact.cells.values()}
        cells = {n: of_page[it.page] for n, it in enumerate(self.records.records) if it.page in of_page}
        return replace(fact, cells=cells)


def tables_in(finder: RecordFinder) -> Iterator[FoundTable]:
    """The lists that say most, the other readings of grids, and the page as one record."""
    page = None if finder.in_code else FoundTable(finder, finder.detail)
    sets = (
        *_fullest(finder, [it for it in finder.sets if it.tree == "page"], _MAX_SETS),
        *_fullest(finder, [it for it in finder.sets if it.tree == "json"], _MAX_OTHER_SETS),
        *_fullest(finder, list(grid_sets(finder)), 2 * _MAX_OTHER_SETS),
    )
    whole = {(it.layout, it.records): it for each in sets for it in with_variants(finder, each)}
    for records in whole.values():
        table = FoundTable(finder, records, page)
        if others := non_records(finder.site, records, table.copies):
            kept = tuple(it for number, it in enumerate(records.records) if number not in others)
            reasons = {records.records[number].seed: others[number] for number in sorted(others)}
            table = FoundTable(finder, replace(records, records=kept), page, reasons)
        yield from [table] * bool(table.records.records)
    yield from filter(None, [page])


def _fullest(finder: RecordFinder, sets: Sequence[RecordSet], count: int) -> list[RecordSet]:
    def promise(records: RecordSet) -> float:
        texts = sum(finder.site.text_count(it) for record in records.records for it in record.elements)
        standing = 1 + (records.records[0].seed.tag == "tr")
        return standing * finder.weight(records) * min(RECORD_TEXTS * len(records.records) / (texts or 1), 1)

    said = {it: promise(it) for it in sets}
    best = sorted(said, key=lambda it: -said[it])[:count]
    return [it for it in best if _TRIFLE * said[it] >= said[best[0]]]
