"""A crawl stops soon, whatever it is waiting for, and says what became of its feeds."""

import json
import os
import signal
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from scrapy_nary.crawling.errors import QueryInterrupted
from scrapy_nary.crawling.shutdown.queries import Queries
from tests.crawling.running import FAST, command, crawl, make_project, read_rows, started, wait_until
from tests.crawling.site import Response, Site

# Left to themselves, the crawls below would each take minutes.
PATIENCE = 40
MANY = "<h1>Second</h1>" + "<p>x</p>" * 3000
XPATH = '<xpath name="n">count(//p[count(//p[count(//p) > 0]) > 0])</xpath>'
XQUERY = (
    '<xquery name="n">count(for $a in //p, $b in //p, $c in //p return concat($a, $b, $c)[. = "y"])</xquery>'
)
CALLING_BACK = XPATH.replace("count(//p)", "count(//p[has-class('a')])")


def two_pages(query="", attributes=""):
    item = f'<item><css name="title">h1</css>{query}</item>'
    return f"""<flow name="two"><param name="site"/><http url="${{site}}/first">{item}
      <http url="${{site}}/second" {attributes}><item><css name="title">h1</css>{query}</item></http>
    </http></flow>"""


@pytest.fixture
def hang():
    over = threading.Event()
    yield lambda hit: over.wait() and ""
    over.set()


def titles(path):
    return [row["title"] for row in json.loads(path.read_text())]


def processes_with(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [path] * (mark.encode() in path.read_bytes())
    return found


def stop(folder, site, arguments, *numbers, at="/second", is_forked=True):
    """Send the signals once the page has been asked for. Gives what the crawl then says."""
    mark = uuid.uuid4().hex
    with started(folder, arguments, is_forked=is_forked, env=os.environ | {"MARK": mark}) as process:
        wait_until(lambda: site.asked(at), PATIENCE)
        for number in numbers:
            threading.Event().wait(0.3)
            process.send_signal(number)
        said = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 1, said
    assert "Traceback" not in said
    wait_until(lambda: not processes_with(mark), PATIENCE)
    return said


def test_sigterm_does_not_wait_for_a_download_and_the_job_goes_on_later(tmp_path, hang):
    make_project(tmp_path, 'ADDONS = {"scrapy_nary.Addon": 0}\nNARY_FLOWS = "."')
    (tmp_path / "flow.xml").write_text(two_pages())
    with Site({"/first": "<h1>First</h1>", "/second": hang}) as site:
        options = "-sJOBDIR=job", "-O", "rows.json"
        arguments = ["crawl", "two", "-a", f"site={site.url}", *FAST, *options]
        said = stop(tmp_path, site, arguments, signal.SIGTERM, is_forked=False)
        assert "Stopped before the end (shutdown)" in said
        assert titles(tmp_path / "rows.json") == ["First"]
        site.pages["/second"] = "<h1>Second</h1>"
        assert crawl(tmp_path, site, *options).returncode == 0
    assert titles(tmp_path / "rows.json") == ["First", "Second"]


def test_the_timeout_does_not_wait_for_a_retry_after(tmp_path):
    (tmp_path / "flow.xml").write_text(two_pages())
    with Site({"/first": Response("", 429, {"Retry-After": "500"})}) as site:
        said = stop(tmp_path, site, command(site, "-sCLOSESPIDER_TIMEOUT=1"), at="/first")
    assert said == "Crawled 0 pages, 0 rows.\nStopped before the end (closespider_timeout).\n"


@pytest.mark.parametrize("query", [XPATH, CALLING_BACK], ids=["in C", "calling Python"])
def test_a_slow_xpath_leaves_the_rows_so_far(tmp_path, query):
    (tmp_path / "flow.xml").write_text(two_pages(query))
    signals = [signal.SIGINT] * (1 if query is XPATH else 2)
    with Site({"/first": "<h1>First</h1>", "/second": MANY}) as site:
        said = stop(tmp_path, site, command(site, "-O", "rows.json"), *signals)
    assert ("a query did not end" if query is XPATH else "a slow query was broken off") in said
    assert titles(tmp_path / "rows.json") == ["First"]


def test_a_slow_xquery_names_the_feed_that_is_left_to_the_resume(tmp_path):
    (tmp_path / "flow.xml").write_text(two_pages(XQUERY))
    with Site({"/first": "<h1>First</h1>", "/second": MANY}) as site:
        options = "-sJOBDIR=job", "-O", "rows.json", "-O", "rows.csv"
        said = stop(tmp_path, site, command(site, *options), signal.SIGINT, signal.SIGINT)
        assert "rows.json was not written." in said and not (tmp_path / "rows.json").exists()
        assert [row["title"] for row in read_rows(tmp_path / "rows.csv")] == ["First"]
        site.pages["/second"] = "<h1>Second</h1>"
        assert crawl(tmp_path, site, *options).returncode == 0
    assert titles(tmp_path / "rows.json") == ["First", "Second"]


def test_a_second_ctrl_c_closes_the_browser_and_keeps_the_feed(tmp_path):
    (tmp_path / "flow.xml").write_text(two_pages(attributes='render="true" wait-for="//never"'))
    pages = {"/first": "<h1>First</h1>", "/second": "<script src='/drawing.js'></script>"}
    with Site(pages) as site:
        arguments = command(site, "-O", "rows.json", "-sNARY_RENDER_SECONDS=500")
        stop(tmp_path, site, arguments, signal.SIGINT, signal.SIGINT, at="/drawing.js")
    assert titles(tmp_path / "rows.json") == ["First"]


def test_only_a_slow_query_is_broken_off_even_if_a_library_swallows_the_error():
    queries = Queries()
    with queries.running():
        queries.interrupt_if_slow()
        with queries.paused():
            time.sleep(0.25)
            queries.interrupt_if_slow()
    with pytest.raises(QueryInterrupted), queries.running():
        time.sleep(0.25)
        with suppress(Exception):
            queries.interrupt_if_slow()
    assert not queries.are_running
