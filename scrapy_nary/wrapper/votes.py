"""Filling a gap with the value that enough of a column's rivals agree on."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from scrapy_nary.page.kinds import fits
from scrapy_nary.wrapper.fallbacks import has_slipped
from scrapy_nary.wrapper.routes import Hit, Hits, follow, is_same_place
from scrapy_nary.wrapper.rules import Stage
from scrapy_nary.wrapper.scopes import Frame

# Both are part of the wrapper format. The votes that no rival has are those of the column's own routes.
ALL_VOTES, QUORUM = 100, 35


def apply_votes(stages: Sequence[Stage], columns: list[Hits], frame: Frame) -> None:
    """Mend `columns` in place. A seed that has no value of its own is no record, and gets none."""
    asking = [n for n, stage in enumerate(stages) if sum(stage.votes) >= QUORUM and not all(columns[n])]
    if not asking:
        return
    own = [column for stage, column in zip(stages, columns, strict=True) if not stage.shared]
    has_value = list(map(any, zip(*own or columns, strict=True)))
    for index in asking:
        gaps = [row for row, hit in enumerate(columns[index]) if hit is None and has_value[row]]
        _fill(index, gaps, stages, columns, frame)


def _fill(index: int, gaps: list[int], stages: Sequence[Stage], columns: list[Hits], frame: Frame) -> None:
    """The rivals with most votes come first, and the rest are not asked once they cannot decide."""
    stage, column, left = stages[index], columns[index], sum(stages[index].votes)
    of_other_rows = set() if stage.shared else {hit.element for hit in column if hit}
    tallies: dict[int, Counter[str]] = defaultdict(Counter)
    firsts: dict[tuple[int, str], Hit] = {}
    for rival, votes in zip(stage.rivals, stage.votes, strict=True):
        gaps = [n for n in gaps if not column[n] and left + max(tallies[n].values(), default=0) >= QUORUM]
        for row, hit in zip(gaps, follow(rival, frame, gaps) if gaps else (), strict=True):
            if hit is None or hit.element in of_other_rows or not is_of_kind(hit, stage.kinds):
                continue
            held = ((it[row], its) for it, its in zip(columns, stages, strict=True))
            if not any(it and is_from(hit, it) and not has_slipped(it, its) for it, its in held):
                tallies[row][value := str(hit.value)] += votes
                first = firsts.setdefault((row, value), hit)
                column[row] = first if tallies[row][value] >= QUORUM else None
        left -= votes


def is_from(hit: Hit, other: Hit) -> bool:
    """Whether it is the other value, or is cut out of it, as a number may be out of a name."""
    is_part = bool(hit.route.regexp) and str(hit.value) in str(other.value)
    return is_same_place(replace(hit, value=other.value) if is_part else hit, other)


def is_of_kind(hit: Hit, kinds: Sequence[str]) -> bool:
    return not isinstance(hit.value, str) or fits(hit.value, kinds)
