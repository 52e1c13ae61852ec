"""Repair from end to end: find the columns, judge them, learn from them, and check what was learnt."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

from scrapy_nary.errors import NaryError, PageError, TrainingError, WrapperError
from scrapy_nary.garbage import rare_collections
from scrapy_nary.learning.examples import Example, Label
from scrapy_nary.learning.learner import ProgressCallback, learn
from scrapy_nary.learning.options import Labels
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import PageSource, parse
from scrapy_nary.repair.checks import PageRecords, WrapperCheck
from scrapy_nary.repair.columns import KnownRow, RepairColumn, rows_on_pages
from scrapy_nary.repair.drafts import drafts_of
from scrapy_nary.repair.judge import Judge, Verdict
from scrapy_nary.repair.known_rows import KnownRowFinder
from scrapy_nary.repair.old_rules import profiled, with_old_routes
from scrapy_nary.repair.pages import NewPage
from scrapy_nary.repair.records import wanted_records
from scrapy_nary.repair.scores import Background, ColumnScorer
from scrapy_nary.wrapper.rules import Cascade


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
    The pages have no value of the `unchecked` columns, so that their rules could not be tried.
    """

    wrapper: Wrapper
    reasons: Mapping[str, str]
    known: int
    records: int
    reproduced: int
    unchecked: list[str]


@rare_collections()
def repair(
    wrapper: Wrapper,
    pages: Iterable[PageSource],
    *,
    known: Iterable[KnownRow] = (),
    progress: ProgressCallback | None = None,
) -> Repair:
    """Learn the same columns from unlabelled pages of the changed site, or raise RepairError."""
    search = ColumnSearch(wrapper, pages, known)
    verdicts = {it: search.judge.verdict(it) for it in search.scorers}
    reasons = {it.name: reason for it, (_, reason) in verdicts.items()}
    columns: dict[Verdict, list[RepairColumn]] = {"found": [], "absent": [], "doubted": []}
    for target, (verdict, _) in verdicts.items():
        columns[verdict].append(target)
    found, absent = columns["found"], [it.name for it in columns["absent"]]
    known_count = sum(it.known in range(len(search.known)) for it in search.records)
    if doubted := columns["doubted"] if found else list(verdicts):
        raise RepairError({it.name: reasons[it.name] for it in doubted}, known_count)
    records = {page: [it for it in search.records if it.page is page] for page in search.pages}
    faults = [(it.name, "its values were found, but no rule reads them") for it in found]
    for cascades in _attempts(wrapper, records, found, progress):
        check = WrapperCheck(profiled(cascades, wrapper, absent, [it.view for it in records]), records, found)
        if not (faults := [*check.faults(), *check.doubts()]):
            return Repair(check.wrapper, reasons, known_count, len(search.records), check.matched, absent)
    raise RepairError(dict(reversed(faults)), known_count)


class ColumnSearch:
    """The `records` of the new pages, with the likeliest texts for the old wrapper's columns."""

    def __init__(self, old: Wrapper, pages: Iterable[PageSource], known: Iterable[KnownRow]) -> None:
        if (profile := old.profile) is None:
            raise WrapperError("the wrapper has no profile of its training pages; label new pages, and train")
        self.pages = [NewPage(parse(it, f"page {n}"), old, profile) for n, it in enumerate(pages, 1)]
        if not self.pages:
            raise PageError("no page was given; give a few pages of the changed site")
        self.known = rows_on_pages(known, old, self.pages)
        filled = (number for number, it in enumerate(profile.columns) if it.filled)
        targets = [RepairColumn(old, profile, number, self.known) for number in filled]
        background = Background(profile, self.pages, {it.attribute for it in targets})
        self.scorers = {it: ColumnScorer(it, background, self.pages) for it in targets}
        self.drafts = drafts_of(self.pages, self.scorers)
        self.records = KnownRowFinder(self.pages, wanted_records(self.drafts, old), self.scorers).completed()
        self.judge = Judge(self.drafts[0], self.records)


def _attempts(
    old: Wrapper, records: PageRecords, found: list[RepairColumn], progress: ProgressCallback | None
) -> Iterator[Sequence[Cascade]]:
    """The old rules, if they give just these records; new ones that may add some; and some that may not."""
    if WrapperCheck(old, records, found).is_exact:
        yield [
            replace(it, seed=replace(it.seed, mends_end_tags=True, reads_frameworks=True))
            for it in old.cascades
        ]
    examples, nulls = [], dict.fromkeys(set(old.columns) - {it.name for it in found})
    header = Label(dict.fromkeys(old.columns), "")  # It names the columns, in their order.
    # A rule that must find some values itself may not be one that reads copies of the others.
    pinned = [it for it in found if any(not one.values([it]) for one in chain(*records.values()))]
    for page, some in records.items():
        labels = [Label(it.values(found) | nulls, page.document.name, it.elements(pinned)) for it in some]
        examples.append(Example(page.document, (header, *labels) if labels else None, page.document.name))
    is_detail = found[0].profile.is_detail
    modes: list[Labels] = ["auto"] if is_detail else ["auto", "complete"]
    with suppress(TrainingError):  # The caller says that no rule reads the values.
        for mode in modes:
            new = learn(examples, labels=mode, records="one" if is_detail else "many", progress=progress)
            yield [with_old_routes(it, old, [page.view for page in records]) for it in new.cascades]
