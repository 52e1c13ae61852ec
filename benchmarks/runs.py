"""A saved run of the speed part, which a later run is held against."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import zip_longest
from pathlib import Path

from benchmarks.corpus import Rows
from scrapy_nary.files import replacing


@dataclass(frozen=True)
class Result:
    """A task's cost in parses, and the rows of each of its test pages."""

    parses: float
    rows: Mapping[str, Rows]

    def changes_since(self, earlier: "Result") -> Iterator[str]:
        """The first row that differs on each page. Order and white space count."""
        for page in sorted({*self.rows, *earlier.rows}):
            pairs = enumerate(zip_longest(earlier.rows.get(page, ()), self.rows.get(page, ())), 1)
            for number, (old, new) in pairs:
                if old != new:
                    yield f"{page}, row {number}: was {old}, is {new}"
                    break


Run = dict[str, Result]


def load(path: Path) -> Run:
    return {name: Result(**result) for name, result in json.loads(path.read_bytes()).items()}


def save(run: Run, path: Path) -> None:
    with replacing(path) as file:
        file.write(json.dumps({name: asdict(result) for name, result in run.items()}).encode())
