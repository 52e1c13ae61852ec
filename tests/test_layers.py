"""The package's folders form layers, a class name means one thing, and none needs scikit-learn."""

import ast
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


def test_only_fitting_needs_scikit_learn():
    nodes = [it for found in NODES.values() for it in found]
    names = [it.module or "" for it in nodes if isinstance(it, ast.ImportFrom)]
    names += [alias.name for it in nodes if isinstance(it, ast.Import) for alias in it.names]
    imported = {it.partition(".")[0] for it in names}
    assert "lxml" in imported and not imported & {"sklearn", "scipy", "numpy"}
