import pytest

from scrapy_nary.errors import NaryError
from scrapy_nary.learning.examples import MAX_LABEL_ROWS, from_pairs, read_examples
from scrapy_nary.tables.formats import write_rows

PAGE = "<ul><li><b>Lamp | large</b> <i>=5</i> <a>red</a> <a>new</a><li><b>Desk</b> <a>old</a></ul>"


@pytest.fixture
def folder(tmp_path):
    def folder(**files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_text(text, encoding="utf-8")
        return tmp_path

    return folder


def values(examples):
    return [it.rows and [list(label.values.items()) for label in it.rows] for it in examples]


def test_columns_follow_the_first_file(folder):
    path = folder(
        a_html=PAGE,
        a_csv="name,price\nDesk,\n",
        b_HTM=PAGE,
        B_CSV="PRICE ;Name\n5;Lamp\n",
        c_html=PAGE,
        c_json='[{"NAME": "Desk"}]',
        d_html=PAGE,
        d_csv="name,price\n",
        e_html=PAGE,
        wrapper_json='{"format": 1, "columns": ["name"], "rules": {}}',
    )
    desk = [("name", "Desk"), ("price", None)]
    assert values(read_examples(path)) == [[desk], [[("name", "Lamp"), ("price", "5")]], [desk], (), None]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json"])
def test_rows_that_we_wrote_are_the_same_labels(folder, suffix):
    rows = [
        {"name": "Lamp | large", "price": "=5", "tags": ("red", "new")},
        {"name": "Desk", "price": None, "tags": ("old",)},
    ]
    path = folder(a_html=PAGE)
    write_rows(path / f"a.{suffix}", list(rows[0]), rows)
    assert [label.values for label in read_examples(path)[0].rows] == rows


def test_pairs_take_python_values():
    (example,) = from_pairs([(PAGE, [{"name": " Desk\n", "price": 5.0, "n": float("nan")}])])
    assert example.rows[0].values == {"name": "Desk", "price": "5", "n": None}
    assert example.rows[0].place == "the labels of page 1, row 1"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "there are no labels; save a page as NAME.html"),
        ({"b_csv": "name\nDesk"}, "b.csv is beside no page"),
        (
            {"a_csv": "name\nDesk", "b_csv": "name\nDesk"},
            "b.csv: has the labels' columns, but there is no page",
        ),
        ({"a_csv": "name\nDesk", "a_json": "[]"}, "has two label files, a.csv and a.json"),
        ({"a_csv": "name\nDesk", "a_xml": "<a/>"}, "could label a.html or a.xml"),
        ({"a_ods": ""}, "a.ods: this kind of spreadsheet cannot be read"),
        (
            {"a_csv": "name,price\nDesk,", "b_html": PAGE, "b_csv": "name,prize\nDesk,"},
            "'prize' where .*'price'",
        ),
        (
            {"a_csv": "name,price\nDesk,", "b_html": PAGE, "b_csv": "name\nDesk"},
            "b.csv: has no column 'price'",
        ),
        ({"a_csv": "name\n" + "Desk\n" * (MAX_LABEL_ROWS + 1)}, "more than the limit of 20,000 rows"),
    ],
)
def test_a_slip_in_the_folder_is_named(folder, files, message):
    with pytest.raises(NaryError, match=message):
        read_examples(folder(a_html=PAGE, **files))


@pytest.mark.parametrize(
    ("pair", "message"), [(("a.html", []), "pathlib.Path"), (PAGE, r"give \(page, rows\)")]
)
def test_a_slip_in_a_pair_is_named(pair, message):
    with pytest.raises(NaryError, match=message):
        from_pairs([pair])
