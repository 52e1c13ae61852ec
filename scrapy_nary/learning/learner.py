"""Learning a wrapper from examples.

The model is the cascade of Gilleron, Marty, Tommasi and Torre; docs/method.md says where we depart from it.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import Self, get_args

from scrapy_nary.drift.profile import take_profile
from scrapy_nary.errors import TrainingError
from scrapy_nary.garbage import rare_collections
from scrapy_nary.learning.attempts import best_attempt
from scrapy_nary.learning.examples import Example, LabelSource, from_pairs, read_examples
from scrapy_nary.learning.long_pages import excerpt, on_whole_pages
from scrapy_nary.learning.options import Labels, LearnerOptions, Records
from scrapy_nary.learning.repeated_labels import notes_on, surplus_copies, without
from scrapy_nary.learning.report import review
from scrapy_nary.learning.selection import CascadeSearch, Selection
from scrapy_nary.learning.swapped_labels import require_same_headers
from scrapy_nary.learning.training_set import TrainingSet
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import PageSource

ProgressCallback = Callable[[int, int | None], None]


def train(
    examples: str | os.PathLike[str] | Iterable[tuple[PageSource, LabelSource]],
    *,
    labels: Labels = "auto",
    records: Records = "auto",
    progress: ProgressCallback | None = None,
) -> Wrapper:
    """Learn a wrapper from a folder of pages and label files, or from (page, rows) pairs.

    `labels` says whether the rows given are all that a page has, or only some. `records` says whether a
    page is one record or lists many. The wrapper's `report` tells how well it reproduces the labels.
    `progress` is called with the number of cascades tried so far.
    """
    found = read_examples(examples) if isinstance(examples, str | os.PathLike) else from_pairs(examples)
    return learn(found, labels=labels, records=records, progress=progress)


def learn(
    examples: Sequence[Example],
    *,
    labels: Labels = "auto",
    records: Records = "auto",
    quick: bool = False,
    salt: str = "",
    progress: ProgressCallback | None = None,
) -> Wrapper:
    """`quick` searches less far, for a preview."""
    learner = Learner(labels=labels, records=records, salt=salt)
    if quick:
        learner = replace(
            learner, quick=True, enough_seed_candidates=3, max_route_candidates=8, enough_route_candidates=0
        )
    return learner.fit(examples, progress=progress).wrapper_


class Learner(LearnerOptions):
    """After `fit`, `wrapper_` is the result, and `stages_` has each column's routes with their features."""

    wrapper_: Wrapper

    @rare_collections()
    def fit(self, examples: Sequence[Example], *, progress: ProgressCallback | None = None) -> Self:
        if self.labels not in get_args(Labels):
            raise TrainingError(f'labels={self.labels!r} is not known; use "auto", "partial" or "complete"')
        if self.records not in get_args(Records):
            raise TrainingError(f'records={self.records!r} is not known; use "auto", "one" or "many"')
        whole, examples = examples, list(map(excerpt, examples))
        training_set = TrainingSet(examples, self)
        if not training_set.sample:
            source = next((f"{example.source}: " for example in examples if example.rows is not None), "")
            raise TrainingError(f"{source}no row is labelled; give the values of a few rows under a header")
        steps = count(1)

        def select(training_set: TrainingSet) -> Selection:
            return CascadeSearch(
                training_set, step=lambda: progress(next(steps), None) if progress else None
            ).select()

        training_set, selection, cascades = attempt = best_attempt(training_set, select)
        if surplus := surplus_copies(attempt):
            report = self.fit(without(whole, surplus), progress=progress).wrapper_.report
            self.wrapper_.report = report and replace(report, notes=(*notes_on(surplus), *report.notes))
            return self
        require_same_headers(training_set, selection.main.stages)
        labelled = [training_set.view_of(it.document) for it in examples if it.rows is not None]
        unlabelled = [training_set.view_of(it.document) for it in examples if it.rows is None]
        seeds = {it.seed for it in selection.result.matched.values()}
        profile = None if self.quick else take_profile(cascades, labelled, unlabelled, self.salt, seeds)
        profile = profile and replace(profile, unmet=selection.result.unmet(training_set.labels))
        self.wrapper_ = Wrapper(training_set.columns, cascades, profile)
        report = review(training_set, selection)
        self.wrapper_.report = on_whole_pages(report, self.wrapper_, attempt, examples, whole)
        self.stages_ = dict(zip(training_set.columns, selection.main.stages, strict=True))
        return self
