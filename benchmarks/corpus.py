"""Tasks of real pages: a folder with `task.json`, and `train/` and `test/` pages beside their rows."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from unicodedata import normalize

from scrapy.http import HtmlResponse, TextResponse, XmlResponse

import scrapy_nary
from scrapy_nary.page.text import squeeze

Rows = Sequence[Mapping[str, str | None]]


@dataclass(frozen=True)
class Page:
    path: Path

    @cached_property
    def rows(self) -> Rows:
        return json.loads(self.path.with_suffix(".json").read_bytes())

    @cached_property
    def body(self) -> bytes:
        return self.path.read_bytes()

    @cached_property
    def encoding(self) -> str:
        return HtmlResponse("file:", body=self.body).encoding

    def label(self, rows: Rows) -> None:
        self.path.with_suffix(".json").write_text(json.dumps(rows, ensure_ascii=False, indent=1), "utf-8")

    def response(self) -> TextResponse:
        """A Response that nobody has decoded or parsed yet. Its encoding is known, as from a header."""
        kind = XmlResponse if self.path.suffix == ".xml" else HtmlResponse
        return kind(f"http://site.test/{self.path.name}", body=self.body, encoding=self.encoding)


@dataclass(frozen=True)
class Task:
    """`store` is a folder that keeps the task's wrapper once it is trained.

    With `few_labels`, it is trained on about three rows a page.
    """

    folder: Path
    store: Path
    few_labels: bool = False

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def about(self) -> dict:
        return json.loads((self.folder / "task.json").read_bytes())

    def pages(self, part: str) -> list[Page]:
        return [Page(path) for path in sorted((self.folder / part).iterdir()) if path.suffix != ".json"]

    @property
    def wrapper_path(self) -> Path:
        return self.store / f"{self.name}{'.few' if self.few_labels else ''}.json"

    @cached_property
    def wrapper(self) -> scrapy_nary.Wrapper:
        if not self.wrapper_path.exists():
            self._train().save(self.wrapper_path)
        return scrapy_nary.Wrapper.load(self.wrapper_path)

    def _train(self) -> scrapy_nary.Wrapper:
        if not self.few_labels:
            return scrapy_nary.train(self.folder / "train")
        with TemporaryDirectory() as name:
            for page in self.pages("train"):
                Page(Path(shutil.copy(page.path, name))).label(few_of(page.rows, self.about["columns"]))
            return scrapy_nary.train(name)

    def f1(self, found: Iterable[Rows]) -> float:
        """On whole rows of the test pages, white space aside. A link may be as written or absolute."""
        hits = size = 0
        for page, rows in zip(self.pages("test"), found, strict=True):
            got, wanted = self._counted(page, rows), self._counted(page, page.rows)
            hits += (got & wanted).total()
            size += got.total() + wanted.total()
        return 2 * hits / size

    def _counted(self, page: Page, rows: Rows) -> Counter[tuple[str, ...]]:
        absolute, links = page.response().urljoin, self.wrapper.link_columns

        def spelt(column: str, value: str | None) -> str:
            return normalize("NFC", squeeze(absolute(value) if value and column in links else value or ""))

        return Counter(tuple(spelt(column, row[column]) for column in self.about["columns"]) for row in rows)


def few_of(rows: Rows, columns: Sequence[str]) -> Rows:
    """The first two rows and the last, and one more for each column that those leave empty."""
    picked = {index for index in (0, 1, len(rows) - 1) if 0 <= index < len(rows)}
    for column in columns:
        if not any(rows[index][column] for index in picked):
            picked.update([index for index, row in enumerate(rows) if row[column]][:1])
    return [rows[index] for index in sorted(picked)]


def tasks_in(corpus: Path, pattern: str, store: Path) -> list[Task]:
    folders = sorted(path.parent for path in corpus.glob("*/task.json"))
    return [Task(folder, store) for folder in folders if re.search(pattern, folder.name)]
