"""Repair from end to end: find the columns, judge them, learn from them, and check what was learnt."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from scrapy_nary.errors import NaryError, PageError, WrapperError
from scrapy_nary.learning.learner import ProgressCallback
from scrapy_nary.page.document import PageSource, parse
from scrapy_nary.repair.candidates import NewPage
from scrapy_nary.repair.column_checks import ColumnCheck, ColumnChecker, cut_short
from scrapy_nary.repair.column_search import ColumnSearch
from scrapy_nary.repair.new_rules import CheckedWrapper, Relearner
from scrapy_nary.repair.records import wanted_records
from scrapy_nary.tables.cells import Cell
from scrapy_nary.wrapper.model import Wrapper

_GOOD = 0.98  # An attempt that agrees with the draft this well ends the search.
_ENOUGH = 0.9


class RepairError(NaryError):
    """Some columns cannot be found for sure. `doubts` has the reason for each.

    `known` is the number of known rows that have values on the pages.
    """

    def __init__(self, doubts: Mapping[str, str], known: int = 0) -> None:
        super().__init__("\n".join(f"column {name!r}: {reason}" for name, reason in doubts.items()))
        self.doubts, self.known = dict(doubts), known


@dataclass(frozen=True, slots=True)
class Repair:
    """`reasons` says how each column was found.

    Of the `records` on the pages, `known` were among the known rows, and the wrapper gives `reproduced`.
    """

    wrapper: Wrapper
    reasons: Mapping[str, str]
    known: int
    records: int
    reproduced: int

    @property
    def unchecked(self) -> list[str]:
        """The columns that the pages have no value of, so that their rules could not be tried."""
        columns = self.wrapper.profile.columns if self.wrapper.profile else ()
        return [name for name, it in zip(self.wrapper.columns, columns, strict=False) if it.is_unchecked]


def repair(
    wrapper: Wrapper,
    pages: Iterable[PageSource],
    *,
    known: Iterable[Mapping[str, Cell]] = (),
    progress: ProgressCallback | None = None,
) -> Repair:
    """Learn the same columns from unlabelled pages of the changed site, or raise RepairError."""
    if wrapper.profile is None:
        raise WrapperError("the wrapper has no profile of its training pages; label new pages, and train")
    documents = [parse(page, f"page {number}") for number, page in enumerate(pages, 1)]
    if not documents:
        raise PageError("no page was given; give a few pages of the changed site")
    new_pages = [NewPage(document, wrapper, wrapper.profile) for document in documents]
    attempt = _Attempt(wrapper, new_pages, known)
    try:
        return attempt.result(progress)
    except RepairError:
        if attempt.search.known and "lost" not in attempt.verdicts:
            with suppress(RepairError):  # Rows that are far out of date may mislead.
                return _Attempt(wrapper, new_pages, ()).result(progress)
        raise


class _Attempt:
    def __init__(self, old: Wrapper, pages: Sequence[NewPage], known: Iterable[Mapping[str, Cell]]) -> None:
        self.old, self.search = old, ColumnSearch(old, pages, known)
        self.records = wanted_records(self.search.drafts, old, is_detail=self.search.profile.is_detail)
        self.checks = list(ColumnChecker(self.search, self.records).checks())
        self.verdicts = {it.verdict for it in self.checks}

    def result(self, progress: ProgressCallback | None) -> Repair:
        if doubts := {it.column: it.reason for it in self.checks if it.verdict not in ("sure", "absent")}:
            raise RepairError(doubts, len(self.search.known))
        absent = [it.column for it in self.checks if it.verdict == "absent"]
        if len(absent) == len(self.checks):
            raise RepairError({it.column: it.reason for it in self.checks}, len(self.search.known))
        best = _best(Relearner(self.search, self.records, absent).attempts(self.old, progress))
        if best is None or best.agreement < _ENOUGH:
            raise RepairError(_unlearnt(best, self.checks), len(self.search.known))
        reasons = {it.column: it.reason for it in self.checks}
        known = sum(it.known is not None and it.known < len(self.search.known) for it in self.records)
        return Repair(best.wrapper, reasons, known, best.labels, best.matched)


def _best(attempts: Iterable[CheckedWrapper]) -> CheckedWrapper | None:
    best = None
    for attempt in attempts:
        if best is None or attempt.agreement > best.agreement:
            best = attempt
        if best.agreement >= _GOOD:
            break
    return best


def _unlearnt(best: CheckedWrapper | None, checks: Sequence[ColumnCheck]) -> dict[str, str]:
    if best is None:
        return {it.column: "its values were found, but no rule reads them" for it in checks}
    if best.cut:
        return {column: cut_short(value) for column, value in best.cut.items()}
    given = f"{best.matched} of the {best.labels} records found, and {best.strays} wrong rows"
    return {
        min(
            best.recall, key=best.recall.__getitem__
        ): f"its values were found, but the best rules give {given}"
    }
