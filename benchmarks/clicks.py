"""How many clicks the labeller needs for a right table, and how long it takes to answer one."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from benchmarks.corpus import Task
from benchmarks.measures import Measure
from benchmarks.simulated_user import SimulatedUser

_STARTS = {"from the proposal": True, "from empty": False}


def measure(tasks: Sequence[Task]) -> Iterator[Measure]:
    tasks = [task for task in tasks if task.name.startswith(("modern-", "recent-"))] or tasks
    harmful, clicks, edits = 0, [], []
    for start, from_proposal in _STARTS.items():
        right = 0
        for task in tasks:
            user, is_right = _labelled(task, from_proposal)
            slowest = max([0, *user.seconds["column"], *user.seconds["edit"]])
            outcome = (
                f"{'right' if is_right else 'WRONG'}, {len(user.edits)} edits, {len(user.harmful)} harmful"
            )
            print(f"{task.name:32} {start:18} {outcome}; slowest {slowest:.2f} s", flush=True)
            right, harmful = right + is_right, harmful + len(user.harmful)
            clicks += user.seconds["column"]
            edits += user.seconds["edit"] if from_proposal else []
        yield Measure(
            f"tasks of {len(tasks)} labelled right {start}", right, "at least", 0.9 * len(tasks), "tasks"
        )
    yield Measure("right corrections that cost a column right cells", harmful, "at most", 0, "")
    yield from _times("a click that adds a column", clicks, 0.5, 2)
    yield from _times("an edit of a proposed table", edits, 0.2, 1)


def _labelled(task: Task, from_proposal: bool) -> tuple[SimulatedUser, bool]:
    with TemporaryDirectory() as name:
        for page in task.pages("train"):
            shutil.copy(page.path, name)
        wanted = {page.path.name: page.rows for page in task.pages("train")}
        user = SimulatedUser(Path(name), wanted, from_proposal=from_proposal)
        return user, user.label()


def _times(what: str, seconds: list[float], usual: float, slow: float) -> Iterator[Measure]:
    if len(seconds) > 1:
        yield Measure(f"{what}, median of {len(seconds)}", median(seconds), "at most", usual, "s")
        yield Measure(
            f"{what}, 95th percentile", quantiles(seconds, n=20, method="inclusive")[-1], "at most", slow, "s"
        )
