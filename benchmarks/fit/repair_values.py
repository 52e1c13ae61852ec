"""Whether a text of a redesigned page is a value of a column."""

import random
from collections.abc import Sequence

from benchmarks.corpus import Task
from benchmarks.fit.estimators import Sample, cached
from benchmarks.fit.repair_cases import logistic_model, searches, sites_to_fit_on
from scrapy_nary.models import Model
from scrapy_nary.repair.scores import BY_ORDER, MARKUP

SAMPLE = 20


def samples(task: Task) -> list[Sample]:
    """A column's values weigh as much as the rest: half those of the fields on offer, and half any texts."""
    found, chance = [], random.Random(task.name)
    for search, is_right in searches(task, ["plain", "known"]):
        for column, scorer in search.scorers.items():
            offered = dict.fromkeys(it for one in search.drafts[0].options[column] for it in one.candidates)
            texts = [it for page in search.pages for it in page.texts(column.attribute)]
            groups = [(True, offered, 1), (False, offered, 0.5), (False, texts, 0.5)]
            for target, group, weight in groups:
                some = [it for it in group if is_right(column, it) == target]
                some = chance.sample(some, min(len(some), SAMPLE))
                features = [scorer.content(it.value) | scorer.setting(it) for it in some]
                found += [Sample(it, target, weight / len(some)) for it in features]
    return found


def with_losses(some: Sequence[Sample]) -> list[Sample]:
    """A real redesign keeps less than ours do: none of the old rules, and maybe no markup and no order."""
    rules = ("is_named", "is_still_read")
    losses = [dict.fromkeys(it, 0) for it in ((), rules, (*rules, *MARKUP, *BY_ORDER))]
    return [it._replace(features={**it.features, **lost}) for it in some for lost in losses]


def fit(tasks: Sequence[Task]) -> Model:
    sites = [with_losses(cached(it, "repair_values", samples)) for it in sites_to_fit_on(tasks)]
    return logistic_model(sites, 0.03)
