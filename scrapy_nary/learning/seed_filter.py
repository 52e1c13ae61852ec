"""Learning the filter that picks the seeds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import chain, combinations, islice
from typing import NamedTuple

from scrapy_nary.learning.costs import Features, merge, total
from scrapy_nary.learning.filter_search import (
    Option,
    conjunctions,
    disjunction,
    excluding,
    filter_features,
    log_count,
    mask_of,
    options,
)
from scrapy_nary.learning.filter_tests import is_about_text, is_naming, is_own, is_positional
from scrapy_nary.learning.training_set import TrainingPage, TrainingSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.labels import heading_above
from scrapy_nary.wrapper.filters import UPWARD, Clause, Filter, Test, bind

Elements = Mapping[Element, TrainingPage]

_STEPS_AN_ELEMENT = 10  # What sorting one takes, in the steps of a route search.
_MAX_HEADERS = 5
_MAX_CLAUSE_COST = 12.0  # Past this, a filter of several clauses may be cheaper.


class ScoredFilter(NamedTuple):
    features: Features
    filter: Filter
    mask: int


class ElementPool:
    """Elements that a filter must sort, as the bits of an integer."""

    def __init__(self, training_set: TrainingSet, elements: Elements) -> None:
        self.training_set, self.elements = training_set, elements
        self.bits = {element: bit for bit, element in enumerate(elements)}
        training_set.steps += _STEPS_AN_ELEMENT * len(elements)
        self.all = (1 << len(elements)) - 1
        places = defaultdict(list)
        for bit, (element, page) in enumerate(elements.items()):
            for part in page.features.parts(element):
                places[part].append(bit)
        self._places = places
        self._varying: set[str] = set()

    def mask(self, elements: Iterable[Element]) -> int:
        return mask_of(self.bits[element] for element in elements if element in self.bits)

    def members(self, mask: int) -> list[Element]:
        flags = f"{mask & self.all:b}"[::-1]
        return [element for element, flag in zip(self.elements, flags, strict=False) if flag == "1"]

    def options(
        self, wanted: Collection[Element], unwanted: Iterable[Element], share: float = 1.0
    ) -> list[Option]:
        """Tests that `share` of the wanted pass, and negated tests that keep out some of the unwanted."""
        counts = Counter(chain.from_iterable(map(self._features, wanted)))
        holding = [test for test, count in counts.items() if count >= share * len(wanted)]
        rivals = Counter(chain.from_iterable(map(self._features, islice(unwanted, 400))))
        lacking = excluding(rivals, counts)
        asked = frozenset([*holding, *lacking])
        alike: dict[frozenset[Test], list[int]] = defaultdict(list)
        for features, bits in self._places.items():
            alike[features & asked] += bits
        found = options(
            self.training_set, {features: mask_of(bits) for features, bits in alike.items()}, holding, lacking
        )
        self._varying = {_family(test) for test, count in counts.items() if count < len(wanted)} - {""}
        found = [
            Option(it.test, self._true_mask(it), it.cost + total(self._for_seeds(it.test)))
            for it in found
            if it.test.property != "word"
        ]
        keep = self.mask(wanted) if share == 1 else 0
        return sorted((it for it in found if not keep & ~it.mask), key=lambda option: option.cost)

    def _true_mask(self, option: Option) -> int:
        """The stem of an id that has a build hash also matches ids that are all words."""
        if option.test.property != "id-stem" or "*" not in option.test.value:
            return option.mask
        keeps = {page: bind(((option.test,),), page.view) for page in self.training_set.pages}
        return self.mask(it for it, page in self.elements.items() if (keep := keeps[page]) and keep(it))

    def test_features(self, test: Test) -> Features:
        return merge(self.training_set.features(test), self._for_seeds(test))

    def _features(self, element: Element) -> frozenset[Test]:
        return self.elements[element].features.of(element)

    def _for_seeds(self, test: Test) -> Features:
        """Place, state, text and parts vary from record to record, whatever the training pages share."""
        name = test.property
        is_text = name.startswith(("own-label", "caption", "heading", "after", "text", "gist", "opening"))
        return {
            "seed_test.word": name.endswith("word") and name != "class-word",
            "seed_test.state_class": name.startswith("class") and is_positional(test),
            "seed_test.varying_class": _family(test) in self._varying,
            "seed_test.text_of_one_page": is_text and not self.training_set.is_repeated,
            "seed_test.header_level": name == "header-level",
            "seed_test.place_or_shape": is_about_text(test) or (is_positional(test) and name != "column"),
            "seed_test.content": test.axis in ("child", "descendant") and name != "tag",
            "seed_test.one_record": is_about_one_record(test),
        }


def _family(test: Test) -> str:
    """The first word of a class such as ``category-news``, which other records have with other endings."""
    first, dash, _ = test.value.partition("-")
    is_class = test.property == "class" and test.axis in ("self", *UPWARD)
    return f"{test.axis} {first}" if dash and is_class and not is_positional(test) else ""


def is_about_one_record(test: Test) -> bool:
    """Whether it keeps a record out by its own words, or by a place that is not the first or the last."""
    is_amid = test.property.startswith("position") and test.value != "1"
    return test.negated and (is_amid or is_own(test, "text", "gist", "word"))


def learn_filter(
    pool: ElementPool,
    wanted: Collection[Element],
    unwanted: Collection[Element],
    extra: Callable[[int, Clause], Features],
) -> ScoredFilter:
    """The cheapest filter that keeps all of `wanted`. The `unwanted` are guesses, so passing one costs."""
    keep, drop, limits = pool.mask(wanted), pool.mask(unwanted), pool.training_set.options

    def judge(mask: int, clause: Clause) -> tuple[int, Features]:
        return 0, {"seed_filter.non_records": log_count(mask & drop), **extra(mask, clause)}

    def scored(rule: Filter, mask: int) -> ScoredFilter:
        _, features = judge(mask & pool.all, sum(rule, ()))
        return ScoredFilter(merge(filter_features(rule, pool.test_features), features), rule, mask & pool.all)

    best = conjunctions(pool.options(wanted, unwanted), pool.all, judge, limits, equivalents=3)[0]
    found = [scored((best.clause,), best.mask)]
    if (best.mask & drop or best.cost > _MAX_CLAUSE_COST) and len(wanted) > 1:
        choices = pool.options(wanted, unwanted, min(0.1, 2 / len(wanted)))
        # Clauses that quote figures would list the labelled records one by one.
        plain = [it for it in choices if not pool.test_features(it.test).get("test.text_with_number")]
        several = disjunction(plain, keep, drop, limits)
        found += [scored(*several)] if several else []
    return min(found, key=lambda it: total(it.features))


def names_seeds(clause: Clause) -> bool:
    """A filter that names the seeds, or what holds them, finds none on a page that has no records."""
    named = ("class", "class-stem", "attribute", "id-stem", "table-header", "header", "row-header")
    return any(test.property in named and is_naming(test) for test in clause)


def typical(training_set: TrainingSet, seeds: Elements) -> Filter:
    """The tags around these seeds, where all have the same, and half of the headers of their tables."""
    common = sorted(frozenset.intersection(*(page.features.of(seed) for seed, page in seeds.items())))
    tags = [test for test in common if test.axis in ("parent", "grandparent") and test.property == "tag"]
    headers = [test for test in common if test.property == "table-header" and training_set.is_repeated]
    headers = headers[:_MAX_HEADERS]
    return tuple(
        (*tags, *not_banner(seeds), *some) for some in combinations(headers, (len(headers) + 1) // 2)
    )


def table_heading(training_set: TrainingSet, seeds: Elements) -> str:
    """The heading of the records' table, if every page has them all in one table under the same heading."""
    tables = {page.view.table_of(seed): page for seed, page in seeds.items()}
    if None in tables or len(tables) > len(set(seeds.values())) or not training_set.is_repeated:
        return ""
    headings = {tuple(heading_above(table, page.view)) for table, page in tables.items()}
    return "".join(headings.pop()) if len(headings) == 1 else ""


def not_banner(seeds: Elements) -> Clause:
    """A test that keeps out a "No results" row, if no seed is such a row."""
    banner = Test("self", "banner", "")
    is_in_table = all(seed.tag in ("tr", "td") for seed in seeds)
    is_safe = is_in_table and not any(banner in page.features.of(seed) for seed, page in seeds.items())
    return (banner._replace(negated=True),) if is_safe else ()
