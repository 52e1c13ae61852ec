"""`<item>` and `<extract>`, and the row that stands for a page that failed."""

from collections.abc import Iterable, Iterator
from typing import Any

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import references
from scrapy_nary.flow.expressions.variables import as_cell
from scrapy_nary.flow.faults import StepError, shown
from scrapy_nary.flow.running import files
from scrapy_nary.flow.running.run import Run
from scrapy_nary.flow.running.scope import Scope
from scrapy_nary.flow.running.values import value_of
from scrapy_nary.flow.tasks import Row
from scrapy_nary.flow.web.page import Missing
from scrapy_nary.flow.web.secrets import each_text

Cells = dict[str, Any]


def item(run: Run, step: nodes.Item, scope: Scope) -> None:
    _finish(run, step, scope, _outer(run, step, scope))


def extract(run: Run, step: nodes.Extract, scope: Scope) -> None:
    assert step.learnt
    outer = _outer(run, step, scope)
    try:
        learnt_rows = run.wrapper_rows(step.learnt, scope)
    except StepError as error:
        run.abandon(step, scope, error)
        learnt_rows = []
    if not learnt_rows and step.outer:
        learnt_rows = [{}]
    for learnt in learnt_rows:
        row = outer | learnt
        if step.children:
            _finish(run, step, scope.bind("row", row), dict(row))
        else:
            emit(run, row)


def _outer(run: Run, step: nodes.Item, scope: Scope) -> Cells:
    row = scope.lookup(step.outer) if step.outer else None
    if row is None:
        return {}
    if not isinstance(row, dict):
        raise StepError(f"from= needs a row or a JSON object, not {shown(row)}")
    if not row.keys() <= run.crawl.blank_row.keys():
        widen(run, step, scope, row)
    return {key: value if isinstance(value, str) else as_cell(value) for key, value in row.items()}


def widen(run: Run, step: nodes.Item, scope: Scope, keys: Iterable[str]) -> None:
    """Make columns of the keys of a JSON object that `from` names. They go before the item's own."""
    columns = run.crawl.blank_row
    new = {key: None for key in keys if key not in columns}
    if new and run.crawl.has_rows:
        message = f"the key {next(iter(new))!r} first came after other rows were written; name it as a column"
        run.report(step, scope, "late_column", message)
        columns.update(new)
    elif new:
        columns.update(new | {column: columns.pop(column) for column in step.columns})


def _finish(run: Run, step: nodes.Item, scope: Scope, cells: Cells) -> None:
    downloads = []
    for child in step.children:
        if isinstance(child, nodes.Value):
            value = value_of(run, child, scope)
            cells[child.name] = value if isinstance(value, str) else as_cell(value)
            if child.name in step.reused and child.binds:
                scope = scope.bind(child.name, value)
        elif isinstance(child, nodes.File):
            downloads.append(files.plan(run, child, scope))
    if downloads:
        with_files(run, scope, cells, downloads)
    else:
        emit(run, cells)


def with_files(run: Run, scope: Scope, cells: Cells, downloads: list[files.Download]) -> None:
    """A row waits for its files, one after another, so that it never names a file that is not there."""
    for index, download in enumerate(downloads):
        if not download.name:
            files.begin(run, scope, download)
            continue
        waits, cells[download.name] = files.begin(
            run, scope, download, {"row": cells, "rest": [list(other) for other in downloads[index + 1 :]]}
        )
        if waits:
            return
    emit(run, cells)


def emit(run: Run, cells: Cells) -> None:
    values = run.crawl.blank_row | cells
    run.crawl.has_rows = True
    run.events.append(Row(each_text(values, run.secrets.mask_cell) if run.secrets else values))


def stand_in(run: Run, step: nodes.Fetch, scope: Scope, page: Missing) -> None:
    """Inside a loop, a fetch that gave no page still gives one row, of all that is known without it."""
    if not step.in_loop:
        return
    scope = Scope(scope.constants, scope.variables, page, scope.number, scope.once)
    found = list(_items_below(run, step.children, scope, ()))
    # Items that would surely have run on the missing page speak for it. Failing those, all do.
    sure = [entry for entry in found if not entry[2]]
    cells: Cells = {}
    for below, inner, skipped in sure or found:
        known = _known_cells(run, below, inner, any(isinstance(it, nodes.Branch) for it in skipped))
        cells |= {
            column: value for column, value in known.items() if value is not None or column not in cells
        }
    if sure or any(value is not None for value in cells.values()):
        emit(run, cells)


def _items_below(
    run: Run, steps: Iterable[nodes.Step], scope: Scope, skipped: tuple[nodes.Step, ...]
) -> Iterator[tuple[nodes.Item, Scope, tuple[nodes.Step, ...]]]:
    """Each item, with its scope and the conditions and fetches that were skipped to reach it."""
    for step in steps:
        if isinstance(step, nodes.Value):
            scope = scope.bind(step.name, value_of(run, step, scope))
        elif isinstance(step, nodes.Item):
            if step.outer or not isinstance(step, nodes.Extract):
                yield step, scope, skipped
        else:
            inner = scope.bind(step.alias, None) if isinstance(step, nodes.ForEach) else scope
            skips = isinstance(step, nodes.Branch | nodes.Fetch) and not isinstance(step, nodes.Paginate)
            yield from _items_below(run, step.children, inner, (*skipped, step) if skips else skipped)


def _known_cells(run: Run, step: nodes.Item, scope: Scope, in_branch: bool) -> Cells:
    cells = _outer(run, step, scope)
    if isinstance(step, nodes.Extract):
        scope = scope.bind("row", dict(cells))
    for child in step.children:
        if isinstance(child, nodes.Value):
            # Fixed text in a branch says that the branch was taken, which nobody knows.
            says_branch = in_branch and not any(references([child]))
            value = None if says_branch else value_of(run, child, scope)
            cells[child.name] = as_cell(value)
            scope = scope.bind(child.name if child.binds else None, value)
    return cells
