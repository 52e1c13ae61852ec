import json
import re
import shlex
import shutil
from argparse import Namespace

import pytest

from benchmarks.redesigns import redesigned
from scrapy_nary import NaryError, Wrapper
from scrapy_nary.commands.repair import run
from tests.repair.shop import HEADERS, cards, products, table, trained
from tests.support import ROOT, scrapy


def test_the_session_in_the_docs(tmp_path):
    examples = shutil.copytree(ROOT / "sample_project/examples/stock", tmp_path / "examples/stock")
    (tmp_path / "changed").mkdir()
    for page in examples.glob("*.html"):
        (tmp_path / "changed" / page.name).write_text(redesigned(page.read_bytes(), "cards"), "utf-8")
    session = re.search(r"```console\n(.*?)```", (ROOT / "docs/drift.md").read_text("utf-8"), re.DOTALL)[1]
    runs = []
    for command, *shown in map(str.splitlines, session.split("$ scrapy ")[1:]):
        runs.append(done := scrapy(*shlex.split(command), cwd=tmp_path))
        assert all(line in done.stdout + done.stderr for line in shown), done
    assert [done.returncode for done in runs] == [0, 0, 1, 0, 0]
    assert (tmp_path / "rows.csv").read_bytes() == (tmp_path / "earlier.csv").read_bytes()
    old, new = (
        Wrapper.load(tmp_path / name).describe(fallbacks=False, width=100)
        for name in ("stock.json", "stock-new.json")
    )
    assert f"Old rules:\n{old}\n\nNew rules:\n{new}\n" in runs[3].stdout
    assert "Alder desk lamp" in runs[3].stdout and "in known rows" in runs[3].stdout


@pytest.fixture
def folder(tmp_path):
    """A wrapper, and pages that have lost a column."""
    trained(table).save(tmp_path / "old.json")
    (tmp_path / "pages").mkdir()
    for number in 3, 4:
        page = table(products(number), order=[name for name in HEADERS if name != "maker"])
        (tmp_path / f"pages/{number}.html").write_text(page, "utf-8")
    return tmp_path


def test_a_refusal_names_the_column_and_writes_nothing(folder):
    (folder / "new.json").write_bytes(earlier := (folder / "old.json").read_bytes())
    done = scrapy("nary", "repair", "old.json", "pages", "-o", "new.json", cwd=folder)
    assert done.returncode == 1
    assert re.findall(r"column '(\w+)'", done.stderr) == ["maker"]
    assert (folder / "new.json").read_bytes() == earlier


def test_a_column_that_the_pages_cannot_show_is_written_and_named(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    rows = [{**row, "was": None} for row in products(3)]
    (folder / "page.html").write_text(cards(rows), "utf-8")
    (folder / "known.json").write_text(json.dumps(rows))
    options = Namespace(wrapper="old.json", pages=["page.html"], known="known.json", output="new.json")
    assert run(options, None) == 0
    assert re.findall(r"column '(\w+)' has no value on these pages", capsys.readouterr().err) == ["was"]
    assert Wrapper.load("new.json").extract(cards(rows)) == rows


@pytest.mark.parametrize(
    ("known", "output", "message"),
    [
        (None, "link.json", "link.json: is the old wrapper, which is never replaced"),
        ("other.json", "other.json", "other.json: is also an input"),
        ("other.json", "new.json", "other.json: has none of the wrapper's columns"),
    ],
)
def test_bad_input(folder, monkeypatch, known, output, message):
    monkeypatch.chdir(folder)
    (folder / "link.json").symlink_to("old.json")
    (folder / "other.json").write_text(json.dumps([{"city": "Oslo"}]))
    before = {path: path.read_bytes() for path in folder.glob("*.json")}
    with pytest.raises(NaryError, match=message):
        run(Namespace(wrapper="old.json", pages=["pages"], known=known, output=output), None)
    assert {path: path.read_bytes() for path in folder.glob("*.json")} == before
