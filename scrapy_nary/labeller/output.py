"""Saving: the rows on the screen become ordinary label files, a fully trained wrapper and a flow."""

import io
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.next_link import write_flow
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview, example, training_pages
from scrapy_nary.labeller.work import ActionError, LabelState, Marks, PageMarks
from scrapy_nary.learning.examples import MAX_LABEL_ROWS
from scrapy_nary.learning.learner import learn
from scrapy_nary.tables.exporters import EXPORTERS, export, format_of
from scrapy_nary.wrapper.model import Wrapper

WRAPPER, FLOW = Path("out/wrapper.json"), Path("out/flow.xml")


@dataclass(frozen=True, slots=True)
class Saved:
    """`files` are (path, what it is), and `notes` what the user should know."""

    rows: int
    command: str
    files: Sequence[tuple[str, str]]
    notes: Sequence[str]


def save(folder: Folder, preview: Preview) -> tuple[Wrapper, Saved]:
    """A page that the user worked on is labelled with all of its rows, just as the table shows them."""
    work = folder.work
    if empty := [name for name in work.names if name not in work.filled]:
        raise ActionError(f"The column “{empty[0]}” has no example. Click one of its values, or remove it.")
    if not work.columns:
        raise ActionError("There is nothing to save yet. Click a value in the page.")
    shown = {page.name: _as_shown(page, work, preview) for page in folder.pages if page.name in work.sheets}
    if any(len(sheet.rows) > MAX_LABEL_ROWS for sheet in shown.values()):
        raise ActionError(
            f"A label file cannot have more than {MAX_LABEL_ROWS:,} rows. Label a shorter page."
        )
    wrapper = _train(training_pages(folder.pages, work), shown, work, preview)
    backups = [_write_labels(folder, page, shown.get(page.name)) for page in folder.pages]
    backups.append(folder.write_output(folder.path / WRAPPER, wrapper.dumps()))
    backups.append(
        folder.write_output(folder.path / FLOW, write_flow(folder.pages, work.paging, WRAPPER.name))
    )
    folder.store(work)
    notes = [f"What was in {it.name.partition('.bak')[0]} is kept as {it}." for it in backups if it]
    if wrapper.report and not wrapper.report.exact:
        notes.append(f"The wrapper does not give all the rows of the table:\n{wrapper.report}")
    for page in training_pages(folder.pages, work):
        if page.name not in shown and not wrapper.extract(page.document):
            notes.append(
                f"It finds no rows in {page.name}. If there are some, click one there and save again."
            )
    files = [(str(file), "labels") for file in folder.label_files.values()]
    files += [(str(folder.path / WRAPPER), "the wrapper"), (str(folder.path / FLOW), "the flow")]
    return wrapper, Saved(sum(len(sheet.rows) for sheet in shown.values()), _command(folder), files, notes)


def _as_shown(page: SavedPage, work: LabelState, preview: Preview) -> PageMarks:
    return replace(work.sheet(page.name), rows=tuple(row.as_marks(page) for row in preview.rows(page)))


def _train(
    pages: Sequence[SavedPage], shown: Mapping[str, PageMarks], work: LabelState, preview: Preview
) -> Wrapper:
    """Rules fitted to one whole page may be too narrow for the next, where the preview did find rows."""
    wrapper = learn([example(page, shown.get(page.name)) for page in pages], labels="complete")
    others = {page: _as_shown(page, work, preview) for page in pages if page.name not in shown}
    short = {
        page.name: it for page, it in others.items() if len(wrapper.extract(page.document)) < len(it.rows)
    }
    if not short:
        return wrapper
    wider = learn([example(page, {**shown, **short}.get(page.name)) for page in pages], labels="complete")
    return wider if wider.report and wider.report.exact else wrapper


def _write_labels(folder: Folder, page: SavedPage, sheet: PageMarks | None) -> Path | None:
    path = folder.label_files.get(page.name)
    if sheet is None:
        return folder.back_up(folder.label_files.pop(page.name)) if path else None
    if path and folder.is_as_read(page):
        return None
    has_lists = any(column.kind == "list" for column in folder.work.columns)
    path = folder.label_files[page.name] = path or page.path.with_suffix(".json" if has_lists else ".csv")
    return folder.write_output(path, _label_file(path, folder.work.names, sheet.rows), always=True)


def _label_file(path: Path, columns: list[str], rows: Sequence[Marks]) -> bytes:
    file = io.BytesIO()
    values = ({name: marks[name].value for name in columns} for marks in rows)
    export(EXPORTERS[format_of(path)](file, columns=columns), values)
    return file.getvalue()


def _command(folder: Folder) -> str:
    has_start = any(page.source and page.source.is_start for page in folder.pages)
    address = [] if has_start else ["-a", "url=ADDRESS"]
    return shlex.join(["scrapy", "nary", "crawl", str(folder.path / FLOW), *address, "-O", "rows.csv"])
