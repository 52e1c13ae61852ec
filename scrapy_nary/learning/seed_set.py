"""The seeds that a cascade's routes are learnt from."""

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from scrapy_nary.learning.seed_candidates import Seeds
from scrapy_nary.learning.training_set import TrainingPage, TrainingSet
from scrapy_nary.page.document import Element
from scrapy_nary.wrapper.scopes import OWN, Frame


@dataclass
class SeedSet:
    """The seeds of the labelled rows, among all that each page is thought to have.

    Once they are chosen, the set `is_final`, and the `non_records` among them are known.
    """

    training_set: TrainingSet
    seeds: Seeds
    bounds: dict[TrainingPage, list[Element]]
    is_final: bool = True
    non_records: Collection[Element] = frozenset()

    @cached_property
    def rank(self) -> dict[Element, int]:
        return {seed: rank for seeds in self.bounds.values() for rank, seed in enumerate(seeds)}

    @cached_property
    def beside_labels(self) -> set[Element]:
        """The seeds of the labelled pages. While they are guesses, only those in the labelled rows' lists."""
        found: set[Element] = set()
        for page, seeds in self.bounds.items():
            own = [seed for row, seed in self.seeds.items() if row.page is page]
            span = None if self.is_final or len(own) < 2 else page.index.common_ancestor(own[0], own[-1])
            found.update(
                it for it in seeds if page.is_labelled and (span is None or page.index.holds(span, it))
            )
        return found

    @cached_property
    def frames(self) -> dict[TrainingPage, Frame]:
        return {page: Frame(page.view, seeds) for page, seeds in self.bounds.items()}

    @cached_property
    def edge(self) -> str:
        """`OWN` where records stand inside records, so that a route must keep out of the nested ones."""
        pairs = ((page, *pair) for page, seeds in self.bounds.items() for pair in pairwise(seeds))
        return OWN if any(page.index.holds(one, other) for page, one, other in pairs) else ""

    @cached_property
    def is_detail(self) -> bool:
        """Whether each page is one record."""
        return all(seed.getparent() is None for seed in self.seeds.values())

    def is_alone_in(self, page: TrainingPage, seed: Element, outer: Element) -> bool:
        near = self.bounds[page][max(self.rank[seed] - 1, 0) : self.rank[seed] + 2]
        return sum(page.index.holds(outer, other) for other in near) == 1

    def has_seed_between(self, page: TrainingPage, seed: Element, other: Element) -> bool:
        number = page.index.number
        place = bisect_left(self.bounds[page], number[other], key=number.__getitem__)
        return place - self.rank[seed] not in (0, 1)
