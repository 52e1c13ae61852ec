"""Which elements are the records of a page: every answer that its markup allows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

from scrapy_nary.alignment.groups import Groups
from scrapy_nary.alignment.site import Site
from scrapy_nary.alignment.table_rows import (
    further_rows,
    reach_over_others,
    second_rows,
    spanning_rows,
    wide_cell,
)
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import BLOCK_TAGS
from scrapy_nary.page.tree import lineage
from scrapy_nary.page.vocabulary import BOLD_TAGS, HEADING_TAGS, is_header_row

Layout = Literal["list", "flat", "rotated", "cross", "detail"]

_MAX_RUN = 30
_NEARLY_ALL = 0.8


@dataclass(frozen=True, slots=True)
class FoundRecord:
    """`seed` stands for the record. `parts` are it and its further siblings, or its cells in a grid."""

    page: PageIndex
    seed: Element
    parts: tuple[Element, ...] = ()

    @property
    def elements(self) -> tuple[Element, ...]:
        return self.parts or (self.seed,)


@dataclass(frozen=True, eq=False, slots=True)
class RecordSet:
    """Like records, from all the pages, in order. A "list" has an element around each: a row or a card."""

    layout: Layout
    records: tuple[FoundRecord, ...]

    @property
    def tree(self) -> str:
        return self.records[0].page.tree_of(self.records[0].seed)


class RecordFinder:
    """Finds the records in pages of one template. It judges nothing: menus are records too."""

    def __init__(self, pages: Sequence[PageIndex], *, in_code: bool = False) -> None:
        """With `in_code` the pages are unpacked copies, and only what their code holds is searched."""
        self.site, self.in_code = Site(pages), in_code
        roots = [page.view.document.root for page in pages]
        if in_code:
            self.groups = Groups(self.site, [[it for root in roots for it in root.iter("template")]])
        else:
            self.groups = Groups(self.site, [roots, [page.view.json for page in pages]])

    @cached_property
    def sets(self) -> list[RecordSet]:
        """All that repeats, with the most text that is not template first."""
        groups = [*self.groups.all, *self.groups.scattered()]
        found = [it for group in groups if group.most > 1 for it in self.sets_of(group.elements)]
        return sorted(found, key=self.weight, reverse=True)

    @cached_property
    def detail(self) -> RecordSet:
        """Each page as one record."""
        return RecordSet("detail", tuple(FoundRecord(it, it.view.document.root) for it in self.site.pages))

    def weight(self, records: RecordSet) -> float:
        return sum(self.site.weight(it) for record in records.records for it in record.elements)

    def around(self, element: Element) -> list[tuple[RecordSet, FoundRecord]]:
        """The records that hold an element, the innermost first, each with its set."""
        return [pair for node in reversed(lineage(element)) for pair in self._holding.get(node, ())]

    @cached_property
    def _holding(self) -> dict[Element, list[tuple[RecordSet, FoundRecord]]]:
        found: dict[Element, list[tuple[RecordSet, FoundRecord]]] = {}
        for records in self.sets:
            for record in records.records:
                for element in record.elements:
                    found.setdefault(element, []).append((records, record))
        return found

    def sets_of(self, elements: Sequence[Element]) -> Iterator[RecordSet]:
        """Like elements as the records of a list, and as the starts of flat ones."""
        seeds = self.without_headers(elements)
        tables = {_parent(it) for it in seeds if it.tag != "tr" or len(it) > 1}  # Of more than one column.
        narrow = [it for it in seeds if wide_cell(self.site, it) is None and _parent(it) in tables]
        if len(seeds := narrow if 3 * len(narrow) >= len(seeds) else seeds) < 2:
            return
        page_of = self.site.page_of
        if not spanning_rows(seeds) and (pairs := second_rows(self.site, seeds)):
            self.groups.paired.update(seeds)
            yield RecordSet("list", tuple(FoundRecord(page_of[it], it, (it, pairs[it])) for it in pairs))
            return
        is_value = seeds[0].tag in CELL_TAGS and sum(map(self.site.text_count, seeds)) <= 2 * len(seeds)
        if not (is_value or (reach_over_others(seeds) and self._runs(seeds))):
            rows = further_rows(self.site, seeds) if seeds[0].tag == "tr" else {}
            parts = {seed: (seed, *some) for seed, some in rows.items()}
            yield RecordSet("list", tuple(FoundRecord(page_of[it], it, parts.get(it, ())) for it in seeds))
        if firsts := spanning_rows(seeds):
            yield from (it for it in self.sets_of(firsts) if it.layout == "flat")
        elif seeds[0].tag not in (*CELL_TAGS, "dd") and (runs := self._runs(seeds)):
            yield RecordSet("flat", tuple(FoundRecord(page_of[it], it, tuple(runs[it])) for it in seeds))

    def without_headers(self, elements: Sequence[Element]) -> list[Element]:
        """A header is marked so, or it opens the list and alone is bold or has no figure. It may recur."""
        site = self.site
        tops = (
            it for parent in set(map(_parent, elements)) for it in islice(parent.iter(elements[0].tag), 1)
        )
        heads = set(filter(self._is_marked_header, (*elements, *tops)))
        firsts = set({_parent(it): it for it in reversed(elements) if it not in heads}.values())
        others = [it for it in elements if it not in firsts and it not in heads][:_MAX_RUN]
        plain = [it for it in firsts if site.text_count(it) > 1 and not self._has_figure(it)]
        if not others or sum(map(self._has_figure, others)) <= _NEARLY_ALL * len(others):
            plain = [] if any(map(self._is_bold_row, others)) else list(filter(self._is_bold_row, plain))
        if 2 * len(set(map(site.text, plain))) <= len(plain) + 1 > len(firsts) / 2 + 1:
            heads.update(plain)
        said = {tuple(site.texts(it)) for it in heads}
        return [it for it in elements if tuple(site.texts(it)) not in said] if heads else list(elements)

    def _is_bold_row(self, row: Element) -> bool:
        count = self.site.text_count
        return row.tag == "tr" and sum(map(count, row.iter(*BOLD_TAGS))) >= count(row) > 1

    def _is_title(self, element: Element) -> bool:
        count = self.site.text_count
        return count(element) == 1 and any(map(count, element.iter(*HEADING_TAGS, *BOLD_TAGS)))

    def _has_figure(self, element: Element) -> bool:
        return any(map(str.isdigit, "".join(self.site.texts(element)[:_MAX_RUN])))

    def _is_marked_header(self, row: Element) -> bool:
        if row.get("role") == "row":
            return any(cell.get("role") == "columnheader" for cell in self.site.children(row))
        return row.tag == "tr" and (is_header_row(row) or row.getparent().tag == "tfoot")

    def _runs(self, seeds: Sequence[Element]) -> dict[Element, list[Element]] | None:
        """Each seed with the siblings up to the next, if most have some and start with the seed."""
        runs: dict[Element, list[Element]] = {it: [it] for it in seeds}
        lasts, leading = [], Counter[str]()
        for parent in dict.fromkeys(map(_parent, seeds)):
            run, before = None, set()
            for child in self.site.with_blanks(parent):
                if child in runs:
                    run = runs[child]
                elif run is None:
                    before.update([step(child)] if self.site.text_count(child) else [])
                elif len(run) < _MAX_RUN and not (step(child) in before and _outranks(child, run[0])):
                    run.append(child)
            if run is not None:
                lasts.append(run)
                leading.update(before)
        ends = {run[0] for run in lasts}
        inner = [run for seed, run in runs.items() if seed not in ends]
        seen = Counter(it for run in inner for it in {step(part) for part in run[1:]})
        for run in lasts:  # What follows the list is no part of its last record.
            run[1:] = [part for part in run[1:] if step(part) in seen]
        is_followed = sum(
            any(map(self.site.text_count, run[1:])) or any((it.tail or "").strip() for it in run)
            for run in inner
        )
        closing = Counter(it for run in lasts for it in {step(part) for part in run[1:]})
        starts_late = any(
            count > _NEARLY_ALL * len(inner) and leading[it] > closing[it] for it, count in seen.items()
        )
        if not any(self._is_title(it) for run in lasts for it in run):  # It would be the next record's.
            starts_late |= sum(any(map(self._is_title, run[1:])) for run in inner) > _NEARLY_ALL * len(inner)
        is_in_own_box = seeds[0].tag not in BLOCK_TAGS and 2 * len(inner) < len(lasts)
        return runs if 2 * is_followed > len(inner) and not (starts_late or is_in_own_box) else None


def _parent(element: Element) -> Element:
    parent = element.getparent()
    return parent.getparent() if parent.tag == "tbody" else parent


def _outranks(element: Element, seed: Element) -> bool:
    """Whether it may head a group of such records."""
    return element.tag in HEADING_TAGS and (seed.tag not in HEADING_TAGS or element.tag < seed.tag)
