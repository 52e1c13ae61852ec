"""Columns that hold objects and lists of objects: `<item name>` and `<for-each name>`."""

from collections.abc import Iterable, Iterator
from typing import Any

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.variables import as_cell, is_blank
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps import choose, file, log
from scrapy_nary.flow.steps.loop_matches import held
from scrapy_nary.flow.steps.no_match import loop_matches
from scrapy_nary.flow.steps.values import assign, report, value_of
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Count
from scrapy_nary.flow.web.response import MissingPage

Cells = dict[str, Any]


def column_value(run: TaskRun, step: nodes.Column, scope: Scope) -> Any:
    """A list that fails part of the way is reported and is null, so that it cannot pass for a whole one."""
    if isinstance(step, nodes.Value):
        return value_of(run, step, scope)
    is_missing = isinstance(scope.page, MissingPage)
    try:
        if isinstance(step, nodes.NestedList):
            members = _list(run, step, scope)
            return None if is_missing and not members else members
        cells = _object(run, step, scope)
    except StepError as error:
        if not is_missing:  # The page's loss is reported already.
            report(run, step, scope, error)
        return None
    return None if not cells or (is_missing and is_blank(cells)) else cells


def outer_row(step: nodes.Row, scope: Scope) -> Cells:
    """A copy of the row that `from` names."""
    row = scope.lookup(step.outer) if step.outer else None
    if row is None:
        return {}
    if not isinstance(row, dict):
        raise StepError(f"from= needs a row or a JSON object, not {shown(row)}")
    return {key: value if isinstance(value, str) else as_cell(value) for key, value in row.items()}


def fill(run: TaskRun, step: nodes.Row, scope: Scope, cells: Cells) -> list[file.PlannedFile]:
    """Add the step's own columns to `cells`. Gives the files that it asks for."""
    downloads = []
    for child in step.children:
        if isinstance(child, nodes.File):
            run.trace.ran(child, scope.page.url)
            downloads.append(file.plan(run, child, scope))
        elif isinstance(child, nodes.Column):
            value = column_value(run, child, scope)
            cells[child.name] = value if isinstance(value, str) else as_cell(value)
            if child.name in step.reused and child.binds:
                scope = scope.bind(child.name, value)
    return downloads


def _object(run: TaskRun, step: nodes.NestedItem, scope: Scope) -> Cells:
    run.trace.ran(step, scope.page.url)
    fill(run, step, scope, cells := outer_row(step, scope))
    return cells


def _list(run: TaskRun, step: nodes.NestedList, scope: Scope) -> list[Cells]:
    """Like the rows of a flow, its members all have the same keys."""
    if not step.children:
        return [row for row, _ in _matches(run, step, scope)]
    members = list(_loop(run, step, scope))
    blank = dict.fromkeys(key for keys in (*members, step.columns) for key in keys)
    return [member if list(member) == list(blank) else blank | member for member in members]


def _matches(run: TaskRun, step: nodes.Loop, scope: Scope) -> list[tuple[Any, Scope]]:
    run.trace.ran(step, scope.page.url)
    return loop_matches(run, step, scope)


def _loop(run: TaskRun, step: nodes.Loop, scope: Scope) -> Iterator[Cells]:
    for match, inner in _matches(run, step, scope):
        yield from _members(run, step.children, inner.bind(step.alias, held(match)) if step.alias else inner)


def _members(run: TaskRun, steps: Iterable[nodes.Step], scope: Scope) -> Iterator[Cells]:
    for step in steps:
        match step:
            case nodes.NestedItem():
                yield _object(run, step, scope)
            case nodes.Value():
                scope = assign(run, step, scope)
            case nodes.ForEach():
                yield from _loop(run, step, scope)
            case nodes.Log():
                log.log(run, step, scope)
            case nodes.Choose() | nodes.Branch() if branch := choose.taken(run, step, scope):
                run.events += [Count(f"branch/{branch.id}")] if branch.id else []
                yield from _members(run, branch.children, scope)
