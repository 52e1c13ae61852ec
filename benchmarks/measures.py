"""A figure beside its target, and the clocks that give figures."""

import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

Input = TypeVar("Input")


@dataclass(frozen=True)
class Measure:
    name: str
    figure: float
    bound: Literal["at least", "at most"]
    target: float
    unit: str = "times"

    @property
    def is_met(self) -> bool:
        return self.figure >= self.target if self.bound == "at least" else self.figure <= self.target

    def __str__(self) -> str:
        target, verdict = f"{self.bound} {self.target:g}", "met" if self.is_met else "MISSED"
        return f"{self.name:62} {self.figure:8.2f} {self.unit:5}  {target:13} {verdict}"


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
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Usage(time.perf_counter() - start, used.ru_utime + used.ru_stime, megabytes)
