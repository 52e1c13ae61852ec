"""`<sitemap>`. It visits a page once in the whole crawl."""

from dataclasses import replace
from itertools import islice

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import WrongPage
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps.follow import is_known_by_another_url
from scrapy_nary.flow.steps.http import send, url_of
from scrapy_nary.flow.task_run import BATCH, TaskRun
from scrapy_nary.flow.tasks import Count, State, TaskRequest
from scrapy_nary.flow.types.dates import read_day
from scrapy_nary.flow.web.sitemaps import read_sitemap
from scrapy_nary.flow.web.urls import page_key


def sitemap(run: TaskRun, step: nodes.Sitemap, scope: Scope) -> None:
    if url := url_of(run, step, scope):
        _fetch_sitemap(run, step, scope, url)


def _fetch_sitemap(run: TaskRun, step: nodes.Sitemap, scope: Scope, url: str) -> None:
    if run.is_first("sitemap", step.address, page_key(url)):
        request = replace(
            run.with_step_options(step, scope, TaskRequest(url)), render=False, wait_for=None, scroll=0
        )
        send(run, step, scope, request, {"is_sitemap": True}, behind=2)


def listed(run: TaskRun, step: nodes.Sitemap, scope: Scope, state: State) -> None:
    """Go on with a sitemap that has come, with some of its `urls`, or with a page that it lists."""
    if state.get("is_sitemap"):
        _read(run, step, scope)
    elif "urls" in state:
        _fetch_pages(run, step, scope, state["urls"])
    elif not is_known_by_another_url(run, step, scope):
        run.steps(step.children, scope)


def _read(run: TaskRun, step: nodes.Sitemap, scope: Scope) -> None:
    since = step.since.text(scope).strip() if step.since else ""
    found = read_sitemap(
        scope.fetched.response, read_day(since, scope.constants.started.date()) if since else None
    )
    if found.fault and not (found.sitemaps or found.pages) and scope.page.kind != "binary":
        raise WrongPage(found.fault)
    if since:
        run.events += [Count("skipped"), Count("skipped/since")]
    for url in found.sitemaps:
        _fetch_sitemap(run, step, scope, url)
    pages = (url for url in found.pages if step.match is None or step.match.found_in(url))
    while urls := list(islice(pages, BATCH)):
        run.events.append(run.make_task(step, scope, None, {"urls": urls}, behind=1))
    if found.fault:
        run.lose(scope.page.url or "", found.fault, scope, run.task, step=step)


def _fetch_pages(run: TaskRun, step: nodes.Sitemap, scope: Scope, urls: list[str]) -> None:
    for url in urls:
        if run.is_first(step.address, page_key(url)):
            send(run, step, scope, run.with_step_options(step, scope, TaskRequest(url)))
