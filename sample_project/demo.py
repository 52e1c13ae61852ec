"""What `make demo` runs: start the shop, crawl it with no labels, then with labels, and again a day later."""

import csv
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from http.client import HTTPConnection
from pathlib import Path

from demo_site.server import serving
from rich import box
from rich.console import Console
from rich.table import Table

PROJECT = Path(__file__).resolve().parent
DISCOVERED = PROJECT / "discovered.csv"
OUTPUT = PROJECT / "products.csv"
CHANGES = PROJECT / "changes.csv"
SHOWN = ("name", "maker", "price", "was", "rating", "material", "weight")

console = Console(highlight=False, soft_wrap=True)


def step(title: str) -> None:
    console.print(f"\n{title}", style="bold", markup=False)


def scrapy(*args: str) -> None:
    console.print(f"$ scrapy {shlex.join(args)}", style="cyan", markup=False)
    if status := subprocess.run([sys.executable, "-m", "scrapy", *args], cwd=PROJECT).returncode:
        sys.exit(status)


def show(title: str, columns: Sequence[str], rows: Iterable[Mapping[str, str]]) -> None:
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(row[column] or "[dim]-[/]" for column in columns))
    step(title)
    Console(width=None if console.is_terminal else 100).print(table)


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def main() -> None:
    with serving() as site:
        step("1. With no labels: find the table, page through the results and open each product")
        scrapy("nary", "discover", f"{site}/search?q=lamp", "--details", "-O", DISCOVERED.name)
        step("2. Correct it with a few labelled rows: your own names, just the rating's number, the tags")
        for name in ("products", "details"):
            scrapy("nary", "train", f"examples/{name}", "-o", f"shop/wrappers/{name}.json")
        step("3. Crawl with those wrappers, from the shop's search form")
        crawl = "crawl", "products", "-a", f"site={site}", "-a", "query=lamp", "-O", OUTPUT.name
        scrapy(*crawl)
        show("4. The rows (a dash is a value that the page does not have)", SHOWN, read(OUTPUT))
        step("5. A day passes in the shop. Crawl it again, and ask what changed")
        (shop := HTTPConnection(site.removeprefix("http://"))).request("GET", "/tomorrow")
        shop.getresponse().read()
        scrapy(*crawl, "-s", "NARY_KEY=link", "-s", f"NARY_CHANGES={CHANGES.name}")
    show("6. The changes", ("_change", "name", "price", "_before"), read(CHANGES))
    step(f"The rows, with their links and tags, are in {OUTPUT}, and the changes in {CHANGES}")


if __name__ == "__main__":
    main()
