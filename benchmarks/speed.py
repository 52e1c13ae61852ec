"""Extraction against the bare parse and hand-written parsel, in CPU time, from a fresh Response each time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from scrapy.http import TextResponse
from scrapy.settings import Settings

from benchmarks import runs
from benchmarks.by_hand import CALLBACKS
from benchmarks.corpus import Task
from benchmarks.measures import Measure, cpu_seconds
from scrapy_nary.crawling.extraction import Extractor
from scrapy_nary.wrapper.extraction import parse_for

PAGES_TIMED = 100

Contender = Callable[[TextResponse], Any]


class Targets(NamedTuple):
    """A gain is against parsel, and a cost is in parses."""

    mean_gain: float
    least_gain: float
    mean_cost: float
    most_cost: float | None


TARGETS = {"modern": Targets(1.6, 1.0, 1.5, 5), "other": Targets(1.5, 0.8, 2.5, None)}


@dataclass(frozen=True)
class Timing:
    """Seconds a page and F1, by contender, and what is kept for a later run."""

    task: Task
    seconds: Mapping[str, float]
    scores: Mapping[str, float]
    result: runs.Result

    @property
    def group(self) -> str:
        return "modern" if self.task.name.startswith("modern-") else "other"

    @property
    def gain(self) -> float | None:
        return self.seconds["parsel"] / self.seconds["ours"] if "parsel" in self.seconds else None

    def line(self, earlier: runs.Result | None) -> str:
        line = f"{self.task.name:30} {self.task.about['kind']:10} {self.seconds['parse'] * 1e3:6.2f}"
        line += f" {self.seconds['ours'] * 1e3:7.2f}  {self.scores['ours']:.3f} {self.result.parses:6.2f}"
        line += f" {earlier.parses:6.2f}" if earlier else " " * 7
        if self.gain:
            line += f"  {self.seconds['parsel'] * 1e3:7.2f}  {self.scores['parsel']:.3f} {self.gain:6.2f}"
        return line.rstrip()


def ours(task: Task) -> Contender:
    """What the pipeline and a flow do with a page. All the pages that it is given are one crawl."""
    wrapper, extractor = task.wrapper, Extractor(Settings())
    # A repaired tree is not the response's own. It lives as long, so that freeing it is charged to nobody.
    trees: WeakKeyDictionary[TextResponse, object] = WeakKeyDictionary()

    def extract(response: TextResponse) -> object:
        document = trees[response] = parse_for(wrapper.cascades, response)
        rows = wrapper.extract(document, warn=False)
        extractor.watch(wrapper, document, rows)
        extractor.take_drift()
        return rows

    return extract


def race(task: Task, contenders: Mapping[str, Contender], count: int = PAGES_TIMED) -> dict[str, float]:
    """Mean seconds a page, over `count` or more. The contenders take turns, so noise slows them alike."""
    pages = task.pages("test")
    rounds = -(-count // len(pages))
    totals = dict.fromkeys(contenders, 0.0)
    for is_timed in [False] + [True] * rounds:
        for name, extract in contenders.items():
            totals[name] += cpu_seconds(extract, [page.response() for page in pages]) * is_timed
    return {name: total / rounds / len(pages) for name, total in totals.items()}


def f1(task: Task, extract: Contender) -> float:
    return task.f1(extract(page.response()) for page in task.pages("test"))


def _time(task: Task, count: int) -> Timing:
    contenders = {"parse": lambda response: response.selector, "ours": ours(task)}
    rows = {page.path.name: contenders["ours"](page.response()) for page in task.pages("test")}
    scores = {"ours": task.f1(rows.values())}
    if callback := CALLBACKS.get(task.name):
        contenders["parsel"] = lambda response: list(callback(response))
        scores["parsel"] = f1(task, contenders["parsel"])
    seconds = race(task, contenders, count)
    return Timing(task, seconds, scores, runs.Result(seconds["ours"] / seconds["parse"], rows))


def _against_parsel(group: str, timings: Sequence[Timing]) -> Iterator[Measure]:
    if gains := [it.gain for it in timings if it.gain]:
        name, targets = "pages a second against hand-written parsel", TARGETS[group]
        yield Measure(
            f"{name}, {len(gains)} {group} tasks", geometric_mean(gains), "at least", targets.mean_gain
        )
        yield Measure(f"{name}, worst {group} task", min(gains), "at least", targets.least_gain)


def _against_parse(group: str, timings: Sequence[Timing]) -> Iterator[Measure]:
    if costs := [it.result.parses for it in timings]:
        name, targets = "extraction against the bare parse", TARGETS[group]
        yield Measure(
            f"{name}, {len(costs)} {group} tasks", geometric_mean(costs), "at most", targets.mean_cost
        )
        yield Measure(f"{name}, worst {group} task", max(costs), "at most", targets.most_cost)


def _against_run(group: str, timings: Sequence[Timing], earlier: runs.Run) -> Iterator[Measure]:
    ratios = [it.result.parses / old.parses for it in timings if (old := earlier.get(it.task.name))]
    if ratios:
        name = f"cost in parses against the saved run, {len(ratios)} {group} tasks"
        yield Measure(name, geometric_mean(ratios), "at most", None)


def _changes(timing: Timing, earlier: runs.Run) -> list[str]:
    old = earlier.get(timing.task.name)
    return list(timing.result.changes_since(old)) if old else ["the saved run does not have this task"]


def measure(
    tasks: Sequence[Task], count: int = PAGES_TIMED, earlier: runs.Run | None = None, save: Path | None = None
) -> Iterator[Measure]:
    """`count` is of the pages timed for each task. `earlier` is a run whose rows these must equal."""
    was = "" if earlier is None else "was"
    print(f"{'ms a page':30} {'kind':10}  parse    ours     F1 /parse {was:>6}   parsel     F1  /ours")
    timings, changed = [], 0
    for task in tasks:
        timings.append(timing := _time(task, count))
        changes = [] if earlier is None else _changes(timing, earlier)
        changed += bool(changes)
        print(timing.line((earlier or {}).get(task.name)), *changes, sep="\n    ", flush=True)
    if save:
        runs.save({it.task.name: it.result for it in timings}, save)
    for group in TARGETS:
        members = [it for it in timings if it.group == group]
        yield from _against_parsel(group, members)
        yield from _against_parse(group, members)
        yield from _against_run(group, members, earlier or {})
    if scores := [it.scores["parsel"] for it in timings if it.gain]:
        wrong = sum(score < 1 for score in scores)
        yield Measure(
            "tasks whose parsel callback gives wrong rows", wrong, "at most", 0, "tasks", is_check=True
        )
    if earlier is not None:
        yield Measure(
            "tasks whose rows are not the saved run's", changed, "at most", 0, "tasks", is_check=True
        )
