"""`<log>`."""

import re

from scrapy_nary.flow import nodes
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.task_run import TaskRun


def log(run: TaskRun, step: nodes.Log, scope: Scope) -> None:
    run.log(step.level, one_line(run.secrets.redact(step.message.text(scope))))


def one_line(text: str) -> str:
    """A page's text cannot pass for further lines of the log, or steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)
