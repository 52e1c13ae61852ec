"""``NARY_STATE``: the `once` keys that earlier runs finished."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from scrapy_nary.errors import OutputError

_SET_UP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS nary_once (key PRIMARY KEY, run) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS nary_incomplete (feed, run, PRIMARY KEY (feed, run));
"""


class OnceState:
    """Several crawls may use one file at once. A resume or another worker is no earlier run."""

    def __init__(self, path: Path, started: datetime) -> None:
        self._path = path
        self._run = started.isoformat()
        self._feeds: list[str] = []
        with self._guard():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=30)
            self._database.executescript(_SET_UP)

    def begin(self, feeds: list[str], replaced: list[str]) -> None:
        """Forget the keys of each incomplete run whose rows this one replaces, so that they come again."""
        self._feeds = feeds
        runs = "SELECT run FROM nary_incomplete WHERE feed = :it"
        self._change(f"DELETE FROM nary_once WHERE run IN ({runs})", replaced)
        self._change("DELETE FROM nary_incomplete WHERE feed = :it", replaced)
        self._change("INSERT OR IGNORE INTO nary_incomplete VALUES (:it, :run)", feeds)

    def complete(self, *, is_retry: bool) -> None:
        """The next run may replace this one's rows with newer ones. A retry speaks only for its own feeds."""
        query = "DELETE FROM nary_incomplete WHERE feed = coalesce(:it, feed) AND run = :run"
        self._change(query, self._feeds if is_retry else [None])

    def finished(self, key: str) -> bool:
        with self._guard():
            query = "SELECT 1 FROM nary_once WHERE key = ? AND run != ?"
            return self._database.execute(query, (key, self._run)).fetchone() is not None

    def add(self, keys: Iterable[str]) -> None:
        self._change("INSERT OR IGNORE INTO nary_once VALUES (:it, :run)", keys)

    def remove(self, keys: Iterable[str]) -> None:
        """Keys of this run, whose pages proved later to be wrong."""
        self._change("DELETE FROM nary_once WHERE key = :it AND run = :run", keys)

    def _change(self, query: str, values: Iterable[str | None]) -> None:
        with self._guard(), self._database:
            self._database.executemany(query, ({"it": it, "run": self._run} for it in values))

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise OutputError(f"{self._path}: cannot be used as NARY_STATE: {error}") from error
