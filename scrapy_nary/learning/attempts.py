"""Learning from the pages as they are, or from a form of them or of their labels that suits better."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from scrapy_nary.errors import TrainingError
from scrapy_nary.learning.hidden_data import with_hidden_data
from scrapy_nary.learning.paragraphs import as_lists, joining
from scrapy_nary.learning.selection import Selection
from scrapy_nary.learning.training_set import TrainingSet
from scrapy_nary.page.lines import has_lines, in_lines
from scrapy_nary.page.readings import FOLLOWING
from scrapy_nary.wrapper.report import brief
from scrapy_nary.wrapper.rules import Cascade

Select = Callable[[TrainingSet], Selection]


class Attempt(NamedTuple):
    """`selection` is in the terms of `training_set`, and `cascades` are its form for the user's pages."""

    training_set: TrainingSet
    selection: Selection
    cascades: list[Cascade]

    @property
    def faults(self) -> int:
        return self.selection.result.faults

    @property
    def rank(self) -> tuple[int, float]:
        return self.faults, self.selection.main.cost

    def on(self, tree: str) -> "Attempt":
        return self._replace(cascades=[replace(it, seed=replace(it.seed, tree=tree)) for it in self.cascades])


def best_attempt(training_set: TrainingSet, select: Select) -> Attempt:
    best = _best_attempt(training_set, select)
    missed, rows = best.selection.result.missed, sum(len(page.rows) for page in best.training_set.pages)
    if best.training_set.is_spent and 2 * len(missed) > rows:
        raise TrainingError(_no_rule(best, rows))
    return best


def _no_rule(attempt: Attempt, rows: int) -> str:
    """Names the columns that the best rules get wrong most often."""
    missed = attempt.selection.result.missed
    stages = zip(attempt.training_set.columns, attempt.selection.main.stages, strict=True)
    errors = {column: learnt.errors if learnt.stage.routes else rows for column, learnt in stages}
    worst = [repr(column) for column, count in errors.items() if 2 * count > max(errors.values())]
    where = f", most of them in {'column' + 's' * (len(worst) > 1)} {', '.join(worst)}" if worst else ""
    label, page = missed[0].label, missed[0].page
    return (
        f"{label.place}: no rule gives this row: {brief(page.shown(label.values))}. The search "
        f"reached its limit with {len(missed)} of {rows} labelled rows unmet{where}; check that the values "
        "of each row belong to one record, and that no column was sorted or shifted by itself"
    )


def _best_attempt(training_set: TrainingSet, select: Select) -> Attempt:
    if (other := with_hidden_data(training_set)) is not None:
        return _whole_or_joined(other, select).on("unpacked")
    best = _whole_or_joined(training_set, select)
    examples = [page.example for page in training_set.pages]
    may_gain = _reads_parts(best.selection) if best.faults else _has_odd_line(best.selection)
    if may_gain and any(has_lines(it.document) for it in examples):
        by_lines = TrainingSet([it.on(in_lines(it.document)[0], {}) for it in examples], training_set.options)
        with suppress(TrainingError):  # A value that runs over several lines is not found there.
            attempt = _attempt(by_lines, select)
            if attempt.rank < best.rank and all(it.seed.tree == "page" for it in attempt.cascades):
                return attempt.on("lines")
    return best


def _attempt(training_set: TrainingSet, select: Select) -> Attempt:
    selection = select(training_set)
    return Attempt(training_set, selection, selection.cascades)


def _whole_or_joined(training_set: TrainingSet, select: Select) -> Attempt:
    if (lists := as_lists(training_set)) is None:
        return _attempt(training_set, select)
    listed, columns = lists
    joined = _attempt(listed, select)
    attempts = [joined._replace(cascades=[joining(it, listed.columns, columns) for it in joined.cascades])]
    with suppress(TrainingError):  # Paragraphs with something else between them are not found as one text.
        attempts.insert(0, _attempt(training_set, select))
    return min(attempts, key=lambda attempt: attempt.rank)


def _reads_parts(selection: Selection) -> bool:
    """Whether some value is no element's whole text or attribute, as it would be in a line of plain text."""
    routes = [stage.routes for stage in selection.main.cascade.stages if not stage.shared]
    return not routes or any(
        not its or its[0].regexp or its[0].reading in ("own", "lead", *FOLLOWING) for its in routes
    )


def _has_odd_line(selection: Selection) -> bool:
    """Whether a column needs two routes for its lines, as the first line follows no break."""
    stages = selection.main.cascade.stages
    return any(len({it.reading in FOLLOWING for it in stage.routes if it.regexp}) > 1 for stage in stages)
