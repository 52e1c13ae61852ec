"""`<follow>`."""

import heapq

import pytest
from scrapy.http import HtmlResponse

from scrapy_nary.flow.interpreter import Interpreter
from scrapy_nary.flow.parser.loader import load_flow
from scrapy_nary.flow.tasks import OutputRow, Task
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
            found += [event.values["url"]] if isinstance(event, OutputRow) else []
    assert sorted(found) == ["/b", "/c", "/d", "/fast", "/slow"]


def test_a_task_that_runs_again_gives_the_same_tasks():
    interpreter = Interpreter(
        load_flow(write(on_page('<file url="/f"/><follow/><paginate next="//a[1]"/>')), {})
    )
    [task] = interpreter.run(interpreter.start())
    response = HtmlResponse(f"{SITE}/", body=linking("/a", "/b").encode())
    once, again = (list(interpreter.run(task, response)) for _ in range(2))
    assert once == again and len({event.id for event in once if isinstance(event, Task)}) == 4


def test_results_that_are_linked_by_their_index_in_the_session_are_all_visited():
    steps = """<for-each values="a,b,a" as="q"><http url="SITE/?q=${q}">
      <follow><item><text name="q">${q}</text></item></follow></http></for-each>"""

    def results(sent):
        return Answer(f"<a href='/d?i=1'>{sent.query['q']}</a>", headers={"Set-Cookie": "id=1"})

    assert crawl(steps, {"/": results, "/d": ""}).values == ["a", "b"]
