"""A run's rows by their key, set against those of the last run. Both wait in SQLite, so memory stays flat."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Any

from scrapy_nary.changes.options import KeyOptions
from scrapy_nary.changes.values import is_same, restored, spelt
from scrapy_nary.errors import NaryError, TableError, suggestion
from scrapy_nary.files import Output
from scrapy_nary.flow.errors import shown
from scrapy_nary.tables.cells import fold, respell
from scrapy_nary.tables.database import DatabaseOutput, removed_keys
from scrapy_nary.tables.earlier import read_earlier
from scrapy_nary.tables.exporters import as_json, as_text, plain
from scrapy_nary.tables.formats import format_of, output_for, write_rows
from scrapy_nary.wording import counted

_NO_ROOM = "the rows cannot be kept in a temporary file"
_FEW_ROWS = 5  # So few may all lose a value by chance, as when a sale ends.
_CHANGES = ("added", "changed", "removed")

_Row = dict[str, Any]

# `old.row` has the values that differ, or all those of a row that is gone. `known` were gone before.
_SET_UP = """
PRAGMA cache_size = -16000;
PRAGMA journal_mode = OFF;
CREATE TABLE new (key UNIQUE, row);
CREATE TABLE old (key UNIQUE, is_gone, row);
CREATE TABLE known (key PRIMARY KEY) WITHOUT ROWID;
"""


class KeyFault(NaryError):
    """The key does not identify the rows, or the changes cannot be trusted."""


class RowComparison:
    """`add` every row, then `finish`. A key or a `last_run` that cannot serve is refused at once.

    `columns` are those expected, and the rows have no others if they `are_known`. `samples` give their type
    to the columns in which today has only nulls. `last_run` is that run's file, with its format.
    """

    def __init__(
        self,
        options: KeyOptions,
        columns: Sequence[str],
        last_run: tuple[Output, str] | None,
        samples: Mapping[str, Any] | None = None,
        *,
        are_known: bool = True,
    ) -> None:
        self.summary = options.changes and f"{options.changes} was not written."
        self._options, self._expected, self._last_run = options, list(columns), last_run
        self._key = respell(options.key, columns)
        self._columns: dict[str, None] = {}
        self._samples: _Row = {}
        self._usual = samples or {}
        self._fault: NaryError | None = None
        self._database = sqlite3.connect("")
        self._database.executescript(_SET_UP)
        if are_known:
            self._check_key(columns)
        if last_run:
            for _, row in islice(read_earlier(name := last_run[0].name, last_run[1], columns), 1):
                self._check_key(row, f"{name}, the file of the last run, has")
                self._expected = list(row)  # They are all that a day with no rows has.

    def _check_key(self, columns: Iterable[str], place: str = "the rows have") -> None:
        known = {fold(it): it for it in columns}
        for name in self._key:
            if fold(name) not in known:
                raise KeyFault(f"{place} no column {name!r} for the key; {suggestion(name, known.values())}")

    def add(self, row: _Row) -> _Row:
        """Gives the row back. A fault is kept for `finish`, so that the rows still reach their files."""
        if self._fault is None:
            try:
                self._add(plain(row, (date, Decimal)))
            except KeyFault as fault:
                self._fault = fault
            except sqlite3.Error as error:
                self._fault = KeyFault(f"{_NO_ROOM}: {error}")
        return row

    def _add(self, row: _Row) -> None:
        if not self._columns:
            self._key = respell(self._key, row)
            self._check_key(row)
        if not row.keys() <= self._samples.keys():
            self._columns |= dict.fromkeys(row)
            self._samples = {name: it for name, it in row.items() if it not in (None, [], "")} | self._samples
        if not (key := _key_of(map(row.get, self._key))):
            example = _example(row, [name for name, it in row.items() if it][:3])
            raise KeyFault(f"a row has no {' and no '.join(self._key)} ({example}); add a column to the key")
        if not self._database.execute(
            "INSERT OR IGNORE INTO new VALUES (?, ?)", (key, pickle.dumps(row))
        ).rowcount:
            other = _stored(self._database, "new", key) or {}
            for name in row | other:
                if spelt(row.get(name)) != spelt(other.get(name)):
                    both = f"{_example(other, [name])} and {_example(row, [name])}"
                    raise KeyFault(
                        f"two rows have {_example(row, self._key)}, with {both}; add a column to the key"
                    )

    def finish(
        self, *, is_trial: bool = False, has_all_rows: bool = True, is_old: bool = False
    ) -> dict[str, int] | None:
        """Write the changes, and give their counts. Raises a NaryError if the last run's rows must stay.

        Unless it `has_all_rows`, none is removed. A job that `is_old` cannot show that nothing has changed.
        """
        if self._fault:
            raise self._fault
        if is_trial or not self._last_run:
            return None
        columns = self._columns or dict.fromkeys(self._expected)
        if taken := {"_change", "_before"} & columns.keys():
            raise KeyFault(f"the changes have a column {taken.pop()!r} of their own; rename that of the rows")
        key, samples = respell(self._key, columns), {**self._usual, **self._samples}
        changes = _Changes(
            self._database,
            self._options,
            *self._last_run,
            columns,
            key,
            samples,
            {*self._samples},
            has_all_rows,
        )
        try:
            counts = changes.write(is_old=is_old)
        except sqlite3.Error as error:
            raise KeyFault(f"{_NO_ROOM}: {error}") from error
        said = ", ".join(f"{count:,} {name}" for name, count in counts.items())
        note = "" if has_all_rows else " The flow skips rows, so none counts as removed."
        self.summary = f"Changes: {said}, in {self._options.changes}.{note}"
        return counts


@dataclass(frozen=True, slots=True)
class _Changes:
    """Today's rows, once they are all there, against the last run's. Today has values in `_filled`."""

    _database: sqlite3.Connection
    _options: KeyOptions
    _output: Output
    _kind: str
    _columns: dict[str, None]
    _key: list[str]
    _samples: _Row
    _filled: set[str]
    _has_all_rows: bool

    def write(self, *, is_old: bool) -> dict[str, int]:
        run, emptied = self._database.execute, Counter[str]()
        counts = self._compare(emptied)
        rows = counts.total()
        self._check_gone(counts["removed"], rows, "are gone")
        for name, count in emptied.items():
            if count >= _FEW_ROWS:
                self._check_gone(count, rows, f"had a value in {name!r}, which no row has now")
        counts["added"] = run("SELECT count(*) FROM new").fetchone()[0] - rows + counts["removed"]
        if is_old and not any(counts[it] for it in _CHANGES):
            raise KeyFault("this job was complete already and fetched nothing; give JOBDIR a new folder")
        output, escapes = output_for(self._options.changes), self._options.escapes_formulas
        columns = ["_change", *self._columns, "_before"]
        write_rows(output.current_name, columns, self._changes(), escapes_formulas=escapes)
        output.settle(is_good=True)
        if isinstance(self._output, DatabaseOutput):
            gone = "SELECT key FROM known UNION SELECT key FROM old WHERE is_gone EXCEPT SELECT key FROM new"
            self._output.removed = (key for (key,) in run(gone) if key)
        return {name: counts[name] for name in _CHANGES}

    def _check_gone(self, count: int, rows: int, what: str) -> None:
        if not self._options.allows(count, rows):
            raise KeyFault(
                f"{count:,} of the {counted(rows, 'row')} in {self._output.name} {what}, "
                f"more than NARY_MAX_REMOVED={self._options.most_removed}; "
                "if that is right, run it once with -s NARY_MAX_REMOVED=100%"
            )

    def _compare(self, emptied: Counter[str]) -> Counter[str]:
        counts, name = Counter[str](), self._output.name
        known = removed_keys(name) if self._kind == "sqlite" else ()
        has_known = self._database.executemany("INSERT INTO known VALUES (?)", known).rowcount > 0
        respelt = lru_cache(lambda names: respell(names, self._columns))
        for place, row in read_earlier(name, self._kind, list(self._columns)):
            if not row.keys() <= self._columns.keys():
                row = dict(zip(respelt(tuple(row)), row.values(), strict=True))
            try:
                key, new = self._match(row)
                if (
                    has_known
                    and self._database.execute("SELECT 1 FROM known WHERE key = ?", (key,)).fetchone()
                ):
                    continue
                if new is None and not (self._has_all_rows and (key or not self._output.keeps_rows)):
                    continue
                values = self._differences(row, new)
            except TableError as error:
                raise TableError(f"{place}: {error}") from error
            data = pickle.dumps(values) if values else None
            if self._database.execute(
                "INSERT OR IGNORE INTO old VALUES (?, ?, ?)", (key, new is None, data)
            ).rowcount:
                counts["removed" if new is None else "changed" if values else "same"] += 1
                if new and values:
                    emptied.update(values.keys() - self._filled)
            elif spelt(values) != spelt(_stored(self._database, "old", key)):
                raise KeyFault(
                    f"{place}: an earlier row has {_example(row, self._key)} too, with other values; "
                    "add a column to the key, or start with a new file"
                )
        return counts

    def _match(self, old: _Row) -> tuple[str | None, _Row | None]:
        """The key of a row of the last run, and today's row with that key."""
        if new := _stored(self._database, "new", key := _key_of(map(old.get, self._key))):
            return key, new
        typed = _key_of(self._restored(old, it, None) for it in self._key)
        return typed, None if typed == key else _stored(self._database, "new", typed)

    def _restored(self, old: _Row, name: str, like: Any) -> Any:
        return restored(old.get(name), self._samples.get(name) if like in (None, []) else like)

    def _differences(self, old: _Row, new: _Row | None) -> _Row:
        if new is None:
            return {name: self._restored(old, name, None) for name in self._columns}
        # An update leaves alone the columns that it does not bring.
        names = self._columns if self._output.keeps_rows else self._columns | old
        unlike = (name for name in names if not is_same(old.get(name), new.get(name)))
        values = ((name, self._restored(old, name, new.get(name))) for name in unlike)
        return {name: it for name, it in values if spelt(it) != spelt(new.get(name))}

    def _changes(self) -> Iterator[_Row]:
        # A Parquet object has every field in every row, so an old null would look like no change.
        is_text = format_of(self._options.changes) == "parquet"
        changed = """SELECT new.row, old.row FROM new LEFT JOIN old USING (key)
            WHERE old.key IS NULL OR old.row IS NOT NULL ORDER BY new.rowid"""
        for row, data in self._database.execute(changed):
            before = as_json(_loaded(data)) if data and is_text else _loaded(data)
            change = "changed" if data else "added"
            yield {"_change": change, **self._columns, **pickle.loads(row), "_before": before}
        for (row,) in self._database.execute("SELECT row FROM old WHERE is_gone ORDER BY rowid"):
            yield {"_change": "removed", **pickle.loads(row), "_before": None}


def _stored(database: sqlite3.Connection, table: str, key: str | None) -> _Row | None:
    found = database.execute(f"SELECT row FROM {table} WHERE key = ?", (key,)).fetchone()
    return found and _loaded(found[0])


def _loaded(data: bytes | None) -> _Row | None:
    return pickle.loads(data) if data else None


def _key_of(values: Iterable[Any]) -> str | None:
    """None if all are empty. `spelt` leaves no tab."""
    texts = list(map(spelt, values))
    return "\t".join(texts) if any(texts) else None


def _example(row: _Row, names: Iterable[str]) -> str:
    return ", ".join(f"{name}={shown(as_text(row.get(name)))}" for name in names) or "no value at all"
