"""A GraphQL reply has status 200 even if parts of it failed. It lists them under ``errors``."""

import re
from typing import Any

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import WrongPage, shown
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.task_run import TaskRun


def check(run: TaskRun, step: nodes.Fetch, scope: Scope, *, has_data: bool) -> None:
    """Raises WrongPage while that can help. Otherwise the reply's rows are kept, and the errors reported."""
    reply = scope.fetched.data if scope.page.kind == "JSON" else None
    if not (isinstance(reply, dict) and isinstance(errors := reply.get("errors"), list)):
        return
    steps = list(step.walk())
    read = set(re.findall(r"\w+", str([getattr(part, "source", "") for it in steps for part in it.parts()])))
    reads_all = any(isinstance(it, nodes.Row) and it.outer for it in steps)
    for error in errors if "errors" not in read and ("data" in reply or not has_data) else ():
        if isinstance(error, dict) and "message" in error:
            field = _null_field(reply.get("data"), error.get("path"))
            if field is None or field in read or reads_all:
                cause = f"the reply reports an error, {shown(error['message'])}"
                if not has_data or (run.may_ask_again() and run.tries < run.crawl.retries):
                    raise WrongPage(cause)
                run.report(step, scope, "reply_errors", f"{cause}, so records or values are missing")
                return


def _null_field(data: Any, path: Any) -> str | None:
    """The field that an error has made null, which may be any on its path."""
    field = None
    for key in path if isinstance(path, list) else ():
        try:
            data, field = data[key], key if isinstance(key, str) else field
        except (LookupError, TypeError):
            break
    return field
