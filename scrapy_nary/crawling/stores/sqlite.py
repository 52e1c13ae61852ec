"""The store of one process, in SQLite: a file in ``JOBDIR``, or else a temporary one.

SQLite keeps a temporary database in its 2 MB cache and spills the rest to disk, so memory stays flat.
"""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple
from datetime import datetime
from logging import INFO, WARNING
from pathlib import Path

from scrapy_nary.crawling.stores.base import (
    SENT,
    STREAM,
    ActiveTasks,
    CrawlStart,
    FeedProgress,
    FeedSpan,
    Store,
    TaskResult,
    loss_from_data,
    loss_to_data,
)
from scrapy_nary.errors import FlowError, OutputError
from scrapy_nary.files import relative_path
from scrapy_nary.flow.tasks import LogLine, Lost, Problem, Task

FORMAT = 3
JOB_FILE = "nary.db"

# These names are a stored format. `once.is_spoilt` marks the `failed_keys` of a `TaskResult`.
_TABLES = {
    "crawl": "(identity, started)",
    "queue": "(priority, task, is_taken DEFAULT 0)",
    "claims": "(key PRIMARY KEY, owner) WITHOUT ROWID",
    "once": "(key PRIMARY KEY, open DEFAULT 0, is_spoilt DEFAULT 0) WITHOUT ROWID",
    "counts": "(name PRIMARY KEY, count) WITHOUT ROWID",
    "problems": "(cause, place, message, fails, UNIQUE (cause, place))",
    "losses": "(loss)",
    "feeds": "(path PRIMARY KEY, size, reach) WITHOUT ROWID",
    "kept_rows": "(row)",
    # `rows` is null for the feeds that the latest run adds its rows to.
    "progress": "(feed PRIMARY KEY, rows, options) WITHOUT ROWID",
}


class SqliteStore(Store):
    def __init__(self, folder: str | None, start: CrawlStart) -> None:
        self.is_lasting = bool(folder)
        self._folder = Path(os.path.realpath(folder or "."))
        self._name = os.path.join(folder, JOB_FILE) if folder else "the temporary task queue"
        self._active = ActiveTasks[int]()
        self._has_reserved = False
        with self.guard():
            self._folder.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._name if folder else "", timeout=0)
            self._run = self._database.execute
            self._create_tables()
            if not self._resume(start):
                self._begin(start)

    def _create_tables(self) -> None:
        self._run("PRAGMA locking_mode = EXCLUSIVE")
        if (found := self._run("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise FlowError(f"{self._name}: a newer scrapy-nary began this job; upgrade to go on with it")
        self._run("PRAGMA journal_mode = WAL")
        self._run("PRAGMA synchronous = NORMAL")
        self._run("BEGIN")
        self._run(f"PRAGMA user_version = {FORMAT}")
        for table, columns in _TABLES.items():
            self._run(f"CREATE TABLE IF NOT EXISTS {table} {columns}")
        self._run("CREATE INDEX IF NOT EXISTS turn ON queue (priority DESC) WHERE NOT is_taken")
        if found < FORMAT:
            self._run("ALTER TABLE kept_rows ADD COLUMN task")
        if found == 1:  # It kept rows only for feeds that are written at the end, and no count for each feed.
            self._run("INSERT INTO progress (feed) SELECT path FROM feeds WHERE size")
            self._run(
                "INSERT INTO progress (feed) SELECT ? WHERE NOT EXISTS (SELECT 1 FROM feeds)", (STREAM,)
            )
        self._run("UPDATE progress SET rows = ? WHERE rows IS NULL", (self.counts()["rows"],))
        self._database.commit()

    def _resume(self, start: CrawlStart) -> bool:
        counts = self.counts()
        sent = self._run("SELECT 1 FROM claims WHERE key GLOB ?", (f"{SENT}*",)).fetchall()
        if not (sent or any(counts[name] for name in ("pages", "rows", "lost", "lost/expected"))):
            return False
        identity, started = self._run("SELECT * FROM crawl").fetchone()
        if identity != start.identity:
            raise FlowError(
                f"{self._name}: the flow, a file that it reads, or its arguments have changed since this job "
                "began; undo the change to resume, or give JOBDIR a new folder to start again"
            )
        self.started = datetime.fromisoformat(started)
        self._run("UPDATE queue SET is_taken = 0 WHERE is_taken")
        if self.has_tasks():
            self.note = LogLine(INFO, f"Resuming the job in {self._name} after {counts['pages']:,} pages")
        else:
            advice = "give JOBDIR a new folder to crawl again"
            self.note = LogLine(WARNING, f"The job in {self._name} was complete already; {advice}")
        return True

    def _begin(self, start: CrawlStart) -> None:
        self.started = start.started
        for table in _TABLES.keys() - {"feeds", "progress"}:
            self._run(f"DELETE FROM {table}")
        self._run("INSERT INTO crawl VALUES (?, ?)", (start.identity, self.started.isoformat()))
        self._database.executemany("INSERT OR IGNORE INTO claims VALUES (?, ?)", start.claims)
        self._run(
            "REPLACE INTO claims VALUES ('job', hex(randomblob(8)))"
        )  # A retry has its run's `started`.
        self._add(start.result, None)

    @contextmanager
    def guard(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise OutputError(f"{self._name}: another crawl is using this job") from error
            raise OutputError(f"{self._name}: cannot be used: {error}") from error
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise OutputError(f"{error.filename}: cannot be written: {error.strerror}") from error

    def take(self, count: int) -> list[Task]:
        found = self._run(
            "SELECT rowid, task FROM queue WHERE NOT is_taken ORDER BY priority DESC, rowid LIMIT ?", (count,)
        ).fetchall()
        self._database.executemany("UPDATE queue SET is_taken = 1 WHERE rowid = ?", (it[:1] for it in found))
        return [self._active.add(text, number) for number, text in found]

    def give_back(self, task: Task) -> None:
        self._run("UPDATE queue SET is_taken = 0 WHERE rowid = ?", (self._active.pop(task),))

    def finish(self, task: Task, result: TaskResult) -> list[str]:
        with self._database:
            self._run("DELETE FROM queue WHERE rowid = ?", (self._active.pop(task),))
            for row in result.kept_rows:
                self._run("INSERT INTO kept_rows VALUES (?, ?)", (row, task.id))
            if self._has_reserved:
                self._run("UPDATE feeds SET size = reach")
                self._has_reserved = False
            return self._add(result, task)

    def _add(self, result: TaskResult, finished: Task | None) -> list[str]:
        for task in result.tasks:
            self._run("INSERT INTO queue (priority, task) VALUES (?, ?)", (task.priority, task.to_json()))
        for name, count in result.counts.items():
            self._run(
                "INSERT INTO counts VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET count = count + ?2",
                (name, count),
            )
        for loss in result.losses:
            self._run("INSERT INTO losses VALUES (?)", (json.dumps(loss_to_data(loss)),))
        for problem in result.problems:
            self._run("INSERT OR IGNORE INTO problems VALUES (?, ?, ?, ?)", astuple(problem))
        for key in result.failed_keys:
            self._run("INSERT OR REPLACE INTO once (key, is_spoilt) VALUES (?, 1)", (key,))
        return [key for key, change in result.once_changes(finished).items() if self._finishes(key, change)]

    def _finishes(self, key: str, change: int) -> bool:
        self._run("INSERT OR IGNORE INTO once (key) VALUES (?)", (key,))
        self._run("UPDATE once SET open = open + ? WHERE key = ?", (change, key))
        return not self._run("SELECT open OR is_spoilt FROM once WHERE key = ?", (key,)).fetchone()[0]

    def has_tasks(self) -> bool:
        return self._run("SELECT 1 FROM queue LIMIT 1").fetchone() is not None

    def claim(self, key: str, owner: str) -> bool:
        is_new = self._run("INSERT OR IGNORE INTO claims VALUES (?, ?)", (key, owner)).rowcount > 0
        return is_new or self.owner(key) == owner

    def claim_now(self, key: str, owner: str) -> None:
        with self._database:
            self.claim(key, owner)

    def owner(self, key: str) -> str | None:
        found = self._run("SELECT owner FROM claims WHERE key = ?", (key,)).fetchone()
        return found and found[0]

    def claims(self) -> Iterable[tuple[str, str]]:
        return self._run("SELECT * FROM claims WHERE key != 'job'")

    def finished_keys(self) -> Iterable[str]:
        return (key for (key,) in self._run("SELECT key FROM once WHERE NOT (open OR is_spoilt)"))

    def counts(self) -> Counter[str]:
        return Counter(dict(self._run("SELECT * FROM counts")))

    def problems(self) -> list[Problem]:
        return [Problem(*fields) for fields in self._run("SELECT * FROM problems ORDER BY rowid")]

    def losses(self) -> Iterator[Lost]:
        for (text,) in self._run("SELECT loss FROM losses ORDER BY rowid"):
            yield loss_from_data(json.loads(text))

    def spans(self, *feeds: Path) -> dict[Path, FeedSpan]:
        return {
            Path(os.path.normpath(self._folder / path)): FeedSpan(size, reach)
            for path, size, reach in self._run("SELECT * FROM feeds")
        }

    def reserve(self, feed: Path, span: FeedSpan) -> None:
        if self.is_lasting:
            with self._database:
                self._run("REPLACE INTO feeds VALUES (?, ?, ?)", (self._key(feed), *span))
            self._has_reserved = True

    def _key(self, feed: Path | str) -> str:
        """A path is relative, so that a job can be moved or copied together with its feeds."""
        return relative_path(feed, self._folder) if isinstance(feed, Path) else feed

    def progress(self, feed: Path | str) -> FeedProgress | None:
        query = "SELECT coalesce(rows, ?), options FROM progress WHERE feed = ?"
        found = self._run(query, (self.counts()["rows"], self._key(feed))).fetchone()
        return found and FeedProgress(*found)

    def keep_in_step(self, feed: Path | str, options: str) -> None:
        with self._database:
            self._run("UPDATE feeds SET size = reach WHERE path = ?", (self._key(feed),))
            self._run("REPLACE INTO progress VALUES (?, NULL, ?)", (self._key(feed), options))

    def last_rows(self, count: int) -> Iterable[str] | None:
        kept = self._run("SELECT coalesce(max(rowid), 0) FROM kept_rows").fetchone()[0]
        return (row for _, row in self.kept_rows(kept - count)) if count <= kept else None

    def kept_rows(self, after: int = 0) -> Iterable[tuple[str, str]]:
        return self._run("SELECT task, row FROM kept_rows WHERE rowid > ? ORDER BY rowid", (after,))

    def close(self) -> None:
        self._database.close()
