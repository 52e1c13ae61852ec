"""`<paginate>`.

A task's state holds the `chain` of pages that it belongs to, the page's `number`, the counted `value`,
the `progress` so far, and perhaps a request that is `held`: one whose page looked like a repeat, but may
not be one. A request `is_positional` if the site may keep the reader's place in the session. It is never
sent twice: the chain is walked again from its first page, and `rewind_to` says how far.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from logging import INFO
from typing import Any

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError, WrongPage
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.session import form_tokens
from scrapy_nary.flow.steps import last_page, next_page
from scrapy_nary.flow.steps.http import send
from scrapy_nary.flow.steps.last_page import PagingProgress, end
from scrapy_nary.flow.steps.repeated_page import signatures
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import (
    Count,
    State,
    Task,
    TaskRequest,
    decode,
    digest,
    encode,
    request_from_data,
    request_to_data,
)
from scrapy_nary.flow.web.requests import request_key, with_parameter
from scrapy_nary.flow.web.urls import ORIGIN
from scrapy_nary.flow.wrong_pages.probe import Probe, looks_for_records
from scrapy_nary.flow.wrong_pages.validation import Validation, check


def paginate(run: TaskRun, step: nodes.Paginate, scope: Scope) -> None:
    """The current page is the first, unless `start` asks for another."""
    state: dict[str, Any] = {"chain": run.new_id()}
    scope = scope._replace(number=1)
    if step.counts:
        current = next_page.current_value(run, step, scope)
        start = step.start.value(scope) if step.start else 1 if current is None else current
        state["value"] = start
        state["is_assumed"] = current is None and start == 0
        if start != current and not (current is None and start in (0, 1)):
            _ask(run, step, scope, next_page.counted(run, step, scope, start), state)
            return
    _ListPage(run, step, scope, state, None).read()


def arrived(run: TaskRun, step: nodes.Paginate, scope: Scope, state: State) -> None:
    if "checks" in state:
        last_page.checked(run, step, scope, state)
    elif scope.number < state.get("rewind_to", 0):
        _pass_again(run, step, scope, state)
    elif scope.number > 1 and not state.get("is_released"):
        try:
            validation = Validation(run, step, scope)
        except WrongPage:  # An `<expect>` is not meant for the page past the last.
            if not (progress := PagingProgress(**state.get("progress", {}))).is_done:
                raise
            end(run, step, scope, "no_records", progress)
        else:
            _ListPage(run, step, scope, state, validation).read()
    else:
        check(run, step, scope)
        if state.get("is_released"):
            run.steps(step.children, scope)
        else:
            _ListPage(run, step, scope, state, None).read()


class _ListPage:
    """One page of a chain. The first has no `validation`: the step that fetched it has seen to that."""

    def __init__(
        self, run: TaskRun, step: nodes.Paginate, scope: Scope, state: State, validation: Validation | None
    ) -> None:
        self._run, self._step, self._scope, self._state = run, step, scope, state
        self._validation = validation
        self._probe = validation.probe if validation else Probe(run, step.children, scope)
        self._progress = PagingProgress(**state.get("progress", {}))

    def read(self) -> None:
        step, scope = self._step, self._scope
        if self._validation and self._has_strayed():
            self._end_here("redirected", "it was redirected away from the list")
        elif step.condition and not scope.holds(step.condition):
            self._run.events.append(Count("skipped"))
            self._end_here("while")
        elif step.counts:
            self._read_counted()
        else:
            self._read_linked()

    def _read_counted(self) -> None:
        run, step, scope, state = self._run, self._step, self._scope, self._state
        stride = step.step.value(scope) if step.step else 1
        records = signatures(step, scope, self._probe)
        if not records or (self._validation and self._probe.is_empty):
            if scope.number == 1:  # The steps may have something to say about an empty result.
                self._run_children()
            self._end_here("no_records")
            return
        if not (earlier := self._earlier_page(records)):
            self._run_children()
        elif state.get("may_be_first"):  # The first page was taken for page 0, but the site counts from 1.
            self._scope = scope = scope._replace(number=1)
        else:
            if scope.number == 2 and run.is_first("same pages", step.address):
                run.log(
                    INFO,
                    f"{step.place}: {scope.page.url} repeats the first page; if more follow, check param=",
                )
            is_last_again = earlier == scope.number - 1 > 1
            self._end_here("repeated_records", None if is_last_again else f"it repeats page {earlier}")
            return
        following = {"value": state["value"] + stride}
        if state.get("is_assumed") and stride == 1:
            following["may_be_first"] = True
        self._progress = self._progress.with_offer(last_page.is_offered(step, scope, following["value"]))
        self._turn(next_page.counted(run, step, scope, following["value"]), following)

    def _read_linked(self) -> None:
        run, step, scope, state = self._run, self._step, self._scope, self._state
        fault, following = None, {}
        try:
            request = next_page.linked(run, step, scope)
        except StepError as error:
            fault, request = error, None
        suspicion = self._validation and self._validation.suspicion
        if (
            request is None
            and self._probe.is_empty
            and suspicion
            and (not fault or scope.page.kind != "HTML")
        ):
            self._end_here("no_records")
            return
        records = signatures(step, scope, self._probe)
        # A page that differs from an earlier one by having no next page is no repeat of it.
        earlier = self._earlier_page(records) if request or run.is_redirected(scope) else None
        if earlier and self._is_sent_back(earlier):
            self._end_here("repeated_records", f"it repeats page {earlier}")
            return
        if not earlier:
            self._run_children()
            if held := state.get("held"):
                released = {"chain": state["chain"], "number": scope.number - 1, "is_released": True}
                _ask(run, step, scope, request_from_data(held), released)
        elif state.get("held"):
            end(run, step, scope, "repeated_records", self._progress)
            return
        else:
            following["held"] = request_to_data(scope.fetched.request)
        made = {scope.fetched.request, TaskRequest(scope.page.url or "")}
        self._earlier_page({request_key(it, run.secrets) for it in made})
        if fault:
            last_page.stop(run, step, scope, fault)
        elif request is None:
            end(run, step, scope, "no_next_page", self._progress)
        else:
            self._follow(request, following, has_new_records=bool(records) and not earlier)

    def _follow(self, request: TaskRequest, following: dict[str, Any], *, has_new_records: bool) -> None:
        run, step, scope = self._run, self._step, self._scope
        if restored := self._state.get("restored") or (
            scope.number == 1 and self._search_with_no_session(request)
        ):
            for name, value in restored.items():
                request = with_parameter(request, name, value, run.secrets)
            following["restored"] = restored
        is_same = _is_same_but_for_tokens(run, request, scope.fetched.request)
        is_new = not self._earlier_page([request_key(request, run.secrets)], scope.number + 1)
        # An address with no digit cannot name a page.
        may_move_on = request.method == "POST" or not re.search("[0-9]", ORIGIN.sub("", request.url))
        if not (is_new or (is_same and may_move_on and has_new_records and looks_for_records(step))):
            end(run, step, scope, "repeated_request", self._progress)
            return
        if (dropped := self._dropped_search(request)) is not None:
            if not self._progress.is_over:
                last_page.stop(run, step, scope, StepError(dropped))
            else:
                end(run, step, scope, "left_search", self._progress)
            return
        if may_move_on and not step.param and (is_same or scope.number == 1):
            following["is_positional"] = True
        if scope.number == 1 and not step.param and run.task.request:
            first = {"request": request_to_data(run.task.request), "tokens": run.task.state.get("tokens")}
            run.crawl.memory.claim(digest(self._state["chain"], "first"), encode(first))
        self._progress = self._progress.with_offer(True)
        self._turn(request, following)

    def _run_children(self) -> None:
        run, step, scope, validation = self._run, self._step, self._scope, self._validation
        if validation:
            if not self._probe.is_empty:
                validation.settle()
            validation.accept()
        self._progress = self._progress.with_page(run, step, scope, self._probe, validation)
        run.events.append(Count("paging/pages"))
        run.steps(step.children, scope)

    def _turn(self, request: TaskRequest, following: dict[str, Any]) -> None:
        run, step, scope = self._run, self._step, self._scope
        limit = step.max_pages.value(scope) if step.max_pages else None
        if limit is not None and scope.number >= limit:
            message = f"paging stopped at max-pages={limit}, and there may be more"
            run.report(step, scope, "max_pages", message, fails=False)
            run.events.append(Count("paging/ended/max_pages"))
            return
        state = {"chain": self._state["chain"], "progress": self._progress._asdict(), **following}
        # The search is what the first address and all later ones have in common.
        first = next_page.parameters(scope.page.url or "") if scope.number == 1 else self._state.get("search")
        if first and (search := dict(first.items() & next_page.parameters(request.url).items())):
            state["search"] = search
        _ask(run, step, scope._replace(number=scope.number + 1), request, state)

    def _end_here(self, reason: str, repeat: str | None = None) -> None:
        """This page gives nothing new. `repeat` says how it leads back, if it does."""
        run, step, scope = self._run, self._step, self._scope
        if self._validation:
            last_page.end_or_doubt(run, step, scope, self._state, reason, self._validation, repeat)
        else:
            end(run, step, scope, reason, self._progress)

    def _earlier_page(self, keys: Iterable[str], number: int | None = None) -> int | None:
        """Claim the keys for this page of the chain. Gives another page that has any of them."""
        memory, own = self._run.crawl.memory, str(number or self._scope.number)
        names = [digest(self._state["chain"], key) for key in keys]
        owners = [memory.owner(name) for name in names if not memory.claim(name, own)]
        return int(owners[0] or 0) if owners else None

    def _is_sent_back(self, earlier: int) -> bool:
        """Whether a link that led onwards gave a page from further back than the last."""
        run, scope = self._run, self._scope
        if earlier == scope.number - 1 > 1 or not looks_for_records(self._step):
            return False
        before = self._state.get("from", [""])[0]
        leads_on = earlier == 1 < scope.number - 1 and next_page.url_after(before, scope.fetched.request.url)
        return run.is_redirected(scope) or bool(leads_on)

    def _has_strayed(self) -> bool:
        """Whether a redirect dropped the search, as a site may do past the last page."""
        search = self._state.get("search")
        url = self._scope.page.url or ""
        return bool(search and self._run.is_redirected(self._scope) and next_page.missing(search, url))

    def _dropped_search(self, request: TaskRequest) -> str | None:
        """Why the next link is taken to lead out of the search, or None."""
        if request.method != "GET" or self._step.param:
            return None
        search = self._state.get("search", {})
        if not (names := next_page.missing(search, request.url)):
            return None
        link = self._run.secrets.mask(request.url)
        return f"the next link, {link}, drops {names[0]}={search[names[0]]}; page with param= instead"

    def _search_with_no_session(self, request: TaskRequest) -> dict[str, str]:
        """What the first next link drops of its own page's address, though the site cannot remember it."""
        url, present = self._scope.page.url or "", next_page.parameters(request.url)
        is_same_list = request.method == "GET" and url.partition("?")[0] == request.url.partition("?")[0]
        is_numbered = bool(present) and all(map(str.isdecimal, present.values()))
        if (
            self._run.has_session(self._scope.fetched)
            or self._step.param
            or not (is_same_list and is_numbered)
        ):
            return {}
        return {name: value for name, value in next_page.parameters(url).items() if name not in present}


def _ask(run: TaskRun, step: nodes.Paginate, scope: Scope, request: TaskRequest, state: State) -> None:
    send(run, step, scope, request, {**state, **form_tokens.noted(run, scope.fetched, request)})


def _is_same_but_for_tokens(run: TaskRun, request: TaskRequest, other: TaskRequest) -> bool:
    return len({request_key(form_tokens.without_tokens(it), run.secrets) for it in (request, other)}) == 1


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
    records = signatures(step, scope, Probe(run, step.children, scope))
    owners = {run.crawl.memory.owner(digest(state["chain"], key)) for key in records}
    request = next_page.linked(run, step, scope)
    if request is None or (records and str(scope.number) not in owners):
        raise WrongPage(f"page {scope.number} is not as it was, so the way back to this page is lost")
    kept = {name: value for name, value in state.items() if name not in ("number", "tokens")}
    _ask(run, step, scope._replace(number=scope.number + 1), request, {**kept, "is_positional": True})
