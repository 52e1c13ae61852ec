"""`<expect condition>`. The crawler tests what is expected of the whole output."""

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import WrongPage, shown
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps.log import one_line
from scrapy_nary.flow.task_run import TaskRun


def expect(run: TaskRun, step: nodes.ExpectPage, scope: Scope) -> None:
    if not scope.holds(step.condition):
        message = one_line(step.message.text(scope)) or f"{shown(step.condition.source)} is not true there"
        raise WrongPage(f"{step.place}: {message}")
