"""What our entry point adds to every `scrapy` command."""

from collections.abc import Iterator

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
