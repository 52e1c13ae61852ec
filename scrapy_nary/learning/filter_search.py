"""Finding the cheapest filters. Candidates are the bits of an integer, so a filter is tried in one step."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from scrapy_nary.learning.costs import Features, merge, total
from scrapy_nary.learning.options import LearnerOptions
from scrapy_nary.learning.training_set import TrainingSet
from scrapy_nary.page.features import STEMS
from scrapy_nary.wrapper.filters import Clause, Filter, Test

_MARGIN = 3.0  # A clause is not lengthened once its tests cost this much more than the best clause.
_ONLY_NAMING = frozenset({"opening", *STEMS.values()})  # In any other element, these are content.
_OUTER_PLACES = 3
_NUMBERED_ID = re.compile(r"id=.*\d")


class Option(NamedTuple):
    """A test, the candidates that pass it, and its cost."""

    test: Test
    mask: int
    cost: float


class ScoredClause(NamedTuple):
    """Sorts by label errors, then by cost. `tests_cost` is the tests' own part of `cost`."""

    errors: int
    cost: float
    tests_cost: float
    clause: Clause
    mask: int


def mask_of(bits: Iterable[int]) -> int:
    if len(numbers := list(bits)) == 1:
        return 1 << numbers[0]
    flags = bytearray(max(numbers, default=0) // 8 + 1)
    for bit in numbers:
        flags[bit >> 3] |= 1 << (bit & 7)
    return int.from_bytes(flags, "little")


def excluding(rivals: Counter[Test], wanted: Collection[Test]) -> list[Test]:
    """The tests that only rivals pass. One rival's own text, id or place would only memorise it."""
    found = (test for test in rivals if test not in wanted and not _singles_out(test))
    general = ("class", "tag", "banner", "placeholder")
    return [
        it for it in found if (rivals[it] > 1 or it.property in general) and it.property not in _ONLY_NAMING
    ]


def _singles_out(test: Test) -> bool:
    """Headings stand at the start of a list and totals at its end. A place further in means nothing."""
    is_inner = test.property.startswith("position") and int(test.value) > _OUTER_PLACES
    return is_inner or bool(_NUMBERED_ID.match(test.value))


def options(
    training_set: TrainingSet,
    candidates: Mapping[frozenset[Test], int],
    holding: Iterable[Test],
    lacking: Iterable[Test],
    limit: float = math.inf,
) -> list[Option]:
    """The tests in `holding`, and those in `lacking` negated, that cost less than `limit`; cheapest first.

    `candidates` has the bits of the elements that pass each set of tests. An element may be in several.
    """
    limit = min(limit, training_set.options.max_test_cost)
    costs = {test: cost for test in holding if (cost := training_set.cost(test)) < limit}
    negation = total({"test.negated": 1})
    negated = {test: cost for test in lacking if (cost := training_set.cost(test) + negation) < limit}
    asked = frozenset([*costs, *negated])
    masks: dict[Test, int] = defaultdict(int)
    for tests, bits in candidates.items():
        for test in tests & asked:
            masks[test] |= bits
    everything = reduce(or_, candidates.values(), 0)
    found = [Option(test, masks[test], cost) for test, cost in costs.items()]
    found += [
        Option(Test(*test[:3], True), everything & ~masks[test], cost) for test, cost in negated.items()
    ]
    return sorted(found, key=lambda option: (option.cost, option.test))


def conjunctions(
    choices: Sequence[Option],
    start: int,
    judge: Callable[[int, Clause], tuple[int, Features]],
    limits: LearnerOptions,
    *,
    equivalents: int = 1,
    limit: float = math.inf,
) -> list[ScoredClause]:
    """Clauses from a beam search, best first. `judge` gives the label errors and features of a whole one.

    Of the tests that pass the same candidates, the first step tries `equivalents`, and later steps one.
    """
    seen: dict[int, int] = defaultdict(int)
    firsts, distinct = [], []
    for option in choices:
        seen[option.mask & start] += 1
        if seen[option.mask & start] <= equivalents:
            firsts.append(option)
        if seen[option.mask & start] == 1:
            distinct.append(option)
    errors, features = judge(start, ())
    results = [ScoredClause(errors, total(features), 0.0, (), start)]
    beam = list(results)
    for depth in range(limits.max_tests):
        best = min(results)
        bound = limit if best.errors else min(best.cost + _MARGIN, limit)
        steps = {}
        for _, _, spent, clause, mask in beam:
            for test, passing, cost in distinct if depth else firsts:
                if spent + cost > bound:
                    break
                if depth and mask & passing == mask:
                    continue
                longer = tuple(sorted((*clause, test)))
                if longer not in steps:
                    errors, features = judge(mask & passing, longer)
                    steps[longer] = ScoredClause(
                        errors, spent + cost + total(features), spent + cost, longer, mask & passing
                    )
        ranked = sorted(steps.values())
        results += ranked[: 5 * limits.beam_width]
        beam = sorted({step.mask: step for step in reversed(ranked)}.values())[: limits.beam_width]
    return sorted(results)


def filter_features(rule: Filter, features_of: Callable[[Test], Features]) -> Features:
    tests = (features_of(test) for clause in rule for test in clause)
    return merge(*tests, {"filter.clause": len(rule) if len(rule) > 1 else 0})


def log_count(mask: int) -> float:
    return 1 + math.log2(mask.bit_count()) if mask else 0.0


def disjunction(
    choices: Sequence[Option], wanted: int, unwanted: int, limits: LearnerOptions
) -> tuple[Filter, int] | None:
    """Clauses that pass all of the wanted between them, and none of the unwanted, with their mask.

    Each is the cheapest for the first candidate that is left, and pays for the others that it leaves.
    """
    rule: Filter = ()
    passed = 0

    def judge(mask: int, clause: Clause) -> tuple[int, Features]:
        return 0, {
            "seed_filter.non_records": log_count(mask & unwanted),
            "seed_filter.lookalikes_lost": log_count(wanted & ~passed & ~mask),
        }

    while left := wanted & ~passed:
        found = conjunctions([it for it in choices if it.mask & left & -left], -1, judge, limits)
        best = next((it for it in found if not it.mask & unwanted), None)
        if best is None or len(rule) == limits.max_clauses:
            return None
        rule, passed = (*rule, best.clause), passed | best.mask
    return rule, passed
