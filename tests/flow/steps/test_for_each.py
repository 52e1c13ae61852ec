"""`<for-each>` over ranges and watch lists."""

from pathlib import Path

import pytest

from scrapy_nary.flow.interpreter import Interpreter
from scrapy_nary.flow.parser.loader import load_flow
from scrapy_nary.flow.tasks import Task
from tests.flow.driver import SITE, Crawl, crawl, on_page, redirect


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ('range="1..3"', "1 2 3"),
        ('range="0 .. 50" step="20"', "0 20 40"),
        ('range="1..-1" step="-1"', "1 0 -1"),
        ('range="08..10"', "08 09 10"),
        ('range="1..2" step="0.5"', "1.0 1.5 2.0"),
        ('range="9..10" format="p%03d"', "p009 p010"),
        ('range="1..${none}"', ""),
        ('range="2024-02-28..2024-03-01"', "2024-02-28 2024-02-29 2024-03-01"),
        ('range="2024-01-31..2024-04-01" step="1 month"', "2024-01-31 2024-02-29 2024-03-31"),
        ('range="2023-12-25..today" step="1 month" format="%Y/%m"', "2023/12 2024/01 2024/02 2024/03"),
        ('range="today..today-2w" step="-1 week"', "2024-03-10 2024-03-03 2024-02-25"),
        ('range="2023-12..2024-01" format="%Y"', "2023 2024"),
    ],
)
def test_ranges(attributes, expected):
    steps = f'<param name="none" default="0"/><for-each {attributes} as="n"><log>${{n}}</log></for-each>'
    assert " ".join(crawl(steps).logs) == expected


def test_a_million_entries_start_at_once_and_keep_the_queue_short():
    steps = """<for-each range="1..1000000" as="a"><for-each range="1..1000000" as="b">
      <http url="SITE/${a}/${b}"/></for-each></for-each>"""
    done = crawl(steps, {"*": ""}, limit=1000)
    assert done.targets == [f"/1/{n}" for n in range(1, 1001)] and done.longest_queue < 210


def test_nested_ranges_give_every_pair_once():
    steps = """<for-each range="1..30" as="a">
      <for-each range="1..30" as="b"><log>${a} ${b}</log></for-each></for-each>"""
    assert crawl(steps).logs == [f"{a} {b}" for a in range(1, 31) for b in range(1, 31)]


def test_a_long_loop_that_needs_its_page_fetches_it_again():
    steps = '<for-each range="1..2500" as="n"><item><xpath name="v">$n + count(//p)</xpath></item></for-each>'
    done = crawl(on_page(steps), {"/": "<p>"})
    assert (done.values, done.targets) == (list(range(2, 2502)), ["/", "/"])


WATCH = """<for-each rows="list.csv" as="w"><http url="${w.url}">
  <item from="w"><css name="title">h1</css></item></http></for-each>"""


def test_a_watch_list_names_its_hosts_and_can_be_entered_anywhere():
    lines = "".join(f"{n};http://h{n}.test/\n" for n in range(450))
    Path("list.csv").write_text(f"My list\n\nId;URL\n{lines}")
    done = crawl(WATCH, {"*": "<h1>T</h1>"})
    assert done.rows == [{"Id": str(n), "url": f"http://h{n}.test/", "title": "T"} for n in range(450)]
    last_part = [task for task in map(Task.from_json, done.stored) if task.request is None][-1]
    elsewhere = Interpreter(load_flow("flow.xml", {}))
    assert [task.request.url for task in elsewhere.run(last_part)] == done.targets[400:]


def test_a_bad_row_in_a_watch_list_is_a_loss():
    Path("list.jsonl").write_text(f'{{"url": "{SITE}/"}}\n' * 300 + "{broken\n")
    done = Crawl(WATCH.replace(".csv", ".jsonl"), {"*": ""})
    assert len(done.rows) == 300 and "list.jsonl:301" in done.lost[0].cause


@pytest.mark.parametrize(("path", "targets"), [("/moves", ["/moves", "/", "/"]), ("/", ["/"])])
def test_a_long_loop_never_posts_again(path, targets):
    steps = '<for-each range="1..2500" as="n"><item><xpath name="v">$n + count(//p)</xpath></item></for-each>'
    done = crawl(
        f'<http url="SITE{path}" method="post">{steps}</http>', {"/": "<p>", "/moves": redirect("/")}
    )
    assert (done.values, done.targets) == (list(range(2, 2502)), targets)
