"""Extraction against autoscraper and scrapely, which need an environment of their own."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean, mean

from benchmarks.corpus import Task
from benchmarks.measures import Measure
from benchmarks.speed import f1, ours, race

ENVIRONMENT = Path(__file__).parent.parent / ".venv-rivals"
PYTHON = ENVIRONMENT / "bin/python"
PACKAGES = "autoscraper==1.1.14 beautifulsoup4==4.12.3 w3lib==1.22.0 numpy six cython setuptools wheel"
TARGETS = {"autoscraper": 5, "scrapely": 3}


def _can_import(library: str) -> bool:
    return (
        PYTHON.exists()
        and not subprocess.run([PYTHON, "-c", f"import {library}"], capture_output=True).returncode
    )


def _install() -> list[str]:
    """The libraries that can be raced. scrapely needs a C compiler."""
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet"]
    if not _can_import("autoscraper"):
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run([*pip, *PACKAGES.split()], check=True)
    if not _can_import("scrapely"):
        subprocess.run(
            [*pip, "--no-build-isolation", "scrapely==0.14.1"], env={**os.environ, "CYTHONIZE": "1"}
        )
    if _can_import("scrapely"):
        return list(TARGETS)
    print("scrapely did not install, and is left out")
    return ["autoscraper"]


def _run(library: str, task: Task) -> tuple[float, float]:
    """Seconds a page, and F1."""
    order = {
        part: [
            {"path": str(page.path), "encoding": page.encoding, "rows": page.rows}
            for page in task.pages(part)
        ]
        for part in ("train", "test")
    }
    command = [str(PYTHON), "-W", "ignore", str(Path(__file__).with_name("rival_worker.py")), library]
    done = subprocess.run(command, input=json.dumps(order), stdout=subprocess.PIPE, text=True, check=True)
    seconds, found = json.loads(done.stdout)
    return seconds, task.f1(found)


def measure(tasks: Sequence[Task]) -> Iterator[Measure]:
    libraries = _install()
    print(f"{'ms a page':30}" + "".join(f"{name:>12}     F1" for name in ("ours", *libraries)))
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in ("ours", *libraries)}
    for task in tasks:
        results["ours"].append((race(task, {"ours": ours(task)})["ours"], f1(task, ours(task))))
        for library in libraries:
            results[library].append(_run(library, task))
        cells = (f"{runs[-1][0] * 1e3:12.2f}  {runs[-1][1]:.3f}" for runs in results.values())
        print(f"{task.name:30}{''.join(cells)}", flush=True)
    print(f"{'mean':30}" + "".join(f"{mean(run[1] for run in runs):19.3f}" for runs in results.values()))
    for library in libraries:
        gains = [theirs[0] / own[0] for theirs, own in zip(results[library], results["ours"], strict=True)]
        useful = [gain for gain, run in zip(gains, results[library], strict=True) if run[1] >= 0.5]
        if useful:  # A rival that finds nothing has little to do.
            print(f"{geometric_mean(useful):.2f} times {library} where its F1 is 0.5 or more ({len(useful)})")
        name = f"pages a second against {library}, {len(gains)} tasks"
        yield Measure(name, geometric_mean(gains), "at least", TARGETS[library])
