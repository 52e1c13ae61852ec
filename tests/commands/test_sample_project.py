import csv
import json
import re
import shutil
import subprocess

import pytest
from demo_site import catalogue, layouts
from demo_site.server import serving

import scrapy_nary
from tests.processes import forked_python
from tests.support import ROOT, scrapy

PROJECT = ROOT / "sample_project"


def all_rows(section):
    return [row for number in range(1, layouts.PAGES + 1) for row in layouts.SECTIONS[section].rows(number)]


def test_the_demo_trains_crawls_and_shows_every_lamp_and_what_changed(tmp_path):
    project = shutil.copytree(PROJECT, tmp_path / "project")
    for name in ("products", "details"):
        (project / f"shop/wrappers/{name}.json").unlink()
    done = subprocess.run([forked_python(), project / "demo.py"], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    with (project / "products.csv").open(encoding="utf-8") as file:
        rows = [
            [value or None for name, value in row.items() if name != "link"] for row in csv.DictReader(file)
        ]
    lamps = catalogue.search("lamp", is_tomorrow=True)
    assert len(lamps) >= 50
    assert sorted(rows) == sorted(
        [it.name, it.maker, it.price, it.old_price, it.rating, it.material, it.weight, " | ".join(it.tags)]
        for it in lamps
    )
    assert all(it.name in done.stdout for it in lamps)
    assert len((project / "discovered.csv").read_text("utf-8").splitlines()) == 1 + len(lamps)
    shown = done.stdout.partition("6. The changes")[2]
    assert sorted(re.findall(r"(added|changed|removed) +(\w+ \w+) lamp", shown)) == [
        ("added", "Pine desk"),
        *(("changed", it) for it in ("Alder desk", "Birch floor", "Cove pendant")),
        ("removed", "Alder table"),
    ]


@pytest.mark.parametrize("section", layouts.SECTIONS)
def test_the_examples_teach_each_layout(section):
    wrapper = scrapy_nary.train(PROJECT / "examples" / section)
    view = layouts.SECTIONS[section]
    pages = (layouts.page(view.title, view.html(view.rows(n))).body for n in range(1, layouts.PAGES + 1))
    assert [row for html in pages for row in wrapper.extract(html)] == all_rows(section)


@pytest.mark.parametrize("spider", layouts.SECTIONS)
def test_each_spider_gives_its_whole_section(spider, tmp_path):
    with serving() as site:
        done = scrapy("crawl", spider, "-a", f"site={site}", "-O", tmp_path / "rows.json", cwd=PROJECT)
    assert done.returncode == 0, done.stderr
    assert sorted(json.loads((tmp_path / "rows.json").read_bytes()), key=str) == sorted(
        all_rows(spider), key=str
    )
