"""Long pages and large folders, made by the tests' generator."""

import csv
import gc
import json
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import scrapy_nary
from benchmarks.measures import Measure, Usage, cpu_seconds, usage_of
from tests.learning.layouts import LAYOUTS, Layout, Row, html, record, word

ROUNDS = 3
FOLDER_SECONDS = 30
TRAINED = ("table", "list", "cards", "rotated", "factorised", "cross")
NARY = ("-m", "scrapy", "nary")
# In one process, so that its CPU time is all of it.
_REFUSED = """
import os, sys
os.environ["LOKY_MAX_CPU_COUNT"] = "1"
from scrapy_nary import train
from scrapy_nary.errors import TrainingError
try:
    train(sys.argv[1])
except TrainingError as error:
    sys.exit("no rule gives" not in str(error))
sys.exit("the labels were not refused")
"""


def _learn(layout: Layout) -> scrapy_nary.Wrapper:
    return scrapy_nary.train([layout.page(seed, missing="price") for seed in range(2)])


def _megabytes(wrapper: scrapy_nary.Wrapper, page: str, rows: list[Row]) -> float:
    """The peak of what Python allocates. The parser's tree is no part of that."""
    gc.collect()
    tracemalloc.start()
    found = wrapper.extract(page)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    if found != rows:
        raise SystemExit(f"its page of {len(rows):,} records gave wrong rows")
    return peak / 1e6


def _seconds(wrapper: scrapy_nary.Wrapper, short: str, long: str) -> list[float]:
    """Ten short pages take turns with a long one, so that both meet the same noise."""
    turns = [
        (cpu_seconds(wrapper.extract, [short] * 10) / 10, cpu_seconds(wrapper.extract, [long]))
        for _ in range(ROUNDS)
    ]
    return [min(times) for times in zip(*turns, strict=True)]


def long_pages() -> Iterator[Measure]:
    print(f"{'1,000 and 10,000 rows':22}{'ms':>16}  times{'MB':>16}  times")
    growths = []
    for name, layout in LAYOUTS.items():
        print(f"{name:22}", end="")
        wrapper = _learn(layout)
        short, long = (layout.page(2, count, missing="price") for count in (1_000, 10_000))
        sizes = [_megabytes(wrapper, *short), _megabytes(wrapper, *long)]
        times = [seconds * 1e3 for seconds in _seconds(wrapper, short[0], long[0])]
        growths.append((times[1] / times[0], sizes[1] / sizes[0]))
        print("".join(f"{few:8.1f}{many:8.1f}{many / few:7.1f}" for few, many in (times, sizes)), flush=True)
    for what, figures in zip(("time", "memory"), zip(*growths, strict=True), strict=True):
        yield Measure(f"10,000 rows against 1,000, worst layout: {what}", max(figures), "at most", 12)


def _wide_table(seed: int, count: int) -> tuple[str, list[Row]]:
    """Six columns, which make 12 MB of 100,000 rows."""
    rng = Random(seed)
    rows = [{**record(rng), "maker": word(rng), "stock": str(rng.randrange(9999))} for _ in range(count)]
    header = "".join(f"<th>{name.title()}</th>" for name in rows[0])
    lines = ("<tr>" + "".join(f"<td>{value}</td>" for value in row.values()) + "</tr>\n" for row in rows)
    return html(f"<table><tr>{header}</tr>{''.join(lines)}</table>"), rows


def _extract(folder: Path, count: int, rounds: int) -> Usage:
    """The quickest of some runs of the command on a page of `count` rows."""
    page, rows = _wide_table(2, count)
    (folder / "page.html").write_text(page)
    command = (*NARY, "extract", "wrapper.json", "page.html", "-o", "rows.csv")
    used = min((usage_of(*command, cwd=folder) for _ in range(rounds)), key=lambda it: it.cpu_seconds)
    with (folder / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        if list(csv.DictReader(file)) != rows:
            raise SystemExit(f"the page of {count:,} records gave wrong rows")
    size = f"{count:7,} rows, a page of {len(page) / 1e6:4.1f} MB"
    print(f"{size} {used.cpu_seconds:6.1f} CPU s {used.megabytes:6.0f} MB", flush=True)
    return used


def largest_page() -> Iterator[Measure]:
    """`scrapy nary extract` as a whole process. The time of a very short page is taken as its start-up."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        scrapy_nary.train([_wide_table(seed, 10) for seed in range(2)]).save(folder / "wrapper.json")
        start, quarter = (_extract(folder, count, ROUNDS) for count in (10, 25_000))
        whole = _extract(folder, 100_000, 1)
    growth = (whole.cpu_seconds - start.cpu_seconds) / (quarter.cpu_seconds - start.cpu_seconds) / 4
    yield Measure("extract on 100,000 rows: peak memory", whole.megabytes, "at most", 500, "MB")
    yield Measure("extract on 100,000 rows against 25,000: time a row", growth, "at most", 1.2)


def training() -> Iterator[Measure]:
    usages = []
    for name in TRAINED:
        page, rows = LAYOUTS[name].page(0, 2_000, missing="price")
        with TemporaryDirectory() as folder:
            Path(folder, "a.html").write_text(page)
            Path(folder, "a.json").write_text(json.dumps(rows))
            usages.append(used := usage_of(*NARY, "train", folder, "-o", Path(folder, "wrapper.json")))
        print(
            f"{name:20} {used.seconds:6.1f} s {used.cpu_seconds:6.1f} CPU s {used.megabytes:6.0f} MB",
            flush=True,
        )
    name = "training on 2,000 labelled rows, worst layout"
    yield Measure(f"{name}: CPU time", max(used.cpu_seconds for used in usages), "at most", 30, "s")
    yield Measure(f"{name}: memory", max(used.megabytes for used in usages), "at most", 1000, "MB")


def bounded_training() -> Iterator[Measure]:
    """Three labels on a very long page; and labels whose columns were each shuffled, which no rule fits."""
    page, rows = _wide_table(0, 100_000)
    with TemporaryDirectory() as folder:
        Path(folder, "a.html").write_text(page)
        Path(folder, "a.json").write_text(json.dumps([rows[0], rows[50_000], rows[-1]]))
        used = usage_of(*NARY, "train", folder, "-o", Path(folder, "wrapper.json"))
        if scrapy_nary.Wrapper.load(Path(folder, "wrapper.json")).extract(page) != rows:
            raise SystemExit("the page of 100,000 records gave wrong rows")
    yield Measure("training on 3 of 100,000 rows: CPU time", used.cpu_seconds, "at most", 60, "s")
    yield Measure("training on 3 of 100,000 rows: memory", used.megabytes, "at most", 1500, "MB")
    rng = Random(0)
    with TemporaryDirectory() as folder:
        for seed in range(2):
            page, rows = _wide_table(seed, 1_000)
            labels = [{column: rng.choice(rows)[column] for column in rows[0]} for _ in range(30)]
            Path(folder, f"{seed}.html").write_text(page)
            Path(folder, f"{seed}.json").write_text(json.dumps(labels))
        used = usage_of("-c", _REFUSED, folder)
    yield Measure("refusing labels that no rule fits: CPU time", used.cpu_seconds, "at most", 30, "s")


def jobs() -> Iterator[Measure]:
    """In wall time, so it needs two idle cores."""
    wrapper = _learn(LAYOUTS["cards"])
    pages = [LAYOUTS["cards"].page(seed, 200, missing="price")[0] for seed in range(50)]
    count = round(FOLDER_SECONDS * len(pages) / cpu_seconds(wrapper.extract, pages))
    with TemporaryDirectory() as name:
        folder = Path(name)
        wrapper.save(folder / "wrapper.json")
        (folder / "pages").mkdir()
        for n in range(count):
            (folder / f"pages/{n:06}.html").write_text(pages[n % len(pages)])
        extract = (*NARY, "extract", "wrapper.json", "pages")
        one, two = (usage_of(*extract, "--jobs", n, "-o", f"{n}.csv", cwd=folder) for n in (1, 2))
        if (folder / "1.csv").read_bytes() != (folder / "2.csv").read_bytes():
            raise SystemExit("one job and two jobs gave different files")
    print(f"{count:,} pages: one job {one.seconds:.1f} s, two jobs {two.seconds:.1f} s")
    yield Measure("extract --jobs 2 against one job", one.seconds / two.seconds, "at least", 1.6)
