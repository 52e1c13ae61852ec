"""`scrapy nary train` and `show`, and what holds across processes."""

import json
import os
import subprocess
import sys

import pytest

import scrapy_nary
from tests.learning.harness import assert_extracts, three
from tests.learning.layouts import LAYOUTS
from tests.support import ROOT, scrapy


def write_examples(folder, label=list):
    folder.mkdir()
    for seed, name in enumerate("ab"):
        page, rows = LAYOUTS["cards"].page(seed, count=8)
        (folder / f"{name}.html").write_text(page)
        (folder / f"{name}.json").write_text(json.dumps(label(rows)))


def train(folder, *options):
    return scrapy("nary", "train", "examples", "-o", "w.json", *options, cwd=folder)


def test_train_then_show(tmp_path):
    write_examples(tmp_path / "examples", three)
    (tmp_path / "examples/c.html").write_text(LAYOUTS["cards"].page(5, count=11)[0])
    done = train(tmp_path)
    assert done.returncode == 0, done.stderr
    for part in ("a.html: 3 rows labelled, 8 found", "c.html: no labels, 11 found", "partial"):
        assert part in done.stdout
    wrapper = scrapy_nary.Wrapper.load(tmp_path / "w.json")
    assert wrapper.columns == ["name", "code", "price", "date"]
    assert_extracts(wrapper, [LAYOUTS["cards"].page(9)])

    shown = scrapy("nary", "show", "w.json", cwd=tmp_path)
    assert shown.returncode == 0
    for part in (*wrapper.columns, "sku", "cost"):
        assert part in shown.stdout


def test_status_1_where_the_labels_are_not_reproduced(tmp_path):
    write_examples(tmp_path / "examples")
    labels = tmp_path / "examples/a.json"
    rows = json.loads(labels.read_text())
    rows[1]["price"], rows[6]["price"] = rows[6]["price"], rows[1]["price"]
    labels.write_text(json.dumps(rows))
    done = train(tmp_path, "--complete")
    assert done.returncode == 1
    assert "does not reproduce" in done.stdout


def test_status_2_and_nothing_overwritten_for_a_label_that_is_not_on_its_page(tmp_path):
    write_examples(tmp_path / "examples", lambda rows: [{**rows[0], "code": "ZZ-0000"}])
    (tmp_path / "w.json").write_text(old := '{"format": "scrapy-nary wrapper", "cut sh')
    done = train(tmp_path)
    assert done.returncode == 2
    for part in ("a.json", "row 1", "code", "ZZ-0000"):
        assert part in done.stderr
    assert (tmp_path / "w.json").read_text() == old


def test_a_file_that_is_no_wrapper_is_not_replaced(tmp_path, stock_wrapper):
    write_examples(tmp_path / "examples")
    (tmp_path / "rows.csv").write_text("name\nLamp\n")
    for command in (["train"], ["repair", stock_wrapper]):
        done = scrapy("nary", *command, "examples", "-o", "rows.csv", cwd=tmp_path)
        assert done.returncode == 2 and "rows.csv: is not a wrapper" in done.stderr
    assert (tmp_path / "rows.csv").read_text() == "name\nLamp\n"


def test_show_refuses_what_is_no_wrapper(tmp_path):
    (tmp_path / "rows.json").write_text('[{"name": "Lamp"}]')
    done = scrapy("nary", "show", "rows.json", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "rows.json" in done.stderr


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({}, "examples"),
        ({"a.html": "<p>Lamp</p>"}, "examples"),
        ({"a.html": "<p>Lamp</p>", "a.csv": "name\n"}, "a.csv"),
    ],
    ids=["empty", "no label file", "no labelled row"],
)
def test_a_folder_with_nothing_to_learn_from(tmp_path, files, named):
    (tmp_path / "examples").mkdir()
    for name, text in files.items():
        (tmp_path / "examples" / name).write_text(text)
    with pytest.raises(scrapy_nary.NaryError, match=named):
        scrapy_nary.train(tmp_path / "examples")


def python(code, *args, **env):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, args)],
        cwd=ROOT,
        env={**os.environ, **env},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


TRAIN_SEVERAL = """
import pathlib, sys
import scrapy_nary
from tests.learning.harness import three
from tests.learning.layouts import LAYOUTS

path = pathlib.Path(sys.argv[1])
for name in "cards", "list-one-tag", "factorised", "cross", "xml-rotated":
    examples = [LAYOUTS[name].page(seed, missing="price") for seed in range(2)]
    scrapy_nary.train([(page, three(rows)) for page, rows in examples]).save(path)
    sys.stdout.buffer.write(path.read_bytes())
"""


def test_the_same_examples_give_the_same_bytes(tmp_path):
    first, second = (python(TRAIN_SEVERAL, tmp_path / "w.json", PYTHONHASHSEED=seed) for seed in "12")
    assert first.count(b"checksum") == 5
    assert first == second


def test_one_record_is_one_row_a_page(tmp_path):
    write_examples(tmp_path / "examples", lambda rows: rows[:1])
    done = train(tmp_path, "--one-record")
    assert "a.html: 1 row labelled, 1 found" in done.stdout, done.stderr
