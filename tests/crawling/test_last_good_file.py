"""A file that ``-O`` would replace stays until a run ends with status 0."""

import json
import socket
import socketserver
import threading
from contextlib import contextmanager

import pytest

from scrapy_nary.files import partial_name
from tests.crawling.running import crawl, in_order, make_project, read_rows
from tests.crawling.site import Response, Shop, shop_flow


def leave_old(folder, *names):
    for name in names:
        (folder / name).write_text("old")
    return [f"-O{name}" for name in names]


def fail_page_2(shop):
    def page(hit):
        number = int(hit.values["page"])
        return Response("", 403) if number == 2 else shop.list_page(number)

    shop.pages = {"/list": page, "/item/1": Response("", 404)}


@pytest.mark.parametrize(
    ("name", "partial"),
    [("a.1.csv", "a.1.partial.csv"), ("a.jl.gz", "a.partial.jl.gz"), ("v1.0/a", "v1.0/a.partial")],
)
def test_the_partial_file_keeps_its_suffix(name, partial):
    assert partial_name(name) == partial


def test_a_failed_crawl_keeps_every_format_and_retries_complete_them(tmp_path):
    names = "a.csv", "a.json", "a.xlsx", "a.xml"
    options = *leave_old(tmp_path, *names), "-Onew.jsonl", "-sJOBDIR=job", "--lost", "lost.jsonl"
    (tmp_path / "a.csv").chmod(0o600)
    with Shop() as shop:
        fail_page_2(shop)
        done = crawl(tmp_path, shop, *options, flow=shop_flow('<expect min-rows="12"/>'))
        assert done.returncode == 1 and "4 rows in a.partial.csv, a.partial.json" in done.stderr
        assert all(f"{name} is as it was." in done.stderr for name in names)
        assert len(read_rows(tmp_path / "new.jsonl")) == 4
        del shop.pages["/list"]
        assert crawl(tmp_path, shop, *options, "--retry", "lost.jsonl").returncode == 1
        assert len(read_rows(tmp_path / "a.partial.csv")) == 12
        assert {(tmp_path / name).read_text() for name in names} == {"old"}
        shop.pages = {}
        assert crawl(tmp_path, shop, "-Oapart.csv", "--retry", "lost.jsonl").returncode == 0
        assert read_rows(tmp_path / "apart.csv") == [shop.row(1)]
        assert crawl(tmp_path, shop, *options, "--retry", "lost.jsonl").returncode == 0
    found = [read_rows(tmp_path / "a.csv"), read_rows(tmp_path / "new.jsonl")]
    for rows in *found, json.loads((tmp_path / "a.json").read_text()):
        assert in_order(rows) == in_order(shop.rows())
    assert not list(tmp_path.glob("*partial*")) and (tmp_path / "a.csv").stat().st_mode & 0o777 == 0o600


def test_a_retry_does_not_mend_another_problem(tmp_path):
    options = *leave_old(tmp_path, "a.csv"), "--lost", "lost.jsonl"
    with Shop(pages={"/item/1": Response("", 404)}) as shop:
        flow = shop_flow().replace('name="name"', 'name="name" type="date" format="%Y"')
        assert crawl(tmp_path, shop, *options, flow=flow).returncode == 1
        shop.pages = {}
        done = crawl(tmp_path, shop, *options, "--retry", "lost.jsonl")
    assert done.returncode == 1 and "which no retry mends" in done.stderr
    assert (tmp_path / "a.csv").read_text() == "old"


def test_a_trial_replaces_the_file_that_it_names_and_not_that_of_the_project(tmp_path):
    make_project(tmp_path, 'FEEDS = {"nightly.csv": {"format": "csv", "mode": "overwrite"}}')
    leave_old(tmp_path, "nightly.csv", "trial.csv")
    with Shop() as shop:
        assert crawl(tmp_path, shop, "-Otrial.csv", "--limit", 2, flow=shop_flow()).returncode == 0
    assert ((tmp_path / "nightly.csv").read_text(), len(read_rows(tmp_path / "trial.csv"))) == ("old", 2)


@contextmanager
def ftp_server(files):
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                verb, _, name = line.decode().strip().partition(" ")
                reply = "250 done"
                if verb == "PASV":
                    data = socket.create_server(("127.0.0.1", 0))
                    reply = "227 (127,0,0,1,{},{})".format(*divmod(data.getsockname()[1], 256))
                elif verb == "STOR":
                    self.wfile.write(b"150 go on\r\n")
                    with data, data.accept()[0] as peer, peer.makefile() as text:
                        files[name] = text.read()
                elif verb == "DELE" and files.pop(name, None) is None:
                    reply = "550 no such file"
                self.wfile.write(f"{reply}\r\n".encode())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def test_remote_feeds_and_batches_are_kept_too(tmp_path):
    files = {"far-1.csv": "old"}
    leave_old(tmp_path, "near-1.csv")
    with Shop() as shop, ftp_server(files) as host:
        options = {"format": "csv", "batch_item_count": 5, "mode": "overwrite"}
        names = f"ftp://me:hunter2@{host}/far-%(batch_id)d.csv", "near-%(batch_id)d.csv"
        feeds = f"-sFEEDS={json.dumps(dict.fromkeys(names, options))}"
        fail_page_2(shop)
        assert crawl(tmp_path, shop, feeds, flow=shop_flow()).returncode == 1
        assert files["far-1.csv"] == (tmp_path / "near-1.csv").read_text() == "old"
        assert files["far-1.partial.csv"] == (tmp_path / "near-1.partial.csv").read_text()
        shop.pages = {}
        done = crawl(tmp_path, shop, feeds)
    assert f"in ftp://{host}/far-1.csv to ftp://{host}/far-3.csv, near-1.csv to near-3.csv." in done.stderr
    assert {it.name.replace("near", "far"): it.read_text() for it in tmp_path.glob("near*")} == files
    assert [files[name].count("\n") for name in sorted(files)] == [6, 6, 3]
