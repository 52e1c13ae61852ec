"""Whether the field that repair takes for a column, with no known rows, is the right one."""

from collections.abc import Sequence
from statistics import fmean

from benchmarks.corpus import Task
from benchmarks.fit.estimators import Sample, cached
from benchmarks.fit.repair_cases import logistic_model, searches, sites_to_fit_on
from scrapy_nary.models import Model
from scrapy_nary.repair.drafts import overlap


def samples(task: Task) -> list[Sample]:
    """The field that is taken, and the best wrong one, which would be taken if the site dropped that."""
    found = []
    for search, is_right in searches(task, ["lost", "lost", "plain"]):
        draft, judge = search.drafts[0], search.judge
        for column, texts in judge.texts.items():
            free = judge.free_options(column)
            apart = (it for it in free if not any(map(overlap, it.cells, draft.choices[column].cells)))
            others = ([cell[0] for cell in it.cells if cell] for it in apart)
            wrong = next((it for it in others if not any(is_right(column, one) for one in it)), [])
            for some in filter(None, [texts, wrong] if texts else []):
                is_good = fmean(is_right(column, it) for it in some) > 0.5
                found.append(Sample(judge.features(column, some), is_good))
    return found


def fit(tasks: Sequence[Task]) -> Model:
    return logistic_model([cached(it, "repair_columns", samples) for it in sites_to_fit_on(tasks)], 0.3)
