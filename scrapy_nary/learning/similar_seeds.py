"""The elements that may stand for the unlabelled records: those like the seeds, less the other fields."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from scrapy_nary.alignment.groups import Groups
from scrapy_nary.learning.costs import Features
from scrapy_nary.learning.filter_tests import is_positional
from scrapy_nary.learning.seed_candidates import Seeds, values_held
from scrapy_nary.learning.seed_filter import ElementPool, learn_filter
from scrapy_nary.learning.training_set import TrainingPage, TrainingSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS, spans_rows
from scrapy_nary.page.labels import labels_of
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.filters import Clause, Test


def similar_elements(training_set: TrainingSet, seeds: Seeds) -> dict[TrainingPage, list[Element]]:
    """On each page, the elements that stand where the seeds do and are not plainly something else."""
    groups = training_set.groups
    similar = groups.in_place_of(list(seeds.values()))
    found = {it: page for page in training_set.pages for it in similar if it in page.index.number}
    chosen = set(seeds.values())
    lines = _lines(seeds)
    not_seeds = dict.fromkeys(
        [*_other_values(seeds, groups), *_other_lines(seeds, lines), *_other_fields(seeds, found)]
    )
    if others := [element for element in not_seeds if element in found and element not in chosen]:
        pool = ElementPool(training_set, found)
        name = ("seed_filter.narrow", "seed_filter.narrow_in_table", "seed_filter.narrow_in_cross_table")[
            len(lines)
        ]

        def narrowness(mask: int, clause: Clause) -> Features:
            return {name: math.log2(len(found) / max(mask.bit_count(), 1))}

        mask = learn_filter(pool, chosen, others, narrowness).mask
        found = {element: found[element] for element in pool.members(mask & ~pool.mask(others))}
    return {page: [element for element, its in found.items() if its is page] for page in training_set.pages}


def _beside(seeds: Seeds) -> Iterator[tuple[TrainingPage, Element, Element]]:
    """Each seed with the elements outside it that hold its row's values."""
    for row, seed in seeds.items():
        for labelled in row.filled.values():
            for _, location in labelled.nearest(seed)[:1]:
                if not row.page.index.holds(seed, location.element):
                    yield row.page, seed, location.element


def _other_values(seeds: Seeds, groups: Groups) -> Iterator[Element]:
    """What holds a labelled seed, lies in one, or has another of its row's values.

    But one that is built like the seeds is a record too, as a reply is like its comment.
    """
    chosen = set(seeds.values())
    is_alike = groups.resembling(it for it in seeds.values() if len(groups.site.shape(it)) > 1)
    if not any(node in chosen for seed in chosen for node in seed.iterancestors(seed.tag)):
        for seed in seeds.values():
            nodes = (*seed.iterancestors(seed.tag), *seed.iterdescendants(seed.tag))
            yield from (node for node in nodes if not is_alike(node))
    for page, seed, element in _beside(seeds):
        # A cell of several rows stands in the first of them.
        around = () if spans_rows(element) and seed.tag == "tr" else element.iterancestors(seed.tag)
        yield from (node for node in (element, *around) if not page.index.holds(node, seed))


def _other_fields(seeds: Seeds, found: dict[Element, TrainingPage]) -> Iterator[Element]:
    """Where each record has one element of the seeds' class or label, those with others are other fields."""
    if any(seed.tag in CELL_TAGS for seed in seeds.values()):
        return
    for names_of in _steady_classes, labels_of:
        usual = set.intersection(*(set(names_of(seed, row.page.view)) for row, seed in seeds.items()))
        names = {element: frozenset(names_of(element, page.view)) for element, page in found.items() if usual}
        namesakes = [element for element, its in names.items() if usual <= its]
        if 2 < len(namesakes) < len(found):
            held = Counter(node for element in namesakes for node in element.iterancestors())
            others = [element for element, its in names.items() if usual.isdisjoint(its)]
            beside = Counter(
                names[it] for it in others if next(filter(None, map(held.get, it.iterancestors())), 0) == 1
            )
            yield from (element for element in others if 2 * beside[names[element]] > len(namesakes))


def _steady_classes(element: Element, view: View) -> Collection[str]:
    return [
        name for name in element.get("class", "").split() if not is_positional(Test("self", "class", name))
    ]


def _lines(seeds: Seeds) -> set[str]:
    """Whether the other values of a seed in a table stand in its "row", its "column", or both."""
    counts: Counter[str] = Counter()
    for page, seed, element in _beside(seeds):
        mine, theirs = page.view.slot(seed), page.view.slot(element)
        if mine and theirs and mine.grid is theirs.grid and mine != theirs:
            cells = mine.grid.rows[theirs.row]
            counts["column" if cells[theirs.column] in cells[mine.column : mine.column + 1] else "row"] += 1
    return {line for line, count in counts.items() if 2 * count > len(seeds)}


def _other_lines(seeds: Seeds, lines: set[str]) -> Iterator[Element]:
    """Where records run down a table its other columns hold fields; where they run across, its other rows."""
    slots = [slot for row, seed in seeds.items() if (slot := row.page.view.slot(seed))]
    are_cards = not lines and all(seed.tag == "td" for seed in seeds.values()) and values_held(seeds) > 1
    if len(slots) < len(seeds) or len(lines) == 2 or are_cards:
        return
    is_header = all(slot.row < slot.grid.marked_header_rows for slot in slots)
    runs_across = "column" in lines or is_header
    used = defaultdict(set)
    for slot in slots:
        used[slot.grid].add(slot.row if runs_across else slot.column)
    if all(len(numbers) == 1 for numbers in used.values()):
        tags = {seed.tag for seed in seeds.values()}
        for grid, numbers in used.items():
            for cell, (r, c) in grid.places.items():
                if (r if runs_across else c) not in numbers:
                    yield from cell.iter(*tags)
