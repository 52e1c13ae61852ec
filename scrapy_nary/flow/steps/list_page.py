"""One page of a `<paginate>`: its rows, and the way on.

A list is complete only if no page shows a further one that was not read, and no page inside it was empty.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import looks_for_records
from scrapy_nary.flow.errors import StepError, WrongPage, shown
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.session import form_tokens
from scrapy_nary.flow.steps import last_page, next_page, page_edge
from scrapy_nary.flow.steps.distinct_records import leave_out_repeats
from scrapy_nary.flow.steps.further_pages import FurtherPages, further_pages, names
from scrapy_nary.flow.steps.last_page import Gap, PagingProgress
from scrapy_nary.flow.steps.repeated_page import (
    has_as_much,
    holder_of,
    lacks_holder,
    page_texts,
    record_ids,
    record_text,
    record_texts,
    signatures,
)
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Count, State, TaskRequest, decode, digest, encode, request_to_data
from scrapy_nary.flow.web.requests import request_key, with_parameter
from scrapy_nary.flow.web.urls import ORIGIN
from scrapy_nary.flow.wrong_pages.comparison import EMPTY
from scrapy_nary.flow.wrong_pages.probe import Probe
from scrapy_nary.flow.wrong_pages.structure import structure_of
from scrapy_nary.flow.wrong_pages.validation import Validation

_MOST_BLANKS = 5  # Some sites link each empty page to another, with no end.
_MOST_BLANK_CURSORS, _MOST_IN_SCAN = 50, 1000
_FAILURE = re.compile(rb"error|<form|<script|<iframe", re.IGNORECASE)
_ODD = "it has only a few records, outside the list"
_OVERLAP = "a page opens with the last records of the one before, which are read once"
_SHOWN = "the flow missed a page that the list shows, which was read even so"


class ListPage:
    """The first page of a chain has no `validation`: the step that fetched it has seen to that."""

    def __init__(
        self, run: TaskRun, step: nodes.Paginate, scope: Scope, state: State, validation: Validation | None
    ) -> None:
        self._run, self._step, self._scope, self._state = run, step, scope, state
        self._validation, self._suspicion = validation, validation and validation.suspicion
        self._probe = validation.probe if validation else Probe(run, step.children, scope)
        self._texts = record_texts(step, scope, self._probe.records)
        self._ids = record_ids(self._probe.records)
        self._progress = PagingProgress.of(state, validation.most_records if validation else 0)
        self._url, self._before = scope.page.url or "", state.get("from", [""])[0]
        self._counts, self._gap = "value" in state, Gap.of(state)
        self._following: dict[str, Any] = {"by_links": True} if "by_links" in state else {}
        self._fault: StepError | None = None
        # Such a flow has its own idea of where to stop.
        self._is_self_limited = step.next and (step.next.references or "&&" in step.next.source)

    def read(self) -> None:
        run, step, scope = self._run, self._step, self._scope
        if run.is_redirected(scope) and next_page.missing(self._state.get("search", {}), self._url):
            self._without_news("redirected", "it was redirected away from the list", leads_back=True)
        elif step.condition and not scope.holds(step.condition):
            run.events.append(Count("skipped"))
            (self._without_news if self._suspicion and self._probe.is_empty else self._end)("while")
        elif self._is_blank():
            if not self._validation:  # The steps may have something to say about an empty result.
                self._run_children()
            self._without_news("no_records")
        elif self._is_past_end():
            self._end("no_next_page")
        elif not (earlier := self._repeated_page()):
            if self._gap and not (
                self._gap.number == 1 and has_as_much(self._first_texts, page_texts(scope))
            ):
                self._gap.release(run, step, scope, self._state, "later pages have records")
            self._run_children()
            self._go_on()
        elif self._state.get("may_be_first"):  # It was taken for page 0, but the site counts from 1.
            self._scope = scope._replace(number=1)
            self._go_on()
        else:
            self._after_repeat(earlier)

    @cached_property
    def _request(self) -> TaskRequest | None:
        """For the next page, as the flow's own attributes give it."""
        run, step, scope = self._run, self._step, self._scope
        if self._counts:
            self._following["value"] = value = self._state["value"] + next_page.stride(step, scope)
            return next_page.counted(run, step, scope, value)
        try:
            return None if "by_links" in self._state else next_page.linked(run, step, scope)
        except StepError as error:
            self._fault = error
            return None

    @cached_property
    def _further(self) -> FurtherPages:
        step, scope = self._step, self._scope
        if not looks_for_records(step) or self._is_self_limited:
            return FurtherPages()
        return further_pages(scope, step.param.text(scope) if step.param else None, len(self._texts))

    @property
    def _first_texts(self) -> set[int]:
        return set(decode(self._run.crawl.memory.owner(digest(self._state["chain"], "texts")) or "[]"))

    def _is_by_cursor(self, url: str, later: str) -> bool:
        """A cursor keeps its place in a list that changes, and may give a page with nothing on it."""
        return self._scope.page.kind == "JSON" and not (self._step.counts or next_page.url_after(url, later))

    # A page with records

    def _run_children(self) -> None:
        run, step, scope, probe = self._run, self._step, self._scope, self._probe
        is_odd = self._is_odd()
        if self._validation:
            if not probe.is_empty:
                self._validation.settle()
            if is_odd:
                self._validation.ask_again(_ODD)
            self._validation.accept()
        found, progress = len(probe.records) if looks_for_records(step) else 1, self._progress
        if scope.number == 1:
            total = last_page.stated_total(run, step, scope, not probe.is_empty)
            progress = progress._replace(total=total, holder=holder_of(probe.records))
        if progress.odd_page:
            run.lose(progress.odd_page, f"{_ODD}, and later pages have records", scope, step=step)
        is_same = len(probe.row_records) == len(self._texts)
        texts = self._texts if is_same else record_texts(step, scope, probe.row_records)
        self._progress = progress.with_page(0 if probe.is_empty else found, texts)
        self._progress = self._progress.with_ids(self._ids)._replace(odd_page=self._url * is_odd)
        if (moved := self._cross_edge(progress, texts)) and not self._is_by_cursor(self._before, self._url):
            run.report(step, scope, "shifted", f"{shown(moved)} {last_page.MOVED}")
        if "is_shown" in self._state:
            run.report(step, scope, "other_link", _SHOWN, fails=False)
        if step.distinct:
            leave_out_repeats(run, scope, self._state["chain"], probe.row_records)
        run.events.append(Count("paging/pages"))
        run.steps(step.children, scope)
        scope.page.read_before = None

    def _cross_edge(self, before: PagingProgress, texts: list[str]) -> str | None:
        """Leave out the records that the list repeats by design. Gives one that has moved here instead."""
        run, step, scope, records = self._run, self._step, self._scope, self._probe.row_records

        def seen(keys: Sequence[str]) -> Sequence[str]:
            own = record_texts(step, scope, page_edge.with_only(keys, records)) if keys else ()
            return [digest(it)[:8] for it in own] or self._progress.seen

        keys, now = page_edge.own_keys(records), seen(before.own_keys)
        own = now if keys == list(before.own_keys) else seen(keys)
        self._progress = self._progress._replace(own_keys=keys, own_seen=own if keys else ())
        edge = before._replace(seen=before.own_seen or before.seen)
        if not (count := page_edge.overlap(edge.seen, now)):
            return before.moved_record(self._progress.seen, texts)
        if not page_edge.is_cursor(records, count, self._url, self._before, before):
            return edge.moved_record(now, texts)
        scope.page.read_before = Counter(map(record_text, records[:count]))
        self._progress = self._progress._replace(records=before.records + len(records) - count)
        run.report(step, scope, "overlap", _OVERLAP, fails=False)
        return None

    def _is_odd(self) -> bool:
        """A notice may recommend a few records. A short page of the list has its holder, or links onward."""
        progress, records = self._progress, self._probe.records
        if len(records) >= progress.fullest or not lacks_holder(records, progress.holder):
            return False
        return not (self._links_onward() if self._counts else self._request)

    def _go_on(self) -> None:
        step, scope, further, request = self._step, self._scope, self._further, self._request
        progress = self._progress._replace(
            furthest=max(self._progress.furthest, scope.number + further.ahead)
        )
        if scope.number == 1 and self._state.get("value", 0) in (0, 1):
            progress = progress._replace(stated=further.stated, stated_records=further.records * self._counts)
        self._progress = progress
        if scope.number == 1 and next_page.is_misnamed(step, scope, request, further.url):
            request, self._following = None, {"by_links": True}
        is_by_cursor = request and progress.blanks and self._is_by_cursor(self._url, request.url)
        blanks = progress.blanks if is_by_cursor else 0
        if blanks >= _MOST_IN_SCAN:
            self._stop(f"{blanks:,} pages in a row have a cursor, but no records")
        elif blanks >= _MOST_BLANK_CURSORS and not (progress.is_sparse or self._is_self_limited):
            self._end("no_records")
        elif request and self._counts:
            is_stated = further.has_more is None and scope.number < progress.stated
            self._progress = progress.with_offer(further.has_more or is_stated or self._links_onward())
            self._following["may_be_first"] = self._state.get("is_assumed") and self._following["value"] == 1
            self._turn(request)
        elif not (request and self._follow(request)):
            self._go_on_unasked("repeated_request" if request else "no_next_page")

    def _links_onward(self) -> bool:
        """Whether it has the address of the page with the next number."""
        if self._request and self._counts:
            return next_page.is_offered(self._step, self._scope, self._following["value"])
        return bool(self._request and next_page.url_after(self._scope.fetched.request.url, self._request.url))

    def _go_on_unasked(self, reason: str) -> None:
        """The flow finds no next page. One that this page or an earlier pager has shown is read even so."""
        scope, progress, (url, has_more, *_) = self._scope, self._progress, self._further
        if not url and scope.number > 1 and (after := next_page.url_after(self._before, self._url)):
            is_named = len(self._texts) > 1 and not self._is_self_limited and names(scope, after)
            is_shown = is_named or scope.number < max(progress.furthest, progress.stated)
            is_full = len(self._texts) > 1 and not (progress.is_over or self._is_self_limited)
            may_be_cut = self._run.crawl.reports_removed and is_full and has_more is not False
            url = after if is_shown or progress.odd_page or may_be_cut else None
            self._following["is_guess"] = not is_shown
        self._following["is_shown"] = True
        if url and self._follow(next_page.link_to(scope, TaskRequest(url)), is_offered=bool(has_more)):
            return
        has_more = progress.must_have(scope.number + 1) if has_more is None else has_more
        if self._fault or (has_more and not (url or self._request)):
            self._stop(self._fault or "the list has more pages, but the flow finds no way to the next")
        else:
            self._end(reason)

    def _follow(self, request: TaskRequest, *, is_offered: bool = True) -> bool:
        """False if the request was made before."""
        run, step, scope, asked = self._run, self._step, self._scope, self._scope.fetched.request
        has_news = "gap" not in self._following
        self._earlier_page({request_key(it, run.secrets) for it in (asked, TaskRequest(self._url))})
        if restored := self._state.get("restored") or next_page.lost_search(run, step, scope, request):
            for name, value in restored.items():
                request = with_parameter(request, name, value, run.secrets)
            self._following["restored"] = restored
        keys = {request_key(form_tokens.without_tokens(it), run.secrets) for it in (request, asked)}
        is_new = not self._earlier_page([request_key(request, run.secrets)], scope.number + 1)
        # An address with no digit cannot name a page.
        may_move_on = request.method == "POST" or not re.search("[0-9]", ORIGIN.sub("", request.url))
        if not (is_new or (len(keys) == 1 and may_move_on and has_news and self._texts)):
            return False
        search = self._state.get("search", {}) if request.is_safe and not step.param else {}
        if lost := next_page.missing(search, request.url):
            link, dropped = run.secrets.mask(request.url), f"{lost[0]}={search[lost[0]]}"
            if self._progress.is_over or self._following.keys() & {"gap", "is_shown"}:
                self._end("left_search")
            else:
                self._stop(f"the next link, {link}, drops {dropped}; page with param= instead")
            return True
        if may_move_on and not step.param and (len(keys) == 1 or scope.number == 1):
            self._following["is_positional"] = True
        if scope.number == 1 and not step.param and run.task.request:
            first = {"request": request_to_data(run.task.request), "tokens": run.task.state.get("tokens")}
            run.crawl.memory.claim(digest(self._state["chain"], "first"), encode(first))
        if has_news:
            self._progress = self._progress._replace(is_offered=is_offered, was_offered=True)
        self._turn(request)
        return True

    def _turn(self, request: TaskRequest) -> None:
        run, step, scope = self._run, self._step, self._scope
        if last_page.is_at_limit(run, step, scope):
            return
        if scope.number == 1:
            run.crawl.memory.claim(digest(self._state["chain"], "texts"), encode(list(page_texts(scope))))
        state = {"chain": self._state["chain"], "progress": self._progress._asdict(), **self._following}
        # The search is what the first address and all later ones have in common.
        first = next_page.parameters(self._url) if scope.number == 1 else self._state.get("search")
        if first and (search := dict(first.items() & next_page.parameters(request.url).items())):
            state["search"] = search
        next_page.ask(run, step, scope._replace(number=scope.number + 1), request, state)

    # A page with nothing new

    def _is_blank(self) -> bool:
        """Not if it is a true page of the list, on which the flow's steps only happen to match nothing."""
        has_list, link = looks_for_records(self._step), None if self._counts else self._request
        if not self._probe.is_empty:
            return self._counts and has_list and not (self._texts or self._probe.has_failed)
        if self._suspicion and self._suspicion.is_certain:
            return True
        is_by_cursor = (
            link and self._is_by_cursor(self._url, link.url) and self._further.has_more is not False
        )
        if link and (not has_list or is_by_cursor):
            return False
        is_led_to = self._progress.is_offered or (self._gap and self._gap.number == 1)
        texts = page_texts(self._scope) if is_led_to and self._first_texts else set()
        is_real = has_as_much(texts, self._first_texts) and not self._earlier_page([digest(sorted(texts))])
        return not is_real or structure_of(self._scope.fetched).says_none

    def _is_past_end(self) -> bool:
        """A page that nothing linked to is the list's if it links onward, or looks like its last page.

        Some sites give picks of their own at any number.
        """
        progress = self._progress
        if not (self._state.get("is_guess") and progress.is_done) or progress.odd_page:
            return False
        is_full = len(self._texts) >= progress.fullest
        return self._is_odd() or (is_full and not (self._request or self._further.url))

    def _repeated_page(self) -> int | None:
        """A lone record on a page that differs from an earlier one by having no next page is no repeat."""
        is_last = not (self._request or len(self._texts) > 1 or self._run.is_redirected(self._scope))
        if is_last and "is_shown" not in self._state:
            return None
        if self._progress.had_new_ids and self._ids == self._progress.ids:
            return self._progress.pages
        return self._earlier_page(signatures(self._step, self._scope, self._probe, self._texts))

    def _after_repeat(self, earlier: int) -> None:
        step, scope, is_redirected = self._step, self._scope, self._run.is_redirected(self._scope)
        cause = f"it repeats page {earlier}" + "; check param=" * bool(step.param and scope.number == 2)
        counts_up = is_redirected or step.param or next_page.url_after(self._before, self._url)
        # A site that ignores what is asked for shows its first page, which links to the second.
        is_last_again = earlier == scope.number - 1 and (earlier > 1 or self._links_onward())
        if "is_shown" in self._state and not is_redirected:
            self._end("repeated_records")
        elif looks_for_records(step) and (self._counts or is_redirected or len(self._texts) > 1):
            self._without_news("repeated_records", cause, leads_back=bool(counts_up) and not is_last_again)
        else:  # Two chapters may well have the same heading.
            self._look_further("repeated_records", "", is_repeat=True)

    def _without_news(self, reason: str, repeat: str | None = None, *, leads_back: bool = False) -> None:
        """Raises WrongPage if the page must have records, or is in doubt."""
        progress, suspicion, validation = self._progress, self._suspicion, self._validation
        cause = repeat or (suspicion.cause if suspicion else "it has no records")
        if validation and not (progress.is_done or self._gap):
            is_notice = suspicion and suspicion.is_certain and cause != EMPTY and not self._may_say_end()
            if is_notice or (leads_back and progress.is_promised) or progress.must_have(self._scope.number):
                raise WrongPage(cause)
            if validation.failure and not (repeat or progress.is_over):
                validation.ask_again(cause)
                failure = f"page {self._scope.number} has no records, and {validation.failure}"
                self._progress = progress._replace(failure=failure)
            if not repeat and (suspicion or progress.is_promised):
                validation.doubt(cause)
            if (
                suspicion
                and progress.is_promised
                and self._scope.page.kind != "JSON"
                and not self._page_after()
            ):
                validation.ask_again(cause)
        self._look_further(reason, cause, is_repeat=bool(repeat))

    def _may_say_end(self) -> bool:
        """Whether a notice may be the site's way to say "no more". A doubt then shows if the site is down."""
        page, progress = self._scope.fetched, self._progress
        is_failure = _FAILURE.search(page.response.body) or not page.request.is_safe
        return progress.is_over or not (progress.is_offered or is_failure)

    def _look_further(self, reason: str, cause: str, *, is_repeat: bool) -> None:
        """Past the true end of a list, pages have nothing new and look alike."""
        scope, progress, validation = self._scope, self._progress, self._validation
        is_linked = not is_repeat and bool(self._further.has_more if self._counts else self._request)
        parts, asked = structure_of(scope.fetched).parts, request_to_data(scope.fetched.request)
        if gap := self._gap:
            goes_on = (is_linked or gap.parts) and not progress.is_over and len(gap.requests) < _MOST_BLANKS
            if validation and gap.parts is not None and not (is_repeat or parts.issubset(gap.parts)):
                validation.doubt(cause)
                gap.release(self._run, self._step, scope, self._state, "the page after it looks different")
                goes_on = False
            gap = gap._replace(requests=[*gap.requests, asked])
        else:
            is_odd = self._suspicion and progress.is_promised and not (is_repeat or is_linked)
            gap = Gap([asked], scope.number, reason, cause, list(parts) if is_odd else None)
            is_plain_end = not validation or (progress.is_over and not self._suspicion)
            goes_on = is_linked or not is_plain_end or (is_repeat and not self._counts)
        self._following |= {"gap": gap._asdict(), "is_guess": not is_linked}
        request = self._page_after() if goes_on and not progress.is_done else None
        if request and self._counts:
            self._turn(request)
        elif self._fault and scope.page.kind == "HTML" and not progress.is_done:
            self._stop(self._fault)
        elif not (request and self._follow(request)):
            self._end(gap.reason)

    def _page_after(self) -> TaskRequest | None:
        asked = self._scope.fetched.request
        url = next_page.url_after(self._before, asked.url) if asked.is_safe else None
        leads_on = self._request and not (url and self._request.url == asked.url)
        return replace(asked, url=url) if url and not leads_on else self._request

    def _end(self, reason: str) -> None:
        last_page.end(self._run, self._step, self._scope, reason, self._progress)

    def _stop(self, cause: StepError | str) -> None:
        """There seems to be a next page, but no way to it."""
        self._run.events.append(Count("paging/ended/lost"))
        self._run.abandon(self._step, self._scope, StepError(str(cause)))

    def _earlier_page(self, keys: Iterable[str], number: int | None = None) -> int | None:
        """Claim the keys for this page of the chain. Gives another page that has any of them."""
        memory, own = self._run.crawl.memory, str(number or self._scope.number)
        names = [digest(self._state["chain"], key) for key in keys]
        owners = [memory.owner(name) for name in names if not memory.claim(name, own)]
        return int(owners[0] or 0) if owners else None
