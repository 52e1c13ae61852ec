"""``JOBDIR`` and ``NARY_STATE``: what one run leaves for the next."""

import json
import signal
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from scrapy_nary.crawling.feeds.storages import LineFile
from scrapy_nary.crawling.stores.base import CrawlStart, FeedSpan, TaskResult
from scrapy_nary.crawling.stores.sqlite import SqliteStore
from scrapy_nary.errors import OutputError
from tests.crawling.running import command, crawl, in_order, read_rows, started, wait_until
from tests.crawling.site import DETAILS, LOGIN, Response, Shop, shop_flow
from tests.support import scrapy


def interrupt(folder, shop, options, *, after_pages, how=signal.SIGKILL):
    with started(folder, command(shop, *options)) as process:
        wait_until(lambda: len(shop.served) >= after_pages)
        process.send_signal(how)
        errors = process.communicate(timeout=60)[1]
    assert "Traceback" not in errors, errors
    return process.returncode, errors


def test_kills_and_faults_leave_every_row_exactly_once(tmp_path):
    (tmp_path / "flow.xml").write_text(shop_flow(LOGIN))
    (tmp_path / "rows.csv").write_text("old")
    options = [
        "-a",
        "password=hunter2",
        "-sJOBDIR=job",
        "-O",
        "rows.csv",
        "-O",
        "rows.jsonl",
        "-O",
        "rows.json",
    ]
    with Shop(30, 10, password="hunter2", session_pages=70, faults=0.015) as shop:
        shop.delay = 0.01
        interrupt(tmp_path, shop, options, after_pages=40)
        status, errors = interrupt(tmp_path, shop, options, after_pages=110, how=signal.SIGINT)
        assert status == 1
        assert "Stopped before the end (shutdown). Run the same command to go on." in errors
        assert json.loads((tmp_path / "rows.json").read_text()) == read_rows(tmp_path / "rows.partial.csv")
        assert (tmp_path / "rows.csv").read_text() == "old"
        interrupt(tmp_path, shop, options, after_pages=200)
        shop.hits.clear()
        done = crawl(tmp_path, shop, *options)
        assert done.returncode == 0
        assert "Crawled 330 pages, 300 rows. This run: " in done.stderr
        assert shop.hits[0].path == "/login"
        assert sum(count - 1 for path, count in shop.served.items() if path != "/home") <= 2 * 32

        shop.hits.clear()
        done = crawl(tmp_path, shop, *options)
        assert (done.returncode, shop.hits) == (0, [])
        assert "was complete already" in done.stderr

        done = crawl(tmp_path, shop, *options, flow=shop_flow(LOGIN).replace("weight", "mass"))
        assert (done.returncode, shop.hits) == (2, [])
        assert "have changed since this job began" in done.stderr
    assert not list(tmp_path.glob("*partial*"))
    whole = json.loads((tmp_path / "rows.json").read_text())
    for rows in (read_rows(tmp_path / "rows.csv"), read_rows(tmp_path / "rows.jsonl"), whole):
        assert in_order(rows) == in_order(shop.rows())


AT_THE_WORST_MOMENT = """
import os, sqlite3
from scrapy_nary.crawling.stores.sqlite import SqliteStore

finish = SqliteStore.finish

def fail_after_writing(self, task, outcome):
    if outcome.counts["rows"] and self.counts()["rows"] == int(os.environ["AFTER_ROWS"]):
        if os.environ["HOW"] == "kill":
            os.kill(os.getpid(), 9)
        raise sqlite3.OperationalError("database or disk is full")
    return finish(self, task, outcome)

SqliteStore.finish = fail_after_writing

class Extension:
    pass
"""


def test_rows_that_were_written_but_not_recorded_are_not_repeated(tmp_path):
    (tmp_path / "worst.py").write_text(AT_THE_WORST_MOMENT)
    options = "-sJOBDIR=job", "-o", "rows.csv"
    with Shop() as shop:
        for rows, how, status in ((0, "kill", -9), (3, "full", 1), (7, "kill", -9)):
            env = {"AFTER_ROWS": str(rows), "HOW": how}
            done = crawl(
                tmp_path, shop, *options, '-sEXTENSIONS={"worst.Extension": 0}', flow=shop_flow(), env=env
            )
            assert (done.returncode, len(read_rows(tmp_path / "rows.csv"))) == (status, rows + 1)
        assert crawl(tmp_path, shop, *options).returncode == 0
    assert in_order(read_rows(tmp_path / "rows.csv")) == in_order(shop.rows())


def test_a_job_goes_on_from_a_trial_that_stopped_within_a_page(tmp_path):
    flow = shop_flow(each='<once key="${link}"><item><text name="name">${title}</text></item></once>')
    options = "-sJOBDIR=job", "-sNARY_STATE=seen.db", "-O", "rows.csv"
    (tmp_path / "rows.csv").write_text("old")
    with Shop() as shop:
        for limit, rows in ((["--limit", 6], 6), ([], 12)):
            assert crawl(tmp_path, shop, *options, *limit, flow=flow).returncode == 0
            assert read_rows(tmp_path / "rows.csv") == [{"name": f"Lamp {number}"} for number in range(rows)]


def test_a_resume_still_reports_what_an_earlier_run_lost(tmp_path):
    (tmp_path / "flow.xml").write_text(shop_flow())
    options = ["-sJOBDIR=job", "-o", "rows.csv", "--lost", "lost.jsonl"]
    with Shop(10, 10, pages={"/item/0": Response("", 404)}) as shop:
        shop.delay = 0.05
        interrupt(tmp_path, shop, options, after_pages=50)
        done = crawl(tmp_path, shop, *options)
    assert done.returncode == 1
    assert [line["url"] for line in read_rows(tmp_path / "lost.jsonl")] == [f"{shop.url}/item/0"]
    assert len(shop.asked("/item/0")) == 1


@pytest.mark.parametrize(
    ("found", "span", "left"),
    [
        (b"a\nb", FeedSpan(2, 6), b"a\n"),  # Killed while writing.
        (b"a\nb\nc\n", FeedSpan(2, 6), b"a\n"),  # Killed before the task was recorded.
        (b"a\nmine\n", FeedSpan(2, 2), b"a\nmine\n"),  # The user added to it.
        (b"a\nb\nmine\n", FeedSpan(2, 4), None),
        (b"", FeedSpan(2, 2), None),
    ],
)
def test_only_the_rows_of_an_unfinished_task_are_dropped(tmp_path, found, span, left):
    (path := tmp_path / "rows.jsonl").write_bytes(found)
    store = SqliteStore(str(tmp_path), CrawlStart("job", datetime.now(), TaskResult()))
    store.reserve(path, span)
    file = LineFile(str(path), store)
    if left:
        file.take_up()
    else:
        with pytest.raises(OutputError, match="not the file that the job left"):
            file.take_up()
    store.close()
    file.close()
    assert path.read_bytes() == (left or found)


ONCE = shop_flow(
    each=f'<once key="${{link}}">{DETAILS}<file url="${{link}}" path="files/${{title}}.html"/></once>'
)


def test_a_daily_run_fetches_only_what_is_new_or_was_lost(tmp_path):
    with Shop(2, 3, pages={"/item/1": Response("", 404)}) as shop:
        assert crawl(tmp_path, shop, "-sNARY_STATE=seen.db", "-O", "rows.json", flow=ONCE).returncode == 1
        shop.lists, shop.pages, shop.hits = 3, {}, []
        done = crawl(tmp_path, shop, "-sNARY_STATE=seen.db", "-O", "rows.csv")
        assert done.returncode == 0
        assert in_order(read_rows(tmp_path / "rows.csv")) == [shop.row(number) for number in (1, 6, 7, 8)]
        assert len(shop.hits) == 3 + 4 * 2

        shop.hits.clear()
        done = crawl(tmp_path, shop)
    assert "NARY_STATE" in done.stderr
    assert len(shop.hits) == 3 + 9, "the files are there already"


@pytest.mark.parametrize("feed", ["rows.jsonl", "rows.json"])
def test_a_key_is_remembered_only_once_its_rows_would_outlive_a_kill(tmp_path, feed):
    (tmp_path / "flow.xml").write_text(ONCE)
    with Shop(10, 10) as shop:
        shop.delay = 0.03
        interrupt(tmp_path, shop, ["-sNARY_STATE=seen.db", "-o", feed], after_pages=60)
        assert crawl(tmp_path, shop, "-sNARY_STATE=seen.db", "-o", "rows.jsonl").returncode == 0
    rows = read_rows(tmp_path / "rows.jsonl")
    assert {row["name"] for row in rows} == {row["name"] for row in shop.rows()}
    assert len(rows) <= 100 + 20


def test_replacing_the_rows_of_an_incomplete_run_fetches_them_again(tmp_path):
    (tmp_path / "flow.xml").write_text(shop_flow(each=f'<once key="${{link}}">{DETAILS}</once>'))
    options = ["-sNARY_STATE=seen.db", "-O", "rows.csv"]
    with Shop(4, 10, pages={"/item/39": Response("", 404)}) as shop:
        shop.delay = 0.03
        interrupt(tmp_path, shop, options, after_pages=20)
        shop.delay = 0
        assert crawl(tmp_path, shop, *options).returncode == 1
        assert len(read_rows(tmp_path / "rows.partial.csv")) == 40
        shop.pages = {}
        assert crawl(tmp_path, shop, *options, "--limit", 5).returncode == 0
        assert crawl(tmp_path, shop, *options).returncode == 0
        assert in_order(read_rows(tmp_path / "rows.csv")) == in_order(shop.rows())
        shop.lists = 5
        assert crawl(tmp_path, shop, *options).returncode == 0
        assert in_order(read_rows(tmp_path / "rows.csv")) == in_order(shop.rows()[40:])


LAMPS = """
import scrapy

class Lamp(scrapy.Item):
    name, price, weight = scrapy.Field(), scrapy.Field(), scrapy.Field()

class Pipeline:
    def process_item(self, item):
        return Lamp(item)
"""


def test_every_feed_of_a_resume_gets_the_rows_that_it_lacks(tmp_path):
    (tmp_path / "lamps.py").write_text(LAMPS)
    job = "-sJOBDIR=job", '-sITEM_PIPELINES={"lamps.Pipeline": 1}'
    with Shop() as shop:
        crawl(tmp_path, shop, *job, "-Oa.csv", "-O-", "--limit", 4, flow=shop_flow())
        crawl(tmp_path, shop, *job, "-ob.jsonl", "--limit", 4)
        feeds = {"a.csv": {}, "b.jsonl": {}, "stdout:": {"format": "jsonl"}}
        feeds["c-%(time)s.csv"] = {"item_classes": ["lamps.Lamp"]}
        done = crawl(tmp_path, shop, *job, f"-sFEEDS={json.dumps(feeds)}")
        changed = crawl(tmp_path, shop, *job, "-Oa.csv", "-sFEED_EXPORT_FIELDS=price,name")
        finished = crawl(tmp_path, shop, *job, "-Od.json")
    assert (done.returncode, changed.returncode, finished.returncode) == (0, 2, 0)
    found = [read_rows(path) for path in tmp_path.glob("[abc]*")]
    found += [map(json.loads, done.stdout.splitlines()), json.loads((tmp_path / "d.json").read_text())]
    assert [in_order(rows) for rows in found] == [in_order(shop.rows())] * 5


COUNTING = (
    '<flow name="old"><for-each range="1..1200" as="i"><once key="${i}">'
    '<item><text name="i">${i}</text></item></once></for-each></flow>\n'
)
# What format 1 left after `-O rows.csv --limit 1100`, without its empty tables and its `once` keys.
FORMAT_1 = """
PRAGMA user_version = 1;
CREATE TABLE counts (name PRIMARY KEY, count) WITHOUT ROWID;
INSERT INTO counts VALUES ('rows', 1000);
CREATE TABLE crawl (identity, started);
INSERT INTO crawl VALUES ('b304035c7ebf73ffd67f507f', '2026-12-31T04:28:17.099901+00:00');
CREATE TABLE feeds (path PRIMARY KEY, size, reach) WITHOUT ROWID;
INSERT INTO feeds VALUES ('../rows.csv', 4896, 5496);
CREATE TABLE queue (priority, task, is_taken DEFAULT 0);
INSERT INTO queue VALUES (1000, '["43ad6548122591d3e6b47cd5",1,null,1000,[],{},{"position":1000}]', 1);
"""
STATE_1 = """
CREATE TABLE nary_once (key PRIMARY KEY, run) WITHOUT ROWID;
INSERT INTO nary_once VALUES ('old/1/1200', '2026-12-30T04:28:17.099901+00:00');
"""


def test_a_job_and_a_state_of_the_first_release_go_on(tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "flow.xml").write_text(COUNTING)
    (tmp_path / "rows.csv").write_text("".join(f"{it}\r\n" for it in ["i", *range(1, 1101)]))
    for name, script in (("job/nary.db", FORMAT_1), ("seen.db", STATE_1)):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.executescript(script)
    options = "nary", "crawl", "flow.xml", "-sJOBDIR=job", "-sNARY_STATE=seen.db"
    done = scrapy(*options, "-Oother.csv", cwd=tmp_path)
    assert done.returncode == 2 and "would lack the job's first rows" in done.stderr
    assert scrapy(*options, "-Orows.csv", cwd=tmp_path).returncode == 0
    assert read_rows(tmp_path / "rows.csv") == [{"i": str(it)} for it in range(1, 1200)]
