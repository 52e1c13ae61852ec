"""SQLite and Parquet: types, and what else is in a user's database."""

import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow.parquet
import pytest

from scrapy_nary.errors import OutputError
from scrapy_nary.tables.formats import output_for, write_rows

NOON = datetime(2024, 3, 4, 14, tzinfo=timezone(timedelta(hours=2)))
ODD = 'a"); DROP TABLE notes; -- ?1'
ROWS = [
    {ODD: None, "n": 1, "price": 5, "day": None, "at": None, "ok": None, "tags": [], "maker": None, "mix": 7},
    {
        ODD: "007'); --",
        "n": 2**60,
        "price": Decimal("19.95"),
        "day": date(2024, 3, 4),
        "at": NOON,
        "ok": True,
        "tags": ["a", None],
        "maker": {"name": "Kōyō", "since": date(1990, 1, 2), "lines": [{"n": 1}, {"n": "many"}]},
        "mix": "07",
    },
]


def query(path, sql):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql).fetchall()


def store(path, rows, *, is_good=True, **options):
    output = output_for(str(path), **options)
    write_rows(output.current_name, (), rows)
    output.settle(is_good=is_good)


def test_sqlite_keeps_types_and_takes_names_and_values_as_text(tmp_path):
    store(path := tmp_path / "a.sqlite", ROWS)
    kinds = "TEXT", "INTEGER", "REAL", "DATE", "TIMESTAMP", "BOOLEAN", "JSON", "JSON", ""
    assert query(path, "SELECT name, type FROM pragma_table_info('rows')") == list(
        zip(ROWS[0], kinds, strict=True)
    )
    maker = '{"name": "Kōyō", "since": "1990-01-02", "lines": [{"n": 1}, {"n": "many"}]}'
    assert query(path, "SELECT * FROM rows") == [
        (None, 1, 5.0, None, None, None, "[]", None, 7),
        ("007'); --", 2**60, 19.95, "2024-03-04", NOON.isoformat(), 1, '["a", null]', maker, "07"),
    ]


def test_parquet_keeps_types_that_only_a_late_row_shows(tmp_path):
    rows = [*ROWS, {"exact": Decimal("0.12345678901234567890"), "empty": {}, "was": None, "half": "\ud83d"}]
    write_rows(path := tmp_path / "a.parquet", (), rows, samples={"was": 0.5})
    table = pyarrow.parquet.read_table(path)
    _, second, third = table.to_pylist()
    maker = ROWS[1]["maker"] | {"lines": [{"n": "1"}, {"n": "many"}]}
    assert second == dict.fromkeys(rows[2]) | ROWS[1] | {"price": 19.95, "maker": maker}
    assert second["at"].utcoffset() == UTC.utcoffset(None) and table.schema.field("was").type == "double"
    assert (third["exact"], third["empty"], third["half"]) == ("0.12345678901234567890", "{}", "\\ud83d")


def test_a_database_keeps_all_that_is_not_ours(tmp_path):
    store(path := tmp_path / "a.sqlite", [{"sku": "a", "price": 1}, {"sku": "b", "price": 2}])
    for sql in (
        "TABLE notes AS SELECT 'mine'",
        "INDEX cheap ON rows (price)",
        "VIEW v AS SELECT sku FROM rows",
    ):
        query(path, f"CREATE {sql}")
    store(path, [{"sku": "lost", "price": None}], is_good=False)
    assert query(path, "SELECT * FROM v") == [("a",), ("b",)]
    assert query(tmp_path / "a.partial.sqlite", "SELECT sku FROM rows") == [("lost",)]
    store(path, [{"sku": "c", "price": 3}])
    query(path, "ALTER TABLE rows ADD note DEFAULT 'new'")
    query(path, "UPDATE rows SET note = 'seen'")
    store(path, [{"SKU": "c", "price": 4.5, "was": 3}, *[{"SKU": "d"}] * 2], adds=True, key=["Sku"])
    store(path, [{"sku": "c", "price": None}], adds=True, key=["sku"], is_good=False)
    store(path, [{"sku": "d"}], adds=True, is_good=False)
    assert query(path, "SELECT * FROM rows") == [("c", 4.5, "seen", 3), *[("d", None, "new", None)] * 2]
    assert query(path, "SELECT * FROM notes") == [("mine",)] and not list(tmp_path.glob("*partial*"))
    assert query(path, "SELECT 1 FROM sqlite_master WHERE name = 'cheap'")


def test_rows_that_a_table_would_alter_stay_in_the_partial_file(tmp_path):
    store(path := tmp_path / "a.sqlite", [{"code": 7}])
    with pytest.raises(OutputError, match="'code' is INTEGER, which would alter '007'"):
        store(path, [{"new": 1, "code": "007"}], adds=True)
    assert query(path, "SELECT * FROM rows") == [(7,)]
    assert query(tmp_path / "a.partial.sqlite", "SELECT code FROM rows") == [("007",)]
    store(path, [{"code": 7, "day": it} for it in (1, 2)])
    with pytest.raises(OutputError, match=r"would write over several rows with the key \[7\]"):
        store(path, [{"code": 7, "day": 3}], adds=True, key=["code"])
    path.write_text("These are my notes. " * 10)
    with pytest.raises(OutputError, match="file is not a database"):
        output_for(str(path))
