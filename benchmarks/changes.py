"""``--changes`` on a million rows: `scrapy nary crawl` as a whole process, against a site on loopback."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.measures import Measure, Usage, usage_of
from scrapy_nary.tables.formats import write_rows
from tests.crawling.running import FAST
from tests.crawling.site import Response, Site

PAGE_ROWS = 1_000
COLUMNS = "sku", "name", "price", "link"
FLOW = """<flow name="shop"><param name="site"/><param name="pages"/>
  <for-each range="1..${pages}" as="number">
    <http url="${site}/list?page=${number}">
      <for-each jmespath="@" as="lamp"><item from="lamp"/></for-each>
    </http>
  </for-each>
</flow>"""


def _row(number: int, *, is_today: bool) -> dict[str, Any]:
    """Of each hundred rows, one has a new price today, and one a new key. Keys come in no order."""
    sku = f"{number * 2654435761 % (1 << 32):010}{'b' if is_today and number % 100 == 1 else ''}"
    price = number % 400 + (0.25 if is_today and number % 100 == 2 else 0.5)
    return {"sku": sku, "name": f"Desk lamp {number}", "price": price, "link": f"https://shop.example/{sku}"}


def _page(hit: Any) -> Response:
    end = int(hit.values["page"]) * PAGE_ROWS
    rows = [_row(number, is_today=True) for number in range(end - PAGE_ROWS, end)]
    return Response(json.dumps(rows), headers={"Content-Type": "application/json"})


def second_day(count: int, suffix: str = "csv") -> Usage:
    with TemporaryDirectory() as name, Site({"/list": _page}) as site:
        folder = Path(name)
        (folder / "flow.xml").write_text(FLOW)
        write_rows(folder / f"rows.{suffix}", COLUMNS, (_row(it, is_today=False) for it in range(count)))
        command = (
            "-m",
            "scrapy",
            "nary",
            "crawl",
            "flow.xml",
            f"-asite={site.url}",
            f"-apages={count // PAGE_ROWS}",
        )
        used = usage_of(
            *command, *FAST, f"-Orows.{suffix}", "--key=sku", "--changes=changes.jsonl", cwd=folder
        )
        found = Counter(
            json.loads(it)["_change"] for it in (folder / "changes.jsonl").read_bytes().splitlines()
        )
    if found != dict.fromkeys(("added", "changed", "removed"), count // 100):
        raise SystemExit(f"{count:,} rows gave the wrong changes: {found}")
    print(f"{count:9,} rows in {suffix:8}{used.cpu_seconds:6.1f} CPU s {used.megabytes:6.0f} MB", flush=True)
    return used


def measure() -> Iterator[Measure]:
    """The time of the shortest crawl is taken as its start-up."""
    start, tenth, whole = map(second_day, (PAGE_ROWS, 100_000, 1_000_000))
    growth = (whole.cpu_seconds - start.cpu_seconds) / (tenth.cpu_seconds - start.cpu_seconds) / 10
    yield Measure(
        "crawl with --changes on a million rows: peak memory", whole.megabytes, "at most", 300, "MB"
    )
    yield Measure("a million rows against 100,000: time a row", growth, "at most", 1.3)
