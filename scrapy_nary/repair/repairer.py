"""Repair from end to end: find the columns, judge them, learn from them, and check what was learnt."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from scrapy_nary.errors import NaryError, WrapperError
from scrapy_nary.learning.learner import ProgressCallback
from scrapy_nary.page.document import PageSource, parse
from scrapy_nary.repair.column_checks import ColumnCheck, ColumnChecker
from scrapy_nary.repair.column_search import ColumnSearch
from scrapy_nary.repair.new_rules import CheckedWrapper, Relearner
from scrapy_nary.repair.records import wanted_records
from scrapy_nary.tables.cells import Cell
from scrapy_nary.wrapper.model import Wrapper

_GOOD = 0.98  # An attempt that agrees with the draft this well ends the search.
_ENOUGH = 0.9


class RepairError(NaryError):
    """Some columns cannot be found for sure. `doubts` has the reason for each."""

    def __init__(self, doubts: Mapping[str, str]) -> None:
        super().__init__("\n".join(f"column {name!r}: {reason}" for name, reason in doubts.items()))
        self.doubts = dict(doubts)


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
    search = ColumnSearch(wrapper, wrapper.profile, documents, known)
    if search.draft is None:
        raise RepairError({target.name: "the pages have nothing like a record" for target in search.targets})
    matches = wanted_records(search.draft, is_detail=wrapper.profile.is_detail)
    checks = _all_sure(list(ColumnChecker(search, search.draft, matches).checks()))
    best = _best(Relearner(search, [match.record for match in matches]).attempts(wrapper, progress))
    if best is None or best.agreement < _ENOUGH:
        raise RepairError(_unlearnt(best, checks))
    reasons = {it.column: it.reason for it in checks}
    return Repair(
        best.wrapper, reasons, sum(match.known is not None for match in matches), best.labels, best.matched
    )


def _all_sure(checks: Sequence[ColumnCheck]) -> Sequence[ColumnCheck]:
    if doubts := {it.column: it.reason for it in checks if not it.is_sure}:
        raise RepairError(doubts)
    return checks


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
    given = f"{best.matched} of the {best.labels} records found, and {best.strays} wrong rows"
    return {
        min(
            best.recall, key=best.recall.__getitem__
        ): f"its values were found, but the best rules give {given}"
    }
