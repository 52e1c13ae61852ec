"""The elements that stand where the labelled seeds do: a first guess at all the seeds of a page."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from scrapy_nary.learning.alignment import Seeds
from scrapy_nary.learning.seeds import Field, learn_filter
from scrapy_nary.learning.study import Study, StudyPage
from scrapy_nary.page.document import Element
from scrapy_nary.wrapper.filters import Clause
from scrapy_nary.wrapper.properties import stem


def kin(study: Study, seeds: Seeds) -> dict[StudyPage, list[Element]]:
    """On each page, the elements that stand where the seeds do and are not plainly something else."""
    paths = {row.page.index.path(seed) for row, seed in seeds.items()}
    marks = {mark for seed in seeds.values() for mark in _marks(seed)}
    tags = {seed.tag for seed in seeds.values()}
    found = {
        element: page
        for page in study.pages
        for element in page.index.elements
        if element.tag in tags and page.index.path(element) in paths and not marks.isdisjoint(_marks(element))
    }
    wanted = set(seeds.values())
    lines = _lines(seeds)
    not_seeds = dict.fromkeys([*_other_values(seeds), *_other_lines(seeds, lines)])
    if others := [element for element in not_seeds if element in found and element not in wanted]:
        pool = Field(study, found)

        weight = (1.5, 0.5, 8)[len(lines)]  # In a cross table every cell is a record, however it is styled.

        def narrowness(mask: int, clause: Clause) -> float:
            return weight * math.log2(len(found) / max(mask.bit_count(), 1))

        mask = learn_filter(pool, wanted, others, narrowness)[2]
        found = {element: found[element] for element in pool.members(mask & ~pool.mask(others))}
    return {page: [element for element, its in found.items() if its is page] for page in study.pages}


def _marks(element: Element) -> list[object]:
    """Kin share one of these: the exact way down from the root, or the element's classes."""
    way = tuple(node.tag for node in element.iterancestors() if node.tag != "tbody")
    return [(element.tag, way), (element.tag, stem(element.get("class", "")))]


def _beside(seeds: Seeds) -> Iterator[tuple[StudyPage, Element, Element]]:
    """Each seed with the elements outside it that hold its row's values."""
    for row, seed in seeds.items():
        for wanted in row.filled.values():
            for _, spot in wanted.nearest(seed)[:1]:
                if not row.page.index.holds(seed, spot.element):
                    yield row.page, seed, spot.element


def _other_values(seeds: Seeds) -> Iterator[Element]:
    """What holds a labelled seed, lies in one, or has another of its row's values."""
    wanted = set(seeds.values())
    if not any(node in wanted for seed in wanted for node in seed.iterancestors(seed.tag)):
        for seed in seeds.values():
            yield from (*seed.iterancestors(seed.tag), *seed.iterdescendants(seed.tag))
    for page, seed, element in _beside(seeds):
        yield from (
            node for node in (element, *element.iterancestors(seed.tag)) if not page.index.holds(node, seed)
        )


def _lines(seeds: Seeds) -> set[str]:
    """Whether the other values of a seed in a table stand in its "row", its "column", or both."""
    counts: Counter[str] = Counter()
    for page, seed, element in _beside(seeds):
        mine, theirs = page.view.slot(seed), page.view.slot(element)
        if mine and theirs and mine[0] is theirs[0] and mine != theirs:
            cells = mine[0].rows[theirs[1]]
            counts["column" if cells[theirs[2]] in cells[mine[2] : mine[2] + 1] else "row"] += 1
    return {line for line, count in counts.items() if 2 * count > len(seeds)}


def _other_lines(seeds: Seeds, lines: set[str]) -> Iterator[Element]:
    """Where records run down a table its other columns hold fields; where they run across, its other rows."""
    slots = [slot for row, seed in seeds.items() if (slot := row.page.view.slot(seed))]
    are_cards = (
        not lines and all(len(row.filled) > 1 for row in seeds) and all(s.tag == "td" for s in seeds.values())
    )
    if len(slots) < len(seeds) or len(lines) == 2 or are_cards:
        return
    is_header = all(slot[1] < slot[0].marked_header_rows for slot in slots)
    axis = 1 if "column" in lines or is_header else 2
    used = defaultdict(set)
    for slot in slots:
        used[slot[0]].add(slot[axis])
    if all(len(numbers) == 1 for numbers in used.values()):
        tags = {seed.tag for seed in seeds.values()}
        for grid, numbers in used.items():
            for cell, place in grid.places.items():
                if place[axis - 1] not in numbers:
                    yield from cell.iter(*tags)
