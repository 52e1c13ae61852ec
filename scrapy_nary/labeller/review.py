"""The doubts that a run with `--review` left in a folder, as places in the labeller's table."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from scrapy_nary.drift.review import DOUBTS_FILE, read_doubts
from scrapy_nary.errors import WrapperError
from scrapy_nary.labeller.changes import counterparts
from scrapy_nary.labeller.doubts import ShownDoubt
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview, ShownRow
from scrapy_nary.labeller.work import Column, LabelState
from scrapy_nary.model import Wrapper


class ReviewedRun:
    """`wrapper` is the one that the run used. Its rows need not be those of the table."""

    def __init__(self, path: Path) -> None:
        self.wrapper = _read_wrapper(path)
        self._doubts = read_doubts(path)
        columns = tuple(map(Column, self.wrapper.columns if self.wrapper else ()))
        self._run = Preview([], LabelState(columns), self.wrapper)

    def doubts(self, preview: Preview, pages: Sequence[SavedPage]) -> Iterator[ShownDoubt]:
        """Those that the user has not answered, the most doubtful page first."""
        by_name, names = {page.name: page for page in pages}, preview.work.names
        for page in (by_name[name] for name in self._doubts if name in by_name and names):
            rows = self._rows(page, preview)
            for doubt in self._doubts[page.name]:
                column = doubt.column if doubt.column in names else names[0]
                if doubt.row is not None and (row := rows.get(doubt.row)):
                    if not row.cells[column].is_given:
                        yield ShownDoubt(page, row, column, f"{doubt.reason}.")
                elif page.name not in preview.work.sheets:
                    yield ShownDoubt(page, None, column, f"In doubt here: {doubt.reason}.")

    def _rows(self, page: SavedPage, preview: Preview) -> dict[int | None, ShownRow]:
        """The table's rows, by their numbers in the run."""
        if not (shared := [it for it in self._run.work.names if it in preview.work.names]):
            return {row.found: row for row in preview.rows(page)}
        pairs = counterparts(page, self._run.rows(page), preview.rows(page), shared)
        return {old.found: new for old, new in pairs.items()}


def _read_wrapper(folder: Path) -> Wrapper | None:
    """The wrapper of the last run that added pages to the folder."""
    try:
        return Wrapper.loads(json.loads((folder / DOUBTS_FILE).read_bytes())["wrapper"].encode(), DOUBTS_FILE)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, WrapperError):
        return None
