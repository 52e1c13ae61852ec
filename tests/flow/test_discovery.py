import gzip
import heapq
from pathlib import Path

import pytest
from scrapy.http import HtmlResponse

from scrapy_nary.flow.interpreter import Interpreter
from scrapy_nary.flow.loading import load_flow
from scrapy_nary.flow.tasks import Row, Task
from tests.flow.driver import SITE, Answer, Crawl, crawl, on_page, redirect, write

URL = '<item><regexp name="url" source="$page.url">test(.*)</regexp></item>'


def linking(*addresses):
    return "".join(f'<a href="{address}">x</a>' for address in addresses)


TREE = {
    "/": linking("/a", "/a#top", "/b?x=1&y=2", "/", "mailto:a@b.test", "javascript:go()"),
    "/a": linking("/", "/a/1", "/b?y=2&x=1", "/old"),
    "/b": linking("/a/1"),
    "/a/1": linking("/a/1/deep"),
    "/a/1/deep": linking("/a"),
    "/old": redirect("/a"),
}


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ("", ["/a", "/b?x=1&y=2"]),
        ('links="//a[1]/@href"', ["/a"]),
        ('links="//body" match="/b"', ["/b?x=1&y=2"]),
        ('repeat="true"', ["/a", "/b?x=1&y=2", "/a/1", "/a/1/deep"]),
        ('repeat="true" max-depth="2"', ["/a", "/b?x=1&y=2", "/a/1"]),
    ],
)
def test_follow_visits_each_page_once(attributes, expected):
    done = crawl(on_page(f"<follow {attributes}>{URL}</follow>"), TREE)
    assert done.values == expected
    assert len(done.targets) - 2 * ("/old" in done.targets) == len(expected) + 1


def test_follow_reports_only_links_that_it_was_told_to_take():
    pages = {"/": linking("//other.test/", "/f.pdf"), "/f.pdf": Answer(b"%PDF", "application/pdf")}
    item = '<item><css name="v">h1</css></item>'
    assert crawl(on_page(f"<follow>{item}</follow>"), pages).counts == {
        "follow/other_hosts": 1,
        "follow/binary": 1,
    }
    assert len(Crawl(on_page(f'<follow links="//a">{item}</follow>'), pages).lost) == 2


def test_max_depth_counts_the_shortest_way_in_any_order():
    pages = {"": "slow fast", "fast": "b", "b": "c", "slow": "c", "c": "d", "d": "e"}
    flow = load_flow(write(on_page(f'<follow max-depth="3">{URL}</follow>')), {})
    interpreter, found = Interpreter(flow), []
    queue = [(False, "", interpreter.start())]
    while queue:
        task = heapq.heappop(queue)[2]
        url = task.request and task.request.url
        response = url and HtmlResponse(url, body=linking(*pages[url.split("/")[-1]].split()).encode())
        for event in interpreter.run(task, response):
            if isinstance(event, Task):
                heapq.heappush(queue, (event.request.url.endswith("slow"), event.id, event))
            found += [event.values["url"]] if isinstance(event, Row) else []
    assert sorted(found) == ["/b", "/c", "/d", "/fast", "/slow"]


def sitemap(kind, *entries):
    tag = "url" if kind == "urlset" else "sitemap"
    body = "".join(f"<{tag}><loc>{SITE}{path}</loc><lastmod>{day}</lastmod></{tag}>" for path, day in entries)
    return f'<?xml version="1.0"?><{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{body}</{kind}>'


MAPS = {
    "/robots.txt": Answer(f"User-agent: *\nSitemap: {SITE}/index.xml\nsitemap: /plain.txt", "text/plain"),
    "/index.xml": sitemap("sitemapindex", ("/new.gz", ""), ("/old.xml", "2020-01-01"), ("/index.xml", "")),
    "/new.gz": Answer(
        gzip.compress(
            sitemap(
                "urlset",
                ("/p/1", "2024-03-03T00:10:00+01:00"),
                ("/p/2", "2024-03-02"),
                ("/p/3?a=1&b=2", "2024-03"),
                ("/p/1", ""),
                ("/about", ""),
            ).encode()
        ),
        "application/gzip",
    ),
    "/old.xml": "\n " + sitemap("urlset", ("/p/0", "2020-01-01")),
    "/plain.txt": Answer(f"{SITE}/p/4\n{SITE}/p/1\n", "text/plain"),
    "*": "",
}


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ("", ["/about", "/p/0", "/p/1", "/p/2", "/p/3?a=1&b=2", "/p/4"]),
        ('match="/p/" since="today-7d"', ["/p/1", "/p/3?a=1&b=2", "/p/4"]),
    ],
)
def test_sitemaps(attributes, expected):
    done = crawl(f'<sitemap url="SITE/robots.txt" {attributes}>{URL}</sitemap>', MAPS)
    assert sorted(done.values) == expected
    assert len(done.targets) == len(set(done.targets))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<html><p>Hello", "no sitemap"),
        ("User-agent: *", "lists no sitemap"),
        (sitemap("urlset", ("/p/1", ""))[:-9], "cut short"),
        (b"\x1f\x8b\x08\0\0\0\0\0\0\0garbage", "damaged"),
        (gzip.compress(b" " * (65 << 20), 1), "limit of 64 MiB"),
    ],
    ids=range(5),
)
def test_a_bad_sitemap_is_a_loss(body, cause):
    done = Crawl(f'<sitemap url="SITE/map">{URL}</sitemap>', {"/map": Answer(body), "*": ""})
    assert cause in done.lost[0].cause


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


ONCE = """<for-each values="1,2,3" as="n"><once key="${n}"><http url="SITE/${n}">
  <once key="${n}"><item><text name="n">${n}</text></item></once></http></once></for-each>"""


def test_once_marks_all_that_lies_below_a_key():
    first = Crawl(ONCE, {"/1": "", "/2": ""})
    tasks = [event for event in first.events if isinstance(event, Task)]
    assert [task.once for task in tasks] == [(key,) for key in first.keys[:3]]
    assert first.lost[0].once == tasks[2].once and len(set(first.keys)) == 5
    finished = set(first.keys) - set(first.lost[0].once)
    second = crawl(ONCE, {"*": ""}, finished=finished.__contains__)
    assert (second.values, second.counts["once/skipped"]) == (["3"], 2)


def test_a_task_that_runs_again_gives_the_same_tasks():
    interpreter = Interpreter(
        load_flow(write(on_page('<follow/><paginate next="//a[1]"/><file url="/f"/>')), {})
    )
    [task] = interpreter.run(interpreter.start())
    response = HtmlResponse(f"{SITE}/", body=linking("/a", "/b").encode())
    once, again = (list(interpreter.run(task, response)) for _ in range(2))
    assert once == again and len({event.id for event in once if isinstance(event, Task)}) == 4


@pytest.mark.parametrize(("path", "targets"), [("/moves", ["/moves", "/", "/"]), ("/", ["/"])])
def test_a_long_loop_never_posts_again(path, targets):
    steps = '<for-each range="1..2500" as="n"><item><xpath name="v">$n + count(//p)</xpath></item></for-each>'
    done = crawl(
        f'<http url="SITE{path}" method="post">{steps}</http>', {"/": "<p>", "/moves": redirect("/")}
    )
    assert (done.values, done.targets) == (list(range(2, 2502)), targets)


def test_once_skips_a_key_that_this_run_has_seen():
    steps = """<for-each values="a, b, a" as="x"><http url="SITE/${x}"><for-each css="p" as="p">
      <once key="${p}"><item><text name="p">${p}</text></item></once></for-each></http></for-each>"""
    done = crawl(steps, {"/a": "<p>1<p>2<p>1", "/b": "<p>2<p>3"})
    assert (done.values, done.counts["once/skipped"]) == (["1", "2", "3"], 5)
