import json
import tracemalloc
from datetime import date, datetime
from itertools import islice

import pytest
from openpyxl import Workbook

from scrapy_nary.errors import TableError
from scrapy_nary.tables.reader import read_table

ROWS = [{"name": "Café lamp", "price": "12,50"}, {"name": "Desk; oak", "price": None}]
CLEAN = 'name,price\nCafé lamp,"12,50"\nDesk; oak,\n'


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", **hints):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [row.values for row in read_table(path, **hints).rows]

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN + CLEAN.splitlines()[0],
        'name;price\nCafé lamp;12,50\n"Desk; oak";\n',
        'sep=;\nname;price\nCafé lamp;12,50\n"Desk; oak";\n',
        "name\tprice\nCafé\xa0lamp\t12,50\nDesk; oak\n",
        'name , price\n Café lamp , "12,50"\nDesk; oak, \n',
        ',name,price,\n,Café lamp,"12,50",\n,,,\n,Desk; oak,,\n,,,\n',
        "My lamps\n" + CLEAN,
        f"```csv\n{CLEAN}```\n",
        "My lamps,\n,\n" + CLEAN,
        "# Exported: 2024-01-01\n# Source: the shop\n" + CLEAN,
        "Author:,Ann\nSaved:,today\n\n" + CLEAN,
        'Lamps, desks and more\n\nname;price\nCafé lamp;12,50\n"Desk; oak";\n',
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == ROWS


@pytest.mark.parametrize(
    ("encoding", "value"),
    [
        ("cp1252", "à la crème"),
        ("cp1252", "£12"),
        ("cp1250", "Żółć łąka"),
        ("cp1251", "руб."),
        ("gbk", "台灯"),
        ("cp932", "東京の天気"),
        ("cp949", "서울 날씨"),
        ("utf-8", "Nano 👩‍💻"),
        ("utf-8", "руб."),
    ],
)
def test_the_page_tells_code_pages_apart(read, encoding, value):
    content = f"name,n\n{value},1\n".encode(encoding)
    assert read(content, source=value.replace(" ", "")) == [{"name": value, "n": "1"}]


@pytest.mark.parametrize(
    ("content", "hints", "values"),
    [
        ("# Saved: today\nv\na\tb\nc\n", {}, ["a b", "c"]),
        ("v\n12,50\n3,10\n", {}, ["12,50", "3,10"]),
        ("v\nSmith, Jo\nDoe, Al\n", {}, ["Smith, Jo", "Doe, Al"]),
        ("v\nred,blue\ngreen,pink\n", {"source": "red,bluegreen,pink"}, ["red,blue", "green,pink"]),
        ("v\nhttp://a/?x=1;y=2\nhttp://b/?x=1;y=3\n", {}, ["http://a/?x=1;y=2", "http://b/?x=1;y=3"]),
        ("v\n\nlamp\ndesk\n", {"source": "lampdesk"}, ["lamp", "desk"]),
        ("My list\n\nv\nlamp\ndesk\n", {"source": "lampdesk"}, ["lamp", "desk"]),
        ("My list\nV\nlamp\n", {"columns": ["v"]}, ["lamp"]),
    ],
)
def test_one_column_stays_one_column(read, content, hints, values):
    assert read(content, **hints) == [{"v": value} for value in values]


def test_rows_know_their_lines(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text('Title\n\nname,note\na,"two\nlines"\n\nb,\n')
    assert [row.place for row in read_table(path).rows] == [f"{path}:4", f"{path}:7"]


def test_json_keeps_the_spelling_of_numbers_and_fills_missing_keys(read):
    content = '[{"price": 12.50, "n": 7, "tags": ["a", " b "]}, {"Price": null, "new": true, "tags": []},]'
    assert read(content, "a.json") == [
        {"price": "12.50", "n": "7", "tags": ("a", "b"), "new": None},
        {"price": None, "n": None, "tags": None, "new": "true"},
    ]


@pytest.mark.parametrize(("name", "content"), [("a.json", '{"a": "x"}'), ("a.jsonl", '\n{"a": "x"}\n\n')])
def test_json_needs_no_list(read, name, content):
    assert read(content, name) == [{"a": "x"}]


def test_a_workbook_gives_what_its_cells_show(tmp_path):
    book = Workbook()
    book.active.append(["These notes come first."])
    sheet = book.create_sheet()
    sheet.append(["Export"])
    sheet.append([])
    sheet.append([None, "plain", "money", "code", "share", "day", "when"])
    sheet.append([None, 0.1 + 0.2, 12.5, 7, 0.125, date(2024, 3, 4), datetime(2024, 3, 4, 9, 30)])
    for cell, pattern in {"C4": "#,##0.00", "D4": "000", "E4": "0.0%"}.items():
        sheet[cell].number_format = pattern
    book.save(tmp_path / "a.xlsx")
    (row,) = read_table(tmp_path / "a.xlsx").rows
    assert list(row.values.values()) == ["0.3", "12.50", "007", "12.5%", "2024-03-04", "2024-03-04 09:30"]
    assert row.place.endswith("a.xlsx:4")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "name,price\nlamp,1\ndesk,12,50\n", r"a.csv:3: '50' is in column 3, which has no name"),
        ("a.csv", "name,price\nbig, red,lamp\n", r"a.csv:2: 'lamp' is in column 3"),
        ("a.csv", 'name,price\n"lamp,1\ndesk,2\n', r"a.csv:2: a quoted value does not end"),
        ("a.csv", "name,name\na,b\n", r"a.csv:1: 2 columns are called 'name'"),
        ("a.csv", "a,b\n1," + "x" * 200_000, r"a.csv:2: a cell is longer than the limit"),
        ("a.json", '[\n{"a": 1},\n{"a": }]', r"a.json:3: not valid JSON"),
        ("a.json", '[{"a": 1}', r"a.json:1: not valid JSON: expecting ',' or ']'"),
        ("a.json", '[{"a": 1, "a": 2}]', r"a key is there twice"),
        ("a.json", "[" * 100_000, r"nested too deeply"),
        ("a.json", '["lamp"]', r"a.json, row 1: a row must have named values"),
        ("a.json", '[{"a": {"b": 1}}]', r"row 1: column 'a' holds a nested value"),
        ("a.json", "", r"the file is empty"),
        ("a.xlsx", "name,price", r"a.xlsx: is not a workbook"),
        ("a.xml", "<Items><Item>", r"a.xml:1: not well-formed"),
        ("a.ods", "", r"rows are read from .csv"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_place(read, name, content, message):
    with pytest.raises(TableError, match=message):
        read(content, name)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(TableError, match=r"none\.csv: cannot be read: No such file"):
        read_table(tmp_path / "none.csv")


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_a_long_file_is_not_loaded_whole(tmp_path, name):
    value = "é" + "x" * 100
    row = json.dumps({"url": value}, ensure_ascii=False)
    text = "url\n" + f"{value}\n" * 300_000 if name == "a.csv" else "[" + f"{row}," * 300_000 + "]"
    (tmp_path / name).write_text(text, encoding="utf-8")
    tracemalloc.start()
    rows = [row.values for row in islice(read_table(tmp_path / name).rows, 2000)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == [{"url": value}] * 2000
    assert peak < len(text) / 2
