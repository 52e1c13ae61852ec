"""The package's folders form layers, a class name means one thing, and extraction needs no scikit-learn."""

import ast
import subprocess
import sys
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import scrapy_nary

PACKAGE = Path(scrapy_nary.__file__).parent
NODES = {
    path.relative_to(PACKAGE): list(ast.walk(ast.parse(path.read_text("utf-8"))))
    for path in PACKAGE.rglob("*.py")
}


def test_no_folders_import_each_other():
    imports = defaultdict(set)
    for path, nodes in NODES.items():
        folder = path.parts[0].removesuffix(".py")
        modules = (it.module or "" for it in nodes if isinstance(it, ast.ImportFrom))
        imports[folder] |= {it.split(".")[1] for it in modules if it.startswith("scrapy_nary.")} - {folder}
    order = list(TopologicalSorter(imports).static_order())  # It raises for a cycle.
    assert order.index("page") < order.index("wrapper") < order.index("learning")


def test_no_two_classes_have_one_name():
    names = Counter(it.name for nodes in NODES.values() for it in nodes if isinstance(it, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_extraction_and_doubts_import_no_scikit_learn(tmp_path):
    examples = PACKAGE.parent / "sample_project/examples/stock"
    scrapy_nary.train(examples).save(tmp_path / "stock.json")
    script = (
        "import pathlib, sys, scrapy_nary; wrapper = scrapy_nary.Wrapper.load(sys.argv[1]); "
        "page = pathlib.Path(sys.argv[2]); wrapper.doubts(page); "
        "print(bool(wrapper.extract(page)), 'sklearn' in sys.modules)"
    )
    command = [sys.executable, "-c", script, tmp_path / "stock.json", examples / "a.html"]
    assert subprocess.run(command, capture_output=True, text=True).stdout.split() == ["True", "False"]
