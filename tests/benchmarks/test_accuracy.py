import subprocess
from pathlib import Path

import pytest

from benchmarks.corpus import Page, few_of
from tests.benchmarks.tasks import make_task, write_page
from tests.processes import forked_python

ROOT = Path(__file__).parents[2]


def bench(*arguments, env=None):
    command = [forked_python(), "-m", "benchmarks", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=120)


@pytest.fixture
def task(tmp_path):
    return make_task(tmp_path / "trees")


def scores(task):
    done = bench("accuracy", "--corpus", task.parent)
    assert done.returncode == 0, done.stderr
    return next(line for line in done.stdout.splitlines() if " list " in line).split()[-2:]


def test_right_rows_score_one(task):
    assert scores(task) == ["1.000", "1.000"]


def test_a_row_counts_only_if_every_column_is_right(task):
    page = Page(task / "test/c.html")
    page.label([{**page.rows[0], "file": None}, *page.rows[1:]])
    assert scores(task) == ["0.750", "0.750"]


def test_refused_labels_score_zero_in_the_run_that_uses_them(task):
    names = ["ash", "beech", "cedar", "elm", "fir"]
    write_page(task / "train/a.html", names, labels=["ash", "beech", "absent", "elm", "fir"])
    assert scores(task) == ["0.000", "1.000"]


def test_few_rows_show_every_column():
    rows = [{"n": str(n), "note": "rare" if n in (3, 4) else None} for n in range(7)]
    assert [row["n"] for row in few_of(rows, ["n", "note"])] == ["0", "1", "3", "6"]
    assert few_of(rows[:1], ["n"]) == rows[:1]
    assert few_of([], ["n"]) == []


def test_a_corpus_without_tasks_is_an_error(tmp_path):
    done = bench("accuracy", "--corpus", tmp_path)
    assert done.returncode == 2
    assert f"no such task in {tmp_path}" in done.stderr


def test_without_apt_it_says_what_it_left_out(tmp_path):
    done = bench("accuracy", "--cache", tmp_path, env={"PATH": str(tmp_path)})
    assert done.returncode == 2
    assert "== left out\naccuracy: the Debian tasks need apt-get and dpkg-deb" in done.stdout
    assert not done.stderr


def test_a_task_that_does_not_train_is_left_out_of_the_timing(task):
    write_page(task / "train/a.html", ["ash", "beech"], labels=["ash", "absent"])
    done = bench("speed", "--corpus", task.parent)
    assert "== left out\nspeed on trees, which does not train" in done.stdout
    assert not done.stderr
