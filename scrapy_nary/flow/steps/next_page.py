"""The request for the next page of a `<paginate>`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from lxml.etree import iselement

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.session import form_tokens
from scrapy_nary.flow.steps import no_match
from scrapy_nary.flow.steps.http import send
from scrapy_nary.flow.steps.values import plain, xpath_matches
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import State, TaskRequest
from scrapy_nary.flow.web import headers
from scrapy_nary.flow.web.links import click, labelled, related
from scrapy_nary.flow.web.requests import parameter, request_key, with_parameter
from scrapy_nary.flow.web.urls import page_key

_NUMBER = re.compile(r"(?<!%)(?<!%[0-9A-Fa-f])([0-9]{1,18})")


class Link(NamedTuple):
    """What `next` selected, and the request that a click on it makes."""

    target: Any
    request: TaskRequest


def ask(run: TaskRun, step: nodes.Paginate, scope: Scope, request: TaskRequest, state: State) -> None:
    send(run, step, scope, request, {**state, **form_tokens.noted(run, scope.fetched, request)})


def current_value(run: TaskRun, step: nodes.Paginate, scope: Scope) -> int | None:
    assert step.param
    name = step.param.text(scope)
    text = as_text(parameter(_repeatable(run, scope, name), name)).strip()
    if text and not (text.removeprefix("-").isdecimal() and len(text) < 19):
        raise StepError(f"{name}={shown(text)} cannot be counted up; for a cursor, add next=")
    return int(text) if text else None


def counted(run: TaskRun, step: nodes.Paginate, scope: Scope, value: Any) -> TaskRequest:
    assert step.param
    name = step.param.text(scope)
    return with_parameter(_repeatable(run, scope, name), name, value, run.secrets)


def stride(step: nodes.Paginate, scope: Scope) -> int:
    return step.step.value(scope) if step.step else 1


def is_misnamed(step: nodes.Paginate, scope: Scope, request: TaskRequest | None, url: str | None) -> bool:
    """Whether the page's own link pages by another parameter or value. `step` may mean to skip pages."""
    if not (step.param and request and request.is_safe and url):
        return False
    own, linked = (parameter(it, step.param.text(scope)) for it in (request, TaskRequest(url)))
    if not (step.counts and str(linked).isdecimal()):
        return linked is None
    by = stride(step, scope)
    return by > 0 and int(linked) not in (int(own), int(own) - by + 1)


def is_offered(step: nodes.Paginate, scope: Scope, value: int) -> bool:
    """Whether the page links to the one that counting will ask for next."""
    assert step.param
    name = re.escape(step.param.text(scope))
    pattern = rf"{name}(?<=[?&;]{name})={value}\b"
    return scope.page.kind in ("HTML", "JSON") and bool(re.search(pattern, scope.fetched.text))


def _repeatable(run: TaskRun, scope: Scope, name: str) -> TaskRequest:
    """The current request, or the one that it was redirected to if the parameter can only go there."""
    page, request = scope.fetched, scope.fetched.request
    if parameter(request, name) is not None or not run.is_redirected(scope):
        return request
    sent = page.response.request
    if request.method != "GET" and sent is not None and sent.method == request.method:
        return replace(request, url=page.url or "")
    return like(request, TaskRequest(page.url or ""))


def like(current: TaskRequest, request: TaskRequest) -> TaskRequest:
    """A later page is asked for with the same headers and rendering as the current one."""
    return replace(
        request,
        headers=headers.kept(current, request.url),
        render=current.render,
        wait_for=current.wait_for,
        scroll=current.scroll,
    )


def linked(run: TaskRun, step: nodes.Paginate, scope: Scope) -> TaskRequest | None:
    page = scope.fetched
    groups: Sequence[Sequence[Any]]
    if step.next_text:
        groups = labelled(page.document.root, step.next_text.text(scope))
    elif step.next_rel:
        groups = related(page, step.next_rel.text(scope))
    else:
        assert step.next
        groups = [targets := scope.select(step.next)]
        if not targets and step.next.xpath:
            no_match.explain(run, step, step.next.xpath, scope)
        if step.param:
            cursor = _cursor(targets[0]) if targets else None
            return None if cursor is None else counted(run, step, scope, cursor)
    for group in groups:
        if links := _links(run, scope, group):
            request = links[0].request if len(links) == 1 else _one_of_several(scope, links)
            return request and link_to(scope, request)
    return None


def link_to(scope: Scope, request: TaskRequest) -> TaskRequest:
    return replace(like(scope.fetched.request, request), referer=headers.referer(scope.page.url, request.url))


def _links(run: TaskRun, scope: Scope, targets: Sequence[Any]) -> list[Link]:
    """One for each different request. A link that runs a script matters only if there is no other."""
    links: dict[str, Link] = {}
    faults = []
    for target in targets:
        if not (isinstance(target, str) or iselement(target) or target is False):
            raise StepError(f"next= gives {shown(target)}, not a link; to send it as a parameter, add param=")
        try:
            if target is not False and (request := click(target, scope.fetched, run.secrets)):
                links.setdefault(request_key(request, run.secrets), Link(target, request))
        except StepError as error:
            faults.append(error)
    if faults and not links:
        raise faults[0]
    return list(links.values())


def _one_of_several(scope: Scope, links: list[Link]) -> TaskRequest | None:
    """The one that is marked as next, or that has the next number. None on the last page of a pager."""
    here = scope.page.url or ""
    marked = [request for target, request in links if iselement(target) and is_marked_next(target)]
    if marked:
        return marked[0]
    gets = (link.request for link in links if link.request.method == "GET")
    if rises := {it: rise for it in gets if (rise := rise_between(here, it.url)) is not None}:
        if later := [request for request, rise in rises.items() if rise > 0]:
            return min(later, key=rises.__getitem__)
        if scope.number > 1:
            return None
    labels = {label_of(target): request for target, request in reversed(links)}
    if str(scope.number + 1) in labels:
        return labels[str(scope.number + 1)]
    if str(scope.number - 1) in labels and all(int(it) <= scope.number for it in labels if it.isdecimal()):
        return None
    if _are_one_button(links):
        return links[0].request
    if scope.number == 1 and (second := _second_page(links)):
        return second
    examples = ", ".join(shown(label_of(target) or request.url) for target, request in links[:3])
    raise StepError(
        f"{len(links)} different links match as the next page ({examples}); write next= to select just one"
    )


def is_marked_next(element: Any) -> bool:
    return "next" in element.get("rel", "").lower().split()


def label_of(target: Any) -> str:
    element = target if iselement(target) else getattr(target, "getparent", lambda: None)()
    return "" if element is None else element.get("value") or plain(element) or ""


def _are_one_button(links: list[Link]) -> bool:
    """A pager above the list and one below it may differ in a name or in a parameter that tracks them."""
    places = {
        (label_of(target), request.method, urlsplit(request.url).path, *_NUMBER.findall(request.url))
        for target, request in links
    }
    return len(places) == 1 and bool(label_of(links[0].target))


def _second_page(links: list[Link]) -> TaskRequest | None:
    """Of addresses that differ only in one number, the lowest above those of a first page."""
    rises = [rise_between(links[0].request.url, request.url) for _, request in links[1:]]
    if None in rises or not all(rises) or any(request.method != "GET" for _, request in links):
        return None
    urls = [_NUMBER.findall(request.url) for _, request in links]
    place = next(index for index, (one, other) in enumerate(zip(*urls[:2], strict=True)) if one != other)
    numbers = {link.request: int(url[place]) for url, link in zip(urls, links, strict=True)}
    return min((it for it, number in numbers.items() if number > 1), key=numbers.__getitem__, default=None)


def rise_between(url: str, other: str) -> int | None:
    """By how much a number goes up between two addresses, if they differ in no more than that."""
    before, after = _NUMBER.split(page_key(url)), _NUMBER.split(page_key(other))
    if len(before) != len(after) or before[::2] != after[::2]:
        return None
    rises = [int(new) - int(old) for old, new in zip(before[1::2], after[1::2], strict=True) if old != new]
    return sum(rises) if len(rises) <= 1 else None


def url_after(before: str, url: str) -> str | None:
    """The address that would follow these two, if they count upwards."""
    parts = _NUMBER.split(page_key(url))
    if (rise := rise_between(before, url)) is None:  # The first page has no number.
        places = [index for index in range(1, len(parts), 2) if parts[index] == "2"][-1:]
        rise = 1
    else:
        earlier = _NUMBER.split(page_key(before))
        places = [index for index in range(1, len(parts), 2) if parts[index] != earlier[index]]
    if not places or rise <= 0:
        return None
    parts[places[0]] = str(int(parts[places[0]]) + rise)
    return "".join(parts)


def lost_search(run: TaskRun, step: nodes.Paginate, scope: Scope, request: TaskRequest) -> dict[str, str]:
    """What the first next link drops of its own page's address, though the site cannot remember it."""
    if scope.number > 1 or step.param or run.has_session(scope.fetched):
        return {}
    url, present = scope.page.url or "", parameters(request.url)
    is_same_list = request.is_safe and url.partition("?")[0] == request.url.partition("?")[0]
    if not (is_same_list and present and all(map(str.isdecimal, present.values()))):
        return {}
    return {name: value for name, value in parameters(url).items() if name not in present}


def parameters(url: str) -> dict[str, str]:
    """Those of the query that have a value."""
    return dict(parse_qsl(urlsplit(url).query))


def missing(wanted: dict[str, str], url: str) -> list[str]:
    """The names of the parameters that `url` has neither in its query nor, by their value, in its path."""
    present, path = parameters(url), unquote_plus(urlsplit(url).path).casefold()
    return [name for name, value in wanted.items() if name not in present and value.casefold() not in path]


def _cursor(target: Any) -> Any:
    if target is True:
        raise StepError("next= gives true, not a cursor; to count the parameter up, leave next= out")
    if iselement(target):
        return target.get("value") or plain(target)
    if isinstance(target, float):
        return next(iter(xpath_matches(target)), None)
    return None if target is False or target == "" else target
