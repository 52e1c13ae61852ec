"""What the journal and the shared store both promise."""

import time
from collections import Counter
from datetime import UTC, datetime

import pytest
from scrapy.settings import Settings

from scrapy_nary.crawling.stores.base import Beginning, Outcome
from scrapy_nary.crawling.stores.journal import Journal
from scrapy_nary.crawling.stores.shared import SharedStore
from scrapy_nary.errors import FlowError
from scrapy_nary.flow.tasks import Lost, Problem, Task
from tests.crawling.running import redis_server
from tests.support import needs


def beginning(identity="one"):
    return Beginning(identity, datetime.now(UTC), Outcome(tasks=[Task("start", 0)]), [("seen", "start")])


@pytest.fixture
def shared():
    with redis_server() as url:
        settings = Settings({"NARY_REDIS_URL": url, "NARY_REDIS_LEASE_SECONDS": 1})
        yield lambda identity="one": SharedStore(settings, "test", beginning(identity))


@pytest.fixture
def journal(tmp_path):
    return lambda identity="one": Journal(str(tmp_path), beginning(identity))


@pytest.fixture(params=["journal", pytest.param("shared", marks=needs("redis-server"))])
def open_store(request):
    return request.getfixturevalue(request.param)


def test_tasks_come_by_priority_then_age_and_stay_until_finished(open_store):
    store = open_store()
    tasks = [Task(str(number), 1, priority=number % 2 * 3 - 1) for number in range(12)]
    loss, problem = Lost("http://a/", "HTTP 500", tasks[0], ("k",)), Problem("type", "a.xml:1", "é", True)
    store.finish(*store.take(5), Outcome(tasks, [loss], [problem], Counter(pages=1)))
    assert store.take(8) == [*tasks[1::2], tasks[0], tasks[2]]
    assert store.claim("page", "a") and store.claim("page", "a") and not store.claim("seen", "b")
    store.finish(
        *store.take(1), Outcome(problems=[Problem("type", "a.xml:1", "later")], counts=Counter(pages=1))
    )
    store.close()

    again = open_store()
    assert again.started == store.started
    assert {task.id for task in again.take(20)} == {task.id for task in tasks} - {"4"}
    assert (again.counts(), list(again.losses()), again.problems()) == ({"pages": 2}, [loss], [problem])
    assert dict(again.claims()) == {"page": "a", "seen": "start"}
    assert again.claimed("page") and not again.claimed("other")
    again.close()
    with pytest.raises(FlowError, match="changed"):
        open_store("two")


def test_a_key_is_finished_with_its_last_task_unless_one_was_lost(open_store):
    store = open_store()
    tasks = [Task("a", 1, once=("good",)), Task("b", 1, once=("bad",)), Task("c", 1, once=("bad",))]
    assert store.finish(*store.take(1), Outcome(tasks, began=["good", "bad", "bare"])) == ["bare"]
    first, second, third = store.take(3)
    assert store.finish(first, Outcome([Task("d", 2, once=("good",))])) == []
    assert store.finish(second, Outcome(spoilt=["bad"])) == []
    assert store.finish(third, Outcome()) == []
    assert store.finish(*store.take(1), Outcome()) == ["good"]
    assert sorted(store.finished_keys()) == ["bare", "good"]
    assert not store.has_tasks()


@needs("redis-server")
def test_a_lease_lasts_while_it_is_renewed_and_a_task_counts_once(shared):
    slow, other = shared(), shared()
    [task] = slow.take(1)
    for _ in range(13):
        time.sleep(0.1)
        slow.keep_alive()
    assert other.take(1) == []
    time.sleep(1.1)
    [copy] = other.take(1)
    outcome = Outcome([Task("child", 1)], counts=Counter(pages=1))
    other.finish(copy, outcome)
    slow.finish(task, outcome)
    assert (len(slow.take(5)), slow.counts()) == (1, {"pages": 1})
