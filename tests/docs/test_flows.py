"""The flows in the reference and the cookbook, crawled by Scrapy from the demo site."""

import csv
import io
import json
import os
import re
import subprocess
from contextlib import contextmanager
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from demo_site import catalogue, gazette, server, stores
from lxml import etree

from scrapy_nary.flow.expressions.variables import as_text
from tests.docs.runner import EXAMPLE, FLOWS, REFERENCE, USUAL_SITE, commands_in, read, run_command
from tests.flow.driver import Crawl, on_page
from tests.processes import forked_python
from tests.support import ROOT

TYPES, COOKBOOK = read("types"), read("cookbook")
ELEMENTS = {
    name.lower()
    for name in etree.parse(ROOT / "scrapy_nary/flow/flow.xsd").xpath("//*[local-name() = 'element']/@name")
}

# One process for all of the reference's examples.
RUN_ALL = """
import sys
from scrapy.crawler import AsyncCrawlerProcess
import scrapy_nary

process = AsyncCrawlerProcess({
    "LOG_LEVEL": "WARNING", "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False,
    "NARY_FUNCTIONS": {"grams": "shop.parsing.grams"},
})
crawlers = {}
for path in sys.argv[1:]:
    settings = {"FEEDS": {f"{path}.csv": {"format": "csv"}}}
    spider = type("Example", (scrapy_nary.FlowSpider,), {"flow": path, "custom_settings": settings})
    process.crawl(crawlers.setdefault(path, process.create_crawler(spider)))
process.start()
print(*(path for path, crawler in crawlers.items() if crawler.stats.get_value("nary/exit_status") != 0))
"""


def assert_shows(shown, path, site):
    """The file has the header and the rows that are shown, where … stands for any text."""
    header, *rows = csv.reader(
        io.StringIO(shown.replace(USUAL_SITE, site).replace("[", "[[]").replace("…", "*"))
    )
    with open(path, encoding="utf-8", newline="") as file:
        found_header, *found = csv.reader(file)
    assert found_header == header
    for row in rows:
        assert any(all(map(fnmatchcase, other, row)) for other in found), (row, found[:5])
    return [dict(zip(header, row, strict=True)) for row in found]


def test_the_examples_of_the_reference(project, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "open-sesame")
    examples = EXAMPLE.findall(REFERENCE + TYPES)
    assert len(examples) == (REFERENCE + TYPES).count("```xml")
    paths = [project / f"shop/flows/example{number}.xml" for number in range(len(examples))]
    with server.serving() as site:
        for path, (flow, _, _) in zip(paths, examples, strict=True):
            if not flow.startswith("<flow"):
                flow = f'<flow><param name="site" default="{site}"/>{flow}</flow>'
            path.write_text(flow.replace(USUAL_SITE, site), encoding="utf-8")
        done = subprocess.run([forked_python(), "-c", RUN_ALL, *paths], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout.strip()) == (0, ""), done.stderr
    for path, (_, _, shown) in zip(paths, examples, strict=True):
        assert_shows(shown, f"{path}.csv", site)
    assert f"Reading {site}/stores" in done.stderr
    assert sorted(os.listdir("pages")) == ["stores.html", "stores.xhtml"]


@pytest.mark.parametrize(("kind", "section"), [("number", "Numbers"), ("datetime", "Dates and times")])
def test_the_tables_of_typed_values(kind, section, folder):
    text = TYPES.partition(f"\n## {section}\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(.+?)` \| ([\w-]+) \| (\S+) \|", text, re.MULTILINE)
    assert len(rows) > 10
    for markup, language, expected in rows:
        step = f'<item><css name="v" type="{kind}">p</css></item>'
        [value] = Crawl(on_page(step), {"/": f'<html lang="{language}"><p>{markup}</p>'}).values
        assert (as_text(value) or "null") == expected, markup


def test_every_element_has_an_entry_and_is_used_in_the_sample_project():
    entries = {
        name for heading in re.findall("^## (.*)", REFERENCE, re.MULTILINE) for name in heading.split(", ")
    }
    assert ELEMENTS - entries == {"if_else_sentence"}
    assert all(re.search(rf"`{name}`[^]]*]\(flow-", read("flows")) for name in ELEMENTS & entries)
    flows = [etree.parse(path) for path in FLOWS.glob("*.xml")]
    assert {element.tag.lower() for flow in flows for element in flow.iter(etree.Element)} == ELEMENTS


@contextmanager
def recording(monkeypatch):
    paths, answer = [], server.answer
    monkeypatch.setattr(server, "answer", lambda request: paths.append(request.path) or answer(request))
    with server.serving() as site:
        yield site, paths


@pytest.fixture
def recipe(project, monkeypatch):
    """Run a recipe's commands. Gives its rows, and the paths that the last command asked for."""

    def run(name):
        [(flow, commands, shown)] = [
            it for it in EXAMPLE.findall(COOKBOOK) if f'<flow name="{name}"' in it[0]
        ]
        assert flow == (FLOWS / f"{name}.xml").read_text("utf-8") and flow.count("\n") <= 30
        with recording(monkeypatch) as (site, paths):
            for command, _ in commands_in(commands):
                paths.clear()
                run_command(f"{command} -a site={site}")
        return assert_shows(shown, project / command.split()[-1], site), paths

    return run


def test_the_price_monitor(recipe):
    rows, _ = recipe("prices")
    assert len(rows) == 5 and len({datetime.fromisoformat(row["checked"]) for row in rows}) == 1
    for row in rows:
        product = catalogue.BY_SKU.get(row["sku"])
        assert row["price"] == (product.price.removeprefix("£") if product else "")


def test_the_shop_by_its_sitemap(recipe):
    rows, _ = recipe("catalogue")
    assert sorted((row["sku"], row["name"], f"£{row['price']}") for row in rows) == [
        (product.sku, product.name, product.price) for product in catalogue.PRODUCTS
    ]


def test_the_store_directory(recipe):
    rows, paths = recipe("stores")
    assert sorted((row["store"], row["street"], row["phone"] or None) for row in rows) == sorted(
        (stores.title(path), stores.facts(path)["street"], stores.facts(path)["phone"])
        for path in stores.STORES
    )
    assert len(paths) == len(set(paths))


def test_the_gazette(recipe, project):
    rows, paths = recipe("gazette")
    assert sorted(int(row["number"]) for row in rows) == [1, 2, 3, 4, 5, 6]
    assert all(Path(project, row["file"]).read_bytes() == gazette.pdf(int(row["number"])) for row in rows)
    assert sorted(path for path in paths if path.endswith(".pdf")) == ["/gazette/5.pdf", "/gazette/6.pdf"]


def test_the_token_api(recipe):
    rows, _ = recipe("api")
    assert [(row["sku"], int(row["units"])) for row in rows] == [
        (it.sku, it.stock) for it in catalogue.PRODUCTS
    ]


def test_the_nested_rows(recipe, project):
    recipe("facts")
    rows = [json.loads(line) for line in (project / "facts.jsonl").read_text("utf-8").splitlines()]
    found = {row["facts"][0]["value"]: f"£{row['offer']['price']:.2f}" for row in rows}
    assert found == {it.sku: it.price for it in catalogue.search("alder")}


def test_the_column_by_hand(recipe):
    rows, _ = recipe("pictures")
    assert [(row["picture"].split("/", 3)[3], row["maker"]) for row in rows] == [
        (it.image.lstrip("/"), it.maker or "unknown") for it in catalogue.search("alder")[: len(rows)]
    ]


def test_the_function(recipe):
    rows, _ = recipe("weights")
    found = {row["name"]: f"{int(row['grams']) / 1000} kg" if row["grams"] else None for row in rows}
    assert found == {it.name: it.weight for it in catalogue.search("alder")}
    assert (FLOWS.parent / "parsing.py").read_text("utf-8").partition("\n\n")[2] in COOKBOOK
