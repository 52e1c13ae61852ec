"""Which table comes first: extra trees on each table's quality, plus a linear ranker fitted to pairs."""

from collections.abc import Iterator, Sequence
from statistics import mean

from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression

from benchmarks.corpus import Task
from benchmarks.fit.candidates import OfferedTable, SiteOffers, made_offers, site_offers
from benchmarks.fit.estimators import Sample, fitted, folds
from scrapy_nary.models import Model

TREES = ExtraTreesRegressor(60, min_samples_leaf=2, max_leaf_nodes=250, max_features=0.3, random_state=0)
RANKER = LogisticRegression(C=0.01, fit_intercept=False, max_iter=500)
TREES_SCALE = 9  # Against the ranker's log odds.
PRIOR = 1.0  # The weight that a table's promise has before any fitting.
ONE_PAGE_WEIGHT = 0.3
MADE_WEIGHT = 0.7
LEAST_QUALITY = 0.15  # A site with no better table teaches nothing.


def fit(tasks: Sequence[Task]) -> Model:
    sites = list(map(site_offers, tasks))
    first, best = [], []
    for known, unseen in folds(sites):
        model = _fitted(known)
        for tables in (it.tables for it in unseen if it.tables):
            first.append(max(tables, key=lambda it: model.score(it.features)).quality)
            best.append(max(it.quality for it in tables))
    print(f"  with folds, the first table has a quality of {mean(first):.3f}; the best has {mean(best):.3f}")
    return _fitted(sites)


def _fitted(sites: Sequence[SiteOffers]) -> Model:
    groups = [(it.tables, 1.0) for it in sites] + [(it.of_one_page, ONE_PAGE_WEIGHT) for it in sites]
    groups += [(it, MADE_WEIGHT) for it in made_offers()]
    singles, pairs = [], []
    for tables, weight in groups:
        best = max(tables, key=lambda it: it.quality, default=None)
        if best and best.quality > LEAST_QUALITY:
            singles += [
                Sample(it.features, TREES_SCALE * (it.quality / best.quality) ** 2, weight) for it in tables
            ]
            pairs += [sample for it in tables for sample in _pair(best, it, weight)]
    ranker = fitted(RANKER, pairs)
    weights = {**ranker.weights, "promise": ranker.weights["promise"] + PRIOR}
    return Model(weights=weights, trees=fitted(TREES, singles).trees)


def _pair(better: OfferedTable, worse: OfferedTable, weight: float) -> Iterator[Sample]:
    if gap := better.quality - worse.quality:
        names = sorted({*better.features, *worse.features})
        lead = {name: better.features.get(name, 0) - worse.features.get(name, 0) for name in names}
        yield Sample(lead, True, weight * gap)
        yield Sample({name: -it for name, it in lead.items()}, False, weight * gap)
