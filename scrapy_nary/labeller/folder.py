"""The folder that the labeller works in: its pages, and the work, which is stored after every change."""

import hashlib
import json
import re
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from urllib.parse import unquote, urlsplit

from scrapy_nary.errors import OutputError, TableError
from scrapy_nary.files import replacing
from scrapy_nary.labeller.clicks import holds, kind_of
from scrapy_nary.labeller.fetcher import Fetched
from scrapy_nary.labeller.pages import PageOrigin, SavedPage
from scrapy_nary.labeller.work import ActionError, Column, LabelState, Mark, Marks, PageMarks
from scrapy_nary.learning.examples import columns_of, from_pairs, pair_files
from scrapy_nary.page.document import parse

STATE_FILE = ".labeller.json"
STATE_FORMAT = 1
MAX_PAGES = 50


class Folder:
    """`notes` says what was left out on opening."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.work = LabelState()
        self.notes: list[str] = []
        self._written: dict[str, str] = {}  # File -> a digest of what we wrote there.
        self._imported: dict[str, str] = {}  # Label file -> a digest of the user's that we took in.
        self._read: dict[str, PageMarks] = {}
        sources = self._load_state()
        pairs = pair_files(path)[0] if path.exists() else []
        order = {name: number for number, name in enumerate(sources)}
        pairs.sort(key=lambda pair: order.get(pair[0].name, len(order)))
        wanted = [
            pair for pair in pairs if pair[1] or pair[0].name in self.work.sheets or pair[0].name in sources
        ]
        unlabelled = [pair for pair in pairs if pair not in wanted][: max(MAX_PAGES - len(wanted), 0)]
        if left_out := len(pairs) - len(wanted) - len(unlabelled):
            self.notes.append(
                f"{left_out:,} unlabelled pages are past the limit of {MAX_PAGES} and not shown"
            )
        self.pages = [SavedPage(page, parse(page), sources.get(page.name)) for page, _ in wanted + unlabelled]
        self.label_files = {page.name: labels for page, labels in pairs if labels}
        self._forget_what_is_gone()
        self._read_changed_labels()

    def page(self, name: str) -> SavedPage:
        for page in self.pages:
            if page.name == name:
                return page
        raise ActionError(f"There is no page “{name}”.")

    def page_from(self, url: str, *, is_rendered: bool = False) -> SavedPage | None:
        for page in self.pages:
            if (it := page.source) and url in (it.url, it.final_url) and it.is_rendered >= is_rendered:
                return page
        return None

    def is_as_read(self, page: SavedPage) -> bool:
        """Whether the page's sheet is still just what its label file said."""
        return self._read.get(page.name) == self.work.sheets.get(page.name)

    def add(self, fetched: Fetched, *, is_start: bool) -> SavedPage:
        url = urlsplit(fetched.url)
        slug = "-".join(re.findall(r"[^\W_]+", unquote(f"{url.path} {url.query}").lower()))[-50:].strip("-")
        stems = {it.stem.lower() for it in self.path.iterdir()} if self.path.exists() else set()
        names = ((slug or "home") + (f"-{number}" if number > 1 else "") for number in count(1))
        path = self.path / (next(name for name in names if name not in stems) + fetched.suffix)
        self._write(path, fetched.body)
        page = SavedPage(
            path, parse(path), PageOrigin(fetched.url, fetched.final_url, is_start, fetched.is_rendered)
        )
        self.pages.append(page)
        self.store(self.work)
        return page

    def store(self, work: LabelState) -> None:
        sources = {page.name: asdict(page.source) for page in self.pages if page.source}
        state = {
            "format": STATE_FORMAT,
            "sources": sources,
            "ours": self._written,
            "theirs": self._imported,
            "work": asdict(work),
        }
        self._write(self.path / STATE_FILE, json.dumps(state, indent=1).encode())
        self.work = work

    def write_output(self, path: Path, content: bytes, *, always: bool = False) -> Path | None:
        """Write a file. If someone else wrote what is there, that is kept, under the name that this gives."""
        key = path.relative_to(self.path).as_posix()
        if not always and path.exists() and self._written.get(key) == _digest(content):
            return None  # Nothing is new on our side, so any edits of the user's stay.
        backup = self.back_up(path, only_if_foreign=True)
        self._write(path, content)
        self._written[key] = _digest(content)
        self._imported.pop(key, None)
        return backup

    def back_up(self, path: Path, *, only_if_foreign: bool = False) -> Path | None:
        """Put a file out of the way, under the name that this gives."""
        self._check_inside(path)
        key = path.relative_to(self.path).as_posix()
        if not path.is_file() or (only_if_foreign and self._written.get(key) == _digest(path.read_bytes())):
            return None
        names = (path.with_name(f"{path.name}.bak{number or ''}") for number in count())
        return path.rename(next(name for name in names if not name.exists()))

    def _write(self, path: Path, content: bytes) -> None:
        self._check_inside(path)
        with replacing(path) as file:
            file.write(content)

    def _check_inside(self, path: Path) -> None:
        if not path.resolve().is_relative_to(self.path.resolve()):
            raise OutputError(f"{path}: is a link that leads out of {self.path}; remove the link")

    def _load_state(self) -> dict[str, PageOrigin]:
        file = self.path / STATE_FILE
        if not file.exists():
            return {}
        try:
            state = json.loads(file.read_bytes())
            if state["format"] > STATE_FORMAT:
                raise TableError(f"{file}: was written by a newer scrapy-nary; upgrade to open it")
            self.work = LabelState.from_json(state["work"])
            self._written, self._imported = dict(state["ours"]), dict(state["theirs"])
            return {name: PageOrigin(**source) for name, source in state["sources"].items()}
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise TableError(f"{file}: is damaged; delete it to go on from the label files alone") from error

    def _forget_what_is_gone(self) -> None:
        """Pages may have been deleted or replaced since the clicks were made."""
        pages = {page.name: page for page in self.pages}

        def still_true(name: str, marks: Marks) -> Marks:
            return {
                key: mark if holds(pages[name], mark) else Mark(mark.value) for key, mark in marks.items()
            }

        sheets = {name: sheet for name, sheet in self.work.sheets.items() if name in pages}
        self.work = replace(self.work, sheets=sheets).with_marks(still_true)

    def _read_changed_labels(self) -> None:
        """A label file that was written or edited elsewhere takes the place of the page's clicks."""
        digests = {file.name: _digest(file.read_bytes()) for file in self.label_files.values()}
        changed = {
            name: it
            for name, it in self.label_files.items()
            if digests[it.name] != self._written.get(it.name)
        }
        columns, sheets = {it.name: it for it in self.work.columns}, dict(self.work.sheets)
        pairs = [(self.page(name).document, file) for name, file in changed.items()]
        for (name, file), example in zip(
            changed.items(), from_pairs(pairs, columns=list(columns)), strict=True
        ):
            rows = [label.values for label in example.rows or ()]
            self._read[name] = PageMarks(
                tuple({key: Mark(cell) for key, cell in row.items()} for row in rows)
            )
            if self._imported.get(file.name) == digests[file.name]:
                continue  # It was taken in before, and the work may have gone on since.
            sheets[name], self._imported[file.name] = self._read[name], digests[file.name]
            for key in columns_of([example]):
                columns.setdefault(key, Column(key, kind_of(self.page(name), [row[key] for row in rows])))
        self.work = replace(self.work, columns=tuple(columns.values()), sheets=sheets)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
