"""The earlier requests that a task relies on, since a site may keep a search or a choice in its session.

A task's state holds `session`: the host, the `path` of the fetches above it as (step, task id), how many of
those it `needs`, and how many it `surely` needs. The crawler keeps rival paths apart, and repeats a path
in a session that has not seen it. Each request of a path is kept in the crawl's memory.
"""

from dataclasses import replace
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import reads_list, references
from scrapy_nary.flow.task_run import CrawlContext, TaskRun
from scrapy_nary.flow.tasks import Task, TaskRequest, digest
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.flow.web.urls import host_of

_TEMPORARY_REDIRECTS = frozenset((302, 303, 307))


class Prerequisite(NamedTuple):
    step: int
    task: str


class SessionUse(NamedTuple):
    """What a task does with the session. If it `sets` anything there, the task itself ends the `path`.

    `is_cautious`: other requests of its step should wait until one has shown that they cannot clash.
    `may_choose`: it is more than a link or a search, so it may set what pages at any address show.
    `position` is a chain of pages and a page's number, where the site may keep the reader's place.
    """

    host: str
    path: tuple[Prerequisite, ...] = ()
    needs: int = 0
    surely: int = 0
    sets: bool = False
    is_cautious: bool = False
    may_choose: bool = False
    position: tuple[str, int] | None = None


def _session_of(task: Task) -> SessionUse:
    if "session" not in task.state:
        return SessionUse((task.request and host_of(task.request.url)) or "")
    host, path, needs, surely = task.state["session"]
    return SessionUse(host, tuple(Prerequisite(*it) for it in path), needs, surely)


def use_of(crawl: CrawlContext, task: Task) -> SessionUse:
    state, request, step = task.state, task.request, crawl.steps[task.step]
    use = _session_of(task)
    if isinstance(step, nodes.Paginate):
        if "rewind_to" in state and state["number"] == 1 and use.path:
            above = len(use.path) - 1
            return use._replace(needs=min(use.needs, above), surely=min(use.surely, above), sets=True)
        return use._replace(position=(state["chain"], state["number"])) if state.get("is_positional") else use
    if request is None or not is_own_page(step, task):
        return use
    is_cautious = crawl.needs[task.step].fetches or "then" in state or request.method != "GET"
    if not (is_cautious or "?" in request.url):
        return use
    return use._replace(
        path=(*use.path, Prerequisite(task.step, task.id)),
        sets=True,
        is_cautious=is_cautious,
        may_choose=may_change(step, request) or _has_choice(step),
    )


def may_change(step: nodes.Step, request: TaskRequest) -> bool:
    """Whether to send the request twice may do harm. A POST that is answered by a list is a search."""
    return not (request.is_safe or reads_list(step))


def _has_choice(step: nodes.Step) -> bool:
    """Whether the flow varies more than a search term, or varies something and reads no list."""
    varied = {str(use) for use in references([step]) if use.own and not use.is_param}
    return len(varied) > 1 or (not reads_list(step) and (bool(varied) or isinstance(step, nodes.Form)))


def is_own_page(step: nodes.Step, task: Task) -> bool:
    """Whether the task fetches its step's page, and no file, sitemap, later page of a list or copy."""
    is_page = isinstance(step, nodes.Fetch) and not isinstance(step, nodes.Paginate | nodes.File)
    return is_page and "is_rest" not in task.state and "is_sitemap" not in task.state


def pass_on(run: TaskRun, page: FetchedPage | None) -> None:
    """Give the tasks that `run` has made their paths."""
    task, step = run.task, run.crawl.steps[run.task.step]
    sets = page is not None and is_own_page(step, task) and run.has_session(page)
    if not (sets or "session" in task.state):
        return
    own, is_kept = _session_of(task), False
    for index, child in enumerate(run.events):
        if not isinstance(child, Task) or child.state.get("tries"):
            continue
        session = own
        if isinstance(step, nodes.Paginate):
            session = _below(run, own, child, None)
        elif sets and _may_rely(run, child):
            session = _below(
                run, own._replace(path=(*own.path, Prerequisite(task.step, task.id))), child, page
            )
            is_kept = True
        # A path is finished before a rival one is begun.
        priority = max(child.priority, task.priority + 1) if session.needs else child.priority
        run.events[index] = replace(child, priority=priority, state={**child.state, "session": session[:4]})
    if is_kept:
        _keep(run)


def _may_rely(run: TaskRun, child: Task) -> bool:
    """An address from the reply to an order, such as its receipt's, is no reason to order again."""
    task, steps = run.task, run.crawl.steps
    if "then" in task.state or "is_rest" in child.state:
        return True
    step, later = steps[task.step], steps[child.step]
    is_link = isinstance(later, nodes.Http | nodes.File) and not all(it.own for it in references([later]))
    is_order = task.request and may_change(step, task.request) and run.crawl.needs[task.step].content
    return later is not step and not (is_order and is_link)


def _below(run: TaskRun, session: SessionUse, child: Task, page: FetchedPage | None) -> SessionUse:
    """`session` has the path of the child, which needs all of it unless it carries the last request."""
    step, child_step = run.crawl.steps[run.task.step], run.crawl.steps[child.step]
    if _carries(run.task.request, child.request, step, child_step):
        return session
    is_sure = isinstance(child_step, nodes.Paginate | nodes.Form) or "is_rest" in child.state
    is_sure |= "then" in run.task.state or not run.crawl.needs[step.address].content
    is_sure |= page is not None and _is_kept_in_cookie(page)
    return session._replace(needs=len(session.path), surely=len(session.path) if is_sure else session.surely)


def _is_kept_in_cookie(page: FetchedPage) -> bool:
    """Whether the site has set a cookie with the name and the value of one of the request's parameters."""
    cookies = (it.decode("latin-1").partition(";")[0] for it in page.response.headers.getlist("Set-Cookie"))
    return not set(parse_qsl("&".join(cookies))).isdisjoint(_parameters(page.request))


def _keep(run: TaskRun) -> None:
    task = run.task
    state = {name: task.state[name] for name in ("from", "tokens") if name in task.state}
    run.crawl.memory.claim(
        digest("prerequisite", task.id),
        Task(task.id, task.step, task.request, variables=task.variables, state=state).to_json(),
    )


def task_of(crawl: CrawlContext, prerequisite: Prerequisite) -> Task | None:
    text = crawl.memory.owner(digest("prerequisite", prerequisite.task))
    return Task.from_json(text) if text else None


def _carries(
    earlier: TaskRequest | None, later: TaskRequest | None, step: nodes.Step, later_step: nodes.Step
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


def _parameters(request: TaskRequest) -> list[tuple[str, str]]:
    return [
        *parse_qsl(urlsplit(request.url).query),
        *((name, value) for name, value in request.fields if value),
    ]


def is_temporarily_redirected(page: FetchedPage) -> bool:
    sent = page.response.request
    return sent is not None and not _TEMPORARY_REDIRECTS.isdisjoint(sent.meta.get("redirect_reasons", ()))


def session_page(run: TaskRun, page: FetchedPage) -> str | None:
    """The address that the task was redirected to, if only the session can say what to show there."""
    response, request = page.response, page.request
    if not (
        is_temporarily_redirected(page) and run.has_session(page) and run.crawl.needs[run.task.step].content
    ):
        return None
    values, target = _parameters(request), urlsplit(response.url)
    shown = {*unquote_plus(target.path).split("/"), *(value for _, value in parse_qsl(target.query))}
    return None if values and all(value in shown for _, value in values) else response.url
