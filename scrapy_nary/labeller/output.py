"""Saving: the rows on the screen become ordinary label files, fully trained wrappers and a flow."""

import shlex
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from scrapy_nary.drift.profile import widened
from scrapy_nary.errors import WrapperError
from scrapy_nary.files import writing_to
from scrapy_nary.labeller.changes import RowChange, row_changes
from scrapy_nary.labeller.flow_writer import DETAILS_WRAPPER, FLOW, OUT, WRAPPER, flow_for
from scrapy_nary.labeller.folder import Folder, backup_path
from scrapy_nary.labeller.live_table import LiveTable
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview, ShownRow, example, profiled, training_pages
from scrapy_nary.labeller.work import ActionError, PageMarks
from scrapy_nary.learning.examples import MAX_LABEL_ROWS
from scrapy_nary.learning.learner import learn
from scrapy_nary.model import Wrapper, salt_in

_MORE_PAGES = 2


@dataclass(frozen=True, slots=True)
class Saved:
    """`files` are (path in `folder`, what it is), and `notes` what the user should know."""

    folder: Path
    rows: int
    command: str | None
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
    """A page that the user worked on is labelled with all of its rows, just as the table shows them.

    If full training loses what the table has, the table's own rules are saved.
    """
    shown, pages = table.preview, table.folder.pages
    labels = {page.name: _as_shown(page, shown) for page in _labelled_pages(table)}
    if any(len(sheet.rows) > MAX_LABEL_ROWS for sheet in labels.values()):
        raise ActionError(
            f"A label file cannot have more than {MAX_LABEL_ROWS:,} rows. Label a shorter page."
        )

    def checked(labels: Mapping[str, PageMarks], wrapper: Wrapper) -> Trained:
        preview, names = Preview(shown.work, wrapper), shown.work.names
        differences = (row_changes(it, shown.rows(it), preview.found_rows(it), names) for it in pages)
        return Trained(table, labels, preview, list(chain(*differences)))

    def fitted(labels: Mapping[str, PageMarks]) -> Trained:
        used = training_pages(pages, replace(shown.work, sheets=labels))
        examples = [example(it, labels.get(it.name)) for it in used]
        is_one = shown.work.one_record and all(len(it.rows) <= 1 for it in labels.values())
        wrapper = learn(examples, labels="complete", records="one" if is_one else "auto", salt=_salt(table))
        return checked(labels, wrapper)

    def losses(trained: Trained) -> list[SavedPage]:
        """On a page that has no labels, more values than the table has may well be right."""
        changes = (
            it for it in trained.differences if it.page.name in labels or _values(it.new) <= _values(it.old)
        )
        return [it.page for it in changes]

    if table.lacks_examples and shown.wrapper:
        return checked(labels, _own_rules(table, labels))
    found = [fitted(labels)]
    # Rules fitted to one whole page may be too narrow for the next, where the table does have the values.
    if short := [it for it in dict.fromkeys(losses(found[0])) if it.name not in labels][:_MORE_PAGES]:
        found.append(fitted({**labels, **{page.name: _as_shown(page, shown) for page in short}}))
    if all(map(losses, found)) and shown.wrapper:
        found.append(checked(found[-1].labels, _own_rules(table, found[-1].labels)))
    return min(found, key=lambda it: len(losses(it)))


def _own_rules(table: LiveTable, labels: Mapping[str, PageMarks]) -> Wrapper:
    """Those that the table is shown with. A reviewed wrapper keeps what it knew of its own examples."""
    wrapper = table.without_rejected(table.relearnt(table.work)).wrapper
    names, run = table.work.names, table.review.wrapper
    assert wrapper
    new = profiled(wrapper, names, [it for it in table.folder.pages if it.name in labels], _salt(table))
    if table.lacks_examples and run and run.profile and new.profile and run.columns == names:
        return Wrapper(names, new.cascades, widened(run.profile, new.profile))
    return new


def _salt(table: LiveTable) -> str:
    """That of the file which Save replaces. The details' is in the folder around theirs."""
    path = table.folder.path
    own = path.parent / OUT / DETAILS_WRAPPER if table.is_detail else path / OUT / WRAPPER
    return salt_in(table.review.source or own)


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
        if (source := part.table.review.source) and source.resolve() != (folder.path / OUT / name).resolve():
            notes.append(_update_reviewed(source, part, folder.path / OUT / name))
        elif not source and part.table.lacks_examples:
            notes.append(
                f"To use your answers, put {folder.path / OUT / name} in place of the run's wrapper."
            )
        backups.append(folder.write_output(folder.path / OUT / name, part.preview.wrapper.dumps()))
        files += [(it, "labels") for it in part.table.folder.label_files.values()]
        files.append((folder.path / OUT / name, "the wrapper" if part is main else "the details’ wrapper"))
        notes += [
            f"No rows are found on {page.caption}. If it has some, click one there and save again."
            for page in part.table.folder.pages
            if page.name not in part.labels and not part.preview.rows(page)
        ]
    if not main.table.is_only_review:
        backups.append(folder.write_output(folder.path / FLOW, flow))
        files.append((folder.path / FLOW, "the flow"))
    for part in parts.values():
        part.table.show(part.table.preview)  # The folder stores what it wrote.
    notes += [f"What was in {it.name.partition('.bak')[0]} is kept as {it.name}." for it in backups if it]
    return Saved(
        folder.path,
        sum(len(sheet.rows) for part in parts.values() for sheet in part.labels.values()),
        None if main.table.is_only_review else _command(folder),
        [(path.relative_to(folder.path).as_posix(), about) for path, about in files],
        notes,
    )


def _update_reviewed(source: Path, trained: Trained, ours: Path) -> str:
    """Replace the wrapper that the run used, if it is still that one or the last one saved here."""
    assert trained.preview.wrapper
    known = [trained.table.review.wrapper]
    with suppress(WrapperError):
        known.append(Wrapper.load(ours))
    with suppress(WrapperError):
        if lost := set((old := Wrapper.load(source)).columns).difference(trained.table.work.names):
            return f"{source} was left alone, as it has a column “{min(lost)}”. The new wrapper is {ours}."
        if old.cascades in [it.cascades for it in known if it]:
            with writing_to(backup := backup_path(source)):
                shutil.copy2(source, backup)
            trained.preview.wrapper.save(source)
            return f"{source} is updated for the next run. The old one is kept as {backup.name}."
    return f"{source} has changed or gone since the run, and was left alone. The new wrapper is {ours}."


def _labelled_pages(table: LiveTable) -> list[SavedPage]:
    """Those that were worked on or have a label file, and as many more as give every column an example."""
    if not table.work.columns:
        raise ActionError("There is nothing to save yet. Click a value in the page.")
    pages = [
        page
        for page in table.folder.pages
        if page.name in table.work.sheets
        or (page.name in table.folder.label_files and table.preview.rows(page))
    ]
    for name in table.work.names:
        holders = (page for page in (*pages, *table.folder.pages) if name in table.preview.filled([page]))
        if (page := next(holders, None)) is None:
            raise ActionError(
                f"The column “{name}” has no example. Click one of its values, add a page that has one, "
                "or remove it."
            )
        pages = list(dict.fromkeys([*pages, page]))
    return pages


def _as_shown(page: SavedPage, preview: Preview) -> PageMarks:
    return replace(preview.work.sheet(page.name), rows=tuple(it.as_marks(page) for it in preview.rows(page)))


def _values(row: ShownRow | None) -> int:
    return sum(bool(cell.value) for cell in row.cells.values()) if row else 0


def _write_labels(trained: Trained) -> list[Path | None]:
    folder, backups = trained.table.folder, []
    for page in folder.all_pages:
        if (sheet := trained.labels.get(page.name)) is None:
            backups.append(folder.set_labels_aside(page))
        elif not folder.is_as_read(page):
            rows = [{name: marks[name].value for name in folder.work.names} for marks in sheet.rows]
            backups.append(folder.write_labels(page, rows))
    return backups


def _command(folder: Folder) -> str:
    address = [] if folder.starts else ["-a", "url=ADDRESS"]
    return shlex.join(["scrapy", "nary", "crawl", str(folder.path / FLOW), *address, "-O", "rows.csv"])
