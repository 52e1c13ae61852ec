"""Trying the seed candidates, telling a list from a detail page, and choosing the wrapper's cascades."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress, islice, starmap
from typing import NamedTuple

from scrapy_nary.learning.absent_labels import require_on_page
from scrapy_nary.learning.cascades import (
    CascadeCandidate,
    TrainingResult,
    check,
    learn_records,
    learn_whole_page,
    relearnt,
)
from scrapy_nary.learning.costs import total
from scrapy_nary.learning.detail_pages import (
    finds_one,
    is_list,
    is_titled,
    may_be_item,
    may_be_record,
    may_repeat,
    require_single_rows,
)
from scrapy_nary.learning.exclusions import MIN_JUMPS
from scrapy_nary.learning.route_ranking import ROWS_A_SLIP
from scrapy_nary.learning.seed_candidates import SeedCandidate, seed_candidates
from scrapy_nary.learning.training_set import LabelledRow, TrainingSet
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.wrapper.extraction import Record
from scrapy_nary.wrapper.routes import Hit
from scrapy_nary.wrapper.rules import Cascade, Stage
from scrapy_nary.wrapper.votes import is_of_kind


class Trial(NamedTuple):
    """A seed candidate, and the cascade that was learnt from it."""

    seed: SeedCandidate
    learnt: CascadeCandidate

    @property
    def faults(self) -> int:
        return self.learnt.result.faults


@dataclass
class Selection:
    cascades: list[Cascade]
    main: CascadeCandidate
    result: TrainingResult


class CascadeSearch:
    def __init__(self, training_set: TrainingSet, *, step: Callable[[], None]) -> None:
        self.training_set, self.options, self.step = training_set, training_set.options, step
        self._candidates: dict[tuple[tuple[LabelledRow, ...], bool], list[SeedCandidate]] = {}

    def select(self) -> Selection:
        require_on_page([*self.training_set.sample, *self.training_set.swapped])
        if self.options.records == "one":
            require_single_rows(self.training_set)
        if all(len(page.rows) <= 1 for page in self.training_set.pages):
            return self._for_single_rows()
        return self._for_lists()

    def _for_lists(self) -> Selection:
        tried = self._try(self.training_set.sample)
        for _ in range(2):
            if self.training_set.is_spent or not self._widen_sample(self._best(tried).learnt.result.missed):
                break
            tried = self._try(self.training_set.sample)
        may_retry = not (self.options.quick or self.training_set.is_spent)
        best = self._best(tried)
        is_poor = any(
            it.stage.routes and it.cost > 2 * self.options.overfit_margin for it in best.learnt.stages
        )
        if may_retry and (is_poor or best.faults > max(1, len(self.training_set.sample) / 8)):
            tried += self._try(
                self.training_set.sample, most=self.options.retry_seed_candidates, elsewhere=True
            )
        candidate, main = self._best(tried)
        selection = self._final(main)
        while (
            selection.result.missed
            and len(selection.cascades) < self.options.max_cascades
            and not self.training_set.is_spent
            and self._cover(selection)
        ):
            pass
        self._add_rescue(selection, candidate, tried)
        return selection

    def _final(self, main: CascadeCandidate) -> Selection:
        """Only the chosen seed is worth the wide search that gives rivals."""
        if not self.options.quick and not self.training_set.is_spent:
            main = relearnt(self.training_set, main, is_final=True)
        return Selection([main.cascade], main, main.result)

    def _try(
        self,
        rows: Sequence[LabelledRow],
        allowed: Callable[[SeedCandidate], bool] = bool,
        most: int | None = None,
        elsewhere: bool = False,
    ) -> list[Trial]:
        tried: list[Trial] = []
        key = tuple(rows), elsewhere
        if (found := self._candidates.get(key)) is None:
            found = self._candidates[key] = seed_candidates(
                rows, self.training_set.columns, elsewhere=elsewhere
            )
        for candidate in islice(filter(allowed, found), most or self.options.max_seed_candidates):
            if self._should_stop(tried, candidate):
                break
            tried.append(Trial(candidate, learn_records(self.training_set, candidate.seeds)))
            self.step()
        return tried

    def _best(self, tried: list[Trial]) -> Trial:
        """Of those that do not cost far more than one that is nearly right, and so spell out accidents."""
        limit = min(map(self._worth, tried))
        best, *others = sorted((trial for trial in tried if trial.learnt.cost < limit), key=_rank)
        return next((it for it in others if it.faults <= best.faults and self._completes(it, best)), best)

    def _worth(self, trial: Trial) -> float:
        """The most that another cascade may cost to mend its faults, which may be slips in the labels."""
        learnt, margin = trial.learnt, self.options.overfit_margin
        if not learnt.result.unmet(self.training_set.labels):
            return learnt.cost + margin * max(len(self.training_set.columns) / 2, 1)
        may_be_slips = ROWS_A_SLIP * trial.faults <= len(learnt.result.matched) + len(learnt.result.missed)
        return learnt.cost + margin * trial.faults if may_be_slips else math.inf

    def _completes(self, other: Trial, best: Trial) -> bool:
        """Whether it has as many full records as `best`, and more that lack only the value of its seed."""
        names, rows = self.training_set.columns, self.training_set.sample
        full = frozenset(name for name in names if all(name in row.filled for row in rows))

        def gaps(trial: Trial) -> Counter[frozenset[str]]:
            records, stages = chain(*trial.learnt.result.records.values()), trial.learnt.cascade.stages
            usual = (map(_is_usual, it.hits, stages) for it in records)
            return Counter(full.difference(compress(names, it)) for it in usual)

        ours, theirs = gaps(best), gaps(other)
        return len(full) > 2 and ours <= theirs and list(theirs - ours) == [{best.seed.column}]

    def _should_stop(self, tried: list[Trial], following: SeedCandidate) -> bool:
        if not tried:
            return False
        limits, (candidate, best) = self.options, self._best(tried)
        if best.result.faults and self.training_set.is_spent:
            return True
        has_enough = len(tried) >= limits.enough_seed_candidates
        if best.result.faults:
            alike = sum(option.result.missed == best.result.missed for _, option in tried)
            return alike >= limits.retry_seed_candidates or (limits.quick and has_enough)
        is_plain = total(best.features) < limits.plain_seed_cost and all(
            learnt.is_exact_within(limits.plain_stage_cost) and not learnt.is_ambiguous
            for learnt in best.stages
        )
        # A value that every row shares may be the header of a cross table, whose cells are finer seeds.
        may_be_cross = any(_sharing(best)) and best.lookalikes.wanted and len(tried) <= 2
        # Around a page's only labelled row, an element that finds no other may be the list itself.
        is_lone = not best.lookalikes.wanted and all(len(page.rows) <= 1 for page in self.training_set.pages)
        may_be_part = (
            best.features["cascade.jumps"] >= MIN_JUMPS or best.features["cascade.unasked_exclusions"]
        )
        if (
            is_plain
            and not (may_be_cross or is_lone or may_be_part)
            and (limits.quick or _holds_record(best))
        ):
            return True
        has_gaps = best.features.get("cascade.gaps", 0) > 1 / 2  # The seeds may suit only the labelled rows.
        return (has_enough and not has_gaps) or following.cost > candidate.cost + limits.seed_margin

    def _widen_sample(self, missed: Sequence[LabelledRow]) -> bool:
        """Bring failing rows into the sample, so that the next round learns from them."""
        new = [row for row in missed if row not in row.page.sample and row not in self.training_set.swapped]
        require_on_page(new)
        for row in new[:: len(new) // 20 + 1]:
            row.page.sample.append(row)
        return bool(new)

    def _cover(self, selection: Selection) -> bool:
        """Add a cascade for the rows that are laid out unlike the rest."""
        rows = [row for row in selection.result.missed if row not in self.training_set.swapped][:60]
        for _, option in sorted(
            self._try(rows, most=self.options.retry_seed_candidates), key=lambda trial: trial.learnt.cost
        ):
            limit = self.options.max_extra_stage_cost
            if not all(learnt.is_exact_within(limit) for learnt in option.stages if learnt.stage.routes):
                continue
            if len(rows) == 1 and any(it.features.get("test.later_position", 0) > 2 for it in option.stages):
                continue  # It only counts its way to that one row.
            cascades = [*selection.cascades, option.cascade]
            result = check(self.training_set, cascades, selection.main.lookalikes)
            grown = _added(result, selection.result)
            mended = selection.result.faults - result.faults
            if 0 < mended <= grown and (grown == mended or selection.main.lookalikes.wanted):
                selection.cascades, selection.result = cascades, result
                return True
        return False

    def _add_rescue(self, selection: Selection, chosen: SeedCandidate, tried: list[Trial]) -> None:
        """Where the seed is one of the values, let another column find a record that lacks it."""
        if selection.result.faults > 3 or _is_always_there(selection.main):
            return
        stages = zip(self.training_set.columns, selection.main.cascade.stages, strict=True)
        own = [name for name, stage in stages if not stage.shared]

        def is_other(candidate: SeedCandidate) -> bool:
            return candidate.column in own and _outlives(candidate, chosen)

        others = [trial for trial in tried if is_other(trial.seed) and not trial.faults]
        if not others and not self.options.quick:
            others = self._try(self.training_set.sample, is_other, most=1)
        filled = min(sum(name in row.filled for name in own) for row in self.training_set.sample)
        for _, option in sorted(others, key=lambda trial: trial.learnt.cost):
            if not _may_rescue(option, selection.main, self.options.rescue_margin):
                continue
            rescue = replace(option.cascade, min_own_values=max(1, min(filled - 1, 2)), near_records=True)
            result = check(self.training_set, [*selection.cascades, rescue], selection.main.lookalikes)
            adds_few = _added(result, selection.result) <= len(selection.main.lookalikes.wanted) // 3
            is_no_worse = len(result.rejected) <= len(selection.result.rejected)
            if adds_few and is_no_worse and result.faults <= selection.result.faults:
                selection.cascades, selection.result = [*selection.cascades, rescue], result
                return

    @cached_property
    def _whole(self) -> Selection:
        """Each page as one record."""
        page = learn_whole_page(self.training_set)
        self.step()
        return Selection([page.cascade], page, page.result)

    def _for_single_rows(self) -> Selection:
        """One row a page is a detail page, the first row of a list, or a list that happens to have one."""
        asked = self.options.records
        if asked == "one" or (
            asked == "auto" and is_titled(self.training_set) and not self._whole.result.faults
        ):
            return self._whole
        tried = [trial for trial in self._try(self.training_set.sample, may_be_record) if not trial.faults]
        if lists := [trial for trial in tried if is_list(self.training_set, trial.learnt)]:
            return self._rescued(lists)
        if asked == "many":
            candidates = self._try(self.training_set.sample, may_repeat) or tried
            return self._final(self._best(candidates).learnt) if candidates else self._whole
        page = self._whole.main
        if not page.result.faults and not may_be_item(page):
            return self._whole
        singles = [trial for trial in tried if may_repeat(trial.seed)]
        singles = singles or self._try(self.training_set.sample, may_repeat, 2)
        singles = [trial for trial in singles if not trial.faults and finds_one(trial.learnt)]
        singles = [trial for trial in singles if page.result.faults or not any(_sharing(trial.learnt))]
        return self._rescued(singles) if singles else self._whole

    def _rescued(self, trials: list[Trial]) -> Selection:
        candidate, main = self._best(trials)
        selection = self._final(main)
        self._add_rescue(selection, candidate, trials)
        return selection


def _is_usual(hit: Hit | None, stage: Stage) -> bool:
    return hit is not None and is_of_kind(hit, stage.kinds)


def _outlives(other: SeedCandidate, chosen: SeedCandidate) -> bool:
    """Whether these seeds can be there when the chosen are not, as they stand apart or around them."""
    pairs = [(row.page.index, seed, chosen.seeds.get(row)) for row, seed in other.seeds.items()]
    if all(
        mine is None or index.common_ancestor(seed, mine) not in (seed, mine) for index, seed, mine in pairs
    ):
        return True
    return all(
        mine is not None and seed is not mine and index.holds(seed, mine) and seed.tag not in CELL_TAGS
        for index, seed, mine in pairs
    )


def _may_rescue(option: CascadeCandidate, main: CascadeCandidate, margin: float) -> bool:
    seed = option.cascade.seed
    is_named = any(test.property.startswith(("class", "link")) for test in seed.filter[0])
    if seed.tag in ("a", "br") and not is_named:
        return False  # Any stray link would become a record.
    return (
        not option.result.faults and option.cost < main.cost + margin and _sharing(option) == _sharing(main)
    )


def _added(result: TrainingResult, before: TrainingResult) -> int:
    """How many more rows the labelled pages give."""
    return sum(
        len(rows) - len(before.records[page]) for page, rows in result.records.items() if page.is_labelled
    )


def _sharing(option: CascadeCandidate) -> list[bool]:
    return [stage.shared for stage in option.cascade.stages]


def _rank(trial: Trial) -> tuple[int, int, float]:
    stages = trial.learnt.stages
    seed = {
        "cascade.holds_record": _holds_record(trial.learnt),
        "cascade.always_there": _is_always_there(trial.learnt),
    }
    cost = trial.learnt.cost + (0 if any(learnt.is_ambiguous for learnt in stages) else total(seed))
    return trial.faults, sum(learnt.errors > 0 for learnt in stages), cost


def _holds_record(option: CascadeCandidate) -> bool:
    """Whether the seed is around the record's own values, or heads the column of a table that has them."""
    kinds = {it.scope.kind for stage in option.cascade.stages if not stage.shared for it in stage.routes}
    slots = (row.page.view.slot(record.seed) for row, record in option.result.matched.items())
    if kinds & {"column", "down"} and all(slot and not slot.row for slot in slots):
        kinds -= {"column", "down"}
    return kinds <= {"inside", "self"}


def _is_always_there(option: CascadeCandidate) -> bool:
    """Whether a record has its seed whichever value it lacks, as it has a box of several values."""

    def is_box(row: LabelledRow, record: Record) -> bool:
        held = {hit.element for hit in record.hits if hit and row.page.index.holds(record.seed, hit.element)}
        return len(held - {record.seed}) > 1

    return _holds_record(option) or all(starmap(is_box, option.result.matched.items()))
