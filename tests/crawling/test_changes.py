"""``--key``, ``--changes`` and the typed formats, over the days of a crawl."""

import json

import pyarrow.parquet

from scrapy_nary.files import locked, relative_path
from tests.crawling.running import command, crawl, make_project, read_rows, started, wait_until
from tests.crawling.site import DETAILS, Response, Shop, shop_flow
from tests.support import scrapy
from tests.tables.test_database import query

TYPED = DETAILS.replace('name="price"', 'name="price" type="number"')
WATCH = "--key", "Name", "--changes", "changes.jsonl"


def changes_in(folder):
    return sorted((it["_change"], it["name"], it["_before"]) for it in read_rows(folder / "changes.jsonl"))


def test_only_a_complete_run_gives_changes_and_moves_the_file_on(tmp_path):
    options, rows = (*WATCH, "-Orows.csv", "--lost", "lost.jsonl"), tmp_path / "rows.csv"
    with Shop(2, 2, pages={"/item/1": Response("", 403)}) as shop:
        done = crawl(tmp_path, shop, *options, flow=shop_flow(each=TYPED, attributes='tolerate="50%"'))
        assert done.returncode == 1 and "/item/1 is lost" in done.stderr
        assert not rows.exists() and not (tmp_path / "changes.jsonl").exists()
        shop.pages = {}
        assert crawl(tmp_path, shop, *options, "--retry", "lost.jsonl").returncode == 0
        assert changes_in(tmp_path) == [("added", f"Lamp {it}", None) for it in range(4)]
        first, shop.lists = rows.read_bytes(), 1
        assert crawl(tmp_path, shop, *options, "--retry", "lost.jsonl").returncode == 2
        assert crawl(tmp_path, shop, "-Orows.csv", "--retry", "lost.jsonl").returncode == 0  # It is empty.
        done = crawl(tmp_path, shop, *options, "--limit", 1)
        assert done.returncode == 0 and "changes.jsonl was not written" in done.stderr
        done = crawl(tmp_path, shop, *options, "-sNARY_MAX_REMOVED=49%")
        assert done.returncode == 1 and "2 of the 4 rows in rows.csv are gone" in done.stderr
        with locked(str(rows)):
            assert "rows.csv: another crawl is writing" in crawl(tmp_path, shop, *options).stderr
        assert rows.read_bytes() == first and len(changes_in(tmp_path)) == 4
        shop.pages = {"/list": shop.list_page(1).replace("10.50", "9.00")}
        done = crawl(tmp_path, shop, *options)
    assert done.returncode == 0 and "Changes: 0 added, 1 changed, 2 removed, in changes.jsonl." in done.stderr
    gone = [("removed", f"Lamp {it}", None) for it in (2, 3)]
    assert changes_in(tmp_path) == [("changed", "Lamp 0", {"price": 10.5}), *gone]
    assert not list(tmp_path.glob(".*"))


def test_rows_beyond_max_pages_are_not_removed(tmp_path):
    (tmp_path / "rows.csv").write_text("name\nLamp 2\nLamp 3\n")
    with Shop(2, 2) as shop:
        flow = shop_flow().replace("<paginate ", '<paginate max-pages="1" ')
        done = crawl(tmp_path, shop, *WATCH, "-Orows.csv", "--report", "%(time)s.json", flow=flow)
    report = json.loads(next(tmp_path.glob("2*.json")).read_text())
    assert (done.returncode, report["problems"]) == (0, [])
    assert report["changes"] == {"added": 2, "changed": 0, "removed": 0}


def test_a_saved_page_that_is_an_error_removes_no_rows(tmp_path, wrapper):
    wrapper.save(tmp_path / "w.json")
    with Shop(2, 6) as shop:
        for number in 1, 2:
            (tmp_path / f"{number}.html").write_text(shop.list_page(number))
    asked = "nary", "extract", "w.json", ".", "-Orows.csv", "--key", wrapper.columns[0], "--changes", "c.csv"
    assert scrapy(*asked, cwd=tmp_path).returncode == 0
    (tmp_path / "2.html").write_text("<h1>502 Bad Gateway</h1>")
    done = scrapy(*asked, cwd=tmp_path)
    assert done.returncode == 1 and "2.html: it is an error page" in done.stderr
    assert len(read_rows(tmp_path / "rows.csv")) == 12


def test_rows_that_once_skips_are_not_removed(tmp_path):
    options = *WATCH, "-orows.sqlite", "-sNARY_STATE=seen.db"
    with Shop(1, 2) as shop:
        crawl(tmp_path, shop, *options, flow=shop_flow(each=f'<once key="${{link}}">{TYPED}</once>'))
        shop.per_list = 3
        assert crawl(tmp_path, shop, *options).returncode == 0
    assert changes_in(tmp_path) == [("added", "Lamp 2", None)]
    assert query(tmp_path / "rows.sqlite", "SELECT count(*) FROM rows") == [(3,)]


def test_a_job_that_is_killed_and_stopped_gives_each_row_once(tmp_path):
    feeds = {
        "watched.csv": {"format": "csv", "mode": "overwrite"},
        "all.sqlite": {"format": "sqlite"},
        "rows.parquet": {"format": "parquet", "mode": "overwrite"},
    }
    make_project(tmp_path, f'FEEDS = {feeds}\nJOBDIR = "job"\nAUTOTHROTTLE_ENABLED = False')
    (tmp_path / "flow.xml").write_text(shop_flow(each=TYPED))
    query(tmp_path / "all.sqlite", "CREATE TABLE notes AS SELECT 'mine'")
    with Shop(3, 4) as shop:
        shop.delay = 0.02
        one_by_one = "-sCONCURRENT_REQUESTS=1"
        with started(tmp_path, command(shop, one_by_one)):
            wait_until(lambda: len(shop.served) > 3)
        before = (tmp_path / "all.sqlite").read_bytes()
        assert crawl(tmp_path, shop, one_by_one, "-sCLOSESPIDER_ITEMCOUNT=2").returncode == 1
        (tmp_path / "all.sqlite").write_bytes(before)  # The database, not the job, knows which rows it has.
        assert crawl(tmp_path, shop, one_by_one, "-sCLOSESPIDER_ITEMCOUNT=1").returncode == 1
        (tmp_path / "watched.csv").unlink()
        assert crawl(tmp_path, shop, *WATCH).returncode == 0
        again = crawl(tmp_path, shop, *WATCH)
    assert again.returncode == 1 and "complete already and fetched nothing" in again.stderr
    names = sorted(it["name"] for it in shop.rows())
    assert [name for _, name, _ in changes_in(tmp_path)] == names
    assert query(tmp_path / "all.sqlite", "SELECT name FROM rows, notes ORDER BY 1") == [
        (it,) for it in names
    ]
    table = pyarrow.parquet.read_table(tmp_path / "rows.parquet")
    assert sorted(table["price"].to_pylist()) == [it + 10.5 for it in range(12)]


def test_scrapy_crawl_takes_the_settings_and_spares_a_database_for_any_spider(tmp_path):
    spiders = """import scrapy
class Own(scrapy.Spider):
    name = "own"
    async def start(self):
        yield {"name": "mine", "price": 2}
"""
    make_project(tmp_path, 'ADDONS = {"scrapy_nary.Addon": 100}\nNARY_FLOWS = "."', spiders)
    (tmp_path / "flow.xml").write_text(shop_flow(each=DETAILS.replace("${title}", "@${title}")))
    query(path := tmp_path / "a.sqlite", "CREATE TABLE notes AS SELECT 'note'")
    assert scrapy("crawl", "own", "-Oa.sqlite", "-Oown.parquet", cwd=tmp_path).returncode == 0
    assert query(path, "SELECT * FROM rows, notes") == [("mine", 2, "note")]
    assert pyarrow.parquet.read_table(tmp_path / "own.parquet").to_pylist() == [{"name": "mine", "price": 2}]
    given = "KEY=name", "CHANGES=c.csv", "MAX_REMOVED=1", "ESCAPE_FORMULAS=0"
    with Shop(1, 1) as shop:
        arguments = f"-asite={shop.url}", "-Oa.sqlite", "-Oa.csv", *(f"-sNARY_{it}" for it in given)
        assert scrapy("crawl", "shop", *arguments, cwd=tmp_path).returncode == 0
    assert [(it["_change"], it["name"]) for it in read_rows(tmp_path / "c.csv")] == [
        ("added", "@Lamp 0"),
        ("removed", "mine"),
    ]
    assert read_rows(tmp_path / "a.csv")[0]["name"] == "@Lamp 0"
    assert query(path, "SELECT * FROM rows, notes") == [("@Lamp 0", "10.50", "0 kg", "note")]


def test_a_job_and_its_feed_may_be_on_two_drives_of_windows(tmp_path, monkeypatch):
    def relpath(*paths):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr("os.path.relpath", relpath)
    assert relative_path(tmp_path / "rows.csv", "job") == str(tmp_path / "rows.csv")
