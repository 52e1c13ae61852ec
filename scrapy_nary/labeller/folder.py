"""The folder that the labeller works in: its pages, and the work, which is stored after every change."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from urllib.parse import unquote, urlsplit

from filelock import FileLock, Timeout

from scrapy_nary.drift.review import read_doubts
from scrapy_nary.errors import OutputError, TableError
from scrapy_nary.files import replacing
from scrapy_nary.labeller import label_files
from scrapy_nary.labeller.clicks import holds
from scrapy_nary.labeller.fetcher import Fetched
from scrapy_nary.labeller.label_files import FileRow
from scrapy_nary.labeller.pages import PageOrigin, SavedPage
from scrapy_nary.labeller.work import LabelState, Marks, PageMarks, cell_from_json
from scrapy_nary.learning.examples import from_pairs, pair_files
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import parse

STATE_FILE = ".labeller.json"
LOCK_FILE = ".labeller.lock"
DETAILS = "details"
STATE_FORMAT = 3
MAX_PAGES = 50


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other commands out of the folder. If it is made for this and stays empty, it is removed."""
    is_new, lock = not path.exists(), FileLock(path / LOCK_FILE)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise OutputError(f"{path}: is open in another labeller; use that one, or stop it first") from None
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror}; name a folder") from error
    try:
        yield
    finally:
        lock.release()
        if is_new and not (path / STATE_FILE).exists():
            with suppress(OSError):
                (path / LOCK_FILE).unlink(missing_ok=True)
                path.rmdir()


class Folder:
    """`wrapper` is the one that the table is shown with. `notes` says what was left out on opening.

    It `has_changed` if pages or label files were edited since the work was stored.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.work = LabelState()
        self.wrapper: Wrapper | None = None
        self.login: str | None = None  # The flow that has the site's login, from the saved flow's folder.
        self.notes: list[str] = []
        self._written: dict[str, str] = {}  # File -> a digest of what we wrote there.
        self._imported: dict[str, str] = {}  # Label file -> a digest of the user's that we took in.
        self._file_rows: dict[str, Sequence[FileRow]] = {}  # Page -> its label file, as we last knew it.
        sources = self._load_state()
        pairs = pair_files(path)[0] if path.exists() else []
        order = {name: number for number, name in enumerate(sources)}
        pairs.sort(key=lambda pair: order.get(pair[0].name, len(order)))
        named = {*self.work.sheets, *sources, *read_doubts(path)}
        wanted = [pair for pair in pairs if pair[1] or pair[0].name in named]
        unlabelled = [pair for pair in pairs if pair not in wanted][: max(MAX_PAGES - len(wanted), 0)]
        if left_out := len(pairs) - len(wanted) - len(unlabelled):
            self.notes.append(
                f"{left_out:,} unlabelled pages are past the limit of {MAX_PAGES} and not shown"
            )
        self.all_pages = [
            SavedPage(page, parse(page), sources.get(page.name)) for page, _ in wanted + unlabelled
        ]
        self.label_files: dict[str, Path] = {}
        stored = self.work
        self._forget_what_is_gone()
        self.read_changed_labels()
        self.has_changed = self.work != stored

    @cached_property
    def details(self) -> "Folder":
        """The pages that the rows link to. They have labels and a wrapper of their own."""
        self._check_inside(self.path / DETAILS)
        return Folder(self.path / DETAILS)

    @property
    def pages(self) -> list[SavedPage]:
        return self.pages_in(self.work)

    def pages_in(self, work: LabelState) -> list[SavedPage]:
        return [page for page in self.all_pages if page.name not in work.removed]

    @property
    def starts(self) -> list[SavedPage]:
        return [it for it in self.pages if it.source and self.work.starts.get(it.name, it.source.is_start)]

    def page_from(self, url: str, *, is_rendered: bool = False) -> SavedPage | None:
        for page in self.pages:
            if (it := page.source) and url in (it.url, it.final_url) and it.is_rendered >= is_rendered:
                return page
        return None

    def is_as_read(self, page: SavedPage) -> bool:
        """Whether the page has a label file of the user's own that says all that the work does."""
        file, rows = self.label_files.get(page.name), self._file_rows.get(page.name, ())
        return (
            file is not None
            and file.name in self._imported
            and all(row.keys() == set(self.work.names) for row in rows)
            and self.work.sheets.get(page.name) == PageMarks(tuple(map(label_files.as_marks, rows)))
        )

    def add(self, fetched: Fetched, *, is_start: bool) -> SavedPage:
        url = urlsplit(fetched.url)
        slug = "-".join(re.findall(r"[^\W_]+", unquote(f"{url.path} {url.query}").lower()))[-50:].strip("-")
        stems = {it.stem.lower() for it in self.path.iterdir()} if self.path.exists() else set()
        names = ((slug or "home") + (f"-{number}" if number > 1 else "") for number in count(1))
        path = self.path / (next(name for name in names if name not in stems) + fetched.suffix)
        self._write(path, fetched.body)
        source = PageOrigin(fetched.url, fetched.final_url, is_start, fetched.is_rendered, *fetched.drawing)
        page = SavedPage(path, parse(path), source)
        self.all_pages.append(page)
        self.store(self.work, self.wrapper)
        return page

    def store(self, work: LabelState, wrapper: Wrapper | None = None) -> None:
        """With no wrapper, one is learnt from the work when the folder is next opened."""
        state = {
            "format": STATE_FORMAT,
            "sources": {page.name: asdict(page.source) for page in self.all_pages if page.source},
            "ours": self._written,
            "theirs": self._imported,
            "file_rows": self._file_rows,
            "login": self.login,
            "work": asdict(work),
            "wrapper": wrapper and wrapper.dumps().decode(),
        }
        self._write(self.path / STATE_FILE, json.dumps(state).encode())
        self.work, self.wrapper = work, wrapper

    def write_labels(self, page: SavedPage, rows: Sequence[FileRow]) -> Path | None:
        """As `write_output`, for the page's label file."""
        has_lists = any(column.kind == "list" for column in self.work.columns)
        path = self.label_files.get(page.name) or page.path.with_suffix(".json" if has_lists else ".csv")
        backup = self.write_output(path, label_files.content(path, self.work.names, rows), always=True)
        self.label_files[page.name], self._file_rows[page.name] = path, rows
        return backup

    def set_labels_aside(self, page: SavedPage) -> Path | None:
        """Training must no longer read the page's label file. It is kept, under the name that this gives."""
        self._file_rows.pop(page.name, None)
        return self._moved_aside(file) if (file := self.label_files.pop(page.name, None)) else None

    def keeps_edited(self, path: Path, content: bytes) -> bool:
        """Whether the user's edits of a file stay, since our `content` for it has nothing new."""
        is_known = self._written.get(path.relative_to(self.path).as_posix()) == _digest(content)
        return is_known and path.is_file() and path.read_bytes() != content

    def write_output(self, path: Path, content: bytes, *, always: bool = False) -> Path | None:
        """Write a file. If someone else wrote what is there, that is kept, under the name that this gives."""
        key = path.relative_to(self.path).as_posix()
        if not always and self.keeps_edited(path, content):
            return None
        is_ours = not path.is_file() or self._written.get(key) == _digest(path.read_bytes())
        backup = None if is_ours else self._moved_aside(path)
        self._write(path, content)
        self._written[key] = _digest(content)
        self._imported.pop(key, None)
        return backup

    def _moved_aside(self, path: Path) -> Path:
        self._check_inside(path)
        return path.rename(backup_path(path))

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
            self.login = state.get("login") and str(state["login"])
            self._written, self._imported = dict(state["ours"]), dict(state["theirs"])
            self._file_rows = {
                page: [{name: cell_from_json(value) for name, value in row.items()} for row in rows]
                for page, rows in state.get("file_rows", {}).items()
            }
            if stored := state.get("wrapper"):
                self.wrapper = Wrapper.loads(stored.encode(), str(file))
            return {name: PageOrigin(**source) for name, source in state["sources"].items()}
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise TableError(f"{file}: is damaged; delete it to go on from the label files alone") from error

    def _forget_what_is_gone(self) -> None:
        """Pages may have been deleted or replaced since the clicks were made."""
        pages = {page.name: page for page in self.pages}

        def still_true(name: str, marks: Marks) -> Marks:
            return {
                key: mark if holds(pages[name], mark) else replace(mark, node=None, earlier={})
                for key, mark in marks.items()
            }

        sheets = {name: sheet for name, sheet in self.work.sheets.items() if name in pages}
        self.work = replace(self.work, sheets=sheets).with_marks(still_true)

    def read_changed_labels(self) -> None:
        """Take in the label files that were written, edited or deleted elsewhere."""
        pairs = pair_files(self.path)[0] if self.path.exists() else []
        self.label_files = {page.name: labels for page, labels in pairs if labels}
        for page in self.pages:
            if not (file := self.label_files.get(page.name)):
                for name in [it for it in self._imported if Path(it).stem == page.path.stem]:
                    self.work = label_files.withdrawn(self.work, page, self._file_rows.pop(page.name, ()))
                    del self._imported[name]
                continue
            digest = _digest(file.read_bytes())
            is_new = digest != self._imported.get(file.name, self._written.get(file.name))
            if is_new or page.name not in self._file_rows:
                known = self._file_rows.get(page.name, ())
                names = list(dict.fromkeys([*self.work.names, *(known[0] if known else ())]))
                (example,) = from_pairs([(page.document, file)], columns=names)
                self._file_rows[page.name] = rows = [label.values for label in example.rows or ()]
                if is_new:
                    self.work = label_files.merged(self.work, page, known, rows)
                    self._imported[file.name] = digest


def backup_path(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.bak{number or ''}") for number in count())
    return next(name for name in names if not name.exists())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
