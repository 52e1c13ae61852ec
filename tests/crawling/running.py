"""Running crawls as a user would, and reading what they leave."""

import csv
import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

from tests.processes import Forked
from tests.support import SCRAPY, scrapy

FAST = ["-sAUTOTHROTTLE_ENABLED=0", "-sROBOTSTXT_OBEY=0", "-sCONCURRENT_REQUESTS_PER_DOMAIN=8"]


def command(site, *options):
    return ["nary", "crawl", "flow.xml", "-a", f"site={site.url}", *FAST, *map(str, options)]


def crawl(folder, site, *options, flow=None, env=None):
    if flow:
        (folder / "flow.xml").write_text(flow)
    return scrapy(*command(site, *options), cwd=folder, env=env)


@contextmanager
def started(folder, arguments, *, is_forked=True, **options):
    """A running `scrapy` command, which does not outlive the block."""
    start, program = (Forked, []) if is_forked else (subprocess.Popen, SCRAPY)
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options}
    with start([*program, *arguments], cwd=folder, encoding="utf-8", **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.005)


def read_rows(path):
    """The rows of a CSV or JSON Lines file. A torn line is an error, and a second header is a row."""
    with path.open(newline="", encoding="utf-8") as file:
        if path.suffix in (".jsonl", ".jl"):
            return [json.loads(line) for line in file]
        header, *lines = csv.reader(file, strict=True)
        return [{name: cell or None for name, cell in zip(header, line, strict=True)} for line in lines]


def in_order(rows):
    return sorted(rows, key=lambda row: json.dumps(row, sort_keys=True))


def everything_in(folder):
    """The names and contents of all the files under a folder."""
    return b"".join(os.fsencode(path) + path.read_bytes() for path in folder.rglob("*") if path.is_file())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def listening(arguments, port, **options):
    """Run a server until the block ends."""

    def answers():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(
        arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    ) as server:
        try:
            wait_until(answers)
            yield server
        finally:
            server.terminate()


@contextmanager
def redis_server(password="redis-hunter2"):
    port = free_port()
    arguments = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with listening([*arguments, "--requirepass", password], port):
        yield f"redis://:{password}@127.0.0.1:{port}/0"


def make_project(folder, settings="", spiders=""):
    """A Scrapy project whose package is `mine`."""
    (folder / "mine").mkdir()
    (folder / "scrapy.cfg").write_text("[settings]\ndefault = mine.settings\n")
    (folder / "mine/__init__.py").touch()
    (folder / "mine/spiders.py").write_text(spiders)
    usual = 'SPIDER_MODULES = ["mine.spiders"]\nTELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False\n'
    (folder / "mine/settings.py").write_text(usual + settings)
