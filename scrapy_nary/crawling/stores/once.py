"""``NARY_STATE``: the `once` keys that earlier runs finished."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from scrapy_nary.errors import OutputError


class OnceState:
    """Several crawls may use one file at once. A resume or another worker is no earlier run."""

    def __init__(self, path: Path, started: datetime) -> None:
        self._path = path
        self._run = started.isoformat()
        self._feeds: list[tuple[str, str]] = []
        with self._guard():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=30)
            self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute("PRAGMA synchronous = NORMAL")
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS nary_once (key PRIMARY KEY, run) WITHOUT ROWID"
            )
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS nary_incomplete (feed, run, PRIMARY KEY (feed, run))"
            )

    def begin(self, feeds: Iterable[str], replaced: Iterable[str]) -> None:
        """Forget the keys of each incomplete run whose rows this one replaces, so that they come again."""
        self._feeds = [(feed, self._run) for feed in feeds]
        run = self._database.execute
        with self._guard(), self._database:
            for feed in replaced:
                run(
                    "DELETE FROM nary_once WHERE run IN (SELECT run FROM nary_incomplete WHERE feed = ?)",
                    (feed,),
                )
                run("DELETE FROM nary_incomplete WHERE feed = ?", (feed,))
            self._database.executemany("INSERT OR IGNORE INTO nary_incomplete VALUES (?, ?)", self._feeds)

    def complete(self, *, is_retry: bool) -> None:
        """The next run may replace this one's rows with newer ones. A retry speaks only for its own feeds."""
        with self._guard(), self._database:
            if is_retry:
                self._database.executemany(
                    "DELETE FROM nary_incomplete WHERE feed = ? AND run = ?", self._feeds
                )
            else:
                self._database.execute("DELETE FROM nary_incomplete WHERE run = ?", (self._run,))

    def finished(self, key: str) -> bool:
        with self._guard():
            query = "SELECT 1 FROM nary_once WHERE key = ? AND run != ?"
            return self._database.execute(query, (key, self._run)).fetchone() is not None

    def add(self, keys: Iterable[str]) -> None:
        with self._guard(), self._database:
            self._database.executemany(
                "INSERT OR IGNORE INTO nary_once VALUES (?, ?)", ((key, self._run) for key in keys)
            )

    def remove(self, keys: Iterable[str]) -> None:
        """Keys of this run, whose pages proved later to be wrong."""
        with self._guard(), self._database:
            self._database.executemany(
                "DELETE FROM nary_once WHERE key = ? AND run = ?", ((key, self._run) for key in keys)
            )

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise OutputError(f"{self._path}: cannot be used as NARY_STATE: {error}") from error
