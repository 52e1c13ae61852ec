"""Learning a cascade's stages, on all cores where that pays."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from joblib import Parallel, cpu_count, delayed

from scrapy_nary.garbage import rare_collections
from scrapy_nary.learning.equal_columns import apart
from scrapy_nary.learning.examples import Example
from scrapy_nary.learning.options import LearnerOptions
from scrapy_nary.learning.seed_set import SeedSet
from scrapy_nary.learning.stages import LearntStage, StageLearner
from scrapy_nary.learning.training_set import TrainingSet

# A worker takes about two seconds to start and to read the pages, so only a long training gains by one.
_ALONE_SECONDS = 8.0
_MAX_WORKERS = 4


class _PortableSeed(NamedTuple):
    page: int
    row: int
    element: int


@dataclass(frozen=True)
class _Portable:
    """A seed set with numbers for its elements, since a tree cannot be sent to another process."""

    training_set: UUID
    examples: Sequence[Example]
    options: LearnerOptions
    samples: list[list[int]]
    seeds: list[_PortableSeed]
    bounds: dict[int, list[int]]
    is_final: bool
    non_records: list[tuple[int, int]]


def learn_stages(seed_set: SeedSet) -> list[LearntStage]:
    learner = StageLearner(seed_set)
    stages = _each_stage(seed_set, learner)
    seed_set.training_set.steps += sum(learnt.steps for learnt in stages)
    if not seed_set.is_final:
        return stages
    if learner.results.unlabelled:
        firsts = {
            name: it.stage.routes[:1] for name, it in zip(seed_set.training_set.columns, stages, strict=True)
        }
        stages = [
            learner.stage(
                name, it.ranked, [route for other in firsts if other != name for route in firsts[other]]
            )
            if it.ranked
            else it
            for name, it in zip(firsts, stages, strict=True)
        ]
    return apart(learner, stages)


def _each_stage(seed_set: SeedSet, learner: StageLearner) -> list[LearntStage]:
    """The stages do not depend on one another, nor on the process that learns them."""
    training_set = seed_set.training_set
    learnt: list[LearntStage] = []
    for done, column in enumerate(training_set.columns):
        is_long = time.process_time() - training_set.started_seconds > _ALONE_SECONDS
        if is_long and training_set.is_portable and min(cpu_count(), len(training_set.columns) - done) > 1:
            portable, left = _portable(seed_set), training_set.columns[done:]
            return learnt + Parallel(n_jobs=min(cpu_count(), _MAX_WORKERS))(
                delayed(_learn)(portable, name) for name in left
            )
        learnt.append(learner.learn(column))
    return learnt


def _portable(seed_set: SeedSet) -> _Portable:
    training_set = seed_set.training_set
    rows = {row: (p, r) for p, page in enumerate(training_set.pages) for r, row in enumerate(page.rows)}
    return _Portable(
        training_set.identity,
        [page.example for page in training_set.pages],
        training_set.options,
        [[rows[row][1] for row in page.sample] for page in training_set.pages],
        [_PortableSeed(*rows[row], row.page.index.number[seed]) for row, seed in seed_set.seeds.items()],
        {
            training_set.pages.index(page): [page.index.number[s] for s in seeds]
            for page, seeds in seed_set.bounds.items()
        },
        seed_set.is_final,
        [
            (training_set.pages.index(page), page.index.number[seed])
            for page, seeds in seed_set.bounds.items()
            for seed in seeds
            if seed in seed_set.non_records
        ],
    )


# In a worker: the last training set, with all that is known of its pages.
_training_sets: dict[UUID, TrainingSet] = {}


@rare_collections()
def _learn(portable: _Portable, column: str) -> LearntStage:
    if portable.training_set not in _training_sets:
        _training_sets.clear()
        _training_sets[portable.training_set] = TrainingSet(portable.examples, portable.options)
    training_set = _training_sets[portable.training_set]
    pages = training_set.pages
    for page, numbers in zip(pages, portable.samples, strict=True):
        page.sample = [page.rows[number] for number in numbers]
    seeds = {pages[p].rows[r]: pages[p].index.elements[number] for p, r, number in portable.seeds}
    bounds = {
        pages[p]: [pages[p].index.elements[n] for n in numbers] for p, numbers in portable.bounds.items()
    }
    non_records = {pages[p].index.elements[number] for p, number in portable.non_records}
    return StageLearner(SeedSet(training_set, seeds, bounds, portable.is_final, non_records)).learn(column)
