"""Build tasks from the pages in Debian packages. Nothing is installed, so it needs no root."""

import json
import shutil
import subprocess
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import Page, Rows
from benchmarks.debian_scripts import Source

MAX_PAGES = 12  # Two to train on, and ten to score.
MAX_PAGE_BYTES = 150_000  # Or one long page would take most of a task's time and hold most of its rows.
MIN_TRAINING_ROWS = 3  # Nobody would teach a list from a page of one row.


class BuildError(Exception):
    pass


class NoAptError(BuildError):
    pass


def build(sources: Sequence[Source], cache: Path) -> list[Path]:
    """The folders of the tasks. Packages are kept between runs, and tasks are made anew."""
    return [
        _write_task(source, _package(source.package, cache / "packages"), cache / "tasks" / source.name)
        for source in sources
    ]


def _run(*command: str | Path, cwd: Path) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise BuildError(f"`{' '.join(map(str, command))}` failed: {done.stderr.strip()}")
    return done.stdout.strip()


def _package(name: str, packages: Path) -> Path:
    """A folder with the package's files, and its version in `VERSION`."""
    folder = packages / name
    if folder.exists():
        return folder
    if missing := [program for program in ("apt-get", "dpkg-deb") if not shutil.which(program)]:
        raise NoAptError(
            f"the Debian tasks need {' and '.join(missing)}. Run this on Debian 12 or in a container of it,"
            " or name a folder of tasks with --corpus"
        )
    print(f"downloading {name}", flush=True)
    packages.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=packages) as temporary:
        work = Path(temporary)
        try:
            _run("apt-get", "download", name, cwd=work)
        except BuildError as error:
            raise BuildError(f"{error}\nIf the package lists are old, run `apt-get update`.") from None
        [archive] = work.glob("*.deb")
        _run("dpkg-deb", "-x", archive.name, "files", cwd=work)
        (work / "files/VERSION").write_text(_run("dpkg-deb", "-f", archive.name, "Version", cwd=work))
        (work / "files").rename(folder)
    return folder


def _labelled_pages(source: Source, package: Path) -> dict[Path, Rows]:
    """Pages that have rows, spread evenly over the names. No copy of a training page may be scored."""
    labelled: dict[Path, Rows] = {}
    for path in sorted(package.rglob(source.pages)):
        if path.is_symlink() or path.stat().st_size > MAX_PAGE_BYTES:
            continue
        rows = list(source.script(Page(path).response().selector))
        if rows and rows not in labelled.values():
            labelled[path] = rows
    paths, count = list(labelled), min(MAX_PAGES, len(labelled))
    return {path: labelled[path] for path in (paths[n * len(paths) // count] for n in range(count))}


def _training_pages(labelled: dict[Path, Rows], columns: Sequence[str], min_rows: int) -> Sequence[Path]:
    """The first two pages that have enough rows and, between them, a value of every column."""
    for pair in combinations([path for path, rows in labelled.items() if len(rows) >= min_rows], 2):
        if all(any(row[column] for path in pair for row in labelled[path]) for column in columns):
            return pair
    return ()


def _write_task(source: Source, package: Path, folder: Path) -> Path:
    origin = f"{source.pages} in {source.package} {(package / 'VERSION').read_text()}"
    remedy = "If the package has changed, correct its script in benchmarks/debian_scripts.py"
    labelled = _labelled_pages(source, package)
    if not labelled:
        raise BuildError(f"{source.name}: the script finds no rows in {origin}. {remedy}")
    columns = list(next(iter(labelled.values()))[0])
    training = _training_pages(labelled, columns, 1 if source.kind == "detail" else MIN_TRAINING_ROWS)
    if not training or len(training) == len(labelled):
        raise BuildError(
            f"{source.name}: {origin} lacks two pages that show every column, and a third to score. {remedy}"
        )
    if folder.exists():
        shutil.rmtree(folder)
    for number, (path, rows) in enumerate(labelled.items()):
        copy = folder / ("train" if path in training else "test") / f"{number:02}-{path.name}"
        copy.parent.mkdir(parents=True, exist_ok=True)
        Page(shutil.copyfile(path, copy)).label(rows)
    about = {"source": origin, "labelled_by": "model-labelled", "kind": source.kind, "columns": columns}
    (folder / "task.json").write_text(json.dumps(about, indent=1))
    return folder
