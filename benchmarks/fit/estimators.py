"""From named features to a `Model`, by way of scikit-learn."""

import json
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.feature_extraction import DictVectorizer

from benchmarks.corpus import Task
from scrapy_nary.models import DecisionTree, Model

FOLDS = 5

_Item = TypeVar("_Item")


class Sample(NamedTuple):
    features: Mapping[str, float]
    target: float
    weight: float = 1.0


def fitted(estimator: BaseEstimator, samples: Sequence[Sample]) -> Model:
    """Takes a linear model, gradient boosting, or a forest of regression trees."""
    features, targets, weights = zip(*samples, strict=True)
    vectorizer = DictVectorizer(sparse=False)
    matrix = vectorizer.fit_transform([{name: float(it[name]) for name in it} for it in features])
    estimator = clone(estimator).fit(matrix, targets, sample_weight=np.array(weights))
    names = vectorizer.feature_names_
    if hasattr(estimator, "coef_"):
        pairs = zip(names, map(_rounded, np.ravel(estimator.coef_)), strict=True)
        return Model(_rounded(np.ravel(estimator.intercept_)[0]), {name: it for name, it in pairs if it})
    trees = np.ravel(estimator.estimators_)
    if not isinstance(estimator, GradientBoostingClassifier | GradientBoostingRegressor):
        if is_classifier(estimator):
            raise TypeError("a forest's votes are no log odds; fit its regressor to 0 and 1")
        trees = estimator.estimators_
        return Model(trees=[_tree(it.tree_, 0, names, 1 / len(trees)) for it in trees])
    whole = estimator.decision_function if is_classifier(estimator) else estimator.predict
    bias = whole(matrix[:1])[0] - estimator.learning_rate * sum(it.predict(matrix[:1])[0] for it in trees)
    return Model(_rounded(bias), trees=[_tree(it.tree_, 0, names, estimator.learning_rate) for it in trees])


def folds(sites: Sequence[_Item]) -> Iterator[tuple[list[_Item], list[_Item]]]:
    """The sites to fit on, and those to score on. Each site is scored once."""
    for fold in range(FOLDS):
        yield [it for number, it in enumerate(sites) if number % FOLDS != fold], list(sites[fold::FOLDS])


def cached(task: Task, name: str, compute: Callable[[Task], _Item]) -> _Item:
    """What `compute` gives for the task, kept in the task's store."""
    path = task.store / f"{task.name}.{name}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps(compute(task)))
    return pickle.loads(path.read_bytes())


def dumps(model: Model) -> str:
    """With a line for each weight and each tree."""
    trees = ",".join("\n" + json.dumps(it, separators=(",", ":")) for it in model.trees)
    return f'{{"bias": {model.bias}, "weights": {json.dumps(model.weights, indent=0)}, "trees": [{trees}]}}\n'


def _tree(tree, node: int, names: Sequence[str], scale: float) -> DecisionTree:
    if tree.children_left[node] < 0:
        return _rounded(tree.value[node].item() * scale, 3)
    low, high = (_tree(tree, it[node], names, scale) for it in (tree.children_left, tree.children_right))
    return [names[tree.feature[node]], _rounded(tree.threshold[node]), low, high]


def _rounded(number: float, digits: int = 5) -> float:
    return float(f"{number:.{digits}g}")
