"""A figure beside its target, if it has one, and the clocks that give figures."""

import gc
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

Input = TypeVar("Input")

# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time

start = time.perf_counter()
subprocess.check_call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


@dataclass(frozen=True)
class Measure:
    """With `is_check`, the target is about right rows, and holds on any pages."""

    name: str
    figure: float
    bound: Literal["at least", "at most"]
    target: float | None
    unit: str = "times"
    is_check: bool = False

    @property
    def is_met(self) -> bool:
        if self.target is None:
            return True
        return self.figure >= self.target if self.bound == "at least" else self.figure <= self.target

    def __str__(self) -> str:
        digits = {"F1": 3, "tasks": 0}.get(self.unit, 2)
        figure = f"{self.name:62} {self.figure:8.{digits}f} {self.unit:5}"
        if self.target is None:
            return figure.rstrip()
        target = f"{self.bound} {self.target:g}"
        return f"{figure}  {target:13} {'met' if self.is_met else 'MISSED'}"


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float


def cpu_seconds(work: Callable[[Input], object], inputs: Sequence[Input]) -> float:
    """The inputs outlive the clock, so that freeing their trees is charged to nobody."""
    gc.collect()
    start = time.process_time()
    for each in inputs:
        work(each)
    return time.process_time() - start


def usage_of(*arguments: object, cwd: Path | None = None) -> Usage:
    """Run Python with these arguments, which must succeed."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    printed = subprocess.check_output(command, cwd=cwd)
    seconds, cpu, peak = map(float, printed.split())
    return Usage(seconds, cpu, peak / (1e6 if sys.platform == "darwin" else 1e3))
