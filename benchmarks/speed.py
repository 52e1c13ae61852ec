"""Extraction against the bare parse and hand-written parsel, in CPU time, from a fresh Response each time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import geometric_mean
from typing import Any

from scrapy.http import TextResponse

from benchmarks.by_hand import CALLBACKS
from benchmarks.corpus import Task
from benchmarks.measures import Measure, cpu_seconds
from scrapy_nary.drift.monitor import DriftWatch
from scrapy_nary.page.document import parse

PAGES_TIMED = 100

Extractor = Callable[[TextResponse], Any]


def ours(task: Task) -> Extractor:
    """What the pipeline does with a page: it extracts, and watches for drift."""
    wrapper = task.wrapper
    watch = DriftWatch(wrapper)

    def extract(response: TextResponse) -> object:
        document = parse(response)
        rows = wrapper.extract(document)
        watch.see(document, rows)
        return rows

    return extract


def race(task: Task, extractors: Mapping[str, Extractor]) -> dict[str, float]:
    """Mean seconds a page. The extractors take turns, so a busy moment slows them alike."""
    pages = task.pages("test")
    rounds = -(-PAGES_TIMED // len(pages))
    totals = dict.fromkeys(extractors, 0.0)
    for is_timed in [False] + [True] * rounds:
        for name, extract in extractors.items():
            totals[name] += cpu_seconds(extract, [page.response() for page in pages]) * is_timed
    return {name: total / rounds / len(pages) for name, total in totals.items()}


def f1(task: Task, extract: Extractor) -> float:
    return task.f1(extract(page.response()) for page in task.pages("test"))


def _extractors(task: Task) -> dict[str, Extractor]:
    extractors: dict[str, Extractor] = {"parse": lambda response: response.selector, "ours": ours(task)}
    if callback := CALLBACKS.get(task.name):
        extractors["parsel"] = lambda response: list(callback(response))
    return extractors


def measure(tasks: Sequence[Task]) -> Iterator[Measure]:
    print(f"{'ms a page':30} {'kind':10}  parse    ours     F1 /parse   parsel     F1  /ours")
    costs, gains = [], []
    for task in tasks:
        extractors = _extractors(task)
        times = race(task, extractors)
        costs.append(times["ours"] / times["parse"])
        line = (
            f"{task.name:30} {task.about['kind']:10} {times['parse'] * 1e3:6.2f} {times['ours'] * 1e3:7.2f}"
        )
        line += f"  {f1(task, extractors['ours']):.3f} {costs[-1]:6.2f}"
        if "parsel" in times:
            gains.append(times["parsel"] / times["ours"])
            line += f"  {times['parsel'] * 1e3:7.2f}  {f1(task, extractors['parsel']):.3f} {gains[-1]:6.2f}"
        print(line, flush=True)
    if gains:
        name = "pages a second against hand-written parsel"
        yield Measure(f"{name}, {len(gains)} tasks", geometric_mean(gains), "at least", 1.5)
        yield Measure(f"{name}, worst task", min(gains), "at least", 0.8)
    yield Measure(
        f"extraction against the bare parse, {len(costs)} tasks", geometric_mean(costs), "at most", 2.5
    )
