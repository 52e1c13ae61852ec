"""Which of a table's fields are columns: gradient boosting on whether each is a labelled one."""

from collections.abc import Sequence
from statistics import mean

from sklearn.ensemble import GradientBoostingClassifier

from benchmarks.corpus import Task
from benchmarks.fit.candidates import OfferedTable, made_offers, site_offers
from benchmarks.fit.estimators import Sample, fitted, folds
from scrapy_nary.discovery.columns import chosen
from scrapy_nary.models import Model

ESTIMATOR = GradientBoostingClassifier(
    n_estimators=150, learning_rate=0.06, max_depth=4, min_samples_leaf=15, max_features=0.2, random_state=0
)
MADE_WEIGHT = 0.5


def fit(tasks: Sequence[Task]) -> Model:
    tables = [it for task in tasks for it in site_offers(task).tables if it.fields]
    made = [sample for site in made_offers() for it in site for sample in _samples(it, MADE_WEIGHT)]
    kept, widths = [], []
    for known, unseen in folds(tables):
        model = _fitted(known, made)
        for table in unseen:
            columns = chosen({number: it.features for number, it in enumerate(table.fields)}, model)
            offered = {name for it in table.fields for name in it.wanted_as}
            kept.append(len({name for it in columns for name in table.fields[it].wanted_as}) / len(offered))
            widths.append(len(columns))
    print(f"  with folds, {mean(kept):.3f} of the wanted fields are among {mean(widths):.1f} columns")
    return _fitted(tables, made)


def _fitted(tables: Sequence[OfferedTable], made: Sequence[Sample]) -> Model:
    return fitted(ESTIMATOR, [*made, *(sample for it in tables for sample in _samples(it, 1))])


def _samples(table: OfferedTable, weight: float) -> list[Sample]:
    return [Sample(it.features, bool(it.wanted_as), weight) for it in table.fields]
