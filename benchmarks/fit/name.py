"""How well a field fits a column's name: a conditional logit over the fields of each site's best table."""

from collections.abc import Sequence
from statistics import mean
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix, hstack, vstack
from sklearn.feature_extraction import DictVectorizer

from benchmarks.corpus import Task
from benchmarks.fit.candidates import PAGES, judge, labelled_values
from benchmarks.fit.estimators import cached, folds
from scrapy_nary.alignment.records import RecordFinder
from scrapy_nary.discovery.matching import FieldNames
from scrapy_nary.discovery.meanings.choices import Choice, Features
from scrapy_nary.discovery.meanings.features import AskedName
from scrapy_nary.discovery.ranking import ranked_tables
from scrapy_nary.garbage import rare_collections
from scrapy_nary.models import Model
from scrapy_nary.page.document import parse
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.view import View

# A few hundred columns are too few to find every weight. Each is drawn to its prior, or else to 0.
PULL = 5.0
PRIORS = {
    "fits": 1.5,
    "may_fit": 1,
    "lacks_address": -4,
    "is_unasked_address": -2,
    "fill": 2,
    "values_mean_name": 2,
    "values_are_of_kind": 1.5,
    "declared_is_name": 1,
    "is_found_as_name": 8,
    **dict.fromkeys(["is_one_text", "variety", "has_same_word", "label_has_name"], 1),
    **dict.fromkeys(["label_has_name_alone", "markup_has_name_alone"], 0.7),
    **dict.fromkeys(["cannot_fit", "has_fuller_copy", "has_loose_sign", "is_hidden", "is_unseen"], -1),
    **dict.fromkeys(["is_label", "shows_label", "counts_name"], -1),
    **dict.fromkeys(["in_margin", "in_teaser", "is_extra"], -0.5),
}
PRIOR_OF_WORDS = 0.4
# These, and the forms, have a further weight for each role of a name.
BY_ROLE = """best_is_name digits fields_before fill fits has_label in_bold in_heading in_link
    is_first_item is_hidden is_of_page is_part is_shared is_stated is_title joins length
    in_title variety""".split()
ONE_PAGE_WEIGHT = 0.3
LEAST_WEIGHT = 0.02


class NamedTable(NamedTuple):
    """The choices of a site's best table, and for each column those that give it."""

    choices: list[Choice]
    right: dict[str, set[Choice]]
    weight: float


class Question(NamedTuple):
    """One name, with its features for each choice."""

    name: AskedName
    features: list[Features]
    is_right: list[bool]
    weight: float


def fit(tasks: Sequence[Task]) -> Model:
    sites = [[it for table in named_tables(task) for it in questions(table)] for task in tasks]
    hits = []
    for model, (_, unseen) in zip(fold_models(sites), folds(sites), strict=True):
        asked = (it for site in unseen for it in site if it.weight == 1 and any(it.is_right))
        hits += [it.is_right[np.argmax(it.name.scores(it.features, model))] for it in asked]
    print(f"  with folds, the first field is right for {mean(hits):.3f} of the names that have one")
    return _Fitter(sites).fitted(sites)


def fold_models(sites: Sequence[Sequence[Question]]) -> list[Model]:
    fitter = _Fitter(sites)
    return [fitter.fitted(known) for known, _ in folds(sites)]


def named_tables(task: Task) -> list[NamedTable]:
    """From five pages, and from the first alone."""
    return cached(task, "named", lambda it: [*_named(it, PAGES, 1), *_named(it, 1, ONE_PAGE_WEIGHT)])


@rare_collections()
def _named(task: Task, count: int, weight: float) -> list[NamedTable]:
    pages = [*task.pages("train"), *task.pages("test")][:count]
    wanted = labelled_values([it.rows for it in pages], task.about["columns"])
    tables = ranked_tables(RecordFinder([PageIndex(View(parse(it.path))) for it in pages]), "auto")
    if not (best := max(tables, key=lambda it: judge(it, wanted)[0], default=None)):
        return []
    choices = FieldNames(best).choices
    gives = judge(best, wanted, list(choices))[1]
    right = {name: {choices[it] for it in choices if name in gives[it]} for name in wanted}
    return [NamedTable(list(choices.values()), right, weight)] * any(right.values())


def questions(table: NamedTable) -> list[Question]:
    return [question(table, name) for name in table.right]


def question(table: NamedTable, name: str) -> Question:
    asked, right = AskedName(name), table.right.get(name, ())
    return Question(asked, asked.features(table.choices), [it in right for it in table.choices], table.weight)


class _Fitter:
    """It turns the features into one matrix, which all folds use."""

    def __init__(self, sites: Sequence[Sequence[Question]]) -> None:
        asked = [it for site in sites for it in site if any(it.is_right)]
        vectorizer = DictVectorizer()
        plain = vectorizer.fit_transform(features for it in asked for features in it.features)
        plain.eliminate_zeros()
        self.names = list(vectorizer.feature_names_)
        crossed = {at: it for at, it in enumerate(self.names) if it in BY_ROLE or it.startswith("form_")}
        sizes, parts, some = [len(it.features) for it in asked], [plain], plain[:, list(crossed)]
        for role in sorted({role for it in asked for role in it.name.roles}):
            shares = np.repeat([it.name.roles.get(role, 0) for it in asked], sizes)
            parts.append(csr_matrix(some.multiply(shares[:, None])))
            parts[-1].eliminate_zeros()
            self.names += [f"{role}:{it}" for it in crossed.values()]
        matrix, ends = hstack(parts, format="csr"), np.cumsum(sizes)
        self.rows = {
            id(it): matrix[end - len(it.features) : end] for it, end in zip(asked, ends, strict=True)
        }

    def fitted(self, sites: Sequence[Sequence[Question]]) -> Model:
        asked = [it for site in sites for it in site if any(it.is_right)]
        matrix = vstack([self.rows[id(it)] for it in asked], format="csr")
        is_right, weights = (
            np.concatenate([it.is_right for it in asked]),
            np.array([it.weight for it in asked]),
        )
        sizes = np.array([len(it.features) for it in asked])
        starts, prior = np.cumsum(sizes) - sizes, np.array(list(map(_prior, self.names)))

        def loss(known: np.ndarray) -> tuple[float, np.ndarray]:
            scores = matrix @ known
            odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes))
            every, right = np.add.reduceat(odds, starts), np.add.reduceat(odds * is_right, starts)
            errors = odds * (np.repeat(weights / every, sizes) - is_right * np.repeat(weights / right, sizes))
            pull = PULL * (known - prior)
            return weights @ np.log(every / right) + pull @ (known - prior) / 2, errors @ matrix + pull

        bounds = [(0, None) if _is_for(it) else (None, None) for it in self.names]
        best = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 60}).x
        pairs = zip(self.names, best.tolist(), strict=True)
        return Model(weights={name: round(it, 2) for name, it in pairs if abs(it) >= LEAST_WEIGHT})


def _is_for(feature: str) -> bool:
    """Words that agree with a name never count against a field."""
    return ":" not in feature and feature.endswith(("_has_name", "_is_name", "_has_kind"))


def _prior(feature: str) -> float:
    return PRIORS.get(feature, PRIOR_OF_WORDS * (_is_for(feature) and feature.endswith("_name")))
