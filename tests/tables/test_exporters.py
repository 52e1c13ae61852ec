import csv
import io
import json
import resource
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook
from scrapy import Field, Item

from scrapy_nary.errors import OutputError
from scrapy_nary.tables import exporters
from scrapy_nary.tables.cells import guard_formula, unguard_formula
from scrapy_nary.tables.exporters import CsvExporter, XlsxExporter, XmlExporter, export
from scrapy_nary.tables.formats import EXPORTERS, write_rows
from scrapy_nary.tables.reader import read_table

FORMULAS = [
    "=1+1",
    "@SUM(A1)",
    "+SUM(A1)",
    "-2+3",
    "-A1",
    " =1",
    "\t=1",
    "-1+cmd|' /C calc'!A0",
    "'=1",
    "＝1",
]
PLAIN = [
    "-5",
    "-",
    "+33 1 23",
    "-12,50 €",
    "-5 °C",
    "-20%",
    "+1 (555) 123-4567",
    "--",
    "-1e-5",
    "'tis",
    "a=b",
]
TYPED = {
    "n": 3,
    "price": Decimal("1299.50"),
    "long": Decimal("0.12345678901234567890"),
    "day": date(2024, 3, 4),
    "at": datetime(2024, 3, 4, 9, 30, tzinfo=UTC),
    "tags": ["a", "b, c"],
    "none": None,
}


@pytest.fixture
def write(tmp_path):
    def write(name, rows, columns=None):
        write_rows(tmp_path / name, columns or list(rows[0]), rows)
        return tmp_path / name

    return write


def test_only_formulas_get_an_apostrophe_and_only_in_csv(write):
    rows = [{"=v": value} for value in FORMULAS + PLAIN]
    with write("a.csv", rows).open(newline="", encoding="utf-8") as file:
        assert [cell for (cell,) in csv.reader(file)] == ["'=v", *(f"'{it}" for it in FORMULAS), *PLAIN]
    assert json.loads(write("a.json", rows).read_bytes()) == rows
    assert [item[0].text for item in ElementTree.parse(write("a.xml", rows)).getroot()] == FORMULAS + PLAIN
    cells = load_workbook(write("a.xlsx", rows)).active["A"]
    assert [(it.value, it.data_type) for it in cells] == [(it, "s") for it in ["=v", *FORMULAS, *PLAIN]]


@given(st.text("'=+-@ 1a\t"))
def test_the_apostrophe_comes_off_again(text):
    assert unguard_formula(guard_formula(text)) == text


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl", "xml", "xlsx"])
def test_what_we_write_reads_back(write, suffix):
    values = [it.strip() for it in FORMULAS] + PLAIN + ["007", "12.50", 'a "b", c; d', "_x0041_", "台灯 <&>"]
    rows = [{"unit price": it, "1st": None, "=sum": "x"} for it in values]
    assert [row.values for row in read_table(write(f"a.{suffix}", rows)).rows] == rows


def test_typed_values_keep_their_type_where_the_format_has_one(write):
    assert json.loads(write("a.jsonl", [TYPED]).read_bytes()) == TYPED | {
        "price": 1299.5,
        "long": "0.12345678901234567890",
        "day": "2024-03-04",
        "at": "2024-03-04T09:30:00+00:00",
    }
    assert write("a.csv", [TYPED]).read_text().splitlines()[1] == (
        '3,1299.50,0.12345678901234567890,2024-03-04,2024-03-04T09:30:00+00:00,"a | b, c",'
    )
    assert [cell.value for cell in load_workbook(write("a.xlsx", [TYPED])).active[2]] == [
        *(3, 1299.5, "0.12345678901234567890"),
        *(datetime(2024, 3, 4), datetime(2024, 3, 4, 9, 30), "a | b, c", None),
    ]
    assert "<tags><value>a</value><value>b, c</value></tags><none/>" in write("a.xml", [TYPED]).read_text()


@given(
    st.dictionaries(st.text(st.characters(), max_size=6), st.none() | st.text(st.characters()), max_size=5)
)
def test_xml_is_always_well_formed(row):
    file = io.BytesIO()
    export(XmlExporter(file), [row])
    (item,) = ElementTree.fromstring(file.getvalue())
    assert len({child.tag for child in item}) == len(row)


def test_no_rows_still_make_a_whole_file(write):
    assert write("a.csv", [], ["a", "b"]).read_bytes() == b"a,b\r\n"
    assert json.loads(write("a.json", [], ["a"]).read_bytes()) == []
    assert ElementTree.parse(write("a.xml", [], ["a"])).getroot().tag == "Items"
    assert list(load_workbook(write("a.xlsx", [], ["a"])).active.values) == [("a",)]


def test_appending_follows_the_header_and_repeats_no_byte_order_mark():
    file = io.BytesIO()
    export(CsvExporter(file, encoding="utf-8-sig"), [{"a": 1, "b": 2}])
    later = CsvExporter(file, encoding="utf-8-sig", columns=["a", "b"], include_headers_line=False)
    export(later, [{"b": 4, "a": 3}])
    assert file.getvalue() == b"\xef\xbb\xbfa,b\r\n1,2\r\n3,4\r\n"


def test_scrapy_items_and_chosen_fields():
    class Lamp(Item):
        name = Field(serializer=str.upper)
        price = Field()

    for options, expected in (
        ({}, b"name,price\r\nA,\r\n"),
        ({"fields_to_export": {"name": "N"}}, b"N\r\nA\r\n"),
    ):
        file = io.BytesIO()
        export(CsvExporter(file, **options), [Lamp(name="a")])
        assert file.getvalue() == expected


def test_a_full_sheet_goes_on_in_the_next(write, monkeypatch):
    monkeypatch.setattr(exporters, "XLSX_ROWS", 3)
    book = load_workbook(write("a.xlsx", [{"n": n} for n in range(3)]))
    assert [list(sheet.values) for sheet in book] == [[("n",), (0,), (1,)], [("n",), (2,)]]


def test_a_failed_write_leaves_the_old_file(write):
    path = write("a.xlsx", [{"text": "short"}])
    old = path.read_bytes()
    with pytest.raises(OutputError, match="'text' has a value of 40,000 characters"):
        write("a.xlsx", [{"text": "x" * 40_000}])
    with pytest.raises(OutputError, match="unknown format"):
        write("a.txt", [{"a": 1}])
    assert path.read_bytes() == old


def test_a_workbook_takes_every_kind_of_value(write):
    old = datetime(1, 1, 1, tzinfo=timezone(timedelta(hours=2)))
    pairs = [
        (True, True),
        (False, False),
        ([True, 1, None, date(2024, 3, 4)], "true | 1 |  | 2024-03-04"),
        (10**400, str(10**400)),
        (Decimal("1E-400"), f"0.{'0' * 399}1"),
        (0.5, 0.5),
        (old, old.isoformat()),
        ({"a": 1}, '{"a": 1}'),
        (b"raw", "raw"),
    ]
    sheet = load_workbook(write("a.xlsx", [{"v": value} for value, _ in pairs])).active
    assert [repr(cell.value) for cell in sheet["A"][1:]] == [repr(cell) for _, cell in pairs]


def test_a_workbook_is_whole_or_an_error_wherever_the_disk_fills():
    rows, outcomes = [{"v": "x" * 60}] * 100, set()
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    for limit in range(500, 16_000, 500):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
        try:
            export(XlsxExporter(file := io.BytesIO()), rows)
            outcomes.add(len(list(load_workbook(file).active.values)))
        except OSError:
            outcomes.add("error")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert outcomes == {101, "error"}


XML_START = '<?xml version="1.0" encoding="utf-8"?>\n'


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("csv", {"quoting": csv.QUOTE_NONNUMERIC, "join_multivalued": ";"}, '"n","t"\r\n1.50,"é;\r"\r\n'),
        ("tsv", {"lineterminator": "\n", "quotechar": "'"}, "n\tt\n1.50\t'é | \r'\n"),
        ("csv", {"dialect": "unix", "delimiter": ";", "fields_to_export": ["n"]}, '"n"\n"1.50"\n'),
        ("csv", {"encoding": "ascii", "errors": "replace"}, 'n,t\r\n1.50,"? | \r"\r\n'),
        ("jsonl", {"indent": 2, "ensure_ascii": True}, '{"n": 1.5, "t": ["\\u00e9", "\\r"]}\n'),
        ("json", {"indent": 1, "fields_to_export": ["n"]}, '[\n{\n "n": 1.5\n}\n]\n'),
        ("json", {"indent": None, "separators": (",", ":")}, '[{"n":1.5,"t":["é","\\r"]}]\n'),
        (
            "xml",
            {"indent": 1, "root_element": "r", "item_element": "i"},
            f"{XML_START}<r>\n <i>\n  <n>1.50</n>\n  <t>\n"
            "   <value>é</value>\n   <value>&#13;</value>\n  </t>\n </i>\n</r>\n",
        ),
    ],
)
def test_the_options_of_scrapy_exporters(name, options, expected):
    export(EXPORTERS[name](file := io.BytesIO(), **options), [{"n": Decimal("1.50"), "t": ["é", "\r"]}])
    assert file.getvalue().decode() == expected


def test_an_encoding_that_lacks_a_character_changes_nothing_in_silence():
    export(exporter := CsvExporter(io.BytesIO(), encoding="latin-1"), [{"a": "台"}])
    assert exporter.faults == {"characters that latin-1 lacks were written as escapes; use utf-8"}
    export(XmlExporter(file := io.BytesIO(), encoding="latin1"), [{"台": "灯"}])
    [[cell]] = ElementTree.fromstring(file.getvalue())
    assert (cell.get("name"), cell.text) == ("台", "灯")
