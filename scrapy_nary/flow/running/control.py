"""`<choose>`, `<if>`, `<once>`, `<expect>` and `<log>`."""

import re
from collections.abc import Iterable

from scrapy_nary.flow import nodes
from scrapy_nary.flow.faults import shown
from scrapy_nary.flow.running.run import Run, WrongPage
from scrapy_nary.flow.running.scope import Scope
from scrapy_nary.flow.tasks import Began, Count


def taken(step: nodes.Choose | nodes.Branch, scope: Scope) -> nodes.Branch | None:
    branches: Iterable[nodes.Step] = step.children if isinstance(step, nodes.Choose) else [step]
    for branch in branches:
        if isinstance(branch, nodes.Branch) and (branch.condition is None or scope.holds(branch.condition)):
            return branch
    return None


def choose(run: Run, step: nodes.Choose | nodes.Branch, scope: Scope) -> None:
    branch = taken(step, scope)
    if step.gives_rows and not (branch and branch.gives_rows):
        run.events.append(Count("skipped"))
    if branch:
        if branch.id:
            run.events.append(Count(f"branch/{branch.id}"))
        run.steps(branch.children, scope)


def once(run: Run, step: nodes.Once, scope: Scope) -> None:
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


def expect(run: Run, step: nodes.ExpectPage, scope: Scope) -> None:
    if not scope.holds(step.condition):
        message = _one_line(step.message.text(scope)) or f"{shown(step.condition.source)} is not true there"
        raise WrongPage(f"{step.place}: {message}")


def log(run: Run, step: nodes.Log, scope: Scope) -> None:
    run.log(step.level, _one_line(run.secrets.redact(step.message.text(scope))))


def _one_line(text: str) -> str:
    """A page's text cannot pass for further lines of the log, or steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)
