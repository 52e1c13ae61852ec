"""The doubts that a run with `--review` left in a folder, and the wrapper that the answers are for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from scrapy_nary.drift.review import copy_reviewed, read_doubts, read_run
from scrapy_nary.errors import WrapperError
from scrapy_nary.labeller.changes import counterparts
from scrapy_nary.labeller.doubts import ShownDoubt
from scrapy_nary.labeller.flow_writer import DETAILS_WRAPPER, OUT, WRAPPER
from scrapy_nary.labeller.folder import DETAILS, STATE_FILE
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview
from scrapy_nary.labeller.work import Column, LabelState
from scrapy_nary.model import Wrapper


class ReviewedRun:
    """`wrapper` is the one that the run used, from the file `source`. Its rows need not be the table's."""

    def __init__(self, path: Path) -> None:
        stored, source = read_run(path)
        self.wrapper, self.source = None, source if source and source.is_file() else None
        with suppress(WrapperError):
            self.wrapper = Wrapper.loads((stored or "").encode(), "")
        self.by_page = read_doubts(path)
        columns = tuple(map(Column, self.wrapper.columns if self.wrapper else ()))
        self._run = Preview(LabelState(columns), self.wrapper)

    def doubts(self, preview: Preview, pages: Sequence[SavedPage]) -> Iterator[ShownDoubt]:
        """Those that the user has not answered, the most doubtful page first."""
        by_name, names = {page.name: page for page in pages}, preview.work.names
        shared = [it for it in self._run.work.names if it in names]
        for page in (by_name[name] for name in self.by_page if name in by_name and names):
            pairs = counterparts(page, self._run.rows(page), preview.rows(page), shared)
            by_number = {old.found: old for old in pairs}
            for doubt in self.by_page[page.name]:
                asked = [doubt.column] if doubt.column in names else names
                if old := by_number.get(doubt.row):
                    cells = [(old.cells.get(it, now := pairs[old].cells[it]), now) for it in asked]
                    if all(was.value == now.value and not now.is_given for was, now in cells):
                        yield ShownDoubt(page, pairs[old], asked[0], f"{doubt.reason}.")
                elif page.name not in preview.work.sheets:
                    yield ShownDoubt(page, None, asked[0], f"In doubt here: {doubt.reason}.")


def folders_for(path: Path) -> list[Path]:
    """The folders to open for it: the crawl's own if a labeller saved that, or else one for each wrapper."""
    homes = {folder: _home(folder) for folder in _reviewed(path)}
    own = [path] if (path / STATE_FILE).exists() or path in homes or not homes else []
    folders = [homes.get(it) or it for it in (*own, *homes)]
    return list({it.resolve(): it for it in reversed(folders)}.values())[::-1]


def gather(path: Path) -> None:
    """Add the pages in doubt to the examples of the wrapper that read them."""
    for folder in _reviewed(path):
        if home := _home(folder):
            copy_reviewed(folder, home / DETAILS if _source(folder).name == DETAILS_WRAPPER else home)


def _reviewed(path: Path) -> list[Path]:
    return list(filter(read_doubts, [path, *sorted(path.glob("*/"))]))


def _source(folder: Path) -> Path:
    """Older files do not name the wrapper's. But a crawl's folder for it has its name."""
    return read_run(folder)[1] or folder.parent / OUT / f"{folder.name}.json"


def _home(folder: Path) -> Path | None:
    """The labeller's folder whose flow gave these doubts, unless the user has labelled here instead."""
    source = _source(folder)
    home = source.parent.parent
    is_saved = source in (home / OUT / WRAPPER, home / OUT / DETAILS_WRAPPER) and (home / STATE_FILE).exists()
    is_own = folder.resolve() in (home.resolve(), (home / DETAILS).resolve())
    return home if is_saved and (is_own or not (folder / STATE_FILE).exists()) else None
