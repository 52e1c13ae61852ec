"""What the journal and the shared store both promise."""

import time
from collections import Counter
from datetime import UTC, datetime

import pytest
import redis
from scrapy.settings import Settings

from scrapy_nary.crawling.stores.base import CrawlStart, TaskResult
from scrapy_nary.crawling.stores.redis import RedisStore
from scrapy_nary.crawling.stores.sqlite import SqliteStore
from scrapy_nary.errors import FlowError, OutputError
from scrapy_nary.flow.tasks import Lost, Problem, Task
from tests.crawling.running import redis_server
from tests.support import needs


def beginning(identity="one"):
    return CrawlStart(identity, datetime.now(UTC), TaskResult(tasks=[Task("start", 0)]), [("seen", "start")])


@pytest.fixture
def redis_url():
    with redis_server() as url:
        yield url


@pytest.fixture
def shared(redis_url):
    settings = Settings({"NARY_REDIS_URL": redis_url, "NARY_REDIS_LEASE_SECONDS": 1})
    return lambda identity="one": RedisStore(settings, "test", beginning(identity))


@pytest.fixture
def journal(tmp_path):
    return lambda identity="one": SqliteStore(str(tmp_path), beginning(identity))


@pytest.fixture(params=["journal", pytest.param("shared", marks=needs("redis-server"))])
def open_store(request):
    return request.getfixturevalue(request.param)


def test_tasks_come_by_priority_then_age_and_stay_until_finished(open_store):
    store = open_store()
    tasks = [Task(str(number), 1, priority=number % 2 * 3 - 1) for number in range(12)]
    loss, problem = Lost("http://a/", "HTTP 500", tasks[0], ("k",)), Problem("type", "a.xml:1", "é", True)
    store.finish(*store.take(5), TaskResult(tasks, [loss], [problem], Counter(pages=1)))
    assert store.take(8) == [*tasks[1::2], tasks[0], tasks[2]]
    assert store.claim("page", "a") and store.claim("page", "a") and not store.claim("seen", "b")
    store.finish(
        *store.take(1), TaskResult(problems=[Problem("type", "a.xml:1", "later")], counts=Counter(pages=1))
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
    assert store.finish(*store.take(1), TaskResult(tasks, began=["good", "bad", "bare"])) == ["bare"]
    first, second, third = store.take(3)
    assert store.finish(first, TaskResult([Task("d", 2, once=("good",))])) == []
    assert store.finish(second, TaskResult(failed_keys=["bad"])) == []
    assert store.finish(third, TaskResult()) == []
    assert store.finish(*store.take(1), TaskResult()) == ["good"]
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
    outcome = TaskResult([Task("child", 1)], counts=Counter(pages=1))
    other.finish(copy, outcome)
    slow.finish(task, outcome)
    assert (len(slow.take(5)), slow.counts()) == (1, {"pages": 1})


def under_way(store):
    """Use every kind of key, and give a task that is taken."""
    tasks = [Task("a", 1, once=("k",)), Task("b", 1)]
    outcome = TaskResult(tasks, problems=[Problem("type", "a.xml:1", "no")], began=["k"])
    outcome.add_loss(Lost("http://a/", "HTTP 500", None, ("bad",)))
    store.finish(*store.take(1), outcome)
    return store.take(1)[0]


def assert_lost(store, action):
    with pytest.raises(OutputError, match="has lost data"), store.guard():
        action()


@needs("redis-server")
def test_a_key_that_redis_has_lost_is_never_taken_for_an_empty_one(shared, redis_url):
    client = redis.from_url(redis_url)
    under_way(shared())
    names = [key.decode().rpartition(":")[2] for key in client.keys("nary:test:*")]
    assert len(names) == 11
    for name in names:
        for read in ("has_tasks", "counts", "finished_keys", "losses", "claims", "problems", None):
            client.flushall()
            under_way(store := shared())
            client.delete(*client.keys(f"nary:test:*:{name}"))
            if read:
                assert_lost(store, lambda: list(getattr(store, read)()))  # noqa: B023
            later = shared()
            assert [task.id for task in later.take(5)] == ["start"] and "starts again" in later.note.message


@needs("redis-server")
def test_an_older_snapshot_stops_every_worker(shared, redis_url):
    client = redis.from_url(redis_url)
    busy, idle = shared(), shared()
    task = under_way(busy)
    snapshot = {key: client.dump(key) for key in client.scan_iter()}
    busy.finish(task, TaskResult())
    client.flushall()
    for key, value in snapshot.items():
        client.restore(key, 0, value)
    idle.finish(*idle.take(1), TaskResult())
    assert_lost(busy, busy.has_tasks)
    assert_lost(idle, idle.has_tasks)
