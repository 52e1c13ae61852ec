"""Fit the weights that rank routes to a corpus of labelled sites. Run it from the project's root:

    python -m benchmarks.fit_weights CORPUS [--cache DIR] [--write]

CORPUS has a folder for each site, with `task.json`, and `train/` and `test/` pages beside their rows.
docs/method.md gives the method.
"""

import argparse
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from benchmarks.corpus import Task, tasks_in
from benchmarks.route_choices import Choice, choices_in
from scrapy_nary import NaryError
from scrapy_nary.files import replacing
from scrapy_nary.learning import costs

Weights = dict[str, float]

FOLDS = 5
FREEDOMS = (0.01, 0.1, 1.0, 10.0)  # scikit-learn's C: how far the weights may move.
_MAX_PAIRS = 20  # For a column.
_UNPENALISED = 30.0  # A feature that is scaled up so far is all but free of the penalty.


class Ranking:
    """The routes of many columns, as matrices whose columns follow `names`."""

    def __init__(self, choices: Sequence[Choice], present: Weights) -> None:
        vectorizer = DictVectorizer(sparse=False).fit([present])
        self.names: list[str] = vectorizer.feature_names_
        self.present = vectorizer.transform([present])[0]
        self.sites = np.array([it.site for it in choices])
        self.features = [vectorizer.transform(it.features) for it in choices]
        self.scores = [np.array(it.scores) for it in choices]
        self.every = np.arange(len(choices))
        self.pairs = list(map(self._pairs, self.features, self.scores))

    def _pairs(self, features: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A worse route less a better one, and the pair's weight. The cheapest pairs decide the choice."""
        better, worse = np.nonzero(scores[:, None] > scores)
        cost = features @ self.present
        kept = np.argsort(cost[better] + cost[worse], kind="stable")[:_MAX_PAIRS]
        better, worse = better[kept], worse[kept]
        return features[worse] - features[better], (scores[better] - scores[worse]) / max(len(kept), 1)

    def chosen(self, weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """For each of these columns, the number of its cheapest route."""
        return np.array([np.argmin((self.features[n] @ weights).round(6)) for n in columns])

    def f1(self, weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
        routes = self.chosen(weights, columns)
        return np.array([self.scores[n][route] for n, route in zip(columns, routes, strict=True)])

    def fit(self, columns: np.ndarray, freedom: float) -> np.ndarray:
        """Of two routes, the better should cost less. A column counts as much as its choice matters.

        The present cost is a feature with no penalty, so the penalty is on each weight's change.
        """
        pairs = np.vstack([self.pairs[n][0] for n in columns])
        share = np.concatenate([self.pairs[n][1] for n in columns])
        if not len(pairs):
            return self.present
        pairs = np.column_stack([pairs, _UNPENALISED * pairs @ self.present])
        model = LogisticRegression(C=freedom, fit_intercept=False, solver="newton-cholesky")
        model.fit(np.vstack([pairs, -pairs]), np.repeat([1, 0], len(pairs)), np.tile(share / 2, 2))
        changes, scale = model.coef_[0, :-1], _UNPENALISED * model.coef_[0, -1]
        fitted = self.present + changes / scale if scale > 0 else self.present
        # The search takes it that a cost stays a cost, and a discount a discount.
        return np.where(fitted * self.present > 0, fitted, 0).round(2)

    def held_out(self, columns: np.ndarray, fit: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The F1 of each column, under weights that were fitted to other sites."""
        sites, scores = self.sites[columns], np.zeros(len(columns))
        for seen, unseen in GroupKFold(min(FOLDS, len(set(sites)))).split(columns, groups=sites):
            scores[unseen] = self.f1(fit(columns[seen]), columns[unseen])
        return scores

    def best_fit(self, columns: np.ndarray) -> np.ndarray:
        """With the freedom that does best on folds of these columns alone."""

        def quality(freedom: float) -> float:
            return self.held_out(columns, lambda seen: self.fit(seen, freedom)).mean()

        return self.fit(columns, max(FREEDOMS, key=quality))

    def idle(self) -> list[str]:
        """The features of routes whose weight can be 0 with no change in any column's cheapest routes."""
        used, needed = np.zeros((2, len(self.names)), bool)
        for features in self.features:
            cost = (features @ self.present)[:, None]
            cheapest = _is_least(cost)
            used |= features.any(axis=0)
            needed |= (_is_least(cost - features * self.present) != cheapest).any(axis=0)
        return [self.names[number] for number in np.flatnonzero(used & ~needed)]


def _is_least(costs: np.ndarray) -> np.ndarray:
    return np.isclose(costs, costs.min(axis=0))


def with_weights(table: str, weights: Weights) -> str:
    """The text of weights.toml with these values, and its comments as they were."""
    lines, section = [], ""
    for line in table.splitlines(keepends=True):
        if heading := re.match(r"\[(\w+)]", line):
            section = heading[1]
        elif entry := re.match(r'("?([^"\s#]+)"? = )\S+', line):
            line = f"{entry[1]}{weights[f'{section}.{entry[2]}']}{line[entry.end() :]}"
        lines.append(line)
    return "".join(lines)


def _cached(task: Task) -> list[Choice]:
    if not (path := task.store / f"{task.name}.routes.json").exists():
        try:
            path.write_text(json.dumps(list(choices_in(task))), "utf-8")
        except NaryError as error:
            print(f"{task.name} is left out: {error}")
            return []
    return [Choice(*it) for it in json.loads(path.read_bytes())]


def report(ranking: Ranking) -> None:
    present = ranking.f1(ranking.present, ranking.every)
    fitted = ranking.held_out(ranking.every, ranking.best_fit)
    best = np.array([scores.max() for scores in ranking.scores])
    routes, sites = sum(map(len, ranking.scores)), len(set(ranking.sites))
    print(f"{routes:,} routes for {len(best):,} columns of {sites} sites")
    by_chance = mean(scores.mean() for scores in ranking.scores)
    print(f"{'any route':32} F1 {by_chance:.4f}")
    rows = {"present weights": present, "fitted, on sites held out": fitted, "the best route": best}
    for name, scores in rows.items():
        print(f"{name:32} F1 {scores.mean():.4f}, the best route in {(scores == best).sum()} columns")
    print(f"fitting makes {(fitted > present).sum()} columns better and {(fitted < present).sum()} worse")
    print("no choice of a route depends on:", ", ".join(ranking.idle()))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--tasks", default="", metavar="RE", help="only the tasks whose names match")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keep the scored routes here")
    parser.add_argument("--write", action="store_true", help="put the fitted weights in weights.toml")
    options = parser.parse_args(arguments)
    with TemporaryDirectory() as scratch:
        (store := options.cache or Path(scratch)).mkdir(parents=True, exist_ok=True)
        choices = [it for task in tasks_in(options.corpus, options.tasks, store) for it in _cached(task)]
    if len({it.site for it in choices}) < FOLDS:
        parser.error(f"{options.corpus} needs {FOLDS} tasks or more in which a column has several routes")
    report(ranking := Ranking(choices, costs.WEIGHTS))
    if options.write:
        fitted = dict(zip(ranking.names, ranking.best_fit(ranking.every).tolist(), strict=True))
        path = Path(costs.__file__).with_name("weights.toml")
        with replacing(path) as file:
            file.write(with_weights(path.read_text("utf-8"), fitted).encode())
        print(f"wrote {path}")


if __name__ == "__main__":
    main()
