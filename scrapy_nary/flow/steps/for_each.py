"""`<for-each>`."""

from collections.abc import Iterator
from typing import Any

from scrapy_nary.errors import TableError
from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.jmespath import JmesPath
from scrapy_nary.flow.expressions.range import Range
from scrapy_nary.flow.expressions.watch_list import WatchList
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps.item import widen
from scrapy_nary.flow.steps.loop_matches import held
from scrapy_nary.flow.steps.no_match import loop_matches
from scrapy_nary.flow.steps.repeated_page import unread
from scrapy_nary.flow.task_run import BATCH, TaskRun
from scrapy_nary.flow.tasks import Count

# A loop that needs its page goes on by fetching the page again, so it does that less often.
_BATCH_WITH_PAGE = 10 * BATCH


def for_each(run: TaskRun, step: nodes.ForEach, scope: Scope) -> None:
    if isinstance(step.over, Range | WatchList):
        go_on(run, step, scope, 0)
        return
    found = loop_matches(run, step, scope)
    if isinstance(step.over, JmesPath):
        for item in step.items_from_alias:  # A key that only some of the objects have is a column of all.
            widen(run, item, scope, (key for match, _ in found if isinstance(match, dict) for key in match))
    for match, inner in unread(found, scope):
        run.steps(step.children, inner.bind(step.alias, held(match)) if step.alias else inner)


def go_on(run: TaskRun, step: nodes.ForEach, scope: Scope, start: int) -> None:
    """Run a long loop from `start` for a while, and leave a task for the rest."""
    needs_response = run.crawl.needs[step.address].response
    request = scope.fetched.reload if needs_response and scope.page.kind != "absent" else None
    can_pause = not needs_response or (request is not None and scope.is_whole_page)
    for position, value in _entries(run, step, scope, start):
        spent = run.entries_left <= (BATCH - _BATCH_WITH_PAGE if needs_response else 0)
        if spent and can_pause and position > start:
            run.events.append(run.make_task(step, scope, request, {"position": position}))
            return
        run.entries_left -= 1
        run.trace.matched(step, value)
        run.steps(step.children, scope.bind(step.alias, value))


def _entries(run: TaskRun, step: nodes.ForEach, scope: Scope, start: int) -> Iterator[tuple[int, Any]]:
    if isinstance(step.over, WatchList):
        try:
            yield from step.over.entries(start)
        except TableError as error:
            raise StepError(f"the list is not read past {error}") from error
    elif isinstance(step.over, Range) and step.over.bounds.is_whole(scope):
        yield from step.over.series(scope, scope.constants.started.date()).entries(start)
    else:
        run.events.append(Count("null_ranges"))
