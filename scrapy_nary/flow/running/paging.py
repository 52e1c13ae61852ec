"""`<paginate>`.

A task's state holds the `chain` of pages that it belongs to, the page's `number`, the counted `value`,
and perhaps a request that is `held`: one whose page looked like a repeat, but may not be one.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from logging import DEBUG, INFO
from typing import Any

from lxml.etree import iselement

from scrapy_nary.flow import nodes
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.faults import StepError, shown
from scrapy_nary.flow.running import misses, tokens
from scrapy_nary.flow.running.fetching import send
from scrapy_nary.flow.running.records import looks_for_records, signatures
from scrapy_nary.flow.running.run import Run
from scrapy_nary.flow.running.scope import Scope
from scrapy_nary.flow.running.values import plain, xpath_matches
from scrapy_nary.flow.tasks import Count, Request, digest, request_from_data, request_to_data
from scrapy_nary.flow.web import headers
from scrapy_nary.flow.web.clicks import click, labelled
from scrapy_nary.flow.web.requests import parameter, request_key, with_parameter
from scrapy_nary.flow.web.urls import page_key

State = Mapping[str, Any]


def paginate(run: Run, step: nodes.Paginate, scope: Scope) -> None:
    """The current page is the first, unless `start` asks for another."""
    state: dict[str, Any] = {"chain": run.new_id()}
    scope = scope._replace(number=1)
    if step.counts:
        current = _current_value(run, step, scope)
        start = step.start.value(scope) if step.start else 1 if current is None else current
        state["value"] = start
        state["is_assumed"] = current is None and start == 0
        if start != current and not (current is None and start in (0, 1)):
            _ask(run, step, scope, _counted(run, step, scope, start), state)
            return
    page(run, step, scope, state)


def page(run: Run, step: nodes.Paginate, scope: Scope, state: State) -> None:
    if state.get("is_released"):
        run.steps(step.children, scope)
    elif step.condition and not scope.holds(step.condition):
        end(run, step, scope, "while")
    elif step.counts:
        _counted_page(run, step, scope, state)
    else:
        _linked_page(run, step, scope, state)


def end(run: Run, step: nodes.Paginate, scope: Scope, reason: str) -> None:
    run.events.append(Count(f"paging/ended/{reason}"))
    run.log(DEBUG, f"{step.place}: paging ends at page {scope.number} ({reason}): {scope.page.url}")


def _counted_page(run: Run, step: nodes.Paginate, scope: Scope, state: State) -> None:
    stride = step.step.value(scope) if step.step else 1
    if not (records := signatures(run, step, scope)):
        if scope.number == 1:  # The steps may have something to say about an empty result.
            run.steps(step.children, scope)
        end(run, step, scope, "no_records")
        return
    if _is_new(run, state, records, scope.number):
        run.steps(step.children, scope)
    elif state.get("may_be_first"):  # The first page was taken for page 0, but the site counts from 1.
        scope = scope._replace(number=1)
    else:
        if scope.number == 2 and run.is_first("same pages", step.address):
            run.log(
                INFO, f"{step.place}: {scope.page.url} repeats the first page; if more follow, check param="
            )
        end(run, step, scope, "repeated_records")
        return
    following = {"chain": state["chain"], "value": state["value"] + stride}
    if state.get("is_assumed") and stride == 1:
        following["may_be_first"] = True
    _turn(run, step, scope, _counted(run, step, scope, following["value"]), following)


def _linked_page(run: Run, step: nodes.Paginate, scope: Scope, state: State) -> None:
    number, following = scope.number, {"chain": state["chain"]}
    made = {scope.reply.request, Request(scope.page.url or "")}
    _is_new(run, state, {request_key(request, run.secrets) for request in made}, number)
    try:
        request = _linked(run, step, scope)
    except StepError as error:
        run.abandon(step, scope, error)
        request = None
    records = signatures(run, step, scope)
    # A page that differs from an earlier one by having no next page is no repeat of it.
    if request is None or _is_new(run, state, records, number):
        run.steps(step.children, scope)
        if held := state.get("held"):
            released = {**following, "number": number - 1, "is_released": True}
            _ask(run, step, scope, request_from_data(held), released)
    elif state.get("held"):
        end(run, step, scope, "repeated_records")
        return
    else:
        following["held"] = request_to_data(scope.reply.request)
    if request is None:
        end(run, step, scope, "no_next_page")
    elif _is_new(run, state, [request_key(request, run.secrets)], number + 1) or (
        records and "held" not in following and _may_move_on(run, step, scope, request)
    ):
        _turn(run, step, scope, request, following)
    else:
        end(run, step, scope, "repeated_request")


def _may_move_on(run: Run, step: nodes.Paginate, scope: Scope, request: Request) -> bool:
    """A site that keeps the reader's place in the session is sent the same POST for each next page."""
    is_same = request_key(request, run.secrets) == request_key(scope.reply.request, run.secrets)
    return is_same and request.method == "POST" and looks_for_records(step)


def _turn(run: Run, step: nodes.Paginate, scope: Scope, request: Request, state: State) -> None:
    limit = step.max_pages.value(scope) if step.max_pages else None
    if limit is not None and scope.number >= limit:
        message = f"paging stopped at max-pages={limit}, and there may be more"
        run.report(step, scope, "max_pages", message, fails=False)
    else:
        _ask(run, step, scope._replace(number=scope.number + 1), request, state)


def _ask(run: Run, step: nodes.Paginate, scope: Scope, request: Request, state: State) -> None:
    send(run, step, scope, request, {**state, **tokens.noted(run, scope.reply, request)})


def _is_new(run: Run, state: State, keys: Iterable[str], number: int) -> bool:
    """Claim all of the keys for this page of the chain. False if another page has any of them."""
    claims = [run.crawl.memory.claim(digest(state["chain"], key), str(number)) for key in keys]
    return all(claims)


def _current_value(run: Run, step: nodes.Paginate, scope: Scope) -> int | None:
    assert step.param
    name = step.param.text(scope)
    text = as_text(parameter(_repeatable(run, scope, name), name)).strip()
    if text and not (text.removeprefix("-").isdecimal() and len(text) < 19):
        raise StepError(f"{name}={shown(text)} cannot be counted up; for a cursor, add next=")
    return int(text) if text else None


def _counted(run: Run, step: nodes.Paginate, scope: Scope, value: Any) -> Request:
    assert step.param
    name = step.param.text(scope)
    return with_parameter(_repeatable(run, scope, name), name, value, run.secrets)


def _repeatable(run: Run, scope: Scope, name: str) -> Request:
    """The current request, or the one that it was redirected to if the parameter can only go there."""
    page, request = scope.reply, scope.reply.request
    asked = run.secrets.reveal(request.url, request.encoding)
    if parameter(request, name) is not None or page_key(page.response.url) == page_key(asked):
        return request
    sent = page.response.request
    if request.method != "GET" and sent is not None and sent.method == request.method:
        return replace(request, url=page.url or "")
    return _like(request, Request(page.url or ""))


def _like(current: Request, request: Request) -> Request:
    """A later page is asked for with the same headers and rendering as the current one."""
    return replace(
        request,
        headers=headers.kept(current, request.url),
        render=current.render,
        wait_for=current.wait_for,
        scroll=current.scroll,
    )


def _linked(run: Run, step: nodes.Paginate, scope: Scope) -> Request | None:
    page = scope.reply
    if step.next_text:
        targets = labelled(page.document.root, step.next_text.text(scope))
    else:
        assert step.next
        targets = scope.select(step.next)
        if not targets and step.next.xpath:
            misses.explain(run, step, step.next.xpath, scope)
    if step.param:
        cursor = _cursor(targets[0]) if targets else None
        return None if cursor is None else _counted(run, step, scope, cursor)
    for target in targets:
        if not (isinstance(target, str) or iselement(target) or target is False):
            raise StepError(f"next= gives {shown(target)}, not a link; to send it as a parameter, add param=")
        if target is not False and (request := click(target, page, run.secrets)):
            return replace(_like(page.request, request), referer=headers.referer(page.url, request.url))
    return None


def _cursor(target: Any) -> Any:
    if target is True:
        raise StepError("next= gives true, not a cursor; to count the parameter up, leave next= out")
    if iselement(target):
        return target.get("value") or plain(target)
    if isinstance(target, float):
        return next(iter(xpath_matches(target)), None)
    return None if target is False or target == "" else target
