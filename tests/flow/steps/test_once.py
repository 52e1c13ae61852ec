"""`<once>`."""

from scrapy_nary.flow.tasks import Task
from tests.flow.driver import Crawl, crawl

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


def test_once_skips_a_key_that_this_run_has_seen():
    steps = """<for-each values="a, b, a" as="x"><http url="SITE/${x}"><for-each css="p" as="p">
      <once key="${p}"><item><text name="p">${p}</text></item></once></for-each></http></for-each>"""
    done = crawl(steps, {"/a": "<p>1<p>2<p>1", "/b": "<p>2<p>3"})
    assert (done.values, done.counts["once/skipped"]) == (["1", "2", "3"], 5)
