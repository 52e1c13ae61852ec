"""F1 on whole rows, with every row of the training pages labelled and with about three a page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import mean

from benchmarks.corpus import Task
from benchmarks.measures import Measure
from scrapy_nary import NaryError


def f1(task: Task) -> float:
    """A task whose labels are refused scores 0."""
    try:
        return task.f1(task.wrapper.extract(page.path, warn=False) for page in task.pages("test"))
    except NaryError as error:
        print(f"{task.name} scores 0: {error}")
        return 0.0


def measure(tasks: Sequence[Task]) -> Iterator[Measure]:
    print(f"{'F1':30} {'kind':10} pages   rows  every row  few rows")
    every, few = [], []
    for task in tasks:
        every.append(f1(task))
        few.append(f1(replace(task, few_labels=True)))
        pages = task.pages("test")
        size = f"{len(pages):5} {sum(len(page.rows) for page in pages):6}"
        print(f"{task.name:30} {task.about['kind']:10} {size} {every[-1]:10.3f} {few[-1]:9.3f}", flush=True)
    for labels, scores in ("every row", every), ("few rows", few):
        name = f"accuracy from {labels}, {scores.count(1)} of {len(scores)} tasks exact"
        yield Measure(name, mean(scores), "at least", None, "F1")
