"""``NARY_STATE``: the `once` keys that earlier runs finished."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from scrapy_nary.errors import OutputError


class State:
    """Several crawls may use one file at once. A resume or another worker is no earlier run."""

    def __init__(self, path: Path, started: datetime) -> None:
        self._path = path
        self._run = started.isoformat()
        with self._guard():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=30)
            self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute("PRAGMA synchronous = NORMAL")
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS nary_once (key PRIMARY KEY, run) WITHOUT ROWID"
            )

    def finished(self, key: str) -> bool:
        with self._guard():
            query = "SELECT 1 FROM nary_once WHERE key = ? AND run != ?"
            return self._database.execute(query, (key, self._run)).fetchone() is not None

    def add(self, keys: Iterable[str]) -> None:
        with self._guard(), self._database:
            self._database.executemany(
                "INSERT OR IGNORE INTO nary_once VALUES (?, ?)", ((key, self._run) for key in keys)
            )

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise OutputError(f"{self._path}: cannot be used as NARY_STATE: {error}") from error
