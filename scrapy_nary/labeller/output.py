"""Saving: the rows on the screen become ordinary label files, fully trained wrappers and a flow."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scrapy_nary.errors import TrainingError
from scrapy_nary.labeller.changes import RowChange, row_changes
from scrapy_nary.labeller.clicks import is_written
from scrapy_nary.labeller.flow_writer import DETAILS_WRAPPER, WRAPPER, flow_for
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.live_table import LiveTable
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview, ShownRow, example, training_pages
from scrapy_nary.labeller.work import ActionError, PageMarks
from scrapy_nary.learning.examples import MAX_LABEL_ROWS
from scrapy_nary.learning.learner import learn

OUT, FLOW = Path("out"), Path("out/flow.xml")

_MORE_PAGES = 2


@dataclass(frozen=True, slots=True)
class Saved:
    """`files` are (path in `folder`, what it is), and `notes` what the user should know."""

    folder: Path
    rows: int
    command: str
    files: Sequence[tuple[str, str]]
    notes: Sequence[str]


@dataclass(frozen=True, slots=True)
class Trained:
    """A table's `labels` by page name, the `preview` that full training gives, and where the two disagree."""

    table: LiveTable
    labels: Mapping[str, PageMarks]
    preview: Preview
    differences: Sequence[RowChange]


def train(table: LiveTable) -> Trained:
    """A page that the user worked on is labelled with all of its rows, just as the table shows them."""
    shown, pages = table.preview, table.folder.pages
    labels = {page.name: _as_shown(page, shown) for page in _labelled_pages(table)}
    if any(len(sheet.rows) > MAX_LABEL_ROWS for sheet in labels.values()):
        raise ActionError(
            f"A label file cannot have more than {MAX_LABEL_ROWS:,} rows. Label a shorter page."
        )

    def fitted(labels: Mapping[str, PageMarks]) -> Trained:
        used = training_pages(pages, replace(shown.work, sheets=labels))
        try:
            wrapper = learn([example(page, labels.get(page.name)) for page in used], labels="complete")
        except TrainingError as error:
            raise ActionError(_why_no_rule(shown, used)) from error
        preview = Preview(pages, shown.work, wrapper)
        differences = [
            change
            for page in pages
            for change in row_changes(page, shown.rows(page), preview.found_rows(page), shown.work.names)
        ]
        return Trained(table, labels, preview, differences)

    trained = fitted(labels)
    # Rules fitted to one whole page may be too narrow for the next, where the table does have the values.
    differing = dict.fromkeys(it.page for it in trained.differences if it.page.name not in labels)
    short = [
        page
        for page in differing
        if shown.work.one_record or _values(trained.preview.rows(page)) < _values(shown.rows(page))
    ][:_MORE_PAGES]
    if not short:
        return trained
    wider = fitted({**labels, **{page.name: _as_shown(page, shown) for page in short}})
    return wider if len(wider.differences) < len(trained.differences) else trained


def untrained(table: LiveTable) -> Trained:
    """The table with the rules that it is shown with, and every page labelled."""
    labels = {page.name: _as_shown(page, table.preview) for page in table.folder.pages}
    labels = {name: replace(it, rows=it.rows[:MAX_LABEL_ROWS]) for name, it in labels.items() if it.rows}
    return Trained(table, labels, table.preview, [])


def save(main: Trained, details: Trained | None = None) -> Saved:
    folder = main.table.folder
    parts = {WRAPPER: main} | ({DETAILS_WRAPPER: details} if details else {})
    if details and (twice := set(folder.work.names).intersection(details.table.work.names)):
        raise ActionError(f"The list and its detail pages both have a column “{min(twice)}”. Rename one.")
    flow = flow_for(folder, details.table.folder if details else None)
    backups: list[Path | None] = []
    files: list[tuple[Path, str]] = []
    notes = []
    for name, part in parts.items():
        assert part.preview.wrapper
        backups += _write_labels(part)
        backups.append(folder.write_output(folder.path / OUT / name, part.preview.wrapper.dumps()))
        files += [(it, "labels") for it in part.table.folder.label_files.values()]
        files.append((folder.path / OUT / name, "the wrapper" if part is main else "the details’ wrapper"))
        notes += [
            f"No rows are found on {page.caption}. If it has some, click one there and save again."
            for page in part.table.folder.pages
            if page.name not in part.labels and not part.preview.rows(page)
        ]
    backups.append(folder.write_output(folder.path / FLOW, flow))
    files.append((folder.path / FLOW, "the flow"))
    for part in parts.values():
        part.table.show(part.table.preview)  # The folder stores what it wrote.
    notes += [f"What was in {it.name.partition('.bak')[0]} is kept as {it.name}." for it in backups if it]
    return Saved(
        folder.path,
        sum(len(sheet.rows) for part in parts.values() for sheet in part.labels.values()),
        _command(folder),
        [(path.relative_to(folder.path).as_posix(), about) for path, about in files],
        notes,
    )


def _labelled_pages(table: LiveTable) -> list[SavedPage]:
    """Those that the user worked on, and as many more as give every column an example."""
    if not table.work.columns:
        raise ActionError("There is nothing to save yet. Click a value in the page.")
    pages = [page for page in table.folder.pages if page.name in table.work.sheets]
    for name in table.work.names:
        holders = (
            page
            for page in (*pages, *table.folder.pages)
            if any(row.cells[name].value for row in table.preview.rows(page))
        )
        if (page := next(holders, None)) is None:
            raise ActionError(
                f"The column “{name}” has no example. Click one of its values, add a page that has one, "
                "or remove it."
            )
        pages = list(dict.fromkeys([*pages, page]))
    return pages


def _why_no_rule(shown: Preview, pages: Sequence[SavedPage]) -> str:
    """A label file may have a value that is not on its page."""
    for page in pages:
        for number, row in enumerate(shown.rows(page), 1):
            for name, cell in row.cells.items():
                if cell.is_unmet and isinstance(cell.value, str) and not is_written(page, cell.value):
                    place = f"{page.caption}, row {number}, {name}"
                    return f"{place}: “{cell.value[:80]}” is not on the page. Correct it, and save again."
    return "No rule gives this table. Undo your last edit, or remove a column."


def _as_shown(page: SavedPage, preview: Preview) -> PageMarks:
    return replace(preview.work.sheet(page.name), rows=tuple(it.as_marks(page) for it in preview.rows(page)))


def _values(rows: Iterable[ShownRow]) -> int:
    return sum(bool(cell.value) for row in rows for cell in row.cells.values())


def _write_labels(trained: Trained) -> list[Path | None]:
    folder, backups = trained.table.folder, []
    for page in folder.all_pages:
        if (sheet := trained.labels.get(page.name)) is None:
            backups.append(folder.remove_labels(page))
        elif not folder.is_as_read(page):
            rows = [{name: marks[name].value for name in folder.work.names} for marks in sheet.rows]
            backups.append(folder.write_labels(page, rows))
    return backups


def _command(folder: Folder) -> str:
    address = [] if any(map(folder.is_start, folder.pages)) else ["-a", "url=ADDRESS"]
    return shlex.join(["scrapy", "nary", "crawl", str(folder.path / FLOW), *address, "-O", "rows.csv"])
