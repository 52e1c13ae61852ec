"""`<choose>`, `<if>` and `<else>`."""

from collections.abc import Iterable

from scrapy_nary.flow import nodes
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Count


def taken(run: TaskRun, step: nodes.Choose | nodes.Branch, scope: Scope) -> nodes.Branch | None:
    branches: Iterable[nodes.Step] = step.children if isinstance(step, nodes.Choose) else [step]
    for branch in branches:
        run.trace.ran(branch, scope.page.url)
        if isinstance(branch, nodes.Branch) and (branch.condition is None or scope.holds(branch.condition)):
            run.trace.matched(branch, scope.page.url)
            return branch
    return None


def choose(run: TaskRun, step: nodes.Choose | nodes.Branch, scope: Scope) -> None:
    branch = taken(run, step, scope)
    if step.gives_rows and not (branch and branch.gives_rows):
        run.events.append(Count("skipped"))
    if branch:
        if branch.id:
            run.events.append(Count(f"branch/{branch.id}"))
        run.steps(branch.children, scope)
