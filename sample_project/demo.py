"""What `make demo` runs: train the wrappers, start the shop, crawl it and show the rows."""

import csv
import shlex
import subprocess
import sys
from pathlib import Path

from demo_site.server import serving
from rich import box
from rich.console import Console
from rich.table import Table

PROJECT = Path(__file__).resolve().parent
OUTPUT = PROJECT / "products.csv"
SHOWN = ("name", "maker", "price", "was", "rating", "material", "weight")

console = Console(highlight=False, soft_wrap=True)


def step(title: str) -> None:
    console.print(f"\n{title}", style="bold", markup=False)


def scrapy(*args: str) -> None:
    console.print(f"$ scrapy {shlex.join(args)}", style="cyan", markup=False)
    if status := subprocess.run([sys.executable, "-m", "scrapy", *args], cwd=PROJECT).returncode:
        sys.exit(status)


def main() -> None:
    step("1. Learn from saved pages and the values wanted from them")
    for name in ("products", "details"):
        scrapy("nary", "train", f"examples/{name}", "-o", f"shop/wrappers/{name}.json")
    with serving() as site:
        step("2. Search the demo shop, page through the results and open each product")
        scrapy("crawl", "products", "-a", f"site={site}", "-a", "query=lamp", "-O", OUTPUT.name)
    with OUTPUT.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    table = Table(*SHOWN, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(row[column] or "[dim]-[/]" for column in SHOWN))
    step("3. The rows (a dash is a value that the page does not have)")
    Console(width=None if console.is_terminal else 100).print(table)
    step(f"{len(rows)} rows, with their links and tags, are in {OUTPUT}")


if __name__ == "__main__":
    main()
