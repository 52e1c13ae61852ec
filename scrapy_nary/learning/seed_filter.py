"""Learning the filter that picks the seeds."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from scrapy_nary.learning.filter_search import Option, conjunctions, disjunction, excluding, mask_of, options
from scrapy_nary.learning.filter_tests import is_about_text, is_naming, is_positional
from scrapy_nary.learning.training_set import TrainingPage, TrainingSet
from scrapy_nary.page.document import Element
from scrapy_nary.wrapper.filters import Clause, Filter, Test

Elements = Mapping[Element, TrainingPage]


class ElementPool:
    """Elements that a filter must sort, as the bits of an integer."""

    def __init__(self, training_set: TrainingSet, elements: Elements) -> None:
        self.training_set, self.elements = training_set, elements
        self.bits = {element: bit for bit, element in enumerate(elements)}
        self.all = (1 << len(elements)) - 1
        places = defaultdict(list)
        for element, page in elements.items():
            places[page.features.of(element)].append(self.bits[element])
        self._places = places

    def mask(self, elements: Iterable[Element]) -> int:
        return mask_of(self.bits[element] for element in elements if element in self.bits)

    def members(self, mask: int) -> list[Element]:
        flags = f"{mask & self.all:b}"[::-1]
        return [element for element, flag in zip(self.elements, flags, strict=False) if flag == "1"]

    def options(
        self, wanted: Collection[Element], unwanted: Iterable[Element], share: float = 1.0
    ) -> list[Option]:
        """Tests that `share` of the wanted pass, and negated tests that keep out some of the unwanted."""
        counts = Counter(test for element in wanted for test in self._features(element))
        holding = [test for test, count in counts.items() if count >= share * len(wanted)]
        rivals = Counter(test for element in list(unwanted)[:400] for test in self._features(element))
        lacking = excluding(rivals, counts)
        asked = frozenset([*holding, *lacking])
        alike: dict[frozenset[Test], list[int]] = defaultdict(list)
        for features, bits in self._places.items():
            alike[features & asked] += bits
        found = options(
            self.training_set, {features: mask_of(bits) for features, bits in alike.items()}, holding, lacking
        )
        return sorted(
            (_for_seeds(option, self.training_set.is_repeated) for option in found),
            key=lambda option: option.cost,
        )

    def _features(self, element: Element) -> frozenset[Test]:
        return self.elements[element].features.of(element)


def _for_seeds(option: Option, repeated: bool) -> Option:
    """Place, state, text and parts vary from record to record, whatever the training pages share."""
    test, name = option.test, option.test.property
    surcharges = (
        (99.0, name == "word"),
        (3.0, name.endswith("word") and name != "class-word"),
        (3.0, name.startswith("class") and is_positional(test)),
        (3.0, not repeated and name.startswith(("label", "heading", "after", "text", "gist"))),
        (1.5, name == "header-level"),
        (1.0, is_about_text(test) or (is_positional(test) and name != "column")),
        (1.0, test.axis in ("child", "descendant") and name != "tag"),
    )
    return option._replace(cost=option.cost + sum(cost for cost, applies in surcharges if applies))


def fault_cost(mask: int, weight: float) -> float:
    return weight * (1 + math.log2(mask.bit_count())) if mask else 0.0


def learn_filter(
    pool: ElementPool,
    wanted: Collection[Element],
    unwanted: Collection[Element],
    extra: Callable[[int, Clause], float],
) -> tuple[float, Filter, int]:
    """The cheapest filter that keeps all of `wanted` and none of `unwanted`, with its cost and mask."""
    keep, drop = pool.mask(wanted), pool.mask(unwanted)

    def penalty(mask: int, clause: Clause) -> float:
        return fault_cost(mask & drop, 7) + extra(mask, clause)

    cost, clause, mask = conjunctions(pool.options(wanted, unwanted), pool.all, penalty, twins=3)[0]
    if (mask & drop or cost > 12) and len(wanted) > 1:
        tree = disjunction(pool.options(wanted, unwanted, min(0.1, 2 / len(wanted))), keep, drop)
        if tree and (tree_cost := tree[0] + extra(tree[2] & pool.all, sum(tree[1], ()))) < cost:
            return tree_cost, tree[1], tree[2] & pool.all
    return cost, (clause,), mask


def namelessness(clause: Clause) -> float:
    """A filter that names the seeds, or what holds them, finds none on a page that has no records."""
    named = ("class", "class-stem", "attribute", "id-stem", "table-header", "header", "row-header")
    return 0.0 if any(is_naming(test) and test.property in named for test in clause) else 1.9


def typical(training_set: TrainingSet, seeds: Elements) -> Filter:
    """The tags around these seeds, where all have the same, and any header that their tables share."""
    common = sorted(frozenset.intersection(*(page.features.of(seed) for seed, page in seeds.items())))
    tags = [test for test in common if test.axis in ("parent", "grandparent") and test.property == "tag"]
    headers: list[Clause] = [
        (test,) for test in common if test.property == "table-header" and training_set.is_repeated
    ]
    return tuple((*tags, *not_banner(seeds), *header) for header in headers[:8] or [()])


def not_banner(seeds: Elements) -> Clause:
    """A test that keeps out a "No results" row, if no seed is such a row."""
    banner = Test("self", "banner", "")
    is_in_table = all(seed.tag in ("tr", "td") for seed in seeds)
    is_safe = is_in_table and not any(banner in page.features.of(seed) for seed, page in seeds.items())
    return (banner._replace(negated=True),) if is_safe else ()
