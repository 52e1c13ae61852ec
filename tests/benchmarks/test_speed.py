import sys

import pytest

from benchmarks import __main__ as command
from benchmarks import by_hand, runs
from benchmarks.corpus import Page
from scrapy_nary import Wrapper
from tests.benchmarks.tasks import make_task, write_page

ROWS_CHECK = "tasks whose rows are not the saved run's"


@pytest.fixture
def task(tmp_path):
    return make_task(tmp_path / "corpus/modern-trees")


@pytest.fixture
def speed(task, tmp_path, monkeypatch, capsys):
    """What the speed part prints. Its status depends on the clock, so it is not read."""
    monkeypatch.setattr(command.gc, "freeze", lambda: None)
    monkeypatch.setattr(command.gc, "collect", lambda: 0)

    def run(*options):
        arguments = ["bench", "speed", "--corpus", task.parent, "--pages", 1, *options]
        monkeypatch.setattr(sys, "argv", list(map(str, arguments)))
        command.main(tmp_path / "wrappers")
        return capsys.readouterr().out

    return run


def verdict(printed, name):
    return next(line for line in printed.splitlines() if line.startswith(name)).split()[-1]


def test_modern_tasks_have_figures_of_their_own(task, speed):
    make_task(task.with_name("trees"))
    printed = speed()
    assert "bare parse, 1 modern tasks" in printed
    assert "bare parse, 1 other tasks" in printed


def test_a_task_that_is_filtered_out_is_not_opened(task, speed):
    (make_task(task.with_name("modern-shrubs")) / "task.json").write_text("not JSON")
    assert "shrubs" not in speed("--tasks", "^(?!.*shrubs)")


@pytest.mark.parametrize(("file", "expected"), [("i::text", "met"), ("b::text", "MISSED")])
def test_a_callback_must_give_the_rows(task, speed, monkeypatch, file, expected):
    def callback(response):
        for entry in response.css("li"):
            yield {"name": entry.css("b::text").get(), "file": entry.css(file).get()}

    monkeypatch.setitem(by_hand.CALLBACKS, task.name, callback)
    assert verdict(speed(), "tasks whose parsel callback gives wrong rows") == expected


def test_a_changed_row_is_shown_and_misses_the_target(task, speed, tmp_path):
    saved = tmp_path / "run.json"
    speed("--save-run", saved)
    assert verdict(speed("--against", saved), ROWS_CHECK) == "met"
    write_page(task / "test/c.html", ["oak", "rowan", "pine", "yew"])
    printed = speed("--against", saved)
    assert verdict(printed, ROWS_CHECK) == "MISSED"
    assert "c.html, row 2: was {'name': 'pine', 'file': 'pine.txt'}, is {'name': 'rowan'" in printed


def test_a_task_that_the_saved_run_lacks_is_not_passed(speed, tmp_path):
    runs.save({}, tmp_path / "run.json")
    assert verdict(speed("--against", tmp_path / "run.json"), ROWS_CHECK) == "MISSED"


def test_a_lost_last_row_is_a_change():
    two, one = (runs.Result(1, {"a.html": [{"n": "1"}] * count}) for count in (2, 1))
    assert list(one.changes_since(two)) == ["a.html, row 2: was {'n': '1'}, is None"]


def test_a_missing_saved_run_is_refused(speed, tmp_path, capsys):
    with pytest.raises(SystemExit):
        speed("--against", tmp_path / "absent.json")
    assert "absent.json is not a file made by --save-run" in capsys.readouterr().err


def test_a_wrapper_is_kept_until_retrain(task, speed, tmp_path):
    kept = tmp_path / "wrappers/modern-trees.few.json"
    speed("--few-labels")
    for page in map(Page, task.glob("train/*.html")):
        page.label([{**row, "copy": row["file"]} for row in page.rows])
    speed("--few-labels")
    assert "copy" not in Wrapper.load(kept).columns
    speed("--few-labels", "--retrain")
    assert "copy" in Wrapper.load(kept).columns
