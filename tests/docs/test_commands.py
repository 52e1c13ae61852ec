"""The commands and programs in the docs, run against the demo site."""

import pytest
from demo_site.server import serving

from tests.crawling.running import redis_server
from tests.docs.runner import read, run_page
from tests.support import needs


@pytest.mark.parametrize("name", ["tutorial", "labels", "method"])
def test_the_pages_that_start_in_an_empty_folder(name, folder):
    with serving() as site:
        assert run_page(read(name), site) >= 2


@pytest.mark.parametrize("name", ["commands", "README"])
def test_the_pages_that_start_in_the_sample_project(name, project):
    with serving() as site:
        assert run_page(read(name), site) >= 2


def test_the_command_on_the_page_on_discovery(folder):
    with serving() as site:
        assert run_page(read("discovery").partition("## From Python")[0], site) == 1


def test_the_page_on_wanted_columns(folder):
    with serving() as site:
        assert run_page(read("columns"), site) == 2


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
