"""What the pages of a list have shown so far, and whether it is complete where paging ends."""

import re
from collections.abc import Sequence
from itertools import groupby
from logging import DEBUG
from typing import Any, NamedTuple, Self

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps.further_pages import WHOLE
from scrapy_nary.flow.steps.next_page import ask
from scrapy_nary.flow.steps.values import plain, xpath_matches
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Count, State, digest, request_from_data
from scrapy_nary.wording import counted

MOVED = "was on the page before too, so the list has moved and records may be missing; sort it by an id"

_SHORTEST_RECORD = 12  # Different records may well share a shorter text.
_ASIDE = re.compile(r"\([^()]*\)")
_RANGE = re.compile(rf"{WHOLE}\s*(?:[-–—~]|to)\s*{WHOLE}")


class Gap(NamedTuple):
    """Pages with nothing new. With no `cause`, they are none the worse. An odd one keeps its `parts`."""

    requests: list[dict[str, Any]]
    number: int
    reason: str
    cause: str
    parts: list[int] | None = None

    @classmethod
    def of(cls, state: State) -> Self | None:
        if "held" in state:  # As the jobs of earlier releases have it.
            return cls([state["held"]], state["number"] - 1, "repeated_records", "")
        return cls(**state["gap"]) if "gap" in state else None

    def release(self, run: TaskRun, step: nodes.Paginate, scope: Scope, state: State, evidence: str) -> None:
        """They were not the end, so ask for their rows."""
        cause = self.cause and f"{self.cause}, and {evidence}"
        released = {"chain": state["chain"], "is_released": True, "cause": cause}
        for number, request in enumerate(self.requests, self.number):
            ask(run, step, scope._replace(number=number), request_from_data(request), released)


class PagingProgress(NamedTuple):
    """A chain's `records` on all its `pages`, on the `last`, and on the `fullest`. `seen` are the last's.

    `is_offered`: the last page shows a next one. `was_offered`: some page did. `furthest` is the highest page
    that a pager has linked to, and `stated` the number of pages by the first page's word, or of records,
    `stated_records`. `holder` is the kind of element around the first page's records. `odd_page` may have
    stood in for a page of the list, and `failure` is what a page after the last has said. The latest `blanks`
    pages had no records. `ids` are those of the last page's records, and `own_seen` is what `seen` would be
    if they had only their `own_keys`.
    """

    records: int = 0
    last: int = 0
    fullest: int = 0
    total: int | None = None
    is_offered: bool = False
    was_offered: bool = False
    seen: Sequence[str] = ()
    furthest: int = 0
    stated: int = 0
    stated_records: int = 0
    pages: int = 0
    holder: str = ""
    odd_page: str = ""
    failure: str = ""
    blanks: int = 0
    ids: Sequence[str] = ()
    had_new_ids: bool = False
    own_keys: Sequence[str] = ()
    own_seen: Sequence[str] = ()

    @classmethod
    def of(cls, state: State, fullest: int = 0) -> Self:
        stored = cls(**state.get("progress", {}))
        return stored._replace(fullest=max(stored.fullest, fullest))

    def with_page(self, found: int, texts: list[str]) -> Self:
        """A record that is pushed on from the page before hides one that was missed."""
        before, seen = set(self.seen), [digest(it)[:8] for it in texts]
        records = self.records + (sum(it not in before for it in seen) if seen else found)
        fullest, pages = max(self.fullest, found), self.pages + 1
        after = self._replace(records=records, pages=pages, last=found, fullest=fullest, seen=seen)
        return after._replace(failure="", blanks=0 if found else self.blanks + 1)

    def with_ids(self, ids: list[str]) -> Self:
        """Only ids that change from page to page tell a repeat. Others may count the places on a page."""
        return self._replace(ids=ids, had_new_ids=bool(ids and self.ids) and set(ids).isdisjoint(self.ids))

    def moved_record(self, seen: Sequence[str], texts: list[str]) -> str | None:
        """One that has crossed the edge to the next page. One that is pinned to every page keeps its place.

        Records that recur on a page cannot be told apart, and a `total` counts the missing ones itself.
        """
        before, now = ([it for it, _ in groupby(page)] for page in (self.seen, seen))
        if self.total is not None or len(set(before)) < len(before) or len(set(now)) < len(now):
            return None
        from_end = {it: len(before) - index for index, it in enumerate(before) if 2 * index >= len(before)}
        start = enumerate(now[: (len(before) + 1) // 2])
        moved = (
            it for index, it in start if it in from_end and (not index or from_end[it] != len(now) - index)
        )
        return next((text for it in moved if len(text := texts[seen.index(it)]) >= _SHORTEST_RECORD), None)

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

    @property
    def is_sparse(self) -> bool:
        """Whether its pages have been less than half full, as those of a filtered scan are."""
        return 2 * self.records <= (self.pages - self.blanks) * self.fullest

    @property
    def is_promised(self) -> bool:
        """Whether a full page has shown a next one."""
        return self.is_offered and not self.is_over

    @property
    def shortfall(self) -> str | None:
        """What shows, where paging ends, that records are missing.

        A number that the flow did not ask for may be out of date, unless just whole pages are missing.
        """
        skipped = (self.stated - self.pages) * self.fullest
        is_skipping = self.is_over and 0 < skipped == self.stated_records - self.records
        total = self.stated_records if is_skipping else self.total or 0
        if self.records >= total:
            return self.failure
        found = f"paging found {self.records:,} of the {counted(total, 'record')} that the site states"
        return found + "; check start= and step=" * is_skipping

    def must_have(self, number: int) -> bool:
        """Whether that page must have records. The last that a pager shows may be empty."""
        return (number <= self.stated or number < self.furthest) and not (self.is_over or self.is_done)


def stated_total(run: TaskRun, step: nodes.Paginate, scope: Scope, has_records: bool) -> int | None:
    if not step.total:
        return None
    text = next((as_text(plain(match)) for match in xpath_matches(scope.select(step.total))), "")
    plain_text = _RANGE.sub("", text.removesuffix(".0"))
    numbers = re.findall(WHOLE, _ASIDE.sub("", plain_text)) or re.findall(WHOLE, plain_text)
    if len(numbers) == 1:
        return int(re.sub(r"\D", "", numbers[0])[:18])
    if has_records:
        found = f"{shown(text)}, not one number" if text else "nothing"
        run.report(step, scope, "total", f"total= selects {found}; select just the number of records")
    return None


def is_at_limit(run: TaskRun, step: nodes.Paginate, scope: Scope) -> bool:
    limit = step.max_pages.value(scope) if step.max_pages else None
    if limit is None or scope.number < limit:
        return False
    message = f"paging stopped at max-pages={limit}, and there may be more"
    run.report(step, scope, "max_pages", message, fails=False)
    run.events.append(Count("paging/ended/max_pages"))
    return True


def end(run: TaskRun, step: nodes.Paginate, scope: Scope, reason: str, progress: PagingProgress) -> None:
    run.events.append(Count(f"paging/ended/{reason}"))
    run.log(DEBUG, f"{step.place}: paging ends at page {scope.number} ({reason}): {scope.page.url}")
    if progress.shortfall and reason != "while":
        run.abandon(step, scope, StepError(progress.shortfall))
