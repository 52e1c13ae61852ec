"""The table of rows in a SQLite file. The file's other tables are the user's, and are left alone."""

import os
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from scrapy_nary.errors import OutputError
from scrapy_nary.files import Output, writable_path, writing_to
from scrapy_nary.tables.cells import respell

TABLE = "rows"
# The keys of the rows that were last reported as removed, and that an update has left in the table.
_REMOVED = "nary_removed"
# How many rows each resumable job has added. A note in its own folder could not share their transaction.
_JOBS = "nary_jobs"
_WAIT_SECONDS = 60  # For another program's transaction.
_KEEPS_TEXT = re.compile("^$|CHAR|CLOB|TEXT|BLOB|ANY", re.IGNORECASE)
_ROUNDS = re.compile("REAL|FLOA|DOUB", re.IGNORECASE)


class DatabaseOutput(Output):
    """The rows go to the partial file, and from there into the table in one transaction.

    With a `key`, rows that are added take the place of those with the same key.
    """

    removed: Iterable[str] | None = None
    job, job_rows = "", 0  # One that can be resumed, and its rows so far.

    def __init__(
        self, name: str, *, is_replaced: bool = True, waits: bool = False, key: Sequence[str] = ()
    ) -> None:
        self.keeps_rows, self._key = not is_replaced, key
        has_table = _has_table(name)
        # An update is like a replacement: a lost page's nulls must not take the place of values.
        self._waits = waits or bool(key and not is_replaced) or (is_replaced and has_table)
        super().__init__(name, is_replaced=is_replaced or bool(key), waits=True)

    def settle(self, *, is_good: bool) -> None:
        super().settle(is_good=False)
        if is_good or not self._waits:
            with writing_to(self.name):
                with _opened(self.current_name) as new, _opened(self.name) as database:
                    database.execute("BEGIN IMMEDIATE")
                    self._keep_notes(database)
                    _merge(new, database, not self.keeps_rows, self._key)
                os.remove(self.current_name)
            self.has_earlier = False

    def rows_of_job(self) -> int:
        return sum(it["rows"] for it in read_rows(self.name, _JOBS) if it["job"] == self.job)

    def _keep_notes(self, database: sqlite3.Connection) -> None:
        if not self.keeps_rows or self.removed is not None:
            database.execute(f"DROP TABLE IF EXISTS {_REMOVED}")
        if not self.keeps_rows:
            database.execute(f"DROP TABLE IF EXISTS {_JOBS}")
            return
        for gone in self.removed or ():
            database.execute(f"CREATE TABLE IF NOT EXISTS {_REMOVED} (key)")
            database.execute(f"INSERT INTO {_REMOVED} VALUES (?)", (gone,))
        if self.job:
            database.execute(f"CREATE TABLE IF NOT EXISTS {_JOBS} (job PRIMARY KEY, rows)")
            database.execute(f"REPLACE INTO {_JOBS} VALUES (?, ?)", (self.job, self.job_rows))


@contextmanager
def _opened(name: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(writable_path(name), _WAIT_SECONDS)) as database, database:
            yield database
    except sqlite3.Error as error:
        raise OutputError(f"{name}: the SQLite database cannot be used: {error}") from error


def _columns(database: sqlite3.Connection, table: str = TABLE) -> dict[str, str]:
    return dict(database.execute("SELECT name, type FROM pragma_table_info(?)", (table,)))


def _has_table(name: str, table: str = TABLE) -> bool:
    if not os.path.exists(name):
        return False
    with _opened(name) as database:
        return bool(_columns(database, table))


def read_rows(name: str, table: str = TABLE) -> Iterator[dict[str, Any]]:
    if _has_table(name, table):
        with _opened(name) as database:
            rows = database.execute(f"SELECT * FROM {table}")
            names = [it[0] for it in rows.description]
            yield from (dict(zip(names, row, strict=True)) for row in rows)


def removed_keys(name: str) -> Iterator[tuple[str]]:
    return ((it["key"],) for it in read_rows(name, _REMOVED))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def create_table(database: sqlite3.Connection, types: Mapping[str, str]) -> None:
    columns = (f"{_quoted(name)} {kind}".rstrip() for name, kind in types.items())
    database.execute(f"CREATE TABLE {TABLE} ({', '.join(columns)})")


def insert_statement(names: Collection[str]) -> str:
    return f"INSERT INTO {TABLE} ({', '.join(map(_quoted, names))}) VALUES ({', '.join('?' * len(names))})"


def _merge(new: sqlite3.Connection, database: sqlite3.Connection, empties: bool, key: Sequence[str]) -> None:
    """`new` is what `SqliteExporter` wrote."""
    types, known = _columns(new), _columns(database)
    if not types:  # With no row, an ordinary spider has no columns either.
        if empties and known:
            database.execute(f"DELETE FROM {TABLE}")
        return
    rows = new.execute(f"SELECT * FROM {TABLE}")
    query = "SELECT sql FROM sqlite_master WHERE lower(tbl_name) = ? AND type IN ('index', 'trigger')"
    attached = [sql for (sql,) in database.execute(query, (TABLE,)) if sql and empties]
    if empties or not known:
        database.execute(f"DROP TABLE IF EXISTS {TABLE}")
        create_table(database, types)
        names = list(types)
    else:
        names = respell(types, known)
        for column, own in zip(names, types, strict=True):
            if column not in known:
                database.execute(f"ALTER TABLE {TABLE} ADD {_quoted(column)} {types[own]}")
            elif value := _altered_value(new, own, known[column]):
                raise sqlite3.DataError(
                    f"its column {column!r} is {known[column]}, which would alter {value[0]!r}; "
                    "give the value a type, or replace the table with -O"
                )
    if key and not empties:
        _update(database, names, respell(key, names), rows)
    else:
        database.executemany(insert_statement(names), rows)
    for sql in attached:
        try:
            database.execute(sql)
        except sqlite3.OperationalError as error:
            if "no such column" not in str(error):
                raise


def _altered_value(new: sqlite3.Connection, name: str, declared: str) -> Any:
    """In a column of any type but text, SQLite makes 7 of "007". In one of floats, it rounds long numbers."""
    if _KEEPS_TEXT.search(declared):
        return None
    value = _quoted(name)
    test = f"typeof({value}) = 'text' AND {value} = CAST({value} AS NUMERIC)"
    if _ROUNDS.search(declared):
        test += f" OR typeof({value}) = 'integer' AND {value} != CAST({value} AS REAL)"
    return new.execute(f"SELECT {value} FROM {TABLE} WHERE {test}").fetchone()


def _update(database: sqlite3.Connection, names: list[str], key: list[str], rows: Iterable[Any]) -> None:
    """The table's other columns keep their values."""
    if missing := set(key) - set(names):
        raise sqlite3.OperationalError(f"the rows have no column {missing.pop()!r} for the key")
    index, columns = _quoted(f"{TABLE} by {', '.join(key)}"), ", ".join(map(_quoted, key))
    database.execute(f"CREATE INDEX IF NOT EXISTS {index} ON {TABLE} ({columns})")
    distinct = f"SELECT DISTINCT {', '.join(map(_quoted, names))} FROM {TABLE}"
    query = f"SELECT {columns} FROM ({distinct}) GROUP BY {columns} HAVING count(*) > 1"
    if twice := next((it for it in database.execute(query) if set(it) != {None}), None):  # Perhaps a history.
        raise sqlite3.IntegrityError(f"an update would write over several rows with the key {list(twice)}")
    values = ", ".join(f"{_quoted(it)} = ?" for it in names)
    same = " AND ".join(f"{_quoted(it)} IS ?{names.index(it) + 1}" for it in key)
    update, insert = f"UPDATE {TABLE} SET {values} WHERE {same}", insert_statement(names)
    for row in rows:
        if not database.execute(update, row).rowcount:
            database.execute(insert, row)
