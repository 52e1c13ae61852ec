"""The commands and programs in the docs, run against the demo site."""

import re

import pytest
from demo_site import catalogue
from demo_site.server import serving

from tests.crawling.running import redis_server
from tests.docs.runner import read, run_command, run_page
from tests.support import needs


@pytest.mark.parametrize("name", ["tutorial", "labels", "method"])
def test_the_pages_that_start_in_an_empty_folder(name, folder):
    with serving() as site:
        assert run_page(read(name), site) >= 2


@pytest.mark.parametrize("name", ["commands", "README"])
def test_the_pages_that_start_in_the_sample_project(name, project):
    with serving() as site:
        assert run_page(read(name), site) >= 2


@pytest.mark.parametrize("name", ["discovery", "json"])
def test_the_pages_on_discovery(name, folder):
    with serving() as site:
        assert run_page(read(name), site) == 1


def test_the_page_on_testing_ends_with_the_site_gone(project):
    debugging, _, in_ci = read("testing").partition("### In CI")
    with serving() as site:
        assert run_page(debugging, site) == 3
    assert run_page(in_ci, site) == 4
    assert catalogue.search("desk")[0].name in (project / "rows.csv").read_text("utf-8")


def test_the_page_on_logins(folder):
    with serving() as site:
        assert run_page(read("logins"), site) == 1
    assert "5001" in (folder / "orders.csv").read_text("utf-8")


def test_the_page_on_wanted_columns(folder):
    with serving() as site:
        assert run_page(read("columns"), site) == 2


def test_the_cookbook_runs_one_schema_over_shops(folder):
    section = read("cookbook").partition("## One schema over many shops")[2].partition("\n## ")[0]
    with serving() as site:
        (folder / "shops.txt").write_text(f"gone {site}/no-such-list\ndesks {site}/search?q=desk\n")
        finding, _ = map(run_command, re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
    assert "gone needs a look" in finding and "desks needs a look" not in finding
    header, *lines = (folder / "shops/desks/out/rows.csv").read_text("utf-8").splitlines()
    assert header == "name,price,link"
    assert [it.partition(f",{site}/")[0] for it in lines] == [
        f"{it.name},{it.price.removeprefix('£')}" for it in catalogue.search("desk")
    ]


def test_the_page_on_python(project):
    with serving() as site:
        run_page(read("python"), site)
    assert (project / "stock.json").exists()


def test_the_page_on_scrapy_projects(project):
    with serving() as site:
        assert run_page(read("scrapy"), site, shows_whole_output=False) >= 5


@needs("redis-server")
@needs("chromium")
def test_the_page_on_scale(project):
    with serving() as site, redis_server() as redis:
        text = read("scale").replace("redis://127.0.0.1:6379", redis)
        assert run_page(text, site, shows_whole_output=False) >= 5
