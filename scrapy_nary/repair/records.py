"""Which records of the drafts are wanted. The rest are headers, or lists of other things that look alike."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import islice
from statistics import fmean, median

from scrapy_nary.drift.profile import path_digest
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.signature import stem, step
from scrapy_nary.repair.candidates import TakenSpans, TextCandidate
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.drafts import Draft, DraftRecord
from scrapy_nary.wrapper.filters import Test
from scrapy_nary.wrapper.model import Wrapper
from scrapy_nary.wrapper.profile import digest

_SLACK = 3.0  # How far a record's score may be below nothing, and below the usual.
_POOR = 0.4  # A list of records that are worth less than this share of the main list's is another thing.
_AS_GOOD = 0.7
_CHANCE = 0.02
_NOT_HIDDEN = Test("self", "hidden", "", negated=True)


def wanted_records(drafts: Sequence[Draft], old: Wrapper, *, is_detail: bool) -> list[DraftRecord]:
    """Those of the best draft, and those in other markup that are as good, in page order."""
    best = drafts[0]
    floor = min(0.0, median([record.score for record in best.records] or [0])) - _SLACK
    own = sum(target.fill == 1 and not target.is_shared for target in best.choices)
    records = [
        it
        for it in best.records
        if it.cells
        and it.score > floor
        and (2 * it.lacking <= max(own, 1) or (is_detail and it.known is not None))
    ]
    if is_detail or not (records := [it for it in records if not _is_placeholder(it)]):
        return records
    least = _AS_GOOD * max(median(it.score for it in records), 1)
    for draft in drafts[1:]:
        taken = TakenSpans(item for record in records for item in _own(record))
        seen = {_own(record)[0].value for record in records}
        matched = {None, *(record.known for record in records)}
        proved = {_container(it) for it in draft.records if it.cells and it.known not in matched}
        records += [
            it
            for it in draft.records
            if (it.score > least or (it.score > 0 and _container(it) in proved))
            and all(target in it.cells for target in best.choices if target.fill == 1)
            and not any(taken.overlap(item) for item in _own(it))
            and _own(it)[0].value not in seen
        ]
    records = _not_left_out(records, old) or records
    lists = defaultdict(list)
    for record in records:
        lists[_container(record)].append(record)
    main = max(lists.values(), key=lambda some: sum(it.score for it in some))
    kept = [it for some in lists.values() if some is main or _is_like(some, main) for it in some]
    return sorted(kept, key=lambda it: _own(it)[0].place.order)


def _not_left_out(records: Sequence[DraftRecord], old: Wrapper) -> list[DraftRecord]:
    """Without those that the old rules leave out on purpose: hidden ones, or adverts in the old markup."""
    if all(_NOT_HIDDEN in clause for it in old.cascades for clause in it.seed.filter):
        records = [it for it in records if not PROPERTIES["hidden"](_own(it)[0].place.element, it.page.view)]
    rows = (row for page in {it.page for it in records} for row in page.old_rows)
    read = {item for row in rows for cell in row for item in cell}
    unread = [it for it in records if read.isdisjoint(_own(it))]
    paths = old.profile.record_paths | old.profile.other_paths if old.profile else frozenset()
    known, known_unread = (sum(it.known is not None for it in some) for some in (records, unread))
    is_meant = 8 * known_unread < 4 * len(unread) < known and all(
        path_digest(_own(it)[0].place.element) in paths for it in unread
    )
    return [it for it in records if not (is_meant and it in unread)]


def _is_placeholder(record: DraftRecord) -> bool:
    """Whether it lacks a value, and has a text that stood only outside the old records, such as a dash."""
    return record.lacking > 0 and any(
        digest(cell[0].value) in it.template for it, cell in record.cells.items()
    )


def _own(record: DraftRecord) -> list[TextCandidate]:
    """Its values that no other record shares, first that of the column which is most often filled."""
    targets = sorted(record.cells, key=lambda it: (it.is_shared, -it.fill, it.number))
    return [record.cells[it][0] for it in targets if not it.is_shared or it is targets[0]]


def _container(record: DraftRecord) -> Hashable:
    """The same for the records of one list, and of the lists that are made like it."""
    candidate = _own(record)[0]
    line = list(islice(candidate.place.element.iterancestors(), 2, 30))
    return *map(step, line), *(stem(node.get("id", "")) for node in line), *candidate.clues["table"]


def _is_exact(record: DraftRecord) -> bool:
    return all(record.known in it.rows_with(cell[0].value) for it, cell in record.cells.items())


def _is_like(some: Sequence[DraftRecord], main: Sequence[DraftRecord]) -> bool:
    exact, main_exact = (fmean(map(_is_exact, it)) for it in (some, main))
    used = {record.known for record in main}
    if fmean(_is_exact(it) and it.known not in used for it in some) > main_exact / 2 > 0:
        return True
    is_unknown = len(some) > 2 and not exact and (1 - main_exact) ** len(some) < _CHANCE
    if (
        is_unknown
        or (_has_old_table(main[0]) and not _has_old_table(some[0]))
        or _has_other_headers(some, main)
    ):
        return False
    score, main_score = (fmean(record.score for record in it) for it in (some, main))
    return score > _POOR * main_score - 1


def _has_old_table(record: DraftRecord) -> bool:
    """Whether the record is in a table with the header row that all had in training."""
    return any(
        clue in target.column.usual("table", 0.95)
        for target, cell in record.cells.items()
        for clue in cell[0].clues["table"]
    )


def _has_other_headers(some: Sequence[DraftRecord], main: Sequence[DraftRecord]) -> bool:
    """Whether a column's values stand under its label in the main list, and under another one here."""

    def labels(records: Sequence[DraftRecord], target: RepairColumn) -> set[str]:
        return {label for it in records for item in it.cells.get(target, ()) for label in item.clues["label"]}

    return any(
        target.labels & labels(main, target)
        and not target.labels & (here := labels(some, target))
        and here & some[0].page.template_labels
        for target in {target for record in some for target in record.cells}
    )
