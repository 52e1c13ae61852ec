"""Measure accuracy, speed and memory. Run it from the project's root:

    python -m benchmarks [PART...] [--corpus DIR]

With no corpus, it builds tasks from Debian packages. It ends with status 1 if a target is missed, and with 2
if it cannot build the tasks, unless apt is absent and no part was named.
"""

import argparse
import gc
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import (
    accuracy,
    changes,
    clicks,
    debian,
    long_texts,
    no_browser,
    rivals,
    runs,
    scale,
    speed,
    startup,
)
from benchmarks.corpus import Task, tasks_in
from benchmarks.debian_scripts import SOURCES
from benchmarks.measures import Measure
from scrapy_nary import NaryError

CACHE = Path(__file__).parent.parent / ".cache/benchmarks"

ON_TASKS: dict[str, Callable[[Sequence[Task], argparse.Namespace], Iterable[Measure]]] = {
    "accuracy": lambda tasks, options: accuracy.measure(tasks),
    "speed": lambda tasks, options: speed.measure(tasks, options.pages, options.against, options.save_run),
    "first-table": lambda tasks, options: startup.first_table(tasks),
    "clicks": lambda tasks, options: clicks.measure(tasks),
    "rivals": lambda tasks, options: rivals.measure(tasks),
}
ON_OUR_OWN_PAGES: dict[str, Callable[[], Iterable[Measure]]] = {
    "long-pages": scale.long_pages,
    "largest-page": scale.largest_page,
    "long-texts": long_texts.measure,
    "training": scale.training,
    "bounded-training": scale.bounded_training,
    "jobs": scale.jobs,
    "changes": changes.measure,
    "startup": startup.measure,
    "no-browser": no_browser.measure,
}
PARTS = [*ON_TASKS, *ON_OUR_OWN_PAGES, "crawl"]


def _saved_run(name: str) -> runs.Run:
    try:
        return runs.load(Path(name))
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise argparse.ArgumentTypeError(f"{name} is not a file made by --save-run: {error}") from error


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", metavar="PART", nargs="*", help=f"{', '.join(PARTS)} (default: all)")
    parser.add_argument(
        "--corpus", metavar="DIR", type=Path, help="a folder of tasks to use in place of the Debian tasks"
    )
    parser.add_argument("--tasks", metavar="RE", default="", help="only the tasks whose names match")
    parser.add_argument(
        "--wrappers", metavar="DIR", type=Path, help="keep trained wrappers here for later runs"
    )
    parser.add_argument("--retrain", action="store_true", help="drop these tasks' kept wrappers first")
    parser.add_argument(
        "--few-labels", action="store_true", help="time wrappers trained on about three rows a page"
    )
    parser.add_argument("--cache", metavar="DIR", type=Path, default=CACHE, help="where Debian's pages go")
    group = parser.add_argument_group("the speed part")
    group.add_argument(
        "--pages",
        metavar="N",
        type=int,
        default=speed.PAGES_TIMED,
        help="pages to time for each task (default: %(default)s)",
    )
    group.add_argument("--save-run", metavar="FILE", type=Path, help="write each task's rows and cost here")
    group.add_argument(
        "--against",
        metavar="FILE",
        type=_saved_run,
        help="show a saved run's costs, and fail if a row differs",
    )
    return parser


def _tasks(options: argparse.Namespace, store: Path) -> list[Task]:
    if options.corpus:
        return tasks_in(options.corpus, options.tasks, store)
    sources = [source for source in SOURCES if re.search(options.tasks, source.name)]
    return [Task(folder, store) for folder in debian.build(sources, options.cache)]


def _drop_wrappers(tasks: Sequence[Task]) -> None:
    for task in tasks:
        for few_labels in (False, True):
            replace(task, few_labels=few_labels).wrapper_path.unlink(missing_ok=True)


def _trained(tasks: Sequence[Task], part: str, left_out: list[str]) -> list[Task]:
    """The tasks that have a wrapper to time. The others are added to `left_out`."""
    trained = []
    for task in tasks:
        try:
            _ = task.wrapper
        except NaryError as error:
            left_out.append(f"{part} on {task.name}, which does not train: {error}")
        else:
            trained.append(task)
    return trained


def main(scratch: Path) -> int:
    parser = _parser()
    options = parser.parse_args()
    parts = options.parts or PARTS
    if unknown := [part for part in parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; the parts are {', '.join(PARTS)}")
    if options.pages < 1:
        parser.error("--pages must be 1 or more")
    if "speed" not in parts and (options.save_run or options.against is not None):
        parser.error("--save-run and --against need the speed part")
    store = options.wrappers or scratch
    store.mkdir(parents=True, exist_ok=True)
    tasks: list[Task] = []
    left_out: list[str] = []
    build_failed = False
    if on_tasks := [part for part in parts if part in ON_TASKS]:
        try:
            tasks = _tasks(options, store)
        except debian.BuildError as error:
            left_out.append(f"{', '.join(on_tasks)}: {error}")
            parts = [part for part in parts if part not in on_tasks]
            build_failed = bool(options.parts) or not isinstance(error, debian.NoAptError)
        else:
            if not tasks:
                parser.error(f"there is no such task in {options.corpus or 'the Debian tasks'}")
    if options.retrain:
        _drop_wrappers(tasks)
    timed = [replace(task, few_labels=options.few_labels) for task in tasks]
    if "speed" in parts and not options.corpus:
        left_out.append(
            "speed against hand-written parsel: its callbacks are for a corpus's pages (--corpus)"
        )
    gc.freeze()  # Or each collection would walk all that was imported.
    measures: list[Measure] = []
    crawl_status = 0
    for part in parts:
        print(f"\n== {part}", flush=True)
        if part == "crawl":
            crawl_status = subprocess.call([sys.executable, "-m", "benchmarks.crawl", "speed", "memory"])
        elif part in ON_OUR_OWN_PAGES:
            measures += ON_OUR_OWN_PAGES[part]()
        elif (
            usable := tasks
            if part in ("accuracy", "first-table", "clicks")
            else _trained(timed, part, left_out)
        ):
            found = ON_TASKS[part](usable, options)
            # The targets were set on the corpus, and say nothing of other pages.
            measures += [it if options.corpus or it.is_check else replace(it, target=None) for it in found]
    if parts:
        print("\n== figures", *measures, sep="\n")
    if "crawl" in parts:
        print(f"{'the crawl, with its figures above':93}{'MISSED' if crawl_status else 'met'}")
    if left_out:
        print("\n== left out", *left_out, sep="\n")
    if build_failed:
        return 2
    return int(bool(crawl_status) or not all(measure.is_met for measure in measures))


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        sys.exit(main(Path(name)))
