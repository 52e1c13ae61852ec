"""Whether a page with nothing new is the end of a list, or stands in the place of a page that has more."""

import re
from collections.abc import Sequence
from dataclasses import replace
from logging import DEBUG
from typing import Any, NamedTuple, Self

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError, WrongPage, shown
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps import next_page
from scrapy_nary.flow.steps.repeated_page import record_text, signatures
from scrapy_nary.flow.steps.values import plain, xpath_matches
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Count, State, Task, digest, request_from_data, request_to_data
from scrapy_nary.flow.web.urls import host_of
from scrapy_nary.flow.wrong_pages.comparison import EMPTY
from scrapy_nary.flow.wrong_pages.probe import Probe, looks_for_records
from scrapy_nary.flow.wrong_pages.validation import Validation
from scrapy_nary.wording import counted

_PAST_THE_END = (400, 404, 410, 416, 422)
_ASIDE = re.compile(r"\([^()]*\)")
_WHOLE = r"\d+(?:[,.'’\s]\d{2,3})*"
_RANGE = re.compile(rf"{_WHOLE}\s*(?:[-–—~]|to)\s*{_WHOLE}")


class PagingProgress(NamedTuple):
    """What a chain's pages have shown: `records` in all, on the `last` page, and on the `fullest`.

    `is_offered`: the last page links to a next one. `was_offered`: some page did.
    `seen` has digests of the last page's records, where there is a `total` to reach.
    """

    records: int = 0
    last: int = 0
    fullest: int = 0
    total: int | None = None
    is_offered: bool = False
    was_offered: bool = False
    seen: Sequence[str] = ()

    def with_page(
        self, run: TaskRun, step: nodes.Paginate, scope: Scope, probe: Probe, validation: Validation | None
    ) -> Self:
        found = len(probe.records) if looks_for_records(step) else int(not probe.is_empty)
        total = _stated_total(run, step, scope, found) if scope.number == 1 else self.total
        fullest = max(self.fullest, found, validation.most_records if validation else 0)
        # A record that is pushed on from the page before hides one that was missed.
        seen = [] if total is None else [digest(record_text(it))[:8] for it in probe.row_records]
        new = sum(it not in self.seen for it in seen) if seen else found
        return self._replace(records=self.records + new, last=found, fullest=fullest, total=total, seen=seen)

    def with_offer(self, is_offered: bool) -> Self:
        return self._replace(is_offered=is_offered, was_offered=self.was_offered or is_offered)

    @property
    def is_done(self) -> bool:
        """A site that stops linking to a next page, or has given all that it stated, has no more."""
        return self.is_over if self.total is not None else self.was_offered and not self.is_offered

    @property
    def is_over(self) -> bool:
        """Whether the last page looks like the end of the list."""
        return self.last < self.fullest if self.total is None else self.records >= self.total


def _stated_total(run: TaskRun, step: nodes.Paginate, scope: Scope, records: int) -> int | None:
    if not step.total:
        return None
    text = next((as_text(plain(match)) for match in xpath_matches(scope.select(step.total))), "")
    plain_text = _RANGE.sub("", text.removesuffix(".0"))
    numbers = re.findall(_WHOLE, _ASIDE.sub("", plain_text)) or re.findall(_WHOLE, plain_text)
    if len(numbers) == 1:
        return int(re.sub(r"\D", "", numbers[0])[:18])
    if records:
        found = f"{shown(text)}, not one number" if text else "nothing"
        run.report(step, scope, "total", f"total= selects {found}; select just the number of records")
    return None


def is_offered(step: nodes.Paginate, scope: Scope, value: int) -> bool:
    """Whether the page links to the one that counting will ask for next."""
    assert step.param
    if scope.page.kind not in ("HTML", "JSON"):
        return False
    name = re.escape(step.param.text(scope))
    return bool(re.search(rf"{name}(?<=[?&;]{name})={value}\b", scope.fetched.text))


def end(run: TaskRun, step: nodes.Paginate, scope: Scope, reason: str, progress: PagingProgress) -> None:
    run.events.append(Count(f"paging/ended/{reason}"))
    run.log(DEBUG, f"{step.place}: paging ends at page {scope.number} ({reason}): {scope.page.url}")
    if reason == "no_next_page" and progress.last:
        _note_plain_end(run, step, scope)
    if progress.total is not None and progress.records < progress.total and reason != "while":
        stated = counted(progress.total, "record")
        run.abandon(
            step, scope, StepError(f"paging found {progress.records:,} of the {stated} that the site states")
        )


def _note_plain_end(run: TaskRun, step: nodes.Paginate, scope: Scope) -> None:
    """The site's last pages have no next link, so each of its next links leads to records."""
    memory = run.crawl.memory
    if memory.claim(_key("plain end", step, scope), run.task.id) and (
        url := memory.owner(_key("doubted", step, scope))
    ):
        cause = "a next link led there, but it has no records; that showed only later, so run the crawl again"
        run.lose(url, cause, scope._replace(once=()), step=step)


def _is_promised(run: TaskRun, step: nodes.Paginate, scope: Scope, progress: PagingProgress) -> bool:
    return progress.is_offered and run.crawl.memory.claimed(_key("plain end", step, scope))


def _key(name: str, step: nodes.Paginate, scope: Scope) -> str:
    return digest(name, step.address, host_of(scope.page.url or ""))


def stop(run: TaskRun, step: nodes.Paginate, scope: Scope, error: StepError) -> None:
    """There seems to be a next page, but no way to it."""
    run.events.append(Count("paging/ended/lost"))
    run.abandon(step, scope, error)


def end_or_doubt(
    run: TaskRun,
    step: nodes.Paginate,
    scope: Scope,
    state: State,
    reason: str,
    validation: Validation,
    repeat: str | None,
) -> None:
    """Ends paging, raises WrongPage, or asks the site for other pages that will tell."""
    progress = PagingProgress(**state.get("progress", {}))
    progress = progress._replace(fullest=max(progress.fullest, validation.most_records))
    suspicion = validation.suspicion
    cause = repeat or (suspicion and suspicion.cause)
    is_odd = bool(repeat or (suspicion and suspicion.is_unlike))
    if progress.was_offered and not progress.is_offered:
        _note_plain_end(run, step, scope)
    if not cause or progress.is_done:
        end(run, step, scope, reason, progress)
        return
    is_wrong = bool(suspicion and suspicion.is_certain and cause != EMPTY) or (is_odd and progress.is_offered)
    is_wrong |= _is_promised(run, step, scope, progress)
    if (is_wrong and not progress.is_over) or (progress.total is not None and reason != "while"):
        raise WrongPage(cause)
    validation.ask_again(cause)
    if progress.is_offered and not progress.is_over:
        run.crawl.memory.claim(_key("doubted", step, scope), run.secrets.redact(scope.page.url or ""))
    _check_next(run, step, scope, _doubt(run, step, scope, state, reason, cause))


def refused(run: TaskRun, step: nodes.Paginate, scope: Scope, state: State, cause: str) -> bool:
    """Counting has met a status of 400 or more. False if that is a loss, and not the end of the list."""
    progress = PagingProgress(**state.get("progress", {}))
    status, is_over = scope.fetched.status, progress.is_done or (progress.is_over and not progress.is_offered)
    if status in _PAST_THE_END and is_over:
        end(run, step, scope, "not_found", progress)
    elif status != 404 or (_is_promised(run, step, scope, progress) and not progress.is_over):
        return False
    elif progress.is_offered:  # It may be a gap.
        _check_next(run, step, scope, _doubt(run, step, scope, state, "not_found", cause))
    else:
        end(run, step, scope, "not_found", progress)
    return True


def _doubt(
    run: TaskRun, step: nodes.Paginate, scope: Scope, state: State, reason: str, cause: str
) -> dict[str, Any]:
    """At a true end the page after this has nothing new either, and the page before is still there."""
    request, after, before = scope.fetched.request, None, None
    if step.counts:
        stride = step.step.value(scope) if step.step else 1
        after, before = (next_page.counted(run, step, scope, state["value"] + it) for it in (stride, -stride))
    elif request.method == "GET" and not state.get("is_positional"):
        url = next_page.url_after(state["from"][0], request.url)
        after, before = replace(request, url=url) if url else None, replace(request, url=state["from"][0])
    checks = [[name, request_to_data(it)] for name, it in (("after", after), ("before", before)) if it]
    doubted = {"url": request.url, "reason": reason, "cause": cause, "task": run.without_tries().to_json()}
    kept = {name: state[name] for name in ("chain", "progress") if name in state}
    return {**kept, "checks": checks, "doubted": doubted}


def _check_next(run: TaskRun, step: nodes.Paginate, scope: Scope, state: dict[str, Any]) -> None:
    if state["checks"]:
        run.events.append(run.make_task(step, scope, request_from_data(state["checks"][0][1]), state))
    else:
        end(run, step, scope, state["doubted"]["reason"], PagingProgress(**state.get("progress", {})))


def checked(run: TaskRun, step: nodes.Paginate, scope: Scope, state: State, *, has_page: bool = True) -> None:
    """Go on with the response to one of the `checks`, or with its failure."""
    name, doubted = state["checks"][0][0], state["doubted"]
    probe = Probe(run, step.children, scope) if has_page else None
    has_records = probe is not None and not probe.is_empty
    if name == "before" and has_page and not has_records:
        raise WrongPage("")
    if name == "before":
        fault = None if has_records else "the page before it now has no records either"
    else:
        keys = (
            signatures(step, scope, probe) if probe and has_records and not run.is_redirected(scope) else []
        )
        is_new = keys and not any(run.crawl.memory.claimed(digest(state["chain"], key)) for key in keys)
        is_wanted = is_new and (not step.condition or scope.holds(step.condition))
        fault = "the page after it has records" if is_wanted else None
    if fault:
        cause = f"{doubted['cause']}, and {fault}; paging stopped here, at page {scope.number}"
        run.events.append(Count("paging/ended/lost"))
        run.lose(doubted["url"], cause, scope, Task.from_json(doubted["task"]), step=step)
    else:
        rest = {name: state[name] for name in ("chain", "progress", "doubted") if name in state}
        _check_next(run, step, scope, {**rest, "checks": state["checks"][1:]})
