"""Several workers that share one crawl through Redis."""

import json
from contextlib import ExitStack

import redis

from tests.crawling.running import command, crawl, free_port, read_rows, redis_server, started, wait_until
from tests.crawling.site import LOGIN, Shop, shop_flow
from tests.support import needs


def stored_in(url):
    client = redis.from_url(url)
    readers = {b"hash": client.hgetall, b"string": client.get, b"list": lambda key: client.lrange(key, 0, -1)}
    return repr([(key, readers.get(client.type(key), client.dump)(key)) for key in client.scan_iter()])


@needs("redis-server")
def test_three_workers_lose_no_row_when_one_is_killed(tmp_path):
    (tmp_path / "flow.xml").write_text(shop_flow(LOGIN).replace("?page=1", "?page=1&amp;key=${password}"))
    for name in "rows.csv", "rows-2.csv", "rows-3.csv":
        (tmp_path / name).write_text("old")
    with redis_server() as url, Shop(10, 60, password="hunter2", faults=0.01) as shop, ExitStack() as stack:
        options = [
            f"-sNARY_REDIS_URL={url}",
            "-sNARY_REDIS_LEASE_SECONDS=5",
            "-apassword=hunter2",
            "-Orows.csv",
        ]
        shop.delay = 0.5
        workers = [
            stack.enter_context(started(tmp_path, command(shop, *options, "-LINFO"))) for _ in range(3)
        ]
        wait_until(lambda: sum(path.stat().st_size > 0 for path in tmp_path.glob("*.partial.csv")) == 3)
        stored = stored_in(url)
        workers[0].kill()
        shop.delay = 0
        logs = [worker.communicate(timeout=100)[1] for worker in workers[1:]]
        feeds = {path.name: read_rows(path) for path in tmp_path.glob("rows*.csv")}

        late = crawl(tmp_path, shop, *options)
        assert (late.returncode, "complete already" in late.stderr) == (0, True)
        assert read_rows(tmp_path / "rows.csv") == feeds["rows.csv"]
    rows = [json.dumps(row) for feed in feeds.values() for row in feed]
    assert set(rows) == set(map(json.dumps, shop.rows()))
    assert len(rows) <= 600 + 1
    assert sorted(feeds) == ["rows-2.csv", "rows-3.csv", "rows.csv"]
    assert [worker.returncode for worker in workers[1:]] == [0, 0]
    assert all("Crawled 610 pages, 600 rows. This run: " in log for log in logs)
    assert shop.served["/list?page=1&key=hunter2"] <= 3  # Once for each worker's session.
    assert shop.logins >= 3
    assert "/item/" in stored and "hunter2" not in stored + "".join(logs)


@needs("redis-server")
def test_a_feed_that_a_kill_would_lose_is_refused(tmp_path):
    with redis_server() as url, Shop() as shop:
        done = crawl(tmp_path, shop, f"-sNARY_REDIS_URL={url}", "-O", "rows.xlsx", flow=shop_flow())
    assert (done.returncode, shop.hits) == (2, [])
    assert "write a local .jsonl or .csv file" in done.stderr


def test_a_redis_that_does_not_answer_is_named_without_its_password(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    with Shop() as shop:
        done = crawl(tmp_path, shop, f"-sNARY_REDIS_URL=redis://:hunter2@{address}", flow=shop_flow())
    assert (done.returncode, shop.hits) == (2, [])
    assert f"Redis at {address} cannot be used" in done.stderr and "hunter2" not in done.stderr
