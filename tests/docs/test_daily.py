"""The recipes for daily runs, with real DuckDB and PostgreSQL."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

import duckdb
import pytest
from demo_site import catalogue
from demo_site.server import serving

from tests.crawling.running import free_port, listening, wait_until
from tests.docs.runner import read, run_command, run_page
from tests.support import needs

INITDB = next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None) or shutil.which("initdb")


@contextmanager
def postgres_server(monkeypatch):
    folder, port = mkdtemp(), free_port()
    user = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}  # It refuses to run as root.
    if user:
        shutil.chown(folder, "nobody")
    for name, value in {"HOST": "127.0.0.1", "PORT": port, "USER": "shop", "DATABASE": "postgres"}.items():
        monkeypatch.setenv(f"PG{name}", str(value))
    try:
        subprocess.run(
            [INITDB, "-N", "-Atrust", "-Ushop", "-EUTF8", "--no-locale", folder], check=True, **user
        )
        server = [Path(INITDB).with_name("postgres"), "-F", "-D", folder, "-k", folder, "-h127.0.0.1"]
        with listening(server, port, **user):
            wait_until(lambda: subprocess.run(["pg_isready", "-q"]).returncode == 0)
            yield
    finally:
        shutil.rmtree(folder)


@needs("curl")
@pytest.mark.skipif(not INITDB, reason="install it: apt-get install postgresql")
def test_the_page_on_daily_runs(folder, monkeypatch):
    with serving() as site, postgres_server(monkeypatch):
        assert run_page(read("daily"), site) >= 6
        loaded = run_command("psql -Atc 'SELECT name, price FROM lamps'").splitlines()
    lamps = sorted((it.name, it.price[1:]) for it in catalogue.search("lamp", is_tomorrow=True))
    assert sorted(loaded) == ["|".join(it) for it in lamps]
    with duckdb.connect("shop.duckdb") as shop:
        assert sorted(shop.sql("SELECT name, price FROM lamps").fetchall()) == [
            (a, float(b)) for a, b in lamps
        ]
