"""Tasks are built with the real apt, from a repository in a temporary folder."""

import hashlib
import subprocess
from dataclasses import replace

import pytest

from benchmarks.corpus import Task
from benchmarks.debian import MAX_PAGES, BuildError, build
from benchmarks.debian_scripts import Source, text
from tests.support import needs

pytestmark = [needs("apt"), needs("dpkg")]

CONTROL = "Package: trees-doc\nVersion: 1.2\nArchitecture: all\nMaintainer: none\nDescription: trees\n"


def tree_list(page):
    for item in page.css("li"):
        yield {"name": text(item, "b"), "note": text(item, "i")}


SOURCE = Source(tree_list, "list", "trees-doc", "html/*.html")


def page(number, note=""):
    return "".join(f"<li><b>tree {number}.{row}</b><i>{note}</i></li>" for row in range(3))


@pytest.fixture
def publish(tmp_path, monkeypatch):
    root, apt = tmp_path / "package", tmp_path / "apt"
    for folder in root / "DEBIAN", root / "html", apt / "etc/apt", apt / "state/lists/partial":
        folder.mkdir(parents=True)
    (root / "DEBIAN").chmod(0o755)
    (root / "DEBIAN/control").write_text(CONTROL)
    (apt / "etc/apt/sources.list").write_text(f"deb [trusted=yes] copy:{apt} ./\n")
    (apt / "config").write_text(f'Dir "{apt}"; Dir::State "state"; Dir::Cache "state";')
    monkeypatch.setenv("APT_CONFIG", str(apt / "config"))

    def publish(pages):
        for number, body in enumerate(pages):
            (root / f"html/{number:02}.html").write_text(body)
        subprocess.run(["dpkg-deb", "--build", root, apt / "trees.deb"], check=True)
        archive = (apt / "trees.deb").read_bytes()
        entry = f"Filename: trees.deb\nSize: {len(archive)}\nSHA256: {hashlib.sha256(archive).hexdigest()}\n"
        (apt / "Packages").write_text(CONTROL + entry)
        subprocess.run(["apt-get", "update"], check=True)

    return publish


def built(cache, source=SOURCE):
    [folder] = build([source], cache)
    return Task(folder, cache)


def test_the_training_pages_show_every_column(publish, tmp_path):
    publish([page(0), page(1), page(2, "tall"), "<p>No trees</p>"])
    task = built(tmp_path / "cache")
    assert task.about["source"] == "html/*.html in trees-doc 1.2"
    assert [each.rows[0] for each in task.pages("train")] == [
        {"name": "tree 0.0", "note": None},
        {"name": "tree 2.0", "note": "tall"},
    ]
    assert [each.body.decode() for each in task.pages("test")] == [page(1)]


def test_a_copy_of_a_training_page_is_not_scored(publish, tmp_path):
    publish([page(number, "tall") for number in (0, 1, 0, 2)])
    assert [each.rows[0]["name"] for each in built(tmp_path / "cache").pages("test")] == ["tree 2.0"]


def test_many_pages_are_sampled_evenly(publish, tmp_path):
    publish([page(number, "tall") for number in range(2 * MAX_PAGES)])
    names = [each.rows[0]["name"] for each in built(tmp_path / "cache").pages("test")]
    assert names == [f"tree {number}.0" for number in range(4, 2 * MAX_PAGES, 2)]


def test_a_second_build_needs_no_apt(publish, tmp_path, monkeypatch):
    publish([page(number, "tall") for number in range(3)])
    about = built(tmp_path / "cache").about
    monkeypatch.setenv("PATH", "")
    assert built(tmp_path / "cache").about == about


@pytest.mark.parametrize(
    ("pages", "message"),
    [
        (["<p>Redesigned</p>"] * 3, "tree-list: the script finds no rows in .* trees-doc 1.2"),
        ([page(0), page(1), page(2)], "lacks two pages that show every column"),
        ([page(0, "tall"), page(1)], "a third to score"),
    ],
)
def test_a_changed_package_is_an_error(publish, tmp_path, pages, message):
    publish(pages)
    with pytest.raises(BuildError, match=message):
        built(tmp_path / "cache")


def test_a_failed_download_leaves_nothing_in_the_cache(publish, tmp_path):
    publish([])
    with pytest.raises(BuildError, match=r"(?s)apt-get download absent-doc.*apt-get update"):
        built(tmp_path / "cache", replace(SOURCE, package="absent-doc"))
    assert not list((tmp_path / "cache/packages").iterdir())
