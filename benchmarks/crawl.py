"""Whole crawls against a shop on loopback. Run it from the project's root:

    python -m benchmarks.crawl [speed] [memory] [resume] [workers]

Each part checks its rows, prints its figures, and ends with status 1 if it misses its target.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import scrapy_nary
from tests.crawling.running import FAST, command, in_order, read_rows, redis_server, started, wait_until
from tests.crawling.site import LOGIN, Shop, shop_flow

SPIDERS = Path(__file__).with_name("crawl_spider.py").resolve()
ROUNDS = 5
LEARNT_LIST = """<flow name="shop"><param name="site"/><http url="${site}/list?page=1">
  <paginate next="//a[@rel='next']"><extract wrapper="cards.json"/></paginate></http></flow>"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float


@contextmanager
def workplace(flow: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        Path(name, "flow.xml").write_text(flow)
        yield Path(name)


def whole_command(folder: Path, arguments: Sequence[str]) -> AbstractContextManager[subprocess.Popen]:
    """A process of its own. The tests' forked ones skip the imports, and hide their CPU time and memory."""
    return started(folder, arguments, is_forked=False, stdout=subprocess.DEVNULL)


def timed(folder: Path, arguments: Sequence[str], copies: int = 1) -> Cost:
    """The whole command, from the start of Python to its exit."""
    before, began = os.times(), time.perf_counter()
    with ExitStack() as stack:
        for process in [stack.enter_context(whole_command(folder, arguments)) for _ in range(copies)]:
            errors = process.communicate()[1]
            assert process.returncode == 0, errors
    seconds, after = time.perf_counter() - began, os.times()
    return Cost(seconds, sum(after[2:4]) - sum(before[2:4]))


def speed() -> bool:
    """2,000 pages by a flow and by a hand-written spider, in turns. The median of five rounds counts."""
    with workplace(shop_flow()) as folder, Shop(100, 19) as shop:
        details = _against_a_spider("lists and detail pages", folder, shop, "details")
        with_journal = timed(folder, command(shop, "-sJOBDIR=job", "-Orows.jsonl"))
        print(f"  the flow with JOBDIR, one run: {len(shop.rows()) / with_journal.seconds:,.0f} rows/s")
    with workplace(LEARNT_LIST) as folder, Shop(2000, 20) as shop:
        cards = [{"name": row["name"], "price": row["price"]} for row in map(shop.row, range(40))]
        examples = [(shop.list_page(1), cards[:20]), (shop.list_page(2), cards[20:])]
        scrapy_nary.train(examples).save(folder / "cards.json")
        lists = _against_a_spider("list pages, with a learnt wrapper", folder, shop, "lists")
    return min(details, lists) >= 0.9


def _against_a_spider(title: str, folder: Path, shop: Shop, kind: str) -> float:
    by_hand = ["runspider", str(SPIDERS), f"-asite={shop.url}", f"-akind={kind}", *FAST, "-LWARNING"]
    commands = {"flow": command(shop), "spider": by_hand}
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, arguments in commands.items():
            costs[name].append(timed(folder, [*arguments, f"-O{name}.jsonl"]))
    rows = in_order(read_rows(folder / "flow.jsonl"))
    assert rows == in_order(read_rows(folder / "spider.jsonl")) and len(rows) == len(shop.rows())
    print(f"{title}: {len(shop.served):,} pages, {len(rows):,} rows")
    rates = {name: len(rows) / statistics.median(it.seconds for it in costs[name]) for name in costs}
    for name, rate in rates.items():
        cpu_seconds = statistics.median(it.cpu_seconds for it in costs[name])
        print(f"  {name}: {rate:,.0f} rows/s, {cpu_seconds:.2f} s of CPU")
    print(f"  flow / spider: {rates['flow'] / rates['spider']:.2f} (target: 0.9)")
    return rates["flow"] / rates["spider"]


def memory() -> bool:
    """100,000 pages with JOBDIR. The figure is the most resident memory so far, which Linux reports."""
    with workplace(shop_flow()) as folder, Shop(2000, 49) as shop:
        peaks = {}
        with whole_command(folder, command(shop, "-sJOBDIR=job", "-Orows.csv")) as process:
            began = time.perf_counter()
            for pages in (2_000, 10_000, 50_000, 99_900):
                wait_until(lambda pages=pages: len(shop.served) >= pages, seconds=3600)
                status = Path(f"/proc/{process.pid}/status").read_text()
                peaks[pages] = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
                shop.hits.clear()
            assert process.wait() == 0
        assert in_order(read_rows(folder / "rows.csv")) == in_order(shop.rows())
    print(f"{len(shop.served):,} pages in {time.perf_counter() - began:.0f} s (target: under 500 MB)")
    for pages, peak in peaks.items():
        print(f"  after {pages:,} pages: {peak:.0f} MB")
    return max(peaks.values()) < 500


def _faulty_shop() -> Shop:
    shop = Shop(100, 19, password="hunter2", session_pages=150, faults=0.02)
    shop.retry_after, shop.slow_seconds = "1", 1
    return shop


def _report_faults(title: str, shop: Shop, rows: list[dict], began: float) -> tuple[int, int]:
    found, wanted = Counter(map(json.dumps, rows)), Counter(map(json.dumps, shop.rows()))
    missing, extra = (wanted - found).total(), (found - wanted).total()
    again = sum(count - 1 for path, count in shop.served.items() if path != "/home")
    print(f"{title}: 2,000 pages in {time.perf_counter() - began:.0f} s, {shop.logins} logins")
    print(f"  injected: {dict(sorted(shop.injected.items()))}")
    print(f"  {len(rows):,} rows, {missing} missing, {extra} extra; {again} pages fetched again")
    return missing, extra


def resume() -> bool:
    """A faulty site, and five kills at random moments."""
    with workplace(shop_flow(LOGIN)) as folder, _faulty_shop() as shop:
        arguments = command(shop, "-apassword=hunter2", "-sJOBDIR=job", "-Orows.csv", "-Orows.jsonl")
        began = time.perf_counter()
        for pages in range(300, 1800, 300):
            with whole_command(folder, arguments):
                wait_until(lambda pages=pages: len(shop.served) >= pages)
                time.sleep(random.random() / 2)
        timed(folder, arguments)
        rows = read_rows(folder / "rows.csv")
        assert rows == read_rows(folder / "rows.jsonl")
        return _report_faults("killed five times", shop, rows, began) == (0, 0)


def workers() -> bool:
    """Three workers on the faulty site, one of them killed. Then the rate of one worker and of two."""
    with redis_server() as url:
        options = [f"-sNARY_REDIS_URL={url}", "-Orows.jsonl"]
        with workplace(shop_flow(LOGIN)) as folder, _faulty_shop() as shop:
            arguments, began = command(shop, "-apassword=hunter2", *options), time.perf_counter()
            with ExitStack() as stack:
                killed, *others = (stack.enter_context(whole_command(folder, arguments)) for _ in range(3))
                wait_until(lambda: len(shop.served) >= 800)
                killed.kill()
                assert [worker.wait() for worker in others] == [0, 0]
            missing, _ = _report_faults("three workers, one killed", shop, _all_rows(folder), began)
        for delay, lists in ((0, 200), (0.1, 40)):
            print(f"{lists * 50:,} pages, each answered after {delay * 1000:.0f} ms")
            for copies in (1, 2):
                with workplace(shop_flow()) as folder, Shop(lists, 49) as shop:
                    shop.delay = delay
                    cost = timed(folder, command(shop, *options), copies)
                    assert in_order(_all_rows(folder)) == in_order(shop.rows())
                    print(f"  {copies} worker(s): {len(shop.rows()) / cost.seconds:,.0f} rows/s")
    return missing == 0


def _all_rows(folder: Path) -> list[dict]:
    return [row for path in folder.glob("rows*.jsonl") for row in read_rows(path)]


PARTS: dict[str, Callable[[], bool]] = {part.__name__: part for part in (speed, memory, resume, workers)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"unknown part {unknown.pop()!r}; choose from: {', '.join(PARTS)}")
    results = [PARTS[name]() for name in sys.argv[1:] or PARTS]
    sys.exit(0 if all(results) else 1)
