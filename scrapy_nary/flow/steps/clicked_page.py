"""One page of a `<paginate click>`. Its request is the first page's, with the number of `clicks` made there.

The state's `records` are the keys of those on the page before, which "Load more" leaves in place. Its
`wordings` are their keys with no figures, for a list in which each record has an age or a live price.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import eq

from lxml.etree import iselement, tostring

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps import last_page, no_match
from scrapy_nary.flow.steps.distinct_records import leave_out_repeats
from scrapy_nary.flow.steps.further_pages import further_pages
from scrapy_nary.flow.steps.http import send
from scrapy_nary.flow.steps.last_page import PagingProgress
from scrapy_nary.flow.steps.next_page import label_of
from scrapy_nary.flow.steps.repeated_page import record_text, record_texts, signatures
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Count, State, digest
from scrapy_nary.flow.wrong_pages.probe import Probe

_AGE = re.compile(r"\d+ ?(?:s|secs?|seconds?) ago")  # It moves on between two clicks.
_FIGURES = re.compile(r"(?<!\S)(\S*[/?]\S*)|\d[\d.,]*")  # But those of a link.


def record_keys(step: nodes.Paginate, scope: Scope, probe: Probe) -> list[str]:
    """A page that is one record has one."""
    texts = record_texts(step, scope, probe.records) or signatures(step, scope, probe, [])
    return [digest(_AGE.sub("", it))[:8] for it in texts]


def read(run: TaskRun, step: nodes.Paginate, scope: Scope, state: State) -> None:
    assert step.click
    request, progress = scope.fetched.request, PagingProgress.of(state)
    if step.condition and not scope.holds(step.condition):
        run.events.append(Count("skipped"))
        last_page.end(run, step, scope, "while", progress)
        return
    probe = Probe(run, step.children, scope, is_deep=True)
    keys = record_keys(step, scope, probe)
    texts, before = record_texts(step, scope, probe.records), state.get("records", ())
    wordings = [digest(_FIGURES.sub(r"\1", it))[:8] for it in texts]
    old = _carried_over(before, keys) if probe.records else ()
    if not old and (len(keys) > len(before) or progress.last < len(before)):  # It grows, or has grown.
        old = _in_place(state.get("wordings", ()), wordings)
    is_idle = len(old) == len(keys) > progress.last == 0  # Two clicks have brought only new figures.
    if is_idle or not run.crawl.memory.claim(digest(state["chain"], keys), str(scope.number)):
        end(run, step, scope, progress, "repeated_records")  # Or Next has gone round to the first page.
        return
    if scope.number > 1 and not (before if keys else progress.is_over or scope.xpath(step.click)):
        blank = scope.number - bool(keys)
        run.abandon(step, scope, StepError(f"page {blank} has no records, and is not the end of the list"))
    if texts and not old and (moved := progress._replace(seen=before).moved_record(keys, texts)):
        run.report(step, scope, "shifted", f"{shown(moved)} {last_page.MOVED}")
    progress = progress.with_page(len(keys) - len(old), []) if keys else progress
    if scope.number == 1:
        total = last_page.stated_total(run, step, scope, bool(keys))
        progress = progress._replace(total=total, stated=further_pages(scope, None, len(keys)).stated)
        if not scope.xpath(step.click):
            no_match.explain(run, step, step.click, scope)
    scope.page.read_before = Counter(record_text(probe.records[at]) for at in old)
    if step.distinct:
        leave_out_repeats(run, scope, state["chain"], probe.row_records)
    run.events.append(Count("paging/pages"))
    run.steps(step.children, scope)
    scope.page.read_before = None
    if not last_page.is_at_limit(run, step, scope):
        onward = {"chain": state["chain"], "progress": progress._asdict(), "records": keys}
        if 2 * len(set(wordings)) > len(wordings) and _may_load_more(scope.xpath(step.click)):
            onward["wordings"] = wordings
        request = replace(request, click=step.click.source, clicks=scope.number)
        send(run, step, scope._replace(number=scope.number + 1), request, onward)


def end(run: TaskRun, step: nodes.Paginate, scope: Scope, progress: PagingProgress, reason: str) -> None:
    last_page.end(run, step, scope, reason, progress)
    if progress.total is None and progress.must_have(progress.pages + 1):
        run.abandon(step, scope, StepError(f"clicks led to {progress.pages} of its {progress.stated} pages"))


def _carried_over(before: Sequence[str], now: Sequence[str]) -> Sequence[int]:
    """The places of the records that have stayed. Those that Next brings are new, even if some look alike."""
    if len(now) > len(before) and (stayed := _in_place(before, now)):
        return stayed
    left, places = Counter(before), []
    for at, key in enumerate(now):
        left[key] -= 1
        places += [at] * (left[key] >= 0)
    # They are dealt into columns, or the list has let its oldest go.
    has_grown = len(places) == len(before) < len(now)
    is_overlap = (
        2 * len(set(now[: len(places)])) >= len(before) and before[-len(places) :] == now[: len(places)]
    )
    return places if has_grown or is_overlap else ()


def _in_place(before: Sequence[str], now: Sequence[str]) -> Sequence[int]:
    """Those at either end. A record may have changed meanwhile, so its place counts for more."""
    for start in (0, len(now) - len(before)) if len(now) >= len(before) else ():
        if 2 * sum(map(eq, before, now[start:])) > len(before):
            return range(start, start + len(before))
    return ()


def _may_load_more(controls: object) -> bool:
    """The pages of a Next button, an arrow or a number may list the same names, as years do their months."""
    found = filter(iselement, controls if isinstance(controls, list) else ())
    return any(any(map(str.isalpha, label_of(it))) and b"next" not in tostring(it).lower() for it in found)
