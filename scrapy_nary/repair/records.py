"""Which records of the drafts are wanted. The rest are headers, or lists of other things that look alike."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain
from statistics import median

from scrapy_nary.drift.profile import path_digest
from scrapy_nary.model import Wrapper
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.signature import step
from scrapy_nary.repair.columns import MOST
from scrapy_nary.repair.drafts import Draft, DraftRecord
from scrapy_nary.repair.offers import LEAST_GAIN
from scrapy_nary.wrapper.filters import Test
from scrapy_nary.wrapper.profile import Profile

_NOT_HIDDEN = Test("self", "hidden", "", negated=True)


def wanted_records(drafts: Sequence[Draft], old: Wrapper) -> list[DraftRecord]:
    """Those of the best draft, and the whole and likely ones that other drafts have in other markup."""
    best, *others = drafts
    floor = min(median([it.score for it in best.records] or [0]), 0) + LEAST_GAIN
    records = [it for it in best.records if it.score > floor]
    if not (records and others):
        return records
    least = max(median(it.score for it in records), 0) / 2
    for draft in others:
        taken = {key for record in records for key in record.extent}
        seen = {record.own[0].value for record in records}
        whole = [it for it in draft.records if it.score > least and not draft.lacking(it)]
        records += [it for it in whole if it.own[0].value not in seen and taken.isdisjoint(it.extent)]
    lists = defaultdict(list)
    for record in records:
        lists[_container(record)].append(record)
    main = max(lists.values(), key=lambda some: sum(it.score for it in some))
    records = [it for some in lists.values() if some is main or _is_like(some, main) for it in some]
    return _not_left_out(records, old, best.pages[0].profile)


def _container(record: DraftRecord) -> Hashable:
    """The same for the records of one list, and of the lists that are made like it."""
    line = list(record.own[0].place.element.iterancestors())[2:-2]
    return _has_old_headers(record), *map(step, line)


def _has_old_headers(record: DraftRecord) -> bool:
    old_tables = {table for it in record.cells for table in it.column.usual("table", MOST)}
    return not old_tables.isdisjoint(record.own[0].clues["table"])


def _is_like(some: Sequence[DraftRecord], main: Sequence[DraftRecord]) -> bool:
    """Whether another list is half as good, and is no table with other headers."""
    is_other_table = (
        _has_old_headers(main[0]) and some[0].own[0].clues["table"] and not _has_old_headers(some[0])
    )
    score, main_score = (median(record.score for record in it) for it in (some, main))
    return not is_other_table and 2 * score > main_score + LEAST_GAIN


def _not_left_out(records: list[DraftRecord], old: Wrapper, profile: Profile) -> list[DraftRecord]:
    """Without those that the old rules leave out on purpose: hidden ones, or a few in the old markup."""
    if all(_NOT_HIDDEN in clause for it in old.cascades for clause in it.seed.filter):
        records = [it for it in records if not PROPERTIES["hidden"](it.own[0].place.element, it.page.view)]
    read = {text for page in {it.page for it in records} for row in page.old_rows for text in chain(*row)}
    unread = {it for it in records if read.isdisjoint(it.own)}
    paths = {path_digest(it.own[0].place.element) for it in unread}
    is_meant = 2 * len(unread) < len(records) and paths <= profile.record_paths | profile.other_paths
    return [it for it in records if not (is_meant and it in unread and it.known is None)]
