"""For each column of a task, the routes that reproduce its labels, and how each does on the other pages."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple
from unicodedata import normalize

from benchmarks.corpus import Page, Task, few_of
from scrapy_nary import Wrapper
from scrapy_nary.drift.probes import seed_frame
from scrapy_nary.learning.costs import Features
from scrapy_nary.learning.examples import from_pairs
from scrapy_nary.learning.learner import Learner
from scrapy_nary.learning.route_ranking import LearntStage
from scrapy_nary.page.text import squeeze
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.extraction import parse_for, run
from scrapy_nary.wrapper.routes import follow


class Choice(NamedTuple):
    """One column's routes: the `features` of each, and its F1 on the column's values."""

    site: str
    column: str
    features: list[Features]
    scores: list[float]


def choices_in(task: Task) -> Iterator[Choice]:
    """From about three rows a page: of the training pages, then of the last two that show every column."""
    columns, pages = task.about["columns"], task.pages("train") + task.pages("test")
    whole = (
        list(pair)
        for pair in combinations(reversed(pages), 2)
        if all(any(row[column] for page in pair for row in page.rows) for column in columns)
    )
    splits = [task.pages("train"), next(whole, [])]
    for labelled in filter(None, splits[: 1 + (set(splits[0]) != set(splits[1]))]):
        learner = Learner().fit(from_pairs((page.path, few_of(page.rows, columns)) for page in labelled))
        others = [page for page in pages if page not in labelled]
        yield from scored(site_of(task), learner.wrapper_, learner.stages_, others)


def site_of(task: Task) -> str:
    """Two tasks are of one site if their `source` begins with one host name."""
    host = re.match(r"[\w-]+(?:\.[\w-]+)+", task.about.get("source", ""))
    return host[0] if host else task.name


def scored(
    site: str, wrapper: Wrapper, stages: Mapping[str, LearntStage], pages: Sequence[Page]
) -> Iterator[Choice]:
    """Each route runs alone, with no fallback, from the seeds that give the wrapper's rows."""
    cascade, starts = wrapper.cascades[0], []
    for page in pages:
        view = View(parse_for(wrapper.cascades, page.path), remembers=True)
        seeds = {record.seed for record in run([cascade], view)}
        frame, originals = seed_frame(cascade, view)
        starts.append((frame, [n for n, it in enumerate(frame.seeds) if originals.get(it, it) in seeds]))
    for (column, learnt), stage in zip(stages.items(), cascade.stages, strict=True):
        if len(exact := [it for it in learnt.ranked if not it.errors]) < 2:
            continue
        wanted = _counted([row[column] for row in page.rows] for page in pages)
        scores = []
        for route in (it.route for it in exact):
            if any(it.joined for it in stage.routes):
                route = replace(route, separator="", joined=not route.nth)
            found = _counted(
                [hit and hit.value for hit in follow(route, frame, rows)] if rows else []
                for frame, rows in starts
            )
            scores.append(2 * (found & wanted).total() / max(found.total() + wanted.total(), 1))
        yield Choice(site, column, [it.features for it in exact], scores)


def _counted(pages: Iterable[Iterable[object]]) -> Counter[tuple[int, str]]:
    return Counter(
        (number, normalize("NFC", squeeze(str(value or ""))))
        for number, values in enumerate(pages)
        for value in values
    )
