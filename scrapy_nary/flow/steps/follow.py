"""`<follow>`. It visits a page once in the whole crawl."""

import re
from collections.abc import Iterator
from logging import INFO

from lxml.etree import iselement

from scrapy_nary.flow import nodes
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps.http import send
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Count, State, TaskRequest, digest
from scrapy_nary.flow.web.urls import ORIGIN, host_of, page_key

_INDEX = re.compile(r"[=/][0-9]{1,3}/?$")


def links(step: nodes.Follow, scope: Scope) -> Iterator[str]:
    """The http(s) links that the step chooses. An element that is no link stands for the links in it."""
    for match in scope.select(step.links) if step.links else [scope.element]:
        if not iselement(match):
            addresses = [as_text(match)]
        elif address := match.get("href") or match.get("src"):
            addresses = [address]
        else:
            addresses = [link.get("href", "") for link in match.iter("a", "area")]
            if not addresses and scope.page.kind == "XML":
                addresses = [match.text or ""]
        for address in addresses:
            url = scope.page.resolve(address).partition("#")[0]
            if address.strip() and ORIGIN.match(url) and (step.match is None or step.match.found_in(url)):
                yield url


def follow(run: TaskRun, step: nodes.Follow, scope: Scope) -> None:
    if step.repeat:
        for url in (scope.fetched.response.url, scope.fetched.request.url):
            _arrives(run, step, url, 0)
    _follow_links(run, step, scope, 1)


def _follow_links(run: TaskRun, step: nodes.Follow, scope: Scope, hops: int) -> None:
    here = page_key(scope.fetched.response.url)
    # A search that the session holds may link to its results by their index, so their words tell them apart.
    is_by_index = step.in_loop and not step.repeat and run.has_session(scope.fetched)
    words = scope.fetched.link_texts if is_by_index else {}
    for url in dict.fromkeys(links(step, scope)):
        if page_key(url) == here:
            continue
        if not step.links and not step.match and run.crawl.hosts.refusal(url):
            _pass_over(run, step, url)
        elif (is_first := _arrives(run, step, url, hops, words.get(url))) is not None:
            state = {"hops": hops} if is_first else {"hops": hops, "only_links": True}
            send(run, step, scope, run.with_step_options(step, scope, TaskRequest(url)), state, behind=hops)


def _pass_over(run: TaskRun, step: nodes.Follow, url: str) -> None:
    """Nothing asked for this link in particular, so it is no loss."""
    run.events.append(Count("follow/other_hosts"))
    if run.is_first("passed over", host := host_of(url)):
        run.log(INFO, f"{step.place}: links to {host} are not followed; to allow them, use allowed-domains")


def _arrives(run: TaskRun, step: nodes.Follow, url: str, hops: int, text: str | None = None) -> bool | None:
    """True for a new page, and None for a known one.

    False for a page that is now reached by a shorter way: `max-depth` lets more of its links be followed.
    """
    key = f"{page_key(url)} {text}" if text and _INDEX.search(url) else page_key(url)
    is_first = run.is_first(step.address, key)
    if step.max_depth is None or not step.repeat:
        return is_first or None
    claimed = run.crawl.memory.claimed
    if not is_first and any(claimed(digest(step.address, key, fewer)) for fewer in range(hops)):
        return None
    is_nearest = run.is_first(step.address, key, hops)
    return is_first or (False if is_nearest else None)


def followed(run: TaskRun, step: nodes.Follow, scope: Scope, state: State) -> None:
    if not state.get("only_links"):
        if is_known_by_another_url(run, step, scope):
            return
        run.steps(step.children, scope)
    has_links = scope.page.kind in ("HTML", "XML") or (
        step.links and scope.language(step.links) and scope.is_json
    )
    if step.repeat and state["hops"] != step.max_depth and has_links:
        _follow_links(run, step, scope, state["hops"] + 1)


def is_known_by_another_url(run: TaskRun, step: nodes.Fetch, scope: Scope) -> bool:
    return run.is_redirected(scope) and not run.is_first(step.address, page_key(scope.fetched.response.url))
