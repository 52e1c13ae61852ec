"""``-o`` and ``-O`` never leave a file ill-formed, and bad input changes no file."""

import bz2
import gzip
import io
import json
import os
import resource
import subprocess

import pytest
from lxml import etree
from openpyxl import load_workbook

from tests.crawling.running import command, crawl, in_order, read_rows, started, wait_until
from tests.crawling.site import Response, Shop, shop_flow


def test_every_format_is_written_and_replaced(tmp_path):
    names = ["a.csv", "out/a.jsonl", "a.json", "a.xml", "a.XLSX"]
    for name in ("a.csv", "a.json"):
        (tmp_path / name).write_text("old " * 1000)
    with Shop() as shop:
        done = crawl(tmp_path, shop, *(f"-O{name}" for name in names), flow=shop_flow())
    header, *cells = load_workbook(tmp_path / "a.XLSX").active.values
    found = [
        read_rows(tmp_path / "a.csv"),
        read_rows(tmp_path / "out/a.jsonl"),
        json.loads((tmp_path / "a.json").read_text()),
        [{cell.tag: cell.text for cell in item} for item in etree.parse(tmp_path / "a.xml").iter("Item")],
        [dict(zip(header, row, strict=True)) for row in cells],
    ]
    assert done.returncode == 0
    assert [in_order(rows) for rows in found] == [in_order(shop.rows())] * 5
    assert not list(tmp_path.glob(".*"))


def test_rows_are_added_under_one_header_in_its_order(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"\xef\xbb\xbfweight,name,price\r\n1 kg,Old,2")
    (tmp_path / "a.jsonl").write_text('{"name": "Old"}')
    with Shop(1, 2) as shop:
        done = crawl(
            tmp_path, shop, "-o", "a.csv", "-o", "a.jsonl", "-sCONCURRENT_REQUESTS=1", flow=shop_flow()
        )
    assert done.returncode == 0
    assert (tmp_path / "a.csv").read_bytes() == (
        b"\xef\xbb\xbfweight,name,price\r\n1 kg,Old,2\n0 kg,Lamp 0,10.50\r\n1 kg,Lamp 1,11.50\r\n"
    )
    assert read_rows(tmp_path / "a.jsonl") == [{"name": "Old"}, *shop.rows()]


def test_a_crawl_that_finds_nothing_writes_a_header(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with Shop(1, 0) as shop:
        flow = shop_flow('<expect min-rows="0"/>')
        assert crawl(tmp_path, shop, "-O", "a.csv", "-O", "a.json", flow=flow).returncode == 0
    assert (tmp_path / "a.csv").read_text() == "name,price,weight\n"
    assert json.loads((tmp_path / "a.json").read_text()) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "new.csv", "-o", "old.json"], "old.json: it exists, and rows cannot be added"),
        (
            ["-O", "old.csv", "-sFEED_EXPORT_FIELDS=Name,price"],
            "no column 'Name' for this feed; did you mean",
        ),
        (["-o", "old.csv"], "old.csv: its header has no column 'name'"),
        (["-O", "old.csv", "-O", "old.csv/rows.csv"], "old.csv/rows.csv: cannot be written"),
        (['-sFEEDS={"old.csv": {"item_export_kwargs": {"quotes": 1}}}'], "options cannot be used: 'quotes'"),
        (["-o", "old.csv", "-sFEED_MODE=add"], "Invalid feed mode: 'add'"),
        (["-O", "rows.txt"], "rows.txt: unknown format"),
        (["-O", "old.csv", "-a", "sight=1"], "did you mean 'site'?"),
        (["-O", "old.csv", "--limit", "none"], "--limit must be a number above 0"),
        (["-O", "old.csv", "--retry", "old.json"], "old.json:1: this is not a line that --lost wrote"),
        (["-O", "old.csv", "-sNARY_REDIS=redis://"], "did you mean 'NARY_REDIS_URL'?"),
        (["-O", "old.csv", "-sDOWNLOAD_DELAY=1s"], "DOWNLOAD_DELAY must be a number"),
        (["-O", "old.csv", "-sJOBDIR=old.json"], "old.json: cannot be written"),
    ],
)
def test_bad_input_changes_nothing(tmp_path, options, message):
    before = {"old.json": "[1]", "old.csv": "colour\nred\n", "flow.xml": shop_flow()}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    with Shop() as shop:
        done = crawl(tmp_path, shop, *options)
    assert done.returncode == 2
    assert done.stderr.startswith("error: ") and done.stderr.count("\n") == 1
    assert message in done.stderr
    assert not shop.hits
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before


def test_a_row_that_a_format_cannot_hold_is_reported_and_the_rest_are_kept(tmp_path):
    with Shop(pages={"/item/1": f"<dd id='weight'>{'9' * 40_000}</dd>"}) as shop:
        done = crawl(tmp_path, shop, "-O", "a.xlsx", "-O", "a.csv", flow=shop_flow())
    assert done.returncode == 1
    assert "Problem: a.xlsx: a row was lost to an error: column 'weight'" in done.stderr
    assert (load_workbook(tmp_path / "a.xlsx").active.max_row, len(read_rows(tmp_path / "a.csv"))) == (
        1 + 11,
        12,
    )


def test_the_feed_options_of_scrapy_still_work(tmp_path):
    feeds = {
        "part-%(batch_id)d.csv": {"format": "csv", "batch_item_count": 5, "fields": {"name": "Name"}},
        "all.jsonl.gz": {
            "format": "jsonl",
            "postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"],
        },
        "twice": {
            "format": "xlsx",
            "postprocessing": [f"scrapy.extensions.postprocessing.{it}Plugin" for it in ("Gzip", "Bz2")],
        },
        "old.csv": {
            "fields": ["name", "price"],
            "encoding": "utf-16",
            "item_export_kwargs": {"quotechar": "'"},
        },
    }
    (tmp_path / "old.csv").write_text("'price',,,'name'\n2,,,Old", encoding="utf-16")
    with Shop() as shop:
        assert crawl(tmp_path, shop, f"-sFEEDS={json.dumps(feeds)}", flow=shop_flow()).returncode == 0
    parts = [read_rows(path) for path in sorted(tmp_path.glob("part-*.csv"))]
    assert [len(part) for part in parts] == [5, 5, 2]
    assert list(parts[2][0]) == ["Name"]
    lines = gzip.decompress((tmp_path / "all.jsonl.gz").read_bytes()).splitlines()
    assert in_order(map(json.loads, lines)) == in_order(shop.rows())
    book = gzip.decompress(bz2.decompress((tmp_path / "twice").read_bytes()))
    assert load_workbook(io.BytesIO(book)).active.max_row == 1 + 12
    added = (tmp_path / "old.csv").read_text(encoding="utf-16").splitlines()[1:]
    assert sorted(added) == sorted(["2,,,Old", *(f"{row['price']},,,{row['name']}" for row in shop.rows())])


STORAGE = """
from pathlib import Path
from scrapy.extensions.feedexport import BlockingFeedStorage

class Storage(BlockingFeedStorage):
    supported_modes = {"append", "overwrite"}

    def __init__(self, uri, *, feed_options):
        self.name, self.mode = uri.rpartition("/")[2], "ab" if feed_options["mode"] == "append" else "wb"

    def _store_in_thread(self, file):
        file.seek(0)
        with Path(self.name).open(self.mode) as target:
            target.write(file.read())
"""


def test_a_remote_feed_outlives_a_failed_crawl_and_gets_each_row_once(tmp_path):
    (tmp_path / "far.py").write_text(STORAGE)
    (tmp_path / "a.csv").write_text("old")
    (tmp_path / "folder.csv").mkdir()

    def run(feeds, *options):
        feeds = json.dumps({f"far://me:hunter2@host/{name}": it for name, it in feeds.items()})
        storages = '-sFEED_STORAGES={"far": "far.Storage"}'
        return crawl(tmp_path, shop, storages, f"-sFEEDS={feeds}", *options, flow=shop_flow())

    with Shop(pages={"/list": Response("", 403)}) as shop:
        done = run({"a.csv": {}})
        assert (done.returncode, (tmp_path / "a.csv").read_text()) == (1, "old")
        assert "far://host/a.csv is as it was." in done.stderr
        shop.pages = {}
        run({"a.csv": {}, "b.jsonl": {"mode": "append"}}, "-sJOBDIR=job", "--limit", 5)
        done = run({"a.csv": {}, "folder.csv": {}, "b.jsonl": {"overwrite": False}}, "-sJOBDIR=job")
    assert done.returncode == 1 and "error: far://host/folder.csv: cannot be written" in done.stderr
    assert "hunter2" not in done.stderr and "Traceback" not in done.stderr
    for name in ("a.csv", "b.jsonl"):
        assert in_order(read_rows(tmp_path / name)) == in_order(shop.rows())


WAITING = """
import asyncio
from scrapy.exporters import JsonLinesItemExporter

class Exporter(JsonLinesItemExporter):
    async def export_item(self, item):
        await asyncio.sleep(0.002)
        super().export_item(item)

def twice(row):
    return [{"title": row["name"]}] * 2
"""


def test_a_new_file_an_exporter_that_waits_and_an_item_processor_outlast_a_resume(tmp_path):
    (tmp_path / "own.py").write_text(WAITING)
    feeds = {"a.jsonl": {}, "b.csv": {"item_processor": "own.twice"}, "c.json": {}}
    options = (
        '-sFEED_EXPORTERS={"jsonl": "own.Exporter"}',
        "-sFEED_MODE=create",
        f"-sFEEDS={json.dumps(feeds)}",
    )
    with Shop() as shop:
        crawl(tmp_path, shop, *options, "-sJOBDIR=job", "--limit", 5, flow=shop_flow())
        assert crawl(tmp_path, shop, *options, "-sJOBDIR=job").returncode == 0
        done = crawl(tmp_path, shop, *options)
    assert done.returncode == 2 and "a.jsonl: it exists, and the feed's mode is 'create'" in done.stderr
    for rows in read_rows(tmp_path / "a.jsonl"), json.loads((tmp_path / "c.json").read_text()):
        assert in_order(rows) == in_order(shop.rows())
    assert in_order(read_rows(tmp_path / "b.csv")) == in_order(
        [{"title": it["name"]} for it in shop.rows()] * 2
    )


def _small_disk():
    os.putenv("PYTHONDONTWRITEBYTECODE", "1")  # Or Python would leave its own cache cut short.
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.json", "rows.xlsx"])
def test_a_full_disk_stops_the_crawl_and_tears_nothing(tmp_path, name):
    (tmp_path / "flow.xml").write_text(shop_flow())
    (tmp_path / name).write_text("[]")
    with (
        Shop(100, 10) as shop,
        started(tmp_path, command(shop, "-O", name), preexec_fn=_small_disk) as process,
    ):
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert f"error: {name}: cannot be written: File too large" in errors
    assert "Traceback" not in errors
    assert len(shop.hits) < 500
    assert (tmp_path / name).read_text() == "[]" and f"{name} is as it was." in errors
    if name == "rows.jsonl":
        rows = read_rows(tmp_path / "rows.partial.jsonl")
        assert len(rows) > 40 and all(row in shop.rows() for row in rows)


def test_a_full_disk_behind_standard_output_is_one_error(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    (tmp_path / "flow.xml").write_text(shop_flow())
    with (
        Shop(10, 10) as shop,
        (tmp_path / "out").open("wb") as out,
        started(tmp_path, command(shop), stdout=out, preexec_fn=_small_disk) as process,
    ):
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 1 and "File too large" in errors and "Traceback" not in errors


def test_a_reader_that_has_had_enough_ends_the_crawl(tmp_path):
    (tmp_path / "flow.xml").write_text(shop_flow())
    with Shop(1000, 10) as shop, started(tmp_path, command(shop), stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline()) in shop.rows()
        process.stdout.close()
        assert process.wait(60) == 0
        assert "Error" not in process.stderr.read()


def test_two_crawls_cannot_share_a_feed_or_a_job(tmp_path):
    (tmp_path / "flow.xml").write_text(shop_flow())
    with Shop(1000, 1) as shop:
        shop.delay = 0.5
        with started(tmp_path, command(shop, "-O", "rows.csv", "-sJOBDIR=job")):
            wait_until(lambda: shop.hits)
            assert "rows.csv: another crawl is writing" in crawl(tmp_path, shop, "-O", "rows.csv").stderr
            assert "another crawl is using this job" in crawl(tmp_path, shop, "-sJOBDIR=job").stderr
