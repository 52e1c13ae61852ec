"""`<item>` and `<extract>`, and the row that stands for a page that failed."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import references
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.variables import as_cell
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps import file
from scrapy_nary.flow.steps.loop_matches import wrapper_matches
from scrapy_nary.flow.steps.nested import Cells, column_value, fill, outer_row
from scrapy_nary.flow.steps.repeated_page import unread
from scrapy_nary.flow.steps.values import value_of
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import OutputRow
from scrapy_nary.flow.web.response import MissingPage
from scrapy_nary.flow.web.secrets import each_text


class _ItemBelow(NamedTuple):
    """An item below a missing page, with the conditions and fetches that were `skipped` to reach it."""

    step: nodes.Item
    scope: Scope
    skipped: tuple[nodes.Step, ...]


def item(run: TaskRun, step: nodes.Item, scope: Scope) -> None:
    _finish(run, step, scope, _outer(run, step, scope))
    run.trace.matched(step, "")


def extract(run: TaskRun, step: nodes.Extract, scope: Scope) -> None:
    assert step.wrapper_file
    outer = _outer(run, step, scope)
    try:
        rows = wrapper_matches(run, step, step.wrapper_file, scope)
    except StepError as error:
        run.abandon(step, scope, error)
        rows = []
    if rows:
        run.trace.matched(step, rows[0][0], len(rows))
    elif step.outer:
        rows = [({}, scope)]
    for found, inner in unread(rows, scope):
        row = (as_cell(outer) | found) if outer else dict(found)  # A pipeline may change a nested value.
        if step.children:
            _finish(run, step, inner.bind("row", row), dict(row))
        else:
            emit(run, row)


def _outer(run: TaskRun, step: nodes.Item, scope: Scope) -> Cells:
    row = outer_row(step, scope) if step.outer else {}
    if row and not row.keys() <= run.crawl.blank_row.keys():
        widen(run, step, scope, row)
    return row


def widen(run: TaskRun, step: nodes.Item, scope: Scope, keys: Iterable[str]) -> None:
    """Make columns of the keys of a JSON object that `from` names. They go before the item's own."""
    columns = run.crawl.blank_row
    new = {key: None for key in keys if key not in columns}
    if new and run.crawl.has_rows:
        message = f"the key {next(iter(new))!r} first came after other rows were written; name it as a column"
        run.report(step, scope, "late_column", message)
        columns.update(new)
    elif new:
        columns.update(new | {column: columns.pop(column) for column in step.columns})


def _finish(run: TaskRun, step: nodes.Item, scope: Scope, cells: Cells) -> None:
    with_files(run, scope, cells, fill(run, step, scope, cells))


def with_files(run: TaskRun, scope: Scope, cells: Cells, downloads: list[file.PlannedFile]) -> None:
    """A row waits for its files, one after another, so that it never names a file that is not there."""
    for index, download in enumerate(downloads):
        if not download.name:
            file.begin(run, scope, download)
            continue
        waits, cells[download.name] = file.begin(
            run, scope, download, {"row": cells, "rest": [list(other) for other in downloads[index + 1 :]]}
        )
        if waits:
            return
    emit(run, cells)


def emit(run: TaskRun, cells: Cells) -> None:
    values = run.crawl.blank_row | cells
    run.crawl.has_rows = True
    if run.secrets:
        values = {name: each_text(it, run.secrets.mask_cell, with_keys=True) for name, it in values.items()}
    run.events.append(OutputRow(values))


def row_for_missing_page(run: TaskRun, step: nodes.Fetch, scope: Scope, page: MissingPage) -> None:
    """Inside a loop, a fetch that gave no page still gives one row, of all that is known without it."""
    if not step.in_loop:
        return
    scope = Scope(scope.constants, scope.variables, page, scope.number, scope.once)
    found = list(_items_below(run, step.children, scope, ()))
    # Items that would surely have run on the missing page speak for it. Failing those, all do.
    sure = [entry for entry in found if not entry.skipped]
    cells: Cells = {}
    for below, inner, skipped in sure or found:
        known = _known_cells(run, below, inner, any(isinstance(it, nodes.Branch) for it in skipped))
        cells |= {
            column: value for column, value in known.items() if value is not None or column not in cells
        }
    if sure or any(value is not None for value in cells.values()):
        emit(run, cells)


def _items_below(
    run: TaskRun, steps: Iterable[nodes.Step], scope: Scope, skipped: tuple[nodes.Step, ...]
) -> Iterator[_ItemBelow]:
    for step in steps:
        if isinstance(step, nodes.Value):
            scope = scope.bind(step.name, value_of(run, step, scope))
        elif isinstance(step, nodes.Item):
            if step.outer or not isinstance(step, nodes.Extract):
                yield _ItemBelow(step, scope, skipped)
        else:
            inner = scope.bind(step.alias, None) if isinstance(step, nodes.ForEach) else scope
            skips = isinstance(step, nodes.Branch | nodes.Fetch) and not isinstance(step, nodes.Paginate)
            yield from _items_below(run, step.children, inner, (*skipped, step) if skips else skipped)


def _known_cells(run: TaskRun, step: nodes.Item, scope: Scope, in_branch: bool) -> Cells:
    cells = _outer(run, step, scope)
    if isinstance(step, nodes.Extract):
        scope = scope.bind("row", dict(cells))
    for child in step.children:
        if isinstance(child, nodes.Column):
            # Fixed text in a branch says that the branch was taken, which nobody knows.
            says_branch = in_branch and not any(references(child.walk()))
            value = None if says_branch else column_value(run, child, scope)
            cells[child.name] = as_cell(value)
            scope = scope.bind(child.name if child.binds else None, value)
    return cells
