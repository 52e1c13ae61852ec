"""Drift and repair on a corpus of labelled sites, put through redesigns. Run it from the project's root:

    python -m benchmarks.redesign CORPUS [drift] [empty] [cost] [repair] [removed]

CORPUS has a folder for each task, with `train/` and `test/` pages, each beside a `.json` of its rows.
docs/drift.md gives the method.
"""

import argparse
import json
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from statistics import geometric_mean, mean

from lxml import etree
from scrapy.http import HtmlResponse

import scrapy_nary
from benchmarks.redesigns import REDESIGNS, emptied, redesigned, without
from scrapy_nary.drift.check import Drift
from scrapy_nary.drift.monitor import DriftWatch
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import Document, parse
from scrapy_nary.page.text import squeeze
from scrapy_nary.repair import RepairError, repair

PAGES = 3
RUN = 10_000

Rows = list[dict[str, str | None]]


@dataclass(frozen=True)
class Site:
    """A task's wrapper, and its test pages after one redesign."""

    task: str
    redesign: str
    wrapper: Wrapper
    pages: list[Document]
    rows: list[Rows]

    def __str__(self) -> str:
        return f"{self.task:30} {self.redesign or 'unchanged':10}"

    @property
    def given(self) -> int:
        """How many pages repair is given."""
        return min(PAGES, len(self.pages) - 1)

    @property
    def shows_every_column(self) -> bool:
        rows = [row for page in self.rows[: self.given] for row in page]
        return all(any(row[column] for row in rows) for column in self.wrapper.columns)

    def f1(self, wrapper: Wrapper, start: int = 0) -> float:
        """On whole rows, over the pages from number `start`."""
        hits = size = 0
        for page, rows in zip(self.pages[start:], self.rows[start:], strict=True):
            found, wanted = (Counter(map(self.key, it)) for it in (wrapper.extract(page, warn=False), rows))
            hits += (found & wanted).total()
            size += found.total() + wanted.total()
        return 2 * hits / size

    def key(self, row: dict) -> tuple:
        return tuple(row[column] and squeeze(row[column]) for column in self.wrapper.columns)

    def drifts(self) -> list[Drift]:
        watch = DriftWatch(self.wrapper)
        seen = [
            drift for page in self.pages for drift in watch.see(page, self.wrapper.extract(page, warn=False))
        ]
        return seen + watch.finish()


def sites(options: argparse.Namespace, redesigns: Sequence[str]) -> Iterator[Site]:
    """A redesign that changes no page of a task, as when it has no table, is left out."""
    for task in sorted(path.parent for path in options.corpus.glob("*/task.json")):
        paths = sorted(task.glob("test/*.html"))
        if not paths or not re.search(options.tasks, task.name):
            continue
        wrapper = _trained(task, options.cache)
        rows = [json.loads(path.with_suffix(".json").read_bytes()) for path in paths]
        originals = [path.read_bytes() for path in paths]
        plain = [redesigned(page, "") for page in originals]
        names = [name for name in redesigns if name and re.search(options.redesigns, name)]
        random.Random(task.name).shuffle(names)
        left = options.sample
        for name in [""] * ("" in redesigns) + names:
            if name and not left:
                break
            pages = [redesigned(page, name) for page in originals] if name else originals
            if pages != plain or not name:
                left -= bool(name)
                documents = [parse(page, path.name) for page, path in zip(pages, paths, strict=True)]
                yield Site(task.name, name, wrapper, documents, rows)


def _trained(task: Path, cache: Path | None) -> Wrapper:
    if cache is None:
        return scrapy_nary.train(task / "train")
    if not (path := cache / f"{task.name}.json").exists():
        scrapy_nary.train(task / "train").save(path)
    return Wrapper.load(path)


def drift(options: argparse.Namespace) -> bool:
    alarms, before = defaultdict(list), {}
    for site in sites(options, ["", *REDESIGNS]):
        score, drifts = site.f1(site.wrapper), site.drifts()
        if not site.redesign:
            before[site.task] = score
        is_broken = score < 0.9 and score < before[site.task] - 0.01
        group = "unchanged" if not site.redesign else "broken" if is_broken else "still working"
        alarms[group].append(bool(drifts))
        if bool(drifts) != (group == "broken"):
            print(f"{site} F1 {score:.3f} {drifts[0].detail if drifts else 'NO DRIFT'}", flush=True)
    for group, raised in alarms.items():
        print(f"{group}: drift on {sum(raised)} of {len(raised)}")
    return all(alarms["broken"]) and 20 * sum(alarms["unchanged"]) <= len(alarms["unchanged"])


def empty(options: argparse.Namespace) -> bool:
    """List pages with no records must raise nothing."""
    raised = []
    for site in (it for it in sites(options, [""]) if max(map(len, it.rows)) > 1):
        drifts = replace(site, pages=[emptied(page, site.wrapper) for page in site.pages]).drifts()
        raised.append(bool(drifts))
        if drifts:
            print(f"{site.task:30} {drifts[0].detail}", flush=True)
    print(f"without records: drift on {sum(raised)} of {len(raised)}")
    return 20 * sum(raised) <= len(raised)


def cost(options: argparse.Namespace) -> bool:
    """Watching a run of `RUN` pages, closer looks included, against the bare parse of as many."""
    shares = []
    for site in sites(options, [""]):
        bodies = [etree.tostring(page.root, method="html") for page in site.pages]
        start = time.process_time()
        for body in bodies * 5:
            _ = HtmlResponse("file:", body=body).selector
        parsing = (time.process_time() - start) / (5 * len(bodies))
        pages = [(page, rows) for page in site.pages if (rows := site.wrapper.extract(page))]
        watch, start = DriftWatch(site.wrapper), time.process_time()
        for page, rows in islice(cycle(pages), RUN):
            watch.see(page, rows)
        shares.append((time.process_time() - start) / RUN / parsing)
    print(f"cost: {geometric_mean(shares):.1%} of the parse (geometric mean), at most {max(shares):.1%}")
    return geometric_mean(shares) < 0.1


def stale(site: Site) -> Rows:
    """An earlier crawl of the site: a fifth of the rows are not in it, and a fifth of the values differ."""
    chance = random.Random(site.task)
    rows = [row for page in site.rows for row in page if chance.random() > 0.2]
    return [
        {name: _outdated(it, chance) if it and chance.random() < 0.2 else it for name, it in row.items()}
        for row in rows
    ]


def _outdated(value: str, chance: random.Random) -> str:
    changed = re.sub(r"\d", lambda _: str(chance.randrange(10)), value)
    return changed if changed != value else f"{value} (old)"


def repaired(site: Site, known: Rows) -> tuple[float | None, str]:
    """F1 on the pages that repair did not see, or None and the reason if it refuses."""
    try:
        return site.f1(repair(site.wrapper, site.pages[: site.given], known=known).wrapper, site.given), ""
    except RepairError as error:
        return None, str(error).splitlines()[0]


def repairs(options: argparse.Namespace) -> bool:
    scores = defaultdict(list)
    for site in sites(options, list(REDESIGNS)):
        for mode, known in ("with known rows", stale(site)), ("without", []):
            start = time.process_time()
            score, reason = repaired(site, known)
            scores[mode].append((score, site.redesign, site.shows_every_column))
            print(
                f"{site} {mode:16} {score or 0:.3f} {time.process_time() - start:5.1f} s {reason}", flush=True
            )
    for mode, results in scores.items():
        groups = {"all redesigns": results, "pages show every column": [it for it in results if it[2]]}
        groups |= {name: [it for it in results if it[1] == name] for name in REDESIGNS}
        for name, group in ((name, [it[0] for it in group]) for name, group in groups.items() if group):
            refused, poor = group.count(None), sum(it is not None and it < 0.9 for it in group)
            average = mean(it or 0 for it in group)
            print(
                f"{mode}, {name}: mean F1 {average:.3f} in {len(group)}; {refused} refused; {poor} below 0.9"
            )
    means = [mean(it[0] or 0 for it in results) for results in scores.values()]
    return means[0] >= 0.95 and means[1] >= 0.88


def removed(options: argparse.Namespace) -> bool:
    """A column that a site has dropped must not be filled, unless its values are elsewhere on it."""
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for site in sites(options, [""]):
        for column in site.wrapper.columns:
            pages = [without(page, site.wrapper, column) for page in site.pages]
            if None in pages:
                continue
            changed = replace(site, pages=[parse(redesigned(page, "renamed")) for page in pages])
            for mode, known in ("with known rows", stale(site)), ("without", []):
                outcomes[mode][outcome := _outcome(changed, column, known)] += 1
                if outcome != "refused":
                    print(f"{site.task:30} no {column}, {mode}: {outcome}", flush=True)
    for mode, counts in outcomes.items():
        print(f"{mode}:", ", ".join(f"{outcome} {count}" for outcome, count in counts.items()))
    return not any(counts["wrong"] or counts["lost in silence"] for counts in outcomes.values())


def _outcome(site: Site, column: str, known: Rows) -> str:
    try:
        result = repair(site.wrapper, site.pages[: site.given], known=known)
    except RepairError:
        return "refused"
    rows = [row for page in site.pages for row in result.wrapper.extract(page, warn=False)]
    if not (values := Counter(squeeze(row[column]) for row in rows if row[column])):
        return "unchecked" if column in result.unchecked else "lost in silence"
    wanted = Counter(squeeze(row[column]) for page in site.rows for row in page if row[column])
    return "found elsewhere" if (values & wanted).total() >= 0.9 * values.total() else "wrong"


PARTS = {"drift": drift, "empty": empty, "cost": cost, "repair": repairs, "removed": removed}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--tasks", default="", metavar="RE", help="only the tasks whose names match")
    parser.add_argument("--redesigns", default="", metavar="RE", help="only the redesigns whose names match")
    parser.add_argument(
        "--sample",
        type=int,
        default=len(REDESIGNS),
        metavar="N",
        help="only N redesigns a task, drawn by its name",
    )
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keep the trained wrappers here")
    options = parser.parse_args()
    met = [PARTS[part](options) for part in options.parts or PARTS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
