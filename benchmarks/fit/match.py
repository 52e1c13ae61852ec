"""The chance that a field is the one that a name means: a logit on the shortlists of the model `name`.

Each site is also asked for rare columns of other sites, which it is taken to lack.
"""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from sklearn.linear_model import LogisticRegression

from benchmarks.corpus import Task
from benchmarks.fit.estimators import Sample, fitted, folds
from benchmarks.fit.name import NamedTable, fold_models, named_tables, question, questions
from scrapy_nary.discovery.meanings.choices import Choice, Features
from scrapy_nary.discovery.meanings.rivalry import LIKELY, assigned, chance, rival_of, shortlists
from scrapy_nary.models import Model

ESTIMATOR = LogisticRegression(C=0.3, max_iter=1000)
ABSENT = 3  # Names, for each site.
ABSENT_WEIGHT = 0.7
RARE = 3  # Sites.


class Shortlisted(NamedTuple):
    table: NamedTable
    shortlists: dict[str, dict[Choice, Features]]


def fit(tasks: Sequence[Task]) -> Model:
    sites = shortlisted(list(map(named_tables, tasks)))
    counts = Counter[str]()
    for known, unseen in folds(sites):
        model = fitted(ESTIMATOR, _samples(known))
        counts.update(it for site in unseen for each in site[:1] for it in outcomes(each, model))
    print(f"  with folds, the names' fields are: {', '.join(f'{n} {it}' for it, n in counts.most_common())}")
    return fitted(ESTIMATOR, _samples(sites))


def shortlisted(sites: Sequence[Sequence[NamedTable]]) -> list[list[Shortlisted]]:
    """Each site by a model of names that was fitted without it."""
    asked = [[questions(it) for it in site] for site in sites]
    models = fold_models([[it for some in site for it in some] for site in asked])
    uses = Counter(name for site in sites for it in site[:1] for name in it.right)
    found: list[list[Shortlisted]] = [[] for _ in sites]
    for number, site in enumerate(sites):
        for table, own in zip(site, asked[number], strict=True):
            rare = [name for name, count in uses.items() if count <= RARE and name not in table.right]
            absent = Random(number).sample(rare, min(ABSENT, len(rare)))
            names, features, *_ = zip(*own, *(question(table, it) for it in absent), strict=True)
            lists = shortlists(names, table.choices, features, models[number % len(models)])
            found[number].append(Shortlisted(table, dict(zip([*table.right, *absent], lists, strict=True))))
    return found


def outcomes(site: Shortlisted, model: Model, least: float = LIKELY) -> list[str]:
    odds = {name: {it: chance(some[it], model) for it in some} for name, some in site.shortlists.items()}
    chosen, right = assigned(odds, least), site.table.right

    def outcome(name: str) -> str:
        if name not in right:
            return "taken though absent" if name in chosen else "rightly refused"
        if not (choice := chosen.get(name)):
            return "missed"
        free = {it: odds[name][it] for it in odds[name] if it not in chosen.values()}
        return ("right" if choice in right[name] else "wrong") + " in doubt" * bool(
            rival_of(choice, odds[name][choice], free)
        )

    return list(map(outcome, odds))


def _samples(sites: Sequence[Sequence[Shortlisted]]) -> list[Sample]:
    return [
        Sample(
            features,
            choice in table.right.get(name, ()),
            table.weight * (name in table.right or ABSENT_WEIGHT),
        )
        for site in sites
        for table, lists in site
        for name, some in lists.items()
        for choice, features in some.items()
    ]
