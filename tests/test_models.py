"""A stored model scores as the estimator did that it was made from."""

import json
import random

import pytest
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.linear_model import LogisticRegression

from benchmarks.fit.estimators import Sample, dumps, fitted
from scrapy_nary.models import Model


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (LogisticRegression(), "decision_function"),
        (GradientBoostingClassifier(n_estimators=5, random_state=0), "decision_function"),
        (GradientBoostingRegressor(n_estimators=5, random_state=0), "predict"),
        (ExtraTreesRegressor(n_estimators=5, random_state=0), "predict"),
    ],
)
def test_a_stored_model_scores_as_its_estimator(estimator, method):
    draw = random.Random(0)
    rows = [[draw.randrange(9), draw.randrange(3)] for _ in range(60)]
    targets = [int(a + 2 * b > draw.randrange(12)) for a, b in rows]
    features = [{"a": a, "b": b} if b else {"a": a} for a, b in rows]
    model = Model(**json.loads(dumps(fitted(estimator, list(map(Sample, features, targets))))))
    wanted = getattr(estimator.fit(rows, targets), method)(rows)
    assert list(map(model.score, features)) == pytest.approx(wanted, abs=0.01)
