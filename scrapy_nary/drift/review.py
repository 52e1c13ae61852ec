"""The doubts of a run: how many pages have them, and the folder of those most worth labelling."""

import codecs
import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from scrapy_nary.drift.doubts import Doubt, weight_of
from scrapy_nary.drift.monitor import Observation
from scrapy_nary.errors import OutputError
from scrapy_nary.files import relative_path, replacing
from scrapy_nary.page.document import PAGE_SUFFIXES, Document
from scrapy_nary.wording import counted
from scrapy_nary.wrapper.base import BaseWrapper

DOUBTS_FILE = ".doubts.json"
DOUBTS_FORMAT = 1
MAX_PAGES = 20
MAX_OF_A_KIND = 3
CHECKED_PAGES = 1000  # Where pages are wanted for review, this many of a run's first get a close look.

Redact = Callable[[str], str]


@dataclass(frozen=True, slots=True)
class _Candidate:
    """Pages of one `kind` have the same causes in the same columns. `source` is a file, or a page's text."""

    page: str
    doubts: Sequence[Doubt]
    kind: frozenset[tuple[str, str | None]]
    weight: float
    source: Path | str
    suffix: str


class Review:
    """Give it what was observed of each page. It holds `MAX_PAGES` at most, and only if it `keeps_pages`."""

    def __init__(self, *, keeps_pages: bool) -> None:
        self.doubtful = 0
        self._keeps_pages = keeps_pages
        self._pages = self._checked = 0
        self._example: tuple[float, str, Doubt] | None = None
        self._kept: list[_Candidate] = []

    def add(self, observation: Observation, page: Document | Path) -> None:
        self._pages += 1
        self._checked += observation.is_checked
        if not (doubts := observation.doubts):
            return
        self.doubtful += 1
        worst = max(doubts, key=lambda doubt: weight_of(doubt.cause))
        if self._example is None or weight_of(worst.cause) > self._example[0]:
            self._example = weight_of(worst.cause), observation.page, worst
        if self._keeps_pages:
            kind = frozenset((doubt.cause, doubt.column) for doubt in doubts)
            weight = sum(weight_of(cause) for cause, _ in kind)
            if isinstance(page, Path):
                self._keep(_Candidate(observation.page, doubts, kind, weight, page, page.suffix.lower()))
            else:
                suffix = ".xml" if page.is_xml else ".html"
                self._keep(_Candidate(observation.page, doubts, kind, weight, page.text, suffix))

    def _keep(self, new: _Candidate) -> None:
        """A page makes room if its kind has others, and then if it is the least doubtful."""
        alike = [it for it in self._kept if it.kind == new.kind]
        if len(alike) == MAX_OF_A_KIND or any(it.source == new.source for it in alike):
            return
        self._kept.append(new)
        if len(self._kept) > MAX_PAGES:
            sizes = Counter(it.kind for it in self._kept)
            self._kept.remove(max(reversed(self._kept), key=lambda it: (sizes[it.kind], -it.weight)))

    def save(
        self,
        folder: Path,
        redact: Redact = str,
        wrapper: BaseWrapper | None = None,
        source: Path | None = None,
    ) -> int:
        """Add the pages to the folder, and give their number. No page that is there is replaced.

        The `wrapper` and its `source` file are noted, for the labeller to show these rows and update it.
        """
        entries = {}
        for it in sorted(self._kept, key=lambda it: -it.weight):
            if (content := _content(it.source, redact)) is None:
                continue
            page = redact(it.page)
            name = _saved(folder, content, _stem(page), it.suffix)
            doubts = [{"row": d.row, "column": d.column, "reason": redact(d.reason)} for d in it.doubts]
            entries[name] = {"source": page, "doubts": doubts}
        if entries:
            _add_entries(folder, entries, redact(wrapper.dumps().decode()) if wrapper else None, source)
        return len(entries)

    def summary(self, option: str, folder: Path | None = None, saved: int = 0) -> str:
        """For a run that has doubts. `option` is how this user would ask for a review."""
        assert self._example
        _, page, doubt = self._example
        least = "at least " if self._checked < self._pages and self.doubtful < self._pages else ""
        row = "" if doubt.row is None else f", row {doubt.row + 1}"
        if folder is None:
            step = f"Label that page and train again; {option} saves the pages most worth labelling"
        else:
            step = f"Saved {counted(saved, 'page')} to label and train on: `scrapy nary label {folder}`"
        return (
            f"{least}{self.doubtful:,} of {counted(self._pages, 'page')} "
            f"{'has' if self.doubtful == 1 else 'have'} doubts, such as {page}{row}: {doubt.reason}. {step}"
        )


def make_folder(folder: Path) -> Path:
    """Before a run, so that a wrong name costs nothing."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise OutputError(f"{folder}: cannot hold the pages to review: {cause}; name a folder") from error
    return folder


def read_doubts(folder: Path) -> dict[str, list[Doubt]]:
    """The doubts of a folder's pages, by file name, the most doubtful page first."""
    try:
        return {
            name: [Doubt(it["row"], it["column"], it["reason"]) for it in entry["doubts"]]
            for name, entry in _read_entries(folder).items()
        }
    except (LookupError, TypeError):
        return {}


def read_run(folder: Path) -> tuple[str | None, Path | None]:
    """The wrapper of the last run that added pages to the folder, and the file that it came from."""
    data = _read(folder)
    wrapper, source = data.get("wrapper"), data.get("wrapper_file")
    return (
        wrapper if isinstance(wrapper, str) else None,
        Path(relative_path((folder / source).resolve())) if isinstance(source, str) else None,
    )


def copy_reviewed(folder: Path, target: Path) -> None:
    """Add its pages to another folder, with their doubts and any labels. A newer file there stays."""
    if folder.resolve() == target.resolve():
        return
    entries, (wrapper, source) = _read_entries(folder), read_run(folder)
    stems = {Path(name).stem for name in entries}
    for file in (it for it in folder.iterdir() if it.stem in stems and it.is_file()):
        if not (copy := target / file.name).exists() or copy.stat().st_mtime < file.stat().st_mtime:
            with replacing(copy) as new:
                new.write(file.read_bytes())
    _add_entries(target, entries, wrapper, source)


def _add_entries(folder: Path, entries: dict[str, Any], wrapper: str | None, source: Path | None) -> None:
    earlier = {name: it for name, it in _read_entries(folder).items() if name not in entries}
    data = {"format": DOUBTS_FORMAT, "pages": entries | earlier, "wrapper": wrapper}
    data["wrapper_file"] = source and relative_path(source.resolve(), folder.resolve())
    with replacing(folder / DOUBTS_FILE) as file:
        file.write(json.dumps({key: it for key, it in data.items() if it}, indent=1).encode())


def _read(folder: Path) -> dict[str, Any]:
    """The file only points at rows, so one that cannot be read is as good as none."""
    try:
        data = dict(json.loads((folder / DOUBTS_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
    return data if data.get("format") == DOUBTS_FORMAT else {}


def _read_entries(folder: Path) -> dict[str, Any]:
    try:
        return {name: it for name, it in _read(folder)["pages"].items() if (folder / name).is_file()}
    except (OSError, ValueError, LookupError, AttributeError):
        return {}


def _content(source: Path | str, redact: Redact) -> bytes | None:
    """None for a file that has gone. A byte order mark overrules the encoding that a page declares."""
    if isinstance(source, str):
        return codecs.BOM_UTF8 + redact(source).encode(errors="replace")
    try:
        return source.read_bytes()
    except OSError:
        return None


def _stem(page: str) -> str:
    """Letters and digits from the end of a file's name or a URL's path."""
    path = unquote(urlsplit(page).path) if page.startswith(("http://", "https://")) else Path(page).stem
    return "-".join(re.findall(r"[^\W_]+", path.lower()))[-50:].strip("-") or "page"


def _saved(folder: Path, content: bytes, stem: str, suffix: str) -> str:
    """The name of the folder's file with this content. A new name cannot be that of another's label file."""
    try:
        for file in sorted(folder.iterdir() if folder.is_dir() else ()):
            is_page = file.suffix.lower() in PAGE_SUFFIXES and file.is_file()
            if is_page and file.stat().st_size == len(content) and file.read_bytes() == content:
                return file.name
    except OSError as error:
        raise OutputError(f"{error.filename}: cannot be read: {error.strerror}") from error
    name = f"{stem}-{hashlib.sha256(content).hexdigest()[:8]}{suffix if suffix in PAGE_SUFFIXES else '.html'}"
    if not ((folder / name).exists() or (folder / name).is_symlink()):
        with replacing(folder / name) as new:
            new.write(content)
    return name
