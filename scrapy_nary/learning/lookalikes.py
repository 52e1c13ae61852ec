"""Unlabelled records that look like the labelled ones: are they wanted too, or headers, menus and junk?"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from scrapy_nary.learning.exclusions import MIN_JUMPS, SHOWN, ExclusionFinder
from scrapy_nary.learning.filter_search import Option, ScoredClause, conjunctions
from scrapy_nary.learning.filter_tests import is_about_text, is_naming, is_positional
from scrapy_nary.learning.record_grades import RecordGrades
from scrapy_nary.learning.seed_filter import ElementPool
from scrapy_nary.learning.training_set import TrainingPage
from scrapy_nary.page.document import Element
from scrapy_nary.page.signature import step
from scrapy_nary.page.vocabulary import names_advert
from scrapy_nary.wrapper.filters import UPWARD, Test

# The most that a test may cost which widens a rejection, or which drops only some of the look-alikes.
_MAX_REJECTING_COST = 3.0
_MAX_DROPPING_COST = 4.5
# A rule that drops them all may cost more, the less likely it is that the labels fit it by chance.
_BASE_RULE_COST, _RULE_COST_A_BIT, _MAX_RULE_COST = 1.6, 0.45, 7.0


@dataclass
class Lookalikes:
    """What to do with the unlabelled records. `unwanted` were parted from the labelled ones by `reasons`.

    Of those, the `exclusions` go into the seeds' filter as they are.
    """

    wanted: list[Element] = field(default_factory=list)
    unwanted: list[Element] = field(default_factory=list)
    non_records: list[Element] = field(default_factory=list)
    reasons: list[Test] = field(default_factory=list)
    exclusions: list[Test] = field(default_factory=list)

    def drop(self, seeds: Collection[Element], reason: Test) -> None:
        self.unwanted += [seed for seed in self.wanted if seed in seeds]
        self.wanted = [seed for seed in self.wanted if seed not in seeds]
        self.reasons.append(reason)


class LookalikeSorter:
    def __init__(self, grades: RecordGrades) -> None:
        self.grades = grades
        self.training_set, self.labelled, self.pages = grades.training_set, grades.labelled, grades.pages
        self._plausible = grades.plausible()

    def sort(self, rejected: Sequence[Element]) -> Lookalikes:
        lookalikes = Lookalikes()
        for seed, page in self.pages.items():
            if seed in self.labelled:
                continue
            if seed not in self._plausible or (page.is_labelled and not page.rows):
                lookalikes.non_records.append(seed)
            else:
                lookalikes.wanted.append(seed)
        labels, finder = self.training_set.labels, ExclusionFinder(self.grades, set(lookalikes.wanted))
        for test in finder.unasked() if lookalikes.wanted and labels != "partial" else ():
            _exclude(lookalikes, finder, test)
        if labels != "partial" and (copies := finder.copies().intersection(lookalikes.wanted)):
            self._drop_copies(lookalikes, copies, finder)
        if labels == "complete":
            lookalikes.unwanted += [seed for seed in lookalikes.wanted if self.pages[seed].is_labelled]
            lookalikes.wanted = [seed for seed in lookalikes.wanted if not self.pages[seed].is_labelled]
        if labels == "auto" and any(self.pages[seed].is_labelled for seed in lookalikes.wanted):
            self._separate(lookalikes)
        if left := set(rejected).intersection(lookalikes.wanted):
            self._reject(lookalikes, left, finder)
        return lookalikes

    def _reject(self, lookalikes: Lookalikes, rejected: set[Element], finder: ExclusionFinder) -> None:
        """Drop the rejected records that a simple rule tells from the labelled ones, and their like.

        Any other stays wanted, since a filter that is bent around it would lose right rows too.
        """
        pool = ElementPool(
            self.training_set, {seed: self.pages[seed] for seed in (*self.labelled, *lookalikes.wanted)}
        )
        for option in pool.options(self.labelled, rejected):
            if option.cost >= _MAX_REJECTING_COST or not self._is_simple(option, pool):
                continue
            test, lost = option.test, set(pool.members(~option.mask))
            # What the labelled records happen to share says nothing against the others of their list.
            is_apart = test.negated or lost <= rejected or self._are_elsewhere(lost)
            if is_apart and not rejected.intersection(lookalikes.wanted).isdisjoint(lost):
                lookalikes.drop(lost, test)
        for test in finder.for_rejected(rejected):
            if not all(finder.passes(test, seed) for seed in rejected.intersection(lookalikes.wanted)):
                _exclude(lookalikes, finder, test)

    def _drop_copies(self, lookalikes: Lookalikes, copies: set[Element], finder: ExclusionFinder) -> None:
        """Those that are hidden, or whose list has a name of its own that several pages share."""
        kept = [it for it in lookalikes.wanted if it not in copies and self.pages[it].is_labelled]
        pool = ElementPool(
            self.training_set, {it: self.pages[it] for it in (*self.labelled, *lookalikes.wanted)}
        )
        options = pool.options([*self.labelled, *kept], copies)
        named = (
            it.test for it in options if it.test.axis in UPWARD and is_naming(it.test._replace(negated=False))
        )
        for test in SHOWN, *named:
            lost = [it for it in copies.intersection(lookalikes.wanted) if not finder.passes(test, it)]
            is_template = test == SHOWN or len(set(map(self.pages.get, lost))) > 1
            if lost and is_template and all(finder.passes(test, it) for it in self.labelled):
                _exclude(lookalikes, finder, test)

    def _are_elsewhere(self, seeds: Collection[Element]) -> bool:
        """Whether none of these is in the list of a labelled record."""
        lists = set(map(self.grades.container, self.labelled))
        return lists.isdisjoint(map(self.grades.container, seeds))

    def _separate(self, lookalikes: Lookalikes) -> None:
        """Part the look-alikes from the labelled records, if a simple rule does that is not about place."""
        pool = ElementPool(
            self.training_set, {seed: self.pages[seed] for seed in (*self.labelled, *lookalikes.wanted)}
        )
        doubted = [seed for seed in lookalikes.wanted if self.pages[seed].is_labelled]
        choices = [option for option in pool.options(self.labelled, doubted) if self._is_simple(option, pool)]
        pages = [
            pool.mask(it for it in lookalikes.wanted if self.pages[it] is page)
            for page in self.training_set.pages
            if not page.is_labelled
        ]
        choices = [
            it for it in choices if all(it.mask & page for page in pages if page)
        ]  # None may be emptied.
        if any(self._may_be_chance(option.test) for option in choices):
            twins = pool.mask(self.grades.twins())
            choices = [it for it in choices if not (twins & ~it.mask and self._may_be_chance(it.test))]
        drop = pool.mask(doubted)
        best = _best_clause(pool, choices, drop)
        clause, mask = best.clause, best.mask
        if best.errors or best.cost > min(
            _MAX_RULE_COST, _BASE_RULE_COST + _RULE_COST_A_BIT * self._surprise(doubted)
        ):
            clause, mask = (), pool.all
            for option in choices:
                lost = pool.members(mask & ~option.mask)
                if not lost or option.cost >= _MAX_DROPPING_COST:
                    continue
                before, after = (self.grades.jumps(pool.members(it)) for it in (mask, mask & option.mask))
                if before - after >= MIN_JUMPS or self._sets_apart(option.test, lost):
                    clause, mask = (*clause, option.test), mask & option.mask
        lookalikes.unwanted += pool.members(~mask)
        lookalikes.wanted = [seed for seed in pool.members(mask) if seed not in self.labelled]
        lookalikes.reasons += clause

    def _may_be_chance(self, test: Test) -> bool:
        """Whether the labelled records may have this only as every record has something of its own."""
        if test.negated or not test.property.startswith(("class", "attribute", "id-stem")):
            return False
        if test.property == "attribute" and any(map(str.isdigit, test.value)):
            return len(self.labelled) <= len(self.training_set.pages)
        return len(self.labelled) == 1 and not (test.property == "attribute" and test.axis == "self")

    def _surprise(self, doubted: Sequence[Element]) -> float:
        """In bits, how unlikely it is that rows picked by chance are just those that a rule picks."""
        picked, left = (Counter(self.pages[seed] for seed in seeds) for seeds in (self.labelled, doubted))
        return sum(math.log2(math.comb(count + left[page], count)) for page, count in picked.items())

    def _is_simple(self, option: Option, pool: ElementPool) -> bool:
        test = option.test
        if is_positional(test) or test.property == "classes":
            return False
        is_many = len(self.labelled) >= 10
        if is_about_text(test) or test.axis in ("child", "descendant") or test.property == "has-attribute":
            is_advert = names_advert(test.value) and test.negated
            if not is_advert and not (
                is_many and len(self.labelled) > 2 * (~option.mask & pool.all).bit_count()
            ):
                return False
        if test.property == "table-header" and test.negated:
            # The first row of a table with no marked header may be just a record.
            tables = {
                (self.pages[it].view, self.pages[it].view.table_of(it)) for it in pool.members(~option.mask)
            }
            is_marked = all(
                table is not None and view.head(table).marked_header_rows for view, table in tables
            )
            return is_marked or len({view for view, _ in tables}) > 1
        if test.property.startswith("class") or test.property in ("tag", "banner", "table-header"):
            return True
        if test.property in ("own-label", "own-label-word") and self.training_set.is_repeated and is_many:
            return True
        # Any one record has a text or an attribute of its own, so such a test must hold on several pages.
        if test.negated:
            return len({self.pages[seed] for seed in pool.members(~option.mask)}) > 1
        return self.training_set.is_repeated or is_many or (test.axis in UPWARD and "id=" in test.value)

    def _sets_apart(self, test: Test, lost: list[Element]) -> bool:
        """Whether a test that drops only some of the look-alikes drops things of another sort."""
        if test.negated and names_advert(test.value):
            return True
        is_class = test.property in ("class", "class-stem")
        if test.axis not in UPWARD and test.property not in ("table-header", "header", "heading"):
            return False
        if test.property == "attribute" and self._are_sections(lost):
            return False
        spans = self._spans(set(lost))
        if any(
            (span := spans.get(self.pages[s])) is not None and self.pages[s].index.holds(span, s)
            for s in lost
        ):
            is_table = test.property in ("table-header", "header") and not self.grades.reads_columns
            return is_table and not test.negated
        if is_class or test.property == "table-header":
            return not (test.property == "table-header" and self.grades.reads_columns)
        return not any(stage.shared for stage in self.grades.stages) and not test.negated

    def _are_sections(self, lost: list[Element]) -> bool:
        """Whether the only labelled page has a run of lists that are built alike, each with its own id."""
        own, others = (
            {
                it: tuple(map(step, (it, *it.iterancestors())))
                for it in set(map(self.grades.container, seeds))
                if it is not None
            }
            for seeds in (self.labelled, [seed for seed in lost if self.pages[seed].is_labelled])
        )
        alike = [it for it, kind in others.items() if it not in own and kind in own.values()]
        return not self.training_set.is_repeated and len(alike) > 1

    def _spans(self, lost: set[Element]) -> dict[TrainingPage, Element | None]:
        """For each page, the smallest element around the lists of its labelled, or else kept, records."""
        spans: dict[TrainingPage, Element | None] = {}
        unlabelled = (seed for seed in self._plausible if not self.pages[seed].is_labelled)
        for seed in (*self.labelled, *(seed for seed in unlabelled if seed not in lost)):
            page, container = self.pages[seed], self.grades.container(seed)
            other = spans.get(page, container)
            spans[page] = (
                None if other is None or container is None else page.index.common_ancestor(other, container)
            )
        return spans


def _exclude(lookalikes: Lookalikes, finder: ExclusionFinder, test: Test) -> None:
    if lost := {seed for seed in lookalikes.wanted if not finder.passes(test, seed)}:
        lookalikes.drop(lost, test)
        lookalikes.exclusions.append(test)


def _best_clause(pool: ElementPool, choices: Sequence[Option], drop: int) -> ScoredClause:
    """The cheapest of the clauses that pass the fewest of `drop`."""
    limits = pool.training_set.options
    return conjunctions(choices, pool.all, lambda mask, _: ((mask & drop).bit_count(), {}), limits)[0]
