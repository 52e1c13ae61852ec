"""`<paginate>`.

A task's state holds the `chain` of pages that it belongs to, the page's `number`, the counted `value` and the
`progress` so far. A page that had nothing new is a `gap` until the pages after it show whether it was the
end. If it was not, it `is_released`: asked for once more, for its rows alone. A request `is_shown` if the
list linked to it though the flow did not find it, and `is_guess` if nothing did. A chain whose `param` is not
the site's goes on `by_links`.

A request `is_positional` if the site may keep the reader's place in the session. It is never sent twice: the
chain is walked again from its first page, and `rewind_to` says how far.
"""

from dataclasses import replace
from typing import Any

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import WrongPage
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps import clicked_page, next_page
from scrapy_nary.flow.steps.last_page import Gap, PagingProgress, end
from scrapy_nary.flow.steps.list_page import ListPage
from scrapy_nary.flow.steps.next_page import ask
from scrapy_nary.flow.steps.repeated_page import record_texts, signatures
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import (
    NO_FURTHER_PAGE,
    State,
    Task,
    decode,
    digest,
    request_from_data,
    request_to_data,
)
from scrapy_nary.flow.web.requests import with_parameter
from scrapy_nary.flow.wrong_pages.probe import Probe
from scrapy_nary.flow.wrong_pages.validation import Validation, check

PAST_THE_END = (400, 404, 410, 416, 422)


def paginate(run: TaskRun, step: nodes.Paginate, scope: Scope) -> None:
    """The current page is the first, unless `start` asks for another."""
    state: dict[str, Any] = {"chain": run.new_id()}
    scope = scope._replace(number=1)
    if step.click:
        clicked_page.read(run, step, scope, state)
        return
    if step.counts:
        current = next_page.current_value(run, step, scope)
        start = step.start.value(scope) if step.start else 1 if current is None else current
        state["value"] = start
        state["is_assumed"] = current is None and start == 0
        if start != current and not (current is None and start in (0, 1)):
            ask(run, step, scope, next_page.counted(run, step, scope, start), state)
            return
    ListPage(run, step, scope, state, None).read()


def arrived(run: TaskRun, step: nodes.Paginate, scope: Scope, state: State) -> None:
    if step.click:
        clicked_page.read(run, step, scope, state)
    elif "checks" in state:  # A job of an earlier release was looking around a page with nothing new.
        run.events.append(Task.from_json(state["doubted"]["task"]))
    elif scope.number < state.get("rewind_to", 0):
        _pass_again(run, step, scope, state)
    elif state.get("is_released"):
        _read_released(run, step, scope, state)
    elif scope.number == 1:
        check(run, step, scope)
        ListPage(run, step, scope, state, None).read()
    else:
        try:
            validation = Validation(run, step, scope)
        except WrongPage:  # An `<expect>` is not meant for the page past the last.
            if not (progress := PagingProgress.of(state)).is_done:
                raise
            end(run, step, scope, "no_records", progress)
        else:
            ListPage(run, step, scope, state, validation).read()


def has_ended(run: TaskRun, step: nodes.Paginate, scope: Scope, state: State, status: int | None) -> bool:
    """A page has failed. False if that is a loss, and True if paging has gone on or come to its end."""
    progress = PagingProgress.of(state)
    if step.click:
        if status == NO_FURTHER_PAGE:
            clicked_page.end(run, step, scope, progress, "no_next_page")
        return status == NO_FURTHER_PAGE
    is_missing = status in PAST_THE_END and scope.number > 1
    if state.get("is_released") or "rewind_to" in state or not (is_missing or state.get("is_guess")):
        return False
    if "gap" in state:
        end(run, step, scope, state["gap"]["reason"], progress)
    elif progress.is_done or progress.is_over:
        end(run, step, scope, "not_found", progress)
    elif progress.is_offered or progress.must_have(scope.number) or status != 404 or "value" not in state:
        return False
    else:
        missing = run.task.request
        assert step.param and missing
        value = state["value"] + next_page.stride(step, scope)
        gap = Gap([request_to_data(missing)], scope.number, "not_found", "it has no records")._asdict()
        ahead = {"chain": state["chain"], "progress": state.get("progress", {}), "value": value, "gap": gap}
        request = with_parameter(missing, step.param.text(scope), value, run.secrets)
        run.events.append(run.make_task(step, scope._replace(number=scope.number + 1), request, ahead))
    return True


def _keys(step: nodes.Paginate, scope: Scope, probe: Probe) -> list[str]:
    return signatures(step, scope, probe, record_texts(step, scope, probe.records))


def _read_released(run: TaskRun, step: nodes.Paginate, scope: Scope, state: State) -> None:
    validation = Validation(run, step, scope)
    probe, own = validation.probe, str(scope.number)
    if state.get("cause"):
        keys = [digest(state["chain"], key) for key in _keys(step, scope, probe)]
        if probe.is_empty or not (keys and all(run.crawl.memory.claim(key, own) for key in keys)):
            raise WrongPage(state["cause"])
    validation.settle()
    validation.accept()
    run.steps(step.children, scope)


def rewound(run: TaskRun, task: Task) -> Task | None:
    """The task that walks a chain again up to the page of `task`. None if its first page is not known."""
    if not (text := run.crawl.memory.owner(digest(task.state["chain"], "first"))):
        return None
    first, target = decode(text), task.state.get("rewind_to", task.state.get("number"))
    state = {
        **task.state,
        "number": 1,
        "rewind_to": target,
        "is_positional": False,
        "tokens": first["tokens"],
    }
    return replace(task, request=request_from_data(first["request"]), state=state)


def _pass_again(run: TaskRun, step: nodes.Paginate, scope: Scope, state: State) -> None:
    keys = _keys(step, scope, Probe(run, step.children, scope))
    owners = {run.crawl.memory.owner(digest(state["chain"], key)) for key in keys}
    request = next_page.linked(run, step, scope)
    if request is None or (keys and str(scope.number) not in owners):
        raise WrongPage(f"page {scope.number} is not as it was, so the way back to this page is lost")
    kept = {name: value for name, value in state.items() if name not in ("number", "tokens")}
    ask(run, step, scope._replace(number=scope.number + 1), request, {**kept, "is_positional": True})
