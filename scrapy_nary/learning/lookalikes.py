"""Unlabelled records that look like the labelled ones: are they wanted too, or headers, menus and junk?"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from scrapy_nary.learning.filter_search import Option, ScoredClause, conjunctions
from scrapy_nary.learning.filter_tests import is_about_text, is_positional
from scrapy_nary.learning.seed_filter import ElementPool
from scrapy_nary.learning.training_set import TrainingPage, TrainingSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.kinds import WORDS, fits, kind_of
from scrapy_nary.wrapper.extraction import Record
from scrapy_nary.wrapper.filters import Test, parent_of
from scrapy_nary.wrapper.rules import Stage, Value

_ADVERT = re.compile(
    r"(?:^|[-_])(?:ads?|adv|banner)(?:$|[-_\d])|advert|sponsor|promoted|promo$|^promo\b", re.I
)
_CONTAINER_AXES = ("parent", "grandparent", "great-grandparent", "ancestor")

# The most that a test may cost which widens a rejection, or which drops only some of the look-alikes.
_MAX_REJECTING_COST = 3.0
_MAX_DROPPING_COST = 4.5
# A rule that drops them all may cost more, the less likely it is that the labels fit it by chance.
_BASE_RULE_COST, _RULE_COST_A_BIT, _MAX_RULE_COST = 1.6, 0.45, 7.0


class RecordGrades:
    """`records` has one for every guessed seed, and `labelled` are the seeds of the labelled rows."""

    def __init__(
        self,
        training_set: TrainingSet,
        stages: Sequence[Stage],
        records: dict[TrainingPage, list[Record]],
        labelled: Collection[Element],
    ) -> None:
        self.training_set, self.stages, self.labelled = training_set, stages, labelled
        self.records = {record.seed: record for found in records.values() for record in found}
        self.pages = {record.seed: page for page, found in records.items() for record in found}
        self.reads_columns = any(r.scope.kind in ("column", "up") for stage in stages for r in stage.routes)
        self._own = [n for n, stage in enumerate(stages) if not stage.shared] or list(range(len(stages)))
        self._fewest = min(len(self._values(seed)) for seed in labelled)
        self._grades = {seed: self._grade(seed) for seed in self.records}
        # In page order, the seeds that give any value, each with those next to it.
        self.neighbours: dict[Element, list[Element]] = {}
        for found in records.values():
            seeds = [it.seed for it in found if self._grades[it.seed] or it.seed in labelled]
            for n, seed in enumerate(seeds):
                self.neighbours[seed] = seeds[max(n - 1, 0) : n] + seeds[n + 1 : n + 2]

    def _values(self, seed: Element) -> dict[int, Value]:
        """The record's unshared values, by the number of their column."""
        return {number: hit.value for number in self._own if (hit := self.records[seed].hits[number])}

    def _grade(self, seed: Element) -> float:
        """1 for as many values as a labelled row has. A value of another kind counts for little."""
        marks = [1.0 if _is_like(value, self.stages[n]) else 0.2 for n, value in self._values(seed).items()]
        return min(sum(marks) / (self._fewest or len(marks)), 1.0) if marks else float(not self._fewest)

    def plausible(self) -> set[Element]:
        """Records with the right kinds of value, and their neighbours with fewer."""
        grades, groups = self._grades, defaultdict(list)
        for seed in self.neighbours:
            groups[self.container(seed)].append(seed)
        firsts = Counter(str(self._values(seeds[0])) for seeds in groups.values())
        found: set[Element] = set()
        lists = {self._markup(self.container(seed), seed) for seed in self.labelled}
        for container, seeds in groups.items():
            sure = [seed for seed in seeds if grades[seed] == 1 or seed in self.labelled]
            if 2 * len(sure) < len(seeds) and self._markup(container, seeds[0]) not in lists:
                found.update(sure if self._fewest > 2 else ())
                continue
            shapes = set(map(_shape, sure))
            for seed in seeds:
                # A bare element gives its own text whatever it is, so it needs more than that.
                is_bare = not len(seed) and self._fewest >= 3
                if grades[seed] > 0.5 or (grades[seed] > 0.35 * is_bare and _shape(seed) in shapes):
                    found.add(seed)
            if len(seeds) > 1 and self._is_header(seeds[0], seeds[1:], firsts):
                found.discard(seeds[0])
        return found - self._on_every_page([seed for seed in found if grades[seed] < 1])

    def _markup(self, container: Element | None, seed: Element) -> object:
        """What a list has in common with the same list on another page."""
        page = self.pages[seed]
        if container is None:
            return None
        headers = page.view.head(container).headers if container.tag == "table" else None
        return page.index.signature(container), str(headers)

    def _on_every_page(self, seeds: list[Element]) -> set[Element]:
        """Those that every page has once with the same text, such as a link to the parent folder."""
        alike = defaultdict(list)
        for seed in seeds if self.training_set.is_repeated else ():
            alike[str(self._values(seed))].append(seed)
        once_each = Counter(set(self.pages.values()))
        return {
            seed
            for same in alike.values()
            if Counter(map(self.pages.get, same)) == once_each
            for seed in same
        }

    def container(self, seed: Element) -> Element | None:
        """The nearest ancestor that holds another record."""
        page = self.pages[seed]
        if self.reads_columns and (table := page.view.table_of(seed)) is not None:
            return table
        ancestors = (page.index.common_ancestor(seed, other) for other in self.neighbours[seed])
        nearest = max(
            (a for a in ancestors if a is not None), key=page.index.number.__getitem__, default=None
        )
        return parent_of(nearest) if nearest is not None and nearest.tag in ("tbody", "thead") else nearest

    def _is_header(self, first: Element, rest: list[Element], firsts: Counter[str]) -> bool:
        """Whether the first of a run of records is the row of their headings."""
        if not len(first) and self.pages[first].view.slot(first) is None:
            return False
        texts = {number: value for number, value in self._values(first).items() if isinstance(value, str)}
        if any(
            text.casefold().rstrip(":") == self.training_set.columns[n].casefold()
            for n, text in texts.items()
        ):
            return True
        if any(character.isdigit() for text in texts.values() for character in text):
            return False
        if any(text[0].isalpha() and not fits(text, self.stages[n].kinds) for n, text in texts.items()):
            return True
        is_repeated = self.training_set.is_repeated and firsts[str(self._values(first))] > 1
        return is_repeated and (len(texts) > 1 or all(_shape(first) != _shape(other) for other in rest[:20]))

    def parts_skipped(self) -> int:
        """How often the labels take the first of the records that share a value, and pass over the rest.

        That says that these seeds are too fine: they are parts of one record, like its paragraphs.
        """
        return max((self._skipped(n) for n, stage in enumerate(self.stages) if stage.shared), default=0)

    def _skipped(self, number: int) -> int:
        runs = groupby(
            self.records.values(), lambda r: (self.pages[r.seed], (hit := r.hits[number]) and hit.element)
        )
        groups = [(page, [it.seed in self.labelled for it in run]) for (page, _), run in runs]
        if any(any(marks[1:]) for _, marks in groups):
            return 0
        goes_on = [marks[0] or page is not last for (last, _), (page, marks) in pairwise(groups)] + [True]
        return sum(marks[0] and len(marks) > 1 and on for (_, marks), on in zip(groups, goes_on, strict=True))


def _is_like(value: Value, stage: Stage) -> bool:
    """Whether it is of the column's kind, or a number among numbers with another sign or currency."""
    if not isinstance(value, str) or fits(value, stage.kinds):
        return True
    return _is_figure(kind_of(value)) and any(map(_is_figure, stage.kinds))


def _is_figure(kind: str) -> bool:
    return kind.count("9") == 1 and WORDS not in kind


def _shape(seed: Element) -> tuple[object, ...]:
    return tuple(child.tag for child in seed[:12])


@dataclass
class Lookalikes:
    """What to do with the unlabelled records. `unwanted` were parted from the labelled ones by `reasons`."""

    wanted: list[Element] = field(default_factory=list)
    unwanted: list[Element] = field(default_factory=list)
    non_records: list[Element] = field(default_factory=list)
    reasons: list[Test] = field(default_factory=list)


class LookalikeSorter:
    def __init__(self, grades: RecordGrades) -> None:
        self.grades = grades
        self.training_set, self.labelled, self.pages = grades.training_set, grades.labelled, grades.pages

    def sort(self, rejected: Sequence[Element]) -> Lookalikes:
        lookalikes = Lookalikes()
        plausible = self.grades.plausible()
        for seed, page in self.pages.items():
            if seed in self.labelled:
                continue
            if seed not in plausible or (page.is_labelled and not page.rows):
                lookalikes.non_records.append(seed)
            elif page.is_labelled and self.training_set.labels == "complete":
                lookalikes.unwanted.append(seed)
            else:
                lookalikes.wanted.append(seed)
        if lookalikes.wanted and self.training_set.labels == "auto":
            self._separate(lookalikes)
        if rejected:
            self._reject(lookalikes, rejected)
        return lookalikes

    def _reject(self, lookalikes: Lookalikes, rejected: Sequence[Element]) -> None:
        """Drop the rejected records, and the others of their class."""
        pool = ElementPool(
            self.training_set,
            {seed: self.pages[seed] for seed in (*self.labelled, *lookalikes.wanted, *rejected)},
        )
        drop = pool.mask(rejected)
        options = pool.options(self.labelled, rejected)
        choices = [
            option
            for option in options
            if option.cost < _MAX_REJECTING_COST and self._is_simple(option, pool)
        ]
        mask = _best_clause(pool, choices, drop).mask & ~drop
        lookalikes.unwanted += pool.members(~mask)
        lookalikes.wanted = [seed for seed in pool.members(mask) if seed not in self.labelled]

    def _separate(self, lookalikes: Lookalikes) -> None:
        """Part the look-alikes from the labelled records, if a simple rule does that is not about place."""
        pool = ElementPool(
            self.training_set, {seed: self.pages[seed] for seed in (*self.labelled, *lookalikes.wanted)}
        )
        doubted = [seed for seed in lookalikes.wanted if self.pages[seed].is_labelled]
        choices = [option for option in pool.options(self.labelled, doubted) if self._is_simple(option, pool)]
        drop = pool.mask(doubted)
        best = _best_clause(pool, choices, drop)
        clause, mask = best.clause, best.mask
        if best.errors or best.cost > min(
            _MAX_RULE_COST, _BASE_RULE_COST + _RULE_COST_A_BIT * self._surprise(doubted)
        ):
            clause, mask = (), pool.all
            for option in choices:
                lost = pool.members(mask & ~option.mask)
                if lost and option.cost < _MAX_DROPPING_COST and self._sets_apart(option.test, lost):
                    clause, mask = (*clause, option.test), mask & option.mask
        lookalikes.unwanted += pool.members(~mask)
        lookalikes.wanted = [seed for seed in pool.members(mask) if seed not in self.labelled]
        lookalikes.reasons = list(clause)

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
            is_advert = bool(_ADVERT.search(test.value)) and test.negated
            if not is_advert and not (
                is_many and len(self.labelled) > 2 * (~option.mask & pool.all).bit_count()
            ):
                return False
        if test.property.startswith("class") or test.property in ("tag", "banner", "table-header"):
            return True
        if test.property in ("label", "label-word") and self.training_set.is_repeated and is_many:
            return True
        # Any one record has a text or an attribute of its own, so such a test must hold on several pages.
        if test.negated:
            return len({self.pages[seed] for seed in pool.members(~option.mask)}) > 1
        return (
            self.training_set.is_repeated or is_many or (test.axis in _CONTAINER_AXES and "id=" in test.value)
        )

    def _sets_apart(self, test: Test, lost: list[Element]) -> bool:
        """Whether a test that drops only some of the look-alikes drops things of another sort."""
        if test.negated and _ADVERT.search(test.value):
            return True
        is_class = test.property in ("class", "class-stem")
        if test.axis == "self" and is_class:
            return self._skips(set(lost)) >= 2
        if test.axis not in _CONTAINER_AXES and test.property not in ("table-header", "header", "heading"):
            return False
        spans = self._spans()
        if any(
            (span := spans.get(self.pages[s])) is not None and self.pages[s].index.holds(span, s)
            for s in lost
        ):
            is_table = test.property in ("table-header", "header") and not self.grades.reads_columns
            return (is_table and not test.negated) or (is_class and self._skips(set(lost)) >= 2)
        if is_class or test.property == "table-header":
            return not (test.property == "table-header" and self.grades.reads_columns)
        return not any(stage.shared for stage in self.grades.stages) and not test.negated

    def _spans(self) -> dict[TrainingPage, Element | None]:
        """For each page, the smallest element that holds the lists of all its labelled records."""
        spans: dict[TrainingPage, Element | None] = {}
        for seed in self.labelled:
            page, container = self.pages[seed], self.grades.container(seed)
            other = spans.get(page, container)
            spans[page] = (
                None if other is None or container is None else page.index.common_ancestor(other, container)
            )
        return spans

    def _skips(self, lost: set[Element]) -> int:
        """How often the labels step over these, from the top of a page or from the last labelled record."""
        skips = 0
        for _, seeds in groupby(self.grades.neighbours, self.pages.__getitem__):
            marks = ("kept" if seed in self.labelled else "lost" if seed in lost else "" for seed in seeds)
            runs = [mark for mark, _ in groupby(["kept", *marks])]
            skips += sum(runs[n : n + 3] == ["kept", "lost", "kept"] for n in range(len(runs)))
        return skips


def _best_clause(pool: ElementPool, choices: Sequence[Option], drop: int) -> ScoredClause:
    """The cheapest of the clauses that pass the fewest of `drop`."""
    limits = pool.training_set.options
    return conjunctions(choices, pool.all, lambda mask, _: ((mask & drop).bit_count(), {}), limits)[0]
