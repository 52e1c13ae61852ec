"""Whether a value that a column's routes give for a record is the right one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from random import Random
from typing import NamedTuple
from unicodedata import normalize

from sklearn.linear_model import LogisticRegression

import scrapy_nary
from benchmarks.corpus import Page, Task, few_of
from benchmarks.fit.estimators import Sample, cached, fitted, folds
from scrapy_nary.drift.check import PageCheck, loaded_profile
from scrapy_nary.drift.likelihood import chance, key_of, value_features
from scrapy_nary.drift.values import LEAST_CHANCE, usual_values, votes_by_row
from scrapy_nary.models import Model
from scrapy_nary.page.row_matching import RowMatcher, row_pattern
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.extraction import parse_for

_ESTIMATOR = LogisticRegression(max_iter=1000)


class PageValues(NamedTuple):
    """The samples of every value that some route gives, and of those that the wrapper takes."""

    every: list[Sample]
    own: list[Sample]


def fit(tasks: Sequence[Task]) -> Model:
    sites = [cached(task, "value", _pages_of) for task in tasks]
    doubted = Counter()
    for seen, unseen in folds(sites):
        model = _fitted(seen)
        for page in (page for site in unseen for page in site if page.own):
            least = min(chance(model, it.features) for it in page.own)
            doubted[all(it.target for it in page.own), least < LEAST_CHANCE] += 1
    for name, is_right in ("wrong", False), ("right", True):
        count = doubted[is_right, True] + doubted[is_right, False]
        print(f"  {doubted[is_right, True]} of {count} {name} pages have an unlikely value")
    return _fitted(sites)


def _fitted(sites: Sequence[list[PageValues]]) -> Model:
    return fitted(_ESTIMATOR, [it for site in sites for page in site for it in page.every])


def _pages_of(task: Task) -> list[PageValues]:
    """Train on a few rows of two pages, and judge the others. Detail pages give more pairs."""
    columns, pages = task.about["columns"], task.pages("train") + task.pages("test")
    pairs = [
        pair
        for pair in combinations(pages, 2)
        if all(any(row[column] for page in pair for row in page.rows) for column in columns)
    ]
    found = []
    for pair in Random(task.name).sample(pairs, min(3 if task.about["kind"] == "detail" else 1, len(pairs))):
        try:
            wrapper = scrapy_nary.train([(page.path, few_of(page.rows, columns)) for page in pair])
        except scrapy_nary.NaryError:
            continue
        found += [_values_of(wrapper, page) for page in pages if page not in pair and wrapper.profile]
    return found


def _values_of(wrapper: scrapy_nary.Wrapper, page: Page) -> PageValues:
    expected, values = loaded_profile(wrapper), PageValues([], [])
    check = PageCheck(expected, parse_for(wrapper.cascades, page.path))
    wanted = dict(_paired(wrapper.extract(page.path, warn=False), page))
    for column in expected.columns:
        for row, votes in votes_by_row(check, column).items() if wanted else ():
            if row not in wanted:
                continue
            right, own = wanted[row][column.name], key_of(check.page.records[row].hits[column.number])
            for key, features in value_features(votes, usual_values(column)).items():
                sample = Sample(features, _spelt(key) == _spelt(right), 1 / len(wanted))
                values.every.append(sample)
                values.own.extend([sample] * (key == own))
    return values


def _paired(rows: list[dict], page: Page) -> Iterator[tuple[int, dict]]:
    """The number of each found row that stands for one of the page's, with that row."""
    matcher, patterns = RowMatcher(rows), dict(enumerate(map(row_pattern, page.rows)))
    partners = matcher.match_equal(patterns)
    partners |= matcher.match_nearest({n: it for n, it in patterns.items() if n not in partners})
    return ((row, page.rows[number]) for number, row in partners.items())


def _spelt(value: str | None) -> str:
    return normalize("NFC", squeeze(value or ""))
