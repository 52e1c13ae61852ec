"""The redesigned sites that repair's two models are fitted to."""

import random
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.corpus import Task
from benchmarks.fit.estimators import Sample, fitted, folds
from benchmarks.redesign import PAGES, Site, stale
from benchmarks.redesigns import REDESIGNS, redesigned, without
from scrapy_nary.models import Model
from scrapy_nary.page.document import parse
from scrapy_nary.page.text import squeeze
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.pages import TextCandidate
from scrapy_nary.repair.repairer import ColumnSearch

KEPT_FOR_SCORING = "recent-"
MAX_PAGE_BYTES = 130_000  # Larger pages take most of the time, and add one site each.

IsRight = Callable[[RepairColumn, TextCandidate], bool]


def sites_to_fit_on(tasks: Sequence[Task]) -> list[Task]:
    pages = {it: it.pages("test") for it in tasks if not it.name.startswith(KEPT_FOR_SCORING)}
    return [it for it, some in pages.items() if some[0].path.suffix == ".html" and _is_small(some[0].body)]


def _is_small(body: bytes) -> bool:
    return len(body) < MAX_PAGE_BYTES


def searches(task: Task, cases: Sequence[str]) -> Iterator[tuple[ColumnSearch, IsRight]]:
    """Each case has another redesign. It is "plain", has "known" rows, or has "lost" one of its columns.

    The first is of the redesign that keeps least.
    """
    chance, old, given = random.Random(task.name), task.wrapper, task.pages("test")[:PAGES]
    originals, rows = [parse(it.body) for it in given], [it.rows for it in given]
    names = [it for it in REDESIGNS if redesigned(originals[0], it) != redesigned(originals[0], "")]
    columns = chance.sample(old.columns, len(old.columns))
    lacking = ([without(page, old, column) for page in originals] for column in columns)
    names = sorted(chance.sample(names, len(names)), key=lambda it: it != "rebuilt")
    for case, name in zip(cases, names, strict=False):
        pages = next((it for it in lacking if None not in it), []) if case == "lost" else originals
        if documents := [parse(redesigned(page, name)) for page in pages]:
            known = stale(Site(task.name, name, old, documents, rows)) if case == "known" else []
            search = ColumnSearch(old, documents, known)
            values = {
                (page, column, squeeze(value or ""))
                for page, some in zip(search.pages, rows, strict=True)
                for row in some
                for column, value in row.items()
            }
            yield search, lambda column, text, ok=values: (text.page, column.name, squeeze(text.value)) in ok


def logistic_model(sites: Sequence[Sequence[Sample]], strength: float) -> Model:
    """Prints how much of the right and of the wrong samples' weight it takes, with folds by site."""
    taken, total = [0.0, 0.0], [0.0, 0.0]
    for fit_on, score_on in folds(sites):
        model = _standardised([it for site in fit_on for it in site], strength)
        for sample in (it for site in score_on for it in site):
            total[int(sample.target)] += sample.weight
            taken[int(sample.target)] += sample.weight * (model.score(sample.features) > 0)
    right, wrong = taken[1] / total[1], taken[0] / total[0]
    print(f"  on {len(sites)} sites, it takes {right:.1%} of the right and {wrong:.1%} of the wrong")
    return _standardised([it for site in sites for it in site], strength)


def _standardised(samples: Sequence[Sample], strength: float) -> Model:
    """The penalty is alike for each feature, whatever its unit."""
    units = {name: float(np.std([it.features[name] for it in samples])) or 1 for name in samples[0].features}
    scaled = [
        it._replace(features={name: it.features[name] / units[name] for name in units}) for it in samples
    ]
    model = fitted(LogisticRegression(C=strength, max_iter=1000), scaled)
    return Model(model.bias, {name: round(weight / units[name], 3) for name, weight in model.weights.items()})
