"""Which records of a draft are wanted. The rest are headers, or lists of other things that look alike."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import fmean, median

from scrapy_nary.page.row_matching import RowMatcher, row_pattern
from scrapy_nary.page.signature import stem, step
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.drafts import Draft, DraftRecord

_SLACK = 3.0  # How far a record's score may be below nothing, and below the usual.
_POOR = 0.4  # A list of records that are worth less than this share of the main list's is another thing.
_CHANCE = 0.02


@dataclass(frozen=True, slots=True)
class MatchedRecord:
    """A record with the keys of its values, and the number of the known row that has most of them."""

    record: DraftRecord
    keys: dict[RepairColumn, str]
    known: int | None

    @property
    def is_exact(self) -> bool:
        return self.known is not None and all(it.known[self.known] == key for it, key in self.keys.items())


def wanted_records(draft: Draft, *, is_detail: bool) -> list[MatchedRecord]:
    floor = min(0.0, median(record.score for record in draft.records)) - _SLACK
    own = sum(target.fill == 1 and not target.is_shared for target in draft.choices)
    records = [it for it in draft.records if it.cells and it.score > floor and 2 * it.lacking <= max(own, 1)]
    matches = _matched(records, list(draft.choices))
    if is_detail or not matches:
        return matches
    lists = defaultdict(list)
    containers = [_container(match.record) for match in matches]
    for container, match in zip(containers, matches, strict=True):
        lists[container].append(match)
    main = max(lists.values(), key=lambda some: sum(match.record.score for match in some))
    kept = {container for container, some in lists.items() if some is main or _is_like(some, main)}
    return [match for container, match in zip(containers, matches, strict=True) if container in kept]


def _matched(records: Sequence[DraftRecord], targets: Sequence[RepairColumn]) -> list[MatchedRecord]:
    """Several records may have one known row, as when two lists show the same thing."""
    names = [target.name for target in targets]
    matcher = RowMatcher(
        dict(zip(names, row, strict=True)) for row in zip(*(it.known for it in targets), strict=True)
    )
    matches = []
    for record in records:
        keys = {target: target.key(cell[0].value) for target, cell in record.cells.items()}
        pattern = row_pattern({target.name: key for target, key in keys.items()})
        agreed = Counter({row: matcher.shared(pattern, row) for row in matcher.candidates(pattern)})
        known = next((number for number, count in agreed.most_common(1) if 2 * count >= len(keys)), None)
        matches.append(MatchedRecord(record, keys, known))
    return matches


def _container(record: DraftRecord) -> Hashable:
    """The same for the records of one list, and of the lists that are made like it."""
    candidate = record.cells[min(record.cells, key=lambda it: (it.is_shared, -it.fill, it.number))][0]
    line = list(islice(candidate.place.element.iterancestors(), 2, 30))
    return *map(step, line), *(stem(node.get("id", "")) for node in line), *candidate.clues["table"]


def _is_like(some: Sequence[MatchedRecord], main: Sequence[MatchedRecord]) -> bool:
    exact, main_exact = (fmean(match.is_exact for match in it) for it in (some, main))
    used = {match.known for match in main}
    if fmean(match.is_exact and match.known not in used for match in some) > main_exact / 2 > 0:
        return True
    is_unknown = len(some) > 2 and not exact and (1 - main_exact) ** len(some) < _CHANCE
    if is_unknown or (_has_old_table(main[0].record) and not _has_old_table(some[0].record)):
        return False
    score, main_score = (fmean(match.record.score for match in it) for it in (some, main))
    return score > _POOR * main_score - 1


def _has_old_table(record: DraftRecord) -> bool:
    """Whether the record is in a table with the header row that all had in training."""
    return any(
        clue in target.column.usual("table", 0.95)
        for target, cell in record.cells.items()
        for clue in cell[0].clues["table"]
    )
