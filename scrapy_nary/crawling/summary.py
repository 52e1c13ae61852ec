"""How a crawl ended, in a few lines and an exit status."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from scrapy_nary.crawling.extraction import DOUBTS_STAT
from scrapy_nary.crawling.report import below
from scrapy_nary.flow.tasks import Lost, Problem
from scrapy_nary.terminal import printable
from scrapy_nary.wording import counted

LOSSES_SHOWN = 5
ERRORS_SHOWN = 3
_PROBLEMS_SHOWN = 10
_WANTED_REASONS = ("finished", "limit", "pipe_closed")
_PAGING_ENDS = {
    "no_next_page": "a page with no next link",
    "no_records": "a page with no records",
    "not_found": "a 404",
    "repeated_records": "a page that repeats another",
    "repeated_request": "a link to a page already read",
    "redirected": "a redirect away from the list",
    "left_search": "a link that leaves the search",
    "while": "while=",
    "max_pages": "max-pages=",
    "lost": "a loss",
}


@dataclass(frozen=True, slots=True)
class Summary:
    """`counts` cover the whole crawl. `own_counts` leave out earlier runs and other workers."""

    reason: str
    counts: Counter[str]
    own_counts: Counter[str]
    feeds: Sequence[str]
    unchanged_feeds: Sequence[str]
    first_losses: Sequence[Lost]
    is_tolerated: bool
    lost_file: str | None
    problems: Sequence[Problem]
    errors: Sequence[str]
    has_options: bool  # ``scrapy crawl`` has settings in their place.
    is_lasting: bool
    changes: str = ""  # A line about ``--changes``.

    @property
    def status(self) -> int:
        is_whole = self.reason in _WANTED_REASONS and self.is_tolerated
        return int(not is_whole or bool(self.errors) or any(problem.fails for problem in self.problems))

    def __str__(self) -> str:
        lines = [*self._totals(), *self._paging(), *self._losses(), *self._problems(), *self._last_lines()]
        return printable("\n".join(lines))

    def facts(self) -> dict[str, Any]:
        """For the report."""
        counts, failures = self.counts, [it for it in self.problems if it.fails]
        losses = [f"Lost {it.url}: {it.cause}" for it in self.first_losses if not it.expected]
        problems = [*losses, *(f"{it.place}: {it.message}" for it in failures), *self._last_lines()]
        return {
            "rows": counts["rows"],
            "pages": counts["pages"],
            "lost": counts["lost"] + counts["lost/expected"],
            "nulls": below("nulls/", counts),
            "drift": [it.message for it in failures if it.cause.startswith("drift/")],
            "doubts": counts[DOUBTS_STAT],
            "problems": problems if self.status else [],
        }

    def _totals(self) -> Iterator[str]:
        whole, own = _pages_and_rows(self.counts), _pages_and_rows(self.own_counts)
        place = f" in {', '.join(self.feeds)}" if self.feeds else ""
        yield f"Crawled {whole}{place}." if whole == own else f"Crawled {whole}. This run: {own}{place}."
        if nulls := Counter(below("nulls/", self.counts)):
            yield "Nulls: " + ", ".join(f"{name} {count:,}" for name, count in nulls.most_common())
        if posts := self.own_counts["posts_repeated"]:
            why = "which later requests rely on or whose page did not come"
            yield f"Repeated {counted(posts, 'POST')}, {why}."

    def _paging(self) -> Iterator[str]:
        ends = [(_PAGING_ENDS[name], self.counts[f"paging/ended/{name}"]) for name in _PAGING_ENDS]
        if (lists := sum(count for _, count in ends)) or self.counts["paging/pages"]:
            why = "; ".join(f"{text} ({count:,})" if lists > 1 else text for text, count in ends if count)
            where = f" in {lists:,} lists" if lists > 1 else ""
            end = f"ended by {why}" if why else "not yet ended"
            yield f"Paging: {counted(self.counts['paging/pages'], 'page')}{where}, {end}."
        if repeats := self.counts["paging/repeats"]:
            yield f"Left out {counted(repeats, 'repeat')} of records that an earlier page had."

    def _losses(self) -> Iterator[str]:
        if not (lost := self.counts["lost"] + self.counts["lost/expected"]):
            return
        yield f"Lost {counted(lost, 'page')}{', which the flow allows' if self.is_tolerated else ''}:"
        yield from (f"  {loss.url}: {loss.cause}" for loss in self.first_losses)
        if self.counts["lost/lists"]:
            yield f"  Not known: the pages behind {self.counts['lost/lists']:,} of these, which lead to more."
        more = f"and {lost - len(self.first_losses):,} more. " if lost > len(self.first_losses) else ""
        to_list, to_retry = (
            ("--lost ", "--retry ") if self.has_options else ("-s NARY_LOST=", "-s NARY_RETRY=")
        )
        if self.lost_file:
            yield f"  {more}All are in {self.lost_file}; {to_retry}{self.lost_file} runs just those."
        else:
            yield f"  {more}{to_list}FILE lists them all, and {to_retry}FILE runs just those."

    def _problems(self) -> Iterator[str]:
        worst_first = sorted(self.problems, key=lambda problem: not problem.fails)
        for problem in worst_first[:_PROBLEMS_SHOWN]:
            yield f"{'Problem' if problem.fails else 'Note'}: {problem.place}: {problem.message}"
        if len(worst_first) > _PROBLEMS_SHOWN:
            yield f"The log has {len(worst_first) - _PROBLEMS_SHOWN} more."

    def _last_lines(self) -> Iterator[str]:
        yield from (f"error: {error}" for error in self.errors)
        yield from (f"{name} is as it was." for name in self.unchanged_feeds)
        yield from filter(None, [self.changes])
        if self.reason == "limit":
            yield "Stopped at the limit."
        elif self.reason not in _WANTED_REASONS:
            advice = "Run the same command to go on." if self.is_lasting else ""
            yield f"Stopped before the end ({self.reason}). {advice}".rstrip()


def _pages_and_rows(counts: Counter[str]) -> str:
    return f"{counted(counts['pages'], 'page')}, {counted(counts['rows'], 'row')}"
