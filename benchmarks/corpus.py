"""Tasks of real pages: a folder with `task.json`, and `train/` and `test/` pages beside their rows."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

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

    def response(self) -> TextResponse:
        """A Response that nobody has decoded or parsed yet. Its encoding is known, as from a header."""
        kind = XmlResponse if self.path.suffix == ".xml" else HtmlResponse
        return kind(f"http://site.test/{self.path.name}", body=self.body, encoding=self.encoding)


@dataclass(frozen=True)
class Task:
    """`store` is a folder that keeps the task's wrapper once it is trained."""

    folder: Path
    store: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def about(self) -> dict:
        return json.loads((self.folder / "task.json").read_bytes())

    def pages(self, part: str) -> list[Page]:
        return [Page(path) for path in sorted((self.folder / part).iterdir()) if path.suffix != ".json"]

    @cached_property
    def wrapper(self) -> scrapy_nary.Wrapper:
        path = self.store / f"{self.name}.json"
        if not path.exists():
            scrapy_nary.train(self.folder / "train").save(path)
        return scrapy_nary.Wrapper.load(path)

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
            return squeeze(absolute(value) if value and column in links else value or "")

        return Counter(tuple(spelt(column, row[column]) for column in self.about["columns"]) for row in rows)


def tasks_in(corpus: Path, pattern: str, store: Path) -> list[Task]:
    folders = sorted(path.parent for path in corpus.glob("*/task.json"))
    return [Task(folder, store) for folder in folders if re.search(pattern, folder.name)]
