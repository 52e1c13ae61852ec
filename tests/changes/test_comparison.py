"""What differs from the last run, whichever format held its rows."""

import json
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scrapy.settings import Settings

from scrapy_nary.changes.comparison import RowComparison
from scrapy_nary.changes.options import KeyOptions
from scrapy_nary.errors import NaryError
from scrapy_nary.tables.formats import format_of, output_for, write_rows

FORMATS = "csv", "tsv", "json", "jsonl", "xml", "xlsx", "sqlite", "parquet"
NOON = datetime(2024, 3, 4, 12, 30, 5, 123456, timezone(timedelta(hours=2)))


def run(path, rows, key="id", most="100%", adds=False):
    """Write a day's rows, and give its changes."""
    changes = path.with_name("changes.jsonl")
    options = KeyOptions.of(Settings({"NARY_KEY": key, "NARY_CHANGES": changes, "NARY_MAX_REMOVED": most}))
    output = output_for(str(path), adds=adds, waits=True, key=options.key)
    columns = list(rows[0] if rows else ["id"])
    comparison = RowComparison(options, columns, (output, format_of(path)))
    write_rows(output.current_name, columns, map(comparison.add, rows))
    comparison.finish()
    output.settle(is_good=True)
    return [json.loads(line) for line in changes.read_bytes().splitlines()]


def kinds(changes):
    return [(it["_change"], it["id"], it["_before"]) for it in changes]


def lamp(number, **values):
    return {
        "id": number,
        "name": "@home  =Ltd\n'x'",
        "code": "007",
        "price": Decimal("19.50"),
        "day": date(2024, 3, 4),
        "at": NOON,
        "ok": True,
        "tags": ["a | b", "c"],
        "sizes": [1, Decimal("2.50")],
        "lines": [{"n": 1, "on": date(2024, 1, 2), "note": None}],
        "weight": {"value": 5},
        **values,
    }


@pytest.mark.parametrize("suffix", FORMATS)
def test_each_format_gives_the_same_changes(suffix, tmp_path):
    path, first = tmp_path / f"rows.{suffix}", [lamp(it) for it in range(1, 7)]
    assert kinds(run(path, first)) == [("added", it, None) for it in range(1, 7)]
    second = [
        lamp(7),
        lamp(1, price=Decimal("19.5"), at=NOON.astimezone(timezone(timedelta(hours=-5)))),
        lamp(2, price=None, ok=False, day=date(2024, 3, 5)),
        lamp(3, code="7", sizes=[1]),
        lamp(4, lines=[{"n": 2, "on": date(2024, 1, 2), "note": None}], weight={"value": 6}),
        *[lamp(5)] * 2,
    ]
    changes = run(path, second, key=" ID ")
    assert kinds(changes) == [
        ("added", 7, None),
        ("changed", 2, {"price": 19.5, "day": "2024-03-04", "ok": True}),
        ("changed", 3, {"code": "007", "sizes": [1, 2.5]}),
        ("changed", 4, {"lines": [{"n": 1, "on": "2024-01-02", "note": None}], "weight": {"value": 5}}),
        ("removed", 6, None),
    ]
    assert list(changes[-1]) == ["_change", *lamp(6), "_before"]
    assert [changes[-1][it] for it in ("name", "price", "ok")] == [lamp(6)["name"], 19.5, True]
    assert run(path, second) == []
    assert [(it["_change"], it["name"]) for it in run(path, [])] == [("removed", lamp(1)["name"])] * 6


_SINGLE = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.decimals(-(10**20), 10**20, places=3)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.dates()
    | st.datetimes(datetime(1800, 1, 1), datetime(2200, 1, 1)).map(lambda it: it.replace(microsecond=0))
    | st.text("a1.-='@ |\"[{\n\r\t\0é\x85_")
    | st.sampled_from(["\ud83d!", "true", "1,299", "01/02/2024", "_x0041_", "[]"])
)
_VALUES = st.recursive(
    _SINGLE,
    lambda it: st.lists(it, max_size=3) | st.dictionaries(st.sampled_from(["a", "b c", "value"]), it),
    max_leaves=4,
)


@settings(max_examples=25)
@given(st.lists(st.tuples(_VALUES, _SINGLE), min_size=1, max_size=4))
def test_rows_never_differ_from_themselves(tmp_path_factory, values):
    folder = tmp_path_factory.mktemp("rows")
    rows = [{"id": number, "a": a, "b": b} for number, (a, b) in enumerate(values)]
    for suffix in FORMATS:
        write_rows(path := folder / f"rows.{suffix}", list(rows[0]), rows)
        assert run(path, rows) == [], suffix


def test_a_sheet_that_was_saved_again(tmp_path):
    rows = [
        {"id": it, "name": "Müller", "price": Decimal("9.50"), "day": date(2024, 3, 24), "ok": True}
        for it in (1, 2)
    ]
    saved = "Prices\r\n\r\nOK;Id ;Name;Price;Day\r\n"
    saved += "TRUE;2;Mu\u0308ller;9,5;45375\r\n;;;;\r\nTRUE;1;Müller;8,5;24.03.2024\r\n"
    (path := tmp_path / "rows.csv").write_text(saved, "utf-16")
    assert kinds(run(path, rows)) == [("changed", 1, {"price": 8.5})]
    path.write_text(saved.replace("24.03.2024", "04/03/2024"), "utf-8")
    with pytest.raises(NaryError, match=r"rows.csv:6: '04/03/2024' has two readings"):
        run(path, rows)


def test_columns_that_come_and_go_and_a_very_long_value(tmp_path):
    page = "x" * 200_000
    run(
        path := tmp_path / "rows.csv",
        [{"id": it, "old": old, "page": page} for it, old in ((1, "a"), (2, None))],
    )
    changes = run(path, [{"id": it, "new": new, "page": page} for it, new in ((1, "b"), (2, None))])
    assert kinds(changes) == [("changed", 1, {"new": None, "old": "a"})]


def test_an_updated_table_keeps_a_removed_row_and_reports_it_once(tmp_path):
    path, a, b = tmp_path / "rows.sqlite", {"id": "a"}, {"id": "b"}
    days = [kinds(run(path, rows, adds=True)) for rows in ([a, b], [a], [a], [a, b], [a, b])]
    assert days[1:] == [[("removed", "b", None)], [], [("added", "b", None)], []]


@pytest.mark.parametrize(
    ("old", "rows", "most", "message"),
    [
        ("", [(1, "a"), (1, "b")], "50%", "two rows have id='1', with v='a' and v='b'"),
        ("", [(None, "a")], "50%", r"a row has no id \(v='a'\)"),
        ("id,v\n1,a\n1,b\n", [(1, "a")], "50%", "rows.csv:3: an earlier row has id='1' too"),
        ("sku,v\n1,a\n", [(1, "a")], "50%", "the file of the last run, has no column 'id'"),
        ("id\n1\n2\n3\n", [(1, None)], "66%", "2 of the 3 rows in .* are gone"),
        ("id\n1\n2\n3\n", [(1, None)], "1", "more than NARY_MAX_REMOVED=1;"),
        ("id,v\n1,a\n2,a\n3,a\n4,a\n5,a\n", [(it, "") for it in range(6)], "50%", "5 rows .* a value in 'v'"),
        ("id,was\n1,a\n2,a\n3,a\n4,a\n5,a\n", [(it, "a") for it in range(6)], "50%", "a value in 'was'"),
        ("", [(1, None)], "0.5", "must be a share such as 20%"),
    ],
)
def test_what_cannot_be_compared(old, rows, most, message, tmp_path):
    (path := tmp_path / "rows.csv").write_text(old)
    with pytest.raises(NaryError, match=message):
        run(path, [{"id": key, "v": value} for key, value in rows], most=most)
    assert path.read_text() == old and not (tmp_path / "changes.jsonl").exists()
