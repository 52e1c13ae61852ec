"""What our entry point adds to every `scrapy` command, and how soon `discover` shows a table."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.corpus import Task
from benchmarks.measures import Measure, usage_of

ROUNDS = 20
# Runs `scrapy version` without the commands that are named as arguments.
VERSION = """
import sys
from scrapy import cmdline

installed = cmdline.entry_points
cmdline.entry_points = lambda **where: [it for it in installed(**where) if it.name not in sys.argv]
try:
    cmdline.execute(["scrapy", "version"])
finally:
    assert ("scrapy_nary" in sys.modules) != ("nary" in sys.argv)
"""


def measure() -> Iterator[Measure]:
    runs = [(usage_of("-c", VERSION), usage_of("-c", VERSION, "nary")) for _ in range(ROUNDS)]
    with_us, without = (min(used.cpu_seconds for used in each) * 1e3 for each in zip(*runs, strict=True))
    print(f"scrapy version: {with_us:.0f} ms with us, {without:.0f} ms without (CPU time, best of {ROUNDS})")
    yield Measure("time added to `scrapy version`", with_us - without, "at most", 30, "ms")


def first_table(tasks: Sequence[Task]) -> Iterator[Measure]:
    """The command gets five saved pages, and is stopped once it prints a table. Its imports count."""
    seconds = []
    for task in tasks:
        pages = [str(it.path) for it in (*task.pages("train"), *task.pages("test"))][:5]
        command, before = [sys.executable, "-um", "scrapy", "nary", "discover", *pages], sum(os.times()[2:4])
        with (
            TemporaryDirectory() as scratch,
            subprocess.Popen(
                command, stdout=subprocess.PIPE, env={**os.environ, "TMPDIR": scratch}
            ) as process,
        ):
            has_table = any(line.startswith(b"Table ") for line in process.stdout or ())
            process.kill()
        seconds.append(sum(os.times()[2:4]) - before)
        print(f"{task.name:30} {seconds[-1]:5.1f} CPU s{'' if has_table else ', no table'}", flush=True)
    yield Measure(f"discover's first table, median of {len(tasks)} tasks", median(seconds), "at most", 3, "s")
