"""Trying the seed candidates, telling a list from a detail page, and choosing the wrapper's cascades."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from scrapy_nary.learning.absent_labels import require_on_page
from scrapy_nary.learning.cascades import (
    CascadeCandidate,
    TrainingResult,
    check,
    learn_records,
    learn_whole_page,
)
from scrapy_nary.learning.costs import total
from scrapy_nary.learning.filter_tests import is_naming
from scrapy_nary.learning.seed_candidates import Hypothesis, hypotheses
from scrapy_nary.learning.training_set import LabelledRow, TrainingSet
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.wrapper.rules import Cascade

_MAX_RECORD_SIZE = 80  # In elements.


class Trial(NamedTuple):
    """A seed candidate, and the cascade that was learnt from it."""

    seed: Hypothesis
    learnt: CascadeCandidate

    @property
    def faults(self) -> int:
        return self.learnt.outcome.faults


@dataclass
class Selection:
    cascades: list[Cascade]
    main: CascadeCandidate
    outcome: TrainingResult


class CascadeSearch:
    def __init__(self, training_set: TrainingSet, *, step: Callable[[], None]) -> None:
        self.training_set, self.options, self.step = training_set, training_set.options, step
        self._hypotheses: dict[tuple[tuple[LabelledRow, ...], bool], list[Hypothesis]] = {}

    def select(self) -> Selection:
        require_on_page([*self.training_set.sample, *self.training_set.swapped])
        if all(len(page.rows) <= 1 for page in self.training_set.pages):
            return self._for_single_rows()
        tried = self._try(self.training_set.sample)
        for _ in range(2):
            if not self._widen_sample(_best(tried).learnt.outcome.missed):
                break
            tried = self._try(self.training_set.sample)
        if _best(tried).faults > max(1, len(self.training_set.sample) / 8) and not self.options.quick:
            tried += self._try(
                self.training_set.sample, most=self.options.retry_seed_candidates, elsewhere=True
            )
        hypothesis, main = _best(tried)
        selection = Selection([main.cascade], main, main.outcome)
        while (
            selection.outcome.missed
            and len(selection.cascades) < self.options.max_cascades
            and self._cover(selection)
        ):
            pass
        self._add_rescue(selection, hypothesis, tried)
        return selection

    def _try(
        self,
        rows: Sequence[LabelledRow],
        allowed: Callable[[Hypothesis], bool] = bool,
        most: int | None = None,
        elsewhere: bool = False,
    ) -> list[Trial]:
        tried: list[Trial] = []
        key = tuple(rows), elsewhere
        if (found := self._hypotheses.get(key)) is None:
            found = self._hypotheses[key] = hypotheses(rows, self.training_set.columns, elsewhere=elsewhere)
        for hypothesis in islice(filter(allowed, found), most or self.options.max_seed_candidates):
            if self._should_stop(tried, hypothesis):
                break
            tried.append(Trial(hypothesis, learn_records(self.training_set, hypothesis.seeds)))
            self.step()
        return tried

    def _should_stop(self, tried: list[Trial], following: Hypothesis) -> bool:
        if not tried:
            return False
        limits, (hypothesis, best) = self.options, _best(tried)
        has_enough = len(tried) >= limits.enough_seed_candidates
        if best.outcome.faults:
            alike = sum(attempt.outcome.missed == best.outcome.missed for _, attempt in tried)
            return alike >= limits.retry_seed_candidates or (limits.quick and has_enough)
        if len(following.seeds) < 0.8 * len(hypothesis.seeds) and len(hypothesis.seeds) >= 10:
            return True  # From here on, seeds that many rows have none of.
        is_plain = total(best.features) < limits.plain_seed_cost and all(
            learnt.is_exact_within(limits.plain_stage_cost) and not learnt.vague for learnt in best.stages
        )
        # A value that every row shares may be the header of a cross table, whose cells are finer seeds.
        is_plain = is_plain and not (any(_sharing(best)) and best.lookalikes.wanted and len(tried) < 3)
        if is_plain and (self.options.quick or _holds_record(best.cascade)):
            return True
        return has_enough or following.cost > hypothesis.cost + limits.seed_margin

    def _widen_sample(self, missed: Sequence[LabelledRow]) -> bool:
        """Bring failing rows into the sample, so that the next round learns from them."""
        new = [row for row in missed if row not in row.page.sample and row not in self.training_set.swapped]
        require_on_page(new)
        for row in new[:: len(new) // 20 + 1]:
            row.page.sample.append(row)
        return bool(new)

    def _cover(self, selection: Selection) -> bool:
        """Add a cascade for the rows that are laid out unlike the rest."""
        rows = [row for row in selection.outcome.missed if row not in self.training_set.swapped][:60]
        for _, attempt in sorted(
            self._try(rows, most=self.options.retry_seed_candidates), key=lambda trial: trial.learnt.cost
        ):
            limit = self.options.max_extra_stage_cost
            if not all(learnt.is_exact_within(limit) for learnt in attempt.stages if learnt.stage.routes):
                continue
            cascades = [*selection.cascades, attempt.cascade]
            outcome = check(self.training_set, cascades, selection.main.lookalikes)
            grown = _added(outcome, selection.outcome)
            mended = selection.outcome.faults - outcome.faults
            if 0 < mended <= grown and (grown == mended or selection.main.lookalikes.wanted):
                selection.cascades, selection.outcome = cascades, outcome
                return True
        return False

    def _add_rescue(self, selection: Selection, chosen: Hypothesis, tried: list[Trial]) -> None:
        """Where the seed is one of the values, let another column find a record that lacks it."""
        if self.options.quick or selection.outcome.faults > 3 or _holds_record(selection.main.cascade):
            return
        stages = zip(self.training_set.columns, selection.main.cascade.stages, strict=True)
        own = [name for name, stage in stages if not stage.shared]

        def is_other(hypothesis: Hypothesis) -> bool:
            return hypothesis.column in own and _outlives(hypothesis, chosen)

        others = [trial for trial in tried if is_other(trial.seed) and not trial.faults]
        others = others or self._try(self.training_set.sample, is_other, most=1)
        filled = min(sum(name in row.filled for name in own) for row in self.training_set.sample)
        for _, attempt in sorted(others, key=lambda trial: trial.learnt.cost):
            if not _may_rescue(attempt, selection.main, self.options.rescue_margin):
                continue
            rescue = replace(attempt.cascade, least=max(1, min(filled - 1, 2)), rescues=True)
            outcome = check(self.training_set, [*selection.cascades, rescue], selection.main.lookalikes)
            adds_few = _added(outcome, selection.outcome) <= len(selection.main.lookalikes.wanted) // 3
            if adds_few and outcome.faults <= selection.outcome.faults:
                selection.cascades, selection.outcome = [*selection.cascades, rescue], outcome
                return

    def _for_single_rows(self) -> Selection:
        """One row a page is a detail page, the first row of a list, or a list that happens to have one."""
        page = learn_whole_page(self.training_set)
        self.step()
        whole = Selection([page.cascade], page, page.outcome)
        tried = [trial for trial in self._try(self.training_set.sample, may_be_record) if not trial.faults]
        if lists := [trial for trial in tried if is_list(self.training_set, trial.learnt)]:
            hypothesis, main = _best(lists)
            selection = Selection([main.cascade], main, main.outcome)
            self._add_rescue(selection, hypothesis, lists)
            return selection
        singles = [trial for trial in tried if may_repeat(trial.seed)]
        if tried and not singles and (page.outcome.faults or is_compact(_best(tried).learnt)):
            singles = self._try(self.training_set.sample, may_repeat, 2)
        singles = [trial for trial in singles if not trial.faults and not trial.learnt.lookalikes.wanted]
        singles = [trial for trial in singles if page.outcome.faults or not any(_sharing(trial.learnt))]
        if not singles or not (page.outcome.faults or is_compact(_best(singles).learnt)):
            return whole
        main = _best(singles).learnt
        routes = [route for stage in page.cascade.stages for route in stage.routes]
        is_named = all(any(is_naming(test) and test.axis == "self" for test in r.filter[0]) for r in routes)
        cascades = [main.cascade, page.cascade] if is_named and not page.outcome.faults else [main.cascade]
        return Selection(cascades, main, check(self.training_set, cascades, main.lookalikes))


def _outlives(other: Hypothesis, chosen: Hypothesis) -> bool:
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


def _may_rescue(attempt: CascadeCandidate, main: CascadeCandidate, margin: float) -> bool:
    seed = attempt.cascade.seed
    is_named = any(test.property.startswith(("class", "link")) for test in seed.filter[0])
    if seed.tag in ("a", "br") and not is_named:
        return False  # Any stray link would become a record.
    return (
        not attempt.outcome.faults
        and attempt.cost < main.cost + margin
        and _sharing(attempt) == _sharing(main)
    )


def _added(outcome: TrainingResult, before: TrainingResult) -> int:
    """How many more rows the labelled pages give."""
    return sum(
        len(rows) - len(before.records[page]) for page, rows in outcome.records.items() if page.is_labelled
    )


def _sharing(attempt: CascadeCandidate) -> list[bool]:
    return [stage.shared for stage in attempt.cascade.stages]


def _best(tried: list[Trial]) -> Trial:
    def rank(trial: Trial) -> tuple[int, int, float]:
        stages = trial.learnt.stages
        holds = _holds_record(trial.learnt.cascade) and not any(learnt.vague for learnt in stages)
        cost = trial.learnt.cost + total({"cascade.holds_record": holds})
        return trial.faults, sum(learnt.errors > 0 for learnt in stages), cost

    return min(tried, key=rank)


def _holds_record(cascade: Cascade) -> bool:
    """Whether the seed is an element around the record's own values, and so is there whichever is missing."""
    kinds = {route.scope.kind for stage in cascade.stages if not stage.shared for route in stage.routes}
    return kinds <= {"inside", "self"}


def may_be_record(hypothesis: Hypothesis) -> bool:
    return not any(seed.tag in ("title", "meta", "script") for seed in hypothesis.seeds.values())


def is_list(training_set: TrainingSet, attempt: CascadeCandidate) -> bool:
    """Whether the look-alikes are records in their own right."""
    columns = range(len(training_set.columns))
    pages = {page: records for page, records in attempt.outcome.records.items() if page.rows}
    varying = max(
        sum(len({hit.element for record in records if (hit := record.hits[n])}) > 1 for n in columns)
        for records in pages.values()
    )
    if varying < min(2, len(columns)) or min(map(len, pages.values())) < 2:
        return False
    places = {
        (len(records), records.index(attempt.outcome.matched[page.rows[0]]))
        for page, records in pages.items()
    }
    count, place = next(iter(places))
    is_fixed_field = len(pages) > 1 and len(places) == 1 and (place > 0 or count <= 3)
    is_clicked = any(row.label.pins for row in training_set.sample)
    return training_set.labels == "partial" or is_clicked or not is_fixed_field or varying > 2


def is_compact(attempt: CascadeCandidate) -> bool:
    """Whether the one record of each page is small enough for a page to list many."""
    for row, record in attempt.outcome.matched.items():
        top, index = record.seed, row.page.index
        for hit in filter(None, record.hits):
            top = None if top is None or hit.element.tag == "h1" else index.common_ancestor(top, hit.element)
        if top is None or top.tag == "html" or index.size(top) > _MAX_RECORD_SIZE:
            return False
    return True


def may_repeat(hypothesis: Hypothesis) -> bool:
    """An element around the only record may as well be the list, unless it is a row or an item."""
    return not hypothesis.lifted or all(seed.tag in ("tr", "li") for seed in hypothesis.seeds.values())
