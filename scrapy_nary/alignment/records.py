"""Which elements are the records of a page: every answer that its markup allows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import takewhile
from typing import Literal

from scrapy_nary.alignment.groups import Group, Groups
from scrapy_nary.alignment.site import Site, likeness
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.labels import HEADING_TAGS
from scrapy_nary.page.signature import step
from scrapy_nary.page.tree import lineage

Layout = Literal["list", "flat", "rotated", "cross", "detail"]

_MAX_RUN = 30
_MAX_SHAPES = 6
_MAX_LEADS = 2  # On a page. More are a list of their own.
_ITEM_TAGS = ("li", "article")


@dataclass(frozen=True, slots=True)
class FoundRecord:
    """`seed` stands for the record. `parts` are a flat record's siblings, or its cells in a grid."""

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
        found = [it for group in groups if group.most > 1 for it in self._sets_of(group)]
        return sorted(found, key=self.weight, reverse=True)

    @cached_property
    def detail(self) -> RecordSet:
        """Each page as one record."""
        return RecordSet("detail", tuple(FoundRecord(it, it.view.document.root) for it in self.site.pages))

    def weight(self, records: RecordSet) -> float:
        return sum(self.site.weight(it) for record in records.records for it in record.elements)

    def widened(self, records: RecordSet) -> RecordSet:
        """A list with all the siblings and cousins that have its records' tag, however they look."""
        site, seeds = self.site, [it.seed for it in records.records]
        tops = {_parent(it) for it in map(_parent, seeds) if it.getparent() is not None}
        near = {it for top in tops for uncle in site.children(top) for it in site.children(uncle)}
        found = [it for it in self.groups.in_place_of(seeds) if it in near]
        if len(found) <= len(seeds):
            return records
        return RecordSet("list", tuple(FoundRecord(site.page_of[it], it) for it in found))

    def completed(self, records: RecordSet) -> RecordSet:
        """A list with the variants of its records, such as a card on sale or a featured one.

        They have a class that all the records have, and stand among them or look much like them.
        Flat records whose parts are such variants are a list too.
        """
        site, seeds = self.site, [it.seed for it in records.records]
        tag, marks = seeds[0].tag, frozenset.intersection(*map(site.marks, seeds))
        if records.tree != "page" or tag in ("tr", *CELL_TAGS):
            return records
        parents, groups = set(map(_parent, seeds)), {self.groups.of[it] for it in seeds}
        if records.layout == "list" and (cards := self._cards_in(seeds, parents)):
            return self._as_list(cards)
        shapes = [it for it, _ in Counter(map(site.shape, seeds)).most_common(_MAX_SHAPES)]
        taken = {it for seed in seeds for it in (*seed.iterancestors(), *seed.iter(tag))}
        known = {tuple(site.texts(it)[:2]) for it in seeds}

        def is_variant(element: Element) -> bool:
            own, shape = site.marks(element), site.shape(element)
            if _parent(element) in parents:
                overlap = max(len(shape & it) / max(min(len(shape), len(it)), 4) for it in shapes)
                return (not own.isdisjoint(marks) or (tag in _ITEM_TAGS and not marks)) and overlap > 0.6
            is_new = tuple(site.texts(element)[:2]) not in known and not site.is_in_margin(element)
            is_alike = len(shape) > 3 and any(likeness(shape, it) >= 0.75 for it in shapes)
            return bool(marks) and marks < own and is_new and is_alike

        found = [
            it
            for group in self.groups.all
            if group.parent and group.elements[0].tag == tag and group not in groups
            for it in group.elements
            if it not in taken and site.text_count(it) and is_variant(it)
        ]
        if not found and records.layout == "list" and (led := self._with_leads(seeds)):
            return self._as_list(led)
        parts = {it for record in records.records for it in record.parts[1:]}
        if not found or (parts and 2 * len(parts.intersection(found)) < len(parts)):
            return records
        return self._as_list([*seeds, *found])

    def _with_leads(self, seeds: Sequence[Element]) -> list[Element]:
        """The records, or the cards that fill them, with the lead stories above them. Else none.

        A lead story may share no class with them. It has their sorts of text, and a title with a like link.
        """
        site = self.site
        links = [link for it in seeds for link in _title_links(it)[:1]]
        sorts = set.intersection(*map(self._sorts_of_text, seeds[:_MAX_RUN]))
        if len(links) < len(seeds) or len(sorts) < 3:
            return []
        known = {it.get("href", "") for it in links}
        depths = {it.count("/") for it in known}
        around = {it for seed in seeds for it in seed.iterancestors()}
        above = [
            link
            for page, first in {site.page_of[it]: it for it in reversed(seeds)}.items()
            for link in _title_links(page.view.document.root)
            if page.number[link] < page.number[first] and not site.is_in_margin(link)
            if link.get("href") not in known and link.get("href", "").count("/") in depths
        ]

        has_sorts = cache(lambda box: sorts <= self._sorts_of_text(box))

        def story(link: Element, tag: str) -> Element:
            line = takewhile(lambda it: it not in around, link.iterancestors(tag))
            return next(filter(has_sorts, line), link)

        fillings = [children[0] for it in seeds if len(children := site.children(it)) == 1]
        for cards in seeds, fillings:
            if len(cards) == len(seeds) and len({it.tag for it in cards}) == 1:
                boxes = dict.fromkeys(story(it, cards[0].tag) for it in above)
                leads = [it for it in boxes if it in self.groups.of and len(_title_links(it)) == 1]
                if 0 < len(leads) <= _MAX_LEADS * len({site.page_of[it] for it in leads}):
                    return [*cards, *leads]
        return []

    def _sorts_of_text(self, element: Element) -> set[str]:
        page = self.site.page_of[element]
        tags = (node.holder.tag for node in page.nodes[slice(*page.spans[element])])
        return {"a" if it in HEADING_TAGS else it for it in tags}

    def _cards_in(self, seeds: Sequence[Element], parents: set[Element]) -> list[Element]:
        """The card that fills each seed, and those that the seeds' siblings wrap in more. Else none."""
        site = self.site
        cards = [children[0] for it in seeds if len(children := site.children(it)) == 1]
        if len(cards) < len(seeds) or len(set(map(site.marks, cards))) > 1 or len(site.shape(cards[0])) < 4:
            return []
        marks, own = site.marks(cards[0]), set(seeds)
        others = (it for parent in parents for it in site.children(parent) if it not in own)
        held = ([it for it in other.iter(cards[0].tag) if site.marks(it) == marks] for other in others)
        more = [some[0] for some in held if marks and len(some) == 1 and some[0] in self.groups.of]
        return [*cards, *more] if more else []

    def _as_list(self, seeds: Sequence[Element]) -> RecordSet:
        return RecordSet(
            "list", tuple(FoundRecord(self.site.page_of[it], it) for it in self.groups.in_order(seeds))
        )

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

    def _sets_of(self, group: Group) -> Iterator[RecordSet]:
        seeds = self._without_headers([it for it in group.elements if not self._is_header(it)])
        if len(seeds) < 2:
            return
        page_of = self.site.page_of
        if seeds[0].tag not in CELL_TAGS or sum(map(self.site.text_count, seeds)) > 2 * len(seeds):
            yield RecordSet("list", tuple(FoundRecord(page_of[it], it) for it in seeds))
        if seeds[0].tag not in (*CELL_TAGS, "dd") and (runs := self._runs(seeds)):
            yield RecordSet("flat", tuple(FoundRecord(page_of[it], it, tuple(runs[it])) for it in seeds))

    def _without_headers(self, seeds: list[Element]) -> list[Element]:
        """A first row with no figure, above rows that have some or are less bold, is a header."""
        site = self.site
        firsts = set({_parent(it): it for it in reversed(seeds)}.values())
        plain = {it for it in firsts if site.text_count(it) > 1 and not self._has_figure(it)}
        others = [it for it in seeds if it not in firsts][:50]
        if seeds and seeds[0].tag == "tr" and others and not any(map(self._is_bold, others)):
            bold = set(filter(self._is_bold, plain))
            if 2 * len(bold) > len(firsts):
                return [it for it in seeds if it not in bold]
        if (
            2 * len(plain) <= len(firsts)
            or len(others) < 2
            or sum(map(self._has_figure, others)) < 0.9 * len(others)
        ):
            return seeds
        texts = Counter(map(site.text, plain))
        return [it for it in seeds if it not in plain or 2 * texts[site.text(it)] <= len(plain)]

    def _is_bold(self, row: Element) -> bool:
        return sum(map(self.site.text_count, row.iter("b", "strong"))) >= self.site.text_count(row) > 1

    def _has_figure(self, element: Element) -> bool:
        return any(map(str.isdigit, "".join(self.site.texts(element)[:40])))

    def _is_header(self, row: Element) -> bool:
        if row.get("role") == "row":
            return any(cell.get("role") == "columnheader" for cell in self.site.children(row))
        if row.tag != "tr":
            return False
        cells = self.site.children(row)
        return row.getparent().tag in ("thead", "tfoot") or all(cell.tag == "th" for cell in cells)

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
            count > 0.8 * len(inner) and leading[it] > closing[it] for it, count in seen.items()
        )
        return runs if 2 * is_followed > len(inner) and not starts_late else None


def _parent(element: Element) -> Element:
    parent = element.getparent()
    while parent.tag == "tbody":
        parent = parent.getparent()
    return parent


def _title_links(element: Element) -> list[Element]:
    return [link for it in element.iter(*HEADING_TAGS) for link in it.findall(".//a[@href]")[:1]]


def _outranks(element: Element, seed: Element) -> bool:
    """Whether it may head a group of such records."""
    return element.tag in HEADING_TAGS and (seed.tag not in HEADING_TAGS or element.tag < seed.tag)
