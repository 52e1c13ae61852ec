"""`<once>`."""

from scrapy_nary.flow import nodes
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Began, Count


def once(run: TaskRun, step: nodes.Once, scope: Scope) -> None:
    """Rows whose key is null are not alike for that, so they run every time."""
    if step.key.value(scope) in (None, ""):
        run.steps(step.children, scope)
        return
    key = f"{run.crawl.flow.name}/{step.ordinal}/{run.secrets.nameless(step.key.text(scope))}"
    if run.crawl.finished(key) or not run.is_first("once", key):
        run.events.append(Count("once/skipped"))
        return
    run.events.append(Began(key))
    run.steps(step.children, scope._replace(once=(*scope.once, key)))
