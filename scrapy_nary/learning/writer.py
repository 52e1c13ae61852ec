"""Writing the rules for records whose seeds and values are known, as discovery's are."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from scrapy_nary.learning.cascades import cascade_for, whole_page_cascade
from scrapy_nary.learning.examples import Example, Label
from scrapy_nary.learning.known_routes import (
    ValuePlace,
    by_word_before,
    by_words,
    from_line,
    goes_by_order,
    is_unlinked,
    whole_cells,
)
from scrapy_nary.learning.lookalikes import Lookalikes
from scrapy_nary.learning.options import LearnerOptions
from scrapy_nary.learning.paragraphs import joining
from scrapy_nary.learning.seed_set import SeedSet
from scrapy_nary.learning.stages import LearntStage, StageLearner
from scrapy_nary.learning.training_set import LabelledRow, TrainingSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.readings import FOLLOWING
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.extraction import fill
from scrapy_nary.wrapper.rules import Cascade, Stage

# The places are known, so few routes need a try.
_LIMITS = LearnerOptions(
    labels="complete",
    sample_rows=6,
    max_route_candidates=5,
    enough_route_candidates=4,
    wide_rivals=False,
    max_unlabelled=20,
    max_stage_steps=10_000,
    max_route_cost=16,
)
_FIRST_ROWS = 24  # Of all pages. A rule is checked on every record, and learnt again with some that it fails.


class KnownValue(NamedTuple):
    """A text or a list of them, and the element that is read for it or, for a list, its first item.

    A `reading` says whether the value is an attribute or a text, where the element has it as both.
    """

    value: str | tuple[str, ...]
    element: Element
    reading: str = ""


class KnownRecord(NamedTuple):
    """A column that `values` lacks is null. The seed of a detail page is its root."""

    seed: Element
    values: Mapping[str, KnownValue]


@dataclass(frozen=True)
class WrittenColumn:
    """`share` of the records that have a value, or get one, come out right, and `wrong` of them do not."""

    learnt: LearntStage
    share: float
    wrong: int


class RuleWriter:
    """`pages` have all their records, in page order. The lists in `joined` columns are read as one text.

    A record with no values is unlabelled. In a preview, so is a page with no records.
    """

    def __init__(
        self,
        pages: Mapping[View, Sequence[KnownRecord]],
        joined: Collection[str] = (),
        *,
        is_preview: bool = False,
    ) -> None:
        columns = {name: None for records in pages.values() for it in records for name in it.values}
        examples = [
            Example(view.document, labels if records or not is_preview else None, "", json=view.json)
            for view, records in pages.items()
            for labels in [tuple(_label(it, columns) for it in records if it.values)]
        ]
        self._training_set, self._joined = TrainingSet(examples, replace(_LIMITS, quick=is_preview)), joined
        self.view_of = self._training_set.view_of
        rows = (row for page in self._training_set.pages for row in page.rows)
        seeds = (it.seed for records in pages.values() for it in records if it.values)
        self._seeds = dict(zip(rows, seeds, strict=True))
        self._bounds = {
            page: [it.seed for it in records]
            for page, records in zip(self._training_set.pages, pages.values(), strict=True)
        }
        sample = self._training_set.sample
        self._learner = self._learner_of(sample[:: len(sample) // _FIRST_ROWS + 1])
        self._written: dict[str, WrittenColumn] = {}

    def column(self, name: str) -> WrittenColumn:
        """Each column is learnt when it is first asked for. One with no rule has the share 0."""
        if name not in self._written:
            written, wrong = self._checked(name, self._learner.learn(name))
            if new := [row for row in wrong if row not in self._learner.seed_set.seeds]:
                rows = [*self._learner.seed_set.seeds, *new[:: len(new) // _LIMITS.sample_rows + 1]]
                again, _ = self._checked(name, self._learner_of(rows).learn(name))
                written = max(written, again, key=lambda it: it.share)
            self._written[name] = self._with_known_routes(name, written)
        return self._written[name]

    def _with_known_routes(self, name: str, written: WrittenColumn) -> WrittenColumn:
        """They are taken if they do as well on the records."""
        stage = written.learnt.stage
        is_address = any(it.reading == "@href" for it in stage.routes[:1])
        own = self._places_of(name, is_text=False) if is_address else self._places[name]
        if not (own and stage.routes) or (first := stage.routes[0]).scope.kind not in (
            "inside",
            "after",
            "page",
        ):
            return written
        is_counted = goes_by_order(first, written.learnt.is_ambiguous)
        is_loose = first.reading in ("own", "lead", *FOLLOWING)
        if is_address:
            if not (routes := by_word_before(first, own)):
                return written
            stage = Stage(tuple(routes), kinds=stage.kinds)
        elif (first.tag == "a" or is_loose) and (cut := tuple(from_line(first, own))):
            stage = replace(
                stage, routes=cut + stage.routes if is_counted or is_loose else stage.routes + cut
            )
        elif (is_counted or written.wrong) and (routes := by_words(first, own, list(self._places.values()))):
            stage = Stage(tuple(routes), kinds=stage.kinds)
        else:
            return written
        other, _ = self._checked(name, replace(written.learnt, stage=stage))
        return other if other.wrong <= written.wrong else written

    @cached_property
    def _places(self) -> dict[str, list[ValuePlace]]:
        """For each column, those of its values that are one visible text."""
        return {name: self._places_of(name, is_text=True) for name in self._training_set.columns}

    def _places_of(self, name: str, *, is_text: bool) -> list[ValuePlace]:
        return [
            ValuePlace(row.page.index, it.pin, it.items[0])
            for row in self._seeds
            if (it := row.cells[name]) and not it.is_list
            if row.label.readings[name].startswith("@") != is_text
        ]

    def add_fallback(self, name: str, other: str, *, is_first: bool = False) -> None:
        """The first column also has the routes of the other, asked after its own or before them."""
        own, spare = self.column(name), self.column(other)
        if own.share and spare.share == 1:
            routes = own.learnt.stage.routes, spare.learnt.stage.routes
            stage = replace(own.learnt.stage, routes=routes[is_first] + routes[not is_first])
            self._written[name] = replace(own, learnt=replace(own.learnt, stage=stage))

    def take_cells(self, name: str, empty: Sequence[ValuePlace] = ()) -> None:
        """For a table's column that no rule gives well: the whole text of its cells, which loses nothing.

        A column with no value is known by its `empty` cells.
        """
        routes = tuple(whole_cells(empty or self._places[name]))
        if routes or empty:
            self._written[name] = WrittenColumn(LearntStage(Stage(routes), {}), bool(routes), 0)

    def cascade(self, columns: Sequence[str]) -> Cascade:
        """With a stage for each of these columns, and a filter that passes only the records' seeds."""
        stages = [self.column(name).learnt for name in columns]
        if self._learner.seed_set.is_detail:
            cascade = whole_page_cascade(self._seeds, columns, stages)
        else:
            cascade = cascade_for(self._training_set, self._seeds, stages)
        return joining(cascade, list(columns), self._joined)

    def stage(self, name: str) -> Stage:
        """It has no routes if no record has a value of the column."""
        return self.column(name).learnt.stage if name in self._training_set.columns else Stage(())

    def reseeded(self, cascade: Cascade) -> Cascade:
        """Its stages, with a filter for the labelled records and, if a simple one allows, the others."""
        if not self._seeds or not cascade.seed.tag:
            return replace(cascade, min_own_values=min(cascade.min_own_values, 1))
        labelled = set(self._seeds.values())
        likely = Lookalikes([it for seeds in self._bounds.values() for it in seeds if it not in labelled])
        new = cascade_for(
            self._training_set, self._seeds, [LearntStage(it, {}) for it in cascade.stages], likely
        )
        return replace(new, seed=replace(new.seed, tree=cascade.seed.tree), each_slot=cascade.each_slot)

    def _learner_of(self, rows: Sequence[LabelledRow]) -> StageLearner:
        return StageLearner(SeedSet(self._training_set, {it: self._seeds[it] for it in rows}, self._bounds))

    def _checked(self, name: str, learnt: LearntStage) -> tuple[WrittenColumn, list[LabelledRow]]:
        hits = {
            record.seed: record.hits[0]
            for page, seeds in self._bounds.items()
            for record in fill([learnt.stage], seeds, page.view)
        }
        rows = [
            (row, hit)
            for row, seed in self._seeds.items()
            if ((hit := hits[seed]) and not is_unlinked(hit)) or row.cells[name]
        ]
        wrong = [row for row, hit in rows if not (hit and (it := row.cells[name]) and it.is_value(hit.value))]
        return WrittenColumn(learnt, 1 - len(wrong) / len(rows), len(wrong)), wrong


def with_form(stage: Stage, form: Stage, *, is_first: bool) -> Stage:
    """A column that has the routes of `form` too, asked before its own or after them."""
    if not stage.routes:
        return form
    routes = form.routes + stage.routes if is_first else stage.routes + form.routes
    kinds = {*stage.kinds, *form.kinds}
    others = {*stage.other_kinds, *form.other_kinds} - kinds
    return replace(
        stage,
        routes=tuple(dict.fromkeys(routes)),
        kinds=tuple(sorted(kinds)),
        other_kinds=tuple(sorted(others)),
    )


def _label(record: KnownRecord, columns: Collection[str]) -> Label:
    values = {name: it.value if (it := record.values.get(name)) else None for name in columns}
    pins = {name: it.element for name, it in record.values.items()}
    return Label(values, "", pins, {name: it.reading for name, it in record.values.items()})
