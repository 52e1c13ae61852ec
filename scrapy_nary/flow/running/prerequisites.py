"""The earlier requests that a task relies on, since a site may keep a search or a choice in its session.

A task's state holds `session`: the host, the `path` of the fetches above it as (step, task id), how many of
those it `needs`, and how many it `surely` needs. The crawler keeps rival paths apart, and repeats a path
in a session that has not seen it. Each request of a path is kept in the crawl's memory.
"""

from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from scrapy_nary.flow import nodes
from scrapy_nary.flow.running.run import Crawl, Run
from scrapy_nary.flow.tasks import Request, Task, digest
from scrapy_nary.flow.web.page import Reply
from scrapy_nary.flow.web.urls import host_of

_TEMPORARY_REDIRECTS = frozenset((302, 303, 307))


class Prerequisite(NamedTuple):
    step: int
    task: str


class SessionUse(NamedTuple):
    """What a task does with the session. If it `sets` anything there, the task itself ends the `path`.

    `is_cautious`: other requests of its step should wait until one has shown that they cannot clash.
    `position` is a chain of pages and a page's number, where the site may keep the reader's place.
    """

    host: str
    path: tuple[Prerequisite, ...] = ()
    needs: int = 0
    surely: int = 0
    sets: bool = False
    is_cautious: bool = False
    position: tuple[str, int] | None = None


def use_of(crawl: Crawl, task: Task) -> SessionUse:
    state, request, step = task.state, task.request, crawl.steps[task.step]
    host, path, needs, surely = state.get("session") or (request and host_of(request.url), (), 0, 0)
    use = SessionUse(host or "", tuple(Prerequisite(*it) for it in path), needs, surely)
    if isinstance(step, nodes.Paginate):
        if "rewind_to" in state and state["number"] == 1 and path:
            above = len(path) - 1
            return use._replace(needs=min(needs, above), surely=min(surely, above), sets=True)
        return use._replace(position=(state["chain"], state["number"])) if state.get("is_positional") else use
    if request is None or not _may_set(step, task):
        return use
    is_cautious = crawl.needs[task.step].fetches or "then" in state or request.method != "GET"
    if not (is_cautious or "?" in request.url):
        return use
    return use._replace(
        path=(*use.path, Prerequisite(task.step, task.id)), sets=True, is_cautious=is_cautious
    )


def _may_set(step: nodes.Step, task: Task) -> bool:
    is_page = isinstance(step, nodes.Fetch) and not isinstance(step, nodes.Paginate | nodes.File)
    return is_page and "is_rest" not in task.state and "is_sitemap" not in task.state


def pass_on(run: Run, page: Reply | None) -> None:
    """Give the tasks that `run` has made their paths."""
    task, step = run.task, run.crawl.steps[run.task.step]
    own = task.state.get("session")
    sets = page is not None and _may_set(step, task) and run.has_session(page)
    if not (own or sets):
        return
    host, path, needs, surely = own or (task.request and host_of(task.request.url), [], 0, 0)
    is_kept = False
    for index, child in enumerate(run.events):
        if not isinstance(child, Task) or child.state.get("tries"):
            continue
        child_step = run.crawl.steps[child.step]
        is_below = child.step != task.step or "is_rest" in child.state
        session: list[Any] = [host, path, needs, surely]
        if (sets and is_below) or isinstance(step, nodes.Paginate):
            session[1] = inner = [*path, [task.step, task.id]] if sets else path
            if not _carries(task.request, child.request, step, child_step):
                is_sure = isinstance(child_step, nodes.Paginate | nodes.Form)
                is_sure |= not run.crawl.needs[task.step].content or "is_rest" in child.state
                session[2:] = len(inner), len(inner) if is_sure else surely
            if sets and not is_kept:
                is_kept = True
                _keep(run)
        # A path is finished before a rival one is begun.
        priority = max(child.priority, task.priority + 1) if session[2] else child.priority
        run.events[index] = replace(child, priority=priority, state={**child.state, "session": session})


def _keep(run: Run) -> None:
    task = run.task
    state = {name: task.state[name] for name in ("from", "tokens") if name in task.state}
    run.crawl.memory.claim(
        digest("prerequisite", task.id),
        Task(task.id, task.step, task.request, variables=task.variables, state=state).to_json(),
    )


def task_of(crawl: Crawl, prerequisite: Prerequisite) -> Task | None:
    text = crawl.memory.owner(digest("prerequisite", prerequisite.task))
    return Task.from_json(text) if text else None


def _carries(
    earlier: Request | None, later: Request | None, step: nodes.Step, later_step: nodes.Step
) -> bool:
    """Whether `later` says all that `earlier` said, and so cannot rely on the site to remember it."""
    if earlier is None or later is None:
        return False
    is_paging = isinstance(later_step, nodes.Paginate)
    if later.method != "GET" or earlier.body:
        return is_paging and later.method == earlier.method and getattr(later_step, "param", None) is not None
    given, is_later_page = dict(_parameters(later)), isinstance(step, nodes.Paginate)
    for name, value in _parameters(earlier):
        may_change = is_paging and name in given and (is_later_page or value.isdecimal())
        if given.get(name) != value and not may_change:
            return False
    segments = [
        it for it in urlsplit(earlier.url).path.split("/") if it and not (is_later_page and it.isdecimal())
    ]
    return segments[-1] in urlsplit(later.url).path.split("/") if segments else bool(given) and is_paging


def _parameters(request: Request) -> list[tuple[str, str]]:
    return [*parse_qsl(urlsplit(request.url).query), *(pair for pair in request.fields if pair[1])]


def session_page(run: Run, page: Reply) -> str | None:
    """The address that the task was redirected to, if only the session can say what to show there."""
    response, request = page.response, page.request
    reasons = response.request.meta.get("redirect_reasons", ()) if response.request else ()
    if _TEMPORARY_REDIRECTS.isdisjoint(reasons) or not run.has_session(page):
        return None
    values, target = _parameters(request), urlsplit(response.url)
    shown = {*unquote_plus(target.path).split("/"), *(value for _, value in parse_qsl(target.query))}
    return None if values and all(value in shown for _, value in values) else response.url
