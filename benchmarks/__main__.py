"""Measure speed and memory against their targets. Run it from the project's root:

    python -m benchmarks [PART...] [--corpus DIR]

It ends with status 1 if a target is missed.
"""

import argparse
import gc
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import long_texts, rivals, scale, speed, startup
from benchmarks.corpus import Task, tasks_in
from benchmarks.measures import Measure

ON_THE_CORPUS: dict[str, Callable[[Sequence[Task]], Iterable[Measure]]] = {
    "speed": speed.measure,
    "rivals": rivals.measure,
}
ON_OUR_OWN_PAGES: dict[str, Callable[[], Iterable[Measure]]] = {
    "long-pages": scale.long_pages,
    "long-texts": long_texts.measure,
    "training": scale.training,
    "jobs": scale.jobs,
    "startup": startup.measure,
}
PARTS = [*ON_THE_CORPUS, *ON_OUR_OWN_PAGES, "crawl"]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", metavar="PART", nargs="*", help=f"{', '.join(PARTS)} (default: all)")
    parser.add_argument(
        "--corpus", metavar="DIR", type=Path, default="../shared/corpus", help="a folder of tasks"
    )
    parser.add_argument("--tasks", metavar="RE", default="", help="only the tasks whose names match")
    parser.add_argument(
        "--wrappers", metavar="DIR", type=Path, help="keep trained wrappers here for later runs"
    )
    return parser


def main(scratch: Path) -> int:
    parser = _parser()
    options = parser.parse_args()
    parts = options.parts or PARTS
    if unknown := [part for part in parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; the parts are {', '.join(PARTS)}")
    store = options.wrappers or scratch
    store.mkdir(parents=True, exist_ok=True)
    tasks = tasks_in(options.corpus, options.tasks, store)
    if not tasks and ON_THE_CORPUS.keys() & parts:
        parser.error(f"{options.corpus} has no such task; name a folder of tasks with --corpus")
    gc.freeze()  # Or each collection would walk all that was imported.
    measures: list[Measure] = []
    crawl_status = 0
    for part in parts:
        print(f"\n== {part}", flush=True)
        if part == "crawl":
            crawl_status = subprocess.call([sys.executable, "-m", "benchmarks.crawl", "speed", "memory"])
        else:
            measures += ON_THE_CORPUS[part](tasks) if part in ON_THE_CORPUS else ON_OUR_OWN_PAGES[part]()
    print("\n== targets", *measures, sep="\n")
    if "crawl" in parts:
        print(f"{'the crawl, with its figures above':93}{'MISSED' if crawl_status else 'met'}")
    return int(bool(crawl_status) or not all(measure.is_met for measure in measures))


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        sys.exit(main(Path(name)))
