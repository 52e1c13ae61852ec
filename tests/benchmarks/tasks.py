"""A very small task of a corpus."""

import json

from benchmarks.corpus import Page


def write_page(path, names, labels=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("<ul>" + "".join(f"<li><b>{name}</b> <i>{name}.txt</i></li>" for name in names) + "</ul>")
    Page(path).label([{"name": name, "file": f"{name}.txt"} for name in labels or names])


def make_task(folder):
    write_page(folder / "train/a.html", ["ash", "beech", "cedar", "elm", "fir"])
    write_page(folder / "train/b.html", ["hazel", "larch", "lime", "maple"])
    write_page(folder / "test/c.html", ["oak", "pine", "rowan", "yew"])
    (folder / "task.json").write_text(json.dumps({"kind": "list", "columns": ["name", "file"]}))
    return folder
