"""How long the labeller takes to answer a click, on list pages."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from benchmarks.corpus import Task
from benchmarks.measures import Measure
from scrapy_nary import NaryError
from scrapy_nary.labeller.fetcher import Fetcher
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.message import Message
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.session import LabelSession
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import squeeze, text_of

PAGES = 2


def measure(tasks: Sequence[Task]) -> Iterator[Measure]:
    import_module("sklearn.tree")  # The command loads it while the browser opens.
    lists = [task for task in tasks if len(task.pages("train")[0].rows) > 1]
    seconds = []
    for task in [task for task in lists if task.name.startswith("modern-")] or lists:
        with TemporaryDirectory() as name:
            found = list(_click_seconds(task, Path(name)))
        print(f"{task.name:40}", *(f"{it:5.2f}" for it in found), flush=True)
        seconds += found
    if len(seconds) > 1:
        yield Measure(
            f"a click in the labeller, median of {len(seconds)}", median(seconds), "at most", 0.5, "s"
        )
        yield Measure(
            "a click in the labeller, 95th percentile", quantiles(seconds, n=20)[-1], "at most", 2, "s"
        )


def _click_seconds(task: Task, path: Path) -> Iterator[float]:
    """Start empty, click a value for each column of the fullest row, and reject the last row."""
    examples = task.pages("train")[:PAGES]
    for example in examples:
        shutil.copy(example.path, path)
    session = LabelSession(Folder(path), Fetcher(False, {}), lambda saved: None, propose=False)
    page, view = session.folder.pages[0], session.act("view", Message({}))
    row = max(examples[0].rows, key=lambda row: sum(map(bool, row.values())))
    for action, fields in [*(("pick", it) for it in _picks(page, row)), ("reject", None)]:
        message = Message(fields or {"row": len(view["rows"]) - 1, "version": view["version"]})
        start = time.process_time()
        with suppress(NaryError):
            view = session.act(action, message)
            yield time.process_time() - start


def _picks(page: SavedPage, row: dict) -> Iterator[dict]:
    """Where a value stands several times, the one nearest to the row's rarest value is clicked."""
    places = {name: found for name, it in row.items() if isinstance(it, str) and (found := _places(page, it))}
    anchor = min(places.values(), key=len)[0]["node"] if places else 0
    for name, found in places.items():
        yield min(found, key=lambda it: abs(it["node"] - anchor)) | {"name": name}


def _places(page: SavedPage, value: str) -> list[dict]:
    root, number = page.document.root, page.index.number
    for kind, path in {"link": "//a[@href = $value]", "image": "//img[@src = $value]"}.items():
        if found := root.xpath(path, value=value):
            return [{"node": number[it], "kind": kind} for it in found if it in number]
    holders = _holders(root, squeeze(value))
    return [{"node": number[it], "text": value} for it in holders if it in number]


def _holders(element: Element, value: str) -> list[Element]:
    """The innermost elements whose text has the value."""
    if not isinstance(element.tag, str) or element.tag == "head" or value not in squeeze(text_of(element)):
        return []
    return [it for child in element for it in _holders(child, value)] or [element]
